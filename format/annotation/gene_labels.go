package annotation

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/corank/corank/internal/format/genefile"
	"github.com/corank/corank/internal/format/tablefile"
)

// GeneLabel names and describes one gene. Each field may be empty, or hold several values.
type GeneLabel struct {
	Symbol      string `json:"symbol,omitempty"`
	Synonyms    string `json:"synonyms,omitempty"`
	Description string `json:"description,omitempty"`
}

// GeneLabels maps gene IDs to the labels that matrices and networks store. It may have the IDs of further genes.
type GeneLabels map[string]GeneLabel

// Add merges label with any that the gene id has, so that the result does not depend on the order
// of calls. It ignores placeholders such as NA or a description that repeats id,
// and retains no reference to its arguments.
func (l GeneLabels) Add(id string, label GeneLabel) {
	merged := l[id]
	if label.Description == id {
		label.Description = ""
	}
	merged.Symbol = mergeLabel(merged.Symbol, label.Symbol)
	merged.Synonyms = mergeLabel(merged.Synonyms, label.Synonyms)
	merged.Description = mergeLabel(merged.Description, label.Description)
	if merged != (GeneLabel{}) {
		l[strings.Clone(id)] = merged
	}
}

// mergeLabel returns the union of the values of existing and added, as valid UTF-8 without control characters.
func mergeLabel(existing, added string) string {
	added = strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, added))
	switch {
	case added == "" || added == existing || tablefile.IsMissing(added):
		return existing
	case existing == "":
		return strings.Clone(added)
	}
	values := strings.Split(existing+genefile.LabelSeparator+added, genefile.LabelSeparator)
	slices.Sort(values)
	return strings.Join(slices.Compact(values), genefile.LabelSeparator)
}

// MergeLabels returns the union of sources, in which each field of a gene comes from the first source
// that has it. The result may be one of sources, and is nil if they are all empty.
func MergeLabels(sources ...GeneLabels) GeneLabels {
	sources = slices.DeleteFunc(slices.Clone(sources), func(source GeneLabels) bool { return len(source) == 0 })
	switch len(sources) {
	case 0:
		return nil
	case 1:
		return sources[0]
	}
	merged := GeneLabels{}
	for _, source := range sources {
		for id, label := range source {
			preferred := merged[id]
			merged[id] = GeneLabel{
				Symbol:      cmp.Or(preferred.Symbol, label.Symbol),
				Synonyms:    cmp.Or(preferred.Synonyms, label.Synonyms),
				Description: cmp.Or(preferred.Description, label.Description),
			}
		}
	}
	return merged
}
