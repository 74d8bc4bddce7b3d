package selection

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/scratch"
)

// selectByRank adds to sink the edges whose HRR or MR is at most maxScore.
func (j *Job) selectByRank(ctx context.Context, maxScore float32, sink Sink) error {
	neighbors := newNeighborLists(j)
	defer neighbors.close()
	worstAllowed := int64(unlimitedDistance)
	if j.MinValue != nil {
		worstAllowed = keyToLimit(*j.MinValue - storedValueMargin)
	}
	// For both scores, the smaller of an edge's two ranks is at most depth.
	depth := int(maxScore)
	maxRank := int(maxScore)
	if j.Scoring.Name == network.MR {
		product := float64(maxScore) * float64(maxScore) * (1 + 1e-6) // The score is rounded to float32.
		depth = int(math.Sqrt(product))
		maxRank = int(product)
	}
	err := neighbors.extend(
		ctx,
		"correlating",
		func(to []requirement, _ int32) []requirement { return append(to, requirement{worstAllowed, depth}) },
	)
	if err != nil {
		return err
	}
	initialLimits := neighbors.limits
	if maxRank > depth {
		if err := neighbors.extendForReverseRanks(ctx, worstAllowed, depth, maxRank); err != nil {
			return err
		}
	}
	halves := newLists[halfEdge](j, 2*j.Universe)
	defer halves.close()
	if err := neighbors.splitIntoHalfEdges(ctx, halves, initialLimits, maxRank); err != nil {
		return err
	}
	return j.joinHalfEdges(ctx, halves, maxScore, sink)
}

const requirementLevels = 64

// extendForReverseRanks extends the lists for MR, which admits a small rank in one direction with a
// large one in the other. For each neighbor at rank r ≤ depth, the lists must give the reverse
// rank, or prove that it exceeds product/r.
func (p *neighborLists) extendForReverseRanks(ctx context.Context, worstAllowed int64, depth, product int) error {
	// Requirements are grouped into logarithmic levels of depth, each with its maximum
	// distance.
	const coarsening = distanceBits - 31
	var depths [requirementLevels]int
	for level := range depths {
		span := float64(min(product, len(p.GeneIndexes))) / float64(depth)
		depths[level] = int(math.Ceil(float64(depth) * math.Pow(span, float64(level+1)/requirementLevels)))
	}
	levelOf := make([]uint8, depth+1)
	for rank := 1; rank <= depth; rank++ {
		level, _ := slices.BinarySearch(depths[:requirementLevels-1], product/rank)
		levelOf[rank] = uint8(level)
	}
	var arena scratch.Arena
	defer arena.Free()
	distances := scratch.Make[[requirementLevels]atomic.Uint32](&arena, p.Universe)
	err := p.rank(ctx, rankRequest{
		depth: depth, stage: "finding deep pairs",
		filter: func(indexes []int32, _ int32, sorted []uint64) int {
			return selectPositions(indexes, 0, countWithin(sorted, worstAllowed), func(first, end int) uint64 {
				return ^maskWithinNeighborLimits(sorted[first:end], p.limits)
			})
		},
		visit: func(_ int, list rankedEntries) error {
			for i, entry := range list.entries {
				maxDistance := &distances[entryNeighbor(entry)][levelOf[list.ranks[i]]]
				distance := uint32(entryDistance(entry)>>coarsening) + 1
				for old := maxDistance.Load(); old < distance && !maxDistance.CompareAndSwap(old, distance); {
					old = maxDistance.Load()
				}
			}
			return nil
		},
	})
	if err != nil {
		return err
	}
	return p.extend(ctx, "deepening", func(to []requirement, gene int32) []requirement {
		for level := requirementLevels - 1; level >= 0; level-- {
			if distance := distances[gene][level].Load(); distance > 0 {
				to = append(to, requirement{int64(distance) << coarsening, depths[level]})
			}
		}
		return to
	})
}

// halfEdge is one direction of a pair A < B. It belongs to list 2A if it is A's rank of B, and to
// list 2A+1 if it is B's rank of A.
type halfEdge struct {
	value      float32
	rank       int32
	packedGene uint32 // gene B, with the local index in the top bits
}

func (h halfEdge) gene() int32 { return int32(h.packedGene & (1<<neighborBits - 1)) }

// splitIntoHalfEdges ranks the pairs that are in the lists of both genes, and appends both directions of
// each to halves.
func (p *neighborLists) splitIntoHalfEdges(ctx context.Context, halves *lists[halfEdge], initialLimits []int64, maxRank int) error {
	tolerance := p.Source.Tolerance()
	err := p.rank(ctx, rankRequest{
		depth: maxRank, consume: true, stage: "ranking",
		filter: func(indexes []int32, gene int32, sorted []uint64) int {
			// A pair must be within one gene's initial limit, and within the other's final
			// limit.
			initialCount := countWithin(sorted, initialLimits[gene])
			count := selectReciprocal(indexes, sorted, 0, initialCount, p.limits)
			return count + selectReciprocal(indexes[count:], sorted, initialCount, len(sorted), initialLimits)
		},
		visit: func(worker int, list rankedEntries) error {
			var listIndexes [batchSize]int32
			var records [batchSize]halfEdge
			for from := 0; from < len(list.entries); from += len(listIndexes) {
				entries := list.entries[from:min(from+len(listIndexes), len(list.entries))]
				for i, entry := range entries {
					neighbor := entryNeighbor(entry)
					listIndexes[i] = 2*min(list.gene, neighbor) + int32(numeric.BoolToInt(neighbor < list.gene))
					b := uint32(listIndexes[i])<<(32-localBits) | uint32(max(list.gene, neighbor))
					records[i] = halfEdge{toStoredValue(entryValue(entry), tolerance), list.ranks[from+i], b}
				}
				if err := halves.add(worker, listIndexes[:len(entries)], records[:]); err != nil {
					return err
				}
			}
			return nil
		},
	})
	if err != nil {
		return err
	}
	return halves.flush(ctx)
}

// selectReciprocal writes to indexes the positions in [from, to) of the entries that are within their
// neighbor's element of limits, and returns their count.
func selectReciprocal(indexes []int32, entries []uint64, from, to int, limits []int64) int {
	return selectPositions(indexes, from, to, func(first, end int) uint64 { return maskWithinNeighborLimits(entries[first:end], limits) })
}
