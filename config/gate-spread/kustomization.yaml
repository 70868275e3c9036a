# The gate profile with a mutating webhook, which gives new Deployments and StatefulSets the default anti-affinity.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../default
components:
  - ../gate/shared
patches:
  - target: {kind: Deployment, name: sluice}
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --default-spread=true
# The policies of rbac/dry_run.yaml must come between its role and its binding. Only the outermost kustomization sets the order.
sortOptions:
  order: legacy
  legacySortOptions:
    orderFirst: [Namespace, ServiceAccount, Role, ClusterRole, ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding, RoleBinding,
      ClusterRoleBinding, Service, PriorityClass]
    orderLast: [MutatingWebhookConfiguration, ValidatingWebhookConfiguration]
