package cli

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/disk"
	"github.com/spf13/cobra"
)

func init() { register(buildGroup, (*app).mergeCommand) }

func (a *app) mergeCommand() *cobra.Command {
	var outputPath string
	var clean bool
	var checkpointAfter time.Duration
	command := &cobra.Command{
		Use:   "merge WORK -o NET",
		Short: "Make a network from the shards of a build",
		Long: `Make a network from the shards that 'corank build --shard' left in WORK.

The network has the same bytes as that of a build in one process. The matrix is
read again from where the shards found it. Any shard that is missing, corrupt or
from another job is named; run just those again.`,
		Example: `  for i in 1 2 3 4; do corank build counts.arrow --measure mi --shard $i/4 -o work; done
  corank merge work -o mi.net --clean`,
		Args: requireArgs(1, 1),
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		if outputPath == "" || outputPath == "-" {
			return asUsageError(errors.New("name the network's directory with -o"))
		}
		if command.Flags().Changed("seed") {
			return asUsageError(errors.New("the shards have fixed the seed; give --seed to them"))
		}
		// restoreBuildFlags changes the working directory, so these paths must be absolute.
		absoluteOutput := disk.ResolvePath(outputPath)
		if a.limits.TempDir != "" {
			a.limits.TempDir = disk.ResolvePath(a.limits.TempDir)
		}
		shards, err := checkpoint.Open(disk.ResolvePath(args[0]))
		if err != nil {
			return err
		}
		build, matrixPaths, err := a.restoreBuildFlags(command, shards, absoluteOutput)
		if err != nil {
			return err
		}
		reader, err := build.openMatrix(matrixPaths...)
		if err != nil {
			return fmt.Errorf("the shards' matrix, from %s: %w", shards.Request.WorkingDirectory, err)
		}
		build.CheckpointAfter = checkpointAfter
		manifest, err := engine.Merge(command.Context(), reader, shards.Path, absoluteOutput, build.Options)
		if err != nil {
			return err
		}
		a.logNetworkWritten(outputPath, manifest)
		if clean {
			return checkpoint.Remove(shards.Path)
		}
		return nil
	}
	command.Flags().StringVarP(&outputPath, "output", "o", "", "write the network to the directory `NET`")
	command.Flags().BoolVar(&clean, "clean", false, "remove WORK once the network is written")
	addCheckpointFlag(command, &checkpointAfter)
	return command
}

// restoreBuildFlags changes to the working directory of the shards, and returns their flags and matrix paths.
func (a *app) restoreBuildFlags(
	command *cobra.Command,
	shards *checkpoint.Directory,
	outputPath string,
) (build *buildFlags, matrixPaths []string, err error) {
	if shards.ShardCount == 0 {
		return nil, nil, fmt.Errorf("%s is a checkpoint; run its build again to resume", shards.Path)
	}
	buildCommand := &cobra.Command{Use: "build MATRIX"}
	buildCommand.SetContext(command.Context())
	buildCommand.Flags().AddFlagSet(command.InheritedFlags())
	buildCommand.Flags().StringP("output", "o", "", "")
	build = a.addBuildFlags(buildCommand)
	if err := buildCommand.ParseFlags(
		append([]string{"--output=" + outputPath}, shards.Request.Args...),
	); err != nil ||
		buildCommand.Flags().NArg() == 0 {
		return nil, nil, fmt.Errorf(
			"%s was not made by this corank's command line, but by version %s; merge it with what made it",
			shards.Path,
			shards.Version,
		)
	}
	if err := os.Chdir(shards.Request.WorkingDirectory); err != nil {
		return nil, nil, fmt.Errorf("%w; the shards were run there, so run any one again from where their files are now", err)
	}
	if err := protectInputs(buildCommand); err != nil {
		return nil, nil, err
	}
	matrixPaths = buildCommand.Flags().Args()
	return build, matrixPaths, build.resolve(matrixPaths)
}
