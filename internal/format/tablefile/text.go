package tablefile

import (
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
)

const (
	// The separator is detected from this many lines after the preamble.
	separatorSampleLines = 100
	maxPreambleBytes     = 64 << 20
	// maxQuotedLines bounds a quoted field. Beyond it, the opening quote is ordinary text.
	maxQuotedLines = 100
)

// separatorHintPattern matches the line by which Excel declares a separator.
var separatorHintPattern = regexp.MustCompile(`^"?sep=(.)"?$`)

// BinaryError reports a file that has none of the table encodings.
type BinaryError struct {
	// Signature is as in Reader.
	Signature []byte
}

func (*BinaryError) Error() string {
	return "is not a text table; save it as TSV, CSV, xlsx or Parquet"
}

// textSource reads delimited text. A record is one line, or several if a quoted field spans them.
type textSource struct {
	lines     *lineReader
	separator byte
	// tabCount is the number of tabs in the latest record that readRow returned, or -1.
	tabCount int
	fields   [][]byte
}

// openText sets the signature and the separator of r from the first lines of in.
func (r *Reader) openText(ctx context.Context, in io.Reader) (*textSource, error) {
	lines := newLineReader(in)
	for i := 0; i < 3 && lines.fill(ctx, i+1); i++ {
		text := lines.pending[i].Text
		r.Signature = append(append(r.Signature, text[:min(len(text), 1000)]...), '\n')
	}
	if len(lines.pending) > 0 && r.separator == 0 {
		if hint := separatorHintPattern.FindSubmatch(lines.pending[0].Text); hint != nil {
			r.separator = hint[1][0]
			lines.pending = lines.pending[1:]
		}
	}
	var sampleIndexes []int
	var sampleBytes, preambleBytes int
	for i := 0; len(sampleIndexes) < separatorSampleLines && !isHeadFull(len(sampleIndexes), sampleBytes); i++ {
		if i == len(lines.pending) {
			lines.fill(ctx, 2*i+1) // Doubling bounds the copying of a long preamble.
		}
		if i == len(lines.pending) {
			break
		}
		text := lines.pending[i].Text
		switch {
		case bytes.IndexByte(text, 0) >= 0:
			return nil, &BinaryError{r.Signature}
		case preambleBytes > maxPreambleBytes:
			return nil, errors.New("starts with more than 64 MiB of comments; is this a table?")
		case hasCommentMark(text) || len(bytes.Trim(text, " \t,;")) == 0:
			preambleBytes += len(text) + 32
		default:
			sampleIndexes = append(sampleIndexes, i)
			sampleBytes += len(text)
		}
	}
	if r.separator == 0 {
		sample := make([][]byte, len(sampleIndexes))
		for i, index := range sampleIndexes {
			sample[i] = bytes.TrimRight(lines.pending[index].Text, " ")
		}
		r.separator = detectSeparator(sample)
	}
	return &textSource{lines: lines, separator: r.separator, tabCount: -1}, nil
}

// detectSeparator returns a tab if most lines have one, and otherwise the
// separator that gives the most lines the same number of fields.
func detectSeparator(lines [][]byte) byte {
	var best, fallback byte
	bestAgreement := 0
	for _, separator := range []byte("\t;, ") {
		var splitCount, agreement int
		lineCountByWidth := map[int]int{}
		for _, line := range lines {
			if width := countFields(line, separator); width > 1 {
				splitCount++
				lineCountByWidth[width]++
				agreement = max(agreement, lineCountByWidth[width])
			}
		}
		switch {
		case separator == '\t' && 2*splitCount >= len(lines):
			return separator
		case separator == ' ' && 2*agreement <= len(lines):
		case 2*splitCount > len(lines) && agreement > bestAgreement:
			best = separator
			bestAgreement = agreement
		case splitCount > 0 && fallback == 0 && separator != ' ':
			fallback = separator
		}
	}
	if best == 0 {
		best = fallback
	}
	if best == 0 {
		return '\t'
	}
	return best
}

func (t *textSource) readRow(ctx context.Context) (RawRow, error) {
	record, err := t.readRecord(ctx)
	if err != nil {
		return RawRow{}, err
	}
	if t.separator == '\t' {
		t.tabCount = bytes.Count(record.Text, []byte("\t"))
	}
	t.fields = appendFields(t.fields[:0], record.Text, t.separator)
	return RawRow{record.Number, t.fields}, nil
}

// hasBufferedRecord reports whether readRecord can return without invalidating earlier records.
func (t *textSource) hasBufferedRecord() bool {
	return len(t.lines.pending) > 0 && !endsInQuotedField(t.lines.pending[0].Text, t.separator)
}

func (t *textSource) readRecord(ctx context.Context) (Line, error) {
	if !t.lines.fill(ctx, 1) {
		return Line{}, t.lines.err
	}
	record := t.lines.pending[0]
	lineCount := 1
	if endsInQuotedField(record.Text, t.separator) && !hasCommentMark(record.Text) {
		record.Text, lineCount = t.joinQuotedLines(ctx)
	}
	if t.separator == ' ' {
		record.Text = bytes.TrimRight(record.Text, " ")
	}
	t.lines.pending = t.lines.pending[lineCount:]
	return record, nil
}

// joinQuotedLines returns the record that starts at the first pending line, which
// ends inside a quoted field, and its number of lines. If the quote is unbalanced,
// the record is that line alone.
func (t *textSource) joinQuotedLines(ctx context.Context) (record []byte, lineCount int) {
	record = slices.Clone(t.lines.pending[0].Text)
	firstLength := len(record)
	tabCount := bytes.Count(record, []byte("\t"))
	isCompleteRow := t.separator == '\t' && tabCount > 0 && (t.tabCount < 0 || tabCount == t.tabCount)
	for lineCount = 2; lineCount <= maxQuotedLines && len(record) < maxLineBytes && t.lines.fill(ctx, lineCount); lineCount++ {
		next := t.lines.pending[lineCount-1].Text
		if isCompleteRow && bytes.Count(next, []byte("\t")) == tabCount {
			break // Both lines are complete rows of TSV, which has no quoting rule.
		}
		record = append(append(record, '\n'), next...)
		continuation := append([]byte{'"'}, next...)
		if findClosingQuote(continuation) < 0 {
			continue
		}
		if _, _, isQuoted := cutQuotedField(continuation, t.separator); !isQuoted {
			break
		}
		if !endsInQuotedField(continuation, t.separator) {
			return record, lineCount
		}
	}
	return record[:firstLength], 1
}
