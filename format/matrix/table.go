package matrix

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/corank/corank/internal/format/tablefile"
)

// summaryIDs is the union of the summaryRows of programFormats.
var summaryIDs = func() map[string]bool {
	ids := map[string]bool{}
	for _, format := range programFormats {
		for _, id := range format.summaryRows {
			ids[id] = true
		}
	}
	return ids
}()

// isMissingID reports whether id is a placeholder. The test is case-sensitive, because na and nan are genes.
func isMissingID(id string) bool {
	return len(id) <= 4 && slices.Contains([]string{"", "NA", "N/A", "#N/A", "<NA>", "NaN", "NULL"}, id)
}

// isExcludedID reports whether the row with this ID is not a gene.
func isExcludedID(id string) bool { return isMissingID(id) || summaryIDs[id] }

// tableSource streams the rows of a table.
type tableSource struct {
	layout
	reader    *Reader
	table     *tablefile.Reader
	selection *tablefile.Selection
	// labelColumns are the last text columns of selection.
	labelColumns labelColumns
	// lines holds the line of each row of the last read, and rowCount counts all data rows so far.
	lines    []int
	rowCount int

	// summaryRows lists the IDs of the excluded summary rows, and unnamedLines the lines of the rows without an ID.
	summaryRows  []string
	unnamedLines []int
	// deferredRows may be genes, which only the other rows can show. totals covers the rows that are.
	deferredRows []deferredRow
	totals       rowTotals
	// skipNames is Options.SkipColumns, which also names the rows of a transposed table.
	skipNames []string
}

// deferredRow is a row whose ID is one of totalIDs.
type deferredRow struct {
	// block has this one row.
	block  tablefile.Block
	values []float64
}

// openTable sets the header and the source of r from table, and reports whether the genes are in columns.
func (o opener) openTable(ctx context.Context, r *Reader, table *tablefile.Reader) (isTransposed bool, err error) {
	detected, err := o.detectLayout(r, table)
	if err != nil {
		return false, err
	}
	if detected.sampleNameColumn != noColumn && len(detected.sampleColumns) > 0 {
		if err := o.pivotLongTable(ctx, r, table, detected); err != nil {
			return false, err
		}
		return false, checkLongShape(r, table, detected)
	}
	s := &tableSource{layout: detected, reader: r, table: table, selection: detected.buildSelection(), skipNames: o.SkipColumns}
	s.selectLabels()
	if err := skipRows(ctx, table, s.skippedRowCount); err != nil {
		return false, err
	}
	table.Head = nil // With many samples it is large.
	r.source = s
	r.Samples = s.sampleNames
	r.Unit = s.unit
	r.isFinite = !table.IsColumnar()
	r.MaxGeneCount = table.RowCount
	if len(s.lengthColumns) > 0 {
		r.Lengths = []float64{}
	}
	if table.Encoding == tablefile.Parquet || table.Encoding == tablefile.ParquetDirectory {
		r.PreferredWindowBytes = 512 << 20 // Each window decodes the pages of its row group again.
	}
	r.finalChecks = append(r.finalChecks, func() error { return o.checkTable(s) })
	return s.isTransposed, nil
}

// buildSelection returns the columns to decode. The text columns are the IDs, the lengths, and then any quartiles.
func (l *layout) buildSelection() *tablefile.Selection {
	selection := &tablefile.Selection{NumberColumns: l.sampleColumns, EmptyColumns: l.emptyColumns}
	if l.idColumn != noColumn {
		selection.TextColumns = []int{l.idColumn}
		selection.IsExempt = func(id string) bool { return summaryIDs[id] }
	}
	selection.TextColumns = append(selection.TextColumns, l.lengthColumns...)
	if l.hasQuartiles {
		selection.TextColumns = append(selection.TextColumns, l.sampleColumns...)
		selection.NumberColumns = nil
	}
	return selection
}

func skipRows(ctx context.Context, table *tablefile.Reader, rowCount int) error {
	if rowCount == 0 {
		return nil
	}
	for _, err := range table.Rows(ctx) {
		rowCount--
		if err != nil || rowCount == 0 {
			return err
		}
	}
	return nil
}

func (s *tableSource) locateRow(i int) string {
	if s.table.IsColumnar() {
		return fmt.Sprintf("row %d", s.lines[i]-1)
	}
	return fmt.Sprintf("line %d", s.lines[i])
}

func (s *tableSource) readRows(ctx context.Context, window rowWindow) (geneIDs []string, err error) {
	for len(geneIDs) == 0 {
		block, err := s.table.ReadBlock(ctx, s.selection, window.values, window.stride)
		if errors.Is(err, io.EOF) {
			return s.readDeferredRow(window.getRow(0))
		} else if err != nil {
			return nil, err
		}
		s.lines = s.lines[:0]
		geneIDs = make([]string, 0, len(block.Lines))
		for i, line := range block.Lines {
			s.rowCount++
			id, isGene := s.identifyRow(block, i, window.getRow(i))
			if !isGene {
				continue
			}
			row := window.getRow(len(geneIDs))
			if len(geneIDs) < i {
				copy(row, window.getRow(i))
			}
			if err := s.decodeTexts(block, i, row); err != nil {
				return nil, err
			}
			s.totals.addRow(id, row)
			s.addLabel(id, block, i)
			geneIDs = append(geneIDs, id)
			s.lines = append(s.lines, line)
		}
	}
	return geneIDs, nil
}

// identifyRow returns the ID of row i of block, whose numbers are values. It records a row that may not be a gene.
func (s *tableSource) identifyRow(block tablefile.Block, i int, values []float64) (id string, isGene bool) {
	if s.idColumn == noColumn {
		if s.isTransposed {
			return "sample_" + strconv.Itoa(s.rowCount), true
		}
		return "row_" + strconv.Itoa(s.rowCount), true
	}
	id = block.Texts[0][i]
	switch {
	case s.isVerbatim:
	case s.isTransposed && slices.Contains(s.skipNames, id):
		return id, false
	case slices.Contains(totalIDs, id) && s.deferRow(block, i, values):
		return id, false
	case summaryIDs[id]:
		if !slices.Contains(s.summaryRows, id) {
			s.summaryRows = append(s.summaryRows, id)
		}
		return id, false
	case isMissingID(id) && !s.isTransposed, !s.hasQuartiles && isFootnote(id, values):
		s.unnamedLines = append(s.unnamedLines, block.Lines[i])
		return id, false
	}
	return id, true
}

// isFootnote reports whether a row is a sentence without any value.
func isFootnote(id string, values []float64) bool {
	const minWordCount = 4
	isPresent := func(value float64) bool { return !math.IsNaN(value) }
	return !slices.ContainsFunc(values, isPresent) && len(strings.Fields(id)) >= minWordCount
}

// deferRow retains row i of block for readDeferredRow, and reports whether it is the first with its ID.
func (s *tableSource) deferRow(block tablefile.Block, i int, values []float64) bool {
	if slices.ContainsFunc(s.deferredRows, func(row deferredRow) bool { return row.block.Texts[0][0] == block.Texts[0][i] }) {
		return false
	}
	row := deferredRow{block: tablefile.Block{Lines: []int{block.Lines[i]}}, values: slices.Clone(values)}
	for _, texts := range block.Texts {
		row.block.Texts = append(row.block.Texts, []string{texts[i]})
	}
	s.addLabel(block.Texts[0][i], block, i)
	s.deferredRows = append(s.deferredRows, row)
	return true
}

// readDeferredRow stores the next deferred row that is a gene in out, and returns its ID, or none at the end.
// It is a gene if its ID is unique and its values cannot be totals.
func (s *tableSource) readDeferredRow(out []float64) ([]string, error) {
	for len(s.deferredRows) > 0 {
		row := s.deferredRows[0]
		s.deferredRows = s.deferredRows[1:]
		id := row.block.Texts[0][0]
		switch {
		case slices.Contains(s.summaryRows, id):
		case !s.totals.excludesTotal(row.values):
			s.summaryRows = append(s.summaryRows, id)
		default:
			copy(out, row.values)
			s.lines = row.block.Lines
			return []string{id}, s.decodeTexts(row.block, 0, out)
		}
	}
	return nil, nil
}

// decodeTexts appends the length in row i of block to the reader's lengths, and stores any quartiles' medians in row.
func (s *tableSource) decodeTexts(block tablefile.Block, i int, row []float64) error {
	texts := block.Texts[:len(block.Texts)-s.labelColumns.count]
	if s.idColumn != noColumn {
		texts = texts[1:]
	}
	if len(s.lengthColumns) > 0 {
		length := math.NaN()
		for _, column := range texts[:len(s.lengthColumns)] {
			if value, ok := s.table.ParseNumber(column[i]); ok && !(length > 0) {
				length = value
			}
		}
		s.reader.Lengths = append(s.reader.Lengths, length)
	}
	for sample, column := range texts[len(s.lengthColumns):] {
		var ok bool
		row[sample], ok = parseQuartiles(column[i])
		if !ok {
			return fmt.Errorf("line %d: %.40q is neither one number nor five quartiles; correct it", block.Lines[i], column[i])
		}
	}
	return nil
}

// checkTable runs the checks that require every row of s, and reports the excluded rows.
func (o opener) checkTable(s *tableSource) error {
	r := s.reader
	if s.declaredRowCount >= 0 && s.rowCount != s.declaredRowCount {
		return fmt.Errorf(
			"has %d rows, but its second line declares %d; the file is truncated, or that line is wrong",
			s.rowCount,
			s.declaredRowCount,
		)
	}
	if !s.isOrientationKnown && !s.isVerbatim {
		if err := checkShape(r); err != nil {
			return err
		}
	}
	if len(s.summaryRows) > 0 {
		o.Infof("%s: excluded the rows that are not genes: %s", r.Name(), formatNames(s.summaryRows))
	}
	if len(s.unnamedLines) > 0 {
		o.Warnf("%s: excluded %d rows whose gene ID is empty, NA or a footnote, the first on line %d",
			r.Name(), len(s.unnamedLines), s.unnamedLines[0])
	}
	return nil
}
