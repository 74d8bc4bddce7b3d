package functional

import (
	"slices"

	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/query/geneid"
)

// The values of KnownLinksOptions.LinkType.
const (
	detectedLinks   = "auto"
	directedLinks   = "directed"
	undirectedLinks = "undirected"
)

const (
	// minDirectedRatio is the ratio of the distinct genes in a link table's two columns from which it
	// is taken as directed. An undirected list has about 1, and a table of regulators about 10.
	minDirectedRatio = 2
	// maxLinkTables leaves one bit of a roleMasks field for the terms.
	maxLinkTables = 63
)

// pairUniverse is the set of gene pairs that a standard could contain: the union of
// at most 64 products, each of a set of source genes with a set of target genes.
type pairUniverse struct {
	// roles is indexed by gene.
	roles        []roleMasks
	productCount int
}

// roleMasks has a bit for each product in which a gene is a source, or a target.
type roleMasks struct{ source, target uint64 }

func (r roleMasks) pairsWith(other roleMasks) bool {
	return r.source&other.target|r.target&other.source != 0
}

func newPairUniverse(geneCount int) *pairUniverse {
	return &pairUniverse{roles: make([]roleMasks, geneCount)}
}

// addProduct adds every pair of one of sources with one of targets.
func (u *pairUniverse) addProduct(sources, targets []int32) {
	for _, gene := range sources {
		u.roles[gene].source |= 1 << u.productCount
	}
	for _, gene := range targets {
		u.roles[gene].target |= 1 << u.productCount
	}
	u.productCount++
}

func (u *pairUniverse) contains(a, b int32) bool { return u.roles[a].pairsWith(u.roles[b]) }

// countPairs returns the number of unordered pairs of distinct genes in u.
func (u *pairUniverse) countPairs() int64 {
	geneCounts := map[roleMasks]int64{}
	for _, role := range u.roles {
		geneCounts[role]++
	}
	var orderedPairCount int64
	for role, count := range geneCounts {
		for otherRole, otherCount := range geneCounts {
			if role == otherRole {
				otherCount-- // A gene does not pair with itself.
			}
			if role.pairsWith(otherRole) {
				orderedPairCount += count * otherCount
			}
		}
	}
	return orderedPairCount / 2
}

// addLinkTable adds the pairs that links could contain. A directed table could link each of its
// regulators to any of backgroundGenes. An undirected one could link any two of its own genes.
func (u *pairUniverse) addLinkTable(links LinkTable, backgroundGenes []int32, linkType string, listener event.Listener) {
	var regulators, targets []int32
	for _, pair := range links.Pairs {
		regulators = append(regulators, pair[0])
		targets = append(targets, pair[1])
	}
	regulators = geneid.Distinct(regulators)
	targets = geneid.Distinct(targets)
	isDirected := linkType == directedLinks
	columnName := "first"
	if linkType == detectedLinks {
		if len(regulators) > len(targets) {
			regulators, targets = targets, regulators
			columnName = "second"
		}
		isDirected = len(targets) >= minDirectedRatio*len(regulators)
	}
	if isDirected {
		listener.Infof("%s: %d regulators in the %s column have %d targets, so the pairs of a regulator with any gene count; "+
			"{LinkType undirected} counts the pairs among the table's genes", links.Name, len(regulators), columnName, len(targets))
		u.addProduct(regulators, backgroundGenes)
		return
	}
	genes := geneid.Distinct(slices.Concat(regulators, targets))
	listener.Infof(
		"%s: the pairs among its %d genes count; {LinkType directed} takes its first column as regulators",
		links.Name,
		len(genes),
	)
	u.addProduct(genes, genes)
}

// buildUniverses returns the pairs that the positives and the negatives of gold could contain.
// gold was made from knowledge, whose genes are all among backgroundGenes.
func buildUniverses(
	gold *GoldStandard,
	knowledge Knowledge,
	backgroundGenes []int32,
	options KnownLinksOptions,
) (positive, negative *pairUniverse) {
	geneCount := len(gold.smallTerms)
	positive = newPairUniverse(geneCount)
	negative = newPairUniverse(geneCount)
	if options.AllPairs {
		positive.addProduct(backgroundGenes, backgroundGenes)
		return positive, positive
	}
	annotatedGenes := gold.positiveTerms.Annotated()
	positive.addProduct(annotatedGenes, annotatedGenes)
	for _, links := range knowledge.Links {
		positive.addLinkTable(links, backgroundGenes, options.LinkType, options.Listener)
	}
	smallTermGenes := slices.DeleteFunc(slices.Clone(backgroundGenes), func(gene int32) bool { return !gold.hasSmallTerm(gene) })
	negative.addProduct(smallTermGenes, smallTermGenes)
	return positive, negative
}
