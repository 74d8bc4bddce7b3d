package join

import (
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
)

// Reader reads the edges of one source gene by gene, with the gene indexes of the universe.
type Reader struct {
	*Source
	loadGenes   func(start, end int32) error
	appendEdges func(edges []network.Edge, gene, minNeighbor int32) []network.Edge
	// pendingGenes are the source's own indexes of the genes still to be read. The first loadedCount are in memory.
	pendingGenes []int32
	loadedCount  int
}

// NewReaders returns a reader of each source, for use by one goroutine.
func (u *Universe) NewReaders() []Reader {
	readers := make([]Reader, len(u.Sources))
	for i := range readers {
		readers[i].Source = &u.Sources[i]
		readers[i].loadGenes, readers[i].appendEdges = u.Sources[i].NewIndexScanner()
	}
	return readers
}

// Start positions the reader at the genes [start, end) of the universe.
func (r *Reader) Start(start, end int32) {
	r.pendingGenes = r.getGenesInRange(start, end)
	r.loadedCount = 0
}

// loadNextRun loads the leading run of consecutive indexes in r.pendingGenes.
func (r *Reader) loadNextRun() error {
	first := r.pendingGenes[0]
	r.loadedCount = 1
	for r.loadedCount < len(r.pendingGenes) && r.pendingGenes[r.loadedCount] == first+int32(r.loadedCount) {
		r.loadedCount++
	}
	return r.loadGenes(first, first+int32(r.loadedCount))
}

// AppendHigher appends to edges, best first, the edges from gene to its neighbors of higher
// index. Calls must have ascending genes. Renamed genes may repeat a pair. The ranks are undefined.
func (r *Reader) AppendHigher(edges []network.Edge, gene int32) ([]network.Edge, error) {
	mergedCount := 0
	for len(r.pendingGenes) > 0 && r.UniverseIndexes[r.pendingGenes[0]] == gene {
		if r.loadedCount == 0 {
			if err := r.loadNextRun(); err != nil {
				return nil, err
			}
		}
		sourceGene := r.pendingGenes[0]
		minNeighbor := int32(0)
		if r.preservesOrder {
			minNeighbor = sourceGene + 1
		}
		end := len(edges)
		edges = r.appendEdges(edges, sourceGene, minNeighbor)
		if !r.hasUniverseIndexes {
			edges = edges[:end+r.convertIndexes(edges[end:], sourceGene)]
		}
		r.pendingGenes = r.pendingGenes[1:]
		r.loadedCount--
		mergedCount++
	}
	if mergedCount > 1 {
		netfile.SortEdges(r.Scoring, edges)
	}
	return edges, nil
}

// convertIndexes gives edges, which are those of sourceGene, the indexes of the universe. It moves
// those to a neighbor of higher index to the front, and returns their number.
func (r *Reader) convertIndexes(edges []network.Edge, sourceGene int32) (retainedCount int) {
	gene := r.UniverseIndexes[sourceGene]
	for i := range edges {
		edge := &edges[i]
		if neighbor := r.UniverseIndexes[edge.A^edge.B^sourceGene]; neighbor > gene {
			retained := &edges[retainedCount]
			retained.A = gene
			retained.B = neighbor
			retained.Value = edge.Value
			retained.Score = edge.Score
			retainedCount++
		}
	}
	return retainedCount
}
