package browse

import (
	"strings"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/function"
)

func TestCandidateRowsEqualRanking(t *testing.T) {
	view := openView(t, buildStudy(t, engine.Options{}), network.Cut{})
	browser := testutil.Must(New(t.Context(), view, Options{}))
	go browser.PrepareSearch()
	text := strings.Join(view.Genes[:30], " ")
	rows := testutil.Must(browser.RankCandidates(t.Context(), Request{ID: text})).Rows
	guides := testutil.Must(parseGuides(text, browser.resolver))
	result := testutil.Must(function.RankCandidates(t.Context(), []*query.View{view}, guides, function.CandidateOptions{}))
	records := testutil.Must(table.RecordsOf(result.Ranking))
	if len(rows) != len(records) || len(rows) == 0 {
		t.Fatalf("got %d rows, expected %d", len(rows), len(records))
	}
	for i, expected := range records {
		row := rows[i]
		if row.ID != expected["gene"] || row.Guides != expected["guides"] || float64(row.Rank) != expected.Number("rank") ||
			float64(row.GuideCount) != expected.Number("guide_count") || row.FDR != float32(expected.Number("fdr")) ||
			*row.Score != float32(expected.Number("score")) {
			t.Fatalf("row %d is %+v, expected %v", i, row, expected)
		}
	}
}
