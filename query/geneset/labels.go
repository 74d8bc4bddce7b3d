package geneset

import (
	"slices"
	"strings"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/format/genefile"
)

// extractLabels returns the symbols, synonyms and names of a GAF file, or nil for another format.
// getGeneID returns the gene of an index into f.Subjects, or "".
func extractLabels(f *annotation.File, getGeneID func(subject int) string) annotation.GeneLabels {
	if !slices.Equal(f.IDColumns, genefile.GAFIDColumns) {
		return nil
	}
	labels := annotation.GeneLabels{}
	for i, subject := range f.Subjects {
		id := getGeneID(i)
		if id == "" {
			continue
		}
		symbol := subject[1]
		name := subject[2]
		synonyms := subject[3]
		synonymList := slices.DeleteFunc(genefile.SplitNames(synonyms, "|"),
			func(other string) bool { return other == symbol || other == id })
		slices.Sort(synonymList)
		labels.Add(id, annotation.GeneLabel{Symbol: symbol, Synonyms: strings.Join(synonymList, genefile.LabelSeparator),
			Description: name})
	}
	return labels
}
