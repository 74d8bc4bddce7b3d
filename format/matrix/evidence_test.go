package matrix

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/corank/corank/internal/testutil"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// simulatedGene is a row of a simulated experiment.
type simulatedGene struct {
	index int
	// mean is the expected count, and counts holds the values of the true samples.
	mean   float64
	counts []float64
	random *rand.Rand
}

const simulatedSampleCount = 6

// sampleCount draws an overdispersed count with the given mean.
func (g simulatedGene) sampleCount(mean float64) float64 {
	return distuv.Poisson{Lambda: mean * math.Exp(0.3*g.random.NormFloat64()), Src: g.random}.Rand()
}

func (g simulatedGene) sampleLogNormal(median, logSD float64) float64 {
	return median * math.Exp(logSD*g.random.NormFloat64())
}

// simulateTable returns the header and the rows of a count table. extraColumns have meaningless names, and follow the samples.
func simulateTable(seed uint64, geneCount int, extraColumns ...func(simulatedGene) float64) (header string, rows []string) {
	header = "gene,s1,s2,s3,s4,s5,s6"
	for k := range extraColumns {
		header += fmt.Sprint(",q", k+1)
	}
	for index := range geneCount {
		gene := simulatedGene{index: index, random: rand.New(rand.NewPCG(seed, uint64(index)))}
		gene.mean = gene.sampleLogNormal(100, 2.5)
		for range simulatedSampleCount {
			gene.counts = append(gene.counts, gene.sampleCount(gene.mean))
		}
		row := fmt.Sprint("g", index)
		for _, count := range gene.counts {
			row += "," + strconv.FormatFloat(count, 'f', -1, 64)
		}
		for _, compute := range extraColumns {
			row += "," + strconv.FormatFloat(compute(gene), 'f', -1, 64)
		}
		rows = append(rows, row)
	}
	return header, rows
}

var skipAdvicePattern = regexp.MustCompile(`SkipColumns="([^"]*)"`)

// importWithAdvice reads a table. After a rejection it follows the advice on SkipColumns, once.
func importWithAdvice(t *testing.T, header string, rows []string) string {
	t.Helper()
	test := importCase{text: header + "\n" + strings.Join(rows, "\n")}
	actual, err := test.run(t)
	if advice := skipAdvicePattern.FindStringSubmatch(fmt.Sprint(err)); advice != nil {
		test.options.SkipColumns = strings.Split(advice[1], ",")
		actual, err = test.run(t)
	}
	if err != nil {
		t.Fatal(err)
	}
	return actual
}

func forEachSize(test func(seed uint64, geneCount int)) {
	for seed, geneCount := range []int{60, 300, 3000} {
		if !testing.Short() || seed == 0 {
			test(uint64(seed), geneCount)
		}
	}
}

func TestAnnotationColumnsNeverBecomeSamples(t *testing.T) {
	testutil.SkipIfShort(t)
	type column = func(simulatedGene) float64
	pValue := func(g simulatedGene) float64 { return g.random.Float64() }
	signed := func(g simulatedGene) float64 { return g.random.NormFloat64() }
	var secondUnit []column
	for sample := range simulatedSampleCount {
		secondUnit = append(secondUnit, func(g simulatedGene) float64 { return g.counts[sample] / (1.37 + float64(g.index%7)) })
	}
	for name, extraColumns := range map[string][]column{
		"row number":                {func(g simulatedGene) float64 { return float64(g.index + 1) }},
		"sum":                       {func(g simulatedGene) float64 { return floats.Sum(g.counts) }},
		"maximum":                   {func(g simulatedGene) float64 { return floats.Max(g.counts) }},
		"identifier":                {func(g simulatedGene) float64 { return float64(1000 + g.random.IntN(500_000)) }},
		"coordinate":                {func(g simulatedGene) float64 { return float64(g.random.IntN(2e8)) }},
		"length":                    {func(g simulatedGene) float64 { return math.Round(g.sampleLogNormal(1800, 0.7)) }},
		"chromosome":                {func(g simulatedGene) float64 { return float64(1 + g.random.IntN(22)) }},
		"GC content":                {func(g simulatedGene) float64 { return 30 + 40*g.random.Float64() }},
		"second unit":               secondUnit,
		"mean of alternate samples": {func(g simulatedGene) float64 { return g.counts[0] + g.counts[2] + g.counts[4] }},
		"group means": {
			func(g simulatedGene) float64 { return math.Round(100*stat.Mean(g.counts[:3], nil)) / 100 },
			func(g simulatedGene) float64 { return math.Round(stat.Mean(g.counts[3:], nil)) },
		},
		"test results": {func(g simulatedGene) float64 { return stat.Mean(g.counts, nil) }, signed, signed, pValue, pValue},
	} {
		t.Run(name, func(t *testing.T) {
			forEachSize(func(seed uint64, geneCount int) {
				cleanHeader, cleanRows := simulateTable(seed, geneCount)
				header, rows := simulateTable(seed, geneCount, extraColumns...)
				if actual := importWithAdvice(t, header, rows); actual != importWithAdvice(t, cleanHeader, cleanRows) {
					t.Errorf("%d genes: the matrix starts with %.60s", geneCount, actual)
				}
				// In ascending order of the first sample, the head is mostly zeros.
				slices.SortStableFunc(rows, func(a, b string) int {
					return cmp.Compare(
						testutil.Must(strconv.Atoi(strings.Split(a, ",")[1])),
						testutil.Must(strconv.Atoi(strings.Split(b, ",")[1])),
					)
				})
				if actual := importWithAdvice(t, header, rows); !strings.HasPrefix(actual, "[s1 s2 s3 s4 s5 s6] ") {
					t.Errorf("%d sorted genes: the matrix starts with %.60s", geneCount, actual)
				}
			})
		})
	}
}

// The sum is excluded without any advice, even if the head has only zeros.
func TestExclusionIsIndependentOfRowOrder(t *testing.T) {
	header, rows := simulateTable(1, 300, func(g simulatedGene) float64 { return floats.Sum(g.counts) })
	zeroRows := strings.Fields(repeatIDs(1200, "z,0,0,0,0,0,0,0\n"))
	for _, ordered := range [][]string{slices.Concat(rows, zeroRows), slices.Concat(zeroRows, rows)} {
		actual, err := importCase{text: header + "\n" + strings.Join(ordered, "\n")}.run(t)
		if err != nil || !strings.HasPrefix(actual, "[s1 s2 s3 s4 s5 s6] ") {
			t.Errorf("actual %.60s, %v", actual, err)
		}
	}
}

func TestBoundedScoresAreRejected(t *testing.T) {
	for name, compute := range map[string]func(simulatedGene) float64{
		"module":    func(g simulatedGene) float64 { return float64(g.random.IntN(20)) },
		"logarithm": func(g simulatedGene) float64 { return math.Round(math.Log2(1 + g.mean)) },
	} {
		header, rows := simulateTable(1, 500, compute)
		if actual := importWithAdvice(t, header, rows); !strings.HasPrefix(actual, "[s1 s2 s3 s4 s5 s6] ") {
			t.Errorf("%s: the matrix starts with %.60s", name, actual)
		}
	}
}

func TestEvidenceCoversWideAndTransposedTables(t *testing.T) {
	const geneCount, sampleCount = 200, 600
	fields := make([][]string, 1+geneCount)
	for gene := range fields {
		simulated := simulatedGene{random: rand.New(rand.NewPCG(1, uint64(gene)))}
		mean := simulated.sampleLogNormal(100, 2.5)
		fields[gene] = []string{fmt.Sprint("g", gene)}
		for sample := range sampleCount {
			name := fmt.Sprint("s", sample)
			value := simulated.sampleCount(mean)
			if sample == sampleCount/2 {
				name = "Anfang"
				value = float64(simulated.random.IntN(2e8))
			}
			if gene > 0 {
				name = strconv.Itoa(int(value))
			}
			fields[gene] = append(fields[gene], name)
		}
	}
	var wide, transposed string
	for _, row := range fields {
		wide += strings.Join(row, ",") + "\n"
	}
	for column := range fields[0] {
		var row []string
		for gene := range fields {
			row = append(row, fields[gene][column])
		}
		transposed += strings.Join(row, ",") + "\n"
	}
	for _, test := range []importCase{{text: wide}, {text: transposed, options: Options{Genes: "columns"}}} {
		if _, err := test.run(t); err == nil || !strings.Contains(err.Error(), `SkipColumns="Anfang"`) {
			t.Errorf("Genes=%q gave the error %v", test.options.Genes, err)
		}
		test.options.SkipColumns = []string{"Anfang"}
		if actual, err := test.run(t); err != nil || !strings.Contains(actual, " s299 s301 ") {
			t.Errorf("Genes=%q: the advice gave %.60s, %v", test.options.Genes, actual, err)
		}
	}
}

func TestUnusualSamplesAreRead(t *testing.T) {
	for name, compute := range map[string]func(simulatedGene) float64{
		"shallow":   func(g simulatedGene) float64 { return g.sampleCount(g.mean / 1000) },
		"deep":      func(g simulatedGene) float64 { return g.sampleCount(g.mean * 200) },
		"tissue":    func(g simulatedGene) float64 { return g.sampleCount(g.sampleLogNormal(100, 2.5)) },
		"failed":    func(simulatedGene) float64 { return 0 },
		"noise":     func(g simulatedGene) float64 { return g.sampleCount(1) },
		"duplicate": func(g simulatedGene) float64 { return g.counts[0] },
		"Start":     func(g simulatedGene) float64 { return g.sampleCount(g.mean) },
		"Total":     func(g simulatedGene) float64 { return g.sampleCount(g.mean * 6) },
	} {
		forEachSize(func(seed uint64, geneCount int) {
			header, rows := simulateTable(seed, geneCount, compute)
			actual, err := importCase{text: strings.Replace(header, "q1", name, 1) + "\n" + strings.Join(rows, "\n")}.run(t)
			if err != nil || !strings.HasPrefix(actual, "[s1 s2 s3 s4 s5 s6 "+name+"] ") {
				t.Errorf("%s with %d genes: %.60s, %v", name, geneCount, actual, err)
			}
		})
	}
}

func TestKeepColumnsOverridesEvidence(t *testing.T) {
	header, rows := simulateTable(1, 60, func(g simulatedGene) float64 { return floats.Sum(g.counts) })
	actual, err := importCase{text: header + "\n" + strings.Join(rows, "\n"), options: Options{KeepColumns: []string{"q1"}}}.run(t)
	if err != nil || !strings.HasPrefix(actual, "[s1 s2 s3 s4 s5 s6 q1] ") {
		t.Errorf("actual %.60s, %v", actual, err)
	}
}

// Each case is rejected with advice that names an option. With that option set it must give the expected matrix.
func TestAdviceGivesTheRightMatrix(t *testing.T) {
	for advice, test := range map[string]importCase{
		"Duplicates=mean":      {"g,a\nx,1\nx,3\n", Options{Duplicates: "mean"}, "[a] x[2]"},
		"Header=yes":           {"x,1,2\ny,3,4\n", Options{Header: "yes"}, "[1 2] y[3 4]"},
		"Header=no":            {"x,1,2\ny,3,4\n", Options{Header: "no"}, "[in_1 in_2] x[1 2] y[3 4]"},
		"Decimal=comma":        {"g;a\nx;1.536\ny;7\n", Options{Decimal: "comma"}, "[a] x[1536] y[7]"},
		"Decimal=point":        {"g;a\nx;1.536\ny;7\n", Options{Decimal: "point"}, "[a] x[1.536] y[7]"},
		`IDColumn="Gen"`:       {"a,Gen,b\n5,x,1\n9,y,2\n", Options{IDColumn: "Gen"}, "[a b] x[5 1] y[9 2]"},
		"Genes=columns":        {"x,y\n1.5,2\n", Options{Genes: "columns"}, "[sample_1] x[1.5] y[2]"},
		"Genes=rows":           {"a,b\n1.5,2\n", Options{Genes: "rows"}, "[a b] row_1[1.5 2]"},
		`KeepColumns="Length"`: {"gene,Length,a\nx,9,1\n", Options{KeepColumns: []string{"Length"}}, "[Length a] x[9 1]"},
		`SampleColumn="Muestra"`: {
			"Muestra,Gen,Valor\n" + strings.ReplaceAll(repeatIDs(8, ",1\n"), "g", "a,g") + strings.ReplaceAll(repeatIDs(8, ",2\n"), "g", "b,g"),
			Options{SampleColumn: "Muestra"}, "[a b] g0[1 2] g1[1 2] g2[1 2] g3[1 2] g4[1 2] g5[1 2] g6[1 2] g7[1 2]",
		},
		`SampleColumn="Probe2"`: {
			"Gen,Probe2,Wert\nx,a,1\ny,a,2\nz,a,3\nx,b,4\n", Options{SampleColumn: "Probe2"}, "[a b] x[1 4] y[2 NaN] z[3 NaN]",
		},
	} {
		if _, err := (importCase{text: test.text}).run(t); err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("%q gave the error %v; expected the advice %s", test.text, err, advice)
		}
		if actual, err := test.run(t); err != nil || actual != test.expected {
			t.Errorf("%q with %s gave %q, %v; expected %q", test.text, advice, actual, err, test.expected)
		}
	}
}
