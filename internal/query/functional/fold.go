package functional

import (
	"context"
	"math"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query"
)

const (
	// curveStepCount gives a curve a point for each 5% of the edges.
	curveStepCount = 20
	// scoreOrderName names the network's own edge order.
	scoreOrderName = "score"
)

// edgeFlags classifies an edge against a gold standard.
type edgeFlags uint8

const (
	inPositiveUniverse edgeFlags = 1 << iota
	inNegativeUniverse
	isPositive
	isNegative
	// tiesWithPrevious marks an edge with the score and the value of the edge before it.
	tiesWithPrevious
)

// edgeCounts counts the edges with each flag. A cut among tied edges makes them fractional.
type edgeCounts struct{ inPositiveUniverse, inNegativeUniverse, positives, negatives float64 }

func (c *edgeCounts) addEdge(flags edgeFlags) {
	c.inPositiveUniverse += float64(flags / inPositiveUniverse & 1)
	c.inNegativeUniverse += float64(flags / inNegativeUniverse & 1)
	c.positives += float64(flags / isPositive & 1)
	c.negatives += float64(flags / isNegative & 1)
}

// addScaled adds other's counts multiplied by fraction.
func (c *edgeCounts) addScaled(other edgeCounts, fraction float64) {
	c.inPositiveUniverse += fraction * other.inPositiveUniverse
	c.inNegativeUniverse += fraction * other.inNegativeUniverse
	c.positives += fraction * other.positives
	c.negatives += fraction * other.negatives
}

// curvePoint describes the first edgeCount edges of an order.
type curvePoint struct {
	orderName string
	edgeCount int
	edgeCounts
}

// edgeComparison is the classification of a view's edges against a gold standard.
type edgeComparison struct {
	gold *GoldStandard
	// positiveUniverseSize and negativeUniverseSize count the pairs that each standard could contain.
	positiveUniverseSize, negativeUniverseSize int64
	// flags is in edge order.
	flags []edgeFlags
}

// tieKey identifies the edges that only their gene IDs order. It holds bits, so that NaN values tie.
type tieKey struct{ score, value uint32 }

func getTieKey(block *network.Block, i int) tieKey {
	return tieKey{math.Float32bits(block.Score[i]), math.Float32bits(block.Value[i])}
}

// compareEdges classifies every edge of view, in one byte each.
func compareEdges(
	ctx context.Context,
	view *query.View,
	gold *GoldStandard,
	positive, negative *pairUniverse,
	limits resource.Limits,
) (*edgeComparison, error) {
	// The flags are buffered by block and then concatenated, and each thread decodes one block.
	const bytesPerEdge, readerBytesPerEdge = 2, 100
	edgeCount := view.Counts.Edges
	threadCount, err := fitThreadCount(limits, bytesPerEdge*edgeCount, readerBytesPerEdge*min(edgeCount, netfile.GroupEdges))
	if err != nil {
		return nil, err
	}
	blockFlags := make([][]edgeFlags, len(view.Extent().Groups))
	firstKeys := make([]tieKey, len(blockFlags))
	lastKeys := make([]tieKey, len(blockFlags))
	err = view.WithThreads(threadCount).VisitBlocks(ctx, func(_, blockIndex int, block *network.Block) error {
		if block.Len() == 0 {
			return nil
		}
		flags := make([]edgeFlags, block.Len())
		for i, a := range block.A {
			flags[i] = classifyPair(gold, positive, negative, a, block.B[i])
			if i > 0 && getTieKey(block, i) == getTieKey(block, i-1) {
				flags[i] |= tiesWithPrevious
			}
		}
		blockFlags[blockIndex] = flags
		firstKeys[blockIndex] = getTieKey(block, 0)
		lastKeys[blockIndex] = getTieKey(block, block.Len()-1)
		return nil
	})
	if err != nil {
		return nil, err
	}
	var previousKey *tieKey
	for i, flags := range blockFlags {
		if len(flags) == 0 {
			continue
		}
		if previousKey != nil && *previousKey == firstKeys[i] {
			flags[0] |= tiesWithPrevious
		}
		previousKey = &lastKeys[i]
	}
	return &edgeComparison{
		gold:                 gold,
		positiveUniverseSize: positive.countPairs(),
		negativeUniverseSize: negative.countPairs(),
		flags:                slices.Concat(blockFlags...),
	}, nil
}

// classifyPair returns the flags of the genes a < b.
func classifyPair(gold *GoldStandard, positive, negative *pairUniverse, a, b int32) edgeFlags {
	var flags edgeFlags
	if positive.contains(a, b) {
		flags |= inPositiveUniverse
		if gold.IsPositive(a, b) {
			flags |= isPositive
		}
	}
	if negative.contains(a, b) {
		flags |= inNegativeUniverse
		if flags&isPositive == 0 && gold.isUnrelated(a, b) {
			flags |= isNegative
		}
	}
	return flags
}

// computeCutSizes returns the distinct, positive edge counts at 5%, 10%, ..., 100% of the edges.
func (c *edgeComparison) computeCutSizes() []int {
	var sizes []int
	for step := 1; step <= curveStepCount; step++ {
		if size := len(c.flags) * step / curveStepCount; size > 0 {
			sizes = append(sizes, size)
		}
	}
	return slices.Compact(sizes)
}

// computeScoreCurve returns a point for each cut size, along edge order.
func (c *edgeComparison) computeScoreCurve() []curvePoint {
	var points []curvePoint
	point := curvePoint{orderName: scoreOrderName}
	for _, size := range c.computeCutSizes() {
		for _, flags := range c.flags[point.edgeCount:size] {
			point.addEdge(flags)
		}
		point.edgeCount = size
		points = append(points, point)
	}
	return points
}

// computeAveragePrecision returns the area under the precision-recall curve of the positives, as the sum of
// precision × recall increment. Tied edges enter together, and the pairs without an edge are one last tie.
func (c *edgeComparison) computeAveragePrecision() float64 {
	var counts edgeCounts
	var area, previousPositives float64
	for i, flags := range c.flags {
		counts.addEdge(flags)
		isEndOfTie := i+1 == len(c.flags) || c.flags[i+1]&tiesWithPrevious == 0
		if isEndOfTie && counts.positives > previousPositives {
			area += (counts.positives - previousPositives) * counts.computePrecision()
			previousPositives = counts.positives
		}
	}
	positiveCount := float64(c.gold.PositiveCount)
	return (area + (positiveCount-counts.positives)*c.computePrevalence()) / positiveCount
}

// computePrevalence returns the fraction of the positive universe that is positive: the precision of random edges.
func (c *edgeComparison) computePrevalence() float64 {
	return float64(c.gold.PositiveCount) / float64(c.positiveUniverseSize)
}

func (c edgeCounts) computePrecision() float64 { return c.positives / c.inPositiveUniverse }

func (c *edgeComparison) computeRecall(point curvePoint) float64 {
	return point.positives / float64(c.gold.PositiveCount)
}

// computePositiveFold returns precision over prevalence, or NaN if either has no denominator.
func (c *edgeComparison) computePositiveFold(point curvePoint) float64 {
	return point.computePrecision() / c.computePrevalence()
}

// computeNegativeFold is computePositiveFold for the negatives.
func (c *edgeComparison) computeNegativeFold(point curvePoint) float64 {
	return point.negatives / point.inNegativeUniverse / (float64(c.gold.NegativeCount) / float64(c.negativeUniverseSize))
}

// appendMetrics summarizes points, which holds one complete curve after another, for a network of geneCount genes.
func (c *edgeComparison) appendMetrics(metrics *table.Metrics, geneCount int, points []curvePoint) {
	curveLength := len(c.computeCutSizes())
	allEdges := points[curveLength-1]
	metrics.Add("edges", allEdges.edgeCount)
	metrics.Add("pairs", float64(stats.CountPairs(geneCount)))
	metrics.Add("positives", float64(c.gold.PositiveCount))
	metrics.Add("negatives", float64(c.gold.NegativeCount))
	metrics.Add("similarity_threshold", c.gold.Threshold)
	metrics.Add("positive_hits", allEdges.positives)
	metrics.Add("negative_hits", allEdges.negatives)
	metrics.Add("positive_fold", c.computePositiveFold(allEdges))
	metrics.Add("negative_fold", c.computeNegativeFold(allEdges))
	for curve := range slices.Chunk(points, curveLength) {
		metrics.Add("top_"+curve[0].orderName+"_positive_fold", c.computePositiveFold(curve[0]))
		metrics.Add("top_"+curve[0].orderName+"_negative_fold", c.computeNegativeFold(curve[0]))
	}
	metrics.Add("eligible_edges", allEdges.inPositiveUniverse)
	metrics.Add("eligible_pairs", float64(c.positiveUniverseSize))
	metrics.Add("negative_eligible_edges", allEdges.inNegativeUniverse)
	metrics.Add("negative_eligible_pairs", float64(c.negativeUniverseSize))
	metrics.Add("precision", allEdges.computePrecision())
	metrics.Add("recall", c.computeRecall(allEdges))
	metrics.Add("aupr", c.computeAveragePrecision())
	metrics.Add("random_aupr", c.computePrevalence())
}

func (c *edgeComparison) buildTable(points []curvePoint) table.Batches {
	return table.Of(tabulate.BatchOf(points,
		tabulate.Text("order", func(p curvePoint) string { return p.orderName }),
		tabulate.Count("edges", func(p curvePoint) int { return p.edgeCount }),
		tabulate.Number("positive_hits", func(p curvePoint) float64 { return p.positives }),
		tabulate.Number("positive_fold", c.computePositiveFold),
		tabulate.Number("negative_hits", func(p curvePoint) float64 { return p.negatives }),
		tabulate.Number("negative_fold", c.computeNegativeFold),
		tabulate.Number("eligible_edges", func(p curvePoint) float64 { return p.inPositiveUniverse }),
		tabulate.Number("precision", curvePoint.computePrecision),
		tabulate.Number("recall", c.computeRecall),
	)...)
}
