package topology

import (
	"context"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/query/graph"
)

// countTriangles returns the number of triangles at each gene. Edges are oriented toward the
// higher degree, so each triangle is found once and a hub costs no more than its edges.
func countTriangles(ctx context.Context, g *graph.Graph, threads int) ([]int64, error) {
	geneCount := len(g.Genes)
	outNeighbors := make([][]int32, geneCount)
	all := make([]int32, 0, g.EdgeCount())
	for a := range int32(geneCount) {
		start := len(all)
		for _, b := range g.Neighbors(a) {
			if g.Degree(b) > g.Degree(a) || g.Degree(b) == g.Degree(a) && b > a {
				all = append(all, b)
			}
		}
		outNeighbors[a] = all[start:]
	}
	// For each out-neighbor of a, a worker's array has isAdjacent set to 1, and counts its
	// triangles with a.
	type corner struct{ isAdjacent, triangles int32 }
	triangles := make([]int64, geneCount)
	scratch := make([][]corner, threads)
	err := parallel.For(ctx, threads, geneCount, func(worker, a int) error {
		if scratch[worker] == nil {
			scratch[worker] = make([]corner, geneCount)
		}
		corners := scratch[worker]
		triangleCount := int64(0)
		for _, b := range outNeighbors[a] {
			corners[b].isAdjacent = 1
		}
		for _, b := range outNeighbors[a] {
			var closedCount int32
			for _, c := range outNeighbors[b] {
				closedCount += corners[c].isAdjacent
				corners[c].triangles += corners[c].isAdjacent
			}
			corners[b].triangles += closedCount
			triangleCount += int64(closedCount)
		}
		for _, b := range outNeighbors[a] {
			atomic.AddInt64(&triangles[b], int64(corners[b].triangles))
			corners[b] = corner{}
		}
		atomic.AddInt64(&triangles[a], triangleCount)
		return nil
	})
	return triangles, err
}

// sourceSet has one bit for each source of a batch.
type sourceSet struct{ a, b, c, d uint64 }

const (
	sourcesPerWord  = 64
	wordsPerBatch   = 4
	sourcesPerBatch = sourcesPerWord * wordsPerBatch
	// maxExactPathWork is the largest vertices × edges for which every vertex is a source.
	maxExactPathWork = 2e10
	// sampledSourceCount is the number of sources in larger graphs.
	sampledSourceCount = 8 * sourcesPerBatch
)

// pathTotals counts the shortest paths from the sources of one word, and sums their lengths.
type pathTotals struct{ pairCount, lengthSum int64 }

func (s sourceSet) union(t sourceSet) sourceSet {
	return sourceSet{s.a | t.a, s.b | t.b, s.c | t.c, s.d | t.d}
}

func (s sourceSet) subtract(t sourceSet) sourceSet {
	return sourceSet{s.a &^ t.a, s.b &^ t.b, s.c &^ t.c, s.d &^ t.d}
}

// newSourceSet returns the set of source i alone. Out-of-range shifts give 0.
func newSourceSet(i uint) sourceSet {
	return sourceSet{1 << i, 1 << (i - 64), 1 << (i - 128), 1 << (i - 192)}
}

// measurePaths sets the path statistics by breadth-first search from sourceCount vertices of
// g, which seed selects if they are not all. A batch of searches runs in the bits of one
// sourceSet (Then et al. 2014).
func (s *Shape) measurePaths(ctx context.Context, g *graph.Graph, sourceCount int, seed uint64, threads int) error {
	vertices := slices.Concat(findComponents(g)...)
	// Indexing the vertices in breadth-first order keeps neighbors close in memory, and in one
	// batch.
	vertexIndexes := make([]int32, len(g.Genes))
	neighbors := make([][]int32, len(vertices))
	all := make([]int32, 0, 2*g.EdgeCount())
	for vertex, gene := range vertices {
		vertexIndexes[gene] = int32(vertex)
	}
	for vertex, gene := range vertices {
		for _, neighbor := range g.Neighbors(gene) {
			all = append(all, vertexIndexes[neighbor])
		}
		neighbors[vertex] = all[len(all)-g.Degree(gene):]
	}
	sources := make([]int32, len(vertices))
	for vertex := range sources {
		sources[vertex] = int32(vertex)
	}
	if sourceCount < len(vertices) {
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(sources), func(i, j int) {
			sources[i], sources[j] = sources[j], sources[i]
		})
	}
	workers := make([]searchWorker, threads)
	totals := make([]pathTotals, (sourceCount+sourcesPerBatch-1)/sourcesPerBatch*wordsPerBatch)
	err := parallel.Ranges(ctx, threads, sourceCount, sourcesPerBatch, func(worker, from, to int) error {
		return workers[worker].searchBatch(ctx, neighbors, sources[from:to], totals[from/sourcesPerWord:])
	})
	for _, worker := range workers {
		s.Diameter = max(s.Diameter, worker.maxLength)
	}
	s.PathSourceCount = sourceCount
	s.MeanPathLength, s.MeanPathLengthSE = estimateMeanLength(totals, float64(sourceCount)/float64(len(vertices)))
	return err
}

// estimateMeanLength returns the ratio estimate Σ lengthSum / Σ pairCount and its standard
// error. Each of groups is a random sample, and together they cover sampledFraction of the sources.
func estimateMeanLength(groups []pathTotals, sampledFraction float64) (mean, standardError float64) {
	var sum pathTotals
	for _, group := range groups {
		sum.pairCount += group.pairCount
		sum.lengthSum += group.lengthSum
	}
	mean = float64(sum.lengthSum) / float64(sum.pairCount)
	squaredResiduals := 0.0
	for _, group := range groups {
		residual := float64(group.lengthSum) - float64(mean*float64(group.pairCount))
		squaredResiduals += float64(residual * residual)
	}
	groupCount := float64(len(groups))
	variance := (1 - sampledFraction) * groupCount / (groupCount - 1) * squaredResiduals
	return mean, math.Sqrt(variance) / float64(sum.pairCount)
}

// searchWorker holds one worker's buffers and the longest path that it has found.
type searchWorker struct {
	seen        []sourceSet // the searches that have reached each vertex
	isCandidate []bool
	candidates  []int32
	frontier    []frontierEntry

	maxLength int
}

// frontierEntry is a vertex that new sources reach at the current distance, with all sources
// that have reached it.
type frontierEntry struct {
	vertex int32
	seen   sourceSet
}

// searchBatch searches from up to sourcesPerBatch sources, and adds their paths to totals,
// which is indexed by word.
func (s *searchWorker) searchBatch(ctx context.Context, neighbors [][]int32, sources []int32, totals []pathTotals) error {
	if s.seen == nil {
		s.seen = make([]sourceSet, len(neighbors))
		s.isCandidate = make([]bool, len(neighbors))
	}
	seen := s.seen
	all := sourceSet{}
	clear(seen)
	for i, vertex := range sources {
		seen[vertex] = newSourceSet(uint(i))
		s.frontier = append(s.frontier, frontierEntry{vertex: vertex})
		all = all.union(seen[vertex])
	}
	for distance := 1; len(s.frontier) > 0 && ctx.Err() == nil; distance++ {
		s.selectCandidates(neighbors)
		s.frontier = s.frontier[:0]
		var reachedCounts [wordsPerBatch]int
		for _, vertex := range s.candidates {
			if seen[vertex] == all {
				continue
			}
			reached := seen[vertex]
			for _, neighbor := range neighbors[vertex] {
				reached = reached.union(seen[neighbor])
			}
			if added := reached.subtract(seen[vertex]); added != (sourceSet{}) {
				s.frontier = append(s.frontier, frontierEntry{vertex, reached})
				reachedCounts[0] += bits.OnesCount64(added.a)
				reachedCounts[1] += bits.OnesCount64(added.b)
				reachedCounts[2] += bits.OnesCount64(added.c)
				reachedCounts[3] += bits.OnesCount64(added.d)
			}
		}
		for _, a := range s.frontier {
			seen[a.vertex] = a.seen
			s.maxLength = max(s.maxLength, distance)
		}
		for word, count := range reachedCounts {
			totals[word].pairCount += int64(count)
			totals[word].lengthSum += int64(distance) * int64(count)
		}
	}
	return ctx.Err()
}

// selectCandidates lists the neighbors of the frontier, or every vertex if the frontier is
// large.
func (s *searchWorker) selectCandidates(neighbors [][]int32) {
	s.candidates = s.candidates[:0]
	if len(s.frontier) > len(neighbors)/8 {
		for vertex := range int32(len(neighbors)) {
			s.candidates = append(s.candidates, vertex)
		}
		return
	}
	for _, a := range s.frontier {
		for _, vertex := range neighbors[a.vertex] {
			if !s.isCandidate[vertex] {
				s.isCandidate[vertex] = true
				s.candidates = append(s.candidates, vertex)
			}
		}
	}
	for _, vertex := range s.candidates {
		s.isCandidate[vertex] = false
	}
}
