package audit

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/sluice-gate/sluice/internal/kinds"
	"github.com/sluice-gate/sluice/internal/lookup"
	"github.com/sluice-gate/sluice/internal/ref"
	"github.com/sluice-gate/sluice/internal/workload"
)

// Admission says nothing of what the rest of an apply will probably make good. So each namespace is audited again soon after a change.

// followUpTime is how long after a change that is. It leaves a part of the minute for the audit itself.
const followUpTime = 45 * time.Second

// changes has the namespaces that have changed since their last follow-up. It is safe for concurrent use.
type changes struct {
	mu          sync.Mutex
	byNamespace map[string]*span
}

// span is from the first change to the last.
type span struct {
	first, last time.Time
	// rollouts are the workloads that have only been scaled or rolled out. It is nil if anything else has changed.
	rollouts sets.Set[ref.Ref]
}

// note records a judged object that a user has created, changed or deleted, and a deleted object that Pods may need.
func (c *changes) note(change lookup.Change, now time.Time) {
	k, object := change.Kind, change.After
	switch {
	case object == nil:
		object = change.Before
	case !k.Judged(), change.Existed, change.Before != nil && !kinds.SpecChanged(change.Before, object):
		return
	}
	if kinds.ControllerCreated(k.ID, object) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.byNamespace[object.GetNamespace()]
	if s == nil {
		if c.byNamespace == nil {
			c.byNamespace = map[string]*span{}
		}
		s = &span{first: now, rollouts: sets.New[ref.Ref]()}
		c.byNamespace[object.GetNamespace()] = s
	}
	if s.last = now; s.rollouts != nil && isPlainRollout(change) {
		s.rollouts.Insert(ref.To(k.ID, object.GetNamespace(), object.GetName()))
	} else {
		s.rollouts = nil
	}
}

// isPlainRollout reports whether a workload is scaled or has a new template, and keeps the labels and ports that Services depend on.
func isPlainRollout(change lookup.Change) bool {
	if change.Kind.Role != workload.LongRunning || change.Before == nil || change.After == nil {
		return false
	}
	before, after := kinds.DescribeWorkload(change.Before), kinds.DescribeWorkload(change.After)
	return maps.Equal(before.PodMeta.Labels, after.PodMeta.Labels) && equality.Semantic.DeepEqual(before.PodPorts, after.PodPorts)
}

// takeDue returns the namespaces whose first change is old enough, but for those that have only had rollouts which went well.
// One whose last change is not old enough stays for another follow-up.
func (c *changes) takeDue(now time.Time, rolledOut func(ref.Ref) bool) (due []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for namespace, s := range c.byNamespace {
		if now.Sub(s.first) < followUpTime {
			continue
		}
		if s.rollouts != nil && !slices.ContainsFunc(s.rollouts.UnsortedList(), func(r ref.Ref) bool { return !rolledOut(r) }) {
			delete(c.byNamespace, namespace)
			continue
		}
		if due = append(due, namespace); s.last.Sub(s.first) < followUpTime/3 { // The changes were those of one apply.
			delete(c.byNamespace, namespace)
		} else {
			s.first, s.last = now, now
		}
	}
	return due
}
