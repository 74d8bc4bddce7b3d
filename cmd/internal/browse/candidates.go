package browse

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/function"
)

// Candidates is the ranking of the candidates command.
type Candidates struct {
	// Notes say how far the ranking can be trusted.
	Notes []string       `json:"notes"`
	Rows  []CandidateRow `json:"rows"`
}

// CandidateRow is a gene that may belong with the guides. Its Subpathway is the one that contributes most to its Score.
type CandidateRow struct {
	GeneRow
	Rank       int     `json:"rank"`
	FDR        float32 `json:"fdr"`
	GuideCount int     `json:"guideCount"`
	// Guides names the strongest few of the adjacent guides.
	Guides string `json:"guides"`
}

// RankCandidates ranks every other gene by its association with the guides of request.ID. It uses all
// served edges, whatever request.Threshold. Run one call at a time, since it holds those edges in memory.
func (b *Browser) RankCandidates(ctx context.Context, request Request) (*Candidates, error) {
	guides, err := parseGuides(request.ID, b.resolver)
	if err != nil {
		return nil, err
	}
	candidates := &Candidates{}
	options := function.CandidateOptions{Labels: b.options.Labels, Seed: b.options.Seed, Limits: b.options.Limits}
	options.Memory -= options.Memory / 4 // That is for pages and downloads.
	options.Logger = event.NewLogger(func(message string) { candidates.Notes = append(candidates.Notes, message) })
	options.FormatOption = func(field, _ string) string {
		return "corank candidates " + b.options.FormatOption.Expand("{"+field+"}")
	}
	result, err := function.RankCandidates(ctx, []*query.View{b.view}, guides, options)
	if err != nil {
		return nil, RequestError{err}
	}
	for batch, err := range result.Ranking {
		if err != nil {
			return nil, err
		}
		candidates.Rows = b.appendCandidateRows(candidates.Rows, batch)
	}
	return candidates, nil
}

// appendCandidateRows appends to rows those of batch, which is from function.Candidates.Ranking.
func (b *Browser) appendCandidateRows(rows []CandidateRow, batch table.Batch) []CandidateRow {
	columns := map[string]table.Column{}
	for _, column := range batch {
		columns[column.Name] = column
	}
	for i := range batch.RowCount() {
		getText := func(name string) (text string) {
			if column, found := columns[name]; found {
				text, _ = column.Cell(i).(string)
			}
			return text
		}
		gene, _ := slices.BinarySearch(b.view.Genes, getText("gene"))
		row := CandidateRow{
			GeneRow:    b.newGeneRow(int32(gene)),
			Rank:       int(getNumber(columns["rank"], i)),
			FDR:        float32(getNumber(columns["fdr"], i)),
			GuideCount: int(getNumber(columns["guide_count"], i)),
			Guides:     cmp.Or(getText("guide_symbols"), getText("guides")),
		}
		row.Score = finiteOrNil(float32(getNumber(columns["score"], i)))
		row.Subpathway = getText("subpathway")
		rows = append(rows, row)
	}
	return rows
}

// getNumber returns the number at row of column, or NaN if there is none.
func getNumber(column table.Column, row int) float64 {
	switch number := column.Cell(row).(type) {
	case int32:
		return float64(number)
	case int64:
		return float64(number)
	case float32:
		return float64(number)
	case float64:
		return number
	}
	return math.NaN()
}
