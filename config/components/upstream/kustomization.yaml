# Judges the kinds of Fluid, Azure's operation-cache-controller, Doris, Chaos Mesh and cStor, and lets Pods wait for them.
# None of their CRDs has to be installed.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
patches:
  - target:
      kind: ValidatingWebhookConfiguration
      name: sluice
    path: webhook.yaml
