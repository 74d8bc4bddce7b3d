package linalg

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/corank/corank/internal/parallel"
)

// ErrSingular reports that a matrix has no Cholesky factor in float64.
var ErrSingular = errors.New("the matrix is not positive definite")

// Factor is a lower triangular matrix L, row by row.
type Factor [][]float64

// blockWidth columns are eliminated at a time. The number is fixed, because it decides the order of the sums.
const blockWidth = 64

// Cholesky returns the lower triangular L with L·Lᵀ = a, for the symmetric n × n matrix a. L
// overwrites the lower triangle of a.
func Cholesky(ctx context.Context, config Config, a []float64, n int) (Factor, error) {
	l := make(Factor, n)
	for i := range l {
		l[i] = a[i*n:][:n]
	}
	for from := 0; from < n; from += blockWidth {
		to := min(n, from+blockWidth)
		if err := l.subtractSolved(ctx, config, l[from:], from, to); err != nil {
			return nil, err
		}
		var block diagonalBlock
		for i := from; i < to; i++ {
			block.solve(l[i:i+1], from, i)
			rest := l[i][i]
			for _, x := range l[i][from:i] {
				rest -= float64(x * x)
			}
			if !(rest > 0) {
				return nil, ErrSingular
			}
			l[i][i] = math.Sqrt(rest)
			block.set(l[i][from : i+1])
		}
		if err := block.solveAll(ctx, config, l[to:], from, to); err != nil {
			return nil, err
		}
		if config.Progress != nil {
			cube := func(x int) float64 {
				fraction := float64(x) / float64(n)
				return fraction * fraction * (3 - 2*fraction)
			}
			config.Progress(cube(to) - cube(from))
		}
	}
	return l, nil
}

// Solve replaces each row x by the y for which L·y = x.
func (l Factor) Solve(ctx context.Context, config Config, rows [][]float64) error {
	for from := 0; from < len(l); from += blockWidth {
		to := min(len(l), from+blockWidth)
		var block diagonalBlock
		for i := from; i < to; i++ {
			block.set(l[i][from : i+1])
		}
		if err := l.subtractSolved(ctx, config, rows, from, to); err != nil {
			return err
		}
		if err := block.solveAll(ctx, config, rows, from, to); err != nil {
			return err
		}
		if config.Progress != nil {
			config.Progress(float64(to*to-from*from) / float64(len(l)*len(l)))
		}
	}
	return nil
}

// subtractSolved subtracts from the columns [from, to) of rows the contribution of the solved
// columns [0, from).
func (l Factor) subtractSolved(ctx context.Context, config Config, rows [][]float64, from, to int) error {
	config.Progress = nil
	if from == 0 {
		return nil
	}
	solved := func(rows [][]float64) Rows[float64] {
		return Rows[float64]{Len: len(rows), Width: from, Get: func(i int, _ []float64) ([]float64, error) { return rows[i], nil }}
	}
	return Products(ctx, config, solved(rows), solved(l[from:to]), func(_ int, tile *Tile) error {
		for r := range tile.Rows {
			x := rows[tile.Row+r][from+tile.Column:]
			for c, product := range tile.RowValues(r) {
				x[c] -= product
			}
		}
		return nil
	})
}

// diagonalBlock is a block of L on its diagonal, row by row.
type diagonalBlock [blockWidth][blockWidth]float64

// set stores row, which ends at the diagonal.
func (b *diagonalBlock) set(row []float64) { copy(b[len(row)-1][:], row) }

// solve applies forward substitution in place to the columns [from, to) of rows. It takes four rows at a
// time, so that their subtractions overlap. An incomplete group repeats the last row.
func (b *diagonalBlock) solve(rows [][]float64, from, to int) {
	for group := range slices.Chunk(rows, 4) {
		getRow := func(i int) []float64 { return group[min(i, len(group)-1)][from:to] }
		x0, x1, x2, x3 := getRow(0), getRow(1), getRow(2), getRow(3)
		for c := range x0 {
			y0, y1, y2, y3 := x0[c], x1[c], x2[c], x3[c]
			for k, factor := range b[c][:c] {
				y0 -= float64(x0[k] * factor)
				y1 -= float64(x1[k] * factor)
				y2 -= float64(x2[k] * factor)
				y3 -= float64(x3[k] * factor)
			}
			pivot := b[c][c]
			x0[c], x1[c], x2[c], x3[c] = y0/pivot, y1/pivot, y2/pivot, y3/pivot
		}
	}
}

func (b *diagonalBlock) solveAll(ctx context.Context, config Config, rows [][]float64, from, to int) error {
	return parallel.Ranges(ctx, max(1, config.Workers), len(rows), 64, func(_, first, end int) error {
		b.solve(rows[first:end], from, to)
		return nil
	})
}
