package clustering

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/testutil"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// study is a small matrix. Its genes are in ascending order of ID.
type study struct {
	geneIDs, samples []string
	rows             [][]float64
}

// generateStudy returns normal noise, plus a profile for each positive value of getModule.
// A gene's loading on that profile is the same for every seed, and is negative for one gene in five.
func generateStudy(seed uint64, geneCount, sampleCount int, getModule func(gene int) int) (s study) {
	for sample := range sampleCount {
		s.samples = append(s.samples, fmt.Sprintf("s%d_%d", seed, sample))
	}
	noise := rand.New(rand.NewPCG(seed, 0))
	for gene := range geneCount {
		loading := 0.7 + 2*rand.New(rand.NewPCG(0, uint64(gene))).Float64()
		if gene%5 == 0 {
			loading = -loading
		}
		shared := rand.New(rand.NewPCG(seed, uint64(getModule(gene))))
		row := make([]float64, sampleCount)
		for sample := range row {
			row[sample] = noise.NormFloat64()
			if getModule(gene) > 0 {
				row[sample] += loading * shared.NormFloat64()
			}
		}
		s.geneIDs = append(s.geneIDs, fmt.Sprintf("g%04d", gene))
		s.rows = append(s.rows, row)
	}
	return s
}

func (s study) open() *matrix.Reader {
	return testutil.Must(matrix.FromRows(s.geneIDs, s.samples, s.rows))
}

// reverseGenes returns s with its rows in the opposite order.
func (s study) reverseGenes() study {
	s.geneIDs = slices.Clone(s.geneIDs)
	s.rows = slices.Clone(s.rows)
	slices.Reverse(s.geneIDs)
	slices.Reverse(s.rows)
	return s
}

// writeClusters writes the cluster that getModule gives each of geneIDs, unless that is negative.
func writeClusters(t *testing.T, geneIDs []string, getModule func(gene int) int) string {
	var text strings.Builder
	text.WriteString("gene\tcluster\n")
	for gene, id := range geneIDs {
		if module := getModule(gene); module >= 0 {
			fmt.Fprintf(&text, "%s\t%d\n", id, module)
		}
	}
	return testutil.WriteFile(t, "clusters.tsv", text.String())
}

// assignBlocks returns a function that puts the first moduleCount blocks of size genes into modules.
func assignBlocks(moduleCount, size int) func(gene int) int {
	return func(gene int) int {
		if gene >= moduleCount*size {
			return 0
		}
		return 1 + gene/size
	}
}

func computePreservationRows(
	t *testing.T, reference, test study, path string, options PreservationOptions,
) []table.Record {
	batch := testutil.Must(ComputePreservation(t.Context(), reference.open(), test.open(), path, options))
	return testutil.Must(table.RecordsOf(table.Of(batch...)))
}

// moduleOracle holds the properties of one module in one matrix, from their definitions.
type moduleOracle struct{ correlations, adjacencies, connectivity, kme []float64 }

func newModuleOracle(rows [][]float64, isSigned bool) (o moduleOracle) {
	isObserved := func(row []float64) (weights []float64) {
		for _, value := range row {
			weights = append(weights, map[bool]float64{false: 1}[math.IsNaN(value)])
		}
		return weights
	}
	scaled := mat.NewDense(len(rows), len(rows[0]), nil)
	for i, row := range rows {
		mean := stat.Mean(slices.DeleteFunc(slices.Clone(row), math.IsNaN), nil)
		for sample, value := range row {
			if !math.IsNaN(value) {
				scaled.Set(i, sample, value-mean)
			}
		}
		floats.Scale(1/floats.Norm(scaled.RawRowView(i), 2), scaled.RawRowView(i))
	}
	var svd mat.SVD
	var vectors mat.Dense
	svd.Factorize(scaled, mat.SVDThin)
	svd.VTo(&vectors)
	o.connectivity = make([]float64, len(rows))
	for i, row := range rows {
		o.kme = append(o.kme, stat.Correlation(scaled.RawRowView(i), mat.Col(nil, 0, &vectors), isObserved(row)))
		for j := range i {
			r := stat.Correlation(scaled.RawRowView(i), scaled.RawRowView(j), nil)
			adjacency := math.Pow(r, 6)
			if isSigned {
				adjacency = math.Pow((1+r)/2, 12)
			}
			o.correlations = append(o.correlations, r)
			o.adjacencies = append(o.adjacencies, adjacency)
			o.connectivity[i] += adjacency
			o.connectivity[j] += adjacency
		}
	}
	return o
}

func computeSignAwareMean(reference, test []float64) (mean float64) {
	for i, value := range test {
		mean += math.Copysign(1, reference[i]) * value / float64(len(test))
	}
	return mean
}

func TestPreservationMatchesDefinitions(t *testing.T) {
	bounds := []int{0, 3, 20, 260}
	getModule := func(gene int) int {
		module, _ := slices.BinarySearch(bounds, gene+1)
		return module % len(bounds)
	}
	reference := generateStudy(1, 300, 25, getModule)
	test := generateStudy(2, 300, 14, getModule)
	for gene := 0; gene < len(test.rows); gene += 4 {
		test.rows[gene][gene%13] = math.NaN()
	}
	path := writeClusters(t, reference.geneIDs, getModule)
	for _, isSigned := range []bool{false, true} {
		rows := computePreservationRows(t, reference, test, path, PreservationOptions{Permutations: 10, Signed: isSigned})
		for module := range len(bounds) - 1 {
			a := newModuleOracle(reference.rows[bounds[module]:bounds[module+1]], isSigned)
			b := newModuleOracle(test.rows[bounds[module]:bounds[module+1]], isSigned)
			for column, expected := range map[string]float64{
				"genes":               float64(len(a.kme)),
				"prop_var_explained":  floats.Dot(b.kme, b.kme) / float64(len(b.kme)),
				"mean_sign_aware_kme": math.Abs(computeSignAwareMean(a.kme, b.kme)),
				"mean_sign_aware_cor": computeSignAwareMean(a.correlations, b.correlations),
				"mean_adj":            stat.Mean(b.adjacencies, nil),
				"cor_kim":             stat.Correlation(a.connectivity, b.connectivity, nil),
				"cor_kme":             math.Abs(stat.Correlation(a.kme, b.kme, nil)),
				"cor_cor":             stat.Correlation(a.correlations, b.correlations, nil),
			} {
				if actual := rows[module].Number(column); !(math.Abs(actual-expected) < 1e-8) {
					t.Errorf("signed %v, module %d: %s is %v, expected %v", isSigned, module+1, column, actual, expected)
				}
			}
		}
	}
}

func TestPreservationFindsDissolvedModule(t *testing.T) {
	reference := generateStudy(1, 400, 40, assignBlocks(3, 40))
	test := generateStudy(2, 400, 40, assignBlocks(2, 40))
	path := writeClusters(t, reference.geneIDs, assignBlocks(3, 40))
	rows := computePreservationRows(t, reference, test, path, PreservationOptions{Seed: 1})
	for _, row := range rows[:2] {
		if !(row.Number("z_summary") > 10 && row.Number("p") == 1.0/101) {
			t.Errorf("a preserved module has %v", row)
		}
	}
	if row := rows[2]; !(row.Number("z_summary") < 2 && row.Number("median_rank") == 3 && row.Number("q") > 0.05) {
		t.Errorf("the dissolved module has %v", row)
	}
}

func TestPreservationDeterministicAcrossThreadsAndRowOrder(t *testing.T) {
	reference := generateStudy(1, 200, 20, assignBlocks(3, 40))
	test := generateStudy(2, 200, 20, assignBlocks(2, 40))
	path := writeClusters(t, reference.geneIDs, assignBlocks(3, 40))
	options := PreservationOptions{Permutations: 20, MaxSize: 25, Seed: 5,
		Threads: 1}
	expected := computePreservationRows(t, reference, test, path, options)
	options.Threads = 7
	actual := computePreservationRows(t, reference.reverseGenes(), test.reverseGenes(), path, options)
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("result = %v, expected %v", actual, expected)
	}
	options.Seed++
	other := computePreservationRows(t, reference, test, path, options)
	if other[0]["mean_adj"] == expected[0]["mean_adj"] {
		t.Error("the subsample does not depend on the seed")
	}
}

func TestPreservationRowIndependentOfOtherClusters(t *testing.T) {
	getModule := func(gene int) int { return map[bool]int{true: 1, false: 2}[gene < 10] }
	reference := generateStudy(1, 200, 20, getModule)
	test := generateStudy(2, 200, 20, getModule)
	options := PreservationOptions{Permutations: 20}
	together := computePreservationRows(t, reference, test, writeClusters(t, reference.geneIDs, getModule), options)
	alone := computePreservationRows(t, reference, test,
		writeClusters(t, reference.geneIDs, assignBlocks(1, 10)), options)
	if together[0]["z_summary"] != alone[0]["z_summary"] {
		t.Errorf("z_summary is %s beside a larger cluster, and %s alone", together[0]["z_summary"], alone[0]["z_summary"])
	}
}

func TestPreservationBackgroundIsClusteredGenes(t *testing.T) {
	reference := generateStudy(1, 100, 20, assignBlocks(2, 10))
	for listedCount, expected := range map[int]string{20: "of 100 genes", 50: "of 50 genes"} {
		var log testutil.Log
		options := PreservationOptions{Permutations: 10,
			Logger: log.Logger()}
		computePreservationRows(t, reference, reference,
			writeClusters(t, reference.geneIDs[:listedCount], assignBlocks(2, 10)), options)
		if !strings.Contains(log.String(), expected) {
			t.Errorf("with %d genes listed, the log lacks %q:\n%s", listedCount, expected, log.String())
		}
	}
}

// The test matrix has modules too, but its genes are shuffled, so that they are unrelated to the reference's.
func TestPreservationNullCalibration(t *testing.T) {
	trialCount := 150
	if testing.Short() {
		trialCount = 40
	}
	const moduleCount, permutationCount = 4, 19
	reference := generateStudy(1, 120, 15, assignBlocks(moduleCount, 12))
	path := writeClusters(t, reference.geneIDs, assignBlocks(moduleCount, 12))
	test := generateStudy(2, 120, 15, assignBlocks(3, 30))
	random := rand.New(rand.NewPCG(3, 4))
	pValuesByColumn := map[string][]float64{}
	for trial := range trialCount {
		random.Shuffle(len(test.rows), func(i, j int) { test.rows[i], test.rows[j] = test.rows[j], test.rows[i] })
		options := PreservationOptions{Permutations: permutationCount, Seed: uint64(trial)}
		// The modules of a trial share their permutations, so only one counts.
		row := computePreservationRows(t, reference, test, path, options)[trial%moduleCount]
		for column := range row {
			if column == "p" || strings.HasPrefix(column, "p_") {
				pValuesByColumn[column] = append(pValuesByColumn[column], row.Number(column))
			}
		}
	}
	if len(pValuesByColumn) != 8 {
		t.Fatalf("%d columns of p-values, expected 8", len(pValuesByColumn))
	}
	for column, pValues := range pValuesByColumn {
		for _, alpha := range []float64{0.05, 0.2, 0.5} {
			count := float64(floats.Count(func(p float64) bool { return p <= alpha }, pValues))
			expected := alpha * float64(trialCount)
			if math.Abs(count-expected) > 3.5*math.Sqrt(expected*(1-alpha)) {
				t.Errorf("%v of %d null values of %s are at most %v", count, trialCount, column, alpha)
			}
		}
	}
}
