# Each entry names a kind, and the fields that hold the name of such an object.
# Kustomize renames only a value that is one name and nothing else, so it cannot follow kind/name or several names in one string.
nameReference:
  - kind: ConfigMap
    version: v1
    fieldSpecs:
      - {group: sluice.dev, kind: PoolSet, path: spec/pools/configMaps/name}
      - {group: sluice.dev, kind: Operation, path: spec/jobTemplate/spec/template/spec/volumes/configMap/name}
      - {group: sluice.dev, kind: Operation, path: spec/jobTemplate/spec/template/spec/volumes/projected/sources/configMap/name}
      - {group: sluice.dev, kind: Operation, path: spec/jobTemplate/spec/template/spec/containers/env/valueFrom/configMapKeyRef/name}
      - {group: sluice.dev, kind: Operation, path: spec/jobTemplate/spec/template/spec/containers/envFrom/configMapRef/name}
      - {group: sluice.dev, kind: Operation, path: spec/jobTemplate/spec/template/spec/initContainers/env/valueFrom/configMapKeyRef/name}
      - {group: sluice.dev, kind: Operation, path: spec/jobTemplate/spec/template/spec/initContainers/envFrom/configMapRef/name}
      - {group: sluice.dev, kind: Operation, path: spec/teardownTemplate/spec/template/spec/volumes/configMap/name}
      - {group: sluice.dev, kind: Operation, path: spec/teardownTemplate/spec/template/spec/volumes/projected/sources/configMap/name}
      - {group: sluice.dev, kind: Operation, path: spec/teardownTemplate/spec/template/spec/containers/env/valueFrom/configMapKeyRef/name}
      - {group: sluice.dev, kind: Operation, path: spec/teardownTemplate/spec/template/spec/containers/envFrom/configMapRef/name}
      - group: sluice.dev
        kind: Operation
        path: spec/teardownTemplate/spec/template/spec/initContainers/env/valueFrom/configMapKeyRef/name
      - {group: sluice.dev, kind: Operation, path: spec/teardownTemplate/spec/template/spec/initContainers/envFrom/configMapRef/name}
      - {group: sluice.dev, kind: PoolSet, path: spec/pools/template/spec/volumes/configMap/name}
      - {group: sluice.dev, kind: PoolSet, path: spec/pools/template/spec/volumes/projected/sources/configMap/name}
      - {group: sluice.dev, kind: PoolSet, path: spec/pools/template/spec/containers/env/valueFrom/configMapKeyRef/name}
      - {group: sluice.dev, kind: PoolSet, path: spec/pools/template/spec/containers/envFrom/configMapRef/name}
      - {group: sluice.dev, kind: PoolSet, path: spec/pools/template/spec/initContainers/env/valueFrom/configMapKeyRef/name}
      - {group: sluice.dev, kind: PoolSet, path: spec/pools/template/spec/initContainers/envFrom/configMapRef/name}
  - kind: Secret
    version: v1
    fieldSpecs:
      - {group: sluice.dev, kind: Operation, path: spec/jobTemplate/spec/template/spec/volumes/secret/secretName}
      - {group: sluice.dev, kind: Operation, path: spec/jobTemplate/spec/template/spec/volumes/projected/sources/secret/name}
      - {group: sluice.dev, kind: Operation, path: spec/jobTemplate/spec/template/spec/imagePullSecrets/name}
      - {group: sluice.dev, kind: Operation, path: spec/jobTemplate/spec/template/spec/containers/env/valueFrom/secretKeyRef/name}
      - {group: sluice.dev, kind: Operation, path: spec/jobTemplate/spec/template/spec/containers/envFrom/secretRef/name}
      - {group: sluice.dev, kind: Operation, path: spec/jobTemplate/spec/template/spec/initContainers/env/valueFrom/secretKeyRef/name}
      - {group: sluice.dev, kind: Operation, path: spec/jobTemplate/spec/template/spec/initContainers/envFrom/secretRef/name}
      - {group: sluice.dev, kind: Operation, path: spec/teardownTemplate/spec/template/spec/volumes/secret/secretName}
      - {group: sluice.dev, kind: Operation, path: spec/teardownTemplate/spec/template/spec/volumes/projected/sources/secret/name}
      - {group: sluice.dev, kind: Operation, path: spec/teardownTemplate/spec/template/spec/imagePullSecrets/name}
      - {group: sluice.dev, kind: Operation, path: spec/teardownTemplate/spec/template/spec/containers/env/valueFrom/secretKeyRef/name}
      - {group: sluice.dev, kind: Operation, path: spec/teardownTemplate/spec/template/spec/containers/envFrom/secretRef/name}
      - {group: sluice.dev, kind: Operation, path: spec/teardownTemplate/spec/template/spec/initContainers/env/valueFrom/secretKeyRef/name}
      - {group: sluice.dev, kind: Operation, path: spec/teardownTemplate/spec/template/spec/initContainers/envFrom/secretRef/name}
      - {group: sluice.dev, kind: PoolSet, path: spec/pools/template/spec/volumes/secret/secretName}
      - {group: sluice.dev, kind: PoolSet, path: spec/pools/template/spec/volumes/projected/sources/secret/name}
      - {group: sluice.dev, kind: PoolSet, path: spec/pools/template/spec/imagePullSecrets/name}
      - {group: sluice.dev, kind: PoolSet, path: spec/pools/template/spec/containers/env/valueFrom/secretKeyRef/name}
      - {group: sluice.dev, kind: PoolSet, path: spec/pools/template/spec/containers/envFrom/secretRef/name}
      - {group: sluice.dev, kind: PoolSet, path: spec/pools/template/spec/initContainers/env/valueFrom/secretKeyRef/name}
      - {group: sluice.dev, kind: PoolSet, path: spec/pools/template/spec/initContainers/envFrom/secretRef/name}
  - kind: PersistentVolumeClaim
    version: v1
    fieldSpecs:
      - {group: sluice.dev, kind: Dataset, path: spec/claimName}
      - {group: sluice.dev, kind: Operation, path: spec/jobTemplate/spec/template/spec/volumes/persistentVolumeClaim/claimName}
      - {group: sluice.dev, kind: Operation, path: spec/teardownTemplate/spec/template/spec/volumes/persistentVolumeClaim/claimName}
      - {group: sluice.dev, kind: PoolSet, path: spec/pools/template/spec/volumes/persistentVolumeClaim/claimName}
  - kind: Service
    version: v1
    fieldSpecs:
      - {group: sluice.dev, kind: StatusCheck, path: spec/http/service}
      - {group: sluice.dev, kind: Operation, path: spec/checks/spec/http/service}
  - kind: ServiceAccount
    version: v1
    fieldSpecs:
      - {group: sluice.dev, kind: Operation, path: spec/jobTemplate/spec/template/spec/serviceAccountName}
      - {group: sluice.dev, kind: Operation, path: spec/teardownTemplate/spec/template/spec/serviceAccountName}
      - {group: sluice.dev, kind: PoolSet, path: spec/pools/template/spec/serviceAccountName}
  - kind: PriorityClass
    group: scheduling.k8s.io
    version: v1
    fieldSpecs:
      - {group: sluice.dev, kind: Operation, path: spec/jobTemplate/spec/template/spec/priorityClassName}
      - {group: sluice.dev, kind: Operation, path: spec/teardownTemplate/spec/template/spec/priorityClassName}
      - {group: sluice.dev, kind: PoolSet, path: spec/pools/template/spec/priorityClassName}
  - kind: StorageClass
    group: storage.k8s.io
    version: v1
    fieldSpecs:
      - {group: sluice.dev, kind: PoolSet, path: spec/pools/volumeClaimTemplates/spec/storageClassName}
  - kind: Dataset
    group: sluice.dev
    fieldSpecs:
      - {group: sluice.dev, kind: Operation, path: spec/reads}
      - {group: sluice.dev, kind: Operation, path: spec/writes}
      - {path: metadata/annotations/sluice.dev\/reads}
      - {group: apps, kind: Deployment, path: spec/template/metadata/annotations/sluice.dev\/reads}
      - {group: apps, kind: StatefulSet, path: spec/template/metadata/annotations/sluice.dev\/reads}
      - {group: apps, kind: DaemonSet, path: spec/template/metadata/annotations/sluice.dev\/reads}
      - {group: apps, kind: ReplicaSet, path: spec/template/metadata/annotations/sluice.dev\/reads}
      - {group: batch, kind: Job, path: spec/template/metadata/annotations/sluice.dev\/reads}
      - {group: argoproj.io, kind: Rollout, path: spec/template/metadata/annotations/sluice.dev\/reads}
      - {version: v1, kind: ReplicationController, path: spec/template/metadata/annotations/sluice.dev\/reads}
      - {group: batch, kind: CronJob, path: spec/jobTemplate/metadata/annotations/sluice.dev\/reads}
      - {group: batch, kind: CronJob, path: spec/jobTemplate/spec/template/metadata/annotations/sluice.dev\/reads}
      - {group: jobset.x-k8s.io, kind: JobSet, path: spec/replicatedJobs/template/metadata/annotations/sluice.dev\/reads}
      - {group: jobset.x-k8s.io, kind: JobSet, path: spec/replicatedJobs/template/spec/template/metadata/annotations/sluice.dev\/reads}
      - {group: sluice.dev, kind: Operation, path: spec/teardownTemplate/metadata/annotations/sluice.dev\/reads}
      - {group: sluice.dev, kind: Operation, path: spec/teardownTemplate/spec/template/metadata/annotations/sluice.dev\/reads}
      - {group: sluice.dev, kind: PoolSet, path: spec/pools/template/metadata/annotations/sluice.dev\/reads}
      - {path: metadata/annotations/sluice.dev\/writes}
      - {group: apps, kind: Deployment, path: spec/template/metadata/annotations/sluice.dev\/writes}
      - {group: apps, kind: StatefulSet, path: spec/template/metadata/annotations/sluice.dev\/writes}
      - {group: apps, kind: DaemonSet, path: spec/template/metadata/annotations/sluice.dev\/writes}
      - {group: apps, kind: ReplicaSet, path: spec/template/metadata/annotations/sluice.dev\/writes}
      - {group: batch, kind: Job, path: spec/template/metadata/annotations/sluice.dev\/writes}
      - {group: argoproj.io, kind: Rollout, path: spec/template/metadata/annotations/sluice.dev\/writes}
      - {version: v1, kind: ReplicationController, path: spec/template/metadata/annotations/sluice.dev\/writes}
      - {group: batch, kind: CronJob, path: spec/jobTemplate/metadata/annotations/sluice.dev\/writes}
      - {group: batch, kind: CronJob, path: spec/jobTemplate/spec/template/metadata/annotations/sluice.dev\/writes}
      - {group: jobset.x-k8s.io, kind: JobSet, path: spec/replicatedJobs/template/metadata/annotations/sluice.dev\/writes}
      - {group: jobset.x-k8s.io, kind: JobSet, path: spec/replicatedJobs/template/spec/template/metadata/annotations/sluice.dev\/writes}
      - {group: sluice.dev, kind: Operation, path: spec/teardownTemplate/metadata/annotations/sluice.dev\/writes}
      - {group: sluice.dev, kind: Operation, path: spec/teardownTemplate/spec/template/metadata/annotations/sluice.dev\/writes}
      - {group: sluice.dev, kind: PoolSet, path: spec/pools/template/metadata/annotations/sluice.dev\/writes}
