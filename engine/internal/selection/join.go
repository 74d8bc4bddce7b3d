package selection

import (
	"context"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/scratch"
)

// joinHalfEdges matches the two directions of each pair, and adds the edges with a score of at most
// maxScore to sink.
func (j *Job) joinHalfEdges(ctx context.Context, halves *lists[halfEdge], maxScore float32, sink Sink) error {
	minKey := float32(-1)
	if j.MinValue != nil {
		minKey = float32(*j.MinValue)
	}
	var arena scratch.Arena
	defer arena.Free()
	joiners := make([]*joiner, j.Workers)
	visit := func(worker, list int, records []halfEdge) error {
		if joiners[worker] == nil {
			reverseRanks := scratch.Make[int32](&arena, j.Universe)
			joiners[worker] = &joiner{scoring: j.Scoring, maxScore: maxScore, minKey: minKey, reverseRanks: reverseRanks}
		}
		forwardCount := halves.lengths[list]
		return sink.Add(worker, joiners[worker].join(int32(list/2), records[:forwardCount], records[forwardCount:]), nil)
	}
	return halves.traverse(ctx, j, traversal[halfEdge]{groupSize: 2, consume: true, stage: "pairing", visit: visit})
}

// joiner holds one worker's buffers for joining the half edges of a gene.
type joiner struct {
	scoring          network.Scoring
	maxScore, minKey float32
	// reverseRanks is indexed by gene, and is 0 between joins.
	reverseRanks []int32
	indexes      []int32
	edges        []network.Edge
}

// join returns the edges within the cut that gene has in both forward and backward. They are valid until the next call.
func (j *joiner) join(gene int32, forward, backward []halfEdge) []network.Edge {
	reverseRanks := j.reverseRanks
	for _, half := range backward {
		reverseRanks[half.gene()] = half.rank
	}
	j.indexes = slices.Grow(j.indexes[:0], len(forward))[:len(forward)]
	count := selectPositions(j.indexes, 0, len(forward), func(first, end int) uint64 { return j.maskWithinCut(forward[first:end]) })
	j.edges = slices.Grow(j.edges[:0], count)[:count]
	edges := j.edges
	for i, index := range j.indexes[:count] {
		half := &forward[index]
		edge := &edges[i]
		edge.A = gene
		edge.B = half.gene()
		edge.RankAB = half.rank
		edge.RankBA = reverseRanks[edge.B]
		edge.Value = half.value
		edge.Score = netfile.ComputeRankScore(j.scoring, edge.RankAB, edge.RankBA)
	}
	for _, half := range backward {
		reverseRanks[half.gene()] = 0
	}
	return edges
}

// maskWithinCut sets bit i of its result if forward[i] has a reverse rank, and its edge is within the cut.
func (j *joiner) maskWithinCut(forward []halfEdge) (mask uint64) {
	for _, half := range slices.Backward(forward) {
		reverseRank := j.reverseRanks[half.gene()]
		score := netfile.ComputeRankScore(j.scoring, half.rank, reverseRank)
		key := netfile.GetSortKey(j.scoring, half.value)
		mask = 2*mask + uint64(numeric.BoolToInt(reverseRank > 0)&numeric.BoolToInt(score <= j.maxScore)&numeric.BoolToInt(key >= j.minKey))
	}
	return mask
}
