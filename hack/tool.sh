#!/usr/bin/env bash
# Usage: tool.sh NAME
# Prints the path of a pinned tool, and fetches it on first use: from conda-forge if that has it, else with go install.
set -euo pipefail

case ${1:-} in
  helm) program=helm conda=kubernetes-helm=4.2.0 module=helm.sh/helm/v4/cmd/helm@v4.2.0 ;;
  helm3) program=helm conda=kubernetes-helm=3.19.0 module=helm.sh/helm/v3/cmd/helm@v3.19.0 ;;
  actionlint) program=actionlint conda=actionlint=1.7.12 module=github.com/rhysd/actionlint/cmd/actionlint@v1.7.12 ;;
  goreleaser) program=goreleaser conda='' module=github.com/goreleaser/goreleaser/v2@v2.17.0 ;;
  *)
    echo "usage: tool.sh helm|helm3|actionlint|goreleaser" >&2
    exit 2
    ;;
esac

link=${XDG_CACHE_HOME:-$HOME/.cache}/sluice/$program-${module##*@}
if [[ ! -d $link ]]; then
  client=$(type -P micromamba mamba conda | head -n 1 || true)
  prefix=$link.$$
  mkdir -p "$(dirname "$link")"
  if [[ -z $conda || -z $client ]] ||
    ! "$client" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$conda" >&2; then
    GOBIN=$prefix/bin go install "$module"
  fi
  # The link is made last, so that a run that was cut short or that races this one does no harm.
  ln -sn "$prefix" "$link" || rm -rf "$prefix"
fi
echo "$link/bin/$program"
