package table

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"
)

const (
	spreadsheetNamespace  = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
	relationshipNamespace = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	packageNamespace      = "http://schemas.openxmlformats.org/package/2006"
	spreadsheetMediaType  = "application/vnd.openxmlformats-officedocument.spreadsheetml"
)

// workbookParts are the parts of a workbook with one sheet (ECMA-376). The last is the start of that sheet.
var workbookParts = []struct{ name, content string }{
	{"[Content_Types].xml", `<Types xmlns="` + packageNamespace + `/content-types">` +
		`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
		`<Default Extension="xml" ContentType="application/xml"/>` +
		`<Override PartName="/xl/workbook.xml" ContentType="` + spreadsheetMediaType + `.sheet.main+xml"/>` +
		`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + spreadsheetMediaType + `.worksheet+xml"/></Types>`},
	{"_rels/.rels", formatRelationship("officeDocument", "xl/workbook.xml")},
	{"xl/workbook.xml", `<workbook xmlns="` + spreadsheetNamespace + `" xmlns:r="` + relationshipNamespace + `">` +
		`<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>`},
	{"xl/_rels/workbook.xml.rels", formatRelationship("worksheet", "worksheets/sheet1.xml")},
	{"xl/worksheets/sheet1.xml", `<worksheet xmlns="` + spreadsheetNamespace + `"><sheetData>`},
}

func formatRelationship(kind, target string) string {
	return `<Relationships xmlns="` + packageNamespace + `/relationships">` +
		`<Relationship Id="rId1" Type="` + relationshipNamespace + "/" + kind + `" Target="` + target + `"/></Relationships>`
}

// excelEncoder streams one sheet into a zip archive, in constant memory and without
// scratch files. (excelize holds the archive in memory and the sheet in a named
// temporary file.) Strings are text cells, never formulas.
type excelEncoder struct {
	archive *zip.Writer
	sheet   io.Writer
	// columnLetters holds "A", "B" and so on. It is nil before the first batch.
	columnLetters []string
	rowCount      int
	row           bytes.Buffer
}

func (e *excelEncoder) writeBatch(batch Batch) error {
	if len(batch) > excelize.MaxColumns || max(e.rowCount, 1)+batch.RowCount() > excelize.TotalRows {
		return fmt.Errorf("an Excel sheet holds at most %d rows and %d columns; request fewer, or write .tsv or .parquet",
			excelize.TotalRows, excelize.MaxColumns)
	}
	if e.columnLetters == nil {
		if err := e.writeHeader(batch); err != nil {
			return err
		}
	}
	for row := range batch.RowCount() {
		if err := e.writeRow(func(column int) any { return batch[column].Cell(row) }); err != nil {
			return err
		}
	}
	return nil
}

func (e *excelEncoder) writeHeader(batch Batch) (err error) {
	for _, part := range workbookParts {
		if e.sheet, err = e.archive.Create(part.name); err != nil {
			return err
		}
		if _, err := io.WriteString(e.sheet, xml.Header+part.content); err != nil {
			return err
		}
	}
	e.columnLetters = make([]string, len(batch))
	for column := range batch {
		if e.columnLetters[column], err = excelize.ColumnNumberToName(column + 1); err != nil {
			return err
		}
	}
	return e.writeRow(func(column int) any { return batch[column].Name })
}

// excelEscapePattern matches literal text that Excel would decode as a character, such as _x0041_.
var excelEscapePattern = regexp.MustCompile(`_(x[0-9A-Fa-f]{4}_)`)

// writeRow writes the row whose values getValue returns. A nil value is an empty cell.
func (e *excelEncoder) writeRow(getValue func(column int) any) error {
	e.rowCount++
	rowNumber := strconv.Itoa(e.rowCount)
	e.row.Reset()
	e.row.WriteString(`<row r="` + rowNumber + `">`)
	for column, letters := range e.columnLetters {
		value := getValue(column)
		if value == nil {
			continue
		}
		text := fmt.Sprint(value)
		e.row.WriteString(`<c r="` + letters + rowNumber)
		if isFiniteNumber(value) {
			e.row.WriteString(`"><v>` + text + `</v></c>`)
			continue
		}
		if utf8.RuneCountInString(text) > excelize.TotalCellChars {
			return fmt.Errorf("cell %s%s exceeds Excel's limit of %d characters; write .tsv or .parquet",
				letters, rowNumber, excelize.TotalCellChars)
		}
		if strings.Contains(text, "_x") {
			text = excelEscapePattern.ReplaceAllString(text, "_x005F_$1")
		}
		e.row.WriteString(`" t="inlineStr"><is><t xml:space="preserve">`)
		_ = xml.EscapeText(&e.row, []byte(text)) // A bytes.Buffer returns no error.
		e.row.WriteString(`</t></is></c>`)
	}
	e.row.WriteString(`</row>`)
	_, err := e.row.WriteTo(e.sheet)
	return err
}

// isFiniteNumber reports whether Excel can store value, which is not NaN, as a number.
func isFiniteNumber(value any) bool {
	switch number := value.(type) {
	case int32, int64:
		return true
	case float32:
		return !math.IsInf(float64(number), 0)
	case float64:
		return !math.IsInf(number, 0)
	}
	return false
}

func (e *excelEncoder) finish() error {
	if _, err := io.WriteString(e.sheet, `</sheetData></worksheet>`); err != nil {
		return err
	}
	return e.archive.Close()
}
