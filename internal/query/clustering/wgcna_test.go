package clustering

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/query/clustering/internal/hierarchy"
	"github.com/corank/corank/internal/testutil"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// findModules runs wgcna at the power 6, and returns the result's labels and its tables by name.
func findModules(
	t *testing.T, sheet *annotation.Sheet, options Options, studies ...study,
) ([]int32, map[string][]table.Record) {
	input := Input{Matrix: studies[0].open(), Engine: unnormalized, Samples: sheet}
	input.Engine.Power = 6
	for _, other := range studies[1:] {
		input.OtherMatrices = append(input.OtherMatrices, other.open())
	}
	options.Method = "wgcna"
	result := testutil.Must(Find(t.Context(), input, options))
	defer result.Close()
	tables := map[string][]table.Record{}
	for _, resultTable := range result.Tables {
		tables[resultTable.Name] = testutil.Must(table.RecordsOf(resultTable.Rows))
	}
	return result.Labels, tables
}

func computePearson(x, y []float64) float64 { return stat.Correlation(x, y, nil) }

// computeBicor requires an odd number of samples.
func computeBicor(x, y []float64) float64 {
	transform := func(values []float64) (weighted []float64) {
		median := slices.Sorted(slices.Values(values))[len(values)/2]
		var deviations []float64
		for _, value := range values {
			deviations = append(deviations, math.Abs(value-median))
		}
		slices.Sort(deviations)
		for _, value := range values {
			u := (value - median) / (9 * deviations[len(values)/2])
			weighted = append(weighted, (value-median)*math.Pow(max(0, 1-u*u), 2))
		}
		floats.Scale(1/floats.Norm(weighted, 2), weighted)
		return weighted
	}
	return floats.Dot(transform(x), transform(y))
}

// computeOverlaps returns the topological overlap of each pair j < i at [i][j], and their 95th percentile.
func computeOverlaps(
	rows [][]float64, correlate func(x, y []float64) float64,
) (overlaps [][]float64, percentile float64) {
	adjacency := make([][]float64, len(rows))
	for i := range rows {
		for j := range rows {
			adjacency[i] = append(adjacency[i], math.Pow(correlate(rows[i], rows[j]), 6))
		}
		adjacency[i][i] = 0
	}
	overlaps = make([][]float64, len(rows))
	for i, a := range adjacency {
		for j, b := range adjacency[:i] {
			overlaps[i] = append(overlaps[i], (a[j]+floats.Dot(a, b))/(min(floats.Sum(a), floats.Sum(b))+1-a[j]))
		}
	}
	return overlaps, stat.Quantile(0.95, stat.Empirical, slices.Sorted(slices.Values(slices.Concat(overlaps...))), nil)
}

func TestWGCNATreeMatchesDefinition(t *testing.T) {
	const geneCount = 90
	studies := []study{
		generateStudy(1, geneCount, 21, assignBlocks(3, 25)),
		generateStudy(2, geneCount, 9, assignBlocks(3, 25)),
		generateStudy(3, geneCount, 41, assignBlocks(2, 25)),
	}
	measures := map[string]func(x, y []float64) float64{"pearson": computePearson, "bicor": computeBicor}
	for measure, correlate := range measures {
		consensus, target := computeOverlaps(studies[0].rows, correlate)
		for last, s := range studies {
			overlaps, percentile := computeOverlaps(s.rows, correlate)
			for i := range overlaps {
				for j, overlap := range overlaps[i] {
					consensus[i][j] = min(consensus[i][j], math.Pow(overlap, math.Log(target)/math.Log(percentile)))
				}
			}
			expected := testutil.Must(hierarchy.BuildSmallTree(t.Context(), geneCount, "average", func(i, j int32) float64 {
				return 1 - consensus[i][j]
			}))
			_, tables := findModules(t, nil, Options{Parameters: map[string]any{"Measure": measure}}, studies[:last+1]...)
			for step, merge := range expected {
				if actual := tables["merges"][step].Number("height"); !(math.Abs(actual-merge.Height) < 1e-6) {
					t.Fatalf("%s, %d matrices: step %d has the height %v, expected %v", measure, last+1, step, actual, merge.Height)
				}
			}
		}
	}
}

func TestConsensusRetainsOnlySharedModules(t *testing.T) {
	first := generateStudy(1, 160, 60, assignBlocks(3, 40))
	// The second matrix lacks the third module and the first gene.
	second := generateStudy(2, 160, 50, assignBlocks(2, 40))
	second.geneIDs = second.geneIDs[1:]
	second.rows = second.rows[1:]
	options := Options{Parameters: map[string]any{"Assign": hierarchy.AssignNone},
		Threads: 1}
	labels, tables := findModules(t, nil, options, first, second)
	if slices.Max(labels) != 2 || labels[0] != 0 || slices.Max(labels[80:]) != 0 {
		t.Errorf("labels = %v", labels)
	}
	if len(tables["eigengenes"]) != 60+50 || len(tables["modules"]) != 2*2 {
		t.Errorf("%d rows of eigengenes, and the modules %v", len(tables["eigengenes"]), tables["modules"])
	}
	options.Threads = 7
	_, actual := findModules(t, nil, options, first.reverseGenes(), second.reverseGenes())
	if !reflect.DeepEqual(actual, tables) {
		t.Error("the result depends on the thread count or the row order")
	}
}

func TestGeneSignificanceUsesSharedSamples(t *testing.T) {
	s := generateStudy(1, 60, 12, assignBlocks(2, 25))
	s.rows[7][3] = math.NaN()
	weights := []float64{3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5}
	var text strings.Builder
	text.WriteString("sample\tweight\n")
	for sample, field := range strings.Fields("3 1 4 1 5 9 2 6 5 3 5 NA") {
		text.WriteString(s.samples[sample] + "\t" + field + "\n")
	}
	sheet := testutil.Must(annotation.ReadSheet(t.Context(), testutil.WriteFile(t, "samples.tsv", text.String())))
	_, tables := findModules(t, sheet, Options{Parameters: map[string]any{"Traits": []string{"weight"}}}, s)
	for gene, row := range s.rows {
		var x, y []float64
		for sample, weight := range weights {
			if !math.IsNaN(row[sample]) {
				x = append(x, weight)
				y = append(y, row[sample])
			}
		}
		actual := tables["gene_significance"][gene]
		if actual["gene"] != s.geneIDs[gene] || actual.Number("samples") != float64(len(x)) ||
			!(math.Abs(actual.Number("r")-computePearson(x, y)) < 1e-12) {
			t.Errorf("row = %v, expected r = %v in %d samples", actual, computePearson(x, y), len(x))
		}
	}
}
