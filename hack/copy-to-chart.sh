#!/usr/bin/env bash
# Copies the files of config/ that the chart's templates read. A packaged chart can read no file outside its own folder.
set -euo pipefail
cd "$(dirname "$0")/.."

rm -rf charts/sluice/config
mkdir -p charts/sluice/config
tar -c -C config --exclude kustomization.yaml \
  crd/bases rbac certmanager webhook/configurations.yaml gate/shared/webhooks.yaml manager/priority_class.yaml manager/flow_control.yaml \
  components/alerts components/secrets components/upstream | tar -x -C charts/sluice/config
