// Package version contains the version of the binaries.
package version

import "runtime/debug"

// Version is stamped by the build. Without that, it is what the go command knows of the checkout.
var Version string

func init() {
	if info, ok := debug.ReadBuildInfo(); ok && Version == "" && info.Main.Version != "(devel)" {
		Version = info.Main.Version
	}
	if Version == "" {
		Version = "devel"
	}
}
