# The input of workloads.txt. Never edit this file.
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a.conf: x}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {b.conf: x, a.conf: x}}
---
{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {user: x}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}
---
{apiVersion: sluice.dev/v1alpha1, kind: Dataset, metadata: {name: claimed}, spec: {claimName: data}}
---
{apiVersion: sluice.dev/v1alpha1, kind: Dataset, metadata: {name: free}}
---
apiVersion: sluice.dev/v1alpha1
kind: Dataset
metadata: {name: busy}
status: {holders: [{kind: Deployment, name: holder, uid: holder-uid, access: Write, pods: [pod-uid]}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: failed}
spec: {template: {spec: {containers: [{name: c}]}}}
status: {conditions: [{type: Failed, status: "True"}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: annotations
  annotations:
    sluice.dev/afer: x
    sluice.dev/after: "migrate, jobs/absent@2, job/failed, widget.example.com/w"
    sluice.dev/reads: "busy, absent"
    sluice.dev/writes: "job/x"
    sluice.dev/ignore: mount-borken
    sluice.dev/spread: maybe
spec: {nodeName: node, containers: [{name: c}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: mounts}
spec:
  template:
    metadata: {annotations: {sluice.dev/afer: x}}
    spec:
      initContainers:
        - {name: init, volumeMounts: [{name: a, mountPath: /c}, {name: b, mountPath: /c/}]}
      containers:
        - {name: repeated, volumeMounts: [{name: a, mountPath: /c}, {name: b, mountPath: /c/}]}
        - {name: broken, volumeMounts: [{name: a, mountPath: /c}, {name: b, mountPath: /c/b.conf, subPath: b.conf}]}
        - {name: hides, volumeMounts: [{name: a2, mountPath: /c}, {name: b, mountPath: /c/a.conf}]}
        - name: volumes
          volumeMounts:
            - {name: both, mountPath: /both}
            - {name: nested, mountPath: /nested}
            - {name: absent, mountPath: /absent}
            - {name: items, mountPath: /items}
            - {name: b, mountPath: /file, subPath: nope}
            - {name: data, mountPath: /data}
          env:
            - {name: A, valueFrom: {configMapKeyRef: {name: a, key: env}}}
            - {name: B, valueFrom: {secretKeyRef: {name: s, key: password}}}
          envFrom: [{configMapRef: {name: absent-env}}]
      volumes:
        - {name: a, configMap: {name: a}}
        - {name: a2, configMap: {name: a}}
        - {name: b, configMap: {name: b}}
        - {name: both, projected: {sources: [{configMap: {name: a}}, {configMap: {name: b}}]}}
        - {name: nested, configMap: {name: b, items: [{key: a.conf, path: x}, {key: b.conf, path: x/y}]}}
        - {name: absent, configMap: {name: absent}}
        - {name: items, configMap: {name: a, items: [{key: item, path: item}]}}
        - {name: data, persistentVolumeClaim: {claimName: data}}
        - {name: gone, persistentVolumeClaim: {claimName: gone}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: reader, annotations: {sluice.dev/reads: "claimed, free", sluice.dev/after: job/writer}}
spec:
  template:
    spec:
      nodeName: node
      containers: [{name: c, volumeMounts: [{name: data, mountPath: /data}, {name: data, mountPath: /data/}]}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: writer, annotations: {sluice.dev/writes: "free, busy", sluice.dev/after: sts/reader}}
spec: {activeDeadlineSeconds: 60, template: {spec: {containers: [{name: c}]}}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly, annotations: {sluice.dev/after: cm/a}}
spec:
  jobTemplate:
    metadata: {annotations: {sluice.dev/wirtes: x}}
    spec:
      activeDeadlineSeconds: 60
      template:
        spec:
          nodeName: node
          containers: [{name: c, volumeMounts: [{name: a, mountPath: /c}, {name: a, mountPath: /c/}]}]
          volumes: [{name: a, configMap: {name: a}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: other, annotations: {sluice.dev/after: ds/agent}}
spec: {template: {spec: {containers: [{name: c, envFrom: [{configMapRef: {name: a}}]}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: recreate, annotations: {sluice.dev/after: cm/a}}
spec: {strategy: {type: Recreate}, template: {spec: {containers: [{name: c}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: no-surge, annotations: {sluice.dev/after: cm/a}}
spec: {strategy: {rollingUpdate: {maxSurge: 0}}, template: {spec: {containers: [{name: c}]}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: exported, resourceVersion: "7", annotations: {sluice.dev/after: cm/a}}
spec: {template: {spec: {containers: [{name: c}]}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: typo, labels: {sluice.dev/mode: enfroce}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: typo}, spec: {containers: [{name: c}]}}
