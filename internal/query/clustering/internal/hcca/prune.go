package hcca

import (
	"math/bits"
	"slices"

	"github.com/corank/corank/internal/numeric"
)

// minPrunedSize is the size that a pruned vicinity must exceed to yield a candidate.
const minPrunedSize = 20

// pruner computes the candidates of up to laneCount seeds at a time, each in one bit ("lane") of a
// mask. Nearby seeds have nearly the same vicinity, so one pass over a gene's edges serves them all.
// It is not safe for concurrent use. Slices are indexed by gene unless noted.
type pruner struct {
	*state
	// memberships holds the lanes whose current set contains each gene. It is zero between batches.
	memberships []laneMask
	// pending holds the lanes that a search has yet to propagate from each gene. It is zero between searches.
	pending []laneMask
	// oversized holds the lanes in which a gene is known to be in a component of at least MaxSize genes.
	oversized []laneMask
	// margins is a lower bound, over a gene's lanes, on the internal weight that it can lose and
	// still be retained. A gene is tested again once it is negative.
	margins []int64
	// genes lists the union of the sets, and the two queues are work lists of distinct genes.
	genes, queue, nextQueue []int32
	// frontierLanes is indexed like queue.
	frontierLanes []laneMask
	component     component
}

func newPruner(s *state) *pruner {
	geneCount := len(s.labels)
	return &pruner{
		state:       s,
		memberships: make([]laneMask, geneCount),
		pending:     make([]laneMask, geneCount),
		margins:     make([]int64, geneCount),
		// Branch-free appends write one element past the end.
		queue:     make([]int32, 0, geneCount+1),
		nextQueue: make([]int32, 0, geneCount+1),
		oversized: make([]laneMask, geneCount),
		component: component{reached: make([]laneMask, geneCount)},
	}
}

// updateBatch sets the candidates of at most laneCount distinct seeds.
func (p *pruner) updateBatch(seeds []int32) {
	p.markVicinities(seeds)
	p.pruneSets()
	candidates := p.selectCandidates()
	for lane, seed := range seeds {
		p.candidates[seed] = candidates[lane]
	}
}

// markVicinities makes the set of each lane the genes within Steps edges of its seed, and lists their union, nearest first.
func (p *pruner) markVicinities(seeds []int32) {
	pending := p.pending
	p.genes = p.genes[:0]
	reached := append(p.queue[:0], seeds...)
	for lane, seed := range seeds {
		pending[seed] = 1 << lane
	}
	for depth := 0; len(reached) > 0; depth++ {
		frontier := p.nextQueue[:0]
		p.frontierLanes = p.frontierLanes[:0]
		for _, gene := range reached {
			if added := pending[gene] &^ p.memberships[gene]; added != 0 {
				if p.memberships[gene] == 0 {
					p.genes = append(p.genes, gene)
				}
				p.memberships[gene] |= added
				frontier = append(frontier, gene)
				p.frontierLanes = append(p.frontierLanes, added)
			}
			pending[gene] = 0
		}
		if depth == p.Steps {
			break
		}
		reached = reached[:cap(reached)]
		count := 0
		for i, gene := range frontier {
			lanes := p.frontierLanes[i]
			for _, edge := range p.activeEdges[gene] {
				previous := pending[edge.Target]
				pending[edge.Target] = previous | lanes
				reached[count] = edge.Target
				count += numeric.BoolToInt(previous == 0)
			}
		}
		reached = reached[:count]
	}
}

// pruneSets reduces the set of each lane to its largest subset in which every gene has more weight
// inside than outside. That subset is unique, so genes may be removed in any order.
func (p *pruner) pruneSets() {
	// The outermost genes are the likeliest to be removed, so they come first.
	slices.Reverse(p.genes)
	p.sweepGenes()
	// Later sweeps follow the order of the edges in memory.
	slices.Sort(p.genes)
	// While most genes lose lanes, a sweep over all is cheaper than updating the margins.
	for changedCount := len(p.genes); changedCount > len(p.genes)/2; {
		changedCount = p.sweepGenes()
	}
	for _, gene := range p.genes {
		p.margins[gene] = -1
	}
	for isChanged := true; isChanged; {
		isChanged = false
		slices.Reverse(p.genes)
		for _, gene := range p.genes {
			if p.margins[gene] >= 0 {
				continue
			}
			if removed := p.pruneGene(gene); removed != 0 {
				p.reduceMargins(gene, removed)
				isChanged = true
			}
		}
	}
	p.genes = slices.DeleteFunc(p.genes, func(gene int32) bool { return p.memberships[gene] == 0 })
}

// sweepGenes prunes each of p.genes once, and drops those that have no lane left. It returns the number that lost a lane.
func (p *pruner) sweepGenes() (changedCount int) {
	count := 0
	for _, gene := range p.genes {
		changedCount += numeric.BoolToInt(p.pruneGene(gene) != 0)
		p.genes[count] = gene
		count += numeric.BoolToInt(p.memberships[gene] != 0)
	}
	p.genes = p.genes[:count]
	return changedCount
}

// reduceMargins updates the neighbors of gene after its removal from lanes.
func (p *pruner) reduceMargins(gene int32, lanes laneMask) {
	memberships := p.memberships
	margins := p.margins[:len(memberships)]
	for _, edge := range p.activeEdges[gene] {
		margins[edge.Target] -= int64(edge.Weight) & -int64(numeric.BoolToInt(memberships[edge.Target]&lanes != 0))
	}
}

// pruneGene removes gene from the lanes in which at most half of its weight is internal, sets its margin, and returns those lanes.
//
// Weights are rounded down to fit 16-bit sums, each by less than one unit. The few lanes
// that this leaves undecided are summed exactly.
func (p *pruner) pruneGene(gene int32) (removed laneMask) {
	edges := p.activeEdges[gene]
	lanes := p.memberships[gene]
	halfWeightedDegree := p.activeWeightedDegrees[gene] / 2
	shift := max(0, bits.Len64(uint64(p.activeWeightedDegrees[gene]))-sumBits)
	high := int(halfWeightedDegree >> shift)
	possible, retained, minSum := compareSums(edges, p.memberships, lanes, shift, max(-1, high-len(edges)), high)
	margin := int64(minSum)<<shift - halfWeightedDegree - 1
	for undecided := possible &^ retained; undecided != 0; undecided &= undecided - 1 {
		lane := bits.TrailingZeros64(undecided)
		if laneMargin := p.sumInternalWeight(gene, p.memberships, lane) - halfWeightedDegree - 1; laneMargin >= 0 {
			retained |= 1 << lane
			margin = min(margin, laneMargin)
		}
	}
	p.memberships[gene] = retained
	p.margins[gene] = margin
	return lanes &^ retained
}

// sumInternalWeight returns the weight of the edges from gene to the genes that have lane in masks.
func (p *pruner) sumInternalWeight(gene int32, masks []laneMask, lane int) (sum int64) {
	for _, edge := range p.activeEdges[gene] {
		sum += int64(edge.Weight) * int64(masks[edge.Target]>>(lane&63)&1)
	}
	return sum
}
