package matrix

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/scratch"
)

// An entry is encoded as one word, from its lowest bit: the sample index, the low bits of the gene index,
// and the value if that is a small positive integer. Otherwise the value field is 0, and a second word
// holds the value as float64.
const (
	sampleBits    = 24
	lowGeneBits   = 14
	valueShift    = sampleBits + lowGeneBits
	maxShortValue = 1<<(64-valueShift) - 1
)

// entryBatch is encoded entries in the memory of one worker.
type entryBatch struct {
	// genes holds the gene index of each of words.
	genes []int32
	words []uint64
	valueSummary
}

// valueSummary describes the values that are not small positive integers, and the maximum of those that are.
type valueSummary struct {
	maxShortValue                     uint64
	hasMissing, hasNegative, hasReal  bool
	exceedsUint16, exceedsFloat32Bits bool
}

// addInteger is add for a value that is at most maxShortValue.
func (b *entryBatch) addInteger(gene, sample int, value uint64) {
	if value != 0 {
		b.genes = append(b.genes, int32(gene))
		b.words = append(b.words, uint64(sample)|uint64(gene%(1<<lowGeneBits))<<sampleBits|value<<valueShift)
		b.maxShortValue = max(b.maxShortValue, value)
	}
}

// add appends an entry by its 0-based indexes, unless value is 0. value is finite or NaN.
func (b *entryBatch) add(gene, sample int, value float64) {
	if value >= 0 && value <= maxShortValue && value == math.Trunc(value) {
		b.addInteger(gene, sample, uint64(value))
		return
	}
	b.genes = append(b.genes, int32(gene), int32(gene))
	b.words = append(b.words, uint64(sample)|uint64(gene%(1<<lowGeneBits))<<sampleBits, math.Float64bits(value))
	if math.IsNaN(value) {
		b.hasMissing = true
		return
	}
	b.hasNegative = b.hasNegative || value < 0
	b.hasReal = b.hasReal || value != math.Trunc(value)
	b.exceedsUint16 = true
	b.exceedsFloat32Bits = b.exceedsFloat32Bits || float64(float32(value)) != value
}

func (v *valueSummary) merge(other valueSummary) {
	v.maxShortValue = max(v.maxShortValue, other.maxShortValue)
	v.hasMissing = v.hasMissing || other.hasMissing
	v.hasNegative = v.hasNegative || other.hasNegative
	v.hasReal = v.hasReal || other.hasReal
	v.exceedsUint16 = v.exceedsUint16 || other.exceedsUint16
	v.exceedsFloat32Bits = v.exceedsFloat32Bits || other.exceedsFloat32Bits
}

func (v *valueSummary) selectValueType() matrixspec.ValueType {
	const maxExactFloat32 = 1 << 24
	switch {
	case v.exceedsFloat32Bits || v.maxShortValue > maxExactFloat32:
		return matrixspec.Float64Values
	case v.exceedsUint16 || v.maxShortValue > math.MaxUint16:
		return matrixspec.Float32Values
	}
	return matrixspec.Uint16Values
}

// entrySorter turns entries in any order into sparse rows, out of core. It partitions them into
// buckets of consecutive genes, and then applies a counting sort to as many genes as fit its buffer.
type entrySorter struct {
	resource.Limits
	valueSummary
	geneIDs, sampleNames []string
	// isExcluded marks the genes that the result omits.
	isExcluded []bool
	// entryCounts holds the number of entries of each gene.
	entryCounts []int
	// The entries of gene g are in bucket g >> bucketShift.
	bucketShift uint
	buckets     *scratch.Buckets[uint64]
	writer      *scratch.BucketWriter[uint64]

	arena    scratch.Arena
	buffer   SparseRow
	nextGene int
}

// newEntrySorter returns an empty sorter for the samples of r, whose scratch space r releases.
func (o opener) newEntrySorter(ctx context.Context, r *Reader, geneIDs []string, isExcluded []bool) (*entrySorter, error) {
	const maxPoolBytes = 128 << 20
	r.isSparse = true
	r.MaxGeneCount = len(geneIDs)
	if err := r.checkHeader(); err != nil {
		return nil, err
	}
	if len(geneIDs) == 0 {
		return nil, errNoGenes
	}
	pool := scratch.NewPool(ctx, o.TempDir, min(o.Memory/16, maxPoolBytes), entryBucketCount)
	s := &entrySorter{
		Limits: o.Limits, geneIDs: geneIDs, sampleNames: r.Samples, isExcluded: isExcluded,
		entryCounts: make([]int, len(geneIDs)),
		bucketShift: uint(bits.Len(uint((len(geneIDs) - 1) / entryBucketCount))),
		buckets:     scratch.NewBuckets[uint64](pool, entryBucketCount),
	}
	s.writer = scratch.NewBucketWriter(&s.arena, s.buckets, 1)
	r.closers = append(r.closers, pool.Close, s.arena.Free)
	return s, nil
}

// commitBatch adds the entries of batch, and empties it.
func (s *entrySorter) commitBatch(batch *entryBatch) error {
	for i := 0; i < len(batch.words); i++ {
		s.entryCounts[batch.genes[i]]++
		if batch.words[i]>>valueShift == 0 {
			i++
		}
	}
	s.merge(batch.valueSummary)
	err := s.writer.AddEach(batch.genes, s.bucketShift, batch.words)
	*batch = entryBatch{genes: batch.genes[:0], words: batch.words[:0]}
	return err
}

// finish makes s the source of r, and declares non-negative integers to be counts.
func (s *entrySorter) finish(r *Reader) error {
	const minBufferEntries = 1 << 20
	if err := s.writer.Flush(); err != nil {
		return err
	}
	s.arena.Free()
	totalCount := 0
	for gene, count := range s.entryCounts {
		if count > len(s.sampleNames) {
			return fmt.Errorf("gene %q has %d entries for %d samples, so some sample has two entries; remove one",
				s.geneIDs[gene], count, len(s.sampleNames))
		}
		totalCount += count
	}
	capacity := min(totalCount, max(minBufferEntries, totalCount/16), int(s.Memory/16/matrixspec.SparseEntryBytes))
	s.buffer = makeSparseRow(&s.arena, max(capacity, slices.Max(s.entryCounts)))
	r.source = &sparseSource{threads: s.Threads, produceRows: s.produceRows}
	r.isSparse = !s.hasMissing && isSparseEnough(int64(totalCount), len(s.geneIDs), len(s.sampleNames))
	r.isFinite = true
	r.ValueType = s.selectValueType()
	if !s.hasNegative && !s.hasReal {
		r.Unit = matrixspec.UnitCounts
	}
	return nil
}

// produceRows implements sparseSource.produceRows.
func (s *entrySorter) produceRows(ctx context.Context) (geneIDs []string, retained []SparseRow, err error) {
	for len(geneIDs) == 0 && s.nextGene < len(s.geneIDs) {
		firstGene := s.nextGene
		rows := s.allocateRows(firstGene)
		s.nextGene += len(rows)
		firstBucket := firstGene >> s.bucketShift
		bucketCount := (s.nextGene-1)>>s.bucketShift - firstBucket + 1
		bucketErrors := make([]error, bucketCount)
		err := parallel.For(ctx, s.Threads, bucketCount, func(_, i int) error {
			start := max(firstGene, (firstBucket+i)<<s.bucketShift)
			end := min(s.nextGene, (firstBucket+i+1)<<s.bucketShift)
			bucketErrors[i] = s.fillRows(start, rows[start-firstGene:end-firstGene])
			return nil
		})
		if err := cmp.Or(append(bucketErrors, err)...); err != nil {
			return nil, nil, err
		}
		for i, row := range rows {
			if !s.isExcluded[firstGene+i] {
				geneIDs = append(geneIDs, s.geneIDs[firstGene+i])
				retained = append(retained, row)
			}
		}
	}
	return geneIDs, retained, nil
}

// allocateRows divides s.buffer among the genes from firstGene on. It stops at the end of a bucket if it can.
func (s *entrySorter) allocateRows(firstGene int) (rows []SparseRow) {
	offset := 0
	for gene := firstGene; gene < len(s.geneIDs); gene++ {
		end := offset + s.entryCounts[gene]
		if end > len(s.buffer.Values) {
			if bucketStart := gene >> s.bucketShift << s.bucketShift; bucketStart > firstGene {
				return rows[:bucketStart-firstGene]
			}
			break
		}
		rows = append(rows, s.buffer.slice(offset, end))
		offset = end
	}
	return rows
}

// fillRows stores the entries of the genes from firstGene on in rows. Those genes share a bucket.
func (s *entrySorter) fillRows(firstGene int, rows []SparseRow) error {
	const scanWords = 8 << 10
	bucket := firstGene >> s.bucketShift
	cursors := make([]int32, len(rows))
	firstLowGene := uint64(firstGene % (1 << lowGeneBits))
	// pendingWord is the first word of an entry whose value follows, if isPending is set.
	var pendingWord uint64
	isPending := false
	err := s.buckets.Scan(bucket, make([]uint64, min(scanWords, s.buckets.Len(bucket))), func(words []uint64) error {
		for _, word := range words {
			value := float64(int64(word >> valueShift))
			if isPending {
				value = math.Float64frombits(word)
				word = pendingWord
				isPending = false
			} else if word>>valueShift == 0 {
				pendingWord = word
				isPending = true
				continue
			}
			if i := word>>sampleBits%(1<<lowGeneBits) - firstLowGene; i < uint64(len(rows)) {
				rows[i].SampleIndexes[cursors[i]] = int32(word % (1 << sampleBits))
				rows[i].Values[cursors[i]] = value
				cursors[i]++
			}
		}
		return nil
	})
	for i := 0; i < len(rows) && err == nil; i++ {
		if sample := sortRow(rows[i]); sample >= 0 {
			err = fmt.Errorf("gene %q has two entries for sample %q; remove one", s.geneIDs[firstGene+i], s.sampleNames[sample])
		}
	}
	return err
}

// sortRow orders row by sample index. It returns an index that occurs twice, or -1.
func sortRow(row SparseRow) (duplicate int32) {
	if !slices.IsSorted(row.SampleIndexes) {
		keys := make([]uint64, len(row.Values))
		for i, sample := range row.SampleIndexes {
			keys[i] = uint64(sample)<<32 | uint64(i)
		}
		slices.Sort(keys)
		values := slices.Clone(row.Values)
		for i, key := range keys {
			row.SampleIndexes[i] = int32(key >> 32)
			row.Values[i] = values[uint32(key)]
		}
	}
	for i := 1; i < len(row.SampleIndexes); i++ {
		if row.SampleIndexes[i] == row.SampleIndexes[i-1] {
			return row.SampleIndexes[i]
		}
	}
	return -1
}

// countEntryWorkers returns how many workers of workerBytes each may produce entries.
func (o opener) countEntryWorkers(workerBytes int64) int {
	// More workers would only wait for the serial commit.
	const maxWorkers = 12
	return max(1, min(o.Threads, maxWorkers, int(o.Memory/8/workerBytes)))
}

// findOtherFeatures marks the features whose element of featureTypes is neither empty nor gene
// expression, such as antibodies and peaks, and logs them. It marks none if that would leave no gene.
func (o opener) findOtherFeatures(r *Reader, geneIDs, featureTypes []string) (isExcluded []bool) {
	isExcluded = make([]bool, len(geneIDs))
	var otherIDs, otherTypes []string
	for i, featureType := range featureTypes {
		if featureType != "" && featureType != geneFeatureType {
			isExcluded[i] = true
			otherIDs = append(otherIDs, geneIDs[i])
			otherTypes = append(otherTypes, featureType)
		}
	}
	if !slices.Contains(featureTypes, geneFeatureType) {
		return make([]bool, len(geneIDs))
	}
	if len(otherIDs) > 0 {
		slices.Sort(otherTypes)
		o.Infof("%s: excluded %d features of the types %s, which are not gene expression: %s",
			r.Name(), len(otherIDs), formatNames(slices.Compact(otherTypes)), formatNames(otherIDs))
	}
	return isExcluded
}

// geneFeatureType is Cell Ranger's feature type of a gene.
const geneFeatureType = "Gene Expression"
