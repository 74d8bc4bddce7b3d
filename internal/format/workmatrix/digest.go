package workmatrix

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/corank/corank/internal/scratch"
	"github.com/zeebo/xxh3"
	"gonum.org/v1/gonum/floats"
)

// Summary is the result of one pass over a matrix.
type Summary struct {
	MissingCount int64
	// Digest covers the sample names, gene IDs, exclusion reasons and values.
	Digest string
}

// ComputeDigest returns the input digest that a network records for m, provided that no gene or sample has been excluded from m.
func ComputeDigest(ctx context.Context, m *Matrix, workerCount int) (string, error) {
	summary, err := Summarize(ctx, m, workerCount)
	return summary.Digest, err
}

// Summarize reads the genes of m that are not excluded, on workerCount workers.
func Summarize(ctx context.Context, m *Matrix, workerCount int) (summary Summary, err error) {
	rowHashes := make([]uint64, len(m.Genes))
	missingCounts := make([]int, len(m.Genes))
	err = m.ForEachRow(ctx, workerCount, func(_, gene int, row []float64) error {
		rowHashes[gene], missingCounts[gene] = hashRow(row[:len(m.Samples)])
		return nil
	})
	if err != nil {
		return summary, err
	}
	digest := sha256.New()
	var record []byte
	for _, name := range m.Samples {
		record = append(append(record, name...), '\t')
	}
	for gene, id := range m.Genes {
		summary.MissingCount += int64(missingCounts[gene])
		record = append(append(record, m.ExclusionReasons[gene]...), '\n')
		record = append(append(record, id...), '\t')
		record = binary.LittleEndian.AppendUint64(record, rowHashes[gene])
		digest.Write(record)
		record = record[:0]
	}
	summary.Digest = fmt.Sprintf("%x", digest.Sum(nil))
	return summary, nil
}

// hashRow returns the hash of row and the number of its NaNs, which it first gives one bit pattern.
func hashRow(row []float64) (hash uint64, missingCount int) {
	if math.IsNaN(floats.Sum(row)) {
		for sample, value := range row {
			if math.IsNaN(value) {
				row[sample] = math.NaN()
				missingCount++
			}
		}
	}
	return xxh3.Hash(scratch.Cast[byte](row)), missingCount
}
