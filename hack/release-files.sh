#!/usr/bin/env bash
# Usage: release-files.sh FOLDER VERSION IMAGE_REPOSITORY
# Writes the packaged chart and one plain manifest for each profile, all of which install that version's image.
set -euo pipefail
cd "$(dirname "$0")/.."

folder=$1 version=$2 repository=$3
tag=v$version
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf "$folder"
mkdir -p "$folder"

cp -R charts/sluice "$work"
sed "s|^  repository: sluice$|  repository: $repository|" charts/sluice/values.yaml >"$work/sluice/values.yaml"
"$(hack/tool.sh helm)" package "$work/sluice" --version "$version" --app-version "$tag" --destination "$folder"

KUBECTL=$(hack/assets.sh)/kubectl
export KUBECTL
PROFILE=gate hack/render.sh "$repository:$tag" >"$folder/sluice-gate.yaml"
{
  "$KUBECTL" kustomize config/crd
  echo ---
  PROFILE=full hack/render.sh "$repository:$tag"
} >"$folder/sluice-full.yaml"
