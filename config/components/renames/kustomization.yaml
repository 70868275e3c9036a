# Carries Kustomize's renames into Sluice's references. Add this component to the kustomization of your workloads, not to Sluice's.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configurations:
  - references.yaml
