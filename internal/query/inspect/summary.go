package inspect

import (
	"context"
	"math"
	"slices"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query"
)

// BuildNodeTable returns the columns gene and degree, with a row for each gene that has an edge
// in the view. If guides is not empty it adds guide (1 or 0), and subpathway if any guide has one.
func BuildNodeTable(ctx context.Context, view *query.View, guides query.Guides) (table.Batch, error) {
	degreeByGene := make([]int32, len(view.Genes))
	for block, err := range view.Blocks(ctx) {
		if err != nil {
			return nil, err
		}
		for row := range block.Len() {
			degreeByGene[block.A[row]]++
			degreeByGene[block.B[row]]++
		}
	}
	subpathwayByGuide := map[int32]string{}
	for _, guide := range slices.Backward(guides.List) {
		if gene, found := view.IDs().Find(guide.ID); found {
			subpathwayByGuide[gene] = guide.Subpathway
		}
	}
	var geneIDs, subpathways table.Texts
	var degrees, guideFlags table.Numbers[int32]
	for gene, degree := range degreeByGene {
		if degree == 0 {
			continue
		}
		subpathway, isGuide := subpathwayByGuide[int32(gene)]
		geneIDs = append(geneIDs, view.Genes[gene])
		degrees = append(degrees, degree)
		subpathways = append(subpathways, subpathway)
		guideFlags = append(guideFlags, 0)
		if isGuide {
			guideFlags[len(guideFlags)-1] = 1
		}
	}
	nodes := table.Batch{{Name: "gene", Values: geneIDs}, {Name: "degree", Values: degrees}}
	if guides.List != nil {
		nodes = append(nodes, table.Column{Name: "guide", Values: guideFlags})
	}
	if slices.ContainsFunc(guides.List, func(guide query.Guide) bool { return guide.Subpathway != "" }) {
		nodes = append(nodes, table.Column{Name: "subpathway", Values: subpathways})
	}
	return nodes, nil
}

// ComputeValueHistogram counts the view's edges in binCount bins, from the minimum value
// to the maximum. If the values are all missing or all equal, the histogram is empty.
func ComputeValueHistogram(ctx context.Context, view *query.View, binCount int) (*stats.Histogram, error) {
	minValue := math.Inf(1)
	maxValue := math.Inf(-1)
	err := visitValues(ctx, view, func(value float64) {
		if value < minValue || value > maxValue { // False for NaN.
			minValue = min(minValue, value)
			maxValue = max(maxValue, value)
		}
	})
	if err != nil || minValue >= maxValue {
		return stats.NewHistogram(0, 1, binCount), err
	}
	histogram := stats.NewHistogram(minValue, maxValue, binCount)
	return histogram, visitValues(ctx, view, histogram.Add)
}

func visitValues(ctx context.Context, view *query.View, visit func(value float64)) error {
	for block, err := range view.Blocks(ctx) {
		if err != nil {
			return err
		}
		for _, value := range block.Value {
			visit(float64(value))
		}
	}
	return nil
}
