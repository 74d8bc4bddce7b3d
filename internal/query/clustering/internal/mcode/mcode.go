// Package mcode implements Molecular Complex Detection (Bader and Hogue 2003). It ignores edge weights.
package mcode

import (
	"cmp"
	"context"
	"slices"

	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/clustering/internal/adjacency"
	"github.com/corank/corank/query/graph"
)

// Options configures Run.
type Options struct {
	// MinDegree is the minimum degree of a gene with a non-zero weight.
	MinDegree int
	// Cutoff is the fraction of the seed's weight by which a member's weight may be lower.
	Cutoff float64
	// Core is the k of the k-core that a complex must contain.
	Core int
	// Depth is the maximum depth of the search from the seed.
	Depth int
	// Haircut reduces a complex to its 2-core.
	Haircut bool
	// Fluff, if not nil, adds the neighbors whose closed neighborhoods have a higher density.
	Fluff *float64
	// Threads is the number of workers, at least 1.
	Threads int
	event.Listener
}

// Complex is a dense set of genes.
type Complex struct {
	Seed int32
	// Members is in ascending order. With Options.Fluff, complexes may overlap.
	Members []int32
	// Score is the density times the size.
	Score float64
}

// state is the state of one run. Slices are indexed by gene.
type state struct {
	Options
	graph *graph.Graph
	// densities holds the density of each gene's closed neighborhood, and
	// weights holds k times the density of that neighborhood's highest k-core.
	densities, weights []float64
	isVisited          []bool
}

// Run returns the complexes of g in descending order of score, and each gene's weight.
func Run(ctx context.Context, g *graph.Graph, options Options) (complexes []Complex, geneWeights []float64, err error) {
	const genesPerTask = 16
	geneCount := len(g.Genes)
	s := &state{
		Options:   options,
		graph:     g,
		densities: make([]float64, geneCount),
		weights:   make([]float64, geneCount),
		isVisited: make([]bool, geneCount),
	}
	subgraphs := adjacency.NewPerWorker(options.Threads, func() *subgraph { return newSubgraph(g) })
	err = parallel.Ranges(ctx, options.Threads, geneCount, genesPerTask, func(worker, start, end int) error {
		options.ReportProgress("MCODE", float64(start)/float64(geneCount))
		for gene := start; gene < end; gene++ {
			s.computeWeight(subgraphs.Get(worker), int32(gene))
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	seeds := g.Vertices()
	slices.SortStableFunc(seeds, func(a, b int32) int { return cmp.Compare(s.weights[b], s.weights[a]) })
	for _, seed := range seeds {
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		if s.isVisited[seed] {
			continue
		}
		if grown, ok := s.growComplex(subgraphs.Get(0), seed); ok {
			complexes = append(complexes, grown)
		}
	}
	slices.SortStableFunc(complexes, func(a, b Complex) int { return cmp.Compare(b.Score, a.Score) })
	return complexes, s.weights, nil
}

// computeWeight sets the density and the weight of gene.
func (s *state) computeWeight(neighborhood *subgraph, gene int32) {
	degree := s.graph.Degree(gene)
	weight := 1.0
	s.densities[gene] = 1
	if degree > 1 {
		neighborhood.setGenes(s.graph.Neighbors(gene), gene)
		s.densities[gene] = neighborhood.computeDensity()
		for len(neighborhood.genes) > 0 {
			k := neighborhood.findMinDegree()
			weight = float64(k) * neighborhood.computeDensity()
			if k == len(neighborhood.genes)-1 {
				break // A clique has no higher core.
			}
			neighborhood.reduceToCore(k + 1)
		}
	}
	if degree >= s.MinDegree {
		s.weights[gene] = weight
	}
}

// growComplex returns the complex of seed. ok is false if it lacks the required core.
func (s *state) growComplex(induced *subgraph, seed int32) (_ Complex, ok bool) {
	seedWeight := s.weights[seed]
	members := s.appendReachable(nil, seed, 1, seedWeight-float64(seedWeight*s.Cutoff))
	induced.setGenes(members)
	induced.reduceToCore(s.Core)
	if len(induced.genes) == 0 {
		return Complex{}, false
	}
	if s.Haircut {
		induced.setGenes(members)
		induced.reduceToCore(2)
		members = slices.Clone(induced.genes)
	}
	if s.Fluff != nil {
		for _, gene := range members {
			for _, neighbor := range s.graph.Neighbors(gene) {
				if !s.isVisited[neighbor] && s.densities[neighbor] > *s.Fluff {
					members = append(members, neighbor)
				}
			}
		}
	}
	slices.Sort(members)
	members = slices.Compact(members)
	induced.setGenes(members)
	return Complex{Seed: seed, Members: members, Score: induced.computeDensity() * float64(len(members))}, len(members) > 0
}

// appendReachable appends gene to members, followed by the unvisited genes of at least
// minWeight that a depth-first search from it finds. depth is 1 at the seed.
func (s *state) appendReachable(members []int32, gene int32, depth int, minWeight float64) []int32 {
	members = append(members, gene)
	s.isVisited[gene] = true
	if depth > s.Depth || s.graph.Degree(gene) < 2 {
		return members
	}
	neighbors := slices.DeleteFunc(slices.Clone(s.graph.Neighbors(gene)), func(neighbor int32) bool {
		return s.isVisited[neighbor] || s.weights[neighbor] < minWeight
	})
	slices.Sort(neighbors)
	for _, neighbor := range neighbors {
		if !s.isVisited[neighbor] {
			members = s.appendReachable(members, neighbor, depth+1, minWeight)
		}
	}
	return members
}
