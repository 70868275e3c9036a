package workload

// Role says how the objects of a kind come by their Pods.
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

// Traits are what shared code may know of a kind. It asks for these, and not for the kind's name.
type Traits struct {
	Role Role
	// ClusterScoped objects have no namespace.
	ClusterScoped bool
	// Relay is true if an object that has a controller only passes that controller's Pods on, as a Deployment's ReplicaSet does.
	Relay bool
	// Auxiliary objects serve a workload, as a Service or a claim does. They are judged, but Sluice's annotations are not.
	Auxiliary bool
	// Ambient objects are usually in a cluster before any manifest is applied. Files that have none of the kind say nothing of it.
	Ambient bool
	// Needed is true if Pods cannot start without an object of the kind, and Kubernetes does not keep it from being deleted.
	Needed bool
	// FixedTemplate is true if the API server refuses every change of the pod template.
	FixedTemplate bool
	// Spread is true if the Pods get the default anti-affinity.
	Spread bool
	// Finalizer is true if a new object gets Sluice's finalizer.
	Finalizer bool
	// SuccessOutlives is true if an object's success still counts after a TTL has removed the object.
	SuccessOutlives bool
	// LockFields is true if locks are asked for in spec.reads and spec.writes, and not in annotations.
	LockFields bool
	// Confidential objects are read only where that is turned on, and only for a user who may read them.
	Confidential bool
	// Referenced is true if Pods refer to so many objects of the kind that one list is quicker than a read of each.
	Referenced bool
	// ReviewLive is true if a new object is judged without the caches, because it may conflict with one of the same apply.
	ReviewLive bool
}

// TakesAnnotations reports whether after, reads and writes are annotations of such an object, which its Pods inherit.
func (t Traits) TakesAnnotations() bool {
	return t.Role == SinglePod || t.Role == Recurring || t.HoldsLocks()
}

// HoldsLocks reports whether such an object is the holder of the locks that its Pods take.
func (t Traits) HoldsLocks() bool { return t.Role == LongRunning || t.Role == Batch }

// OwnsWorkloads reports whether the holders of such an object's locks are workloads that it owns.
func (t Traits) OwnsWorkloads() bool { return t.Role == Recurring || t.Role == Managed }
