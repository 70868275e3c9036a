package workload

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ref"
)

// FromOperation returns the view of one Operation. Its Needs are those of a run: the spec's fields, the Operation
// that it is placed by, and the annotations of jobTemplate.
func FromOperation(op *v1alpha1.Operation) *Workload {
	w := New(ref.Operation, op)
	w.Object = op
	w.Creates = append(w.Creates, batchv1.Resource("jobs"))

	spec, r := &op.Spec, references{op: op}
	w.Needs = r.needs()
	r.list("spec.triggers", spec.Triggers, r.trigger)
	w.Faults = r.faults

	pod, annotated := w.addJob("spec.jobTemplate", &spec.JobTemplate)
	w.Needs = w.Join(annotated)
	// A run waits for its dependencies before it has a Job, so its Pods wait for locks only.
	pod.Needs = Needs{Reads: w.Reads, Writes: w.Writes}
	if spec.TeardownTemplate != nil {
		teardown, annotated := w.addJob("spec.teardownTemplate", spec.TeardownTemplate)
		teardown.Needs, teardown.Teardown = pod.Needs.Join(annotated), true
	}
	return w
}

// OperationNeeds returns the Needs of FromOperation. It decodes no template that cannot add to them,
// since it is asked of every Operation that a walk or a list meets.
func OperationNeeds(op *v1alpha1.Operation) Needs {
	if bytes.Contains(op.Spec.JobTemplate.Raw, []byte(v1alpha1.Group)) {
		return FromOperation(op).Needs
	}
	return (&references{op: op}).needs().Join(Needs{})
}

// TeardownNeeds returns what the Pods of an Operation's teardown wait for: the locks of a run, and what
// the annotations of teardownTemplate add.
func TeardownNeeds(op *v1alpha1.Operation, run Needs) Needs {
	_, annotated := New(ref.Operation, op).addJob("spec.teardownTemplate", op.Spec.TeardownTemplate)
	return Needs{Reads: run.Reads, Writes: run.Writes}.Join(annotated)
}

// Join returns the needs of both.
func (n Needs) Join(other Needs) Needs {
	union := func(a, b []Dependency) []Dependency {
		return slices.Concat(a, slices.DeleteFunc(slices.Clone(b), func(d Dependency) bool { return Has(a, d.Ref) }))
	}
	all := Needs{After: union(n.After, other.After), Reads: union(n.Reads, other.Reads), Writes: union(n.Writes, other.Writes)}
	all.Reads = slices.DeleteFunc(all.Reads, func(d Dependency) bool { return Has(all.Writes, d.Ref) })
	return all
}

// addJob adds a schemaless job template, and returns what its annotations ask for.
func (w *Workload) addJob(field string, raw *runtime.RawExtension) (pod *Pod, needs Needs) {
	template := &JobTemplate{}
	if len(raw.Raw) == 0 {
		w.Invalid(field, "there is nothing to run; add a Job's metadata and spec here")
		return &Pod{}, needs
	}
	var draft map[string]any
	err := cmp.Or(Unmarshal(raw.Raw, template), kjson.Unmarshal(raw.Raw, &draft))
	if err == nil && draft == nil {
		err = errors.New("it is empty")
	}
	if err != nil {
		w.Invalid(field, "this is not a Job's metadata and spec ("+Explain(err)+"); correct it")
		return &Pod{}, needs
	}
	draft["apiVersion"], draft["kind"] = batchv1.SchemeGroupVersion.String(), ref.Job.Name
	w.Drafts = append(w.Drafts, Draft{Object: draft, Field: field})

	first := len(w.Levels)
	pod = w.AddJobTemplate(field, template)
	if template.Spec.ActiveDeadlineSeconds != nil {
		pod.Timing.Deadline = field + ".spec.activeDeadlineSeconds"
	}
	if len(pod.Containers) == 0 {
		w.Invalid(pod.Field+".containers", "there is no container to run; add one here")
	}
	needs, faults := ParseNeeds(w.Ref.Namespace, w.Levels[first:]...)
	w.Faults = append(w.Faults, faults...)
	return pod, needs
}

// Triggers returns those of an Operation's triggers that can be read.
func Triggers(op *v1alpha1.Operation) []Dependency {
	r := references{op: op}
	return r.list("spec.triggers", op.Spec.Triggers, r.trigger)
}

// Leader returns the Operation that another is placed by, if it names one.
func Leader(op *v1alpha1.Operation) (leader ref.Ref, ok bool) {
	if op.Spec.Placement == nil {
		return leader, false
	}
	leader, err := (&references{op: op}).leader(op.Namespace, op.Spec.Placement.From)
	return leader, err == nil
}

// references reads the references in an Operation's spec.
type references struct {
	op     *v1alpha1.Operation
	faults []Fault
}

type parser func(namespace, text string) (ref.Ref, error)

func (r *references) needs() Needs {
	spec := &r.op.Spec
	needs := Needs{
		After:  r.list("spec.after", spec.After, r.target),
		Reads:  r.list("spec.reads", spec.Reads, ref.ParseDataset),
		Writes: r.list("spec.writes", spec.Writes, ref.ParseDataset),
	}
	if spec.Placement != nil {
		needs.After = r.add(needs.After, "spec.placement.from", spec.Placement.From, r.leader)
	}
	return needs
}

func (r *references) list(field string, entries []string, parse parser) (deps []Dependency) {
	if len(entries) > ref.MaxEntries {
		r.faults = append(r.faults, Fault{Field: field, Message: fmt.Sprintf("the list has more than %d entries; shorten it", ref.MaxEntries)})
		return nil
	}
	for i, entry := range entries {
		deps = r.add(deps, Index(field, i), entry, parse)
	}
	return deps
}

func (r *references) add(deps []Dependency, field, text string, parse parser) []Dependency {
	target, err := parse(r.op.Namespace, text)
	if err != nil {
		r.faults = append(r.faults, Fault{Field: field, Subject: "reference " + err.Error(), Message: err.Error()})
	} else if !Has(deps, target) {
		deps = append(deps, Dependency{Ref: target, Field: field})
	}
	return deps
}

// target applies the scope to a reference to an Operation.
func (r *references) target(namespace, text string) (ref.Ref, error) {
	const maxName = 253
	target, err := ref.Parse(namespace, text)
	if err != nil || target.Kind != ref.Operation || r.op.Spec.Scope == "" {
		return target, err
	}
	if target.Name = r.op.Spec.Scope + "-" + target.Name; len(target.Name) > maxName {
		return target, fmt.Errorf("%s: with the scope, the name has more than %d characters; shorten one of them", ref.Quote(text), maxName)
	}
	return target, nil
}

// kindIn returns the kind that a reference starts with, if any. A field that takes few kinds asks this first,
// since ref.Parse would advise kinds that the field refuses.
func kindIn(text string) ref.Kind {
	spelling, _, _ := strings.Cut(text, "/")
	kind, _ := ref.ParseKind(spelling)
	return kind
}

func (r *references) leader(namespace, text string) (ref.Ref, error) {
	if kindIn(text) != ref.Operation {
		return ref.Ref{}, fmt.Errorf("%s is not an Operation, and only those record where they ran; write operation/name", ref.Quote(text))
	}
	return r.target(namespace, text)
}

func (r *references) trigger(namespace, text string) (ref.Ref, error) {
	if kind := kindIn(text); kind != ref.ConfigMap && kind != ref.Dataset && kind != ref.Operation {
		return ref.Ref{}, fmt.Errorf("%s cannot be a trigger; write configmap/name, dataset/name or operation/name", ref.Quote(text))
	}
	target, err := r.target(namespace, text)
	if err == nil && target.Version != "" {
		err = fmt.Errorf("%s: a trigger has no version; remove it", ref.Quote(text))
	}
	return target, err
}
