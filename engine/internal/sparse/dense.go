package sparse

const (
	// panelWidth is the number of columns in a panel: eight AVX2 registers of float64.
	panelWidth = 32
	// panelSamples is the number of samples in a panel, which then fits the L2 cache.
	panelSamples = 1024
	// denseTileWidth is the number of columns for which a segment of a row is fetched once.
	denseTileWidth = 8 * panelWidth
)

// panel is panelSamples consecutive samples of panelWidth columns, including their zeros.
type panel [panelSamples][panelWidth]float64

// denseColumns is a columnBlock that expands its columns into panels on demand. Its cost is
// proportional to the number of non-zero values of the rows.
type denseColumns struct {
	columns     []Row
	sampleCount int
	kernels     kernels
}

func (*denseColumns) tileWidth() int { return denseTileWidth }

func (d *denseColumns) multiply(buffers *workerBuffers, products []float64, rows []Row, firstColumn int) {
	columns := append(buffers.cursors[:0], d.columns[firstColumn:min(len(d.columns), firstColumn+denseTileWidth)]...)
	buffers.cursors = columns
	startCounts := make([]int32, len(rows))
	counts := make([]int32, len(rows))
	for endSample := panelSamples; endSample-panelSamples < d.sampleCount; endSample += panelSamples {
		copy(startCounts, counts)
		for first := 0; first < len(columns); first += panelWidth {
			buffers.panel.fill(columns[first:min(len(columns), first+panelWidth)], endSample)
			copy(counts, startCounts)
			d.kernels.multiplyPanel(products[first:], rows, counts, buffers.panel, endSample)
		}
	}
}

// fill sets p to the values of columns before endSample, and removes those values from columns.
func (p *panel) fill(columns []Row, endSample int) {
	clear(p[:])
	for c, column := range columns {
		count := 0
		for ; count < len(column.Values) && int(column.SampleIndexes[count]) < endSample; count++ {
			p[uint32(column.SampleIndexes[count])%panelSamples][c] = column.Values[count]
		}
		_, columns[c] = column.split(count)
	}
}
