package preprocess

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/internal/testutil"
)

// testMatrix is a row of values for each gene.
type testMatrix [][]float64

// simulateTiedCounts draws overdispersed counts of uneven depth, many of them tied or zero.
func simulateTiedCounts(seed uint64, genes, samples int) testMatrix {
	random := rand.New(rand.NewPCG(seed, 0))
	rows := make(testMatrix, genes)
	for g := range rows {
		level := math.Exp(9*random.Float64() - 1)
		for sample := range samples {
			rows[g] = append(rows[g], math.Floor(level*float64(1+sample%4)*math.Exp(random.NormFloat64()*(0.3+1/(1+level)))))
		}
	}
	return rows
}

func (rows testMatrix) getColumn(sample int) (values []float64) {
	for _, row := range rows {
		values = append(values, row[sample])
	}
	return values
}

// executionConfig holds the resources and layout of a test run. None of them may change a result.
type executionConfig struct {
	threads              int
	memory               int64
	isOnDisk, isReversed bool
}

var defaultConfig = executionConfig{threads: 2, memory: 1 << 30}

// load puts sample s in batch s mod 3.
func (rows testMatrix) load(t *testing.T, config executionConfig) (*workmatrix.Matrix, Options) {
	t.Helper()
	var header matrix.Header
	for sample := range rows[0] {
		header.Samples = append(header.Samples, fmt.Sprint("s", sample))
		header.Batches = append(header.Batches, fmt.Sprint("b", sample%3))
		header.MappingRates = append(header.MappingRates, float64(sample%10+2)/10)
	}
	var genes []string
	for g := range rows {
		genes = append(genes, fmt.Sprintf("g%04d", g))
	}
	rows = slices.Clone(rows)
	if config.isReversed {
		slices.Reverse(rows)
		slices.Reverse(genes)
	}
	start := testutil.Must(matrix.Generate(header, genes, 1, func(g int, row []float64) error { copy(row, rows[g]); return nil }))
	for _, gene := range genes {
		start.Lengths = append(start.Lengths, 100*float64(gene[4]))
	}
	resident := int64(1 << 30)
	if config.isOnDisk {
		resident = 0
	}
	m := testutil.Must(workmatrix.Load(t.Context(), start, resident, t.TempDir()))
	t.Cleanup(m.Close)
	return m, Options{Threads: config.threads, Memory: config.memory}
}

func (rows testMatrix) runSteps(t *testing.T, config executionConfig, steps string) (*workmatrix.Matrix, error) {
	t.Helper()
	m, options := rows.load(t, config)
	return m, newJob(t.Context(), m, Recipe{Steps: strings.Split(steps+",none", ",")}, options).runRecipe(forStorage)
}

func (rows testMatrix) mustRunSteps(t *testing.T, steps string) *workmatrix.Matrix {
	t.Helper()
	return testutil.Must(rows.runSteps(t, defaultConfig, steps))
}

// readRetainedRows returns the retained genes' values, and checks their padding.
func readRetainedRows(t *testing.T, m *workmatrix.Matrix) (rows testMatrix) {
	t.Helper()
	for _, gene := range m.RetainedGenes() {
		row := testutil.Must(m.Row(int(gene), slices.Repeat([]float64{7}, m.Stride())))
		if len(row) != m.Stride() || slices.ContainsFunc(row[len(m.Samples):], func(v float64) bool { return v != 0 }) {
			t.Fatalf("gene %d is not padded with zeros: %v", gene, row)
		}
		rows = append(rows, slices.Clone(row[:len(m.Samples)]))
	}
	return rows
}

func (rows testMatrix) hasSameBits(other testMatrix) bool {
	return slices.EqualFunc(rows, other, func(a, b []float64) bool {
		return slices.Equal(scratch.Cast[uint64](a), scratch.Cast[uint64](b))
	})
}

func TestStepsDeterministicAcrossConfigs(t *testing.T) {
	rows := simulateTiedCounts(1, 700, 37)
	for _, steps := range []string{
		"low-count,cpm", "tpm,asinh", "uq=90", "mapping-rate,tmm,log2,combat", "rle,center-batches", "ctf,top-variable=300,scale-samples",
		"shallow-samples,low-variation,vst", "min-expression=5:20%,quantile", "log2,outlier-arrays,redundant-samples=0.98",
	} {
		expected := rows.mustRunSteps(t, steps)
		if strings.Join(expected.Steps, ",") != steps {
			t.Errorf("%s is recorded as %v", steps, expected.Steps)
		}
		for _, config := range []executionConfig{{threads: 1, isOnDisk: true}, {threads: 5, memory: 600 << 10, isReversed: true}, {threads: 3, memory: 300 << 10, isOnDisk: true, isReversed: true}} {
			actual := testutil.Must(rows.runSteps(t, config, steps))
			if !readRetainedRows(t, actual).hasSameBits(readRetainedRows(t, expected)) ||
				!slices.Equal(actual.ExclusionReasons, expected.ExclusionReasons) ||
				!slices.Equal(actual.Dropped, expected.Dropped) {
				t.Errorf("%s differs under %+v", steps, config)
			}
		}
	}
}

func TestScalesIgnoreFilteredRows(t *testing.T) {
	const filters = "mapping-rate=50,low-count=30"
	rows := simulateTiedCounts(2, 900, 20)
	filtered := rows.mustRunSteps(t, filters)
	if len(filtered.Samples) != 12 || filtered.Batches[0] != "b1" || filtered.MappingRates[0] != 0.6 ||
		len(filtered.RetainedGenes()) > 800 {
		t.Fatalf("%d genes are left, with %+v", len(filtered.RetainedGenes()), filtered.Header)
	}
	for _, step := range []string{"cpm", "uq", "tmm", "rle", "vst", "quantile", "scale-samples"} {
		actual := readRetainedRows(t, rows.mustRunSteps(t, filters+","+step))
		expected := readRetainedRows(t, readRetainedRows(t, filtered).mustRunSteps(t, step))
		if !actual.hasSameBits(expected) {
			t.Errorf("%s sees what the filters dropped", step)
		}
	}
}

func TestStepsPreserveMissingValues(t *testing.T) {
	nan := math.NaN()
	rows := testMatrix{{1, 0, 4, 7, 1, 3}, {3, nan, 4, 1, 7, nan}, {nan, 8, 2, 0, 0, 1}}
	for step, expected := range map[string][]float64{
		"cpm":            {750_000, nan, 400_000, 125_000, 875_000, nan},
		"log2":           {2, nan, math.Log2(5), 1, 3, nan},
		"center-batches": {1, nan, 0, -1, 0, nan},
		"scale-samples":  {math.Sqrt(0.5), nan, 1 / math.Sqrt(3), -5 / math.Sqrt(129), 13 / math.Sqrt(129), nan},
		"top-variable=3": rows[1],
	} {
		actual := readRetainedRows(t, rows.mustRunSteps(t, step))[1]
		if !slices.EqualFunc(actual, expected, func(a, b float64) bool { return math.Abs(a-b) < 1e-9 || math.IsNaN(a) && math.IsNaN(b) }) {
			t.Errorf("%s gave %v, expected %v", step, actual, expected)
		}
	}
	for step := range strings.FieldsSeq("fpkm tpm uq tmm rle ctf size-factors vst combat low-count low-variation shallow-samples redundant-samples") {
		if _, err := rows.runSteps(
			t,
			defaultConfig,
			step,
		); err == nil ||
			!strings.Contains(err.Error(), `gene "g0001" has no value in sample "s1"`) {
			t.Errorf("%s gave %v", step, err)
		}
	}
}

func TestStepsRejectInvalidValues(t *testing.T) {
	for _, testCase := range []struct {
		rows            testMatrix
		steps, expected string
	}{
		{testMatrix{{1, 2, 3}, {4, -2, 6}}, "tmm", `tmm needs counts, but gene "g0001" is -2 in sample "s1"`},
		{testMatrix{{1, 2, -1}}, "log2", "needs values above -1"},
		{testMatrix{{1, 0, 3}, {4, 0, 6}}, "cpm", `sample "s1", which sums to 0`},
		{testMatrix{{1, 0, 3}, {4, 0, 6}}, "quantile", `cannot rank sample "s1"`},
		{testMatrix{{1, 5, 3}, {4, 5, 6}}, "scale-samples", `sample "s1", whose standard deviation is 0`},
		{testMatrix{{1, 0, 3}, {0, 5, 6}}, "rle", "needs a gene without any zero"},
		{testMatrix{{1, 0}, {1, 0}, {1, 0}, {1, 0}, {1, 9}}, "uq", `a factor of 0 for sample "s1"`},
		{testMatrix{{5, 5, 5}, {9, 9, 9}}, "vst", "Poisson noise"},
		{testMatrix{{1, 2, 3}, {4, 5, 7}}, "log2,tmm", "has been through log2"},
		{testMatrix{{1, 2, 3}, {4, 5, 7}}, "cpm,vst", "has been through cpm"},
		{testMatrix{{1, 2, 3}, {4, 5, 7}}, "fpkm,tpm", "a second time"},
		{testMatrix{{1, 2, 3}, {4, 5, 7}}, "low-count", "would drop all 2 genes"},
		{testMatrix{{1, 2, 3}, {4, 5, 7}}, "shallow-samples", "would leave 0 of 3 samples"},
		{testMatrix{{1, 2, 3}, {4, 5, 7}}, "combat", "one of several samples"},
		{testMatrix{{1e308, 1, 1, -1e308, 2, 2}}, "center-batches", "overflows"},
	} {
		if _, err := testCase.rows.runSteps(
			t,
			defaultConfig,
			testCase.steps,
		); err == nil ||
			!strings.Contains(err.Error(), testCase.expected) {
			t.Errorf("%s on %v gave %v", testCase.steps, testCase.rows, err)
		}
	}
}

func TestStepsProduceFiniteValues(t *testing.T) {
	testutil.SkipIfShort(t)
	random := rand.New(rand.NewPCG(4, 0))
	cells := []float64{0, 0, 1, 1, 2, 30, 700, 0.25, 1e-310, 1e300, -3}
	for range 150 {
		rows := make(testMatrix, 1+random.IntN(6))
		samples := 1 + random.IntN(8)
		choices := cells[:2+random.IntN(len(cells)-1)]
		for g := range rows {
			for range samples {
				rows[g] = append(rows[g], choices[random.IntN(len(choices))])
			}
		}
		for _, step := range Steps() {
			name := step.Name
			if name == "gene-list" || name == "select-samples" {
				continue
			}
			if step.parameter != nil && step.parameter.defaultValue == "" {
				name += "=2"
			}
			m, err := rows.runSteps(t, defaultConfig, name)
			if err != nil && strings.Contains(err.Error(), "internal error") ||
				err == nil && countNonFinite(slices.Concat(readRetainedRows(t, m)...)) > 0 {
				t.Fatalf("%s on %v gave %v, %v", name, rows, readRetainedRows(t, m), err)
			}
		}
	}
}

func TestGeneFilterBoundaries(t *testing.T) {
	rows := testMatrix{{10, 9, 9, 9, 9}, {9, 9, 9, 9, 9}, {1, 1, 2, 3, 3}, {0, 0, 0, 0, 0}, {3, 3, 2, 1, 1}}
	for steps, expected := range map[string][]int32{
		"low-count": {0}, "low-variation": {2, 4}, "top-variable=1": {2}, "top-variable=9": {0, 1, 2, 3, 4},
		"min-expression=10": {0}, "min-expression=3:2": {0, 1, 2, 4}, "min-expression=3:40%": {0, 1, 2, 4}, "min-expression=3:41%": {0, 1},
	} {
		if actual := rows.mustRunSteps(t, steps).RetainedGenes(); !slices.Equal(actual, expected) {
			t.Errorf("%s kept %v, expected %v", steps, actual, expected)
		}
	}
}

func TestCenterBatchesConstantGene(t *testing.T) {
	actual := readRetainedRows(t, testMatrix{slices.Repeat([]float64{0.1, 0.7, 1.1}, 3)}.mustRunSteps(t, "center-batches"))
	if !actual.hasSameBits(testMatrix{make([]float64, 9)}) {
		t.Errorf("actual %v", actual)
	}
}
