package matrix

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
)

// awkwardNames are valid sample names and gene IDs that some format must escape.
var awkwardNames = []string{"-Fe", "+Fe", "=A1", "'-x", "@b", `"q" r`, "a, b; c", "#7", "007", "1e5", "gène", "a_x0041_"}

// generateRandomMatrix returns a seeded matrix with awkward names and values.
func generateRandomMatrix(geneCount, sampleCount int) *Reader {
	generateNames := func(prefix string, count int) []string {
		names := slices.Clone(awkwardNames[:min(count, len(awkwardNames))])
		for len(names) < count {
			names = append(names, fmt.Sprint(prefix, count-len(names)))
		}
		return names
	}
	header := Header{Samples: generateNames("s", sampleCount)}
	return testutil.Must(Generate(header, generateNames("g", geneCount), 0, func(geneIndex int, row []float64) error {
		random := rand.New(rand.NewPCG(1, uint64(geneIndex)))
		for sample := range row {
			choices := []float64{math.NaN(), 0, float64(random.IntN(9999)) / 100, random.NormFloat64(), -1e-300 * random.Float64(), 1e17}
			row[sample] = choices[random.IntN(len(choices))]
		}
		return nil
	}))
}

func encodeMatrix(t *testing.T, suffix string, from *Reader) []byte {
	var out bytes.Buffer
	testutil.Must(0, Write(t.Context(), &out, testutil.Must(table.ParseFormat(suffix)), from, resource.Limits{Memory: 64 << 20}))
	return out.Bytes()
}

// formatLoaded reads from through a window of at most maxWindowBytes, and returns it as text in the order of its gene IDs.
func formatLoaded(t *testing.T, from *Reader, maxWindowBytes int64) (string, error) {
	defer from.Close()
	var lines []string
	window := make([]float64, matrixspec.ComputeWindowLength(min(maxWindowBytes, matrixspec.StreamBytes),
		from.Stride(), from.MaxGeneCount))
	err := from.Scan(t.Context(), window, func(geneID string, row []float64) error {
		lines = append(lines, fmt.Sprint(geneID, row[:from.Stride()]))
		return nil
	})
	if err != nil {
		return "", err
	}
	slices.Sort(lines)
	return fmt.Sprintf("%q\n%s", from.Samples, strings.Join(lines, "\n")), nil
}

// decodeMatrix writes data to path, and returns the result of formatLoaded for it.
func decodeMatrix(t *testing.T, path string, data []byte, maxWindowBytes int64) (string, error) {
	testutil.Must(0, os.WriteFile(path, data, 0o666))
	from, err := Open(t.Context(), path, resource.Limits{Memory: 64 << 20})
	if err != nil {
		return "", err
	}
	return formatLoaded(t, from, maxWindowBytes)
}

func TestWriteRoundTripsEveryFormat(t *testing.T) {
	path := filepath.Join(t.TempDir(), "matrix")
	allSuffixes := []string{"parquet", "tsv.gz", "arrow", "tsv", "csv", "csv.zst", "xlsx", "arrows"}
	for _, test := range []struct {
		geneCount, sampleCount int
		suffixes               []string
	}{{1, 1, allSuffixes}, {3, 12, allSuffixes}, {50, 17, allSuffixes}, {40, 200, allSuffixes}, {8000, 90, allSuffixes[:3]}} {
		if testing.Short() && test.geneCount > 50 {
			continue
		}
		expected := testutil.Must(formatLoaded(t, generateRandomMatrix(test.geneCount, test.sampleCount), 1<<30))
		for _, suffix := range test.suffixes {
			data := encodeMatrix(t, suffix, generateRandomMatrix(test.geneCount, test.sampleCount))
			for _, maxWindowBytes := range []int64{1 << 30, int64(test.geneCount * test.sampleCount)} {
				if actual, err := decodeMatrix(t, path, data, maxWindowBytes); actual != expected {
					t.Errorf(
						"%d × %d as %s within %d bytes: %.200s, %v",
						test.geneCount,
						test.sampleCount,
						suffix,
						maxWindowBytes,
						actual,
						err,
					)
				}
			}
		}
	}
}

func TestStoredFormatRetainsMetadata(t *testing.T) {
	from := generateRandomMatrix(3, 2)
	from.Unit = "tpm"
	from.Batches = []string{"x", "y"}
	from.MappingRates = []float64{0.5, math.NaN()}
	from.Lengths = []float64{10, math.NaN(), 30}
	data := string(encodeMatrix(t, "arrow", from))
	stored := testutil.Must(Open(t.Context(), testutil.WriteFile(t, "m", data), resource.Limits{}))
	testutil.Must(formatLoaded(t, stored, 1<<20))
	if actual := fmt.Sprint(stored.Unit, stored.Batches, stored.MappingRates, stored.Lengths); actual != "tpm[x y] [0.5 NaN] [10 NaN 30]" {
		t.Errorf("actual %s", actual)
	}
	for original, altered := range map[string]string{`"y"`: `"z"`, "tpm": "cpm", "0.5,": "0.6,", "\x00\x00\x00\x3e\x40": "\x00\x00\x00\x3f\x40"} {
		if _, err := formatImport(t, testutil.WriteFile(t, "m", strings.ReplaceAll(data, original, altered)), Options{}); err == nil {
			t.Errorf("altering %q was not detected", original)
		}
	}
}

func TestCorruptMatrixIsNeverMisread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "matrix")
	step := 1
	if testing.Short() {
		step = 13
	}
	for _, suffix := range []string{"arrow", "arrows", "parquet"} {
		intact := encodeMatrix(t, suffix, generateRandomMatrix(5, 3))
		expected := testutil.Must(decodeMatrix(t, path, intact, 1<<20))
		for offset := 0; offset < len(intact); offset += step {
			flipped := slices.Clone(intact)
			flipped[offset] ^= 1 << (offset * 5 % 8)
			for _, corrupt := range [][]byte{flipped, intact[:offset]} {
				if actual, err := decodeMatrix(t, path, corrupt, 1<<20); err == nil && actual != expected {
					t.Fatalf("%s: corruption at byte %d gave\n%s", suffix, offset, actual)
				}
			}
		}
	}
}

func TestOpenRejectsInputBeyondLimits(t *testing.T) {
	path := filepath.Join(t.TempDir(), "matrix")
	for expected, text := range map[string]string{
		"longer than the limit of 32 MiB": strings.Repeat("x", 35<<20),
		"the limit is 1000000":            "gene" + strings.Repeat("\ts", matrixspec.MaxSamples+1) + "\n",
		"limit of 1000 bytes":             "gene\ts\n" + strings.Repeat("g", 1001) + "\t1\n",
	} {
		if _, err := decodeMatrix(t, path, []byte(text), 1<<20); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("actual %.200v, expected %q", err, expected)
		}
	}
}

// Access to a mapped page past the new end raises SIGBUS, which must not terminate the process.
func TestReadFailsOnFileTruncatedWhileOpen(t *testing.T) {
	for _, suffix := range []string{"arrow", "parquet"} {
		path := testutil.WriteFile(t, "matrix", string(encodeMatrix(t, suffix, generateRandomMatrix(300, 40))))
		from := testutil.Must(Open(t.Context(), path, resource.Limits{}))
		testutil.Must(0, os.Truncate(path, 9000))
		if _, err := formatLoaded(t, from, 1<<20); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: the error is %v", suffix, err)
		}
	}
}

func TestWideTableOrientation(t *testing.T) {
	for nameFormat, isRejected := range map[string]bool{"AT1G%05d": true, "b%04d": true, "S%05d": false, "GSM%d": false} {
		var text strings.Builder
		text.WriteString("gene")
		for column := range 1000 {
			fmt.Fprintf(&text, "\t"+nameFormat, column)
		}
		text.WriteString("\nx" + strings.Repeat("\t1.5", 1000) + "\n")
		_, err := importCase{text: text.String()}.run(t)
		if isRejected != (err != nil) || isRejected && !strings.Contains(err.Error(), "looks transposed") {
			t.Errorf("%s: the error is %v", nameFormat, err)
		}
	}
}
