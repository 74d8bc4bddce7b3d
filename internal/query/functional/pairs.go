package functional

import (
	"context"
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/query/geneset"
)

// neighborFinder enumerates the genes that share a term with a given gene, in time
// proportional to the sizes of its terms. It is not safe for concurrent use.
type neighborFinder struct {
	sets *geneset.Sets
	// lastSeenBy holds, for each gene, 1 + the last gene that it was paired with.
	lastSeenBy []int32
}

// noTerm stands for the term of a neighbor that shares none.
const noTerm = -1

// findEarlierNeighbors yields, once each, the genes below gene that share a term with it or are in extraNeighbors,
// which is ascending, and one such term or noTerm. A finder must not be called twice for one gene.
func (f *neighborFinder) findEarlierNeighbors(gene int32, extraNeighbors []int32) iter.Seq2[int32, int32] {
	if f.lastSeenBy == nil {
		f.lastSeenBy = make([]int32, len(f.sets.Genes))
	}
	return func(yield func(neighbor, term int32) bool) {
		yieldNew := func(neighbors []int32, term int32) bool {
			for _, neighbor := range neighbors {
				if neighbor >= gene {
					break
				}
				if f.lastSeenBy[neighbor] != gene+1 {
					f.lastSeenBy[neighbor] = gene + 1
					if !yield(neighbor, term) {
						return false
					}
				}
			}
			return true
		}
		for _, term := range f.sets.TermsOf(gene) {
			if !yieldNew(f.sets.Terms[term].Members, term) {
				return
			}
		}
		yieldNew(extraNeighbors, noTerm)
	}
}

// selectTopTerms returns the terms of sets without an ancestor in it. Two genes share one exactly if they share any term.
func selectTopTerms(sets *geneset.Sets) *geneset.Sets {
	return sets.Filter(func(term *geneset.Term) bool { return len(term.Ancestors) == 0 })
}

// bitset is a set of gene indexes.
type bitset []uint64

func newBitset(geneCount int) bitset { return make(bitset, (geneCount+63)/64) }

// addGenes inserts genes.
func (b bitset) addGenes(genes []int32) {
	for _, gene := range genes {
		b[uint32(gene)/64] |= 1 << (uint32(gene) % 64)
	}
}

// addAll inserts the genes of other.
func (b bitset) addAll(other bitset) {
	for i, word := range other[:len(b)] {
		b[i] |= word
	}
}

// removeAll empties b, and returns the number of genes that it had.
func (b bitset) removeAll() (removedCount int) {
	for _, word := range b {
		removedCount += bits.OnesCount64(word)
	}
	clear(b)
	return removedCount
}

// removeWords removes the genes that share a word of b with one of genes, and returns their number.
func (b bitset) removeWords(genes []int32) (removedCount int) {
	for _, gene := range genes {
		removedCount += bits.OnesCount64(b[uint32(gene)/64])
		b[uint32(gene)/64] = 0
	}
	return removedCount
}

// countSharingPairs returns the number of pairs among genes that share a term of sets.
//
// Genes with the same terms pair with the same genes, so each distinct list of terms is expanded
// once, and large terms are merged as bitsets. No pair is enumerated.
func countSharingPairs(ctx context.Context, sets *geneset.Sets, genes []int32, threadCount int) (int64, error) {
	exclusionReasons := slices.Repeat([]string{"not counted"}, len(sets.Genes))
	for _, gene := range genes {
		exclusionReasons[gene] = ""
	}
	sets = sets.Restrict(exclusionReasons)
	denseMembers := make([]bitset, len(sets.Terms))
	for term := range sets.Terms {
		if members := sets.Terms[term].Members; 64*len(members) > len(sets.Genes) {
			denseMembers[term] = newBitset(len(sets.Genes))
			denseMembers[term].addGenes(members)
		}
	}

	groups := groupGenesByTerms(sets.Annotated(), sets.TermsOf)
	unions := make([]bitset, threadCount)
	var orderedPairCount atomic.Int64
	err := parallel.For(ctx, threadCount, len(groups), func(worker, i int) error {
		if unions[worker] == nil {
			unions[worker] = newBitset(len(sets.Genes))
		}
		union := unions[worker]
		memberCount := 0
		for _, term := range groups[i].terms {
			memberCount += len(sets.Terms[term].Members)
			if denseMembers[term] != nil {
				union.addAll(denseMembers[term])
			} else {
				union.addGenes(sets.Terms[term].Members)
			}
		}
		// A sequential pass is faster for each word, so only a much smaller union is counted by its members.
		unionSize := 0
		if 3*memberCount > len(union) {
			unionSize = union.removeAll()
		} else {
			for _, term := range groups[i].terms {
				unionSize += union.removeWords(sets.Terms[term].Members)
			}
		}
		orderedPairCount.Add(groups[i].geneCount * int64(unionSize-1))
		return nil
	})
	return orderedPairCount.Load() / 2, err
}

// geneGroup counts the genes that have exactly the same terms.
type geneGroup struct {
	terms     []int32
	firstGene int32
	geneCount int64
}

// groupGenesByTerms partitions genes by the result of getTerms, in order of first appearance.
func groupGenesByTerms(genes []int32, getTerms func(gene int32) []int32) []geneGroup {
	var groups []geneGroup
	groupIndexes := map[string]int{}
	var key []byte
	for _, gene := range genes {
		key = key[:0]
		for _, term := range getTerms(gene) {
			key = binary.LittleEndian.AppendUint32(key, uint32(term))
		}
		index, exists := groupIndexes[string(key)]
		if !exists {
			index = len(groups)
			groupIndexes[string(key)] = index
			groups = append(groups, geneGroup{terms: getTerms(gene), firstGene: gene})
		}
		groups[index].geneCount++
	}
	return groups
}

// termSignatures answers most queries for a common term without reading the genes' lists of terms.
type termSignatures struct {
	*geneset.Sets
	// signatures has, for each gene, the bit term%64 of each of its terms.
	signatures []uint64
}

func newTermSignatures(sets *geneset.Sets) termSignatures {
	signatures := make([]uint64, len(sets.Genes))
	for gene := range signatures {
		for _, term := range sets.TermsOf(int32(gene)) {
			signatures[gene] |= 1 << (term % 64)
		}
	}
	return termSignatures{sets, signatures}
}

// haveCommonTerm reports whether genes a and b have a term in common.
func (s termSignatures) haveCommonTerm(a, b int32) bool {
	return s.signatures[a]&s.signatures[b] != 0 && (len(s.Terms) <= 64 || HaveCommonTerm(s.Sets, a, b))
}
