# To use another kind in sluice.dev/after, grant get, list and watch on it in a ClusterRole with the label below.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-reader
aggregationRule:
  clusterRoleSelectors:
  - matchLabels:
      sluice.dev/aggregate-to-reader: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sluice-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sluice-reader}
subjects:
- {kind: ServiceAccount, name: sluice, namespace: sluice-system}
