package query

import (
	"context"
	"math"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/netfile"
)

const (
	// traversalMaxRank and traversalEdgesPerGene are the default cuts of a ranked and an unranked network.
	traversalMaxRank      = 30
	traversalEdgesPerGene = 5
	// sparseEdgesPerGene is the highest density that HRR ≤ traversalMaxRank allows.
	// A derived network that is no denser is not cut.
	sparseEdgesPerGene = traversalMaxRank / 2
	// smallEdgeCount is the size up to which a subgraph or an edge list is not cut at any density.
	smallEdgeCount = 100_000
)

// combinedOrigins are the commands that combine networks, and so inherit the density of a build.
var combinedOrigins = []string{netfile.Overlap, "vote", "ensemble"}

// ForTraversal returns the view for methods that follow edges, such as clustering.
// That is v, unless v is dense and has no cut. Then it applies a default cut, and logs it:
// rank 30 for a ranked network, and otherwise the best five edges per gene.
func (v *View) ForTraversal(ctx context.Context, listener event.Listener) (*View, error) {
	if v.isCut() || len(v.Groups) == 0 {
		return v, nil
	}
	geneCount := int64(v.Counts.Genes - v.Counts.Excluded)
	isSparse := v.Counts.Edges <= sparseEdgesPerGene*geneCount
	isSmall := v.Counts.Edges <= smallEdgeCount && !slices.Contains(combinedOrigins, v.Origin)
	edgeCount := traversalEdgesPerGene * geneCount
	switch {
	case v.Origin != netfile.Built && (isSparse || isSmall):
		return v, nil
	case v.Scoring.IsRanked():
		if v.getWorstScore() <= traversalMaxRank {
			return v, nil
		}
		listener.Infof("using the edges of %s with rank up to %d; set {MaxRank} or {Top} for others", v.Path, traversalMaxRank)
		return v.WithCut(ctx, network.Cut{MaxRank: traversalMaxRank})
	case v.Counts.Edges <= edgeCount:
		return v, nil
	case v.Origin != netfile.Built:
		return v.cutDerivedNetwork(ctx, edgeCount, sparseEdgesPerGene*geneCount, listener)
	}
	listener.Infof("using the best %d edges of %s, %d for each gene; set {MinValue} or {Top} for others",
		edgeCount, v.Path, traversalEdgesPerGene)
	return v.WithCut(ctx, network.Cut{Top: netfile.NewAmount(edgeCount)})
}

// cutDerivedNetwork returns the view of about the best edgeCount edges of v.
//
// Scores such as vote counts tie in large blocks, and a cut inside a block would
// favor the first gene IDs. So the block at the cut is retained entirely, unless
// a combined network then exceeds maxEdgeCount: it retains a uniform sample of the block.
func (v *View) cutDerivedNetwork(ctx context.Context, edgeCount, maxEdgeCount int64, listener event.Listener) (*View, error) {
	tieStart, tieEnd, err := v.findTieBlock(ctx, edgeCount-1)
	if err != nil {
		return nil, err
	}
	needsSample := tieEnd > maxEdgeCount && slices.Contains(combinedOrigins, v.Origin)
	if tieEnd == v.Counts.Edges && !needsSample {
		return v, nil
	}
	view, err := v.WithCut(ctx, network.Cut{Top: netfile.NewAmount(tieEnd)})
	if err != nil {
		return nil, err
	}
	if !needsSample {
		listener.Infof("using the best %d edges of %s, %d for each gene and any ties; set {MinValue} or {Top} for others",
			tieEnd, v.Path, traversalEdgesPerGene)
		return view, nil
	}
	fraction := float64(edgeCount-tieStart) / float64(tieEnd-tieStart)
	view.tieSample = &tieSample{tiedEdge: *view.lastEdge, maxHash: uint32(fraction * math.MaxUint32)}
	listener.Infof("using the best %d edges of %s or so, %d for each gene, with a uniform sample of the %d that tie at score %v; "+
		"set {MinValue} or {Top} for others", edgeCount, v.Path, traversalEdgesPerGene, tieEnd-tieStart, view.lastEdge.Score)
	return view, nil
}

// findTieBlock returns the range [start, end) of the view's edges that tie with the edge at position.
func (v *View) findTieBlock(ctx context.Context, position int64) (start, end int64, err error) {
	var previous network.Edge
	for edge, err := range v.WithThreads(1).Edges(ctx) {
		if err != nil {
			return 0, 0, err
		}
		if !areTied(v.Scoring, previous, edge) {
			if end > position {
				break
			}
			start = end
		}
		previous = edge
		end++
	}
	return start, end, nil
}

// areTied reports whether only their genes decide the order of edges a and b.
func areTied(scoring network.Scoring, a, b network.Edge) bool {
	a.A = b.A
	a.B = b.B
	return netfile.CompareEdges(scoring, a, b) == 0
}

// tieSample retains a deterministic, uniform sample of the edges that tie with tiedEdge, and every other edge.
type tieSample struct {
	tiedEdge network.Edge
	maxHash  uint32
}

func (s *tieSample) retainsEdge(scoring network.Scoring, edge network.Edge) bool {
	if !areTied(scoring, edge, s.tiedEdge) {
		return true
	}
	// This is the finalizer of SplitMix64.
	hash := uint64(edge.A)<<32 | uint64(edge.B)
	hash = (hash ^ hash>>30) * 0xbf58476d1ce4e5b9
	hash = (hash ^ hash>>27) * 0x94d049bb133111eb
	return uint32(hash>>32) <= s.maxHash
}
