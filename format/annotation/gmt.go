package annotation

import (
	"errors"
	"fmt"
	"strings"

	"github.com/corank/corank/internal/format/tablefile"
)

// addGMTRow adds a gene set: its ID, its description and its genes.
func (b *fileBuilder) addGMTRow(row tablefile.Row) error {
	if len(row.Fields) < 2 || row.Fields[0] == "" {
		return errors.New("a GMT line has a name, a description and genes, separated by tabs")
	}
	id := row.Fields[0]
	if _, isDuplicate := b.termIndexes[id]; isDuplicate {
		return fmt.Errorf("the set %q has a line already; rename or remove one of the two", id)
	}
	description := row.Fields[1]
	if strings.HasPrefix(description, "http") || tablefile.IsMissing(description) {
		description = ""
	}
	term := b.internTerm(id, description, "")
	for _, geneID := range row.Fields[2:] {
		if geneID != "" {
			b.file.Rows = append(b.file.Rows, Row{Subject: b.internSubject(geneID), Term: term})
		}
	}
	return nil
}
