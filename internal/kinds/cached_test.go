package kinds

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/randfill"
)

func TestTrimKeepsNoValueOfAConfigMapOrSecret(t *testing.T) {
	const value = "hunter2"
	meta := func() metav1.ObjectMeta {
		return metav1.ObjectMeta{Annotations: map[string]string{corev1.LastAppliedConfigAnnotation: value}}
	}
	for _, object := range []client.Object{
		&corev1.ConfigMap{ObjectMeta: meta(), Data: map[string]string{"key": value}, BinaryData: map[string][]byte{"other": []byte(value)}},
		&corev1.Secret{ObjectMeta: meta(), Data: map[string][]byte{"key": []byte(value), "other": []byte(value)}},
	} {
		Trim(object)
		text := fmt.Sprint(object)
		if strings.Contains(text, value) || strings.Contains(text, "104 117") || !strings.Contains(text, "key") ||
			!strings.Contains(text, "other") {
			t.Errorf("got %s", text)
		}
	}
}

func TestTrimmingTwiceEqualsTrimmingOnce(t *testing.T) {
	filler := randfill.NewWithSeed(1).NumElements(1, 2).MaxDepth(8).Funcs(func(*runtime.RawExtension, randfill.Continue) {})
	for _, k := range All {
		if !k.Cached() {
			continue
		}
		kind, once := k.ID, k.New()
		filler.Fill(once)
		once.GetObjectKind().SetGroupVersionKind(k.GVK)
		Trim(once)
		twice, _ := once.DeepCopyObject().(client.Object)
		Trim(twice)
		if diff := cmp.Diff(once, twice); diff != "" {
			t.Errorf("%s (-once +twice):\n%s", kind, diff)
		}
	}
}

func TestContentHashFollowsContentAlone(t *testing.T) {
	c := &corev1.ConfigMap{Data: map[string]string{"a": "1"}, BinaryData: map[string][]byte{"b": {2}}}
	whole := ContentHash(c)
	c.Labels = map[string]string{"new": "label"}
	if Trim(c); ContentHash(c) != whole {
		t.Error("a label or trimming changed the hash")
	}
	if ContentHash(&corev1.ConfigMap{Data: map[string]string{"a": "2"}, BinaryData: map[string][]byte{"b": {2}}}) == whole {
		t.Error("a new value kept the hash")
	}
	// A hash that changed with an upgrade would start every OnEvent Operation, and roll pools.
	if whole != "3dc0062e4a1c66a1" {
		t.Errorf("the hash is %s", whole)
	}
}
