package query

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/query/geneid"
)

// Neighbor is one neighbor of a gene.
type Neighbor struct {
	// Gene is the ID of the queried gene, and Partner that of its neighbor.
	Gene, Partner string
	// Rank is the neighbor's among the gene's neighbors, and ReverseRank the
	// gene's among the neighbor's. Both are network.NoRank in an unranked network.
	Rank, ReverseRank int32
	Score, Value      float32
}

// NeighborOptions selects among the neighbors of a gene. The zero value selects all.
type NeighborOptions struct {
	// Limit, if positive, is the maximum number of neighbors of each gene, or of a combined list.
	Limit int
	// With, if not nil, restricts the neighbors to these gene indexes.
	With []int32
	// Negative retains only the anti-correlated neighbors.
	Negative bool
	// Combined makes a table of one list for all the genes, ordered by mean score. NeighborsOf ignores it.
	Combined bool
}

// newFilter returns a function that reports whether the options retain a neighbor with a value.
func (o NeighborOptions) newFilter() func(neighbor int32, value float64) bool {
	with := geneid.Distinct(o.With)
	return func(neighbor int32, value float64) bool {
		_, isListed := slices.BinarySearch(with, neighbor)
		return (isListed || o.With == nil) && (value < 0 || !o.Negative)
	}
}

// Neighbors returns the neighbors of the gene called id, best first. A positive limit is their
// maximum number.
func (v *View) Neighbors(id string, limit int) ([]Neighbor, error) {
	gene, err := v.resolver.Resolve(id)
	if err != nil {
		return nil, err
	}
	return v.readNeighbors(gene, NeighborOptions{Limit: limit})
}

func (v *View) readNeighbors(gene int32, options NeighborOptions) (neighbors []Neighbor, err error) {
	readLimit := options.Limit
	if options.With != nil || options.Negative {
		readLimit = 0
	}
	edges, err := v.ReadGeneEdges(gene, readLimit)
	if err != nil {
		return nil, err
	}
	if len(edges) == 0 {
		return nil, v.checkIncluded(gene)
	}
	accept := options.newFilter()
	for _, edge := range edges {
		if neighbor, rank, reverse := edge.From(gene); accept(neighbor, float64(edge.Value)) {
			neighbors = append(neighbors, Neighbor{v.Genes[gene], v.Genes[neighbor], rank, reverse, edge.Score, edge.Value})
		}
	}
	return truncateToLimit(neighbors, options.Limit), nil
}

// checkIncluded returns an error that states the exclusion reason of gene, if it has one.
func (v *View) checkIncluded(gene int32) error {
	exclusionReasons, err := v.ExclusionReasons()
	if err == nil && exclusionReasons[gene] != "" {
		err = fmt.Errorf("gene %q was left out of %s: %s", v.Genes[gene], v.Path, exclusionReasons[gene])
	}
	return err
}

// NeighborsOf yields the neighbors of each of genes in turn, best first.
func (v *View) NeighborsOf(ctx context.Context, genes []int32, options NeighborOptions) iter.Seq2[Neighbor, error] {
	return flattenLists(ctx, len(genes), func(i int) ([]Neighbor, error) { return v.readNeighbors(genes[i], options) })
}

// flattenLists yields the elements of listCount lists, calling getList for each on demand.
func flattenLists[T any](ctx context.Context, listCount int, getList func(i int) ([]T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for i := range listCount {
			values, err := getList(i)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				yield(*new(T), err)
				return
			}
			for _, value := range values {
				if !yield(value, nil) {
					return
				}
			}
		}
	}
}

// NeighborTable returns the neighbors of genes as a table.
func (v *View) NeighborTable(ctx context.Context, genes []int32, options NeighborOptions) table.Batches {
	if options.Combined {
		return newCombinedTable(v.combineNeighbors(ctx, genes, options))
	}
	return newNeighborTable(v.NeighborsOf(ctx, genes, options))
}

func newNeighborTable(neighbors iter.Seq2[Neighbor, error]) table.Batches {
	return tabulate.FromRows(neighbors,
		tabulate.Text("gene", func(n Neighbor) string { return n.Gene }),
		tabulate.Text("neighbor", func(n Neighbor) string { return n.Partner }),
		tabulate.Number("rank", func(n Neighbor) int32 { return n.Rank }),
		tabulate.Number("reverse_rank", func(n Neighbor) int32 { return n.ReverseRank }),
		tabulate.Number("score", func(n Neighbor) float32 { return n.Score }),
		tabulate.Number("value", func(n Neighbor) float32 { return n.Value }),
	)
}

// combinedNeighbor is one neighbor of several genes together.
type combinedNeighbor struct {
	neighborID string
	// edgeCount is the number of the genes to which it has an edge.
	edgeCount int32
	// Score is its mean score with all the genes, and Value its mean value with the adjacent ones.
	Score, Value float64
}

// neighborSums accumulates the edge count, score sum and value sum of each neighbor of several
// genes.
type neighborSums map[int32]combinedNeighbor

func (t neighborSums) add(neighbor int32, score, value float64) {
	sum := t[neighbor]
	t[neighbor] = combinedNeighbor{edgeCount: sum.edgeCount + 1, Score: sum.Score + score, Value: sum.Value + value}
}

// sortNeighbors returns the neighbors that are not in genes, best first. A pair without an edge
// contributes absentScore to the mean.
func (t neighborSums) sortNeighbors(
	ids []string,
	genes []int32,
	absentScore float64,
	lowerIsBetter bool,
	limit int,
) (combined []combinedNeighbor) {
	for _, gene := range genes {
		delete(t, gene)
	}
	for neighbor, sum := range t {
		score := (sum.Score + float64(len(genes)-int(sum.edgeCount))*absentScore) / float64(len(genes))
		combined = append(combined, combinedNeighbor{ids[neighbor], sum.edgeCount, score, sum.Value / float64(sum.edgeCount)})
	}
	slices.SortFunc(combined, func(a, b combinedNeighbor) int {
		order := cmp.Compare(a.Score, b.Score)
		if !lowerIsBetter {
			order = -order
		}
		return cmp.Or(order, cmp.Compare(b.edgeCount, a.edgeCount), cmp.Compare(a.neighborID, b.neighborID))
	})
	return truncateToLimit(combined, limit)
}

// combineNeighbors yields the neighbors of genes as one list, by mean score. A pair that is not in
// the view counts as WorstScore, which it cannot exceed.
func (v *View) combineNeighbors(ctx context.Context, genes []int32, options NeighborOptions) iter.Seq2[combinedNeighbor, error] {
	return flattenLists(ctx, 1, func(int) ([]combinedNeighbor, error) {
		genes := geneid.Distinct(genes)
		sums := neighborSums{}
		accept := options.newFilter()
		for _, gene := range genes {
			edges, err := v.ReadGeneEdges(gene, 0)
			if err == nil && len(edges) == 0 {
				err = v.checkIncluded(gene)
			}
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return nil, err
			}
			for _, edge := range edges {
				if neighbor, _, _ := edge.From(gene); accept(neighbor, float64(edge.Value)) {
					sums.add(neighbor, float64(edge.Score), float64(edge.Value))
				}
			}
		}
		return sums.sortNeighbors(v.Genes, genes, float64(v.getWorstScore()), v.Scoring.LowerIsBetter, options.Limit), nil
	})
}

// newCombinedTable returns a combined list as a table.
func newCombinedTable(combined iter.Seq2[combinedNeighbor, error]) table.Batches {
	return tabulate.FromRows(combined,
		tabulate.Text("neighbor", func(c combinedNeighbor) string { return c.neighborID }),
		tabulate.Number("links", func(c combinedNeighbor) int32 { return c.edgeCount }),
		tabulate.Number("mean_score", func(c combinedNeighbor) float32 { return float32(c.Score) }),
		tabulate.Number("mean_value", func(c combinedNeighbor) float32 { return float32(c.Value) }),
	)
}
