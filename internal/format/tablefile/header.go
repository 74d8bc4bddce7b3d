package tablefile

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"unicode"
)

// The head is the leading rows, from which the layout and the column types are detected.
// It ends after maxHeadRows rows, or after maxHeadBytes bytes and minHeadRows rows.
const (
	maxHeadRows  = 1000
	minHeadRows  = 8
	maxHeadBytes = 1 << 20

	maxTitleRows = 20
)

func isHeadFull(rowCount, byteCount int) bool {
	return rowCount >= maxHeadRows || rowCount >= minHeadRows && byteCount >= maxHeadBytes
}

// detectLayout reads the first rows of text or a workbook, and finds the preamble, the decimal mark and the header.
func (r *Reader) detectLayout(ctx context.Context) error {
	comments, rows, err := r.readSample(ctx)
	if err != nil {
		return err
	}
	r.width = computeMedianWidth(rows)
	rows = slices.DeleteFunc(rows, func(row Row) bool {
		if !isComment(row.Fields, r.width) {
			return false
		}
		r.LastComment = row.Fields[0]
		return true
	})
	if r.options.Decimal == "" {
		r.detectDecimalMark(rows)
	} else {
		r.hasDecimalComma = r.options.Decimal == "comma"
		r.allowsGrouping = true
	}

	titleCount := r.countTitles(rows)
	preamble := append(comments, rows[:titleCount]...)
	r.sample = rows[titleCount:]
	isMarkedHeader := false
	if titleCount == 0 && r.endsWithMarkedRow(comments) {
		marked := comments[len(comments)-1]
		preamble = comments[:len(comments)-1]
		r.sample = slices.Insert(r.sample, 0, marked)
		// A marked row with numbers is a data row whose ID starts with #.
		isMarkedHeader = !slices.ContainsFunc(marked.Fields, r.isNumber) || IsGeneColumnName(marked.Fields[0])
		if isMarkedHeader {
			marked.Fields[0] = marked.Fields[0][1:]
		}
	}
	for _, row := range preamble {
		r.Preamble = append(r.Preamble, strings.Join(TrimEmptyFields(row.Fields), string(r.separator)))
	}

	hasHeader, isCertain := r.detectHeader(r.sample)
	r.SetHeader(hasHeader || isMarkedHeader)
	r.IsHeaderCertain = isCertain || isMarkedHeader
	return nil
}

// readSample returns the leading rows with a comment mark, and the rows after them. Neither has blank rows.
func (r *Reader) readSample(ctx context.Context) (comments, rows []Row, err error) {
	for byteCount := 0; !isHeadFull(len(rows), byteCount); {
		raw, err := r.source.readRow(ctx)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, nil, err
		}
		if isBlank(raw.Fields) {
			continue
		}
		if len(rows) == 0 && hasCommentMark(raw.Fields[0]) {
			comments = append(comments, raw.Clone())
			continue
		}
		rows = append(rows, raw.Clone())
		for _, field := range raw.Fields {
			byteCount += len(field) + 1
		}
	}
	return comments, rows, nil
}

// computeMedianWidth returns the median number of fields in rows, up to the last non-empty one.
func computeMedianWidth(rows []Row) int {
	var widths []int
	for _, row := range rows {
		if !hasCommentMark(row.Fields[0]) {
			widths = append(widths, len(TrimEmptyFields(row.Fields)))
		}
	}
	if len(widths) == 0 {
		return 0
	}
	slices.Sort(widths)
	return widths[len(widths)/2]
}

// endsWithMarkedRow reports whether the last of comments, and not also the one
// before it, has the shape of a row, as the header "#gene a b" does.
func (r *Reader) endsWithMarkedRow(comments []Row) bool {
	isRow := func(index int) bool {
		if index < 0 {
			return false
		}
		fields := comments[index].Fields
		return fields[0][0] == '#' && !isComment(fields, r.width) && len(TrimEmptyFields(fields)) == r.width
	}
	return !r.options.IsRagged && r.separator != ' ' && isRow(len(comments)-1) && !isRow(len(comments)-2)
}

// countTitles returns how many leading rows describe the table. A title is too
// short for a header, or is set apart by a blank line. It must also be unable to
// be data: it is prose, or a header follows it.
func (r *Reader) countTitles(rows []Row) (titleCount int) {
	for i := 0; i < min(maxTitleRows, len(rows)-1) && !r.options.IsRagged; i++ {
		fields := TrimEmptyFields(rows[i].Fields)
		if r.options.IsData != nil && r.options.IsData(fields) {
			break
		}
		hasWords := strings.Contains(strings.Join(fields, string(r.separator)), " ")
		precedesBlankLine := rows[i+1].Line > rows[i].Line+1+strings.Count(strings.Join(fields, ""), "\n")
		// A header may lack one field, the name of the IDs.
		isShort := len(fields) < r.width-1
		isOtherWidth := len(fields) != r.width && len(fields) != r.width-1 && len(rows[i].Fields) != len(rows[len(rows)-1].Fields)
		switch {
		case hasWords && len(fields) == 1 && (r.width > 1 || precedesBlankLine) && !IsGeneColumnName(fields[0]),
			hasWords && isShort && (precedesBlankLine || len(fields) == 2 && r.startsWithHeader(rows[i+1:])),
			hasWords && isProse(fields) && (isShort && len(rows[i].Fields) < r.width-1 || precedesBlankLine && isOtherWidth),
			isShort && (len(fields) == 1 || precedesBlankLine) && r.startsWithHeader(rows[i+1:]):
			titleCount = i + 1
		case !isShort && (r.width > 1 || !hasWords):
			return titleCount
		}
	}
	return titleCount
}

func (r *Reader) startsWithHeader(rows []Row) bool {
	hasHeader, isCertain := r.detectHeader(rows)
	return hasHeader && isCertain
}

// isProse reports whether fields has at least two more words than numbers.
func isProse(fields []string) bool {
	excessWordCount := 0
	for word := range strings.FieldsSeq(strings.Join(fields, " ")) {
		if _, isNumber := ParseNumber(word); isNumber {
			excessWordCount--
		} else {
			excessWordCount++
		}
	}
	return excessWordCount > 1
}

func (r *Reader) isNumber(field string) bool {
	value, ok := r.ParseNumber(field)
	return ok && !math.IsNaN(value)
}

// hasKnownName reports whether one of fields names a gene column or one of
// Options.ColumnNames. A field that is also a value of its column in body is no name.
func (r *Reader) hasKnownName(fields []string, body []Row) bool {
	names := make([]string, len(r.options.ColumnNames))
	for i, name := range r.options.ColumnNames {
		names[i] = NormalizeName(name)
	}
	for column, field := range fields {
		isKnown := !r.isNumber(field) && (IsGeneColumnName(field) || field != "" && slices.Contains(names, NormalizeName(field)))
		// Concatenated tables repeat the entire header.
		hasAsValue := func(row Row) bool {
			return row.Field(column) == field && !slices.Equal(TrimEmptyFields(row.Fields), fields)
		}
		if isKnown && !slices.ContainsFunc(body, hasAsValue) {
			return true
		}
	}
	return false
}

// detectHeader reports whether rows[0] is a header, which requires evidence that it is not data.
func (r *Reader) detectHeader(rows []Row) (hasHeader, isCertain bool) {
	if len(rows) == 0 || r.options.IsRagged {
		return false, true
	}
	first := TrimEmptyFields(rows[0].Fields)
	body := rows[1:]
	if r.options.IsData != nil && r.options.IsData(first) {
		return false, true
	}
	if first[0] == "" || r.hasKnownName(first, body) {
		return true, true
	}
	if r.isShortHeader(rows[0].Fields, body) && len(rows[0].Fields) < len(body[0].Fields) {
		// A lone field above pairs may also be a gene without a value.
		isNumbered := body[0].Field(0) == "1" || r.inferType(body, 1).Type.IsNumeric() && !r.isNumber(first[len(first)-1])
		if len(first) > 1 || isNumbered {
			return true, len(first) > 1
		}
	}
	for column, field := range first {
		_, isValue := r.ParseNumber(field)
		if isValue || IsMissing(field) || malformedNumberPattern.MatchString(field) {
			continue
		}
		if below := r.inferType(body, column); below.Type.IsNumeric() && below.TextCount == 0 && len(first) > 1 {
			return true, true
		}
	}
	return len(first) > 1 && hasDistinctShape(first, body), false
}

// hasDistinctShape reports whether every field of first is unlike the fields
// below it, in its use of digits or lower case or by not being one of their few values.
func hasDistinctShape(first []string, body []Row) bool {
	hasDigit := func(text string) bool { return strings.ContainsFunc(text, unicode.IsDigit) }
	hasLower := func(text string) bool { return strings.ContainsFunc(text, unicode.IsLower) }
	isAnyShapeDistinct := false
	for column, field := range first {
		var digitCount, lowerCount int
		values := map[string]bool{}
		for _, row := range body {
			values[row.Field(column)] = true
			if hasDigit(row.Field(column)) {
				digitCount++
			}
			if hasLower(row.Field(column)) {
				lowerCount++
			}
		}
		isShapeDistinct := !hasDigit(field) && digitCount == len(body) || hasLower(field) && 20*lowerCount < len(body)
		isCategorical := 3*len(values) <= len(body)
		if len(body) < 2 || field == "" || values[field] || !isShapeDistinct && !isCategorical {
			return false
		}
		isAnyShapeDistinct = isAnyShapeDistinct || isShapeDistinct
	}
	return isAnyShapeDistinct
}

// isShortHeader reports whether header has no field above the row names, as R's write.table writes it.
func (r *Reader) isShortHeader(header []string, body []Row) bool {
	nameCount := len(TrimEmptyFields(header))
	longerCount := 0
	for _, row := range body {
		if len(TrimEmptyFields(row.Fields)) == nameCount+1 {
			longerCount++
		}
	}
	// R names every column, whereas merged cells leave some names empty.
	if longerCount == 0 || slices.Contains(header[:nameCount], "") {
		return false
	}
	if IsGeneColumnName(header[0]) && !r.isNumber(body[0].Field(0)) && (r.isNumber(body[0].Field(1)) || longerCount < len(body)) {
		return false // The first name is above the IDs, and the last column has none.
	}
	return 2*longerCount > len(body) || len(body[0].Fields) == len(header)+1 && len(header) > 1
}

// SetHeader overrides whether the first row after the preamble is the header, and
// updates Columns and Head. Call it before reading. It does not affect a columnar table.
func (r *Reader) SetHeader(hasHeader bool) {
	if r.IsColumnar() {
		return
	}
	var names []string
	r.Head = r.sample
	r.HeaderLine = 0
	r.IsHeaderCertain = true
	width := r.width
	if hasHeader && len(r.sample) > 0 {
		header := r.sample[0]
		r.Head = r.sample[1:]
		r.HeaderLine = header.Line
		names = TrimEmptyFields(header.Fields)
		if r.isShortHeader(header.Fields, r.Head) {
			names = slices.Concat([]string{""}, names)
		}
		width = len(names)
		hasMergedCells := len(names) > 1 && slices.Contains(names[1:], "")
		if len(r.Head) > 0 && (hasMergedCells || len(header.Fields) >= len(r.Head[0].Fields)) {
			width = max(width, len(r.Head[0].Fields))
		}
	} else {
		for _, row := range r.Head {
			width = max(width, len(TrimEmptyFields(row.Fields)))
		}
	}
	r.replay = r.Head
	r.Columns = make([]Column, width)
	for index := range r.Columns {
		r.Columns[index] = r.inferType(r.Head, index)
		r.Columns[index].Name = Row{Fields: names}.Field(index)
	}
	r.markRowIndexes()
}

// DiscardRows removes rowCount rows from the start of the table, counting any header,
// and then applies SetHeader. It is for text formats with metadata rows. rowCount must not exceed the head.
func (r *Reader) DiscardRows(rowCount int, hasHeader bool) {
	r.sample = r.sample[min(rowCount, len(r.sample)):]
	r.SetHeader(hasHeader)
}
