package clustering

import (
	"context"
	"slices"
	"strings"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/query/clustering/internal/indexes"
	"github.com/corank/corank/internal/query/clustering/internal/mcode"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/query/graph"
)

func init() {
	registerMethod(Method{
		Name:     "mcode",
		Summary:  "dense complexes, best first",
		Citation: "Bader and Hogue 2003",
		Help:     "mcode leaves most genes unassigned. It adds score, seed and genes to details.",
		Parameters: []Parameter{
			{Name: "MinDegree", Default: 2, Min: 1, Placeholder: "N", Usage: "score genes with at least N edges"},
			{
				Name:        "Cutoff",
				Default:     0.2,
				Max:         1,
				Placeholder: "FRACTION",
				Usage:       "admit genes that score within this fraction of the seed",
			},
			{Name: "Core", Default: 2, Min: 1, Placeholder: "K", Usage: "retain complexes that contain a K-core"},
			{Name: "Depth", Default: 100, Min: 1, Placeholder: "N", Usage: "search N edges deep from the seed"},
			{Name: "Haircut", Default: true, Usage: "remove genes that are attached by one edge, unless set to false"},
			{
				Name: "Fluff", Default: 0.0, IsOptional: true, Max: 1,
				Placeholder: "DENSITY", Usage: "add neighbours whose neighbourhoods are denser than this; complexes may then overlap",
			},
		},
		autoWeighting: weightingNone,
		estimateWork:  func(int64, int64, Options) workgraph.Work { return workgraph.Work{} },
		runGraph:      runMCODE,
	})
}

// runMCODE labels a gene that is in several complexes with the best one.
func runMCODE(ctx context.Context, g *graph.Graph, _ []float32, options Options) (*Result, error) {
	mcodeOptions := mcode.Options{
		MinDegree: options.getParameter[int]("MinDegree"),
		Cutoff:    options.getParameter[float64]("Cutoff"),
		Core:      options.getParameter[int]("Core"),
		Depth:     options.getParameter[int]("Depth"),
		Haircut:   options.getParameter[bool]("Haircut"),
		Threads:   options.Threads,
		Listener:  options.Listener,
	}
	if fluff, isSet := options.lookupParameter[float64]("Fluff"); isSet {
		mcodeOptions.Fluff = &fluff
	}
	complexes, _, err := mcode.Run(ctx, g, mcodeOptions)
	if err != nil {
		return nil, err
	}
	labels := make([]int32, len(g.Genes))
	for i, found := range slices.Backward(complexes) {
		for _, gene := range found.Members {
			labels[gene] = int32(i + 1)
		}
	}
	details := tabulate.BatchOf(indexes.NewSequence(len(complexes)),
		tabulate.Number("cluster", func(i int32) int32 { return i + 1 }),
		tabulate.Count("size", func(i int32) int { return len(complexes[i].Members) }),
		tabulate.Number("score", func(i int32) float64 { return complexes[i].Score }),
		tabulate.Text("seed", func(i int32) string { return g.Genes[complexes[i].Seed] }),
		tabulate.Text("genes", func(i int32) string {
			var ids []string
			for _, gene := range complexes[i].Members {
				ids = append(ids, g.Genes[gene])
			}
			return strings.Join(ids, ",")
		}),
	)
	return &Result{Partition: &Partition{Genes: g.Genes, Labels: labels}, Tables: []Table{{"details", table.Of(details...)}}}, nil
}
