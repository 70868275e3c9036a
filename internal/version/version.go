// Package version says which build a program is.
package version

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is set by the linker, as in -X github.com/sluice-gate/sluice/internal/version.release=v1.2.3.
var release string

// String gives the version, and the Go release and platform that the program was built for. Where the linker has set no version,
// it is the one that the go command has recorded, which names the commit.
func String() string {
	name := release
	if info, ok := debug.ReadBuildInfo(); ok && name == "" {
		name = info.Main.Version
	}
	return fmt.Sprintf("%s %s %s/%s", name, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
