// Package sparse computes Pearson correlations from non-zero values alone, as a
// selection.Source.
//
// A gene's profile is x = v − offset·basis, where v is sparse and basis is the
// same for all genes. That form covers counts, log1p(CP10k) and Poisson
// residuals. Let e₁ be the constant unit vector, and e₂ the centred basis at
// unit length. The covariance of two profiles is then proportional to
//
//	v·v' − (v·e₁)(v'·e₁) − (v·e₂)(v'·e₂) + (x·e₂)(x'·e₂),
//
// so only v·v' depends on both genes. It is summed in float64 in ascending
// order of the samples, without fused multiply-adds. Every code path therefore
// gives the same bits, and the tolerance is 0.
package sparse

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/parallel"
)

// Row is the non-zero values of one gene, in ascending order of sample index.
type Row struct {
	SampleIndexes []int32
	Values        []float64
}

// ErrImprecise reports a gene whose values are too large, too small or too close to their mean for
// products without centring. The caller must use dense rows instead.
var ErrImprecise = errors.New("uncentred products would lose precision")

// EntryBytes is the size of one value of a Row.
const EntryBytes = 4 + 8

// Matrix is a sparse matrix of finite values. Its methods are called concurrently.
type Matrix interface {
	SampleCount() int
	NonZeroCount(gene int32) int
	// IsResident reports whether ReadRow returns memory that stays valid, without using its buffer.
	IsResident() bool
	// ReadRow returns the row of gene. Unless the matrix is resident, the slices of buffer
	// have the length NonZeroCount(gene), and the result may alias them.
	ReadRow(gene int32, buffer Row) (Row, error)
}

// Config specifies the profiles and the resources of a Source.
type Config struct {
	// Offsets holds the multiple of Basis that is subtracted from each gene, by gene index.
	// Basis has one value for each sample. Both may be nil.
	Offsets, Basis []float64
	// Absolute makes the sort key the magnitude of the correlation.
	Absolute bool
	Kernels  *kernel.Set
	Workers  int
	// Memory is the budget in bytes, between the two results of Bytes. It excludes a resident matrix.
	Memory int64
}

// projection holds the terms of the covariance that depend on one gene.
type projection struct {
	// onConstant is v·e₁, onBasis is v·e₂, and profileOnBasis is x·e₂.
	onConstant, onBasis, profileOnBasis float64
	// inverseNorm is 1 over the norm of the centred profile, or 0 if the profile is constant.
	inverseNorm float64
}

// covariance returns the centred product of two profiles whose sparse parts have the given dot product.
func covariance(product float64, a, b *projection) float64 {
	return product - float64(a.onConstant*b.onConstant) - float64(a.onBasis*b.onBasis) + float64(a.profileOnBasis*b.profileOnBasis)
}

// correlate returns the correlation of two profiles whose sparse parts have the dot product
// product. Rounding can take it slightly outside [-1, 1].
func correlate(product float64, a, b *projection) float64 {
	return covariance(product, a, b) * float64(a.inverseNorm*b.inverseNorm)
}

func clamp(r float64) float64 { return max(-1, min(1, r)) }

// Source is the correlations among some genes of a Matrix.
type Source struct {
	Config
	// GeneIndexes lists the genes whose profiles vary, in ascending order.
	GeneIndexes []int32

	matrix       Matrix
	kernels      kernels
	projections  []projection   // by gene index
	exactBuffers []exactBuffers // by worker
}

// Prepare returns the source for genes, which is not empty and in ascending order. Genes with a
// constant profile are omitted from its GeneIndexes. The error may be ErrImprecise.
func Prepare(ctx context.Context, m Matrix, genes []int32, config Config) (*Source, error) {
	s := &Source{
		Config: config, matrix: m, kernels: selectKernels(config.Kernels),
		projections: make([]projection, genes[len(genes)-1]+1), exactBuffers: make([]exactBuffers, config.Workers),
	}
	unitBasis, basisNorm := centerAndNormalize(config.Basis)
	err := parallel.For(ctx, s.Workers, len(genes), func(worker, i int) error {
		rows, err := s.readRows(&s.exactBuffers[worker], 0, genes[i:i+1])
		if err == nil {
			s.projections[genes[i]], err = s.project(genes[i], rows[0], unitBasis, basisNorm)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	s.GeneIndexes = slices.DeleteFunc(slices.Clone(genes), func(gene int32) bool { return s.projections[gene].inverseNorm == 0 })
	return s, nil
}

// centerAndNormalize returns the centred basis at unit length, and the norm of the centred basis.
// It returns nil if basis is empty or constant.
func centerAndNormalize(basis []float64) (unit []float64, norm float64) {
	var sum, squares float64
	for _, value := range basis {
		sum += value - basis[0]
	}
	unit = make([]float64, len(basis))
	for i, value := range basis {
		unit[i] = value - basis[0] - sum/float64(len(basis))
		squares += float64(unit[i] * unit[i])
	}
	if squares == 0 {
		return nil, 0
	}
	norm = math.Sqrt(squares)
	for i := range unit {
		unit[i] /= norm
	}
	return unit, norm
}

// project returns the projection of gene, whose sparse part is row.
func (s *Source) project(gene int32, row Row, unitBasis []float64, basisNorm float64) (p projection, err error) {
	// Cancellation multiplies the rounding error by the ratio of the sum of squares to the variance.
	// Below maxResidueRatio, the variance of a residual is itself rounding error.
	const minVarianceRatio, maxResidueRatio = 1e-3, 1e-11
	const minSquares, maxSquares = 1e-140, 1e140
	var squares float64
	for i, value := range row.Values {
		squares += float64(value * value)
		p.onConstant += value
		if unitBasis != nil {
			p.onBasis += float64(value * unitBasis[row.SampleIndexes[i]])
		}
	}
	p.onConstant /= math.Sqrt(float64(s.matrix.SampleCount()))
	if unitBasis != nil {
		p.profileOnBasis = p.onBasis - float64(s.Offsets[gene]*basisNorm)
	}
	variance := covariance(squares, &p, &p)
	hasOffset := unitBasis != nil && s.Offsets[gene] != 0
	isFull := len(row.Values) == s.matrix.SampleCount()
	switch {
	case !hasOffset && (len(row.Values) == 0 || isFull && slices.Min(row.Values) == slices.Max(row.Values)):
		return p, nil
	case hasOffset && variance <= maxResidueRatio*squares:
		return p, nil
	case !(minSquares < variance && squares < maxSquares && variance > minVarianceRatio*squares):
		return p, ErrImprecise
	}
	p.inverseNorm = 1 / math.Sqrt(variance)
	return p, nil
}

// Tolerance implements selection.Source.
func (*Source) Tolerance() float64 { return 0 }
