# The full profile: the gate, Sluice's kinds and the reconcilers.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../crd
  - ../default
