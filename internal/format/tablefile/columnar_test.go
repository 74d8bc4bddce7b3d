package tablefile

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/ipc"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/corank/corank/internal/testutil"
	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
)

type locus struct{ Start, End int64 }

type typedRow struct {
	Gene  string   `parquet:"gene"`
	Locus locus    `parquet:"locus"`
	Terms []string `parquet:"terms,list"`
	Flag  bool     `parquet:"flag"`
	Score int64    `parquet:"score,decimal(3:10)"`
	Count *int32   `parquet:"count"`
	Label int64    `parquet:"__index_level_0__"`
}

var typedRows = []typedRow{
	{Gene: "a", Terms: []string{"x", "y"}, Flag: true, Score: -950, Count: new(int32(7)), Label: 4},
	{Gene: "b", Score: 12500, Label: 17},
}

// formatNumbers returns the given columns as ReadBlock decodes them, one row at a time.
func formatNumbers(t *testing.T, path string, columns ...int) string {
	reader := testutil.Must(Open(t.Context(), path, Options{}))
	defer reader.Close()
	selection := &Selection{NumberColumns: columns}
	values := make([]float64, len(columns))
	var text strings.Builder
	for {
		if _, err := reader.ReadBlock(t.Context(), selection, values, len(values)); err != nil {
			return text.String() + err.Error()
		}
		fmt.Fprint(&text, values)
	}
}

func TestParquetTypes(t *testing.T) {
	directory := t.TempDir()
	for i, row := range typedRows {
		testutil.Must(0, parquet.WriteFile(filepath.Join(directory, fmt.Sprintf("part-%d.parquet", i)), []typedRow{row}))
	}
	testutil.Must(0, os.WriteFile(filepath.Join(directory, "_SUCCESS"), nil, 0o666))
	file := filepath.Join(t.TempDir(), "table")
	testutil.Must(0, parquet.WriteFile(file, typedRows))
	for _, path := range []string{file, directory} {
		const expected = "[gene|locus|terms|flag|score|count] 2:a||x|y|true|-0.95|7|4 3:b|||false|12.5||17"
		if actual := formatTable(t, path, Options{}); actual != expected {
			t.Errorf("actual %q, expected %q", actual, expected)
		}
		if actual := formatNumbers(t, path, 4, 5); actual != "[-0.95 7][12.5 NaN]EOF" {
			t.Errorf("the numbers are %s", actual)
		}
		reader := testutil.Must(Open(t.Context(), path, Options{}))
		if label := reader.Columns[6]; !label.IsKey || !label.IsRowIndex || reader.Columns[1].Type != NestedType {
			t.Errorf("the columns are %+v", reader.Columns)
		}
		reader.Close()
	}
}

func TestArrowStreamTypes(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "gene", Type: arrow.BinaryTypes.LargeString},
		{Name: "terms", Type: arrow.ListOf(arrow.BinaryTypes.String)},
		{Name: "score", Type: &arrow.Decimal128Type{Precision: 10, Scale: 2}},
		{Name: "half", Type: arrow.FixedWidthTypes.Float16},
		{Name: "none", Type: arrow.Null},
	}, nil)
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(
		`[{"gene": "a", "terms": ["x", "y"], "score": "-1.25", "half": 1.5, "none": null},
		{"gene": "b", "terms": [], "score": null, "half": -2, "none": null}]`))
	if err != nil {
		t.Fatal(err)
	}
	var stream bytes.Buffer
	writer := ipc.NewWriter(&stream, ipc.WithSchema(schema))
	testutil.Must(0, writer.Write(record))
	testutil.Must(0, writer.Close())
	path := testutil.WriteFile(t, "table", stream.String())
	if actual := formatTable(t, path, Options{}); actual != "[gene|terms|score|half|none] 2:a|x|y|-1.25|1.5 3:b|||-2" {
		t.Errorf("the rows are %q", actual)
	}
	if actual := formatNumbers(t, path, 2, 3, 4); actual != "[-1.25 1.5 NaN][NaN -2 NaN]EOF" {
		t.Errorf("the numbers are %s", actual)
	}
}

func TestDecodeFloat16(t *testing.T) {
	for bits, expected := range map[uint16]float64{0x3c00: 1, 0xc000: -2, 0x7bff: 65504, 0x0001: 0x1p-24, 0x7c00: math.Inf(1)} {
		if actual := decodeFloat16(bits); actual != expected {
			t.Errorf("%#04x is %v, expected %v", bits, actual, expected)
		}
	}
}

func TestWorkbookCellTypes(t *testing.T) {
	book := excelize.NewFile()
	defer func() { testutil.Must(0, book.Close()) }()
	testutil.Must(0, book.SetSheetRow("Sheet1", "A2", &[]any{"gene", "a", "b", "flag"}))
	testutil.Must(0, book.SetSheetRow("Sheet1", "A3", &[]any{"007", nil, 45363, true}))
	testutil.Must(0, book.SetSheetRow("Sheet1", "A4", &[]any{"x", 0.125, 3, false}))
	testutil.Must(0, book.SetCellStyle("Sheet1", "C3", "C3", testutil.Must(book.NewStyle(&excelize.Style{NumFmt: 16}))))
	roundedStyle := testutil.Must(book.NewStyle(&excelize.Style{CustomNumFmt: new(`0.0 "mM";[Red]0.0`)}))
	testutil.Must(0, book.SetCellStyle("Sheet1", "B4", "B4", roundedStyle))
	testutil.Must(book.NewSheet("unused"))
	formatBook := func(options Options) string {
		return formatTable(t, testutil.WriteFile(t, "table", testutil.Must(book.WriteToBuffer()).String()), options)
	}
	if actual := formatBook(Options{}); actual != "[gene|a|b|flag] 3:007||2024-03-12|TRUE 4:x|0.125|3|FALSE" {
		t.Errorf("the rows are %q", actual)
	}
	testutil.Must(0, book.SetCellInt("unused", "A1", 5))
	if actual := formatBook(Options{}); !strings.Contains(actual, "has 2 sheets") {
		t.Errorf("two sheets gave %q", actual)
	}
	if actual := formatBook(Options{Sheet: "UNUSED"}); actual != "1:5" {
		t.Errorf("the selected sheet gave %q", actual)
	}
}

func TestOpenReadsParquetFromPipe(t *testing.T) {
	in, out, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	standardInput := os.Stdin
	os.Stdin = in
	t.Cleanup(func() { os.Stdin = standardInput })
	go func() {
		defer func() { testutil.Must(0, out.Close()) }()
		testutil.Must(0, parquet.Write(out, []locus{{5, 9}}))
	}()
	tempDir := t.TempDir()
	if actual := formatTable(t, "-", Options{TempDir: tempDir}); actual != "[Start|End] 2:5|9" {
		t.Errorf("the rows are %q", actual)
	}
	if leftovers := testutil.Must(os.ReadDir(tempDir)); len(leftovers) > 0 {
		t.Errorf("scratch files remain: %v", leftovers)
	}
}

func TestOpenReadsHivePartitionsAsColumns(t *testing.T) {
	directory := t.TempDir()
	for _, partition := range []string{"sample=a%20b", "sample=leaf_2"} {
		testutil.Must(0, os.Mkdir(filepath.Join(directory, partition), 0o777))
		testutil.Must(0, parquet.WriteFile(filepath.Join(directory, partition, "part-0.parquet"), []locus{{5, 9}}))
	}
	if actual := formatTable(t, directory, Options{}); actual != "[Start|End|sample] 2:5|9|a b 3:5|9|leaf_2" {
		t.Errorf("the rows are %q", actual)
	}
}
