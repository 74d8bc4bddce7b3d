package evaluate

import (
	"cmp"
	"context"
	"slices"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/internal/query/community"
	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/internal/query/pathway"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneset"
	"github.com/corank/corank/query/graph"
)

// NetworkOptions configures ScoreNetwork. At least one of Sets and Guides is required.
type NetworkOptions struct {
	// Sets holds the annotation terms, over the genes of the view.
	Sets *geneset.Sets
	// Sweep scores the cuts of the function Sweep instead of the complete view alone.
	Sweep bool
	// Weighting selects the weight of an edge in a vote: "none" (the default), "steps", "score", "value" or "auto".
	Weighting string
	// SelfLoops is as in Options.
	SelfLoops bool
	// Guides lists the genes of a pathway and their sub-pathways.
	Guides *query.Guides
	// Pathway selects the subgraph around Guides, unless the view is a stored subgraph or intersection.
	Pathway query.PathwayOptions
	// Seed determines the folds and the permutations.
	Seed uint64
	resource.Limits
	event.Listener
}

// Result holds the output of an evaluation. docs/evaluate.md defines its metrics and columns.
type Result struct {
	// Summary holds the metrics. Their scope is a cut or "pathway" for a network,
	// and a namespace, a gene ID or "all" for a matrix.
	Summary table.Metrics
	// Tables holds the detailed tables by name.
	Tables map[string]table.Batches
	// Points holds the annotation scores of each cut of a network.
	Points []Point
	// Subgraph holds the scored pathway, or nil. It shares the files of the evaluated view.
	Subgraph *query.View
}

// ScoreNetwork scores view against annotation terms, a pathway, or both. It uses
// fewer threads than options.Threads if the memory limit requires that.
func ScoreNetwork(ctx context.Context, view *query.View, options NetworkOptions) (*Result, error) {
	if options.Sets == nil && options.Guides == nil {
		return nil, option.Errorf("{Sets} or {Guides} is required")
	}
	if err := inspect.RequireEdges(ctx, view); err != nil {
		return nil, err
	}
	result := &Result{Tables: map[string]table.Batches{}}
	// The pathway comes first because it is quick, and reports errors in the guide list.
	var pathwayMetrics table.Metrics
	if options.Guides != nil {
		scores, subgraph, err := scorePathway(ctx, view, options)
		if err != nil {
			return nil, err
		}
		pathwayMetrics = scores.Metrics()
		result.Subgraph = subgraph
		result.Tables["communities"] = scores.CommunityTable()
	}
	if options.Sets != nil {
		if err := result.addTermScores(ctx, view, options); err != nil {
			return nil, err
		}
	}
	tabulate.IncludeMetrics(&result.Summary, "pathway", pathwayMetrics)
	return result, nil
}

// addTermScores scores view against options.Sets.
func (r *Result) addTermScores(ctx context.Context, view *query.View, options NetworkOptions) error {
	weighting := clustering.Weighting(cmp.Or(options.Weighting, "none"))
	work := estimateWork(options.Sets, 1)
	if options.Sweep {
		work = EstimateWork(options.Sets)
	}
	if weighting != "none" {
		work.PerEdge += 4 // One float32 weight.
	}
	g, err := workgraph.LoadWithin(ctx, view, weighting.RequiredWeights(), work, options.Limits)
	if err != nil {
		return err
	}
	sweepOptions := Options{Seed: options.Seed, SelfLoops: options.SelfLoops, Threads: g.MaxThreads}
	if sweepOptions.Weights, err = weighting.ComputeWeights(g, view.Scoring); err != nil {
		return err
	}
	if !options.Sweep {
		sweepOptions.EdgeCounts = []int{g.EdgeCount()}
	}
	if r.Points, err = Sweep(ctx, g, options.Sets, sweepOptions); err != nil {
		return err
	}
	if !options.Sweep {
		r.Summary = r.Points[0].Metrics()
		r.Tables["terms"] = table.Of(r.Points[0].buildTermBatch(options.Sets)...)
		return nil
	}
	for _, point := range r.Points {
		tabulate.IncludeMetrics(&r.Summary, point.formatCut(), point.buildSweepMetrics())
	}
	r.Tables["cuts"] = buildCutTable(r.Points)
	r.Tables["terms"] = buildSweepTermTable(r.Points, options.Sets)
	logSuggestedCut(options.Listener, r.Points)
	return nil
}

func logSuggestedCut(listener event.Listener, points []Point) {
	index := slices.IndexFunc(points, func(point Point) bool { return point.Suggested })
	if index < 0 {
		listener.Info("no cut is suggested, since none predicts the terms clearly better than chance")
		return
	}
	advice := ""
	if index == len(points)-1 {
		advice = "; a network with more edges may do better still"
	}
	point := &points[index]
	listener.Infof("suggested cut: {Top %d}, which is %s of these edges and has an nv_auroc of %.3f%s",
		point.Edges, point.formatCut(), point.AUROC, advice)
}

// scorePathway extracts the subgraph around options.Guides and scores its communities.
func scorePathway(ctx context.Context, view *query.View, options NetworkOptions) (*pathway.Scores, *query.View, error) {
	guides := options.Guides
	guideGenes, message, err := guides.Match(view)
	if err != nil {
		return nil, nil, err
	}
	options.Info(message)
	if err := pathway.CheckGuides(guides.List, guideGenes); err != nil {
		return nil, nil, err
	}
	subgraph, err := pathway.Extract(ctx, view, guideGenes, options.Pathway, options.Listener)
	if err != nil {
		return nil, nil, err
	}
	g, err := workgraph.LoadWithin(ctx, subgraph, graph.Unweighted, community.GreedyWork, options.Limits)
	if err != nil {
		return nil, nil, err
	}
	scores, err := pathway.ScoreGraph(ctx, g, guides.List, guideGenes, options.Seed)
	if err != nil {
		return nil, nil, err
	}
	if scores.MaxChiSquare == 0 {
		options.Warnf("%s names fewer than two sub-pathways, so chi2 is 0", guides.Name)
	}
	return scores, subgraph, nil
}
