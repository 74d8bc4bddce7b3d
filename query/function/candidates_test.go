package function_test

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/internal/query/studytest"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/function"
)

func listGuides(study *studytest.Study, genes []int32) query.Guides {
	guides := query.Guides{Name: "guides"}
	for _, gene := range genes {
		guides.List = append(guides.List, query.Guide{ID: study.View.Genes[gene]})
	}
	return guides
}

func TestRankCandidatesRanksForEachGroup(t *testing.T) {
	study := studytest.New(t, 40, 1)
	modules := [][]int32{study.GetModule(3), study.GetModule(7)}
	outlier := study.GetModule(4)[5]
	guides := listGuides(study, slices.Concat(modules[0][:12], modules[1][:10], []int32{outlier}))
	var log testutil.Log
	options := function.CandidateOptions{Limit: 8,
		Logger: log.Logger()}
	result := testutil.Must(function.RankCandidates(t.Context(), []*query.View{study.View}, guides, options))

	rows := studytest.ReadRows(result.ByGroup)
	if len(rows) != 16 {
		t.Fatalf("the groups have %d rows, expected 16", len(rows))
	}
	for i, row := range rows {
		gene, _ := study.View.IDs().Find(row["gene"])
		if !slices.Contains(modules[i/8], gene) || row["group"] != []string{"1", "2"}[i/8] {
			t.Errorf("row %d is %v", i, row)
		}
	}
	for _, row := range studytest.ReadRows(result.ByGuide) {
		if isOutlier := row["gene"] == study.View.Genes[outlier]; isOutlier != (row["status"] == "does not fit") {
			t.Errorf("a guide has the row %v", row)
		}
	}
	if recall := studytest.GetMetric(result.Summary, "recall_at_50"); recall != 22.0/23 {
		t.Errorf("the recall is %v, expected 22/23", recall)
	}
	if text := log.String(); !strings.Contains(text, "trust: high") || !strings.Contains(text, " of 2, which has") {
		t.Errorf("the log is %q", text)
	}
}

func TestRankCandidatesHiddenRankEqualsRankWithoutGuide(t *testing.T) {
	study := studytest.New(t, 20, 2)
	views := []*query.View{study.View}
	guides := listGuides(study, slices.Concat(study.GetModule(2)[:8], study.GetModule(5)[:4]))
	result := testutil.Must(function.RankCandidates(t.Context(), views, guides, function.CandidateOptions{}))
	expectedAUROC := 0.0
	for i, hidden := range studytest.ReadRows(result.ByGuide) {
		others := query.Guides{List: slices.Delete(slices.Clone(guides.List), i, i+1)}
		rows := studytest.ReadRows(testutil.Must(function.RankCandidates(t.Context(), views, others, function.CandidateOptions{})).Ranking)
		row := rows[slices.IndexFunc(rows, func(row map[string]string) bool { return row["gene"] == hidden["gene"] })]
		if len(rows) != len(study.Included)-len(others.List) || row["score"] != hidden["score"] || row["rank"] != hidden["rank"] {
			t.Errorf("%v is assessed as %v among %d rows", row, hidden, len(rows))
		}
		for _, other := range rows {
			if other["gene"] != row["gene"] {
				order := cmp.Compare(studytest.ParseNumber(row["score"]), studytest.ParseNumber(other["score"]))
				expectedAUROC += float64(order+1) / 2 / float64((len(rows)-1)*len(guides.List))
			}
		}
	}
	if actual := studytest.GetMetric(result.Summary, "auroc"); math.Abs(actual-expectedAUROC) > 1e-9 {
		t.Errorf("the AUROC is %v, expected %v", actual, expectedAUROC)
	}
}

func TestRankCandidatesRejectsLowMemoryLimit(t *testing.T) {
	study := studytest.New(t, 4, 3)
	options := function.CandidateOptions{Memory: 60 << 20}
	_, err := function.RankCandidates(t.Context(), []*query.View{study.View}, listGuides(study, study.GetModule(3)), options)
	if _, ok := errors.AsType[*resource.MemoryError](err); !ok {
		t.Errorf("the error is %v, expected a MemoryError", err)
	}
}
