package evaluate

import (
	"context"
	"math/bits"
	"slices"

	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/stats"
)

// packedCounts holds four 16-bit lanes that one addition updates: a count for each fold, and
// one for the complete term.
type packedCounts uint64

const (
	laneBits      = 16
	laneLimit     = 1<<laneBits - 1
	totalLane     = foldCount
	oneInEachLane = packedCounts(0x0001_0001_0001_0001)
	memberOffset  = packedCounts(2) << (totalLane * laneBits) // A member's initial count, so that it never appears newly visited.
)

// memberIncrements is indexed by the fold that holds a member out. It has 1 in each lane in
// which that member votes.
var memberIncrements = [foldCount + 1]packedCounts{
	oneInEachLane - 1, oneInEachLane - 1<<laneBits, oneInEachLane - 1<<(2*laneBits), oneInEachLane,
}

func (table packedCounts) getLane(lane int) int {
	return int(uint16(table >> (uint(lane) * laneBits & 63)))
}

// caseCounts counts the gene × term cases that have the same vote.
type caseCounts struct{ positives, negatives uint32 }

// countingVoter is one worker's state for scoring terms without weights. It counts the genes
// at each rank of a cut's rankTable, so it never divides, sorts or searches.
type countingVoter struct {
	*voteAggregator
	// edgeCounts counts each gene's edges to the training members of each fold.
	edgeCounts []packedCounts
	// The non-members that have one edge to the term, and those that have more.
	singleEdgeGenes, multiEdgeGenes []int32
	// genesAtRank counts the non-members at each rank in usedRanks, and genesBelowRank those
	// at lower ranks.
	genesAtRank, genesBelowRank []packedCounts
	usedRanks                   bitset
	hiddenRanks                 []int32
	cases                       [][]caseCounts // by cut and rank
	// unvisitedCases counts, by cut, the negative cases without an edge to the term. They have
	// rank 0, but are too many for cases or for a lane.
	unvisitedCases []int64
}

func (a *voteAggregator) newCountingVoter() *countingVoter {
	c := &countingVoter{voteAggregator: a, edgeCounts: make([]packedCounts, len(a.graph.Genes))}
	c.singleEdgeGenes = make([]int32, 0, len(a.universe)+1)
	c.multiEdgeGenes = make([]int32, 0, len(a.universe)+1)
	c.hiddenRanks = make([]int32, a.maxTermSize)
	c.unvisitedCases = make([]int64, len(a.cuts))
	maxRankCount := 0
	for _, table := range a.rankTables {
		c.cases = append(c.cases, make([]caseCounts, table.rankCount))
		maxRankCount = max(maxRankCount, table.rankCount)
	}
	c.genesAtRank = make([]packedCounts, maxRankCount)
	c.genesBelowRank = make([]packedCounts, maxRankCount)
	c.usedRanks = newBitset(maxRankCount)
	return c
}

// scoreTerms implements evaluator.scoreVotes with countingVoter.
func (a *voteAggregator) scoreTerms(ctx context.Context) error {
	if err := a.buildTables(ctx); err != nil {
		return err
	}
	voters := make([]*countingVoter, a.workerCount)
	err := parallel.For(ctx, a.workerCount, len(a.members), func(worker, term int) error {
		if voters[worker] == nil {
			voters[worker] = a.newCountingVoter()
		}
		voters[worker].scoreTerm(term)
		return nil
	})
	voters = slices.DeleteFunc(voters, func(c *countingVoter) bool { return c == nil })
	for i, c := range a.cuts {
		var halfWins, positives, negatives int64
		for rank := range a.rankTables[i].rankCount {
			var rankPositives, rankNegatives int64
			for _, worker := range voters {
				rankPositives += int64(worker.cases[i][rank].positives)
				rankNegatives += int64(worker.cases[i][rank].negatives)
				if rank == 0 {
					rankNegatives += worker.unvisitedCases[i]
				}
			}
			halfWins += rankPositives * (2*negatives + rankNegatives)
			positives += rankPositives
			negatives += rankNegatives
		}
		c.GlobalAUROC = stats.AUCFromHalfWins(halfWins, positives, negatives)
	}
	return err
}

// scoreTerm sets the AUROC and edge count of term in every cut, and resets the per-gene state.
func (c *countingVoter) scoreTerm(term int) {
	members := c.members[term]
	foldOf := assignFolds(members)
	for _, gene := range members {
		c.edgeCounts[gene] = memberOffset
	}
	for i, cut := range c.cuts {
		c.addMemberEdges(i, members, foldOf)
		c.countSingleEdgeGenes(i)
		c.countMultiEdgeGenes(i)
		c.unvisitedCases[i] += int64(c.countUnvisitedGenes(members))
		cut.Terms[term].AUROC, cut.Terms[term].Edges = c.computeTermAUROC(i, members, foldOf)
	}
	for _, genes := range [][]int32{members, c.singleEdgeGenes, c.multiEdgeGenes} {
		for _, gene := range genes {
			c.edgeCounts[gene] = 0
		}
	}
	c.singleEdgeGenes = c.singleEdgeGenes[:0]
	c.multiEdgeGenes = c.multiEdgeGenes[:0]
}

// countUnvisitedGenes returns the number of non-members that have no edge to members so far.
func (c *countingVoter) countUnvisitedGenes(members []int32) int {
	return len(c.universe) - len(members) - len(c.singleEdgeGenes) - len(c.multiEdgeGenes)
}

// addMemberEdges adds the edges that members gain in a cut to the counts of their neighbors.
func (c *countingVoter) addMemberEdges(cut int, members []int32, foldOf []int) {
	edgeCounts := c.edgeCounts
	visitedGenes := c.singleEdgeGenes[:cap(c.singleEdgeGenes)]
	count := len(c.singleEdgeGenes)
	for i, member := range members {
		increment := memberIncrements[foldOf[i]]
		for _, gene := range c.getNewUniverseNeighbors(member, cut) {
			counts := edgeCounts[gene]
			edgeCounts[gene] = counts + increment
			visitedGenes[count] = gene
			count += numeric.BoolToInt(counts == 0)
		}
	}
	c.singleEdgeGenes = visitedGenes[:count]
}

// countSingleEdgeGenes adds the genes that still have one edge to the term to genesAtRank, and
// moves the rest to multiEdgeGenes. Such a gene's packed counts equal its contribution to its
// rank. The loop has no branch, since one would be unpredictable.
func (c *countingVoter) countSingleEdgeGenes(cut int) {
	table := &c.rankTables[cut]
	segments := c.segments[cut:]
	cutCount := len(c.cuts)
	edgeCounts := c.edgeCounts
	genesAt := c.genesAtRank
	usedRanks := c.usedRanks
	singleEdgeRanks := table.singleEdgeRanks
	singleEdgeGenes := c.singleEdgeGenes
	multiEdgeGenes := c.multiEdgeGenes[:cap(c.multiEdgeGenes)]
	singleCount := 0
	multiCount := len(c.multiEdgeGenes)
	var countedTotal packedCounts
	for _, gene := range singleEdgeGenes {
		counts := edgeCounts[gene]
		rank := singleEdgeRanks[segments[int(gene)*cutCount]]
		isSingle := numeric.BoolToInt(counts < memberOffset)
		counts &= packedCounts(-isSingle)
		genesAt[rank] = genesAt[rank] + counts
		countedTotal = countedTotal + counts
		usedRanks.set(rank)
		singleEdgeGenes[singleCount] = gene
		multiEdgeGenes[multiCount] = gene
		singleCount = singleCount + isSingle
		multiCount = multiCount + 1 - isSingle
	}
	// Each has a vote of 0 in the fold that holds out its one member.
	genesAt[0] += oneInEachLane*packedCounts(singleCount) - countedTotal
	c.singleEdgeGenes = singleEdgeGenes[:singleCount]
	c.multiEdgeGenes = multiEdgeGenes[:multiCount]
}

// countMultiEdgeGenes adds multiEdgeGenes to genesAtRank, at a separate rank for each lane.
func (c *countingVoter) countMultiEdgeGenes(cut int) {
	table := &c.rankTables[cut]
	segments := c.segments[cut:]
	cutCount := len(c.cuts)
	edgeCounts := c.edgeCounts
	genesAt := c.genesAtRank
	usedRanks := c.usedRanks
	starts := table.starts
	ranks := table.ranks
	for _, gene := range c.multiEdgeGenes {
		counts := edgeCounts[gene]
		start := int(starts[segments[int(gene)*cutCount]])
		first := ranks[start+counts.getLane(0)]
		second := ranks[start+counts.getLane(1)]
		third := ranks[start+counts.getLane(2)]
		total := ranks[start+counts.getLane(totalLane)]
		genesAt[first]++
		genesAt[second] += 1 << laneBits
		genesAt[third] += 1 << (2 * laneBits)
		genesAt[total] += 1 << (totalLane * laneBits)
		usedRanks.set(first)
		usedRanks.set(second)
		usedRanks.set(third)
		usedRanks.set(total)
	}
}

// computeTermAUROC returns the mean AUROC of the folds and the number of edges among members.
// It moves the counts of genesAtRank to cases.
func (c *countingVoter) computeTermAUROC(cut int, members []int32, foldOf []int) (area float64, edgeCount int) {
	table := &c.rankTables[cut]
	cases := c.cases[cut]
	edgeCounts := c.edgeCounts
	ranks := c.hiddenRanks[:0]
	var halfWins [foldCount]int
	for i, gene := range members {
		counts := edgeCounts[gene] - memberOffset
		degreeRanks := table.ranks[table.starts[c.segments[int(gene)*len(c.cuts)+cut]]:]
		cases[degreeRanks[counts.getLane(totalLane)+int(c.loopWeight)]].positives++
		edgeCount += counts.getLane(totalLane)
		if fold := foldOf[i]; fold < foldCount {
			rank := degreeRanks[counts.getLane(fold)]
			ranks = append(ranks, rank)
			halfWins[fold] = halfWins[fold] + c.genesAtRank[rank].getLane(fold)
			c.usedRanks.set(rank)
		}
	}
	c.accumulateRanks(cases)
	unvisitedCount := c.countUnvisitedGenes(members)
	for fold, foldSize := 0, len(members)/foldCount; fold < foldCount; fold++ {
		for _, rank := range ranks[fold*foldSize:][:foldSize] {
			halfWins[fold] += 2*c.genesBelowRank[rank].getLane(fold) + unvisitedCount*(1+numeric.BoolToInt(rank > 0))
		}
		area += stats.AUCFromHalfWins(int64(halfWins[fold]), int64(foldSize), int64(len(c.universe)-len(members)))
	}
	return area / foldCount, edgeCount / 2
}

// accumulateRanks sets genesBelowRank to the exclusive prefix sums of genesAtRank, and moves
// genesAtRank to cases.
func (c *countingVoter) accumulateRanks(cases []caseCounts) {
	c.usedRanks.set(0)
	genesAt := c.genesAtRank
	genesBelow := c.genesBelowRank
	usedRanks := c.usedRanks[:(len(cases)+63)/64]
	below := packedCounts(0)
	for i, word := range usedRanks {
		for ; word != 0; word &= word - 1 {
			rank := 64*i + bits.TrailingZeros64(word)
			atRank := genesAt[rank]
			genesAt[rank] = 0
			genesBelow[rank] = below
			below = below + atRank
			cases[rank].negatives += uint32(atRank.getLane(totalLane))
		}
	}
	clear(usedRanks)
}
