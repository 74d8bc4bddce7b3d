package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/corank/corank/cmd/internal/slurm"
	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/checkpoint"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func addCheckpointFlag(command *cobra.Command, checkpointAfter *time.Duration) {
	command.Flags().Var(parsedFlag{"TIME", func(text string) error {
		duration, err := time.ParseDuration(text)
		if err != nil || duration < 0 {
			return errors.New("expected a duration such as 30s, 10m or 2h")
		}
		*checkpointAfter = max(duration, time.Nanosecond) // 0 would select the default.
		return nil
	}}, "checkpoint-after", "write checkpoints if the build takes longer than TIME, about twice in each TIME (default: 2m)")
}

// distributionFlags holds the flags that distribute a build over processes.
type distributionFlags struct {
	shard    engine.Shard
	slurmJob slurm.Job
}

func addDistributionFlags(command *cobra.Command) *distributionFlags {
	f := &distributionFlags{}
	flags := command.Flags()
	flags.Var(parsedFlag{"I/N", f.parseShard}, "shard",
		"compute only part I of N equal parts, into the work directory that -o names; 'corank merge' then makes the network")
	flags.Var(newCountFlag(&f.shard.Stage, 1), "stage",
		"with --shard, compute a part of stage N, once all shards of the previous stage are done (default: 1)")
	flags.Var(
		newCountFlag(&f.slurmJob.ShardCount, 1),
		"slurm",
		"submit N shards and their merge to Slurm; run it again to resubmit what failed",
	)
	flags.StringVar(&f.slurmJob.Partition, "partition", "", "with --slurm, use the partition of this `NAME`")
	flags.StringVar(&f.slurmJob.TimeLimit, "time", "", "with --slurm, give each job this `LIMIT`, in sbatch's syntax: 90, 4:00:00 or 2-0")
	flags.StringArrayVar(&f.slurmJob.SbatchOptions, "sbatch", nil,
		"with --slurm, pass this `OPTION` to sbatch, as in --sbatch=--account=lab; repeat for more")
	return f
}

func (f *distributionFlags) parseShard(text string) error {
	indexText, countText, _ := strings.Cut(text, "/")
	// Invalid text gives 0, which is out of range.
	f.shard.Index, _ = strconv.Atoi(indexText)
	f.shard.Count, _ = strconv.Atoi(countText)
	if f.shard.Index < 1 || f.shard.Index > f.shard.Count || f.shard.Count > checkpoint.MaxShardCount {
		return fmt.Errorf("expected I/N, with I from 1 to N and N at most %d", checkpoint.MaxShardCount)
	}
	return nil
}

func (f *distributionFlags) check(command *cobra.Command, options engine.Options) error {
	isSet := command.Flags().Changed
	switch {
	case isSet("stage") && !isSet("shard"):
		return errors.New("--stage requires --shard")
	case (isSet("partition") || isSet("time") || isSet("sbatch")) && !isSet("slurm"):
		return errors.New("--partition, --time and --sbatch require --slurm")
	case f.slurmJob.ShardCount > checkpoint.MaxShardCount:
		return fmt.Errorf("--slurm must be at most %d, got %d", checkpoint.MaxShardCount, f.slurmJob.ShardCount)
	case f.shard.Stage > options.StageCount():
		return fmt.Errorf("--stage must be at most %d for this measure and rank, got %d", options.StageCount(), f.shard.Stage)
	}
	return nil
}

// These flags do not affect the network's bytes.
var (
	// forwardedFlagNames are passed on to Slurm tasks as they were typed.
	forwardedFlagNames = []string{"tmp-dir", "kernel", "checkpoint-after", "quiet"}
	// perProcessFlagNames are set for each process.
	perProcessFlagNames = []string{"output", "shard", "stage", "slurm", "partition", "time", "sbatch", "threads", "memory", "force"}
)

// listTypedFlags returns the flags of the command line whose names satisfy include, as --name=value and sorted by name.
func listTypedFlags(command *cobra.Command, include func(name string) bool) (args []string) {
	argsByName := map[string][]string{}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.AddFlagSet(command.Flags())
	// These arguments have been parsed once, so this cannot fail.
	_ = flags.ParseAll(os.Args[1:], func(flag *pflag.Flag, value string) error {
		argsByName[flag.Name] = append(argsByName[flag.Name], "--"+flag.Name+"="+value)
		return nil
	})
	flags.VisitAll(func(flag *pflag.Flag) {
		if include(flag.Name) {
			args = append(args, argsByName[flag.Name]...)
		}
	})
	return args
}

// newBuildRequest returns the arguments that determine the network, with matrixPaths last, and the digest of their files.
func newBuildRequest(command *cobra.Command, matrixPaths []string) (checkpoint.Request, error) {
	args := listTypedFlags(command, func(name string) bool {
		return !slices.Contains(forwardedFlagNames, name) && !slices.Contains(perProcessFlagNames, name)
	})
	inputPaths := slices.DeleteFunc(getFlagTarget(command).Inputs, func(path string) bool { return path == "" })
	return checkpoint.NewRequest(slices.Concat(args, []string{"--"}, matrixPaths), append(inputPaths, matrixPaths...))
}

func (a *app) buildShard(
	command *cobra.Command,
	build *buildFlags,
	matrixPaths []string,
	workDirectory string,
	shard engine.Shard,
) (err error) {
	shard.Request, err = newBuildRequest(command, matrixPaths)
	if err != nil {
		return err
	}
	openMatrix := func() (*matrix.Reader, error) { return build.openMatrix(matrixPaths...) }
	if err := engine.BuildShard(command.Context(), openMatrix, workDirectory, shard, build.Options); err != nil {
		return err
	}
	nextStep := "run corank merge"
	if stage := max(1, shard.Stage); stage < build.StageCount() {
		nextStep = fmt.Sprintf("run them with --stage %d", stage+1)
	}
	a.listener().Infof("shard %d/%d is in %s; once all are, %s", shard.Index, shard.Count, workDirectory, nextStep)
	return nil
}
