package correlation

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

	"github.com/corank/corank/engine/internal/maskedsum"
	"github.com/corank/corank/engine/internal/selection"
	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/scratch"
)

// A maskedCorrector converts at most this many rows and columns at a time. Each side lists at most
// maxListedSamples missing samples, unless one panel has more.
const (
	maxMaskedRows    = 12 * maskedsum.PanelWidth
	maxMaskedColumns = 16 * maskedsum.PanelWidth
	maxListedSamples = 128 << 10
)

// usesMaskedSums reports whether a maskedCorrector can compute the tiles of s.
func (s *Source) usesMaskedSums() bool {
	return s.missingValues != nil && !s.Spearman && s.sampleCount <= maskedsum.MaxSampleCount
}

// getMaskedBytes returns the memory of a maskedCorrector's panel and rows, or 0 if l has no use for one.
func (l Layout) getMaskedBytes() int64 {
	if !l.missing || l.sampleCount > maskedsum.MaxSampleCount {
		return 0
	}
	return int64(l.stride) * (maskedsum.BytesPerSample + 8*maskedsum.LoadWidth)
}

// getMaskedTolerance bounds the difference between the values of a maskedCorrector and of Exact.
// They add the same terms in different orders, and cancellation can magnify the rounding errors of both.
func (s *Source) getMaskedTolerance() float64 {
	return 8 * maskedsum.MaxCancellation * float64(s.sampleCount) * 0x1p-53
}

// maskedCorrector holds one worker's buffers for converting the dense products of zero-filled rows
// to Pearson's correlations over shared samples.
type maskedCorrector struct {
	*Source
	panel         *maskedsum.Panel
	rows, columns maskedGenes
	// rowSums holds for each panel of rows and each column the panel's sums over the column's missing samples.
	rowSums      []maskedsum.Sums
	rowBuffers   [maskedsum.LoadWidth][]float64
	paddedValues [maskedsum.PanelWidth]float64
	pairwise     pairwiseBuffers
}

// maskedGenes holds one side of a block.
type maskedGenes struct {
	indexes []int32
	genes   []maskedsum.Gene
	// samples is the memory of the genes' missing samples.
	samples []uint16
}

func (m *maskedGenes) load(values *missingValues, indexes []int32) {
	m.indexes = indexes
	m.genes = m.genes[:0]
	m.samples = slices.Grow(m.samples[:0], len(indexes)*values.maxMissingCount(indexes))
	for _, gene := range indexes {
		first := len(m.samples)
		for word, mask := range values.mask(gene) {
			for ; mask != 0; mask &= mask - 1 {
				m.samples = append(m.samples, uint16(64*word+bits.TrailingZeros64(mask)))
			}
		}
		moments := maskedsum.Moments{Sum: values.genes[gene].sum, Squares: values.genes[gene].squares}
		m.genes = append(m.genes, maskedsum.Gene{Moments: moments, MissingSamples: m.samples[first:]})
	}
}

func (s *Source) newMaskedCorrector() *maskedCorrector {
	c := &maskedCorrector{Source: s, panel: maskedsum.NewPanel(s.Kernels, s.sampleCount, s.MinOverlap)}
	for i := range c.rowBuffers {
		c.rowBuffers[i] = make([]float64, s.stride)
	}
	return c
}

// correctProducts returns a visitor of the products of rows and columns, which converts them to
// correlations and passes them to visit. It serves workerCount workers.
func (s *Source) correctProducts(workerCount int, rows, columns []int32, visit linalg.Visit) linalg.Visit {
	correctors := make([]*maskedCorrector, workerCount)
	maxMissingCount := max(1, s.missingValues.maxMissingCount(rows), s.missingValues.maxMissingCount(columns))
	maxGeneCount := max(1, maxListedSamples/maxMissingCount/maskedsum.PanelWidth) * maskedsum.PanelWidth
	height := min(maxMaskedRows, maxGeneCount)
	width := min(maxMaskedColumns, maxGeneCount)
	return func(worker int, tile *linalg.Tile) error {
		if correctors[worker] == nil {
			correctors[worker] = s.newMaskedCorrector()
		}
		c := correctors[worker]
		for row := 0; row < tile.Rows; row += height {
			c.rows.load(s.missingValues, rows[tile.Row+row:][:min(height, tile.Rows-row)])
			for column := 0; column < tile.Columns; column += width {
				c.columns.load(s.missingValues, columns[tile.Column+column:][:min(width, tile.Columns-column)])
				if err := c.correctBlock(tile.Values[row*tile.Columns+column:], tile.Columns); err != nil {
					return err
				}
			}
		}
		return visit(worker, tile)
	}
}

// loadPanel loads the panel with the genes of side from position first on, and returns their indexes.
func (c *maskedCorrector) loadPanel(side *maskedGenes, first int) ([]int32, error) {
	indexes := side.indexes[first:min(len(side.indexes), first+maskedsum.PanelWidth)]
	for lane := 0; lane < len(indexes); lane += maskedsum.LoadWidth {
		var rows [maskedsum.LoadWidth][]float64
		count := min(len(rows), len(indexes)-lane)
		for i, gene := range indexes[lane:][:count] {
			row, err := c.matrix.Row(int(gene), c.rowBuffers[i])
			if err != nil {
				return nil, err
			}
			rows[i] = row
		}
		c.panel.Load(lane, side.genes[first+lane:][:count], rows[:count])
	}
	return indexes, nil
}

// correctBlock converts the products of c.rows with c.columns in values, whose rows are stride apart.
func (c *maskedCorrector) correctBlock(values []float64, stride int) error {
	const panelWidth = maskedsum.PanelWidth
	sumsPerPanel := scratch.RoundUp(len(c.columns.genes), panelWidth)
	sumCount := (len(c.rows.genes) + panelWidth - 1) / panelWidth * sumsPerPanel
	c.rowSums = slices.Grow(c.rowSums[:0], sumCount)[:sumCount]
	for row := 0; row < len(c.rows.genes); row += panelWidth {
		if _, err := c.loadPanel(&c.rows, row); err != nil {
			return err
		}
		for column := range c.columns.genes {
			c.panel.Sum(&c.rowSums[row/panelWidth*sumsPerPanel+column], &c.columns.genes[column])
		}
	}
	for column := 0; column < len(c.columns.genes); column += panelWidth {
		neighbors, err := c.loadPanel(&c.columns, column)
		if err != nil {
			return err
		}
		for row := range c.rows.genes {
			rowSums := (*[panelWidth]maskedsum.Sums)(c.rowSums[row/panelWidth*sumsPerPanel+column:])
			if err := c.correctRow(values[row*stride+column:][:len(neighbors)], row, neighbors, rowSums); err != nil {
				return err
			}
		}
	}
	return nil
}

// correctRow converts in values the products of the gene at position row with neighbors, which the panel holds.
func (c *maskedCorrector) correctRow(values []float64, row int, neighbors []int32, rowSums *[maskedsum.PanelWidth]maskedsum.Sums) error {
	var inaccurateLanes uint32
	if len(values) == maskedsum.PanelWidth {
		inaccurateLanes = c.panel.Correlate((*[maskedsum.PanelWidth]float64)(values), &c.rows.genes[row], rowSums, row)
	} else {
		copy(c.paddedValues[:], values)
		inaccurateLanes = c.panel.Correlate(&c.paddedValues, &c.rows.genes[row], rowSums, row) & (1<<len(values) - 1)
		copy(values, c.paddedValues[:])
	}
	for ; inaccurateLanes != 0; inaccurateLanes &= inaccurateLanes - 1 {
		lane := bits.TrailingZeros32(inaccurateLanes)
		if err := c.correlateRows(c.rows.indexes[row], neighbors[lane], &values[lane]); err != nil {
			return err
		}
	}
	return nil
}

// correlateRows writes the correlation of the genes a and b to out, by the two-pass algorithm.
func (c *maskedCorrector) correlateRows(a, b int32, out *float64) error {
	x, err := c.matrix.Row(int(a), c.rowBuffers[0])
	if err != nil {
		return err
	}
	y, err := c.matrix.Row(int(b), c.rowBuffers[1])
	if err != nil {
		return err
	}
	*out = clamp(c.missingValues.correlateTwoPass(&c.pairwise, c.missingValues.mask(a), c.missingValues.mask(b), x, y))
	return nil
}

// maskedSource is a Source whose sweeps compute every pair with a maskedCorrector.
type maskedSource struct {
	selection.Source
	prepared *Source
}

// Tolerance implements selection.Source.
func (s maskedSource) Tolerance() float64 { return s.prepared.getMaskedTolerance() }

// Sweep implements selection.Source. A part is a range of request.GeneIndexes.
func (s maskedSource) Sweep(ctx context.Context, request selection.Sweep) error {
	source := s.prepared
	config := linalg.Config{Workers: source.Workers, Memory: source.Memory, Kernel: source.Kernels.Name}
	selectRows := func(genes []int32) linalg.Rows[float64] {
		return linalg.SelectRows(source.matrix, source.sampleCount, genes)
	}
	rows := request.GeneIndexes
	part := cmp.Or(request.Part, checkpoint.All)
	emitter := source.newTileEmitter(&request)
	if request.NeighborIndexes == nil {
		from, to := part.RowRange(len(rows))
		visit := source.correctProducts(config.Workers, rows, rows, emitter.emitTile)
		return linalg.Upper(ctx, config, selectRows(rows), linalg.RowBlock{From: from, To: to}, visit)
	}
	from, to := part.ItemRange(len(rows))
	visit := source.correctProducts(config.Workers, rows[from:to], request.NeighborIndexes, func(worker int, tile *linalg.Tile) error {
		shifted := *tile
		shifted.Row += from
		return emitter.emitTile(worker, &shifted)
	})
	return linalg.Products(ctx, config, selectRows(rows[from:to]), selectRows(request.NeighborIndexes), visit)
}
