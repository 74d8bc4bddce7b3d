package correlation

import (
	"context"

	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

// sketchBytes bounds the integer products that one worker holds during a sketch.
const sketchBytes = 2 << 20

// sketchBlock is one worker's block of rows, multiplied with a sample of the genes.
type sketchBlock struct {
	*tiler
	// firstRow is the position of the block's first gene among the genes of the sketch.
	firstRow int
	panels   []columnPanel
	// products holds height rows for each panel.
	products []kernel.Sums
	height   int
	// steps holds the step of each gene of the sample. It and keys are padded to whole panels.
	steps, keys []float32
	sampleSize  int
}

// MaxSampleSize implements selection.Source.
func (s *Source) MaxSampleSize() int {
	if s.sparse != nil {
		return s.sparse.MaxSampleSize()
	}
	return max(1, int(s.Memory/2/int64(s.panelBytes))) * kernel.PanelWidth
}

// Sketch implements selection.Source, from the coarse rows alone.
func (s *Source) Sketch(
	ctx context.Context,
	genes, sample []int32,
	visit func(worker int, gene int32, keys []float32, noise float64),
) error {
	if s.sparse != nil {
		return s.sparse.Sketch(ctx, genes, sample, visit)
	}
	s.prescreen.free()
	return s.multiplySample(ctx, genes, sample, nil, nil, func(block *sketchBlock) {
		for row, gene := range block.genes {
			visit(block.worker, gene, block.computeKeys(row), s.estimateNoise(gene))
		}
	})
}

// estimateNoise returns the typical error of the coarse products of gene.
func (s *Source) estimateNoise(gene int32) float64 { return s.scales[gene].step * s.meanLength / 2 }

// multiplySample calls visit with the coarse products of each block of genes with sample.
// sampleThresholds and products may be nil.
func (s *Source) multiplySample(
	ctx context.Context, genes, sample []int32, sampleThresholds []float64, products *productTable, visit func(*sketchBlock),
) error {
	var arena scratch.Arena
	defer arena.Free()
	panelCount := panelCountFor(len(sample))
	width := panelCount * kernel.PanelWidth
	height := s.tileHeight(min(96, sketchBytes/4/width, len(genes)/(4*s.Workers)), false)
	tilers := s.newTilers(&arena, height, false)
	columns := s.newColumnBlock(&arena, panelCount, false)
	if err := columns.load(ctx, sample, sampleThresholds, tilers); err != nil {
		return err
	}
	steps := make([]float32, 0, width)
	for i := range columns.panels {
		steps = append(steps, columns.panels[i].screen.Step[:]...)
	}
	blocks := make([]sketchBlock, s.Workers)
	err := parallel.Ranges(ctx, s.Workers, len(genes), height, func(worker, from, to int) error {
		block := &blocks[worker]
		if block.tiler == nil {
			*block = sketchBlock{
				tiler:      tilers[worker],
				panels:     columns.panels,
				products:   scratch.Make[kernel.Sums](&arena, panelCount*height),
				height:     height,
				steps:      steps,
				keys:       make([]float32, width),
				sampleSize: len(sample),
			}
		}
		block.firstRow = from
		if err := block.fetchRows(genes[from:to], nil); err != nil {
			return err
		}
		for i := range block.panels {
			block.loadProducts(block.products[i*height:][:to-from], &block.panels[i], products, from, i*kernel.PanelWidth)
		}
		visit(block)
		return nil
	})
	if err == nil {
		products.markStored(0, len(sample))
	}
	return err
}

// computeKeys returns the coarse sort keys of row. They are valid until the next call.
func (b *sketchBlock) computeKeys(row int) []float32 {
	b.Kernels.Keys.Compute(b.keys, b.steps, b.products[row:], b.height, b.rowScreens[row].Step, b.signMask())
	return b.keys[:b.sampleSize]
}

// signMask returns the mask that converts the bits of a float32 value to its sort key.
func (s *Source) signMask() uint32 {
	if s.Absolute {
		return kernel.DropSign
	}
	return kernel.KeepSign
}
