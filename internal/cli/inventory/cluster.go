package inventory

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Cluster has the clients and options with which FromCluster lists objects.
type Cluster struct {
	// REST is a client for the API server that is bound to no API group.
	REST rest.Interface
	API  lookup.API
	// Namespace is the namespace to list, or "" for all namespaces.
	Namespace string
	// PageSize is how many objects to ask for at once, or 0 for all.
	PageSize int64
	// Sources also lists ConfigMaps, which is quicker than a GET for each one that a workload refers to.
	Sources bool
	// Secrets lets the Snapshot read the Secrets that it is asked for. They are never listed.
	Secrets bool
	// Progress is told how many objects of a resource have been read so far.
	Progress func(resource string, count int)
}

// FromCluster lists those of the kinds that Sluice judges which the cluster serves. If the user is forbidden to list one,
// that is added to Errors. The Snapshot reads objects of other kinds from the API server when it is asked for them.
func FromCluster(ctx context.Context, c Cluster) (*Inventory, error) {
	inv := &Inventory{Live: true}
	listed := map[ref.Kind]bool{}
	for _, k := range kinds.Known() {
		if !k.Judged() && (!k.Referenced || !c.Sources) {
			continue
		}
		kind, gvk := k.ID, k.GVK
		err := c.list(ctx, gvk, func(raw []byte) {
			if err := inv.addListed(kind, gvk.Kind, raw); err != nil {
				inv.Errors = append(inv.Errors, err)
			}
		})
		switch {
		case err == nil:
			listed[kind] = true
		case meta.IsNoMatchError(err) || apierrors.IsNotFound(err):
			// A kind of Sluice's whose CRD is not installed counts as listed and empty.
			// Otherwise every mounted claim would cause another request for Datasets.
			listed[kind] = k.Cached()
		case !apierrors.IsForbidden(err):
			return nil, fmt.Errorf("list %s: %w", kind, err)
		case k.Judged():
			inv.Errors = append(inv.Errors, fmt.Errorf("list %s: %w", kind, err))
		}
	}
	complete := func(kind ref.Kind, namespace string) bool {
		return listed[kind] && (c.Namespace == "" || c.Namespace == namespace)
	}
	inv.newSnapshot = func() *lookup.Snapshot {
		s := inv.static.SnapshotOver(ctx, c.API, complete, lookup.AllowSecrets(c.Secrets))
		s.AsUser = true
		return s
	}
	return inv, nil
}

// list calls each with the API server's own JSON for every object of a kind, which is also what the webhook would receive.
func (c Cluster) list(ctx context.Context, gvk schema.GroupVersionKind, each func(raw []byte)) error {
	mapping, err := c.API.Mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	if err != nil {
		return err
	}
	gvk = mapping.GroupVersionKind // A kind of --workload-kind has no version of its own.
	root := "/apis"
	if gvk.Group == "" {
		root = "/api"
	}
	count := 0
	pages := pager.ListPager{PageSize: c.PageSize, PageFn: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		c.Progress(mapping.Resource.GroupResource().String(), count)
		result := c.REST.Get().AbsPath(root, gvk.Group, gvk.Version).NamespaceIfScoped(c.Namespace, c.Namespace != "").
			Resource(mapping.Resource.Resource).SetHeader("Accept", "application/json").
			SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Do(ctx)
		if err := result.Error(); err != nil {
			return nil, err
		}
		body, _ := result.Raw() // Its error has been checked above.
		page := &metav1.List{}
		err := rawjson.Unmarshal(body, page)
		for i, item := range page.Items {
			page.Items[i].Object = &runtime.Unknown{Raw: item.Raw}
		}
		count += len(page.Items)
		return page, err
	}}
	return pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		each(item.(*runtime.Unknown).Raw)
		return nil
	})
}

func (inv *Inventory) addListed(kind ref.Kind, kindName string, raw []byte) error {
	object, err := kinds.DecodeTrimmed(kind, raw)
	if err != nil {
		return fmt.Errorf("decode a %s: %w", kindName, err)
	}
	inv.static.Add(kind, object)
	if controllerCreated(kind, object) {
		return nil
	}
	w, err := kinds.DecodeView(kind, object.GetNamespace(), raw)
	if err != nil {
		return fmt.Errorf("%s in namespace %s: %w", object.GetName(), object.GetNamespace(), err)
	}
	if w != nil {
		inv.Items = append(inv.Items, Item{Workload: w, Kind: kindName, Name: object.GetName()})
	}
	return nil
}

// controllerCreated reports whether Sluice or a known controller created an object. Such an object is not judged:
// it would only repeat its owner's findings, or its controller is never denied.
func controllerCreated(kind ref.Kind, object metav1.Object) bool {
	if _, teardown := object.GetAnnotations()[v1alpha1.AnnotationTeardownOf]; teardown && kind == ref.Job {
		return true
	}
	controller := metav1.GetControllerOfNoCopy(object)
	if controller == nil {
		return false
	}
	owner := ref.Owner("", controller).Kind
	if k := kinds.Of(kind); k.Role != workload.SinglePod && k.Role != workload.Batch && !k.Relay {
		return owner.Group == v1alpha1.Group
	}
	return kinds.Of(owner).Role != workload.NoPods || owner.Group == v1alpha1.Group
}
