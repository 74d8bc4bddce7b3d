package genefile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/corank/corank/internal/format/tablefile"
)

var (
	// orthogroupPattern matches the start of a row of OrthoFinder's Orthogroups.tsv, Orthogroups.txt or N0.tsv.
	orthogroupPattern = regexp.MustCompile(`^(N\d+\.H)?OG\d{7}($|:)`)
	// orthogroupMetadataPattern matches the orthogroup and gene tree node that precede the genes in N0.tsv.
	orthogroupMetadataPattern = regexp.MustCompile(`^(OG\d{7}|n\d+|-)$`)
)

// HasOnlyOrthogroups reports whether each of rows is an orthogroup, followed by lists of its genes.
func HasOnlyOrthogroups(rows []tablefile.Row) bool {
	return !slices.ContainsFunc(rows, func(row tablefile.Row) bool { return !orthogroupPattern.MatchString(row.Field(0)) })
}

// ParseOrthogroup returns the orthogroup of row, and its genes from all species.
func ParseOrthogroup(row tablefile.Row) (group string, geneIDs []string) {
	words := strings.FieldsFunc(strings.Join(row.Fields, " "), func(r rune) bool { return r == ',' || r == ' ' })
	if len(words) == 0 {
		return "", nil
	}
	return strings.TrimSuffix(words[0], ":"), slices.DeleteFunc(words[1:], orthogroupMetadataPattern.MatchString)
}
