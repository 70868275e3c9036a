#!/usr/bin/env bash
# Usage: deploy.sh IMAGE [COMPONENT...]
# Applies the profile $PROFILE (by default full) to the current cluster, and waits until Sluice answers the API server.
set -euo pipefail

kubectl=${KUBECTL:-kubectl}
seconds=${DEPLOY_TIMEOUT_SECONDS:-300}

manifests=$("$(dirname "$0")/render.sh" "$@")
if [[ -z $("$kubectl" get crd certificates.cert-manager.io --ignore-not-found --output name) ]]; then
  echo "Sluice needs cert-manager for its serving certificate; install cert-manager first" >&2
  exit 1
fi

if [[ ${PROFILE:-} == gate && -n $("$kubectl" get clusterrole sluice-reconciler sluice-edit --ignore-not-found --output name) ]]; then
  echo "The full profile is installed, and its held Pods would be stuck; run make undeploy first" >&2
  exit 1
fi

"$kubectl" apply --filename - <<<"$manifests"
"$kubectl" --namespace sluice-system wait --for condition=Ready certificate/sluice-webhook --timeout "${seconds}s"
"$kubectl" --namespace sluice-system rollout status deployment/sluice --timeout "${seconds}s"

# Ready replicas are not enough: the CA must be injected and the Service routed.
answers() {
  if [[ ${PROFILE:-} == gate ]]; then
    # Every call fails open, so only a warning shows that Sluice has been asked.
    "$kubectl" --namespace default create --dry-run=server --filename - 2>&1 <<<'{"apiVersion": "batch/v1", "kind": "Job",
      "metadata": {"generateName": "probe-", "annotations": {"sluice.dev/probe": ""}},
      "spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "probe", "image": "probe"}]}}}}' |
      grep --fixed-strings '[invalid]'
  else
    # Calls for a Dataset fail closed, so a dry run of one passes only once both webhooks answer.
    "$kubectl" --namespace default create --dry-run=server --filename - 2>&1 \
      <<<'{"apiVersion": "sluice.dev/v1alpha1", "kind": "Dataset", "metadata": {"generateName": "probe-"}, "spec": {}}'
  fi
}
deadline=$((SECONDS + seconds))
until answer=$(answers); do
  if ((SECONDS >= deadline)); then
    echo "Sluice runs, but the API server gets no answer from it: $answer" >&2
    exit 1
  fi
  sleep 1
done
echo "Sluice is ready."
