package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corank/corank/cmd/internal/slurm"
	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/version"
	"github.com/spf13/cobra"
)

// submitToSlurm queues the incomplete shards of a build, and its merge. The scripts,
// logs and work directory go in outputPath + ".slurm".
func (a *app) submitToSlurm(command *cobra.Command, build *buildFlags, matrixPaths []string, outputPath string, job slurm.Job) error {
	ctx := command.Context()
	request, err := newBuildRequest(command, matrixPaths)
	if err != nil {
		return err
	}
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	if err := netfile.CheckTarget(disk.Target{Path: outputPath, Force: a.force, Inputs: matrixPaths}); err != nil {
		return err
	}
	job.Directory = disk.ResolvePath(outputPath) + ".slurm"
	job.WorkingDirectory = request.WorkingDirectory
	job.Threads = a.limits.Threads
	job.MemoryBytes = a.limits.Memory
	job.Listener = a.listener()
	if err := job.Check(); err != nil {
		return err
	}
	// An invalid matrix is rejected now, not after it has waited in the queue.
	for _, path := range matrixPaths {
		reader, err := build.joint.openFiles(path)
		if err != nil {
			return err
		}
		reader.Close()
	}
	unlock, err := checkpoint.Claim(ctx, job.Directory, "submit")
	if err != nil {
		return err
	}
	defer unlock()
	cancelCommands, err := job.ListCancelCommands(ctx)
	if err != nil {
		return err
	}
	if len(cancelCommands) > 0 {
		return fmt.Errorf(
			"%s is still in Slurm's queue; wait for it, or cancel it with: %s",
			outputPath,
			strings.Join(cancelCommands, "; "),
		)
	}
	workDirectory := filepath.Join(job.Directory, "work")
	identity := checkpoint.Job{Version: version.Get(), ShardCount: job.ShardCount, StageCount: build.StageCount(), Request: request}
	shardsByStage, err := a.listIncompleteShards(ctx, workDirectory, identity)
	if err != nil {
		return err
	}

	taskFlags := listTypedFlags(command, func(name string) bool { return slices.Contains(forwardedFlagNames, name) })
	if job.MemoryBytes > 0 {
		taskFlags = append(taskFlags, fmt.Sprintf("--memory=%d", job.MemoryBytes))
	}
	job.BuildCommand = slices.Concat([]string{executable, "build", "--output=" + workDirectory}, taskFlags, request.Args)
	mergeFlags := slices.DeleteFunc(taskFlags, func(flag string) bool { return strings.HasPrefix(flag, "--kernel=") })
	job.MergeCommand = slices.Concat(
		[]string{executable, "merge", workDirectory, "--output=" + outputPath, "--clean", fmt.Sprintf("--force=%t", a.force)}, mergeFlags)
	if err := job.Submit(ctx, shardsByStage); err != nil {
		return err
	}
	job.Infof("the logs go in %s; if %s does not appear, run this again to resubmit what failed", job.Directory, outputPath)
	return nil
}

// listIncompleteShards returns, for each stage of job, the numbers of the shards that are
// not complete in workDirectory. With --force, it removes the chunks of another job.
func (a *app) listIncompleteShards(ctx context.Context, workDirectory string, job checkpoint.Job) ([][]int, error) {
	directory, err := checkpoint.Open(workDirectory)
	if err == nil && !directory.MatchesRequest(job.Version, job.ShardCount, job.Request) {
		if !a.force {
			return nil, fmt.Errorf(
				"%s holds the shards of a job with another directory, file, option, number of shards or version of corank; "+
					"use the same ones, or --force to restart",
				workDirectory,
			)
		}
		err = cmp.Or(checkpoint.Remove(workDirectory), checkpoint.ErrNoJob)
	}
	shardsByStage := make([][]int, job.StageCount)
	if errors.Is(err, checkpoint.ErrNoJob) || errors.Is(err, disk.ErrCorrupt) {
		for stage := range shardsByStage {
			for shard := range job.ShardCount {
				shardsByStage[stage] = append(shardsByStage[stage], shard+1)
			}
		}
		return shardsByStage, nil
	}
	if err != nil {
		return nil, err
	}
	incomplete, err := directory.FindIncompleteShards(ctx, job.StageCount, parallel.Workers(a.limits.Threads))
	for _, shard := range incomplete {
		shardsByStage[shard.Stage-1] = append(shardsByStage[shard.Stage-1], shard.Shard)
	}
	return shardsByStage, err
}
