# The gate profile: the validating webhook and the audit. It has no CRD, every call fails open, and it changes no workload.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../default
components:
  - shared
patches:
  - patch: |-
      $patch: delete
      apiVersion: admissionregistration.k8s.io/v1
      kind: MutatingWebhookConfiguration
      metadata: {name: sluice}
# The policies of rbac/dry_run.yaml must come between its role and its binding. Only the outermost kustomization sets the order.
sortOptions:
  order: legacy
  legacySortOptions:
    orderFirst: [Namespace, ServiceAccount, Role, ClusterRole, ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding, RoleBinding,
      ClusterRoleBinding, Service, PriorityClass]
    orderLast: [MutatingWebhookConfiguration, ValidatingWebhookConfiguration]
