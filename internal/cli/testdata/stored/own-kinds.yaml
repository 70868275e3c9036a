# The input of own-kinds.txt. Never edit this file.
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a.conf: x}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {b.conf: x}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}
---
{apiVersion: sluice.dev/v1alpha1, kind: Dataset, metadata: {name: claimed}, spec: {claimName: data}}
---
{apiVersion: sluice.dev/v1alpha1, kind: Dataset, metadata: {name: free}}
---
{apiVersion: sluice.dev/v1alpha1, kind: Dataset, metadata: {name: closed}, spec: {manualLock: {reason: repair}}}
---
apiVersion: sluice.dev/v1alpha1
kind: Dataset
metadata: {name: bad, annotations: {sluice.dev/after: cm/a}}
spec:
  claimName: Not_A_Name
  manualLock: {except: [load, job/load@2]}
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{}]}
    preferredDuringSchedulingIgnoredDuringExecution: [{weight: 0, preference: {}}]
---
apiVersion: sluice.dev/v1alpha1
kind: StatusCheck
metadata: {name: bad}
spec: {mode: Twice, intervalSeconds: 0, http: {service: api, statusCode: ok, headers: [{name: "a b"}]}}
---
apiVersion: sluice.dev/v1alpha1
kind: Operation
metadata: {name: fields}
spec:
  runPolicy: Cron
  schedule: ""
  timeZone: Mars/Olympus
  triggers: [job/x]
  retries: -1
  after: [migrate]
  placement: {from: job/x, policy: Near, topologyKeys: ["a b"]}
  checks:
    - {name: Bad, onFailure: Shrug, spec: {http: {service: api}}}
  jobTemplate: {spec: {template: {spec: {}}}}
---
apiVersion: sluice.dev/v1alpha1
kind: Operation
metadata: {name: templates}
spec:
  scope: pr-1
  after: [op/db, job/absent]
  writes: [closed, absent]
  jobTemplate:
    metadata: {annotations: {sluice.dev/afer: x, sluice.dev/reads: job/x}}
    spec:
      activeDeadlineSeconds: 60
      template:
        spec: &pod
          nodeName: node
          containers:
            - name: c
              envFrom: [{configMapRef: {name: absent}}]
              volumeMounts:
                - {name: a, mountPath: /c}
                - {name: b, mountPath: /c}
                - {name: b, mountPath: /file, subPath: nope}
                - {name: data, mountPath: /data}
          volumes:
            - {name: a, configMap: {name: a}}
            - {name: b, configMap: {name: b}}
            - {name: data, persistentVolumeClaim: {claimName: data}}
  teardownTemplate:
    metadata: {annotations: {sluice.dev/wirtes: x, sluice.dev/after: cleanup}}
    spec: {template: {spec: *pod}}
---
apiVersion: sluice.dev/v1alpha1
kind: Operation
metadata: {name: triggers}
spec:
  runPolicy: OnEvent
  triggers: [cm/absent, dataset/absent, op/absent, dataset/free]
  after: [op/triggers]
  writes: [free]
  jobTemplate: {spec: {template: {spec: {containers: [{name: c}]}}}}
---
{apiVersion: sluice.dev/v1alpha1, kind: PoolSet, metadata: {name: empty}, spec: {pools: []}}
---
apiVersion: sluice.dev/v1alpha1
kind: PoolSet
metadata: {name: 1fields}
spec:
  pools:
    - name: a
      replicas: -1
      after: [pool/absent, migrate]
      configMaps: [{name: a}, {name: a, mountPath: /again}]
      configFile: dir/a.conf
      ports: [{name: Bad_Name, port: 1}, {name: none}, {name: far, port: 70000, protocol: QUIC}, {name: dns, port: 53}]
      volumeClaimTemplates: [{metadata: {name: Data}}]
      template:
        metadata: {annotations: {sluice.dev/after: pool/b, sluice.dev/afer: x}}
        spec:
          restartPolicy: Never
          activeDeadlineSeconds: 1
          containers: [{name: c, ports: [{name: dns, protocol: UDP}]}]
    - {name: a-headless, template: {spec: {}}}
    - {name: Upper, template: {spec: {containers: 1}}}
    - {name: twice, template: {spec: {containers: [{name: c}]}}}
    - {name: twice, template: {spec: {containers: [{name: c}]}}}
---
apiVersion: sluice.dev/v1alpha1
kind: PoolSet
metadata: {name: db}
spec:
  pools:
    - name: fe
      after: [pool/be, job/absent]
      configMaps: [{name: a}, {name: b}]
      configFile: absent.conf
      template:
        metadata: {annotations: {sluice.dev/writes: "free, closed, absent"}}
        spec: &pool
          nodeName: node
          containers: [{name: c, volumeMounts: [{name: data, mountPath: /data}, {name: b, mountPath: /file, subPath: nope}]}]
          volumes: [{name: data, persistentVolumeClaim: {claimName: data}}, {name: b, configMap: {name: b}}]
    - name: be
      after: [pool/fe]
      configMaps: [{name: absent}]
      template:
        metadata: {annotations: {sluice.dev/reads: "free, claimed"}}
        spec: *pool
---
apiVersion: sluice.dev/v1alpha1
kind: PoolSet
metadata: {name: loop}
spec:
  pools:
    - {name: a, after: [job/after-set], template: {spec: {containers: [{name: c}]}}}
    - {name: b, after: [job/after-pool], template: {spec: {containers: [{name: c}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: after-set, annotations: {sluice.dev/after: poolset/loop}}
spec: {template: {spec: {containers: [{name: c}]}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: after-pool, annotations: {sluice.dev/after: statefulset/loop-b}}
spec: {template: {spec: {containers: [{name: c}]}}}
---
apiVersion: sluice.dev/v1alpha1
kind: Operation
metadata: {name: teardown}
spec:
  jobTemplate: {spec: {template: {spec: {containers: [{name: c}]}}}}
  teardownTemplate:
    spec:
      template:
        spec:
          containers:
            - name: c
              volumeMounts: [{name: a, mountPath: /c, subPath: nope}, {name: a, mountPath: /c/}, {name: data, mountPath: /data}]
          volumes: [{name: a, configMap: {name: a}}, {name: data, persistentVolumeClaim: {claimName: data}}]
