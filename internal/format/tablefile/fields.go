package tablefile

import "bytes"

// cutField returns the first field of line, without quotes or padding, and the
// text after its separator. rest is nil after the last field. A quote that does
// not enclose the entire field is ordinary text.
func cutField(line []byte, separator byte) (field, rest []byte) {
	line = trimLeadingSpaces(line)
	field, rest, isQuoted := cutQuotedField(line, separator)
	if !isQuoted {
		field, rest = line, nil
		if end := bytes.IndexByte(line, separator); end >= 0 {
			field = line[:end]
			rest = line[end+1:]
		}
		for len(field) > 0 && field[len(field)-1] == ' ' {
			field = field[:len(field)-1]
		}
	}
	if separator == ',' && isEscapedFormula(field) {
		field = field[1:]
	}
	return field, rest
}

// isEscapedFormula reports whether field starts with the apostrophe by which a
// CSV writer prevents a spreadsheet from evaluating it, as in '-Fe.
func isEscapedFormula(field []byte) bool {
	if len(field) == 0 || field[0] != '\'' {
		return false
	}
	text := bytes.TrimLeft(field, "'")
	return len(text) > 0 && bytes.IndexByte([]byte("=+-@\t\r"), text[0]) >= 0
}

func trimLeadingSpaces(line []byte) []byte {
	for len(line) > 0 && line[0] == ' ' {
		line = line[1:]
	}
	return line
}

// findClosingQuote returns the index of the quote that matches line[0], or -1.
func findClosingQuote(line []byte) int {
	for end := 1; end < len(line); end++ {
		if line[end] != '"' {
			continue
		}
		if end+1 == len(line) || line[end+1] != '"' {
			return end
		}
		end++
	}
	return -1
}

// cutQuotedField is cutField for a field that is enclosed in quotes. For any other, isQuoted is false.
func cutQuotedField(line []byte, separator byte) (field, rest []byte, isQuoted bool) {
	if len(line) == 0 || line[0] != '"' {
		return nil, nil, false
	}
	end := findClosingQuote(line)
	if end < 0 {
		return nil, nil, false
	}
	field = bytes.Trim(line[1:end], " ")
	if bytes.IndexByte(field, '"') >= 0 {
		field = bytes.ReplaceAll(field, []byte(`""`), []byte(`"`))
	}
	rest = trimLeadingSpaces(line[end+1:])
	switch {
	case len(rest) == 0:
		return field, nil, true
	case separator == ' ':
		return field, rest, line[end+1] == ' '
	}
	return field, rest[1:], rest[0] == separator
}

// endsInQuotedField reports whether the last field of line has an opening quote and no closing quote.
func endsInQuotedField(line []byte, separator byte) bool {
	for bytes.IndexByte(line, '"') >= 0 {
		line = trimLeadingSpaces(line)
		if line[0] == '"' && findClosingQuote(line) < 0 {
			return true
		}
		_, line = cutField(line, separator)
	}
	return false
}

// appendFields appends every field of line to fields.
func appendFields(fields [][]byte, line []byte, separator byte) [][]byte {
	for line != nil {
		var field []byte
		field, line = cutField(line, separator)
		fields = append(fields, field)
	}
	return fields
}

func countFields(line []byte, separator byte) (fieldCount int) {
	for ; line != nil; fieldCount++ {
		_, line = cutField(line, separator)
	}
	return fieldCount
}

// TrimEmptyFields returns fields without its trailing empty elements.
func TrimEmptyFields[T string | []byte](fields []T) []T {
	for len(fields) > 0 && len(fields[len(fields)-1]) == 0 {
		fields = fields[:len(fields)-1]
	}
	return fields
}
