package consensus

import (
	"context"
	"sync"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/join"
)

// taskEdges is the approximate number of edges of each network in one task, which amortises
// the reads of its index.
const taskEdges = 8 << 10

// accumulator holds one worker's buffers for the pairs of one gene with the genes of higher index.
type accumulator struct {
	*aggregator
	readers    []join.Reader
	edgeBuffer []network.Edge
	// lastCall holds for each neighbor the number of the last call of edgesOf that returned it.
	lastCall  []int64
	callCount int64

	totals    []pairTotals // by neighbor
	neighbors []int32      // neighbors whose totals are not zero
	baselines []baseline   // by class

	edges []network.Edge
	extra []float32
}

// pairTotals accumulates the contributions of all networks to one pair.
type pairTotals struct {
	support, groupCount int32
	points, values      float64
	// The remaining fields cover only the current group.
	groupSupport int32
	groupPoints  float64
}

// baseline holds the number of networks that measured both genes of a pair, and the sum of their
// absentPoints.
type baseline struct {
	gene          int32 // 1 + the index of the gene for which the other fields are valid
	measuredCount int32
	absentPoints  float64
}

// workerCount returns the number of workers whose buffers fit a quarter of the memory limit.
func (e *aggregator) workerCount() int {
	bytes := 160*int64(len(e.GeneIDs)) + int64(len(e.Sources))*taskEdges*128
	return max(1, min(e.Threads, int(e.Memory/4/bytes)))
}

// forEachGene calls visit for every gene, with the readers of sources positioned at it. It
// reports progress unless stage is "".
func (e *aggregator) forEachGene(
	ctx context.Context,
	stage string,
	sources []int,
	visit func(worker int, t *accumulator, gene int32) error,
) error {
	accumulators := make([]*accumulator, e.workerCount())
	var mutex sync.Mutex
	var done float64
	return parallel.Ranges(
		ctx,
		len(accumulators),
		len(e.GeneIDs),
		e.EstimateGeneCount(taskEdges*int64(len(e.Sources))),
		func(worker, from, to int) error {
			if accumulators[worker] == nil {
				accumulators[worker] = &accumulator{aggregator: e, readers: e.NewReaders(), lastCall: make([]int64, len(e.GeneIDs))}
			}
			t := accumulators[worker]
			for _, source := range sources {
				t.readers[source].Start(int32(from), int32(to))
			}
			for gene := from; gene < to; gene++ {
				if err := visit(worker, t, int32(gene)); err != nil {
					return err
				}
			}
			mutex.Lock()
			defer mutex.Unlock()
			done += float64(to - from)
			if stage != "" {
				e.ReportProgress(stage, done/float64(len(e.GeneIDs)))
			}
			return nil
		},
	)
}

// edgesOf returns the best edge of source between gene and each gene of higher index. The
// result is valid until the next call.
func (t *accumulator) edgesOf(source int, gene int32) (_ []network.Edge, err error) {
	if t.edgeBuffer, err = t.readers[source].AppendHigher(t.edgeBuffer[:0], gene); err != nil || t.IDMap == nil {
		return t.edgeBuffer, err
	}
	t.callCount++
	distinct := t.edgeBuffer[:0]
	for _, edge := range t.edgeBuffer {
		if t.lastCall[edge.B] != t.callCount {
			t.lastCall[edge.B] = t.callCount
			distinct = append(distinct, edge)
		}
	}
	return distinct, nil
}

// collectEdges adds every pair that has enough support to collector.
func (e *aggregator) collectEdges(ctx context.Context, collector *netfile.Collector) error {
	classOf, classes := e.classifyGenes()
	var sources []int
	for _, g := range e.groups {
		sources = append(sources, g.members...)
	}
	return e.forEachGene(ctx, "voting", sources, func(worker int, t *accumulator, gene int32) error {
		if t.totals == nil {
			t.totals = make([]pairTotals, len(e.GeneIDs))
			t.baselines = make([]baseline, classes)
		}
		for _, g := range e.groups {
			if err := t.addGroup(g, gene); err != nil {
				return err
			}
		}
		t.edges = t.edges[:0]
		t.extra = t.extra[:0]
		for _, neighbor := range t.neighbors {
			if c := &t.totals[neighbor]; int(c.groupCount) >= e.MinMethods {
				t.appendEdge(gene, neighbor, c, &t.baselines[classOf[neighbor]])
			}
			t.totals[neighbor] = pairTotals{}
		}
		t.neighbors = t.neighbors[:0]
		return collector.Add(worker, t.edges, t.extra)
	})
}

// classifyGenes assigns one class index to all genes that were measured by the same networks.
func (e *aggregator) classifyGenes() (classOf []int32, classes int) {
	classIndexes := map[string]int32{}
	key := make([]byte, len(e.Sources))
	for gene := range e.GeneIDs {
		for i := range key {
			key[i] = 0
			if e.Sources[i].IsMeasured[gene] {
				key[i] = 1
			}
		}
		if _, known := classIndexes[string(key)]; !known {
			classIndexes[string(key)] = int32(len(classIndexes))
		}
		classOf = append(classOf, classIndexes[string(key)])
	}
	return classOf, len(classIndexes)
}

// addGroup adds the contributions of the group g to the pairs of gene.
func (t *accumulator) addGroup(g networkGroup, gene int32) error {
	for _, source := range g.members {
		edges, err := t.edgesOf(source, gene)
		if err != nil {
			return err
		}
		v := &t.contributions[source]
		for i := range edges {
			edge := &edges[i]
			c := &t.totals[edge.B]
			if c.support == 0 {
				t.neighbors = append(t.neighbors, edge.B)
			}
			c.support++
			c.groupSupport++
			c.groupPoints += v.points(edge.Score) - v.absentPoints
			c.values += float64(edge.Value)
		}
	}
	divisor := 1.0
	if t.Method == methodTwoStep {
		divisor = float64(len(g.members) * len(t.groups))
	}
	for _, neighbor := range t.neighbors {
		c := &t.totals[neighbor]
		if int(c.groupSupport) >= g.minSupport {
			c.groupCount++
			c.points += c.groupPoints / divisor
		}
		c.groupSupport = 0
		c.groupPoints = 0
	}
	return nil
}

// appendEdge appends the edge of gene and neighbor, whose totals are c. b is the baseline of the
// neighbor's class.
func (t *accumulator) appendEdge(gene, neighbor int32, c *pairTotals, b *baseline) {
	score := c.points
	t.extra = append(t.extra, float32(c.support))
	if t.Method == methodTwoStep {
		t.extra = append(t.extra, float32(c.groupCount))
	} else if t.isMean() {
		if b.gene != gene+1 {
			*b = baseline{gene: gene + 1}
			for i := range t.Sources {
				if measured := t.Sources[i].IsMeasured; measured[gene] && measured[neighbor] {
					b.measuredCount = b.measuredCount + 1
					b.absentPoints = b.absentPoints + t.contributions[i].absentPoints
				}
			}
		}
		score = (score + b.absentPoints) / float64(b.measuredCount)
		t.extra = append(t.extra, float32(b.measuredCount))
	}
	value := score
	if t.description.Scoring.LowerIsBetter {
		value = c.values / float64(c.support)
	}
	t.edges = append(t.edges, network.Edge{
		A: gene, B: neighbor, RankAB: network.NoRank, RankBA: network.NoRank, Value: float32(value), Score: float32(score),
	})
}
