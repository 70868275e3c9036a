package workload

// Role says how the objects of a kind get their Pods.
type Role int

// The roles.
const (
	// NoPods is the role of a ConfigMap, a Dataset and the like.
	NoPods Role = iota
	// SinglePod is the role of a Pod.
	SinglePod
	// LongRunning Pods never end by themselves, as those of a Deployment.
	LongRunning
	// Batch Pods run to completion, as those of a Job.
	Batch
	// Recurring is the role of a CronJob: it creates Batch workloads.
	Recurring
	// Managed is the role of an Operation or a PoolSet: Sluice itself creates its workloads.
	Managed
	// Foreign is the role of another operator's kind. Sluice judges it, but never holds it.
	Foreign
)

// Traits are the properties of a kind. Code that handles many kinds tests these instead of the kind's name.
type Traits struct {
	Role Role
	// ClusterScoped objects have no namespace.
	ClusterScoped bool
	// Intermediate is true for a kind whose objects, if they have a controller, only create Pods on its behalf, as a Deployment's ReplicaSet
	// does.
	Intermediate bool
	// SupportsWorkloads is true for a Service, a claim, a route and an autoscaler. They are judged, but Sluice holds none.
	SupportsWorkloads bool
	// Preexisting is true for a kind such as Node that a cluster has before any manifest is applied.
	// If the checked files have no object of such a kind, its objects count as unknown, not as missing.
	Preexisting bool
	// NeededByPods is true for a kind such as ConfigMap that Pods need in order to start, but that Kubernetes lets users delete while in use.
	NeededByPods bool
	// FixedTemplate is true if the API server refuses every change of the pod template.
	FixedTemplate bool
	// Spread is true if the Pods get the default anti-affinity.
	Spread bool
	// Finalizer is true if a new object gets Sluice's finalizer.
	Finalizer bool
	// SuccessOutlives is true if an object's success still counts after a TTL has removed the object.
	SuccessOutlives bool
	// Confidential objects are read only where that is turned on, and only for a user who may read them.
	Confidential bool
}

// TakesAnnotations reports whether after, reads and writes are annotations of such an object, which its Pods inherit.
func (t Traits) TakesAnnotations() bool {
	return t.Role == SinglePod || t.Role == Recurring || t.HoldsLocks()
}

// HoldsLocks reports whether such an object is the holder of the locks that its Pods take.
func (t Traits) HoldsLocks() bool { return t.Role == LongRunning || t.Role == Batch }

// OwnsWorkloads reports whether the holders of such an object's locks are workloads that it owns.
func (t Traits) OwnsWorkloads() bool { return t.Role == Recurring || t.Role == Managed }
