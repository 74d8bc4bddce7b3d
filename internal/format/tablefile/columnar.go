package tablefile

import (
	"context"
	"encoding/json/v2"
	"errors"
	"io"
	"regexp"
	"runtime"
	"slices"

	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/mapped"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

const (
	// Columns are transposed to rows through a tile that stays in the cache.
	tileColumns = 16
	tileRows    = 256
	// headEdgeColumns bounds the columns in the head, since each costs the decoding of a page.
	headEdgeColumns = 64
	// listSeparator joins the elements of a list in a text field.
	listSeparator = "|"
)

// batch is a Parquet row group or an Arrow record batch.
type batch interface {
	countRows() int
	// openCursor returns a cursor on the column at index, positioned at firstRow.
	openCursor(index, firstRow int) (cursor, error)
	close()
}

// cursor reads consecutive values of one column of a batch.
type cursor interface {
	// readTexts formats the next len(out) values, with "" for null.
	readTexts(out []string) error
	// readNumbers converts the next len(out) values of a column that is numeric or empty, with NaN for null.
	readNumbers(out []float64) error
	close()
}

// columnarSource reads Parquet or Arrow.
type columnarSource struct {
	name        string
	columnCount int
	workerCount int
	// loadBatch returns the batch after those in pending, or io.EOF.
	loadBatch func() (batch, error)
	release   func()

	pending []batch
	// rowOffset is the number of consumed rows of pending[0], and rowCount that of the table.
	rowOffset, rowCount int

	// The remaining fields serve readRow. texts[k][textOffset] is the next field of column k.
	cursors    []cursor
	texts      [][]string
	textOffset int
	fields     [][]byte
}

var pandasIndexPattern = regexp.MustCompile(`^__index_level_\d+__$`)

func (r *Reader) openColumnar(ctx context.Context) (err error) {
	limits := r.options.WithDefaults("")
	// A worker holds a page and a dictionary, each up to about 1 MiB, for every column of its tile.
	const workerBytes = tileColumns << 21
	source := &columnarSource{name: r.Name, workerCount: min(limits.Threads, 1+int(limits.Memory/8/workerBytes)), release: func() {}}
	r.source = source
	r.Metadata = map[string]string{}
	r.HeaderLine = 1
	r.IsHeaderCertain = true
	if r.Encoding == Arrow || r.Encoding == ArrowStream {
		err = r.openArrow(ctx, source, limits.Memory)
	} else {
		err = r.openParquet(source, limits.Memory)
	}
	if err != nil {
		return err
	}
	source.columnCount = len(r.Columns)

	var pandas struct {
		// An element is a column name, or an object for a range index, which has no column.
		IndexColumns []any `json:"index_columns"`
	}
	_ = json.Unmarshal([]byte(r.Metadata["pandas"]), &pandas) // The metadata is optional.
	for index := range r.Columns {
		column := &r.Columns[index]
		column.IsKey = slices.ContainsFunc(pandas.IndexColumns, func(name any) bool { return name == any(column.Name) })
		if pandasIndexPattern.MatchString(column.Name) {
			column.Name = ""
			column.IsKey = true
		}
	}
	r.Head, err = source.readHead(ctx)
	r.markRowIndexes()
	return err
}

// readHead returns the first rows without consuming them.
func (s *columnarSource) readHead(ctx context.Context) (head []Row, err error) {
	rowLimit := min(maxHeadRows, max(minHeadRows, maxHeadBytes/8/max(1, s.columnCount)))
	for len(head) < rowLimit && ctx.Err() == nil {
		next, err := s.loadBatch()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		s.pending = append(s.pending, next)
		firstRow := len(head)
		rowCount := min(next.countRows(), rowLimit-firstRow)
		for range rowCount {
			head = append(head, Row{Line: len(head) + 2, Fields: make([]string, s.columnCount)})
		}
		err = parallel.For(ctx, s.workerCount, s.columnCount, func(_, index int) error {
			if index >= headEdgeColumns && index < s.columnCount-headEdgeColumns {
				return nil
			}
			texts := make([]string, rowCount)
			err := readTexts(next, index, 0, texts)
			for i, text := range texts {
				head[firstRow+i].Fields[index] = text
			}
			return err
		})
		if err != nil && ctx.Err() == nil {
			return nil, disk.NewCorruptError(s.name, err)
		}
	}
	return head, ctx.Err()
}

func readTexts(source batch, index, firstRow int, out []string) (err error) {
	defer mapped.Guard(&err)()
	cursor, err := source.openCursor(index, firstRow)
	if err != nil {
		return err
	}
	defer cursor.close()
	return cursor.readTexts(out)
}

// advance makes pending[0] a batch with unread rows, and returns their number.
func (s *columnarSource) advance() (int, error) {
	for len(s.pending) == 0 || s.rowOffset == s.pending[0].countRows() {
		s.closeCursors()
		if len(s.pending) > 0 {
			s.pending[0].close()
			s.pending = slices.Delete(s.pending, 0, 1)
			s.rowOffset = 0
			continue
		}
		next, err := s.loadBatch()
		if err != nil {
			return 0, err
		}
		s.pending = append(s.pending, next)
	}
	return s.pending[0].countRows() - s.rowOffset, nil
}

func (s *columnarSource) readRow(ctx context.Context) (RawRow, error) {
	if s.texts == nil || s.textOffset == len(s.texts[0]) {
		if err := s.bufferTexts(ctx); err != nil {
			return RawRow{}, err
		}
	}
	for index, texts := range s.texts {
		s.fields[index] = append(s.fields[index][:0], texts[s.textOffset]...)
	}
	s.textOffset++
	s.rowCount++
	return RawRow{s.rowCount + 1, s.fields}, nil
}

// bufferTexts formats the next rows of every column into s.texts.
func (s *columnarSource) bufferTexts(ctx context.Context) (err error) {
	defer mapped.Guard(&err)()
	rowCount, err := s.advance()
	if err != nil {
		return err
	}
	if s.texts == nil {
		s.texts = make([][]string, s.columnCount)
		s.fields = make([][]byte, s.columnCount)
	}
	rowCount = min(rowCount, tileRows)
	for index := range s.columnCount {
		if index == len(s.cursors) {
			cursor, err := s.pending[0].openCursor(index, s.rowOffset)
			if err != nil {
				return disk.NewCorruptError(s.name, err)
			}
			s.cursors = append(s.cursors, cursor)
		}
		s.texts[index] = slices.Grow(s.texts[index][:0], rowCount)[:rowCount]
		if err := s.cursors[index].readTexts(s.texts[index]); err != nil {
			return disk.NewCorruptError(s.name, err)
		}
	}
	s.rowOffset += rowCount
	s.textOffset = 0
	return ctx.Err()
}

func (s *columnarSource) readBlock(ctx context.Context, selection *Selection, values []float64, stride int) (Block, error) {
	rowCount, err := s.advance()
	if err != nil {
		return Block{}, err
	}
	rowCount = min(rowCount, len(values)/stride)
	block := selection.newBlock(rowCount)
	for i := range block.Lines {
		block.Lines[i] = s.rowCount + i + 2
	}
	if err := scratch.Touch(ctx, s.workerCount, values[:rowCount*stride]); err != nil {
		return Block{}, err
	}
	textCount := len(selection.TextColumns)
	tileCount := (len(selection.NumberColumns) + tileColumns - 1) / tileColumns
	err = parallel.For(ctx, s.workerCount, textCount+tileCount, func(_, task int) error {
		if task < textCount {
			return readTexts(s.pending[0], selection.TextColumns[task], s.rowOffset, block.Texts[task])
		}
		start := (task - textCount) * tileColumns
		indexes := selection.NumberColumns[start:min(start+tileColumns, len(selection.NumberColumns))]
		return s.transposeColumns(indexes, rowCount, values[start:], stride)
	})
	if err != nil && ctx.Err() == nil {
		return Block{}, disk.NewCorruptError(s.name, err)
	}
	s.rowOffset += rowCount
	s.rowCount += rowCount
	return block, err
}

// transposeColumns copies rowCount rows of at most tileColumns columns to values, with rows stride apart.
func (s *columnarSource) transposeColumns(indexes []int, rowCount int, values []float64, stride int) (err error) {
	defer mapped.Guard(&err)()
	cursors := make([]cursor, len(indexes))
	for k, index := range indexes {
		cursor, err := s.pending[0].openCursor(index, s.rowOffset)
		if err != nil {
			return err
		}
		defer cursor.close()
		cursors[k] = cursor
	}
	// The padding keeps the columns in different cache sets.
	tile := new([tileColumns][tileRows + 8]float64)
	for firstRow := 0; firstRow < rowCount; firstRow += tileRows {
		height := min(tileRows, rowCount-firstRow)
		for k, cursor := range cursors {
			if err := cursor.readNumbers(tile[k][:height]); err != nil {
				return err
			}
		}
		// Loads overlap their cache misses better than the stores below would.
		var sum float64
		for i := range height {
			row := values[(firstRow+i)*stride:][:len(cursors)]
			sum += row[0] + row[len(row)-1]
		}
		runtime.KeepAlive(sum)
		for i := range height {
			row := values[(firstRow+i)*stride:][:len(cursors)]
			if len(row) < tileColumns {
				for k := range row {
					row[k] = tile[k][i]
				}
				continue
			}
			for k := 0; k < tileColumns; k += 4 {
				row[k] = tile[k][i]
				row[k+1] = tile[k+1][i]
				row[k+2] = tile[k+2][i]
				row[k+3] = tile[k+3][i]
			}
		}
	}
	return nil
}

func (s *columnarSource) closeCursors() {
	for _, cursor := range s.cursors {
		cursor.close()
	}
	s.cursors = nil
}

func (s *columnarSource) close() {
	s.closeCursors()
	for _, batch := range s.pending {
		batch.close()
	}
	s.release()
}
