package trio

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/corank/corank/engine/internal/symmetric"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/linalg"
)

// The matrix is on disk and wider than one read, and each edge has at most one gene that removes it.
func TestScanCoversEveryThirdGene(t *testing.T) {
	const geneCount = readValues + 300
	random := rand.New(rand.NewPCG(1, 2))
	values := make([]float64, geneCount*geneCount)
	rowBlock := linalg.RowBlock{From: 70, To: 141}
	removed := map[[2]int]bool{}
	for gene := rowBlock.From; gene < rowBlock.To; gene++ {
		neighbor := 200 + 3*gene
		third := geneCount - 1 - (gene-rowBlock.From)*20 - random.IntN(20)
		values[gene*geneCount+third] = 1
		values[neighbor*geneCount+third] = 1
		removed[[2]int{gene, neighbor}] = true
	}
	matrix, err := symmetric.Fill(
		t.Context(),
		geneCount,
		2,
		false,
		t.TempDir(),
		func(_ context.Context, _ linalg.RowBlock, visit linalg.Visit) error {
			return visit(0, &linalg.Tile{Rows: geneCount, Columns: geneCount, Values: values})
		},
	)
	if err != nil {
		t.Fatal(err)
	}
	defer matrix.Close()
	seen := make([]int, geneCount*geneCount)
	tiles := ARACNE(matrix, 0.5, kernel.Available()[0], linalg.Config{Workers: 2, Progress: func(float64) {}})
	err = tiles(t.Context(), rowBlock, func(_ int, tile *linalg.Tile) error {
		for i, actual := range tile.Values {
			if a, b := tile.Row+i/tile.Columns, tile.Column+i%tile.Columns; a < b {
				seen[a*geneCount+b]++
				if math.IsNaN(actual) != removed[[2]int{a, b}] || actual != values[a*geneCount+b] && !math.IsNaN(actual) {
					t.Errorf("the pair %d, %d is %v", a, b, actual)
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for value, times := range seen {
		a := value / geneCount
		b := value % geneCount
		if expected := rowBlock.From <= a && a < rowBlock.To && a < b; expected && times != 1 || !expected && times != 0 {
			t.Fatalf("the pair %d, %d came %d times", a, b, times)
		}
	}
}

func TestErrorMarginBoundsScreenError(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	// Correlations crowd towards 0 and ±1.
	draw := func() float64 {
		r := math.Pow(random.Float64(), float64(1+random.IntN(4)))
		return math.Copysign([]float64{r, 1 - r}[random.IntN(2)], random.NormFloat64())
	}
	sine := func(r float64) float64 { return math.Sqrt((1 - r) * (1 + r)) }
	var a, b kernel.TrioRow
	for range 200_000 {
		x := draw()
		y := draw()
		z := draw()
		if min(math.Abs(x*y*z), sine(x), sine(y), sine(z)) < 1e-11 {
			continue
		}
		a.Stored[0] = float32(sine(y) / y)
		b.Stored[0] = float32(sine(z) / z)
		a.Cosine[0] = kernel.Cosine(a.Stored[0])
		b.Cosine[0] = kernel.Cosine(b.Stored[0])
		p := math.Abs((x - y*z) * sine(x) / x)
		q := math.Abs((y - x*z) * sine(y) / y)
		r := math.Abs((z - x*y) * sine(z) / z)
		for combine, c := range [][2]float64{kernel.Sum: {p + q + r, 3}, kernel.Min: {min(p, q, r), 1}, kernel.Max: {max(p, q, r), 1}} {
			edge, _ := (&pcit{ratioCount: float32(c[1])}).newEdge(float32(sine(x) / x))
			expected := c[0]*min(math.Abs(y), math.Abs(z)) - c[1]*math.Abs(x)*sine(x)*sine(y)*sine(z)
			if actual := edge.Margin(
				kernel.Combine(combine),
				&a,
				&b,
				0,
			); !(math.Abs(float64(actual)-expected) <= float64(errorMargin(&edge))) {
				t.Fatalf("the margin of %v, %v, %v is %v, expected %v", x, y, z, actual, expected)
			}
		}
	}
}
