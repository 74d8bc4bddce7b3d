// Package preservation measures how well the modules of a reference matrix hold in a test matrix,
// by the statistics of Langfelder, Luo, Oldham and Horvath (2011). docs/modules.md defines them.
//
// Under the null hypothesis, a module's reference genes are paired with as many random test genes. Each
// permutation draws one list of test genes, and a module of n genes takes its first n. Every module then has
// the null distribution of a complete shuffle, but only the largest module's correlations are computed.
package preservation

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/clustering/internal/expression"
	"github.com/corank/corank/internal/stats"
	"github.com/zeebo/xxh3"
)

// MinModuleSize is the smallest module whose statistics are all defined.
const MinModuleSize = 3

// maxBatchBytes limits the memory of the modules that are tested together, unless one alone exceeds it.
const maxBatchBytes = 32 << 20

// The tolerances of eigenvectors. That of a permutation is far below the sampling error of the null distribution.
const (
	observedTolerance    = 1e-10
	permutationTolerance = 1e-4
)

// The indexes of the matrices in an alignment.
const (
	referenceIndex = 0
	testIndex      = 1
)

// Config holds the parameters of a test.
type Config struct {
	PermutationCount int
	// MaxSize is the number of genes to which a larger module is subsampled.
	MaxSize  int
	IsSigned bool
	Seed     uint64
	event.Listener
}

// ComputeRequirement is the expression.Requirement of Run.
func (c Config) ComputeRequirement(shape expression.Shape, workerCount int) (memory, scratch int64) {
	const bytesPerScore = 1 << 10 // with its columns
	moduleBytes := c.computeModuleBytes(min(c.MaxSize, shape.SelectedCount))
	samplerBytes := 4 * int64(shape.SelectedCount)
	workerBytes := moduleBytes + samplerBytes + computeProductBytes(shape.SampleCount)
	scoreBytes := bytesPerScore * int64(shape.SelectedCount/MinModuleSize)
	// The garbage collector lets the heap grow to twice its live size.
	return 2*(max(maxBatchBytes, moduleBytes)+int64(workerCount)*workerBytes) + scoreBytes, 0
}

// computeModuleBytes returns the memory that a module of size genes holds during its test.
func (c Config) computeModuleBytes(size int) int64 {
	return 8 * (stats.CountPairs(size) + 4*int64(size) + statisticCount*int64(c.PermutationCount+1))
}

// module is a module under test.
type module struct {
	items     []int32
	score     *score
	reference network
	// draws holds the observed statistics, and then those of each permutation.
	draws []statistics
}

// worker holds the memory that one worker reuses.
type worker struct {
	sampler *stats.Sampler[int32]
	test    network
}

// job is the state of Run.
type job struct {
	Config
	alignment       *expression.Alignment
	reference, test *dataSet
	workers         []worker
}

// Run returns the columns of the result, with a row for each of modules. alignment has the reference and
// the test matrix. Each module is an ascending list of its items, and background lists those that permutations
// draw from. Apart from its ranks and its FDR, the row of a module does not depend on the other modules.
func Run(
	ctx context.Context, alignment *expression.Alignment, modules [][]int32, background []int32, config Config,
) (table.Batch, error) {
	j := &job{
		Config:    config,
		alignment: alignment,
		reference: newDataSet(alignment.Matrices[referenceIndex], config),
		test:      newDataSet(alignment.Matrices[testIndex], config),
		workers:   make([]worker, alignment.Matrices[testIndex].WorkerCount),
	}
	population := alignment.SelectGenes(testIndex, background)
	for i := range j.workers {
		j.workers[i].sampler = stats.NewSampler(population)
	}
	scores := make([]score, len(modules))
	var testable []module
	for i, items := range modules {
		scores[i] = newUndefinedScore(len(items))
		if len(items) >= MinModuleSize {
			testable = append(testable, module{items: j.subsample(items), score: &scores[i]})
		}
	}
	slices.SortFunc(testable, func(a, b module) int { return len(a.items) - len(b.items) })
	batches := j.splitIntoBatches(testable)
	for i, batch := range batches {
		err := j.testBatch(ctx, batch, func(fraction float64) {
			j.ReportProgress("permuting", (float64(i)+fraction)/float64(len(batches)))
		})
		if err != nil {
			return nil, err
		}
		clear(batch) // Frees the correlations and the draws.
	}
	rankScores(scores)
	return buildColumns(scores), nil
}

// subsample returns items, or else the MaxSize of them whose gene IDs have the lowest seeded hashes.
func (j *job) subsample(items []int32) []int32 {
	if len(items) <= j.MaxSize {
		return items
	}
	hashItem := func(item int32) uint64 {
		return xxh3.HashStringSeed(j.reference.GeneIDs[j.alignment.Genes[referenceIndex][item]], j.Seed)
	}
	byHash := slices.SortedStableFunc(slices.Values(items), func(a, b int32) int {
		return cmp.Compare(hashItem(a), hashItem(b))
	})
	return byHash[:j.MaxSize]
}

// splitIntoBatches divides modules into consecutive runs that fit maxBatchBytes.
func (j *job) splitIntoBatches(modules []module) (batches [][]module) {
	for len(modules) > 0 {
		count := 1
		byteCount := j.computeModuleBytes(len(modules[0].items))
		for ; count < len(modules); count++ {
			byteCount += j.computeModuleBytes(len(modules[count].items))
			if byteCount > maxBatchBytes {
				break
			}
		}
		batches = append(batches, modules[:count])
		modules = modules[count:]
	}
	return batches
}

// testBatch sets the scores of batch, which is in ascending order of size.
func (j *job) testBatch(ctx context.Context, batch []module, reportProgress func(fraction float64)) error {
	err := parallel.For(ctx, len(j.workers), len(batch), func(workerIndex, i int) error {
		return j.observe(ctx, &j.workers[workerIndex], &batch[i])
	})
	if err != nil {
		return err
	}
	err = parallel.For(ctx, len(j.workers), j.PermutationCount, func(workerIndex, permutation int) error {
		if workerIndex == 0 {
			reportProgress(float64(permutation) / float64(j.PermutationCount))
		}
		return j.permute(ctx, &j.workers[workerIndex], batch, permutation)
	})
	if err != nil {
		return err
	}
	return parallel.For(ctx, len(j.workers), len(batch), func(_, i int) error {
		batch[i].score.compareWithNull(batch[i].draws)
		return nil
	})
}

// observe sets the reference network of m and its observed statistics.
func (j *job) observe(ctx context.Context, w *worker, m *module) error {
	referenceGenes := j.alignment.SelectGenes(referenceIndex, m.items)
	if err := m.reference.load(ctx, j.reference, referenceGenes, observedTolerance); err != nil {
		return err
	}
	if err := m.reference.extend(ctx, len(m.items)); err != nil {
		return err
	}
	if err := w.test.load(ctx, j.test, j.alignment.SelectGenes(testIndex, m.items), observedTolerance); err != nil {
		return err
	}
	m.draws = make([]statistics, 1+j.PermutationCount)
	return m.recordDraw(ctx, 0, &w.test)
}

// permute records the 0-based permutation for each module of batch.
func (j *job) permute(ctx context.Context, w *worker, batch []module, permutation int) error {
	// Sampler.Draw makes a shorter sample a prefix of a longer one, so the batches do not affect the result.
	random := rand.New(rand.NewPCG(j.Seed, uint64(permutation)))
	genes := w.sampler.Draw(random, len(batch[len(batch)-1].items))
	if err := w.test.load(ctx, j.test, genes, permutationTolerance); err != nil {
		return err
	}
	for i := range batch {
		if err := batch[i].recordDraw(ctx, 1+permutation, &w.test); err != nil {
			return err
		}
	}
	return nil
}

// recordDraw sets m.draws[index] from the first genes of test.
func (m *module) recordDraw(ctx context.Context, index int, test *network) error {
	if err := test.extend(ctx, len(m.items)); err != nil {
		return err
	}
	m.draws[index] = compareNetworks(&m.reference, test)
	return nil
}
