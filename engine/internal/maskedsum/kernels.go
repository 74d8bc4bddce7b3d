package maskedsum

import (
	"math"

	"github.com/corank/corank/internal/kernel"
)

// kernels holds the inner loops of one instruction set. Each gives the same bits as its portable version.
type kernels struct {
	sum       func(out *Sums, values [][PanelWidth]float64, missingFlags [][PanelWidth]uint16, samples []uint16)
	correlate func(products *[PanelWidth]float64, pairs *pairBatch, totals *Sums, geneSums *[PanelWidth]Sums, geneLane int) uint32
}

func selectKernels(set *kernel.Set) kernels {
	if accelerated, ok := acceleratedKernels[set.Name]; ok {
		return accelerated
	}
	return kernels{sumPortable, correlatePortable}
}

// pairBatch holds the pairs of one gene with a panel.
type pairBatch struct {
	// excluded holds the sums of the panel over the missing samples of the gene.
	excluded                                  Sums
	gene                                      Moments
	presentCount, minOverlap, maxCancellation float64
}

func sumPortable(out *Sums, values [][PanelWidth]float64, missingFlags [][PanelWidth]uint16, samples []uint16) {
	*out = Sums{}
	for _, sample := range samples {
		for lane, value := range &values[sample] {
			out.Values[lane] += value
			out.Squares[lane] = math.FMA(value, value, out.Squares[lane])
			out.MissingCounts[lane] += missingFlags[sample][lane]
		}
	}
}

// correlatePortable implements Panel.Correlate for a panel with the sums totals.
func correlatePortable(
	products *[PanelWidth]float64, pairs *pairBatch, totals *Sums, geneSums *[PanelWidth]Sums, geneLane int,
) (inaccurateLanes uint32) {
	for lane, product := range products {
		m := pairs.presentCount - float64(totals.MissingCounts[lane]-pairs.excluded.MissingCounts[lane])
		if m < pairs.minOverlap {
			products[lane] = math.NaN()
			continue
		}
		x := Moments{pairs.gene.Sum - geneSums[lane].Values[geneLane], pairs.gene.Squares - geneSums[lane].Squares[geneLane]}
		y := Moments{totals.Values[lane] - pairs.excluded.Values[lane], totals.Squares[lane] - pairs.excluded.Squares[lane]}
		r, isAccurate := Correlate(m, product, x, y, pairs.gene.Squares, totals.Squares[lane])
		products[lane] = r
		if !isAccurate {
			inaccurateLanes |= 1 << lane
		}
	}
	return inaccurateLanes
}
