package hierarchy

import (
	"context"
	"math"

	"github.com/corank/corank/internal/query/clustering/internal/expression"
	"github.com/corank/corank/internal/radix"
	"github.com/corank/corank/internal/scratch"
)

// calibrationQuantile is the quantile at which the overlaps of all matrices are made equal.
const calibrationQuantile = 0.95

// BuildConsensusTree is BuildTree with average linkage on 1 − the consensus topological overlap of the matrices
// of alignment (Langfelder and Horvath 2007). openSource returns the overlap of the common genes in one matrix.
//
// The consensus of a pair is its minimum over the matrices, after the overlaps of each are raised to the
// power that gives them the 95th percentile of the first. That of one matrix is its own overlap.
func BuildConsensusTree(
	ctx context.Context, alignment *expression.Alignment,
	openSource func(matrixIndex int) (*expression.Source, error), cut *HybridOptions,
) (Tree, []int32, error) {
	if alignment.ItemCount() <= maxFloat64Items {
		return buildConsensusTree[float64](ctx, len(alignment.Matrices), openSource, cut)
	}
	return buildConsensusTree[float32](ctx, len(alignment.Matrices), openSource, cut)
}

func buildConsensusTree[T float](
	ctx context.Context, matrixCount int,
	openSource func(matrixIndex int) (*expression.Source, error), cut *HybridOptions,
) (_ Tree, _ []int32, err error) {
	var source *expression.Source
	files := make([]*distanceFile[T], matrixCount)
	for i := range files {
		source, err = openSource(i)
		if err != nil {
			return nil, nil, err
		}
		files[i], err = writeDistances[T](ctx, source)
		source.CloseEngine()
		if err != nil {
			return nil, nil, err
		}
		defer files[i].file.Close()
	}

	var arena scratch.Arena
	defer arena.Free()
	distances := newDistanceMatrix[T](&arena, len(source.Selected))
	quantiles := make([]float64, matrixCount)
	for i := 0; i < matrixCount && matrixCount > 1; i++ {
		if err := files[i].readInto(ctx, distances, source.WorkerCount); err != nil {
			return nil, nil, err
		}
		// A cell is minus the overlap.
		quantiles[i] = -selectKthSmallest(distances.cells, int((1-calibrationQuantile)*float64(len(distances.cells))))
	}
	return linkAndCut(ctx, source, distances, "average", cut, func() error {
		err := files[0].readInto(ctx, distances, source.WorkerCount)
		for i := 1; i < matrixCount && err == nil; i++ {
			power := computeCalibrationPower(quantiles[i], quantiles[0])
			err = files[i].mergeOverlapsInto(ctx, distances, power, source.WorkerCount)
		}
		return err
	})
}

// computeCalibrationPower returns the power that maps quantile to target, or 1 if there is none, as at 0 and 1.
func computeCalibrationPower(quantile, target float64) float64 {
	power := math.Log(target) / math.Log(quantile)
	if !(power > 0) || math.IsInf(power, 1) {
		return 1
	}
	return power
}

// mergeOverlapsInto lowers each overlap in distances to that in f raised to power, where that is lower.
func (f *distanceFile[T]) mergeOverlapsInto(
	ctx context.Context, distances *distanceMatrix[T], power float64, workerCount int,
) error {
	return f.visitRows(ctx, workerCount, func(row, firstColumn int, cells []T) {
		base := distances.rowBase(int32(row)) + firstColumn
		for i := max(0, row+1-firstColumn); i < len(cells); i++ {
			distances.cells[base+i] = max(distances.cells[base+i], T(-math.Pow(-float64(cells[i]), power)))
		}
	})
}

// selectKthSmallest returns the element at the 0-based index k of values in ascending order. Unlike
// stats.SelectKthLargest it needs no buffer: each of four passes determines 16 bits of the result.
func selectKthSmallest[T float](values []T, k int) float64 {
	const digitBits = 16
	var prefix uint64
	counts := make([]int, 1<<digitBits)
	for shift := 64 - digitBits; shift >= 0; shift -= digitBits {
		clear(counts)
		for _, value := range values {
			if key := radix.Float64Key(float64(value)) >> shift; key>>digitBits == prefix {
				counts[key%(1<<digitBits)]++
			}
		}
		digit := 0
		for ; k >= counts[digit]; digit++ {
			k -= counts[digit]
		}
		prefix = prefix<<digitBits | uint64(digit)
	}
	return radix.Float64Of(prefix)
}
