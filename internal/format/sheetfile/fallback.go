package sheetfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// WithFallback returns s, extended by those columns of the matrix's own table that s lacks.
// If either is nil, it returns the other.
func (s *Sheet) WithFallback(table *Sheet) *Sheet {
	if s == nil {
		return table
	}
	if table == nil {
		return s
	}
	extended := *s
	extended.fallback = table
	return &extended
}

// GetSource returns the fallback of s if only that has column, and otherwise s.
func (s *Sheet) GetSource(column string) *Sheet {
	if s.fallback != nil && !s.HasColumn(column) && s.fallback.HasColumn(column) {
		return s.fallback
	}
	return s
}

// HasColumn reports whether s itself, without its fallback, has at least one column with that name or number.
func (s *Sheet) HasColumn(column string) bool {
	_, err := s.FindColumn(column)
	return err == nil || slices.ContainsFunc(s.reader.ColumnNames(), func(name string) bool { return strings.EqualFold(name, column) })
}

// ResolveSums returns the sheet to read column from, for samples that are the keys of summedCells, and
// reports whether its rows are those sums rather than their cells. They are if s matches no cell.
func (s *Sheet) ResolveSums(column string, summedCells map[string][]string) (source *Sheet, hasSumRows bool) {
	if summedCells == nil {
		return s, false
	}
	cells := slices.Concat(slices.Collect(maps.Values(summedCells))...)
	if s.MatchesAny(cells) {
		return s, false
	}
	source = s.GetSource(column)
	if source != s && !s.MatchesAny(slices.Collect(maps.Keys(summedCells))) {
		return s, true // The lookup reports that s matches nothing.
	}
	return source, source == s
}

// MatchesAny reports whether s has a row for at least one of samples.
func (s *Sheet) MatchesAny(samples []string) bool {
	if s.embedded != nil {
		return true
	}
	keys := newKeyIndex(samples)
	keys.allowRNames(s.rows)
	return slices.Max(s.countKeys(s.rows, keys)) > 0
}

// getFallbackValues is GetValues for a column that only s.fallback has. As for a column of s, each
// of samples requires a row in s, so that a sheet with misspelled names is not ignored.
func (s *Sheet) getFallbackValues(column string, samples []string) ([]string, error) {
	isListed, err := s.FindSamples(samples)
	if err != nil {
		return nil, err
	}
	if index := slices.Index(isListed, false); index >= 0 {
		return nil, s.newMissingRowError(samples[index])
	}
	return s.fallback.GetValues(column, samples)
}

func (s *Sheet) newMissingRowError(sample string) error {
	return fmt.Errorf("%s: has no row for sample %q; add one with that exact identifier", s.Path, sample)
}
