package genefile

import (
	"regexp"
	"slices"
	"testing"

	"github.com/corank/corank/internal/testutil"
)

// isTestGene accepts the IDs g0 to g9.
var isTestGene = regexp.MustCompile(`^g\d$`).MatchString

func FuzzReaders(f *testing.F) {
	for content := range labelCases {
		f.Add(content)
	}
	f.Add(">g1\nACGT\n")
	f.Fuzz(func(t *testing.T, content string) {
		ctx := t.Context()
		path := testutil.WriteFile(t, "input", content)
		for kind := range valueColumnNames {
			list, err := ReadList(ctx, path, ListOptions{Kind: kind, IsGene: isTestGene})
			if err == nil && slices.ContainsFunc(list.Rows, func(row ListRow) bool { return row.ID == "" }) {
				t.Errorf("a %q list has an empty ID", kind)
			}
		}
		_, _ = ReadLabels(ctx, path, isTestGene)
		_, _ = ReadOrthologs(ctx, path, isTestGene)
		_ = ReadFASTA(ctx, path, func(string) {}, func([]Bases) {})
	})
}
