package hold

import (
	"testing"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/lock"
	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ready"
	"github.com/sluice-gate/sluice/test/fixture"
	"github.com/sluice-gate/sluice/test/stored"
)

func TestStoredClearancesHoldersAndTickets(t *testing.T) {
	snap := fixture.Snapshot(t, stored.Read(t, "namespace.yaml"))
	pods := lock.Observe(snap, snap.AnnotatedPods(fixture.Namespace), nil)
	steps := decide(snap, lock.Explain(snap, pods))

	written := map[string]map[string]any{}
	for _, p := range pods {
		written[p.Name] = map[string]any{"holder": p.Holder}
		if c := p.Clearance; c != nil {
			name := ready.ClearanceRef(p.Namespace, c.Owner.UID).Name
			written[p.Name]["clearance"] = map[string]any{"name": name, "owner": c.Owner, "spec": c.Spec}
		}
	}
	for _, s := range steps {
		patch := s.patch()
		// This annotation is text for people, and may be reworded.
		delete(patch.Metadata.Annotations, v1alpha1.AnnotationWaitingFor)
		// The release sent its empty fields too, which change nothing.
		sent := rawjson.Object{}
		if err := rawjson.Unmarshal(patch.JSON(), &sent); err != nil {
			t.Fatal(err)
		}
		sent.Child("spec")
		sent.Child("metadata", "annotations")
		sent.Child("metadata")["resourceVersion"] = patch.Metadata.ResourceVersion
		written[s.Name]["patch"] = sent
	}
	stored.Equal(t, "written.yaml", written)
}
