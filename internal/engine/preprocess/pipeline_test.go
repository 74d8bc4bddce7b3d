package preprocess

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/testutil"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// countModel is a negative binomial model of independent genes.
type countModel struct {
	geneCount, sampleCount            int
	meanCount, depthRatio, dispersion float64
	// logSpread is the standard deviation of the genes' natural-log means.
	logSpread float64
}

var (
	bulkModel = countModel{geneCount: 1200, sampleCount: 40, meanCount: 300, depthRatio: 8, dispersion: 0.02, logSpread: 0.7}
	umiModel  = countModel{geneCount: 600, sampleCount: 300, meanCount: 0.01, depthRatio: 20, dispersion: 0.01, logSpread: 2}
)

func (m countModel) simulate(seed uint64) testMatrix {
	source := rand.NewPCG(seed, 0)
	random := rand.New(source)
	depths := floats.LogSpan(make([]float64, m.sampleCount), 1, m.depthRatio)
	noise := distuv.Gamma{Alpha: 1 / m.dispersion, Beta: 1 / m.dispersion, Src: source}
	rows := make(testMatrix, m.geneCount)
	for gene := range rows {
		mean := m.meanCount * math.Exp(m.logSpread*random.NormFloat64())
		for _, depth := range depths {
			rows[gene] = append(rows[gene], distuv.Poisson{Lambda: mean * depth * noise.Rand(), Src: source}.Rand())
		}
	}
	return rows
}

// simulateDominantGene returns counts of nearly even depth whose first gene varies and outweighs the next 39.
func simulateDominantGene(seed uint64) testMatrix {
	model := bulkModel
	model.depthRatio = 1.2
	rows := model.simulate(seed)
	for sample, count := range floats.LogSpan(make([]float64, model.sampleCount), 1500, 40000) {
		rows[0][sample] = math.Round(count)
	}
	return rows
}

// simulateDominantUMIGene returns sparse counts whose last gene has a varying majority of the reads.
func simulateDominantUMIGene(seed uint64) testMatrix {
	model := countModel{geneCount: 600, sampleCount: 200, meanCount: 0.5, depthRatio: 4, dispersion: 0.02, logSpread: 0.3}
	rows := model.simulate(seed)
	random := rand.New(rand.NewPCG(seed, 1))
	for sample := range model.sampleCount {
		rows[model.geneCount-1][sample] = float64(random.IntN(8000))
	}
	return rows
}

// applyRecipe runs Apply with steps. The gene list is the first 40 genes.
func (rows testMatrix) applyRecipe(t *testing.T, header matrix.Header, steps ...string) *workmatrix.Matrix {
	t.Helper()
	m, options := rows.load(t, defaultConfig)
	m.Unit = header.Unit
	m.Steps = header.Steps
	recipe := Recipe{Steps: steps}
	recipe.Listed = func([]string) (genes []int32, _ error) {
		for gene := range int32(40) {
			genes = append(genes, gene)
		}
		return genes, nil
	}
	if err := recipe.Apply(t.Context(), m, options); err != nil {
		t.Fatal(err)
	}
	return m
}

// computeMedianCorrelation returns the median r among the first 50 rows, over the samples that both have.
func (rows testMatrix) computeMedianCorrelation() float64 {
	var correlations []float64
	for i, a := range rows[:min(len(rows), 50)] {
		for _, b := range rows[:i] {
			weights := make([]float64, len(a))
			x := slices.Clone(a)
			y := slices.Clone(b)
			for sample := range weights {
				weights[sample] = 1
				if math.IsNaN(x[sample] + y[sample]) {
					x[sample] = 0
					y[sample] = 0
					weights[sample] = 0
				}
			}
			correlations = append(correlations, stat.Correlation(x, y, weights))
		}
	}
	return computeMedian(correlations)
}

func getSeeds() []uint64 {
	if testing.Short() {
		return []uint64{1}
	}
	return []uint64{1, 2}
}

func TestApplyRemovesDepthFromCounts(t *testing.T) {
	testutil.SkipIfShort(t)
	for _, seed := range getSeeds() {
		counts := bulkModel.simulate(seed)
		lowModel := bulkModel
		lowModel.meanCount = 3
		evenModel := countModel{geneCount: 600, sampleCount: 40, meanCount: 2000, depthRatio: 1.2, dispersion: 0.002, logSpread: 0.7}
		withCell := func(cell float64) testMatrix {
			rows := counts.mapCells(func(_, _ int, count float64) float64 { return count })
			rows[500][5] = cell
			return rows
		}
		withFractions := func(geneStride int) testMatrix {
			return counts.mapCells(func(gene, sample int, count float64) float64 {
				if gene%geneStride == 0 {
					return count + float64(1+(gene+sample)%9)/10
				}
				return count
			})
		}
		withMissing := counts.mapCells(func(gene, sample int, count float64) float64 {
			if (gene+sample)%11 == 0 {
				return math.NaN()
			}
			return count
		})
		for name, testCase := range map[string]struct {
			rows            testMatrix
			steps, expected string
		}{
			"uneven depth":      {counts, "", "depth"},
			"low counts":        {lowModel.simulate(seed), "", "depth"},
			"small depth ratio": {evenModel.simulate(seed), "", "depth"},
			"estimated counts":  {withFractions(2), "", "depth"},
			"no integers":       {withFractions(1), "", "depth"},
			"huge cell":         {withCell(1e9), "", "depth"},
			"negative cell":     {withCell(-7.5), "", "depth"},
			"five negative cells": {counts.mapCells(func(gene, sample int, count float64) float64 {
				if gene%200 == 199 && gene > 200 && sample == 3 {
					return -1
				}
				return count
			}), "", "depth"},
			"dominant UMI gene": {simulateDominantUMIGene(seed), "", "depth"},
			"missing cells":     {withMissing, "", "depth"},
			"UMI counts":        {umiModel.simulate(seed), "", "undetected-genes poisson-residuals"},
			"log2":              {counts, "log2", "depth log2"},
			"asinh":             {counts, "low-count asinh", "low-count depth asinh"},
			"scale-genes":       {counts, "scale-genes", "depth scale-genes"},
			"ctf":               {counts, "ctf asinh", "ctf depth asinh"},
			"explicit":          {counts, "tmm log2", "tmm log2"},
			"quantile":          {counts, "log2 quantile", "log2 quantile"},
			"batches":           {counts, "center-batches", "depth log2 center-batches"},
			"late logarithm":    {counts, "combat asinh", "depth asinh combat"},
			"log2 and auto":     {counts, "log2 auto", "depth log2 scale-genes whiten=0.75 soft-clip=3"},
			"batches and auto":  {counts, "center-batches auto", "depth log2 center-batches scale-genes whiten=0.75 soft-clip=3"},
			"filter and auto":   {counts, "gene-list auto", "gene-list depth log2=8 whiten=1 soft-clip=3"},
			"gene filter":       {simulateDominantGene(seed), "gene-list", "gene-list depth"},
			"subset of counts":  {simulateDominantGene(seed)[:40], "", "depth"},
		} {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				m := testCase.rows.applyRecipe(t, matrix.Header{}, strings.Fields(testCase.steps)...)
				if actual := strings.Join(m.Steps, " "); actual != testCase.expected {
					t.Fatalf("steps = %q, expected %q", actual, testCase.expected)
				}
				values := readRetainedRows(t, m)
				if median := values.computeMedianCorrelation(); !(math.Abs(median) < 0.05) {
					t.Errorf("median r = %.2f, expected 0", median)
				}
				replayed := testCase.rows.applyRecipe(t, matrix.Header{}, append(m.Steps, None)...)
				if !readRetainedRows(t, replayed).hasSameBits(values) {
					t.Error("the recorded steps give other values")
				}
			})
		}
	}
}

func TestApplyUsesNormalizedValuesAsGiven(t *testing.T) {
	for _, seed := range getSeeds() {
		counts := bulkModel.simulate(seed)
		tpm := readRetainedRows(t, simulateDominantGene(seed).mustRunSteps(t, "tpm"))
		intensities := simulateNormalValues(1200, 40, func(noise float64, _ int) float64 { return math.Round(math.Exp2(9 + noise)) })
		module := counts[:40].mapCells(func(gene, _ int, count float64) float64 { return count * math.Sqrt(2.5+float64(gene)) / 9 })
		for name, testCase := range map[string]struct {
			rows   testMatrix
			header matrix.Header
			steps  []string
		}{
			"none":                      {rows: counts, steps: []string{None}},
			"declared unit":             {rows: counts, header: matrix.Header{Unit: "intensity"}},
			"recorded correction":       {rows: counts, header: matrix.Header{Steps: []string{"tmm", roundStep}}},
			"TPM":                       {rows: tpm},
			"TPM subset":                {rows: tpm[:40]},
			"TPM of one module":         {rows: module},
			"rounded TPM":               {rows: readRetainedRows(t, counts.mustRunSteps(t, "tpm,round"))},
			"FPKM":                      {rows: readRetainedRows(t, simulateDominantGene(seed).mustRunSteps(t, "fpkm"))},
			"normalised counts":         {rows: readRetainedRows(t, counts.mustRunSteps(t, "size-factors"))},
			"rounded normalised counts": {rows: readRetainedRows(t, counts.mustRunSteps(t, "size-factors,round"))},
			"integer intensities":       {rows: intensities},
			"logarithms":                {rows: readRetainedRows(t, counts.mustRunSteps(t, "log2"))},
			"four genes":                {rows: counts[:4]},
			"small table of integers":   {rows: testMatrix{{1, 2, 4}, {2, 4, 8}, {3, 5, 9}, {1, 3, 9}, {4, 4, 7}, {2, 1, 6}}},
			"array with a large module": {rows: simulateArray(seed)},
			"rounded array":             {rows: simulateArray(seed).mapCells(func(_, _ int, x float64) float64 { return math.Round(x) })},
		} {
			m := testCase.rows.applyRecipe(t, testCase.header, testCase.steps...)
			if !slices.Equal(m.Steps, testCase.header.Steps) || !readRetainedRows(t, m).hasSameBits(testCase.rows) {
				t.Errorf("%s, seed %d: steps = %v, expected no change", name, seed, m.Steps)
			}
		}
		if m := module.applyRecipe(t, matrix.Header{Unit: matrixspec.UnitCounts}); !slices.Equal(m.Steps, []string{depthStep}) {
			t.Errorf("declared counts: steps = %v, expected depth", m.Steps)
		}
	}
}

// simulateArray returns normalised intensities in which a quarter of the genes form a module.
func simulateArray(seed uint64) testMatrix {
	random := rand.New(rand.NewPCG(seed, 2))
	rows := make(testMatrix, 1200)
	for range 30 {
		factor := random.NormFloat64()
		for gene := range rows {
			level := 10 + 0.2*random.NormFloat64()
			if gene%4 == 0 {
				level += factor
			}
			rows[gene] = append(rows[gene], math.Exp2(level))
		}
	}
	return rows
}

func TestApplyCorrectsDepthOfFewGenes(t *testing.T) {
	for _, geneCount := range []int{5, 10, 19} {
		m := bulkModel.simulate(3)[:geneCount].applyRecipe(t, matrix.Header{})
		median := readRetainedRows(t, m).computeMedianCorrelation()
		if maxBias := 1.5 / float64(geneCount); !(math.Abs(median) < maxBias) {
			t.Errorf("%d genes: median r = %.2f after %v, expected within %.2f of 0", geneCount, median, m.Steps, maxBias)
		}
	}
}

func TestUndetectedGenesCountInNamedScales(t *testing.T) {
	counts := bulkModel.simulate(8)[:200]
	for gene := 100; gene < len(counts); gene++ {
		clear(counts[gene])
		counts[gene][gene%bulkModel.sampleCount] = 5000
	}
	for _, step := range []string{"cpm", "tpm", "uq", "tmm", "quantile", "vst"} {
		actual := readRetainedRows(t, counts.applyRecipe(t, matrix.Header{}, step))
		expected := readRetainedRows(t, counts.applyRecipe(t, matrix.Header{}, step, None))[:100]
		if len(actual) != len(expected) || !actual.hasSameBits(expected) {
			t.Errorf("%s: the detected genes have other values than with none", step)
		}
	}
}

func TestReplayAddsNoAutomaticStep(t *testing.T) {
	for _, testCase := range []struct{ provided, recorded, expected string }{
		{"", "", "none"},
		{"", "log2", "log2 none"},
		{"cpm", "cpm", "cpm none"},
		{"combat", "combat=day", "combat none"},
		{"combat", "depth log2 combat=day", "combat"},
		{"", "gene-list cpm", ""},
	} {
		replayed, ok := Recipe{Steps: strings.Fields(testCase.provided)}.Replay(strings.Fields(testCase.recorded))
		if actual := strings.Join(replayed.Steps, " "); actual != testCase.expected || ok != (actual != "") {
			t.Errorf("%+v: steps = %q, ok = %v", testCase, actual, ok)
		}
	}
}

func TestApplyExcludesFailedLibraries(t *testing.T) {
	for _, steps := range []string{"", "cpm", "vst", "log2", Auto} {
		for _, fraction := range []float64{0, 0.001, 0.01} {
			rows := bulkModel.simulate(4)[:300]
			var withoutSample testMatrix
			source := rand.NewPCG(5, 0)
			for _, row := range rows {
				withoutSample = append(withoutSample, slices.Delete(slices.Clone(row), 7, 8))
				row[7] = distuv.Poisson{Lambda: row[7] * fraction, Src: source}.Rand()
			}
			rows[0][7] = 1e6 * math.Ceil(fraction) // One abundant gene does not rescue the library.
			m := rows.applyRecipe(t, matrix.Header{}, strings.Fields(steps)...)
			expected := withoutSample.applyRecipe(t, matrix.Header{}, strings.Fields(steps)...)
			if len(m.Dropped) != 1 || m.Dropped[0].Name != "s7" || !readRetainedRows(t, m).hasSameBits(readRetainedRows(t, expected)) {
				t.Errorf("steps %q, fraction %v: dropped %v, expected the result without s7", steps, fraction, m.Dropped)
			}
		}
	}
}

func TestApplyExcludesUndetectedGenes(t *testing.T) {
	counts := umiModel.simulate(6)
	counts[0] = make([]float64, umiModel.sampleCount)
	counts[0][3] = 500
	for _, steps := range []string{"", "cpm", Auto} {
		m := counts.applyRecipe(t, matrix.Header{}, strings.Fields(steps)...)
		for gene, row := range counts {
			detectionCount := floats.Count(isPositive, row)
			isExcluded := strings.HasPrefix(m.ExclusionReasons[gene], undetectedGenesStep)
			if detectionCount <= 2 && !isExcluded || detectionCount >= 10 && isExcluded {
				t.Fatalf("steps %q: gene %d is detected in %d samples, and has reason %q",
					steps, gene, detectionCount, m.ExclusionReasons[gene])
			}
		}
	}
}

func TestAutoIgnoresOneCorruptCell(t *testing.T) {
	for _, cell := range []float64{900, -900, 1e9} {
		rows := simulateModules(200, 12, 4).mapCells(func(_, _ int, value float64) float64 { return math.Abs(value) })
		rows[5][5] = cell
		if actual := strings.Join(rows.applyRecipe(t, matrix.Header{}, Auto).Steps, ","); actual != logarithmRecipe {
			t.Errorf("cell %v: steps = %s, expected %s", cell, actual, logarithmRecipe)
		}
	}
}

func TestStorageCorrectsDepthOnlyIfABuildCouldNot(t *testing.T) {
	for steps, expected := range map[string]string{
		"low-count":       "low-count",
		"top-variable=50": "top-variable=50 depth",
		"log2":            "depth log2",
		"log2 none":       "log2",
		"ctf asinh":       "ctf asinh",
	} {
		m, options := bulkModel.simulate(7).load(t, defaultConfig)
		err := newJob(t.Context(), m, Recipe{Steps: strings.Fields(steps)}, options).runRecipe(forStorage)
		if actual := strings.Join(m.Steps, " "); err != nil || actual != expected {
			t.Errorf("%q: steps = %q, error %v; expected %q", steps, actual, err, expected)
		}
	}
}

func TestCountBatches(t *testing.T) {
	m, options := simulateModules(30, 6, 2).load(t, defaultConfig)
	if count := testutil.Must(CountBatches(m.Header)); count != 1 {
		t.Errorf("without a batch step: count = %d, expected 1", count)
	}
	if _, err := CountBatches(matrix.Header{Steps: []string{"combat=day"}, Batches: m.Batches}); err == nil {
		t.Error("batches of another origin: expected an error")
	}
	path := testutil.WriteFile(t, "samples.tsv", "sample\tday\ns0\ta\ns1\ta\ns2\ta\ns3\tb\ns4\tb\ns5\tb\n")
	recipe := Recipe{Steps: []string{"center-batches"}, Batch: "day", Samples: testutil.Must(annotation.ReadSheet(t.Context(), path))}
	if err := recipe.Apply(t.Context(), m, options); err != nil {
		t.Fatal(err)
	}
	if count := testutil.Must(CountBatches(m.Header)); count != 2 {
		t.Errorf("count = %d, expected 2", count)
	}
}
