package evaluate

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/engine/simulation"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query/geneset"
	"gonum.org/v1/gonum/stat"
)

// openDenseRows opens a made-up study, and returns all its values and ranks too.
func openDenseRows(t *testing.T, n int) (rows *engine.Rows, values [][]float64, ranks [][]int32) {
	study := simulation.Study{Genes: n, Samples: 20, Seed: 1}
	rows = testutil.Must(engine.OpenRows(t.Context(), testutil.Must(study.Matrix(1)), engine.Options{}))
	t.Cleanup(rows.Close)
	values = make([][]float64, n)
	ranks = make([][]int32, n)
	genes := make([]int32, n)
	for i := range genes {
		genes[i] = int32(i)
	}
	testutil.Must(0, rows.ForEach(t.Context(), genes, func(_ int, row *engine.Row) error {
		values[row.Gene] = slices.Clone(row.Values)
		ranks[row.Gene] = slices.Clone(row.Ranks())
		return nil
	}))
	return rows, values, ranks
}

func TestPredictByNearestMemberMatchesBruteForce(t *testing.T) {
	rows, values, ranks := openDenseRows(t, 700)
	sets := testutil.Must(generateSets(rand.New(rand.NewPCG(1, 2)), rows.Genes, 90, 19).Sized(2, 0))
	actual := testutil.Must(predictByNearestMember(t.Context(), rows, sets, nearestOptions{}))
	for index, score := range []func(a, b int32) float64{
		func(a, b int32) float64 { return float64(float32(values[a][b])) },
		func(a, b int32) float64 { return -float64(ranks[a][b]) },
		func(a, b int32) float64 { return -math.Sqrt(float64(ranks[a][b] * ranks[b][a])) },
		func(a, b int32) float64 { return -float64(max(ranks[a][b], ranks[b][a])) },
	} {
		var c cases
		for _, gene := range sets.Annotated() {
			for _, term := range sets.Terms {
				nearest := math.Inf(-1)
				for _, member := range term.Members {
					if member != gene {
						nearest = max(nearest, score(gene, member))
					}
				}
				c.add(nearest, slices.Contains(term.Members, gene))
			}
		}
		area := actual.namespaces[0].areas[index]
		checkClose(t, fmt.Sprint("the AUC by ", similarity(index)), area.exact, c.computeAUC())
		if mean, sd := stat.MeanStdDev(area.resamples[:], nil); !(sd > 0.003 && sd < 0.03 &&
			math.Abs(mean-area.exact) < 0.4*sd) {
			t.Errorf("the halves have mean %v and sd %v around %v", mean, sd, area.exact)
		}
	}
	for gene, best := range actual.bestNeighbors {
		if neighbor := slices.Index(ranks[gene], 1); best.neighborID != rows.Genes[neighbor] ||
			best.value != values[gene][neighbor] {
			t.Fatalf("%+v is not the best partner", best)
		}
	}

	// The minimum memory limit has no capacity for the ranks.
	small := nearestOptions{Memory: 1, Threads: 3, TempDir: t.TempDir()}
	_, err := predictByNearestMember(t.Context(), rows, sets, small)
	memoryError, isMemoryError := errors.AsType[*resource.MemoryError](err)
	if !isMemoryError {
		t.Fatalf("one byte of memory gives %v", err)
	}
	small.Memory = memoryError.Required
	if spilled := testutil.Must(predictByNearestMember(t.Context(), rows, sets, small)); fmt.Sprint(spilled) != fmt.Sprint(actual) {
		t.Error("the result differs on disk")
	}
	full := disk.WithFaults(t.Context(), func(op, _ string) error { return map[string]error{"write": syscall.ENOSPC}[op] })
	if _, err := predictByNearestMember(full, rows, sets, small); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("a full disk gives %v", err)
	}
}

func TestDecay(t *testing.T) {
	rows, values, ranks := openDenseRows(t, 101)
	at := func(rank int32) int32 { return int32(slices.Index(ranks[0], rank)) }
	sets := geneset.New(rows.Genes, map[string][]int32{"a": {0, at(1), at(2)}, "b": {0, at(5), at(90)}})
	decays := testutil.Must(computeDecayCurves(t.Context(), rows, sets, []int32{at(50), 0}))
	d := decays[0]
	lead := 3.0/4 - 2.0/96
	checkClose(t, "D", d.statistic, lead)
	checkClose(t, "p", d.pValue, math.Exp(-2*lead*lead*4*96/100))
	if d.peakRank != 5 || d.peakValue != values[0][at(5)] || len(d.points) != 100 ||
		d.points[89].neighborID != rows.Genes[at(90)] {
		t.Errorf("got %v", d.buildMetrics())
	}
	checkClose(t, "D without a term", decays[1].statistic, math.NaN())
}
