package evaluate

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query/geneset"
)

// similarity is a measure of how near one gene is to another.
type similarity int

// byRank is the rank of the second gene among the neighbors of the first.
const (
	byValue similarity = iota
	byRank
	byMR
	byHRR
	similarityCount
)

func (s similarity) String() string { return [...]string{"value", "rank", "mr", "hrr"}[s] }

// resampleCount is the number of random halves of the genes that are scored.
const resampleCount = 100

// nearestOptions configures predictByNearestMember.
type nearestOptions struct {
	Seed uint64
	// Limits excludes the memory of the rows. The ranks among annotated genes spill to disk if
	// they do not fit.
	resource.Limits
	event.Listener
}

// nearestResult is the result of predictByNearestMember.
type nearestResult struct {
	namespaces []namespaceScores
	// bestNeighbors is in gene order.
	bestNeighbors []bestNeighbor
}

// bestNeighbor is a gene's best value, and the first gene with which it has that value.
type bestNeighbor struct {
	geneID, neighborID string
	value              float64
}

// namespaceScores holds how well each similarity predicts the terms of one namespace.
type namespaceScores struct {
	namespace string
	// There are geneCount × termCount cases, of which positiveCount are annotated.
	termCount, geneCount, positiveCount int
	// areas is indexed by similarity.
	areas [similarityCount]similarityAUC
}

// similarityAUC is one similarity's area under the ROC curve.
type similarityAUC struct {
	exact float64
	// grid is the paper's estimate: the mean of the best true-positive rate at
	// false-positive rates of 0, 0.0001, …, 1. Ties make it a little low.
	grid float64
	// resamples holds the AUC over each random half of the genes. All similarities use the
	// same halves.
	resamples [resampleCount]float64
}

// predictByNearestMember predicts each term for each annotated gene from the nearest other
// member of the term, and compares the similarities (Obayashi and Kinoshita 2009).
// Ranks are among all genes. The sets must be over the rows' genes.
func predictByNearestMember(
	ctx context.Context, rows *engine.Rows, sets *geneset.Sets, options nearestOptions,
) (_ *nearestResult, err error) {
	defer parallel.Recover(&err)
	options.Limits = options.WithDefaults("")
	pairs, err := newPairStore(rows, sets)
	if err != nil {
		return nil, err
	}
	var scorers []*namespaceScorer
	var scorerBytes int64
	for _, namespace := range sets.Namespaces() {
		c := newNamespaceScorer(pairs, namespace, options.Seed)
		if c.termCount == 0 {
			continue
		}
		if int64(c.geneCount)*int64(c.termCount) > math.MaxUint32 {
			return nil, fmt.Errorf("%d genes × %d terms are too many cases; narrow the term sizes", c.geneCount, c.termCount)
		}
		scorers = append(scorers, c)
		scorerBytes = scorerBytes + c.estimateBytes()
	}
	defer pairs.close()
	if err := pairs.allocate(ctx, options.Limits, scorerBytes); err != nil {
		return nil, err
	}
	options.Threads = pairs.workerCount
	var result nearestResult
	if result.bestNeighbors, err = pairs.computeRows(ctx, rows, options.ReportProgress); err != nil {
		return nil, err
	}
	// The members' scores come first, so that the far more numerous others need only be counted.
	err = pairs.forEachBlock(ctx, options.Threads, func(distances *geneDistances) {
		for _, c := range scorers {
			c.scorePositives(distances)
		}
	}, func(_, _ int) error { return nil })
	if err != nil {
		return nil, err
	}
	for _, c := range scorers {
		c.allocateCounts()
	}
	err = pairs.forEachBlock(ctx, options.Threads, func(distances *geneDistances) {
		for _, c := range scorers {
			c.binNegatives(distances)
		}
	}, func(from, to int) error {
		options.ReportProgress("predicting", float64(to)/float64(len(pairs.genes)))
		return forEachSample(ctx, options.Threads, scorers, func(c *namespaceScorer, s similarity, sample int) {
			c.countNegatives(s, sample, from, to)
		})
	})
	if err != nil {
		return nil, err
	}
	if err := forEachSample(ctx, options.Threads, scorers, (*namespaceScorer).computeAUC); err != nil {
		return nil, err
	}
	for _, c := range scorers {
		result.namespaces = append(result.namespaces, c.namespaceScores)
	}
	return &result, nil
}

// Sample indexes below resampleCount are random halves of the genes. fullSample has every
// gene.
const (
	fullSample  = resampleCount
	sampleCount = resampleCount + 1
)

// forEachSample calls task in parallel for every scorer, similarity and sample.
func forEachSample(
	ctx context.Context, threads int, scorers []*namespaceScorer, task func(c *namespaceScorer, s similarity, sample int),
) error {
	const tasksPerScorer = int(similarityCount) * sampleCount
	return parallel.For(ctx, threads, len(scorers)*tasksPerScorer, func(_, i int) error {
		task(scorers[i/tasksPerScorer], similarity(i%tasksPerScorer/sampleCount), i%sampleCount)
		return nil
	})
}

// namespaceScorer compares the similarities in one namespace. Gene indexes are those of the
// pairStore.
type namespaceScorer struct {
	namespaceScores
	terms    []int32
	termsOf  [][]int32 // of each gene, within the namespace
	inSample [sampleCount][]bool

	positiveScores [similarityCount][][]float64 // by gene
	scoreIndexes   [similarityCount]stats.IndexedAUC
	negativeBins   [similarityCount][blockGeneCount][]int32 // bin among the positive scores, for each negative of a block
	negativeCounts [similarityCount][sampleCount][]uint32   // by bin
}

func newNamespaceScorer(pairs *pairStore, namespace string, seed uint64) *namespaceScorer {
	c := &namespaceScorer{termsOf: make([][]int32, len(pairs.genes))}
	for i, term := range pairs.terms {
		if term.Namespace == namespace {
			c.terms = append(c.terms, int32(i))
			c.positiveCount = c.positiveCount + len(term.Members)
			for _, gene := range term.Members {
				c.termsOf[gene] = append(c.termsOf[gene], int32(i))
			}
		}
	}
	var genes []int
	for gene, terms := range c.termsOf {
		if len(terms) > 0 {
			genes = append(genes, gene)
		}
	}
	c.namespace = namespace
	c.termCount = len(c.terms)
	c.geneCount = len(genes)
	random := newNamedRandom(seed, namespace)
	for sample := range sampleCount {
		selected := genes
		if sample != fullSample {
			random.Shuffle(len(genes), func(i, j int) { genes[i], genes[j] = genes[j], genes[i] })
			selected = genes[:len(genes)/2]
		}
		c.inSample[sample] = make([]bool, len(pairs.genes))
		for _, gene := range selected {
			c.inSample[sample][gene] = true
		}
	}
	for s := range similarityCount {
		c.positiveScores[s] = make([][]float64, len(pairs.genes))
	}
	return c
}

// estimateBytes returns an upper bound on the memory of the scorer.
func (c *namespaceScorer) estimateBytes() int64 {
	return int64(similarityCount) * (4*blockGeneCount*int64(c.termCount) + (4*2*sampleCount+64)*int64(c.positiveCount))
}

// scorePositives records the scores of a gene for its own terms.
func (c *namespaceScorer) scorePositives(distances *geneDistances) {
	for _, term := range c.termsOf[distances.gene] {
		for s, score := range distances.scoreTerm(term) {
			c.positiveScores[s][distances.gene] = append(c.positiveScores[s][distances.gene], score)
		}
	}
}

func (c *namespaceScorer) allocateCounts() {
	for s := range similarityCount {
		c.scoreIndexes[s].Reset(slices.Concat(c.positiveScores[s]...))
		for sample := range sampleCount {
			c.negativeCounts[s][sample] = make([]uint32, c.scoreIndexes[s].PositionCount())
		}
	}
}

// binNegatives records the bin of a gene's score for each term that it lacks.
func (c *namespaceScorer) binNegatives(distances *geneDistances) {
	geneTerms := c.termsOf[distances.gene]
	if len(geneTerms) == 0 {
		return
	}
	var bins [similarityCount][]int32
	for s := range bins {
		bins[s] = slices.Grow(c.negativeBins[s][distances.gene%blockGeneCount][:0], c.termCount)
	}
	for _, term := range c.terms {
		if len(geneTerms) > 0 && geneTerms[0] == term {
			geneTerms = geneTerms[1:]
			continue
		}
		for s, score := range distances.scoreTerm(term) {
			bins[s] = append(bins[s], int32(c.scoreIndexes[s].FindPosition(score)))
		}
	}
	for s := range bins {
		c.negativeBins[s][distances.gene%blockGeneCount] = bins[s]
	}
}

// countNegatives adds the negatives of the genes in [from, to) to the counts of sample.
func (c *namespaceScorer) countNegatives(s similarity, sample, from, to int) {
	negatives := c.negativeCounts[s][sample]
	for gene := from; gene < to; gene++ {
		if c.inSample[sample][gene] {
			for _, bin := range c.negativeBins[s][gene%blockGeneCount] {
				negatives[bin]++
			}
		}
	}
}

// computeAUC sets the area of similarity s over sample.
func (c *namespaceScorer) computeAUC(s similarity, sample int) {
	var positives []float64
	for gene, selected := range c.inSample[sample] {
		if selected {
			positives = append(positives, c.positiveScores[s][gene]...)
		}
	}
	var area stats.AUC
	area.Reset(positives, 0)
	for bin, count := range c.negativeCounts[s][sample] {
		area.AddNegatives(c.scoreIndexes[s].ScoreAt(bin), int64(count))
	}
	if sample != fullSample {
		c.areas[s].resamples[sample] = area.Value()
		return
	}
	positivesPerBin := make([]int64, c.scoreIndexes[s].PositionCount())
	for _, score := range positives {
		positivesPerBin[c.scoreIndexes[s].FindPosition(score)]++
	}
	c.areas[s].exact, c.areas[s].grid = area.Value(), c.computeGridAUC(positivesPerBin, c.negativeCounts[s][sample])
}

// computeGridAUC returns similarityAUC.grid from the numbers of positives and negatives in
// each bin.
func (c *namespaceScorer) computeGridAUC(positives []int64, negatives []uint32) float64 {
	const stepCount = 10_000
	negativeCount := int64(c.geneCount)*int64(c.termCount) - int64(c.positiveCount)
	if negativeCount == 0 {
		return math.NaN()
	}
	var truePositives, falsePositives, sum int64
	bin := len(positives) - 1
	for step := range int64(stepCount + 1) {
		for ; bin >= 0 && stepCount*(falsePositives+int64(negatives[bin])) <= step*negativeCount; bin-- {
			truePositives = truePositives + positives[bin]
			falsePositives = falsePositives + int64(negatives[bin])
		}
		sum += truePositives
	}
	return float64(sum) / float64(c.positiveCount) / (stepCount + 1)
}
