package regulators

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/stats"
)

// blockGeneCount is the number of regulators, and of targets, in one block of correlations.
const blockGeneCount = 512

// scoreRegulators computes the regulatory impact factors (Reverter et al. 2010), and marks the key
// regulators.
func (a *analysis) scoreRegulators(ctx context.Context) error {
	regulators := a.filterGenes(isRegulator)
	targets := a.filterGenes(isTarget)
	if len(regulators) < 2 {
		return option.Errorf(
			"%s: only %q is among the genes analysed, but impact factors compare at least two regulators; list more, or filter less with {Normalize}",
			a.Regulators.Name,
			regulators[0].ID,
		)
	}
	factors, err := a.computeImpactFactors(ctx, regulators, targets, a.sampleIndexes)
	if err != nil {
		return err
	}
	for factor, values := range factors {
		if !stats.Standardize(values) {
			return fmt.Errorf(
				"%s: RIF%d cannot tell the %d regulators apart; check that they and the %d targets vary within the conditions",
				a.matrix.Name,
				factor+1,
				len(regulators),
				len(targets),
			)
		}
		for i, gene := range regulators {
			gene.RIF[factor] = values[i]
			gene.Key = gene.Key || math.Abs(values[i]) > a.MinRIF
		}
	}
	return a.testRegulators(ctx, regulators, targets)
}

// computeImpactFactors returns the two unscaled factors of each of regulators, with the correlations
// of each condition taken over its element of groups, a list of sample indexes.
func (a *analysis) computeImpactFactors(
	ctx context.Context, regulators, targets []*geneRecord, groups [2][]int,
) (factors [2][]float64, err error) {
	factors = [2][]float64{make([]float64, len(regulators)), make([]float64, len(regulators))}
	tileSize := min(blockGeneCount, len(regulators)) * min(blockGeneCount, len(targets))
	r := [2][]float64{make([]float64, tileSize), make([]float64, tileSize)}
	for first := 0; first < len(regulators); first += blockGeneCount {
		rows := regulators[first:min(len(regulators), first+blockGeneCount)]
		for columns := range slices.Chunk(targets, blockGeneCount) {
			for condition := range r {
				if err := a.correlateGenes(ctx, groups[condition], rows, columns, r[condition]); err != nil {
					return factors, err
				}
			}
			// Standardising removes the definitions' constant factors.
			for i := range rows {
				for j, target := range columns {
					meanA := target.Means[0]
					meanB := target.Means[1]
					correlationA := r[0][i*len(columns)+j]
					correlationB := r[1][i*len(columns)+j]
					factors[0][first+i] += float64(
						(meanA + meanB) * (meanA - meanB) * (correlationA - correlationB) * (correlationA - correlationB),
					)
					factors[1][first+i] += float64(meanA*correlationA*meanA*correlationA) - float64(meanB*correlationB*meanB*correlationB)
				}
			}
		}
	}
	return factors, nil
}

// correlateGenes writes to out, in row-major order, the correlation over samples of each of rows
// with each of columns. That of a constant gene is 0.
func (a *analysis) correlateGenes(ctx context.Context, samples []int, rows, columns []*geneRecord, out []float64) error {
	getUnitVectors := func(genes []*geneRecord) linalg.Rows[float64] {
		return linalg.Rows[float64]{
			Len: len(genes), Width: len(samples), Buffer: 2 * a.matrix.Stride(),
			Get: func(i int, buffer []float64) ([]float64, error) { return a.readUnitVector(genes[i], samples, buffer) },
		}
	}
	// Each worker takes about 2 MiB in addition to the rows.
	bufferBytes := a.Memory / 4
	config := linalg.Config{Workers: max(1, min(a.Threads, int(bufferBytes>>22))), Memory: bufferBytes / 2}
	return linalg.Products(ctx, config, getUnitVectors(rows), getUnitVectors(columns), func(_ int, tile *linalg.Tile) error {
		for i := range tile.Rows {
			copy(out[(tile.Row+i)*len(columns)+tile.Column:], tile.RowValues(i))
		}
		return nil
	})
}

// readUnitVector standardises gene within each condition, and returns its values in samples as a
// unit vector. The length of buffer is twice the matrix's stride.
func (a *analysis) readUnitVector(gene *geneRecord, samples []int, buffer []float64) ([]float64, error) {
	standardized := buffer[a.matrix.Stride():]
	for condition, indexes := range a.sampleIndexes {
		values, err := a.readConditionValues(gene, condition, buffer)
		if err != nil {
			return nil, err
		}
		stats.Standardize(values)
		for i, sample := range indexes {
			standardized[sample] = values[i]
		}
	}
	for i, sample := range samples {
		buffer[i] = standardized[sample]
	}
	stats.NormalizeToUnitLength(buffer[:len(samples)])
	return buffer[:len(samples)], nil
}

// readConditionValues returns the values of gene in condition, in buffer, whose length is the
// matrix's stride.
func (a *analysis) readConditionValues(gene *geneRecord, condition int, buffer []float64) ([]float64, error) {
	row, err := a.matrix.Row(int(gene.matrixIndex), buffer[:a.matrix.Stride()])
	if err != nil {
		return nil, err
	}
	// The indexes ascend, so none is overwritten before it is read.
	for i, sample := range a.sampleIndexes[condition] {
		buffer[i] = row[sample]
	}
	return buffer[:len(a.sampleIndexes[condition])], nil
}
