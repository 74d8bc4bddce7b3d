package matrix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/format/tablefile"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/resource"
	"gonum.org/v1/gonum/floats"
)

// maxNameBytes is the limit on a gene ID or a sample name.
const maxNameBytes = 1000

var (
	errTooManyGenes = fmt.Errorf("has more genes than the limit of %d", matrixspec.MaxGenes)
	errNoGenes      = errors.New("has a header but no genes")
)

// Header is the metadata of a matrix that precedes its rows.
type Header struct {
	// Samples holds the name of each sample.
	Samples []string
	// Unit is the unit that the source file declares for its values, before Steps:
	// UnitCounts, another name such as "tpm", "fpkm" or "intensity", or "" if it declares none.
	Unit string
	// Steps lists the normalisation steps that produced the values, in order.
	Steps []string
	// AutoVersion is the version of the recommended recipe that selected some of Steps, or 0.
	AutoVersion int
	// Batches, if known, names the file or study that each sample came from.
	Batches []string
	// MappingRates, if known, holds each sample's fraction of mapped reads in [0, 1], or NaN.
	MappingRates []float64
	// Labels holds gene symbols and descriptions. It is non-nil from the start if there may
	// be any, and is complete after the last row. Copies of a Header share it.
	Labels annotation.GeneLabels
	// Joint is set if the rows are the concatenated vectors of several studies. It is not stored.
	Joint *network.Joint

	sampleTable sampleTable
}

// Stride returns the distance in memory between the rows of the matrix.
func (h Header) Stride() int { return matrixspec.Stride(len(h.Samples)) }

// source is one kind of input.
type source interface {
	// readRows fills the leading rows of window and returns their gene IDs. It returns none only at the end.
	readRows(ctx context.Context, window rowWindow) ([]string, error)
	// locateRow describes the position in the input of row i of the last readRows, such as "line 7".
	locateRow(i int) string
}

// rowWindow is consecutive rows in memory.
type rowWindow struct {
	values              []float64
	sampleCount, stride int
}

func (w rowWindow) countRows() int         { return len(w.values) / w.stride }
func (w rowWindow) getRow(i int) []float64 { return w.values[i*w.stride:][:w.sampleCount] }

// forEachRow visits the first rowCount rows in parallel. Of several errors it returns that of the lowest row.
func (w rowWindow) forEachRow(ctx context.Context, threads, rowCount int, visit func(i int, row []float64) error) error {
	taskRows := max(1, 16<<10/w.stride)
	taskErrors := make([]error, rowCount/taskRows+1)
	err := parallel.Ranges(ctx, threads, rowCount, taskRows, func(_, start, end int) error {
		task := start / taskRows
		for i := start; i < end && taskErrors[task] == nil; i++ {
			taskErrors[task] = visit(i, w.getRow(i))
		}
		return nil
	})
	return cmp.Or(append(taskErrors, err)...)
}

// rowRange is the rows [start, end) of the last read, for a source that has no lines.
type rowRange struct{ start, end int }

func (r *rowRange) advance(rowCount int) {
	r.start = r.end
	r.end += rowCount
}

func (r *rowRange) locateRow(i int) string { return fmt.Sprintf("row %d", r.start+i+1) }

// Reader streams a matrix once, and validates it as it reads.
type Reader struct {
	Header
	// Path is the input path, or "" for a matrix that does not come from one.
	Path string
	// Lengths, if the matrix has them, holds the length in bases of each gene read so far, or NaN.
	// It is non-nil from the start if there will be any, and may run ahead of the rows.
	Lengths []float64
	// MaxGeneCount is an upper bound on the number of genes, or 0 if none is known.
	MaxGeneCount int
	// PreferredWindowBytes, if not 0, is a window size above the default at which the input is read faster.
	PreferredWindowBytes int64
	// ValueType holds every value of a sparse matrix without loss.
	ValueType matrixspec.ValueType

	// name replaces Path in messages about a matrix of several files.
	name    string
	source  source
	threads int
	// isFinite is set if source never yields an infinity.
	isFinite bool
	isSparse bool
	// isStored is set if source reads the stored format.
	isStored bool
	// hasLocalNames is set if the sample names are unique only within their directory.
	hasLocalNames bool
	ids           idValidator
	// retainedIDs, if not nil, collects the gene IDs for AddLabels.
	retainedIDs []string
	// finalChecks run after the last row.
	finalChecks []func() error
	closers     []func()
}

func (r *Reader) checkHeader() error {
	sampleCount := len(r.Samples)
	switch {
	case sampleCount == 0:
		return errors.New("has no sample columns; a matrix has a column of gene IDs, then one for each sample")
	case r.isSparse && sampleCount > maxSparseSamples:
		return fmt.Errorf("has %d samples; the limit for a sparse matrix is %d", sampleCount, maxSparseSamples)
	case !r.isSparse && sampleCount > matrixspec.MaxSamples:
		return fmt.Errorf("has %d samples; the limit is %d", sampleCount, matrixspec.MaxSamples)
	case len(r.Batches) > 0 && len(r.Batches) != sampleCount, len(r.MappingRates) > 0 && len(r.MappingRates) != sampleCount:
		return fmt.Errorf("has %d batch names and %d mapping rates for %d samples", len(r.Batches), len(r.MappingRates), sampleCount)
	case r.MaxGeneCount > matrixspec.MaxGenes:
		return errTooManyGenes
	}
	for i, sample := range r.Samples {
		if err := checkName(sample); err != nil {
			return fmt.Errorf("the name of sample %d %w", i+1, err)
		}
	}
	return nil
}

// checkName validates a gene ID or a sample name. The error completes a sentence about it.
func checkName(name string) error {
	switch {
	case name == "":
		return errors.New("is empty")
	case len(name) > maxNameBytes:
		return fmt.Errorf("is longer than the limit of %d bytes", maxNameBytes)
	case !utf8.ValidString(name):
		return fmt.Errorf("(%q) is not UTF-8; save the file as UTF-8", name)
	case strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("(%q) contains a control character", name)
	}
	return nil
}

// Read fills window with rows, Stride apart, and returns their gene IDs. It fills
// fewer rows than fit only at the end of the matrix, and after that returns io.EOF.
func (r *Reader) Read(ctx context.Context, window []float64) ([]string, error) {
	var geneIDs []string
	for stride := r.Stride(); len(window) >= stride && r.source != nil; {
		blockIDs, err := r.readBlock(ctx, rowWindow{window, len(r.Samples), stride})
		if err != nil {
			return nil, r.wrapError(err)
		}
		geneIDs = append(geneIDs, blockIDs...)
		window = window[len(blockIDs)*stride:]
	}
	if len(geneIDs) == 0 && r.source == nil {
		return nil, io.EOF
	}
	return geneIDs, nil
}

// readBlock reads from the source once, and validates the rows. At the end it validates the matrix and closes r.
func (r *Reader) readBlock(ctx context.Context, window rowWindow) (geneIDs []string, err error) {
	defer parallel.Recover(&err)
	geneIDs, err = r.source.readRows(ctx, window)
	if err == nil {
		err = r.acceptRows(geneIDs)
	}
	if err != nil {
		return nil, err
	}
	if r.isFinite {
		return geneIDs, nil
	}
	return geneIDs, window.forEachRow(ctx, r.threads, len(geneIDs), func(i int, row []float64) error {
		if math.Abs(floats.Sum(row)) <= math.MaxFloat64 {
			return nil
		}
		for sample, value := range row {
			if math.IsInf(value, 0) {
				return fmt.Errorf("%s: %w", r.source.locateRow(i), newInfinityError(geneIDs[i], r.Samples[sample]))
			}
		}
		return nil
	})
}

func newInfinityError(geneID, sampleName string) error {
	return fmt.Errorf("gene %q is infinite in sample %q; was a logarithm taken of zero?", geneID, sampleName)
}

// acceptRows validates the geneIDs of one read from the source, and strips their versions if
// requested. If there are none, it validates the matrix and closes r.
func (r *Reader) acceptRows(geneIDs []string) (err error) {
	switch {
	case len(geneIDs) == 0:
		return r.runFinalChecks()
	case r.Genes()+len(geneIDs) > matrixspec.MaxGenes:
		return errTooManyGenes
	}
	for i := range geneIDs {
		geneIDs[i], err = r.ids.add(geneIDs[i])
		if err != nil {
			return fmt.Errorf("%s: %w", r.source.locateRow(i), err)
		}
	}
	if r.retainedIDs != nil {
		r.retainedIDs = append(r.retainedIDs, geneIDs...)
	}
	return nil
}

func (r *Reader) runFinalChecks() error {
	if r.Genes() == 0 {
		return errNoGenes
	}
	for _, check := range r.finalChecks {
		if err := check(); err != nil {
			return err
		}
	}
	r.Close()
	return nil
}

// WindowLength returns the length of a window for Read or Scan that suits the input and limits.Memory.
func (r *Reader) WindowLength(limits resource.Limits) int {
	byteCount := max(min(matrixspec.StreamBytes, limits.Memory/64), r.PreferredWindowBytes)
	return matrixspec.ComputeWindowLength(min(byteCount, limits.Memory/4), r.Stride(), r.MaxGeneCount)
}

// Scan passes every remaining row to visit, using window as the buffer.
func (r *Reader) Scan(ctx context.Context, window []float64, visit func(geneID string, row []float64) error) error {
	for {
		geneIDs, err := r.Read(ctx, window)
		if errors.Is(err, io.EOF) {
			return nil
		}
		for i := 0; i < len(geneIDs) && err == nil; i++ {
			err = visit(geneIDs[i], window[i*r.Stride():][:len(r.Samples)])
		}
		if err != nil {
			return err
		}
	}
}

// Genes returns the number of genes read so far.
func (r *Reader) Genes() int { return r.ids.count }

// Name returns the name of the matrix in messages.
func (r *Reader) Name() string {
	if r.Path == "-" {
		return "standard input"
	}
	return cmp.Or(r.name, r.Path, "the matrix")
}

func (r *Reader) wrapError(err error) error { return tablefile.WrapError(r.Name(), err) }

// Close releases the files and the memory. Header and Lengths stay valid.
func (r *Reader) Close() {
	for _, closer := range slices.Backward(r.closers) {
		closer()
	}
	r.source = nil
	r.closers = nil
	r.finalChecks = nil
	r.ids.hashes = nil
}
