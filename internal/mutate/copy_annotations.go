package mutate

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

// copyAnnotations hands the three annotations down to the pod template, where the Pods get them.
func copyAnnotations(r Request) Patch {
	w := r.Workload
	if !workload.IsPlain(w.Ref.Kind) || len(w.Levels) < 2 || w.Ref.Kind == ref.Job && r.Old != nil {
		return nil
	}
	now, before := levelsOf(w), levelsOf(r.Old)
	marks := maps.Clone(now.marks)
	set := map[string]string{}
	remove := []string{v1alpha1.AnnotationCopied}
	for _, key := range workload.HoldAnnotations {
		value, outer := workload.Outermost(now.outer, key)
		oldValue, oldOuter := workload.Outermost(before.outer, key)
		changed := value != oldValue || (outer == nil) != (oldOuter == nil)
		switch {
		case r.Old == nil && w.Controller != nil && now.copied(key):
			// A CronJob's Job has the job template's value on its own metadata, but the CronJob's value has won.
		case outer != nil && (changed || before.copied(key) && !now.copied(key) && !rolledBack(now, before)):
			if marks == nil {
				marks = map[string]string{}
			}
			set[key], marks[key] = value, ref.Digest(value)
		case outer == nil && changed:
			if now.copied(key) && !declares(r, now.template, key) {
				remove = append(remove, key)
			}
			delete(marks, key)
		}
	}
	if len(marks) > 0 {
		set[v1alpha1.AnnotationCopied] = spellMarks(marks)
	}
	return annotate(now.template, set, remove...)
}

// levels splits a workload's metadata into the pod template's and that around it.
type levels struct {
	outer    []workload.Level
	template workload.Level
	// marks has a digest of each value that was copied. It tells a copy from a value that the user has put over it,
	// and it comes back with the template in a rollback.
	marks map[string]string
}

func levelsOf(w *workload.Workload) (l levels) {
	if w == nil {
		return l
	}
	last := len(w.Levels) - 1
	l.outer, l.template = w.Levels[:last], w.Levels[last]
	for mark := range strings.SplitSeq(l.template.Annotations[v1alpha1.AnnotationCopied], ",") {
		if key, digest, _ := strings.Cut(mark, "="); slices.Contains(workload.HoldAnnotations, key) {
			if l.marks == nil {
				l.marks = map[string]string{}
			}
			l.marks[key] = digest
		}
	}
	return l
}

func spellMarks(marks map[string]string) string {
	var list []string
	for _, key := range slices.Sorted(maps.Keys(marks)) {
		list = append(list, key+"="+marks[key])
	}
	return strings.Join(list, ",")
}

func (l levels) copied(key string) bool {
	value, ok := l.template.Annotations[key]
	return ok && l.marks[key] == ref.Digest(value)
}

// rolledBack reports whether the template has come with marks of its own, which only an earlier revision has.
func rolledBack(now, before levels) bool {
	return len(now.marks) > 0 && !maps.Equal(now.marks, before.marks)
}
