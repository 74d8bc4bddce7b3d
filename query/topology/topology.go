package topology

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/graph"
	"gonum.org/v1/gonum/stat"
)

// Shape is a graph's topology. A number that is undefined is NaN.
type Shape struct {
	// Vertices is ordered by descending degree, then by gene ID.
	Vertices []Vertex
	Edges    int
	// Components holds the size of each component in descending order, with ties ordered by
	// first gene.
	Components []int

	MeanDegree, Density float64
	// MeanPathLength and Diameter are over the pairs that are connected.
	MeanPathLength float64
	Diameter       int
	// PathSourceCount is the number of vertices from which paths were measured. If it is
	// below len(Vertices), MeanPathLength is an estimate and Diameter is a lower bound.
	PathSourceCount int
	// MeanPathLengthSE is the standard error of MeanPathLength, and 0 if that is exact.
	MeanPathLengthSE float64
	// Transitivity is the fraction of all pairs of a vertex's neighbours that are adjacent.
	Transitivity float64
	// MeanClustering skips vertices of degree 1, and MeanClusteringWithZeros counts them as 0.
	MeanClustering, MeanClusteringWithZeros float64
	// Hierarchy is the Spearman correlation of degree and clustering.
	Hierarchy float64

	// Degrees is the degree distribution, by ascending degree.
	Degrees []DegreeCount
	Fit     Fit
}

// Vertex holds the statistics of one gene.
type Vertex struct {
	Gene   string
	Degree int
	// Clustering is the fraction of the pairs of its neighbours that are adjacent.
	Clustering float64
	// Component counts from 1, in the order of Shape.Components.
	Component int
}

// Options configures Describe.
type Options struct {
	// AllEdges uses every edge of the view, without the default cut of query.View.ForTraversal.
	AllEdges bool
	// SkipPaths omits path lengths, as DescribeWithoutPaths does.
	SkipPaths bool
	// ExactPaths searches from every vertex, however large the graph is.
	ExactPaths bool
	// Seed determines the sample of source vertices.
	Seed uint64
	resource.Limits
	event.Listener
}

// Describe loads the edges of view within the memory limit, and measures their topology.
// If vertices × edges exceeds 2·10¹⁰, path lengths come from a sample of source vertices.
func Describe(ctx context.Context, view *query.View, options Options) (_ *Shape, err error) {
	if !options.AllEdges {
		if view, err = view.ForTraversal(ctx, options.Listener); err != nil {
			return nil, err
		}
	}
	work := workgraph.Work{PerEdge: 12, PerGeneAndThread: 160}
	g, err := workgraph.LoadWithin(ctx, view, graph.Unweighted, work, options.Limits)
	if err != nil {
		return nil, err
	}
	shape, err := DescribeWithoutPaths(ctx, g, g.MaxThreads)
	if err != nil || options.SkipPaths {
		return shape, err
	}
	sourceCount := len(shape.Vertices)
	if !options.ExactPaths && sourceCount > sampledSourceCount && int64(sourceCount)*int64(g.EdgeCount()) > maxExactPathWork {
		sourceCount = sampledSourceCount
		options.Infof("path lengths are estimated from %d of %d genes, and diameter is a lower bound; {ExactPaths} uses every gene",
			sourceCount, len(shape.Vertices))
	}
	return shape, shape.measurePaths(ctx, g, sourceCount, options.Seed, g.MaxThreads)
}

// DescribeWithoutPaths measures g on the given number of threads, or on all for 0. It omits
// path lengths, so MeanPathLength is NaN and Diameter is 0.
func DescribeWithoutPaths(ctx context.Context, g *graph.Graph, threads int) (*Shape, error) {
	if g.EdgeCount() == 0 {
		return nil, errors.New("the network has no edges to describe; use a wider cut")
	}
	threads = parallel.Workers(threads)
	vertices := g.Vertices()
	components := findComponents(g)
	s := &Shape{
		Edges: g.EdgeCount(), MeanDegree: 2 * float64(g.EdgeCount()) / float64(len(vertices)),
		Density: float64(g.EdgeCount()) / float64(stats.CountPairs(len(vertices))), MeanPathLength: math.NaN(),
	}
	triangles, err := countTriangles(ctx, g, threads)
	if err != nil {
		return nil, err
	}
	var closedCount, pairs int64
	for i, members := range components {
		s.Components = append(s.Components, len(members))
		for _, gene := range members {
			pairCount := stats.CountPairs(g.Degree(gene))
			closedCount = closedCount + triangles[gene]
			pairs = pairs + pairCount
			s.Vertices = append(s.Vertices, Vertex{
				g.Genes[gene], g.Degree(gene), float64(triangles[gene]) / float64(pairCount), i + 1,
			})
		}
	}
	s.Transitivity = float64(closedCount) / float64(pairs)
	slices.SortFunc(s.Vertices, func(a, b Vertex) int {
		return cmp.Or(cmp.Compare(b.Degree, a.Degree), cmp.Compare(a.Gene, b.Gene))
	})
	s.summarizeClustering()
	for _, vertex := range slices.Backward(s.Vertices) {
		if len(s.Degrees) == 0 || s.Degrees[len(s.Degrees)-1].Degree != vertex.Degree {
			s.Degrees = append(s.Degrees, DegreeCount{Degree: vertex.Degree})
		}
		s.Degrees[len(s.Degrees)-1].Vertices++
	}
	s.Fit = fitDegrees(s.Degrees)
	return s, nil
}

// summarizeClustering sets the mean clustering coefficients and Hierarchy.
func (s *Shape) summarizeClustering() {
	var degrees, clustering []float64
	sum := 0.0
	for _, vertex := range s.Vertices {
		if vertex.Degree >= 2 {
			degrees = append(degrees, float64(vertex.Degree))
			clustering = append(clustering, vertex.Clustering)
			sum += vertex.Clustering
		}
	}
	s.MeanClustering = sum / float64(len(degrees))
	s.MeanClusteringWithZeros = sum / float64(len(s.Vertices))
	s.Hierarchy = math.NaN()
	if len(degrees) >= 2 {
		var ranker stats.Ranker
		ranker.Rank(degrees)
		ranker.Rank(clustering)
		s.Hierarchy = stat.Correlation(degrees, clustering, nil)
	}
}

// findComponents returns the genes of each component in breadth-first order, the largest component first.
func findComponents(g *graph.Graph) (components [][]int32) {
	seen := make([]bool, len(g.Genes))
	for _, start := range g.Vertices() {
		if seen[start] {
			continue
		}
		seen[start] = true
		members := []int32{start}
		for next := 0; next < len(members); next++ {
			for _, gene := range g.Neighbors(members[next]) {
				if !seen[gene] {
					seen[gene] = true
					members = append(members, gene)
				}
			}
		}
		components = append(components, members)
	}
	slices.SortStableFunc(components, func(a, b []int32) int { return cmp.Compare(len(b), len(a)) })
	return components
}
