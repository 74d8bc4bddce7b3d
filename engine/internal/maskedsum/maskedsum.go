// Package maskedsum converts the dot products of rows, which are 0 where a value is missing, to
// Pearson's correlations over the samples that both rows have.
//
// That needs the sums of each gene over the missing samples of the other. A panel of genes is
// stored by sample, so each missing sample costs one SIMD addition for several pairs.
package maskedsum

import (
	"math"

	"github.com/corank/corank/internal/kernel"
)

const (
	// PanelWidth is the number of genes in a panel.
	PanelWidth = 16
	// LoadWidth is the number of genes that Panel.Load takes at once.
	LoadWidth = 4
	// MaxSampleCount keeps sample indexes and counts within 16 bits.
	MaxSampleCount = math.MaxUint16
	// BytesPerSample is the size of one sample of a panel.
	BytesPerSample = PanelWidth * (8 + 2)
	// MaxCancellation is the maximum ratio of a row's sum of squares to its centred sum of squares in
	// the shared samples, for which a difference of sums retains enough significant digits.
	MaxCancellation = 64
)

// Moments holds the sum and the sum of squares of some values.
type Moments struct{ Sum, Squares float64 }

// Correlate returns Pearson's r, limited to [−1, 1], of two rows with the dot product product and the
// moments x and y in their m shared samples. squaresX and squaresY are the sums of squares of all their
// samples. r is valid only if isAccurate is true, and does not depend on the order of the rows.
func Correlate(m, product float64, x, y Moments, squaresX, squaresY float64) (r float64, isAccurate bool) {
	varianceX := float64(m*x.Squares) - float64(x.Sum*x.Sum)
	varianceY := float64(m*y.Squares) - float64(y.Sum*y.Sum)
	r = (float64(m*product) - float64(x.Sum*y.Sum)) / math.Sqrt(varianceX*varianceY)
	if r*r > 1 {
		r = math.Copysign(1, r)
	}
	return r, MaxCancellation*varianceX >= m*squaresX && MaxCancellation*varianceY >= m*squaresY
}

// Gene describes a row that varies.
type Gene struct {
	// Moments are those of the complete row.
	Moments
	// MissingSamples lists the samples that have no value, in ascending order.
	MissingSamples []uint16
}

// Sums holds for each gene of a panel the sum, the sum of squares and the number of its missing
// values in a set of samples.
type Sums struct {
	Values, Squares [PanelWidth]float64
	MissingCounts   [PanelWidth]uint16
}

// Panel holds up to PanelWidth genes. The lanes of other genes have undefined results.
type Panel struct {
	// totals holds the sums over all samples.
	totals Sums
	// values and missingFlags are indexed by sample and then by lane.
	values       [][PanelWidth]float64
	missingFlags [][PanelWidth]uint16
	kernels      kernels
	pairs        pairBatch
}

// NewPanel returns a panel of at most MaxSampleCount samples, whose pairs require minOverlap shared samples.
func NewPanel(set *kernel.Set, sampleCount, minOverlap int) *Panel {
	return &Panel{
		values:       make([][PanelWidth]float64, sampleCount),
		missingFlags: make([][PanelWidth]uint16, sampleCount),
		kernels:      selectKernels(set),
		pairs:        pairBatch{minOverlap: float64(minOverlap), maxCancellation: MaxCancellation},
	}
}

// Load stores up to LoadWidth genes and their rows from firstLane on, which is a multiple of LoadWidth.
// The first lanes must be loaded first.
func (p *Panel) Load(firstLane int, genes []Gene, rows [][]float64) {
	if firstLane == 0 {
		clear(p.missingFlags)
	}
	values := p.values
	getRow := func(i int) []float64 { return rows[i%len(rows)] }
	a, b, c, d := getRow(0)[:len(values)], getRow(1)[:len(values)], getRow(2)[:len(values)], getRow(3)[:len(values)]
	firstLane &= PanelWidth - LoadWidth
	for sample := range values {
		lanes := values[sample][firstLane:]
		lanes[0], lanes[1], lanes[2], lanes[3] = a[sample], b[sample], c[sample], d[sample]
	}
	for i, gene := range genes {
		lane := firstLane + i
		p.totals.Values[lane] = gene.Sum
		p.totals.Squares[lane] = gene.Squares
		p.totals.MissingCounts[lane] = uint16(len(gene.MissingSamples))
		for _, sample := range gene.MissingSamples {
			p.missingFlags[sample][lane] = 1
		}
	}
}

// Sum writes the sums over the missing samples of gene to out.
func (p *Panel) Sum(out *Sums, gene *Gene) {
	p.kernels.sum(out, p.values, p.missingFlags, gene.MissingSamples)
}

// Correlate replaces the products of gene with the genes of p by their correlations, or by NaN if they
// share too few samples. Lane geneLane of geneSums[i] holds the sums of gene over the missing samples of
// lane i of p. The result has a bit for each lane whose correlation is not accurate.
func (p *Panel) Correlate(products *[PanelWidth]float64, gene *Gene, geneSums *[PanelWidth]Sums, geneLane int) (inaccurateLanes uint32) {
	p.Sum(&p.pairs.excluded, gene)
	p.pairs.gene = gene.Moments
	p.pairs.presentCount = float64(len(p.values) - len(gene.MissingSamples))
	return p.kernels.correlate(products, &p.pairs, &p.totals, geneSums, geneLane%PanelWidth)
}
