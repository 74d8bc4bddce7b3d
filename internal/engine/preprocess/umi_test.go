package preprocess

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/testutil"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

const cellTypeCount = 3

// simulateCells returns Poisson counts of uneven depth. Cell c has the type c % cellTypeCount, and
// each of the first 60 genes is expressed in one type only.
func simulateCells(geneCount, cellCount int) [][]float64 {
	random := rand.New(rand.NewPCG(5, 5))
	rows := make([][]float64, geneCount)
	for gene := range rows {
		rate := min(3, math.Exp(-3+1.5*random.NormFloat64()))
		rows[gene] = make([]float64, cellCount)
		for cell := range cellCount {
			if gene < 60 {
				rate = []float64{1e-9, 2}[1-min(1, (gene+cell)%cellTypeCount)]
			}
			rows[gene][cell] = distuv.Poisson{Lambda: rate * (0.5 + float64(cell%7)/3), Src: random}.Rand()
		}
	}
	return rows
}

// loadCells returns the matrix of rows, whose cells are called c0, c1 and so on.
func loadCells(t *testing.T, rows [][]float64, isSparse bool, maxResidentBytes int64) *workmatrix.Matrix {
	var header matrix.Header
	for cell := range rows[0] {
		header.Samples = append(header.Samples, fmt.Sprint("c", cell))
	}
	geneIDs := make([]string, len(rows))
	for gene := range rows {
		geneIDs[gene] = fmt.Sprintf("g%04d", gene)
	}
	reader := testutil.Must(matrix.GenerateSparse(header, geneIDs, 1, func(gene int, row *matrix.SparseRow) error {
		for cell, count := range rows[gene] {
			if count != 0 {
				row.SampleIndexes = append(row.SampleIndexes, int32(cell))
				row.Values = append(row.Values, count)
			}
		}
		return nil
	}))
	defer reader.Close()
	load := workmatrix.Load
	if isSparse {
		load = workmatrix.LoadSparse
	}
	m := testutil.Must(load(t.Context(), reader, maxResidentBytes, t.TempDir()))
	t.Cleanup(m.Close)
	return m
}

// applyToCells applies recipe to m, and returns the messages.
func applyToCells(t *testing.T, m *workmatrix.Matrix, recipe Recipe) (messages []string) {
	t.Helper()
	options := Options{Threads: 3, Memory: 1 << 30, TempDir: t.TempDir(),
		Logger: event.NewLogger(func(message string) { messages = append(messages, message) })}
	if err := recipe.Apply(t.Context(), m, options); err != nil {
		t.Fatal(err)
	}
	return messages
}

func readDenseRow(m *workmatrix.Matrix, gene int) []float64 {
	return testutil.Must(m.Row(gene, make([]float64, m.Stride())))[:len(m.Samples)]
}

// newCellSheet returns a sheet of the first cellCount cells, with the columns type and donor.
func newCellSheet(t *testing.T, cellCount int) *annotation.Sheet {
	lines := []string{"cell\ttype\tdonor"}
	for cell := range cellCount {
		lines = append(lines, fmt.Sprintf("c%d\tt%d\td%d", cell, cell%cellTypeCount, cell%2))
	}
	path := filepath.Join(t.TempDir(), "cells.tsv")
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o666); err != nil {
		t.Fatal(err)
	}
	return testutil.Must(annotation.ReadSheet(t.Context(), path))
}

func TestSparseStepsEqualDenseSteps(t *testing.T) {
	rows := simulateCells(300, 240)
	for _, row := range rows {
		row[11] = 0
	}
	sheet := newCellSheet(t, 240)
	for steps, staysSparse := range map[string]bool{
		"": true, "auto": true, "depth": true, "cpm,log2": true, "top-variable=50": true, "metacells=6": true,
		"pseudobulk=type+donor": true, "poisson-residuals,top-variable=50": true,
		"log2=8": false, "center-batches": false, "poisson-residuals,soft-clip": false,
	} {
		recipe := Recipe{Samples: sheet, Batch: "donor"}.With(strings.FieldsFunc(steps, func(r rune) bool { return r == ',' }))
		expected := loadCells(t, rows, false, 1<<30)
		applyToCells(t, expected, recipe)
		for _, maxResidentBytes := range []int64{0, 1 << 30} {
			actual := loadCells(t, rows, true, maxResidentBytes)
			applyToCells(t, actual, recipe)
			if staysSparse != actual.IsSparse() && !strings.HasPrefix(steps, "pseudobulk") && !strings.HasPrefix(steps, "metacells") {
				t.Errorf("%q: IsSparse is %v", steps, actual.IsSparse())
			}
			if !slices.Equal(actual.Steps, expected.Steps) || !slices.Equal(actual.Samples, expected.Samples) ||
				!slices.Equal(actual.ExclusionReasons, expected.ExclusionReasons) {
				t.Fatalf(
					"%q: got %v and %d samples, expected %v and %d",
					steps,
					actual.Steps,
					len(actual.Samples),
					expected.Steps,
					len(expected.Samples),
				)
			}
			for _, gene := range expected.RetainedGenes() {
				if !slices.Equal(readDenseRow(actual, int(gene)), readDenseRow(expected, int(gene))) {
					t.Fatalf("%q: gene %d differs", steps, gene)
				}
			}
		}
	}
}

func TestUMICountsBecomePoissonResiduals(t *testing.T) {
	rows := simulateCells(300, 240)
	m := loadCells(t, rows, true, 1<<30)
	applyToCells(t, m, Recipe{})
	if expected := []string{undetectedGenesStep, residualsStep}; !slices.Equal(m.Steps, expected) {
		t.Fatalf("got the steps %v, expected %v", m.Steps, expected)
	}
	totals := make([]float64, len(m.Samples))
	for _, row := range rows {
		floats.Add(totals, row)
	}
	for _, gene := range m.RetainedGenes() {
		for cell, actual := range readDenseRow(m, int(gene)) {
			mean := totals[cell] * floats.Sum(rows[gene]) / floats.Sum(totals)
			if expected := (rows[gene][cell] - mean) / math.Sqrt(mean); math.Abs(actual-expected) > 1e-12 {
				t.Fatalf("gene %d, cell %d: got %v, expected %v", gene, cell, actual, expected)
			}
		}
	}
}

func TestPseudobulkSumsListedCells(t *testing.T) {
	const listedCount = 100
	rows := simulateCells(80, 240)
	m := loadCells(t, rows, true, 1<<30)
	messages := applyToCells(t, m, Recipe{Steps: []string{"pseudobulk=type", None}, Samples: newCellSheet(t, listedCount)})
	if !slices.Equal(m.Samples, []string{"t0", "t1", "t2"}) || len(m.Dropped) != 240-listedCount {
		t.Fatalf("got the samples %v, and %d dropped ones", m.Samples, len(m.Dropped))
	}
	if text := strings.Join(messages, "\n"); strings.Count(text, "\n") != 1 || !strings.Contains(text, "dropped 140 of 240") {
		t.Errorf("expected one line for each of two steps, got:\n%s", text)
	}
	for gene, row := range rows {
		expected := make([]float64, cellTypeCount)
		for cell, count := range row[:listedCount] {
			expected[cell%cellTypeCount] += count
		}
		if actual := readDenseRow(m, gene); !slices.Equal(actual, expected) {
			t.Fatalf("gene %d: got %v, expected %v", gene, actual, expected)
		}
	}
}

func TestMetacellsRejectLogarithms(t *testing.T) {
	rows := simulateCells(200, 240)
	for _, row := range rows {
		for cell, count := range row {
			row[cell] = math.Log1p(count)
		}
	}
	options := Options{Threads: 2, Memory: 1 << 30, TempDir: t.TempDir()}
	err := Recipe{Steps: []string{"metacells"}}.Apply(t.Context(), loadCells(t, rows, true, 1<<30), options)
	if err == nil || !strings.Contains(err.Error(), "look like logarithms") {
		t.Errorf("got the error %v, expected one about logarithms", err)
	}
}

func TestMetacellsConserveCountsAndSeparateTypes(t *testing.T) {
	rows := simulateCells(300, 240)
	m := loadCells(t, rows, true, 1<<30)
	applyToCells(t, m, Recipe{Steps: []string{"metacells=8", None}})
	if len(m.Samples) != 30 {
		t.Fatalf("got %d metacells, expected 30", len(m.Samples))
	}
	var markerTotals [cellTypeCount][30]float64
	for gene, row := range rows {
		sums := readDenseRow(m, gene)
		if floats.Sum(sums) != floats.Sum(row) {
			t.Fatalf("gene %d has %v reads, expected %v", gene, floats.Sum(sums), floats.Sum(row))
		}
		if gene < 60 {
			floats.Add(markerTotals[gene%cellTypeCount][:], sums)
		}
	}
	for metacell, name := range m.Samples {
		totals := []float64{markerTotals[0][metacell], markerTotals[1][metacell], markerTotals[2][metacell]}
		if floats.Max(totals) != floats.Sum(totals) {
			t.Errorf("%s mixes cell types, whose markers have %v reads", name, totals)
		}
	}
}
