package correlation

import (
	"context"
	"slices"

	"github.com/corank/corank/engine/internal/selection"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/scratch"
)

// maxPrescreenBytes bounds the masks of a prescreen, and with them the work that no checkpoint holds.
const maxPrescreenBytes = 64 << 20

// prescreen holds the pairs that passed the screen while thresholds were estimated: those of
// every gene with a sample of the genes. The next sweep refines them without screening them again.
type prescreen struct {
	arena                       scratch.Arena
	genes                       []int32
	thresholds, knownThresholds []float64
	// within pairs the sample with itself, under the thresholds of the rows alone. across pairs
	// the other genes with the sample.
	within, across screenedRows
}

// screenedRows holds a mask of passing columns for each panel of the sample and each of genes.
type screenedRows struct {
	genes []int32
	masks []uint64 // by panel, then by row
}

func (r *screenedRows) getPanelMasks(panel int) []uint64 {
	return r.masks[panel*len(r.genes):][:len(r.genes)]
}

func (p *prescreen) free() {
	p.arena.Free()
	*p = prescreen{}
}

func (p *prescreen) sizeBytes() int64 { return 8 * int64(len(p.within.masks)+len(p.across.masks)) }

// covers reports whether p holds every pair with a sample gene that request selects.
func (p *prescreen) covers(request selection.Sweep) bool {
	return request.NeighborIndexes == nil && !request.OneWay && slices.Equal(request.GeneIndexes, p.genes) &&
		slices.Equal(request.KnownThresholds, p.knownThresholds) &&
		!slices.ContainsFunc(p.genes, func(gene int32) bool { return request.Thresholds[gene] < p.thresholds[gene] })
}

// MaxPrescreenSize implements selection.Prescreener.
func (s *Source) MaxPrescreenSize(geneCount int) int {
	if s.sparse != nil || s.missingValues != nil {
		return 0
	}
	return min(s.MaxSampleSize(), int(min(s.Memory/2, maxPrescreenBytes))/(8*geneCount)*kernel.PanelWidth)
}

// Prescreen implements selection.Prescreener.
func (s *Source) Prescreen(ctx context.Context, request selection.Prescreen) error {
	p := &s.prescreen
	p.free()
	p.thresholds = make([]float64, len(s.scales))
	p.within.genes = request.Sample
	p.across.genes = slices.DeleteFunc(slices.Clone(request.GeneIndexes), func(gene int32) bool {
		_, isInSample := slices.BinarySearch(request.Sample, gene)
		return isInSample
	})
	if s.CachesProducts {
		s.productCache.open(request.GeneIndexes, request.Sample, s.quantum)
	}
	screenRows := func(rows *screenedRows, products *productTable, sampleThresholds []float64) error {
		rows.masks = scratch.Make[uint64](&p.arena, panelCountFor(len(request.Sample))*len(rows.genes))
		return s.multiplySample(ctx, rows.genes, request.Sample, sampleThresholds, products, func(block *sketchBlock) {
			for row, gene := range block.genes {
				p.thresholds[gene] = request.ChooseThreshold(block.worker, gene, block.computeKeys(row), s.estimateNoise(gene))
				block.rowScreens[row] = block.rowScreen(gene, p.thresholds)
			}
			for i := range block.panels {
				masks := rows.getPanelMasks(i)[block.firstRow:][:len(block.genes)]
				block.selectPairs(masks, block.products[i*block.height:], &block.panels[i], request.KnownThresholds)
			}
		})
	}
	if err := screenRows(&p.within, s.productCache.within, nil); err != nil {
		return err
	}
	if err := screenRows(&p.across, s.productCache.across, p.thresholds); err != nil {
		return err
	}
	p.genes = request.GeneIndexes
	p.knownThresholds = request.KnownThresholds
	return nil
}

// listSweeps returns the sweeps that together equal fullSweep, a triangle over all genes: the two
// that p has screened, and the triangle of the genes outside the sample, which has restProducts.
func (p *prescreen) listSweeps(fullSweep sweep, restProducts *productTable) []sweep {
	// A pair belongs to the part that holds its greater gene.
	firstGene := fullSweep.columns[fullSweep.firstColumn]
	lastGene := fullSweep.columns[len(fullSweep.columns)-1]
	countBelow := func(genes []int32, gene int32) int {
		count, _ := slices.BinarySearch(genes, gene)
		return count
	}
	truncate := func(genes []int32) []int32 { return genes[:countBelow(genes, lastGene+1)] }
	sampleSize := float64(len(p.within.genes))
	fullSweep.area += sampleSize * sampleSize / 2

	rest := fullSweep
	rest.columns = truncate(p.across.genes)
	rest.rows = rest.columns
	rest.products = restProducts
	rest.firstColumn = countBelow(rest.columns, firstGene)

	across := fullSweep
	across.triangle = false
	across.screened = &p.across
	across.rows = rest.rows
	across.columns = truncate(p.within.genes)
	across.firstColumn = 0
	across.skippedRows = rest.firstColumn
	across.skippedColumns = countBelow(across.columns, firstGene)

	within := across
	within.screened = &p.within
	within.rows = within.columns
	within.skippedRows = within.skippedColumns
	within.Thresholds = nil
	return []sweep{within, across, rest}
}
