// Package correlation finds the strong correlations of a matrix, as a selection.Source.
//
// Every gene is standardised to a unit vector, so a correlation is a dot product. All pairs
// are screened in 8-bit arithmetic with a bounded error, and the pairs that pass are refined
// at higher precision. docs/architecture.md derives the error bounds.
package correlation

import (
	"context"
	"math"
	"slices"

	"github.com/corank/corank/engine/internal/sparse"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/scratch"
	"gonum.org/v1/gonum/floats"
)

// Config specifies the measure and the resources of a Source.
type Config struct {
	Vectors
	// Absolute makes the sort key the magnitude of the correlation.
	Absolute bool
	// Missing declares that the matrix contains NaN. A pair then requires MinOverlap shared
	// samples, which is at least 2.
	Missing    bool
	MinOverlap int
	// Float64 refines in float64 instead of limbs, which is faster when few pairs pass the
	// screen. The tolerance is then 0.
	Float64 bool
	// Sweeps enables Sweep and Sketch, which require the packed genes.
	Sweeps bool
	// ReplacesRows lets the packed genes of long rows replace half of the matrix. It requires Sweeps, and
	// disables Rows, Tiles and Profile.
	ReplacesRows bool
	// CachesProducts retains the products of a prescreen for the next one. See Layout.ProductCacheBytes.
	CachesProducts bool
	Kernels        *kernel.Set
	Workers        int
	// Memory is the budget of the packed genes in bytes. It is at least Layout.MinBytes.
	Memory  int64
	TempDir string
	// Progress receives each further completed fraction of Prepare.
	Progress func(fraction float64)
}

// Source holds the prepared genes.
type Source struct {
	Config
	Layout
	// GeneIndexes lists the genes that are not excluded, in ascending order.
	GeneIndexes []int32

	matrix     *workmatrix.Matrix
	arena      scratch.Arena
	packed     *scratch.Rows[byte]
	remainders *workmatrix.HalfRows // nil if the matrix holds the vectors
	scales     []geneScale
	useLimbs   bool
	tolerance  float64
	// maxLength and meanLength summarise Lengths, and are 1 without it. sign is -1 if
	// Opposite, and otherwise 1.
	maxLength, meanLength, sign float64
	truncationBias              float64        // mean amount by which truncation lowers a limb product
	missingValues               *missingValues // nil if no value is missing
	exactBuffers                []exactBuffers
	prescreen                   prescreen
	productCache                productCache
	quantum                     int32 // the unit of a cached product
	// sparse replaces the packed genes if the matrix is sparse.
	sparse *sparse.Source
}

// Prepare standardises the rows of m in place, sets the exclusion reason of each gene that has
// no correlation, and packs the other genes. A sparse matrix is neither changed nor packed, and
// requires the zero value of config.Vectors.
func Prepare(ctx context.Context, m *workmatrix.Matrix, config Config) (*Source, error) {
	s := &Source{
		Config: config, Layout: NewLayout(len(m.Samples), config.Missing || config.Float64, config.Kernels), matrix: m,
		scales: make([]geneScale, len(m.Genes)), exactBuffers: make([]exactBuffers, config.Workers),
		maxLength: 1, meanLength: 1, sign: 1,
	}
	if m.IsSparse() {
		return s, s.prepareSparse(ctx)
	}
	if s.Opposite {
		s.sign = -1
	}
	if s.Lengths != nil {
		s.maxLength = floats.Max(s.Lengths)
		s.meanLength = floats.Sum(s.Lengths) / float64(len(m.RetainedGenes()))
	}
	if s.Missing {
		s.missingValues = newMissingValues(&s.arena, len(m.Genes), s.sampleCount, config)
	}
	if err := s.pack(ctx); err != nil {
		s.Close()
		return nil, err
	}
	for gene, reason := range m.ExclusionReasons {
		if reason == "" {
			s.GeneIndexes = append(s.GeneIndexes, int32(gene))
		}
	}
	if len(s.GeneIndexes) > 0 && s.Sweeps {
		s.boundErrors()
	}
	return s, nil
}

// allocatePacked allocates the packed genes, in memory if they fit and otherwise in a scratch file.
func (s *Source) allocatePacked(ctx context.Context) (err error) {
	switch genes := len(s.scales); {
	case !s.Sweeps:
	case s.Fits(genes, s.Workers, s.Memory):
		s.packed = scratch.RowsInMemory(scratch.Make[byte](&s.arena, genes*s.recordBytes), s.recordBytes)
		s.Memory -= s.PackedBytes(genes)
	default:
		s.packed, err = scratch.RowsOnDisk[byte](ctx, s.TempDir, s.recordBytes)
	}
	return err
}

// pack standardises and packs every gene, in parallel.
func (s *Source) pack(ctx context.Context) (err error) {
	if err := s.allocatePacked(ctx); err != nil {
		return err
	}
	packers := make([]*packer, s.Workers)
	replacesRows := s.ReplacesRows && s.chunkCount > 0
	packRow := func(worker, gene int, row []float64) error {
		if packers[worker] == nil {
			packers[worker] = newPacker(s.Layout)
		}
		s.Progress(1 / float64(len(s.scales)))
		p := packers[worker]
		unit, exclusionReason := s.unitVector(p, gene, row)
		s.matrix.ExclusionReasons[gene] = exclusionReason
		if exclusionReason != "" {
			return nil
		}
		if s.Sweeps {
			record := s.packed.Reserve(gene, s.recordBytes, p.record)
			s.scales[gene] = p.pack(record, unit)
			if err := s.packed.Put(gene, record); err != nil {
				return err
			}
		}
		if replacesRows {
			copy(scratch.Cast[int32](row), p.remainders)
			return nil
		}
		if s.Lengths != nil {
			kernel.ApplyAffine(row, s.Lengths[gene], 0)
		}
		return s.matrix.SetRow(gene, row)
	}
	if !replacesRows {
		return s.matrix.ForEachRow(ctx, s.Workers, packRow)
	}
	s.remainders, err = s.matrix.HalveRows(ctx, s.Workers, packRow)
	return err
}

// unitVector prepares row in place, and returns its unit vector or the reason for excluding
// the gene.
func (s *Source) unitVector(p *packer, gene int, row []float64) (unit []float64, exclusionReason string) {
	if s.missingValues != nil {
		p.unit = slices.Grow(p.unit[:0], s.sampleCount)[:s.sampleCount]
		return p.unit, s.missingValues.prepare(&p.missingBuffers, int32(gene), row, p.unit)
	}
	if !p.transform(row, &s.Vectors) {
		return nil, constantReason
	}
	p.normalize(row)
	return row, ""
}

// Close frees the packed genes. The caller closes the matrix.
func (s *Source) Close() {
	s.packed.Close()
	s.prescreen.free()
	s.productCache.free()
	s.arena.Free()
}

// Tolerance implements selection.Source.
func (s *Source) Tolerance() float64 { return s.tolerance }

// Bound returns a power of two, at most 1, that no value's magnitude exceeds.
func (s *Source) Bound() float64 {
	_, exponent := math.Frexp(s.maxLength * s.maxLength * 1.001)
	return min(1, math.Ldexp(1, exponent))
}

// SharedSampleCount returns the number of samples in which both a and b have a value.
func (s *Source) SharedSampleCount(a, b int32) int {
	if s.missingValues == nil {
		return s.sampleCount
	}
	return s.missingValues.sharedSampleCount(a, b)
}

// maxMissProbability bounds the probability that the screen rejects any required pair in a build.
const maxMissProbability = 1e-9

// maxTolerance keeps stored values within 1e-6 of float64. If the error bound of the limbs
// exceeds it, as for very long rows with outliers, refinement uses float64.
const maxTolerance = 4e-7

// boundErrors sets the tolerance of refined values, and each gene's screening margin.
func (s *Source) boundErrors() {
	steps := make([]float64, len(s.GeneIndexes))
	var unit float64
	for i, gene := range s.GeneIndexes {
		steps[i] = s.scales[gene].step
		unit = max(unit, s.scales[gene].unit)
	}
	slices.Sort(steps)
	n := float64(s.sampleCount)
	// The terms bound the errors from rounding the low limbs, omitting low·low, truncating
	// each lane of each chunk, and float64 arithmetic.
	bound := unit*math.Sqrt(n)/(1<<kernel.LimbBits) + float64(unit*unit*(n/4+float64(s.chunkCount*kernel.LaneCount)/2))*1.001 + 1e-12
	bound *= s.maxLength * s.maxLength
	s.useLimbs = s.chunkCount > 0 && bound <= maxTolerance
	if s.useLimbs {
		s.tolerance = bound
		s.truncationBias = float64(s.chunkCount * kernel.LaneCount / 2)
	}

	// An error that is uniform over one step is sub-Gaussian with the variance step²/12. So its
	// product with a unit vector exceeds errorSteps steps only with the allowed probability.
	errorSteps := math.Sqrt(2 * math.Log(float64(len(steps))*float64(len(steps))/maxMissProbability) / 12)
	// A dithered vector x + e has the squared norm 1 + 2·x·e + |e|².
	maxStep := steps[len(steps)-1]
	maxNorm := math.Sqrt(1 + 2*maxStep*(errorSteps+math.Sqrt(n)*ditherBias) + maxStep*maxStep*n/3)
	typicalPairStep := math.Sqrt2 * steps[len(steps)/2]
	var maxMargin float64
	for _, gene := range s.GeneIndexes {
		scale := &s.scales[gene]
		margin := scale.residual * (1 + scale.residual/2) // Cauchy-Schwarz
		if s.dithered {
			// The bound is a multiple of √(a² + b²) for the steps a and b, which is at most
			// (a² + b²)/2c + c/2 for any c. Rounding the two dither terms adds at most a·b.
			pairStepTerm := scale.step*scale.step/(2*typicalPairStep) + typicalPairStep/4
			margin = maxNorm*(errorSteps*pairStepTerm+scale.step*math.Sqrt(n)*ditherBias) + scale.step*scale.step/2
		}
		// The last term covers the screen's own float32 arithmetic.
		margin += 1e-6
		maxMargin = max(maxMargin, margin)
		if s.Lengths != nil {
			length := s.Lengths[gene]
			scale.step = scale.step * length
			scale.unit = scale.unit * length
			margin = margin * length * s.maxLength
		}
		scale.margin = float32(margin + s.tolerance)
	}
	s.quantum = computeQuantum(steps[0], maxMargin)
}
