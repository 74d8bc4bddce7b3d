package tom

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/scratch"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Threshold is one row of WGCNA's soft-threshold table: the fit of a power law to the
// connectivities at one power.
type Threshold struct {
	Power int
	// R2 and Slope are of log frequency against log connectivity, in ten equal
	// bins. TruncatedR2 is the adjusted R² with the connectivity as a second predictor.
	R2, Slope, TruncatedR2 float64
	// Mean, Median and Max are of the connectivities.
	Mean, Median, Max float64
}

// The powers after maxConsecutivePower ascend in steps of 2.
const maxConsecutivePower = 10

var powers = [...]int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 18, 20}

// Connectivities are summed in fixed point with this scale, so that the result does not depend
// on the order of the tiles.
const fixedPointScale = 1 << 41

// connectivitySums holds the connectivity of each gene at each power.
type connectivitySums [len(powers)][]int64

func newConnectivitySums(geneCount int) (sums connectivitySums) {
	for p := range sums {
		sums[p] = make([]int64, geneCount)
	}
	return sums
}

// add adds parts to the sums of the geneCount genes from firstGene on.
func (s *connectivitySums) add(firstGene, geneCount int, parts *connectivitySums) {
	for p, sums := range s {
		for i, part := range parts[p][:geneCount] {
			sums[firstGene+i] += part
		}
	}
}

// sumTile returns the sums of the adjacencies above the diagonal, for each row and each column of tile.
func (n Network) sumTile(tile *linalg.Tile) (rowSums, columnSums connectivitySums) {
	addNextPower := selectKernels(n.Kernels).addNextPower
	width := scratch.RoundUp(tile.Columns, vectorWidth)
	rowSums = newConnectivitySums(tile.Rows)
	columnSums = newConnectivitySums(width)
	factors := make([]float64, width)
	adjacencies := make([]float64, width)
	initial := slices.Repeat([]float64{fixedPointScale}, width)
	n.KeepSign = false
	for r := range tile.Rows {
		copy(adjacencies, initial)
		copy(factors, tile.RowValues(r))
		n.raiseToPower(factors, 1)
		clear(factors[:min(width, max(0, tile.Row+r+1-tile.Column))])
		clear(factors[tile.Columns:])
		for p, power := range powers {
			rowSums[p][r] = addNextPower(columnSums[p], adjacencies, factors)
			if power == maxConsecutivePower {
				floats.Mul(factors, factors)
			}
		}
	}
	return rowSums, columnSums
}

// Thresholds returns the soft-threshold table.
func (n Network) Thresholds(ctx context.Context) ([]Threshold, error) {
	var mutex sync.Mutex
	totals := newConnectivitySums(n.GeneCount)
	err := n.Correlations(ctx, linalg.RowBlock{To: n.GeneCount}, func(_ int, tile *linalg.Tile) error {
		rowSums, columnSums := n.sumTile(tile)
		mutex.Lock()
		defer mutex.Unlock()
		totals.add(tile.Row, tile.Rows, &rowSums)
		totals.add(tile.Column, tile.Columns, &columnSums)
		return nil
	})
	if err != nil {
		return nil, err
	}
	table := make([]Threshold, len(powers))
	connectivities := make([]float64, n.GeneCount)
	for p, power := range powers {
		for gene, total := range totals[p] {
			connectivities[gene] = float64(total) / fixedPointScale
		}
		table[p] = fitPowerLaw(power, connectivities)
	}
	return table, nil
}

// fitPowerLaw returns the table row for the connectivities k, which it sorts.
func fitPowerLaw(power int, k []float64) Threshold {
	const bins = 10
	slices.Sort(k)
	n := len(k)
	t := Threshold{Power: power, Mean: stat.Mean(k, nil), Median: (k[(n-1)/2] + k[n/2]) / 2, Max: k[n-1]}
	binMeans := make([]float64, bins)
	logMeans := make([]float64, bins)
	logFractions := make([]float64, bins)
	low := k[0]
	width := (t.Max - k[0]) / bins
	for bin := range bins {
		binCount := 0
		for binCount < len(k) && (bin == bins-1 || k[binCount] <= low+float64(bin+1)*width) {
			binCount++
		}
		binMeans[bin] = low + (float64(bin)+0.5)*width
		if binCount > 0 && k[binCount-1] > 0 {
			binMeans[bin] = stat.Mean(k[:binCount], nil)
		}
		logMeans[bin] = math.Log10(binMeans[bin])
		logFractions[bin] = math.Log10(float64(binCount)/float64(n) + 1e-9)
		k = k[binCount:]
	}
	_, t.Slope = stat.LinearRegression(logMeans, logFractions, nil, false)
	first := stat.Correlation(logMeans, logFractions, nil)
	second := stat.Correlation(binMeans, logFractions, nil)
	between := stat.Correlation(logMeans, binMeans, nil)
	multipleR2 := (first*first + second*second - 2*first*second*between) / (1 - between*between)
	t.R2 = first * first
	t.TruncatedR2 = 1 - (1-multipleR2)*(bins-1)/(bins-3)
	return t
}

// FindScaleFreePower returns the lowest power in table that fits a power law with a negative slope and
// R² above 0.85.
func FindScaleFreePower(table []Threshold) (power int, found bool) {
	for _, t := range table {
		if t.R2 > 0.85 && t.Slope < 0 {
			return t.Power, true
		}
	}
	return 0, false
}
