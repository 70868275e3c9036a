package audit

import (
	"sync"
	"time"
)

// Admission says nothing of what the rest of an apply will probably make good. So each namespace is audited again soon after a change.

// followUpTime is how long after a change that is. It leaves a part of the minute for the audit itself.
const followUpTime = 45 * time.Second

// changes has the namespaces that have changed since their last follow-up. It is safe for concurrent use.
type changes struct {
	mu          sync.Mutex
	byNamespace map[string]span
}

// span is from the first change to the last.
type span struct{ first, last time.Time }

func (c *changes) add(namespace string, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, known := c.byNamespace[namespace]
	if s.last = now; !known {
		s.first = now
	}
	c.byNamespace[namespace] = s
}

// takeDue returns the namespaces whose first change is old enough. One whose last change is not stays for another follow-up.
func (c *changes) takeDue(now time.Time) (due []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for namespace, s := range c.byNamespace {
		if now.Sub(s.first) < followUpTime {
			continue
		}
		due = append(due, namespace)
		if s.last.Sub(s.first) < followUpTime/3 { // The changes were those of one apply.
			delete(c.byNamespace, namespace)
		} else {
			c.byNamespace[namespace] = span{now, now}
		}
	}
	return due
}
