package overlap

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/query/join"
)

// supportWriter writes the co-occurrence network.
//
// An edge's value is the mean of its values. If all the networks have the same scoring,
// its score is the minSupport-th best, so that a cut of this network by score is the
// overlap of that cut of each. Otherwise its score is its support.
type supportWriter struct {
	*netfile.Writer
	*join.Universe
	description      network.Description
	minSupport       int
	hasCommonScoring bool
}

func newSupportWriter(ctx context.Context, universe *join.Universe, options Options) (s *supportWriter, err error) {
	s = &supportWriter{Universe: universe, minSupport: cmp.Or(options.MinSupport, len(universe.Sources)), hasCommonScoring: true}
	scoring := universe.Sources[0].Scoring
	target := options.Output
	absolute := true
	names := []string{}
	for _, source := range universe.Sources {
		s.hasCommonScoring = s.hasCommonScoring && netfile.GetScoreKind(source.Scoring) == netfile.GetScoreKind(scoring) &&
			source.Scoring.LowerIsBetter == scoring.LowerIsBetter
		absolute = absolute && source.Scoring.Absolute
		target.Inputs = append(slices.Clip(target.Inputs), source.Path)
		names = append(names, source.Name())
	}
	scoring = netfile.CopyScoring(scoring)
	if !s.hasCommonScoring {
		scoring = network.Scoring{Name: "support"}
	}
	scoring.Absolute = absolute
	s.description = network.Description{
		Origin:     netfile.Overlap,
		Scoring:    scoring,
		Cut:        universe.Sources[0].Extent().Cut,
		Extra:      append([]string{"support"}, universe.NameColumns("score_")...),
		Parameters: map[string]any{"networks": names, "min_support": s.minSupport},
		Labels:     universe.MergeLabels(),
	}
	s.Writer, err = netfile.NewWriter(ctx, target, options.Limits, len(s.description.Extra))
	if err != nil {
		return nil, err
	}
	if s.minSupport == len(s.Sources) {
		s.Edges.OmitRanks(float32(s.minSupport))
	} else {
		s.Edges.OmitRanks()
	}
	return s, nil
}

// edgeBuffer holds one worker's output edges. The other slices are indexed like its rows.
type edgeBuffer struct {
	network.Block
	// pairIndexes locates each edge among the gene pairs.
	pairIndexes []int32
	valueSums   []float64
}

// addPairs adds the genePairs that reach the minimum support. allWeights has an element for each
// pair and network.
func (s *supportWriter) addPairs(worker int, genePairs []genePair, allWeights []edgeWeights, buffer *edgeBuffer) error {
	if buffer.Extra == nil {
		buffer.Extra = make([][]float32, len(s.description.Extra))
	}
	buffer.selectPairs(genePairs, s.minSupport)
	for source := range s.Sources {
		buffer.addSource(source, genePairs, allWeights)
	}
	supports := buffer.Extra[0]
	for row, sum := range buffer.valueSums {
		buffer.Value[row] = float32(sum / float64(supports[row]))
	}
	s.computeScores(&buffer.Block)
	return s.Edges.AddBlock(worker, &buffer.Block)
}

// selectPairs makes a row of each of genePairs that has minSupport, with its genes and its support.
func (b *edgeBuffer) selectPairs(genePairs []genePair, minSupport int) {
	indexes := slices.Grow(b.pairIndexes[:0], len(genePairs))[:len(genePairs)]
	netfile.ResizeBlock(&b.Block, len(genePairs))
	genesA := b.A[:len(indexes)]
	genesB := b.B[:len(indexes)]
	supports := b.Extra[0][:len(indexes)]
	rowCount := 0
	for i, pair := range genePairs {
		support := bits.OnesCount32(pair.networks)
		indexes[rowCount] = int32(i)
		genesA[rowCount] = pair.a
		genesB[rowCount] = pair.b
		supports[rowCount] = float32(support)
		rowCount += numeric.BoolToInt(support >= minSupport)
	}
	netfile.ResizeBlock(&b.Block, rowCount)
	b.pairIndexes = indexes[:rowCount]
	b.valueSums = append(b.valueSums[:0], make([]float64, rowCount)...)
}

// addSource sets the score column of the network source, and adds its values to valueSums.
func (b *edgeBuffer) addSource(source int, genePairs []genePair, allWeights []edgeWeights) {
	sourceCount := len(b.Extra) - 1
	scores := b.Extra[1+source][:len(b.pairIndexes)]
	sums := b.valueSums[:len(b.pairIndexes)]
	bit := uint32(1) << source
	for row, i := range b.pairIndexes {
		if genePairs[i].networks&bit == 0 {
			scores[row] = float32(math.NaN())
			continue
		}
		weights := allWeights[int(i)*sourceCount+source]
		scores[row] = weights.score
		sums[row] += float64(weights.value)
	}
}

// computeScores sets the scores of block from its extra columns.
func (s *supportWriter) computeScores(block *network.Block) {
	if !s.hasCommonScoring {
		copy(block.Score, block.Extra[0])
		return
	}
	columns := block.Extra[1:]
	lowerIsBetter := s.description.Scoring.LowerIsBetter
	if s.minSupport == len(columns) {
		copy(block.Score, columns[0])
		for _, column := range columns[1:] {
			retainWorstScores(block.Score, column, lowerIsBetter)
		}
		return
	}
	var buffer [maxNetworks]float32
	for row := range block.Score {
		scores := buffer[:0]
		for _, column := range columns {
			if !math.IsNaN(float64(column[row])) {
				scores = append(scores, column[row])
			}
		}
		slices.Sort(scores)
		if lowerIsBetter {
			block.Score[row] = scores[s.minSupport-1]
		} else {
			block.Score[row] = scores[len(scores)-s.minSupport]
		}
	}
}

// retainWorstScores replaces each of scores by the element of others at its index, if that is worse.
func retainWorstScores(scores, others []float32, lowerIsBetter bool) {
	for i, other := range others[:len(scores)] {
		if lowerIsBetter {
			scores[i] = max(scores[i], other)
		} else {
			scores[i] = min(scores[i], other)
		}
	}
}

func (s *supportWriter) finish(ctx context.Context) (*network.Manifest, error) {
	return s.Finish(ctx, s.description, s.GeneIDs, s.ComputeExclusionReasons(s.minSupport))
}
