package upstream

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
)

func failed(reason string) snapshot.State {
	return snapshot.State{Phase: snapshot.Failed, Reason: reason}
}

// inPhase is the state of a kind that is ready in one phase, and never fails for good.
func inPhase(want string) func(*unstructured.Unstructured) snapshot.State {
	return func(u *unstructured.Unstructured) snapshot.State {
		switch phase := rawjson.At[string](u.Object, "status", "phase"); phase {
		case want:
			return snapshot.IsReady
		case "":
			return snapshot.Waits("has no phase yet")
		default:
			return snapshot.Waits("%s", "is in phase "+text.Safe(phase)+", not "+want)
		}
	}
}

func conditionIsTrue(u *unstructured.Unstructured, name string) bool {
	return slices.ContainsFunc(rawjson.At[[]any](u.Object, "status", "conditions"), func(c any) bool {
		return rawjson.At[string](c, "type") == name && rawjson.At[string](c, "status") == "True"
	})
}
