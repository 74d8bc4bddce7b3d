package evaluate

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/radix"
)

// rankTable maps each possible unweighted vote of a cut to its dense rank. A vote is count /
// degree, so there are few. Equal votes have the same rank, and rank 0 is a vote of 0.
type rankTable struct {
	// ranks has a segment for each distinct degree, indexed by count. starts and
	// singleEdgeRanks hold the offset of each segment, and its rank for a count of 1.
	ranks, starts   []int32
	singleEdgeRanks []int32
	rankCount       int
	degrees         []int32 // distinct, in segment order
	entryCount      int     // the length of ranks
}

// voteAggregator holds the read-only tables that every countingVoter shares.
type voteAggregator struct {
	*evaluator
	maxTermSize int
	workerCount int
	rankTables  []rankTable
	// segments holds, at gene·cuts + cut, the gene's segment in the table of that cut. All
	// cuts of a gene thus share a cache line, which matters once the genes exceed the cache.
	segments []uint16
	// neighbors holds each gene's neighbors within the universe, and cutOffsets the boundaries
	// of the cuts in them.
	neighbors  [][]int32
	cutOffsets []int32
}

// newVoteAggregator returns nil if there are weights, if a lane could overflow, or if the
// tables exceed the memory of EstimateWork.
func (e *evaluator) newVoteAggregator() *voteAggregator {
	if e.Weights != nil {
		return nil
	}
	a := &voteAggregator{evaluator: e, rankTables: make([]rankTable, len(e.cuts))}
	var caseCount int64
	for _, members := range e.members {
		// A term's counts cover only its members and their neighbors.
		visitedCount := len(members)
		for _, gene := range members {
			visitedCount += e.graph.Degree(gene)
		}
		visitedCount = min(visitedCount, len(e.universe))
		caseCount += int64(visitedCount)
		if visitedCount > laneLimit-2 || caseCount > math.MaxUint32 {
			return nil
		}
		a.maxTermSize = max(a.maxTermSize, len(members))
	}
	var totalEntries, maxEntries int64
	a.segments = make([]uint16, len(e.graph.Genes)*len(e.cuts))
	for i := range e.cuts {
		a.rankTables[i] = a.planRankTable(i)
		if len(a.rankTables[i].degrees) > math.MaxUint16 {
			return nil
		}
		totalEntries = totalEntries + int64(a.rankTables[i].entryCount)
		maxEntries = max(maxEntries, int64(a.rankTables[i].entryCount))
	}
	// A worker either sorts one table or holds counts for all tables.
	workerBytes := 8*totalEntries + 17*maxEntries + 16*int64(len(e.graph.Genes))
	availableBytes := estimateVoteBytes(e.sets) + int64(e.Threads)*voterBytesPerGene*int64(len(e.graph.Genes)) - 4*totalEntries
	a.workerCount = int(min(int64(e.Threads), availableBytes/workerBytes))
	if 2*a.workerCount < e.Threads || maxEntries > math.MaxInt32 {
		return nil
	}
	return a
}

// getSegmentLength returns the number of counts that a gene of the given degree can have,
// including its self-loop. It is at least 2.
func (e *voteAggregator) getSegmentLength(degree int32) int {
	return min(int(degree), e.maxTermSize) + 2
}

// planRankTable returns the segment layout of a cut, without the ranks, and sets its segments.
func (e *voteAggregator) planRankTable(cut int) rankTable {
	var table rankTable
	degrees := e.cuts[cut].degrees
	segmentOf := slices.Repeat([]int32{-1}, int(slices.Max(degrees))+1)
	for _, gene := range e.universe {
		degree := degrees[gene]
		if segmentOf[degree] < 0 {
			segmentOf[degree] = int32(len(table.degrees))
			table.degrees = append(table.degrees, degree)
			table.starts = append(table.starts, int32(table.entryCount))
			table.entryCount += e.getSegmentLength(degree)
		}
		e.segments[int(gene)*len(e.cuts)+cut] = uint16(segmentOf[degree])
	}
	return table
}

// buildTables fills the neighbor lists and the rank tables in parallel.
func (e *voteAggregator) buildTables(ctx context.Context) error {
	return parallel.For(ctx, e.workerCount, 1+len(e.rankTables), func(_, i int) error {
		if i == 0 {
			e.indexNeighbors()
		} else {
			e.fillRankTable(&e.rankTables[len(e.rankTables)-i]) // The largest table is the last, and starts first.
		}
		return nil
	})
}

// fillRankTable sorts the votes of table and assigns their ranks.
func (e *voteAggregator) fillRankTable(table *rankTable) {
	votes := make([]float64, 0, table.entryCount)
	order := make([]uint64, table.entryCount)
	indexBits := bits.Len(uint(table.entryCount))
	for _, degree := range table.degrees {
		for count := range e.getSegmentLength(degree) {
			votes = append(votes, computeVote(float64(count), float64(degree)+e.loopWeight))
		}
	}
	for i, vote := range votes {
		order[i] = math.Float64bits(vote)>>indexBits<<indexBits | uint64(i)
	}
	radix.Order(order, make([]uint64, table.entryCount), indexBits, func(i, j uint64) int {
		return cmp.Compare(votes[i], votes[j])
	})
	table.ranks = make([]int32, table.entryCount)
	table.singleEdgeRanks = make([]int32, len(table.starts))
	rank, previous := 0, 0.0
	for _, i := range order {
		rank += numeric.BoolToInt(votes[i] != previous)
		table.ranks[i] = int32(rank)
		previous = votes[i]
	}
	table.rankCount = rank + 1
	for segment, start := range table.starts {
		table.singleEdgeRanks[segment] = table.ranks[start+1]
	}
}

// indexNeighbors sets neighbors and cutOffsets.
func (e *voteAggregator) indexNeighbors() {
	geneCount := len(e.graph.Genes)
	stride := len(e.cuts) + 1
	e.neighbors = make([][]int32, geneCount)
	e.cutOffsets = make([]int32, geneCount*stride)
	if !e.OverAnnotated { // Every neighbor is in the universe.
		for _, gene := range e.universe {
			e.neighbors[gene] = e.graph.Neighbors(gene)
			for i, c := range e.cuts {
				e.cutOffsets[int(gene)*stride+i+1] = c.degrees[gene]
			}
		}
		return
	}
	previous := e.cuts[len(e.cuts)-1]
	inUniverse := newBitset(geneCount).add(e.universe)
	buffer := make([]int32, 2*e.countUniverseEdges(previous)+1)
	for _, gene := range e.universe {
		neighborCount := int32(0)
		for i, c := range e.cuts {
			neighbors, _ := e.getNewNeighbors(c, gene)
			for _, neighbor := range neighbors {
				buffer[neighborCount] = neighbor
				neighborCount += int32(inUniverse.get(neighbor))
			}
			e.cutOffsets[int(gene)*stride+i+1] = neighborCount
		}
		e.neighbors[gene] = buffer[:neighborCount]
		buffer = buffer[neighborCount:]
	}
}

// getNewUniverseNeighbors returns the neighbors within the universe that gene gains in the cut
// at cutIndex.
func (e *voteAggregator) getNewUniverseNeighbors(gene int32, cutIndex int) []int32 {
	offset := int(gene)*(len(e.cuts)+1) + cutIndex
	return e.neighbors[gene][e.cutOffsets[offset]:e.cutOffsets[offset+1]]
}
