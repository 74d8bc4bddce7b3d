package clustering

import (
	"context"
	"errors"
	"slices"

	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/clustering/internal/hcca"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/query/graph"
)

func init() {
	registerMethod(Method{
		Name:     "hcca",
		Summary:  "modules of bounded size",
		Citation: "Mutwil et al. 2010",
		Help:     "hcca adds round, core_size and c_spc (external over internal weight) to details.",
		Parameters: []Parameter{
			weightsParameter,
			{Name: "Steps", Default: 3, Min: 1, Placeholder: "N", Usage: "start from the genes within N edges of each seed"},
			{Name: "MinSize", Default: 40, Placeholder: "N", Usage: "accept cores of more than N genes"},
			{Name: "MaxSize", Default: 200, Placeholder: "N", Usage: "accept cores of fewer than N genes"},
		},
		checkParameters: func(options Options) error {
			minSize := options.getParameter[int]("MinSize")
			maxSize := options.getParameter[int]("MaxSize")
			if required := max(minSize, 1) + 2; maxSize < required {
				return option.Errorf(
					"no cluster can have more than {MinSize %d} genes and fewer than {MaxSize %d}; raise {MaxSize} to %d or more",
					minSize,
					maxSize,
					required,
				)
			}
			return nil
		},
		estimateWork: func(geneCount, maxEdges int64, options Options) workgraph.Work {
			// At worst, every gene has a distinct candidate of the maximum size.
			candidateBytes := geneCount * 4 * min(geneCount, int64(options.getParameter[int]("MaxSize")))
			// The coarse levels of the locality order are freed before there is a candidate.
			orderBytes := 32 * maxEdges
			// A pruner has up to 64 bytes for each gene.
			return workgraph.Work{PerEdge: 16, PerGeneAndThread: 64, Fixed: max(candidateBytes, orderBytes)}
		},
		runGraph:      runHCCA,
		prefersSparse: true,
	})
}

func runHCCA(ctx context.Context, g *graph.Graph, weights []float32, options Options) (*Result, error) {
	hccaOptions := hcca.Options{
		Steps:    options.getParameter[int]("Steps"),
		MinSize:  options.getParameter[int]("MinSize"),
		MaxSize:  options.getParameter[int]("MaxSize"),
		Threads:  options.Threads,
		Listener: options.Listener,
		// This is minutes of one processor for all rounds.
		MaxEdgeVisits: 5e10,
	}
	labels, cores, err := hcca.Run(ctx, g, weights, hccaOptions)
	if errors.Is(err, hcca.ErrTooManyVisits) {
		return nil, newHCCADensityError(ctx, g, hccaOptions)
	}
	if err != nil {
		return nil, err
	}
	if len(cores) == 0 {
		result := newResult(g.Genes, labels)
		result.hasOnlyIslands = true
		return result, nil
	}
	// An island is listed as a core of round 0.
	rows := slices.Clone(cores)
	for _, island := range (&Partition{Labels: labels}).Members()[len(cores)+1:] {
		rows = append(rows, hcca.Core{Size: len(island)})
	}
	return newResult(g.Genes, labels, tabulate.BatchOf(rows,
		tabulate.Count("round", func(core hcca.Core) int { return core.Round }),
		tabulate.Count("core_size", func(core hcca.Core) int { return core.Size }),
		tabulate.Number("c_spc", func(core hcca.Core) float64 { return core.ExternalRatio }),
	)...), nil
}

// newHCCADensityError rejects g, whose vicinities are too large, and names a cut at which HCCA is fast.
func newHCCADensityError(ctx context.Context, g *graph.Graph, options hcca.Options) error {
	const suggestedVisits = 1e9
	for edgeCount := g.EdgeCount() / 2; ctx.Err() == nil; edgeCount /= 2 {
		if hcca.EstimateEdgeVisits(g.Prefix(edgeCount), options) <= suggestedVisits {
			return option.Errorf("%w for HCCA: with %d edges, {Steps %d} reaches far more than {MaxSize %d} genes; "+
				"use {Top %d}, a lower {MaxRank}, fewer {Steps}, or {Method leiden}",
				errTooDense, g.EdgeCount(), options.Steps, options.MaxSize, edgeCount)
		}
	}
	return ctx.Err()
}
