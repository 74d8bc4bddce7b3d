package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/corank/corank/engine/internal/stage"
	"github.com/corank/corank/engine/internal/symmetric"
	"github.com/corank/corank/engine/internal/tom"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/version"
	"github.com/zeebo/xxh3"
)

// Null is a permutation scheme for the null distribution of a measure (Yu et al. 2018).
// Each permutation shuffles every gene's values across the samples. A cut-off
// is a percentile of the resulting values, averaged over the permutations.
type Null struct {
	// Permutations is in [1, 10000].
	Permutations int
	// Percentile is in [90, 100).
	Percentile float64
	Seed       uint64
}

func (n Null) check() error {
	const maxPermutations = 10_000
	if n.Permutations < 1 || n.Permutations > maxPermutations {
		return option.Errorf("{Permutations} must be in [1, %d], got %d", maxPermutations, n.Permutations)
	}
	if !(n.Percentile >= 90 && n.Percentile < 100) {
		return option.Errorf("{Percentile} must be at least 90 and below 100, such as 99.99; got %v", n.Percentile)
	}
	return nil
}

// A permutation samples at least minSampledGenes genes, and enough that about minTailPairs of their pairs exceed the percentile.
const (
	minSampledGenes = 1500
	minTailPairs    = 100
)

// countSampledGenes returns the number of genes, out of geneCount, whose pairs a permutation computes.
func (n Null) countSampledGenes(geneCount int) int {
	return int(min(float64(geneCount), max(minSampledGenes, math.Ceil(math.Sqrt(2*minTailPairs/n.getTailFraction())))))
}

func (n Null) getTailFraction() float64 { return 1 - n.Percentile/100 }

// EstimateDuration returns the approximate run time of ComputeCutoffs for geneCount genes and sampleCount samples.
func (n Null) EstimateDuration(options Options, geneCount, sampleCount int) time.Duration {
	sampledFraction := float64(n.countSampledGenes(geneCount)) / float64(geneCount)
	allPairs := Options{Measure: Partial, Rank: Unranked, Cutoffs: &Cutoffs{}, Limits: options.Limits, Kernel: options.Kernel}
	perPermutation := min(1, 2*sampledFraction) * float64(allPairs.EstimateDuration(geneCount, sampleCount))
	if options.Measure == TOM {
		perPermutation += sampledFraction * sampledFraction * float64(options.EstimateDuration(geneCount, sampleCount))
	}
	return time.Duration(min(math.MaxInt64/64, perPermutation*float64(n.Permutations)))
}

// ComputeCutoffs reads and closes reader, and returns the cut-offs of its matrix for TOM or Partial. Positive and
// negative values have separate cut-offs, which are ±1 if there are no such values. The matrix is not normalised.
// options must set the Power or Shrinkage of the real data, so that both sets of values have one scale.
//
// In a large matrix, each permutation samples genes at random. It computes the exact
// overlaps among them, or their partial correlations with all genes.
func (n Null) ComputeCutoffs(ctx context.Context, reader *matrix.Reader, options Options) (*Cutoffs, error) {
	return n.ResumeCutoffs(ctx, reader, "", options)
}

// ResumeCutoffs is ComputeCutoffs with a checkpoint in the directory checkpointPath, which the caller
// deletes. It reuses the permutations that the same job has stored there. It stores each further one,
// if the job takes at least options.CheckpointAfter, by default 10 seconds. An empty checkpointPath stores none.
func (n Null) ResumeCutoffs(
	ctx context.Context, reader *matrix.Reader, checkpointPath string, options Options,
) (cutoffs *Cutoffs, err error) {
	defer parallel.Recover(&err)
	defer reader.Close()
	if (options.Measure != TOM || options.Power == 0) && (options.Measure != Partial || options.Shrinkage == 0) {
		return nil, option.Errorf("permutation cut-offs require {Measure tom} with {Power}, or {Measure partial} with {Shrinkage}")
	}
	if err := n.check(); err != nil {
		return nil, err
	}
	limits := options.WithDefaults("")
	m, err := workmatrix.Load(ctx, reader, getMaxResidentBytes(limits.Memory)/2, limits.TempDir)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	reader.Close()

	p := &permuter{Null: n, matrix: m, options: options}
	p.options.Normalize = normalize.Recipe{Steps: []string{normalize.None}}
	p.options.Listener = Listener{}
	reservedBytes := p.allocateMemory(limits)
	checkpointer, err := p.openCheckpoint(ctx, checkpointPath, options)
	if err != nil {
		return nil, err
	}
	var above, below runningMean
	for permutation := range n.Permutations {
		options.ReportProgress("permuting", float64(permutation)/float64(n.Permutations))
		percentiles, err := stage.LoadOrEstimateValue(ctx, checkpointer, func() (percentiles [2]float64, err error) {
			tails, err := p.computeTails(ctx, permutation)
			if err != nil {
				return percentiles, err
			}
			for sign := range tails {
				percentiles[sign] = tails[sign].computePercentile(n.Percentile)
			}
			return percentiles, nil
		})
		if memoryErr, found := errors.AsType[*MemoryError](err); found {
			// With a higher limit, the matrix may become resident.
			memoryErr.Limit = limits.Memory
			memoryErr.Required += reservedBytes + 8*int64(len(m.Genes)*m.Stride()) - m.ResidentBytes()
		}
		if err != nil {
			return nil, err
		}
		above.add(percentiles[positiveTail])
		below.add(percentiles[negativeTail])
	}
	return &Cutoffs{Above: above.getOr(1), Below: -below.getOr(1), Null: n}, nil
}

// runningMean is the mean of the added values that are not NaN.
type runningMean struct{ sum, count float64 }

func (m *runningMean) add(value float64) {
	if !math.IsNaN(value) {
		m.sum += value
		m.count++
	}
}

// getOr returns the mean, or fallback if there are no values.
func (m *runningMean) getOr(fallback float64) float64 {
	if m.count == 0 {
		return fallback
	}
	return m.sum / m.count
}

// permuter computes the measure on permutations of one matrix.
type permuter struct {
	Null
	matrix  *workmatrix.Matrix
	options Options
	// isAdjacencyResident reports that the adjacency rows of the sampled genes stay in memory.
	isAdjacencyResident bool
	tailCapacity        int
}

// openCheckpoint returns the checkpointer of the permutations in the directory at path, or nil if path is empty.
// The permutation count is not part of the job's identity, because no permutation depends on it.
func (p *permuter) openCheckpoint(ctx context.Context, path string, options Options) (*stage.Checkpointer, error) {
	const defaultMinDuration = 10 * time.Second
	if path == "" {
		return nil, nil
	}
	digest, err := workmatrix.ComputeDigest(ctx, p.matrix, p.options.Threads)
	if err != nil {
		return nil, err
	}
	parameters := []any{
		options.Measure, options.Power, options.Signed, options.KeepSign, correlationParameter.getValue(options),
		options.Shrinkage, options.MinOverlap,
	}
	job := checkpoint.Job{Version: version.Get(), Properties: []checkpoint.Property{
		checkpoint.NewProperty("input", digest),
		checkpoint.NewProperty("measure or parameter", parameters),
		checkpoint.NewProperty("percentile or seed", []any{p.Percentile, p.Seed}),
	}}
	checkpointer := &stage.Checkpointer{
		CreateDirectory: func(ctx context.Context) (*checkpoint.Directory, error) {
			return checkpoint.OpenOrCreate(ctx, path, job, true)
		},
		StartTime:        time.Now(),
		ExpectedDuration: p.EstimateDuration(options, len(p.matrix.Genes), len(p.matrix.Samples)),
		MinDuration:      cmp.Or(options.CheckpointAfter, defaultMinDuration),
		Workers:          1,
		Listener:         options.Listener,
	}
	// CreateDirectory replaces a directory that is corrupt or belongs to another job.
	if directory, err := checkpoint.Open(path); err == nil && directory.CheckJob(job) == nil {
		options.Infof("resuming the permutations from %s", path)
		checkpointer.Directory = directory
	}
	return checkpointer, nil
}

// allocateMemory sets p.options.Limits to what the matrix, the tails and the
// adjacency leave of limits. It returns the size of the first two.
func (p *permuter) allocateMemory(limits Limits) (reservedBytes int64) {
	geneCount := len(p.matrix.Genes)
	sampledCount := p.countSampledGenes(geneCount)
	p.tailCapacity = 2 + int(math.Ceil(p.getTailFraction()*float64(sampledCount)*float64(geneCount)))
	reservedBytes = p.matrix.ResidentBytes() + 64*int64(p.tailCapacity) + 300*int64(geneCount)
	limits.Memory = max(1, limits.Memory-reservedBytes)
	adjacencyBytes := symmetric.Bytes(geneCount) / int64(geneCount) * int64(sampledCount)
	p.isAdjacencyResident = p.options.Measure == TOM && adjacencyBytes < limits.Memory/4
	if p.isAdjacencyResident {
		limits.Memory -= adjacencyBytes
	}
	p.options.Limits = limits
	return reservedBytes
}

// openPermutation returns the permutation of the matrix with the given index. It depends on the names of genes
// and samples, not on their order. Its genes have random IDs, so that any prefix of them is a uniform sample.
func (p *permuter) openPermutation(permutation int) (*matrix.Reader, error) {
	m := p.matrix
	sampleOrder := make([]int, len(m.Samples))
	for i := range sampleOrder {
		sampleOrder[i] = i
	}
	slices.SortFunc(sampleOrder, func(a, b int) int { return strings.Compare(m.Samples[a], m.Samples[b]) })
	seeds := make([]xxh3.Uint128, len(m.Genes))
	randomIDs := make([]string, len(m.Genes))
	for gene, id := range m.Genes {
		seeds[gene] = xxh3.HashString128(fmt.Sprintf("%d\t%d\t%s", p.Seed, permutation, id))
		randomIDs[gene] = fmt.Sprintf("%016x%016x", seeds[gene].Hi, seeds[gene].Lo)
	}
	reader, err := matrix.Generate(matrix.Header{Samples: m.Samples}, randomIDs, p.options.Threads, func(gene int, row []float64) error {
		values, err := m.Row(gene, make([]float64, m.Stride()))
		if err != nil {
			return err
		}
		for i, sample := range sampleOrder {
			row[i] = values[sample]
		}
		random := rand.New(rand.NewPCG(seeds[gene].Hi, seeds[gene].Lo))
		random.Shuffle(len(sampleOrder), func(a, b int) { row[a], row[b] = row[b], row[a] })
		return nil
	})
	if err == nil {
		reader.Path = m.Name
	}
	return reader, err
}

// computeTails returns the tails of the measure's values in the permutation with the given index.
func (p *permuter) computeTails(ctx context.Context, permutation int) (*signedTails, error) {
	reader, err := p.openPermutation(permutation)
	if err != nil {
		return nil, err
	}
	rows, err := OpenRows(ctx, reader, p.options)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	input := rows.builder.newTileInput(rows.source)
	sampled := linalg.RowBlock{To: p.countSampledGenes(len(input.geneIDs))}
	if input.Measure == TOM {
		return p.computeOverlapTails(ctx, input, sampled)
	}
	tails := &signedTails{{capacity: p.tailCapacity}, {capacity: p.tailCapacity}}
	return tails, rows.source.Tiles(input.newLinalgConfig(""))(ctx, sampled, tails.addTile)
}

// computeOverlapTails returns the tails of the topological overlaps among the sampled genes of input.
func (p *permuter) computeOverlapTails(ctx context.Context, input tileInput, sampled linalg.RowBlock) (*signedTails, error) {
	config := input.newLinalgConfig("")
	geneCount := len(input.geneIDs)
	adjacencyTiles := newWeightedNetwork(input).Adjacency(input.Power)
	adjacency, err := symmetric.FillRows(ctx, sampled.To, geneCount, config.Workers, p.isAdjacencyResident, input.TempDir, adjacencyTiles)
	if err != nil {
		return nil, err
	}
	defer adjacency.Close()
	overlap, err := tom.NewOverlap(ctx, adjacency, config)
	if err != nil {
		return nil, err
	}
	// Permuted genes are not similar, so any order serves.
	screen, err := overlap.NewScreen(ctx, tom.ListGenes(geneCount))
	if err != nil {
		return nil, err
	}
	defer screen.Close()
	pairCount := countPairs(sampled.To)
	tails := &signedTails{positiveTail: {capacity: 2 + int(math.Ceil(p.getTailFraction()*float64(pairCount)))}}
	err = screen.TilesAbove(tails[positiveTail].getThreshold)(ctx, sampled, tails.addTile)
	tails[positiveTail].count = pairCount // This includes the pairs that the screen omitted.
	return tails, err
}
