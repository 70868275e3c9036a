# The rights of both profiles. docs/administration.md says why each is needed.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice
rules:
# What the rules and the readiness table read.
- apiGroups: [""]
  resources: [configmaps, limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers,
    resourcequotas, serviceaccounts, services]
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
  resources: [csidrivers, storageclasses]
  verbs: [get, list, watch]
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [get, list, watch]
- apiGroups: [networking.k8s.io]
  resources: [ingressclasses, ingresses]
  verbs: [get, list]
- apiGroups: [gateway.networking.k8s.io]
  resources: [gateways, grpcroutes, httproutes, referencegrants]
  verbs: [get, list]
- apiGroups: [karpenter.sh]
  resources: [nodepools]
  verbs: [list]
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses]
  verbs: [list]
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims, resourceclaimtemplates]
  verbs: [get]

# Whether a controller is about to make an absent Secret.
- apiGroups: [cert-manager.io]
  resources: [certificates]
  verbs: [list]
- apiGroups: [external-secrets.io]
  resources: [externalsecrets]
  verbs: [list]
- apiGroups: [bitnami.com]
  resources: [sealedsecrets]
  verbs: [list]

# What a requester may be told, and what a ServiceAccount may do.
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]

# Who asks for the metrics that name namespaces.
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]

# The audit: its Events and its PolicyReports, which this role owns.
- apiGroups: [""]
  resources: [events]
  verbs: [list, create, update, delete]
- apiGroups: [wgpolicyk8s.io, openreports.io]
  resources: [policyreports, reports]
  verbs: [list, create]
- apiGroups: [wgpolicyk8s.io, openreports.io]
  resources: [policyreports, reports]
  resourceNames: [sluice]
  verbs: [update, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [sluice]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sluice
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sluice}
subjects:
- {kind: ServiceAccount, name: sluice, namespace: sluice-system}
