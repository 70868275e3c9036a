package ready

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
)

// conditions is ready when the status is current and each of the given conditions is True.
func conditions(object metav1.Object, status v1alpha1.CommonStatus, types ...string) snapshot.State {
	if status.ObservedGeneration < object.GetGeneration() {
		return stale
	}
	for _, name := range types {
		c := meta.FindStatusCondition(status.Conditions, name)
		if c == nil {
			return snapshot.Waits("has no %s condition", name)
		}
		if c.Status != metav1.ConditionTrue {
			return snapshot.Waits("is not %s%s", strings.ToLower(name), detail(c.Reason, ""))
		}
	}
	return snapshot.IsReady
}

// Dataset is ready when its Ready condition says so.
func Dataset(d *v1alpha1.Dataset) snapshot.State {
	return conditions(d, d.Status.CommonStatus, v1alpha1.ConditionReady)
}

// PoolSet is ready when it is Ready and Available.
func PoolSet(set *v1alpha1.PoolSet) snapshot.State {
	return conditions(set, set.Status.CommonStatus, v1alpha1.ConditionReady, v1alpha1.ConditionAvailable)
}

// Custom reads a kind that Sluice has no Go type for. A field of an unexpected type counts as absent.
func Custom(u *unstructured.Unstructured) snapshot.State {
	status := v1alpha1.CommonStatus{ObservedGeneration: u.GetGeneration()}
	observe := func(fields map[string]any, path ...string) {
		if generation, ok, _ := unstructured.NestedInt64(fields, path...); ok {
			status.ObservedGeneration = min(status.ObservedGeneration, generation)
		}
	}
	observe(u.Object, "status", "observedGeneration")
	found, _, _ := unstructured.NestedFieldNoCopy(u.Object, "status", "conditions")
	list, _ := found.([]any)
	for _, item := range list {
		if c, _ := item.(map[string]any); c["type"] == v1alpha1.ConditionReady {
			value, _ := c["status"].(string)
			reason, _ := c["reason"].(string)
			status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionStatus(value), Reason: reason}}
			observe(c, "observedGeneration")
		}
	}
	return conditions(u, status, v1alpha1.ConditionReady)
}

// HasReadyCondition reports whether the controller of a kind that Sluice has no Go type for says if the object is ready.
func HasReadyCondition(u *unstructured.Unstructured) bool {
	conditions := rawjson.Object(rawjson.At[map[string]any](u.Object, "status")).Items("conditions")
	return slices.ContainsFunc(conditions, func(c rawjson.Object) bool { return c["type"] == v1alpha1.ConditionReady })
}

// detail formats another controller's reason and message in brackets.
func detail(reason, message string) string {
	if reason != "" && message != "" {
		reason += ": "
	}
	if line := reason + message; line != "" {
		return " (" + text.Safe(line) + ")"
	}
	return ""
}
