- id: sluice-check
  name: kubectl sluice check
  description: Finds what would keep a workload from starting. Name the manifests in args, as in [-f, deploy/] or [-k, overlays/prod].
  language: golang
  entry: kubectl-sluice check
  args: [-f, .]
  types_or: [yaml, json]
  # The objects must see each other, so all of them are checked and not only those that have changed.
  pass_filenames: false
