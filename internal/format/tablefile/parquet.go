package tablefile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/parquetfile"
	"github.com/corank/corank/internal/resource"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// partPattern matches the file names of Spark, Dask, Arrow, polars and DuckDB data sets.
var partPattern = regexp.MustCompile(`^(part[-._]|data_\d|[0-9a-f]{32}-\d|\d{8}\.).*parquet$`)

// ListParquetParts returns the parts of the Parquet data set in directory, in
// natural order. It returns nil if directory has any other visible file.
func ListParquetParts(directory string) []string {
	var parts []string
	err := filepath.WalkDir(directory+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() || strings.HasPrefix(entry.Name(), "_") || strings.HasPrefix(entry.Name(), "."):
			return nil
		case !partPattern.MatchString(entry.Name()):
			return errors.ErrUnsupported
		}
		parts = append(parts, path)
		return nil
	})
	if err != nil {
		return nil
	}
	slices.SortStableFunc(parts, func(a, b string) int { return len(a) - len(b) })
	return parts
}

// ComputeParquetMemory returns the memory limit, in bytes, that a Parquet footer of
// footerBytes in memory requires. It is 0 if resource.ProcessBytes covers the footer.
func ComputeParquetMemory(footerBytes int64) int64 {
	if footerBytes <= 4<<20 {
		return 0
	}
	return resource.ProcessBytes + 32<<20 + 2*footerBytes
}

// parquetDataset yields the row groups of one or more files with the same columns.
type parquetDataset struct {
	reader      *Reader
	memoryLimit int64
	// paths lists the parts that are not yet open.
	paths   []string
	handles []*os.File
	batches []batch
	// names lists the column names of the first part.
	names []string
}

// openParquet sets the columns and metadata of r, and the batches of source. memoryLimit is in bytes.
func (r *Reader) openParquet(source *columnarSource, memoryLimit int64) error {
	dataset := &parquetDataset{reader: r, memoryLimit: memoryLimit}
	source.loadBatch = dataset.loadBatch
	source.release = dataset.close
	if r.Encoding == Parquet {
		return dataset.addFile(r.Name, r.file.Handle, r.file.Size)
	}
	dataset.paths = ListParquetParts(r.Name)
	if len(dataset.paths) == 0 {
		return errors.New("is a directory, not a table")
	}
	return dataset.openNextPart()
}

func (d *parquetDataset) close() {
	for _, handle := range d.handles {
		_ = handle.Close() // It was only read.
	}
}

func (d *parquetDataset) loadBatch() (batch, error) {
	for len(d.batches) == 0 {
		if len(d.paths) == 0 {
			return nil, io.EOF
		}
		if err := d.openNextPart(); err != nil {
			return nil, err
		}
	}
	next := d.batches[0]
	d.batches = d.batches[1:]
	return next, nil
}

func (d *parquetDataset) openNextPart() error {
	path := d.paths[0]
	d.paths = d.paths[1:]
	handle, err := os.Open(path)
	if err != nil {
		return err
	}
	d.handles = append(d.handles, handle)
	info, err := handle.Stat()
	if err != nil {
		return err
	}
	return WrapError(path, d.addFile(path, handle, info.Size()))
}

// addFile verifies the checksums and the schema of a file of size bytes, and queues its row groups.
func (d *parquetDataset) addFile(name string, in io.ReaderAt, size int64) error {
	if required := ComputeParquetMemory(parquetfile.FooterBytes(in, size)); required > d.memoryLimit {
		return &resource.MemoryError{Limit: d.memoryLimit, Required: required}
	}
	file, err := parquetfile.Open(in, size)
	if err != nil {
		return disk.NewCorruptError(name, err)
	}
	for _, group := range file.Metadata().RowGroups {
		for _, chunk := range group.Columns {
			if codec := chunk.MetaData.Codec; codec == format.LZO || codec > format.Lz4Raw {
				return fmt.Errorf("is compressed with the unsupported codec %v; save it with snappy, zstd or gzip", codec)
			}
		}
	}
	var names []string
	var columns []Column
	var leaves []*parquet.Column
	for _, field := range file.Root().Columns() {
		columnType, leaf := classifyParquetField(field)
		names = append(names, field.Name())
		columns = append(columns, Column{Name: field.Name(), Type: columnType})
		leaves = append(leaves, leaf)
	}
	var partitionValues []string
	if d.reader.Encoding == ParquetDirectory {
		for _, partition := range parsePartitions(d.reader.Name, name) {
			if !slices.Contains(names, partition.key) {
				names = append(names, partition.key)
				columns = append(columns, Column{Name: partition.key, Type: TextType})
				partitionValues = append(partitionValues, partition.value)
			}
		}
	}
	r := d.reader
	if r.Columns == nil {
		r.Columns = columns
		d.names = names
		for _, pair := range file.Metadata().KeyValueMetadata {
			r.Metadata[pair.Key], _ = file.Lookup(pair.Key)
		}
	} else if !slices.Equal(names, d.names) {
		return fmt.Errorf(
			"has the columns %s, but an earlier part has %s; pass the files separately",
			FormatNames(names, 5),
			FormatNames(d.names, 5),
		)
	}
	if r.Encoding == Parquet {
		r.RowCount = int(max(0, file.NumRows()))
	}
	for _, group := range file.RowGroups() {
		d.batches = append(d.batches, parquetBatch{group, leaves, partitionValues})
	}
	return nil
}

// partition is a column whose value a Hive data set stores in a directory name, as key=value.
type partition struct{ key, value string }

// parsePartitions returns the partitions between directory and the part at path, which is below it.
func parsePartitions(directory, path string) (partitions []partition) {
	relative, _ := filepath.Rel(directory, filepath.Dir(path))
	for name := range strings.SplitSeq(relative, string(filepath.Separator)) {
		key, value, isPartition := strings.Cut(name, "=")
		if unescaped, err := url.PathUnescape(value); err == nil {
			value = unescaped
		}
		if isPartition {
			partitions = append(partitions, partition{key, value})
		}
	}
	return partitions
}

// classifyParquetField returns the type of a top-level field, and the leaf that
// stores its values. leaf is nil for EmptyType and NestedType.
func classifyParquetField(field *parquet.Column) (_ Type, leaf *parquet.Column) {
	leaf = field
	for len(leaf.Columns()) == 1 {
		leaf = leaf.Columns()[0]
	}
	if !leaf.Leaf() || leaf != field && leaf.MaxRepetitionLevel() == 0 {
		return NestedType, nil
	}
	if leaf.MaxRepetitionLevel() > 0 {
		return TextType, leaf
	}
	switch getLogicalType(leaf.Type()).(type) {
	case *format.NullType:
		return EmptyType, nil
	case *format.DecimalType, *format.Float16Type:
		return FloatType, leaf
	case nil, *format.IntType:
		switch leaf.Type().Kind() {
		case parquet.Int32, parquet.Int64:
			return IntegerType, leaf
		case parquet.Float, parquet.Double:
			return FloatType, leaf
		}
	}
	return TextType, leaf
}

// getLogicalType returns the annotation of a physical type, such as *format.DecimalType, or nil.
func getLogicalType(physical parquet.Type) any {
	if logical := physical.LogicalType(); logical != nil && logical.Value != nil {
		return logical.Value
	}
	return nil
}
