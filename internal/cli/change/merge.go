package change

import (
	"bytes"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/sluice-gate/sluice/internal/workload"
)

// A server-side apply removes only what its own field manager has applied before. Under any other name it would keep a key that a file
// has dropped, and no name stands for kubectl's client-side apply or for Helm 3. So the file is merged here, with the API server's
// own library, in the place of whoever applied it last. The API server is then asked about the result.

// merged is a stored object with a file applied to it. It lacks the defaults that the API server will set again.
type merged struct {
	object map[string]any
	// evidence is what is known of the file that was applied before this one. Whole is true if that is all of it.
	evidence evidence
	whole    bool
}

var builtInTypes = sync.OnceValue(func() managedfields.TypeConverter { return applyconfigurations.NewTypeConverter(scheme.Scheme) })

// merge applies a file to a stored object, whose managed fields are given apart.
func merge(stored, file map[string]any, managers []metav1.ManagedFieldsEntry) (merged, error) {
	file = withoutNulls(file)
	foldStringData(file)
	keepMarks(stored, file)
	m, err := mergeWith(builtInTypes(), stored, file, managers)
	if err != nil {
		// A custom kind has no schema here, and an unknown field fits none. Each list of the file then replaces the stored one whole.
		return mergeWith(managedfields.NewDeducedTypeConverter(), stored, file, managers)
	}
	return m, nil
}

func mergeWith(types managedfields.TypeConverter, stored, file map[string]any, managers []metav1.ManagedFieldsEntry) (m merged, _ error) {
	read := func(object map[string]any) (*typed.TypedValue, *fieldpath.Set, error) {
		value, err := types.ObjectToTyped(&unstructured.Unstructured{Object: object}, typed.AllowDuplicates)
		if err != nil {
			return nil, nil, err
		}
		fields, err := value.ToFieldSet()
		return value, fields, err
	}
	have, present, err := read(stored)
	if err != nil {
		return m, err
	}
	want, wanted, err := read(file)
	if err != nil {
		return m, err
	}
	withParents := func(fields *fieldpath.Set) *fieldpath.Set {
		return fields.EnsureNamedFieldsAreMembers(have.Schema(), have.TypeRef())
	}
	wanted = withParents(wanted)
	applier, others, serverSide := splitManagers(managers, wanted, withParents)
	m.evidence = evidence{removal: sureRemoval} // That is all there is after Helm 3.
	byHelm := annotation(stored, workload.HelmRelease) != "" && !applier.Has(lastAppliedPath)
	if serverSide {
		var dropped []string
		for path := range applier.Intersection(present).Difference(wanted).All() {
			dropped = append(dropped, upToList(path))
		}
		m.evidence.removal = func(field string, value any) bool { return sureRemoval(field, value) || among(dropped)(field) }
	} else if earlier := lastApplied(stored); earlier != nil && !byHelm {
		if _, applied, err := read(earlier); err == nil {
			edited := among(edits(earlier, file, evidence{}))
			m.evidence.removal, m.whole = func(field string, _ any) bool { return edited(field) }, true
			if others.Intersection(applied).Empty() {
				m.evidence.replacement = edited
			}
			if !applier.Has(lastAppliedPath) { // It has only created the object.
				applier, others = fieldpath.NewSet(), others.Union(applier)
			}
			applier, others = applier.Union(applied), others.Difference(applied) // kubectl removes these, whoever has edited them since.
		}
	}
	gone := withParents(applier.Intersection(present)).Difference(wanted).Difference(withParents(others))
	result, err := have.RemoveItems(gone).Merge(want)
	if err != nil {
		return m, err
	}
	object, _ := result.AsValue().Unstructured().(map[string]any)
	m.object = withoutNulls(object)
	return m, nil
}

// lastApplied returns the file of the last client-side apply, or nil.
func lastApplied(stored map[string]any) (file map[string]any) {
	if kjson.Unmarshal([]byte(annotation(stored, corev1.LastAppliedConfigAnnotation)), &file) != nil || file == nil {
		return nil
	}
	file = asApplied(file)
	foldStringData(file)
	return file
}

var lastAppliedPath = fieldpath.MakePathOrDie("metadata", "annotations", corev1.LastAppliedConfigAnnotation)

// splitManagers takes the manager whose fields are most like the file's for the one that has applied the earlier file.
// After a server-side apply, it owns just the fields of that file. After an update, it owns the defaults too.
func splitManagers(
	managers []metav1.ManagedFieldsEntry, wanted *fieldpath.Set, withParents func(*fieldpath.Set) *fieldpath.Set,
) (applier, others *fieldpath.Set, serverSide bool) {
	sets, name, most := make([]*fieldpath.Set, len(managers)), "", 0
	for i, m := range managers {
		if sets[i] = fieldpath.NewSet(); m.FieldsV1 == nil || m.Subresource == "status" {
			continue
		}
		_ = sets[i].FromJSON(bytes.NewReader(m.FieldsV1.GetRawBytes())) // The API server has written it.
		if common := withParents(sets[i]).Intersection(wanted).Difference(everyObjectsFields).Size(); common > most && m.Subresource == "" {
			name, most = m.Manager, common
		}
	}
	applier, others = fieldpath.NewSet(), fieldpath.NewSet()
	updated := false
	for i, m := range managers {
		if most == 0 || m.Manager != name || m.Subresource != "" {
			others = others.Union(sets[i])
		} else {
			applier, updated = applier.Union(sets[i]), updated || m.Operation != metav1.ManagedFieldsOperationApply
		}
	}
	return applier, others, most > 0 && !updated
}

// everyObjectsFields are no sign that a manager has applied a file like this one.
var everyObjectsFields = fieldpath.NewSet(fieldpath.MakePathOrDie("metadata"))

func upToList(path fieldpath.Path) (field string) {
	for _, element := range path {
		if element.FieldName == nil {
			break
		}
		field = workload.Key(field, *element.FieldName)
	}
	return field
}
