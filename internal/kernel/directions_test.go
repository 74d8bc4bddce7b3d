package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSelectDirectionsMatchesDefinition(t *testing.T) {
	forEachSet(t, func(t *testing.T, set *Set, random *rand.Rand) {
		thresholds := []float64{math.Inf(-1), -1, -0.25, 0, 0.25, 1, math.Inf(1)}
		drawGene := func() PairGene {
			return PairGene{
				Unit:      float64(1+random.IntN(2)) / 4,
				Threshold: thresholds[random.IntN(len(thresholds))],
				Gene:      random.Int32N(30),
			}
		}
		batch := &PairBatch{RowGenes: make([]PairGene, PanelWidth), ColumnGenes: new([PanelWidth]PairGene), Bias: 2}
		for trial := range 100 {
			batch.IsAbsolute = trial%2 == 0
			for i := range PanelWidth {
				batch.RowGenes[i] = drawGene()
				batch.ColumnGenes[i] = drawGene()
			}
			var rows []Row
			var rowIndexes []int32
			var totals []float64
			var expected []Pair
			for len(rows) < trial && len(totals) <= MaxBatchPairs-PanelWidth {
				mask := random.Uint64()&random.Uint64() | 1<<random.IntN(PanelWidth)
				if trial%10 == 9 {
					mask = math.MaxUint64
				}
				rowIndex := random.Int32N(PanelWidth)
				rows = append(rows, Row{Mask: mask})
				rowIndexes = append(rowIndexes, rowIndex)
				for c, column := range batch.ColumnGenes {
					if mask>>c&1 == 0 {
						continue
					}
					total := float64(random.IntN(41) - 20)
					if random.IntN(20) == 0 {
						total = math.NaN()
					}
					totals = append(totals, total)
					expected = appendDirections(expected, batch, batch.RowGenes[rowIndex], column, total)
				}
			}
			if actual := batch.Select(set, rows, rowIndexes, totals); !slices.Equal(actual, expected) {
				t.Fatalf("trial %d: got %v, expected %v", trial, actual, expected)
			}
		}
	})
}

func appendDirections(pairs []Pair, batch *PairBatch, row, column PairGene, total float64) []Pair {
	value := max(-1, min(1, (total+batch.Bias)*row.Unit*column.Unit))
	sortKey := value
	if batch.IsAbsolute {
		sortKey = math.Abs(value)
	}
	for _, genes := range [][2]PairGene{{row, column}, {column, row}} {
		if row.Gene != column.Gene && sortKey >= genes[0].Threshold {
			pairs = append(pairs, Pair{genes[0].Gene, genes[1].Gene, value})
		}
	}
	return pairs
}
