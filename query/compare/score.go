package compare

import (
	"cmp"
	"context"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/internal/query/pathway"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/evaluate"
	"github.com/corank/corank/query/graph"
)

// Result is the outcome of a comparison. Its directory has the details.
type Result struct {
	Networks []*Network
	// Winners has one for function if there are terms, and one for pathways if any network recovers one.
	Winners []Winner

	// WinnerTable has a row for each of Winners.
	WinnerTable table.Batches

	intersections    []intersection
	sharedEdgeCounts [][]int64 // edges, between the networks that were built
}

// Network is the outcome of one recipe.
type Network struct {
	Recipe
	// Err is why it could not be built or scored, or nil.
	Err error

	// exclusionReasons has an element for each common gene.
	exclusionReasons []string
	data             *dataSet
	edges            edgeList
	cuts             []cutScores
	pathways         []pathwayScores
	// The scores that decide the winners.
	functionScore, pathwayScore estimate
}

func filterSuccessful(networks []*Network) []*Network {
	return slices.DeleteFunc(slices.Clone(networks), func(n *Network) bool { return n.Err != nil })
}

// cutScores holds how well one cut of a network predicts terms.
type cutScores struct {
	edgeCount int
	coverage  float64
	metrics   table.Metrics
	auroc     estimate
}

// pathwayScores is how a subgraph of some size recovers one guide set.
type pathwayScores struct {
	set               *guideSet
	targetVertexCount int
	vertexCount       int
	edges             []workgraph.Edge
	metrics           table.Metrics
	score             estimate
	coverage          float64
}

// intersection is the scores of what two networks share.
type intersection struct {
	a, b     *Network
	scores   cutScores
	pathways []pathwayScores
}

// estimateWork returns the memory that scoring takes in addition to the graph.
func (r *runner) estimateWork() (work workgraph.Work) {
	if r.terms != nil {
		work = evaluate.EstimateWork(r.terms)
		work.PerEdge += 8 // For OverAnnotated.
	}
	return work
}

func (r *runner) scoreNetwork(ctx context.Context, n *Network) error {
	limits := r.getScoringLimits()
	view, err := query.Open(ctx, r.getNetworkPath(n), network.Cut{}, limits.Threads)
	if err != nil {
		return err
	}
	defer view.Close()
	if err := inspect.RequireEdges(ctx, view); err != nil {
		return err
	}
	g, err := workgraph.LoadWithin(ctx, view, graph.Unweighted, r.estimateWork(), limits)
	if err != nil {
		return err
	}
	g.Renumber(r.geneIDs)
	if err := n.edges.write(g); err != nil {
		return err
	}
	n.exclusionReasons = g.ExclusionReasons
	if n.cuts, err = r.scoreCuts(ctx, g, r.cuts, g.MaxThreads); err != nil {
		return err
	}
	n.pathways = nil
	for i := range r.guideSets {
		set := &r.guideSets[i]
		for size, edges := range extractPathways(g, set.genes, r.MinGuides, set.vertexCounts) {
			n.pathways = append(n.pathways, pathwayScores{set: set, targetVertexCount: set.vertexCounts[size], edges: edges})
		}
	}
	return r.scorePathways(ctx, n.pathways)
}

// scoreCuts scores g at each edge count in cuts. A count beyond the size of g uses all of its
// edges.
func (r *runner) scoreCuts(ctx context.Context, g *graph.Graph, cuts []int, threads int) ([]cutScores, error) {
	cuts = slices.Clone(cuts)
	for i := range cuts {
		cuts[i] = min(cuts[i], g.EdgeCount())
	}
	var scores []evaluate.Point
	if r.terms != nil && g.EdgeCount() > 0 {
		var err error
		options := evaluate.Options{Seed: r.Seed, OverAnnotated: true, EdgeCounts: cuts, Threads: threads}
		if scores, err = evaluate.Sweep(ctx, g, r.terms, options); err != nil {
			return nil, err
		}
	}
	scored := make([]cutScores, len(cuts))
	for i, edges := range cuts {
		c, vertices := &scored[i], 0
		if scores != nil {
			vertices = scores[i].Vertices
			c.metrics = scores[i].Metrics()
			c.auroc = estimateMeanAUROC(scores[i].Terms, r.termGroups)
		} else {
			vertices = len(g.Prefix(edges).Vertices())
			c.metrics.Add("vertices", vertices)
			c.metrics.Add("edges", edges)
		}
		c.edgeCount = edges
		c.coverage = float64(vertices) / float64(len(r.geneIDs))
		c.metrics.Add("coverage", c.coverage)
	}
	return scored, nil
}

func (r *runner) scorePathways(ctx context.Context, pathways []pathwayScores) error {
	return parallel.For(ctx, r.getJobThreads(), len(pathways), func(_, i int) error {
		p := &pathways[i]
		scores, err := pathway.ScoreEdges(ctx, r.geneIDs, p.edges, p.set.List, p.set.genes, r.Seed)
		if err == nil {
			p.vertexCount = len(scores.Vertices)
			p.metrics = scores.Metrics()
			p.score = estimatePathwayScore(scores, p.set.hasSubpathways)
			p.coverage = float64(scores.Recovered) / float64(scores.Guides)
		}
		return err
	})
}

// scoreIntersections scores the common edges of each pair of networks that have the same
// method and different single matrices.
func (r *runner) scoreIntersections(ctx context.Context, networks []*Network) error {
	first := len(r.intersections)
	for i, a := range networks {
		for _, b := range networks[i+1:] {
			if a.Measure == b.Measure && a.Rank == b.Rank && a.data.source != b.data.source && a.StudyPaths == nil && b.StudyPaths == nil {
				r.intersections = append(r.intersections, intersection{a: a, b: b})
			}
		}
	}
	err := parallel.For(ctx, r.jobCount, len(r.intersections)-first, func(_, i int) error {
		pair := &r.intersections[first+i]
		pair.pathways = slices.Clone(pair.a.pathways)
		defer releaseEdges(pair.pathways)
		for p := range pair.pathways {
			pair.pathways[p].edges = intersectPathwayEdges(pair.a.pathways[p].edges, pair.b.pathways[p].edges)
		}
		if err := r.scoreCommonEdges(ctx, pair); err != nil {
			return err
		}
		return r.scorePathways(ctx, pair.pathways)
	})
	for _, n := range networks {
		n.exclusionReasons = nil
		releaseEdges(n.pathways)
	}
	return err
}

func releaseEdges(pathways []pathwayScores) {
	for i := range pathways {
		pathways[i].edges = nil
	}
}

func intersectPathwayEdges(a, b []workgraph.Edge) []workgraph.Edge {
	return slices.DeleteFunc(slices.Clone(a), func(link workgraph.Edge) bool {
		_, found := slices.BinarySearchFunc(b, link, compareEndpoints)
		return !found
	})
}

func (r *runner) scoreCommonEdges(ctx context.Context, pair *intersection) error {
	edges, err := intersectEdges(&pair.a.edges, &pair.b.edges)
	if err != nil {
		return err
	}
	threads := r.getScoringLimits().Threads
	g, err := graph.FromEdges(ctx, r.geneIDs, edges, graph.Unweighted, threads)
	if err != nil {
		return err
	}
	g.ExclusionReasons = slices.Clone(pair.a.exclusionReasons)
	for gene, reason := range pair.b.exclusionReasons {
		g.ExclusionReasons[gene] = cmp.Or(g.ExclusionReasons[gene], reason)
	}
	scored, err := r.scoreCuts(ctx, g, []int{g.EdgeCount()}, threads)
	if err == nil {
		pair.scores = scored[0]
	}
	return err
}
