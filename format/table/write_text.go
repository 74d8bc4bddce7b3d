package table

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/corank/corank/internal/parallel"
)

// textStyle defines how a text encoding formats fields.
type textStyle struct {
	separator byte
	missing   string
	// finiteOnly writes infinities as missing values.
	finiteOnly bool
	// isRounded limits numbers to terminalDigits significant digits.
	isRounded  bool
	appendText func(line []byte, text string) []byte
}

var textStyles = map[Encoding]*textStyle{
	TSV:     {separator: '\t', appendText: appendTSV},
	CSV:     {separator: ',', appendText: appendCSV},
	JSON:    {separator: ',', appendText: appendJSON, missing: "null", finiteOnly: true},
	Aligned: {separator: '\t', appendText: appendPrintable, isRounded: true},
}

// AppendField appends the value at row of values to line, formatted as a TSV field.
func AppendField(line []byte, values Values, row int) []byte {
	return values.appendField(line, row, textStyles[TSV])
}

// appendTSV appends text verbatim, unless it contains a separator or starts with a quote: then it
// is quoted.
func appendTSV(line []byte, text string) []byte {
	if text != "" && text[0] == '"' {
		return appendQuoted(line, text)
	}
	for i := range len(text) {
		if c := text[i]; c <= '\r' && (c == '\t' || c == '\n' || c == '\r') {
			return appendQuoted(line, text)
		}
	}
	return append(line, text...)
}

// needsFormulaEscape reports whether text, after any leading apostrophes, starts
// with a character that makes a spreadsheet evaluate it. The CSV writer adds one
// apostrophe to such text. The CSV reader removes one from a field that starts
// with an apostrophe and satisfies this test, so all text reads back unchanged.
func needsFormulaEscape[T string | []byte](text T) bool {
	for i := range len(text) {
		if text[i] != '\'' {
			return strings.IndexByte("=+-@\t\r", text[i]) >= 0
		}
	}
	return false
}

func appendCSV(line []byte, text string) []byte {
	if needsFormulaEscape(text) {
		text = "'" + text
	}
	if strings.ContainsAny(text, "\",;\t\n\r") {
		return appendQuoted(line, text)
	}
	return append(line, text...)
}

func appendQuoted(line []byte, text string) []byte {
	return append(append(append(line, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}

func appendJSON(line []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // Every string has a JSON form.
	return append(line, quoted...)
}

// appendPrintable quotes text if it contains a control character, which a terminal would interpret.
func appendPrintable(line []byte, text string) []byte {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.AppendQuote(line, text)
	}
	return append(line, text...)
}

// formattedCodes is a Coded column whose texts are formatted once, into fixed-size slots. The last
// byte of a slot is the text's length, or slotBytes if it does not fit. A field then costs one
// load, and no scan for quotes.
type formattedCodes struct {
	Coded
	slots [][slotBytes]byte
}

const slotBytes = 16

// preformatCodes returns batch with formattedCodes in place of each Coded column whose texts
// repeat.
func (s *textStyle) preformatCodes(batch Batch) Batch {
	batch = slices.Clone(batch)
	var text []byte
	for i, column := range batch {
		coded, ok := column.Values.(Coded)
		if !ok || len(coded.Codes) < 2*len(coded.Texts) {
			continue
		}
		slots := make([][slotBytes]byte, len(coded.Texts))
		for code := range slots {
			text = s.appendText(text[:0], coded.Texts[code])
			slots[code][slotBytes-1] = byte(copy(slots[code][:], text))
		}
		batch[i].Values = &formattedCodes{coded, slots}
	}
	return batch
}

func (c *formattedCodes) appendField(line []byte, row int, style *textStyle) []byte {
	slot := &c.slots[c.Codes[row]]
	offset := len(line)
	length := int(slot[slotBytes-1])
	if length == slotBytes || cap(line)-offset < slotBytes {
		return c.Coded.appendField(line, row, style)
	}
	*(*[slotBytes]byte)(line[offset : offset+slotBytes]) = *slot
	return line[:offset+length]
}

// textEncoder formats chunks of rows in parallel, and writes them in order.
type textEncoder struct {
	ctx           context.Context
	out           io.Writer
	encoding      Encoding
	style         *textStyle
	buffers       [][]byte
	fieldPrefixes [][]byte // the separator and JSON key before each field; nil before the header
	rowCount      int
}

func newTextEncoder(ctx context.Context, out io.Writer, encoding Encoding, threadCount int) *textEncoder {
	const maxThreads = 16
	buffers := make([][]byte, min(maxThreads, parallel.Workers(threadCount)))
	return &textEncoder{ctx: ctx, out: out, encoding: encoding, style: textStyles[encoding], buffers: buffers}
}

func (e *textEncoder) formatHeader(batch Batch) (line []byte) {
	e.fieldPrefixes = make([][]byte, len(batch))
	for i, column := range batch {
		if i > 0 {
			e.fieldPrefixes[i] = []byte{e.style.separator}
		}
		line = e.style.appendText(append(line, e.fieldPrefixes[i]...), column.Name)
		if e.encoding == JSON {
			e.fieldPrefixes[i] = append(appendJSON(e.fieldPrefixes[i], column.Name), ':')
		}
	}
	if e.encoding == JSON {
		return []byte("[")
	}
	return append(line, '\n')
}

func (e *textEncoder) appendRow(line []byte, batch Batch, row int) []byte {
	end := byte('\n')
	if e.encoding == JSON {
		if e.rowCount+row > 0 {
			line = append(line, ',')
		}
		line = append(line, "\n{"...)
		end = '}'
	}
	for i := range batch {
		if prefix := e.fieldPrefixes[i]; len(prefix) == 1 {
			line = append(line, prefix[0])
		} else {
			line = append(line, prefix...)
		}
		line = batch[i].Values.appendField(line, row, e.style)
	}
	return append(line, end)
}

func (e *textEncoder) writeBatch(batch Batch) error {
	const fieldsPerChunk = 48 << 10
	var header []byte
	if e.fieldPrefixes == nil {
		header = e.formatHeader(batch)
	}
	batch = e.style.preformatCodes(batch)
	rowCount := batch.RowCount()
	chunkRows := max(1, fieldsPerChunk/len(batch))
	err := parallel.Ordered(e.ctx, len(e.buffers), max(1, (rowCount+chunkRows-1)/chunkRows), func(worker, chunk int) error {
		text := e.buffers[worker][:0]
		if chunk == 0 {
			text = append(text, header...)
		}
		for row := chunk * chunkRows; row < min(rowCount, (chunk+1)*chunkRows); row++ {
			text = e.appendRow(text, batch, row)
		}
		e.buffers[worker] = text
		return nil
	}, func(worker, _ int) error { return e.writeText(e.buffers[worker]) })
	e.rowCount += rowCount
	return err
}

func (e *textEncoder) writeText(text []byte) error {
	if e.encoding != Aligned {
		_, err := e.out.Write(text)
		return err
	}
	var aligned bytes.Buffer
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	_, _ = columns.Write(text) // A buffer takes every write.
	_ = columns.Flush()
	_, err := aligned.WriteTo(e.out)
	return err
}

func (e *textEncoder) finish() error {
	if e.encoding == JSON {
		return e.writeText([]byte("\n]\n"))
	}
	return nil
}
