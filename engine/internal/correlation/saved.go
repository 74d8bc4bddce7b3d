package correlation

import (
	"context"
	"errors"

	"github.com/corank/corank/engine/internal/selection"
	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/scratch"
)

// ErrNeedsMatrix reports that an operation requires the matrix, and not only the saved genes.
var ErrNeedsMatrix = errors.New("the packed genes do not suffice")

// savedHeader is the first batch of Save: the parameters of a sweep that apply to all genes.
type savedHeader struct {
	geneCount, sampleCount, recordBytes        int
	tolerance, truncationBias, maxLength, sign float64
	useLimbs                                   bool
}

// Save passes the packed genes to add, in batches. Restore reads them in another process,
// which then need not read or pack the matrix. If the source uses no limbs, only the header is
// saved.
func (s *Source) Save(add func(batch []byte) error) error {
	header := []savedHeader{{len(s.scales), s.sampleCount, s.recordBytes, s.tolerance, s.truncationBias, s.maxLength, s.sign, s.useLimbs}}
	if err := add(scratch.Cast[byte](header)); err != nil || !s.useLimbs {
		return err
	}
	err := errors.Join(add(scratch.Cast[byte](s.GeneIndexes)), add(scratch.Cast[byte](s.scales)))
	buffer := make([]byte, s.recordBytes)
	for i := 0; i < len(s.GeneIndexes) && err == nil; i++ {
		var record []byte
		if record, err = s.packed.Get(int(s.GeneIndexes[i]), s.recordBytes, buffer); err == nil {
			err = add(record)
		}
	}
	return err
}

// Restored is a selection.Source that supports only a sweep over one part of all pairs.
type Restored struct {
	*Source
	part checkpoint.Part
}

// Restore reads the batches of Save in order, as far as part requires them. configure receives
// the dimensions of the matrix, and must select the kernels that packed it.
func Restore(
	ctx context.Context,
	part checkpoint.Part,
	configure func(genes, sampleCount int) (Config, error),
	read func(visit func(batch []byte) error) error,
) (*Restored, error) {
	s := &Source{}
	batches := 0
	errComplete := errors.New("enough")
	err := read(func(batch []byte) (err error) {
		const beforeRecords = 3
		batches++
		switch batches {
		case 1:
			headers := scratch.Cast[savedHeader](batch)
			if len(headers) != 1 || !headers[0].useLimbs {
				return ErrNeedsMatrix
			}
			header := headers[0]
			if s.Config, err = configure(header.geneCount, header.sampleCount); err != nil {
				return err
			}
			s.Layout = NewLayout(header.sampleCount, false, s.Kernels)
			// Builds without a recorded version share one work directory, whatever their layout.
			if s.recordBytes != header.recordBytes {
				return ErrNeedsMatrix
			}
			s.scales = make([]geneScale, header.geneCount)
			s.tolerance = header.tolerance
			s.truncationBias = header.truncationBias
			s.maxLength = header.maxLength
			s.sign = header.sign
			s.useLimbs = true
			return s.allocatePacked(ctx)
		case 2:
			s.GeneIndexes = append(s.GeneIndexes, scratch.Cast[int32](batch)...)
		case beforeRecords:
			copy(s.scales, scratch.Cast[geneScale](batch))
		default:
			// The columns of a part pair only with earlier rows.
			if _, needed := part.ColumnRange(len(s.GeneIndexes)); batches-beforeRecords > needed {
				return errComplete
			}
			return s.packed.Put(int(s.GeneIndexes[batches-beforeRecords-1]), batch)
		}
		return nil
	})
	if err != nil && !errors.Is(err, errComplete) {
		s.Close()
		return nil, err
	}
	return &Restored{s, part}, nil
}

// Universe returns the number of genes, including the excluded ones.
func (r *Restored) Universe() int { return len(r.scales) }

// Sweep implements selection.Source.
func (r *Restored) Sweep(ctx context.Context, sweep selection.Sweep) error {
	if sweep.NeighborIndexes != nil || len(sweep.GeneIndexes) != len(r.GeneIndexes) || sweep.Part.To > r.part.To {
		return ErrNeedsMatrix
	}
	return r.Source.Sweep(ctx, sweep)
}

// Sketch fails with ErrNeedsMatrix.
func (*Restored) Sketch(context.Context, []int32, []int32, func(int, int32, []float32, float64)) error {
	return ErrNeedsMatrix
}

// Exact fails with ErrNeedsMatrix.
func (*Restored) Exact(int, int32, []int32, []float64) error { return ErrNeedsMatrix }
