package differential

import (
	"math"
	"unsafe"

	"github.com/corank/corank/internal/kernel"
)

const (
	panelWidth    = kernel.PanelWidth
	microTileRows = kernel.MicroTileRows
	// laneCount is the number of partial sums of a row.
	laneCount = 8

	// maxCorrelation bounds the magnitude of a correlation, so that Fisher's z is finite and
	// duplicate genes do not differ by their rounding errors.
	maxCorrelation = 1 - 1.0/(1<<20)
)

// microTile holds a number for each pair of microTileRows genes and the genes of a panel.
type microTile [microTileRows][panelWidth]float32

// moments turns the product p of two genes over a group of samples into their correlation
// there: p·scale·scale′ − mean·mean′. Both fields are 0 for a gene that is constant in the group.
type moments struct{ scale, mean float32 }

// panelMoments holds the moments of a panel's genes, as one array for each field.
type panelMoments struct{ scales, means [panelWidth]float32 }

// comparison holds the arguments and results of kernels.compare. Its arrays of two are indexed by group.
type comparison struct {
	// firstProducts is over the first group of samples, and totalProducts over both.
	firstProducts, totalProducts *microTile
	// rows points to the row of each gene, which has its [2]moments at the byte offset momentOffset.
	rows         *[microTileRows]unsafe.Pointer
	momentOffset int
	rowCount     int
	columns      *[2]panelMoments
	// columnSums and rowSums accumulate (r₂ − r₁)².
	columnSums *[panelWidth]float32
	rowSums    *[microTileRows][laneCount]float32

	// limit is maxCorrelation. A pair's key is (|r₂ − r₁| + margin) / (1 − r₁·r₂).
	limit, margin, threshold float32
	// masks has a bit for each key that is at least threshold.
	masks [microTileRows]uint64
	keys  microTile
}

// kernels holds the inner loops for one instruction set. All return the bits of the portable ones.
type kernels struct {
	// sum sets total to the sum of terms, which is not empty, in order.
	sum     func(total *microTile, terms []*microTile)
	compare func(c *comparison)
}

func getKernels(name string) kernels {
	if accelerated, found := acceleratedKernels[name]; found {
		return accelerated
	}
	return kernels{sumGo, compareGo}
}

func sumGo(total *microTile, terms []*microTile) {
	*total = *terms[0]
	for _, term := range terms[1:] {
		for row := range term {
			for column, value := range &term[row] {
				total[row][column] += value
			}
		}
	}
}

// compareGo converts each product explicitly, which prevents fused multiply-adds.
func compareGo(c *comparison) {
	for row := range c.rowCount {
		rowMoments := (*[2]moments)(unsafe.Add(c.rows[row], c.momentOffset))
		c.masks[row] = 0
		for column := range panelWidth {
			correlate := func(group int, product float32) float32 {
				scale := float32(rowMoments[group].scale * c.columns[group].scales[column])
				r := float32(product*scale) - float32(rowMoments[group].mean*c.columns[group].means[column])
				return max(-c.limit, min(c.limit, r))
			}
			first := correlate(0, c.firstProducts[row][column])
			second := correlate(1, c.totalProducts[row][column]-c.firstProducts[row][column])
			difference := second - first
			square := float32(difference * difference)
			c.rowSums[row][column%laneCount] += square
			c.columnSums[column] += square
			key := (float32(math.Abs(float64(difference))) + c.margin) / (1 - float32(first*second))
			c.keys[row][column] = key
			if key >= c.threshold {
				c.masks[row] |= 1 << column
			}
		}
	}
}
