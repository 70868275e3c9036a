# Objects with no finding, which use every field that an adapter reads.
apiVersion: v1
kind: ConfigMap
metadata: {name: conf}
data: {cluster-file: x}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: extra}
---
apiVersion: data.fluid.io/v1alpha1
kind: Dataset
metadata: {name: raw}
spec:
  mounts:
    - mountPoint: s3://bucket
      encryptOptions: [{name: key, valueFrom: {secretKeyRef: {name: s3, key: id}}}]
  sharedEncryptOptions: [{name: secret, valueFrom: {secretKeyRef: {name: s3, key: secret}}}]
---
apiVersion: data.fluid.io/v1alpha1
kind: Dataset
metadata: {name: view}
spec:
  mounts: [{mountPoint: "dataset://default/raw/part"}]
---
apiVersion: data.fluid.io/v1alpha1
kind: DataLoad
metadata: {name: warm}
spec:
  dataset: {name: raw, namespace: default}
---
apiVersion: data.fluid.io/v1alpha1
kind: DataMigrate
metadata: {name: move}
spec:
  runAfter: {kind: DataLoad, name: warm, namespace: default}
  runtimeType: juicefs
  from: {dataset: {name: view}}
  to: {dataset: {name: raw, namespace: default}}
---
apiVersion: data.fluid.io/v1alpha1
kind: DataProcess
metadata: {name: count}
spec:
  runAfter:
    kind: DataMigrate
    name: move
    affinityStrategy: {policy: Prefer, dependOn: {kind: DataLoad, name: warm}}
  dataset: {name: raw, namespace: default, mountPath: /data, subPath: part}
  processor:
    script:
      env: [{name: A, valueFrom: {configMapKeyRef: {name: conf, key: cluster-file}}}]
      volumes: [{name: scratch, emptyDir: {}}]
      volumeMounts: [{name: scratch, mountPath: /data/scratch}]
---
apiVersion: data.fluid.io/v1alpha1
kind: DataProcess
metadata: {name: report}
spec:
  dataset: {name: raw, namespace: default, mountPath: /data}
  processor:
    job:
      podSpec:
        nodeName: node
        containers: [{name: main, volumeMounts: [{name: conf, mountPath: /conf}]}]
        volumes: [{name: conf, configMap: {name: conf}}]
---
apiVersion: data.fluid.io/v1alpha1
kind: DataBackup
metadata: {name: save}
spec: {dataset: raw, backupPath: "pvc://backups/raw"}
---
apiVersion: controller.azure.github.com/v1alpha1
kind: AppDeployment
metadata: {name: op-db}
spec: {opId: op}
---
apiVersion: controller.azure.github.com/v1alpha1
kind: AppDeployment
metadata: {name: op-api}
spec:
  opId: op
  dependencies: [db]
  provision: {template: {spec: {containers: [{name: main, envFrom: [{configMapRef: {name: conf}}]}]}}}
---
apiVersion: controller.azure.github.com/v1alpha1
kind: Operation
metadata: {name: stack}
spec:
  applications:
    - {name: api, dependencies: [db], teardown: {template: {spec: {containers: [{name: main}]}}}}
    - {name: db}
---
apiVersion: doris.selectdb.com/v1
kind: DorisCluster
metadata: {name: doris}
spec:
  authSecret: auth.v1
  kerberosInfo: {krb5ConfigMap: conf, keytabSecretName: keytab}
  feSpec:
    configMapInfo: {configMapName: conf}
  beSpec:
    configMapInfo: {configMaps: [{configMapName: conf, mountPath: /etc/conf}]}
    secrets: [{secretName: tls, mountPath: /etc/conf/tls}]
---
apiVersion: disaggregated.cluster.doris.com/v1
kind: DorisDisaggregatedCluster
metadata: {name: doris}
spec:
  authSecret: auth
  metaService:
    fdb: {configMapNamespaceName: {name: conf, namespace: default}}
    secrets: [{secretName: own, mountPath: /etc/basic_auth}]
  feSpec:
    configMaps: [{name: conf}]
  computeGroups:
    - {uniqueId: a, configMaps: [{name: conf}]}
    - {uniqueId: b, configMaps: [{name: extra, mountPath: /etc/extra}]}
---
apiVersion: chaos-mesh.org/v1alpha1
kind: Workflow
metadata: {name: retry}
spec:
  entry: all
  templates:
    - {name: all, templateType: Serial, children: [pause, pause, test]}
    - {name: pause, templateType: Suspend}
    - name: test
      templateType: Task
      conditionalBranches: [{target: all, expression: "exitCode != 0"}]
      task:
        container: {name: main, volumeMounts: [{name: conf, mountPath: /conf}]}
        volumes: [{name: conf, configMap: {name: conf}}]
---
apiVersion: chaos-mesh.org/v1alpha1
kind: StatusCheck
metadata: {name: up}
spec: {type: HTTP}
---
apiVersion: cstor.openebs.io/v1
kind: CStorPoolCluster
metadata: {name: pools}
spec:
  pools:
    - nodeSelector: {kubernetes.io/hostname: a}
      dataRaidGroups: [{blockDevices: [{blockDeviceName: a1}, {blockDeviceName: a2}]}]
      writeCacheRaidGroups: [{blockDevices: [{blockDeviceName: a3}]}]
    - nodeSelector: {kubernetes.io/hostname: b}
      dataRaidGroups: [{blockDevices: [{blockDeviceName: b1}]}]
