package annotation

import (
	"github.com/corank/corank/internal/format/genefile"
	"github.com/corank/corank/internal/format/tablefile"
)

func (b *fileBuilder) addOrthogroupRow(row tablefile.Row) error {
	group, geneIDs := genefile.ParseOrthogroup(row)
	for _, geneID := range geneIDs {
		b.file.Rows = append(b.file.Rows, Row{Subject: b.internSubject(geneID), Term: b.internTerm(group, "", "")})
	}
	return nil
}
