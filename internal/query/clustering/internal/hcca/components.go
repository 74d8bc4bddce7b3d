package hcca

import (
	"math"
	"math/bits"
	"slices"
)

// laneCounter holds a count for each lane. Bit i of a count is that lane's bit of element i.
type laneCounter [32]laneMask

// increment adds 1 to the count of each of lanes.
func (c *laneCounter) increment(lanes laneMask) {
	for i := 0; lanes != 0; i++ {
		c[i] ^= lanes
		lanes &^= c[i]
	}
}

// findAtLeast returns the lanes whose count is at least threshold, which must not be negative.
func (c *laneCounter) findAtLeast(threshold int) laneMask {
	if threshold > math.MaxInt32 {
		return 0
	}
	lanes := ^laneMask(0)
	width := bits.Len(uint(threshold))
	for i, plane := range c[:width] {
		if threshold>>i&1 != 0 {
			lanes &= plane
		} else {
			lanes |= plane
		}
	}
	for _, plane := range c[width:] {
		lanes |= plane
	}
	return lanes
}

// component is the result of a search from one gene, in several lanes.
type component struct {
	// reached holds, for each gene, the lanes in which the search found it. genes lists those that have any.
	reached []laneMask
	genes   []int32
	sizes   laneCounter
}

// selectCandidates returns the candidate of each lane, and empties the sets. That is the largest connected component
// whose size is in (MinSize, MaxSize), provided that the set has more than minPrunedSize genes. Ties go to the lowest gene.
func (p *pruner) selectCandidates() (candidates [laneCount]candidate) {
	eligible := ^laneMask(0)
	if p.MinSize < minPrunedSize {
		var setSizes laneCounter
		for _, gene := range p.genes {
			setSizes.increment(p.memberships[gene])
		}
		eligible = setSizes.findAtLeast(minPrunedSize + 1)
	}
	c := &p.component
	for _, source := range p.genes {
		if p.joinOversizedNeighbors(source) {
			continue
		}
		oversized := p.searchComponent(source)
		for lanes := c.reached[source] &^ oversized & eligible & c.sizes.findAtLeast(p.MinSize+1); lanes != 0; {
			proposed, equalLanes := p.buildCandidate(bits.TrailingZeros64(lanes))
			for equalLanes &= lanes; equalLanes != 0; equalLanes &= equalLanes - 1 {
				lane := bits.TrailingZeros64(equalLanes)
				lanes &^= 1 << lane
				if proposed.isPreferredTo(candidates[lane]) {
					candidates[lane] = proposed
				}
			}
		}
		for _, gene := range c.genes {
			p.oversized[gene] |= c.reached[gene] & oversized
			c.reached[gene] = 0
		}
	}
	for _, gene := range p.genes {
		p.oversized[gene] = 0
	}
	return candidates
}

// isPreferredTo reports whether c has more members than other, or as many and a lower first one.
func (c candidate) isPreferredTo(other candidate) bool {
	if len(c.members) != len(other.members) {
		return len(c.members) > len(other.members)
	}
	return c.members[0] < other.members[0]
}

// joinOversizedNeighbors moves from memberships to oversized the lanes in which gene has a neighbor in an
// oversized component, and reports whether no lane is left. In a dense component, a few edges decide that.
func (p *pruner) joinOversizedNeighbors(gene int32) bool {
	remaining := p.memberships[gene]
	for _, edge := range p.activeEdges[gene] {
		if remaining == 0 {
			break
		}
		remaining &^= p.oversized[edge.Target]
	}
	p.oversized[gene] |= p.memberships[gene] &^ remaining
	p.memberships[gene] = remaining
	return remaining == 0
}

// searchComponent moves the component of source in each of its lanes from memberships to p.component.
// It returns the lanes in which that has at least MaxSize genes, and may be incomplete.
func (p *pruner) searchComponent(source int32) (oversized laneMask) {
	c := &p.component
	c.genes = c.genes[:0]
	c.sizes = laneCounter{}
	memberships := p.memberships
	pending := p.pending
	pending[source] = memberships[source]
	memberships[source] = 0
	c.sizes.increment(pending[source])
	// foundCount is an upper bound on the size in every lane.
	foundCount := 1
	queue := append(p.queue[:0], source)
	next := p.nextQueue
	for len(queue) > 0 {
		next = next[:0]
		for _, gene := range queue {
			lanes := pending[gene]
			pending[gene] = 0
			if c.reached[gene] == 0 {
				c.genes = append(c.genes, gene)
			}
			c.reached[gene] |= lanes
			lanes &^= oversized
			if lanes == 0 {
				continue
			}
			for _, edge := range p.activeEdges[gene] {
				oversized |= p.oversized[edge.Target] & lanes
				if added := memberships[edge.Target] & lanes; added != 0 {
					if pending[edge.Target] == 0 {
						next = append(next, edge.Target)
					}
					pending[edge.Target] |= added
					memberships[edge.Target] &^= added
					c.sizes.increment(added)
					foundCount++
				}
			}
			if foundCount >= p.MaxSize {
				oversized |= c.sizes.findAtLeast(p.MaxSize)
			}
		}
		queue, next = next, queue
	}
	return oversized
}

// buildCandidate returns p.component in lane, and the lanes in which it has the same genes.
func (p *pruner) buildCandidate(lane int) (_ candidate, equalLanes laneMask) {
	c := &p.component
	members := p.queue[:len(c.genes)+1]
	count := 0
	var differentLanes laneMask
	for _, gene := range c.genes {
		isMember := c.reached[gene] >> lane & 1
		differentLanes |= c.reached[gene] ^ -isMember
		members[count] = gene
		count += int(isMember)
	}
	members = slices.Clone(members[:count])
	var internalWeight, totalWeight int64
	for i, gene := range members {
		internalWeight += p.sumInternalWeight(gene, c.reached, lane)
		totalWeight += p.weightedDegrees[gene]
		members[i] = p.graphIndexes[gene]
	}
	slices.Sort(members)
	return candidate{members, float64(totalWeight-internalWeight) / float64(internalWeight)}, ^differentLanes
}
