package geneid

import (
	"strings"
	"sync"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/format/genefile"
)

// NewLabelled is New with the symbols and then the synonyms of labels, which may be nil, as the aliases.
func NewLabelled(geneIDs []string, source string, labels annotation.GeneLabels) *Resolver {
	if len(labels) == 0 {
		return New(geneIDs, source)
	}
	getIndex := sync.OnceValue(func() *nameIndex {
		symbols := make([][]string, len(geneIDs))
		synonyms := make([][]string, len(geneIDs))
		for gene, id := range geneIDs {
			label := labels[id]
			symbols[gene] = strings.Split(label.Symbol, genefile.LabelSeparator)
			synonyms[gene] = strings.Split(label.Synonyms, genefile.LabelSeparator)
		}
		return newNameIndex(geneIDs, [][][]string{symbols, synonyms})
	})
	return &Resolver{IDs: geneIDs, source: source, getIndex: getIndex}
}
