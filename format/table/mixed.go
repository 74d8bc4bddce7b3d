package table

import "github.com/corank/corank/internal/format/parquetfile"

// Mixed is a column whose rows differ in type. Each element has one row. JSON and xlsx store a
// number as a number. Parquet and Arrow, whose columns have one type, store text.
type Mixed []Values

func (m Mixed) countRows() int       { return len(m) }
func (m Mixed) getValue(row int) any { return m[row].getValue(0) }

func (m Mixed) appendField(line []byte, row int, style *textStyle) []byte {
	return m[row].appendField(line, 0, style)
}

func (m Mixed) formatTexts() Texts {
	texts := make(Texts, len(m))
	for row, value := range m {
		if text, isText := value.getValue(0).(string); isText {
			texts[row] = text
		} else {
			texts[row] = string(AppendField(nil, value, 0))
		}
	}
	return texts
}

func (m Mixed) newArrayBuilder() arrayBuilder {
	return m.formatTexts().newArrayBuilder()
}

func (m Mixed) addToGroup(group *parquetfile.Group) { m.formatTexts().addToGroup(group) }

func (Mixed) toParquetField(name string) parquetfile.Field { return Texts{}.toParquetField(name) }
