package community

import (
	"math"
	"slices"
)

const (
	// A community becomes a hub when it has at least minHubEdges edges, and hubRatio times those of one that it absorbs.
	minHubEdges, hubRatio = 128, 8
	// hubGroupCount is the number of groups whose maxima give a hub's threshold. About
	// hubGroupCount·ln(hubGroupCount) edges reach the lowest of them.
	hubGroupCount = 16
)

// hub indexes the edges of a large community, so that absorbing a small one does not cost a pass over them all.
//
// A hub has one edge to each neighbor, under its current root and with its current weight. Edges to
// communities that no longer exist have weight 0. The gain of an edge can rise only when its weight
// does, so only the shortlisted edges can have a gain above the threshold.
type hub struct {
	// slots maps the root of each neighbor to the index of its edge.
	slots map[int32]int32
	// shortlist holds the indexes of the edges that are marked isShortlisted.
	shortlist []int32
	// maxShortlistLength is the length at which the threshold is renewed. It is 0 before there is a threshold.
	maxShortlistLength int
	threshold          float64
}

// indexHub makes the community owner a hub without a shortlist.
func (m *merger) indexHub(owner int32) {
	edges := m.compactEdges(owner)
	h := &hub{slots: make(map[int32]int32, len(edges))}
	for slot, edge := range edges {
		h.slots[edge.target] = int32(slot)
	}
	m.hubs[owner] = h
}

// addHubWeight adds weight to the edge from the hub owner to target, and shortlists it.
func (m *merger) addHubWeight(owner, target int32, weight float64) {
	h := m.hubs[owner]
	slot, exists := h.slots[target]
	if !exists {
		slot = int32(len(m.edges[owner]))
		h.slots[target] = slot
		m.edges[owner] = append(m.edges[owner], halfEdge{target: target})
	}
	edge := &m.edges[owner][slot]
	edge.weight += weight
	if !edge.isShortlisted {
		edge.isShortlisted = true
		h.shortlist = append(h.shortlist, slot)
	}
}

// removeHubEdge sets the weight of the edge from the hub owner to its neighbor target to 0.
func (m *merger) removeHubEdge(owner, target int32) {
	h := m.hubs[owner]
	m.edges[owner][h.slots[target]].weight = 0
	delete(h.slots, target)
}

// findBestHubMerge returns the best merge of the hub owner.
func (m *merger) findBestHubMerge(owner int32) mergeCandidate {
	h := m.hubs[owner]
	edges := m.edges[owner]
	best := m.newCandidate(owner)
	h.shortlist = slices.DeleteFunc(h.shortlist, func(slot int32) bool {
		gain := m.computeGain(owner, edges[slot])
		if gain <= h.threshold {
			edges[slot].isShortlisted = false
			return true
		}
		m.offerMerge(&best, edges[slot].target, gain)
		return false
	})
	if len(h.shortlist) >= h.maxShortlistLength || len(h.shortlist) == 0 && h.threshold > 0 {
		return m.renewShortlist(owner)
	}
	return best
}

// renewShortlist selects the threshold and the shortlist of the hub owner from all of its edges, and returns its best merge.
func (m *merger) renewShortlist(owner int32) mergeCandidate {
	if len(m.edges[owner]) > 2*len(m.hubs[owner].slots) {
		m.indexHub(owner)
	}
	h := m.hubs[owner]
	edges := m.edges[owner]
	best := m.newCandidate(owner)
	m.gains = m.gains[:0]
	var groupMaxima [hubGroupCount]float64
	for slot, edge := range edges {
		gain := m.computeGain(owner, edge)
		m.gains = append(m.gains, gain)
		if gain >= groupMaxima[slot%hubGroupCount] {
			groupMaxima[slot%hubGroupCount] = gain
			m.offerMerge(&best, edge.target, gain)
		}
	}
	// Equal gains are common, so the threshold is the next gain below those that are shortlisted.
	minShortlisted := max(slices.Min(groupMaxima[:]), math.SmallestNonzeroFloat64)
	h.threshold = 0
	h.shortlist = h.shortlist[:0]
	for slot, gain := range m.gains {
		edges[slot].isShortlisted = gain >= minShortlisted
		if gain >= minShortlisted {
			h.shortlist = append(h.shortlist, int32(slot))
		} else if gain > h.threshold {
			h.threshold = gain
		}
	}
	h.maxShortlistLength = 2*len(h.shortlist) + minHubEdges
	return best
}
