package correlation

import (
	"context"
	"math"
	"unsafe"

	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

// columnBlockBytes is the size of a resident column block, which is enough to occupy many workers
// between loads.
const columnBlockBytes = 64 << 20

// geneData is the packed data of one gene, in memory.
type geneData struct {
	coarse []byte
	// precise points to the gene's limbs or to its float64 row.
	precise unsafe.Pointer
}

// streamedBytes returns the buffer size that fetch requires for one gene, which is 0 if all
// data is resident.
func (s *Source) streamedBytes(precise bool) (n int) {
	if !s.packed.Resident() {
		n = s.coarseBytes
		if precise && s.useLimbs {
			n = s.recordBytes
		}
	}
	if precise && !s.useLimbs && s.copiesRows() {
		n += 8 * s.stride
	}
	return n
}

// fetch returns the coarse data of gene and, if precise is set, its data for refinement. Data
// on disk is read into buffer.
func (s *Source) fetch(worker int, gene int32, precise bool, buffer []byte) (f geneData, err error) {
	size := s.coarseBytes
	if precise && s.useLimbs {
		size = s.recordBytes
	}
	f.coarse, err = s.packed.Get(int(gene), size, buffer)
	switch {
	case err != nil || !precise:
		return f, err
	case s.useLimbs:
		f.precise = unsafe.Pointer(&f.coarse[s.coarseBytes])
		return f, nil
	}
	row, err := s.readRow(worker, gene, scratch.Cast[float64](buffer[s.streamedBytes(false):]))
	f.precise = unsafe.Pointer(unsafe.SliceData(row))
	return f, err
}

// columnPanel is up to kernel.PanelWidth genes, interleaved as the columns of a product.
type columnPanel struct {
	genes       []int32
	coarse      []byte
	screen      kernel.PanelScreen
	ditherTerms kernel.Sums
	pairGenes   [kernel.PanelWidth]kernel.PairGene
	precise     [kernel.PanelWidth]unsafe.Pointer
}

// getColumnMask returns the mask of the columns that hold a gene.
func (p *columnPanel) getColumnMask() uint64 {
	return math.MaxUint64 >> (kernel.PanelWidth - len(p.genes))
}

// columnBlock is the column panels that are in memory together.
type columnBlock struct {
	*Source
	precise bool
	panels  []columnPanel
	memory  []byte
}

// bytesPerPanel returns the memory of a column block for each of its panels.
func (s *Source) bytesPerPanel(precise bool) int {
	if !precise {
		return s.panelBytes
	}
	return s.panelBytes + kernel.PanelWidth*s.streamedBytes(true)
}

func (s *Source) newColumnBlock(arena *scratch.Arena, panels int, precise bool) *columnBlock {
	return &columnBlock{s, precise, make([]columnPanel, panels), scratch.Make[byte](arena, panels*s.bytesPerPanel(precise))}
}

func panelCountFor(genes int) int { return (genes + kernel.PanelWidth - 1) / kernel.PanelWidth }

// load fills the block with genes. thresholds may be nil. If the block is not precise, genes
// are fetched through the workers' buffers.
func (b *columnBlock) load(ctx context.Context, genes []int32, thresholds []float64, workers []*tiler) error {
	b.panels = b.panels[:panelCountFor(len(genes))]
	size := b.bytesPerPanel(b.precise)
	streamed := b.streamedBytes(b.precise)
	return parallel.Ranges(ctx, len(workers), len(genes), kernel.PanelWidth, func(worker, from, to int) error {
		panel := &b.panels[from/kernel.PanelWidth]
		memory := b.memory[from/kernel.PanelWidth*size:][:size]
		panel.genes = genes[from:to]
		panel.coarse = memory[:b.panelBytes]
		for column, gene := range panel.genes {
			buffer := workers[worker].buffer
			if b.precise {
				buffer = memory[b.panelBytes+column*streamed:]
			}
			f, err := b.fetch(worker, gene, b.precise, buffer)
			if err != nil {
				return err
			}
			b.Kernels.Coarse.Interleave(panel.coarse, column, b.getCoarseColumn(f.coarse), b.sampleCount)
			panel.ditherTerms[column] = b.scales[gene].columnTerm
			panel.pairGenes[column] = b.newPairGene(gene, thresholds)
			screen := b.geneScreen(gene, thresholds)
			panel.screen.Step[column] = screen.Step
			panel.screen.Margin[column] = screen.Margin
			panel.screen.Threshold[column] = screen.Threshold
			panel.precise[column] = f.precise
		}
		return nil
	})
}

// geneScreen returns the screening parameters of gene. If thresholds is nil, the gene's own
// threshold passes no pair.
func (s *Source) geneScreen(gene int32, thresholds []float64) kernel.GeneScreen {
	scale := &s.scales[gene]
	// The product of two steps is at most the mean of their squares.
	cacheMargin := float32(s.productCache.roundingError * scale.step * scale.step / 2)
	screen := kernel.GeneScreen{Step: float32(scale.step), Margin: scale.margin + cacheMargin, Threshold: math.MaxFloat32}
	if thresholds != nil {
		screen.Threshold = float32(thresholds[gene])
	}
	return screen
}

// rowScreen is geneScreen for a row, whose step carries the sign of the measure.
func (s *Source) rowScreen(gene int32, thresholds []float64) kernel.GeneScreen {
	screen := s.geneScreen(gene, thresholds)
	if s.Opposite && !s.Absolute {
		screen.Step *= -1
	}
	return screen
}
