package enrich

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/scratch"
)

// matrixBackground holds the exclusion reason of each gene of a matrix.
type matrixBackground []string

func (b matrixBackground) ExclusionReasons() ([]string, error) { return b, nil }

// ScanMatrix returns the gene IDs of a matrix in ascending byte order, and its background.
// That excludes the genes that no analysis could list: those never detected, and those that are constant.
func ScanMatrix(ctx context.Context, reader *matrix.Reader, limits resource.Limits) (geneIDs []string, source Background, err error) {
	var arena scratch.Arena
	defer arena.Free()
	reasonsByID := map[string]string{}
	window := scratch.Make[float64](&arena, reader.WindowLength(limits))
	err = reader.Scan(ctx, window, func(id string, row []float64) error {
		reasonsByID[id] = findExclusionReason(row[:len(reader.Samples)])
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	geneIDs = slices.Sorted(maps.Keys(reasonsByID))
	reasons := make(matrixBackground, len(geneIDs))
	for gene, id := range geneIDs {
		reasons[gene] = reasonsByID[id]
	}
	return geneIDs, reasons, nil
}

// findExclusionReason returns why a gene with values is outside the background, or "".
// A single non-zero value is a detected gene, so that a table of one sample has a background.
func findExclusionReason(values []float64) string {
	observedCount := 0
	lastValue := 0.0
	for _, value := range values {
		if math.IsNaN(value) {
			continue
		}
		if observedCount > 0 && value != lastValue {
			return ""
		}
		observedCount++
		lastValue = value
	}
	switch {
	case lastValue == 0:
		return "never detected"
	case observedCount > 1:
		return "constant"
	}
	return ""
}
