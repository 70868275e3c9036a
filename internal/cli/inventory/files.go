package inventory

import (
	"cmp"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice-gate/sluice/internal/cli/manifest"
	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
)

// FromFiles returns the Inventory of some files. An object that names no namespace is put in the given one.
// If several objects have the same name, each is judged, but a look-up finds the last, as it would after kubectl apply.
func FromFiles(set *manifest.Set, namespace string) *Inventory {
	inv := &Inventory{PassedOver: set.PassedOver}
	inv.newSnapshot = inv.static.Snapshot
	for _, err := range set.Errors {
		inv.Errors = append(inv.Errors, err)
	}
	for _, o := range set.Objects {
		if err := inv.addManifest(o, cmp.Or(o.Namespace, namespace)); err != nil {
			inv.Errors = append(inv.Errors, o.Explain(err))
		}
	}
	return inv
}

func (inv *Inventory) addManifest(o *manifest.Object, namespace string) error {
	r := ref.To(ref.KindOf(o.Kind), namespace, o.Name)
	if kinds.Of(r.Kind).ClusterScoped {
		r.Namespace = ""
	}
	if err := Add(&inv.static, r, o.JSON); err != nil {
		return err
	}
	w, err := kinds.DecodeView(r.Kind, namespace, o.JSON)
	if w != nil {
		inv.Items = append(inv.Items, Item{View: w, Kind: o.Kind.Kind, Name: cmp.Or(o.Name, o.GenerateName), Source: o})
	}
	return err
}

// Add makes the object of a manifest one that others can refer to.
func Add(to *lookup.Static, r ref.Ref, raw []byte) error {
	if r.Kind == ref.ConfigMap || r.Kind == ref.Secret {
		return addKeys(to, r, raw)
	}
	if r.Name != "" {
		to.AddJSON(r, raw)
	}
	return nil
}

// addKeys adds a ConfigMap or Secret without reading its values, which in a repository may be encrypted or placeholders.
func addKeys(to *lookup.Static, r ref.Ref, raw []byte) error {
	var object struct {
		Metadata struct {
			Labels      map[string]string         `json:"labels"`
			Annotations map[string]jsontext.Value `json:"annotations"`
		} `json:"metadata"`
		Immutable  jsontext.Value            `json:"immutable"`
		Data       map[string]jsontext.Value `json:"data"`
		BinaryData map[string]jsontext.Value `json:"binaryData"`
		StringData map[string]jsontext.Value `json:"stringData"`
	}
	if err := rawjson.Unmarshal(raw, &object); err != nil {
		to.AddJSON(r, raw) // A look-up then answers Unknown, and not Absent.
		return err
	}
	keys := map[string]string{}
	for _, values := range []map[string]jsontext.Value{object.Data, object.BinaryData, object.StringData} {
		for key := range values {
			keys[key] = ""
		}
	}
	meta := metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Name, Labels: object.Metadata.Labels, Annotations: map[string]string{}}
	for key, raw := range object.Metadata.Annotations {
		if value := ""; rawjson.Unmarshal(raw, &value) == nil {
			meta.Annotations[key] = value
		}
	}
	if r.Kind == ref.Secret {
		to.Add(r.Kind, &corev1.Secret{ObjectMeta: meta, StringData: keys})
	} else {
		binary := map[string][]byte{}
		for key := range object.BinaryData {
			binary[key] = nil
			delete(keys, key)
		}
		immutable := string(object.Immutable) == "true"
		to.Add(r.Kind, &corev1.ConfigMap{ObjectMeta: meta, Data: keys, BinaryData: binary, Immutable: &immutable})
	}
	return nil
}
