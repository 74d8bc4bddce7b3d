package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/corank/corank/engine/internal/symmetric"
	"github.com/corank/corank/engine/internal/trio"
	"github.com/corank/corank/internal/option"
)

// PCIT is Pearson's correlation of the pairs that no third gene explains.
const PCIT Measure = "pcit"

var toleranceParameter = &parameter[string]{
	key:          "tolerance",
	placeholder:  "RULE",
	help:         "combine a trio's ratios by this RULE: mean (the default), min or max",
	field:        func(o *Options) *string { return &o.Tolerance },
	defaultValue: "mean",
	check: func(rule string) error {
		return option.CheckChoice("Tolerance", rule, slices.Sorted(maps.Keys(trio.Tolerances))...)
	},
}

func init() {
	registerMeasure(measure{
		Name:       PCIT,
		Help:       "the correlations that no third gene explains",
		ValueLabel: "Pearson's r",
		Describe: func(parameters map[string]any) (string, []any) {
			return "Pearson's correlation, pruned by PCIT with the %v of each trio's ratios as tolerance [reverter]", []any{
				parameters["tolerance"],
			}
		},
		SelectsEdges:      true,
		parameters:        []measureParameter{toleranceParameter},
		isAbsolute:        true,
		openTiles:         openPCITTiles,
		storedMatrixCount: 1,
		tileBytes: func(_ Options, size problemSize) (int64, int64) {
			minBytes, maxBytes := size.getProductBytes(size.getRowBytes())
			minScanBytes, maxScanBytes := trio.Bytes(size.geneCount, size.workerCount)
			return max(minBytes, minScanBytes), max(maxBytes, maxScanBytes)
		},
		estimateSeconds: func(_ Options, geneCount, _ float64) float64 {
			const triosPerSecond = 8e9
			return trio.EstimateSeconds(geneCount, triosPerSecond)
		},
		isLinear: true,
	})
}

func openPCITTiles(ctx context.Context, input tileInput) (symmetric.Tiles, error) {
	source := input.source
	cotangents, err := input.storeMatrix(ctx, "cotangents", trio.Cotangents(source.Tiles(input.newLinalgConfig("correlating"))))
	if err != nil {
		return nil, err
	}
	config := input.newLinalgConfig("testing trios")
	rowIndexes := make([][]int32, config.Workers)
	// gene and neighbors are indexes into source.Genes, which holds the matrix rows.
	computeExact := func(worker, gene int, neighbors []int32, values []float64) error {
		rowIndexes[worker] = rowIndexes[worker][:0]
		for _, neighbor := range neighbors {
			rowIndexes[worker] = append(rowIndexes[worker], source.GeneIndexes[neighbor])
		}
		return source.Exact(worker, source.GeneIndexes[gene], rowIndexes[worker], values)
	}
	return trio.PCIT(cotangents, computeExact, trio.Tolerances[input.Tolerance], source.Kernels, config), nil
}
