# Written by the release 4578c91. Never edit this file.
bare:
  clearance:
    name: p7
    owner:
      apiVersion: v1
      kind: Pod
      name: bare
      uid: p7
    spec:
      succeeded:
      - target: job/migrate
        uid: migrate-uid
        version: "2"
  holder:
    apiVersion: v1
    kind: Pod
    name: bare
    uid: p7
  patch:
    metadata:
      annotations: {}
      resourceVersion: ""
    spec: {}
of-a-cronjob:
  clearance:
    name: nightly-uid
    owner:
      apiVersion: batch/v1
      kind: CronJob
      name: nightly
      uid: nightly-uid
    spec:
      revisions:
      - nightly-1-uid/8bb9440912
      succeeded:
      - target: job/migrate
        uid: migrate-uid
        version: "2"
  holder:
    apiVersion: batch/v1
    kind: Job
    name: nightly-1
    uid: nightly-1-uid
  patch:
    metadata:
      annotations:
        sluice.dev/ticket: null
      resourceVersion: ""
    spec:
      schedulingGates:
      - $patch: delete
        name: sluice.dev/hold
of-a-daemonset-and-running:
  clearance:
    name: agent-uid
    owner:
      apiVersion: apps/v1
      kind: DaemonSet
      name: agent
      uid: agent-uid
    spec:
      revisions:
      - 66b8/8bb9440912
      succeeded:
      - target: job/migrate
        uid: migrate-uid
        version: "2"
  holder:
    apiVersion: apps/v1
    kind: DaemonSet
    name: agent
    uid: agent-uid
of-a-deployment:
  clearance:
    name: web-uid
    owner:
      apiVersion: apps/v1
      kind: Deployment
      name: web
      uid: web-uid
    spec:
      revisions:
      - 5d4f/8fd0eabda6
      succeeded:
      - target: job/migrate
        uid: migrate-uid
        version: "2"
      - target: operation/seed
        uid: seed-uid
      - target: statuscheck/smoke
        uid: smoke-uid
  holder:
    apiVersion: apps/v1
    kind: Deployment
    name: web
    uid: web-uid
  patch:
    metadata:
      annotations:
        sluice.dev/ticket: null
      resourceVersion: ""
    spec:
      schedulingGates:
      - $patch: delete
        name: sluice.dev/hold
of-a-job:
  clearance:
    name: report-uid
    owner:
      apiVersion: batch/v1
      kind: Job
      name: report
      uid: report-uid
    spec:
      revisions:
      - report-uid/8bb9440912
      succeeded:
      - target: job/migrate
        uid: migrate-uid
        version: "2"
  holder:
    apiVersion: batch/v1
    kind: Job
    name: report
    uid: report-uid
  patch:
    metadata:
      annotations:
        sluice.dev/ticket: null
      resourceVersion: ""
    spec:
      schedulingGates:
      - $patch: delete
        name: sluice.dev/hold
of-a-statefulset:
  clearance:
    name: db-uid
    owner:
      apiVersion: apps/v1
      kind: StatefulSet
      name: db
      uid: db-uid
    spec:
      revisions:
      - db-7c9b/81872f5931
  holder:
    apiVersion: apps/v1
    kind: StatefulSet
    name: db
    uid: db-uid
  patch:
    metadata:
      annotations:
        sluice.dev/ticket: null
      resourceVersion: ""
    spec:
      schedulingGates:
      - $patch: delete
        name: sluice.dev/hold
of-another-kind:
  clearance:
    name: widget-uid
    owner:
      apiVersion: example.com/v1
      kind: Widget
      name: w
      uid: widget-uid
    spec:
      revisions:
      - widget-uid/8bb9440912
      succeeded:
      - target: job/migrate
        uid: migrate-uid
        version: "2"
  holder:
    apiVersion: v1
    kind: Pod
    name: of-another-kind
    uid: p6
  patch:
    metadata:
      annotations:
        sluice.dev/ticket: null
      resourceVersion: ""
    spec:
      schedulingGates:
      - $patch: delete
        name: sluice.dev/hold
placed-late:
  holder:
    apiVersion: v1
    kind: Pod
    name: placed-late
    uid: p9
  patch:
    metadata:
      annotations:
        sluice.dev/placed: early,late
        sluice.dev/ticket: null
      resourceVersion: ""
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: disk
                operator: Exists
      schedulingGates:
      - $patch: delete
        name: sluice.dev/hold
queued:
  holder:
    apiVersion: v1
    kind: Pod
    name: queued
    uid: p8
  patch:
    metadata:
      annotations:
        sluice.dev/ticket: "4711"
      resourceVersion: "4711"
    spec: {}
