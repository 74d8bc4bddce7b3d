package matrix

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/corank/corank/internal/format/tablefile"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/resource"
)

var errSingleValue = option.Errorf("has one value for each gene and sample, so {Column} has nothing to select; omit it")

// Open is OpenFiles for one path and default options.
func Open(ctx context.Context, path string, limits resource.Limits) (*Reader, error) {
	return OpenFiles(ctx, []string{path}, Options{Limits: limits})
}

// OpenFiles opens one matrix from files and directories: stored matrices, tables,
// or the output of the programs that docs/import.md lists. It detects formats by
// content. The path "-" is standard input.
//
// A single table is streamed, so an error about the entire table comes from the last
// Read. Input that must be rearranged is read at once, and buffered within options.Memory.
func OpenFiles(ctx context.Context, paths []string, options Options) (r *Reader, err error) {
	defer parallel.Recover(&err)
	o, err := newOpener(ctx, options)
	if err != nil {
		return nil, err
	}
	inputs, err := o.findInputs(paths)
	if err != nil {
		return nil, err
	}
	if len(inputs) > 1 {
		return o.joinFiles(ctx, inputs)
	}
	return o.openMatrix(ctx, inputs[0].path)
}

// opener reads files under one set of options.
type opener struct {
	Options
	geneMap *geneMap
	// records, if not nil, replaces the input file.
	records array.RecordReader
}

// newOpener validates options, and reads their gene map.
func newOpener(ctx context.Context, options Options) (o opener, err error) {
	if err := options.Check(); err != nil {
		return o, err
	}
	options.Limits = options.WithDefaults("")
	o.Options = options
	if o.GeneMap != "" {
		o.geneMap, err = o.readGeneMap(ctx)
	}
	return o, err
}

// openInput opens the file or the records of r.
func (o opener) openInput(ctx context.Context, r *Reader) (*tablefile.File, error) {
	if o.records != nil {
		return tablefile.OpenRecords(r.Name(), o.records)
	}
	return tablefile.OpenFile(ctx, r.Path, o.TempDir)
}

// openMatrix opens one file, and applies the rearrangements that it and the options require.
func (o opener) openMatrix(ctx context.Context, path string) (*Reader, error) {
	r := &Reader{Path: path, threads: o.Threads}
	isTransposed, err := o.openSource(ctx, r)
	if err == nil {
		err = r.checkHeader()
	}
	if err != nil {
		r.Close()
		return nil, r.wrapError(err)
	}
	isStored := r.isStored
	var detected layout
	if table, isTable := r.source.(*tableSource); isTable {
		detected = table.layout
	}
	if isTransposed || o.Genes == "columns" {
		r, err = o.transposeMatrix(ctx, r)
		if err != nil {
			return nil, err
		}
	}
	r.ids.stripsVersions = o.StripVersions
	if !isStored {
		o.warnOfSuspectNames(r)
	}
	if detected.needsEvidence {
		r, err = o.screenSamples(ctx, r, detected)
	}
	if err == nil && o.Duplicates != "" {
		r, err = o.mergeDuplicates(ctx, r)
	}
	if err == nil && o.geneMap != nil {
		r, err = o.sumTranscripts(ctx, r)
	}
	return r, err
}

// openSource sets the header and the source of r, and reports whether the file has its genes in columns.
func (o opener) openSource(ctx context.Context, r *Reader) (isTransposed bool, err error) {
	defer parallel.Recover(&err)
	file, err := o.openInput(ctx, r)
	if err != nil {
		return false, err
	}
	r.closers = append(r.closers, file.Close)
	switch {
	case file.Encoding == tablefile.HDF5:
		return false, o.openHDF5(ctx, r, file)
	case o.Layer != "" || o.Genome != "":
		return false, option.Errorf("is not an HDF5 file, so {Layer} and {Genome} have nothing to select; omit them")
	}
	if file.Encoding == tablefile.Arrow || file.Encoding == tablefile.ArrowStream {
		if err := o.openStored(r, file); r.source != nil || err != nil {
			return false, err
		}
	}
	r.closers = nil // The table takes ownership of file.
	table, err := tablefile.NewReader(ctx, file, tablefile.Options{Limits: o.Limits, Sheet: o.Sheet, Decimal: o.Decimal})
	if binary, ok := errors.AsType[*tablefile.BinaryError](err); ok {
		if rawErr := rejectRawData(binary.Signature); rawErr != nil {
			return false, rawErr
		}
	} else if workbook, ok := errors.AsType[*tablefile.SheetsError](err); ok {
		return false, option.Errorf("has %d sheets, %q; choose one with {Sheet}", len(workbook.Sheets), workbook.Sheets)
	}
	if err != nil {
		return false, err
	}
	r.closers = append(r.closers, table.Close)
	if err := rejectRawData(table.Signature); err != nil {
		return false, err
	}
	switch {
	case isMatrixMarket(table):
		return false, o.openMatrixMarket(ctx, r, table)
	case isSOFTFamily(table):
		return false, o.openSOFTFamily(ctx, r)
	}
	return o.openTable(ctx, r, table)
}

// warnOfSuspectNames warns of duplicate sample names now, and of gene IDs that are dates after the last row.
func (o opener) warnOfSuspectNames(r *Reader) {
	if duplicates := findDuplicates(r.Samples); len(duplicates) > 0 {
		o.Warnf("%s: several samples share a name (%s); each remains a separate sample", r.Name(), formatNames(duplicates))
	}
	r.finalChecks = append(r.finalChecks, func() error {
		if dates := r.ids.listDates(); len(dates) > 0 {
			o.Warnf("%s: some IDs look like dates (%s); %s", r.Name(), formatNames(dates), datesAdvice)
		}
		return nil
	})
}

// findDuplicates returns the names that occur more than once, in byte order.
func findDuplicates(names []string) (duplicates []string) {
	sorted := slices.Sorted(slices.Values(names))
	for i := 1; i < len(sorted); i++ {
		if sorted[i] == sorted[i-1] {
			duplicates = append(duplicates, sorted[i])
		}
	}
	return slices.Compact(duplicates)
}
