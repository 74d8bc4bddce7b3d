package genelabel_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/corank/corank/internal/query/genelabel"
	"github.com/corank/corank/internal/testutil"
)

func TestLoadLabels(t *testing.T) {
	path := testutil.WriteFile(t, "labels", "gene\tsynonyms\tsymbol\nat1g01010.1\tTT4|X\tCHS\nAT1G01020\tX\tPAL\nother\t\tCHS\n")
	geneIDs := []string{"AT1G01010", "AT1G01020", "AT1G01030"}
	labels := testutil.Must(genelabel.Load(t.Context(), path, geneIDs, "NET"))
	if actual := labels.Name(geneIDs[0]) + " " + labels.Name(geneIDs[2]); actual != "CHS AT1G01030" {
		t.Errorf("names %s, expected CHS AT1G01030", actual)
	}
	genes, _, err := labels.Resolver.ResolveAll([]string{"PAL", "tt4", "X"}, "LIST")
	if err != nil || fmt.Sprint(genes) != "[1 0 -1]" {
		t.Errorf("genes %v, %v; expected [1 0 -1]", genes, err)
	}
	_, err = genelabel.Load(t.Context(), path, []string{"YAL001C"}, "NET")
	if message := fmt.Sprint(err); !strings.Contains(message, "at1g01010.1") || !strings.Contains(message, "YAL001C") {
		t.Errorf("error %v, expected an ID from each side", err)
	}
}
