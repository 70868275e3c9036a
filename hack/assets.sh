#!/usr/bin/env bash
# Prints the directory that holds etcd, kube-apiserver and kubectl, and fetches them on first use:
# from KUBEBUILDER_ASSETS if it is set, else from conda-forge, else with setup-envtest.
set -euo pipefail

kubernetes=1.34.3
setup_envtest=sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3
cache=${XDG_CACHE_HOME:-$HOME/.cache}/sluice

from_conda() {
  local link=$cache/kubernetes-$kubernetes conda prefix
  if [[ ! -d $link ]]; then
    conda=$(type -P micromamba mamba conda | head -n 1 || true)
    [[ -n $conda ]] || return 1
    prefix=$link.$$
    # The link is made last, so that a run that was cut short or that races this one does no harm.
    if ! "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
      "kubernetes-server=$kubernetes" "kubernetes-client=$kubernetes" etcd >&2 || ! ln -sn "$prefix" "$link"; then
      rm -rf "$prefix"
    fi
  fi
  [[ -d $link ]] && echo "$link/bin"
}

assets=${KUBEBUILDER_ASSETS:-}
if [[ -z $assets ]]; then
  mkdir -p "$cache"
  assets=$(from_conda || go run "$setup_envtest" use "${kubernetes%.*}.x" --bin-dir "$cache" --print path)
fi

for program in etcd kube-apiserver kubectl; do
  if [[ ! -x $assets/$program ]]; then
    echo "$assets has no $program; point KUBEBUILDER_ASSETS at a directory with etcd, kube-apiserver and kubectl" >&2
    exit 1
  fi
done
cd "$assets" && pwd
