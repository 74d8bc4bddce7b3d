package engine

import (
	"context"
	"errors"

	"github.com/corank/corank/engine/internal/correlation"
	"github.com/corank/corank/engine/internal/shrinkage"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/stats"
)

// Partial is the shrinkage estimate of the correlation of two genes given all others.
const Partial Measure = "partial"

var shrinkageParameter = &parameter[float64]{
	key:         "shrinkage",
	placeholder: "X",
	help:        "shrink correlations by the fraction X (default: estimated)",
	field:       func(o *Options) *float64 { return &o.Shrinkage },
	check: func(lambda float64) error {
		if !(lambda >= 0 && lambda < 1) {
			return option.Errorf("{Shrinkage} must be above 0 and below 1, got %v", lambda)
		}
		return nil
	},
}

func init() {
	registerMeasure(measure{
		Name:       Partial,
		Help:       "correlation that the other genes do not account for",
		ValueLabel: "partial correlation",
		Describe: func(parameters map[string]any) (string, []any) {
			return "partial correlation with a shrinkage of %.3g [schafer]", []any{parameters["shrinkage"]}
		},
		parameters:     []measureParameter{shrinkageParameter},
		prepareVectors: preparePartialVectors,
		vectorBytes: func(size problemSize) int64 {
			return shrinkage.Bytes(size.geneCount, size.sampleCount, size.workerCount)
		},
		estimateSeconds: func(_ Options, geneCount, sampleCount float64) float64 {
			order := min(geneCount, sampleCount) // The order of the matrix that is inverted.
			return order * order * (max(geneCount, sampleCount)/2 + geneCount/2 + order/6) / float64Rate
		},
		isLinear: true,
	})
}

// preparePartialVectors replaces the rows of input.matrix with vectors whose dot products are the partial correlations.
func preparePartialVectors(ctx context.Context, input vectorInput) (vectors correlation.Vectors, estimated estimates, err error) {
	config := correlation.Config{
		Workers:  input.Threads,
		Progress: func(fraction float64) { input.advanceProgress("standardising", fraction) },
	}
	config.Kernels, _ = kernel.Lookup(input.Kernel)
	standardized, err := correlation.Prepare(ctx, input.matrix, config)
	if err != nil {
		return vectors, estimated, err
	}
	standardized.Close()
	if len(standardized.GeneIndexes) < 2 {
		return vectors, estimated, nil // prepareSource reports this.
	}
	job := shrinkage.Job{
		Matrix:   input.matrix,
		Lambda:   input.Shrinkage,
		Memory:   input.Memory,
		Workers:  input.Threads,
		Kernel:   input.Kernel,
		Progress: input.advanceProgress,
	}
	vectors, err = job.Run(ctx)
	switch {
	case errors.Is(err, stats.ErrTotalShrinkage):
		err = option.Errorf("%s: %w; use more samples, or set {Shrinkage}", input.matrix.Name, err)
	case errors.Is(err, linalg.ErrSingular):
		err = option.Errorf("%s: its correlation matrix is singular; set a larger {Shrinkage}, such as 0.1", input.matrix.Name)
	case err == nil && input.Shrinkage == 0:
		estimated.parameters = map[string]any{shrinkageParameter.key: job.Lambda}
		input.Infof("the estimated shrinkage is %.4g", job.Lambda)
	}
	return vectors, estimated, err
}
