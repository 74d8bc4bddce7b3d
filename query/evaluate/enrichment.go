package evaluate

import (
	"context"
	"math"
	"slices"

	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/stats"
	"gonum.org/v1/gonum/stat/combin"
)

// edgeCountNull is the null distribution of the number of edges within a gene
// set that is drawn uniformly from the background of a fixed graph.
type edgeCountNull struct {
	geneCount int
	edgeCount int64
	// wedgeCount is Σ C(degree, 2), the number of pairs of edges that share a gene.
	wedgeCount int64
	// logCliqueCounts[k] is ln(Σ C(degree, k−1) / k), an upper bound on the logarithm
	// of the number of k-cliques in the graph. It grows on demand.
	logCliqueCounts []float64
	// genesByDegree[d] is the number of genes of degree d.
	genesByDegree []int
}

// newEdgeCountNull returns the null model for the degrees of the background genes.
func newEdgeCountNull(degrees []int32) *edgeCountNull {
	null := &edgeCountNull{geneCount: len(degrees), genesByDegree: make([]int, 1), logCliqueCounts: make([]float64, 2)}
	for _, degree := range degrees {
		for int(degree) >= len(null.genesByDegree) {
			null.genesByDegree = append(null.genesByDegree, 0)
		}
		null.genesByDegree[degree]++
		null.edgeCount += int64(degree)
		null.wedgeCount += stats.CountPairs(int(degree))
	}
	null.edgeCount /= 2
	return null
}

// computeHypergeometricP returns the probability of at least edgeCount edges among
// setSize genes if every pair of genes were equally likely to be an edge.
func (n *edgeCountNull) computeHypergeometricP(setSize, edgeCount int) float64 {
	return stats.HypergeometricTail(int64(edgeCount), stats.CountPairs(n.geneCount), stats.CountPairs(setSize), n.edgeCount)
}

// computeP returns a conservative approximation to the probability of at least
// edgeCount edges among setSize random genes.
//
// Unequal degrees widen the distribution, so its bulk is a negative binomial with
// the exact permutation mean and variance. Modules lengthen its tail, because k
// genes of one clique contribute C(k, 2) edges at once. The result is the maximum
// over k of P(the set contains a k-clique) · P(bulk ≥ edgeCount − C(k, 2)), where
// the first factor is a union bound that depends on the degrees alone.
func (n *edgeCountNull) computeP(setSize, edgeCount int) float64 {
	// inclusion[k] is the probability that k specific genes are all in the set.
	inclusion := [5]float64{1}
	for k := 1; k <= min(4, setSize); k++ {
		inclusion[k] = inclusion[k-1] * float64(setSize-k+1) / float64(n.geneCount-k+1)
	}
	total := float64(n.edgeCount)
	adjacentPairs := 2 * float64(n.wedgeCount)
	disjointPairs := float64(total*(total-1)) - adjacentPairs
	mean := float64(total * inclusion[2])
	variance := mean + float64(adjacentPairs*inclusion[3]) + float64(disjointPairs*inclusion[4]) - float64(mean*mean)

	p := stats.CountTail(int64(edgeCount), mean, variance)
	logInclusion := math.Log(inclusion[2])
	for k := 3; k <= min(setSize, len(n.genesByDegree)) && stats.CountPairs(k-1) < int64(edgeCount); k++ {
		logInclusion += math.Log(float64(setSize-k+1) / float64(n.geneCount-k+1))
		cliqueP := math.Exp(min(0, n.getLogCliqueCount(k)+logInclusion))
		if cliqueP > p {
			p = max(p, cliqueP*stats.CountTail(int64(edgeCount)-stats.CountPairs(k), mean, variance))
		}
	}
	return p
}

// getLogCliqueCount returns ln(Σ C(degree, size−1) / size). size must not exceed the maximum degree plus 1.
func (n *edgeCountNull) getLogCliqueCount(size int) float64 {
	for k := len(n.logCliqueCounts); k <= size; k++ {
		// The sum is relative to the term of the maximum degree, so that it cannot overflow.
		maxDegree := len(n.genesByDegree) - 1
		sum, ratio := 0.0, 1.0
		for degree := maxDegree; degree >= k-1; degree-- {
			sum += float64(ratio * float64(n.genesByDegree[degree]))
			ratio *= float64(degree-k+1) / float64(degree)
		}
		logScale := combin.LogGeneralizedBinomial(float64(maxDegree), float64(k-1))
		n.logCliqueCounts = append(n.logCliqueCounts, logScale+math.Log(sum/float64(k)))
	}
	return n.logCliqueCounts[size]
}

// testEnrichment sets the p-values of every term in every cut, and summarizes the cuts.
func (e *evaluator) testEnrichment(ctx context.Context) error {
	background := slices.DeleteFunc(slices.Clone(e.universe), e.isExcluded)
	setSizes := make([]int, len(e.members))
	for term, members := range e.members {
		setSizes[term] = len(slices.DeleteFunc(slices.Clone(members), e.isExcluded))
	}
	return parallel.For(ctx, e.Threads, len(e.cuts), func(_, i int) error {
		c := e.cuts[i]
		degrees := make([]int32, len(background))
		for index, gene := range background {
			degrees[index] = c.degrees[gene]
			if e.OverAnnotated {
				degrees[index] = c.annotatedDegrees[gene]
			}
		}
		null := newEdgeCountNull(degrees)
		// Many terms have the same size and edge count.
		tested := map[[2]int]*TermScores{}
		for term, setSize := range setSizes {
			scores := &c.Terms[term]
			scores.Members = len(e.members[term])
			key := [2]int{setSize, scores.Edges}
			switch previous := tested[key]; {
			case setSize < 2:
				scores.CalibratedP = math.NaN()
				scores.P = math.NaN()
			case previous != nil:
				scores.CalibratedP = previous.CalibratedP
				scores.P = previous.P
			default:
				scores.P = null.computeHypergeometricP(setSize, scores.Edges)
				scores.CalibratedP = max(scores.P, null.computeP(setSize, scores.Edges))
				tested[key] = scores
			}
		}
		c.summarize()
		return nil
	})
}

// summarize sets the q-values, and the means and counts over terms.
func (c *cutState) summarize() {
	pValues := make([]float64, len(c.Terms))
	hypergeometricPValues := make([]float64, len(c.Terms))
	for i, term := range c.Terms {
		pValues[i] = term.CalibratedP
		hypergeometricPValues[i] = term.P
		if !math.IsNaN(term.AUROC) {
			c.Voted++
			c.AUROC += term.AUROC
			c.DegreeAUROC += term.DegreeAUROC
		}
	}
	c.AUROC /= float64(c.Voted)
	c.DegreeAUROC /= float64(c.Voted)
	for i, q := range stats.BenjaminiHochberg(pValues) {
		c.Terms[i].CalibratedQ = q
		c.CalibratedEnriched += numeric.BoolToInt(stats.IsSignificant(q, stats.DefaultFDR))
	}
	for i, q := range stats.BenjaminiHochberg(hypergeometricPValues) {
		c.Terms[i].Q = q
		c.Enriched += numeric.BoolToInt(stats.IsSignificant(q, stats.DefaultFDR))
	}
}
