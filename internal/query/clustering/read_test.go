package clustering

import (
	"fmt"
	"strings"
	"testing"

	"github.com/corank/corank/internal/testutil"
)

func TestLoadUnassignedGenes(t *testing.T) {
	options := LoadOptions{GeneIDs: strings.Fields("g1 g2 g3 g4 g5 g6"), Source: "NET"}
	for clusters, expected := range map[string]string{
		"0 0 1 1 2 0":                        "[0 0 1 1 2 0] []",
		"0 0 1 1 -1":                         "[1 1 2 2 0 0] [-1 0 1]",
		"1.0 NA -1 2.0":                      "[1 0 0 2 0 0] []",
		"M10 grey Not.Correlated M2 noise -": "[2 0 0 1 0 0] [0 M2 M10]",
		"0 0 1 1 2":                          "number the clusters from 1, and otherwise replace 0 by NA",
		"1 １ 2 ２ －１":                         "[1 1 2 2 0 0] []",
		"1 1 2 2 3":                          "[1 1 2 2 3 0] []",
		"NA NA 1 1 2":                        "[0 0 1 1 2 0] []",
		"1 1 1 1 1 1 1":                      `line 8: NET has no gene "g7"`,
	} {
		content := "gene\tcluster\n"
		for i, name := range strings.Fields(clusters) {
			content += fmt.Sprintf("g%d\t%s\n", i+1, name)
		}
		partition, err := Load(t.Context(), testutil.WriteFile(t, "clusters", content), options)
		actual := fmt.Sprint(err)
		if err == nil {
			actual = fmt.Sprint(partition.Labels, partition.Names)
		}
		if !strings.Contains(actual, expected) {
			t.Errorf("%q gives %s, expected %s", clusters, actual, expected)
		}
	}
}
