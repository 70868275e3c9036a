package upstream_test

import "testing"

func TestChaosMesh(t *testing.T) {
	workflow := func(templates string) string {
		return object("Workflow", "x", "spec: {entry: a, templates: ["+templates+"]}")
	}
	serial := func(name, children string) string {
		return "{name: " + name + ", templateType: Serial, children: [" + children + "]}, "
	}
	tangle := workflow(serial("a", "b, c") + serial("b", "a") + serial("c", "a"))
	run(t, map[string]example{
		"a cycle of children": {
			object: workflow(serial("a", "b") + "{name: b, templateType: Parallel, children: [a]}"),
			want: []string{
				"denied [dependency-cycle] spec.templates[0].children[0]: a -> b -> a is a cycle, so none of them can finish; " +
					"remove one of its references",
			},
		},
		"a tangle that is partly undone": {
			old: tangle, object: workflow(serial("c", "a") + serial("a", "c")),
			want: []string{"warned [dependency-cycle] spec.templates[0].children[0]: c -> a -> c"},
		},
		"a tangle that grows": {
			old: tangle, object: workflow(serial("a", "b, c") + serial("b", "a, c") + serial("c", "a")),
			want: []string{"denied [dependency-cycle] spec.templates[1].children[1]: b -> c -> a -> b"},
		},
		"an unknown branch target": {
			object: workflow("{name: a, templateType: Task, conditionalBranches: [{target: a}, {target: clean-upp}]}, {name: clean-up}"),
			want: []string{
				`denied [spec-broken] spec.templates[0].conditionalBranches[1].target: there is no template "clean-upp"; add it, or write clean-up`,
			},
		},
		"an unknown entry and child": {
			object: workflow(serial("b", "none")),
			want:   []string{"denied [spec-broken] spec.templates[0].children[0]: ", "denied [spec-broken] spec.entry: "},
		},
		"a task's mounts": {
			object: workflow("{name: a, templateType: Task, task: {volumes: [{name: v, configMap: {name: none}}], " +
				"container: {volumeMounts: [{name: v, mountPath: /c}, {name: w, mountPath: /c/}]}}}"),
			want: []string{
				"denied [mount-repeated] spec.templates[0].task.container.volumeMounts[1].mountPath: ",
				"warned [reference-missing] spec.templates[0].task.volumes[0].configMap.name: ",
			},
		},
	})
}
