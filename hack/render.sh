#!/usr/bin/env bash
# Usage: render.sh IMAGE [COMPONENT...]
# Prints the profile $PROFILE (by default full) without CRDs, with that image and those of config/components.
# It works on a copy of config/.
set -euo pipefail

image=${1:?usage: render.sh IMAGE [COMPONENT...]}
shift
case ${PROFILE:-full} in
  full) base=config/default ;;
  gate | gate-spread) base=config/$PROFILE ;;
  *)
    echo "$PROFILE is not a profile; use gate, gate-spread or full" >&2
    exit 1
    ;;
esac
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R "$(dirname "$0")/../config" "$work/config"

components=
for component; do
  if [[ ! -d $work/config/components/$component ]]; then
    echo "config/components has no $component; choose from: $(cd "$work/config/components" && echo *)" >&2
    exit 1
  fi
  components+="config/components/$component, "
done

cat >"$work/kustomization.yaml" <<YAML
resources: [$base]
components: [$components]
patches:
  - target: {kind: Deployment, name: sluice}
    patch: '[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "$image"}]'
$(sed -n '/^sortOptions:/,$p' "$work/$base/kustomization.yaml")
YAML
"${KUBECTL:-kubectl}" kustomize "$work"
