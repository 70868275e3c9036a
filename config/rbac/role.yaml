# docs/administration.md says why each right is needed.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice
rules:
# What the rules and the readiness table read.
- apiGroups: [""]
  resources: [configmaps, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers, resourcequotas,
    serviceaccounts, services]
  verbs: [get, list, watch]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [get, list, watch]
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [get, list, watch]
- apiGroups: [argoproj.io]
  resources: [rollouts]
  verbs: [get, list, watch]
- apiGroups: [jobset.x-k8s.io]
  resources: [jobsets]
  verbs: [get, list, watch]
- apiGroups: [apps]
  resources: [daemonsets, deployments, replicasets, statefulsets]
  verbs: [get, list, watch]
- apiGroups: [batch]
  resources: [cronjobs, jobs]
  verbs: [get, list, watch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [storageclasses]
  verbs: [get, list, watch]
- apiGroups: [sluice.dev]
  resources: [clearances, datasets, operations, poolsets, statuschecks]
  verbs: [get, list, watch]

# Holds: lift the gate, and replace a gated Pod of a StatefulSet's outdated revision.
- apiGroups: [""]
  resources: [pods]
  verbs: [patch, delete]
- apiGroups: [sluice.dev]
  resources: [clearances]
  verbs: [create, update]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]

# Finalizers and status of Sluice's kinds.
- apiGroups: [sluice.dev]
  resources: [datasets, operations, poolsets]
  verbs: [patch]
- apiGroups: [sluice.dev]
  resources: [datasets/status, operations/status, poolsets/status, statuschecks/status]
  verbs: [patch]
- apiGroups: [sluice.dev]
  resources: [operations/finalizers, poolsets/finalizers]
  verbs: [update]

# Operations: their Jobs and checks, their TTL, and whether their CRD is being deleted.
- apiGroups: [batch]
  resources: [jobs]
  verbs: [create, patch, delete]
- apiGroups: [sluice.dev]
  resources: [statuschecks]
  verbs: [create, delete]
- apiGroups: [sluice.dev]
  resources: [operations]
  verbs: [delete]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [operations.sluice.dev, poolsets.sluice.dev]
  verbs: [get]

# PoolSets: their StatefulSets and Services, and larger claims.
- apiGroups: [apps]
  resources: [statefulsets]
  verbs: [create, update, patch, delete]
- apiGroups: [""]
  resources: [services]
  verbs: [create, update, patch, delete]
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  verbs: [patch]

# Admission: the access review, and the dry runs. dry_run_policy.yaml refuses a Pod or a claim that is no dry run.
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
- apiGroups: [""]
  resources: [persistentvolumeclaims, pods]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sluice
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sluice}
subjects:
- {kind: ServiceAccount, name: sluice, namespace: sluice-system}
