package functional

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/radix"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneid"
)

// edgeOrder orders edges by the descending sum of the values of their two genes.
type edgeOrder struct {
	name string
	// geneValues is indexed by gene.
	geneValues []float64
}

// readExpressionOrders returns two orders from options.Matrix: by the genes' total
// abundance, and by their number of samples above options.ExpressedAbove.
func readExpressionOrders(ctx context.Context, view *query.View, options KnownLinksOptions) ([]edgeOrder, error) {
	totals := make([]float64, len(view.Genes))
	sampleCounts := make([]float64, len(view.Genes))
	isInMatrix := make([]bool, len(view.Genes))
	reader := options.Matrix
	var arena scratch.Arena
	defer arena.Free()
	window := scratch.Make[float64](&arena, reader.WindowLength(options.Limits))
	err := reader.Scan(ctx, window, func(id string, row []float64) error {
		gene, found := slices.BinarySearch(view.Genes, id)
		if !found {
			return nil
		}
		isInMatrix[gene] = true
		for _, value := range row[:len(reader.Samples)] {
			if !math.IsNaN(value) {
				totals[gene] += value
			}
			if value > options.ExpressedAbove {
				sampleCounts[gene]++
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for gene, id := range view.Genes {
		if isInMatrix[gene] {
			continue
		}
		edges, err := view.ReadGeneEdges(int32(gene), 1)
		if err != nil {
			return nil, err
		}
		if len(edges) > 0 {
			return nil, fmt.Errorf("%s %w %q, which has edges in %s; give the matrix that the network was built from",
				reader.Name(), geneid.ErrUnknown, id, view.Path)
		}
	}
	return []edgeOrder{{"abundance", totals}, {"expressing_samples", sampleCounts}}, nil
}

// visitSortKeys calls visit for each edge of view in edge order, with a key that ascends along o.
func (o edgeOrder) visitSortKeys(ctx context.Context, view *query.View, visit func(key uint64)) error {
	for block, err := range view.Blocks(ctx) {
		if err != nil {
			return err
		}
		for i, a := range block.A {
			visit(radix.Float64Key(-(o.geneValues[a] + o.geneValues[block.B[i]])))
		}
	}
	return nil
}

// computeOrderCurve returns a point for each cut size along order. A cut that
// falls among tied edges takes a proportional fraction of their counts.
func (c *edgeComparison) computeOrderCurve(
	ctx context.Context,
	view *query.View,
	order edgeOrder,
	limits resource.Limits,
) ([]curvePoint, error) {
	const bytesPerEdge = 17 // The flags, the key, and the buffer of its sort.
	if err := CheckMemory(limits, bytesPerEdge*int64(len(c.flags))); err != nil {
		return nil, err
	}
	cutSizes := c.computeCutSizes()
	cutKeys, err := order.selectCutKeys(ctx, view, cutSizes)
	if err != nil {
		return nil, err
	}
	// Bin 2i+1 holds the edges with cutKeys[i], and bin 2i those between that key and the previous one.
	bins := make([]curvePoint, 2*len(cutKeys))
	edgeIndex := 0
	err = order.visitSortKeys(ctx, view, func(key uint64) {
		keyIndex, isCutKey := slices.BinarySearch(cutKeys, key)
		bin := &bins[2*keyIndex+numeric.BoolToInt(isCutKey)]
		bin.edgeCount++
		bin.addEdge(c.flags[edgeIndex])
		edgeIndex++
	})
	if err != nil {
		return nil, err
	}
	points := make([]curvePoint, len(cutSizes))
	for i, size := range cutSizes {
		points[i].orderName = order.name
		for _, bin := range bins {
			if takenCount := min(bin.edgeCount, size-points[i].edgeCount); takenCount > 0 {
				points[i].addScaled(bin.edgeCounts, float64(takenCount)/float64(bin.edgeCount))
				points[i].edgeCount += takenCount
			}
		}
	}
	return points, nil
}

// selectCutKeys returns the sort key of the last edge of each cut. cutSizes ascends to the edge count of view.
func (o edgeOrder) selectCutKeys(ctx context.Context, view *query.View, cutSizes []int) ([]uint64, error) {
	var arena scratch.Arena
	defer arena.Free()
	edgeCount := cutSizes[len(cutSizes)-1]
	keys := scratch.Make[uint64](&arena, edgeCount)[:0]
	if err := o.visitSortKeys(ctx, view, func(key uint64) { keys = append(keys, key) }); err != nil {
		return nil, err
	}
	radix.Sort(keys, scratch.Make[uint64](&arena, edgeCount))
	cutKeys := make([]uint64, len(cutSizes))
	for i, size := range cutSizes {
		cutKeys[i] = keys[size-1]
	}
	return cutKeys, nil
}
