// Package crd holds the CustomResourceDefinitions that Sluice ships, for programs that need them with no cluster.
package crd

import "embed"

// Files has one file in bases/ for each of Sluice's kinds.
//
//go:embed bases/*.yaml
var Files embed.FS
