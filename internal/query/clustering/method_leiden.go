package clustering

import (
	"context"

	"github.com/corank/corank/internal/query/clustering/internal/indexes"
	"github.com/corank/corank/internal/query/clustering/internal/leiden"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/query/graph"
)

func init() {
	registerMethod(Method{
		Name:     "leiden",
		Summary:  "high modularity, in connected clusters",
		Citation: "Traag et al. 2019",
		Parameters: []Parameter{
			weightsParameter,
			{
				Name: "Resolution", Default: 1.0, Min: 0.001, Max: 1000,
				Placeholder: "X", Usage: "scale the size penalty by X; higher gives smaller clusters",
			},
		},
		estimateWork: func(int64, int64, Options) workgraph.Work { return workgraph.Work{PerEdge: 44} },
		runGraph:     runLeiden,
	})
}

func runLeiden(ctx context.Context, g *graph.Graph, weights []float32, options Options) (*Result, error) {
	labels, err := leiden.Run(ctx, g, weights, leiden.Options{
		Resolution: options.getParameter[float64]("Resolution"),
		Seed:       options.Seed,
		Threads:    options.Threads,
		Listener:   options.Listener,
	})
	if err != nil {
		return nil, err
	}
	return newResult(g.Genes, indexes.RelabelBySize(labels)), nil
}
