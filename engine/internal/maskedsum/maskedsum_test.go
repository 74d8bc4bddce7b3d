package maskedsum

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/corank/corank/internal/kernel"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// generateGenes returns a panel of rows, which lack from none to nearly all of their values. Every fifth has an outlier.
func generateGenes(random *rand.Rand, sampleCount int) (genes []Gene, rows [][]float64) {
	for lane := range PanelWidth {
		var gene Gene
		row := make([]float64, sampleCount)
		for sample := range row {
			switch {
			case sample > 1 && random.IntN(PanelWidth-1) < lane:
				gene.MissingSamples = append(gene.MissingSamples, uint16(sample))
			case sample == 2 && lane%5 == 0:
				row[sample] = 1e6
			default:
				row[sample] = random.NormFloat64()
			}
		}
		gene.Moments = Moments{floats.Sum(row), floats.Dot(row, row)}
		genes = append(genes, gene)
		rows = append(rows, row)
	}
	return genes, rows
}

func correlateShared(x, y []float64, minOverlap int) float64 {
	var sharedX, sharedY []float64
	for sample, value := range x {
		if value != 0 && y[sample] != 0 {
			sharedX = append(sharedX, value)
			sharedY = append(sharedY, y[sample])
		}
	}
	if len(sharedX) < minOverlap {
		return math.NaN()
	}
	return stat.Correlation(sharedX, sharedY, nil)
}

func TestPanelCorrelateEqualsTwoPassCorrelation(t *testing.T) {
	const minOverlap = 3
	random := rand.New(rand.NewPCG(1, 2))
	for _, sampleCount := range []int{3, 7, 300, MaxSampleCount} {
		genes, rows := generateGenes(random, sampleCount)
		var firstResults []float64
		for _, set := range kernel.Available() {
			panel := NewPanel(set, sampleCount, minOverlap)
			for lane := 0; lane < PanelWidth; lane += LoadWidth {
				panel.Load(lane, genes[lane:][:LoadWidth], rows[lane:][:LoadWidth])
			}
			var sums [PanelWidth]Sums
			for lane := range genes {
				panel.Sum(&sums[lane], &genes[lane])
			}
			var results []float64
			for a, row := range rows {
				var values [PanelWidth]float64
				for b := range values {
					values[b] = floats.Dot(row, rows[b])
				}
				inaccurateLanes := panel.Correlate(&values, &genes[a], &sums, a)
				for b, actual := range values {
					if inaccurateLanes>>b&1 != 0 {
						continue
					}
					results = append(results, actual)
					expected := correlateShared(row, rows[b], minOverlap)
					if math.IsNaN(actual) != math.IsNaN(expected) || math.Abs(actual-expected) > 1e-11 {
						t.Fatalf("%s, %d samples, genes %d and %d: got %v, expected %v", set.Name, sampleCount, a, b, actual, expected)
					}
				}
			}
			if firstResults == nil {
				firstResults = results
			}
			if !floats.Same(results, firstResults) || !slices.ContainsFunc(results, func(r float64) bool { return r < 0 }) {
				t.Errorf("%s, %d samples: got %v, expected %v with a negative value", set.Name, sampleCount, results, firstResults)
			}
		}
	}
}
