package workgraph

import (
	"context"
	"fmt"
	"math/bits"
	"runtime/debug"
	"sync/atomic"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/graph"
)

// Work is the memory, in bytes, that an algorithm uses in addition to its graph:
// Fixed + PerEdge·edges + PerGeneAndThread·genes·threads. Only Fixed may be in use while the graph is loaded.
type Work struct{ PerEdge, PerGeneAndThread, Fixed int64 }

// Bytes returns an upper bound on the memory limit that LoadWithin requires to
// use threadCount threads on a network of geneCount genes and edgeCount edges.
func (w Work) Bytes(geneCount int, edgeCount int64, weights graph.Weights, threadCount int) int64 {
	const tierCount = 8 // Each tier starts a new block.
	model := memoryModel{
		work:          w,
		weights:       weights,
		geneCount:     int64(geneCount),
		edgeCount:     edgeCount,
		blockCount:    edgeCount/netfile.GroupEdges + tierCount,
		maxBlockEdges: min(edgeCount, netfile.GroupEdges),
	}
	return model.computeBytes(threadCount)
}

// memoryModel estimates the peak resident size of loading a graph and working on it.
type memoryModel struct {
	work                 Work
	weights              graph.Weights
	geneCount, edgeCount int64
	// blockCount and maxBlockEdges describe the blocks in which the edges are read.
	blockCount, maxBlockEdges int64
}

// computeBytes returns the peak resident size with threadCount threads. The work reuses the memory of decoding.
func (m memoryModel) computeBytes(threadCount int) int64 {
	resident, decoding, working := m.computeParts(threadCount)
	return resident + max(decoding, working)
}

// computeParts returns the bytes that are in use throughout, only while the graph is loaded, and only afterwards.
func (m memoryModel) computeParts(threadCount int) (resident, decoding, working int64) {
	const (
		adjacencyBytesPerEdge = 16
		weightBytesPerEdge    = 4
		decodingBytesPerEdge  = 100 // for each block that is being read
		bytesPerGene          = 400 // IDs, offsets and result tables
		offsetBytes           = 4   // for each gene and block
	)
	weightKinds := int64(bits.OnesCount(uint(m.weights)))
	perEdge := adjacencyBytesPerEdge + weightBytesPerEdge*weightKinds
	perGene := bytesPerGene + offsetBytes*m.blockCount
	resident = resource.ProcessBytes + m.work.Fixed + perGene*m.geneCount + perEdge*m.edgeCount
	decoding = decodingBytesPerEdge * m.maxBlockEdges * min(int64(threadCount), netfile.MaxReadThreads, m.blockCount)
	working = m.work.PerGeneAndThread*int64(threadCount)*m.geneCount + m.work.PerEdge*m.edgeCount
	return resident, decoding, working
}

// fitThreads returns the largest thread count in [1, limits.Threads] that fits limits.Memory, or 0 if none does.
func (m memoryModel) fitThreads(limits resource.Limits) int {
	threadCount := limits.Threads
	for threadCount > 0 && m.computeBytes(threadCount) > limits.Memory {
		threadCount--
	}
	return threadCount
}

// LoadWithin is Load under a memory limit. It sets the graph's MaxThreads to the
// largest thread count, up to limits.Threads, with which the graph and work fit
// limits.Memory. If one thread does not fit, it returns a *resource.MemoryError
// whose requirement is sufficient for any value of limits.Threads.
func LoadWithin(
	ctx context.Context, view *query.View, weights graph.Weights, work Work, limits resource.Limits,
) (*graph.Graph, error) {
	limits = limits.WithDefaults("")
	model := memoryModel{work: work, weights: weights, geneCount: int64(len(view.Genes)),
		blockCount: int64(len(view.Extent().Groups))}
	for _, group := range view.Extent().Groups {
		model.maxBlockEdges = max(model.maxBlockEdges, int64(group.Edges))
	}
	countingThreads := model.fitThreads(limits)
	for _, group := range view.Extent().Groups {
		model.edgeCount += int64(group.Edges)
	}
	if model.fitThreads(limits) < limits.Threads && view.Extent().IsCut {
		// A cut may retain far fewer edges than its blocks store.
		edgeCount, err := countEdges(ctx, view.WithThreads(countingThreads))
		if err != nil {
			return nil, err
		}
		model.edgeCount = edgeCount
	}
	threadCount := model.fitThreads(limits)
	if threadCount == 0 {
		memoryError := &resource.MemoryError{Limit: limits.Memory, Required: model.computeBytes(1)}
		return nil, fmt.Errorf("%w, or a cut with fewer than these %d edges", memoryError, model.edgeCount)
	}
	g, err := graph.Load(ctx, view.WithThreads(threadCount), weights)
	if err != nil {
		return nil, err
	}
	if resident, decoding, working := model.computeParts(threadCount); resident+decoding+working > limits.Memory {
		debug.FreeOSMemory()
	}
	g.MaxThreads = threadCount
	return g, nil
}

// countEdges returns the number of edges that view retains.
func countEdges(ctx context.Context, view *query.View) (int64, error) {
	var edgeCount atomic.Int64
	err := view.VisitBlocks(ctx, func(_, _ int, block *network.Block) error {
		edgeCount.Add(int64(block.Len()))
		return nil
	})
	return edgeCount.Load(), err
}
