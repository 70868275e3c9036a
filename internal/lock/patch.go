package lock

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/sluice-gate/sluice/api/v1alpha1"
)

// PodPatch is a strategic merge patch of a held Pod. It leaves alone every field that it does not name.
type PodPatch struct {
	Metadata struct {
		// UID and ResourceVersion, if set, make the patch fail on a Pod that has other values.
		UID             types.UID         `json:"uid,omitempty"`
		ResourceVersion string            `json:"resourceVersion,omitempty"`
		Labels          map[string]string `json:"labels,omitempty"`
		// Annotations has nil for an annotation to remove.
		Annotations map[string]any `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec map[string]any `json:"spec,omitempty"`
}

// LiftGate returns the patch that removes Sluice's scheduling gate and sluice.dev/waiting-for. Other controllers' gates stay.
func LiftGate() (p PodPatch) {
	p.Metadata.Annotations = map[string]any{v1alpha1.AnnotationWaitingFor: nil}
	p.Spec = map[string]any{"schedulingGates": []any{map[string]any{"$patch": "delete", "name": v1alpha1.Gate}}}
	return p
}

// JSON returns the body of the request.
func (p PodPatch) JSON() []byte {
	body, err := json.Marshal(p)
	utilruntime.Must(err)
	return body
}
