package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTriosMatchPortable(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 8))
	cotangent := func() float32 { return float32(random.NormFloat64() * math.Exp(3*random.NormFloat64())) }
	for _, set := range Available() {
		for n := TrioLanes; n <= TrioSpan; n += TrioLanes {
			trioRows := make([]TrioRow, 9)
			edges := make([]TrioEdge, 1+random.IntN(40))
			for i := range trioRows {
				for k := range TrioSpan {
					trioRows[i].Stored[k] = cotangent()
				}
			}
			for i := range edges {
				edges[i] = TrioEdge{uint16(random.IntN(9)), uint16(random.IntN(9)), Cosine(cotangent()), abs(cotangent()), random.Float32()}
			}
			checkEqual := func(name string, kernel, reference Margins) {
				actual := make([]float32, len(edges)+1)
				expected := make([]float32, len(edges)+1)
				kernel(&actual[0], edges, &trioRows[0], n)
				reference(&expected[0], edges, &trioRows[0], n)
				if !slices.Equal(actual, expected) {
					t.Fatalf("%s, %s of %d: got %v, expected %v", set.Name, name, n, actual, expected)
				}
			}
			checkEqual("path", set.Trios.Path, portableTrios.Path)
			for i := range trioRows {
				expected := trioRows[i]
				set.Trios.Cosines(&trioRows[i], n)
				cosinesGo(&expected, n)
				if trioRows[i] != expected {
					t.Fatalf("%s: the cosines of %d differ", set.Name, n)
				}
				for k := range n {
					if i == 0 || random.IntN(8) == 0 {
						trioRows[i].Stored[k] = float32(math.NaN())
						trioRows[i].Cosine[k] = float32(math.NaN())
					}
				}
			}
			checkEqual("sum", set.Trios.Sum, portableTrios.Sum)
			checkEqual("least", set.Trios.Min, portableTrios.Min)
			checkEqual("most", set.Trios.Max, portableTrios.Max)
		}
	}
}
