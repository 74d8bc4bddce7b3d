package bootstrap

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/testutil"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

func newTestJob(t *testing.T, rows [][]float64) *Job {
	j := &Job{Seed: 5, Workers: 2, Memory: 1 << 28, Progress: func(float64) {}, TempDir: t.TempDir()}
	var values []float64
	for gene, row := range rows {
		floats.AddConst(-stat.Mean(row, nil), row)
		floats.Scale(1/floats.Norm(row, 2), row)
		values = append(values, row...)
		j.Genes = append(j.Genes, fmt.Sprintf("g%05d", gene))
	}
	for s := range rows[0] {
		j.Samples = append(j.Samples, fmt.Sprint("s", s))
	}
	j.Rows = linalg.RowsOf(values, len(j.Samples))
	return j
}

// simulateStudy has modules of either sign, noise, exact copies, and genes that are seen in only one sample.
func simulateStudy(genes, sampleCount int) (rows [][]float64) {
	random := rand.New(rand.NewPCG(uint64(genes), uint64(sampleCount)))
	for gene := range genes {
		row := make([]float64, sampleCount)
		switch kind := random.IntN(10); {
		case kind == 0 && gene < 100:
			row[random.IntN(sampleCount)] = 1
		case kind == 1 && gene > 0:
			copy(row, rows[random.IntN(gene)])
		default:
			for s := range row {
				row[s] = random.NormFloat64()
			}
			if kind < 7 && gene > 0 {
				floats.AddScaled(row, random.NormFloat64(), rows[random.IntN(gene)])
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// referenceBestNeighbors is C3NET's core step, on samples that are really repeated.
func referenceBestNeighbors(rows [][]float64, counts []int) (neighbors []int, magnitudes []float64) {
	drawn := make([][]float64, len(rows))
	for gene, row := range rows {
		for s, count := range counts {
			drawn[gene] = append(drawn[gene], slices.Repeat(row[s:s+1], count)...)
		}
		if floats.Min(drawn[gene]) == floats.Max(drawn[gene]) {
			clear(drawn[gene])
		} else {
			floats.AddConst(-stat.Mean(drawn[gene], nil), drawn[gene])
			floats.Scale(1/floats.Norm(drawn[gene], 2), drawn[gene])
		}
	}
	for a := range rows {
		neighbor, best := -1, 0.0
		for b := range rows {
			if r := min(math.Abs(floats.Dot(drawn[a], drawn[b])), math.Sqrt(0.999999)); a != b && r > best+1e-12 {
				neighbor, best = b, r
			}
		}
		neighbors = append(neighbors, neighbor)
		magnitudes = append(magnitudes, best)
	}
	return neighbors, magnitudes
}

func TestFindBestNeighborsMatchesDefinition(t *testing.T) {
	sizes := [][2]int{{2, 6}, {3, 7}, {150, 8}, {257, 40}, {130, 350}}
	if testing.Short() {
		sizes = sizes[:3]
	}
	for _, size := range sizes {
		rows := simulateStudy(size[0], size[1])
		j := newTestJob(t, rows)
		best := make([]BestNeighbor, len(rows))
		for i, set := range slices.Repeat(kernel.Available(), 2) {
			j.Kernel = set.Name
			j.Workers = 1 + i%3
			minimum, usefulBytes := Bytes(size[0], size[1], j.Workers, set)
			j.Memory = []int64{minimum, usefulBytes}[i/len(kernel.Available())]
			counts := j.DrawSamples(i)
			if err := j.FindBestNeighbors(t.Context(), counts, best); err != nil {
				t.Fatal(err)
			}
			neighbors, magnitudes := referenceBestNeighbors(rows, counts)
			for gene, candidate := range best {
				if candidate.neighbor() != neighbors[gene] ||
					math.Abs(float64(candidate.magnitude())*magnitudeStep-magnitudes[gene]) > 1e-9 {
					t.Fatalf(
						"%v, %s: gene %d picks %d (%x), expected %d at %v",
						size,
						set.Name,
						gene,
						candidate.neighbor(),
						candidate,
						neighbors[gene],
						magnitudes[gene],
					)
				}
			}
		}
	}
}

// edgesOf returns the value of each edge.
func edgesOf(t *testing.T, j *Job, best []BestNeighbor, lenient bool) map[[2]int]float64 {
	var mutex sync.Mutex
	votes := testutil.Must(j.Vote(t.Context(), slices.Clone(best), lenient))
	edges := map[[2]int]float64{}
	err := votes.Tiles(j.Config)(t.Context(), linalg.RowBlock{To: len(j.Genes)}, func(_ int, tile *linalg.Tile) error {
		mutex.Lock()
		defer mutex.Unlock()
		for i, value := range tile.Values {
			if !math.IsNaN(value) {
				edges[[2]int{tile.Row + i/tile.Columns, tile.Column + i%tile.Columns}] = value
			}
		}
		return nil
	})
	if err != nil || len(edges) != votes.Edges {
		t.Fatalf("%d edges in the tiles, but %d counted (%v)", len(edges), votes.Edges, err)
	}
	return edges
}

func runBootstraps(t *testing.T, j *Job, bootstraps int) []BestNeighbor {
	best := make([]BestNeighbor, bootstraps*len(j.Genes))
	for i := range bootstraps {
		if err := j.FindBestNeighbors(t.Context(), j.DrawSamples(i), best[i*len(j.Genes):][:len(j.Genes)]); err != nil {
			t.Fatal(err)
		}
	}
	return best
}

// referenceNull returns |r| of every pair of shuffles of different genes, in ascending order.
func referenceNull(j *Job) (null []float64) {
	shuffleCount := newNullDistribution(len(j.Genes)).shuffleCount
	shuffled := j.shuffled(shuffleCount)
	rows := [][]float64(nil)
	for a := range shuffled.Len {
		rows = append(rows, testutil.Must(shuffled.Get(a, make([]float64, shuffled.Buffer))))
		for _, other := range rows[:a/shuffleCount*shuffleCount] {
			null = append(null, min(math.Abs(floats.Dot(rows[a], other)), math.Sqrt(0.999999)))
		}
	}
	slices.Sort(null)
	return null
}

func TestVoteMatchesDefinition(t *testing.T) {
	const bootstraps = 12
	sizes := [][2]int{{20, 14}, {530, 45}}
	if testing.Short() {
		sizes = sizes[:1]
	}
	for _, size := range sizes {
		rows := simulateStudy(size[0], size[1])
		j := newTestJob(t, rows)
		null := referenceNull(j)
		votes := map[[2]int]float64{}
		total := 0.0
		dropped := 0
		for i := range bootstraps {
			neighbors, magnitudes := referenceBestNeighbors(rows, j.DrawSamples(i))
			edges := map[[2]int]float64{}
			for gene, neighbor := range neighbors {
				if neighbor >= 0 {
					edges[[2]int{min(gene, neighbor), max(gene, neighbor)}] = magnitudes[gene]
				}
			}
			for edge, r := range edges {
				atMost, _ := slices.BinarySearch(null, r+1e-12)
				if p := float64(max(1, len(null)-atMost)) / float64(len(null)); p*float64(len(edges)) <= 0.05 {
					votes[edge] = votes[edge] + 1
					total = total + 1
				} else {
					dropped++
				}
			}
		}
		probability := distuv.Binomial{N: bootstraps, P: total / bootstraps / float64(size[0]*(size[0]-1)/2)}
		best := runBootstraps(t, j, bootstraps)
		for lenient, less := range map[bool]float64{false: 1, true: 0} {
			expected := map[[2]int]float64{}
			for edge, count := range votes {
				if probability.Survival(count-less)*float64(len(votes)) <= 0.05 {
					expected[edge] = count / bootstraps
				}
			}
			if len(null) < minNullSize || dropped == 0 || len(expected) == 0 || len(expected) == len(votes) {
				t.Fatalf("%v does not exercise both tests", size)
			}
			if actual := edgesOf(t, j, best, lenient); !maps.Equal(actual, expected) {
				t.Errorf("%v, lenient %v: got %d edges, expected %d, or other values", size, lenient, len(actual), len(expected))
			}
		}
	}
}

func TestDrawSamplesDependsOnNamesAndSeed(t *testing.T) {
	rows := simulateStudy(40, 20)
	j := newTestJob(t, rows)
	expected := edgesOf(t, j, runBootstraps(t, j, 10), false)
	for _, row := range rows {
		slices.Reverse(row)
	}
	j = newTestJob(t, rows)
	slices.Reverse(j.Samples)
	if !maps.Equal(edgesOf(t, j, runBootstraps(t, j, 10), false), expected) {
		t.Error("the order of the samples changes the network")
	}
	j.Seed++
	if maps.Equal(edgesOf(t, j, runBootstraps(t, j, 10), false), expected) {
		t.Error("the seed changes nothing")
	}
}
