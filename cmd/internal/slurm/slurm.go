// Package slurm submits the shards of a build and their merge to Slurm, through sbatch, squeue and scontrol.
package slurm

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/corank/corank/cmd/internal/shell"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/event"
)

// Job is a sharded build on a cluster.
type Job struct {
	ShardCount int
	// Directory is the absolute path for scripts and logs. It also identifies the job in the queue.
	Directory string
	// BuildCommand and MergeCommand are a program, a subcommand and further arguments.
	// Flags for the shard, the stage and the threads are inserted after the subcommand.
	BuildCommand, MergeCommand []string
	// WorkingDirectory is the directory in which the commands run.
	WorkingDirectory string

	// These fields apply to every task. A zero value selects the cluster's default.
	Partition, TimeLimit string
	Threads              int
	MemoryBytes          int64
	// SbatchOptions are passed to sbatch verbatim.
	SbatchOptions []string

	event.Listener
}

// Check returns an error if the job cannot be submitted from this machine.
func (j Job) Check() error {
	if strings.Contains(j.Directory, `\`) {
		return fmt.Errorf(
			"cannot write Slurm's logs to %s, since Slurm drops backslashes from their paths; choose another output",
			j.Directory,
		)
	}
	if _, err := exec.LookPath("sbatch"); err != nil {
		return errors.New("--slurm needs sbatch on PATH; run it on a cluster's login node, or use --shard with another scheduler")
	}
	return nil
}

func (j Job) getName() string { return fmt.Sprintf("corank-%.6x", sha256.Sum256([]byte(j.Directory))) }

// ListCancelCommands returns the shell commands that cancel the job's pending and running tasks, or nil if there are none.
func (j Job) ListCancelCommands(ctx context.Context) (commands []string, err error) {
	clusters := j.listClusters()
	output, err := runCommand(
		ctx,
		"squeue",
		append(formatClusterOption(clusters...), "--noheader", "--all", "--name="+j.getName(), "--format=%F")...)
	if err != nil {
		return nil, err
	}
	// With --clusters, a line "CLUSTER: name" may precede the jobs of each cluster.
	idsByCluster := map[string][]string{}
	cluster := strings.Join(clusters, ",")
	for line := range strings.Lines(output) {
		if name, isClusterLine := strings.CutPrefix(line, "CLUSTER:"); isClusterLine {
			cluster = strings.TrimSpace(name)
		} else if id := strings.TrimSpace(line); id != "" {
			idsByCluster[cluster] = append(idsByCluster[cluster], id)
		}
	}
	for cluster, ids := range idsByCluster {
		slices.Sort(ids)
		commands = append(commands, shell.Join(slices.Concat([]string{"scancel"}, formatClusterOption(cluster), slices.Compact(ids))...))
	}
	slices.Sort(commands)
	return commands, nil
}

// Submit queues the shards of each stage, and then the merge. shardsByStage holds the ascending shard
// numbers to run in each stage. A stage starts when the previous one has succeeded, and takes several
// arrays if it exceeds the cluster's limit. If Submit fails, the jobs that it has queued still run.
func (j Job) Submit(ctx context.Context, shardsByStage [][]int) error {
	chain := &jobChain{Job: j}
	maxArraySize := j.readMaxArraySize(ctx)
	for i, shards := range shardsByStage {
		if len(shards) > 0 {
			if err := chain.submitStage(ctx, i+1, shards, maxArraySize); err != nil {
				return err
			}
		}
	}
	id, err := chain.submitScript(ctx, "merge", j.formatScript(j.MergeCommand, ""), j.formatLogOption("merge"))
	if err == nil {
		j.Infof("submitted job %s: the merge", id)
	}
	return err
}

// jobChain submits jobs that each depend on all the jobs of the previous stage.
type jobChain struct {
	Job
	dependencyIDs []string
	// cluster is the one that sbatch chose for the first job, if it named any. A dependency cannot cross clusters.
	cluster string
}

// submitStage submits shards in arrays whose task indexes are below maxArraySize, or as single jobs if that is 0.
func (c *jobChain) submitStage(ctx context.Context, stage int, shards []int, maxArraySize int) error {
	var ids []string
	size := max(1, maxArraySize)
	for len(shards) > 0 {
		// The number of a shard is offset plus its task index.
		offset := shards[0] / size * size
		var taskIndexes []int
		for _, shard := range shards {
			if shard < offset+size {
				taskIndexes = append(taskIndexes, shard-offset)
			}
		}
		name := fmt.Sprintf("stage%d", stage)
		logPattern := name + "-shard%a"
		if offset > 0 {
			logPattern = fmt.Sprintf("%s-shard%d+%%a", name, offset)
			name = fmt.Sprintf("%s-from%d", name, offset)
		}
		shardNumber := fmt.Sprintf("$((%d + SLURM_ARRAY_TASK_ID))", offset)
		options := []string{"--array=" + formatRanges(taskIndexes), c.formatLogOption(logPattern)}
		if maxArraySize == 0 {
			shardNumber = strconv.Itoa(offset)
			options = []string{c.formatLogOption(fmt.Sprintf("stage%d-shard%d", stage, offset))}
		}
		script := c.formatScript(c.BuildCommand, fmt.Sprintf(`--shard="%s/%d" --stage=%d`, shardNumber, c.ShardCount, stage))
		id, err := c.submitScript(ctx, name, script, options...)
		if err != nil {
			return err
		}
		c.Infof("submitted job %s: stage %d, shards %s of %d", id, stage, formatRanges(shards[:len(taskIndexes)]), c.ShardCount)
		ids = append(ids, id)
		shards = shards[len(taskIndexes):]
	}
	c.dependencyIDs = ids
	return nil
}

// submitScript writes script to the file name + ".sh", submits it with options, and returns its job ID.
func (c *jobChain) submitScript(ctx context.Context, name, script string, options ...string) (id string, err error) {
	path := filepath.Join(c.Directory, name+".sh")
	err = disk.Publish(ctx, disk.Target{Path: path, Force: true}, func(w io.Writer) error {
		_, err := io.WriteString(w, script)
		return err
	})
	if err != nil {
		return "", err
	}
	// The last occurrence of an option wins, so the user's override the resources but not what the chain requires.
	args := slices.Concat(c.formatResourceOptions(), c.SbatchOptions, options, formatClusterOption(c.cluster))
	args = append(args, "--parsable", "--job-name="+c.getName(), "--chdir="+c.Directory)
	if len(c.dependencyIDs) > 0 {
		args = append(args, "--dependency=afterok:"+strings.Join(c.dependencyIDs, ":"), "--kill-on-invalid-dep=yes")
	}
	output, err := runCommand(ctx, "sbatch", append(args, path)...)
	if err != nil {
		return "", err
	}
	id, cluster, _ := strings.Cut(strings.TrimSpace(output), ";")
	if _, err := strconv.ParseUint(id, 10, 64); err != nil {
		return "", fmt.Errorf("sbatch printed %q, expected a job ID", output)
	}
	if c.listClusters() != nil {
		c.cluster = cluster
	}
	return id, nil
}

func (j Job) formatResourceOptions() []string {
	options := []string{"--nodes=1", "--ntasks=1"}
	if j.Partition != "" {
		options = append(options, "--partition="+j.Partition)
	}
	if j.TimeLimit != "" {
		options = append(options, "--time="+j.TimeLimit)
	}
	if j.Threads > 0 {
		options = append(options, fmt.Sprintf("--cpus-per-task=%d", j.Threads))
	}
	if j.MemoryBytes > 0 {
		options = append(options, fmt.Sprintf("--mem=%dM", (j.MemoryBytes+1<<20-1)>>20))
	}
	return options
}

// formatLogOption returns the sbatch option for a log called pattern. Slurm expands % anywhere in the path.
func (j Job) formatLogOption(pattern string) string {
	return "--output=" + filepath.Join(strings.ReplaceAll(j.Directory, "%", "%%"), pattern+".log")
}

// formatScript returns a script that runs command, with the unquoted shellFlags after its subcommand.
// sbatch reads directives only up to the first command, so the user's text cannot form one.
func (j Job) formatScript(command []string, shellFlags string) string {
	return fmt.Sprintf("#!/bin/sh\nset -eu\ncd %s\nexec %s --threads=\"${SLURM_CPUS_ON_NODE:-1}\" %s %s\n",
		shell.Join(j.WorkingDirectory), shell.Join(command[:2]...), shellFlags, shell.Join(command[2:]...))
}

// formatRanges formats ascending numbers in the syntax of sbatch, as in "1-3,7".
func formatRanges(numbers []int) string {
	var ranges []string
	for len(numbers) > 0 {
		length := 1
		for length < len(numbers) && numbers[length] == numbers[0]+length {
			length++
		}
		text := strconv.Itoa(numbers[0])
		if length > 1 {
			text += "-" + strconv.Itoa(numbers[length-1])
		}
		ranges = append(ranges, text)
		numbers = numbers[length:]
	}
	return strings.Join(ranges, ",")
}

// runCommand returns the standard output of program. The error of a failed run includes its standard error.
func runCommand(ctx context.Context, program string, args ...string) (string, error) {
	output, err := exec.CommandContext(ctx, program, args...).Output()
	if exitErr, hasExited := errors.AsType[*exec.ExitError](err); hasExited {
		return "", fmt.Errorf("%s failed (%w): %s", program, err, bytes.TrimSpace(exitErr.Stderr))
	}
	return string(output), err
}
