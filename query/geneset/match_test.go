package geneset

import (
	"fmt"
	"strings"
	"testing"

	"github.com/corank/corank/internal/testutil"
)

func TestLoadSelectsIDColumn(t *testing.T) {
	const geneCount = 300
	var geneIDs []string
	for gene := range geneCount {
		geneIDs = append(geneIDs, fmt.Sprintf("g%03d", gene))
	}
	unknownID := func(gene int) string { return fmt.Sprint("x", gene) }
	knownID := func(gene int) string { return geneIDs[gene] }
	partlyKnownID := func(gene int) string { return geneIDs[gene] + strings.Repeat("x", gene/30) }
	otherGeneID := func(gene int) string { return geneIDs[(gene+1)%geneCount] }
	versionedID := func(gene int) string { return geneIDs[gene] + ".1" }
	isoformID := func(gene int) string { return geneIDs[gene] + "_i1.p1" }
	type idColumns [3]func(gene int) string
	for _, test := range []struct {
		name    string
		columns idColumns
		source  Source
		// annotatedCount is 0 if expected is in the error rather than the log.
		annotatedCount int
		expected       string
	}{
		{"one other column", idColumns{unknownID, knownID, unknownID}, Source{}, 300, "using the IDs of column 3"},
		{"agreeing columns", idColumns{unknownID, knownID, versionedID}, Source{}, 300, "using the IDs of column 3"},
		{"disagreeing columns", idColumns{unknownID, knownID, otherGeneID}, Source{}, 0, "give IDColumns=3"},
		{"partial match", idColumns{partlyKnownID, knownID, unknownID}, Source{}, 0, "give IDColumns=3"},
		{"advised column", idColumns{partlyKnownID, knownID, otherGeneID}, Source{IDColumns: []string{"3"}}, 300, "used 300"},
		{"worse column", idColumns{partlyKnownID, knownID, unknownID}, Source{IDColumns: []string{"1"}}, 30, "give IDColumns=3"},
		{"isoforms", idColumns{isoformID, unknownID, unknownID}, Source{}, 0, `"g000"; to give genes the terms of their isoforms`},
		{"advised isoforms", idColumns{isoformID, unknownID, unknownID}, Source{Isoforms: true}, 300, "used 300"},
		{"no match", idColumns{unknownID, unknownID, unknownID}, Source{Isoforms: true}, 0, `"x0"`},
	} {
		var content strings.Builder
		content.WriteString("gene\tterm\tstable\tortholog\n")
		for gene := range geneCount {
			fmt.Fprintf(&content, "%s\tcold\t%s\t%s\n", test.columns[0](gene), test.columns[1](gene), test.columns[2](gene))
		}
		var log testutil.Log
		test.source.Annotation = testutil.WriteFile(t, "terms.tsv", content.String())
		test.source.Logger = log.Logger()
		sets, _, err := Load(t.Context(), test.source, geneIDs, "NET")
		annotatedCount := 0
		if err == nil {
			annotatedCount = len(sets.Annotated())
		}
		if messages := fmt.Sprint(log.String(), err); annotatedCount != test.annotatedCount || !strings.Contains(messages, test.expected) {
			t.Errorf("%s: %d genes and %q, expected %d and %q", test.name, annotatedCount, messages, test.annotatedCount, test.expected)
		}
	}
}
