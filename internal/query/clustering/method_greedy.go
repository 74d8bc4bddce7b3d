package clustering

import (
	"context"

	"github.com/corank/corank/internal/query/community"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/query/graph"
)

func init() {
	registerMethod(Method{
		Name:          "greedy",
		Summary:       "fast greedy modularity",
		Citation:      "Clauset et al. 2004",
		Help:          "greedy is unweighted unless {Weights} names a rule.",
		Parameters:    []Parameter{weightsParameter},
		autoWeighting: weightingNone,
		estimateWork:  func(int64, int64, Options) workgraph.Work { return community.GreedyWork },
		runGraph:      runGreedy,
	})
}

func runGreedy(ctx context.Context, g *graph.Graph, weights []float32, _ Options) (*Result, error) {
	labels, err := community.FastGreedy(ctx, g, weights)
	if err != nil {
		return nil, err
	}
	return newResult(g.Genes, labels), nil
}
