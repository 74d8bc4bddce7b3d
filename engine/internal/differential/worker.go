package differential

import (
	"slices"
	"unsafe"

	"github.com/corank/corank/engine/internal/selection"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/scratch"
)

// span is a run of samples, in the order of a design, within one block.
type span struct{ block, start, length int }

// worker holds one goroutine's tile. Its moments and sums have maxLabelingCount elements for each panel or micro-tile.
type worker struct {
	index                 int
	rowGenes, columnGenes []int32
	// rows points to the packed row of each of rowGenes.
	rows          []unsafe.Pointer
	panels        []float32
	columnMoments [][2]panelMoments
	columnSums    [][panelWidth]float32
	rowSums       [][microTileRows][laneCount]float32

	spans                        []span
	blockProducts                []microTile
	firstProducts, totalProducts *microTile
	// allTerms points to the products of every block, and labelingTerms to those of each first group.
	allTerms      []*microTile
	labelingTerms [][]*microTile
	comparison    comparison

	// rowVectors and columnVectors point to the float64 vectors of the genes.
	rowVectors, columnVectors []unsafe.Pointer
	// The buffers stay untouched, and so take no memory, while the rows are resident.
	packedBuffer                        []float32
	rowVectorBuffer, columnVectorBuffer []float64

	dotPairs     kernel.Pairs
	correlations [2][microTileRows * panelWidth]float64
	// candidates holds the tile's pairs that passed the screen, and pairs the same with their exact keys.
	candidates []candidate
	pairs      []selection.Pair
	histogram  []int64
}

// getWorkerBytes returns the maximum memory of a worker.
func (a *Analysis) getWorkerBytes() int64 {
	const fixedBytes = 1<<20 + 8*binCount
	const bytesPerPair = 128 // in the lists of candidates, pairs and edges
	rowCount, columnCount := getTileShape(a.sampleCount)
	geneBytes := 4*a.getPackedWidth() + 8*a.getVectorWidth()
	return int64(fixedBytes + (rowCount+columnCount)*geneBytes + rowCount*columnCount*bytesPerPair)
}

func (a *Analysis) newWorker(index int) *worker {
	rowCount, columnCount := getTileShape(a.sampleCount)
	products := scratch.Make[microTile](&a.arena, 2+maxBlockCount+2)
	return &worker{
		index:              index,
		rows:               make([]unsafe.Pointer, rowCount),
		panels:             scratch.Make[float32](&a.arena, columnCount*a.sampleCount),
		columnMoments:      scratch.Make[[2]panelMoments](&a.arena, columnCount/panelWidth*maxLabelingCount),
		columnSums:         scratch.Make[[panelWidth]float32](&a.arena, columnCount/panelWidth*maxLabelingCount),
		rowSums:            scratch.Make[[microTileRows][laneCount]float32](&a.arena, rowCount/microTileRows*maxLabelingCount),
		firstProducts:      &products[0],
		totalProducts:      &products[1],
		blockProducts:      products[2:],
		rowVectors:         make([]unsafe.Pointer, rowCount),
		columnVectors:      make([]unsafe.Pointer, columnCount),
		packedBuffer:       scratch.Make[float32](&a.arena, rowCount*a.getPackedWidth()),
		rowVectorBuffer:    scratch.Make[float64](&a.arena, rowCount*a.getVectorWidth()),
		columnVectorBuffer: scratch.Make[float64](&a.arena, columnCount*a.getVectorWidth()),
		dotPairs:           kernel.Pairs{Rows: make([]kernel.Row, 0, microTileRows+kernel.RowLookahead)},
		histogram:          scratch.Make[int64](&a.arena, binCount),
	}
}

// setDesign sets the spans and the terms of d.
func (w *worker) setDesign(d design) {
	w.spans = nil
	w.allTerms = nil
	start := 0
	for block, samples := range d.blocks {
		for chunk := range slices.Chunk(samples, spanSamples) {
			w.spans = append(w.spans, span{block, start, len(chunk)})
			start += len(chunk)
		}
		w.allTerms = append(w.allTerms, &w.blockProducts[block])
	}
	w.labelingTerms = make([][]*microTile, len(d.labelings))
	for labeling, blocks := range d.labelings {
		for _, block := range blocks {
			w.labelingTerms[labeling] = append(w.labelingTerms[labeling], &w.blockProducts[block])
		}
	}
}
