// Package stage runs the expensive stages of a job in chunks, and stores them in a work
// directory. The same mechanism serves checkpoints and shards: a shard computes its part
// of one stage, and a build reads the chunks that exist and computes the rest.
//
// Stages are numbered in the order in which a job runs them. Records are stored
// in their memory layout, so they must not contain pointers.
package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/scratch"
)

// ErrShardDone ends the job of a shard that has stored its part.
var ErrShardDone = errors.New("the shard is done")

// EmitFunc receives a batch of records, which it may modify and which is valid during
// the call. Calls with different values of worker may run concurrently.
type EmitFunc[T any] func(worker int, records []T) error

// Stage is work that can be divided at any point.
type Stage[T any] struct {
	// TaskCount is the approximate number of tasks that the workers share. Alternatively,
	// RoundCount is the number of steps that each occupy all workers.
	TaskCount, RoundCount int
	// CostFraction is the stage's fraction of the job's run time. The default is 1.
	CostFraction float64
	// Compute emits the records of part.
	Compute func(ctx context.Context, part checkpoint.Part, emit EmitFunc[T]) error
	// Consume receives the records of every part, computed or stored, in any order.
	Consume EmitFunc[T]
}

// Run runs s as the next stage of c's job. In a shard of that stage, it passes
// no records to s.Consume, and returns ErrShardDone.
func Run[T any](ctx context.Context, c *Checkpointer, s Stage[T]) error {
	if c == nil {
		return s.Compute(ctx, checkpoint.All, s.Consume)
	}
	c.currentStage++
	if c.currentStage == c.Shard.Stage {
		return s.runShard(ctx, c)
	}
	if c.Directory == nil {
		return s.computeParts(ctx, c, []checkpoint.Part{checkpoint.All})
	}
	isSharded := c.currentStage <= c.Directory.StageCount
	shardCount := 1
	if isSharded {
		shardCount = c.Directory.ShardCount
	}
	var allMissing []checkpoint.Part
	for shard := range shardCount {
		stored, missing, err := c.listParts(ctx, checkpoint.All.Split(shard, shardCount))
		if err != nil {
			return err
		}
		allMissing = append(allMissing, missing...)
		if len(stored) > 0 && c.Directory.ShardCount == 0 {
			c.Infof("resuming from %s, which holds %.0f%% of stage %d", c.Directory.Path, 100*(1-sumFractions(missing)), c.currentStage)
		} else if len(missing) > 0 && isSharded {
			c.Infof("computing shard %d/%d again: the estimates that it used have been replaced", shard+1, shardCount)
		}
		for _, part := range stored {
			_, err := c.Directory.ReadChunk(ctx, part.FormatChunkName(c.currentStage), c.Workers, func(worker int, batch []byte) error {
				return s.Consume(worker, scratch.Cast[T](batch))
			})
			if err != nil {
				return err
			}
		}
	}
	return s.computeParts(ctx, c, allMissing)
}

// runShard computes and stores the missing chunks of c.Shard, and returns ErrShardDone on success.
func (s Stage[T]) runShard(ctx context.Context, c *Checkpointer) error {
	if c.OnEstimatesStored != nil {
		c.OnEstimatesStored()
	}
	unlock, err := checkpoint.Lock(ctx, c.Directory.Path, fmt.Sprintf("shard%d", c.Shard.Index))
	if err != nil {
		return err
	}
	defer unlock()
	_, missing, err := c.listParts(ctx, checkpoint.All.Split(c.Shard.Index-1, c.Shard.Count))
	if err != nil {
		return err
	}
	s.Consume = func(int, []T) error { return nil }
	return cmp.Or(s.computeParts(ctx, c, missing), ErrShardDone)
}

func sumFractions(parts []checkpoint.Part) (sum float64) {
	for _, part := range parts {
		sum += part.Fraction()
	}
	return sum
}

// computeParts splits each of parts into chunks, and computes them in order.
func (s Stage[T]) computeParts(ctx context.Context, c *Checkpointer, parts []checkpoint.Part) error {
	c.StartProgress(sumFractions(parts))
	defer c.StartProgress(1)
	for _, part := range parts {
		chunkCount := max(1, int(s.chooseChunkCount(c)*part.Fraction()))
		for i := range chunkCount {
			if err := s.computeChunk(ctx, c, part.Split(i, chunkCount), part.To); err != nil {
				return err
			}
		}
	}
	return nil
}

// chooseChunkCount returns the number of chunks for the complete stage, so that each takes about half of c.MinDuration.
func (s Stage[T]) chooseChunkCount(c *Checkpointer) float64 {
	const minChunkCount, maxChunkCount, minItemsPerWorker = 8, 1024, 4
	chunkCount := 2 * cmp.Or(s.CostFraction, 1) * float64(c.ExpectedDuration) / float64(c.MinDuration)
	if chunkCount < 0.5 {
		return 1
	}
	// A job that exceeds its estimate can enable checkpoints between any two chunks.
	return max(minChunkCount, min(chunkCount, float64(s.RoundCount+s.TaskCount/(minItemsPerWorker*c.Workers)), maxChunkCount))
}

// computeChunk computes part, and stores it if checkpoints are enabled. It first removes stale
// chunks from part.From to the unit missingEnd. A write error is fatal only in a shard.
func (s Stage[T]) computeChunk(ctx context.Context, c *Checkpointer, part checkpoint.Part, missingEnd int) error {
	shouldStore, err := c.prepareToStore(ctx)
	if err != nil {
		return err
	}
	if !shouldStore {
		return s.Compute(ctx, part, s.Consume)
	}
	if err := c.Directory.RemoveChunks(c.currentStage, checkpoint.Part{From: part.From, To: missingEnd}); err != nil {
		return err
	}
	var isComputed bool
	var computeErr error
	var writeErr atomic.Pointer[error]
	err = c.Directory.WriteChunk(
		ctx,
		part.FormatChunkName(c.currentStage),
		c.dependencies,
		c.Workers,
		func(add checkpoint.BatchFunc) error {
			isComputed = true
			computeErr = s.Compute(ctx, part, func(worker int, records []T) error {
				if len(records) > 0 && writeErr.Load() == nil {
					if err := add(worker, scratch.Cast[byte](records)); err != nil {
						if c.IsShard() {
							return err
						}
						writeErr.Store(new(err))
					}
				}
				return s.Consume(worker, records)
			})
			if err := writeErr.Load(); err != nil {
				return *err
			}
			return computeErr
		},
	)
	if computeErr != nil {
		return computeErr
	}
	if err := c.handleWriteError(ctx, err); err != nil || isComputed {
		return err
	}
	return s.Compute(ctx, part, s.Consume)
}
