package validate

import (
	"fmt"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-gate/sluice/api/v1alpha1"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/snapshot"
	"github.com/sluice-gate/sluice/internal/text"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Removal is the deletion of a ConfigMap, Secret, ServiceAccount or namespace, or an update that removes some of its keys.
type Removal struct {
	Ref ref.Ref
	// Keys are those that an update removes. They are nil for a deletion.
	Keys []string
}

// Consumers answers the questions of the rule still-used from what the watches have seen.
type Consumers interface {
	// Of yields the workloads that refer to an object.
	Of(needed ref.Ref) iter.Seq[*Consumer]
	// Get returns nil for a workload that is absent, or will start no more Pods.
	Get(workload ref.Ref) *Consumer
	// Lacks reports whether an object is known to be absent, or is being deleted.
	Lacks(needed ref.Ref) bool
}

// JudgeRemoval applies the rule still-used. It never denies a deletion, nor on the word of a Snapshot in which a look-up has failed.
// Basis has one workload that needs the object, and the topmost owner of that. It is nil if there is none.
func JudgeRemoval(r Removal, all Consumers, p Policy, s snapshot.Snapshot, reader Reader) (v Verdict, basis []*Consumer) {
	if alwaysThere(r.Ref) {
		return v, nil
	}
	if r.Ref.Kind == ref.Namespace {
		v.Warned = teardownsSkipped(r.Ref.Name, s, reader)
	} else if f, rests := r.stillUsed(all, reader); rests != nil {
		basis = rests
		if r.Keys != nil && p.Mode.Enforces() && p.Rules[StillUsed] == RuleDeny && len(s.Failures()) == 0 {
			v.Denied = []Finding{f}
		} else {
			v.Warned = []Finding{f}
		}
	}
	if p.Runs(Unchecked) {
		v.Warned = append(v.Warned, Rules.Named(Unchecked).apply(&input{View: &workload.View{}, snap: s})...)
	}
	return v, basis
}

// mostConsumers is how many workloads a finding counts, so that an object which thousands need is judged as quickly.
const mostConsumers = 100

func (r Removal) stillUsed(all Consumers, reader Reader) (f Finding, basis []*Consumer) {
	f = Finding{Rule: StillUsed, Field: "metadata.name"}
	tops, keys := sets.New[*Consumer](), sets.New[string]()
	var consumers []ref.Ref
	for c := range all.Of(r.Ref) {
		if len(consumers) > mostConsumers {
			break
		}
		top := c.topmostOwner(all)
		if top == nil || top.waived || !r.breaks(c) || r.replacedIn(top) || r.lacksMore(c, all) {
			continue
		}
		for _, n := range c.needs {
			if r.Keys != nil && r.removes(n) {
				keys.Insert(n.key)
			}
		}
		if !tops.Has(top) {
			tops.Insert(top)
			consumers = append(consumers, top.Ref)
		}
		// A workload that stands for itself is confirmed with one read.
		if basis == nil || c == top && basis[0] != basis[1] {
			basis = []*Consumer{c, top}
		}
	}
	if consumers == nil {
		return f, nil
	}
	what, wayOut := r.Ref.String(), "create it again"
	if r.Keys != nil {
		f.Field, wayOut = "data", "put it back"
		what = "the key " + text.List(sets.List(keys), 5) + " of " + what
	}
	who := fmt.Sprintf("more than %d workloads", mostConsumers)
	if len(consumers) <= mostConsumers {
		who = listOrCount(consumers, "workload", reader)
	}
	affected := "next Pod"
	if !slices.ContainsFunc(consumers, func(r ref.Ref) bool { return r.Kind != ref.Pod }) {
		affected = "containers"
	}
	f.Cause = fmt.Sprintf("%s is still needed by %s, whose %s will not start without it", what, who, affected)
	f.WayOut = wayOut + ", or change the reference too"
	return f, basis
}

// teardownsSkipped finds the Operations of a namespace whose teardown is still to run. No Job can be created in a namespace that is
// being deleted.
func teardownsSkipped(namespace string, s snapshot.Snapshot, reader Reader) []Finding {
	var skipped []ref.Ref
	for _, object := range s.List(ref.Operation, namespace) {
		op, _ := object.Raw.(*v1alpha1.Operation)
		tornDown := op.Status.Teardown != nil && op.Status.Teardown.JobSucceeded
		if op.Spec.TeardownTemplate != nil && op.Status.Started && !tornDown && op.Annotations[v1alpha1.AnnotationSkipTeardown] != "true" {
			skipped = append(skipped, object.Ref)
		}
	}
	if skipped == nil {
		return nil
	}
	return []Finding{{Rule: StillUsed, Field: "metadata.name",
		Cause: fmt.Sprintf("the teardown of %s will be skipped, since no Job can start in namespace %s once it is being deleted",
			listOrCount(skipped, "Operation", reader), namespace),
		WayOut: "clean up by hand what it would have removed, and next time delete the Operations first"}}
}

// listOrCount names some objects if the reader may learn all their names, and otherwise counts them.
func listOrCount(objects []ref.Ref, noun string, reader Reader) string {
	names, readable := make([]string, len(objects)), sets.New[ref.Kind]()
	for i, r := range objects {
		if !readable.Has(r.Kind) && !reader(ref.To(r.Kind, r.Namespace, "")) {
			return text.Count(len(objects), noun)
		}
		readable.Insert(r.Kind)
		names[i] = r.String()
	}
	slices.Sort(names)
	return text.List(names, 8)
}

// removes reports whether the removal takes away what a need is for.
func (r Removal) removes(n need) bool {
	if n.name != r.Ref.Name || n.kind != r.Ref.Kind {
		return false
	}
	return r.Keys == nil && n.use != asFile || slices.Contains(r.Keys, n.key)
}

func (r Removal) breaks(c *Consumer) bool { return slices.ContainsFunc(c.needs, r.removes) }

// needsOther reports whether a workload's Pods cannot start without another object, for which a test holds.
func (r Removal) needsOther(c *Consumer, test func(ref.Ref) bool) bool {
	return slices.ContainsFunc(c.needs, func(n need) bool {
		other := ref.To(n.kind, c.Ref.Namespace, n.name)
		return n.use == toStart && other != r.Ref && test(other)
	})
}

// lacksMore reports whether an object is deleted from under a workload that could not start a Pod anyway. The deletion of a whole
// manifest then gets one warning for each workload, and not one for each of its ConfigMaps.
func (r Removal) lacksMore(c *Consumer, all Consumers) bool {
	return r.Keys == nil && r.needsOther(c, all.Lacks)
}

// replacedIn reports whether a workload has moved on to another hash of a generated name, so that its rollout ends the need.
func (r Removal) replacedIn(top *Consumer) bool {
	return r.Keys == nil && !r.breaks(top) && r.needsOther(top, func(other ref.Ref) bool {
		base := text.WithoutHash(r.Ref.Name)
		return base != r.Ref.Name && other.Kind == r.Ref.Kind && text.WithoutHash(other.Name) == base
	})
}
