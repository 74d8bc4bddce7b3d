package consensus

import (
	"cmp"
	"slices"
	"strings"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/resource"
)

// The defaults.
const (
	defaultPermutations = 20
	defaultPercentile   = 99.99
	defaultInitialTop   = network.Amount("10M")
)

// rawScale names the data set of unscaled counts.
const rawScale = "raw"

const fpkm = "fpkm"

var measures = []engine.Measure{engine.TOM, engine.Partial, engine.BC3NET}

// Options configures Run. The zero value gives the parameters of NetMiner.
type Options struct {
	resource.Limits
	// Force allows replacing the ensemble's network. Outdated initial networks are always
	// replaced.
	Force bool
	// InitialDir is the directory of the initial networks. The default is the output path
	// followed by ".initial".
	InitialDir string

	// Scales lists the data sets: each is "raw" or one scaling step of package normalize. The
	// default is raw, fpkm (if gene lengths are known), uq, tmm, rle and vst.
	Scales []string
	// Lengths has a row for each gene. If it is nil, the lengths in the matrices are used.
	Lengths *annotation.Sheet
	// Extra holds the counts of further rows, such as circular RNAs, and may be nil. They
	// bypass the filters, but must be above 0 in 3 samples. Run closes it.
	Extra *matrix.Reader

	// Null specifies the permutation cut-offs of TOM and Partial: by default percentile 99.99
	// of 20 permutations. Its seed also seeds BC3NET.
	Null engine.Null
	// Bootstraps is the number of BC3NET's rounds.
	Bootstraps int
	// InitialTop limits each initial network, by default to 10 million edges. A percentage
	// refers to all pairs.
	InitialTop network.Amount
	// Method combines the initial networks: "two-step" (the default) is NetMiner's vote.
	// "rank-fusion", which is recommended, adds a network of whitened counts, and scores 50 edges per
	// gene by their positions in the networks and by their shared neighbors.
	Method string
	// For two-step, MinSupport is the number of a measure's networks that must contain an edge; the default
	// is half. MinMethods is the number of measures that must then support it; the default is
	// 2.
	MinSupport, MinMethods int

	event.Listener
}

func (o Options) withDefaults() Options {
	o.Null.Permutations, o.Null.Percentile = cmp.Or(o.Null.Permutations, defaultPermutations), cmp.Or(o.Null.Percentile, defaultPercentile)
	o.InitialTop = cmp.Or(o.InitialTop, defaultInitialTop)
	o.Method = cmp.Or(o.Method, methodTwoStep)
	if o.Method == methodTwoStep {
		o.MinMethods = cmp.Or(o.MinMethods, 2)
	}
	return o
}

// Check returns an error if the options are invalid for every matrix.
func (o Options) Check() error {
	o = o.withDefaults()
	if err := option.CheckChoice("Method", o.Method, methodTwoStep, methodRankFusion); err != nil {
		return err
	}
	for i, scale := range o.Scales {
		if slices.Contains(o.Scales[:i], scale) {
			return option.Errorf("{Scales} has %s twice", scale)
		}
		if scale != rawScale && !preprocess.IsScale(scale) {
			return option.Errorf("{Scales} takes raw and the scaling steps of normalize, such as tmm or uq=90, but not %q", scale)
		}
	}
	switch {
	case o.Lengths != nil && o.Scales != nil && !requireLengths(o.Scales...):
		return option.Errorf("{Lengths} has no effect without the scale fpkm or tpm")
	case o.Method == methodRankFusion && (o.MinMethods != 0 || o.MinSupport != 0):
		return option.Errorf("{MinSupport} and {MinMethods} require {Method two-step}")
	case o.Method == methodTwoStep && (o.MinMethods < 1 || o.MinMethods > len(measures)):
		return option.Errorf("{MinMethods} must be in [1, %d], got %d", len(measures), o.MinMethods)
	case o.MinSupport < 0:
		return option.Errorf("{MinSupport} must be at least 1, got %d", o.MinSupport)
	}
	// One set of build options covers both the bootstraps and the permutations.
	build := o.buildOptions(engine.BC3NET)
	build.Cutoffs = &engine.Cutoffs{Null: o.Null}
	return build.Check()
}

func requireLengths(scales ...string) bool { return preprocess.Recipe{Steps: scales}.UsesLengths() }

// buildOptions returns the options of the initial networks of measure, without the parameters that
// are estimated from the data.
func (o Options) buildOptions(measure engine.Measure) engine.Options {
	build := engine.Options{
		Measure: measure, Rank: engine.Unranked, Absolute: measure == engine.Partial, Cut: network.Cut{Top: o.InitialTop},
		Normalize: normalize.Recipe{Steps: []string{normalize.None}}, Limits: o.Limits, Reuse: true, Seed: o.Null.Seed,
	}
	if measure == engine.BC3NET {
		build.Bootstraps = o.Bootstraps
	}
	return build
}

// fileName returns the file name of scale. It omits "=", which DuckDB would read as a Hive
// partition.
func fileName(scale string) string { return strings.ReplaceAll(scale, "=", "") }
