package evaluate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/query/geneid"
	"github.com/corank/corank/query/geneset"
)

// blockGeneCount is the number of genes in a row block. It is not a power of two, so that a
// column of a block spreads over the cache sets.
const blockGeneCount = 240

// noRank stands for a pair without a value, such as a gene with itself.
const noRank = math.MaxInt32

// pairStore holds what nearest-neighbour prediction needs to know of the annotated genes.
type pairStore struct {
	// The members of terms are indexes into genes, which holds indexes into the matrix.
	terms      []geneset.Term
	genes      []int32
	blockCount int
	// Row b·len(genes)+g of ranks holds the ranks of block b's genes among the neighbors of
	// gene g, so a block's ranks can be read contiguously in both directions.
	ranks *scratch.Rows[int32]
	// values holds, for each gene and term, the best value with another member.
	values *scratch.Rows[float32]
	arena  scratch.Arena
	// workerCount is the largest thread count that fits the memory limit.
	workerCount int
}

// newPairStore retains the genes that rows does not exclude, and the terms that have at least
// two of them.
func newPairStore(rows *engine.Rows, sets *geneset.Sets) (*pairStore, error) {
	if !slices.Equal(rows.Genes, sets.Genes) {
		return nil, errors.New("the gene sets were loaded for other genes than the matrix's")
	}
	p := &pairStore{}
	for _, term := range sets.Terms {
		members := slices.DeleteFunc(slices.Clone(term.Members), func(gene int32) bool {
			return rows.ExclusionReasons[gene] != ""
		})
		if len(members) >= 2 {
			p.terms = append(p.terms, geneset.Term{Namespace: term.Namespace, Members: members})
			p.genes = append(p.genes, members...)
		}
	}
	if len(p.terms) == 0 {
		return nil, fmt.Errorf("%w has two genes that vary", geneset.ErrNoTerms)
	}
	p.genes = geneid.Distinct(p.genes)
	p.blockCount = (len(p.genes) + blockGeneCount - 1) / blockGeneCount
	for _, term := range p.terms {
		for i, gene := range term.Members {
			index, _ := slices.BinarySearch(p.genes, gene)
			term.Members[i] = int32(index)
		}
	}
	return p, nil
}

// allocate creates the store in memory if it fits limits in addition to reservedBytes, and
// otherwise on disk. It also sets workerCount.
func (p *pairStore) allocate(ctx context.Context, limits resource.Limits, reservedBytes int64) (err error) {
	geneCount := len(p.genes)
	termCount := len(p.terms)
	reservedBytes += 4 * int64(blockGeneCount*(2*p.blockCount*blockGeneCount+termCount))
	workerBytes := 16 * int64(geneCount)
	p.workerCount = int(max(1, min(int64(limits.Threads), (limits.Memory-reservedBytes)/workerBytes)))
	reservedBytes += int64(p.workerCount) * workerBytes
	switch storeBytes := 4 * int64(geneCount) * int64(p.blockCount*blockGeneCount+termCount); {
	case reservedBytes > limits.Memory:
		return &resource.MemoryError{Limit: limits.Memory, Required: reservedBytes}
	case reservedBytes+storeBytes <= limits.Memory:
		p.ranks = scratch.RowsInMemory(scratch.Make[int32](&p.arena, p.blockCount*geneCount*blockGeneCount), blockGeneCount)
		p.values = scratch.RowsInMemory(scratch.Make[float32](&p.arena, geneCount*termCount), termCount)
		return nil
	}
	if p.ranks, err = scratch.RowsOnDisk[int32](ctx, limits.TempDir, blockGeneCount); err == nil {
		p.values, err = scratch.RowsOnDisk[float32](ctx, limits.TempDir, termCount)
	}
	return err
}

func (p *pairStore) close() {
	p.ranks.Close()
	p.values.Close()
	p.arena.Free()
}

// computeRows computes the row of every gene, stores those of annotated genes, and returns the
// best neighbors.
func (p *pairStore) computeRows(
	ctx context.Context, rows *engine.Rows, progress func(string, float64),
) ([]bestNeighbor, error) {
	var genes []int32
	for gene, reason := range rows.ExclusionReasons {
		if reason == "" {
			genes = append(genes, int32(gene))
		}
	}
	var mutex sync.Mutex
	best := make([]bestNeighbor, len(rows.Genes))
	completedCount := 0
	err := rows.ForEach(ctx, genes, func(_ int, row *engine.Row) error {
		maxKey := math.Inf(-1)
		for neighbor, value := range row.Values {
			if getSortKey(rows, value) > maxKey {
				maxKey = getSortKey(rows, value)
				best[row.Gene] = bestNeighbor{rows.Genes[row.Gene], rows.Genes[neighbor], value}
			}
		}
		mutex.Lock()
		completedCount++
		progress("ranking", float64(completedCount)/float64(len(genes)))
		mutex.Unlock()
		if index, isAnnotated := slices.BinarySearch(p.genes, row.Gene); isAnnotated {
			return p.storeRow(index, rows, row)
		}
		return nil
	})
	return slices.DeleteFunc(best, func(b bestNeighbor) bool { return b.geneID == "" }), err
}

// getSortKey returns value, or its magnitude if rows ranks by magnitude.
func getSortKey(rows *engine.Rows, value float64) float64 {
	if rows.Scoring.Absolute {
		return math.Abs(value)
	}
	return value
}

// storeRow stores row as that of the annotated gene at index gene.
func (p *pairStore) storeRow(gene int, rows *engine.Rows, row *engine.Row) error {
	ranks := row.Ranks()
	for block := range p.blockCount {
		var blockRanks [blockGeneCount]int32
		for i, neighbor := range p.genes[block*blockGeneCount : min(len(p.genes), (block+1)*blockGeneCount)] {
			blockRanks[i] = ranks[neighbor]
			if blockRanks[i] == 0 {
				blockRanks[i] = noRank
			}
		}
		if err := p.ranks.Put(block*len(p.genes)+gene, blockRanks[:]); err != nil {
			return err
		}
	}
	values := slices.Repeat([]float32{noValue}, len(p.terms))
	for term := range values {
		for _, member := range p.terms[term].Members {
			if value := float32(getSortKey(rows, row.Values[p.genes[member]])); value > values[term] {
				values[term] = value
			}
		}
	}
	return p.values.Put(gene, values)
}

// noValue is below every correlation.
const noValue = -2

// geneDistances holds the ranks and values between one gene and all annotated genes.
type geneDistances struct {
	gene   int
	terms  []geneset.Term
	values []float32
	ranks  []rankPair
}

type rankPair struct{ forward, reverse int32 }

// scoreTerm returns the gene's score for term under each similarity. Scores are at least +0,
// and higher means nearer.
func (d *geneDistances) scoreTerm(term int32) [similarityCount]float64 {
	rank := int32(noRank)
	hrr := int32(noRank)
	product := int64(noRank) * noRank
	for _, member := range d.terms[term].Members {
		pair := d.ranks[member]
		rank = min(rank, pair.forward)
		hrr = min(hrr, max(pair.forward, pair.reverse))
		product = min(product, int64(pair.forward)*int64(pair.reverse))
	}
	return [...]float64{
		byValue: float64(d.values[term]) - noValue,
		byRank:  1 / float64(rank),
		byMR:    1 / float64(product),
		byHRR:   1 / float64(hrr),
	}
}

// forEachBlock processes the blocks in order. It calls visit in parallel for the genes of a
// block, and then finishBlock with their index range.
func (p *pairStore) forEachBlock(
	ctx context.Context, threads int, visit func(*geneDistances), finishBlock func(from, to int) error,
) error {
	const tileSize = blockGeneCount * blockGeneCount
	var arena scratch.Arena
	defer arena.Free()
	geneCount := len(p.genes)
	termCount := len(p.terms)
	forwardBuffer := scratch.Make[int32](&arena, p.blockCount*tileSize)
	reverseBuffer := scratch.Make[int32](&arena, p.blockCount*tileSize)
	valueBuffer := scratch.Make[float32](&arena, blockGeneCount*termCount)
	forward := make([][]int32, p.blockCount)
	ranks := make([][]rankPair, threads)
	for block := range p.blockCount {
		from := block * blockGeneCount
		to := min(geneCount, (block+1)*blockGeneCount)
		reverse, err := p.ranks.Get(block*geneCount, geneCount*blockGeneCount, reverseBuffer)
		for other := 0; other < p.blockCount && err == nil; other++ {
			forward[other], err = p.ranks.Get(other*geneCount+from, (to-from)*blockGeneCount, forwardBuffer[other*tileSize:])
		}
		if err != nil {
			return err
		}
		values, err := p.values.Get(from, (to-from)*termCount, valueBuffer)
		if err != nil {
			return err
		}
		err = parallel.For(ctx, threads, to-from, func(worker, i int) error {
			if ranks[worker] == nil {
				ranks[worker] = make([]rankPair, geneCount)
			}
			for other := range geneCount {
				ranks[worker][other] = rankPair{
					forward[other/blockGeneCount][i*blockGeneCount+other%blockGeneCount], reverse[other*blockGeneCount+i],
				}
			}
			visit(&geneDistances{from + i, p.terms, values[i*termCount:][:termCount], ranks[worker]})
			return nil
		})
		if err != nil {
			return err
		}
		if err := finishBlock(from, to); err != nil {
			return err
		}
	}
	return nil
}
