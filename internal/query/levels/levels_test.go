package levels_test

import (
	"context"
	"fmt"
	"log"
	"math"
	"testing"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/query/levels"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
)

const storedStudyPath = "../../../cmd/corank/testdata/formats/v1/study.net"

func ExampleLoad() {
	ctx := context.Background()
	view, err := query.Open(ctx, storedStudyPath, network.Cut{}, 0)
	if err != nil {
		log.Fatal(err)
	}
	defer view.Close()
	counts, _ := matrix.FromRows(view.Genes[:2], []string{"leaf1", "leaf2", "root"}, [][]float64{{10, 60, 0}, {90, 140, 500}})
	counts.Unit = matrixspec.UnitCounts
	expression, err := levels.Load(ctx, view, counts, preprocess.Recipe{}, preprocess.Options{})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer expression.Close()
	means, err := expression.ComputeMeans(0, [][]int{{0, 1}, {2}})
	fmt.Printf("%.0f %s %v\n", means, expression.Unit, err)
	// Output: [200000 0] counts per million <nil>
}

func TestExpressionSkipsMissingValues(t *testing.T) {
	view := testutil.Must(query.Open(t.Context(), storedStudyPath, network.Cut{}, 0))
	defer view.Close()
	rows := [][]float64{{-1.5, math.NaN(), 0.5, 2.5}, {3, 9, 1, 2}, {0.1, 0.1, 0.1, 0.1}}
	reader := testutil.Must(matrix.FromRows(view.Genes[:3], []string{"a", "b", "c", "d"}, rows))
	e := testutil.Must(levels.Load(t.Context(), view, reader, preprocess.Recipe{}, preprocess.Options{}))
	defer e.Close()
	groups := [][]int{{0, 1}, {1}, {2, 3}}
	format := func(values []float64, err error) string { return fmt.Sprintf("%.3f", testutil.Must(values, err)) }
	correlate := func(geneA, geneB int) string {
		r, sampleCount, err := e.Correlate(geneA, geneB)
		return format([]float64{r, float64(sampleCount)}, err)
	}
	checkAll := func(cases ...[2]string) {
		t.Helper()
		for i, c := range cases {
			if c[0] != c[1] {
				t.Errorf("case %d gives %s, expected %s", i, c[0], c[1])
			}
		}
	}
	checkAll(
		[2]string{fmt.Sprint(e.Unit, " ", e.IsLinear), "values as in the matrix false"},
		[2]string{format(e.ComputeMeans(0, groups)), "[-1.500 NaN 1.500]"},
		[2]string{format(e.ComputeZScores(0, groups)), "[-1.000 NaN 0.500]"},
		[2]string{format(e.ComputeZScores(2, groups)), "[0.000 0.000 0.000]"},
		[2]string{correlate(0, 1), "[-0.500 3.000]"},
		[2]string{correlate(1, 2), "[NaN 4.000]"},
	)
	// log2(x + 1) of the samples a, c and d is 2, 1 and log2(3), and that of b is log2(10).
	e.IsLinear = true
	checkAll([2]string{format(e.ComputeZScores(1, [][]int{{1}, {2}})), "[1.364 -0.990]"})
}
