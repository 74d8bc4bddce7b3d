package bootstrap

import (
	"context"
	"iter"
	"math"
	"slices"

	"github.com/corank/corank/engine/internal/correlation"
	"github.com/corank/corank/engine/internal/symmetric"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/internal/stats"
	"gonum.org/v1/gonum/mathext"
)

// inverseAlpha is the inverse of the family-wise error rate of both Bonferroni-corrected
// tests.
const inverseAlpha = 20

// pair packs two row indexes, with the lower in the high 32 bits.
type pair uint64

func pairOf(a, b int) pair { return pair(min(a, b))<<32 | pair(max(a, b)) }

// Votes holds the significant pairs of all bootstraps.
type Votes struct {
	// Edges is the number of pairs that have enough votes.
	Edges int
	// Threshold is the minimum significant |r| of the most lenient bootstrap. SignificantFraction is
	// the fraction of all best neighbors that were significant.
	Threshold, SignificantFraction float64

	geneCount, bootstrapCount int
	minVotes                  int
	// pairs has each pair once for every vote, in ascending order.
	pairs []pair
}

// Vote tests best, the concatenated results of FindBestNeighbors for all bootstraps, and
// reuses its memory. lenient admits pairs with one vote fewer, as the R package bc3net does.
func (j *Job) Vote(ctx context.Context, best []BestNeighbor, lenient bool) (*Votes, error) {
	genes := len(j.Genes)
	v := &Votes{geneCount: genes, bootstrapCount: len(best) / genes, pairs: scratch.Cast[pair](best)[:0]}
	null := newNullDistribution(genes)
	allowed := make([]int, v.bootstrapCount)
	selectedCount := 0
	for i := range allowed {
		if edges := dropMutual(best[i*genes:][:genes]); edges > 0 {
			selectedCount += edges
			// The upper limit bounds the memory. It applies only if almost no gene varies in a
			// bootstrap.
			allowed[i] = min(null.maxExceeding(edges), max(minNullSize, 10*genes))
		}
	}
	if err := null.collect(ctx, j, slices.Max(allowed)+1); err != nil {
		return nil, err
	}
	for i, candidate := range best {
		// A p-value is at least 1 in the null's size, so allowing none admits none.
		if exceeding := allowed[i/genes]; candidate != 0 && exceeding > 0 && candidate.magnitude() >= null.top[exceeding] {
			v.pairs = append(v.pairs, pairOf(i%genes, candidate.neighbor()))
		}
	}
	v.Threshold = float64(null.top[len(null.top)-1]) * magnitudeStep
	v.SignificantFraction = float64(len(v.pairs)) / float64(max(1, selectedCount))
	slices.Sort(v.pairs)
	v.minVotes = v.computeMinVotes()
	if lenient {
		v.minVotes = max(1, v.minVotes-1)
	}
	for _, votes := range countRuns(v.pairs) {
		if votes >= v.minVotes {
			v.Edges++
		}
	}
	return v, nil
}

// dropMutual clears one of the entries of two genes that selected each other, and returns the
// number of entries that remain.
func dropMutual(best []BestNeighbor) (edges int) {
	for gene, candidate := range best {
		if neighbor := candidate.neighbor(); candidate != 0 && best[neighbor].neighbor() == gene {
			best[gene] = 0
		} else if candidate != 0 {
			edges++
		}
	}
	return edges
}

// countRuns yields each distinct element of the sorted pairs with its count.
func countRuns(pairs []pair) iter.Seq2[pair, int] {
	return func(yield func(pair, int) bool) {
		for from, to := 0, 0; from < len(pairs); from = to {
			for to < len(pairs) && pairs[to] == pairs[from] {
				to++
			}
			if !yield(pairs[from], to-from) {
				return
			}
		}
	}
}

// computeMinVotes returns the minimum vote count that is significant under a binomial null. It may
// exceed the number of bootstraps.
func (v *Votes) computeMinVotes() (minVotes int) {
	tests := 0
	for range countRuns(v.pairs) {
		tests++
	}
	probability := float64(len(v.pairs)) / float64(v.bootstrapCount) / float64(stats.CountPairs(v.geneCount))
	for minVotes = 1; minVotes <= v.bootstrapCount; minVotes++ {
		atLeast := mathext.RegIncBeta(float64(minVotes), float64(v.bootstrapCount-minVotes+1), probability)
		if atLeast*float64(tests) <= 1.0/inverseAlpha {
			break
		}
	}
	return minVotes
}

// Tiles returns the fraction of bootstraps that selected each edge, and NaN for other pairs.
func (v *Votes) Tiles(config linalg.Config) symmetric.Tiles {
	const height = 128
	rows := make([]int32, v.geneCount)
	none := slices.Repeat([]float64{math.NaN()}, v.geneCount)
	for i := range rows {
		rows[i] = int32(i)
	}
	return correlation.PairwiseTiles(rows, height, config, func(_ int, genes, neighbors []int32, out []float64) error {
		for r, gene := range genes {
			copy(out[r*len(neighbors):][:len(neighbors)], none)
			first := pair(gene)<<32 | pair(neighbors[0])
			from, _ := slices.BinarySearch(v.pairs, first)
			for p, votes := range countRuns(v.pairs[from:]) {
				if p-first >= pair(len(neighbors)) {
					break
				}
				if votes >= v.minVotes {
					out[r*len(neighbors)+int(p-first)] = float64(votes) / float64(v.bootstrapCount)
				}
			}
		}
		return nil
	})
}
