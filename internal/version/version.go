// Package version holds the release that this binary was built as.
package version

import "runtime/debug"

const unknown = "v0.0.0-dev"

// Version is set by the linker, or else is the module's version that `go install` was given.
var Version = unknown

func init() {
	if info, ok := debug.ReadBuildInfo(); ok {
		Version = choose(Version, info.Main)
	}
}

// choose trusts only a module that was downloaded, which has a checksum. What Go
// makes up for a working copy names no release, and so no image.
func choose(linked string, main debug.Module) string {
	if linked == unknown && main.Sum != "" {
		return main.Version
	}
	return linked
}
