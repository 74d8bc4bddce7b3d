package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/option"
)

// IncompleteShard is a shard that must be run again.
type IncompleteShard struct {
	// Shard and Stage count from 1.
	Shard, Stage int
	// Cause is "missing", "incomplete", "corrupt" or "from another job".
	Cause string
}

// FindIncompleteShards verifies the chunks of the first stageCount stages, and
// returns the shards whose chunks do not cover their part, ordered by stage and shard.
func (d *Directory) FindIncompleteShards(ctx context.Context, stageCount, workerCount int) (shards []IncompleteShard, err error) {
	files, err := os.ReadDir(d.Path)
	for stage := 1; stage <= stageCount; stage++ {
		for shard := 1; shard <= d.ShardCount && err == nil; shard++ {
			cause := "missing"
			stored, missing := partitionByChunks(files, stage, All.Split(shard-1, d.ShardCount), func(name string) bool {
				_, verifyErr := d.verifyChunk(ctx, name, workerCount)
				switch {
				case errors.Is(verifyErr, disk.ErrCorrupt):
					cause = "corrupt"
				case IsJobMismatch(verifyErr):
					cause = "from another job"
				case verifyErr != nil:
					err = verifyErr
				}
				return verifyErr == nil
			})
			if cause == "missing" && len(stored) > 0 {
				cause = "incomplete"
			}
			if len(missing) > 0 {
				shards = append(shards, IncompleteShard{Shard: shard, Stage: stage, Cause: cause})
			}
		}
	}
	return shards, err
}

// CheckComplete returns an error that lists every incomplete shard of the first stageCount stages.
func (d *Directory) CheckComplete(ctx context.Context, stageCount, workerCount int) error {
	shards, err := d.FindIncompleteShards(ctx, stageCount, workerCount)
	if err != nil || len(shards) == 0 {
		return err
	}
	var clauses []string
	for len(shards) > 0 {
		first := shards[0]
		runLength := 1
		for runLength < len(shards) && shards[runLength] == (IncompleteShard{first.Shard + runLength, first.Stage, first.Cause}) {
			runLength++
		}
		shards = shards[runLength:]
		subject := fmt.Sprintf("shard %d/%d", first.Shard, d.ShardCount)
		verb := "is"
		if runLength > 1 {
			subject = fmt.Sprintf("shards %d/%d to %d/%[2]d", first.Shard, d.ShardCount, first.Shard+runLength-1)
			verb = "are"
		}
		if d.StageCount > 1 {
			subject += fmt.Sprintf(" of stage %d", first.Stage)
		}
		clauses = append(clauses, subject+" "+verb+" "+first.Cause)
	}
	return option.Errorf("%s: %s; build each with {Shard}, then try again", d.Path, strings.Join(clauses, ", "))
}
