package sparse

import (
	"slices"
)

const (
	// TileRows is the most efficient length of the genes argument of Tile.
	TileRows = 4 * panelWidth
	// maxTileNeighbors is the number of neighbors that Tile multiplies at a time.
	maxTileNeighbors = 512
)

// exactBuffers holds one worker's buffers for Exact and Tile.
type exactBuffers struct {
	workerBuffers
	// storage holds the values of genes and of neighbors, if the matrix is not resident. rows lists them.
	storage [2]Row
	rows    [2][]Row
	// expanded has a value for each sample. All are 0 between calls.
	expanded []float64
}

// getStorageEntries returns the capacity of each element of exactBuffers.storage.
func getStorageEntries(sampleCount int) int { return max(sampleCount, 64<<10) }

// getExactBytes returns the maximum size of exactBuffers.
func getExactBytes(sampleCount int) int64 {
	const fixedValues = maxTileNeighbors*denseTileWidth + panelWidth*panelSamples
	return int64(2*EntryBytes*getStorageEntries(sampleCount) + 8*(sampleCount+fixedValues))
}

// readRows returns the rows of the longest prefix of genes that fits buffers.storage[slot]. They are
// valid until the next call with that slot.
func (s *Source) readRows(buffers *exactBuffers, slot int, genes []int32) ([]Row, error) {
	free := buffers.storage[slot]
	if !s.matrix.IsResident() {
		capacity := getStorageEntries(s.matrix.SampleCount())
		if free.Values == nil {
			free = Row{make([]int32, capacity), make([]float64, capacity)}
			buffers.storage[slot] = free
		}
		genes = s.takeEntries(genes, int64(capacity))
	}
	rows := buffers.rows[slot][:0]
	for _, gene := range genes {
		var buffer Row
		if !s.matrix.IsResident() {
			buffer, free = free.split(s.matrix.NonZeroCount(gene))
		}
		row, err := s.matrix.ReadRow(gene, buffer)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	buffers.rows[slot] = rows
	return rows, nil
}

// Exact implements selection.Source.
func (s *Source) Exact(worker int, gene int32, neighbors []int32, out []float64) error {
	buffers := &s.exactBuffers[worker]
	own, err := s.readRows(buffers, 0, []int32{gene})
	if err != nil {
		return err
	}
	if buffers.expanded == nil {
		buffers.expanded = make([]float64, s.matrix.SampleCount())
	}
	expanded := buffers.expanded
	for i, sample := range own[0].SampleIndexes {
		expanded[sample] = own[0].Values[i]
	}
	defer func() {
		for _, sample := range own[0].SampleIndexes {
			expanded[sample] = 0
		}
	}()
	for done := 0; done < len(neighbors); {
		rows, err := s.readRows(buffers, 1, neighbors[done:min(len(neighbors), done+maxTileNeighbors)])
		if err != nil {
			return err
		}
		for _, row := range rows {
			var product float64
			for i, sample := range row.SampleIndexes {
				product += float64(expanded[sample] * row.Values[i])
			}
			out[done] = clamp(correlate(product, &s.projections[gene], &s.projections[neighbors[done]]))
			done++
		}
	}
	return nil
}

// Tile writes the correlation of genes[r] with neighbors[c] to out[r*len(neighbors)+c].
func (s *Source) Tile(worker int, genes, neighbors []int32, out []float64) error {
	// For fewer genes, most of a panel would be padding.
	const minPanelGenes = 4
	buffers := &s.exactBuffers[worker]
	for len(genes) >= minPanelGenes {
		columns, err := s.readRows(buffers, 0, genes[:min(len(genes), denseTileWidth)])
		if err != nil {
			return err
		}
		if err := s.correlatePanels(buffers, genes[:len(columns)], columns, neighbors, out); err != nil {
			return err
		}
		genes = genes[len(columns):]
		out = out[len(columns)*len(neighbors):]
	}
	for r, gene := range genes {
		if err := s.Exact(worker, gene, neighbors, out[r*len(neighbors):]); err != nil {
			return err
		}
	}
	return nil
}

// correlatePanels is Tile for at most denseTileWidth genes, whose rows are columns.
func (s *Source) correlatePanels(buffers *exactBuffers, genes []int32, columns []Row, neighbors []int32, out []float64) error {
	if buffers.panel == nil {
		buffers.panel = new(panel)
	}
	block := denseColumns{columns, s.matrix.SampleCount(), s.kernels}
	for done := 0; done < len(neighbors); {
		rows, err := s.readRows(buffers, 1, neighbors[done:min(len(neighbors), done+maxTileNeighbors)])
		if err != nil {
			return err
		}
		buffers.products = slices.Grow(buffers.products[:0], len(rows)*denseTileWidth)[:len(rows)*denseTileWidth]
		clear(buffers.products)
		block.multiply(&buffers.workerBuffers, buffers.products, rows, 0)
		for c, gene := range genes {
			for r, neighbor := range neighbors[done:][:len(rows)] {
				product := buffers.products[r*denseTileWidth+c]
				out[c*len(neighbors)+done+r] = clamp(correlate(product, &s.projections[gene], &s.projections[neighbor]))
			}
		}
		done += len(rows)
	}
	return nil
}
