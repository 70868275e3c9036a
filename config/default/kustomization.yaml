# The full profile but for its CRDs (config/crd), which are applied first and outlive the rest.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: sluice-system
labels:
  - pairs:
      app.kubernetes.io/name: sluice
resources:
  - ../rbac
  - ../manager
  - ../certmanager
  - ../webhook
# Kustomize does not know that these two kinds have no namespace. Unlike a patch, a transformer runs after it has set one.
transformers:
  - |-
    apiVersion: builtin
    kind: PatchTransformer
    metadata: {name: cluster-scoped}
    target: {group: flowcontrol.apiserver.k8s.io}
    patch: '[{"op": "remove", "path": "/metadata/namespace"}]'
# The policies of rbac/dry_run.yaml must come between its role and its binding. Only the outermost kustomization sets the order.
sortOptions:
  order: legacy
  legacySortOptions:
    orderFirst: [Namespace, ServiceAccount, Role, ClusterRole, ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding, RoleBinding,
      ClusterRoleBinding, Service, PriorityClass]
    orderLast: [MutatingWebhookConfiguration, ValidatingWebhookConfiguration]
