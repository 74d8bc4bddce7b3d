package sampleqc

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/query/levels"
)

// maxComponentGenes is the number of the most variable genes from which the principal components are computed.
const maxComponentGenes = 500

// readCentered is readLevels on a logarithmic scale, less the gene's mean, with 0 for a missing value.
func (s *summarizer) readCentered(row int32, buffer, values []float64) error {
	if err := s.readLevels(row, buffer, values); err != nil {
		return err
	}
	if s.IsLinear {
		levels.ConvertToLog(values)
	}
	mean, _ := computeObservedMean(values)
	for i, value := range values {
		values[i] = value - mean
		if math.IsNaN(value) {
			values[i] = 0
		}
	}
	return nil
}

// selectVariableRows returns the rows of the network's maxComponentGenes genes of highest positive variance.
func (s *summarizer) selectVariableRows(ctx context.Context) (rows []int32, _ error) {
	values := make([]float64, len(s.retained))
	squares := make([]float64, len(s.matrix.Genes))
	for _, row := range s.rowByGene {
		if row < 0 {
			continue
		}
		if err := cmp.Or(ctx.Err(), s.readCentered(row, s.buffer, values)); err != nil {
			return nil, err
		}
		squares[row] = floats.Dot(values, values)
		if squares[row] > 0 {
			rows = append(rows, row)
		}
	}
	slices.SortStableFunc(rows, func(a, b int32) int { return cmp.Compare(squares[b], squares[a]) })
	return rows[:min(len(rows), maxComponentGenes)], nil
}

// computeComponents sets the scores and fractions of the first two principal components. It decomposes
// the genes' Gram matrix, whose size does not depend on the number of samples.
func (s *summarizer) computeComponents(ctx context.Context, workerCount int) error {
	rows, err := s.selectVariableRows(ctx)
	if err != nil || len(rows) < 2 || len(s.retained) < 3 {
		return err
	}
	stride := s.matrix.Stride()
	centered := linalg.Rows[float64]{
		Len: len(rows), Width: len(s.retained), Buffer: 2 * stride,
		Get: func(i int, buffer []float64) ([]float64, error) {
			return buffer[:stride], s.readCentered(rows[i], buffer[stride:2*stride], buffer[:len(s.retained)])
		},
	}
	gram := mat.NewSymDense(len(rows), nil)
	config := linalg.Config{Workers: min(workerCount, 2), Memory: linalg.MinBytes(16*int64(stride), 2) + 8<<20}
	err = linalg.Triangle(ctx, config, centered, func(_ int, tile *linalg.Tile) error {
		for i := range tile.Rows {
			for j, product := range tile.RowValues(i) {
				if tile.Row+i <= tile.Column+j {
					gram.SetSym(tile.Row+i, tile.Column+j, product)
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	var eigen mat.EigenSym
	if !eigen.Factorize(gram, true) {
		return errors.New(s.Name + ": the principal components of the samples did not converge")
	}
	var loadings mat.Dense
	eigen.VectorsTo(&loadings)
	s.ComponentGeneCount = len(rows)
	for component := range s.VarianceFractions {
		column := len(rows) - 1 - component // The eigenvalues ascend.
		s.VarianceFractions[component] = max(0, eigen.RawValues()[column]/gram.Trace())
		if err := s.projectSamples(component, rows, mat.Col(nil, column, &loadings)); err != nil {
			return err
		}
	}
	return nil
}

// projectSamples sets the scores on component, whose loadings are for rows. The largest loading is made positive.
func (s *summarizer) projectSamples(component int, rows []int32, loadings []float64) error {
	if -floats.Min(loadings) > floats.Max(loadings) {
		floats.Scale(-1, loadings)
	}
	scores := make([]float64, len(s.retained))
	values := make([]float64, len(s.retained))
	for i, row := range rows {
		if err := s.readCentered(row, s.buffer, values); err != nil {
			return err
		}
		floats.AddScaled(scores, loadings[i], values)
	}
	batches := make([]string, len(s.retained))
	for k, i := range s.retained {
		s.Samples[i].Scores[component] = scores[k]
		batches[k] = s.Samples[i].Batch
	}
	s.BatchFractions[component] = computeAdjustedR2(scores, batches)
	return nil
}

// computeAdjustedR2 returns 1 − (mean square within the groups) / (total mean square) for
// values with mean 0, but at least 0. labels holds the group of each value.
func computeAdjustedR2(values []float64, labels []string) float64 {
	names, members := levels.GroupSamples(labels)
	totalSquares := floats.Dot(values, values)
	if len(names) < 2 || len(names) == len(values) || totalSquares == 0 {
		return 0
	}
	withinSquares := totalSquares
	for _, indexes := range members {
		sum := 0.0
		for _, i := range indexes {
			sum += values[i]
		}
		withinSquares -= sum * sum / float64(len(indexes))
	}
	return max(0, 1-withinSquares/float64(len(values)-len(names))/(totalSquares/float64(len(values)-1)))
}
