# Health checks for Sluice's kinds. Add this component to the kustomization that installs Argo CD, not to Sluice's.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: health.yaml
    target: {kind: ConfigMap, name: argocd-cm}
