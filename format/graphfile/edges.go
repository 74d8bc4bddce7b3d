package graphfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/corank/corank/internal/format/tablefile"
)

// Columns selects the numbers of an edge list, each by its column name or 1-based number.
type Columns struct {
	// Score orders the edges. The default is the column score, weight or value,
	// or else the only numeric one. Without such a column, every score is 1.
	Score string
	// Value is the measure. The default is the column value, or else the score.
	Value string
	// EndpointsOnly ignores every column of an edge list but the two genes.
	EndpointsOnly bool
}

// Edge is one edge of a file. Its IDs are valid only during the call that receives it.
type Edge struct {
	Line int
	// Target is nil if the line only declares the node Source.
	Source, Target []byte
	Score, Value   float32
}

// EdgeFile describes a file that ReadEdges has read.
type EdgeFile struct {
	// Name identifies the file in messages.
	Name string
	// ScoreName is the name or number of the score's column, or "" if there is none.
	ScoreName string
	// HasValueColumn reports that the value and the score come from different columns.
	HasValueColumn bool
	// SuggestsLowerIsBetter reports that the score's name or values are those of ranks, distances or p-values.
	SuggestsLowerIsBetter bool
	IsAdjacencyMatrix     bool
	// InferredHeader is the first row, if only its unusual values marked it as a header.
	InferredHeader []string
}

var sifPathPattern = regexp.MustCompile(`(?i)\.sif(\.\w+)?$`)

// ReadEdges calls visit with each edge of the file at path, and adds the file
// name and line to its error. The file is an edge list, a SIF file, or a square
// adjacency matrix in which zero and missing entries are not edges.
func ReadEdges(ctx context.Context, path string, columns Columns, visit func(*Edge) error) (*EdgeFile, error) {
	options := tablefile.Options{
		ColumnNames: []string{"source", "target", "score", "weight", columns.Score, columns.Value},
		IsData:      hasScoreField,
	}
	isSIF := sifPathPattern.MatchString(path)
	if isSIF {
		options = tablefile.Options{Separator: '\t', IsRagged: true}
	}
	table, err := tablefile.Open(ctx, path, options)
	if err != nil {
		return nil, err
	}
	defer table.Close()
	reader := &edgeReader{table: table, file: &EdgeFile{Name: table.Name}, visit: visit}
	parseRow, err := reader.selectRowParser(columns, isSIF)
	if err != nil {
		return nil, tablefile.WrapError(table.Name, err)
	}
	for row, err := range table.Rows(ctx) {
		if err != nil {
			return nil, err
		}
		reader.edge = Edge{Line: row.Line, Score: 1, Value: 1}
		if err := parseRow(row); err != nil {
			return nil, table.Errorf(row.Line, "%w", err)
		}
	}
	if reader.checksScoreScale && 2*reader.tinyScoreCount > reader.scoreCount {
		reader.file.SuggestsLowerIsBetter = true
	}
	return reader.file, nil
}

// hasScoreField reports whether fields, the first row, has a number after its two genes and so is not a header.
func hasScoreField(fields []string) bool {
	if len(fields) < 3 || fields[0] == "" || tablefile.IsGeneColumnName(fields[0]) {
		return false
	}
	return slices.ContainsFunc(fields[2:], func(field string) bool {
		number, ok := tablefile.ParseNumber(field)
		return ok && !math.IsNaN(number)
	})
}

// maxTinyScore bounds the scores that count as evidence for p-values or E-values.
const maxTinyScore = 1e-5

type edgeReader struct {
	table *tablefile.Reader
	file  *EdgeFile
	visit func(*Edge) error
	edge  Edge

	// The columns of an edge list are zero-based. scoreColumn and valueColumn may be -1.
	sourceColumn, targetColumn, scoreColumn, valueColumn int
	// checksScoreScale is set if the score's name does not give its direction.
	checksScoreScale           bool
	scoreCount, tinyScoreCount int
}

// selectRowParser detects the layout, and returns the function that visits the edges of a row.
func (r *edgeReader) selectRowParser(columns Columns, isSIF bool) (func(tablefile.RawRow) error, error) {
	if len(r.table.Columns) == 0 {
		return nil, errors.New("has no edges")
	}
	hasSelection := columns.Score != "" || columns.Value != ""
	if isSIF && hasSelection {
		return nil, errors.New("is a SIF file, which has no column of numbers")
	}
	if !hasSelection {
		if isSIF || hasSIFLayout(r.table) {
			return r.newSIFParser(), nil
		}
		if isUnlabelledAdjacency(r.table) {
			return r.newAdjacencyParser(-1)
		}
		idColumn, err := findAdjacencyIDColumn(r.table)
		if err != nil {
			return nil, err
		}
		if idColumn >= 0 {
			return r.newAdjacencyParser(idColumn)
		}
	}
	if err := r.detectEndpointColumns(); err != nil {
		return nil, err
	}
	r.scoreColumn = -1
	if columns.EndpointsOnly {
		return r.parseEdgeListRow, nil
	}
	return r.parseEdgeListRow, r.detectNumberColumns(columns)
}

func (r *edgeReader) parseEdgeListRow(row tablefile.RawRow) (err error) {
	edge := &r.edge
	edge.Source = row.Field(r.sourceColumn)
	edge.Target = row.Field(r.targetColumn)
	if len(edge.Source) == 0 || len(edge.Target) == 0 {
		return errors.New("an edge needs two gene IDs; fill them in, or remove the line")
	}
	if r.table.HasHeader() {
		if err := r.checkFieldCount(row); err != nil {
			return err
		}
		repeatsName := func(column int) bool { return column < 0 || string(row.Field(column)) == r.table.Columns[column].Name }
		if repeatsName(r.sourceColumn) && repeatsName(r.targetColumn) && repeatsName(r.scoreColumn) {
			return nil // Concatenated files repeat the header.
		}
	}
	if r.scoreColumn >= 0 {
		edge.Score, err = r.parseFloat32(row, r.scoreColumn)
		if err != nil {
			return err
		}
		edge.Value = edge.Score
		r.scoreCount++
		if 0 < edge.Score && edge.Score < maxTinyScore {
			r.tinyScoreCount++
		}
	}
	if r.file.HasValueColumn {
		edge.Value, err = r.parseFloat32(row, r.valueColumn)
		if err != nil {
			return err
		}
	}
	return r.visit(edge)
}

func (r *edgeReader) checkFieldCount(row tablefile.RawRow) error {
	if fieldCount := len(tablefile.TrimEmptyFields(row.Fields)); fieldCount > len(r.table.Columns) {
		return fmt.Errorf("has %d fields, but the header has %d; quote any field that contains the separator",
			fieldCount, len(r.table.Columns))
	}
	return nil
}

// parseFloat32 parses the field of row in column, which must be zero or a normal float32.
func (r *edgeReader) parseFloat32(row tablefile.RawRow, column int) (float32, error) {
	const minNormal = 0x1p-126
	field := row.Field(column)
	number, ok := r.table.ParseNumber(string(field))
	if !ok || math.IsNaN(number) {
		return 0, fmt.Errorf("%s is %q, which is not a finite number; correct it, or remove the line",
			r.getColumnName(column), field)
	}
	rounded := float32(number)
	magnitude := math.Abs(float64(rounded))
	if magnitude > math.MaxFloat32 || magnitude < minNormal && !hasZeroMantissa(field) {
		return 0, fmt.Errorf("%s is %s, which does not fit float32; rescale it, such as to a logarithm",
			r.getColumnName(column), field)
	}
	return rounded + 0, nil // The addition turns -0 into 0.
}

// hasZeroMantissa distinguishes a true zero from a number that underflows float64.
func hasZeroMantissa(field []byte) bool {
	if exponent := bytes.IndexAny(field, "eE"); exponent >= 0 {
		field = field[:exponent]
	}
	return !bytes.ContainsAny(field, "123456789")
}

func (r *edgeReader) getColumnName(column int) string {
	if name := r.table.Columns[column].Name; name != "" {
		return name
	}
	return fmt.Sprint("column ", column+1)
}
