package validate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice-gate/sluice/internal/text"
)

// Condense prepares findings for a reader with little room. The absent targets of one rule share one finding, and what
// matters most comes first: errors, then what keeps the Pods from starting in any case, then what a later apply may bring.
func Condense(findings []Finding) (out []Finding) {
	missing := map[string][]Finding{}
	for _, f := range findings {
		if f.Missing != "" {
			missing[f.Rule] = append(missing[f.Rule], f)
		}
	}
	for _, f := range findings {
		switch group := missing[f.Rule]; {
		case f.Missing == "" || len(group) == 1:
			out = append(out, f)
		case f.Missing == group[0].Missing:
			out = append(out, allMissing(group))
		}
	}
	slices.SortStableFunc(out, func(a, b Finding) int { return cmp.Compare(urgency(b), urgency(a)) })
	return out
}

func urgency(f Finding) int {
	switch {
	case f.Level == Error:
		return 2
	case slices.Contains([]string{PodRefused, Unschedulable, ClaimUnbindable, RolloutStuck}, f.Rule):
		return 1
	}
	return 0
}

// allMissing names the objects of several findings, under the field that their fields have in common.
func allMissing(group []Finding) Finding {
	const room = 900
	f := group[0]
	var names []string
	fit, length := 0, 0
	for _, each := range group {
		name := each.Missing + nearestNote(each.Nearest)
		names = append(names, name)
		if length += len(name) + len(", "); length <= room {
			fit++
		}
		for each.Field != f.Field && !strings.HasPrefix(each.Field, f.Field+".") && !strings.HasPrefix(each.Field, f.Field+"[") {
			end := strings.LastIndexAny(f.Field, ".[")
			if end < 0 {
				break
			}
			f.Field = f.Field[:end]
		}
	}
	f.Message = text.List(names, fit) + " do not exist; create them, or remove the references"
	return f
}
