package parquetfile

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/corank/corank/internal/testutil"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

type rewrittenRow struct {
	Gene    *string             `parquet:"gene,optional"`
	Missing *float32            `parquet:"missing,optional"`
	Extra   map[string]*float32 `parquet:"extra,optional"`
	Number  int64               `parquet:"number,optional"`
	Origin  float32             `parquet:"origin,optional"`
}

func TestRewriteRoundTrip(t *testing.T) {
	for _, keys := range [][]string{nil, {"z"}, {"z", "a", "m"}} {
		fields := []Field{{"gene", format.ByteArray}}
		for _, key := range keys {
			fields = append(fields, Field{key, format.Float})
		}
		var source, out bytes.Buffer
		writer := testutil.Must(NewWriter(&source, fields))
		var expected []rewrittenRow
		genes := []string{"g1", "g2", "g3"}
		for _, rowCount := range []int{1, pageRows + 13} {
			rows := make([]rewrittenRow, rowCount)
			codes := make([]int32, rowCount)
			for i := range rows {
				codes[i] = int32(i % len(genes))
				rows[i] = rewrittenRow{Gene: &genes[codes[i]], Number: int64(100 + len(expected) + i), Origin: 2.5}
				if len(keys) > 0 {
					rows[i].Extra = map[string]*float32{}
				}
			}
			group := NewGroup(nil)
			group.Reset(rowCount)
			group.AddCoded(codes, genes)
			for k, key := range keys {
				values := make([]float32, rowCount)
				for i := range values {
					values[i] = float32(i*len(keys) + k)
					rows[i].Extra[key] = &values[i]
					if (i+k)%7 == 3 {
						values[i] = float32(math.NaN())
						rows[i].Extra[key] = nil
					}
				}
				group.AddNumbers(values)
			}
			testutil.Must(0, writer.Write(group))
			expected = append(expected, rows...)
		}
		testutil.Must(writer.Finish())

		columns := []Column{
			CopyColumn("gene", format.ByteArray), CopyColumn("missing", format.Float), MapRemainingColumns("extra"),
			NumberRows("number", 100), RepeatFloat("origin", 2.5),
		}
		sortOrder := []SortKey{{Name: "number"}}
		testutil.Must(0, Rewrite(t.Context(), &out, testutil.Must(openBytes(source.Bytes())), columns, sortOrder))
		sorting := testutil.Must(openBytes(out.Bytes())).RowGroups()[1].SortingColumns()
		if len(sorting) != 1 || sorting[0].Path()[0] != "number" || sorting[0].Descending() {
			t.Errorf("keys %v: the sort order is %v, expected number ascending", keys, sorting)
		}
		actual := testutil.Must(parquet.Read[rewrittenRow](bytes.NewReader(out.Bytes()), int64(out.Len())))
		if len(actual) != len(expected) {
			t.Fatalf("keys %v: %d rows, expected %d", keys, len(actual), len(expected))
		}
		for i := range actual {
			if len(actual[i].Extra) == 0 {
				actual[i].Extra = nil
			}
			if !reflect.DeepEqual(actual[i], expected[i]) {
				t.Fatalf("keys %v: row %d is %+v, expected %+v", keys, i, actual[i], expected[i])
			}
		}
	}
}

func TestRewriteRejectsOtherType(t *testing.T) {
	source := testutil.Must(openBytes(encodeFile(1)))
	err := Rewrite(t.Context(), new(bytes.Buffer), source, []Column{CopyColumn("value", format.Float)}, nil)
	if err == nil || !strings.Contains(err.Error(), "column value: the type is DOUBLE") {
		t.Errorf("Rewrite() = %v, expected an error that names the column and its type", err)
	}
}

func TestRewriteIndexesPages(t *testing.T) {
	const rowCount = 2*pageRows + 5
	scores := make([]float32, rowCount)
	for i := range scores {
		scores[i] = float32(1 + i/10)
	}
	var source, out bytes.Buffer
	fields := []Field{{"score", format.Float}, {"a", format.Float}, {"b", format.Float}}
	writer := testutil.Must(NewWriter(&source, fields))
	group := NewGroup(nil)
	group.Reset(rowCount)
	group.AddSorted(scores)
	group.AddNumbers(scores)
	group.AddNumbers(scores)
	testutil.Must(0, writer.Write(group))
	testutil.Must(writer.Finish())
	columns := []Column{CopyIndexedFloats("score"), MapRemainingColumns("extra"), NumberRows("number", 1)}
	sortOrder := []SortKey{{Name: "score"}}
	testutil.Must(0, Rewrite(t.Context(), &out, testutil.Must(openBytes(source.Bytes())), columns, sortOrder))

	file := testutil.Must(parquet.OpenFile(bytes.NewReader(out.Bytes()), int64(out.Len())))
	for leaf, chunk := range file.RowGroups()[0].ColumnChunks() {
		offsets := testutil.Must(chunk.OffsetIndex())
		if offsets.NumPages() != 3 {
			t.Fatalf("leaf %d has %d indexed pages, expected 3", leaf, offsets.NumPages())
		}
		pages := chunk.Pages()
		for _, pageIndex := range []int{2, 0, 1} {
			testutil.Must(0, pages.SeekToRow(int64(pageIndex*pageRows)))
			page := testutil.Must(pages.ReadPage())
			if page.NumRows() != int64(min(pageRows, rowCount-pageIndex*pageRows)) {
				t.Errorf("leaf %d: page %d has %d rows", leaf, pageIndex, page.NumRows())
			}
			if isMap := leaf == 1 || leaf == 2; isMap {
				continue
			}
			bounds := testutil.Must(chunk.ColumnIndex())
			actual := fmt.Sprint(bounds.MinValue(pageIndex), bounds.MaxValue(pageIndex))
			minValue, maxValue, _ := page.Bounds()
			if expected := fmt.Sprint(minValue, maxValue); actual != expected {
				t.Errorf("leaf %d: page %d is indexed as %s, expected %s", leaf, pageIndex, actual, expected)
			}
		}
		testutil.Must(0, pages.Close())
	}

	corrupt := bytes.Replace(out.Bytes(), []byte(checksumMarker), []byte(strings.ToUpper(checksumMarker)), 1)
	if _, err := openBytes(corrupt); err == nil {
		t.Error("Open() accepted a corrupt checksum block after the page index")
	}
}
