package tablefile

import (
	"archive/zip"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/corank/corank/internal/resource"
	"github.com/xuri/excelize/v2"
)

// SheetsError reports a workbook with several non-empty sheets, of which Options.Sheet selects none.
type SheetsError struct{ Sheets []string }

func (e *SheetsError) Error() string {
	return fmt.Sprintf("has %d sheets, %q; save the one to read as a separate file", len(e.Sheets), e.Sheets)
}

// sheetSource streams one worksheet directly from the archive, with no scratch file.
// The row iterator of excelize cannot serve: it exposes neither the type of a cell nor its formula.
type sheetSource struct {
	decoder       *xml.Decoder
	sharedStrings []string
	// isDateStyle is indexed by the style of a cell.
	isDateStyle []bool
	uses1904    bool
	line        int
	fields      [][]byte
}

// workbookPart is the content of workbook.xml (ECMA-376, part 1, 18.2).
type workbookPart struct {
	Properties struct {
		Uses1904 bool `xml:"date1904,attr"`
	} `xml:"workbookPr"`
	Sheets []struct {
		Name           string `xml:"name,attr"`
		RelationshipID string `xml:"id,attr"`
	} `xml:"sheets>sheet"`
}

type relationshipsPart struct {
	Relationships []struct {
		ID     string `xml:"Id,attr"`
		Type   string `xml:"Type,attr"`
		Target string `xml:"Target,attr"`
	} `xml:"Relationship"`
}

type stylesPart struct {
	Formats []struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	} `xml:"numFmts>numFmt"`
	Styles []struct {
		FormatID int `xml:"numFmtId,attr"`
	} `xml:"cellXfs>xf"`
}

// richText is a shared or inline string.
type richText struct {
	Text string   `xml:"t"`
	Runs []string `xml:"r>t"`
}

type cellElement struct {
	Reference string   `xml:"r,attr"`
	Type      string   `xml:"t,attr"`
	Style     int      `xml:"s,attr"`
	Formula   *string  `xml:"f"`
	Value     string   `xml:"v"`
	Inline    richText `xml:"is"`
}

func decodePart(archive fs.FS, name string, part any) error {
	in, err := archive.Open(name)
	if err != nil {
		return err
	}
	defer in.Close() //nolint:errcheck // It is only read.
	return xml.NewDecoder(in).Decode(part)
}

func openWorkbook(file *File, options Options) (*sheetSource, error) {
	var workbook workbookPart
	var relationships relationshipsPart
	archive, err := zip.NewReader(file.Handle, file.Size)
	if err == nil {
		err = decodePart(archive, "xl/workbook.xml", &workbook)
	}
	if err == nil {
		err = decodePart(archive, "xl/_rels/workbook.xml.rels", &relationships)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot be read as an xlsx workbook (%w); if it is a zip archive, unpack it first", err)
	}
	source := &sheetSource{uses1904: workbook.Properties.Uses1904}
	partByID := map[string]string{}
	for _, relationship := range relationships.Relationships {
		name, isAbsolute := strings.CutPrefix(relationship.Target, "/")
		if !isAbsolute {
			name = path.Join("xl", name)
		}
		partByID[relationship.ID] = name
		switch path.Base(relationship.Type) {
		case "sharedStrings":
			err = source.readSharedStrings(archive, name, options.WithDefaults("").Memory)
		case "styles":
			err = source.readStyles(archive, name)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}

	var names, candidates []string
	for _, sheet := range workbook.Sheets {
		names = append(names, sheet.Name)
		if options.Sheet != "" && !strings.EqualFold(sheet.Name, options.Sheet) {
			continue
		}
		decoder, err := openSheet(archive, partByID[sheet.RelationshipID])
		if err != nil {
			return nil, err
		}
		if _, err := findElement(decoder, "c"); errors.Is(err, io.EOF) && options.Sheet == "" {
			continue
		}
		candidates = append(candidates, sheet.Name)
		source.decoder, err = openSheet(archive, partByID[sheet.RelationshipID])
		if err != nil {
			return nil, err
		}
	}
	switch {
	case len(candidates) > 1:
		return nil, &SheetsError{candidates}
	case len(candidates) == 1:
		return source, nil
	case options.Sheet != "":
		return nil, fmt.Errorf("has no sheet %q; its sheets are %q", options.Sheet, names)
	}
	return nil, errors.New("has no sheet with any rows")
}

// openSheet returns a decoder for a part of archive. The part holds no resource but memory.
func openSheet(archive fs.FS, name string) (*xml.Decoder, error) {
	in, err := archive.Open(name)
	if err != nil {
		return nil, err
	}
	return xml.NewDecoder(in), nil
}

// findElement advances decoder to the next start tag with the given name, or returns io.EOF.
func findElement(decoder *xml.Decoder, name string) (*xml.StartElement, error) {
	for {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == name {
			return &start, nil
		}
	}
}

func (s *sheetSource) readSharedStrings(archive fs.FS, name string, memoryLimit int64) error {
	info, err := fs.Stat(archive, name)
	if err != nil {
		return err
	}
	// The decoded strings take about as much memory as their XML, and the garbage collector doubles that.
	if required := resource.ProcessBytes + 3*info.Size(); required > memoryLimit && info.Size() > 1<<20 {
		return &resource.MemoryError{Limit: memoryLimit, Required: required}
	}
	decoder, err := openSheet(archive, name)
	for err == nil {
		var start *xml.StartElement
		start, err = findElement(decoder, "si")
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			var text richText
			err = decoder.DecodeElement(&text, start)
			s.sharedStrings = append(s.sharedStrings, text.String())
		}
	}
	return err
}

var (
	// formatLiteralPattern matches the parts of a number format that are not placeholders.
	formatLiteralPattern = regexp.MustCompile(`(?i)"[^"]*"|\[[^\]]*\]|[\\_*].|general`)
	escapePattern        = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)
)

func (s *sheetSource) readStyles(archive fs.FS, name string) error {
	var styles stylesPart
	if err := decodePart(archive, name, &styles); err != nil {
		return err
	}
	for _, style := range styles.Styles {
		// These are the built-in date and time formats of ECMA-376, part 1, 18.8.30.
		id := style.FormatID
		isDate := 14 <= id && id <= 22 || 27 <= id && id <= 36 || 45 <= id && id <= 47 || 50 <= id && id <= 58
		for _, custom := range styles.Formats {
			if custom.ID == id {
				isDate = strings.ContainsAny(formatLiteralPattern.ReplaceAllString(custom.Code, ""), "ymdhYMDH")
			}
		}
		s.isDateStyle = append(s.isDateStyle, isDate)
	}
	return nil
}

// String returns the text with its _xHHHH_ escapes decoded.
func (t richText) String() string {
	text := t.Text + strings.Join(t.Runs, "")
	if !strings.Contains(text, "_x") {
		return text
	}
	return escapePattern.ReplaceAllStringFunc(text, func(escape string) string {
		code, _ := strconv.ParseUint(escape[2:6], 16, 16) // The pattern admits only hexadecimal digits.
		return string(rune(code))
	})
}

func (s *sheetSource) readRow(ctx context.Context) (RawRow, error) {
	start, err := findElement(s.decoder, "row")
	if err != nil {
		return RawRow{}, err
	}
	var row struct {
		Number int           `xml:"r,attr"`
		Cells  []cellElement `xml:"c"`
	}
	if err := s.decoder.DecodeElement(&row, start); err != nil {
		return RawRow{}, err
	}
	s.line = max(s.line+1, row.Number)
	s.fields = s.fields[:0]
	for _, cell := range row.Cells {
		if number, _, err := excelize.CellNameToCoordinates(cell.Reference); err == nil && number > len(s.fields)+1 {
			s.fields = append(s.fields, slices.Repeat([][]byte{nil}, number-1-len(s.fields))...)
		}
		text, err := s.formatCell(cell)
		if err != nil {
			return RawRow{}, fmt.Errorf("line %d, column %d: %w", s.line, len(s.fields)+1, err)
		}
		s.fields = append(s.fields, []byte(strings.Trim(text, " ")))
	}
	return RawRow{s.line, s.fields}, ctx.Err()
}

// formatCell returns the stored value of cell, with all its digits. A date is in ISO 8601.
func (s *sheetSource) formatCell(cell cellElement) (string, error) {
	switch {
	case cell.Type == "inlineStr":
		return cell.Inline.String(), nil
	case cell.Formula != nil && cell.Value == "" && cell.Type != "str":
		return "", errors.New("the formula has no saved result; open the workbook in a spreadsheet program and save it")
	case cell.Value == "":
		return "", nil
	case cell.Type == "s":
		index, err := strconv.Atoi(cell.Value)
		if err != nil || index < 0 || index >= len(s.sharedStrings) {
			return "", fmt.Errorf("shared string %q does not exist; the workbook is corrupt", cell.Value)
		}
		return s.sharedStrings[index], nil
	case cell.Type == "b" && cell.Value == "0":
		return "FALSE", nil
	case cell.Type == "b":
		return "TRUE", nil
	case (cell.Type == "" || cell.Type == "n") && uint(cell.Style) < uint(len(s.isDateStyle)) && s.isDateStyle[cell.Style]:
		serial, _ := strconv.ParseFloat(cell.Value, 64)
		if date, err := excelize.ExcelDateToTime(serial, s.uses1904); err == nil {
			return strings.TrimSuffix(date.Format(time.DateTime), " 00:00:00"), nil
		}
	}
	return cell.Value, nil
}
