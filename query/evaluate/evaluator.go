package evaluate

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/community"
	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query/geneset"
	"github.com/corank/corank/query/graph"
)

// Options configures Sweep. The zero value selects the method of EGAD without self-loops.
type Options struct {
	// Seed and a term's ID determine the term's folds.
	Seed uint64
	// Order, if set, permutes the members of a term in place of the seeded shuffle that
	// defines the folds. It may be called concurrently.
	Order func(term string, members []int32)
	// Weights holds the vote weight of each edge by edge index, or is nil for weights of 1.
	// Sums are in float32, so integer weights tie exactly.
	Weights []float32
	// SelfLoops makes each gene its own neighbour with weight 1, as EGAD's network builders do.
	SelfLoops bool
	// OverAnnotated makes the voting universe the genes that have a term, with or without an
	// edge. Networks over the same genes then have the same cases and folds.
	OverAnnotated bool
	// EdgeCounts lists the cuts as ascending numbers of best edges. The default is
	// 1, 5, 10, 20, 40, 60, 80 and 100% of the edges, rounded down.
	EdgeCounts []int
	// Limits.Threads bounds the workers. The caller accounts for memory; see EstimateWork.
	resource.Limits
}

// Scores is the evaluation of one cut.
type Scores struct {
	// Vertices counts the genes that have an edge in the cut.
	Vertices, Edges int
	MeanDegree      float64
	// Terms is indexed like the terms of the sets. Voted counts the terms that have an AUROC.
	Terms []TermScores
	Voted int
	// AUROC and DegreeAUROC are means over the voted terms.
	AUROC, DegreeAUROC float64
	// GlobalAUROC is one area over every gene × term cell, with all members voting.
	GlobalAUROC float64
	// Enriched counts the terms whose Q is significant at a false discovery rate of 5%.
	Enriched int
	// CalibratedEnriched is the same count by CalibratedQ.
	CalibratedEnriched int
	// Annotated counts the background pairs in which both genes have a term, and All every
	// background pair.
	Annotated, All Confusion
}

// TermScores is the evaluation of one term in one cut.
type TermScores struct {
	// Members counts the term's genes in the universe, and Edges those among them.
	Members, Edges int
	// AUROC is that of 3-fold neighbour voting (Ballouz et al. 2017).
	AUROC float64
	// DegreeAUROC is what degree alone would predict. With weights, it and MeanDegree use their sums.
	DegreeAUROC, MeanDegree float64
	// P is from the hypergeometric test of Liesecke et al. (2018), whose null hypothesis is
	// that all pairs are equally likely edges. Q is its Benjamini-Hochberg correction.
	P, Q float64
	// CalibratedP is the probability, approximated conservatively, that a random gene set of the
	// same size has at least Edges edges. It allows for hubs. CalibratedQ is its correction.
	CalibratedP, CalibratedQ float64
}

// evaluator scores nested cuts together. A gene's neighbors are in edge order, so each cut
// appends a contiguous range of them to those of the previous cut.
type evaluator struct {
	Options
	graph      *graph.Graph
	sets       *geneset.Sets
	loopWeight float64 // 1 with SelfLoops, otherwise 0
	universe   []int32
	members    [][]int32 // by term, restricted to the universe, in fold order
	cuts       []*cutState
}

// cutState holds the degrees and the scores of one cut.
type cutState struct {
	Scores
	// The neighbors of gene at [previousDegrees[gene], degrees[gene]) are new in this cut.
	previousDegrees, degrees []int32
	weightedDegrees          []float64
	// annotatedDegrees counts the annotated neighbors of each annotated gene.
	annotatedDegrees []int32
	// memberVotes holds every term's votes for its own members.
	memberVotes []float64
}

// newEvaluator validates options, whose EdgeCounts must not be empty, and prepares the folds
// and cuts.
func newEvaluator(g *graph.Graph, sets *geneset.Sets, options Options) (*evaluator, error) {
	edgeCounts := options.EdgeCounts
	switch {
	case g.EdgeCount() == 0:
		return nil, fmt.Errorf("the network %w", inspect.ErrNoEdges)
	case !slices.Equal(g.Genes, sets.Genes):
		return nil, errors.New("the gene sets were loaded for other genes than the network's")
	case !slices.IsSorted(edgeCounts) || edgeCounts[0] < 0 || slices.Max(edgeCounts) > g.EdgeCount():
		return nil, option.Errorf("{EdgeCounts %v} must be ascending and in [0, %d]", edgeCounts, g.EdgeCount())
	}
	if err := community.CheckWeights(g, options.Weights); err != nil {
		return nil, err
	}
	options.Threads = parallel.Workers(options.Threads)
	e := &evaluator{Options: options, graph: g, sets: sets, universe: g.Vertices()}
	if options.OverAnnotated {
		e.universe = sets.Annotated()
	}
	if options.SelfLoops {
		e.loopWeight = 1
	}
	for _, term := range sets.Terms {
		e.members = append(e.members, e.orderMembers(term))
	}
	if !slices.ContainsFunc(e.members, e.isScorable) {
		return nil, fmt.Errorf("%w has %d or more members with an edge, and other genes to tell them from; "+
			"use a wider cut or other term sizes",
			geneset.ErrNoTerms, foldCount)
	}
	previousDegrees := make([]int32, len(g.Genes))
	for _, edgeCount := range edgeCounts {
		c := e.newCut(g.Prefix(edgeCount), previousDegrees)
		e.cuts = append(e.cuts, c)
		previousDegrees = c.degrees
	}
	return e, nil
}

// isExcluded reports whether gene was excluded from the network.
func (e *evaluator) isExcluded(gene int32) bool {
	return e.graph.ExclusionReasons != nil && e.graph.ExclusionReasons[gene] != ""
}

// orderMembers returns the members of term that are in the universe, in the order that defines the folds.
func (e *evaluator) orderMembers(term geneset.Term) []int32 {
	members := slices.DeleteFunc(slices.Clone(term.Members), func(gene int32) bool {
		return !e.OverAnnotated && e.graph.Degree(gene) == 0
	})
	if e.Order != nil {
		e.Order(term.ID, members)
	} else {
		newNamedRandom(e.Seed, term.ID).Shuffle(len(members), func(i, j int) {
			members[i], members[j] = members[j], members[i]
		})
	}
	return members
}

// newNamedRandom returns a random source that depends only on seed and name.
func newNamedRandom(seed uint64, name string) *rand.Rand {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(name)) // Hash writes never fail.
	return rand.New(rand.NewPCG(seed, hash.Sum64()))
}

// newCut returns the state of the cut prefix. previousDegrees holds the degrees in the
// preceding cut.
func (e *evaluator) newCut(prefix *graph.Graph, previousDegrees []int32) *cutState {
	c := &cutState{
		previousDegrees: previousDegrees,
		degrees:         make([]int32, len(previousDegrees)),
		weightedDegrees: community.ComputeWeightedDegrees(prefix, e.Weights),
	}
	c.annotatedDegrees = make([]int32, len(previousDegrees))
	for _, gene := range e.universe {
		c.degrees[gene] = int32(prefix.Degree(gene))
		c.weightedDegrees[gene] += e.loopWeight
	}
	c.Vertices = len(prefix.Vertices())
	c.Edges = prefix.EdgeCount()
	c.MeanDegree = 2 * float64(c.Edges) / float64(c.Vertices)
	c.Terms = make([]TermScores, len(e.members))
	return c
}

// getNewNeighbors returns the neighbors that gene gains in c, and the indexes of those edges.
func (e *evaluator) getNewNeighbors(c *cutState, gene int32) (neighbors, edgeIndexes []int32) {
	from := c.previousDegrees[gene]
	to := c.degrees[gene]
	return e.graph.Neighbors(gene)[from:to], e.graph.EdgeIndexes(gene)[from:to]
}

// scoreDegrees sets each term's MeanDegree, and its DegreeAUROC: the area with weighted degree
// as the only predictor.
func (e *evaluator) scoreDegrees(ctx context.Context) error {
	return parallel.For(ctx, e.Threads, len(e.cuts), func(_, i int) error {
		c := e.cuts[i]
		weightedDegrees := make([]float64, len(e.universe))
		for index, gene := range e.universe {
			weightedDegrees[index] = c.weightedDegrees[gene]
		}
		var allGenes stats.IndexedAUC
		allGenes.Reset(weightedDegrees)
		losses := make([]int64, len(c.weightedDegrees))
		for _, gene := range e.universe {
			losses[gene] = allGenes.HalfWins(c.weightedDegrees[gene])
		}
		for term, members := range e.members {
			// Each member is compared with every gene. Comparisons among members contribute
			// size²/2, which is subtracted below.
			halfLosses := int64(0)
			sum := 0.0
			for _, gene := range members {
				halfLosses = halfLosses + losses[gene]
				sum = sum + c.weightedDegrees[gene]
			}
			lossFraction := stats.AUCFromHalfWins(halfLosses, int64(len(e.universe)), int64(len(members)))
			size := float64(len(members))
			universeSize := float64(len(e.universe))
			scores := &c.Terms[term]
			scores.MeanDegree = sum / size
			scores.DegreeAUROC = math.NaN()
			if size < universeSize {
				scores.DegreeAUROC = (float64((1-lossFraction)*universeSize) - size/2) / (universeSize - size)
			}
		}
		return nil
	})
}
