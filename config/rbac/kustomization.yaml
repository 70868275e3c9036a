apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- service_account.yaml
- role.yaml
- reconciler_role.yaml
- reader_role.yaml
- leader_election_role.yaml
- user_roles.yaml
- dry_run_policy.yaml
