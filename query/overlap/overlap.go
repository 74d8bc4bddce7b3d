package overlap

import (
	"context"
	"fmt"
	"math"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/join"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query"
)

// maxNetworks is the maximum number of networks in one comparison: the width of a bit mask.
const maxNetworks = 32

// Options configures Compare. The zero value writes no network.
type Options struct {
	resource.Limits
	// IDs renames genes in every network. Where several genes of a network get
	// one name, a pair keeps its best edge, and edges among them are dropped.
	IDs map[string]string
	// Output, if it has a path, receives the co-occurrence network.
	Output disk.Target
	// MinSupport is the number of networks that must have an edge for it to be written. The default is all.
	MinSupport int
}

// Check returns an error if the options are invalid for networkCount networks.
func (o Options) Check(networkCount int) error {
	if networkCount < 2 || networkCount > maxNetworks {
		return fmt.Errorf("network count must be in [2, %d], got %d", maxNetworks, networkCount)
	}
	if o.MinSupport < 0 || o.MinSupport > networkCount {
		return option.Errorf("{MinSupport} must be from 1 to the number of networks, %d; got %d", networkCount, o.MinSupport)
	}
	return nil
}

// side holds the counts of one network of a Pair.
type side struct {
	Path            string
	Vertices, Edges int64
	// Comparable counts its edges among the common genes.
	Comparable int64
	// adjacentPairs estimates the number of ordered pairs of comparable edges that share a gene.
	adjacentPairs float64
}

// Pair holds the agreement of two networks.
type Pair struct {
	A, B side
	// CommonGenes were measured in both. SharedVertices have an edge in both, and SharedEnds a shared edge.
	CommonGenes, SharedVertices, SharedEnds int64
	SharedEdges                             int64
	// ValueCorrelation is Pearson's of the shared edges' values. RankCorrelation is
	// Spearman's of their scores, positive if the networks favour the same edges.
	// Each is NaN if a side does not vary.
	ValueCorrelation, RankCorrelation float64
}

func computeJaccard(shared, a, b int64) float64 { return float64(shared) / float64(a+b-shared) }

// computeJaccard returns the shared edges divided by the edges in either network.
func (p Pair) computeJaccard() float64 { return computeJaccard(p.SharedEdges, p.A.Edges, p.B.Edges) }

// computeCommonJaccard is computeJaccard restricted to the common genes.
func (p Pair) computeCommonJaccard() float64 {
	return computeJaccard(p.SharedEdges, p.A.Comparable, p.B.Comparable)
}

// computeExpectedEdges returns the mean number of shared edges if the comparable edges were
// uniformly random pairs of common genes.
func (p Pair) computeExpectedEdges() float64 {
	return float64(p.A.Comparable) * float64(p.B.Comparable) / float64(stats.CountPairs(int(p.CommonGenes)))
}

// computeFoldEnrichment returns the shared edges divided by their expected number.
func (p Pair) computeFoldEnrichment() float64 {
	return float64(p.SharedEdges) / p.computeExpectedEdges()
}

// computeLog10P returns log₁₀ of the hypergeometric probability of at least SharedEdges, under the
// model of computeExpectedEdges.
func (p Pair) computeLog10P() float64 {
	return stats.LogHypergeometricTail(p.SharedEdges, stats.CountPairs(int(p.CommonGenes)), p.A.Comparable, p.B.Comparable) / math.Ln10
}

// computeCalibratedLog10P is computeLog10P under the null hypothesis that one network's common genes
// are labelled at random, which retains its hubs and modules. The distribution is a negative binomial
// with the permutation mean and variance (Mantel 1967). The result is at least computeLog10P.
func (p Pair) computeCalibratedLog10P() float64 {
	if p.SharedEdges == 0 {
		return 0
	}
	countDisjointPairs := func(s side) float64 { return float64(s.Comparable)*float64(s.Comparable-1) - s.adjacentPairs }
	n := float64(p.CommonGenes)
	mean := p.computeExpectedEdges()
	variance := mean - mean*mean
	if tripleCount := n * (n - 1) * (n - 2); n >= 4 {
		variance += p.A.adjacentPairs * p.B.adjacentPairs / tripleCount
		variance += 4 * countDisjointPairs(p.A) * countDisjointPairs(p.B) / (tripleCount * (n - 3))
	}
	return max(p.computeLog10P(), stats.LogCountTail(p.SharedEdges, mean, variance)/math.Ln10)
}

// Result is a comparison of networks.
type Result struct {
	// Pairs has each network with each later one.
	Pairs []Pair
	// Written is the co-occurrence network, if Options.Output requested one.
	Written *network.Manifest
}

// Compare compares every pair of views, and writes their co-occurrence network if the options name one.
func Compare(ctx context.Context, views []*query.View, options Options) (result *Result, err error) {
	defer parallel.Recover(&err)
	if err := options.Check(len(views)); err != nil {
		return nil, err
	}
	universe, err := join.New(views, options.IDs)
	if err != nil {
		return nil, err
	}
	c := &comparison{Universe: universe, threadCount: parallel.Workers(options.Threads)}
	var pool *scratch.Pool
	if options.Output.Path == "" {
		if pool, err = netfile.NewPool(ctx, options.WithDefaults("")); err != nil {
			return nil, err
		}
		defer pool.Close()
	} else {
		if c.output, err = newSupportWriter(ctx, universe, options); err != nil {
			return nil, err
		}
		defer c.output.Discard()
		pool = c.output.Pool
	}
	result = &Result{}
	if result.Pairs, err = c.comparePairs(ctx, pool, options.WithDefaults("").Memory); err == nil && c.output != nil {
		result.Written, err = c.output.finish(ctx)
	}
	if err != nil {
		return nil, err
	}
	return result, nil
}

// Table returns a row for each pair of networks.
func (r *Result) Table() table.Batches {
	count := tabulate.Number[Pair, int64]
	measure := tabulate.Number[Pair, float64]
	return table.Of(tabulate.BatchOf(r.Pairs,
		tabulate.Text("network_a", func(p Pair) string { return p.A.Path }),
		tabulate.Text("network_b", func(p Pair) string { return p.B.Path }),
		count("common_genes", func(p Pair) int64 { return p.CommonGenes }),
		count("vertices_a", func(p Pair) int64 { return p.A.Vertices }),
		count("vertices_b", func(p Pair) int64 { return p.B.Vertices }),
		count("shared_vertices", func(p Pair) int64 { return p.SharedVertices }),
		count("edges_a", func(p Pair) int64 { return p.A.Edges }),
		count("edges_b", func(p Pair) int64 { return p.B.Edges }),
		count("shared_edges", func(p Pair) int64 { return p.SharedEdges }),
		count("shared_ends", func(p Pair) int64 { return p.SharedEnds }),
		measure("jaccard", Pair.computeJaccard),
		count("comparable_a", func(p Pair) int64 { return p.A.Comparable }),
		count("comparable_b", func(p Pair) int64 { return p.B.Comparable }),
		measure("common_jaccard", Pair.computeCommonJaccard),
		measure("expected_edges", Pair.computeExpectedEdges),
		measure("fold_enrichment", Pair.computeFoldEnrichment),
		measure("log10_p", Pair.computeLog10P),
		measure("value_correlation", func(p Pair) float64 { return p.ValueCorrelation }),
		measure("rank_correlation", func(p Pair) float64 { return p.RankCorrelation }),
		measure("log10_p_calibrated", Pair.computeCalibratedLog10P),
	)...)
}
