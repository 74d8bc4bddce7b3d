package evaluate

import (
	"context"
	"math/bits"
	"slices"

	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/stats"
)

// Confusion counts pairs of genes. A pair is true if it shares a term, and predicted if it is an edge.
type Confusion struct{ TP, FP, FN, TN int64 }

// computeTPR returns the fraction of the true pairs that are edges.
func (c Confusion) computeTPR() float64 { return float64(c.TP) / float64(c.TP+c.FN) }

// computeFPR returns the fraction of the other pairs that are edges.
func (c Confusion) computeFPR() float64 { return float64(c.FP) / float64(c.FP+c.TN) }

// newConfusion returns the confusion matrix of the pairs of geneCount genes, of which
// truePairs share a term, edges are edges and trueEdges are both.
func newConfusion(geneCount int, truePairs, edges, trueEdges int64) Confusion {
	return Confusion{
		trueEdges, edges - trueEdges, truePairs - trueEdges, stats.CountPairs(geneCount) - truePairs - edges + trueEdges,
	}
}

// bitset is a set of gene indexes or ranks.
type bitset []uint64

func newBitset(geneCount int) bitset { return make(bitset, (geneCount+63)/64) }

func (b bitset) set(gene int32) { b[gene>>6] |= 1 << (gene & 63) }

func (b bitset) get(gene int32) uint64 { return b[gene>>6] >> (gene & 63) & 1 }

func (b bitset) add(genes []int32) bitset {
	for _, gene := range genes {
		b.set(gene)
	}
	return b
}

func (b bitset) countAmong(genes []int32) (count int64) {
	for _, gene := range genes {
		count += int64(b.get(gene))
	}
	return count
}

// drainWords clears the words of b that hold genes, and returns the number of their elements that are also in other.
func (b bitset) drainWords(genes []int32, other bitset) (count int64) {
	for _, gene := range genes {
		count += int64(bits.OnesCount64(b[gene>>6] & other[gene>>6]))
		b[gene>>6] = 0
	}
	return count
}

// countPairs sets the confusion matrices and annotatedDegrees of every cut. Each pair is
// counted from both of its genes.
func (e *evaluator) countPairs(ctx context.Context) error {
	geneCount := len(e.graph.Genes)
	annotated := slices.DeleteFunc(e.sets.Annotated(), e.isExcluded)
	backgroundSize := geneCount
	for gene := range int32(geneCount) {
		backgroundSize -= numeric.BoolToInt(e.isExcluded(gene))
	}
	isAnnotated := newBitset(geneCount).add(annotated)
	// A large term is quicker to add word by word.
	termBitsets := make([]bitset, len(e.sets.Terms))
	for i, term := range e.sets.Terms {
		if len(term.Members) > len(isAnnotated) {
			termBitsets[i] = newBitset(geneCount).add(term.Members)
		}
	}
	type counts struct {
		truePairs        int64
		edges, trueEdges []int64 // new in each cut
	}
	const genesPerTask = 256
	tasks := make([]counts, (len(annotated)+genesPerTask-1)/genesPerTask)
	err := parallel.Ranges(ctx, e.Threads, len(annotated), genesPerTask, func(_, from, to int) error {
		sum := counts{edges: make([]int64, len(e.cuts)), trueEdges: make([]int64, len(e.cuts))}
		related := newBitset(geneCount)
		for _, gene := range annotated[from:to] {
			terms := e.sets.TermsOf(gene)
			memberCount := 0
			for _, term := range terms {
				memberCount += len(e.sets.Terms[term].Members)
				if termBitsets[term] == nil {
					related.add(e.sets.Terms[term].Members)
				}
				for i, word := range termBitsets[term] {
					related[i] |= word
				}
			}
			var annotatedDegree int64
			for i, c := range e.cuts {
				neighbors, _ := e.getNewNeighbors(c, gene)
				newEdgeCount := isAnnotated.countAmong(neighbors)
				annotatedDegree += newEdgeCount
				c.annotatedDegrees[gene] = int32(annotatedDegree)
				sum.edges[i] += newEdgeCount
				sum.trueEdges[i] += related.countAmong(neighbors)
			}
			sum.truePairs-- // The gene itself.
			if memberCount < len(related) {
				for _, term := range terms {
					sum.truePairs += related.drainWords(e.sets.Terms[term].Members, isAnnotated)
				}
				continue
			}
			for i, word := range related {
				sum.truePairs += int64(bits.OnesCount64(word & isAnnotated[i]))
			}
			clear(related)
		}
		tasks[from/genesPerTask] = sum
		return nil
	})
	if err != nil {
		return err
	}
	var truePairs, edges, trueEdges int64
	for _, task := range tasks {
		truePairs += task.truePairs
	}
	for i, c := range e.cuts {
		for _, task := range tasks {
			edges = edges + task.edges[i]
			trueEdges = trueEdges + task.trueEdges[i]
		}
		c.Annotated = newConfusion(len(annotated), truePairs/2, edges/2, trueEdges/2)
		c.All = newConfusion(backgroundSize, truePairs/2, int64(c.Edges), trueEdges/2)
	}
	return nil
}
