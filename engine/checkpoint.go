package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/corank/corank/engine/internal/correlation"
	"github.com/corank/corank/engine/internal/stage"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/version"
)

const defaultCheckpointAfter = 2 * time.Minute

// The names of the stages that belong to no single measure.
const (
	valuesStage = "values"
	// edgesStage names every pass of edge selection.
	edgesStage = "edges"
)

func getCheckpointPath(outputPath string) string { return disk.ResolvePath(outputPath) + ".checkpoint" }

// listStages returns the names of the checkpointed passes of a build, in order.
func (o Options) listStages() []string {
	measure := o.getMeasure()
	switch {
	case measure.hasCheapTiles:
		return measure.stages
	case o.storesValues():
		return slices.Concat(measure.stages, []string{valuesStage})
	case o.Rank == CLR:
		return []string{edgesStage, edgesStage} // The background, then the scores.
	}
	return slices.Concat(measure.stages, []string{edgesStage})
}

// getCheckpointer returns the checkpointer for the pass called stageName, or nil if that pass is not checkpointed.
func (b *builder) getCheckpointer(stageName string) *stage.Checkpointer {
	if !slices.Contains(b.listStages(), stageName) {
		return nil
	}
	return b.checkpointer
}

// newCheckpointJob returns the identity of the job that builds the network of description.
func newCheckpointJob(description network.Description) checkpoint.Job {
	return checkpoint.Job{Version: version.Get(), Properties: []checkpoint.Property{
		checkpoint.NewProperty("input or normalisation", description.Input),
		checkpoint.NewProperty("cut", description.Cut),
		checkpoint.NewProperty("measure or parameter", description),
	}}
}

// workDirectoryOpener connects builder.checkpointer to the work directory of job.
type workDirectoryOpener func(ctx context.Context, job checkpoint.Job, source *correlation.Source) error

func (b *builder) newCheckpointer(geneCount, sampleCount int) *stage.Checkpointer {
	return &stage.Checkpointer{
		StartTime:        b.startTime,
		MinDuration:      cmp.Or(b.CheckpointAfter, defaultCheckpointAfter),
		ExpectedDuration: b.EstimateDuration(geneCount, sampleCount) / time.Duration(b.plan.Threads) * time.Duration(b.Threads),
		Workers:          b.plan.Threads,
		Listener:         b.Listener,
		StartProgress: func(fraction float64) {
			b.progress.restart()
			b.progress.scale = 1 / max(fraction, 1.0/checkpoint.UnitCount)
		},
	}
}

// newCheckpointOpener returns an opener that resumes from the checkpoint at path
// if that belongs to the job, and removes it if it belongs to another.
func (b *builder) newCheckpointOpener(path string) workDirectoryOpener {
	return func(ctx context.Context, job checkpoint.Job, _ *correlation.Source) error {
		b.checkpointer.CheckDiskSpace = func() error { return b.checkCheckpointSpace(filepath.Dir(path)) }
		b.checkpointer.CreateDirectory = func(ctx context.Context) (*checkpoint.Directory, error) {
			b.Infof("writing checkpoints to %s; if this is interrupted, run it again to resume", filepath.Base(path))
			return checkpoint.OpenOrCreate(ctx, path, job, true)
		}
		directory, err := checkpoint.Open(path)
		switch {
		case errors.Is(err, checkpoint.ErrNoJob):
			return nil
		case err == nil && directory.ShardCount > 0:
			return fmt.Errorf("%s holds shards, but the name is reserved for this output's checkpoints; merge them, or move it", path)
		case err == nil:
			err = directory.CheckJob(job)
		case errors.Is(err, disk.ErrCorrupt):
			// Each chunk holds its job's digest, so the job file can be rewritten safely.
			b.checkpointer.Directory, err = b.checkpointer.CreateDirectory(ctx)
			return err
		}
		if err != nil {
			b.Infof("discarding the checkpoint: %v", err)
			return checkpoint.Remove(path)
		}
		b.checkpointer.Directory = directory
		return nil
	}
}

// checkCheckpointSpace returns an error unless directory has 25% more free space than the build itself needs.
func (b *builder) checkCheckpointSpace(directory string) error {
	freeBytes, volume, err := disk.GetFreeSpace(directory)
	requiredBytes := b.plan.Output
	if _, scratchVolume, _ := disk.GetFreeSpace(b.TempDir); scratchVolume == volume {
		requiredBytes += b.plan.Scratch
	}
	if err == nil && freeBytes < requiredBytes+requiredBytes/4 {
		return fmt.Errorf("the build may need all the %s that %s has free", resource.FormatBytes(freeBytes), directory)
	}
	return err
}

// removeCheckpoint deletes the checkpoint at path, unless it holds shards. The output must be complete and still locked.
func (b *builder) removeCheckpoint(path string) {
	if directory, err := checkpoint.Open(path); err == nil && directory.ShardCount > 0 {
		return
	}
	if err := checkpoint.Remove(path); err != nil {
		b.Warnf("cannot remove the checkpoint, which is no longer needed: %v", err)
	}
}
