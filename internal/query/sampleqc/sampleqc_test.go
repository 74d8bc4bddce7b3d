package sampleqc

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

const testGeneCount, testSampleCount = 300, 25

// newCounts returns counts in two batches, of which the second has no reads of the first 10 genes.
// The last sample is a failed library.
func newCounts() (geneIDs, samples, batches []string, counts [][]float64) {
	random := rand.New(rand.NewPCG(1, 1))
	for sample := range testSampleCount {
		samples = append(samples, fmt.Sprint("s", sample))
		batches = append(batches, []string{"first", "second"}[sample%2])
	}
	for gene := range testGeneCount {
		geneIDs = append(geneIDs, fmt.Sprintf("g%03d", gene))
		row := make([]float64, testSampleCount)
		level := math.Exp(3 + 4*random.Float64())
		for sample := range testSampleCount - 1 {
			if gene >= 10 || sample%2 == 0 {
				row[sample] = math.Round(level * float64(1+sample%3) * math.Exp(0.3*random.NormFloat64()))
			}
		}
		row[testSampleCount-1] = math.Round(level / 150)
		counts = append(counts, row)
	}
	return geneIDs, samples, batches, counts
}

func TestSummarizeMatchesDirectComputation(t *testing.T) {
	geneIDs, samples, batches, counts := newCounts()
	open := func() *matrix.Reader { return testutil.Must(matrix.FromRows(geneIDs, samples, counts)) }
	path := filepath.Join(t.TempDir(), "test.net")
	text := "gene\t" + strings.Join(samples, "\t")
	for gene, row := range counts {
		text += "\n" + geneIDs[gene] + "\t" + strings.ReplaceAll(strings.Trim(fmt.Sprint(row), "[]"), " ", "\t")
	}
	buildOptions := engine.Options{Cut: network.Cut{MaxRank: 5}}
	testutil.Must(engine.Build(t.Context(), testutil.WriteFile(t, "counts.tsv", text+"\n"), path, buildOptions))
	view := testutil.Must(query.Open(t.Context(), path, network.Cut{}, 1))
	defer view.Close()
	sheetText := "sample\tbatch\n"
	for i, sample := range samples {
		sheetText += sample + "\t" + batches[i] + "\n"
	}
	var log testutil.Log
	options := Options{
		Samples: testutil.Must(annotation.ReadSheet(t.Context(), testutil.WriteFile(t, "sheet.tsv", sheetText))),
		Batch:   "batch", Modules: [][]int32{{0, 1, 2}}, Logger: log.Logger(),
	}
	summary := testutil.Must(Summarize(t.Context(), view, open(), options))
	if strings.Contains(log.String(), "differ") || !summary.IsCounts {
		t.Errorf("the scale is %+v, and the log %q", summary.Scale, log.String())
	}

	const retainedCount = testSampleCount - 1
	logs := mat.NewDense(retainedCount, testGeneCount, nil)
	for i, sample := range summary.Samples {
		total := 0.0
		for _, row := range counts {
			total += row[i]
		}
		if sample.Total != total || sample.IsExcluded != (i == retainedCount) {
			t.Fatalf("expected the total %v, got %+v", total, sample)
		}
		for gene := 0; gene < testGeneCount && !sample.IsExcluded; gene++ {
			logs.Set(i, gene, math.Log2(1+1e6*counts[gene][i]/total))
		}
	}
	var reference stat.PC
	var loadings, scores mat.Dense
	reference.PrincipalComponents(logs, nil)
	reference.VectorsTo(&loadings)
	scores.Mul(logs, &loadings)
	variances := reference.VarsTo(nil)
	for component, actual := range summary.VarianceFractions {
		if expected := variances[component] / floats.Sum(variances); math.Abs(actual-expected) > 1e-9 {
			t.Errorf("PC%d: expected the fraction %v, got %v", component+1, expected, actual)
		}
		expected := mat.Col(nil, component, &scores)
		floats.AddConst(-stat.Mean(expected, nil), expected)
		if expected[0]*summary.Samples[0].Scores[component] < 0 {
			floats.Scale(-1, expected)
		}
		for i, score := range expected {
			if actual := summary.Samples[i].Scores[component]; math.Abs(actual-score) > 1e-6 {
				t.Fatalf("PC%d of sample %d: expected %v, got %v", component+1, i, score, actual)
			}
		}
	}
	if summary.BatchFractions[0] < 0.99 || summary.BatchFractions[1] > 0.1 {
		t.Errorf("the batches explain %v", summary.BatchFractions)
	}
	profile := summary.Profiles[0]
	if !slices.Equal(summary.Groups, []string{"first", "second"}) || math.Abs(profile[0]-2) > 1e-12 || profile[1] != 0 {
		t.Errorf("expected the profile [2 0], got %v in %q", profile, summary.Groups)
	}

	counts[20][0]++
	testutil.Must(Summarize(t.Context(), view, open(), options))
	if !strings.Contains(log.String(), "differ from those") {
		t.Errorf("another matrix gave the log %q", log.String())
	}
}

func TestComputeAdjustedR2IsNearZeroForRandomLevels(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	values := make([]float64, 600)
	levels := make([]string, len(values))
	for i := range values {
		values[i] = random.NormFloat64()
		levels[i] = fmt.Sprint(i / 2) // The unadjusted R² would be 0.5.
	}
	floats.AddConst(-stat.Mean(values, nil), values)
	if actual := computeAdjustedR2(values, levels); actual > 0.15 {
		t.Errorf("got %v", actual)
	}
}
