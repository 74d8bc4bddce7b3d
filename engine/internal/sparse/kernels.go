package sparse

import "github.com/corank/corank/internal/kernel"

// kernels holds the inner loops of one instruction set. Each gives the same bits as its portable version.
type kernels struct {
	multiplyPanel func(products []float64, rows []Row, counts []int32, p *panel, endSample int)
	scatter       func(sums *[maxIndexColumns]float64, row Row, x *sampleIndex)
	// crossoverDensity is the density of a column above which a panel is faster than a sampleIndex.
	crossoverDensity float64
}

func selectKernels(set *kernel.Set) kernels {
	if accelerated, ok := acceleratedKernels[set.Name]; ok {
		return accelerated
	}
	return kernels{multiplyPanelPortable, scatterPortable, 0.3}
}

// multiplyPanelPortable adds the terms of p, which holds the samples up to endSample, to the
// panelWidth products of each of rows. Those of rows[r] start at products[r*denseTileWidth].
// counts[r] is the number of values of rows[r] that precede the panel, and is advanced past it.
func multiplyPanelPortable(products []float64, rows []Row, counts []int32, p *panel, endSample int) {
	for r, row := range rows {
		sums := (*[panelWidth]float64)(products[r*denseTileWidth:])
		i := int(counts[r])
		for ; i < len(row.Values) && int(row.SampleIndexes[i]) < endSample; i++ {
			for c, value := range &p[row.SampleIndexes[i]%panelSamples] {
				sums[c] += float64(row.Values[i] * value)
			}
		}
		counts[r] = int32(i)
	}
}

// scatterPortable adds the products of row with every column of x to sums.
func scatterPortable(sums *[maxIndexColumns]float64, row Row, x *sampleIndex) {
	for i, sample := range row.SampleIndexes {
		from := x.starts[sample]
		to := x.starts[sample+1]
		values := x.values[from:to]
		factor := row.Values[i]
		for j, column := range x.columns[from:to] {
			sums[column%maxIndexColumns] += float64(factor * values[j])
		}
	}
}
