package clustering

import (
	"context"

	"github.com/corank/corank/internal/query/clustering/internal/indexes"
	"github.com/corank/corank/internal/query/clustering/internal/mcl"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/query/graph"
)

func init() {
	registerMethod(Method{
		Name:     "mcl",
		Summary:  "Markov clustering",
		Citation: "van Dongen 2000",
		Parameters: []Parameter{
			weightsParameter,
			{
				Name: "Inflation", Default: 2.0, Min: 1.01, Max: mcl.MaxInflation,
				Placeholder: "X", Usage: "raise flows to the power X; higher gives smaller clusters",
			},
		},
		estimateWork: func(geneCount, _ int64, _ Options) workgraph.Work {
			return workgraph.Work{
				PerEdge:          52,
				PerGeneAndThread: mclBytesPerGeneAndThread,
				Fixed:            min(minMCLPoolBytes, 2*mcl.CellBytes*geneCount*geneCount),
			}
		},
		runGraph: runMCL,
	})
}

const (
	// minMCLPoolBytes is the memory that is reserved for the flow matrices. They also take most of the
	// memory that the iterations leave unused, and what exceeds that is in a scratch file.
	minMCLPoolBytes          = 8 << 20
	mclBytesPerGeneAndThread = 152
)

func runMCL(ctx context.Context, g *graph.Graph, weights []float32, options Options) (*Result, error) {
	limits := options.WithDefaults("")
	iterationWork := workgraph.Work{PerEdge: 4, PerGeneAndThread: mclBytesPerGeneAndThread}
	unusedBytes := limits.Memory - iterationWork.Bytes(len(g.Genes), int64(g.EdgeCount()), graph.Scores|graph.Values, limits.Threads)
	pool := scratch.NewPool(ctx, limits.TempDir, max(minMCLPoolBytes, unusedBytes/8*7), 2*limits.Threads)
	defer pool.Close()
	labels, err := mcl.Run(ctx, g, weights, mcl.Options{
		Inflation: options.getParameter[float64]("Inflation"),
		Threads:   options.Threads,
		Pool:      pool,
		Listener:  options.Listener,
	})
	if err != nil {
		return nil, err
	}
	return newResult(g.Genes, indexes.RelabelBySize(labels)), nil
}
