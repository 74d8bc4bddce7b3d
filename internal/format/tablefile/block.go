package tablefile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"

	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
)

// Selection declares the columns that ReadBlock decodes, by 0-based index. No column may be in two of its lists.
type Selection struct {
	// TextColumns are returned as strings.
	TextColumns []int
	// NumberColumns are decoded to float64, with NaN for a missing value. It must be ascending.
	NumberColumns []int
	// EmptyColumns must have only empty fields.
	EmptyColumns []int
	// IsExempt, if set, reports whether the row whose first text column is key may be
	// malformed, in which case its numbers are NaN.
	IsExempt func(key string) bool

	spans []span
	// requiredWidth is the number of fields up to the last selected column.
	requiredWidth int
	marks         markEvidence
}

// span is consecutive columns [start, end) with one role. offset is the index of the first in its list of the Selection.
type span struct {
	role               role
	start, end, offset int
}

type role int

const (
	skippedRole role = iota
	emptyRole
	textRole
	numberRole
)

// buildSpans partitions columnCount columns into spans. Only number spans have several columns.
func (s *Selection) buildSpans(columnCount int) {
	columns := make([]span, columnCount)
	for role, indexes := range map[role][]int{emptyRole: s.EmptyColumns, textRole: s.TextColumns, numberRole: s.NumberColumns} {
		for offset, index := range indexes {
			columns[index] = span{role: role, offset: offset}
		}
	}
	for index, column := range columns {
		last := len(s.spans) - 1
		if last >= 0 && column.role == numberRole && s.spans[last].role == numberRole {
			s.spans[last].end++
		} else {
			s.spans = append(s.spans, span{column.role, index, index + 1, column.offset})
		}
		if column.role >= textRole {
			s.requiredWidth = index + 1
		}
	}
}

// Block is the result of ReadBlock, apart from the numbers.
type Block struct {
	// Lines holds the line of each row.
	Lines []int
	// Texts[k][i] is the field of row i in Selection.TextColumns[k].
	Texts [][]string
}

func (s *Selection) newBlock(rowCount int) Block {
	block := Block{Lines: make([]int, rowCount), Texts: make([][]string, len(s.TextColumns))}
	for k := range block.Texts {
		block.Texts[k] = make([]string, rowCount)
	}
	return block
}

// ReadBlock reads from 1 to len(values)/stride rows, or returns io.EOF. It stores
// the numbers of row i at values[i*stride:]. Pass the same selection to every call.
func (r *Reader) ReadBlock(ctx context.Context, selection *Selection, values []float64, stride int) (block Block, err error) {
	defer func() { err = WrapError(r.Name, err) }()
	defer parallel.Recover(&err)
	if columnar, ok := r.source.(*columnarSource); ok {
		return columnar.readBlock(ctx, selection, values, stride)
	}
	if selection.spans == nil {
		selection.buildSpans(len(r.Columns))
	}
	if text, ok := r.source.(*textSource); ok && len(r.replay) == 0 {
		block, err = r.readTextBlock(ctx, text, selection, values, stride)
	} else {
		block, err = r.readRowBlock(ctx, selection, values)
	}
	if errors.Is(err, io.EOF) {
		if ambiguity := selection.marks.checkAmbiguity(r.separator); ambiguity != nil {
			return block, ambiguity
		}
	}
	return block, err
}

// readRowBlock is ReadBlock for one row whose fields are already split.
func (r *Reader) readRowBlock(ctx context.Context, selection *Selection, values []float64) (Block, error) {
	row, err := r.readDataRow(ctx)
	if err != nil {
		return Block{}, err
	}
	block := selection.newBlock(1)
	block.Lines[0] = row.Line
	r.addMarkEvidence(selection, row)
	return block, r.decodeRow(selection, row, block, 0, values)
}

// decodeRow stores the selected fields of row in row i of block and in values. It defines the result and the errors of decodeRecord.
func (r *Reader) decodeRow(selection *Selection, row RawRow, block Block, i int, values []float64) error {
	for k, column := range selection.TextColumns {
		block.Texts[k][i] = string(row.Field(column))
	}
	err := r.decodeNumbers(selection, row, values)
	if err != nil && selection.IsExempt != nil && len(block.Texts) > 0 && selection.IsExempt(block.Texts[0][i]) {
		for k := range selection.NumberColumns {
			values[k] = math.NaN()
		}
		return nil
	}
	return err
}

// decodeNumbers checks the shape of row, and stores its selected numbers in values.
func (r *Reader) decodeNumbers(selection *Selection, row RawRow, values []float64) error {
	// A workbook does not store the empty cells at the end of a row.
	isShort := r.Encoding == Text && len(row.Fields) < selection.requiredWidth
	if isShort || len(TrimEmptyFields(row.Fields)) > len(r.Columns) {
		return fmt.Errorf("line %d has %d fields, but the table has %d columns; the row is ragged or the file is truncated",
			row.Line, len(row.Fields), max(selection.requiredWidth, len(TrimEmptyFields(r.ColumnNames()))))
	}
	for _, column := range selection.EmptyColumns {
		if field := row.Field(column); len(field) > 0 {
			return fmt.Errorf(
				"line %d, column %d: %.40q is in a column with no name; name the column, or clear it",
				row.Line,
				column+1,
				field,
			)
		}
	}
	for k, column := range selection.NumberColumns {
		var ok bool
		values[k], ok = r.ParseNumber(string(row.Field(column)))
		if !ok {
			return r.newNumberError(selection, row, column)
		}
	}
	return nil
}

var (
	markedNumberPattern = regexp.MustCompile(`^[-+]?[\d.,]*\d[.,]\d+([eE][-+]?\d+)?$`)
	datePattern         = regexp.MustCompile(`^(\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{2,4}|\d\d?\.\d\d?\.\d{4}|\d\d?-[A-Z][a-z]{2}\b)`)
)

func (r *Reader) newNumberError(selection *Selection, row RawRow, column int) error {
	isNumber := func(column int) bool {
		_, ok := r.ParseNumber(string(row.Field(column)))
		return ok
	}
	field := row.Field(column)
	location := fmt.Sprintf("line %d, column %d (%q)", row.Line, column+1, r.Columns[column].Name)
	switch {
	case datePattern.Match(field):
		return fmt.Errorf("%s: %.40q is a date, probably a number that a spreadsheet converted; restore the number", location, field)
	case markedNumberPattern.Match(field) && r.options.Decimal == "":
		return option.Errorf(
			"%s: %.40q is not a finite number; set the decimal mark with {Decimal point} or {Decimal comma}",
			location,
			field,
		)
	case len(selection.NumberColumns) > 2 && !slices.ContainsFunc(selection.NumberColumns, isNumber):
		return fmt.Errorf("%s: %.40q is not a finite number, nor is any other value of that row; delete the row", location, field)
	}
	return option.Errorf(
		"%s: %.40q is not a finite number; correct it, write NA if it is missing, or exclude the column with {SkipColumns}",
		location,
		field,
	)
}

// needsMarkEvidence reports whether the rows so far leave it open that 1.234 is an integer.
func (r *Reader) needsMarkEvidence(selection *Selection) bool {
	return r.Encoding == Text && !r.allowsGrouping && !selection.marks.isConclusive()
}

func (r *Reader) addMarkEvidence(selection *Selection, row RawRow) {
	for _, column := range selection.NumberColumns {
		if !r.needsMarkEvidence(selection) {
			return
		}
		selection.marks.addField(row.Line, string(row.Field(column)))
	}
}

// readTextBlock is ReadBlock for the buffered records of text. It parses them in parallel.
func (r *Reader) readTextBlock(ctx context.Context, text *textSource, selection *Selection, values []float64, stride int) (Block, error) {
	var records []Line
	for len(records) == 0 || len(records) < len(values)/stride && text.hasBufferedRecord() {
		record, err := text.readRecord(ctx)
		if err != nil {
			return Block{}, err
		}
		// Only a record whose first field is empty or marked can be blank or a comment.
		first, _ := cutField(record.Text, r.separator)
		if len(first) > 0 && first[0] != '\t' && !hasCommentMark(first) || !r.skipNonData(appendFields(nil, record.Text, r.separator)) {
			records = append(records, record)
		}
	}
	block := selection.newBlock(len(records))
	isMalformed := make([]bool, len(records))
	err := parallel.Ranges(ctx, parallel.Workers(r.options.Threads), len(records), max(1, 16<<10/stride), func(_, start, end int) error {
		for i := start; i < end; i++ {
			block.Lines[i] = records[i].Number
			isMalformed[i] = !r.decodeRecord(selection, records[i].Text, block, i, values[i*stride:])
		}
		return nil
	})
	for i := 0; i < len(records) && err == nil; i++ {
		rowValues := values[i*stride:][:len(selection.NumberColumns)]
		addsEvidence := r.needsMarkEvidence(selection) && r.mayAddMarkEvidence(selection, records[i].Text, rowValues)
		if isMalformed[i] || addsEvidence {
			text.fields = appendFields(text.fields[:0], records[i].Text, r.separator)
			row := RawRow{records[i].Number, text.fields}
			r.addMarkEvidence(selection, row)
			err = r.decodeRow(selection, row, block, i, rowValues)
		}
	}
	return block, err
}

// mayAddMarkEvidence reports whether record, which decoded to values, can change the outcome of checkAmbiguity.
func (r *Reader) mayAddMarkEvidence(selection *Selection, record []byte, values []float64) bool {
	_, rest := cutField(record, r.separator)
	hasMark := bytes.IndexByte(rest, '.') >= 0 || r.separator != ',' && bytes.IndexByte(rest, ',') >= 0 || bytes.IndexByte(rest, '"') >= 0
	const sufficientCount = 8
	return hasMark || selection.marks.smallCount < sufficientCount ||
		slices.ContainsFunc(values, func(value float64) bool { return value >= 1000 })
}

// decodeRecord is the fast path of decodeRow for an unsplit record. It reports whether the record is well formed.
func (r *Reader) decodeRecord(selection *Selection, record []byte, block Block, i int, values []float64) bool {
	var field []byte
	for _, span := range selection.spans {
		if record == nil {
			return span.start >= selection.requiredWidth
		}
		if span.role == numberRole {
			var valueCount int
			valueCount, record = r.cutNumbers(record, values[span.offset:][:span.end-span.start])
			if valueCount < span.end-span.start {
				return false
			}
			continue
		}
		field, record = cutField(record, r.separator)
		if span.role == textRole {
			block.Texts[span.offset][i] = string(field)
		} else if span.role == emptyRole && len(field) > 0 {
			return false
		}
	}
	for record != nil {
		field, record = cutField(record, r.separator)
		if len(field) > 0 {
			return false
		}
	}
	return true
}
