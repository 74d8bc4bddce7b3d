package engine

import (
	"context"
	"math"

	"github.com/corank/corank/engine/internal/symmetric"
	"github.com/corank/corank/engine/internal/trio"
	"github.com/corank/corank/internal/option"
)

// ARACNE is the mutual information of the pairs that no third gene explains.
const ARACNE Measure = "aracne"

const informationStage = "information"

var epsilonParameter = &parameter[*float64]{
	key:          "epsilon",
	placeholder:  "X",
	help:         "remove a trio's weakest edge if it trails the others by more than X (default: 0.05)",
	field:        func(o *Options) **float64 { return &o.Epsilon },
	defaultValue: new(0.05),
	check: func(epsilon *float64) error {
		if !(*epsilon >= 0) || math.IsInf(*epsilon, 1) {
			return option.Errorf("{Epsilon} must be finite and at least 0, got %v", *epsilon)
		}
		return nil
	},
}

func init() {
	registerMeasure(measure{
		Name:       ARACNE,
		Help:       "the mutual information that no third gene explains",
		ValueLabel: "mutual information (nats)",
		Describe: func(parameters map[string]any) (string, []any) {
			format, args := describeInformation(parameters)
			return format + " and pruned by ARACNE with an additive tolerance of %v [margolin]", append(args, parameters["epsilon"])
		},
		SelectsEdges:      true,
		IsInformation:     true,
		parameters:        []measureParameter{neighborsParameter, seedParameter, epsilonParameter},
		minSampleCount:    getMinInformationSampleCount,
		valueBound:        informationBound,
		openTiles:         openARACNETiles,
		storedMatrixCount: 1,
		stages:            []string{informationStage},
		tileBytes: func(options Options, size problemSize) (int64, int64) {
			minBytes, maxBytes := getInformationBytes(options, size)
			minScanBytes, maxScanBytes := trio.Bytes(size.geneCount, size.workerCount)
			return max(minBytes, minScanBytes), max(maxBytes, maxScanBytes)
		},
		estimateSeconds: func(options Options, geneCount, sampleCount float64) float64 {
			const triosPerSecond = 25e9
			return estimateInformationSeconds(options, geneCount, sampleCount) + trio.EstimateSeconds(geneCount, triosPerSecond)
		},
	})
}

func openARACNETiles(ctx context.Context, input tileInput) (symmetric.Tiles, error) {
	estimator, err := newInformationEstimator(ctx, input)
	if err != nil {
		return nil, err
	}
	defer estimator.Close()
	information, err := input.storeMatrix(ctx, informationStage, estimator.Tiles)
	if err != nil {
		return nil, err
	}
	return trio.ARACNE(information, *input.Epsilon, input.source.Kernels, input.newLinalgConfig("testing trios")), nil
}
