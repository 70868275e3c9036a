#!/usr/bin/env bash
# Fails if `make generate` would change anything. It works on a copy, and leaves the tree alone.
set -euo pipefail
cd "$(dirname "$0")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -R Makefile go.mod go.sum api config hack "$work"
rm -r "$work/config/crd/bases"
make --silent --directory "$work" generate

if ! { diff -ru api "$work/api" && diff -ru config/crd/bases "$work/config/crd/bases" &&
  diff -ru charts/sluice/config "$work/charts/sluice/config"; }; then
  echo "generated files are out of date; run 'make generate'" >&2
  exit 1
fi
