package annotation

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/corank/corank/internal/format/tablefile"
)

var binCodePattern = regexp.MustCompile(`^\d+(\.\d+)*$`)

func isMapManHeader(firstField string) bool {
	return strings.EqualFold(trimSingleQuotes(firstField), "bincode")
}

// addMapManRow adds a bin's code and name, and its gene unless the row only defines the bin.
func (b *fileBuilder) addMapManRow(row tablefile.Row) error {
	code := trimSingleQuotes(row.Field(0))
	switch {
	case isMapManHeader(code):
		return nil
	case len(row.Fields) < 2:
		return errors.New("a MapMan line has BINCODE, NAME and IDENTIFIER")
	case !binCodePattern.MatchString(code):
		return fmt.Errorf("column 1 is %q, where MapMan has a bin such as 1.2.3", code)
	}
	name := b.binNames[code]
	retainMin(&name, trimSingleQuotes(row.Fields[1]))
	b.binNames[strings.Clone(code)] = name
	if geneID := trimSingleQuotes(row.Field(2)); geneID != "" {
		b.file.Rows = append(b.file.Rows, Row{Subject: b.internSubject(geneID), Term: b.internTerm(code, name, "")})
	}
	return nil
}

func trimSingleQuotes(field string) string {
	if len(field) >= 2 && field[0] == '\'' && field[len(field)-1] == '\'' {
		return strings.TrimSpace(field[1 : len(field)-1])
	}
	return field
}

// buildBinHierarchy makes bin 1.2.3 a child of 1.2, and that a child of 1,
// whether or not binNames, which maps codes to names, defines those.
func buildBinHierarchy(binNames map[string]string) *Ontology {
	hierarchy := &Ontology{TermIndexes: map[string]int32{}}
	for _, code := range slices.Sorted(maps.Keys(binNames)) {
		name := strings.ToLower(binNames[code])
		isUnassigned := strings.HasPrefix(name, "not assigned") || strings.HasPrefix(name, "no mercator4 annotation")
		levels := strings.Split(code, ".")
		var parents []int32
		for depth := range levels {
			id := strings.Join(levels[:depth+1], ".")
			index := hierarchy.addTerm(Term{ID: id, Name: binNames[id], Parents: parents, Unassigned: isUnassigned})
			parents = []int32{index}
		}
	}
	return hierarchy
}
