package annotation

import (
	"fmt"
	"strings"

	"github.com/corank/corank/internal/format/genefile"
	"github.com/corank/corank/internal/format/tablefile"
)

func (b *fileBuilder) addGAFRow(row tablefile.Row) error {
	if genefile.IsDisabledRow(row) {
		return nil
	}
	if len(row.Fields) < genefile.GAFMinFieldCount {
		return fmt.Errorf("a GAF line has %d to 17 tab-separated fields, and this has %d; is the file truncated?",
			genefile.GAFMinFieldCount, len(row.Fields))
	}
	if !genefile.IsOntologyID(row.Fields[genefile.GAFTerm]) {
		return fmt.Errorf("column %d is %q, where GAF has a term such as GO:0008150", genefile.GAFTerm+1,
			row.Fields[genefile.GAFTerm])
	}
	b.file.Rows = append(b.file.Rows, Row{
		Subject:  b.internSubject(b.getIDFields(row)...),
		Term:     b.internTerm(row.Fields[genefile.GAFTerm], "", genefile.NormalizeNamespace(row.Fields[genefile.GAFAspect])),
		Evidence: b.internEvidence(row.Fields[genefile.GAFEvidence]),
		Negated:  genefile.HasNotQualifier(row.Fields[genefile.GAFQualifiers]),
	})
	return nil
}

// Zero-based field indexes that GPAD 1 and GPAD 2 share. GPAD 1 starts with the
// database, the ID and the qualifiers; GPAD 2 with "database:ID", the negation and the relation.
const (
	gpadTerm       = 3
	gpadEvidence   = 5
	gpadProperties = 11
)

func isGPADRow(row tablefile.Row) bool {
	return genefile.IsOntologyID(row.Field(gpadTerm)) && strings.HasPrefix(row.Field(gpadEvidence), "ECO:")
}

func (b *fileBuilder) addGPADRow(row tablefile.Row) error {
	if genefile.IsDisabledRow(row) {
		return nil
	}
	if !isGPADRow(row) {
		return fmt.Errorf("a GPAD line has a term in column %d and an ECO ID in column %d, and this has %q and %q",
			gpadTerm+1, gpadEvidence+1, row.Field(gpadTerm), row.Field(gpadEvidence))
	}
	names := row.Fields[1]
	qualifiers := row.Fields[2]
	if _, localID, isVersion2 := strings.Cut(row.Fields[0], ":"); isVersion2 {
		names = localID + "|" + row.Fields[0]
		qualifiers = row.Fields[1]
	}
	evidence := row.Fields[gpadEvidence]
	for property := range strings.SplitSeq(row.Field(gpadProperties), "|") {
		if code, found := strings.CutPrefix(property, "go_evidence="); found {
			evidence = code
		}
	}
	b.file.Rows = append(b.file.Rows, Row{
		Subject:  b.internSubject(names),
		Term:     b.internTerm(row.Fields[gpadTerm], "", ""),
		Evidence: b.internEvidence(evidence),
		Negated:  genefile.HasNotQualifier(qualifiers),
	})
	return nil
}
