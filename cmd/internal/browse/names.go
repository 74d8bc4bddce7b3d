package browse

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/query/genelabel"
	"github.com/corank/corank/internal/query/genelist"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneid"
)

// labelIndex holds the symbols and descriptions of genes.
type labelIndex struct {
	geneIDs []string
	// columns has a text for each gene. symbolColumn indexes that of the symbols, or is -1.
	columns      table.Batch
	symbolColumn int
	// byID has the synonyms and descriptions, also where columns lacks them.
	byID annotation.GeneLabels
}

func newLabelIndex(genes []string, labels *genelabel.Labels) *labelIndex {
	n := &labelIndex{geneIDs: genes, columns: labels.AddTo(table.Batch{{Name: "gene", Values: table.Texts(genes)}})[1:]}
	for i := range n.columns {
		n.columns[i].Name = strings.TrimPrefix(n.columns[i].Name, "gene_")
	}
	n.symbolColumn = -1
	if labels != nil {
		n.symbolColumn = labels.SymbolColumn
		n.byID = labels.ByID
	}
	return n
}

func (n *labelIndex) getText(column int, gene int32) string {
	text, _ := n.columns[column].Cell(int(gene)).(string)
	return text
}

// getSymbols returns the symbols of gene, joined by "; ".
func (n *labelIndex) getSymbols(gene int32) string {
	if n.symbolColumn < 0 {
		return ""
	}
	return n.getText(n.symbolColumn, gene)
}

// getNodeLabel returns the first symbol of gene, or else its ID.
func (n *labelIndex) getNodeLabel(gene int32) string {
	name, _, _ := strings.Cut(n.getSymbols(gene), "; ")
	return cmp.Or(name, n.geneIDs[gene])
}

// getAttributes returns the non-empty labels of gene, except its symbols.
func (n *labelIndex) getAttributes(gene int32) (attributes []Fact) {
	for i, column := range n.columns {
		if text := n.getText(i, gene); i != n.symbolColumn && text != "" {
			attributes = append(attributes, Fact{column.Name, text})
		}
	}
	synonyms := n.getSynonyms(gene)
	isListed := slices.ContainsFunc(attributes, func(fact Fact) bool { return fact.Value == synonyms })
	if synonyms != "" && synonyms != n.getSymbols(gene) && !isListed {
		attributes = append(attributes, Fact{"synonyms", synonyms})
	}
	return attributes
}

// getSynonyms returns the synonyms of gene, joined by "; ".
func (n *labelIndex) getSynonyms(gene int32) string { return n.byID[n.geneIDs[gene]].Synonyms }

// getDescription joins the attributes of gene, with the synonyms only if it has no other.
func (n *labelIndex) getDescription(gene int32) string {
	var texts []string
	for _, fact := range n.getAttributes(gene) {
		texts = append(texts, fact.Value)
	}
	if synonyms := n.getSynonyms(gene); len(texts) > 1 {
		texts = slices.DeleteFunc(texts, func(text string) bool { return text == synonyms })
	}
	return strings.Join(texts, "; ")
}

// colorClasses assigns categories to at most MaxClasses legend classes.
type colorClasses struct {
	names           []string
	classByCategory map[string]int
}

// newColorClasses ranks the distinct categories by frequency. If there are more than
// MaxClasses, the rarest share a last class called overflowName.
func newColorClasses(categories []string, overflowName string) colorClasses {
	counts := map[string]int{}
	for _, category := range categories {
		counts[category]++
	}
	c := colorClasses{classByCategory: map[string]int{}}
	c.names = slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for i, name := range c.names {
		c.classByCategory[name] = min(i, MaxClasses-1)
	}
	if len(c.names) > MaxClasses {
		c.names = append(c.names[:MaxClasses-1], overflowName)
	}
	return c
}

// phenotypeIndex holds each gene's phenotypes.
type phenotypeIndex struct {
	colorClasses
	phenotypesByGene map[int32][]string
}

func newPhenotypeIndex(view *query.View, listed *genelist.Phenotypes, listener event.Listener) (*phenotypeIndex, error) {
	p := &phenotypeIndex{phenotypesByGene: map[int32][]string{}}
	if listed == nil {
		return p, nil
	}
	genes, note, err := view.IDs().ResolveAll(listed.GeneIDs, listed.Name)
	if err != nil {
		return nil, err
	}
	listener.Info(note)
	var categories []string
	for i, gene := range genes {
		if category := listed.Values[i]; gene != geneid.Missing && !slices.Contains(p.phenotypesByGene[gene], category) {
			p.phenotypesByGene[gene] = append(p.phenotypesByGene[gene], category)
			categories = append(categories, category)
		}
	}
	p.colorClasses = newColorClasses(categories, "other phenotypes")
	for _, categories := range p.phenotypesByGene {
		slices.SortFunc(categories, func(a, b string) int { return cmp.Or(p.classByCategory[a]-p.classByCategory[b], cmp.Compare(a, b)) })
	}
	return p, nil
}

func (p *phenotypeIndex) formatPhenotypes(gene int32) string {
	return strings.Join(p.phenotypesByGene[gene], "; ")
}

// getClass returns the class of the most frequent phenotype of gene, or Unclassed.
func (p *phenotypeIndex) getClass(gene int32) int {
	if categories := p.phenotypesByGene[gene]; categories != nil {
		return p.classByCategory[categories[0]]
	}
	return Unclassed
}

func (p *phenotypeIndex) buildLegend() Legend { return Legend{"Phenotype", p.names, "none known"} }
