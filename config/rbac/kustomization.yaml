apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- service_account.yaml
- role.yaml
- reconciler_role.yaml
- reader_role.yaml
- leader_election_role.yaml
- view_role.yaml
- edit_role.yaml
- dry_run.yaml
