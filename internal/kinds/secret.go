package kinds

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/workload"
)

var secret = define(ref.Secret, definition[*corev1.Secret]{
	traits:    workload.Traits{Confidential: true, NeededByPods: true},
	scheme:    corev1.AddToScheme,
	keepsHelm: true,
	trim: func(s *corev1.Secret) {
		for key := range s.Data {
			s.Data[key] = nil
		}
	},
	describe: func(s *corev1.Secret, object *snapshot.Object) {
		object.Keys = slices.AppendSeq(slices.Collect(maps.Keys(s.Data)), maps.Keys(s.StringData))
		slices.Sort(object.Keys)
	},
})

// SecretMakers are the kinds for each of whose objects a controller makes a Secret.
var SecretMakers = []*Kind{
	readOnDemand(ref.Certificate, "Certificate", workload.Traits{}),
	readOnDemand(ref.ExternalSecret, "ExternalSecret", workload.Traits{}),
	readOnDemand(ref.SealedSecret, "SealedSecret", workload.Traits{}),
}

// SecretOf returns the name of the Secret that is made for an object of one of the SecretMakers.
func SecretOf(maker *unstructured.Unstructured) string {
	spec := maker.Object["spec"]
	return cmp.Or(rawjson.At[string](spec, "secretName"), rawjson.At[string](spec, "target", "name"), maker.GetName())
}

// MakersOf returns the Certificates and the like whose controller makes a Secret.
func MakersOf(s snapshot.Snapshot, secret ref.Ref) (found []metav1.Object) {
	for _, k := range SecretMakers {
		makers, _ := snapshot.AllOf[*unstructured.Unstructured](s, k.ID, secret.Namespace)
		for _, maker := range makers {
			if SecretOf(maker) == secret.Name {
				found = append(found, maker)
			}
		}
	}
	return found
}
