package change

import (
	"cmp"
	"encoding/base64"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/sluice-gate/sluice/internal/cli/inventory"
	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/review"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// foldStringData moves a Secret's stringData into its data, as the API server does, so that it can be compared with a stored one.
// It leaves any other kind alone.
func foldStringData(secret map[string]any) {
	if secret["kind"] != ref.Secret.Name {
		return
	}
	written := rawjson.At[map[string]any](secret, "stringData")
	for key, value := range written {
		if plain, ok := value.(string); ok {
			rawjson.Object(secret).Child("data")[key] = base64.StdEncoding.EncodeToString([]byte(plain))
			delete(written, key)
		}
	}
	if len(written) == 0 {
		delete(secret, "stringData")
	}
}

// filledLater returns the Secrets whose keys a controller will write: those of a Certificate and the like, and those that have none.
func filledLater(objects []*Object) sets.Set[ref.Ref] {
	secrets := sets.New[ref.Ref]()
	keys := func(o *Object, field string) int { return len(rawjson.At[map[string]any](o.next, field)) }
	for _, o := range objects {
		switch {
		case o.Action == review.Pruned || o.Action == review.Outside:
		case slices.Contains(kinds.SecretMakers, kinds.Of(o.Ref.Kind)):
			secrets.Insert(ref.To(ref.Secret, o.Ref.Namespace, kinds.SecretOf(&unstructured.Unstructured{Object: o.next})))
		case o.Ref.Kind == ref.Ingress &&
			annotation(o.next, "cert-manager.io/issuer")+annotation(o.next, "cert-manager.io/cluster-issuer") != "":
			for _, tls := range rawjson.Object(rawjson.At[map[string]any](o.next, "spec")).Items("tls") {
				secrets.Insert(ref.To(ref.Secret, o.Ref.Namespace, rawjson.At[string](tls, "secretName")))
			}
		case o.Ref.Kind == ref.Secret && keys(o, "data")+keys(o, "stringData") == 0:
			secrets.Insert(o.Ref)
		}
	}
	return secrets
}

// keepKeysInUse gives each Secret that has not been compared the keys that stored workloads use, since others may have added those.
// It does not if the file has a key that no workload uses yet, which is the sign of a rename.
func keepKeysInUse(objects []*Object, stored []inventory.Item) {
	const everyKey = ""
	used := map[ref.Ref]sets.Set[string]{}
	for _, o := range objects {
		if o.Ref.Kind == ref.Secret && o.Action == review.NotCompared {
			used[o.Ref] = sets.New[string]()
		}
	}
	for _, item := range stored {
		for _, t := range item.Templates {
			for r := range t.References(item.Ref.Namespace) {
				if keys := used[r.Ref]; keys != nil {
					keys.Insert(r.Key)
				}
			}
		}
	}
	for _, o := range objects {
		inUse := used[o.Ref]
		own := sets.KeySet(rawjson.At[map[string]any](o.next, "data")).Union(sets.KeySet(rawjson.At[map[string]any](o.next, "stringData")))
		if len(own) == 0 || !inUse.Has(everyKey) && !inUse.IsSuperset(own) {
			continue
		}
		o.next = withoutNulls(o.next)
		for key := range inUse.Difference(own).Delete(everyKey) {
			rawjson.Object(o.next).Child("stringData")[key] = ""
		}
	}
}

// madeByPods returns a test for the Secrets that a Pod of the change may create, as a chart's hook does for a webhook's certificate.
// The sign is a new account in that namespace to which the change gives the right. A pull Secret, and a name that is much like that of a
// Secret of the change, are not taken to be among them. Needed is false if all references to the Secret are optional.
func madeByPods(objects []*Object) func(ref.Ref) (may, needed bool) {
	namespaces, pulls, required, names := secretCreators(objects), sets.New[ref.Ref](), sets.New[ref.Ref](), map[string][]string{}
	for _, o := range objects {
		if o.Ref.Kind == ref.Secret {
			names[o.Ref.Namespace] = append(names[o.Ref.Namespace], o.Ref.Name)
		}
		if o.New == nil || !namespaces.Has(o.Ref.Namespace) {
			continue
		}
		for _, t := range o.New.Templates {
			for r := range t.References(o.Ref.Namespace) {
				if r.Use == workload.ForImagePull {
					pulls.Insert(r.Ref)
				} else if !r.Optional {
					required.Insert(r.Ref)
				}
			}
		}
	}
	return func(secret ref.Ref) (may, needed bool) {
		return namespaces.Has(secret.Namespace) && !pulls.Has(secret) &&
			!slices.ContainsFunc(names[secret.Namespace], func(name string) bool { return text.Misspells(secret.Name, name) }), required.Has(secret)
	}
}

// secretCreators returns the namespaces in which a change binds a new account to a role that may create Secrets.
func secretCreators(objects []*Object) sets.Set[string] {
	type role struct{ kind, namespace, name string }
	roles := sets.New(role{"ClusterRole", "", "cluster-admin"}, role{"ClusterRole", "", "admin"}, role{"ClusterRole", "", "edit"})
	create := []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"create"}}}
	accounts, namespaces := sets.New[ref.Ref](), sets.New[string]()
	type roleOrBinding struct {
		Rules    []rbacv1.PolicyRule `json:"rules"`
		RoleRef  rbacv1.RoleRef      `json:"roleRef"`
		Subjects []rbacv1.Subject    `json:"subjects"`
	}
	bindings := map[*Object]roleOrBinding{}
	for _, o := range objects {
		var read roleOrBinding
		switch {
		case o.Ref.Kind == ref.ServiceAccount && o.Action == review.Created:
			accounts.Insert(o.Ref)
		case o.Ref.Kind.Group != rbacv1.GroupName || o.Source == nil || rawjson.Unmarshal(o.Source.JSON, &read) != nil:
		case len(read.Subjects) > 0:
			bindings[o] = read
		default:
			if may, _ := validation.Covers(read.Rules, create); may {
				roles.Insert(role{o.Kind, o.Ref.Namespace, o.Ref.Name})
			}
		}
	}
	for o, binding := range bindings {
		bound := role{binding.RoleRef.Kind, "", binding.RoleRef.Name}
		if bound.kind == "Role" {
			bound.namespace = o.Ref.Namespace
		}
		for _, subject := range binding.Subjects {
			if account := ref.To(ref.ServiceAccount, cmp.Or(subject.Namespace, o.Ref.Namespace), subject.Name); roles.Has(bound) &&
				subject.Kind == rbacv1.ServiceAccountKind && accounts.Has(account) {
				namespaces.Insert(cmp.Or(o.Ref.Namespace, account.Namespace))
			}
		}
	}
	return namespaces
}
