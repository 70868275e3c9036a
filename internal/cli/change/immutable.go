package change

import (
	"slices"
	"strings"

	"github.com/sluice-gate/sluice/internal/rawjson"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

// immutableFields are those that people most often try to edit, and that every API server refuses to change.
// A dry run finds all the others, but the role view can make none.
var immutableFields = map[ref.Kind][]string{
	ref.Deployment:   {"spec.selector"},
	ref.DaemonSet:    {"spec.selector"},
	ref.ReplicaSet:   {"spec.selector"},
	ref.StatefulSet:  {"spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"},
	ref.Job:          {"spec.selector", "spec.template", "spec.completionMode"},
	ref.Claim:        {"spec.accessModes", "spec.storageClassName", "spec.volumeMode", "spec.volumeName", "spec.selector"},
	ref.Service:      {"spec.clusterIP"},
	ref.Secret:       {"type"},
	ref.StorageClass: {"provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"},
}

// immutableEdits returns a fault for each immutable field that the next object changes. It need not have its defaults.
func immutableEdits(kind ref.Kind, stored, next map[string]any, e evidence) (faults workload.Faults) {
	e.removal = sureRemoval // Dropping a value that is the default anyway is no fault.
	fields := immutableFields[kind]
	switch {
	case (kind == ref.ConfigMap || kind == ref.Secret) && stored["immutable"] == true:
		fields = slices.Concat(fields, []string{"data", "binaryData", "immutable"})
	case kind == ref.Job && rawjson.At[bool](stored, "spec", "suspend"):
		fields = []string{"spec.selector"} // Parts of its template may change.
	}
	for _, field := range fields {
		path := strings.Split(field, ".")
		was := rawjson.At[any](stored, path...)
		// A claim may get the class or the volume that it lacks, and an ExternalName Service an address.
		if was == nil && (kind == ref.Claim || kind == ref.Service) {
			continue
		}
		if edited := editsAt(field, was, rawjson.At[any](next, path...), e); len(edited) > 0 {
			faults.Add(edited[0], "immutable "+field, "the API server refuses this: "+field+" cannot be changed once the object exists",
				"undo the edit, give the object a new name, or delete it before you apply")
		}
	}
	return faults
}
