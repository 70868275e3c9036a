package main

var script = []step{
	{
		say:     "A memory limit of 512m is half a byte. The API server accepts it, and no container ever starts. Sluice denies it.",
		kubectl: apply("gate/memory-unit.yaml"),
		refused: true, shows: []string{"[container-broken]", "write 512Mi"},
	},
	{
		say:     "A misspelt key would leave the Pods in CreateContainerConfigError. A later apply may add it, so this is a warning.",
		kubectl: apply("gate/key-misspelt.yaml"),
		shows:   []string{"Warning: [reference-missing]", "database-url", "deployment.apps/worker created"},
	},
	{
		say:     "A LimitRange refuses Pods, not Deployments, so this one would just have none. Sluice has tried its Pod in a dry run.",
		kubectl: apply("gate/over-limit.yaml"),
		shows:   []string{"Warning: [pod-refused]", "maximum cpu usage per Container is 2", "deployment.apps/search created"},
	},
	{
		say:     "Deleting what a workload still needs gets a warning that names the workload.",
		kubectl: []string{"delete", "configmap/settings", "limitrange/team"},
		shows:   []string{"Warning: [still-used]", "deployment/worker"},
	},

	{
		say:     "Two ConfigMaps at the very same path string: the API server refuses that by itself.",
		kubectl: apply("gate/mount-identical.yaml"),
		refused: true, shows: []string{"must be unique"},
	},
	{
		say:     "/etc/app beside /etc/app/ gets past it, and one ConfigMap would hide the other. Sluice denies it.",
		kubectl: apply("gate/mount-repeated.yaml"),
		refused: true, shows: []string{"[mount-repeated]"},
	},
	{
		say:     "Two Deployments that wait for each other: the one that closes the cycle is denied.",
		kubectl: apply("gate/dependency-cycle.yaml"),
		refused: true, shows: []string{"deployment.apps/orders created", "[dependency-cycle]"},
	},
	{
		say:     "A Job that writes to a Dataset under a manual lock is denied.",
		kubectl: apply("gate/dataset-locked.yaml"),
		refused: true, shows: []string{"dataset.sluice.dev/ledger created", "[dataset-locked]", "year-end audit"},
	},
	{
		say:     "A dependency that is missing may still come, so it only gets a warning.",
		kubectl: apply("gate/dependency-missing.yaml"),
		shows:   []string{"Warning: [dependency-missing]", "deployment.apps/web created"},
	},
	{
		say:     "The defaults: that Deployment got an anti-affinity, and its pod template a copy of the annotation.",
		kubectl: field("deployment/web", ".spec.template.spec.affinity"),
		shows:   []string{"podAntiAffinity", `"weight":20`, "kubernetes.io/hostname"},
	},
	{
		kubectl: field("deployment/web", ".spec.template.metadata.annotations"),
		shows:   []string{`"sluice.dev/after":"job/migrate"`},
	},
	{
		say:     "The Dataset got a finalizer.",
		kubectl: field("dataset/ledger", ".metadata.finalizers"),
		shows:   []string{"sluice.dev/finalizer"},
	},

	{
		say:     "A Pod that waits for a ConfigMap is held by a scheduling gate, and says why.",
		kubectl: apply("demo/held-pod.yaml"),
		shows:   []string{"pod/patient created"},
	},
	{
		kubectl: holds("patient"),
		settles: true, shows: []string{"patient sluice.dev/hold", "configmap/go-ahead"},
	},
	{
		say:     "Once the ConfigMap exists, the gate is lifted.",
		kubectl: []string{"create", "configmap", "go-ahead"},
	},
	{
		kubectl: holds("patient"),
		settles: true, shows: []string{"patient <none>"},
	},

	{
		say:     "Two Pods write to one Dataset. The first gets the lock, and the second waits.",
		kubectl: apply("demo/two-writers.yaml"),
		shows:   []string{"pod/first created", "pod/second created"},
	},
	{
		kubectl: holds("first", "second"),
		settles: true, shows: []string{"first <none>", "second sluice.dev/hold", "pod/first"},
	},
	{
		say:     "There is no kubelet, so report by hand that the first has finished. Now it is the second's turn.",
		kubectl: []string{"patch", "pod", "first", "--subresource=status", "-p", `{"status":{"phase":"Succeeded"}}`},
	},
	{
		kubectl: holds("second"),
		settles: true, shows: []string{"second <none>"},
	},
	{
		kubectl: []string{"get", "dataset", "reports"},
		settles: true, shows: []string{"reports Locked second"},
	},
}

func apply(example string) []string { return []string{"apply", "-f", "examples/" + example} }

func field(object, path string) []string {
	return []string{"get", object, "-o", "jsonpath={" + path + "}"}
}

func holds(pods ...string) []string {
	const columns = `custom-columns=POD:.metadata.name,GATE:.spec.schedulingGates[*].name,` +
		`WAITING FOR:.metadata.annotations.sluice\.dev/waiting-for`
	return append(append([]string{"get", "pods"}, pods...), "-o", columns)
}
