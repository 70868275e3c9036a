# The input of upstream.txt. Never edit this file.
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a.conf: x}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {b.conf: x}}
---
{apiVersion: v1, kind: Secret, metadata: {name: s3}, stringData: {id: x}}
---
apiVersion: data.fluid.io/v1alpha1
kind: Dataset
metadata: {name: raw, annotations: {sluice.dev/after: cm/a}}
spec: {sharedEncryptOptions: [{valueFrom: {secretKeyRef: {name: s3, key: secret}}}]}
status: {operationRef: {DataLoad: running}}
---
apiVersion: data.fluid.io/v1alpha1
kind: Dataset
metadata: {name: view}
spec: {mounts: [{mountPoint: "dataset://raw"}, {mountPoint: "dataset://other/absent"}, {mountPoint: "dataset://Bad_NS/x"}]}
---
{apiVersion: data.fluid.io/v1alpha1, kind: DataLoad, metadata: {name: running}, spec: {dataset: {name: raw, namespace: default}}}
---
{apiVersion: data.fluid.io/v1alpha1, kind: DataMigrate, metadata: {name: beside}, spec: {to: {dataset: {name: raw}}}}
---
apiVersion: data.fluid.io/v1alpha1
kind: DataLoad
metadata: {name: failed}
spec: {dataset: {name: raw}}
status: {phase: Failed}
---
apiVersion: data.fluid.io/v1alpha1
kind: DataLoad
metadata: {name: elsewhere}
spec: {dataset: {name: raw, namespace: other}, runAfter: {kind: DataLoad, name: failed}}
---
apiVersion: data.fluid.io/v1alpha1
kind: DataBackup
metadata: {name: save}
spec: {dataset: absent, backupPath: /tmp, runAfter: {kind: DataBackup, name: save}}
---
apiVersion: data.fluid.io/v1alpha1
kind: DataProcess
metadata: {name: both}
spec: {dataset: {name: Bad_Name, namespace: default}, processor: {job: {}, script: {}}}
---
apiVersion: data.fluid.io/v1alpha1
kind: DataProcess
metadata: {name: script}
spec:
  dataset: {name: raw, namespace: default, mountPath: /data}
  processor:
    script:
      volumes: [{name: a, configMap: {name: a}}, {name: fluid-dataset-vol, emptyDir: {}}]
      volumeMounts: [{name: a, mountPath: /data}]
---
apiVersion: controller.azure.github.com/v1alpha1
kind: AppDeployment
metadata: {name: op-api}
spec:
  opId: op
  dependencies: [db]
  provision:
    backoffLimit: 1
    template:
      spec:
        volumes: [{name: a}]
        initContainers: [{name: i}]
        containers: [{name: c, volumeMounts: [{name: a, mountPath: /a}], envFrom: [{configMapRef: {name: absent}}]}, {name: d}]
---
{apiVersion: controller.azure.github.com/v1alpha1, kind: AppDeployment, metadata: {name: no-id}, spec: {opId: "", dependencies: [db]}}
---
apiVersion: controller.azure.github.com/v1alpha1
kind: Operation
metadata: {name: stack}
spec:
  applications:
    - {name: api, dependencies: [db, absent], teardown: {suspend: true}}
    - {name: db, dependencies: [api]}
    - {name: db}
    - {name: Bad_Name}
---
apiVersion: doris.selectdb.com/v1
kind: DorisCluster
metadata: {name: doris}
spec:
  feSpec:
    configMapInfo: {configMapName: a, configMaps: [{configMapName: b}, {configMapName: a, mountPath: /again}]}
  beSpec:
    configMapInfo: {configMapName: with.dot}
---
apiVersion: disaggregated.cluster.doris.com/v1
kind: DorisDisaggregatedCluster
metadata: {name: doris}
spec:
  metaService:
    fdb: {configMapNamespaceName: {name: fdb, namespace: other}}
    configMaps: [{name: a}, {name: b}]
  feSpec: {configMaps: [{name: a}, {name: b}]}
  computeGroups:
    - {uniqueId: a_1, configMaps: [{name: a}, {name: b}]}
    - {uniqueId: a-1}
---
apiVersion: chaos-mesh.org/v1alpha1
kind: Workflow
metadata: {name: flow}
spec:
  entry: absent
  templates:
    - {name: all, templateType: Serial, children: [inner, absent]}
    - {name: inner, templateType: Parallel, children: [all]}
    - name: test
      templateType: Task
      conditionalBranches: [{target: absent}]
      task:
        container: {name: main, volumeMounts: [{name: a, mountPath: /c}, {name: b, mountPath: /c/b.conf, subPath: b.conf}]}
        volumes: [{name: a, configMap: {name: a}}, {name: b, configMap: {name: b}}]
---
apiVersion: cstor.openebs.io/v1
kind: CStorPoolCluster
metadata: {name: pools}
spec:
  pools:
    - {nodeSelector: {kubernetes.io/hostname: a}, dataRaidGroups: [{blockDevices: [{blockDeviceName: d1}]}]}
    - {nodeSelector: {kubernetes.io/hostname: a}, dataRaidGroups: [{blockDevices: [{blockDeviceName: d1}]}]}
