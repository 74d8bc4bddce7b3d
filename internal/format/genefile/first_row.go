package genefile

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/corank/corank/internal/format/tablefile"
	"github.com/corank/corank/internal/numeric"
)

// This file adds the evidence of known genes and terms to the header detection of package tablefile.

var serialNumberPattern = regexp.MustCompile(`^\S*\d{4}\S*$`)

// isDataRow reports whether fields, the first row, has a gene or a term and so is not a header.
func (t *Table) isDataRow(fields []string) bool {
	row := tablefile.Row{Fields: fields}
	if isFeatureRow(row) || len(fields) > 1 && slices.ContainsFunc(fields, HasGOID) {
		return true
	}
	if row.Field(0) == "" || tablefile.IsGeneColumnName(fields[0]) {
		return false
	}
	// A word such as "set" may be both a column name and a gene.
	if t.isGene != nil && t.isGene(fields[0]) && !isPlainWord(fields[0]) {
		return true
	}
	if slices.ContainsFunc(fields, tablefile.IsGeneColumnName) {
		return false
	}
	return serialNumberPattern.MatchString(fields[0]) || t.isGene != nil && slices.ContainsFunc(fields, t.isGene)
}

// maxCaptionRows limits the rows that correctHeader discards above a header.
const maxCaptionRows = 3

// correctHeader selects a header that tablefile could not identify: one below
// captions that have the shape of rows, or one that only the known genes and terms reveal.
func (t *Table) correctHeader() {
	if t.FindGeneColumn() >= 0 || len(t.Head) == 0 {
		return
	}
	for index, row := range t.Head[:min(len(t.Head), maxCaptionRows+1)] {
		if t.isDataRow(row.Fields) {
			break
		}
		if len(t.Columns) > 1 && tablefile.IsGeneColumnName(row.Field(0)) && row.Field(1) != "" {
			t.DiscardRows(index+numeric.BoolToInt(t.HasHeader()), true)
			return
		}
	}
	if !t.HasHeader() && !t.IsHeaderCertain && t.isHeaderRow(t.Head[0], t.Head[1:]) {
		t.SetHeader(true)
	}
}

// isHeaderRow reports whether first, which isDataRow rejects, lacks the kind of ID that a column of body has.
func (t *Table) isHeaderRow(first tablefile.Row, body []tablefile.Row) bool {
	if len(body) == 0 || len(t.Columns) == 1 {
		return slices.Equal(first.Fields, []string{"x"}) // R gives a vector that column name.
	}
	if HasOnlyOrthogroups(body) {
		return true
	}
	for column, field := range first.Fields {
		_, isNumber := t.ParseNumber(field)
		isRepeated := slices.ContainsFunc(body, func(row tablefile.Row) bool { return row.Field(column) == field })
		if field != "" && (isNumber || isRepeated) {
			return false
		}
	}
	for column, field := range tablefile.TrimEmptyFields(first.Fields) {
		var goCount, geneCount, digitCount int
		for _, row := range body {
			value := row.Field(column)
			goCount += numeric.BoolToInt(HasGOID(value))
			geneCount += numeric.BoolToInt(t.isGene != nil && t.isGene(value))
			digitCount += numeric.BoolToInt(hasDigit(value))
		}
		if goCount > 0 && !tablefile.IsMissing(field) {
			return true
		}
		if isPlainWord(field) && geneCount > 0 && (digitCount == len(body) || geneCount == len(body)) {
			return true
		}
	}
	return false
}

func hasDigit(text string) bool { return strings.ContainsFunc(text, unicode.IsDigit) }

// isPlainWord reports whether text has lower-case letters and no digit, unlike most gene IDs.
func isPlainWord(text string) bool {
	return !hasDigit(text) && strings.ContainsFunc(text, unicode.IsLower)
}
