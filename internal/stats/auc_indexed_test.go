package stats_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/corank/corank/internal/stats"
)

func TestIndexedAUCMatchesAUC(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	kinds := []func() float64{
		func() float64 { return float64(random.IntN(4)) / float64(1+random.IntN(9)) },
		func() float64 { return math.Exp(40 * random.NormFloat64()) },
		func() float64 { return 1 + float64(random.IntN(6))*0x1p-52 },
		func() float64 { return 0 },
	}
	var indexed stats.IndexedAUC
	for round := range 2000 {
		draw := func(n int) (scores []float64) {
			for range n {
				scores = append(scores, kinds[(round+random.IntN(1+round/4%4))%len(kinds)]())
			}
			return scores
		}
		positives := draw(random.IntN(40))
		negatives := draw(random.IntN(100))
		indexed.Reset(positives)
		byPosition := indexed.Fork()
		indexed.AddEach(negatives)
		for _, score := range negatives {
			byPosition.AddNegatives(indexed.ScoreAt(indexed.FindPosition(score)), 1)
		}
		expected := stats.ComputeAUC(positives, negatives)
		for _, actual := range []float64{indexed.Value(), byPosition.Value()} {
			if actual != expected && !(math.IsNaN(actual) && math.IsNaN(expected)) {
				t.Fatalf("%v against %v gives %v, expected %v", positives, negatives, actual, expected)
			}
		}
	}
}
