package preprocess

import (
	"context"
	"fmt"
	"math"
	"math/bits"
	"sync/atomic"

	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/scratch"
)

func init() {
	register(Step{
		Name:        "redundant-samples",
		Group:       sampleFilterGroup,
		Summary:     "drop samples that reach that r with over three others",
		Description: "removal of samples that reach a correlation of $ with more than three others",
		Citations:   []string{"mutwil"},
		parameter:   newRangeParameter("0.95", 0, 1, "a correlation from 0 to 1"),
		run:         (*job).dropRedundantSamples,
	})
}

// dropRedundantSamples repeatedly drops the sample whose correlation reaches arg with the most
// other samples, until none reaches it with more than three (Mutwil et al. 2010). Ties go to the
// last sample.
func (j *job) dropRedundantSamples(arg argument) error {
	const maxSimilarSamples = 3
	if err := j.requireComplete(); err != nil {
		return err
	}
	similar, err := j.findSimilarSamples(arg.number)
	if err != nil {
		return err
	}
	degrees := make([]int, len(j.matrix.Samples))
	reasons := make([]string, len(j.matrix.Samples))
	for sample := range degrees {
		for _, word := range similar.getRow(sample) {
			degrees[sample] += bits.OnesCount64(word)
		}
	}
	for j.ctx.Err() == nil {
		maxDegreeSample := 0
		for sample, degree := range degrees {
			if degree >= degrees[maxDegreeSample] {
				maxDegreeSample = sample
			}
		}
		if degrees[maxDegreeSample] <= maxSimilarSamples {
			break
		}
		reasons[maxDegreeSample] = fmt.Sprintf("r reaches %v with %d other samples", arg.number, degrees[maxDegreeSample])
		degrees[maxDegreeSample] = 0
		for w, word := range similar.getRow(maxDegreeSample) {
			for ; word != 0; word &= word - 1 {
				degrees[64*w+bits.TrailingZeros64(word)]--
			}
		}
	}
	if err := j.ctx.Err(); err != nil {
		return err
	}
	return j.dropSamples(reasons)
}

// samplePairs has a bit for each ordered pair of samples.
type samplePairs struct {
	words       []uint64
	wordsPerRow int
}

func (p samplePairs) getRow(sample int) []uint64 {
	return p.words[sample*p.wordsPerRow:][:p.wordsPerRow]
}

// setPair sets the bits of (a, b) and (b, a). It is safe for concurrent use.
func (p samplePairs) setPair(a, b int) {
	atomic.OrUint64(&p.getRow(a)[b/64], 1<<(b%64))
	atomic.OrUint64(&p.getRow(b)[a/64], 1<<(a%64))
}

// findSimilarSamples returns the pairs of samples whose Pearson correlation is at least minimum.
func (j *job) findSimilarSamples(minimum float64) (similar samplePairs, err error) {
	const rounding = 1e-12
	n := len(j.matrix.Samples)
	similar.wordsPerRow = (n + 63) / 64
	size := 8 * int64(n) * int64(similar.wordsPerRow)
	if j.getBlockBytes()/2 < size && size > 1<<20 {
		return similar, j.errorf("needs %s for the pairs of %d samples; raise {Memory} by at least %s",
			resource.FormatBytes(size), n, resource.FormatBytes(8*size-4*j.getBlockBytes()))
	}
	similar.words = scratch.Make[uint64](&j.arena, n*similar.wordsPerRow)
	return similar, j.correlateSamples(j.getBlockBytes()-size, minimum-rounding, func(a, b int, _ float64) { similar.setPair(a, b) })
}

// RedundancyWeights returns Obayashi and Kinoshita's (2009) weight for each
// sample: 1/√J, where J sums max(0, (r − 0.4)/0.6) over its correlations with
// all samples, itself included. The values should be centred in each experiment.
func RedundancyWeights(ctx context.Context, m *workmatrix.Matrix, options Options) ([]float64, error) {
	const threshold, units = 0.4, 1 << 40 // Fixed-point sums do not depend on their order.
	j := newJob(ctx, m, Recipe{}, options)
	j.beginStep("weighting samples")
	defer j.arena.Free()
	sums := make([]atomic.Int64, len(m.Samples))
	err := j.correlateSamples(j.getBlockBytes(), threshold, func(a, b int, r float64) {
		similarity := int64((r - threshold) / (1 - threshold) * units)
		sums[a].Add(similarity)
		sums[b].Add(similarity)
	})
	weights := make([]float64, len(sums))
	for sample := range weights {
		weights[sample] = 1 / math.Sqrt(float64(units+sums[sample].Load())/units)
	}
	return weights, err
}

// correlateSamples calls visit, in parallel, on each pair of samples a < b whose Pearson
// correlation r is at least minimum. It uses at most byteCount of memory.
func (j *job) correlateSamples(byteCount int64, minimum float64, visit func(a, b int, r float64)) error {
	genes := j.matrix.RetainedGenes()
	n := len(j.matrix.Samples)
	means, deviations, err := j.computeSampleMoments()
	if err != nil {
		return err
	}
	read := func(block *workmatrix.Columns, first int) error {
		if err := block.Read(j.ctx, j.Threads, first); err != nil {
			return err
		}
		return j.forEachSampleInBlock(block, func(_, sample int, values []float64) {
			scale := 1 / (deviations[sample] * math.Sqrt(float64(len(genes)-1)))
			for i, value := range values {
				values[i] = (value - means[sample]) * scale
			}
		})
	}
	blockBytes := byteCount / 3 // for each of two blocks, and for their product
	width := j.countFittingSamples(blockBytes, len(genes))
	rows := j.matrix.NewColumns(&j.arena, genes, width)
	other := j.matrix.NewColumns(&j.arena, genes, width)
	addProgress := j.beginPass(n * (n - 1) / 2)
	for first := 0; first < n && err == nil; first += width {
		if err = read(rows, first); err == nil {
			err = j.multiplySamples(rows, rows, minimum, blockBytes, addProgress, visit)
		}
		for next := first + width; next < n && err == nil; next += width {
			if err = read(other, next); err == nil {
				err = j.multiplySamples(rows, other, minimum, blockBytes, addProgress, visit)
			}
		}
	}
	return err
}

// multiplySamples calls visit on each pair of unit vectors from rows and columns whose product is
// at least minimum. rows may be columns. It uses at most byteCount of further memory.
func (j *job) multiplySamples(
	rows, columns *workmatrix.Columns,
	minimum float64,
	byteCount int64,
	addProgress func(int),
	visit func(a, b int, r float64),
) error {
	const workerBytes = 2 << 20
	config := linalg.Config{Workers: int(max(1, min(int64(j.Threads), byteCount/2/workerBytes))), Memory: max(1, byteCount/2)}
	mark := func(_ int, tile *linalg.Tile) error {
		done := 0
		for i := range tile.Rows {
			for c, r := range tile.RowValues(i) {
				if a, b := rows.First+tile.Row+i, columns.First+tile.Column+c; a < b {
					done++
					if r >= minimum {
						visit(a, b, r)
					}
				}
			}
		}
		addProgress(done)
		return nil
	}
	if rows == columns {
		return linalg.Triangle(j.ctx, config, getSampleRows(rows), mark)
	}
	return linalg.Products(j.ctx, config, getSampleRows(rows), getSampleRows(columns), mark)
}

func getSampleRows(block *workmatrix.Columns) linalg.Rows[float64] {
	getSample := func(i int, _ []float64) ([]float64, error) { return block.Sample(i), nil }
	return linalg.Rows[float64]{Len: block.Count, Width: len(block.Sample(0)), Get: getSample}
}
