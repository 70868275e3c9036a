apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- bases/sluice.dev_clearances.yaml
- bases/sluice.dev_datasets.yaml
- bases/sluice.dev_operations.yaml
- bases/sluice.dev_poolsets.yaml
- bases/sluice.dev_statuschecks.yaml
