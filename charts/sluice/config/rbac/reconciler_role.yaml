# The rights that the full profile adds. docs/administration.md says why each is needed.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-reconciler
rules:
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sluice-reconciler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sluice-reconciler}
subjects:
- {kind: ServiceAccount, name: sluice, namespace: sluice-system}
