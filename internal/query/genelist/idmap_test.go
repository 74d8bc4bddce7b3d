package genelist

import (
	"fmt"
	"strings"
	"testing"

	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/testutil"
)

func TestLoadIDMap(t *testing.T) {
	isProbe := func(id string) bool { return strings.HasPrefix(id, "p") }
	for content, expected := range map[string]string{
		"p1\tg1\np2\tg2\np2\tg3\np2\tg2\np3\tNA\nother\tg4\n": "map[p1:g1]",
		"g1\tp1\n": `its second column, such as "p1", but none of its first, such as "g1"; swap`,
		"x1\tg1\n": `its first column has IDs such as "x1"`,
		"p1\np2\n": "has one column",
	} {
		actual, err := loadIDMap(t.Context(), testutil.WriteFile(t, "map", content), event.Listener{}, isProbe)
		if !strings.Contains(fmt.Sprint(actual, err), expected) {
			t.Errorf("%q gives %v, %v; expected %s", content, actual, err, expected)
		}
	}
}
