package overlap

import (
	"context"
	"math"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/join"
	"github.com/corank/corank/internal/scratch"
)

const (
	// taskEdges keeps a task's part of every index in the processor's cache.
	taskEdges = 32 << 10
	// batchPairs keeps the joined pairs in the processor's cache until they are compared and written.
	batchPairs = 2 << 10
	// workerBytes is the memory that each additional worker requires, besides its degrees.
	workerBytes = 32 << 20
)

func computeWorkerCount(threads int, memory int64) int {
	return max(1, min(threads, int(memory/4/workerBytes)))
}

// comparison visits each pair of genes that is an edge of some network, with its edge in each network.
type comparison struct {
	*join.Universe
	threadCount int
	output      *supportWriter // nil if no network is written

	// measured has a bit for each network in which a gene could have had edges.
	measured []uint32
	// hasPartialGenes is set if a gene is measured in some networks, but not in all.
	hasPartialGenes bool
	pairs           []pairAccumulator
}

// pairAccumulator holds the statistics of the networks a and b.
type pairAccumulator struct {
	a, b       int
	sharedEnds geneSet
	values     []moments // of each task, so that they add up in one order
	scores     rankCorrelator
}

// geneSet is a set of gene indexes that is safe for concurrent use.
type geneSet []atomic.Bool

func (s geneSet) add(gene int32) {
	if !s[gene].Load() {
		s[gene].Store(true)
	}
}

func (s geneSet) countMembers() (count int64) {
	for gene := range s {
		if s[gene].Load() {
			count++
		}
	}
	return count
}

// countSharedVertices returns the number of genes that have a positive degree in both a and b.
func countSharedVertices(a, b []int32) (count int64) {
	for gene, degree := range a {
		if degree > 0 && b[gene] > 0 {
			count++
		}
	}
	return count
}

// estimateAdjacentPairs returns Σ d·(d − 1) over the genes that all networks in mask measured, where d is a
// gene's number of comparable edges. It takes every gene to have the same fraction of comparable edges.
func (c *comparison) estimateAdjacentPairs(degrees []int32, mask uint32, comparableCount int64) float64 {
	var degreeSum, pairCount int64
	for gene, degree := range degrees {
		if c.measured[gene]&mask == mask {
			degreeSum += int64(degree)
			pairCount += int64(degree) * int64(degree-1)
		}
	}
	fraction := 2 * float64(comparableCount) / float64(max(1, degreeSum))
	return float64(pairCount) * fraction * fraction
}

// sumDegrees returns each gene's degree in each network. It reuses the memory of workers[0].
func sumDegrees(workers []*worker) [][]int32 {
	totals := workers[0].degrees
	for _, w := range workers[1:] {
		for source, degrees := range w.degrees {
			for gene, degree := range degrees {
				totals[source][gene] += degree
			}
		}
	}
	return totals
}

func (c *comparison) comparePairs(ctx context.Context, pool *scratch.Pool, memory int64) ([]Pair, error) {
	c.measured = make([]uint32, len(c.GeneIDs))
	for i, s := range c.Sources {
		for gene, measured := range s.IsMeasured {
			if measured {
				c.measured[gene] |= 1 << i
			}
		}
	}
	allNetworks := uint32(1)<<len(c.Sources) - 1
	c.hasPartialGenes = slices.ContainsFunc(c.measured, func(mask uint32) bool { return mask != 0 && mask != allNetworks })
	taskGenes := c.EstimateGeneCount(taskEdges)
	tasks := (len(c.GeneIDs) + taskGenes - 1) / taskGenes
	for a := range c.Sources {
		for b := a + 1; b < len(c.Sources); b++ {
			scores := newRankCorrelator(pool, c.Sources[a].View, c.Sources[b].View)
			c.pairs = append(c.pairs, pairAccumulator{a, b, make(geneSet, len(c.GeneIDs)), make([]moments, tasks), scores})
		}
	}
	// Each worker's degrees come from a further quarter of the memory.
	degreeBytes := 4 * int64(len(c.Sources)) * int64(len(c.GeneIDs))
	threadCount := int(min(int64(c.threadCount), memory/4/max(1, degreeBytes)))
	workers := make([]*worker, computeWorkerCount(threadCount, memory))
	err := parallel.Ranges(ctx, len(workers), len(c.GeneIDs), taskGenes, func(i, start, end int) error {
		if workers[i] == nil {
			workers[i] = c.newWorker(i)
		}
		return workers[i].joinGenes(start/taskGenes, int32(start), int32(end))
	})
	if err != nil {
		return nil, err
	}
	return c.summarizePairs(ctx, slices.DeleteFunc(workers, func(w *worker) bool { return w == nil }))
}

func (c *comparison) summarizePairs(ctx context.Context, workers []*worker) (pairs []Pair, err error) {
	degrees := sumDegrees(workers)
	buildSide := func(source, other int) side {
		s := side{Path: c.Sources[source].Path, Vertices: countSharedVertices(degrees[source], degrees[source])}
		for _, w := range workers {
			s.Edges += w.edgeCounts[source]
			s.Comparable += w.edgeCounts[source] - w.incomparableCounts[source][other]
		}
		s.adjacentPairs = c.estimateAdjacentPairs(degrees[source], 1<<source|1<<other, s.Comparable)
		return s
	}
	for _, state := range c.pairs {
		var values moments
		for _, part := range state.values {
			values.merge(part)
		}
		pair := Pair{
			A: buildSide(state.a, state.b), B: buildSide(state.b, state.a), CommonGenes: c.CountCommonGenes(state.a, state.b),
			SharedVertices: countSharedVertices(degrees[state.a], degrees[state.b]), SharedEnds: state.sharedEnds.countMembers(),
			SharedEdges: int64(values.n), ValueCorrelation: values.computePearson(),
		}
		if pair.RankCorrelation, err = state.scores.computeRho(ctx, len(workers)); err != nil {
			return nil, err
		}
		pairs = append(pairs, pair)
	}
	return pairs, nil
}

// edgeWeights holds the value and the score of an edge in one network.
type edgeWeights struct{ value, score float32 }

// genePair is a pair of genes, with a bit for each network in which it is an edge.
type genePair struct {
	a, b     int32
	networks uint32
}

// worker joins the edges from a range of genes to their neighbors of higher index.
type worker struct {
	*comparison
	index              int
	edgeCounts         []int64
	degrees            [][]int32            // by network, then by gene
	incomparableCounts [][maxNetworks]int64 // edges with a gene that the other network did not measure

	genePairs []genePair
	weights   []edgeWeights // by gene pair, then by network
	// pairNumbers holds, by neighbor, the number of its latest pair. genePairs[i] has the number firstPairNumber + i.
	pairNumbers     []uint32
	firstPairNumber uint32
	readers         []join.Reader
	edgeBuffer      []network.Edge
	values          [][2]float32
	scores          [][2]float32
	outputBuffer    edgeBuffer
}

func (c *comparison) newWorker(index int) *worker {
	count := len(c.Sources)
	w := &worker{
		comparison:         c,
		index:              index,
		edgeCounts:         make([]int64, count),
		incomparableCounts: make([][maxNetworks]int64, count),
		pairNumbers:        make([]uint32, len(c.GeneIDs)),
		firstPairNumber:    1,
	}
	w.readers = c.NewReaders()
	for range count {
		w.degrees = append(w.degrees, make([]int32, len(c.GeneIDs)))
	}
	return w
}

func (w *worker) joinGenes(task int, start, end int32) (err error) {
	for i := range w.readers {
		w.readers[i].Start(start, end)
	}
	for gene := start; gene < end; gene++ {
		first := len(w.genePairs)
		for i := range w.readers {
			if w.edgeBuffer, err = w.readers[i].AppendHigher(w.edgeBuffer[:0], gene); err != nil {
				return err
			}
			w.mergeEdges(i, gene, first, w.edgeBuffer)
		}
		if len(w.genePairs) >= batchPairs || gene == end-1 {
			if err := w.flushPairs(task); err != nil {
				return err
			}
		}
	}
	return nil
}

// flushPairs adds w.genePairs to the statistics of task and to the output, and removes them.
func (w *worker) flushPairs(task int) error {
	for i := range w.pairs {
		if err := w.comparePair(&w.pairs[i], task); err != nil {
			return err
		}
	}
	genePairs := w.genePairs
	w.genePairs = genePairs[:0]
	w.firstPairNumber += uint32(len(genePairs))
	if w.firstPairNumber > math.MaxInt32 {
		clear(w.pairNumbers)
		w.firstPairNumber = 1
	}
	if w.output == nil {
		return nil
	}
	return w.output.addPairs(w.index, genePairs, w.weights, &w.outputBuffer)
}

// mergeEdges merges the edges of gene in the network source into its gene pairs, which start at
// w.genePairs[first], and counts them. It overwrites edges.
func (w *worker) mergeEdges(source int, gene int32, first int, edges []network.Edge) {
	count := len(w.Sources)
	bit := uint32(1) << source
	pairCount := len(w.genePairs)
	genePairs := slices.Grow(w.genePairs, len(edges))[:pairCount+len(edges)]
	if requiredLength := len(genePairs) * count; requiredLength > len(w.weights) {
		w.weights = append(w.weights, make([]edgeWeights, requiredLength)...)
	}
	weights := w.weights
	pairNumbers := w.pairNumbers
	firstPairNumber := w.firstPairNumber
	edgeCount := 0
	for i := range edges {
		edge := &edges[i]
		pairIndex := int(pairNumbers[edge.B]) - int(firstPairNumber)
		switch {
		case pairIndex < first:
			pairIndex = pairCount
			pairCount++
			pairNumbers[edge.B] = firstPairNumber + uint32(pairIndex)
			genePairs[pairIndex] = genePair{a: gene, b: edge.B, networks: bit}
		case genePairs[pairIndex].networks&bit != 0:
			continue // Renamed genes may repeat a pair. The best edge comes first.
		default:
			genePairs[pairIndex].networks |= bit
		}
		weights[pairIndex*count+source] = edgeWeights{edge.Value, edge.Score}
		edges[edgeCount].B = edge.B
		edgeCount++
	}
	w.genePairs = genePairs[:pairCount]
	w.countEdges(source, gene, edges[:edgeCount])
}

// countEdges adds edges, which join gene to distinct neighbors B, to the counts of the network source.
func (w *worker) countEdges(source int, gene int32, edges []network.Edge) {
	degrees := w.degrees[source]
	for i := range edges {
		degrees[edges[i].B]++
	}
	degrees[gene] += int32(len(edges))
	w.edgeCounts[source] += int64(len(edges))
	if !w.hasPartialGenes {
		return
	}
	allNetworks := uint32(1)<<len(w.Sources) - 1
	for i := range edges {
		for others := allNetworks &^ (w.measured[gene] & w.measured[edges[i].B]); others != 0; others &= others - 1 {
			w.incomparableCounts[source][bits.TrailingZeros32(others)]++
		}
	}
}

func (w *worker) comparePair(pair *pairAccumulator, task int) error {
	genePairs := w.genePairs
	w.values = slices.Grow(w.values[:0], len(genePairs))
	w.scores = slices.Grow(w.scores[:0], len(genePairs))
	values := w.values[:len(genePairs)]
	scores := w.scores[:len(genePairs)]
	both := uint32(1)<<pair.a | 1<<pair.b
	count := len(w.Sources)
	weightsA := w.weights[min(pair.a, len(w.weights)):]
	weightsB := w.weights[min(pair.b, len(w.weights)):]
	sharedEnds := pair.sharedEnds
	sharedCount := 0
	for i, genes := range genePairs {
		if genes.networks&both == both {
			values[sharedCount][0] = weightsA[i*count].value
			values[sharedCount][1] = weightsB[i*count].value
			scores[sharedCount][0] = weightsA[i*count].score
			scores[sharedCount][1] = weightsB[i*count].score
			sharedCount++
			sharedEnds.add(genes.a)
			sharedEnds.add(genes.b)
		}
	}
	values = values[:sharedCount]
	scores = scores[:sharedCount]
	pair.values[task].merge(computeMoments(values))
	return pair.scores.add(task, scores)
}
