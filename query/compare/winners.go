package compare

import (
	"cmp"
	"math"
	"slices"
)

// The values of Winner.Goal.
const (
	functionGoal = "function"
	pathwayGoal  = "pathway"
)

// Winner is the best network for a goal.
type Winner struct {
	// Goal is "function" or "pathway".
	Goal string
	Recipe
	// Edges is the cut at which it won.
	Edges int
	// Score is its neighbour-voting AUROC, or its mean over the guide sets and sizes. SE is a standard error.
	Score, SE float64
	// Coverage is the fraction of the genes that have an edge, or of the guides that are recovered.
	Coverage float64
	// RunnerUp names the second-best network, if any. Lead is the difference of their scores.
	RunnerUp     string
	Lead, LeadSE float64
	// Tied counts the other networks that trail by no more than two standard errors.
	Tied int
	// Command is the result of Options.FormatCommand.
	Command string
}

// selectWinners gives each network its two scores, and finds the winners.
func (r *runner) selectWinners() {
	networks := filterSuccessful(r.Networks)
	if len(networks) == 0 {
		return
	}
	if r.terms != nil {
		// All are compared at the cut that has the best score of any.
		maxAUROC := 0.0
		for cutIndex := range r.cuts {
			for _, n := range networks {
				if area := n.cuts[cutIndex].auroc.value; area > maxAUROC {
					maxAUROC = area
					r.bestCutIndex = cutIndex
				}
			}
		}
		for _, n := range networks {
			n.functionScore = n.cuts[r.bestCutIndex].auroc
		}
		w, n := r.selectWinner(functionGoal, networks, r.bestCutIndex, func(n *Network) estimate { return n.functionScore })
		w.Coverage = n.cuts[r.bestCutIndex].coverage
		r.Winners = append(r.Winners, w)
	}
	if len(r.guideSets) > 0 {
		for _, n := range networks {
			for _, p := range n.pathways {
				n.pathwayScore = n.pathwayScore.addScaled(1/float64(len(n.pathways)), p.score)
			}
		}
		w, n := r.selectWinner(pathwayGoal, networks, len(r.cuts)-1, func(n *Network) estimate { return n.pathwayScore })
		w.Coverage = n.averageOverPathways(func(p pathwayScores) float64 { return p.coverage })
		if w.Score > 0 {
			r.Winners = append(r.Winners, w)
			r.warnUndersizedPathways(n)
		} else {
			r.logOnce("no network recovers a pathway better than chance, so none wins for pathways")
		}
	}
}

// warnUndersizedPathways logs a warning if n was scored on subgraphs below their target size.
func (r *runner) warnUndersizedPathways(n *Network) {
	undersizedCount := 0
	for _, p := range n.pathways {
		if p.vertexCount < p.targetVertexCount {
			undersizedCount++
		}
	}
	if undersizedCount > 0 {
		r.Warnf("%s wins for pathways, but %d of its %d pathways have too few edges to reach their size; "+
			"try a larger {Top} or smaller {Vertices}",
			n.Name, undersizedCount, len(n.pathways))
	}
}

func (r *runner) selectWinner(
	goal string, networks []*Network, cutIndex int, getScore func(*Network) estimate,
) (Winner, *Network) {
	networks = slices.Clone(networks)
	slices.SortStableFunc(networks, func(a, b *Network) int { return cmp.Compare(getScore(b).value, getScore(a).value) })
	best := networks[0]
	w := Winner{
		Goal: goal, Recipe: best.Recipe, Edges: best.cuts[cutIndex].edgeCount, Score: getScore(best).value,
		SE:   getScore(best).computeStandardError(),
		Lead: math.NaN(), LeadSE: math.NaN(), Command: r.formatCommand(best, cutIndex),
	}
	for i, other := range networks[1:] {
		lead := getScore(best).addScaled(-1, getScore(other))
		if i == 0 {
			w.RunnerUp = other.Name
			w.Lead = lead.value
			w.LeadSE = lead.computeStandardError()
		}
		if !(lead.value > 2*lead.computeStandardError()) {
			w.Tied++
		}
	}
	return w, best
}

// formatCommand returns the command that builds n on all genes of its matrix, with the edges
// per gene of the cut at cutIndex.
func (r *runner) formatCommand(n *Network, cutIndex int) string {
	if r.FormatCommand == nil {
		return ""
	}
	return r.FormatCommand(n.Recipe, int64(r.cuts[cutIndex])*int64(len(n.data.source.raw.GeneIDs))/int64(len(r.geneIDs)))
}

func (n *Network) averageOverPathways(getValue func(pathwayScores) float64) (mean float64) {
	for _, p := range n.pathways {
		mean += getValue(p)
	}
	return mean / float64(len(n.pathways))
}
