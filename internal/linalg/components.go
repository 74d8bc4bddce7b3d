package linalg

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/corank/corank/internal/scratch"
)

// ColumnsOf returns a view of the transpose of values, a row-major matrix with width columns.
func ColumnsOf(values []float64, width int) Rows[float64] {
	height := len(values) / width
	return Rows[float64]{Len: width, Width: height, Buffer: height, Get: func(column int, buffer []float64) ([]float64, error) {
		for r := range height {
			buffer[r] = values[r*width+column]
		}
		return buffer, nil
	}}
}

// Transform multiplies the matrix rows with each of vectors. The result for vector i starts at
// out[i*pitch].
func Transform(ctx context.Context, config Config, rows, vectors Rows[float64], out []float64, pitch int) error {
	return Products(ctx, config, rows, vectors, func(_ int, tile *Tile) error {
		for c := range tile.Columns {
			result := out[(tile.Column+c)*pitch+tile.Row:]
			for r := range tile.Rows {
				result[r] = tile.Values[r*tile.Columns+c]
			}
		}
		return nil
	})
}

// Subspace specifies a search for the leading eigenvectors of a positive semi-definite matrix
// whose trace is about 1.
type Subspace struct {
	// Size is the matrix's width.
	Size int
	// Multiply writes the product of the matrix with each of vectors to out, consecutively.
	Multiply func(vectors Rows[float64], out []float64) error
	// Count is the number of vectors to find, at most Size. A larger count makes the leading
	// vectors converge sooner.
	Count int
	// The iteration ends after MaxIterations calls of Multiply or, if ConvergeCount is
	// positive, once that many leading vectors have converged.
	MaxIterations, ConvergeCount int
}

// Components holds eigenvalues in descending order, and their orthonormal eigenvectors
// consecutively.
type Components struct {
	Values, Axes []float64
	// Converged reports that the first ConvergeCount vectors are accurate to about seven digits.
	Converged bool
}

// Bytes returns the memory that Find takes in addition to Config.Memory.
func (s Subspace) Bytes() int64 { return 8 * int64(s.Count) * int64(2*s.Size+4*s.Count) }

// Find runs a subspace iteration from a fixed start. One iteration is exact if Count equals
// Size. Eigenvalues below 1e-6 of the largest are omitted.
func (s Subspace) Find(ctx context.Context, config Config, arena *scratch.Arena) (Components, error) {
	n := s.Size
	isComplete := s.Count == s.Size
	found := Components{Axes: scratch.Make[float64](arena, s.Count*n)}
	imageBuffer := scratch.Make[float64](arena, s.Count*n)
	if isComplete {
		for i := range n {
			found.Axes[i*n+i] = 1
		}
	} else {
		random := rand.NewPCG(1, 1)
		for i := range found.Axes {
			found.Axes[i] = float64(int64(random.Uint64())) / (1 << 63)
		}
	}
	for round := 0; round < s.MaxIterations && !found.Converged && len(found.Axes) > 0; round++ {
		images := imageBuffer[:len(found.Axes)]
		if err := s.Multiply(RowsOf(found.Axes, n), images); err != nil {
			return found, err
		}
		found.Converged = isComplete || round > 0 && s.ConvergeCount > 0 && found.hasConverged(images, s.ConvergeCount)
		if err := found.decompose(ctx, config, images, n); err != nil {
			return found, err
		}
	}
	return found, nil
}

// hasConverged reports whether the first count of images are multiples of their eigenvectors.
func (c *Components) hasConverged(images []float64, count int) bool {
	n := len(images) / len(c.Values)
	for i, value := range c.Values[:min(count, len(c.Values))] {
		var squares float64
		for s := i * n; s < (i+1)*n; s++ {
			residual := images[s] - float64(value*c.Axes[s])
			squares += float64(residual * residual)
		}
		if math.Sqrt(squares) > 1e-7*value {
			return false
		}
	}
	return true
}

// decompose replaces the components by the singular values and right singular vectors of values, a
// row-major matrix with n columns.
func (c *Components) decompose(ctx context.Context, config Config, values []float64, n int) error {
	rows := RowsOf(values, n)
	products := make([]float64, rows.Len*rows.Len)
	if err := Transform(ctx, config, rows, rows, products, rows.Len); err != nil {
		return err
	}
	squares, coefficients := decomposeSymmetric(products, rows.Len)
	c.Values = c.Values[:0]
	for i, square := range squares {
		if !(square > 1e-12*squares[0]) {
			break
		}
		c.Values = append(c.Values, math.Sqrt(square))
		scale(coefficients[i], 1/c.Values[i])
		copy(products[i*rows.Len:], coefficients[i])
	}
	c.Axes = c.Axes[:len(c.Values)*n]
	return Transform(ctx, config, ColumnsOf(values, n), RowsOf(products[:len(c.Values)*rows.Len], rows.Len), c.Axes, n)
}
