// Package sheetfile reads the tables that are looked up by sample, gene or probe. A pointer to an
// annotation.Sheet converts to a pointer to a [Sheet], which has the lookups that corank itself uses.
package sheetfile

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/corank/corank/internal/format/genefile"
	"github.com/corank/corank/internal/format/tablefile"
)

// Sheet is a table that is looked up by sample, gene or probe. The key column is the one that holds those names.
type Sheet struct {
	// Path identifies the file in messages.
	Path string

	// reader is closed. It supplies the column names and the number format.
	reader *tablefile.Reader
	// rows starts with the header, which is data in a two-column table without one.
	rows []tablefile.Row
	// embedded, if not nil, holds the data, and rows only the header.
	embedded *embeddedColumns
	// fallback, if not nil, supplies the columns that the sheet lacks.
	fallback *Sheet
}

// ReadSheet reads the table at path, in any encoding that corank reads.
func ReadSheet(ctx context.Context, path string) (*Sheet, error) {
	reader, err := tablefile.Open(ctx, path, tablefile.Options{ColumnNames: []string{"sample", "length"}})
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	reader.SetHeader(true)
	rows, err := reader.ReadAll(ctx)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s: has no rows below a header", reader.Name)
	}
	for _, row := range rows {
		if len(row.Fields) > len(reader.Columns) {
			return nil, reader.Errorf(row.Line, "has %d fields, but the header has %d; give every column a name",
				len(row.Fields), len(reader.Columns))
		}
	}
	header := tablefile.Row{Line: reader.HeaderLine, Fields: reader.ColumnNames()}
	return &Sheet{Path: reader.Name, reader: reader, rows: slices.Insert(rows, 0, header)}, nil
}

// FindColumn returns the index of the column with name, in that letter case or else in any, or with that 1-based number.
func (s *Sheet) FindColumn(name string) (int, error) { return s.reader.ResolveColumn(name) }

// ParseNumber parses field in the sheet's number format. A missing value is NaN; for any other text, ok is false.
func (s *Sheet) ParseNumber(field string) (value float64, ok bool) {
	return s.reader.ParseNumber(field)
}

// GetValues returns the value of each of samples in the column name. A missing value, such as NA, is "".
func (s *Sheet) GetValues(name string, samples []string) ([]string, error) {
	if s.GetSource(name) != s {
		return s.getFallbackValues(name, samples)
	}
	if s.embedded != nil {
		return s.getEmbeddedValues(name, samples)
	}
	if err := s.checkOrientation(samples); err != nil {
		return nil, err
	}
	column, err := s.FindColumn(name)
	if err != nil && s.fallback != nil && !s.HasColumn(name) {
		return nil, fmt.Errorf("%w; those of %s are %s", err, s.fallback.Path, tablefile.FormatNames(s.fallback.ColumnNames(), 20))
	}
	if err != nil {
		return nil, err
	}
	rows, err := s.findRows(s.rows[1:], "sample", samples, column)
	if err != nil {
		return nil, err
	}
	values := make([]string, len(samples))
	for i, row := range rows {
		if row == nil {
			return nil, s.newMissingRowError(samples[i])
		}
		if number, ok := s.ParseNumber(row.Field(column)); !ok || !math.IsNaN(number) {
			values[i] = row.Field(column)
		}
	}
	return values, nil
}

// checkOrientation returns an error if the header, rather than a column, holds most of samples.
func (s *Sheet) checkOrientation(samples []string) error {
	keys := newKeyIndex(samples)
	names := slices.DeleteFunc(slices.Clone(s.rows[0].Fields), func(name string) bool { return keys.findKey(name) < 0 })
	if len(names) < 2 || 2*len(names) <= len(samples) || len(names) <= slices.Max(s.countKeys(s.rows[1:], keys)) {
		return nil
	}
	return fmt.Errorf("%s: has samples such as %q in its header, and %q in a row; transpose it, so that each sample has a row",
		s.Path, names[0], s.rows[1].Field(0))
}

// GetLengths returns the length of each of geneIDs, or NaN. The lengths are in the
// column "length", or else in the second of two.
func (s *Sheet) GetLengths(geneIDs []string) ([]float64, error) {
	candidates := s.rows[1:]
	column, err := s.FindColumn("length")
	if err != nil {
		if len(s.reader.Columns) != 2 {
			return nil, err
		}
		column = 1
		candidates = s.rows // The header, if there is one, matches no gene.
	}
	rows, err := s.findRows(candidates, "gene", geneIDs, column)
	if err != nil {
		return nil, err
	}
	lengths := slices.Repeat([]float64{math.NaN()}, len(geneIDs))
	for i, row := range rows {
		if row == nil {
			continue
		}
		var ok bool
		lengths[i], ok = s.ParseNumber(row.Field(column))
		if !ok {
			return nil, fmt.Errorf("%s: line %d, column %d: %q is not a length; give a plain number of bases",
				s.Path, row.Line, column+1, row.Field(column))
		}
	}
	return lengths, nil
}

// findRows returns the row of each of names, or nil. kind is "sample" or "gene".
// A name may have several rows if they agree in valueColumn.
func (s *Sheet) findRows(rows []tablefile.Row, kind string, names []string, valueColumn int) ([]*tablefile.Row, error) {
	keys := newKeyIndex(names)
	keyColumn, err := s.findKeyColumn(rows, kind, keys)
	if err != nil {
		return nil, err
	}
	found := make([]*tablefile.Row, len(names))
	for i, row := range rows {
		key := keys.findKey(row.Field(keyColumn))
		if key < 0 {
			continue
		}
		previous := found[key]
		if previous != nil && previous.Field(valueColumn) != row.Field(valueColumn) {
			return nil, s.reader.Errorf(row.Line, "%q has %q, but %q on line %d; keep one of the rows",
				names[key], row.Field(valueColumn), previous.Field(valueColumn), previous.Line)
		}
		found[key] = &rows[i]
	}
	for i, name := range names {
		found[i] = found[keys.exact[name]] // A repeated name shares one row.
	}
	return found, nil
}

// countKeys returns the number of distinct keys in each column of rows.
func (s *Sheet) countKeys(rows []tablefile.Row, keys *keyIndex) []int {
	counts := make([]int, len(s.reader.Columns))
	for column := range counts {
		matched := map[int]bool{}
		for _, row := range rows {
			if key := keys.findKey(row.Field(column)); key >= 0 {
				matched[key] = true
			}
		}
		counts[column] = len(matched)
	}
	return counts
}

// findKeyColumn returns the column of rows that holds the most keys. Of several that differ, one must be named kind.
func (s *Sheet) findKeyColumn(rows []tablefile.Row, kind string, keys *keyIndex) (int, error) {
	counts := s.countKeys(rows, keys)
	if slices.Max(counts) < len(keys.exact) && kind == "sample" {
		keys.allowRNames(rows)
		counts = s.countKeys(rows, keys)
	}
	maxCount := slices.Max(counts)
	if maxCount == 0 {
		return 0, fmt.Errorf("%s: no column holds the matrix's %s names, such as %q; "+
			"its first column has %q; use the matrix's identifiers", s.Path, kind, keys.names[0], s.rows[1].Field(0))
	}
	if named, err := s.FindColumn(kind); err == nil && counts[named] == maxCount {
		return named, nil
	}
	keyColumn := slices.Index(counts, maxCount)
	for other := keyColumn + 1; other < len(counts); other++ {
		differs := func(row tablefile.Row) bool { return row.Field(keyColumn) != row.Field(other) }
		if counts[other] == maxCount && slices.ContainsFunc(rows, differs) {
			return 0, fmt.Errorf("%s: columns %d and %d both hold %s names; name the right one %q",
				s.Path, keyColumn+1, other+1, kind, kind)
		}
	}
	return keyColumn, nil
}

// keyIndex finds the names that a sheet is looked up by.
type keyIndex struct {
	names []string
	// exact maps each name to its last index in names.
	exact map[string]int
	// variants maps a field of the sheet to the index of the name that R's make.names maps to the same text.
	variants map[string]int
}

func newKeyIndex(names []string) *keyIndex {
	keys := &keyIndex{names: names, exact: make(map[string]int, len(names)), variants: map[string]int{}}
	for i, name := range names {
		keys.exact[name] = i
	}
	return keys
}

// findKey returns the index of the name that field denotes, or -1.
func (k *keyIndex) findKey(field string) int {
	if index, found := k.exact[field]; found {
		return index
	}
	if index, found := k.variants[field]; found {
		return index
	}
	return -1
}

// allowRNames matches each name that rows lack to the one field that differs from it only by
// R's make.names, which read.table applies to a matrix's header but not to a sample sheet's rows.
func (k *keyIndex) allowRNames(rows []tablefile.Row) {
	fieldsByRName := map[string][]string{}
	for _, row := range rows {
		for _, field := range row.Fields {
			if rName := makeRName(field); !slices.Contains(fieldsByRName[rName], field) {
				fieldsByRName[rName] = append(fieldsByRName[rName], field)
			}
		}
	}
	nameCounts := map[string]int{}
	for name := range k.exact {
		nameCounts[makeRName(name)]++
	}
	for name, index := range k.exact {
		rName := makeRName(name)
		fields := fieldsByRName[rName]
		if len(fields) == 1 && nameCounts[rName] == 1 && (name == rName || fields[0] == rName) {
			k.variants[fields[0]] = index
		}
	}
}

// makeRName returns name as R's make.names converts it: 1-a becomes X1.a.
func makeRName(name string) string {
	startsWithDot := strings.HasPrefix(name, ".") && genefile.CountLeadingDigits(name[1:]) == 0
	if strings.IndexFunc(name, unicode.IsLetter) != 0 && !startsWithDot {
		name = "X" + name
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' {
			return r
		}
		return '.'
	}, name)
}
