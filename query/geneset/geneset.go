package geneset

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/sorted"
)

// Term is a named set of genes. Its slices must not be modified.
type Term struct {
	ID, Name string
	// Namespace is BP, MF or CC for the Gene Ontology. It may be empty.
	Namespace string
	// Members are the genes annotated to the term or to a descendant.
	Members []int32
	// Direct are the members annotated to the term itself.
	Direct []int32
	// Parents and Ancestors index the other terms of the same Sets.
	Parents, Ancestors []int32
}

// Sets is a collection of non-empty terms over a list of genes. It is safe for concurrent use.
type Sets struct {
	// Genes holds the gene IDs in ascending byte order, including those without a term.
	Genes []string
	// Terms are in ascending order of ID.
	Terms []Term

	// termsOf is the transpose of the terms' Members.
	termsOf [][]int32
}

// Hit is a term that is over-represented in a list of genes.
type Hit struct {
	// Term indexes the tested Sets, and GeneCount is the number of its members in the list.
	Term, GeneCount int32
	// LogP and LogQ are the natural logarithms of Fisher's one-sided p-value
	// and of its Benjamini-Hochberg q-value.
	LogP, LogQ float64
}

// Score returns -log10 q.
func (h Hit) Score() float64 { return math.Abs(h.LogQ) / math.Ln10 }

// ErrNoTerms reports that a selection of terms is empty.
var ErrNoTerms = errors.New("no term")

// New returns sets without a hierarchy. members maps each term ID to indexes
// into genes, which may be unsorted or repeated. Empty terms are omitted.
func New(genes []string, members map[string][]int32) *Sets {
	var terms []Term
	for _, id := range slices.Sorted(maps.Keys(members)) {
		distinct := slices.Compact(slices.Sorted(slices.Values(members[id])))
		if len(distinct) > 0 {
			terms = append(terms, Term{ID: id, Members: distinct, Direct: distinct})
		}
	}
	return newIndexedSets(genes, terms)
}

// newIndexedSets returns the Sets of terms, with the index from gene to terms.
func newIndexedSets(genes []string, terms []Term) *Sets {
	termsOf := sorted.Transpose(len(terms), len(genes), func(term int) []int32 { return terms[term].Members })
	return &Sets{Genes: genes, Terms: terms, termsOf: termsOf}
}

// TermsOf returns the terms that gene is a member of.
func (s *Sets) TermsOf(gene int32) []int32 { return s.termsOf[gene] }

// Annotated returns the genes that have at least one term.
func (s *Sets) Annotated() []int32 {
	var genes []int32
	for gene, terms := range s.termsOf {
		if len(terms) > 0 {
			genes = append(genes, int32(gene))
		}
	}
	return genes
}

// Namespaces returns the distinct namespaces of the terms, in ascending order.
func (s *Sets) Namespaces() []string {
	namespaces := map[string]bool{}
	for i := range s.Terms {
		namespaces[s.Terms[i].Namespace] = true
	}
	return slices.Sorted(maps.Keys(namespaces))
}

// Filter returns the terms for which keep is true, over the same genes.
func (s *Sets) Filter(keep func(*Term) bool) *Sets {
	terms := filterTerms(s.Terms, keep)
	if len(terms) == len(s.Terms) {
		return s
	}
	return newIndexedSets(s.Genes, terms)
}

// filterTerms returns copies of the terms for which keep is true, with Parents and Ancestors reindexed.
func filterTerms(terms []Term, keep func(*Term) bool) []Term {
	var retained []Term
	newIndexes := slices.Repeat([]int32{-1}, len(terms))
	for i := range terms {
		if keep(&terms[i]) {
			newIndexes[i] = int32(len(retained))
			retained = append(retained, terms[i])
		}
	}
	for i := range retained {
		retained[i].Parents = remapIndexes(retained[i].Parents, newIndexes)
		retained[i].Ancestors = remapIndexes(retained[i].Ancestors, newIndexes)
	}
	return retained
}

// remapIndexes returns newIndexes[i] for each i in indexes, omitting negative results.
func remapIndexes(indexes, newIndexes []int32) []int32 {
	var result []int32
	for _, index := range indexes {
		if newIndexes[index] >= 0 {
			result = append(result, newIndexes[index])
		}
	}
	return result
}

// Restrict returns the sets over the background of a network. exclusionReasons
// has an element for each gene, as from query.View.ExclusionReasons. A gene
// with a non-empty reason keeps its index but loses its terms, and terms that
// become empty are dropped. Restrict returns s if no such gene has a term.
func (s *Sets) Restrict(exclusionReasons []string) *Sets {
	isExcluded := func(gene int32) bool { return exclusionReasons[gene] != "" }
	if !slices.ContainsFunc(s.Annotated(), isExcluded) {
		return s
	}
	terms := slices.Clone(s.Terms)
	for i := range terms {
		terms[i].Members = slices.DeleteFunc(slices.Clone(terms[i].Members), isExcluded)
		terms[i].Direct = slices.DeleteFunc(slices.Clone(terms[i].Direct), isExcluded)
	}
	return newIndexedSets(s.Genes, filterTerms(terms, func(term *Term) bool { return len(term.Members) > 0 }))
}

// SizeRange returns the member counts of the smallest and the largest term.
func (s *Sets) SizeRange() (minSize, maxSize int) {
	minSize = len(s.Genes)
	for i := range s.Terms {
		minSize = min(minSize, len(s.Terms[i].Members))
		maxSize = max(maxSize, len(s.Terms[i].Members))
	}
	return minSize, maxSize
}

// Sized returns the terms whose member count is in [minSize, maxSize]. A maxSize
// of 0 is no limit. The error wraps ErrNoTerms if there is no such term.
func (s *Sets) Sized(minSize, maxSize int) (*Sets, error) {
	if maxSize == 0 {
		maxSize = max(minSize, len(s.Genes))
	}
	selected := s.Filter(func(t *Term) bool { return minSize <= len(t.Members) && len(t.Members) <= maxSize })
	if len(selected.Terms) == 0 {
		smallest, largest := s.SizeRange()
		return nil, fmt.Errorf("%w has from %d to %d of the genes: the %d terms have from %d to %d",
			ErrNoTerms, minSize, maxSize, len(s.Terms), smallest, largest)
	}
	return selected, nil
}

// In returns the terms of namespace. The error wraps ErrNoTerms if there are none.
func (s *Sets) In(namespace string) (*Sets, error) {
	selected := s.Filter(func(t *Term) bool { return t.Namespace == namespace })
	if len(selected.Terms) > 0 {
		return selected, nil
	}
	available := s.Namespaces()
	if len(available) > 1 || len(available) == 1 && available[0] != "" {
		return nil, fmt.Errorf("%w is in the namespace %q; there are %q", ErrNoTerms, namespace, available)
	}
	return nil, option.Errorf("%w is in the namespace %q, since the annotation names none; give {Ontology}", ErrNoTerms, namespace)
}
