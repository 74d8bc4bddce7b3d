package query

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/query/geneid"
)

// defaultReverseRankCount is the number of neighbors of each gene that get a reverse
// rank, unless the options limit or list them. Each costs the neighbor's entire row.
const defaultReverseRankCount = 100

// MatrixNeighborTable is View.NeighborTable for any pair of genes, computed on demand from rows.
// Unless options limit or list the neighbors, only the first 100 of each gene have a reverse rank.
func MatrixNeighborTable(ctx context.Context, rows *engine.Rows, genes []int32, options NeighborOptions) table.Batches {
	source := matrixNeighbors{rows}
	if options.Combined {
		return newCombinedTable(source.combineNeighbors(ctx, genes, options))
	}
	return newNeighborTable(source.listNeighbors(ctx, genes, options))
}

// matrixNeighbors computes neighbors from expression values.
type matrixNeighbors struct{ *engine.Rows }

// rowEntry is a neighbor in the row of another gene.
type rowEntry struct {
	gene, rank, reverseRank int32
	value                   float64
}

// selectNeighbors returns, by gene index, the selected neighbors of each of genes: by rank, or the
// most negative first.
func (m matrixNeighbors) selectNeighbors(ctx context.Context, genes []int32, options NeighborOptions) ([][]rowEntry, error) {
	lists := make([][]rowEntry, len(m.Genes))
	accept := options.newFilter()
	return lists, m.ForEach(ctx, geneid.Distinct(genes), func(_ int, row *engine.Row) error {
		var list []rowEntry
		for gene, rank := range row.Ranks() {
			if rank > 0 && accept(int32(gene), row.Values[gene]) {
				list = append(list, rowEntry{int32(gene), rank, network.NoRank, row.Values[gene]})
			}
		}
		slices.SortFunc(list, func(a, b rowEntry) int {
			if options.Negative {
				return cmp.Or(cmp.Compare(float32(a.value), float32(b.value)), cmp.Compare(a.gene, b.gene))
			}
			return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.gene, b.gene))
		})
		lists[row.Gene] = slices.Clone(truncateToLimit(list, options.Limit))
		return nil
	})
}

// computeReverseRanks sets the reverse ranks of the first reverseRankCount entries of each list, or
// of all if that is 0.
func (m matrixNeighbors) computeReverseRanks(ctx context.Context, lists [][]rowEntry, reverseRankCount int) error {
	type listPosition struct{ gene, index int32 }
	var neededRows []int32
	positionsByNeighbor := map[int32][]listPosition{}
	for gene, list := range lists {
		for i, entry := range truncateToLimit(list, reverseRankCount) {
			neededRows = append(neededRows, entry.gene)
			positionsByNeighbor[entry.gene] = append(positionsByNeighbor[entry.gene], listPosition{int32(gene), int32(i)})
		}
	}
	return m.ForEach(ctx, geneid.Distinct(neededRows), func(_ int, row *engine.Row) error {
		ranks := row.Ranks()
		for _, position := range positionsByNeighbor[row.Gene] {
			lists[position.gene][position.index].reverseRank = ranks[position.gene]
		}
		return nil
	})
}

// listNeighbors yields the neighbors of each of genes in turn, by rank.
func (m matrixNeighbors) listNeighbors(ctx context.Context, genes []int32, options NeighborOptions) iter.Seq2[Neighbor, error] {
	var lists [][]rowEntry
	return flattenLists(ctx, len(genes), func(i int) (neighbors []Neighbor, err error) {
		if i == 0 {
			reverseRankCount := defaultReverseRankCount
			if options.Limit > 0 || options.With != nil {
				reverseRankCount = 0
			}
			if lists, err = m.selectNeighbors(ctx, genes, options); err == nil && m.Scoring.IsRanked() {
				err = m.computeReverseRanks(ctx, lists, reverseRankCount)
			}
		}
		for _, entry := range lists[genes[i]] {
			score := float32(math.NaN())
			if !m.Scoring.IsRanked() {
				score = netfile.GetSortKey(m.Scoring, float32(entry.value))
			} else if entry.reverseRank != network.NoRank {
				score = netfile.ComputeRankScore(m.Scoring, entry.rank, entry.reverseRank)
			}
			neighbors = append(
				neighbors,
				Neighbor{m.Genes[genes[i]], m.Genes[entry.gene], entry.rank, entry.reverseRank, score, float32(entry.value)},
			)
		}
		return neighbors, err
	})
}

// combineNeighbors yields the neighbors of genes as one list, by their mean rank in those genes'
// rows. A pair without a value counts as the last rank. With options.Negative it yields the
// neighbors whose mean value is negative, the worst mean rank first.
func (m matrixNeighbors) combineNeighbors(ctx context.Context, genes []int32, options NeighborOptions) iter.Seq2[combinedNeighbor, error] {
	return flattenLists(ctx, 1, func(int) ([]combinedNeighbor, error) {
		genes := geneid.Distinct(genes)
		sums := neighborSums{}
		// Rows are made in batches, and added up in the genes' order.
		for batch := range slices.Chunk(genes, 4*m.Workers) {
			lists, err := m.selectNeighbors(ctx, batch, NeighborOptions{With: options.With})
			if err != nil {
				return nil, err
			}
			for _, gene := range batch {
				for _, entry := range lists[gene] {
					sums.add(entry.gene, float64(entry.rank), entry.value)
				}
			}
		}
		worstFirst := options.Negative && !m.Scoring.Absolute
		absentScore := float64(len(m.Genes) - 1)
		if worstFirst {
			absentScore = 1
		}
		combined := sums.sortNeighbors(m.Genes, genes, absentScore, !worstFirst, 0)
		combined = slices.DeleteFunc(combined, func(c combinedNeighbor) bool { return options.Negative && c.Value >= 0 })
		return truncateToLimit(combined, options.Limit), nil
	})
}
