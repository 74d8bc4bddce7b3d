package matrix

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/format/tablefile"
	"github.com/corank/corank/internal/scratch"
)

// entryBucketCount is the number of buckets among which the entries of a matrix are partitioned.
const entryBucketCount = 256

// entry is one value of a matrix, by 0-based indexes.
type entry struct {
	gene, sample int32
	value        float64
}

// entrySource assembles the rows of a long table, whose genes and samples are known only at its end.
type entrySource struct {
	rowRange
	geneIDs, sampleNames []string
	// The entries of gene g are in bucket (g / genesPerBucket) mod entryBucketCount.
	entries    *scratch.Buckets[entry]
	entryCount int

	// The remaining fields are in use until finishEntries.
	arena                      scratch.Arena
	spreader                   *scratch.BucketWriter[entry]
	geneIndexes, sampleIndexes map[string]int32
}

// newEntrySource returns an empty source, whose scratch space r releases.
func (o opener) newEntrySource(ctx context.Context, r *Reader) *entrySource {
	pool := o.newPool(ctx, entryBucketCount)
	s := &entrySource{
		entries:       scratch.NewBuckets[entry](pool, entryBucketCount),
		geneIndexes:   map[string]int32{},
		sampleIndexes: map[string]int32{},
	}
	s.spreader = scratch.NewBucketWriter(&s.arena, s.entries, 1)
	r.closers = append(r.closers, pool.Close, s.arena.Free)
	return s
}

// addNamedEntry adds a value. Genes and samples are indexed in order of first appearance.
func (s *entrySource) addNamedEntry(geneID, sampleName string, value float64) error {
	internName := func(name string, indexes map[string]int32, names *[]string) int32 {
		index, exists := indexes[name]
		if !exists {
			index = int32(len(*names))
			*names = append(*names, strings.Clone(name))
			indexes[(*names)[index]] = index
		}
		return index
	}
	gene := internName(geneID, s.geneIndexes, &s.geneIDs)
	sample := internName(sampleName, s.sampleIndexes, &s.sampleNames)
	switch {
	case gene >= matrixspec.MaxGenes:
		return errTooManyGenes
	case sample >= matrixspec.MaxSamples:
		return fmt.Errorf("has more samples than the limit of %d", matrixspec.MaxSamples)
	}
	s.entryCount++
	s.spreader.AddRecord(int(gene)/genesPerBucket%entryBucketCount, []entry{{gene, sample, value}})
	return s.spreader.Err()
}

// finishEntries makes s the source of r.
func (s *entrySource) finishEntries(r *Reader) error {
	r.source = s
	r.Samples = s.sampleNames
	r.MaxGeneCount = len(s.geneIDs)
	s.geneIndexes = nil
	s.sampleIndexes = nil
	defer s.arena.Free()
	return s.spreader.Flush()
}

func (s *entrySource) readRows(ctx context.Context, window rowWindow) ([]string, error) {
	s.advance(min(window.countRows(), len(s.geneIDs)-s.end))
	clear(window.values[:(s.end-s.start)*window.stride])
	for i := range s.end - s.start {
		row := window.getRow(i)
		for sample := range row {
			row[sample] = math.NaN()
		}
	}
	storeEntries := func(entries []entry) error {
		for _, next := range entries {
			if int(next.gene) < s.start || int(next.gene) >= s.end {
				continue
			}
			value := &window.getRow(int(next.gene) - s.start)[next.sample]
			if math.Float64bits(*value) != math.Float64bits(math.NaN()) {
				return fmt.Errorf("gene %q has two entries for sample %q; remove one", s.geneIDs[next.gene], s.sampleNames[next.sample])
			}
			*value = next.value
		}
		return nil
	}
	buffer := make([]entry, 4096)
	first := s.start / genesPerBucket
	for bucket := first; bucket*genesPerBucket < s.end && bucket < first+entryBucketCount; bucket++ {
		if err := s.entries.Scan(bucket%entryBucketCount, buffer, storeEntries); err != nil {
			return nil, err
		}
	}
	return s.geneIDs[s.start:s.end], ctx.Err()
}

// genesPerBucket suits a table whose number of genes is not known in advance.
const genesPerBucket = 128

// pivotLongTable reads a table with a row for each gene and sample. A pair without a row is missing.
func (o opener) pivotLongTable(ctx context.Context, r *Reader, table *tablefile.Reader, long layout) error {
	const blockRows = 64 << 10
	s := o.newEntrySource(ctx, r)
	selection := &tablefile.Selection{TextColumns: []int{long.idColumn, long.sampleNameColumn}, NumberColumns: long.sampleColumns}
	values := make([]float64, blockRows)
	excludedCount := 0
	for {
		block, err := table.ReadBlock(ctx, selection, values, 1)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		for i, geneID := range block.Texts[0] {
			if isExcludedID(geneID) {
				excludedCount++
			} else if err := s.addNamedEntry(geneID, block.Texts[1][i], values[i]); err != nil {
				return err
			}
		}
	}
	o.Infof("%s: is a long table, with genes in %q, samples in %q and values in %q",
		r.Name(), table.Columns[long.idColumn].Name, table.Columns[long.sampleNameColumn].Name, long.sampleNames[0])
	if excludedCount > 0 {
		o.Warnf("%s: excluded %d summary rows or rows without a gene ID", r.Name(), excludedCount)
	}
	if absentCount := len(s.geneIDs)*len(s.sampleNames) - s.entryCount; absentCount > 0 {
		o.Warnf("%s: %d pairs of gene and sample have no row, so their values are missing", r.Name(), absentCount)
	}
	r.Unit = long.unit
	r.ids.sampleColumnHint = ""
	return s.finishEntries(r)
}
