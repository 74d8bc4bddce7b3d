package differential

import (
	"cmp"
	"context"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

const (
	// spanSamples is the maximum length of one float32 dot product, which bounds its rounding error.
	spanSamples = 128
	// tilesPerTask is the number of tiles that share one packing of their columns.
	tilesPerTask = 16
	// fixedPointUnit scales sums to integers, whose total does not depend on the order of the tasks.
	fixedPointUnit = 1 << 32
)

// getTileShape returns the rows and columns of a tile. They depend only on sampleCount, so sums are repeatable.
func getTileShape(sampleCount int) (rowCount, columnCount int) {
	const maxPanelCount = 8
	panelCount := max(1, min(maxPanelCount, 8192/sampleCount))
	return 2 * panelCount * microTileRows, panelCount * panelWidth
}

// pass compares the two groups of each labeling of a design, for pairs of genes.
type pass struct {
	*Analysis
	design
	// sample, unless it is nil, lists the genes to pair with every gene. Otherwise the pass covers each pair once.
	sample []int32
	// margin and threshold are as in comparison.
	margin, threshold float32
	// readsVectors makes the workers load the float64 vectors of each tile.
	readsVectors bool
	// visit receives each micro-tile that has a key at or above threshold, in w.comparison.
	// row and column are those of its first pair within the tile.
	visit func(w *worker, row, column int)
	// finishTile follows each tile, which is fraction of the pass.
	finishTile func(w *worker, fraction float64) error

	// squareSums holds, by labeling and gene, the sum of (r₂ − r₁)² in units of 1/fixedPointUnit.
	squareSums [][]atomic.Int64
}

// task is the rows [startRow, endRow) against the genes of columns.
type task struct {
	startRow, endRow int
	columns          []int32
	// isDiagonal reports that the rows are the columns, so that each pair is computed twice.
	isDiagonal bool
}

func (p *pass) planTasks() (tasks []task, area float64) {
	rowCount, columnCount := getTileShape(p.sampleCount)
	columns := p.sample
	if columns == nil {
		columns = p.genes
	}
	for start := 0; start < len(columns); start += columnCount {
		block := columns[start:min(len(columns), start+columnCount)]
		endRow := len(p.genes)
		if p.sample == nil {
			endRow = start
			tasks = append(tasks, task{start, start + len(block), block, true})
			area += float64(len(block) * len(block))
		}
		for row := 0; row < endRow; row += tilesPerTask * rowCount {
			tasks = append(tasks, task{row, min(endRow, row+tilesPerTask*rowCount), block, false})
		}
		area += float64(endRow) * float64(len(block))
	}
	return tasks, area
}

// run packs the rows in the order of the design, and visits the tiles.
func (p *pass) run(ctx context.Context) error {
	if err := p.packRows(ctx, p.design); err != nil {
		return err
	}
	p.squareSums = make([][]atomic.Int64, len(p.labelings))
	for i := range p.squareSums {
		p.squareSums[i] = make([]atomic.Int64, len(p.genes))
	}
	for _, w := range p.workers {
		w.setDesign(p.design)
	}
	tasks, area := p.planTasks()
	rowCount, _ := getTileShape(p.sampleCount)
	return parallel.For(ctx, len(p.workers), len(tasks), func(index, i int) error {
		w := p.workers[index]
		t := tasks[i]
		if err := p.loadColumns(w, t.columns); err != nil {
			return err
		}
		for start := t.startRow; start < t.endRow; start += rowCount {
			if err := p.loadRows(w, p.genes[start:min(t.endRow, start+rowCount)]); err != nil {
				return err
			}
			p.computeTile(w, t.isDiagonal)
			if !t.isDiagonal {
				p.flushRowSums(w)
			}
			if err := cmp.Or(p.finishTile(w, float64(len(w.rowGenes)*len(t.columns))/area), ctx.Err()); err != nil {
				return err
			}
		}
		p.flushColumnSums(w)
		return nil
	})
}

// getSquareSums returns each gene's sum of (r₂ − r₁)² in labeling, after run.
func (p *pass) getSquareSums(labeling int) []float64 {
	sums := make([]float64, len(p.genes))
	for gene := range sums {
		sums[gene] = float64(p.squareSums[labeling][gene].Load()) / fixedPointUnit
	}
	return sums
}

// loadColumns interleaves the values and moments of genes into w's panels, in the layout of kernel.Dense.
func (p *pass) loadColumns(w *worker, genes []int32) error {
	const microPanelWidth = panelWidth / 4
	w.columnGenes = genes
	clear(w.columnMoments) // Padding is constant, so it adds nothing to the sums.
	clear(w.columnSums)
	for column, gene := range genes {
		row, err := p.packed.Get(int(gene), p.packed.Width(), w.packedBuffer)
		if err != nil {
			return err
		}
		panel := column / panelWidth
		lane := column % panelWidth
		for _, s := range w.spans {
			offset := (panel*p.sampleCount+s.start)*panelWidth + lane/microPanelWidth*s.length*microPanelWidth
			microPanel := w.panels[offset+lane%microPanelWidth:]
			for i, value := range row[s.start:][:s.length] {
				microPanel[i*microPanelWidth] = value
			}
		}
		for labeling, groups := range scratch.Cast[[2]moments](row[p.sampleCount:])[:len(p.labelings)] {
			for group, m := range groups {
				target := &w.columnMoments[panel*maxLabelingCount+labeling][group]
				target.scales[lane] = m.scale
				target.means[lane] = m.mean
			}
		}
	}
	if p.readsVectors {
		return p.loadVectors(genes, w.columnVectors, w.columnVectorBuffer)
	}
	return nil
}

func (p *pass) loadRows(w *worker, genes []int32) error {
	w.rowGenes = genes
	clear(w.rowSums)
	for i, gene := range genes {
		row, err := p.packed.Get(int(gene), p.packed.Width(), w.packedBuffer[i*p.packed.Width():])
		if err != nil {
			return err
		}
		w.rows[i] = unsafe.Pointer(&row[0])
	}
	for i := len(genes); i%microTileRows != 0; i++ {
		w.rows[i] = w.rows[0]
	}
	if p.readsVectors {
		return p.loadVectors(genes, w.rowVectors, w.rowVectorBuffer)
	}
	return nil
}

// computeTile compares w's rows with its columns.
func (p *pass) computeTile(w *worker, isDiagonal bool) {
	c := &w.comparison
	c.limit = maxCorrelation
	c.margin = p.margin
	c.threshold = p.threshold
	c.firstProducts = w.firstProducts
	c.totalProducts = w.totalProducts
	for column := 0; column < len(w.columnGenes); column += panelWidth {
		panel := column / panelWidth
		for row := 0; row < len(w.rowGenes); row += microTileRows {
			c.rows = (*[microTileRows]unsafe.Pointer)(w.rows[row:])
			c.rowCount = min(microTileRows, len(w.rowGenes)-row)
			clear(w.blockProducts[:len(p.blocks)])
			for _, s := range w.spans {
				values := unsafe.Pointer(&w.panels[(panel*p.sampleCount+s.start)*panelWidth])
				p.Kernels.Dense32(unsafe.Pointer(&w.blockProducts[s.block]), c.rows, 4*s.start, values, s.length)
			}
			p.kernels.sum(c.totalProducts, w.allTerms)
			for labeling, terms := range w.labelingTerms {
				p.kernels.sum(c.firstProducts, terms)
				c.momentOffset = 4 * (p.sampleCount + labeling*momentWidth)
				c.columns = &w.columnMoments[panel*maxLabelingCount+labeling]
				c.columnSums = &w.columnSums[panel*maxLabelingCount+labeling]
				c.rowSums = &w.rowSums[row/microTileRows*maxLabelingCount+labeling]
				p.kernels.compare(c)
				if w.restrictMasks(row, column, isDiagonal) {
					p.visit(w, row, column)
				}
			}
		}
	}
}

// restrictMasks removes padding and repeated pairs from the masks of the micro-tile at row and
// column of w's tile, and reports whether any pair remains.
func (w *worker) restrictMasks(row, column int, isDiagonal bool) bool {
	c := &w.comparison
	columnMask := uint64(1)<<(len(w.columnGenes)-column) - 1
	var union uint64
	for i := range c.rowCount {
		mask := c.masks[i] & columnMask
		if isDiagonal {
			mask &^= 1<<max(0, w.rowGenes[row+i]+1-w.columnGenes[column]) - 1
		}
		c.masks[i] = mask
		union |= mask
	}
	return union != 0
}

// forEachPair calls visit with the row and column, within the micro-tile, of each bit of the masks.
func (c *comparison) forEachPair(visit func(row, column int)) {
	for row, mask := range c.masks[:c.rowCount] {
		for ; mask != 0; mask &= mask - 1 {
			visit(row, bits.TrailingZeros64(mask))
		}
	}
}

func (p *pass) flushRowSums(w *worker) {
	for labeling, sums := range p.squareSums {
		for row, gene := range w.rowGenes {
			sum := 0.0
			for _, lane := range w.rowSums[row/microTileRows*maxLabelingCount+labeling][row%microTileRows] {
				sum += float64(lane)
			}
			sums[gene].Add(int64(sum * fixedPointUnit))
		}
	}
}

func (p *pass) flushColumnSums(w *worker) {
	for labeling, sums := range p.squareSums {
		for column, gene := range w.columnGenes {
			sum := w.columnSums[column/panelWidth*maxLabelingCount+labeling][column%panelWidth]
			sums[gene].Add(int64(float64(sum) * fixedPointUnit))
		}
	}
}
