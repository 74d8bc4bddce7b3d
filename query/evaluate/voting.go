package evaluate

import (
	"context"
	"slices"

	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/stats"
)

// foldCount is the number of cross-validation folds.
const foldCount = 3

// computeVote returns weight / weightedDegree, the fraction of a gene's edge weight that leads
// to members, or 0 for an isolated gene. A single division makes equal fractions tie.
func computeVote(weight, weightedDegree float64) float64 {
	if weightedDegree == 0 {
		return 0
	}
	return weight / weightedDegree
}

// isScorable reports whether every fold of members has a positive case, and the universe a
// negative one.
func (e *evaluator) isScorable(members []int32) bool {
	return len(members) >= foldCount && len(members) < len(e.universe)
}

// getHiddenMembers returns the members that fold holds out. As in EGAD, up to two members are
// in no fold.
func getHiddenMembers(members []int32, fold int) []int32 {
	return members[fold*len(members)/foldCount:][:len(members)/foldCount]
}

// assignFolds returns the fold that holds out each of members, or foldCount if none does.
func assignFolds(members []int32) []int {
	foldOf := slices.Repeat([]int{foldCount}, len(members))
	for fold := range foldCount {
		for i := range getHiddenMembers(members, fold) {
			foldOf[fold*len(members)/foldCount+i] = fold
		}
	}
	return foldOf
}

// countTermEdges sets the edge count of every term and the memberVotes of every cut.
func (e *evaluator) countTermEdges(ctx context.Context) error {
	starts := make([]int, len(e.members)+1)
	for term, members := range e.members {
		starts[term+1] = starts[term] + len(members)
	}
	for _, c := range e.cuts {
		c.memberVotes = make([]float64, starts[len(e.members)])
	}
	workerMarks := make([][]uint8, e.Threads)
	return parallel.For(ctx, e.Threads, len(e.members), func(worker, term int) error {
		if workerMarks[worker] == nil {
			workerMarks[worker] = make([]uint8, len(e.graph.Genes))
		}
		isMember := workerMarks[worker]
		members := e.members[term]
		for _, gene := range members {
			isMember[gene] = 1
		}
		for i, gene := range members {
			edgeCount := 0
			weight := float32(0)
			for _, c := range e.cuts {
				neighbors, edgeIndexes := e.getNewNeighbors(c, gene)
				for _, neighbor := range neighbors {
					edgeCount += int(isMember[neighbor])
				}
				if e.Weights == nil {
					weight = float32(edgeCount)
				} else {
					for j, neighbor := range neighbors {
						weight += float32(isMember[neighbor]) * e.Weights[edgeIndexes[j]]
					}
				}
				c.Terms[term].Edges += edgeCount
				c.memberVotes[starts[term]+i] = computeVote(float64(weight)+e.loopWeight, c.weightedDegrees[gene])
			}
		}
		for _, gene := range members {
			isMember[gene] = 0
		}
		for _, c := range e.cuts {
			c.Terms[term].Edges /= 2
		}
		return nil
	})
}

// countUniverseEdges returns the number of edges of c that have both genes in the universe.
func (e *evaluator) countUniverseEdges(c *cutState) int64 {
	if e.OverAnnotated {
		return c.Annotated.TP + c.Annotated.FP
	}
	return int64(c.Edges)
}

// scoreVotes sets each term's edge count and AUROC, and each cut's GlobalAUROC. Only neighbors
// of members are visited, since all other genes tie at 0. countingVoter and weightedVoter give
// identical results; the former is faster where it applies.
func (e *evaluator) scoreVotes(ctx context.Context) error {
	if aggregator := e.newVoteAggregator(); aggregator != nil {
		return aggregator.scoreTerms(ctx)
	}
	return e.scoreWeightedVotes(ctx)
}

// scoreWeightedVotes implements scoreVotes for any graph, with weightedVoter.
func (e *evaluator) scoreWeightedVotes(ctx context.Context) error {
	if err := e.countTermEdges(ctx); err != nil {
		return err
	}
	globalAUCs := make([]stats.IndexedAUC, len(e.cuts))
	err := parallel.For(ctx, e.Threads, len(e.cuts), func(_, i int) error {
		globalAUCs[i].Reset(e.cuts[i].memberVotes)
		e.cuts[i].memberVotes = nil
		return nil
	})
	if err != nil {
		return err
	}
	voters := make([]*weightedVoter, e.Threads)
	err = parallel.For(ctx, e.Threads, len(e.members), func(worker, term int) error {
		if voters[worker] == nil {
			voters[worker] = e.newWeightedVoter(globalAUCs)
		}
		voters[worker].scoreTerm(term)
		return nil
	})
	for i, c := range e.cuts {
		for _, voter := range voters {
			if voter != nil {
				globalAUCs[i].Join(&voter.globalAUCs[i].AUC)
			}
		}
		c.GlobalAUROC = globalAUCs[i].Value()
	}
	return err
}
