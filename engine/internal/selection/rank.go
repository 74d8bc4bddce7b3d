package selection

import (
	"context"
	"slices"
	"sort"

	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/radix"
	"github.com/corank/corank/internal/scratch"
)

// rankedEntries is a subset of one gene's list entries, with their exact ranks.
type rankedEntries struct {
	gene    int32
	entries []uint64
	ranks   []int32
}

// rankRequest specifies a pass that ranks the entries that are within their own gene's limit, have
// a rank of at most depth, and pass filter.
type rankRequest struct {
	depth   int
	consume bool
	stage   string
	// filter writes to indexes the positions in sorted of the entries to rank, and returns
	// their count.
	filter func(indexes []int32, gene int32, sorted []uint64) int
	visit  func(worker int, list rankedEntries) error
}

// ranker holds one worker's buffers for ranking a list.
type ranker struct {
	*neighborLists
	worker         int
	sortBuffer     []uint64
	indexes, ranks []int32

	neighbors   []int32
	exact       []float64
	exactRanker RowRanker
}

// rank sorts and ranks every list in parallel.
func (p *neighborLists) rank(ctx context.Context, r rankRequest) error {
	var arena scratch.Arena
	defer arena.Free()
	rankers := make([]*ranker, p.Workers)
	maxLength := int(slices.Max(p.lengths))
	return p.traverse(
		ctx,
		p.Job,
		traversal[uint64]{groupSize: 1, consume: r.consume, stage: r.stage, visit: func(worker, gene int, list []uint64) error {
			if rankers[worker] == nil {
				rankers[worker] = &ranker{
					neighborLists: p,
					worker:        worker,
					exactRanker:   RowRanker{Absolute: p.Scoring.Absolute, TiesMin: p.TiesMin, tieWidth: p.tieWidth},
					sortBuffer:    scratch.Make[uint64](&arena, maxLength),
					indexes:       scratch.Make[int32](&arena, maxLength),
					ranks:         scratch.Make[int32](&arena, maxLength),
				}
			}
			result, err := rankers[worker].rankList(int32(gene), list, &r)
			if err != nil {
				return err
			}
			return r.visit(worker, result)
		}},
	)
}

// rankList sorts list in place, and returns the entries that request selects with their ranks.
func (r *ranker) rankList(gene int32, list []uint64, request *rankRequest) (rankedEntries, error) {
	radix.Sort(list, r.sortBuffer)
	limit := r.limits[gene]
	if request.depth < len(list) {
		// An entry that is provably worse than the one at this depth has a greater rank.
		limit = min(limit, entryDistance(list[request.depth-1])+r.minSeparation)
	}
	indexes := r.indexes[:request.filter(r.indexes, gene, list[:countWithin(list, limit)])]
	ranks := r.ranks[:len(indexes)]
	for i := 0; ; {
		i += rankIsolated(ranks[i:], indexes[i:], list, r.minSeparation)
		if i == len(indexes) {
			break
		}
		from := int(indexes[i])
		for from > 0 && entryDistance(list[from])-entryDistance(list[from-1]) <= r.minSeparation {
			from--
		}
		to := int(indexes[i]) + 1
		for to < len(list) && entryDistance(list[to])-entryDistance(list[to-1]) <= r.minSeparation {
			to++
		}
		count, _ := slices.BinarySearch(indexes[i:], int32(to))
		if err := r.rankCluster(gene, list[from:to], from, indexes[i:i+count], ranks[i:i+count]); err != nil {
			return rankedEntries{}, err
		}
		i += count
	}
	retainedCount := 0
	depth := request.depth
	for i, rank := range ranks {
		list[retainedCount] = list[indexes[i]]
		ranks[retainedCount] = rank
		retainedCount += numeric.BoolToInt(int(rank) <= depth)
	}
	return rankedEntries{gene, list[:retainedCount], ranks[:retainedCount]}, nil
}

// countWithin returns the number of entries of sorted whose distance is at most limit.
func countWithin(sorted []uint64, limit int64) int {
	return sort.Search(len(sorted), func(i int) bool { return entryDistance(sorted[i]) > limit })
}

// rankIsolated writes to ranks the ranks of the entries of sorted at indexes, and returns their
// count. It stops at the first entry that is within minSeparation of another.
func rankIsolated(ranks, indexes []int32, sorted []uint64, minSeparation int64) int {
	for i, index := range indexes {
		distance := entryDistance(sorted[index])
		if index > 0 && distance-entryDistance(sorted[index-1]) <= minSeparation ||
			int(index)+1 < len(sorted) && entryDistance(sorted[index+1])-distance <= minSeparation {
			return i
		}
		ranks[i] = index + 1
	}
	return len(indexes)
}

// rankCluster writes to ranks the ranks of the entries at indexes, which lie in cluster. A
// cluster is a maximal run of entries whose consecutive distances are within minSeparation. It
// starts at position offset of the list.
func (r *ranker) rankCluster(gene int32, cluster []uint64, offset int, indexes, ranks []int32) error {
	if entryDistance(cluster[len(cluster)-1])-entryDistance(cluster[0]) <= r.maxTiedDifference {
		rank := offset + len(cluster)
		if r.TiesMin {
			rank = offset + 1
		}
		for i := range ranks {
			ranks[i] = int32(rank)
		}
		return nil
	}
	r.neighbors = r.neighbors[:0]
	for _, entry := range cluster {
		r.neighbors = append(r.neighbors, entryNeighbor(entry))
	}
	r.exact = slices.Grow(r.exact[:0], len(cluster))[:len(cluster)]
	if err := r.Source.Exact(r.worker, gene, r.neighbors, r.exact); err != nil {
		return err
	}
	exactRanks := r.exactRanker.Rank(r.exact)
	for i, index := range indexes {
		ranks[i] = int32(offset) + exactRanks[int(index)-offset]
	}
	return nil
}
