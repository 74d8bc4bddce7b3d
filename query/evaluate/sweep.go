package evaluate

import (
	"context"
	"math"

	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/query/geneset"
	"github.com/corank/corank/query/graph"
	"gonum.org/v1/gonum/stat"
)

var sweepPercents = [...]int{1, 5, 10, 20, 40, 60, 80, 100}

// Point is one cut of a sweep.
type Point struct {
	// Percent is the percentage of the graph's edges that the cut retains.
	Percent int
	Scores
	// PartialAUC is the area under the annotated pairs' ROC curve, from its origin to this cut.
	PartialAUC float64
	// PartialAUCLift is PartialAUC divided by FPR²/2, the area of a random network.
	PartialAUCLift float64
	// Suggested marks at most one cut: the smallest whose AUROC − 0.5 is at least 95% of the
	// best cut's. No cut is marked unless the best gain exceeds three standard errors.
	Suggested bool
}

// Sweep evaluates nested cuts of g against sets, which must be over the same genes, and
// returns a point for each of options.EdgeCounts. All cuts share the universe and folds of g,
// and a gene without edges in a cut has a vote of 0.
func Sweep(ctx context.Context, g *graph.Graph, sets *geneset.Sets, options Options) ([]Point, error) {
	isDefaultCuts := len(options.EdgeCounts) == 0
	if isDefaultCuts {
		for _, percent := range sweepPercents {
			options.EdgeCounts = append(options.EdgeCounts, g.EdgeCount()*percent/100)
		}
	}
	e, err := newEvaluator(g, sets, options)
	if err != nil {
		return nil, err
	}
	for _, stage := range []func(context.Context) error{e.countPairs, e.scoreVotes, e.scoreDegrees, e.testEnrichment} {
		if err := stage(ctx); err != nil {
			return nil, err
		}
	}
	points := make([]Point, len(e.cuts))
	var area, fpr, tpr float64
	for i, c := range e.cuts {
		area += float64((c.Annotated.computeFPR()-fpr)*(c.Annotated.computeTPR()+tpr)) / 2
		fpr = c.Annotated.computeFPR()
		tpr = c.Annotated.computeTPR()
		points[i] = Point{Percent: 100 * c.Edges / g.EdgeCount(), Scores: c.Scores, PartialAUC: area}
		points[i].PartialAUCLift = area / (fpr * fpr / 2)
		if isDefaultCuts {
			points[i].Percent = sweepPercents[i]
		}
	}
	markSuggestedCut(points)
	return points, nil
}

// markSuggestedCut sets Suggested on at most one of points.
func markSuggestedCut(points []Point) {
	const retainedFraction, standardErrors = 0.95, 3
	best := &points[0]
	for i := range points {
		if points[i].AUROC > best.AUROC {
			best = &points[i]
		}
	}
	var areas []float64
	for _, term := range best.Terms {
		if !math.IsNaN(term.AUROC) {
			areas = append(areas, term.AUROC)
		}
	}
	gain := best.AUROC - 0.5
	if !(gain > standardErrors*stat.StdErr(stat.StdDev(areas, nil), float64(len(areas)))) {
		return
	}
	for i := range points {
		if points[i].AUROC-0.5 >= retainedFraction*gain {
			points[i].Suggested = true
			return
		}
	}
}

// voterBytesPerGene is the per-gene memory of one weightedVoter.
const voterBytesPerGene = 56

// estimateVoteBytes returns the memory for the members' votes in a sweep. The rank tables use
// the same allowance.
func estimateVoteBytes(sets *geneset.Sets) (bytes int64) {
	const perMemberAndCut = 24
	for _, term := range sets.Terms {
		bytes += int64(len(term.Members) * len(sweepPercents) * perMemberAndCut)
	}
	return bytes
}

// EstimateWork returns the memory that Sweep uses for up to eight cuts, in addition to the
// graph and weights. OverAnnotated adds up to 8 bytes per edge.
func EstimateWork(sets *geneset.Sets) workgraph.Work { return estimateWork(sets, len(sweepPercents)) }

// estimateWork is EstimateWork for cutCount cuts.
func estimateWork(sets *geneset.Sets, cutCount int) workgraph.Work {
	const perMember, perTermAndCut, perGeneAndCut = 32, 256, 64
	fixed := estimateVoteBytes(sets) + int64(cutCount)*(perTermAndCut*int64(len(sets.Terms))+perGeneAndCut*int64(len(sets.Genes)))
	for _, term := range sets.Terms {
		fixed += int64(len(term.Members)) * perMember
	}
	return workgraph.Work{PerGeneAndThread: voterBytesPerGene, Fixed: fixed}
}
