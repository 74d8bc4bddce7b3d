package geneset

import (
	"cmp"
	"errors"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/format/genefile"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/query/geneid"
)

// isoformSuffixPattern matches the last suffix of a transcript or protein ID.
var isoformSuffixPattern = regexp.MustCompile(`(\.\d+|[._-][tTpPi]\d+|-[RP][A-Z]|\.p)$`)

// subjectMatcher matches the subjects of an annotation file to genes.
type subjectMatcher struct {
	source     *Source
	file       *annotation.File
	geneIDs    []string
	geneSource string
	resolver   *geneid.Resolver
}

// columnMatch is the result of matching by one ID column.
type columnMatch struct {
	column genefile.Column
	// geneOfSubject holds geneid.Missing for a subject that is no known gene.
	geneOfSubject []int32
	geneCount     int
}

func (m *subjectMatcher) isGene(id string) bool {
	_, found := m.resolver.Find(id)
	return found || m.source.Isoforms && m.findIsoformGene(id) != geneid.Missing
}

// findIsoformGene returns the gene whose ID is id without one or more isoform suffixes, or geneid.Missing.
func (m *subjectMatcher) findIsoformGene(id string) int32 {
	for {
		stem := isoformSuffixPattern.ReplaceAllString(id, "")
		if stem == id {
			return geneid.Missing
		}
		if gene, found := m.resolver.Find(stem); found {
			return gene
		}
		id = stem
	}
}

// listNames yields the names of a subject in column, an index in file.IDColumns.
func (m *subjectMatcher) listNames(subject []string, column int) iter.Seq[string] {
	if m.file.IDColumns[column].IsList {
		return strings.SplitSeq(subject[column], "|")
	}
	return slices.Values(subject[column : column+1])
}

// resolveNames returns the gene of each of names, which are distinct, or geneid.Missing.
func (m *subjectMatcher) resolveNames(names []string, withIsoforms bool) []int32 {
	genes, _, err := m.resolver.ResolveAll(names, m.file.Name)
	if err != nil { // No name resolves.
		genes = slices.Repeat([]int32{geneid.Missing}, len(names))
	}
	for i, gene := range genes {
		if gene == geneid.Missing && withIsoforms {
			genes[i] = m.findIsoformGene(names[i])
		}
	}
	return genes
}

// matchColumns matches each subject to the first gene that it names in columns, which index file.IDColumns.
func (m *subjectMatcher) matchColumns(withIsoforms bool, columns ...int) columnMatch {
	geneOfSubject := slices.Repeat([]int32{geneid.Missing}, len(m.file.Subjects))
	for _, column := range columns {
		var names []string
		nameIndexes := map[string]int{}
		for _, subject := range m.file.Subjects {
			for name := range m.listNames(subject, column) {
				if _, found := nameIndexes[name]; !found {
					nameIndexes[name] = len(names)
					names = append(names, name)
				}
			}
		}
		genes := m.resolveNames(names, withIsoforms)
		for i, subject := range m.file.Subjects {
			for name := range m.listNames(subject, column) {
				if geneOfSubject[i] == geneid.Missing {
					geneOfSubject[i] = genes[nameIndexes[name]]
				}
			}
		}
	}
	return columnMatch{m.file.IDColumns[columns[0]], geneOfSubject, len(geneid.Distinct(geneOfSubject))}
}

// isChanceMatch reports whether match has under 1% of the genes that it could have. IDs of another kind may match that few.
func (m *subjectMatcher) isChanceMatch(match columnMatch) bool {
	return match.geneCount == 0 || 100*match.geneCount < min(len(m.geneIDs), len(m.file.Subjects))
}

// agreesWith reports whether at least 90% of the subjects that other matches have the same gene in c.
func (c columnMatch) agreesWith(other columnMatch) bool {
	var matchedCount, equalCount int
	for subject, gene := range other.geneOfSubject {
		if gene == geneid.Missing {
			continue
		}
		matchedCount++
		if gene == c.geneOfSubject[subject] {
			equalCount++
		}
	}
	return 10*equalCount >= 9*matchedCount
}

// matchSubjects returns the gene of each of the file's subjects, or geneid.Missing.
// If the default ID column matches nothing and one other clearly does, it uses that one.
func (m *subjectMatcher) matchSubjects() ([]int32, error) {
	selected := m.matchColumns(m.source.Isoforms, m.file.SelectedColumns...)
	if 2*selected.geneCount > len(m.geneIDs) {
		return selected.geneOfSubject, nil // No other column can match twice as many.
	}
	matches := make([]columnMatch, len(m.file.IDColumns))
	for column := range matches {
		matches[column] = m.matchColumns(m.source.Isoforms, column)
	}
	slices.SortStableFunc(matches, func(a, b columnMatch) int { return cmp.Compare(b.geneCount, a.geneCount) })
	best := matches[0]
	hasBetterColumn := best.geneCount > 2*selected.geneCount && !m.isChanceMatch(best)
	isDefault := len(m.source.IDColumns) == 0
	hasRival := slices.ContainsFunc(matches[1:], func(other columnMatch) bool {
		return 2*other.geneCount > best.geneCount && !best.agreesWith(other)
	})
	switch {
	case !hasBetterColumn && m.isChanceMatch(selected):
		return nil, m.newMismatchError(selected, m.diagnoseMismatch())
	case !hasBetterColumn:
		return selected.geneOfSubject, nil
	case isDefault && m.isChanceMatch(selected) && !hasRival:
		m.source.Infof("%s: using the IDs of column %v, which match %d genes, because column %v matches %d",
			m.file.Name, best.column, best.geneCount, selected.column, selected.geneCount)
		return best.geneOfSubject, nil
	}
	advice := option.Errorf("column %v matches %d, so give {IDColumns %d}", best.column, best.geneCount, best.column.Number)
	if isDefault || m.isChanceMatch(selected) {
		return nil, m.newMismatchError(selected, advice)
	}
	m.source.Warnf("%s: only %d genes match; %v", m.file.Name, selected.geneCount, advice)
	return selected.geneOfSubject, nil
}

// matchSubjectsOrSymbols is matchSubjects, unless the symbols of m.source.Labels match over twice as many genes.
func (m *subjectMatcher) matchSubjectsOrSymbols() ([]int32, error) {
	geneOfSubject, err := m.matchSubjects()
	geneCount := len(geneid.Distinct(geneOfSubject))
	if len(m.source.Labels) == 0 || 2*geneCount >= len(m.geneIDs) {
		return geneOfSubject, err
	}
	m.resolver = geneid.NewLabelled(m.geneIDs, m.geneSource, m.source.Labels)
	bySymbol := m.matchColumns(m.source.Isoforms, m.file.SelectedColumns...)
	if bySymbol.geneCount <= 2*geneCount || m.isChanceMatch(bySymbol) {
		return geneOfSubject, err
	}
	m.source.Infof("%s: matching its genes by the symbols of %s", m.file.Name, m.geneSource)
	return bySymbol.geneOfSubject, nil
}

// diagnoseMismatch returns the remedy for a file in which no ID column matches.
func (m *subjectMatcher) diagnoseMismatch() error {
	if !m.source.Isoforms && !m.isChanceMatch(m.matchColumns(true, m.file.SelectedColumns...)) {
		return option.Errorf("to give genes the terms of their isoforms, add {Isoforms}")
	}
	termColumn := m.file.TermColumn
	if termColumn.Number > 0 && slices.ContainsFunc(m.file.Terms, func(term annotation.Term) bool { return m.isGene(term.ID) }) {
		return option.Errorf("column %v was read as the terms but has genes, so give {IDColumns %d} {TermColumn %d}",
			termColumn, termColumn.Number, m.file.IDColumns[m.file.SelectedColumns[0]].Number)
	}
	return errors.New("no column matches better, so convert the IDs, or check that the species is the same")
}

// newMismatchError returns the error for match, with an ID from each side.
func (m *subjectMatcher) newMismatchError(match columnMatch, advice error) error {
	subject := max(0, slices.Index(match.geneOfSubject, geneid.Missing))
	annotatedID := m.file.Subjects[subject][m.file.SelectedColumns[0]]
	geneID := ""
	if gene := m.findIsoformGene(annotatedID); gene != geneid.Missing {
		geneID = m.geneIDs[gene]
	} else if len(m.geneIDs) > 0 {
		geneID = m.geneIDs[len(m.geneIDs)/2]
	}
	return option.Errorf("%s: its IDs do not match those of %s: column %v has IDs such as %q and matches %d of the %d genes, "+
		"which have IDs such as %q; %w",
		m.file.Name, m.geneSource, match.column, annotatedID, match.geneCount, len(m.geneIDs), geneID, advice)
}
