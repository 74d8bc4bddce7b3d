package query_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
)

func TestReadGuidesDuplicates(t *testing.T) {
	guides := testutil.Must(query.ReadGuides(t.Context(), testutil.WriteFile(t, "list", "CHS\twax\nPAL1\tlignin\nCHS\twax\n")))
	if actual := fmt.Sprint(guides.List); actual != "[{CHS wax} {PAL1 lignin}]" {
		t.Errorf("guides %s, expected each gene once", actual)
	}
	_, err := query.ReadGuides(t.Context(), testutil.WriteFile(t, "list", "gene\tgroup\ng1\twax\ng2\twax\ng1\tlignin\n"))
	if expected := `line 4: "g1" is in both "wax" and "lignin"`; !strings.Contains(fmt.Sprint(err), expected) {
		t.Errorf("error %v, expected %s", err, expected)
	}
}
