package linalg

import (
	"cmp"
	"math"
	"slices"
)

// decomposeSymmetric returns the eigenvalues of the finite, symmetric n × n matrix a, largest
// first, and their unit vectors. It overwrites a. Unlike LAPACK's, its sums
// have one order on every processor.
func decomposeSymmetric(a []float64, n int) (values []float64, vectors [][]float64) {
	diagonal, offDiagonal, basis := tridiagonalize(slices.Collect(slices.Chunk(a[:n*n], n)))
	diagonalize(diagonal, offDiagonal, basis)
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(diagonal[j], diagonal[i]) })
	for _, i := range order {
		values = append(values, diagonal[i])
		vectors = append(vectors, basis[i])
	}
	return values, vectors
}

// tridiagonalize returns an orthonormal basis in which a is tridiagonal, by Householder
// reflections. offDiagonal[i] is the element (i, i+1).
func tridiagonalize(a [][]float64) (diagonal, offDiagonal []float64, basis [][]float64) {
	n := len(a)
	diagonal = make([]float64, n)
	offDiagonal = make([]float64, n)
	work := make([]float64, n)
	// Each row's part right of the diagonal becomes the v of its reflection I − v·vᵀ.
	for i, row := range a {
		v, rest := row[i+1:], a[i+1:]
		diagonal[i] = row[i]
		length := math.Sqrt(dot(v, v))
		if length < 0x1p-400 {
			clear(v)
			continue
		}
		offDiagonal[i] = -math.Copysign(length, v[0])
		v[0] -= offDiagonal[i]
		scale(v, 1/math.Sqrt(length*math.Abs(v[0])))
		w := work[:len(v)]
		for r, below := range rest {
			w[r] = dot(below[i+1:], v)
		}
		addScaled(w, -dot(w, v)/2, v)
		for r, below := range rest {
			addScaled(below[i+1:], -v[r], w)
			addScaled(below[i+1:], -w[r], v)
		}
	}
	basis = slices.Collect(slices.Chunk(make([]float64, n*n), n))
	for r, vector := range basis {
		vector[r] = 1
		for i := r - 1; i >= 0; i-- {
			v := a[i][i+1:]
			addScaled(vector[i+1:], -dot(vector[i+1:], v), v)
		}
	}
	return diagonal, offDiagonal, basis
}

// diagonalize rotates basis until offDiagonal is negligible, by the implicit QR algorithm with
// Wilkinson's shift.
func diagonalize(diagonal, offDiagonal []float64, basis [][]float64) {
	var negligible float64
	for i := range diagonal {
		negligible = max(negligible, 0x1p-53*(math.Abs(diagonal[i])+math.Abs(offDiagonal[i])))
	}
	for last := len(diagonal) - 1; last > 0; {
		first := last
		for first > 0 && math.Abs(offDiagonal[first-1]) > negligible {
			first--
		}
		if first == last {
			last--
			continue
		}
		half := float64((diagonal[last-1] - diagonal[last]) / 2)
		corner := offDiagonal[last-1]
		shift := diagonal[last] - corner*corner/(half+math.Copysign(hypot(half, corner), half))
		x := diagonal[first] - shift
		bulge := offDiagonal[first]
		for i := first; i < last && bulge != 0; i++ {
			radius := hypot(x, bulge)
			c, s := x/radius, bulge/radius
			if i > first {
				offDiagonal[i-1] = radius
			}
			upperLeft, lowerLeft := rotate(c, s, diagonal[i], offDiagonal[i])
			upperRight, lowerRight := rotate(c, s, offDiagonal[i], diagonal[i+1])
			diagonal[i], offDiagonal[i] = rotate(c, s, upperLeft, upperRight)
			_, diagonal[i+1] = rotate(c, s, lowerLeft, lowerRight)
			if i+1 < last {
				x = offDiagonal[i]
				bulge, offDiagonal[i+1] = rotate(c, s, 0, offDiagonal[i+1])
			}
			upper := basis[i]
			lower := basis[i+1]
			for k := range upper {
				upper[k], lower[k] = rotate(c, s, upper[k], lower[k])
			}
		}
	}
}

// The helpers below round each product, which Go could otherwise fuse with a sum on some processors.

func rotate(c, s, x, y float64) (float64, float64) {
	return float64(c*x) + float64(s*y), float64(c*y) - float64(s*x)
}

func hypot(x, y float64) float64 {
	larger := max(math.Abs(x), math.Abs(y))
	x, y = x/larger, y/larger
	return float64(larger * math.Sqrt(float64(x*x)+float64(y*y)))
}

func dot(x, y []float64) (sum float64) {
	for i, value := range y[:len(x)] {
		sum += float64(x[i] * value)
	}
	return sum
}

func scale(x []float64, factor float64) {
	for i := range x {
		x[i] *= factor
	}
}

func addScaled(x []float64, factor float64, y []float64) {
	for i, value := range y[:len(x)] {
		x[i] += float64(factor * value)
	}
}
