package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

// writesOnlyDirectory reports whether the --output of command is a directory, whatever its name.
func writesOnlyDirectory(command *cobra.Command) bool {
	switch command.Name() {
	case "build", "compare", "differential", "ensemble", "merge", "regulators", "vote":
		return true
	case "import":
		isEdgeList, _ := command.Flags().GetBool("edges")
		return isEdgeList
	}
	return false
}

// isNullDevice reports whether path is the null device, under any name.
func isNullDevice(path string) bool {
	info, err := os.Stat(path)
	nullInfo, nullErr := os.Stat(os.DevNull)
	return err == nil && nullErr == nil && os.SameFile(info, nullInfo)
}

// redirectDirectoryOutput handles a device as the --output of a command that writes a directory. It replaces
// the null device with a scratch directory, which a.discardOutput deletes, and rejects any other.
func (a *app) redirectDirectoryOutput(command *cobra.Command) error {
	flags := command.Flags()
	path, _ := flags.GetString("output")
	out := output{path: path}
	if path == "" || path == "-" || !out.isStream() || !writesOnlyDirectory(command) {
		return nil
	}
	if out.isStdout() || !isNullDevice(path) {
		return asUsageError(fmt.Errorf("%s writes a directory, which %s cannot hold; "+
			"set -o to a name such as x.net, and print a network with corank edges", command.Name(), path))
	}
	for _, name := range []string{"shard", "slurm", "clean"} {
		if flags.Changed(name) {
			return asUsageError(fmt.Errorf("--%s needs an output that is retained; set -o to a directory, not %s", name, path))
		}
	}
	directory, err := os.MkdirTemp(a.limits.WithDefaults(".").TempDir, ".corank-scratch-")
	if err != nil {
		return fmt.Errorf("%w; set --tmp-dir to a writable directory", err)
	}
	a.discardOutput = func() { _ = os.RemoveAll(directory) }
	scratchPath := filepath.Join(directory, "output")
	a.status.pathReplacer = strings.NewReplacer(scratchPath, path)
	return flags.Set("output", scratchPath)
}
