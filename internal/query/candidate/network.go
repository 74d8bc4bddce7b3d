// Package candidate scores genes by their association with a set of guide genes.
//
// An edge of reciprocal rank r has the weight w = (2 + r)^-0.7. A gene's weighted degree s
// is the sum of its weights. A guide adds w·√(1.3 / (0.3 + s/mean(s))) to the score of each
// neighbor, so that a hub counts for less. Scores are averaged over networks.
//
// A gene has no edge to itself, so the score of a guide is its leave-one-out score.
//
// Explicit conversions of products prevent fused multiply-adds, so that results are
// identical on every architecture.
package candidate

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/query/join"
	"github.com/corank/corank/query"
)

const (
	// MaxRank is the worst reciprocal rank that contributes to a score.
	MaxRank = 500
	// MaxGenes is the largest number of genes that a Neighbor can index.
	MaxGenes = 1 << (32 - rankBits)

	rankBits = 9
	// weightedDegreeOffset limits the factor of a guide that has few edges.
	weightedDegreeOffset = 0.3
)

// rankWeights holds the weight of each reciprocal rank.
var rankWeights = func() (weights [1 << rankBits]float32) {
	for rank := range weights {
		weights[rank] = float32(math.Pow(float64(2+rank), -0.7))
	}
	return weights
}()

// Neighbor packs the index of a gene and the reciprocal rank of the edge to it.
type Neighbor uint32

func newNeighbor(gene, rank int32) Neighbor { return Neighbor(gene)<<rankBits | Neighbor(rank) }

// Gene returns the index of the gene.
func (n Neighbor) Gene() int32 { return int32(n >> rankBits) }

// Rank returns the reciprocal rank, in [1, MaxRank].
func (n Neighbor) Rank() int32 { return int32(n & (1<<rankBits - 1)) }

// Network holds the edges up to MaxRank as adjacency lists, by the gene indexes of a universe.
type Network struct {
	// The neighbors of a gene are neighbors[offsets[gene]:offsets[gene+1]].
	offsets   []int
	neighbors []Neighbor
	// weightedDegrees holds each gene's weighted degree divided by the mean, and
	// guideFactors the factor of its weights as a guide.
	weightedDegrees, guideFactors []float32
}

// rankedEdge joins gene to neighbor.
type rankedEdge struct {
	gene     int32
	neighbor Neighbor
}

// limitView returns the part of view that can have edges up to MaxRank, and a bound on their number.
func limitView(view *query.View) (limited *query.View, maxEdgeCount int64) {
	if view.Scoring.IsRanked() {
		view = view.WithScoreLimit(MaxRank)
	}
	for _, group := range view.Extent().Groups {
		maxEdgeCount += int64(group.Edges)
	}
	// The k-th edge of a gene has a mutual rank of at least √k, so only the other scorings bound a degree.
	if view.Scoring.Name != network.MR {
		maxEdgeCount = min(maxEdgeCount, int64(len(view.Genes))*MaxRank/2)
	}
	return view, maxEdgeCount
}

// EstimateBytes returns the peak memory of Load for view, excluding the blocks that it reads.
func EstimateBytes(view *query.View) int64 {
	const bytesPerEdge = 16 // one rankedEdge and two Neighbors
	_, maxEdgeCount := limitView(view)
	return bytesPerEdge * maxEdgeCount
}

// Load reads the edges of source within memoryLimit bytes of read-ahead. The reciprocal rank of an
// edge is its HRR or its rounded MR. In an unranked network it is the larger of its positions among
// the edges of its two genes, where equal scores share their largest position.
func Load(ctx context.Context, source *join.Source, memoryLimit int64) (*Network, error) {
	view, maxEdgeCount := limitView(source.View)
	isRanked := view.Scoring.IsRanked()
	collector := edgeCollector{edges: make([]rankedEdge, 0, maxEdgeCount), degrees: make([]int32, len(source.IsMeasured))}
	for block, err := range view.WithThreads(netfile.CountReadThreads(memoryLimit)).Blocks(ctx) {
		if err != nil {
			return nil, err
		}
		for row, score := range block.Score {
			a := source.UniverseIndexes[block.A[row]]
			b := source.UniverseIndexes[block.B[row]]
			if isRanked {
				collector.edges = append(collector.edges, rankedEdge{a, newNeighbor(b, int32(score+0.5))})
			} else {
				collector.addUnranked(a, b, score)
			}
		}
	}
	if !isRanked {
		collector.rankTies()
	}
	return newNetwork(collector.edges, source.IsMeasured), nil
}

// edgeCollector assigns positional ranks to edges that arrive best first.
type edgeCollector struct {
	edges []rankedEdge
	// degrees counts the edges of each gene so far, including those past MaxRank.
	degrees []int32
	// edges[firstTie:] have the score tieScore, and no rank yet.
	firstTie int
	tieScore float32
}

func (c *edgeCollector) addUnranked(a, b int32, score float32) {
	if score != c.tieScore {
		c.rankTies()
		c.tieScore = score
	}
	c.degrees[a]++
	c.degrees[b]++
	if max(c.degrees[a], c.degrees[b]) <= MaxRank {
		c.edges = append(c.edges, rankedEdge{a, newNeighbor(b, 0)})
	}
}

// rankTies ranks the edges of the current score, and drops those past MaxRank.
func (c *edgeCollector) rankTies() {
	ranked := c.edges[:c.firstTie]
	for _, edge := range c.edges[c.firstTie:] {
		neighbor := edge.neighbor.Gene()
		if rank := max(c.degrees[edge.gene], c.degrees[neighbor]); rank <= MaxRank {
			ranked = append(ranked, rankedEdge{edge.gene, newNeighbor(neighbor, rank)})
		}
	}
	c.edges = ranked
	c.firstTie = len(ranked)
}

// newNetwork indexes edges by gene. isMeasured marks the genes over which the mean weighted degree is taken.
func newNetwork(edges []rankedEdge, isMeasured []bool) *Network {
	geneCount := len(isMeasured)
	n := &Network{
		offsets:         make([]int, geneCount+1),
		neighbors:       make([]Neighbor, 2*len(edges)),
		weightedDegrees: make([]float32, geneCount),
		guideFactors:    make([]float32, geneCount),
	}
	totalWeightedDegree := 0.0
	for _, edge := range edges {
		weight := rankWeights[edge.neighbor.Rank()]
		totalWeightedDegree += 2 * float64(weight)
		for _, gene := range [2]int32{edge.gene, edge.neighbor.Gene()} {
			n.offsets[gene+1]++
			n.weightedDegrees[gene] += weight
		}
	}
	measuredCount := 0
	for gene := range geneCount {
		n.offsets[gene+1] += n.offsets[gene]
		measuredCount += numeric.BoolToInt(isMeasured[gene])
	}
	for gene, weightedDegree := range n.weightedDegrees {
		if weightedDegree > 0 {
			relative := float64(weightedDegree) * float64(measuredCount) / totalWeightedDegree
			n.weightedDegrees[gene] = float32(relative)
			n.guideFactors[gene] = float32(math.Sqrt((1 + weightedDegreeOffset) / (relative + weightedDegreeOffset)))
		}
	}
	next := slices.Clone(n.offsets)
	for _, edge := range edges {
		other := edge.neighbor.Gene()
		n.neighbors[next[edge.gene]] = edge.neighbor
		n.neighbors[next[other]] = newNeighbor(edge.gene, edge.neighbor.Rank())
		next[edge.gene]++
		next[other]++
	}
	return n
}

func (n *Network) getNeighbors(gene int32) []Neighbor {
	return n.neighbors[n.offsets[gene]:n.offsets[gene+1]]
}

// Networks are networks over the same gene indexes.
type Networks []*Network

func (networks Networks) countGenes() int { return len(networks[0].weightedDegrees) }

// ComputeScores returns the score of every gene for guides.
func (networks Networks) ComputeScores(guides []int32) []float32 {
	scores := make([]float32, networks.countGenes())
	networks.addScores(scores, guides)
	return scores
}

func (networks Networks) addScores(scores []float32, guides []int32) {
	for _, n := range networks {
		for _, guide := range guides {
			factor := n.guideFactors[guide] / float32(len(networks))
			for _, neighbor := range n.getNeighbors(guide) {
				scores[neighbor.Gene()] += float32(factor * rankWeights[neighbor.Rank()])
			}
		}
	}
}

// Support is the part of a gene's score that comes from one guide.
type Support struct {
	Guide int32
	// Rank is the best reciprocal rank of their edge in any network.
	Rank  int32
	Score float32
}

// FindSupport returns the support of gene from each adjacent gene that isGuide marks, strongest first.
func (networks Networks) FindSupport(gene int32, isGuide []bool) []Support {
	var edges []Support
	for _, n := range networks {
		for _, neighbor := range n.getNeighbors(gene) {
			if guide := neighbor.Gene(); isGuide[guide] {
				factor := n.guideFactors[guide] / float32(len(networks))
				edges = append(edges, Support{guide, neighbor.Rank(), float32(factor * rankWeights[neighbor.Rank()])})
			}
		}
	}
	slices.SortStableFunc(edges, func(a, b Support) int { return cmp.Compare(a.Guide, b.Guide) })
	merged := edges[:0]
	for _, edge := range edges {
		if last := len(merged) - 1; last >= 0 && merged[last].Guide == edge.Guide {
			merged[last].Rank = min(merged[last].Rank, edge.Rank)
			merged[last].Score += edge.Score
		} else {
			merged = append(merged, edge)
		}
	}
	slices.SortStableFunc(merged, func(a, b Support) int { return cmp.Compare(b.Score, a.Score) })
	return merged
}
