package tablefile

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"

	"github.com/corank/corank/internal/format/parquetfile"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/resource"
)

// Options resolves what a file leaves ambiguous. The zero value suits most tables.
type Options struct {
	resource.Limits

	// Sheet names the sheet of a workbook that has several.
	Sheet string
	// Separator is the field separator of text. 0 selects detection.
	Separator byte
	// Decimal is the decimal mark of text: "point" or "comma". "" selects detection.
	Decimal string
	// ColumnNames lists the columns that the caller looks for. A first row that has
	// one of them, compared by NormalizeName, is the header.
	ColumnNames []string
	// IsData, if set, reports whether fields are certainly data, and so neither a header nor a title.
	IsData func(fields []string) bool
	// IsRagged declares that rows differ in length by design. Such a table has no title and no header.
	IsRagged bool
}

// Row is the fields of a row, without quotes or padding. Line is 1-based. In
// Parquet and Arrow, the column names count as line 1.
type Row struct {
	Line   int
	Fields []string
}

// Field returns the field in the 0-based column, or "" if the row has none there.
func (r Row) Field(column int) string {
	if column < 0 || column >= len(r.Fields) {
		return ""
	}
	return r.Fields[column]
}

// RawRow is a Row in the buffers of a Reader. It is valid until the next row is read.
type RawRow struct {
	Line   int
	Fields [][]byte
}

// Field returns the field in the 0-based column, or nil if the row has none there.
func (r RawRow) Field(column int) []byte {
	if column < 0 || column >= len(r.Fields) {
		return nil
	}
	return r.Fields[column]
}

// Clone returns a copy of r that stays valid.
func (r RawRow) Clone() Row {
	fields := make([]string, len(r.Fields))
	for column, field := range r.Fields {
		fields[column] = string(field)
	}
	return Row{r.Line, fields}
}

// Reader streams the data rows of a table: it omits titles, comments, blank rows
// and the header. Rows of text may be shorter or longer than Columns. Errors name the file.
type Reader struct {
	// Name is the name of the file in messages.
	Name     string
	Encoding Encoding
	// Columns describes the columns, aligned with the fields of the rows.
	Columns []Column
	// HeaderLine is the line of the header, or 0 if there is none.
	HeaderLine int
	// IsHeaderCertain is false if the presence or absence of the header is a guess.
	IsHeaderCertain bool
	// Head is the first data rows, for format detection. They are read like any other.
	// In a columnar table, only the first and last headEdgeColumns columns are filled.
	Head []Row
	// Preamble is the comments and titles above the header.
	Preamble []string
	// Signature is the beginning of each of the first three lines of text.
	Signature []byte
	// LastComment is the first field of the latest comment below the header.
	LastComment string
	// Metadata is the key-value metadata of Parquet or Arrow.
	Metadata map[string]string
	// RowCount is the number of data rows if the encoding records it, and otherwise 0.
	RowCount int

	dialect
	options Options
	file    *File
	source  rowSource
	// sample is the rows that Open read after the preamble, with any header.
	sample []Row
	// replay is the rows of Head that source no longer holds and the caller has not read.
	replay []Row
	// width is the median number of fields in the sample, up to the last non-empty one.
	width  int
	fields [][]byte
}

// rowSource is one encoding.
type rowSource interface {
	// readRow returns the next row, which may be blank or a comment, or io.EOF.
	readRow(ctx context.Context) (RawRow, error)
}

// Open opens the table at path, or on standard input if path is "-".
func Open(ctx context.Context, path string, options Options) (*Reader, error) {
	file, err := OpenFile(ctx, path, options.TempDir)
	if err != nil {
		return nil, err
	}
	return NewReader(ctx, file, options)
}

// NewReader is Open for an open file. It takes ownership of file, even on error.
func NewReader(ctx context.Context, file *File, options Options) (*Reader, error) {
	r := &Reader{Name: file.Name, Encoding: file.Encoding, options: options, file: file}
	if err := r.openSource(ctx); err != nil {
		r.Close()
		return nil, WrapError(r.Name, err)
	}
	return r, nil
}

func (r *Reader) openSource(ctx context.Context) (err error) {
	defer parallel.Recover(&err)
	switch r.Encoding {
	case Text:
		r.separator = r.options.Separator
		r.source, err = r.openText(ctx, r.file.stream)
	case Excel:
		r.separator = '\t'
		r.source, err = openWorkbook(r.file, r.options)
	case HDF5:
		return errors.New("is an HDF5 file, which can be read as an expression matrix but not as a table")
	default:
		return r.openColumnar(ctx)
	}
	if err != nil {
		return err
	}
	return r.detectLayout(ctx)
}

// Close releases the file.
func (r *Reader) Close() {
	if columnar, ok := r.source.(*columnarSource); ok {
		columnar.close()
	}
	r.file.Close()
}

// HasHeader reports whether the names in Columns come from the file.
func (r *Reader) HasHeader() bool { return r.HeaderLine > 0 }

// IsColumnar reports whether the encoding declares the names and types of the columns.
func (r *Reader) IsColumnar() bool { return r.Encoding != Text && r.Encoding != Excel }

// HasChecksums reports whether the table is a Parquet file that corank wrote, whose checksums Open verified.
func (r *Reader) HasChecksums() bool {
	return r.Encoding == Parquet && parquetfile.HasChecksums(r.file.Handle, r.file.Size)
}

// Rows yields the remaining data rows. It does not allocate for each row.
func (r *Reader) Rows(ctx context.Context) iter.Seq2[RawRow, error] {
	return func(yield func(RawRow, error) bool) {
		for {
			row, err := r.readDataRow(ctx)
			if errors.Is(err, io.EOF) || !yield(row, WrapError(r.Name, err)) || err != nil {
				return
			}
		}
	}
}

// ReadAll returns the remaining data rows, without their trailing empty fields.
func (r *Reader) ReadAll(ctx context.Context) ([]Row, error) {
	var rows []Row
	for row, err := range r.Rows(ctx) {
		if err != nil {
			return nil, err
		}
		row.Fields = TrimEmptyFields(row.Fields)
		rows = append(rows, row.Clone())
	}
	return rows, nil
}

func (r *Reader) readDataRow(ctx context.Context) (RawRow, error) {
	if len(r.replay) > 0 {
		row := r.replay[0]
		r.replay = r.replay[1:]
		r.fields = slices.Grow(r.fields[:0], len(row.Fields))[:len(row.Fields)]
		for column, field := range row.Fields {
			r.fields[column] = append(r.fields[column][:0], field...)
		}
		return RawRow{row.Line, r.fields}, nil
	}
	for {
		row, err := r.source.readRow(ctx)
		if err != nil || r.IsColumnar() || !r.skipNonData(row.Fields) {
			return row, err
		}
	}
}

// skipNonData reports whether fields is a blank row or a comment, and records a comment.
func (r *Reader) skipNonData(fields [][]byte) bool {
	if isComment(fields, r.width) {
		r.LastComment = string(fields[0])
		return true
	}
	return isBlank(fields)
}

func isBlank[T string | []byte](fields []T) bool {
	for _, field := range fields {
		for i := range len(field) {
			if field[i] != ' ' && field[i] != '\t' {
				return false
			}
		}
	}
	return true
}

// hasCommentMark reports whether text starts with #, or with the ! or ^ of GAF and GEO metadata.
func hasCommentMark[T string | []byte](text T) bool {
	return len(text) > 0 && (text[0] == '#' || text[0] == '!' || text[0] == '^')
}

// isComment reports whether fields is a comment in a table of the given width.
// A row with the shape of a data row is not, so that an ID such as #12 is never lost.
func isComment[T string | []byte](fields []T, width int) bool {
	if len(fields) == 0 || !hasCommentMark(fields[0]) {
		return false
	}
	first := fields[0]
	isProse := len(first) > 1 && (first[1] == ' ' || first[1] == first[0])
	return isProse || width < 2 || len(fields) < width || len(TrimEmptyFields(fields)) < 2
}
