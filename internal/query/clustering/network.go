package clustering

import (
	"context"
	"errors"
	"fmt"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/graph"
)

// errTooDense is wrapped by the error of a method that would take impractically long on a graph.
var errTooDense = errors.New("the network is too dense")

// getWeighting returns the weighting of a network method's edges.
func (o Options) getWeighting() Weighting {
	weighting := weightingAuto
	if name, isSet := o.Parameters[weightsParameter.Name]; isSet {
		weighting = Weighting(name.(string))
	}
	if override := o.getMethod().autoWeighting; weighting == weightingAuto && override != "" {
		return override
	}
	return weighting
}

// estimateWork returns the memory that the network method of o uses in addition to the graph.
func (o Options) estimateWork(geneCount int, maxEdges int64) workgraph.Work {
	work := o.getMethod().estimateWork(int64(geneCount), maxEdges, o)
	// Every method has a weight for each edge, and some scratch memory for each gene and worker.
	work.PerEdge += 4
	work.PerGeneAndThread += 24
	// A quarter more leaves space for garbage.
	return workgraph.Work{PerEdge: work.PerEdge * 5 / 4, PerGeneAndThread: work.PerGeneAndThread * 5 / 4,
		Fixed: work.Fixed * 5 / 4}
}

// loadGraph loads view for the network method of o, within its limits.
func (o Options) loadGraph(ctx context.Context, view *query.View) (*graph.Graph, error) {
	work := o.estimateWork(len(view.Genes), countMaxEdges(view))
	return workgraph.LoadWithin(ctx, view, o.getWeighting().RequiredWeights(), work, o.Limits)
}

// countMaxEdges returns an upper bound on the edge count of view, without reading any edge.
func countMaxEdges(view *query.View) int64 {
	var edgeCount int64
	for _, group := range view.Extent().Groups {
		edgeCount += int64(group.Edges)
	}
	return edgeCount
}

// clusterGraph runs the network method of o on g.MaxThreads threads. The result may have no cluster.
func (o Options) clusterGraph(ctx context.Context, g *graph.Graph, scoring network.Scoring) (*Result, error) {
	weights, err := o.getWeighting().ComputeWeights(g, scoring)
	if err != nil {
		return nil, err
	}
	o.Threads = g.MaxThreads
	return o.getMethod().runGraph(ctx, g, weights, o)
}

// findInView is Find for a network method.
func findInView(ctx context.Context, view *query.View, options Options) (*Result, error) {
	hasExplicitCut := view.Extent().IsCut
	view, err := view.ForTraversal(ctx, options.Listener)
	if err != nil {
		return nil, err
	}
	g, err := options.loadGraph(ctx, view)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", view.Path, err)
	}
	if g.EdgeCount() == 0 && view.Counts.Edges > 0 {
		return nil, option.Errorf(
			"%s: %w, because the cut retains none of the %d stored edges; raise {MaxRank} or {Top}, or lower {MinValue}",
			view.Path,
			errNoClusters,
			view.Counts.Edges,
		)
	}
	if g.EdgeCount() == 0 {
		return nil, fmt.Errorf("%s: %w, because it has no edges; create it again with a less strict cut", view.Path, errNoClusters)
	}
	if options.getWeighting() == weightingAuto && !view.Scoring.IsRanked() {
		options.Infof("%s has no ranks; using {Weights %s}", view.Path, weightingAuto.resolveAuto(g, view.Scoring))
	}
	result, err := options.clusterGraph(ctx, g, view.Scoring)
	if err == nil && result.ClusterCount() == 0 {
		result, err = options.retryWithFewerEdges(ctx, g, view.Scoring, hasExplicitCut)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", view.Path, err)
	}
	result.edgelessCount = len(g.Genes) - len(g.Vertices())
	assignedCount := len(g.Genes) - len(result.Members()[0])
	if result.hasOnlyIslands && 2*assignedCount < len(g.Vertices()) {
		options.Warnf(
			"only small components became clusters, so most genes are unassigned; {Method leiden} assigns every gene that has an edge",
		)
	}
	return result, nil
}

// retryWithFewerEdges handles a graph in which the method of o finds no cluster. If the method prefers
// sparse graphs, it halves the edge count until there are clusters. It returns that result, or, if
// hasExplicitCut is true, an error that names the edge count. If no count succeeds, it returns an error.
func (o Options) retryWithFewerEdges(ctx context.Context, g *graph.Graph, scoring network.Scoring, hasExplicitCut bool) (*Result, error) {
	const alternative = "{Method leiden}, which assigns every gene that has an edge"
	method := o.getMethod()
	for edgeCount := g.EdgeCount() / 2; method.prefersSparse && edgeCount > 0; edgeCount /= 2 {
		result, err := o.clusterGraph(ctx, g.Prefix(edgeCount), scoring)
		if err != nil && !errors.Is(err, errTooDense) {
			return nil, err
		}
		if err != nil || result.ClusterCount() == 0 || result.hasOnlyIslands {
			continue
		}
		if hasExplicitCut {
			return nil, option.Errorf("%s %w in %d edges; use {Top %d}, which gives %d, or "+alternative,
				method.Name, errNoClusters, g.EdgeCount(), edgeCount, result.ClusterCount())
		}
		o.Warnf("%s found no clusters in %d edges, so it used the first %d of them", method.Name, g.EdgeCount(), edgeCount)
		return result, nil
	}
	return nil, option.Errorf("%s %w in %d edges; use "+alternative, method.Name, errNoClusters, g.EdgeCount())
}

// FindWithFallback clusters g, which has its scores, with the default parameters of hcca, or with those of
// leiden if hcca finds only small components or g is too dense for it. It returns the name of the method
// that it used. It ignores options.Method and options.Parameters. A graph without edges has no clusters.
func FindWithFallback(ctx context.Context, g *graph.Graph, scoring network.Scoring, options Options) (*Partition, string, error) {
	options.Limits = options.WithDefaults("")
	options.Parameters = nil
	runMethod := func(name string) (*Result, error) {
		options.Method = name
		work := options.estimateWork(len(g.Genes), int64(g.EdgeCount()))
		limited := *g
		for limited.MaxThreads = options.Threads; limited.MaxThreads > 0; limited.MaxThreads-- {
			if work.Bytes(len(g.Genes), int64(g.EdgeCount()), graph.Scores, limited.MaxThreads) <= options.Memory {
				return options.clusterGraph(ctx, &limited, scoring)
			}
		}
		return nil, &resource.MemoryError{Limit: options.Memory, Required: work.Bytes(len(g.Genes), int64(g.EdgeCount()), graph.Scores, 1)}
	}
	result, err := runMethod("hcca")
	if errors.Is(err, errTooDense) || err == nil && result.hasOnlyIslands && g.EdgeCount() > 0 {
		result, err = runMethod("leiden")
	}
	if err != nil {
		return nil, "", err
	}
	return result.Partition, options.Method, nil
}
