package cli

import (
	"slices"

	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// replayPipedFlags lets command read the table of a flag from a pipe more than once, as it does for each
// of several networks or matrices. The matrices of --matrix are large and are read once, so they are not copied.
func (a *app) replayPipedFlags(command *cobra.Command) {
	matrixPaths := listFlagValues(command.Flags().Lookup("matrix"))
	paths := slices.DeleteFunc(getFlagTarget(command).Inputs, func(path string) bool {
		return path != "-" && !disk.IsStream(path) || slices.Contains(matrixPaths, path)
	})
	ctx, release := tabulate.WithReplay(command.Context(), paths, a.limits.TempDir)
	command.SetContext(ctx)
	a.releaseReplays = release
}

// listFlagValues returns the one or more values of flag, or none if it is nil.
func listFlagValues(flag *pflag.Flag) []string {
	if flag == nil {
		return nil
	}
	if list, isList := flag.Value.(pflag.SliceValue); isList {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}
