package matrix

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/testutil"
)

// computeFixtureCount is make_counts of testdata/generate.py.
func computeFixtureCount(gene, cell int) float64 { return float64(max(0, (7*gene+3*cell)%11-7)) }

func buildFixtureReference(geneCount, cellCount int, factor, offset float64) (d denseReference) {
	for cell := range cellCount {
		d.samples = append(d.samples, fmt.Sprintf("c%04d", cell))
	}
	for gene := range geneCount {
		d.geneIDs = append(d.geneIDs, fmt.Sprintf("g%04d", gene))
		d.rows = append(d.rows, make([]float64, cellCount))
		for cell := range cellCount {
			d.rows[gene][cell] = factor*computeFixtureCount(gene, cell) + offset
		}
	}
	return d
}

func openFixture(t *testing.T, name string, options Options) (*Reader, error) {
	return OpenFiles(t.Context(), []string{"testdata/" + name}, options)
}

func TestHDF5LayoutsGiveTheSameCounts(t *testing.T) {
	for _, test := range []struct {
		name                 string
		options              Options
		geneCount, cellCount int
		factor               float64
	}{
		{"current.h5ad", Options{}, 6, 12, 1},
		{"current.h5ad", Options{Layer: "csc"}, 6, 12, 2},
		{"current.h5ad", Options{Layer: "raw"}, 8, 12, 3},
		{"current.h5ad", Options{Layer: "dense"}, 6, 12, 4},
		{"legacy.h5ad", Options{Layer: "counts"}, 6, 12, 1},
		{"large.h5ad", Options{}, 900, 1200, 1},
		{"large.h5ad", Options{Layer: "csc"}, 900, 1200, 1},
		{"cell_ranger_2.h5", Options{Genome: "mouse"}, 6, 12, 2},
		{"cell_ranger_3.h5", Options{Genome: "human"}, 6, 12, 1},
	} {
		for _, threads := range []int{1, 4} {
			test.options.Threads = threads
			from := testutil.Must(openFixture(t, test.name, test.options))
			if from.Unit != matrixspec.UnitCounts {
				t.Errorf("%s has the unit %q", test.name, from.Unit)
			}
			buildFixtureReference(test.geneCount, test.cellCount, test.factor, 0).checkReader(t, from, true)
		}
	}
}

func TestAnnDataScaledValuesAreNotCounts(t *testing.T) {
	var log testutil.Log
	var options Options
	options.Logger = log.Logger()
	from := testutil.Must(openFixture(t, "legacy.h5ad", options))
	if from.Unit != unitScaled || !strings.Contains(log.String(), `if one of "counts" holds the counts`) {
		t.Errorf("the unit is %q, and the log %q", from.Unit, log.String())
	}
	buildFixtureReference(6, 12, 1, -1).checkReader(t, from, false)
}

func TestAnnDataCellTableSurvivesStorageAndSelection(t *testing.T) {
	from := testutil.Must(openFixture(t, "current.h5ad", Options{}))
	stored := storeAndOpen(t, table.Arrow, from)
	defer stored.Close()
	selected := stored.SelectSamples([]int32{10, 1, 0})
	for column, expected := range map[string][]string{
		"type": {"", "T", "B"}, "score": {"", "", "0.1"}, "doublet": {"False", "False", "True"}, "lane": {"10", "", "0"},
	} {
		for _, header := range []Header{stored.Header, selected} {
			if actual := testutil.Must(header.SampleSheet().GetValues(column, selected.Samples)); !slices.Equal(actual, expected) {
				t.Errorf("column %s is %q, expected %q", column, actual, expected)
			}
		}
	}
	_, err := selected.SampleSheet().GetValues("position", selected.Samples)
	if err == nil || !strings.Contains(err.Error(), `its columns are "type", "score", "doublet", "lane"`) {
		t.Errorf("got %v", err)
	}
}

func TestJoinConcatenatesCellTables(t *testing.T) {
	from := testutil.Must(OpenFiles(t.Context(), []string{"testdata/current.h5ad", "testdata/legacy.h5ad"}, Options{}))
	defer from.Close()
	for column, expected := range map[string]string{"type": "BTBTBTBTBTTTBTBTBTBTBTB", "lane": "0234567891011"} {
		if actual := strings.Join(testutil.Must(from.SampleSheet().GetValues(column, from.Samples)), ""); actual != expected {
			t.Errorf("column %s is %q, expected %q", column, actual, expected)
		}
	}
}

func TestHDF5GeneSymbols(t *testing.T) {
	for name, options := range map[string]Options{
		"current.h5ad": {}, "cell_ranger_2.h5": {Genome: "human"}, "cell_ranger_3.h5": {Genome: "human"},
	} {
		from := storeAndOpen(t, table.Arrow, testutil.Must(openFixture(t, name, options)))
		if actual := from.Labels["g0004"].Symbol; actual != "S0004" {
			t.Errorf("%s gave the symbol %q", name, actual)
		}
		from.Close()
	}
	actual := testutil.Must(formatImport(t, "testdata/current.h5ad", Options{IDColumn: "symbol"}))
	if !strings.Contains(actual, " S0000[0 0 0 2 ") {
		t.Errorf("got %s", actual)
	}
}

func TestHDF5ErrorsNameTheCause(t *testing.T) {
	for _, test := range []struct {
		name     string
		options  Options
		expected string
	}{
		{"legacy.h5ad", Options{Layer: "raw"}, `has no layer "raw"; Layer must be one of "X", "counts"`},
		{"current.h5ad", Options{IDColumn: "id"}, `one of "_index", "symbol"`},
		{"current.h5ad", Options{Layer: "bad_index"}, "element 2 of /layers/bad_index/indices is 6, which is out of the range [0, 6)"},
		{"current.h5ad", Options{Layer: "bad_offset"}, "/layers/bad_offset/indptr has"},
		{"current.h5ad", Options{Layer: "bad_shape"}, "has the shape [6 12]"},
		{"current.h5ad", Options{Layer: "infinite"}, `gene "g0003" is infinite in sample "c0000"`},
		{"current.h5ad", Options{Genes: "columns"}, "omit Genes"},
		{"cell_ranger_2.h5", Options{}, `has 2 genomes, "human", "mouse"; choose one with Genome`},
		{"cell_ranger_3.h5", Options{}, `has 2 genomes, "human", "mouse"`},
		{"cell_ranger_3.h5", Options{Genome: "rat"}, `has no genome "rat"`},
		{"cell_ranger_3.h5", Options{Layer: "raw"}, "has no layers"},
		{"generate.py", Options{Layer: "raw"}, "is not an HDF5 file"},
		{"../../../internal/format/hdf5/testdata/supported.h5", Options{}, "neither AnnData nor Cell Ranger"},
		{"../../../internal/format/hdf5/testdata/latest.h5", Options{}, "libver='latest'"},
	} {
		if _, err := openFixture(t, test.name, test.options); err == nil || !strings.Contains(err.Error(), test.expected) {
			t.Errorf("%s gave %v; expected %q", test.name, err, test.expected)
		}
	}
}

// FuzzHDF5 overwrites part of a valid file, which must not cause a panic.
func FuzzHDF5(f *testing.F) {
	names := []string{"current.h5ad", "legacy.h5ad", "cell_ranger_3.h5"}
	for seed := range uint(150) {
		f.Add(seed, seed*211, []byte{0xff, byte(seed)})
	}
	f.Fuzz(func(t *testing.T, fileIndex, offset uint, patch []byte) {
		name := names[fileIndex%uint(len(names))]
		data := testutil.Must(os.ReadFile("testdata/" + name))
		copy(data[offset%uint(len(data)):], patch)
		var options Options
		options.Memory = 64 << 20
		if strings.HasSuffix(name, ".h5") {
			options.Genome = "human"
		}
		_, err := formatImport(t, testutil.WriteFile(t, name, string(data)), options)
		if panicked, ok := errors.AsType[*parallel.PanicError](err); ok {
			t.Errorf("%v\n%s", err, panicked.Stack)
		}
	})
}
