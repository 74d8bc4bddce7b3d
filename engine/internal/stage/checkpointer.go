package stage

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/scratch"
	"github.com/zeebo/xxh3"
)

// Shard is part Index of Count equal parts of a stage. Index and Stage count from 1.
type Shard struct{ Index, Count, Stage int }

// Checkpointer stores and restores the chunks of one job. If it is nil, nothing is stored.
type Checkpointer struct {
	// Directory may be nil until the first chunk is stored. CreateDirectory is then called.
	Directory       *checkpoint.Directory
	CreateDirectory func(ctx context.Context) (*checkpoint.Directory, error)
	// Shard is zero in a process that completes the job.
	Shard Shard
	// A shard always stores chunks. Another job does so if ExpectedDuration,
	// or the time since StartTime, reaches MinDuration.
	StartTime                     time.Time
	ExpectedDuration, MinDuration time.Duration
	// Workers is the number of workers that emit or receive records.
	Workers int

	// CheckDiskSpace, if set, returns an error if there is no space for another chunk.
	CheckDiskSpace func() error
	// StartProgress receives the fraction of a stage that is about to be computed.
	StartProgress func(fraction float64)
	// OnEstimatesStored, if set, is called when a shard has all the estimates on which its stage depends.
	OnEstimatesStored func()
	event.Listener

	currentStage, estimateCount int
	// dependencies is the hash of the estimates so far.
	dependencies checkpoint.DependencyHash
	// isDisabled is set by a write error.
	isDisabled bool
}

// IsShard reports whether the process computes only one shard of its job. c may be nil.
func (c *Checkpointer) IsShard() bool { return c != nil && c.Shard.Count > 0 }

// hasOwnDirectory reports whether c.Directory is the checkpoint of this process, not a directory of shards.
func (c *Checkpointer) hasOwnDirectory() bool {
	return c.Directory != nil && c.Directory.ShardCount == 0
}

// listParts divides bounds of the current stage into its stored and missing parts.
func (c *Checkpointer) listParts(ctx context.Context, bounds checkpoint.Part) (stored, missing []checkpoint.Part, err error) {
	return c.Directory.ListParts(ctx, c.currentStage, bounds, c.dependencies, c.Workers)
}

// prepareToStore reports whether the next chunk should be stored, and if so ensures that c.Directory exists.
func (c *Checkpointer) prepareToStore(ctx context.Context) (shouldStore bool, err error) {
	isLong := max(c.ExpectedDuration, time.Since(c.StartTime)) >= c.MinDuration
	if c.isDisabled || !c.IsShard() && !c.hasOwnDirectory() && !isLong {
		return false, nil
	}
	if c.CheckDiskSpace != nil {
		err = c.CheckDiskSpace()
	}
	if c.Directory == nil && err == nil {
		var directory *checkpoint.Directory
		directory, err = c.CreateDirectory(ctx)
		if err == nil {
			c.Directory = directory
		}
	}
	return err == nil, c.handleWriteError(ctx, err)
}

// handleWriteError disables checkpoints after the write error err, and returns nil.
// It returns err itself in a shard, or if ctx is cancelled.
func (c *Checkpointer) handleWriteError(ctx context.Context, err error) error {
	if err == nil || c.IsShard() || ctx.Err() != nil {
		return err
	}
	c.Warnf("continuing without checkpoints: %v", err)
	c.isDisabled = true
	if c.hasOwnDirectory() && (errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)) {
		path := c.Directory.Path
		c.Directory = nil
		return checkpoint.Remove(path) // This frees space for the output.
	}
	return nil
}

// LoadOrEstimate returns the job's next estimate: the stored one, or else the result of estimate, which it stores.
// Estimates vary with the processor and the memory limit, and later chunks depend
// on them, so all processes of a job use the first one that was computed.
func LoadOrEstimate[T any](ctx context.Context, c *Checkpointer, estimate func() ([]T, error)) (values []T, err error) {
	if c == nil {
		return estimate()
	}
	c.estimateCount++
	name := fmt.Sprintf("estimate%d", c.estimateCount)
	if c.IsShard() {
		unlock, err := checkpoint.Lock(ctx, c.Directory.Path, name)
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	if c.Directory != nil && c.Directory.IsChunkValid(ctx, name, c.dependencies, 1) {
		_, err = c.Directory.ReadChunk(ctx, name, 1, func(_ int, batch []byte) error {
			values = append(values, scratch.Cast[T](batch)...)
			return nil
		})
	} else {
		values, err = estimate()
		if err == nil {
			err = c.storeEstimate(ctx, name, scratch.Cast[byte](values))
		}
	}
	c.dependencies = checkpoint.DependencyHash(xxh3.HashSeed(scratch.Cast[byte](values), uint64(c.dependencies)))
	return values, err
}

func (c *Checkpointer) storeEstimate(ctx context.Context, name string, data []byte) error {
	if shouldStore, err := c.prepareToStore(ctx); !shouldStore {
		return err
	}
	err := c.Directory.WriteChunk(ctx, name, c.dependencies, 1, func(add checkpoint.BatchFunc) error { return add(0, data) })
	return c.handleWriteError(ctx, err)
}

// LoadOrEstimateValue is LoadOrEstimate for a single value.
func LoadOrEstimateValue[T any](ctx context.Context, c *Checkpointer, estimate func() (T, error)) (value T, err error) {
	values, err := LoadOrEstimate(ctx, c, func() ([]T, error) {
		value, err := estimate()
		return []T{value}, err
	})
	if err != nil {
		return value, err
	}
	return values[0], nil
}
