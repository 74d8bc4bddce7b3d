package netfile

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/apache/arrow/go/v15/arrow/array"
	"github.com/apache/arrow/go/v15/arrow/memory"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/scratch"
)

// The index is an Arrow file with a batch for each row group, and in each
// batch a binary cell for every gene:
//
//	cell  = entry... checksum              the gene's edges, in edge order
//	entry = neighbor [rank reverse] value [score]
//
// Building a batch needs only its own row group, so it costs no second sort.
// Integers take two bytes in a network of fewer than 65,536 genes, else four.
var indexSchema = arrow.NewSchema([]arrow.Field{{Name: "edges", Type: arrow.BinaryTypes.Binary}}, nil)

const checksumBytes = 4

// entryLayout holds the sizes and offsets, in bytes, of the fields of an index entry.
type entryLayout struct {
	scoring                           network.Scoring
	isRanked, storesScore             bool
	intBytes, valueOffset, entryBytes int
}

func newEntryLayout(scoring network.Scoring, genes int) entryLayout {
	l := entryLayout{scoring: scoring, isRanked: scoring.IsRanked(), storesScore: !isDerived(scoring), intBytes: 4}
	if genes <= math.MaxUint16 {
		l.intBytes = 2
	}
	l.valueOffset = l.intBytes
	if l.isRanked {
		l.valueOffset = 3 * l.intBytes
	}
	l.entryBytes = l.valueOffset + 4
	if l.storesScore {
		l.entryBytes += 4
	}
	return l
}

func putUint32(offset []byte, word uint32) { binary.LittleEndian.PutUint32(offset, word) }

// putEntries writes each edge at the cursors of both its genes, and advances them. It takes the offsets
// of a batch of edges first, so that the cache misses of the entries overlap.
func (l *entryLayout) putEntries(data []byte, cursors []int32, block *network.Block) {
	const batchSize = 256
	var offsetsA, offsetsB [batchSize]int32
	for first := 0; first < block.Len(); first += batchSize {
		end := min(first+batchSize, block.Len())
		takeOffsets(offsetsA[:], offsetsB[:], cursors, block.A[first:end], block.B[first:end], int32(l.entryBytes))
		values, scores := block.Value[first:], block.Score[first:]
		l.putFields(data, offsetsA[:end-first], block.B[first:], block.RankAB[first:], block.RankBA[first:], values, scores)
		l.putFields(data, offsetsB[:end-first], block.A[first:], block.RankBA[first:], block.RankAB[first:], values, scores)
	}
}

// takeOffsets writes the cursors of both genes of each edge to offsetsA and offsetsB, and advances them by entryBytes.
func takeOffsets(offsetsA, offsetsB, cursors, genesA, genesB []int32, entryBytes int32) {
	for i, a := range genesA {
		b := genesB[i]
		offsetA, offsetB := cursors[a], cursors[b]
		cursors[a], cursors[b] = offsetA+entryBytes, offsetB+entryBytes
		offsetsA[i], offsetsB[i] = offsetA, offsetB
	}
}

// putFields writes an entry at each of offsets, from the elements of the other slices at the same index.
func (l *entryLayout) putFields(data []byte, offsets, neighbors, ranks, reverseRanks []int32, values, scores []float32) {
	count := len(offsets)
	neighbors, ranks, reverseRanks, values = neighbors[:count], ranks[:count], reverseRanks[:count], values[:count]
	switch {
	case l.isRanked && l.intBytes == 2:
		for i, offset := range offsets {
			entry := (*[10]byte)(data[offset:])
			binary.LittleEndian.PutUint64(
				entry[:],
				uint64(uint16(neighbors[i]))|uint64(uint16(ranks[i]))<<16|uint64(uint16(reverseRanks[i]))<<32,
			)
			putUint32(entry[6:], math.Float32bits(values[i]))
		}
	case l.storesScore && l.intBytes == 2:
		scores = scores[:count]
		for i, offset := range offsets {
			entry := (*[10]byte)(data[offset:])
			binary.LittleEndian.PutUint16(entry[:], uint16(neighbors[i]))
			binary.LittleEndian.PutUint64(entry[2:], uint64(math.Float32bits(values[i]))|uint64(math.Float32bits(scores[i]))<<32)
		}
	default:
		// Fields are written in ascending offset order, so a 4-byte store may overrun a 2-byte field.
		for i, offset := range offsets {
			entry := data[offset:]
			putUint32(entry, uint32(neighbors[i]))
			if l.isRanked {
				putUint32(entry[4:], uint32(ranks[i]))
				putUint32(entry[8:], uint32(reverseRanks[i]))
			}
			putUint32(entry[l.valueOffset:], math.Float32bits(values[i]))
			if l.storesScore {
				putUint32(entry[l.valueOffset+4:], math.Float32bits(scores[i]))
			}
		}
	}
}

func (l *entryLayout) getIntMask() uint32 { return uint32(1)<<(8*l.intBytes) - 1 }

// decodeEntry sets e from an entry in the cell of gene.
func (l *entryLayout) decodeEntry(e *network.Edge, gene int32, entry []byte) {
	word := func(offset int) uint32 { return binary.LittleEndian.Uint32(entry[offset:]) }
	mask := l.getIntMask()
	neighbor := int32(word(0) & mask)
	rank := int32(network.NoRank)
	reverseRank := int32(network.NoRank)
	e.Value = math.Float32frombits(word(l.valueOffset))
	switch {
	case l.isRanked:
		rank = int32(word(l.intBytes) & mask)
		reverseRank = int32(word(2*l.intBytes) & mask)
		e.Score = ComputeRankScore(l.scoring, rank, reverseRank)
	case l.storesScore:
		e.Score = math.Float32frombits(word(l.valueOffset + 4))
	default:
		e.Score = GetSortKey(l.scoring, e.Value)
	}
	if gene > neighbor {
		gene, neighbor, rank, reverseRank = neighbor, gene, reverseRank, rank
	}
	e.A = gene
	e.B = neighbor
	e.RankAB = rank
	e.RankBA = reverseRank
}

// computeCellChecksum is seeded with gene, so that a corrupt offset cannot substitute the cell of
// another gene.
func computeCellChecksum(gene int, entries []byte) uint32 {
	return disk.Checksum(^uint32(gene), entries)
}

// indexBatch holds one worker's buffers for a batch of the index.
type indexBatch struct {
	layout           entryLayout
	degrees, offsets []int32
	data             []byte
}

func newIndexBatch(arena *scratch.Arena, layout entryLayout, genes, edges int) *indexBatch {
	data := scratch.Make[byte](arena, 2*edges*layout.entryBytes+genes*checksumBytes)
	return &indexBatch{layout, scratch.Make[int32](arena, genes), scratch.Make[int32](arena, genes+1), data}
}

// indexBlock fills the batch with the edges of block, by a counting sort on the gene.
func (x *indexBatch) indexBlock(block *network.Block) {
	size := int32(x.layout.entryBytes)
	clear(x.degrees)
	for i, a := range block.A {
		x.degrees[a]++
		x.degrees[block.B[i]]++
	}
	// Each gene's cursor starts at its cell, and ends as the next cell's offset.
	cursors := x.offsets[1:]
	end := int32(0)
	for gene, degree := range x.degrees {
		cursors[gene] = end
		end = end + degree*size + checksumBytes
	}
	data := x.data[:end]
	x.layout.putEntries(data, cursors, block)
	for gene, offset := range cursors {
		binary.LittleEndian.PutUint32(data[offset:], computeCellChecksum(gene, data[x.offsets[gene]:offset]))
		cursors[gene] += checksumBytes
	}
	x.data = data
}

func (x *indexBatch) toRecord() arrow.Record {
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(scratch.Cast[byte](x.offsets)), memory.NewBufferBytes(x.data)}
	cells := array.MakeFromData(array.NewData(arrow.BinaryTypes.Binary, len(x.degrees), buffers, nil, 0, 0))
	return array.NewRecord(indexSchema, []arrow.Array{cells}, int64(len(x.degrees)))
}

// computeOffsetsBytes returns the size of a batch's offsets buffer. The body of a batch is that
// buffer and then the cells, each padded to 8 bytes.
func computeOffsetsBytes(genes int) int64 { return int64(scratch.RoundUp(4*(genes+1), 8)) }

func (x *indexBatch) computeBodyBytes() int64 {
	return computeOffsetsBytes(len(x.degrees)) + int64(scratch.RoundUp(len(x.data), 8))
}
