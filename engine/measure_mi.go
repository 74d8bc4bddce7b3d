package engine

import (
	"context"
	"math"

	"github.com/corank/corank/engine/internal/information"
	"github.com/corank/corank/engine/internal/symmetric"
	"github.com/corank/corank/internal/option"
)

// MI is the nearest-neighbour estimate of mutual information, in nats.
const MI Measure = "mi"

// informationBound bounds an estimate, whose magnitude is at most about the logarithm of the sample count.
const informationBound = 16

var neighborsParameter = &parameter[int]{
	key:          "neighbors",
	placeholder:  "N",
	help:         "estimate from each sample's N nearest neighbours (default: 3)",
	field:        func(o *Options) *int { return &o.Neighbors },
	defaultValue: 3,
	check: func(count int) error {
		if count < 2 || count > information.MaxNeighbors {
			return option.Errorf("{Neighbors} must be in [2, %d], got %d", information.MaxNeighbors, count)
		}
		return nil
	},
}

func init() {
	registerMeasure(measure{
		Name:            MI,
		Help:            "mutual information, which detects any dependence",
		ValueLabel:      "mutual information (nats)",
		Describe:        describeInformation,
		IsInformation:   true,
		parameters:      []measureParameter{neighborsParameter, seedParameter},
		minSampleCount:  getMinInformationSampleCount,
		valueBound:      informationBound,
		openTiles:       openInformationTiles,
		tileBytes:       getInformationBytes,
		estimateSeconds: estimateInformationSeconds,
	})
}

func describeInformation(parameters map[string]any) (format string, args []any) {
	return "mutual information, estimated from %v nearest neighbours [kraskov]", []any{parameters["neighbors"]}
}

func getMinInformationSampleCount(options Options) int { return options.Neighbors + 1 }

func getInformationBytes(_ Options, size problemSize) (minBytes, maxBytes int64) {
	return information.Bytes(size.geneCount, size.sampleCount, size.workerCount)
}

func estimateInformationSeconds(options Options, geneCount, sampleCount float64) float64 {
	k := float64(options.Neighbors)
	secondsPerSample := 7e-9 + 0.33e-9*math.Sqrt(k*sampleCount)*max(1, (k+2)/5)
	return geneCount * geneCount / 2 * sampleCount * secondsPerSample
}

func newInformationEstimator(ctx context.Context, input tileInput) (*information.Estimator, error) {
	return information.Prepare(ctx, input.source.Rows(), information.Config{
		Genes:     input.geneIDs,
		Samples:   input.sampleNames,
		Seed:      input.Seed,
		Neighbors: input.Neighbors,
		Config:    input.newLinalgConfig("estimating information"),
		TempDir:   input.TempDir,
	})
}

func openInformationTiles(ctx context.Context, input tileInput) (symmetric.Tiles, error) {
	estimator, err := newInformationEstimator(ctx, input)
	if err != nil {
		return nil, err
	}
	input.addCleanup(estimator.Close)
	return estimator.Tiles, nil
}
