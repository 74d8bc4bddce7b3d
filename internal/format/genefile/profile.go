package genefile

import (
	"math"
	"slices"
	"strings"
	"unicode"
)

// ColumnProfile summarises the sampled values of one column. Every count other
// than valueCount is a count of distinct values. Missing values are not counted.
type ColumnProfile struct {
	ValueCount    int
	DistinctCount int

	integerCount   int
	fractionCount  int // numbers that are not integers
	phraseCount    int // values that contain a space
	accessionCount int // single words that have both a letter and a digit
	GoCount        int // values that contain a GO ID
	EvidenceCount  int
	NamespaceCount int
	geneCount      int // known genes, alone or in lists
	HasGeneLists   bool
}

// hasRepeats reports whether some value occurs in two rows.
func (p *ColumnProfile) hasRepeats() bool { return p.DistinctCount < p.ValueCount }

// IsMajority reports whether count, one of the fields of p, is at least half of the distinct values.
func (p *ColumnProfile) IsMajority(count int) bool { return count > 0 && 2*count >= p.DistinctCount }

// GetProfile returns the profile of column, computing it on first use.
func (t *Table) GetProfile(column int) *ColumnProfile {
	if profile := t.profiles[column]; profile != nil {
		return profile
	}
	profile := &ColumnProfile{}
	t.profiles[column] = profile
	values := map[string]bool{}
	genes := map[string]bool{}
	for _, row := range t.Sample {
		value := row.Field(column)
		if isPlaceholder(value) {
			continue
		}
		profile.ValueCount++
		if values[value] {
			continue
		}
		values[value] = true
		t.countValue(profile, value)
		geneIDs := t.SplitKnownGenes(value)
		for _, id := range geneIDs {
			genes[id] = true
		}
		profile.HasGeneLists = profile.HasGeneLists || len(geneIDs) > 0 && geneIDs[0] != value
	}
	profile.DistinctCount = len(values)
	profile.geneCount = len(genes)
	return profile
}

// countValue adds one distinct value to the counts of profile.
func (t *Table) countValue(profile *ColumnProfile, value string) {
	number, isNumber := t.ParseNumber(value)
	switch {
	case isNumber && number == math.Trunc(number):
		profile.integerCount++
	case isNumber:
		profile.fractionCount++
	case strings.Contains(value, " "):
		profile.phraseCount++
	case strings.ContainsFunc(value, unicode.IsDigit) && strings.ContainsFunc(value, unicode.IsLetter):
		profile.accessionCount++
	}
	switch {
	case HasGOID(value):
		profile.GoCount++
	case isEvidenceCode(value):
		profile.EvidenceCount++
	case slices.Contains([]string{"BP", "MF", "CC"}, NormalizeNamespace(value)):
		profile.NamespaceCount++
	}
}

// SplitKnownGenes returns the known genes that field is, or lists.
func (t *Table) SplitKnownGenes(field string) []string {
	switch {
	case t.isGene == nil:
		return nil
	case t.isGene(field):
		return []string{field}
	case !strings.ContainsAny(field, ",;|/ ") || HasGOID(field):
		return nil
	}
	var words []string
	for word := range strings.FieldsSeq(strings.Join(SplitGeneList(field), " ")) {
		if t.isGene(word) {
			words = append(words, word)
		} else {
			words = append(words, strings.Split(word, "/")...) // clusterProfiler's separator also occurs in symbols.
		}
	}
	isLowerCaseWord := func(word string) bool {
		return !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLower(r) }) && !t.isGene(word)
	}
	if strings.Contains(field, " ") && slices.ContainsFunc(words, isLowerCaseWord) {
		return nil // A description that mentions a gene is not a list.
	}
	return slices.DeleteFunc(words, func(word string) bool { return !t.isGene(word) })
}

// FindColumns returns the columns whose profile satisfies accept, other than excluded and the row numbers.
func (t *Table) FindColumns(accept func(*ColumnProfile) bool, excluded ...int) (columns []int) {
	for column := t.FirstColumn; column < t.ColumnCount; column++ {
		isRowIndex := column < len(t.Columns) && t.Columns[column].IsRowIndex
		if !isRowIndex && !slices.Contains(excluded, column) && accept(t.GetProfile(column)) {
			columns = append(columns, column)
		}
	}
	return columns
}

// FindDefaultGeneColumn returns the column of gene IDs without regard to the
// known genes: the one with a conventional name, or else the first, unless that
// holds categories, descriptions or numbers and another holds accessions.
func (t *Table) FindDefaultGeneColumn() int {
	if column := t.findNamedGeneColumn(); column >= 0 {
		return column
	}
	first := t.GetProfile(t.FirstColumn)
	if first.IsMajority(first.accessionCount) {
		return t.FirstColumn
	}
	isDescriptive := first.IsMajority(first.phraseCount) || first.IsMajority(first.fractionCount)
	accessionColumns := t.FindColumns(func(other *ColumnProfile) bool {
		isMoreSpecific := other.DistinctCount > first.DistinctCount && first.integerCount == 0
		return other.IsMajority(other.accessionCount) && other.GoCount == 0 && (isDescriptive || isMoreSpecific)
	}, t.FirstColumn)
	if accessionColumns != nil {
		return accessionColumns[0]
	}
	return t.FirstColumn
}

// DetectGeneColumn returns the default column of gene IDs, unless another has over twice as many known genes.
func (t *Table) DetectGeneColumn() int {
	best := t.FindDefaultGeneColumn()
	if t.isGene == nil {
		return best
	}
	threshold := 2 * t.GetProfile(best).geneCount
	for column := range t.ColumnCount {
		if geneCount := t.GetProfile(column).geneCount; geneCount > threshold {
			best = column
			threshold = geneCount
		}
	}
	return best
}

// FindCategoryColumns returns the columns, other than excluded, that could
// assign genes to groups: the only one that has values, or else those in which
// values repeat and are not measurements.
func (t *Table) FindCategoryColumns(excluded ...int) []int {
	filled := t.FindColumns(func(p *ColumnProfile) bool { return p.ValueCount > 0 }, excluded...)
	if len(filled) == 1 {
		return filled
	}
	repeating := t.FindColumns(func(p *ColumnProfile) bool { return p.hasRepeats() && p.fractionCount == 0 }, excluded...)
	// Symbols repeat occasionally, whereas the average group has several genes.
	grouping := slices.DeleteFunc(slices.Clone(repeating), func(column int) bool {
		profile := t.GetProfile(column)
		return 2*profile.DistinctCount > profile.ValueCount
	})
	if len(grouping) > 0 {
		return grouping
	}
	return repeating
}
