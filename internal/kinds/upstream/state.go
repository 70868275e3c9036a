package upstream

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
)

var isReady = snapshot.State{Phase: snapshot.Ready}

func waiting(reason string) snapshot.State {
	return snapshot.State{Phase: snapshot.Waiting, Reason: reason}
}

func failed(reason string) snapshot.State {
	return snapshot.State{Phase: snapshot.Failed, Reason: reason}
}

// at returns the value at a path, or the zero value if there is none of that type.
func at[T any](object any, path ...string) T {
	for _, name := range path {
		fields, _ := object.(map[string]any)
		object = fields[name]
	}
	value, _ := object.(T)
	return value
}

// inPhase is the state of a kind that is ready in one phase, and never fails for good.
func inPhase(want string) func(*unstructured.Unstructured) snapshot.State {
	return func(u *unstructured.Unstructured) snapshot.State {
		switch phase := at[string](u.Object, "status", "phase"); phase {
		case want:
			return isReady
		case "":
			return waiting("has no phase yet")
		default:
			return waiting("is in phase " + ref.Plain(phase) + ", not " + want)
		}
	}
}

func conditionIsTrue(u *unstructured.Unstructured, name string) bool {
	return slices.ContainsFunc(at[[]any](u.Object, "status", "conditions"), func(c any) bool {
		return at[string](c, "type") == name && at[string](c, "status") == "True"
	})
}
