package engine

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/resource"
)

// These types are shared by the options and errors of all corank packages.
type (
	// Limits bounds the Threads, Memory and TempDir of a job. A zero field selects its default.
	Limits = resource.Limits
	// Listener receives the log messages and progress of a job. The zero value discards them.
	Listener = event.Listener
	// OptionError is an error that a different value of the options in its Fields would avoid.
	OptionError = option.Error
	// MemoryError reports that a job requires more memory than Limits.Memory.
	MemoryError = resource.MemoryError
)

// Rank selects how pairs are scored.
type Rank string

// The values of Rank.
const (
	// HRR is the highest reciprocal rank: the larger of the two genes' ranks of each other.
	HRR Rank = network.HRR
	// MR is the mutual rank: the geometric mean of those ranks.
	MR Rank = network.MR
	// CLR is the context likelihood of relatedness, which combines a value's z-scores among the values of its two genes.
	CLR Rank = "clr"
	// Unranked scores a pair by its value.
	Unranked Rank = "none"
)

// Ties selects the rank of neighbours whose values are within 1e-8 of each other.
type Ties string

// The values of Ties.
const (
	// TiesMax ranks 1, 3, 3, 4, so that HRR ≤ k limits a degree to k.
	TiesMax Ties = "max"
	// TiesMin ranks 1, 2, 2, 4, as in Liesecke et al. (2018).
	TiesMin Ties = "min"
)

// minSampleCount is the minimum for every measure. With two samples, every correlation is ±1.
const minSampleCount = 3

// Options configures a build. The zero value gives a Pearson HRR network.
type Options struct {
	Measure Measure
	// Rank is HRR by default, or Unranked for a measure that selects its own edges.
	Rank Rank
	// Ties is TiesMax by default.
	Ties Ties

	// Power is the exponent of TOM, in [1, 50]. The default is the lowest that gives a
	// scale-free network, or else 6 (12 if Signed).
	Power int
	// The adjacency of TOM is |r|^Power. Signed makes it ((1 + r)/2)^Power, and KeepSign sign(r)·|r|^Power.
	Signed, KeepSign bool
	// Shrinkage is the λ of Partial, in (0, 1). The default is estimated from the data.
	Shrinkage float64
	// Weights holds each sample's weight for Weighted, in the column "weight". The default is lower for redundant samples.
	Weights *annotation.Sheet
	// Neighbors is the k of the estimator of MI and ARACNE. The default is 3.
	Neighbors int
	// Epsilon is the margin by which ARACNE's weakest edge in a trio must trail the others to be removed. The default is 0.05.
	Epsilon *float64
	// Tolerance selects how PCIT combines a trio's three ratios: "mean" (the default), "min" or "max".
	Tolerance string
	// Bootstraps is the number of resamplings of BC3NET. The default is 100.
	Bootstraps int
	// LenientTest makes BC3NET admit edges with one vote too few, as the R package does.
	LenientTest bool
	// Seed seeds the jitter of MI and the resampling of BC3NET.
	Seed uint64

	// Probes maps each row of the matrix to a gene. The value of two genes is then
	// the largest correlation of any two of their probes.
	Probes *annotation.Sheet
	// PValues adds the columns p_value and fdr to a network of Pearson, Spearman or Bicor.
	PValues bool

	// Absolute ranks, orders and cuts by the magnitude of a value. Stored values retain their sign.
	Absolute bool
	// Cut selects the edges; a percentage is of all pairs. Unless it limits the score or the count,
	// the best 10 million pairs or 2% of them are retained, whichever is fewer, but at least 10,000.
	// A measure that selects its own edges retains them all.
	Cut network.Cut
	// Cutoffs, if set, restricts an unranked network to the pairs beyond them, before Cut.
	Cutoffs *Cutoffs
	// Normalize is applied first. Unless it has the step "none", raw counts are corrected for sequencing depth.
	Normalize normalize.Recipe
	// MinOverlap is the number of samples that two genes with missing values must share: a count
	// of at least 2, or a fraction up to 1. The default is half of the samples, and at least 3.
	MinOverlap float64

	Limits
	// Force allows replacing an existing network.
	Force bool
	// Reuse retains an existing output that is the network of the same values and options, and replaces any other network.
	Reuse bool
	// CheckpointAfter is the expected or elapsed run time from which a build writes checkpoints. The default is 2 minutes.
	CheckpointAfter time.Duration
	// Kernel selects the instruction set: "avx512", "avx2", "neon" or "portable".
	// The default is the fastest that the processor supports. All give the same bytes.
	Kernel string

	Listener

	// parameterValues holds, by key, the measure parameters that have no field above.
	parameterValues map[string]any
	// isRowsOnly is set by OpenRows, which builds no network.
	isRowsOnly bool
	// isJoint is set if the matrix comes from Join.
	isJoint bool
}

// withDefaults returns o with the defaults that depend on neither the matrix nor the machine.
func (o Options) withDefaults() Options {
	o.Measure = cmp.Or(o.Measure, Pearson)
	o.Ties = cmp.Or(o.Ties, TiesMax)
	measure := o.getMeasure()
	if measure.SelectsEdges {
		o.Rank = cmp.Or(o.Rank, Unranked)
	}
	o.Rank = cmp.Or(o.Rank, HRR)
	o.Absolute = o.Absolute || measure.isAbsolute
	for _, parameter := range measure.parameters {
		parameter.applyDefault(&o)
	}
	return o
}

// resolve returns o with all defaults set, and checks it against the header of reader.
func (o Options) resolve(reader *matrix.Reader, defaultTempDir string) (Options, error) {
	o = o.withDefaults().adaptToJoint(reader.Joint)
	o.Limits = o.WithDefaults(defaultTempDir)
	return o, cmp.Or(o.Check(), o.CheckMatrix(reader.Name(), len(reader.Samples), 0))
}

// Check returns an error if the options are invalid for every matrix.
func (o Options) Check() error {
	o = o.withDefaults()
	if err := option.CheckChoice("Measure", o.Measure, slices.Sorted(maps.Keys(measures))...); err != nil {
		return err
	}
	if minValue := o.Cut.MinValue; minValue != nil && math.Abs(*minValue) > 1 && o.getMeasure().valueBound <= 1 {
		return option.Errorf("{MinValue} must be in [-1, 1] for %s, got %v", o.Measure, *minValue)
	}
	if overlap := o.MinOverlap; !(overlap >= 0 && (overlap <= 1 || overlap == math.Floor(overlap))) {
		return option.Errorf("{MinOverlap} must be an integer number of samples or a fraction of them, got %v", overlap)
	}
	_, kernelErr := kernel.Lookup(o.Kernel)
	return cmp.Or(
		option.CheckChoice("Rank", o.Rank, HRR, MR, CLR, Unranked),
		o.checkMeasure(),
		o.checkCutoffs(),
		option.CheckChoice("Ties", o.Ties, TiesMax, TiesMin),
		netfile.CheckCut(o.Cut, o.getScoring()),
		preprocess.Recipe(o.Normalize).Check(),
		kernelErr,
	)
}

// CheckMatrix returns an error unless the measure accepts a matrix of sampleCount samples and
// missingCount missing values. name identifies the matrix in that error.
func (o Options) CheckMatrix(name string, sampleCount int, missingCount int64) error {
	o = o.withDefaults()
	selected := o.getMeasure()
	switch {
	case missingCount > 0 && !selected.AcceptsMissing:
		return option.Errorf(
			"%s: %d values are missing, which {Measure %s} does not support; use %s, or remove the genes or samples that have them",
			name,
			missingCount,
			o.Measure,
			formatMeasureNames(func(m measure) bool { return m.AcceptsMissing }),
		)
	case sampleCount < minSampleCount:
		return fmt.Errorf("%s: has %d samples, but correlation needs at least %d", name, sampleCount, minSampleCount)
	case selected.minSampleCount != nil && sampleCount < selected.minSampleCount(o):
		return option.Errorf(
			"%s: has %d samples, but {Measure %s} needs at least %d",
			name,
			sampleCount,
			o.Measure,
			selected.minSampleCount(o),
		)
	}
	return nil
}

func (o Options) newTarget(reader *matrix.Reader, outputPath string) disk.Target {
	return disk.Target{Path: outputPath, Force: o.Force || o.Reuse, Inputs: []string{reader.Path}}
}

func (o Options) getScoring() network.Scoring {
	if o.Rank == Unranked {
		return network.Scoring{Name: network.Value, Absolute: o.Absolute}
	}
	return network.Scoring{Name: string(o.Rank), LowerIsBetter: o.Rank != CLR, Absolute: o.Absolute}
}

// getMinOverlap returns o.MinOverlap as a number of samples out of sampleCount.
func (o Options) getMinOverlap(sampleCount int) int {
	switch {
	case o.MinOverlap == 0:
		return max(minSampleCount, (sampleCount+1)/2)
	case o.MinOverlap <= 1:
		return max(2, int(math.Ceil(o.MinOverlap*float64(sampleCount)-1e-9)))
	}
	return int(min(o.MinOverlap, float64(sampleCount+1)))
}

func countPairs(geneCount int) int64 { return int64(geneCount) * int64(geneCount-1) / 2 }

// getMaxEdgeCount returns the maximum number of edges to retain among geneCount genes, or netfile.KeepAll.
func (o Options) getMaxEdgeCount(geneCount int) int64 {
	if o.Cut.Top != "" {
		return netfile.ResolveAmount(o.Cut.Top, countPairs(geneCount))
	}
	if _, limitsScore := netfile.GetScoreLimit(o.Cut, o.getScoring()); limitsScore || o.getMeasure().SelectsEdges {
		return netfile.KeepAll
	}
	return max(10_000, min(10_000_000, countPairs(geneCount)/50))
}
