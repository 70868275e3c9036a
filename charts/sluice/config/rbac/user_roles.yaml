# Whoever has the built-in view, edit or admin role in a namespace has the matching rights on Sluice's kinds there.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [sluice.dev]
  resources: [clearances, datasets, operations, poolsets, statuschecks]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- apiGroups: [sluice.dev]
  resources: [datasets, operations, poolsets, statuschecks]
  verbs: [create, update, patch, delete, deletecollection]
- apiGroups: [sluice.dev]
  resources: [clearances]
  verbs: [delete]
