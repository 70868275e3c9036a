package change

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/sluice-gate/sluice/internal/cli/inventory"
	"github.com/sluice-gate/sluice/internal/cli/manifest"
	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// definition is what a CRD of the input says of its kind.
type definition struct {
	crd           *Object
	clusterScoped bool
	versions      []string
}

// resolve finds the kind and the namespace of each manifest. Of several that have one name, the last stands, as after kubectl apply.
func (c *Change) resolve(manifests []*manifest.Object) {
	c.crds = map[schema.GroupKind]definition{}
	for _, source := range manifests {
		o := &Object{Kind: source.Kind.Kind, Name: cmp.Or(source.Name, source.GenerateName), Source: source}
		if err := kjson.Unmarshal(source.JSON, &o.file); err != nil {
			c.Errors = append(c.Errors, source.Explain(err))
			continue
		}
		// The items of a list such as DeploymentList need not say what they are.
		o.version = schema.FromAPIVersionAndKind(rawjson.At[string](o.file, "apiVersion"), o.Kind)
		if o.file = asApplied(o.file); ref.KindOf(source.Kind) == crd {
			c.define(o)
		}
		c.Objects = append(c.Objects, o)
	}
	last := map[ref.Ref]*Object{}
	for _, o := range c.Objects {
		c.place(o)
		last[o.Ref] = o
	}
	c.Objects = slices.DeleteFunc(c.Objects, func(o *Object) bool { return o.Ref.Name != "" && last[o.Ref] != o })
}

func (c *Change) define(o *Object) {
	spec := rawjson.Object(rawjson.At[map[string]any](o.file, "spec"))
	d := definition{crd: o, clusterScoped: spec["scope"] == "Cluster"}
	for _, version := range spec.Items("versions") {
		if version["served"] != false {
			d.versions = append(d.versions, rawjson.At[string](version, "name"))
		}
	}
	c.crds[schema.GroupKind{Group: rawjson.At[string](spec, "group"), Kind: rawjson.At[string](spec, "names", "kind")}] = d
}

// place gives an object its reference, and refuses one of a kind that the cluster will not have.
func (c *Change) place(o *Object) {
	gk, mapper := o.Source.Kind, c.options.API.Mapper
	o.Ref = ref.To(ref.KindOf(gk), cmp.Or(o.Source.Namespace, c.options.Namespace), o.Source.Name)
	mapping, err := mapper.RESTMapping(gk, o.version.Version)
	d, defined := c.crds[gk]
	clusterScoped := d.clusterScoped || kinds.Of(o.Ref.Kind).ClusterScoped
	if o.served = err == nil; o.served {
		o.version, clusterScoped = mapping.GroupVersionKind, mapping.Scope.Name() == meta.RESTScopeNameRoot
	} else if !defined || !slices.Contains(d.versions, o.version.Version) {
		cause := fmt.Sprintf("the cluster has no kind %s in the apiVersion %s", text.Quote(o.Kind), text.Quote(o.version.GroupVersion().String()))
		field, wayOut := "kind", "correct them, or install its CRD, or add that to the input (helm template needs --include-crds)"
		if other, err := mapper.RESTMapping(gk); err == nil {
			field, wayOut = "apiVersion", "use "+other.GroupVersionKind.GroupVersion().String()
		}
		o.Refused.Add(field, "not served", cause, wayOut)
	}
	o.file["apiVersion"], o.file["kind"] = o.version.ToAPIVersionAndKind()
	metadata := rawjson.Object(o.file).Child("metadata")
	if metadata["namespace"] = o.Ref.Namespace; clusterScoped {
		o.Ref.Namespace = ""
		delete(metadata, "namespace")
	}
	o.next, o.Action, o.ignored = o.file, review.Created, c.options.Ignored.Has(o.Ref.Namespace)
	if selector := c.options.Prune; selector != nil && !isHook(o.file) && !selector.Matches(labelsOf(o.file)) {
		c.Unselected = append(c.Unselected, o.Ref)
	}
}

// dropHooksNotRun gives each object its turn. The change is an upgrade if the cluster has one of its workloads, or of their like.
func (c *Change) dropHooksNotRun() {
	c.upgrade = slices.ContainsFunc(c.Objects, func(o *Object) bool { return o.stored != nil && kinds.Of(o.Ref.Kind).Judged() })
	c.Objects = slices.DeleteFunc(c.Objects, func(o *Object) bool {
		if o.turn = turnOf(o.Ref.Kind, o.file, c.upgrade); o.turn.phase == never {
			c.NotRun++
		}
		return o.turn.phase == never
	})
}

// decode makes the views that the rules read.
func (c *Change) decode() {
	errs := make([]error, len(c.Objects))
	c.inParallel("Reading", func(i int, o *Object) { errs[i] = o.decode() })
	for i, err := range errs {
		if err != nil {
			c.Errors = append(c.Errors, c.Objects[i].Source.Explain(err))
		}
	}
}

func (o *Object) decode() (err error) {
	if o.nextJSON, err = json.Marshal(o.next); err != nil {
		return err
	}
	if o.Ref.Kind != ref.ConfigMap && o.Ref.Kind != ref.Secret && !o.Edit.Admitted && !o.settled {
		_, err := kinds.DecodeTrimmed(o.Ref.Kind, o.nextJSON)
		o.malformed = err != nil
	}
	if err := inventory.Add(&lookup.Static{}, o.Ref, o.nextJSON); err != nil || o.ignored {
		return err
	}
	if o.New, err = kinds.DecodeView(o.Ref.Kind, o.Ref.Namespace, o.nextJSON); o.New == nil || o.stored == nil {
		return err
	}
	if o.Old, err = kinds.DecodeView(o.Ref.Kind, o.Ref.Namespace, o.storedJSON); err != nil {
		return err
	}
	for _, t := range o.New.Templates {
		template := templateField(o.New, t)
		t.Unchanged = !slices.ContainsFunc(o.Edit.Fields, func(field string) bool { return workload.Overlaps(field, template) })
		if !t.Unchanged {
			t.Revision = nil // No Pod has it yet.
		}
	}
	return nil
}

// templateField returns the field that has all of a pod template. Sluice builds that of its own kinds from several.
func templateField(w *workload.View, t *workload.Template) string {
	if w.Role == workload.SinglePod || w.Role == workload.Managed {
		return "spec"
	}
	return t.Field[:max(len(t.Field)-len(".spec"), 0)]
}
