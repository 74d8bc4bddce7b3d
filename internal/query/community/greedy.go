package community

import (
	"cmp"
	"container/heap"
	"context"

	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/query/graph"
)

// GreedyWork is the memory that FastGreedy uses in addition to its graph: two
// half-edges for each edge, as much again for merged adjacency lists, and the indexes of hubs.
var GreedyWork = workgraph.Work{PerEdge: 80}

// FastGreedy returns the partition of Clauset, Newman and Moore (2004). Starting
// from singletons, it merges the two communities that increase modularity most,
// until no merge increases it.
//
// A community's ID is its lowest gene. Ties go to the lowest pair of IDs, and
// labels ascend with the IDs. Genes without an edge have label 0. If weights is
// nil, gains are exact up to 2²⁶ edges.
func FastGreedy(ctx context.Context, g *graph.Graph, weights []float32) ([]int32, error) {
	if err := CheckWeights(g, weights); err != nil {
		return nil, err
	}
	m := newMerger(g, weights)
	for _, gene := range g.Vertices() {
		m.queueBestMerge(gene)
	}
	for len(m.queue) > 0 {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		best := heap.Pop(&m.queue).(mergeCandidate)
		switch {
		case m.versions[best.owner] > best.version:
			// The owner has merged since, and has queued a newer candidate.
		case m.versions[best.neighbor] > best.version:
			m.queueBestMerge(best.owner)
		default:
			m.queueBestMerge(m.mergeCommunities(best.owner, best.neighbor))
		}
	}
	labels := make([]int32, len(g.Genes))
	var communityCount int32
	for _, gene := range g.Vertices() {
		if id := m.ids[m.communities.FindRoot(gene)]; id == gene {
			communityCount++
			labels[gene] = communityCount
		} else {
			labels[gene] = labels[id]
		}
	}
	return labels, nil
}

// merger is the state of FastGreedy. Each adjacent pair of communities is owned by
// the one that changed last, and a community queues only its best pair. A merge thus costs
// one pass over the new community's edges, or for a hub over those of the absorbed community.
//
// Slices are indexed by the root of a community, which is that of the part that had more edges.
type merger struct {
	communities DisjointSets
	// ids holds the lowest gene of each community.
	ids []int32
	// versions holds the value of mergeCount when each community last changed.
	versions []int32
	// volumes holds, for each community, the summed weighted degree of its genes.
	volumes []float64
	// edges may refer to a community by an outdated root, and more than once.
	edges [][]halfEdge
	// hubs is nil for a community that is not a hub.
	hubs        []*hub
	totalVolume float64
	mergeCount  int32
	queue       mergeQueue
	// slots holds the index at which compactEdges stored the edge to each community.
	slots []int32
	// gains is a buffer that is indexed like the edges of one hub.
	gains []float64
}

// halfEdge is an edge as seen from one of its endpoints.
type halfEdge struct {
	target        int32
	isShortlisted bool
	weight        float64
}

func newMerger(g *graph.Graph, weights []float32) *merger {
	geneCount := len(g.Genes)
	m := &merger{
		communities: NewDisjointSets(geneCount),
		ids:         make([]int32, geneCount),
		hubs:        make([]*hub, geneCount),
		versions:    make([]int32, geneCount),
		volumes:     ComputeWeightedDegrees(g, weights),
		edges:       make([][]halfEdge, geneCount),
		slots:       make([]int32, geneCount),
	}
	for gene := range int32(geneCount) {
		m.ids[gene] = gene
		m.totalVolume += m.volumes[gene]
		m.edges[gene] = make([]halfEdge, g.Degree(gene))
		for i, edgeIndex := range g.EdgeIndexes(gene) {
			m.edges[gene][i] = halfEdge{target: g.Neighbors(gene)[i], weight: GetWeight(weights, edgeIndex)}
		}
	}
	return m
}

// mergeCommunities merges the adjacent communities root and absorbed, in either order, and returns the new root.
func (m *merger) mergeCommunities(root, absorbed int32) int32 {
	if len(m.edges[root]) < len(m.edges[absorbed]) {
		root, absorbed = absorbed, root
	}
	movedEdges := m.compactEdges(absorbed)
	if m.hubs[root] == nil && len(m.edges[root]) >= max(minHubEdges, hubRatio*len(movedEdges)) {
		m.indexHub(root)
	}
	for _, edge := range movedEdges {
		if m.hubs[edge.target] != nil {
			m.removeHubEdge(edge.target, absorbed)
		}
		if edge.target == root {
			continue
		}
		if m.hubs[edge.target] != nil {
			m.addHubWeight(edge.target, root, edge.weight)
		}
		if m.hubs[root] != nil {
			m.addHubWeight(root, edge.target, edge.weight)
		} else {
			m.edges[root] = append(m.edges[root], edge)
		}
	}
	m.mergeCount++
	m.communities[absorbed] = root
	m.ids[root] = min(m.ids[root], m.ids[absorbed])
	m.versions[root] = m.mergeCount
	m.versions[absorbed] = m.mergeCount
	m.volumes[root] += m.volumes[absorbed]
	m.edges[absorbed] = nil
	m.hubs[absorbed] = nil
	return root
}

// queueBestMerge queues the best pair that the community owner owns, if its gain is positive.
func (m *merger) queueBestMerge(owner int32) {
	best := m.newCandidate(owner)
	if m.hubs[owner] != nil {
		best = m.findBestHubMerge(owner)
	} else {
		for _, edge := range m.compactEdges(owner) {
			if gain := m.computeGain(owner, edge); gain >= best.gain && m.versions[edge.target] <= m.versions[owner] {
				m.offerMerge(&best, edge.target, gain)
			}
		}
	}
	if best.gain > 0 {
		best.low = min(m.ids[owner], m.ids[best.neighbor])
		best.high = max(m.ids[owner], m.ids[best.neighbor])
		heap.Push(&m.queue, best)
	}
}

// computeGain returns the mergeCandidate.gain of an edge of the community owner.
func (m *merger) computeGain(owner int32, edge halfEdge) float64 {
	return float64(m.totalVolume*edge.weight) - float64(m.volumes[owner]*m.volumes[edge.target])
}

// newCandidate returns a candidate of gain 0, which any merge with a positive gain replaces.
func (m *merger) newCandidate(owner int32) mergeCandidate {
	return mergeCandidate{owner: owner, neighbor: owner, version: m.mergeCount}
}

// offerMerge makes neighbor that of best if it has a higher gain, or the same gain and a lower ID.
func (m *merger) offerMerge(best *mergeCandidate, neighbor int32, gain float64) {
	if gain > best.gain || gain == best.gain && m.ids[neighbor] < m.ids[best.neighbor] {
		best.gain = gain
		best.neighbor = neighbor
	}
}

// compactEdges reduces the edges of the community owner to one per neighbor, under its current root, and returns them.
func (m *merger) compactEdges(owner int32) []halfEdge {
	edges := m.edges[owner]
	slots := m.slots
	var count int32
	for _, edge := range edges {
		target := m.communities.FindRoot(edge.target)
		if slot := slots[target]; slot < count && edges[slot].target == target {
			edges[slot].weight += edge.weight
		} else if target != owner {
			edges[count] = halfEdge{target: target, weight: edge.weight}
			slots[target] = count
			count++
		}
	}
	m.edges[owner] = edges[:count]
	return edges[:count]
}

// mergeCandidate is the best merge of the community owner after version merges.
type mergeCandidate struct {
	// gain is the increase in modularity times 2W², where W is the total weight.
	gain                     float64
	owner, neighbor, version int32
	// low and high are the IDs of the two communities.
	low, high int32
}

// mergeQueue is a heap.Interface with the best candidate first.
type mergeQueue []mergeCandidate

func (q mergeQueue) Len() int            { return len(q) }
func (q mergeQueue) Swap(i, j int)       { q[i], q[j] = q[j], q[i] }
func (q *mergeQueue) Push(candidate any) { *q = append(*q, candidate.(mergeCandidate)) }

func (q mergeQueue) Less(i, j int) bool {
	if q[i].gain != q[j].gain {
		return q[i].gain > q[j].gain
	}
	return cmp.Or(cmp.Compare(q[i].low, q[j].low), cmp.Compare(q[i].high, q[j].high)) < 0
}

func (q *mergeQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
