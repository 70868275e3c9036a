# The input of written.yaml. Never edit this file.
{apiVersion: v1, kind: ConfigMap, metadata: {name: go}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, uid: migrate-uid, labels: {app.kubernetes.io/version: "2"}}
status: {conditions: [{type: Complete, status: "True"}]}
---
apiVersion: sluice.dev/v1alpha1
kind: Operation
metadata: {name: seed, uid: seed-uid}
spec: {jobTemplate: {}}
status: {phase: Complete, lastSuccessfulRun: 1, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: sluice.dev/v1alpha1
kind: StatusCheck
metadata: {name: smoke, uid: smoke-uid}
status: {phase: Passed, conditions: [{type: Ready, status: "True"}]}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, uid: web-uid}}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: web-5d4f
  uid: replicaset-uid
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: web-uid, controller: true}]
---
apiVersion: v1
kind: Pod
metadata:
  name: of-a-deployment
  uid: p1
  labels: {pod-template-hash: 5d4f}
  annotations: {sluice.dev/after: "jobs/migrate@2,  op/seed, statuscheck/smoke, cm/go"}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d4f, uid: replicaset-uid, controller: true}]
spec: {schedulingGates: [{name: sluice.dev/hold}]}
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, uid: db-uid}}
---
apiVersion: v1
kind: Pod
metadata:
  name: of-a-statefulset
  uid: p2
  labels: {controller-revision-hash: db-7c9b}
  annotations: {sluice.dev/after: cm/go}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: db-uid, controller: true}]
spec: {schedulingGates: [{name: sluice.dev/hold}]}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent, uid: agent-uid}}
---
apiVersion: v1
kind: Pod
metadata:
  name: of-a-daemonset-and-running
  uid: p3
  labels: {controller-revision-hash: 66b8}
  annotations: {sluice.dev/after: job/migrate}
  ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: agent, uid: agent-uid, controller: true}]
---
{apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly, uid: nightly-uid}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: nightly-1
  uid: nightly-1-uid
  ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: nightly, uid: nightly-uid, controller: true}]
---
apiVersion: v1
kind: Pod
metadata:
  name: of-a-cronjob
  uid: p4
  annotations: {sluice.dev/after: job/migrate}
  ownerReferences: [{apiVersion: batch/v1, kind: Job, name: nightly-1, uid: nightly-1-uid, controller: true}]
spec: {schedulingGates: [{name: sluice.dev/hold}]}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: report, uid: report-uid}}
---
apiVersion: v1
kind: Pod
metadata:
  name: of-a-job
  uid: p5
  annotations: {sluice.dev/after: job/migrate}
  ownerReferences: [{apiVersion: batch/v1, kind: Job, name: report, uid: report-uid, controller: true}]
spec: {schedulingGates: [{name: sluice.dev/hold}]}
---
apiVersion: v1
kind: Pod
metadata:
  name: of-another-kind
  uid: p6
  labels: {rollouts-pod-template-hash: 8f7a}
  annotations: {sluice.dev/after: job/migrate}
  ownerReferences: [{apiVersion: example.com/v1, kind: Widget, name: w, uid: widget-uid, controller: true}]
spec: {schedulingGates: [{name: sluice.dev/hold}]}
---
apiVersion: v1
kind: Pod
metadata: {name: bare, uid: p7, annotations: {sluice.dev/after: "job/migrate, cm/absent"}}
spec: {schedulingGates: [{name: sluice.dev/hold}]}
---
apiVersion: sluice.dev/v1alpha1
kind: Dataset
metadata: {name: closed}
spec: {manualLock: {reason: repair}}
---
apiVersion: v1
kind: Pod
metadata: {name: queued, uid: p8, resourceVersion: "4711", annotations: {sluice.dev/writes: closed}}
spec: {schedulingGates: [{name: sluice.dev/hold}]}
---
apiVersion: sluice.dev/v1alpha1
kind: Dataset
metadata: {name: late}
spec:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: Exists}]}]}
status: {holders: [{kind: Pod, name: placed-late, uid: p9, access: Read, pods: [p9]}]}
---
apiVersion: v1
kind: Pod
metadata: {name: placed-late, uid: p9, annotations: {sluice.dev/reads: late, sluice.dev/placed: early, sluice.dev/ticket: "12"}}
spec: {schedulingGates: [{name: sluice.dev/hold}]}
