// Package mcl implements Markov clustering (van Dongen 2000): the transition matrix of a random
// walk is squared (expansion) and raised elementwise to a power (inflation) until it converges.
package mcl

import (
	"context"
	"fmt"
	"math"
	"runtime/debug"
	"slices"

	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/clustering/internal/adjacency"
	"github.com/corank/corank/internal/query/clustering/internal/indexes"
	"github.com/corank/corank/internal/query/clustering/internal/leiden"
	"github.com/corank/corank/internal/query/community"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/query/graph"
)

// Pruning follows van Dongen's program. A column retains its selectedEntries largest flows of at
// least minFlow. If those sum to less than minRetainedMass, it retains its MaxEntries largest instead.
const (
	minFlow         = 1e-4
	selectedEntries = 1100
	minRetainedMass = 0.9
	MaxEntries      = 1400
)

// MaxInflation is the largest exponent at which no significant flow underflows.
const MaxInflation = 30

const (
	// convergedChaos is the chaos that every column must be below at convergence.
	convergedChaos = 1e-4
	// minAttractorFlow is the flow from a gene to itself that an attractor exceeds.
	minAttractorFlow = 1e-6
	// From iteration annealingStart on, each one multiplies the inflation by annealingFactor, which ends slow drifts.
	annealingStart, annealingFactor = 40, 1.001
	maxIterations                   = 10_000
	columnsPerTask                  = 4 * laneCount
)

// Options configures Run.
type Options struct {
	// Inflation is the exponent, in (1, MaxInflation].
	Inflation float64
	// Threads is the number of workers, at least 1.
	Threads int
	// Pool stores two flow matrices, each of at most MaxEntries cells for each gene.
	Pool *scratch.Pool
	event.Listener
}

// cell is an entry of a sparse column: Target is its row and Weight its flow.
type cell = adjacency.HalfEdge[float32]

// CellBytes is the size of an entry of a flow matrix.
const CellBytes = 8

// flowMatrix is a column-stochastic sparse matrix, stored by column. The cells of a column ascend by row.
type flowMatrix = *scratch.Lists[cell]

// Run returns each gene's label: 1 + the lowest attractor of its cluster, or 0 if it has no edge.
func Run(ctx context.Context, g *graph.Graph, weights []float32, options Options) ([]int32, error) {
	edges := adjacency.BuildFloatLists(g, weights)
	order, err := leiden.ComputeLocalityOrder(ctx, edges, options.Threads)
	if err != nil {
		return nil, err
	}
	geneCount := len(edges)
	current := scratch.NewLists[cell](options.Pool, geneCount, options.Threads)
	next := scratch.NewLists[cell](options.Pool, geneCount, options.Threads)
	if err := storeInitialMatrix(current, edges, order); err != nil {
		return nil, err
	}
	debug.FreeOSMemory() // The pool takes over the memory of edges and of the locality order.
	chaosByTask := make([]float64, geneCount/columnsPerTask+1)
	expanders := adjacency.NewPerWorker(options.Threads, func() *expander { return newExpander(geneCount) })
	table := newPowerTable(options.Inflation)
	for iteration := 1; iteration <= maxIterations; iteration++ {
		stage := fmt.Sprintf("MCL, iteration %d", iteration)
		err := parallel.Ranges(ctx, options.Threads, geneCount, columnsPerTask, func(worker, start, end int) (err error) {
			if worker == 0 {
				options.ReportProgress(stage, float64(start)/float64(geneCount))
			}
			e := expanders.Get(worker)
			if chaosByTask[start/columnsPerTask], err = e.computeColumns(current, start, end, table); err != nil {
				return err
			}
			return next.Set(worker, start, e.output, e.outputOffsets)
		})
		if err != nil {
			return nil, err
		}
		current.Reset()
		current, next = next, current
		if slices.Max(chaosByTask) < convergedChaos {
			return labelByAttractor(current, order)
		}
		if iteration >= annealingStart {
			table = newPowerTable(min(table.exponent*annealingFactor, MaxInflation))
		}
	}
	return nil, option.Errorf(
		"MCL did not converge in %d iterations; use a higher value than {Inflation %v}",
		maxIterations,
		options.Inflation,
	)
}

// computeColumns sets e.output to the expanded, pruned and inflated columns [start, end) of matrix, and
// returns their maximum chaos.
func (e *expander) computeColumns(matrix flowMatrix, start, end int, table *powerTable) (maxChaos float64, err error) {
	e.output = e.output[:0]
	e.outputOffsets = append(e.outputOffsets[:0], 0)
	for first := start; first < end; first += laneCount {
		columnCount := min(laneCount, end-first)
		if err := e.expandColumns(matrix, first, columnCount); err != nil {
			return 0, err
		}
		for lane := range columnCount {
			maxChaos = max(maxChaos, e.inflateColumn(e.pruneLane(lane), table))
			e.outputOffsets = append(e.outputOffsets, len(e.output))
		}
	}
	return maxChaos, nil
}

// storeInitialMatrix sets row and column i of matrix to those of the gene order[i] of edges. It adds to
// each vertex a loop with its maximum edge weight, and scales each column to sum to 1.
func storeInitialMatrix(matrix flowMatrix, edges [][]cell, order []int32) error {
	newIndexes := indexes.Invert(order)
	var column []cell
	var keys []uint64
	for index, gene := range order {
		if len(edges[gene]) == 0 {
			continue
		}
		loop := cell{Target: gene}
		var sum float64
		for _, c := range edges[gene] {
			loop.Weight = max(loop.Weight, c.Weight)
			sum += float64(c.Weight)
		}
		sum += float64(loop.Weight)
		column = append(append(column[:0], edges[gene]...), loop)
		keys = keys[:0]
		for _, c := range column {
			keys = append(keys, uint64(newIndexes[c.Target])<<32|uint64(math.Float32bits(float32(float64(c.Weight)/sum))))
		}
		slices.Sort(keys)
		for i, key := range keys {
			column[i] = cell{Target: int32(key >> 32), Weight: math.Float32frombits(uint32(key))}
		}
		if err := matrix.Set(0, index, column, []int{0, len(column)}); err != nil {
			return err
		}
	}
	return nil
}

// labelByAttractor merges the attractors that have flow between them, and labels each gene by the target of its
// largest flow. Row and column i of matrix are those of the gene order[i].
func labelByAttractor(matrix flowMatrix, order []int32) ([]int32, error) {
	var buffer []cell
	visitFlows := func(visit func(gene, target int32, flow float32)) error {
		for index, gene := range order {
			column, err := matrix.Get(index, &buffer)
			if err != nil {
				return err
			}
			for _, c := range column {
				visit(gene, order[c.Target], c.Weight)
			}
		}
		return nil
	}
	isAttractor := make([]bool, len(order))
	largestFlows := make([]sortKey, len(order))
	err := visitFlows(func(gene, target int32, flow float32) {
		isAttractor[gene] = isAttractor[gene] || target == gene && flow > minAttractorFlow
		largestFlows[gene] = max(largestFlows[gene], newSortKey(target, flow))
	})
	if err != nil {
		return nil, err
	}
	systems := community.NewDisjointSets(len(order))
	err = visitFlows(func(gene, target int32, flow float32) {
		if isAttractor[gene] && isAttractor[target] && flow > minAttractorFlow {
			systems.Union(gene, target)
		}
	})
	labels := make([]int32, len(order))
	for gene, largest := range largestFlows {
		if largest != 0 {
			labels[gene] = systems.FindRoot(largest.row()) + 1
		}
	}
	return labels, err
}
