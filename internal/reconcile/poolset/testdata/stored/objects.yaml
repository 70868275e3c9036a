# Written by the release 4578c91. Never edit this file.
bare:
- apiVersion: v1
  kind: Service
  metadata:
    annotations:
      sluice.dev/spec-hash: 78bf64ab73.508fbbc244
    labels:
      sluice.dev/pool: bare
      sluice.dev/poolset: db
    name: db-bare-headless
    namespace: ns
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: PoolSet
      name: db
      uid: db-uid
  spec:
    clusterIP: None
    publishNotReadyAddresses: true
    selector:
      sluice.dev/pool: bare
      sluice.dev/poolset: db
    sessionAffinity: ClientIP
- apiVersion: v1
  kind: Service
  metadata:
    annotations:
      sluice.dev/spec-hash: a6371628b0.c9b999e840
    labels:
      sluice.dev/pool: bare
      sluice.dev/poolset: db
    name: db-bare
    namespace: ns
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: PoolSet
      name: db
      uid: db-uid
  spec:
    clusterIP: None
    selector:
      sluice.dev/pool: bare
      sluice.dev/poolset: db
    sessionAffinity: ClientIP
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    annotations:
      sluice.dev/spec-hash: c1e591094b.74eff7a52e
    labels:
      sluice.dev/pool: bare
      sluice.dev/poolset: db
    name: db-bare
    namespace: ns
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: PoolSet
      name: db
      uid: db-uid
  spec:
    podManagementPolicy: Parallel
    replicas: 1
    revisionHistoryLimit: 5
    selector:
      matchLabels:
        sluice.dev/pool: bare
        sluice.dev/poolset: db
    serviceName: db-bare-headless
    template:
      metadata:
        labels:
          sluice.dev/pool: bare
          sluice.dev/poolset: db
      spec:
        affinity:
          podAntiAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - podAffinityTerm:
                labelSelector:
                  matchLabels:
                    sluice.dev/pool: bare
                    sluice.dev/poolset: db
                topologyKey: kubernetes.io/hostname
              weight: 20
        containers:
        - image: i
          name: c
    updateStrategy:
      rollingUpdate:
        partition: 0
      type: RollingUpdate
from-file:
- apiVersion: v1
  kind: Service
  metadata:
    annotations:
      sluice.dev/spec-hash: 5d802ee6f2.cea35e1747
    labels:
      sluice.dev/pool: from-file
      sluice.dev/poolset: db
    name: db-from-file-headless
    namespace: ns
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: PoolSet
      name: db
      uid: db-uid
  spec:
    clusterIP: None
    ports:
    - name: query
      port: 9031
      protocol: TCP
      targetPort: query
    publishNotReadyAddresses: true
    selector:
      sluice.dev/pool: from-file
      sluice.dev/poolset: db
    sessionAffinity: ClientIP
- apiVersion: v1
  kind: Service
  metadata:
    annotations:
      sluice.dev/spec-hash: 818a4a75b2.d015c47f5e
    labels:
      sluice.dev/pool: from-file
      sluice.dev/poolset: db
    name: db-from-file
    namespace: ns
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: PoolSet
      name: db
      uid: db-uid
  spec:
    ports:
    - name: query
      port: 9031
      protocol: TCP
      targetPort: query
    selector:
      sluice.dev/pool: from-file
      sluice.dev/poolset: db
    sessionAffinity: ClientIP
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    annotations:
      sluice.dev/spec-hash: c43946d57a.9fd52fd61c
    labels:
      sluice.dev/pool: from-file
      sluice.dev/poolset: db
    name: db-from-file
    namespace: ns
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: PoolSet
      name: db
      uid: db-uid
  spec:
    podManagementPolicy: Parallel
    replicas: 0
    revisionHistoryLimit: 5
    selector:
      matchLabels:
        sluice.dev/pool: from-file
        sluice.dev/poolset: db
    serviceName: db-from-file-headless
    template:
      metadata:
        annotations:
          sluice.dev/config-hash: 10485a8f43
        labels:
          sluice.dev/pool: from-file
          sluice.dev/poolset: db
      spec:
        affinity:
          podAntiAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - podAffinityTerm:
                labelSelector:
                  matchLabels:
                    sluice.dev/pool: from-file
                    sluice.dev/poolset: db
                topologyKey: kubernetes.io/hostname
              weight: 20
        containers:
        - image: i
          name: c
          ports:
          - containerPort: 9031
            name: query
          volumeMounts:
          - mountPath: /etc/config
            name: conf-0c326c4f02
            readOnly: true
        volumes:
        - configMap:
            name: conf
          name: conf-0c326c4f02
    updateStrategy:
      rollingUpdate:
        partition: 0
      type: RollingUpdate
keeps:
- apiVersion: v1
  kind: Service
  metadata:
    annotations:
      sluice.dev/spec-hash: a3f4d6834e.a17d37afc5
    labels:
      sluice.dev/pool: keeps
      sluice.dev/poolset: db
    name: db-keeps-headless
    namespace: ns
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: PoolSet
      name: db
      uid: db-uid
  spec:
    clusterIP: None
    publishNotReadyAddresses: true
    selector:
      sluice.dev/pool: keeps
      sluice.dev/poolset: db
    sessionAffinity: ClientIP
- apiVersion: v1
  kind: Service
  metadata:
    annotations:
      sluice.dev/spec-hash: 6202f4d2c0.0aa27ea090
    labels:
      sluice.dev/pool: keeps
      sluice.dev/poolset: db
    name: db-keeps
    namespace: ns
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: PoolSet
      name: db
      uid: db-uid
  spec:
    clusterIP: None
    selector:
      sluice.dev/pool: keeps
      sluice.dev/poolset: db
    sessionAffinity: ClientIP
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    annotations:
      sluice.dev/spec-hash: ca60a7dd62.11072f0a45
    labels:
      sluice.dev/pool: keeps
      sluice.dev/poolset: db
    name: db-keeps
    namespace: ns
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: PoolSet
      name: db
      uid: db-uid
  spec:
    podManagementPolicy: Parallel
    replicas: 1
    revisionHistoryLimit: 5
    selector:
      matchLabels:
        sluice.dev/pool: keeps
        sluice.dev/poolset: db
    serviceName: db-keeps-headless
    template:
      metadata:
        annotations:
          sluice.dev/spread: "false"
        labels:
          sluice.dev/pool: keeps
          sluice.dev/poolset: db
      spec:
        containers:
        - image: i
          name: c
          volumeMounts:
          - mountPath: /etc/config
            name: conf-0c326c4f02
            readOnly: true
        volumes:
        - configMap:
            name: conf
          name: conf-0c326c4f02
    updateStrategy:
      rollingUpdate:
        partition: 0
      type: RollingUpdate
own-config:
- apiVersion: v1
  kind: Service
  metadata:
    annotations:
      sluice.dev/spec-hash: 3facd9f47b.d97aaaf165
    labels:
      sluice.dev/pool: own-config
      sluice.dev/poolset: db
    name: db-own-config-headless
    namespace: ns
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: PoolSet
      name: db
      uid: db-uid
  spec:
    clusterIP: None
    publishNotReadyAddresses: true
    selector:
      sluice.dev/pool: own-config
      sluice.dev/poolset: db
    sessionAffinity: ClientIP
- apiVersion: v1
  kind: Service
  metadata:
    annotations:
      sluice.dev/spec-hash: 80db4f9f5f.3542cc73c7
    labels:
      sluice.dev/pool: own-config
      sluice.dev/poolset: db
    name: db-own-config
    namespace: ns
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: PoolSet
      name: db
      uid: db-uid
  spec:
    clusterIP: None
    selector:
      sluice.dev/pool: own-config
      sluice.dev/poolset: db
    sessionAffinity: ClientIP
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    annotations:
      sluice.dev/spec-hash: 941956fbb3.8a3563f227
    labels:
      sluice.dev/pool: own-config
      sluice.dev/poolset: db
    name: db-own-config
    namespace: ns
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: PoolSet
      name: db
      uid: db-uid
  spec:
    podManagementPolicy: Parallel
    replicas: 1
    revisionHistoryLimit: 5
    selector:
      matchLabels:
        sluice.dev/pool: own-config
        sluice.dev/poolset: db
    serviceName: db-own-config-headless
    template:
      metadata:
        labels:
          sluice.dev/pool: own-config
          sluice.dev/poolset: db
      spec:
        affinity:
          podAntiAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - podAffinityTerm:
                labelSelector:
                  matchLabels:
                    sluice.dev/pool: own-config
                    sluice.dev/poolset: db
                topologyKey: kubernetes.io/hostname
              weight: 20
        containers:
        - image: i
          name: c
          volumeMounts:
          - mountPath: /own
            name: own
        volumes:
        - configMap:
            name: own
          name: own
    updateStrategy:
      rollingUpdate:
        partition: 0
      type: RollingUpdate
restarts:
- apiVersion: v1
  kind: Service
  metadata:
    annotations:
      sluice.dev/spec-hash: 33545024de.ec86b82f37
    labels:
      sluice.dev/pool: restarts
      sluice.dev/poolset: db
    name: db-restarts-headless
    namespace: ns
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: PoolSet
      name: db
      uid: db-uid
  spec:
    clusterIP: None
    ports:
    - name: added
      port: 9000
      protocol: TCP
      targetPort: added
    - name: named
      port: 9001
      protocol: UDP
      targetPort: named
    - name: numbered
      port: 9002
      protocol: TCP
      targetPort: numbered
    - name: renamed
      port: 9003
      protocol: TCP
      targetPort: own
    - name: sidecar
      port: 9004
      protocol: TCP
      targetPort: sidecar
    publishNotReadyAddresses: true
    selector:
      sluice.dev/pool: restarts
      sluice.dev/poolset: db
    sessionAffinity: ClientIP
- apiVersion: v1
  kind: Service
  metadata:
    annotations:
      sluice.dev/spec-hash: 7975eb7f3f.73b7f73343
    labels:
      sluice.dev/pool: restarts
      sluice.dev/poolset: db
    name: db-restarts
    namespace: ns
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: PoolSet
      name: db
      uid: db-uid
  spec:
    ports:
    - name: added
      port: 9000
      protocol: TCP
      targetPort: added
    - name: named
      port: 9001
      protocol: UDP
      targetPort: named
    - name: numbered
      port: 9002
      protocol: TCP
      targetPort: numbered
    - name: renamed
      port: 9003
      protocol: TCP
      targetPort: own
    - name: sidecar
      port: 9004
      protocol: TCP
      targetPort: sidecar
    selector:
      sluice.dev/pool: restarts
      sluice.dev/poolset: db
    sessionAffinity: ClientIP
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    annotations:
      sluice.dev/spec-hash: e2b25e1983.6a8162faa9
    labels:
      sluice.dev/pool: restarts
      sluice.dev/poolset: db
    name: db-restarts
    namespace: ns
    ownerReferences:
    - apiVersion: sluice.dev/v1alpha1
      blockOwnerDeletion: true
      controller: true
      kind: PoolSet
      name: db
      uid: db-uid
  spec:
    podManagementPolicy: Parallel
    replicas: 3
    revisionHistoryLimit: 5
    selector:
      matchLabels:
        sluice.dev/pool: restarts
        sluice.dev/poolset: db
    serviceName: db-restarts-headless
    template:
      metadata:
        annotations:
          note: <a> & é
          sluice.dev/config-hash: a279e10441
          sluice.dev/writes: raw
        labels:
          app: db
          sluice.dev/pool: restarts
          sluice.dev/poolset: db
      spec:
        affinity:
          podAntiAffinity:
            preferredDuringSchedulingIgnoredDuringExecution:
            - podAffinityTerm:
                labelSelector:
                  matchLabels:
                    sluice.dev/pool: restarts
                    sluice.dev/poolset: db
                topologyKey: kubernetes.io/hostname
              weight: 20
            - podAffinityTerm:
                topologyKey: zone
              weight: 1
        containers:
        - image: i
          name: c
          ports:
          - containerPort: 9001
            name: named
            protocol: UDP
          - containerPort: 9002
            name: numbered
          - containerPort: 9003
            name: own
          - containerPort: 9000
            name: added
            protocol: TCP
          resources:
            requests:
              cpu: 0.5
              memory: 1024Mi
          volumeMounts:
          - mountPath: /own
            name: own
          - mountPath: /etc/config
            name: conf-0c326c4f02
            readOnly: true
          - mountPath: /etc/more
            name: a-name-with-dots-that-is-too-long-to-be-the-name-of--546c561880
            readOnly: true
        initContainers:
        - image: i
          name: seed
          volumeMounts:
          - mountPath: /etc/config
            name: conf-0c326c4f02
            readOnly: true
          - mountPath: /etc/more
            name: a-name-with-dots-that-is-too-long-to-be-the-name-of--546c561880
            readOnly: true
        - image: i
          name: proxy
          ports:
          - containerPort: 9004
            name: sidecar
          restartPolicy: Always
          volumeMounts:
          - mountPath: /etc/config
            name: conf-0c326c4f02
            readOnly: true
          - mountPath: /etc/more
            name: a-name-with-dots-that-is-too-long-to-be-the-name-of--546c561880
            readOnly: true
        newer: 9007199254740993
        volumes:
        - configMap:
            name: own
          name: own
        - configMap:
            name: conf
          name: conf-0c326c4f02
        - configMap:
            name: a.name.with.dots.that.is.too.long.to.be.the.name.of.a.volume.as.it.is
          name: a-name-with-dots-that-is-too-long-to-be-the-name-of--546c561880
    updateStrategy:
      rollingUpdate:
        partition: 0
      type: RollingUpdate
    volumeClaimTemplates:
    - metadata:
        labels:
          tier: fast
        name: data
      spec:
        accessModes:
        - ReadWriteOnce
        resources:
          requests:
            storage: 1Gi
        volumeMode: Filesystem
      status: {}
