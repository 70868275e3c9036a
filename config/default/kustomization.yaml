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
