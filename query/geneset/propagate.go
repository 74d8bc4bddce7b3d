package geneset

import (
	"cmp"
	"slices"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/query/sorted"
)

// propagateTerms returns the sets in which each gene has its direct terms and
// their ancestors. directTerms[gene] indexes allTerms, and is overwritten. Terms without a gene are omitted.
func propagateTerms(geneIDs []string, allTerms []annotation.Term, directTerms [][]int32) *Sets {
	usedTerms, ancestors := collectAncestors(allTerms, directTerms)
	slices.SortFunc(usedTerms, func(a, b int32) int { return cmp.Compare(allTerms[a].ID, allTerms[b].ID) })
	newIndexes := slices.Repeat([]int32{-1}, len(allTerms))
	for newIndex, term := range usedTerms {
		newIndexes[term] = int32(newIndex)
	}

	terms := make([]Term, len(usedTerms))
	for newIndex, term := range usedTerms {
		terms[newIndex] = Term{
			ID:        allTerms[term].ID,
			Name:      allTerms[term].Name,
			Namespace: allTerms[term].Namespace,
			Parents:   sortDistinct(remapIndexes(allTerms[term].Parents, newIndexes)),
			Ancestors: sortDistinct(remapIndexes(ancestors[term], newIndexes)),
		}
	}
	for gene := range directTerms {
		directTerms[gene] = sortDistinct(remapIndexes(directTerms[gene], newIndexes))
	}
	closure := newAncestorClosure(terms)
	members := sorted.Transpose(len(geneIDs), len(terms),
		func(gene int) []int32 { return closure.addAncestors(directTerms[gene]) })
	directMembers := sorted.Transpose(len(geneIDs), len(terms), func(gene int) []int32 { return directTerms[gene] })
	for term := range terms {
		terms[term].Members = members[term]
		terms[term].Direct = directMembers[term]
	}
	return newIndexedSets(geneIDs, terms)
}

// collectAncestors returns the terms of directTerms with their ancestors, and the ancestors of each of those.
func collectAncestors(allTerms []annotation.Term, directTerms [][]int32) (usedTerms []int32, ancestors [][]int32) {
	ancestors = make([][]int32, len(allTerms))
	isVisited := make([]bool, len(allTerms))
	var visitTerm func(term int32)
	visitTerm = func(term int32) {
		if isVisited[term] {
			return
		}
		isVisited[term] = true
		usedTerms = append(usedTerms, term)
		for _, parent := range allTerms[term].Parents {
			visitTerm(parent)
			ancestors[term] = append(ancestors[term], parent)
			ancestors[term] = append(ancestors[term], ancestors[parent]...)
		}
		ancestors[term] = sortDistinct(ancestors[term])
	}
	for _, terms := range directTerms {
		for _, term := range terms {
			visitTerm(term)
		}
	}
	return usedTerms, ancestors
}

// sortDistinct sorts indexes in place, and returns them without duplicates.
func sortDistinct(indexes []int32) []int32 {
	slices.Sort(indexes)
	return slices.Compact(indexes)
}

// ancestorClosure extends lists of terms by their ancestors. It is not safe for concurrent use.
type ancestorClosure struct {
	terms    []Term
	isListed []bool
	result   []int32
}

// newAncestorClosure returns a closure for terms, the Terms of a Sets.
func newAncestorClosure(terms []Term) *ancestorClosure {
	return &ancestorClosure{terms: terms, isListed: make([]bool, len(terms))}
}

// addAncestors returns terms and their ancestors without duplicates. The result is valid until the next call.
func (c *ancestorClosure) addAncestors(terms []int32) []int32 {
	c.result = c.result[:0]
	for _, term := range terms {
		if c.isListed[term] {
			continue
		}
		c.addTerm(term)
		for _, ancestor := range c.terms[term].Ancestors {
			if !c.isListed[ancestor] {
				c.addTerm(ancestor)
			}
		}
	}
	for _, term := range c.result {
		c.isListed[term] = false
	}
	return c.result
}

func (c *ancestorClosure) addTerm(term int32) {
	c.isListed[term] = true
	c.result = append(c.result, term)
}
