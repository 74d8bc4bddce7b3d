package matrix

import (
	"context"
	"errors"
	"io"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/format/parquetfile"
	"github.com/corank/corank/internal/format/tablefile"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/scratch"
)

// Write streams from to out within limits. The two Arrow encodings have the stored format.
// The others are wide tables: a column called gene, then one for each sample.
func Write(ctx context.Context, out io.Writer, format table.Format, from *Reader, limits resource.Limits) (err error) {
	defer parallel.Recover(&err)
	limits = limits.WithDefaults("")
	isStored := format.Encoding == table.Arrow || format.Encoding == table.ArrowStream
	if required := estimateWriteBytes(from, isStored); limits.Memory < required {
		return &resource.MemoryError{Limit: limits.Memory, Required: required}
	}
	var arena scratch.Arena
	defer arena.Free()
	var batches table.Batches
	switch format.Encoding {
	case table.Arrow, table.ArrowStream:
		window := scratch.Make[float64](&arena, from.WindowLength(limits))
		if !from.isSparse && len(from.Samples) >= minDetectionSamples {
			from, err = opener{Limits: limits}.detectSparsity(ctx, from, window)
			if err != nil {
				return err
			}
			defer from.Close()
		}
		if from.isSparse {
			return writeSparseStored(ctx, out, from, format.Encoding == table.ArrowStream)
		}
		return writeStored(ctx, out, from, window, format.Encoding == table.ArrowStream)
	case table.Parquet:
		// A window becomes a row group, of which the encoder makes two more copies.
		window := scratch.Make[float64](&arena,
			matrixspec.ComputeWindowLength(min(128<<20, limits.Memory/12), from.Stride(), from.MaxGeneCount))
		batches = limitFooter(from.readWideBatches(ctx, &arena, window), limits.Memory)
	default:
		batches = from.readWideBatches(ctx, &arena, scratch.Make[float64](&arena, from.WindowLength(limits)))
	}
	return table.Write(ctx, out, format, limits.Threads, batches)
}

// estimateWriteBytes returns the memory that Write requires for from, in the stored format if isStored is set.
func estimateWriteBytes(from *Reader, isStored bool) int64 {
	// Arrow's writer makes several copies of the metadata.
	const bytesPerSample, metadataCopies = 256, 6
	byteCount := resource.ProcessBytes + matrixspec.StreamBytes + bytesPerSample*int64(from.Stride())
	for _, column := range from.sampleTable.columns {
		if isStored {
			byteCount += metadataCopies * column.countBytes()
		}
	}
	return byteCount
}

// limitFooter yields an error once the Parquet footer of rowGroups would exceed memoryLimit bytes.
func limitFooter(rowGroups table.Batches, memoryLimit int64) table.Batches {
	return func(yield func(table.Batch, error) bool) {
		var footerBytes int64
		for batch, err := range rowGroups {
			footerBytes += int64(len(batch)) * parquetfile.ChunkBytes
			if err == nil && tablefile.ComputeParquetMemory(footerBytes) > memoryLimit {
				err = option.Errorf("a Parquet file with %d columns needs more than %s of memory; raise {Memory}, or write .arrow",
					len(batch), resource.FormatBytes(memoryLimit))
			}
			if !yield(batch, err) {
				return
			}
		}
	}
}

// readWideBatches yields each window of rows as a batch with a column for each sample.
func (r *Reader) readWideBatches(ctx context.Context, arena *scratch.Arena, window []float64) table.Batches {
	return func(yield func(table.Batch, error) bool) {
		const taskSamples = 8
		columns := scratch.Make[float64](arena, len(window))
		stride := r.Stride()
		batch := make(table.Batch, 1+len(r.Samples))
		for {
			geneIDs, err := r.Read(ctx, window)
			if errors.Is(err, io.EOF) {
				return
			}
			rowCount := len(geneIDs)
			if err == nil {
				err = parallel.Ranges(ctx, r.threads, len(r.Samples), taskSamples, func(_, start, end int) error {
					for i := range rowCount {
						for sample := start; sample < end; sample++ {
							columns[sample*rowCount+i] = window[i*stride+sample]
						}
					}
					return nil
				})
			}
			batch[0] = table.Column{Name: "gene", Values: table.Texts(geneIDs)}
			for sample, name := range r.Samples {
				batch[sample+1] = table.Column{Name: name, Values: table.Numbers[float64](columns[sample*rowCount:][:rowCount])}
			}
			if !yield(batch, err) || err != nil {
				return
			}
		}
	}
}
