package cli

import (
	"context"

	"github.com/corank/corank/cmd/internal/figure"
)

var modulePlots = []plotKind{
	{
		"traits DIR|TABLE", "Draw a heat map of the correlations of modules with traits",
		"It takes the directory of cluster --method wgcna --traits, or rows of its table traits.",
		"corank plot traits modules -o traits.pdf", withoutFlags(plotModuleTraits),
	},
	{
		"preservation TABLE", "Draw each cluster's preservation against its size",
		"TABLE is the output of corank preservation.",
		"corank plot preservation preservation.tsv -o preservation.pdf", withoutFlags(plotPreservation),
	},
}

func plotModuleTraits(ctx context.Context, path string) (*figure.Figure, error) {
	rows, err := readResult(ctx, path, "traits", "cluster --method wgcna --traits",
		[]string{"cluster", "trait"}, "r", "q")
	if err != nil {
		return nil, err
	}
	return figure.ModuleTraits(rows)
}

func plotPreservation(ctx context.Context, path string) (*figure.Figure, error) {
	rows, err := readResult(ctx, path, "preservation", "preservation",
		[]string{"cluster"}, "genes", "z_summary", "median_rank")
	if err != nil {
		return nil, err
	}
	return figure.Preservation(rows)
}
