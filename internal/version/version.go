// Package version reports the version of the running corank.
package version

import "runtime/debug"

// Get returns the module version that the Go toolchain recorded, or "(devel)" if there is none.
func Get() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == "github.com/corank/corank" {
				return module.Version
			}
		}
	}
	return "(devel)"
}
