package correlation

import (
	"context"
	"math"
	"math/bits"
	"unsafe"

	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/scratch"
)

// tiler holds one worker's current rows and its buffers for one tile.
type tiler struct {
	*Source
	worker  int
	precise bool
	buffer  []byte

	genes       []int32
	coarse      []unsafe.Pointer
	rows        []unsafe.Pointer // data for refinement
	rowScreens  []kernel.GeneScreen
	ditherTerms []int32
	pairGenes   []kernel.PairGene

	sums      []kernel.Sums
	masks     []uint64
	survivors [tilePanels]survivors
	lanes     []int32
	batch     *kernel.PairBatch

	adjustedRows    []kernel.GeneScreen
	adjustedColumns kernel.PanelScreen
	knownMasks      []uint64
	pairwise        pairwiseBuffers
}

// survivors is the pairs of one panel that passed the screen.
type survivors struct {
	kernel.Pairs
	rowIndexes []int32 // of each of Rows among the current rows
	count      int
	totals     []float64
}

func (s *Source) newTilers(arena *scratch.Arena, height int, precise bool) []*tiler {
	tilers := make([]*tiler, s.Workers)
	pairs := height * kernel.PanelWidth
	for worker := range tilers {
		t := &tiler{
			Source: s, worker: worker, precise: precise, buffer: scratch.Make[byte](arena, height*s.streamedBytes(precise)),
			coarse: make([]unsafe.Pointer, height), rows: make([]unsafe.Pointer, height), rowScreens: make([]kernel.GeneScreen, height),
			ditherTerms: make([]int32, height), pairGenes: make([]kernel.PairGene, height), knownMasks: make([]uint64, height),
		}
		tilers[worker] = t
		if !precise {
			continue
		}
		t.sums = scratch.Make[kernel.Sums](arena, height)
		t.masks = make([]uint64, height)
		t.lanes = scratch.MakeSparse[int32](arena, pairs*s.Kernels.SegmentLanes)
		t.batch = &kernel.PairBatch{RowGenes: t.pairGenes, Bias: s.truncationBias, IsAbsolute: s.Absolute}
		for i := range t.survivors {
			t.survivors[i].Rows = make([]kernel.Row, height, height+kernel.RowLookahead)
			t.survivors[i].rowIndexes = make([]int32, height)
			t.survivors[i].totals = scratch.MakeSparse[float64](arena, pairs)
		}
	}
	return tilers
}

// fetchRows makes genes the current rows.
func (t *tiler) fetchRows(genes []int32, thresholds []float64) error {
	t.genes = genes
	streamed := t.streamedBytes(t.precise)
	for row, gene := range genes {
		f, err := t.fetch(t.worker, gene, t.precise, t.buffer[row*streamed:])
		if err != nil {
			return err
		}
		t.coarse[row] = unsafe.Pointer(&f.coarse[0])
		t.rows[row] = f.precise
		t.rowScreens[row] = t.rowScreen(gene, thresholds)
		t.ditherTerms[row] = t.scales[gene].rowTerm
		t.pairGenes[row] = t.newPairGene(gene, thresholds)
		t.pairGenes[row].Unit *= t.sign
	}
	// An incomplete last micro-tile is padded with the first row.
	for row := len(genes); row%kernel.MicroTileRows != 0; row++ {
		t.coarse[row] = t.coarse[0]
	}
	return nil
}

// run screens, refines and emits the pairs of b. firstColumn is the position of the column
// block in job.columns.
func (t *tiler) run(ctx context.Context, job *sweep, columns *columnBlock, firstColumn int, b task) error {
	if err := t.fetchRows(job.rows[b.row:][:b.rowCount], job.rowThresholds); err != nil {
		return err
	}
	for at := b.panel; at < b.panel+b.panelCount && ctx.Err() == nil; at += tilePanels {
		panels := columns.panels[at:min(at+tilePanels, b.panel+b.panelCount)]
		fraction := 0.0
		for i := range panels {
			column := firstColumn + (at+i)*kernel.PanelWidth
			masks := t.findMasks(job, &panels[i], b.row, column)
			t.collectSurvivors(masks, &panels[i], &t.survivors[i])
			fraction += float64(job.countPairs(b.row, len(masks), column, len(panels[i].genes))) / job.area
		}
		t.refine(t.survivors[:len(panels)])
		for i := range panels {
			if err := t.emit(job, &panels[i], &t.survivors[i], fraction); err != nil {
				return err
			}
			fraction = 0
		}
	}
	return ctx.Err()
}

// multiply writes the coarse products of the first len(out) rows with panel to out, whose
// capacity extends to a whole micro-tile.
func (t *tiler) multiply(out []kernel.Sums, panel *columnPanel) {
	// This many samples of a panel stay in the L2 cache while all rows are multiplied.
	const cachedSamples = 4096
	span := t.Kernels.Coarse.Span
	spanBytes := kernel.SpanBytes(kernel.GroupCount(span))
	for from := 0; from < t.sampleCount; from += cachedSamples {
		end := min(from+cachedSamples, t.sampleCount)
		for row := 0; row < len(out); row += kernel.MicroTileRows {
			sums := (*[kernel.MicroTileRows]kernel.Sums)(out[row : row+kernel.MicroTileRows])
			rows := (*[kernel.MicroTileRows]unsafe.Pointer)(t.coarse[row:])
			if from == 0 {
				t.Kernels.StartSums(sums[:], t.ditherTerms[row:], &panel.ditherTerms)
			}
			spanOffset := from / span * spanBytes
			for sample := from; sample < end; sample += span {
				t.Kernels.Multiply(sums, rows, sample, &panel.coarse[spanOffset], kernel.GroupCount(min(span, end-sample)))
				spanOffset += spanBytes
			}
		}
	}
}

// findMasks returns, for each current row that job pairs with panel, the columns that may reach a
// threshold. firstRow and firstColumn are the positions of the rows and the panel in job.
func (t *tiler) findMasks(job *sweep, panel *columnPanel, firstRow, firstColumn int) []uint64 {
	masks := t.masks[:len(t.genes)]
	switch {
	case job.screened != nil:
		copy(masks, job.screened.getPanelMasks(firstColumn / kernel.PanelWidth)[firstRow:])
		for row := range min(len(masks), job.skippedRows-firstRow) {
			masks[row] &= math.MaxUint64 << max(0, job.skippedColumns-firstColumn)
		}
	case job.triangle:
		// Row r pairs only with the columns from r+1-diagonalRow on.
		diagonalRow := firstColumn - firstRow
		masks = masks[:max(0, min(len(masks), diagonalRow+len(panel.genes)-1))]
		t.screen(job, masks, panel, firstRow, firstColumn)
		for row := max(0, diagonalRow); row < len(masks); row++ {
			masks[row] &= math.MaxUint64 << (row + 1 - diagonalRow)
		}
	default:
		t.screen(job, masks, panel, firstRow, firstColumn)
	}
	return masks
}

// screen multiplies the first len(masks) rows with panel, and sets the bit of each pair that may
// reach a threshold.
func (t *tiler) screen(job *sweep, masks []uint64, panel *columnPanel, firstRow, firstColumn int) {
	t.loadProducts(t.sums[:len(masks)], panel, job.products, firstRow, firstColumn)
	t.selectPairs(masks, t.sums, panel, job.KnownThresholds)
}

// selectPairs sets the bit in masks of each pair with panel whose product in sums may reach a threshold.
// It omits those that certainly reach one of knownThresholds, which may be nil.
func (t *tiler) selectPairs(masks []uint64, sums []kernel.Sums, panel *columnPanel, knownThresholds []float64) {
	if t.missingValues != nil {
		t.widenMargins(panel)
		t.Kernels.Select(masks, sums, t.adjustedRows, &t.adjustedColumns, t.signMask())
		return
	}
	t.Kernels.Select(masks, sums, t.rowScreens, &panel.screen, t.signMask())
	if knownThresholds == nil {
		return
	}
	t.negateMargins(panel, knownThresholds)
	knownMasks := t.knownMasks[:len(masks)]
	t.Kernels.Select(knownMasks, sums, t.adjustedRows, &t.adjustedColumns, t.signMask())
	for row, knownMask := range knownMasks {
		masks[row] &^= knownMask
	}
}

// negateMargins sets the adjusted screening parameters of the rows and of panel, so that a pair passes
// only if it certainly reaches one of thresholds.
func (t *tiler) negateMargins(panel *columnPanel, thresholds []float64) {
	t.adjustedRows = append(t.adjustedRows[:0], t.rowScreens...)
	t.adjustedColumns = panel.screen
	for row, gene := range t.genes {
		t.adjustedRows[row].Margin *= -1
		t.adjustedRows[row].Threshold = float32(thresholds[gene])
	}
	for column, gene := range panel.genes {
		t.adjustedColumns.Margin[column] *= -1
		t.adjustedColumns.Threshold[column] = float32(thresholds[gene])
	}
}

// collectSurvivors stores in found the pairs of the current rows with panel that masks selects.
// A counting sort of the rows by pair count makes the kernels' loop branches predictable.
func (t *tiler) collectSurvivors(masks []uint64, panel *columnPanel, found *survivors) {
	var positions [kernel.PanelWidth + 1]int
	columns := panel.getColumnMask()
	found.Columns = panel.precise
	found.Used = 0
	found.count = 0
	// Under high thresholds most masks are empty, and counting those would be one chain of dependent increments.
	var occupiedRows [tileRows]int32
	occupiedCount := 0
	for row, mask := range masks {
		occupiedRows[occupiedCount] = int32(row)
		occupiedCount += numeric.BoolToInt(mask&columns != 0)
	}
	for _, row := range occupiedRows[:occupiedCount] {
		masks[row] &= columns
		found.Used |= masks[row]
		positions[bits.OnesCount64(masks[row])]++
	}
	start := 0
	for n := kernel.PanelWidth; n > 0; n-- {
		found.count += n * positions[n]
		positions[n], start = start, start+positions[n]
	}
	found.Rows = found.Rows[:occupiedCount]
	for _, row := range occupiedRows[:occupiedCount] {
		position := &positions[bits.OnesCount64(masks[row])]
		found.Rows[*position] = kernel.Row{Data: t.rows[row], Mask: masks[row]}
		found.rowIndexes[*position] = row
		*position++
	}
}

// widenMargins sets the adjusted screening parameters of the rows and of panel, with margins widened
// for each other's missing values.
func (t *tiler) widenMargins(panel *columnPanel) {
	t.adjustedRows = append(t.adjustedRows[:0], t.rowScreens...)
	t.adjustedColumns = panel.screen
	maxRowMissing := t.missingValues.maxMissingCount(t.genes)
	maxColumnMissing := t.missingValues.maxMissingCount(panel.genes)
	for row, gene := range t.genes {
		t.adjustedRows[row].Margin += t.missingValues.screenMargin(gene, maxColumnMissing, t.rowScreens[row].Threshold)
	}
	for column, gene := range panel.genes {
		t.adjustedColumns.Margin[column] += t.missingValues.screenMargin(gene, maxRowMissing, panel.screen.Threshold[column])
	}
}

// refine writes the precise product of each surviving pair to its element of totals.
func (t *tiler) refine(tile []survivors) {
	if !t.useLimbs {
		for i := range tile {
			t.Kernels.Dots(&tile[i].totals[0], &tile[i].Pairs, t.stride)
		}
		return
	}
	for i := range tile {
		clear(tile[i].totals[:scratch.RoundUp(tile[i].count, kernel.FoldWidth)])
	}
	for from := 0; from < t.chunkCount; from += kernel.FoldChunks {
		for segment := range t.Kernels.SegmentCount() {
			chunkCount := min(kernel.FoldChunks, kernel.CountChunks(t.sampleCount, segment)-from)
			if chunkCount > 0 {
				t.refineSegments(tile, from*kernel.ChunkBytes+segment*t.Kernels.SegmentBytes(), chunkCount)
			}
		}
	}
}

// refineSegments adds to the totals of tile the products over one segment of each of
// chunkCount chunks, starting at firstOffset. One segment of a panel fits the L1 cache, and
// all these segments of the rows fit the L2 or L3 cache.
func (t *tiler) refineSegments(tile []survivors, firstOffset, chunkCount int) {
	lastOffset := firstOffset + (chunkCount-1)*kernel.ChunkBytes
	for i := range tile {
		found := &tile[i]
		for offset := firstOffset; offset < lastOffset; offset += kernel.ChunkBytes {
			t.Kernels.Refine(&t.lanes[0], &found.Pairs, offset, &found.Pairs, offset+kernel.ChunkBytes)
		}
		t.Kernels.Refine(&t.lanes[0], &found.Pairs, lastOffset, &tile[(i+1)%len(tile)].Pairs, firstOffset)
		t.Kernels.Fold(&found.totals[0], &t.lanes[0], scratch.RoundUp(found.count, kernel.FoldWidth))
	}
}

// correlatePairwise replaces the products of row in totals by correlations over the shared
// samples.
func (t *tiler) correlatePairwise(gene int32, row kernel.Row, panel *columnPanel, totals []float64) {
	values := func(data unsafe.Pointer) []float64 { return unsafe.Slice((*float64)(data), t.sampleCount) }
	for pair, mask := 0, row.Mask; mask != 0; pair, mask = pair+1, mask&(mask-1) {
		column := bits.TrailingZeros64(mask)
		totals[pair] = t.missingValues.correlate(
			&t.pairwise,
			gene,
			panel.genes[column],
			values(row.Data),
			values(panel.precise[column]),
			totals[pair],
		)
	}
}
