package linalg

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/corank/corank/internal/kernel"
)

func testTriangle[T Float](t *testing.T, tolerance float64) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, shape := range [][2]int{{1, 1}, {7, 4300}, {70, 129}, {601, 5}} {
		n, width := shape[0], shape[1]
		values := make([]T, n*width)
		for i := range values {
			values[i] = T(random.NormFloat64() / math.Sqrt(float64(width)))
		}
		streamed := Rows[T]{
			n,
			width,
			func(row int, buffer []T) ([]T, error) { return append(buffer[:0], values[row*width:][:width]...), nil },
			width,
		}
		var first []float64
		for _, set := range kernel.Available() {
			for i, rows := range []Rows[T]{RowsOf(values, width), streamed} {
				actual := slices.Repeat([]float64{math.Inf(1)}, n*n)
				err := Triangle(
					t.Context(),
					Config{Workers: 1 + 2*i, Memory: int64(i * 900 * width), Kernel: set.Name},
					rows,
					func(_ int, tile *Tile) error {
						for r := range tile.Rows {
							for c, value := range tile.RowValues(r) {
								if a, b := tile.Row+r, tile.Column+c; a <= b {
									actual[a*n+b] = value
									actual[b*n+a] = value
								}
							}
						}
						return nil
					},
				)
				if first == nil {
					first = actual
				}
				if err != nil || !slices.Equal(actual, first) {
					t.Fatalf("%v on %s: other bits than the first kernel's; error %v", shape, set.Name, err)
				}
			}
		}
		err := Products(t.Context(), Config{}, streamed, RowsOf(values, width), func(_ int, tile *Tile) error {
			for i, actual := range tile.Values {
				a := tile.Row + i/tile.Columns
				b := tile.Column + i%tile.Columns
				expected := 0.0
				for s := range width {
					expected += float64(values[a*width+s]) * float64(values[b*width+s])
				}
				if actual != first[a*n+b] || math.Abs(actual-expected) > tolerance {
					t.Fatalf("%v: product %d, %d is %v, and %v in the triangle; expected %v", shape, a, b, actual,
						first[a*n+b], expected)
				}
				first[a*n+b] = 0
			}
			return nil
		})
		if err != nil || slices.Max(first) != 0 {
			t.Fatalf("%v: products were left out; error %v", shape, err)
		}
	}
}

func TestTriangleFloat32(t *testing.T) { testTriangle[float32](t, 1e-6) }
func TestTriangleFloat64(t *testing.T) { testTriangle[float64](t, 1e-14) }
