package engine_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/network"
)

// insertMissingValues makes values missing, in all but the first two genes. Some genes lose
// whole experiments, and some pairs their most extreme samples.
func insertMissingValues(random *rand.Rand, rows testMatrix) {
	rate := chooseOne(random, 0.002, 0.03, 0.2)
	isAdversarial := random.IntN(2) == 0
	for _, row := range rows[2:] {
		other := rows[random.IntN(2)]
		isMissingExperiment := random.IntN(12) == 0
		for s := range row {
			if random.Float64() < rate || isMissingExperiment && s < len(row)*2/5 || isAdversarial &&
				other[s] > other[(s+1)%len(row)] && s%5 < 2 {
				row[s] = math.NaN()
			}
		}
	}
	rows[len(rows)-1][0] = math.NaN()
}

func TestMissingValuesEqualOracle(t *testing.T) {
	for seed := range 70 {
		if testing.Short() && seed >= 7 {
			break
		}
		random := rand.New(rand.NewPCG(uint64(seed), 8))
		samples := chooseOne(random, 4, 9, 30, 64, 65, 130, 300)
		genes := min(chooseOne(random, 5, 70, 600), 50+3000/samples)
		t.Run(fmt.Sprintf("seed %d %dx%d", seed, genes, samples), func(t *testing.T) {
			t.Parallel()
			rows := generateShaped(random, seed%len(shapes), genes, samples)
			options := drawOptions(random, genes)
			insertMissingValues(random, rows)
			options.MinOverlap = chooseOne(random, 0, 0, 2, float64(samples-1))
			if seed%3 == 0 {
				options.Memory = findMinMemory(t, rows, options)
			}
			t.Logf("%+v", options)
			newOracle(rows, options).check(t, rows.build(t, random.Perm(genes), options))
		})
	}
}

// A pair whose correlation hides behind a sample that one of them lacks must still pass the screen.
func TestScreenMarginCoversMissingValues(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 9))
	for _, measure := range []engine.Measure{engine.Pearson, engine.Spearman} {
		rows := generateModular(random, 140, 150)
		for gene, row := range rows {
			row[gene%2] = math.NaN()
			row[1-gene%2] = 1e3 * random.NormFloat64()
		}
		options := engine.Options{Measure: measure, Rank: engine.Unranked, Cut: network.Cut{MinValue: new(0.5)}}
		newOracle(rows, options).check(t, rows.build(t, nil, options))
	}
}

func TestRowsEqualOracle(t *testing.T) {
	for seed := range 14 {
		random := rand.New(rand.NewPCG(uint64(seed), 10))
		rows := generateShaped(random, seed%len(shapes), 90, chooseOne(random, 6, 70))
		options := drawOptions(random, 90)
		options.Normalize.Steps = []string{"none"}
		if seed%2 == 0 {
			insertMissingValues(random, rows)
		}
		if seed%3 == 0 {
			options.Memory = findMinMemory(t, rows, options)
		}
		reference := newOracle(rows, options)
		computed, err := engine.OpenRows(t.Context(), rows.openReader(t, random.Perm(90)), options)
		if err != nil {
			t.Fatal(err)
		}
		var genes []int32
		for _, gene := range reference.genes {
			genes = append(genes, int32(gene))
		}
		visited := make([]bool, len(rows))
		err = computed.ForEach(t.Context(), genes, func(_ int, row *engine.Row) error {
			visited[row.Gene] = true
			for neighbor, rank := range row.Ranks() {
				value := reference.values[row.Gene][neighbor]
				expectedRank := reference.ranks[row.Gene][neighbor]
				if neighbor == int(row.Gene) || reference.values[neighbor] == nil || math.IsNaN(value) {
					value = math.NaN()
					expectedRank = 0
				}
				if actual := row.Values[neighbor]; rank != expectedRank || math.IsNaN(actual) != math.IsNaN(value) ||
					math.Abs(actual-value) > 1e-10 {
					return fmt.Errorf("%d with %d: %v at rank %d, expected %v at %d", row.Gene, neighbor, actual, rank, value, expectedRank)
				}
			}
			return nil
		})
		computed.Close()
		if err != nil || !visited[genes[len(genes)-1]] {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}
