# The gate profile: the webhooks and the audit. It has no CRD, every call fails open, and it can change no workload.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../default
patches:
  - path: webhooks.yaml
  - target: {kind: Deployment, name: sluice}
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/args/-
        value: --profile=gate
  - target: {kind: ClusterRole.*, name: sluice-(reconciler|view|edit)}
    patch: |-
      $patch: delete
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRole
      metadata: {name: any}
