package compare

import (
	"context"
	"math/bits"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/query/graph"
)

// chunkNeighborCount is the approximate number of neighbors in one write.
const chunkNeighborCount = 1 << 16

// edgeList stores each gene's neighbors of higher index in a scratch file, so that networks
// can be intersected without decoding them again.
type edgeList struct {
	file       *scratch.Rows[int32]
	fileOffset int     // in elements
	starts     []int32 // the offset of each gene's neighbors, and then the total
}

func (l *edgeList) write(g *graph.Graph) error {
	l.starts = make([]int32, len(g.Genes)+1)
	chunk := make([]int32, chunkNeighborCount+len(g.Genes))
	count := 0
	written := 0
	for gene := range int32(len(g.Genes)) {
		for _, neighbor := range g.Neighbors(gene) {
			chunk[count] = neighbor
			count += int(uint32(gene-neighbor) >> 31) // A branch would be unpredictable.
		}
		l.starts[gene+1] = int32(written + count)
		if count >= chunkNeighborCount || int(gene)+1 == len(g.Genes) {
			if err := l.file.Put(l.fileOffset+written, chunk[:count]); err != nil {
				return err
			}
			count, written = 0, written+count
		}
	}
	return nil
}

// edgeReader reads an edgeList in ascending gene order.
type edgeReader struct {
	*edgeList
	chunk       []int32
	chunkOffset int32 // the offset of chunk in the list
}

// readNeighbors returns the neighbors of gene. It reads ahead only for genes below end.
func (r *edgeReader) readNeighbors(gene, end int) (_ []int32, err error) {
	from := r.starts[gene]
	to := r.starts[gene+1]
	if from < r.chunkOffset || int(to-r.chunkOffset) > len(r.chunk) {
		size := int(max(to-from, min(chunkNeighborCount/8, r.starts[end]-from)))
		if size > cap(r.chunk) {
			r.chunk = make([]int32, size)
		}
		if r.chunk, err = r.file.Get(r.fileOffset+int(from), size, r.chunk[:size]); err != nil {
			return nil, err
		}
		r.chunkOffset = from
	}
	return r.chunk[from-r.chunkOffset : to-r.chunkOffset], nil
}

// edgeBytes is the size of one element of the result of intersectEdges.
const edgeBytes = int64(unsafe.Sizeof(network.Edge{}))

// intersectEdges returns the edges of both a and b, by ascending A. It counts them first to
// allocate exactly.
func intersectEdges(a, b *edgeList) (edges []network.Edge, err error) {
	count := 0
	if err := forEachCommonEdge(a, b, func(_, _ int32) { count++ }); err != nil {
		return nil, err
	}
	edges = make([]network.Edge, 0, count)
	err = forEachCommonEdge(a, b, func(gene, neighbor int32) { edges = append(edges, network.Edge{A: gene, B: neighbor}) })
	return edges, err
}

func forEachCommonEdge(a, b *edgeList, visit func(gene, neighbor int32)) error {
	geneCount := len(a.starts) - 1
	readerA := edgeReader{edgeList: a}
	readerB := edgeReader{edgeList: b}
	lastNeighborOf := make([]int32, geneCount)
	for gene := range int32(geneCount) {
		neighbors, err := readerA.readNeighbors(int(gene), geneCount)
		if err != nil {
			return err
		}
		for _, neighbor := range neighbors {
			lastNeighborOf[neighbor] = gene + 1
		}
		if neighbors, err = readerB.readNeighbors(int(gene), geneCount); err != nil {
			return err
		}
		for _, neighbor := range neighbors {
			if lastNeighborOf[neighbor] == gene+1 {
				visit(gene, neighbor)
			}
		}
	}
	return nil
}

// countSharedEdges sets sharedEdgeCounts for every pair of successful networks.
func (r *runner) countSharedEdges(ctx context.Context) error {
	const genesPerTask, maxWorkers = 256, 8
	r.reportProgress("co-occurrence", 0)
	networks := filterSuccessful(r.Networks)
	n := len(networks)
	sums := make([]atomic.Int64, n*n)
	workers := make([]*overlapCounter, min(r.Threads, maxWorkers))
	err := parallel.Ranges(ctx, len(workers), len(r.geneIDs), genesPerTask, func(worker, from, to int) error {
		if workers[worker] == nil {
			workers[worker] = newOverlapCounter(networks, len(r.geneIDs))
		}
		p := workers[worker]
		clear(p.sharedCounts)
		for gene := from; gene < to; gene++ {
			if err := p.countGene(gene, to); err != nil {
				return err
			}
		}
		for i, count := range p.sharedCounts {
			sums[i].Add(int64(count))
		}
		return nil
	})
	r.sharedEdgeCounts = make([][]int64, n)
	for a := range n {
		for b := range n {
			r.sharedEdgeCounts[a] = append(r.sharedEdgeCounts[a], sums[max(a, b)*n+min(a, b)].Load())
		}
	}
	return err
}

// overlapCounter is one worker's state for counting the edges that pairs of networks share.
type overlapCounter struct {
	readers []edgeReader
	// Each neighbor of the current gene in any network gets a 1-based index into the bitset of
	// every network.
	neighbors, bitIndexes []int32
	bitsets               [][]uint64
	sharedCounts          []int // the lower triangle of the counts
}

func newOverlapCounter(networks []*Network, geneCount int) *overlapCounter {
	p := &overlapCounter{
		neighbors:    make([]int32, geneCount+1),
		bitIndexes:   make([]int32, geneCount),
		sharedCounts: make([]int, len(networks)*len(networks)),
	}
	for _, n := range networks {
		p.readers = append(p.readers, edgeReader{edgeList: &n.edges})
		p.bitsets = append(p.bitsets, make([]uint64, geneCount/64+1))
	}
	return p
}

// countGene adds the edges of gene to sharedCounts. end bounds the read-ahead.
func (p *overlapCounter) countGene(gene, end int) error {
	count := int32(0)
	for i, bitset := range p.bitsets {
		neighbors, err := p.readers[i].readNeighbors(gene, end)
		if err != nil {
			return err
		}
		for _, neighbor := range neighbors {
			if p.bitIndexes[neighbor] == 0 {
				p.neighbors[count] = neighbor
				p.bitIndexes[neighbor] = count + 1
				count++
			}
			bitset[p.bitIndexes[neighbor]>>6] |= 1 << (p.bitIndexes[neighbor] & 63)
		}
	}
	for _, neighbor := range p.neighbors[:count] {
		p.bitIndexes[neighbor] = 0
	}
	for a, v := range slices.Backward(p.bitsets) {
		for i, word := range v[:count/64+1] {
			for b, other := range p.bitsets[:a+1] {
				p.sharedCounts[a*len(p.bitsets)+b] += bits.OnesCount64(word & other[i])
			}
			v[i] = 0
		}
	}
	return nil
}
