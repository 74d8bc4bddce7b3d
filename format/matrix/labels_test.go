package matrix

import (
	"bytes"
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
)

// encodeStored returns the matrix at path in the stored format.
func encodeStored(t *testing.T, path string, options Options) string {
	t.Helper()
	reader := testutil.Must(OpenFiles(t.Context(), []string{path}, options))
	defer reader.Close()
	var stored bytes.Buffer
	if err := Write(t.Context(), &stored, table.Format{Encoding: table.Arrow}, reader, resource.Limits{}); err != nil {
		t.Fatal(err)
	}
	return stored.String()
}

func TestLabelsSurviveStorage(t *testing.T) {
	symbols := annotation.GeneLabels{"g1": {Symbol: "CHS"}, "g2": {Symbol: "CHI"}}
	for name, c := range map[string]struct {
		path     string
		options  Options
		expected annotation.GeneLabels
	}{
		"none": {path: testutil.WriteFile(t, "m.tsv", "gene\ta\tb\ng1\t1\t2\ng2\t4\t3\n")},
		"text columns": {
			path: testutil.WriteFile(t, "m.tsv", "gene_id\tGene Symbol\ta\tb\tdescription\n"+
				"g1\tCHS /// TT4\t1\t2\tchalcone synthase\ng2\tNA\t4\t3\tan isomerase\ng3\t---\t7\t9\t\n"),
			expected: annotation.GeneLabels{
				"g1": {Symbol: "CHS; TT4", Description: "chalcone synthase"}, "g2": {Description: "an isomerase"},
			},
		},
		"versions and duplicates": {
			path:     testutil.WriteFile(t, "m.tsv", "gene_id\tgene_name\ta\tb\ng1.2\tCHS\t1\t2\ng2.1\tCHI\t4\t3\ng1.3\tCHS\t5\t8\n"),
			options:  Options{StripVersions: true, Duplicates: "sum"},
			expected: symbols,
		},
		"GCT": {
			path:     testutil.WriteFile(t, "m.gct", "#1.2\n2\t2\nName\tDescription\ta\tb\ng1\tCHS\t1\t2\ng2\tCHI\t4\t3\n"),
			expected: symbols,
		},
		"10x": {
			path: writeDirectory(t, "matrix.mtx", "%%MatrixMarket matrix coordinate integer general\n2 9 2\n1 1 3\n2 2 1\n",
				"features.tsv", "g1\tCHS\tGene Expression\ng2\tCHI\tGene Expression\n", "barcodes.tsv", "A\nB\nC\nD\nE\nF\nG\nH\nI\n"),
			expected: symbols,
		},
		"join": {
			path: writeDirectory(t, "a.tsv", "gene\tsymbol\ta\tb\ng1\tCHS\t1\t2\n",
				"b.tsv", "gene\tsymbol\tc\td\ng1\tCHS\t5\t1\ng2\tCHI\t4\t3\n"),
			options:  Options{Join: "outer"},
			expected: symbols,
		},
	} {
		stored := testutil.WriteFile(t, "m.arrow", encodeStored(t, c.path, c.options))
		reader := testutil.Must(Open(t.Context(), stored, resource.Limits{}))
		if !maps.Equal(reader.Labels, c.expected) {
			t.Errorf("%s: the labels are %v, expected %v", name, reader.Labels, c.expected)
		}
		reader.Close()
	}
}

func TestStoredLabelsDetectCorruption(t *testing.T) {
	stored := encodeStored(t, testutil.WriteFile(t, "m.tsv", "gene\tsymbol\ta\tb\ng1\tCHS\t1\t2\ng2\tCHI\t4\t3\n"), Options{})
	start := strings.LastIndex(stored, `{"crc32c"`)
	for offset := start; stored[offset] != 0; offset++ {
		altered := []byte(stored)
		altered[offset] ^= 1
		_, err := Open(t.Context(), testutil.WriteFile(t, "m.arrow", string(altered)), resource.Limits{})
		if !errors.Is(err, disk.ErrCorrupt) {
			t.Fatalf("altering byte %d of the labels gives %v, expected corruption", offset-start, err)
		}
	}
}
