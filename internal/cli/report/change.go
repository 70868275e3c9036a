package report

import (
	"fmt"
	"strings"

	"github.com/sluice-gate/sluice/internal/text"
)

// Change counts what applying some files would do to a cluster.
type Change struct {
	Created   int `json:"created"`
	Updated   int `json:"updated"`
	Unchanged int `json:"unchanged"`
	// NotCompared counts the objects whose stored versions were not read.
	NotCompared int `json:"notCompared"`
	Pruned      int `json:"pruned"`
	// Rollouts counts the updated workloads whose Pods will be replaced.
	Rollouts int `json:"rollouts"`
	// NotRun counts the hooks that this install or upgrade does not run.
	NotRun int `json:"hooksNotRun"`
}

func (c *Change) summary() string {
	var parts []string
	add := func(count int, what string) {
		if count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", what))
		}
	}
	add(c.Created, "new")
	add(c.Updated, "changed")
	add(c.Unchanged, "unchanged")
	add(c.NotCompared, "not compared")
	add(c.Pruned, "pruned")
	summary := "; " + strings.Join(append(parts, text.Count(c.Rollouts, "rollout")), ", ")
	if c.NotRun > 0 {
		summary += "; " + text.Count(c.NotRun, "hook") + " of other events left out"
	}
	return summary
}
