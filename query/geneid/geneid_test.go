package geneid_test

import (
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/query/geneid"
)

func Example() {
	geneIDs := []string{"AT2G37040", "AT5G13930"}
	symbols := [][]string{{"PAL1"}, {"CHS"}}
	resolver := geneid.New(geneIDs, "leaf.net", symbols)
	for _, name := range []string{"CHS", "at2g37040.1"} {
		gene, err := resolver.Resolve(name)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(geneIDs[gene])
	}
	// Output:
	// AT5G13930
	// AT2G37040
}

func TestResolvePrecedence(t *testing.T) {
	geneIDs := []string{"ABC1", "AT5G13930", "Abc1", "ENSG01.12", "F52C9.8", "T1.1", "T1.2", "x y"}
	symbols := [][]string{1: {"CHS"}, 3: {"ABC1", "TWIN"}, 4: {"TWIN"}, 5: {"tt4"}}
	synonyms := [][]string{0: {"CHS", "TWIN"}, 1: {"TT4", "TT4"}}
	resolver := geneid.New(geneIDs, "NET", symbols, synonyms)
	for name, expected := range map[string]string{
		"ABC1":             "ABC1",
		"Abc1":             "Abc1",
		"CHS":              "AT5G13930",
		"chs":              "AT5G13930",
		"TT4":              "AT5G13930",
		"Tt4":              "T1.1",
		" At5g13930\u00a0": "AT5G13930",
		"at5g13930.2":      "AT5G13930",
		"XY":               "x y",
		"ENSG01":           "ENSG01.12",
		"ENSG01.11":        "ENSG01.12",
		"abc1":             `that name is ambiguous: did you mean "ABC1" or "Abc1"?`,
		"TWIN":             `that name is ambiguous: did you mean "ENSG01.12" or "F52C9.8"?`,
		"T1":               `that name is ambiguous: did you mean "T1.1" or "T1.2"?`,
		"F52C9.1":          `did you mean "F52C9.8"?`,
		"":                 `its IDs look like "F52C9.8"`,
	} {
		gene, err := resolver.Resolve(name)
		if found, _ := resolver.Find(name); found != gene {
			t.Errorf("Find(%q) = %d, expected %d", name, found, gene)
		}
		if errors.Is(err, geneid.ErrUnknown) {
			if !strings.HasSuffix(err.Error(), "; "+expected) {
				t.Errorf("%q: error %q, expected %s", name, err, expected)
			}
		} else if geneIDs[gene] != expected {
			t.Errorf("%q resolves to %q, expected %s", name, geneIDs[gene], expected)
		}
	}
}

func TestResolveAllSymbolVariants(t *testing.T) {
	resolver := geneid.New([]string{"AT5G13930", "Cav1", "Dl", "H"}, "NET")
	for list, expected := range map[string][]int32{
		"Dl H dl":                  {2, 3, geneid.Missing},
		"Dl H Cav1 dl h At5g13930": {2, 3, 1, geneid.Missing, geneid.Missing, 0},
		"H Cav1 dl":                {3, 1, 2},
		"H Dl Cav1.2 AT5G13930.1":  {3, 2, geneid.Missing, 0},
		"H.1 Dl.1 Cav1.2":          {3, 2, 1},
	} {
		actual, _, err := resolver.ResolveAll(strings.Fields(list), "LIST")
		if err != nil || !slices.Equal(actual, expected) {
			t.Errorf("%q resolves to %v, %v; expected %v", list, actual, err, expected)
		}
	}
}

func TestResolveAllMessages(t *testing.T) {
	resolver := geneid.New([]string{"a", "b", "c"}, "NET")
	genes, note, err := resolver.ResolveAll([]string{"c", "none", "a", "C"}, "LIST")
	if err != nil || note == "" {
		t.Fatalf("note %q, error %v", note, err)
	}
	if actual := geneid.Distinct(genes); !slices.Equal(actual, []int32{0, 2}) {
		t.Errorf("Distinct() = %v, expected [0 2]", actual)
	}
	if expected := `2 of the 4 genes of LIST are not in NET, such as "none"`; note != expected {
		t.Errorf("note %q, expected %q", note, expected)
	}
	_, _, err = resolver.ResolveAll([]string{"none"}, "LIST")
	if expected := `NET has no gene of LIST, such as "none"; its IDs look like "b"`; err == nil || err.Error() != expected {
		t.Errorf("error %v, expected %q", err, expected)
	}
}
