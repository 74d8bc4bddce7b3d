package engine

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/corank/corank/engine/internal/correlation"
	"github.com/corank/corank/engine/internal/symmetric"
	"github.com/corank/corank/engine/internal/tom"
	"github.com/corank/corank/engine/internal/topk"
	"github.com/corank/corank/internal/option"
)

// TOM is WGCNA's topological overlap of correlations raised to a power.
const TOM Measure = "tom"

// Threshold is a row of WGCNA's soft-threshold table.
type Threshold = tom.Threshold

// getDefaultPower returns the power that WGCNA's authors recommend for 40 samples or more: 12 if signed, and otherwise 6.
func getDefaultPower(signed bool) int {
	if signed {
		return 12
	}
	return 6
}

var powerParameter = &parameter[int]{
	key:         "power",
	placeholder: "N",
	help:        "raise correlations to the power N, or auto for the lowest that is scale-free (default: 6, or 12 if signed)",
	field:       func(o *Options) *int { return &o.Power },
	parse: func(text string) (int, error) {
		power, err := strconv.Atoi(text)
		if text != "auto" && (err != nil || power < 1) {
			return 0, errors.New("expected a positive integer, or auto")
		}
		return power, nil
	},
	setOmitted: func(o *Options) { o.Power = getDefaultPower(o.Signed) },
	check: func(power int) error {
		const maxPower = 50
		if power < 0 || power > maxPower {
			return option.Errorf("{Power} must be in [1, %d], got %d", maxPower, power)
		}
		return nil
	},
}

var signedParameter = &parameter[bool]{
	key:   "signed",
	help:  "count anti-correlated genes as unconnected",
	field: func(o *Options) *bool { return &o.Signed },
}

var keepSignParameter = &parameter[bool]{
	key:      "keep_sign",
	help:     "keep the correlations' signs, so that paths that disagree cancel",
	field:    func(o *Options) *bool { return &o.KeepSign },
	omitZero: true,
}

// correlationParameter is empty for Pearson's correlation, unless that is named.
var correlationParameter = &parameter[string]{
	key:         "correlation",
	placeholder: "MEASURE",
	help:        "derive the adjacency from this MEASURE: pearson (the default), bicor or spearman",
	omitZero:    true,
	check: func(name string) error {
		return option.CheckChoice("Correlation", cmp.Or(Measure(name), Pearson), Pearson, Bicor, Spearman)
	},
}

func init() {
	registerMeasure(measure{
		Name:           TOM,
		Help:           "topological overlap, which finds genes with the same neighbours",
		ValueLabel:     "topological overlap",
		Describe:       describeTOM,
		AcceptsMissing: true,
		parameters:     []measureParameter{powerParameter, signedParameter, keepSignParameter, correlationParameter},
		checkOptions: func(options Options) error {
			if options.Signed && options.KeepSign {
				return option.Errorf("{Signed} and {KeepSign} select different adjacencies; set only one")
			}
			return nil
		},
		prepareVectors:     prepareTOMVectors,
		estimateParameters: estimatePower,
		openTiles:          openTOMTiles,
		openScreen:         openTOMScreen,
		storedMatrixCount:  1,
		tileBytes:          getTOMBytes,
		estimateSeconds: func(_ Options, geneCount, _ float64) float64 {
			return geneCount * geneCount * geneCount / 2 / float32Rate
		},
		isLinear: true,
	})
}

func describeTOM(parameters map[string]any) (format string, args []any) {
	adjacency := "an unsigned"
	if parameters["signed"] == true {
		adjacency = "a signed"
	} else if parameters["keep_sign"] == true {
		adjacency = "a sign-keeping"
	}
	format = "the topological overlap of %s adjacency with power %v [zhang]"
	name, _ := parameters[correlationParameter.key].(string)
	if base, found := measures[Measure(name)]; found && base.IsDotProduct {
		baseFormat, _ := base.Describe(nil)
		format += ", from " + baseFormat
	}
	return format, []any{adjacency, parameters["power"]}
}

// prepareTOMVectors returns the vectors of the correlation from which the adjacency is derived.
func prepareTOMVectors(ctx context.Context, input vectorInput) (correlation.Vectors, estimates, error) {
	base := measures[cmp.Or(Measure(correlationParameter.getValue(input.Options)), Pearson)]
	if !base.AcceptsMissing {
		err := input.matrix.ForEachRow(ctx, input.Threads, func(_, _ int, row []float64) error {
			if slices.ContainsFunc(row[:len(input.matrix.Samples)], math.IsNaN) {
				return option.Errorf("%s has missing values, which {Correlation %s} does not support; "+
					"use pearson or spearman, or remove the genes or samples that have them", input.matrix.Name, base.Name)
			}
			return nil
		})
		if err != nil {
			return correlation.Vectors{}, estimates{}, err
		}
	}
	if base.prepareVectors == nil {
		return correlation.Vectors{}, estimates{}, nil
	}
	return base.prepareVectors(ctx, input)
}

func newWeightedNetwork(input tileInput) tom.Network {
	return tom.Network{
		GeneCount:    len(input.geneIDs),
		Correlations: input.source.Tiles(input.newLinalgConfig("correlating")),
		Signed:       input.Signed,
		KeepSign:     input.KeepSign,
		Kernels:      input.source.Kernels,
	}
}

// estimatePower chooses the power from the soft-threshold table, unless input.Power is set.
func estimatePower(ctx context.Context, input tileInput) (estimates, error) {
	if input.Power != 0 {
		return estimates{}, nil
	}
	thresholds, err := newWeightedNetwork(input).Thresholds(ctx)
	if err != nil {
		return estimates{}, err
	}
	power, found := tom.FindScaleFreePower(thresholds)
	if found {
		input.Infof("using the power %d, the lowest that gives a scale-free network (R² > 0.85)", power)
	} else {
		power = getDefaultPower(input.Signed)
		input.Infof("no power up to 20 gives a scale-free network (R² > 0.85), so using the default %d", power)
	}
	return estimates{parameters: map[string]any{powerParameter.key: power}, softThresholds: thresholds}, nil
}

func getTOMBytes(options Options, size problemSize) (minBytes, maxBytes int64) {
	minBytes, maxBytes = size.getProductBytes(max(size.getRowBytes(), 4*int64(size.geneCount)))
	if options.Rank == Unranked {
		minBytes = max(minBytes, tom.OrderBytes(size.geneCount))
		maxBytes = max(minBytes, maxBytes, tom.ScreenBytes(size.geneCount, size.workerCount))
	}
	return minBytes, maxBytes
}

// openOverlap computes and stores the adjacency of input.
func openOverlap(ctx context.Context, input tileInput) (*tom.Overlap, error) {
	adjacency, err := input.storeMatrix(ctx, "adjacency", newWeightedNetwork(input).Adjacency(input.Power))
	if err != nil {
		return nil, err
	}
	return tom.NewOverlap(ctx, adjacency, input.newLinalgConfig("overlapping"))
}

func openTOMTiles(ctx context.Context, input tileInput) (symmetric.Tiles, error) {
	overlap, err := openOverlap(ctx, input)
	if err != nil {
		return nil, err
	}
	return overlap.Tiles, nil
}

func openTOMScreen(ctx context.Context, input tileInput) (topk.Screen, error) {
	overlap, err := openOverlap(ctx, input)
	if err != nil {
		return nil, err
	}
	order, err := overlap.OrderBySimilarity(ctx)
	if err != nil {
		return nil, err
	}
	screen, err := overlap.NewScreen(ctx, order)
	if err != nil {
		return nil, err
	}
	input.addCleanup(screen.Close)
	return screen, nil
}
