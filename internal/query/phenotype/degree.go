package phenotype

import (
	"context"
	"math"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query"
)

// degreeTest compares the degrees of the listed genes with those of the other genes, at one cut.
type degreeTest struct {
	// edgeCount is the size of the cut, and lastScore the score of its last edge.
	edgeCount                 int64
	lastScore                 float32
	listedMedian, otherMedian float64
	stats.RankSum
}

// getCutLevel returns the element at index of the sequence 1, 2, 3, 5, 10, 20, 30, 50, 100, ...
func getCutLevel(index int) float64 {
	mantissas := [...]float64{1, 2, 3, 5}
	return mantissas[index%len(mantissas)] * math.Pow10(index/len(mantissas))
}

// compareDegrees tests the non-empty gene lists listed and others at a series of cuts, the last of
// which is all of view: at ranks 10, 20, 30, 50, ..., or if unranked at 1, 2, 3, 5, ... edges per gene.
func compareDegrees(ctx context.Context, view *query.View, listed, others []int32, seed uint64) ([]degreeTest, error) {
	var tests []degreeTest
	degrees := make([]float64, len(view.Genes))
	cut := degreeTest{lastScore: float32(math.NaN())}
	testCut := func() {
		listedDegrees := gatherValues(degrees, listed)
		otherDegrees := gatherValues(degrees, others)
		buffer := make([]float64, 2*len(degrees))
		cut.listedMedian = stats.Median(listedDegrees, buffer)
		cut.otherMedian = stats.Median(otherDegrees, buffer)
		cut.RankSum = stats.CompareRankSums(listedDegrees, otherDegrees, seed)
		tests = append(tests, cut)
	}

	const ranksPerLevel = 10
	isRanked := view.Scoring.IsRanked()
	levelIndex := 0
	cutEnd := getCutLevel(0)
	for block, err := range view.Blocks(ctx) {
		if err != nil {
			return nil, err
		}
		for i, a := range block.A {
			level := float64(cut.edgeCount+1) / float64(len(listed)+len(others))
			if isRanked {
				level = float64(block.Score[i]) / ranksPerLevel
			}
			if level > cutEnd && cut.edgeCount > 0 {
				testCut()
			}
			for level > cutEnd {
				levelIndex++
				cutEnd = getCutLevel(levelIndex)
			}
			degrees[a]++
			degrees[block.B[i]]++
			cut.edgeCount++
			cut.lastScore = block.Score[i]
		}
	}
	testCut()
	return tests, nil
}

// gatherValues returns values[i] for each i in indexes.
func gatherValues(values []float64, indexes []int32) []float64 {
	gathered := make([]float64, len(indexes))
	for i, index := range indexes {
		gathered[i] = values[index]
	}
	return gathered
}

func buildDegreeTable(tests []degreeTest) table.Batches {
	return table.Of(tabulate.BatchOf(tests,
		tabulate.Count("edges", func(t degreeTest) int64 { return t.edgeCount }),
		tabulate.Number("last_score", func(t degreeTest) float32 { return t.lastScore }),
		tabulate.Number("median_listed", func(t degreeTest) float64 { return t.listedMedian }),
		tabulate.Number("median_other", func(t degreeTest) float64 { return t.otherMedian }),
		tabulate.Number("u", func(t degreeTest) float64 { return t.U }),
		tabulate.Number("p_greater", func(t degreeTest) float64 { return t.PGreater }),
		tabulate.Number("p_two_sided", func(t degreeTest) float64 { return t.PTwoSided }),
	)...)
}
