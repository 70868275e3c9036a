# Written by the release 4578c91. Never edit this file.
a name that is cut at a dash:
- apiVersion: batch/v1
  kind: Job
  metadata:
    annotations:
      sluice.dev/spec-hash: e9e51f4be1.41b805ea7a
    finalizers:
    - sluice.dev/finalizer
    labels:
      sluice.dev/attempt: "1"
      sluice.dev/operation: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-bbbbbbbbbbbbbbbbbbbb
      sluice.dev/run-number: "1"
    name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-1-47be4d4de5
    namespace: test
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Operation
      name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-bbbbbbbbbbbbbbbbbbbb
      uid: u1
  spec:
    template:
      metadata:
        annotations: {}
        labels:
          sluice.dev/attempt: "1"
          sluice.dev/operation: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-bbbbbbbbbbbbbbbbbbbb
          sluice.dev/run-number: "1"
      spec:
        containers:
        - env:
          - name: OPERATION_ID
            value: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa-bbbbbbbbbbbbbbbbbbbb
          image: i
          name: c
a name too long to be a label:
- apiVersion: batch/v1
  kind: Job
  metadata:
    annotations:
      sluice.dev/spec-hash: e9e51f4be1.41b805ea7a
    finalizers:
    - sluice.dev/finalizer
    labels:
      sluice.dev/attempt: "1"
      sluice.dev/operation: long.long.long.long.long.long.long.long.long.long.lo-c2f090a070
      sluice.dev/run-number: "1"
    name: long-long-long-long-long-long-long-long-lon-1-47be4d4de5
    namespace: test
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Operation
      name: long.long.long.long.long.long.long.long.long.long.long.long.long.long.long.long.long.long.long.long.x
      uid: u1
  spec:
    template:
      metadata:
        annotations: {}
        labels:
          sluice.dev/attempt: "1"
          sluice.dev/operation: long.long.long.long.long.long.long.long.long.long.lo-c2f090a070
          sluice.dev/run-number: "1"
      spec:
        containers:
        - env:
          - name: OPERATION_ID
            value: long.long.long.long.long.long.long.long.long.long.long.long.long.long.long.long.long.long.long.long.x
          image: i
          name: c
a name with dots:
- apiVersion: batch/v1
  kind: Job
  metadata:
    annotations:
      sluice.dev/spec-hash: e9e51f4be1.41b805ea7a
    finalizers:
    - sluice.dev/finalizer
    labels:
      sluice.dev/attempt: "1"
      sluice.dev/operation: load.v1.2
      sluice.dev/run-number: "1"
    name: load-v1-2-1-47be4d4de5
    namespace: test
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Operation
      name: load.v1.2
      uid: u1
  spec:
    template:
      metadata:
        annotations: {}
        labels:
          sluice.dev/attempt: "1"
          sluice.dev/operation: load.v1.2
          sluice.dev/run-number: "1"
      spec:
        containers:
        - env:
          - name: OPERATION_ID
            value: load.v1.2
          image: i
          name: c
first attempt:
- apiVersion: batch/v1
  kind: Job
  metadata:
    annotations:
      note: <a> & é
      sluice.dev/reads: dataset/raw, dataset/more
      sluice.dev/spec-hash: 2083bfe6c6.d09ac26fb0
      sluice.dev/writes: dataset/clean
    finalizers:
    - sluice.dev/finalizer
    labels:
      sluice.dev/attempt: "1"
      sluice.dev/operation: a
      sluice.dev/run-number: "1"
      team: data
    name: a-1-47be4d4de5
    namespace: test
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Operation
      name: a
      uid: u1
  spec:
    empty: {}
    newer: 9007199254740993
    none: null
    ratio: 0.5
    template:
      metadata:
        annotations:
          sluice.dev/reads: dataset/raw, dataset/more
          sluice.dev/writes: dataset/clean
        labels:
          sluice.dev/attempt: "1"
          sluice.dev/operation: a
          sluice.dev/run-number: "1"
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchExpressions:
                - key: disk
                  operator: Exists
        containers:
        - args: []
          env:
          - name: OPERATION_ID
            value: own
          image: i
          name: b
        initContainers:
        - env:
          - name: OPERATION_ID
            value: pr-1
          - name: DB
            value: $(OPERATION_ID)
          image: i
          name: a
        restartPolicy: Never
placed by Prefer:
- apiVersion: batch/v1
  kind: Job
  metadata:
    annotations:
      note: <a> & é
      sluice.dev/spec-hash: 2083bfe6c6.8a0aa5d5b4
      sluice.dev/writes: dataset/clean
    finalizers:
    - sluice.dev/finalizer
    labels:
      sluice.dev/attempt: "1"
      sluice.dev/operation: a
      sluice.dev/run-number: "1"
      team: data
    name: a-1-47be4d4de5
    namespace: test
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Operation
      name: a
      uid: u1
  spec:
    empty: {}
    newer: 9007199254740993
    none: null
    ratio: 0.5
    template:
      metadata:
        annotations:
          sluice.dev/writes: dataset/clean
        labels:
          sluice.dev/attempt: "1"
          sluice.dev/operation: a
          sluice.dev/run-number: "1"
      spec:
        affinity:
          nodeAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - preference:
                matchExpressions:
                - key: zone
                  operator: In
                  values:
                  - z
              weight: 100
            - preference:
                matchExpressions:
                - key: rack
                  operator: In
                  values:
                  - r
              weight: 100
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchExpressions:
                - key: disk
                  operator: Exists
        containers:
        - args: []
          env:
          - name: OPERATION_ID
            value: own
          image: i
          name: b
        initContainers:
        - env:
          - name: OPERATION_ID
            value: a
          - name: DB
            value: $(OPERATION_ID)
          image: i
          name: a
        restartPolicy: Never
placed by Require:
- apiVersion: batch/v1
  kind: Job
  metadata:
    annotations:
      note: <a> & é
      sluice.dev/spec-hash: 2083bfe6c6.8a0aa5d5b4
      sluice.dev/writes: dataset/clean
    finalizers:
    - sluice.dev/finalizer
    labels:
      sluice.dev/attempt: "1"
      sluice.dev/operation: a
      sluice.dev/run-number: "1"
      team: data
    name: a-1-47be4d4de5
    namespace: test
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Operation
      name: a
      uid: u1
  spec:
    empty: {}
    newer: 9007199254740993
    none: null
    ratio: 0.5
    template:
      metadata:
        annotations:
          sluice.dev/writes: dataset/clean
        labels:
          sluice.dev/attempt: "1"
          sluice.dev/operation: a
          sluice.dev/run-number: "1"
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchExpressions:
                - key: disk
                  operator: Exists
                - key: zone
                  operator: In
                  values:
                  - z
                - key: rack
                  operator: In
                  values:
                  - r
        containers:
        - args: []
          env:
          - name: OPERATION_ID
            value: own
          image: i
          name: b
        initContainers:
        - env:
          - name: OPERATION_ID
            value: a
          - name: DB
            value: $(OPERATION_ID)
          image: i
          name: a
        restartPolicy: Never
second attempt:
- apiVersion: batch/v1
  kind: Job
  metadata:
    annotations:
      note: <a> & é
      sluice.dev/reads: dataset/raw, dataset/more
      sluice.dev/spec-hash: 2083bfe6c6.d09ac26fb0
      sluice.dev/writes: dataset/clean
    finalizers:
    - sluice.dev/finalizer
    labels:
      sluice.dev/attempt: "2"
      sluice.dev/operation: a
      sluice.dev/run-number: "1"
      team: data
    name: a-1-c64447b91e
    namespace: test
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: Operation
      name: a
      uid: u1
  spec:
    empty: {}
    newer: 9007199254740993
    none: null
    ratio: 0.5
    template:
      metadata:
        annotations:
          sluice.dev/reads: dataset/raw, dataset/more
          sluice.dev/writes: dataset/clean
        labels:
          sluice.dev/attempt: "2"
          sluice.dev/operation: a
          sluice.dev/run-number: "1"
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchExpressions:
                - key: disk
                  operator: Exists
        containers:
        - args: []
          env:
          - name: OPERATION_ID
            value: own
          image: i
          name: b
        initContainers:
        - env:
          - name: OPERATION_ID
            value: pr-1
          - name: DB
            value: $(OPERATION_ID)
          image: i
          name: a
        restartPolicy: Never
teardown:
- apiVersion: batch/v1
  kind: Job
  metadata:
    annotations:
      note: <a> & é
      sluice.dev/after: configmap/go
      sluice.dev/reads: dataset/raw, dataset/more
      sluice.dev/spec-hash: f55d8a32aa.d09ac26fb0
      sluice.dev/teardown-of: a
      sluice.dev/writes: dataset/clean
    finalizers:
    - sluice.dev/finalizer
    labels:
      sluice.dev/attempt: "1"
      sluice.dev/operation: a
      sluice.dev/run-number: teardown
      team: data
    name: a-teardown-bcba7d9d3b
    namespace: test
  spec:
    empty: {}
    newer: 9007199254740993
    none: null
    ratio: 0.5
    template:
      metadata:
        annotations:
          sluice.dev/after: configmap/go
          sluice.dev/reads: dataset/raw, dataset/more
          sluice.dev/teardown-of: a
          sluice.dev/writes: dataset/clean
        labels:
          sluice.dev/attempt: "1"
          sluice.dev/operation: a
          sluice.dev/run-number: teardown
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchExpressions:
                - key: disk
                  operator: Exists
        containers:
        - args: []
          env:
          - name: OPERATION_ID
            value: own
          image: i
          name: b
        initContainers:
        - env:
          - name: OPERATION_ID
            value: pr-1
          - name: DB
            value: $(OPERATION_ID)
          image: i
          name: a
        restartPolicy: Never
templateHash: 2083bfe6c6
