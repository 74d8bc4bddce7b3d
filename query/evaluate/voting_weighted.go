package evaluate

import (
	"math"
	"slices"

	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/stats"
)

// batchSize is the number of votes that are passed to an AUC at a time.
const batchSize = 256

// voteWeights is the summed weight of a gene's edges to the members that each fold holds out,
// and to all members.
type voteWeights struct {
	hidden [foldCount]float32
	total  float32
}

// weightedVoter is one worker's state for scoring terms in floating point.
type weightedVoter struct {
	*evaluator
	geneWeights  []voteWeights
	isUnvisited  []uint8 // 1 for a non-member of the universe that is not in visitedGenes
	visitedGenes []int32
	visitedCount int // the number of valid elements of visitedGenes
	// multiEdgeGenes genes with several edges to the term are scored individually. The others are
	// summed by degree.
	multiEdgeGenes, distinctDegrees []int32
	weightsByDegree                 []voteWeights
	hiddenVotes                     []float64
	foldAUCs                        [foldCount]stats.IndexedAUC
	globalAUCs                      []stats.IndexedAUC
	// A batch of negative cases for each fold, and for the global area.
	votes      [foldCount + 1][batchSize]float64
	voteCounts [foldCount + 1][batchSize]int64
}

func (e *evaluator) newWeightedVoter(globalAUC []stats.IndexedAUC) *weightedVoter {
	geneCount := len(e.graph.Genes)
	v := &weightedVoter{
		evaluator:    e,
		geneWeights:  make([]voteWeights, geneCount),
		isUnvisited:  make([]uint8, geneCount),
		visitedGenes: make([]int32, geneCount+1),
	}
	v.multiEdgeGenes = make([]int32, geneCount+1)
	v.distinctDegrees = make([]int32, geneCount+1)
	v.weightsByDegree = make([]voteWeights, geneCount)
	for _, gene := range e.universe {
		v.isUnvisited[gene] = 1
	}
	for i := range globalAUC {
		v.globalAUCs = append(v.globalAUCs, globalAUC[i].Fork())
	}
	return v
}

// scoreTerm sets the AUROC of term in every cut, and resets the per-gene state.
func (v *weightedVoter) scoreTerm(term int) {
	members := v.members[term]
	foldOf := assignFolds(members)
	for _, gene := range members {
		v.isUnvisited[gene] = 0
	}
	for i, c := range v.cuts {
		for memberIndex, gene := range members {
			v.addMemberEdges(c, gene, foldOf[memberIndex])
		}
		c.Terms[term].AUROC = v.computeTermAUROC(c, members, &v.globalAUCs[i])
	}
	for _, genes := range [][]int32{members, v.visitedGenes[:v.visitedCount]} {
		for _, gene := range genes {
			v.geneWeights[gene] = voteWeights{}
			v.isUnvisited[gene] = 1
		}
	}
	v.visitedCount = 0
}

// addMemberEdges adds the edges that member gains in c to the weights of its neighbors. fold
// is the fold that holds member out.
func (v *weightedVoter) addMemberEdges(c *cutState, member int32, fold int) {
	neighbors, edgeIndexes := v.getNewNeighbors(c, member)
	geneWeights := v.geneWeights
	isUnvisited := v.isUnvisited
	visitedGenes := v.visitedGenes
	visitedCount := v.visitedCount
	weight := float32(1)
	for i, gene := range neighbors {
		if v.Weights != nil {
			weight = v.Weights[edgeIndexes[i]]
		}
		geneWeights[gene].total += weight
		if fold < foldCount {
			geneWeights[gene].hidden[fold] += weight
		}
		visitedGenes[visitedCount] = gene
		visitedCount += int(isUnvisited[gene])
		isUnvisited[gene] = 0
	}
	v.visitedCount = visitedCount
}

// computeTermAUROC returns the mean AUROC of the folds in c, and adds the votes of non-members
// to globalAUC.
func (v *weightedVoter) computeTermAUROC(c *cutState, members []int32, globalAUC *stats.IndexedAUC) float64 {
	for fold := range foldCount {
		v.hiddenVotes = v.hiddenVotes[:0]
		for _, gene := range getHiddenMembers(members, fold) {
			weights := &v.geneWeights[gene]
			v.hiddenVotes = append(v.hiddenVotes,
				computeVote(float64(weights.total-weights.hidden[fold]), c.weightedDegrees[gene]))
		}
		v.foldAUCs[fold].Reset(v.hiddenVotes)
	}
	multiEdgeGenes := v.visitedGenes[:v.visitedCount]
	if v.Weights == nil {
		multiEdgeGenes = v.addSingleEdgeVotes(c, globalAUC)
	}
	v.addGeneVotes(c, multiEdgeGenes, globalAUC)
	zeroCount := int64(len(v.universe) - len(members) - v.visitedCount)
	sum := 0.0
	globalAUC.AddNegatives(0, zeroCount)
	for fold := range foldCount {
		v.foldAUCs[fold].AddNegatives(0, zeroCount)
		sum += v.foldAUCs[fold].Value()
	}
	return sum / foldCount
}

// addSingleEdgeVotes adds the votes of the visited genes that have one edge to the term, and
// returns the remaining genes. Most genes have one edge, and their vote depends only on their
// degree.
func (v *weightedVoter) addSingleEdgeVotes(c *cutState, globalAUC *stats.IndexedAUC) (remainingGenes []int32) {
	geneWeights := v.geneWeights
	weightsByDegree := v.weightsByDegree
	degreeOf := c.degrees
	degrees := v.distinctDegrees
	multiEdgeGenes := v.multiEdgeGenes
	distinctCount := 0
	multiEdgeCount := 0
	weightsByDegree[0].total = 1 // Degree 0 absorbs multi-edge genes without a branch, and is never listed.
	for _, gene := range v.visitedGenes[:v.visitedCount] {
		weights := &geneWeights[gene]
		isSingle := numeric.BoolToInt(math.Float32bits(weights.total) == math.Float32bits(1))
		degree := degreeOf[gene] & int32(-isSingle)
		sum := &weightsByDegree[degree]
		multiEdgeGenes[multiEdgeCount] = gene
		degrees[distinctCount] = degree
		multiEdgeCount = multiEdgeCount + 1 - isSingle
		distinctCount = distinctCount + numeric.BoolToInt(math.Float32bits(sum.total) == 0)
		sum.hidden[0] += weights.hidden[0]
		sum.hidden[1] += weights.hidden[1]
		sum.hidden[2] += weights.hidden[2]
		sum.total += weights.total
	}
	var zeroCount [foldCount]int64
	for chunk := range slices.Chunk(degrees[:distinctCount], batchSize) {
		votes := v.votes[0][:len(chunk)]
		for i, degree := range chunk {
			sum := &weightsByDegree[degree]
			votes[i] = 1 / (float64(degree) + v.loopWeight)
			v.voteCounts[foldCount][i] = int64(sum.total)
			for fold := range foldCount {
				v.voteCounts[fold][i] = int64(sum.total - sum.hidden[fold])
				zeroCount[fold] = zeroCount[fold] + int64(sum.hidden[fold])
			}
			*sum = voteWeights{}
		}
		for fold := range foldCount {
			v.foldAUCs[fold].AddCounted(votes, v.voteCounts[fold][:])
		}
		globalAUC.AddCounted(votes, v.voteCounts[foldCount][:])
	}
	for fold := range foldCount {
		v.foldAUCs[fold].AddNegatives(0, zeroCount[fold])
	}
	return multiEdgeGenes[:multiEdgeCount]
}

// addGeneVotes adds the vote of each of genes as a negative case of every fold and of
// globalAUC.
func (v *weightedVoter) addGeneVotes(c *cutState, genes []int32, globalAUC *stats.IndexedAUC) {
	for chunk := range slices.Chunk(genes, batchSize) {
		votes := &v.votes
		for i, gene := range chunk {
			weights := &v.geneWeights[gene]
			weightedDegree := c.weightedDegrees[gene]
			votes[0][i] = computeVote(float64(weights.total-weights.hidden[0]), weightedDegree)
			votes[1][i] = computeVote(float64(weights.total-weights.hidden[1]), weightedDegree)
			votes[2][i] = computeVote(float64(weights.total-weights.hidden[2]), weightedDegree)
			votes[foldCount][i] = computeVote(float64(weights.total), weightedDegree)
		}
		for fold := range foldCount {
			v.foldAUCs[fold].AddEach(votes[fold][:len(chunk)])
		}
		globalAUC.AddEach(votes[foldCount][:len(chunk)])
	}
}
