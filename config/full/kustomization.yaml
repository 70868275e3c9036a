# The full profile: the gate, Sluice's kinds and the reconcilers.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../crd
  - ../default
# The policies of rbac/dry_run.yaml must come between its role and its binding. Only the outermost kustomization sets the order.
sortOptions:
  order: legacy
  legacySortOptions:
    orderFirst: [Namespace, ServiceAccount, Role, ClusterRole, ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding, RoleBinding,
      ClusterRoleBinding, Service, PriorityClass]
    orderLast: [MutatingWebhookConfiguration, ValidatingWebhookConfiguration]
