package genefile

import (
	"strings"

	"github.com/corank/corank/internal/format/tablefile"
)

// Zero-based field indexes of a GAF row.
const (
	GAFID         = 1
	GAFSymbol     = 2
	GAFQualifiers = 3
	GAFTerm       = 4
	GAFEvidence   = 6
	GAFAspect     = 8
	GAFName       = 9
	GAFSynonyms   = 10
)

// GAFMinFieldCount includes the last field that GAF requires.
const GAFMinFieldCount = 15

// IsGAFRow reports whether row has a term and an aspect in the fields where GAF has them.
func IsGAFRow(row tablefile.Row) bool {
	return IsOntologyID(row.Field(GAFTerm)) && len(row.Field(GAFAspect)) == 1
}

// IsDisabledRow reports whether row is a GAF or GPAD row that was commented out, and so has the fields of a row.
func IsDisabledRow(row tablefile.Row) bool { return strings.HasPrefix(row.Field(0), "!") }

// GAFIDColumns are the columns of a GAF file that may identify a gene.
var GAFIDColumns = []Column{
	{Number: GAFID + 1, Name: "id"},
	{Number: GAFSymbol + 1, Name: "symbol"},
	{Number: GAFName + 1, Name: "name"},
	{Number: GAFSynonyms + 1, Name: "synonym", IsList: true},
}
