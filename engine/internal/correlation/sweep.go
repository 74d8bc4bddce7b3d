package correlation

import (
	"cmp"
	"context"
	"slices"

	"github.com/corank/corank/engine/internal/selection"
	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

// sweep is one pass over rows × columns[firstColumn:]. If triangle is set, it covers only the
// pairs whose row precedes the column.
type sweep struct {
	selection.Sweep
	rows, columns []int32
	firstColumn   int
	triangle      bool
	// Thresholds apply to the columns, and rowThresholds to the rows. Either may be nil.
	rowThresholds []float64
	// area is the number of pairs in all parts of the request, for progress.
	area float64

	// screened, if set, replaces the screen. The sweep then omits the pairs of
	// rows[:skippedRows] with columns[:skippedColumns].
	screened                    *screenedRows
	skippedRows, skippedColumns int
	// products, if set, stores or supplies the products of the screen.
	products *productTable
}

// countPairs returns the number of pairs that job does not skip, among rowCount rows from
// firstRow and columnCount columns from firstColumn.
func (job *sweep) countPairs(firstRow, rowCount, firstColumn, columnCount int) int {
	skippedRowCount := min(rowCount, max(0, job.skippedRows-firstRow))
	skippedColumnCount := min(columnCount, max(0, job.skippedColumns-firstColumn))
	return rowCount*columnCount - skippedRowCount*skippedColumnCount
}

// task is one parallel task: a range of rows and a range of the panels of the column block.
type task struct{ row, rowCount, panel, panelCount int }

// Sweep implements selection.Source.
func (s *Source) Sweep(ctx context.Context, request selection.Sweep) error {
	if s.sparse != nil {
		return s.sparse.Sweep(ctx, request)
	}
	job := sweep{Sweep: request, rows: request.NeighborIndexes, columns: request.GeneIndexes, triangle: request.NeighborIndexes == nil}
	if s.missingValues != nil {
		// Sorting by missing count gives most tiles a narrow margin.
		byMissing := func(a, b int32) int {
			return s.missingValues.genes[a].missingCount - s.missingValues.genes[b].missingCount
		}
		job.rows = slices.SortedStableFunc(slices.Values(job.rows), byMissing)
		job.columns = slices.SortedStableFunc(slices.Values(job.columns), byMissing)
	}
	// A part is a range of the columns.
	part := cmp.Or(job.Part, checkpoint.All)
	from, to := part.ItemRange(len(job.columns))
	job.area = float64(len(job.rows)) * float64(len(job.columns))
	if job.triangle {
		from, to = part.ColumnRange(len(job.columns))
		job.area = float64(len(job.columns)) * float64(len(job.columns)) / 2
		job.rows = job.columns[:to]
		if !job.OneWay {
			job.rowThresholds = job.Thresholds
		}
	}
	job.firstColumn = from
	job.columns = job.columns[:to]
	if part.To == checkpoint.All.To {
		defer s.prescreen.free()
		if s.productCache.isReused() {
			defer s.productCache.free()
		}
	}
	sweeps := []sweep{job}
	if from < to && s.prescreen.covers(request) {
		sweeps = s.prescreen.listSweeps(job, s.productCache.rest)
	}
	return s.runSweeps(ctx, sweeps, job.area*part.Fraction())
}

// runSweeps runs sweeps, which cover about pairCount pairs. It holds one block of columns in
// memory at a time, and streams the rows past it.
func (s *Source) runSweeps(ctx context.Context, sweeps []sweep, pairCount float64) error {
	panelCount := 0
	for _, job := range sweeps {
		panelCount = max(panelCount, panelCountFor(len(job.columns)-job.firstColumn))
	}
	if panelCount == 0 {
		return nil
	}
	var arena scratch.Arena
	defer arena.Free()
	// Tiles are as tall as memory allows, provided that every worker gets several.
	height := s.tileHeight(max(48, int(pairCount/float64(8*s.Workers*tilePanels*kernel.PanelWidth))), true)
	workers := s.newTilers(&arena, height, true)
	availableBytes := s.Memory - s.prescreen.sizeBytes() - int64(s.Workers*height*s.streamedBytes(true))
	if s.streamedBytes(true) == 0 {
		availableBytes = min(availableBytes, max(columnBlockBytes, int64(s.panelBytes)))
	}
	blockCount := (panelCount-1)/max(1, int(availableBytes/int64(s.bytesPerPanel(true)))) + 1
	blockPanels := (panelCount + blockCount - 1) / blockCount
	columns := s.newColumnBlock(&arena, blockPanels, true)
	for _, job := range sweeps {
		for first := job.firstColumn; first < len(job.columns); first += blockPanels * kernel.PanelWidth {
			end := min(len(job.columns), first+blockPanels*kernel.PanelWidth)
			if err := columns.load(ctx, job.columns[first:end], job.Thresholds, workers); err != nil {
				return err
			}
			tasks := job.listTasks(first, len(columns.panels), height, s.Workers)
			err := parallel.For(ctx, s.Workers, len(tasks), func(worker, i int) error {
				return workers[worker].run(ctx, &job, columns, first, tasks[i])
			})
			if err != nil {
				return err
			}
		}
		job.products.markStored(job.firstColumn, len(job.columns))
	}
	return nil
}

// listTasks divides the pairs of job with a block of panelCount panels, which starts at
// firstColumn, into tasks of height rows. A task's rows are fetched once for all its tiles, so
// tasks are wide until the last few for each worker, which are one tile each.
func (job *sweep) listTasks(firstColumn, panelCount, height, workerCount int) (tasks []task) {
	const maxTaskTiles = 8
	findFirstPanel := func(row int) int {
		switch {
		case job.triangle:
			return min(panelCount, max(0, row-firstColumn)/kernel.PanelWidth)
		case row+height <= job.skippedRows:
			return min(panelCount, max(0, job.skippedColumns-firstColumn)/kernel.PanelWidth)
		}
		return 0
	}
	remainingPanels := 0
	for row := 0; row < len(job.rows); row += height {
		remainingPanels += panelCount - findFirstPanel(row)
	}
	for row := 0; row < len(job.rows); row += height {
		for panel := findFirstPanel(row); panel < panelCount; {
			tileCount := min(maxTaskTiles, max(1, remainingPanels/(2*workerCount*tilePanels)))
			taskPanels := min(tileCount*tilePanels, panelCount-panel)
			tasks = append(tasks, task{row, min(height, len(job.rows)-row), panel, taskPanels})
			panel += taskPanels
			remainingPanels -= taskPanels
		}
	}
	return tasks
}

// tileHeight returns the row count of a tile: a multiple of kernel.MicroTileRows, at most
// maxHeight, whose row buffers take at most a quarter of the memory left after one panel.
func (s *Source) tileHeight(maxHeight int, precise bool) int {
	height := min(maxHeight, tileRows)
	if streamed := s.streamedBytes(precise); streamed > 0 {
		height = min(height, int((s.Memory-s.prescreen.sizeBytes()-int64(s.bytesPerPanel(precise)))/4/int64(s.Workers*streamed)))
	}
	return max(1, height/kernel.MicroTileRows) * kernel.MicroTileRows
}
