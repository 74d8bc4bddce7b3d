package functional

import (
	"context"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/background"
	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/internal/query/overrep"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneset"
	"github.com/corank/corank/query/graph"
)

// maxIndexedGenes is the largest number of genes whose edges are read from the
// network's index. For more, loading the entire graph is faster.
const maxIndexedGenes = 100

// PredictOptions configures Predict. The zero value is the default.
type PredictOptions struct {
	// Genes are the genes to predict for. The default, nil, is every gene that took part in the network.
	Genes []int32
	// Unannotated drops those of Genes that have a term.
	Unannotated bool
	// FDR is the false discovery rate of each gene, in (0, 1]. The default is 0.05.
	FDR float64
	// Limit, if positive, is the maximum number of hits of each gene.
	Limit int
	// MinTermSize and MaxTermSize, if positive, bound the member counts of the tested terms.
	MinTermSize, MaxTermSize int
	// NetMiner corrects a gene's p-values only for the terms that its neighbors have, as Yu et al.
	// (2018) do. That selects tests by their outcome, so the q-values do not control the FDR.
	NetMiner bool

	resource.Limits
	event.Listener
}

// Prediction holds the terms that are over-represented among the neighbors of Gene.
type Prediction struct {
	Gene int32
	// NeighborCount counts the neighbors that have any term.
	NeighborCount int
	// Hits are in ascending order of p-value.
	Hits []geneset.Hit
}

// Predictions is the result of Predict.
type Predictions struct {
	// Semantics holds the terms without excluded genes. A hit's Term indexes them.
	Semantics *Semantics
	// ByGene has an element for each requested gene, in ascending order.
	ByGene []Prediction

	threadCount int
}

// Predict tests each gene's annotated neighbors for every term of semantics except the root,
// against the annotated genes of the network. The gene itself needs no annotation.
// If view has no cut, the default cut for traversal applies.
func Predict(ctx context.Context, view *query.View, semantics *Semantics, options PredictOptions) (*Predictions, error) {
	if err := overrep.CheckOptions(options.FDR, options.Limit); err != nil {
		return nil, err
	}
	if err := inspect.RequireEdges(ctx, view); err != nil {
		return nil, err
	}
	genes, err := background.Read(view)
	if err != nil {
		return nil, err
	}
	semantics, err = semantics.restrictTo(genes)
	if err != nil {
		return nil, err
	}
	isUntested, testedCount, err := selectTestedTerms(semantics, options)
	if err != nil {
		return nil, err
	}
	p := &Predictions{Semantics: semantics}
	if err := p.selectGenes(genes, options); err != nil {
		return nil, err
	}
	options.Limits = options.WithDefaults("")
	g, reservedBytes, err := p.loadNeighbors(ctx, view, options)
	if err != nil {
		return nil, err
	}

	testers := overrep.NewTesters(p.threadCount, semantics.Sets, len(semantics.annotatedGenes), options.FDR)
	var completedCount, hitBytes atomic.Int64
	err = parallel.For(ctx, p.threadCount, len(p.ByGene), func(worker, i int) error {
		prediction := &p.ByGene[i]
		neighborCount, testCount := testers[worker].Count(g.Neighbors(prediction.Gene), isUntested)
		if !options.NetMiner {
			testCount = testedCount
		}
		prediction.NeighborCount = neighborCount
		prediction.Hits = testers[worker].FindHits(neighborCount, testCount, options.Limit)

		completed := completedCount.Add(1)
		usedBytes := hitBytes.Add(int64(cap(prediction.Hits)) * int64(unsafe.Sizeof(geneset.Hit{})))
		if CheckMemory(options.Limits, reservedBytes+usedBytes) == nil {
			return nil
		}
		// Extrapolate from the completed genes, with a margin of 25%.
		return CheckMemory(options.Limits, reservedBytes+max(usedBytes, usedBytes/completed*int64(len(p.ByGene))*5/4))
	})
	if err != nil {
		return nil, err
	}
	options.Infof("%d of %d genes have a prediction, from tests of %d terms against %d annotated genes",
		p.countPredictedGenes(), len(p.ByGene), testedCount, len(semantics.annotatedGenes))
	return p, nil
}

// CheckMemory returns a *resource.MemoryError unless byteCount bytes and the process itself fit limits.Memory.
func CheckMemory(limits resource.Limits, byteCount int64) error {
	if required := resource.ProcessBytes + byteCount; required > limits.Memory {
		return &resource.MemoryError{Limit: limits.Memory, Required: required}
	}
	return nil
}

// selectTestedTerms marks the root and the terms outside the size range of options, and counts the others.
func selectTestedTerms(s *Semantics, options PredictOptions) (isUntested []bool, testedCount int, err error) {
	isUntested = make([]bool, len(s.Terms))
	for term := range s.Terms {
		size := len(s.Terms[term].Members)
		isUntested[term] = s.IsRoot(int32(term)) || size < options.MinTermSize || options.MaxTermSize > 0 &&
			size > options.MaxTermSize
		testedCount += numeric.BoolToInt(!isUntested[term])
	}
	if testedCount == 0 {
		if _, err := s.Sized(options.MinTermSize, options.MaxTermSize); err != nil {
			return nil, 0, option.Errorf("%w; change {MinTermSize} or {MaxTermSize}", err)
		}
	}
	return isUntested, testedCount, nil
}

// selectGenes fills p.ByGene with the genes that options request.
func (p *Predictions) selectGenes(genes background.Genes, options PredictOptions) error {
	requested := options.Genes
	if requested == nil {
		requested = genes.Indexes()
	}
	lists, err := genes.RestrictLists(options.Listener, requested)
	if err != nil {
		return err
	}
	for _, gene := range lists[0] {
		if !options.Unannotated || len(p.Semantics.TermsOf(gene)) == 0 {
			p.ByGene = append(p.ByGene, Prediction{Gene: gene})
		}
	}
	return nil
}

// loadNeighbors returns a graph with every edge of the genes of p, and the bytes
// that it and the annotation occupy. It sets p.threadCount to what fits the memory limit.
func (p *Predictions) loadNeighbors(ctx context.Context, view *query.View, options PredictOptions) (*graph.Graph, int64, error) {
	const graphBytesPerEdge = 16
	s := p.Semantics
	work := workgraph.Work{
		Fixed:            s.estimateBytes() + int64(len(p.ByGene))*int64(unsafe.Sizeof(Prediction{})),
		PerGeneAndThread: 1 + (overrep.BytesPerTerm*int64(len(s.Terms))+s.estimateMatcherBytes())/int64(len(s.Genes)),
	}
	if len(p.ByGene) <= maxIndexedGenes {
		p.threadCount = 1
		g, err := p.readIndexedEdges(ctx, view, options.Listener)
		return g, work.Fixed, err
	}
	g, err := background.LoadGraph(ctx, view, work, options.Limits, options.Listener)
	if err != nil {
		return nil, 0, err
	}
	p.threadCount = g.MaxThreads
	return g, work.Fixed + graphBytesPerEdge*int64(g.EdgeCount()), nil
}

// readIndexedEdges returns the graph of only the edges that touch a gene of p.
func (p *Predictions) readIndexedEdges(ctx context.Context, view *query.View, listener event.Listener) (*graph.Graph, error) {
	view, err := view.ForTraversal(ctx, listener)
	if err != nil {
		return nil, err
	}
	var edges []network.Edge
	isRead := map[int32]bool{}
	for _, prediction := range p.ByGene {
		geneEdges, err := view.ReadGeneEdges(prediction.Gene, 0)
		if err != nil {
			return nil, err
		}
		edges = append(edges, slices.DeleteFunc(geneEdges, func(e network.Edge) bool { return isRead[e.A] || isRead[e.B] })...)
		isRead[prediction.Gene] = true
	}
	return graph.FromEdges(ctx, view.Genes, edges, graph.Unweighted, 1)
}

func (p *Predictions) countPredictedGenes() int {
	count := 0
	for _, prediction := range p.ByGene {
		count += min(1, len(prediction.Hits))
	}
	return count
}

// Table returns a row for each hit, with the columns of the predict command.
func (p *Predictions) Table() table.Batches {
	const batchRowCount = 32 << 10
	return func(yield func(table.Batch, error) bool) {
		var rows []overrep.Row
		for _, prediction := range p.ByGene {
			if len(rows) >= batchRowCount && len(prediction.Hits) > 0 {
				if !yield(p.buildBatch(rows), nil) {
					return
				}
				rows = rows[:0]
			}
			for _, hit := range prediction.Hits {
				rows = append(rows, overrep.Row{Hit: hit, List: int(prediction.Gene), ListSize: prediction.NeighborCount})
			}
		}
		yield(p.buildBatch(rows), nil)
	}
}

// buildBatch formats rows, whose List fields hold gene indexes.
func (p *Predictions) buildBatch(rows []overrep.Row) table.Batch {
	s := p.Semantics
	return slices.Concat(
		tabulate.BatchOf(rows, tabulate.Text("gene", func(r overrep.Row) string { return s.Genes[r.List] })),
		overrep.BuildColumns(s.Sets, rows, "neighbors"),
		tabulate.BatchOf(rows,
			tabulate.Number("score", overrep.Row.Score),
			tabulate.Count("known", func(r overrep.Row) int { return numeric.BoolToInt(s.hasTerm(int32(r.List), r.Term)) }),
		))
}
