package preprocess

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/internal/testutil"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// simulateModules draws logarithms. Gene g is in module g mod modules, and three strong factors touch all genes.
func simulateModules(genes, samples, modules int) testMatrix {
	random := rand.New(rand.NewPCG(5, 0))
	rows := make(testMatrix, genes)
	profiles := make(testMatrix, 3+modules)
	for i := range profiles {
		for range samples {
			profiles[i] = append(profiles[i], random.NormFloat64())
		}
	}
	for g := range rows {
		for _, value := range profiles[3+g%modules] {
			rows[g] = append(rows[g], 8+value+0.7*random.NormFloat64())
		}
		for factor := range 3 {
			floats.AddScaled(rows[g], float64(1+factor)*random.NormFloat64(), profiles[factor])
		}
	}
	return rows
}

func (rows testMatrix) mapCells(update func(g, sample int, value float64) float64) (changed testMatrix) {
	for g, row := range rows {
		changed = append(changed, slices.Clone(row))
		for sample, value := range row {
			changed[g][sample] = update(g, sample, value)
		}
	}
	return changed
}

// rescaleSingularValues centres the genes, and multiplies each singular value by a factor. That is given all their fractions of the variance.
func (rows testMatrix) rescaleSingularValues(factor func(fractions []float64, i int) float64) []float64 {
	centred := mat.NewDense(len(rows), len(rows[0]), nil)
	for g, row := range rows {
		mean, _, _ := computeMoments(row)
		for sample, value := range row {
			if !math.IsNaN(value) {
				centred.Set(g, sample, value-mean)
			}
		}
	}
	var svd mat.SVD
	var u, v mat.Dense
	svd.Factorize(centred, mat.SVDThin)
	svd.UTo(&u)
	svd.VTo(&v)
	values := svd.Values(nil)
	fractions := floats.MulTo(make([]float64, len(values)), values, values)
	floats.Scale(1/floats.Sum(fractions), fractions)
	for i := range values {
		values[i] *= factor(fractions, i)
	}
	centred.Product(&u, mat.NewDiagDense(len(values), values), v.T())
	return centred.RawMatrix().Data
}

func TestComponentStepsMatchSVD(t *testing.T) {
	// The shapes take the direct route, the iteration on cross-products, and the one that reads the matrix each round.
	shapes := [][2]int{{300, 20}, {9, 30}, {150, 300}, {40, maxGramSamples + 5}}
	for _, shape := range shapes {
		genes := shape[0]
		samples := shape[1]
		rows := simulateModules(genes, samples, 4)
		rows[1][2] = math.NaN()
		rows[5][0] = math.NaN()
		ridge := computeRidge(genes, samples)
		last := min(genes, samples-1) - 1
		for step, factor := range map[string]func([]float64, int) float64{
			"remove-pcs=5": func(_ []float64, i int) float64 { return float64(min(1, i/5)) },
			"whiten=0.7": func(fractions []float64, i int) float64 {
				return math.Pow((fractions[last]+ridge)/(fractions[i]+ridge), 0.35)
			},
		} {
			tolerance := 1e-7
			if step == "whiten=0.7" && last > extraComponentCount {
				tolerance = 0.01 // The last components are left as they are.
			}
			actual := slices.Concat(readRetainedRows(t, rows.mustRunSteps(t, step))...)
			expected := rows.rescaleSingularValues(factor)
			input := slices.Concat(rows...)
			for i := range actual {
				if math.IsNaN(actual[i]) != math.IsNaN(input[i]) || math.Abs(actual[i]-expected[i]) > tolerance {
					t.Fatalf("%s on %v: cell %d is %v, expected %v", step, shape, i, actual[i], expected[i])
				}
			}
		}
	}
}

func TestComponentStepsDeterministicAcrossConfigs(t *testing.T) {
	studies := []testMatrix{simulateTiedCounts(1, 1100, 37), simulateTiedCounts(2, 70, 270), simulateTiedCounts(3, 30, maxGramSamples+1)}
	if testing.Short() {
		studies = studies[:1]
	}
	for _, rows := range studies {
		rows[3][4] = math.NaN()
		for _, steps := range []string{Auto, "log2,remove-pcs=2"} {
			expected := readRetainedRows(t, rows.mustRunSteps(t, steps))
			for _, config := range []executionConfig{{threads: 1, memory: 13 << 20, isOnDisk: true}, {threads: 5, memory: 1 << 30, isReversed: true}, {threads: 3, memory: 24 << 20, isOnDisk: true, isReversed: true}} {
				if !readRetainedRows(t, testutil.Must(rows.runSteps(t, config, steps))).hasSameBits(expected) {
					t.Errorf("%s on %d samples differs under %+v", steps, len(rows[0]), config)
				}
			}
		}
	}
}

func TestComponentStepErrors(t *testing.T) {
	for _, testCase := range []struct {
		rows            testMatrix
		memory          int64
		steps, expected string
	}{
		{simulateModules(20, 6, 2), 1 << 30, "remove-pcs=4", "at most 3 components from 6 samples"},
		{simulateModules(2, 9, 2), 1 << 30, "remove-pcs=2", "would leave nothing"},
		{testMatrix{{1e200, 1, -1e200}}, 1 << 30, "whiten", "overflows"},
		{testMatrix{{1e200, 1, -1e200}}, 1 << 30, "scale-genes", "overflows"},
		{simulateModules(5, 1500, 2), 16 << 20, "whiten", "raise Memory"},
		{simulateTiedCounts(1, 50, 6), 1 << 30, "whiten,cpm", "has been through whiten"},
	} {
		if _, err := testCase.rows.runSteps(
			t,
			executionConfig{threads: 2, memory: testCase.memory},
			testCase.steps,
		); err == nil ||
			!strings.Contains(err.Error(), testCase.expected) {
			t.Errorf("%s gave %v, expected %q", testCase.steps, err, testCase.expected)
		}
	}
}

func TestAutoRecipeSelection(t *testing.T) {
	counts := simulateTiedCounts(6, 200, 6)
	logs := simulateModules(200, 6, 4)
	counts[0] = make([]float64, 6)
	logs[0] = slices.Repeat([]float64{0.1}, 6)
	counts[1] = []float64{0, 0, 1, 0, 0, 0}
	in := func(sample int, cell float64) func(int, int, float64) float64 {
		return func(g, s int, value float64) float64 {
			if s == sample && g > 0 {
				return cell
			}
			return value
		}
	}
	linear := logs.mapCells(func(_, _ int, value float64) float64 { return math.Exp2(value) })
	ratios := logs.mapCells(func(g, _ int, value float64) float64 { return value - logs[g][0] })
	for name, testCase := range map[string]struct {
		rows             testMatrix
		before, expected string
	}{
		"counts":           {counts, "", countRecipe},
		"small counts":     {counts.mapCells(func(_, _ int, count float64) float64 { return math.Ceil(count / 2000) }), "", countRecipe},
		"estimated counts": {counts.mapCells(func(g, _ int, count float64) float64 { return count * (1 + float64(g%2)/7) }), "", countRecipe},
		"an empty sample":  {counts.mapCells(in(4, 0)), "", "empty-samples," + countRecipe},
		"a missing sample": {counts.mapCells(in(4, math.NaN())), "", "empty-samples," + countRecipe},
		"three samples":    {simulateTiedCounts(7, 200, 3), "", countRecipe},
		"intensities":      {linear, "", linearSubsetRecipe},
		"a background":     {linear.mapCells(func(_, _ int, value float64) float64 { return value - 40 }), "", "asinh," + logarithmRecipe},
		"logarithms":       {logs, "", logarithmRecipe},
		"ratios":           {ratios, "", logarithmRecipe},
		"tpm":              {counts, "tpm,", "tpm," + linearSubsetRecipe},
		"log2":             {counts, "log2,", "log2," + logarithmRecipe},
		"whitened":         {logs, "whiten,", "whiten"},
	} {
		m, err := testCase.rows.runSteps(t, defaultConfig, testCase.before+Auto)
		if err != nil || strings.Join(m.Steps, ",") != testCase.expected {
			t.Errorf("%s: chose %v, %v", name, m.Steps, err)
			continue
		}
		actual := readRetainedRows(t, m)
		if !Whitened(m.Steps) || !actual.hasSameBits(readRetainedRows(t, testCase.rows.mustRunSteps(t, testCase.expected))) {
			t.Errorf("%s: the recorded steps give other values", name)
		}
		for g, row := range testCase.rows {
			_, before, _ := computeMoments(row)
			if _, after, _ := computeMoments(actual[g]); (before > 0) != (after > 0) {
				t.Errorf("%s: the variance of gene %d went from %v to %v", name, g, before, after)
			}
		}
	}
}

// computeModuleNeighborFraction returns the fraction of genes whose nearest neighbor is in their module.
func (rows testMatrix) computeModuleNeighborFraction(modules int) (fraction float64) {
	for g, row := range rows {
		best, neighbor := -1.0, 0
		for other := range rows {
			if r := stat.Correlation(row, rows[other], nil); other != g && r > best {
				best, neighbor = r, other
			}
		}
		if neighbor%modules == g%modules {
			fraction++
		}
	}
	return fraction / float64(len(rows))
}

func TestAutoRecoversModules(t *testing.T) {
	for _, shape := range [][3]int{{400, 40, 20}, {100, 600, 10}} {
		rows := simulateModules(shape[0], shape[1], shape[2])
		modules := shape[2]
		before := rows.computeModuleNeighborFraction(modules)
		after := readRetainedRows(t, rows.mustRunSteps(t, Auto)).computeModuleNeighborFraction(modules)
		if after < before+0.1 {
			t.Errorf("%v: the fraction of nearest neighbors in the module went from %v to %v", shape, before, after)
		}
	}
}

func TestLogCountsRemovesDepth(t *testing.T) {
	depths := []float64{1, 4, 0.5, 2}
	for name, present := range map[string]func(g, sample int) bool{
		"dense":  func(int, int) bool { return true },
		"sparse": func(g, sample int) bool { return g == 0 || g%4 == sample },
	} {
		rows := testMatrix(slices.Repeat([][]float64{depths}, 41)).mapCells(func(g, sample int, depth float64) float64 {
			if !present(g, sample) {
				return 0
			}
			return 1e6 * depth
		})
		actual := readRetainedRows(t, rows.mustRunSteps(t, "log-counts"))
		if first := actual[0]; floats.Max(first)-floats.Min(first) > 1e-4 {
			t.Errorf("%s: a gene that follows the depth became %v", name, first)
		}
	}
}

func TestSoftClipBoundsOutlier(t *testing.T) {
	row := make([]float64, 100)
	row[0] = 5 // Its z is 9.9, and the others' −0.1.
	actual := readRetainedRows(t, testMatrix{row}.mustRunSteps(t, "soft-clip=2"))[0]
	if expected := []float64{9.9 / math.Hypot(1, 4.95), -0.1 / math.Hypot(1, 0.05)}; !floats.EqualApprox(actual[:2], expected, 1e-12) {
		t.Errorf("actual %v, expected %v", actual[:2], expected)
	}
}
