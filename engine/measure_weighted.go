package engine

import (
	"context"
	"fmt"

	"github.com/corank/corank/engine/internal/correlation"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/format/sheetfile"
	"gonum.org/v1/gonum/floats"
)

// Weighted is Pearson's correlation with a weight for each sample.
const Weighted Measure = "weighted"

const weightsDigestKey = "weights_digest"

var weightsParameter = &parameter[*annotation.Sheet]{
	key:         "weights",
	placeholder: "FILE",
	help:        `read each sample's weight from the column "weight" of FILE (default: less for redundant samples)`,
	field:       func(o *Options) **annotation.Sheet { return &o.Weights },
}

func init() {
	registerMeasure(measure{
		Name:       Weighted,
		Help:       "linear co-expression without the bias of many similar samples",
		ValueLabel: "weighted Pearson's r",
		Describe: func(parameters map[string]any) (string, []any) {
			if parameters[weightsDigestKey] != nil {
				return "Pearson's correlation with given sample weights", nil
			}
			return "Pearson's correlation with less weight on redundant samples [obayashi]", nil
		},
		AcceptsProbes:  true,
		parameters:     []measureParameter{weightsParameter},
		prepareVectors: prepareWeightedVectors,
		estimateSeconds: func(_ Options, geneCount, sampleCount float64) float64 {
			return geneCount * sampleCount * sampleCount / 2 / float64Rate
		},
		isLinear: true,
	})
}

func prepareWeightedVectors(ctx context.Context, input vectorInput) (vectors correlation.Vectors, estimated estimates, err error) {
	if input.Weights != nil {
		vectors.Weights, err = readWeights(input.Weights, input.matrix.Samples)
		if err != nil {
			return vectors, estimated, err
		}
		estimated.parameters = map[string]any{weightsDigestKey: computeValueDigest(vectors.Weights)}
		floats.Scale(1/floats.Max(vectors.Weights), vectors.Weights)
		return vectors, estimated, nil
	}
	vectors.Weights, err = preprocess.RedundancyWeights(ctx, input.matrix,
		preprocess.Options{Limits: input.Limits, Listener: input.Listener})
	if err != nil {
		return vectors, estimated, err
	}
	// Each of J redundant samples has the weight 1/√J.
	effectiveCount := floats.Dot(vectors.Weights, vectors.Weights)
	input.Infof("by their redundancy, the %d samples count as %.1f", len(input.matrix.Samples), effectiveCount)
	if effectiveCount < 2 {
		input.Warnf("all samples are similar, so the weights change little; " +
			"take logarithms and centre each experiment first, as with {Normalize log2,center-batches}")
	}
	return vectors, estimated, nil
}

// readWeights returns the column "weight" of sheet, in the order of sampleNames.
func readWeights(sheet *annotation.Sheet, sampleNames []string) ([]float64, error) {
	const maxWeight = 1e12
	fields, err := sheet.GetValues("weight", sampleNames)
	if err != nil {
		return nil, err
	}
	weights := make([]float64, len(fields))
	for sample, field := range fields {
		weight, isNumber := (*sheetfile.Sheet)(sheet).ParseNumber(field)
		if !isNumber || !(weight >= 1/maxWeight && weight <= maxWeight) {
			return nil, fmt.Errorf(
				"%s: sample %q has the weight %q; use a number in [1e-12, 1e12], or drop the sample with the step select-samples",
				sheet.Path,
				sampleNames[sample],
				field,
			)
		}
		weights[sample] = weight
	}
	return weights, nil
}
