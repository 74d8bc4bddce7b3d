package genelist

import (
	"context"
	"fmt"

	"github.com/corank/corank/internal/format/genefile"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query"
)

// ReadDifferential reads the differentially expressed genes at path. From a
// table with adjusted p-values, it retains the genes that are significant at
// the false discovery rate fdr, or all if that is 1. message, which may be empty, describes the selection.
func ReadDifferential(ctx context.Context, path string, fdr float64) (genes query.Guides, message string, err error) {
	list, err := genefile.ReadList(ctx, path, genefile.ListOptions{Kind: "differential"})
	if err != nil {
		return query.Guides{}, "", err
	}
	hasAdjustedP := list.ValueColumn.Number > 0
	genes.Name = list.Name
	isRetained := map[string]bool{}
	for _, row := range list.Rows {
		isSignificant := !hasAdjustedP || fdr >= 1 || stats.IsSignificant(row.AdjustedP, fdr)
		if isSignificant && !isRetained[row.ID] {
			isRetained[row.ID] = true
			genes.List = append(genes.List, query.Guide{ID: row.ID})
		}
	}
	if list.HasUnadjustedPValues {
		message = fmt.Sprintf("%s: has p-values but no column padj or FDR, so all its %d genes are taken", list.Name, len(genes.List))
	}
	if hasAdjustedP {
		message = fmt.Sprintf("%s: %d of %d rows are significant by %s",
			list.Name, len(genes.List), len(list.Rows), list.ValueColumn.Name)
		if len(genes.List) == 0 {
			return query.Guides{}, "", option.Errorf("%s at {FDR %v}; raise it, or list the genes alone", message, fdr)
		}
		message += fmt.Sprintf(" at FDR %v", fdr)
	}
	return genes, message, nil
}
