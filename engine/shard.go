package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/corank/corank/engine/internal/correlation"
	"github.com/corank/corank/engine/internal/selection"
	"github.com/corank/corank/engine/internal/stage"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/internal/version"
)

// Shard is part Index of Count equal parts of one stage of a build. Index counts from 1.
type Shard struct {
	Index, Count int
	// Stage is in [1, Options.StageCount], and 1 by default. All shards of a stage must finish before any of the next starts.
	Stage int
	// Request, if set, is recorded for the merge. Shards with the same request digest may skip reading the matrix.
	Request checkpoint.Request
}

// StageCount returns the number of rounds of shards in a build: 1, or 2 if it needs a global result halfway.
func (o Options) StageCount() int { return len(o.withDefaults().listStages()) }

func (s Shard) check(options Options) error {
	if s.Count > checkpoint.MaxShardCount || s.Index < 1 || s.Index > s.Count {
		return option.Errorf("{Shard} must be I/N with 1 ≤ I ≤ N ≤ %d, got %d/%d", checkpoint.MaxShardCount, s.Index, s.Count)
	}
	if stageCount := options.StageCount(); s.Stage < 0 || s.Stage > stageCount {
		return option.Errorf("{Stage} must be at most %d for this measure and rank, got %d", stageCount, s.Stage)
	}
	return nil
}

// BuildShard computes one shard of a build into workDirectory, which all its shards share. Shards may
// run in any order or concurrently, with any limits and kernels. A shard that is run again computes
// only its missing or corrupt chunks. options.Force allows it to remove the chunks of another job.
//
// It calls openMatrix at most once, and closes the reader.
func BuildShard(
	ctx context.Context,
	openMatrix func() (*matrix.Reader, error),
	workDirectory string,
	shard Shard,
	options Options,
) (err error) {
	defer parallel.Recover(&err)
	if err := cmp.Or(options.Check(), shard.check(options)); err != nil {
		return err
	}
	options = options.withDefaults()
	options.Limits = options.WithDefaults(disk.GetParentDirectory(workDirectory))
	shard.Stage = max(1, shard.Stage)
	if shard.Stage > 1 {
		options.Force = false // A later stage must not remove the chunks on which it depends.
		directory, err := checkpoint.Open(workDirectory)
		if err != nil {
			return err
		}
		if err := directory.CheckComplete(ctx, shard.Stage-1, options.Threads); err != nil {
			return err
		}
	}
	err = shardJob{Shard: shard, workDirectory: workDirectory, options: options, openMatrix: openMatrix}.run(ctx)
	switch {
	case errors.Is(err, stage.ErrShardDone):
		return nil
	case checkpoint.IsJobMismatch(err):
		return option.Errorf("%w; give every shard the same matrix and options, or restart with {Force} or a new directory", err)
	}
	return cmp.Or(err, errors.New("internal error: the build never reached the shard's stage"))
}

// shardJob holds the arguments of BuildShard.
type shardJob struct {
	Shard
	workDirectory string
	options       Options
	openMatrix    func() (*matrix.Reader, error)
}

// run builds until stage.Run returns stage.ErrShardDone.
//
// Reading and packing a matrix can take as long as a shard's part of a screen.
// The first shard therefore stores the packed genes, while the others wait for them.
func (s shardJob) run(ctx context.Context) error {
	if err := checkpoint.Prepare(s.workDirectory); err != nil {
		return err
	}
	if !s.sharesPackedGenes() {
		return s.runFromMatrix(ctx, nil)
	}
	unlock, err := checkpoint.Lock(ctx, s.workDirectory, s.getPackedChunkName())
	if err != nil {
		return err
	}
	defer unlock()
	if directory, err := checkpoint.Open(s.workDirectory); err == nil && directory.HasChunkFile(s.getPackedChunkName()) {
		unlock()
		err := s.runFromPackedGenes(ctx, directory)
		if !errors.Is(err, correlation.ErrNeedsMatrix) && !errors.Is(err, disk.ErrCorrupt) && !checkpoint.IsJobMismatch(err) {
			return err
		}
	}
	return s.runFromMatrix(ctx, unlock)
}

func (s shardJob) sharesPackedGenes() bool {
	return s.options.usesScreen() && s.options.Probes == nil && s.Request.Digest != ""
}

// getPackedChunkName returns the name of the chunk of packed genes, whose layout depends on the kernel.
func (s shardJob) getPackedChunkName() string {
	kernels, _ := kernel.Lookup(s.options.Kernel)
	return "genes-" + kernels.Name
}

func (s shardJob) getStageShard() stage.Shard {
	return stage.Shard{Index: s.Index, Count: s.Count, Stage: s.Stage}
}

// runFromMatrix runs the shard. It calls onShared, if set, once other shards can start from the chunks that it has stored.
func (s shardJob) runFromMatrix(ctx context.Context, onShared func()) error {
	b := newBuilder(s.options)
	b.openWorkDirectory = func(ctx context.Context, job checkpoint.Job, source *correlation.Source) error {
		job.ShardCount = s.Count
		job.StageCount = b.StageCount()
		job.Request = s.Request
		directory, err := checkpoint.OpenOrCreate(ctx, s.workDirectory, job, b.Force)
		if err != nil {
			return err
		}
		b.checkpointer.Directory = directory
		b.checkpointer.Shard = s.getStageShard()
		b.checkpointer.OnEstimatesStored = onShared
		if !s.sharesPackedGenes() || directory.IsChunkValid(ctx, s.getPackedChunkName(), 0, b.plan.Threads) {
			return nil
		}
		return directory.WriteChunk(ctx, s.getPackedChunkName(), 0, 1, func(add checkpoint.BatchFunc) error {
			return source.Save(func(batch []byte) error { return add(0, batch) })
		})
	}
	reader, err := s.openMatrix()
	if err != nil {
		return err
	}
	defer reader.Close()
	b.Options = b.adaptToJoint(reader.Joint)
	if err := b.CheckMatrix(reader.Name(), len(reader.Samples), 0); err != nil {
		return err
	}
	m, err := b.loadMatrix(ctx, reader, disk.GetParentDirectory(s.workDirectory))
	if err != nil {
		return err
	}
	defer m.Close()
	b.pool = scratch.NewPool(ctx, b.TempDir, b.plan.poolBytes, selection.BucketCount(len(m.Genes)))
	defer b.pool.Close()
	_, err = b.computeEdges(ctx, m, nil)
	return err
}

// runFromPackedGenes runs the shard without the matrix, or returns correlation.ErrNeedsMatrix.
func (s shardJob) runFromPackedGenes(ctx context.Context, directory *checkpoint.Directory) error {
	if !directory.MatchesRequest(version.Get(), s.Count, s.Request) {
		return correlation.ErrNeedsMatrix
	}
	b := newBuilder(s.options)
	configure := func(geneCount, sampleCount int) (config correlation.Config, err error) {
		shape := matrixShape{geneIDs: make([]string, geneCount), sampleCount: sampleCount, isSpilled: true}
		b.plan, err = b.planBuild(shape, disk.GetParentDirectory(s.workDirectory))
		return b.newSourceConfig(sampleCount), err
	}
	source, err := correlation.Restore(ctx, checkpoint.All.Split(s.Index-1, s.Count), configure, func(visit func([]byte) error) error {
		_, err := directory.ReadChunk(ctx, s.getPackedChunkName(), 1, func(_ int, batch []byte) error { return visit(batch) })
		return err
	})
	if err != nil {
		return err
	}
	defer source.Close()
	b.geneIndexes = source.GeneIndexes
	b.valueBound = source.Bound()
	b.checkpointer = b.newCheckpointer(len(source.GeneIndexes), b.plan.Samples)
	b.checkpointer.Directory = directory
	b.checkpointer.Shard = s.getStageShard()
	// A shard receives no records from its stage, so the pool and the sink stay empty.
	b.pool = scratch.NewPool(ctx, b.TempDir, 0, 1)
	defer b.pool.Close()
	job := b.newSelectionJob(source.Universe())
	job.Source = source
	_, err = selection.Run(ctx, job, netfile.NewCollector(b.pool, b.plan.Threads, 0))
	return err
}

// Merge is BuildFrom with the chunks that shards have stored in workDirectory, and gives the same bytes. reader
// and options must be those of the shards. The error lists every shard that is missing, corrupt or from another job.
func Merge(ctx context.Context, reader *matrix.Reader, workDirectory, outputPath string, options Options) (*network.Manifest, error) {
	shards, err := checkpoint.Open(workDirectory)
	if err != nil {
		reader.Close()
		return nil, err
	}
	return buildNetwork(ctx, reader, outputPath, options, shards)
}

// newMergeOpener returns an opener that reads the chunks in shards, if they belong to the job.
func (b *builder) newMergeOpener(shards *checkpoint.Directory, matrixName string) workDirectoryOpener {
	return func(_ context.Context, job checkpoint.Job, _ *correlation.Source) error {
		job.ShardCount = shards.ShardCount
		if err := shards.CheckJob(job); err != nil {
			return option.Errorf(
				"%w; merge with the same corank and the same %s as the shards had, or run them again with {Force}",
				err,
				matrixName,
			)
		}
		b.checkpointer.Directory = shards
		return nil
	}
}
