package consensus

import (
	"context"
	"math"
	"path/filepath"
	"runtime/debug"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/graph"
)

// The constants of this file were selected on the data sets that docs/ensemble.md lists. A change
// requires new held-out data.

// fusedEdgesPerGene times the gene count is the maximum edge count of each voter of the ensemble's rank
// fusion, and of its result.
const fusedEdgesPerGene = 50

// whitenedScale names the data set that only rank fusion has. Its one network is of Pearson's r.
const whitenedScale = "whitened"

// whiteningSteps make the data set of whitenedScale. They are those of the recipe auto for filtered counts.
var whiteningSteps = []string{"depth", "log2=8", "whiten=1", "soft-clip=3"}

// overlapWork is the memory of computeOverlapScores: a score for each edge, and a dense row for each thread.
var overlapWork = workgraph.Work{PerEdge: 4, PerGeneAndThread: 4}

// getFusedEdgeCount returns the maximum edge count of each voter of rank fusion, and of its result.
func (p *pipeline) getFusedEdgeCount() int64 {
	return min(fusedEdgesPerGene*int64(p.geneCount), stats.CountPairs(p.geneCount))
}

// getBuildOptions returns the options of the initial network of measure. That of Pearson has only the
// positive correlations that can vote.
func (p *pipeline) getBuildOptions(measure engine.Measure) engine.Options {
	options := p.buildOptions(measure)
	if measure == engine.Pearson {
		options.Cut.MinValue = new(0.0)
		edgeCount := p.getFusedEdgeCount()
		if edgeCount < netfile.ResolveAmount(p.InitialTop, stats.CountPairs(p.geneCount)) {
			options.Cut.Top = netfile.NewAmount(edgeCount)
		}
	}
	return options
}

// estimateFusionMemory returns the memory limit that the graph of rescoreByOverlap requires on one thread.
// The larger of it and minMemory also suffices for the writer, which retains only the scores.
func (p *pipeline) estimateFusionMemory() int64 {
	geneCount := p.geneCount + len(p.excludedGenes)
	return overlapWork.Bytes(geneCount, p.getFusedEdgeCount(), graph.Scores, 1)
}

// fuseInitials writes the rank fusion of initials. The whitened network has half of the vote's weight,
// and the other networks have equal parts of the rest.
func (p *pipeline) fuseInitials(ctx context.Context, initials []Initial) (*network.Manifest, error) {
	var weights []float64
	for _, n := range initials {
		weight := 1.0
		if n.Scale == whitenedScale {
			weight = float64(len(initials) - 1)
		}
		weights = append(weights, weight)
	}
	edgeCount := p.getFusedEdgeCount()
	votes := disk.Target{Path: filepath.Join(p.dataSetDir, "votes.net")}
	if _, err := p.voteOnInitials(ctx, initials, edgeCount, votes, weights); err != nil {
		return nil, err
	}
	view, err := query.Open(ctx, votes.Path, network.Cut{Top: netfile.NewAmount(edgeCount)}, p.Threads)
	if err != nil {
		return nil, err
	}
	defer view.Close()
	return p.rescoreByOverlap(ctx, view)
}

// rescoreByOverlap writes the edges of view to p.output, with the scores of computeOverlapScores.
func (p *pipeline) rescoreByOverlap(ctx context.Context, view *query.View) (*network.Manifest, error) {
	p.ReportProgress("shared neighbours", 0)
	g, err := workgraph.LoadWithin(ctx, view, graph.Scores, overlapWork, p.Limits)
	if err != nil {
		return nil, err
	}
	exclusionReasons := g.ExclusionReasons
	scores, err := computeOverlapScores(ctx, g)
	if err != nil {
		return nil, err
	}
	debug.FreeOSMemory() // The writer's pool is outside the heap, so it cannot reuse the memory of g.

	p.ReportProgress("writing", 0)
	limits := p.Limits
	limits.Memory -= overlapWork.PerEdge * int64(len(scores))
	pending, err := netfile.NewWriter(ctx, p.output, limits, len(view.Extra))
	if err != nil {
		return nil, err
	}
	defer pending.Discard()
	for block, err := range view.WithThreads(1).Blocks(ctx) {
		if err != nil {
			return nil, err
		}
		rescored := *block
		rescored.Score = scores[:block.Len()]
		rescored.Value = rescored.Score
		scores = scores[block.Len():]
		if err := pending.Edges.AddBlock(0, &rescored); err != nil {
			return nil, err
		}
	}
	description := view.Description
	description.Scoring.Name = "fused overlap"
	description.Parameters["edges_per_gene"] = fusedEdgesPerGene
	delete(description.Parameters, "cut_of_each") // It is the first voter's, and edges_per_gene implies it.
	return pending.Finish(ctx, description, view.Genes, exclusionReasons)
}

// computeOverlapScores returns √(w_ab·T_ab) for each edge of g, by edge index. The weights w are g.Scores,
// which must be in (0, 1], and 0 for a pair without an edge. With the connectivities k_a = Σ_u w_au,
//
//	T_ab = (w_ab + Σ_u w_au·w_ub) / ((k_a + k_b)/2 + 1 − w_ab)
//
// is the topological overlap with the mean connectivity in its denominator. Each sum is in edge order, so the
// result does not depend on g.MaxThreads.
func computeOverlapScores(ctx context.Context, g *graph.Graph) ([]float32, error) {
	connectivities := make([]float64, len(g.Genes))
	for gene := range connectivities {
		for _, edge := range g.EdgeIndexes(int32(gene)) {
			connectivities[gene] += float64(g.Scores[edge])
		}
	}
	scores := make([]float32, g.EdgeCount())
	rows := make([][]float32, g.MaxThreads)
	err := parallel.For(ctx, len(rows), len(g.Genes), func(worker, gene int) error {
		if rows[worker] == nil {
			rows[worker] = make([]float32, len(g.Genes))
		}
		row := rows[worker]
		a := int32(gene)
		neighbors, edges := g.Neighbors(a), g.EdgeIndexes(a)
		for i, b := range neighbors {
			row[b] = g.Scores[edges[i]]
		}
		for i, b := range neighbors {
			// The endpoint of higher degree computes the edge, since that traverses the shorter list.
			if g.Degree(b) > len(neighbors) || g.Degree(b) == len(neighbors) && b < a {
				continue
			}
			weight := float64(row[b])
			denominator := (connectivities[a]+connectivities[b])/2 + 1 - weight
			scores[edges[i]] = float32(math.Sqrt(weight * (weight + multiplyRow(g, b, row)) / denominator))
		}
		for _, b := range neighbors {
			row[b] = 0
		}
		return nil
	})
	return scores, err
}

// multiplyRow returns the dot product of the edge weights of gene with row, which is indexed by neighbor.
func multiplyRow(g *graph.Graph, gene int32, row []float32) (sum float64) {
	edges := g.EdgeIndexes(gene)
	for i, neighbor := range g.Neighbors(gene) {
		sum += float64(row[neighbor]) * float64(g.Scores[edges[i]])
	}
	return sum
}
