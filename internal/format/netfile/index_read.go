package netfile

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
	"math/bits"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/mapped"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/scratch"
)

// IndexCells holds the index cells of a range of genes in one row group. The zero value is ready for
// ReadCells, which reuses its memory.
type IndexCells struct {
	network         *Network
	firstGene       int32
	offsets         []uint32
	data            []byte
	selectedOffsets []int32
	// offsetBuffer holds the cell offsets of the row group bufferedGroup, from the gene firstBufferedGene.
	offsetBuffer      []uint32
	bufferedGroup     int
	firstBufferedGene int32
}

// offsetReadAhead is the minimum number of genes whose cell offsets are read together. It saves
// one of the two reads for each gene, if the genes are requested in ascending order.
const offsetReadAhead = 256

// loadOffsets sets c.offsets to the cell bounds of the genes [from, to) in the row group at index group.
func (n *Network) loadOffsets(group int, from, to int32, c *IndexCells) error {
	isBuffered := c.network == n && c.bufferedGroup == group &&
		from >= c.firstBufferedGene && int(to-c.firstBufferedGene) < len(c.offsetBuffer)
	if !isBuffered {
		c.network = nil // The buffer is invalid until the read succeeds.
		c.bufferedGroup = group
		c.firstBufferedGene = from
		c.offsetBuffer = resizeSlice(c.offsetBuffer, max(int(to-from), min(offsetReadAhead, len(n.Genes)-int(from)))+1)
		if err := n.readIndex(scratch.Cast[byte](c.offsetBuffer), n.Groups[group].IndexOffset+4*int64(from)); err != nil {
			return err
		}
		c.network = n
	}
	c.firstGene = from
	c.offsets = c.offsetBuffer[from-c.firstBufferedGene : to-c.firstBufferedGene+1]
	return nil
}

// ReadCells reads into c the edges of the genes [from, to) in the row group at index group, and
// verifies their checksums.
func (n *Network) ReadCells(group int, from, to int32, c *IndexCells) error {
	err := n.loadCells(group, from, to, c)
	for gene := from; gene < to && err == nil; gene++ {
		err = c.verifyCell(gene)
	}
	return err
}

// ReadNearbyCells is ReadCells for the longest prefix of genes that one read serves efficiently: each
// of its genes is a short distance after the previous one. It returns that prefix. genes must not be empty.
func (n *Network) ReadNearbyCells(group int, genes []int32, c *IndexCells) (loadedGenes []int32, err error) {
	const maxSkippedBytes = 4 << 10 // Copying this many costs about as much as a system call.
	meanCellBytes := 2*n.Groups[group].Edges*n.layout.entryBytes/len(n.Genes) + 2*checksumBytes
	maxGap := int32(maxSkippedBytes/meanCellBytes + 1)
	count := 1
	for count < len(genes) && genes[count] > genes[count-1] && genes[count]-genes[count-1] <= maxGap {
		count++
	}
	err = n.loadCells(group, genes[0], genes[count-1]+1, c)
	for i := 0; i < count && err == nil; i++ {
		err = c.verifyCell(genes[i])
	}
	return genes[:count], err
}

// loadCells is ReadCells without verifying any cell.
func (n *Network) loadCells(group int, from, to int32, c *IndexCells) error {
	if err := n.loadOffsets(group, from, to, c); err != nil {
		return disk.NewCorruptError(n.index.Name(), err)
	}
	start := c.offsets[0]
	size := int(c.offsets[to-from]) - int(start)
	if size < 0 || size > 2*n.Groups[group].Edges*n.layout.entryBytes+int(to-from)*checksumBytes {
		return disk.NewCorruptError(n.index.Name(), invalidOffsetCause)
	}
	c.data = resizeSlice(c.data, size)
	if err := n.readIndex(c.data, n.Groups[group].IndexOffset+computeOffsetsBytes(len(n.Genes))+int64(start)); err != nil {
		return disk.NewCorruptError(n.index.Name(), err)
	}
	return nil
}

const invalidOffsetCause = "a cell offset is invalid"

// verifyCell checks the bounds and the checksum of the loaded cell of gene.
func (c *IndexCells) verifyCell(gene int32) error {
	n := c.network
	start := int(c.offsets[gene-c.firstGene]) - int(c.offsets[0])
	end := int(c.offsets[gene-c.firstGene+1]) - int(c.offsets[0]) - checksumBytes
	if start < 0 || end < start || end+checksumBytes > len(c.data) || uint32(end-start)%uint32(n.layout.entryBytes) != 0 {
		return disk.NewCorruptError(n.index.Name(), invalidOffsetCause)
	}
	if binary.LittleEndian.Uint32(c.data[end:]) != computeCellChecksum(int(gene), c.data[start:end]) {
		return disk.NewCorruptError(n.index.Name(), "the edges of "+n.Genes[gene]+" fail their checksum")
	}
	return nil
}

// readIndex fills buffer from offset. For ranges of the size of cells a plain
// read is faster than a mapped window, as BenchmarkChecksumRange in package mapped shows.
func (n *Network) readIndex(buffer []byte, offset int64) error {
	_, err := n.index.ReadAt(buffer, offset)
	if errors.Is(err, io.EOF) {
		return mapped.ErrTruncated // Open has checked the size.
	}
	return err
}

func (c *IndexCells) getEntries(gene int32) []byte {
	bounds := c.offsets[gene-c.firstGene:]
	return c.data[bounds[0]-c.offsets[0] : bounds[1]-c.offsets[0]-checksumBytes]
}

// Append appends to edges, in edge order, the edges from gene to neighbors of index minNeighbor or
// higher.
func (c *IndexCells) Append(edges []network.Edge, gene, minNeighbor int32) []network.Edge {
	entries := c.getEntries(gene)
	return c.network.layout.appendEntries(edges, gene, entries, c.selectEntries(entries, minNeighbor))
}

// AppendMembers is Append for only those neighbors whose element of isMember is true.
func (c *IndexCells) AppendMembers(edges []network.Edge, gene, minNeighbor int32, isMember []bool) []network.Edge {
	entries := c.getEntries(gene)
	offsets := c.selectEntries(entries, minNeighbor)
	mask := c.network.layout.getIntMask()
	count := 0
	for _, offset := range offsets {
		offsets[count] = offset
		count += numeric.BoolToInt(isMember[binary.LittleEndian.Uint32(entries[offset:])&mask])
	}
	return c.network.layout.appendEntries(edges, gene, entries, offsets[:count])
}

// selectEntries returns the offsets of those entries whose neighbor is minNeighbor or higher. That
// comparison is unpredictable, so it is computed without a branch. The result is valid until the next call.
func (c *IndexCells) selectEntries(entries []byte, minNeighbor int32) []int32 {
	const minEntryBytes = 6
	entryBytes := c.network.layout.entryBytes
	mask := c.network.layout.getIntMask()
	c.selectedOffsets = resizeSlice(c.selectedOffsets, len(entries)/minEntryBytes)
	offsets := c.selectedOffsets
	count := 0
	for offset := 0; offset+4 <= len(entries); offset += entryBytes {
		offsets[count] = int32(offset)
		count += int(uint32(minNeighbor-1-int32(binary.LittleEndian.Uint32(entries[offset:offset+4])&mask)) >> 31)
	}
	return offsets[:count]
}

// appendEntries appends to edges the entries at offsets in the cell of gene.
func (l *entryLayout) appendEntries(edges []network.Edge, gene int32, entries []byte, offsets []int32) []network.Edge {
	start := len(edges)
	edges = slices.Grow(edges, len(offsets))[:start+len(offsets)]
	decoded := edges[start:][:len(offsets)]
	if l.intBytes != 2 || l.scoring.Name != network.HRR {
		for i, offset := range offsets {
			l.decodeEntry(&decoded[i], gene, entries[offset:])
		}
		return edges
	}
	// This is decodeEntry for the default kind of network, whose constant offsets make it three times as fast.
	for i, offset := range offsets {
		entry := (*[10]byte)(entries[offset:])
		neighbor := int32(binary.LittleEndian.Uint16(entry[0:]))
		ranks := binary.LittleEndian.Uint32(entry[2:])
		if gene > neighbor {
			ranks = bits.RotateLeft32(ranks, 16)
		}
		edge := &decoded[i]
		edge.A = min(gene, neighbor)
		edge.B = max(gene, neighbor)
		edge.RankAB = int32(ranks & math.MaxUint16)
		edge.RankBA = int32(ranks >> 16)
		edge.Value = math.Float32frombits(binary.LittleEndian.Uint32(entry[6:]))
		edge.Score = float32(int32(max(ranks&math.MaxUint16, ranks>>16)))
	}
	return edges
}
