package netfile

import (
	"context"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sort"
	"unsafe"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/radix"
	"github.com/corank/corank/internal/scratch"
)

// EdgeBytes is the size of an edge while it is being sorted.
const EdgeBytes = int(unsafe.Sizeof(network.Edge{}))

const (
	edgeWords = EdgeBytes / 4

	// A bin of this many edges sorts within the processor's cache.
	binEdges = 16 << 10
	maxBins  = 2048
	// With this many samples per bin, almost no bin is twice the average.
	samplesPerBin = 24
)

// Collector accepts a network's edges in any order, for Write to sort. It is an
// external sample sort: the edges are partitioned into bins that each cover a
// range of the edge order, and a bin is sorted when it is written.
//
// A record is an Edge followed by its extra columns. After OmitRanks, constant columns
// are not stored, and the first two of the others occupy the rank fields.
type Collector struct {
	pool *scratch.Pool
	recordLayout
	// runs holds each worker's edges in short runs, so that partitioning can reuse their memory.
	runs [][]*scratch.Buckets[uint32]
	// buffers holds each worker's batch of records.
	buffers [][]uint32
}

const runWords = 512 << 10

func (c *Collector) appendRecords(worker int, records []uint32) error {
	runs := c.runs[worker]
	if len(runs) == 0 || runs[len(runs)-1].Len(0) >= runWords {
		runs = append(runs, scratch.NewBuckets[uint32](c.pool, 1))
		c.runs[worker] = runs
	}
	return runs[len(runs)-1].Append(0, records)
}

// NewCollector returns a collector in pool for workerCount concurrent workers, and edges with extra
// added columns.
func NewCollector(pool *scratch.Pool, workerCount, extra int) *Collector {
	c := &Collector{pool: pool, width: edgeWords + extra, runs: make([][]*scratch.Buckets[uint32], workerCount)}
	c.buffers = make([][]uint32, workerCount)
	for e := range extra {
		c.extraOffsets = append(c.extraOffsets, edgeWords+e)
	}
	return c
}

// OmitRanks reuses the rank fields for extra columns, in a network without ranks. The leading extra columns
// have the values of constants in every edge, and take no space. Call it before adding any edge.
func (c *Collector) OmitRanks(constants ...float32) {
	const firstRank = int(unsafe.Offsetof(network.Edge{}.RankAB) / 4)
	storedCount := len(c.extraOffsets) - len(constants)
	offsets := append([]int{firstRank, firstRank + 1}, c.extraOffsets...)
	c.recordLayout = recordLayout{edgeWords + max(0, storedCount-2), offsets[:storedCount], constants, true}
}

// Add adds edges, whose extra columns are in extra in row-major order. No pair may be added twice.
// Calls with different values of worker may be concurrent.
func (c *Collector) Add(worker int, edges []network.Edge, extra []float32) error {
	columns := len(c.constants) + len(c.extraOffsets)
	if columns == 0 {
		return c.appendRecords(worker, scratch.Cast[uint32](edges))
	}
	return c.addRecords(worker, len(edges), func(start int, records []uint32) {
		for i, word := start, 0; word < len(records); i, word = i+1, word+c.width {
			*getEdge(records, word) = edges[i]
			for e, offset := range c.extraOffsets {
				records[word+offset] = math.Float32bits(extra[i*columns+len(c.constants)+e])
			}
		}
	})
}

// AddBlock is Add for edges that are stored column by column. After OmitRanks it ignores the rank columns.
func (c *Collector) AddBlock(worker int, block *network.Block) error {
	columns := c.listColumns(block)
	return c.addRecords(worker, block.Len(), func(start int, records []uint32) {
		for offset, column := range columns {
			if column != nil {
				scatterColumn(records[offset:], c.width, column[start:][:len(records)/c.width])
			}
		}
	})
}

// addRecords adds count records in batches. fill sets the records of a batch, whose first has the index start.
func (c *Collector) addRecords(worker, count int, fill func(start int, records []uint32)) error {
	if c.buffers[worker] == nil {
		c.buffers[worker] = make([]uint32, transposeRows*c.width)
	}
	for start := 0; start < count; start += transposeRows {
		records := c.buffers[worker][:min(transposeRows, count-start)*c.width]
		fill(start, records)
		if err := c.appendRecords(worker, records); err != nil {
			return err
		}
	}
	return nil
}

// Len returns the number of edges.
func (c *Collector) Len() (count int64) {
	for _, run := range slices.Concat(c.runs...) {
		count += int64(run.Len(0) / c.width)
	}
	return count
}

// Reset deletes every edge.
func (c *Collector) Reset() {
	for _, run := range slices.Concat(c.runs...) {
		run.DropAll()
	}
	clear(c.runs)
}

// edgeBins holds the edges, partitioned into consecutive ranges of the edge order.
type edgeBins struct {
	keyEncoder
	recordLayout
	records     *scratch.Buckets[uint32]
	starts      []int64 // the position of each bin's first edge, followed by the edge count
	maxBinEdges int
}

// computeBinCount returns a power of two that gives bins of about binEdges edges, up to maxBins.
func computeBinCount(edges int64) int {
	return min(maxBins, 1<<bits.Len64(uint64(edges/binEdges)/2))
}

// partitionEdges moves all the edges into bins, and leaves the collector empty.
func (c *Collector) partitionEdges(ctx context.Context, scoring network.Scoring, workerCount int) (*edgeBins, error) {
	runs := slices.Concat(c.runs...)
	splitters, err := c.sampleSplitters(newKeyEncoder(scoring), runs)
	if err != nil {
		return nil, err
	}
	b := &edgeBins{
		keyEncoder: newKeyEncoder(scoring), recordLayout: c.recordLayout,
		records: scratch.NewBuckets[uint32](c.pool, len(splitters.keys)), starts: []int64{0},
	}
	var arena scratch.Arena
	defer arena.Free()
	workerCount = min(workerCount, len(runs))
	bucketWriters := make([]*scratch.BucketWriter[uint32], workerCount)
	buffers := make([][]uint32, workerCount)
	err = parallel.For(ctx, workerCount, len(runs), func(worker, i int) error {
		if bucketWriters[worker] == nil {
			bucketWriters[worker] = scratch.NewBucketWriter(&arena, b.records, c.width)
			buffers[worker] = make([]uint32, 512*c.width)
		}
		defer runs[i].DropAll()
		return runs[i].Scan(0, buffers[worker], func(records []uint32) error {
			b.distributeRecords(bucketWriters[worker], splitters, records)
			return bucketWriters[worker].Err()
		})
	})
	if err == nil {
		err = scratch.FlushAll(ctx, bucketWriters)
	}
	c.Reset()
	for bin := range b.records.Count() {
		count := b.records.Len(bin) / c.width
		b.starts = append(b.starts, b.starts[bin]+int64(count))
		b.maxBinEdges = max(b.maxBinEdges, count)
	}
	return b, err
}

// sampleSplitters returns splitters that divide a sample of the edges into equal bins.
func (c *Collector) sampleSplitters(k keyEncoder, runs []*scratch.Buckets[uint32]) (*splitters, error) {
	total := c.Len()
	binCount := computeBinCount(total)
	if binCount == 1 {
		return newSplitters(nil), nil
	}
	sample := make([]edgeKey, binCount*samplesPerBin)
	record := make([]uint32, edgeWords)
	random := rand.New(rand.NewPCG(1, 1))
	starts := make([]int64, len(runs)+1)
	for i, run := range runs {
		starts[i+1] = starts[i] + int64(run.Len(0)/c.width)
	}
	for i := range sample {
		edge := random.Int64N(total)
		run := sort.Search(len(runs), func(run int) bool { return starts[run+1] > edge })
		if err := runs[run].Read(0, int(edge-starts[run])*c.width, record); err != nil {
			return nil, err
		}
		sample[i] = k.encodeKey(getEdge(record, 0))
	}
	slices.SortFunc(sample, edgeKey.compare)
	keys := make([]edgeKey, binCount-1)
	for bin := range keys {
		keys[bin] = sample[(bin+1)*samplesPerBin]
	}
	return newSplitters(keys), nil
}

// distributeRecords appends each record to its bin.
func (b *edgeBins) distributeRecords(bucketWriter *scratch.BucketWriter[uint32], splitters *splitters, records []uint32) {
	var keys [splitterBatchSize]edgeKey
	var bins [splitterBatchSize]uint32
	for batch := range slices.Chunk(records, splitterBatchSize*b.width) {
		count := len(batch) / b.width
		for i := range count {
			edge := getEdge(batch, i*b.width)
			keys[i] = edgeKey{b.encodeQuality(edge), encodePair(edge)}
		}
		splitters.findBins(&bins, keys[:count])
		for i, bin := range bins[:count] {
			bucketWriter.AddRecord(int(bin), batch[i*b.width:][:b.width])
		}
	}
}

// binSorter holds one worker's buffers for sorting a bin.
type binSorter struct {
	*edgeBins
	buffer           []uint32
	keys, sortBuffer []uint64
}

func (b *edgeBins) newSorter(arena *scratch.Arena) *binSorter {
	return &binSorter{
		edgeBins:   b,
		buffer:     scratch.Make[uint32](arena, b.maxBinEdges*b.width),
		keys:       scratch.Make[uint64](arena, b.maxBinEdges),
		sortBuffer: scratch.Make[uint64](arena, b.maxBinEdges),
	}
}

// fillBlock fills block with the edges at positions [start, start+block.Len()) of the edge order.
// After OmitRanks it does not set the rank columns.
func (s *binSorter) fillBlock(block *network.Block, start int64) error {
	bin := sort.Search(len(s.starts), func(i int) bool { return s.starts[i] > start }) - 1
	for e, constant := range s.constants[:min(len(s.constants), len(block.Extra))] {
		for row := range block.Extra[e] {
			block.Extra[e][row] = constant
		}
	}
	columns := s.listColumns(block)
	for row := 0; row < block.Len(); bin++ {
		records := s.buffer[:s.records.Len(bin)]
		if err := s.records.Read(bin, 0, records); err != nil {
			return err
		}
		order := s.sortRecords(records)[start+int64(row)-s.starts[bin]:]
		for indexes := range slices.Chunk(order[:min(len(order), block.Len()-row)], transposeRows) {
			for offset, column := range columns {
				if column != nil {
					gatherColumn(column[row:], records[offset:], s.width, indexes)
				}
			}
			row += len(indexes)
		}
	}
	return nil
}

// sortRecords returns the indexes of records in edge order. Within a bin few bits of each field
// vary, so nearly all of those fit in one 64-bit radix key.
func (s *binSorter) sortRecords(records []uint32) []uint64 {
	keys := s.keys[:len(records)/s.width]
	if len(keys) == 0 {
		return nil
	}
	first := s.encodeKey(getEdge(records, 0))
	var varying edgeKey
	for i := range keys {
		edge := getEdge(records, i*s.width)
		keys[i] = s.encodeQuality(edge)
		varying.quality |= keys[i] ^ first.quality
		varying.pair |= encodePair(edge) ^ first.pair
	}
	indexBits := bits.Len(uint(len(keys)))
	freeBits := 64
	// Each field is reduced to its varying bits, and truncated if the key has too few free bits.
	allocateKeyField := func(varying uint64, shift int) (mask uint64, rotation int) {
		part := uint32(varying >> shift)
		top := bits.Len32(part)
		width := max(0, min(top-bits.TrailingZeros32(part), freeBits-indexBits))
		freeBits -= width
		return (1<<width - 1) << (shift + top - width), freeBits - (shift + top - width)
	}
	scoreMask, scoreRotation := allocateKeyField(varying.quality, 32)
	valueMask, valueRotation := allocateKeyField(varying.quality, 0)
	aMask, aRotation := allocateKeyField(varying.pair, 32)
	bMask, bRotation := allocateKeyField(varying.pair, 0)
	for i := range keys {
		key := edgeKey{keys[i], encodePair(getEdge(records, i*s.width))}
		keys[i] = bits.RotateLeft64(key.quality&scoreMask, scoreRotation) | bits.RotateLeft64(key.quality&valueMask, valueRotation) |
			bits.RotateLeft64(key.pair&aMask, aRotation) | bits.RotateLeft64(key.pair&bMask, bRotation) | uint64(i)
	}
	radix.Order(keys, s.sortBuffer, indexBits, func(i, j uint64) int {
		return s.compare(getEdge(records, int(i)*s.width), getEdge(records, int(j)*s.width))
	})
	return keys
}
