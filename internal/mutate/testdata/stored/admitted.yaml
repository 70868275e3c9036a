# Written by the release 4578c91. Never edit this file.
CronJob:
  apiVersion: batch/v1
  kind: CronJob
  metadata:
    annotations:
      sluice.dev/after: jobs/migrate@2,  cm/go
      sluice.dev/reads: near, plain
      sluice.dev/writes: fast
    name: w
  spec:
    jobTemplate:
      spec:
        template:
          metadata:
            annotations:
              sluice.dev/after: jobs/migrate@2,  cm/go
              sluice.dev/copied: sluice.dev/after=e32aba6edd,sluice.dev/reads=db665988f4,sluice.dev/writes=115dc3606f
              sluice.dev/reads: near, plain
              sluice.dev/writes: fast
          spec:
            containers:
            - image: busybox:latest
              imagePullPolicy: IfNotPresent
              name: app
            restartPolicy: Never
    schedule: 0 4 * * *
DaemonSet:
  apiVersion: apps/v1
  kind: DaemonSet
  metadata:
    annotations:
      sluice.dev/after: jobs/migrate@2,  cm/go
      sluice.dev/reads: near, plain
      sluice.dev/writes: fast
    name: w
  spec:
    selector:
      matchLabels:
        app: w
    template:
      metadata:
        annotations:
          sluice.dev/after: jobs/migrate@2,  cm/go
          sluice.dev/copied: sluice.dev/after=e32aba6edd,sluice.dev/reads=db665988f4,sluice.dev/writes=115dc3606f
          sluice.dev/reads: near, plain
          sluice.dev/writes: fast
        labels:
          app: w
      spec:
        containers:
        - image: busybox:latest
          imagePullPolicy: IfNotPresent
          name: app
Dataset:
  apiVersion: sluice.dev/v1alpha1
  kind: Dataset
  metadata:
    finalizers:
    - sluice.dev/finalizer
    name: w
  spec: {}
Deployment:
  apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      sluice.dev/after: jobs/migrate@2,  cm/go
      sluice.dev/reads: near, plain
      sluice.dev/writes: fast
    name: w
  spec:
    selector:
      matchLabels:
        app: w
    template:
      metadata:
        annotations:
          sluice.dev/after: jobs/migrate@2,  cm/go
          sluice.dev/copied: sluice.dev/after=e32aba6edd,sluice.dev/reads=db665988f4,sluice.dev/writes=115dc3606f
          sluice.dev/reads: near, plain
          sluice.dev/writes: fast
        labels:
          app: w
      spec:
        affinity:
          podAntiAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - podAffinityTerm:
                labelSelector:
                  matchLabels:
                    app: w
                topologyKey: kubernetes.io/hostname
              weight: 20
        containers:
        - image: busybox:latest
          imagePullPolicy: IfNotPresent
          name: app
Deployment with no annotation:
  apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: w
  spec:
    selector:
      matchLabels:
        app: w
    template:
      metadata:
        labels:
          app: w
      spec:
        affinity:
          podAntiAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - podAffinityTerm:
                labelSelector:
                  matchLabels:
                    app: w
                topologyKey: kubernetes.io/hostname
              weight: 20
        containers:
        - image: busybox:latest
          imagePullPolicy: IfNotPresent
          name: app
Job:
  apiVersion: batch/v1
  kind: Job
  metadata:
    annotations:
      sluice.dev/after: jobs/migrate@2,  cm/go
      sluice.dev/reads: near, plain
      sluice.dev/writes: fast
    name: w
  spec:
    template:
      metadata:
        annotations:
          sluice.dev/after: jobs/migrate@2,  cm/go
          sluice.dev/copied: sluice.dev/after=e32aba6edd,sluice.dev/reads=db665988f4,sluice.dev/writes=115dc3606f
          sluice.dev/reads: near, plain
          sluice.dev/writes: fast
      spec:
        containers:
        - image: busybox:latest
          imagePullPolicy: IfNotPresent
          name: app
        restartPolicy: Never
Operation:
  apiVersion: sluice.dev/v1alpha1
  kind: Operation
  metadata:
    finalizers:
    - sluice.dev/finalizer
    name: w
  spec: {}
Pod:
  apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      sluice.dev/after: jobs/migrate@2,  cm/go
      sluice.dev/placed: fast,near
      sluice.dev/reads: near, plain
      sluice.dev/writes: fast
    name: w
  spec:
    affinity:
      nodeAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
        - preference:
            matchExpressions:
            - key: disk
              operator: Exists
          weight: 7
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchExpressions:
            - key: zone
              operator: In
              values:
              - a
    containers:
    - image: busybox:latest
      imagePullPolicy: IfNotPresent
      name: app
    schedulingGates:
    - name: sluice.dev/hold
PoolSet:
  apiVersion: sluice.dev/v1alpha1
  kind: PoolSet
  metadata:
    finalizers:
    - sluice.dev/finalizer
    name: w
  spec: {}
StatefulSet:
  apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    annotations:
      sluice.dev/after: jobs/migrate@2,  cm/go
      sluice.dev/reads: near, plain
      sluice.dev/writes: fast
    name: w
  spec:
    selector:
      matchLabels:
        app: w
    template:
      metadata:
        annotations:
          sluice.dev/after: jobs/migrate@2,  cm/go
          sluice.dev/copied: sluice.dev/after=e32aba6edd,sluice.dev/reads=db665988f4,sluice.dev/writes=115dc3606f
          sluice.dev/reads: near, plain
          sluice.dev/writes: fast
        labels:
          app: w
      spec:
        affinity:
          podAntiAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - podAffinityTerm:
                labelSelector:
                  matchLabels:
                    app: w
                topologyKey: kubernetes.io/hostname
              weight: 20
        containers:
        - image: busybox:latest
          imagePullPolicy: IfNotPresent
          name: app
