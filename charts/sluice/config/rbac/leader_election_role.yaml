apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sluice-leader-election
  namespace: sluice-system
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [sluice]
  verbs: [get, update]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sluice-leader-election
  namespace: sluice-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: sluice-leader-election}
subjects:
- {kind: ServiceAccount, name: sluice, namespace: sluice-system}
