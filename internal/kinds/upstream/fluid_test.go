package upstream_test

import (
	"testing"

	"github.com/sluice-gate/sluice/internal/validate"
)

const onRaw = "dataset: {name: raw, namespace: default}"

func TestFluid(t *testing.T) {
	process := func(processor string) string {
		return object("DataProcess", "x", "spec: {dataset: {name: raw, namespace: default, mountPath: /data}, processor: {"+processor+"}}")
	}
	run(t, map[string]example{
		"a cycle across kinds": {
			object: object("DataLoad", "warm", "spec: {"+onRaw+", runAfter: {kind: DataMigrate, name: move}}"),
			want: []string{"denied [dependency-cycle] spec.runAfter: " +
				"dataload.data.fluid.io/warm -> datamigrate.data.fluid.io/move -> dataload.data.fluid.io/warm is a cycle"},
		},
		"no cycle through an operation that is complete": {
			object: object("DataLoad", "x", "spec: {"+onRaw+", runAfter: {kind: DataLoad, name: done}}"),
			others: []string{object("DataLoad", "done", "spec: {runAfter: {kind: DataLoad, name: x}}, status: {phase: Complete}")},
		},
		"a cycle across namespaces": {
			object: object("DataLoad", "x", "spec: {"+onRaw+", runAfter: {kind: DataLoad, name: far, namespace: other}}"),
			others: []string{object("DataLoad", "far, namespace: other", "spec: {runAfter: {kind: DataLoad, name: x, namespace: default}}")},
			want: []string{
				"denied [dependency-cycle] spec.runAfter: dataload.data.fluid.io/x -> dataload.data.fluid.io/far in namespace other -> ",
			},
		},
		"dependOn is in the object's own namespace": {
			object: object("DataLoad", "x", "spec: {"+onRaw+
				", runAfter: {kind: DataLoad, name: warm, namespace: other, affinityStrategy: {policy: Require, dependOn: {kind: DataLoad, name: "+
				"x}}}}"),
			want: []string{
				"denied [dependency-cycle] spec.runAfter.affinityStrategy.dependOn: ",
				"warned [dependency-missing] spec.runAfter: dataload.data.fluid.io/warm in namespace other does not exist",
			},
		},
		"dependOn counts only with a policy": {
			object: object("DataLoad", "x",
				"spec: {"+onRaw+", runAfter: {kind: DataLoad, name: warm, affinityStrategy: {dependOn: {kind: DataLoad, name: x}}}}"),
		},
		"a failed target": {
			object: object("DataLoad", "x", "spec: {"+onRaw+", runAfter: {kind: DataBackup, name: lost}}"),
			others: []string{object("DataBackup", "lost", "status: {phase: Failed}")},
			want:   []string{"warned [dependency-failed] spec.runAfter: databackup.data.fluid.io/lost has failed"},
		},
		"a target that cannot exist": {
			object: object("DataLoad", "x", "spec: {"+onRaw+", runAfter: {kind: DataLoad, name: Warm}}"),
			want:   []string{`denied [spec-broken] spec.runAfter: no object can be named "Warm"`},
		},
		"a cycle of Datasets": {
			object: object("Dataset", "raw", "spec: {mounts: [{mountPoint: 'dataset://default/view'}]}"),
			want:   []string{"denied [dependency-cycle] spec.mounts[0].mountPoint: dataset.data.fluid.io/raw -> dataset.data.fluid.io/view -> "},
		},
		"bad dataset mounts": {
			object: object("Dataset", "x", "spec: {mounts: [{mountPoint: 'dataset://raw'}, {mountPoint: 'dataset://default/none'}]}"),
			want: []string{
				`denied [spec-broken] spec.mounts[0].mountPoint: "dataset://raw" names no Dataset`,
				"denied [spec-broken] spec.mounts[1].mountPoint: a dataset:// mount must be the only one",
				"warned [dependency-missing] spec.mounts[1].mountPoint: dataset.data.fluid.io/none does not exist",
			},
		},
		"a Secret's key": {
			object: object("Dataset", "x", "spec: {sharedEncryptOptions: [{valueFrom: {secretKeyRef: {name: s3, key: ids}}}]}"),
			others: []string{"{apiVersion: v1, kind: Secret, metadata: {name: s3}, stringData: {id: x}}"},
			want:   []string{`warned [reference-missing] spec.sharedEncryptOptions[0].valueFrom.secretKeyRef: secret/s3 has no key "ids"`},
		},
		"a backup": {
			object: object("DataBackup", "x", "spec: {dataset: none, backupPath: /backups}"), mode: validate.Strict,
			want: []string{
				"denied [dataset-missing] spec.dataset: dataset.data.fluid.io/none does not exist",
				`denied [spec-broken] spec.backupPath: Fluid cannot back up to "/backups"`,
			},
		},
		"a Dataset without a namespace": {
			object: object("DataLoad", "x", "spec: {dataset: {name: raw}}"), mode: validate.Strict,
			want: []string{
				"warned [dataset-missing] spec.dataset.namespace: Fluid does not default this, and so never finds the Dataset; set it to default",
			},
		},
		"a Dataset in another namespace": {
			object: object("DataLoad", "x", "spec: {dataset: {name: raw, namespace: other}}"),
			want:   []string{"denied [spec-broken] spec.dataset.namespace: Fluid fails an operation in namespace default on a Dataset in other"},
		},
		"a migration out of another namespace": {
			object: object("DataMigrate", "x", "spec: {from: {dataset: {name: raw, namespace: other}}}"),
			want:   []string{"denied [spec-broken] spec.from.dataset.namespace: "},
		},
		"a migration that its source may record": {
			object: object("DataMigrate", "x", "spec: {runtimeType: juicefs, from: {"+onRaw+"}, to: {dataset: {name: raw, namespace: other}}}"),
			want:   []string{"warned [dataset-missing] spec.to.dataset.name: dataset.data.fluid.io/raw in namespace other does not exist"},
		},
		"a mount at the Dataset's path": {
			object: process("script: {volumes: [{name: tmp, configMap: {name: none}}], volumeMounts: [{name: tmp, mountPath: /data/}]}"),
			want: []string{
				`denied [mount-repeated] spec.dataset.mountPath: "fluid-dataset-vol" would hide "tmp" at /data; give it another mountPath`,
				"warned [reference-missing] spec.processor.script.volumes[0].configMap.name: configmap/none does not exist",
			},
		},
		"an init container's mounts": {
			object: process("job: {podSpec: {volumes: [{name: fluid-dataset-vol}], initContainers: [{volumeMounts: [{name: a, mountPath: /c}, " +
				"{name: b, mountPath: /c/}]}]}}"),
			want: []string{
				"denied [mount-repeated] spec.processor.job.podSpec.initContainers[0].volumeMounts[1].mountPath: ",
				"denied [spec-broken] spec.processor.job.podSpec.volumes[0].name: Fluid adds a volume named fluid-dataset-vol itself",
			},
		},
		"two processors": {object: process("job: {}, script: {}"), want: []string{"denied [spec-broken] spec.processor: "}},
		"the rules of holds are silent": {
			object: process("job: {podSpec: {nodeName: n1, volumes: [{name: v, persistentVolumeClaim: {claimName: c}}], containers: " +
				"[{volumeMounts: [{name: v, mountPath: /v}]}]}}"),
			others: []string{
				"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c}}",
				"{apiVersion: sluice.dev/v1alpha1, kind: Dataset, metadata: {name: c}, spec: {claimName: c, undeclaredAccess: Deny}}",
			},
		},
		"an annotation that holds nothing": {
			object: object("DataLoad", "x, annotations: {sluice.dev/after: job/none}", "spec: {"+onRaw+"}"),
			want:   []string{"warned [hold-risk] metadata.annotations[sluice.dev/after]: Sluice does not hold another operator's object"},
		},
	})
}

func TestFluidOverlaps(t *testing.T) {
	inUse := func(policy, operations string) []string {
		return []string{object("Dataset", "raw, annotations: {sluice.dev/when-locked: "+policy+"}",
			"status: {runtimes: [{type: juicefs}], operationRef: {"+operations+"}}")}
	}
	migrate := func(more string) string { return object("DataMigrate", "x", "spec: {to: {"+onRaw+"}, "+more+"}") }
	load := object("DataLoad", "x", "spec: {"+onRaw+"}")
	const locked = " [dataset-locked] spec.to.dataset.name: dataset.data.fluid.io/raw is in use by "
	run(t, map[string]example{
		"a migration beside loads": {
			object: migrate(""), others: inUse("Queue", "DataLoad: 'warm,other'"),
			want: []string{"warned" + locked + "dataload.data.fluid.io/warm and 1 more, and Fluid lets a migration overlap"},
		},
		"a load beside a migration": {
			object: load, others: inUse("Deny", "DataMigrate: move"),
			want: []string{"denied [dataset-locked] spec.dataset.name: dataset.data.fluid.io/raw is in use by datamigrate.data.fluid.io/move,"},
		},
		"two migrations":        {object: migrate(""), others: inUse("Deny", "DataMigrate: move"), want: []string{"denied" + locked}},
		"two loads":             {object: load, others: inUse("Deny", "DataLoad: warm")},
		"an empty entry":        {object: load, others: inUse("Deny", "DataMigrate: ''")},
		"after it, through one": {object: migrate("runAfter: {kind: DataMigrate, name: move}"), others: inUse("Deny", "DataLoad: warm")},
		"after only one of them": {
			object: migrate("runAfter: {kind: DataLoad, name: warm}"), others: inUse("Deny", "DataLoad: warm, DataBackup: save"),
			want: []string{"denied" + locked + "databackup"},
		},
		"a holder that has ended": {
			object: load, others: append(inUse("Deny", "DataMigrate: move"), object("DataMigrate", "move", "status: {phase: Complete}")),
		},
		"one that runs already": {
			object: object("DataLoad", "x, resourceVersion: '1'", "spec: {"+onRaw+"}"), others: inUse("Deny", "DataLoad: x, DataMigrate: move"),
		},
		"one that has ended": {
			object: object("DataLoad", "x", "spec: {"+onRaw+"}, status: {phase: Complete}"), others: inUse("Deny", "DataMigrate: move"),
		},
		"an edit of one that was admitted": {
			object: migrate("parallelism: 2"), old: migrate(""), others: inUse("Deny", "DataLoad: warm"), want: []string{"warned" + locked},
		},
		"a source that does not record it": {
			object: object("DataMigrate", "x", "spec: {from: {"+onRaw+"}, to: {dataset: {name: view}}}"), others: inUse("Deny", "DataLoad: warm"),
		},
		"a source with the runtimeType": {
			object: object("DataMigrate", "x", "spec: {runtimeType: juicefs, from: {"+onRaw+"}, to: {dataset: {name: view}}}"),
			others: inUse("Deny", "DataLoad: warm"), want: []string{"denied [dataset-locked] spec.from.dataset.name: "},
		},
	})
}
