package matrix

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
)

// denseReference is the expected content of a matrix. Its gene IDs are in byte order.
type denseReference struct {
	geneIDs, samples []string
	rows             [][]float64
}

// simulateSparse returns a matrix in which a value is drawValue() with probability density, and otherwise 0.
func simulateSparse(random *rand.Rand, geneCount, sampleCount int, density float64, drawValue func() float64) (d denseReference) {
	for sample := range sampleCount {
		d.samples = append(d.samples, fmt.Sprint("c", sample))
	}
	for gene := range geneCount {
		row := make([]float64, sampleCount)
		for sample := range row {
			if gene%7 != 3 && random.Float64() < density {
				row[sample] = drawValue()
			}
		}
		d.geneIDs = append(d.geneIDs, fmt.Sprintf("g%06d", gene))
		d.rows = append(d.rows, row)
	}
	return d
}

func simulateCounts(seed uint64, geneCount, sampleCount int) denseReference {
	random := rand.New(rand.NewPCG(seed, 1))
	return simulateSparse(random, geneCount, sampleCount, 0.2, func() float64 { return float64(1 + random.IntN(9)) })
}

// writeMarket writes d as MatrixMarket files, column by column unless shuffle is set, and returns their directory.
func (d denseReference) writeMarket(t *testing.T, shuffle *rand.Rand, terminator string) string {
	var lines []string
	for sample := range d.samples {
		for gene, row := range d.rows {
			if row[sample] != 0 {
				lines = append(lines, fmt.Sprint(gene+1, sample+1, row[sample]))
			}
		}
	}
	if shuffle != nil {
		shuffle.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	}
	header := []string{"%%MatrixMarket matrix coordinate real general", fmt.Sprint(len(d.rows), len(d.samples), len(lines))}
	return writeDirectory(t, "features.tsv", strings.Join(d.geneIDs, "\n"), "barcodes.tsv", strings.Join(d.samples, "\n"),
		"matrix.mtx", strings.Join(append(header, lines...), terminator))
}

func (d denseReference) newSparseReader() *Reader {
	return testutil.Must(GenerateSparse(Header{Samples: d.samples}, d.geneIDs, 2, func(gene int, row *SparseRow) error {
		row.compress(d.rows[gene])
		return nil
	}))
}

// checkRows compares the rows that scan yields, starting at the index from and in any order, with d.
func (d denseReference) checkRows(t *testing.T, from *Reader, scan func(visit func(string, []float64) error) error) {
	t.Helper()
	defer from.Close()
	testutil.Must(0, scan(func(geneID string, actual []float64) error {
		gene, found := slices.BinarySearch(d.geneIDs, geneID)
		if !found || !slices.Equal(actual, d.rows[gene]) {
			t.Fatalf("gene %s is %.200v, expected %.200v", geneID, fmt.Sprint(actual), fmt.Sprint(d.rows[gene]))
		}
		return nil
	}))
	if from.Genes() != len(d.geneIDs) || !slices.Equal(from.Samples, d.samples) {
		t.Fatalf("got %d genes and %d samples, expected %d and %d", from.Genes(), len(from.Samples), len(d.geneIDs),
			len(d.samples))
	}
}

// checkReader compares from with d through ScanSparse.
func (d denseReference) checkReader(t *testing.T, from *Reader, isSparse bool) {
	t.Helper()
	if from.IsSparse() != isSparse {
		t.Fatalf("IsSparse is %v, expected %v", from.IsSparse(), isSparse)
	}
	dense := make([]float64, len(from.Samples))
	d.checkRows(t, from, func(visit func(string, []float64) error) error {
		return from.ScanSparse(t.Context(), func(geneID string, row SparseRow) error {
			if slices.Contains(row.Values, 0) {
				t.Fatalf("the sparse row of gene %s stores a zero", geneID)
			}
			matrixspec.ExpandRow(dense, row.SampleIndexes, row.Values)
			return errors.Join(matrixspec.CheckSparseRow(row.SampleIndexes, row.Values, len(dense)), visit(geneID, dense))
		})
	})
}

func TestMatrixMarketEqualsDenseReference(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 1))
	values := []float64{1, 2, 3, 65536, maxShortValue, maxShortValue + 1, 1e15, -4, 0.1, -2.5e-300}
	drawValue := func() float64 { return values[random.IntN(len(values))] }
	for i, size := range [][2]int{{1, 40}, {257, 300}, {20000, 6}, {700, 150}, {9, 9000}} {
		d := simulateSparse(random, size[0], size[1], 0.2, drawValue)
		for _, shuffle := range []*rand.Rand{nil, random} {
			directory := d.writeMarket(t, shuffle, []string{"\n", "\r\n", "\r"}[i%3])
			// The small limit puts the buckets on disk, and splits them across several buffers.
			for _, limits := range []resource.Limits{{Threads: 1, Memory: 16 << 10}, {Threads: 5, Memory: 1 << 30}} {
				d.checkReader(t, testutil.Must(Open(t.Context(), directory, limits)), true)
			}
			from := testutil.Must(Open(t.Context(), directory, resource.Limits{}))
			d.checkRows(t, from, func(visit func(string, []float64) error) error {
				return from.Scan(t.Context(), make([]float64, 100*from.Stride()), visit)
			})
		}
	}
}

func TestMatrixMarketReportsEarliestBadLine(t *testing.T) {
	lines := slices.Repeat([]string{"1 1 0"}, 60000)
	lines[30000] = "1 2 7"
	lines[50000] = "x"
	directory := writeDirectory(t, "features.tsv", "x\n", "barcodes.tsv", "a\n",
		"matrix.mtx", "%%MatrixMarket matrix coordinate integer general\n1 1 60000\n"+strings.Join(lines, "\n"))
	_, err := Open(t.Context(), directory, resource.Limits{Threads: 8})
	if err == nil || !strings.Contains(err.Error(), "line 30003: row 1, column 2 is outside") {
		t.Errorf("got %v", err)
	}
}

func TestIsSparseRequiresLowDensityAndNoMissingValue(t *testing.T) {
	for isSparse, rows := range map[bool][][]float64{true: {{1, 0, 0}, {0, 2, 3}}, false: {{1, 0, 4}, {0, 2, 3}}} {
		d := denseReference{[]string{"x", "y"}, []string{"a", "b", "c"}, rows}
		d.checkReader(t, testutil.Must(Open(t.Context(), d.writeMarket(t, nil, "\n"), resource.Limits{})), isSparse)
	}
	d := denseReference{[]string{"x"}, []string{"a", "b", "c"}, [][]float64{{0, math.NaN(), 0}}}
	from := testutil.Must(Open(t.Context(), d.writeMarket(t, nil, "\n"), resource.Limits{}))
	defer from.Close()
	if from.IsSparse() {
		t.Error("a matrix with a missing value is sparse")
	}
}

func TestJoinAndMergeRemainSparse(t *testing.T) {
	d := simulateCounts(4, 300, 90)
	var directories []string
	for _, bounds := range [][2]int{{0, 70}, {70, 90}} {
		part := denseReference{samples: d.samples[bounds[0]:bounds[1]]}
		for gene, row := range d.rows {
			for _, fraction := range []float64{0.25, 0.75} {
				values := slices.Clone(row[bounds[0]:bounds[1]])
				for sample := range values {
					values[sample] *= fraction
				}
				part.geneIDs = append(part.geneIDs, d.geneIDs[gene])
				part.rows = append(part.rows, values)
			}
		}
		directories = append(directories, part.writeMarket(t, nil, "\n"))
	}
	d.checkReader(t, testutil.Must(OpenFiles(t.Context(), directories, Options{Duplicates: "sum"})), true)
}

func TestGenerateSparseRejectsInvalidRows(t *testing.T) {
	for _, invalid := range []SparseRow{
		{[]int32{1, 0}, []float64{1, 1}}, {[]int32{2}, []float64{1}}, {[]int32{0}, nil}, {[]int32{0}, []float64{math.NaN()}},
	} {
		from := testutil.Must(GenerateSparse(Header{Samples: []string{"a", "b"}}, []string{"x"}, 1, func(_ int, row *SparseRow) error {
			*row = invalid
			return nil
		}))
		if from.ScanSparse(t.Context(), func(string, SparseRow) error { return nil }) == nil {
			t.Errorf("%v was accepted", invalid)
		}
	}
}
