package matrix

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
	"gonum.org/v1/gonum/floats"
)

// part is one file of a join.
type part struct {
	input
	Header
	rows      bufferedRows
	geneCount int
	// firstSample is the index in the join of the first sample.
	firstSample   int
	hasLocalNames bool
	valueType     matrixspec.ValueType
	// isPerBase is set if the buffered values were divided by the gene's length in this file.
	isPerBase bool
}

// joinedSource yields the rows of several buffered matrices, side by side.
type joinedSource struct {
	rowRange
	parts  []part
	labels annotation.GeneLabels
	// genes is the union of the genes of all parts, and retained indexes those in the result.
	genes    []joinedGene
	retained []int32
	// rowIndexes holds, in the bucket of each part, its row for each gene known when it was loaded, or -1.
	rowIndexes *scratch.Buckets[int32]
	threads    int
}

type joinedGene struct {
	id string
	// partCount counts the parts that have the gene, and lengthCount those that contributed to lengthSum.
	partCount, lengthCount int32
	lengthSum              float64
}

// computeMeanLength returns NaN if no part has a length for the gene.
func (g joinedGene) computeMeanLength() float64 {
	if g.lengthCount == 0 {
		return math.NaN()
	}
	return g.lengthSum / float64(g.lengthCount)
}

// loadedPart is the state of a worker between reading a file and committing it in order.
type loadedPart struct {
	geneIDs, messages []string
	lengths           []float64
	err               error
}

func (o opener) joinFiles(ctx context.Context, inputs []input) (*Reader, error) {
	pool := o.newPool(ctx, 2*len(inputs))
	s := &joinedSource{parts: make([]part, len(inputs)), rowIndexes: scratch.NewBuckets[int32](pool, len(inputs)), threads: o.Threads}
	r := &Reader{source: s, threads: s.threads, isFinite: true, closers: []func(){pool.Close}}
	if inputs[0].argument == inputs[len(inputs)-1].argument {
		r.Path = inputs[0].argument
	} else {
		r.name = fmt.Sprintf("%s and %d more", inputs[0].path, len(inputs)-1)
	}
	err := o.loadParts(ctx, s, inputs, scratch.NewBuckets[float64](pool, len(inputs)))
	if err == nil {
		r.Header, err = o.joinHeaders(s.parts)
	}
	if err == nil {
		err = o.selectGenes(s)
	}
	if err == nil {
		r.Lengths = s.listLengths()
		r.Labels = s.labels
		r.isSparse, r.ValueType = s.detectSparsity()
		r.sampleTable = newSampleTable(r.Name(), joinSampleColumns(s.parts), len(r.Samples))
		r.MaxGeneCount = len(s.retained)
		r.PreferredWindowBytes = computeGatherWindowBytes(r.Header)
		err = r.wrapError(r.checkHeader())
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// loadParts buffers the inputs in parallel, and indexes their genes in input order.
func (o opener) loadParts(ctx context.Context, s *joinedSource, inputs []input, values *scratch.Buckets[float64]) error {
	const workerBytes = 128 << 20
	workerCount := min(len(inputs), o.Threads, 1+int(o.Memory/4/workerBytes))
	loaded := make([]loadedPart, workerCount)
	loadPart := func(worker, index int) error {
		state := &loaded[worker]
		*state = loadedPart{geneIDs: state.geneIDs[:0]}
		partOpener := o
		partOpener.Memory = o.Memory / int64(workerCount)
		partOpener.Threads = (o.Threads + workerCount - 1) / workerCount
		partOpener.Logger = event.NewLogger(func(message string) { state.messages = append(state.messages, message) })
		from, err := partOpener.openMatrix(ctx, inputs[index].path)
		if err != nil {
			state.err = err
			return nil
		}
		if index > 0 && len(from.Samples) == 1 {
			from.Labels = nil // The files of single samples repeat those of the first.
		}
		p := &s.parts[index]
		*p = part{input: inputs[index], Header: from.Header, hasLocalNames: from.hasLocalNames, valueType: from.ValueType}
		p.isPerBase = o.ScaleToMeanLength && from.Lengths != nil && from.Unit == matrixspec.UnitCounts
		p.rows, state.err = partOpener.bufferRows(ctx, from, values, index, func(geneID string, row []float64) {
			if p.isPerBase && from.Lengths[len(state.geneIDs)] > 0 {
				floats.Scale(1/from.Lengths[len(state.geneIDs)], row)
			}
			state.geneIDs = append(state.geneIDs, geneID)
		})
		state.lengths = from.Lengths
		return nil
	}

	geneIndexes := map[string]int32{}
	isLogged := map[string]bool{}
	sampleCount := 0
	return parallel.Ordered(ctx, workerCount, len(inputs), loadPart, func(worker, index int) error {
		state := &loaded[worker]
		if state.err != nil {
			return state.err
		}
		p := &s.parts[index]
		s.labels = annotation.MergeLabels(s.labels, p.Labels)
		p.Labels = nil
		for _, message := range state.messages {
			// The files of a thousand samples log a shared message once.
			key := strings.TrimPrefix(message, p.path)
			if !isLogged[key] || len(p.Samples) > 1 {
				isLogged[key] = true
				o.Info(message)
			}
		}
		p.geneCount = len(state.geneIDs)
		p.firstSample = sampleCount
		sampleCount += len(p.Samples)
		return s.indexGenes(index, state, geneIndexes)
	})
}

// indexGenes adds the new genes of a part to s.genes and geneIndexes, and records its row for each gene.
func (s *joinedSource) indexGenes(partIndex int, loaded *loadedPart, geneIndexes map[string]int32) error {
	rowIndexes := slices.Repeat([]int32{-1}, len(s.genes))
	for row, id := range loaded.geneIDs {
		// Files usually list their genes in the same order, which needs no look-up.
		index := int32(row)
		exists := row < len(s.genes) && s.genes[row].id == id
		if !exists {
			index, exists = geneIndexes[id]
		}
		if !exists {
			index = int32(len(s.genes))
			geneIndexes[id] = index
			s.genes = append(s.genes, joinedGene{id: id})
			rowIndexes = append(rowIndexes, -1)
		}
		rowIndexes[index] = int32(row)
		gene := &s.genes[index]
		gene.partCount++
		if loaded.lengths != nil && loaded.lengths[row] > 0 {
			gene.lengthSum += loaded.lengths[row]
			gene.lengthCount++
		}
	}
	if len(s.genes) > matrixspec.MaxGenes {
		return fmt.Errorf("%s: the join %w", s.parts[partIndex].path, errTooManyGenes)
	}
	return s.rowIndexes.Append(partIndex, rowIndexes)
}

// selectGenes sets s.retained by Options.Join, and reports the genes that some files lack.
func (o opener) selectGenes(s *joinedSource) error {
	var partialIDs, counts []string
	for index, gene := range s.genes {
		isShared := int(gene.partCount) == len(s.parts)
		if !isShared {
			partialIDs = append(partialIDs, gene.id)
		}
		if isShared || o.Join == "outer" {
			s.retained = append(s.retained, int32(index))
		}
	}
	sharedCount := len(s.genes) - len(partialIDs)
	for _, p := range s.parts {
		if p.geneCount > sharedCount {
			counts = append(counts, fmt.Sprintf("%d of the %d in %s", p.geneCount-sharedCount, p.geneCount, p.path))
		}
	}
	const maxListedFiles = 10
	if len(counts) > maxListedFiles {
		counts = append(counts[:maxListedFiles], fmt.Sprintf("some in %d more files", len(counts)-maxListedFiles))
	}
	difference := fmt.Sprintf("%d genes are in all %d files, and %d are not (%s): %s",
		sharedCount, len(s.parts), len(partialIDs), formatNames(partialIDs), strings.Join(counts, ", "))
	switch {
	case len(partialIDs) == 0:
	case len(s.retained) == 0:
		return s.newDisjointError(difference, o.StripVersions)
	case o.Join == "":
		return option.Errorf("%s; drop those with {Join inner}, or keep them with missing values with {Join outer}", difference)
	case o.Join == "inner":
		o.Warnf("%s; the inner join excludes those", difference)
	default:
		o.Infof("%s; those have missing values where a file lacks them", difference)
	}
	return nil
}

// newDisjointError explains that no gene is in every part, with an ID from two sides.
func (s *joinedSource) newDisjointError(difference string, stripsVersions bool) error {
	first := s.genes[0].id
	for _, gene := range s.genes[s.parts[0].geneCount:] {
		if !stripsVersions && stripVersion(gene.id) == stripVersion(first) {
			return option.Errorf("%s; one file has %q where another has %q, so set {StripVersions}", difference, first, gene.id)
		}
	}
	return fmt.Errorf(
		"%s; one file has IDs such as %q and another such as %q, so convert them to one kind",
		difference,
		first,
		s.genes[len(s.genes)-1].id,
	)
}

// detectSparsity reports whether every part is sparse and has every retained gene, and if so the type of the values.
func (s *joinedSource) detectSparsity() (bool, matrixspec.ValueType) {
	joinedType := matrixspec.Uint16Values
	for _, p := range s.parts {
		if p.rows.rowOffsets == nil || p.geneCount < len(s.retained) || p.isPerBase {
			return false, matrixspec.Float64Values
		}
		joinedType = min(joinedType, p.valueType)
	}
	return true, joinedType
}

// listLengths returns the mean length of each retained gene, or nil if no part has lengths.
func (s *joinedSource) listLengths() []float64 {
	if !slices.ContainsFunc(s.genes, func(gene joinedGene) bool { return gene.lengthCount > 0 }) {
		return nil
	}
	lengths := make([]float64, len(s.retained))
	for i, index := range s.retained {
		lengths[i] = s.genes[index].computeMeanLength()
	}
	return lengths
}

func (s *joinedSource) readRows(ctx context.Context, window rowWindow) ([]string, error) {
	s.advance(min(window.countRows(), len(s.retained)-s.end))
	geneIndexes := s.retained[s.start:s.end]
	geneIDs := make([]string, len(geneIndexes))
	for i, index := range geneIndexes {
		geneIDs[i] = s.genes[index].id
	}
	// A task is a tile of genes by parts.
	const tileGenes = 2048
	partTileCount := (len(s.parts) + tileColumns - 1) / tileColumns
	geneTileCount := (len(geneIndexes) + tileGenes - 1) / tileGenes
	return geneIDs, parallel.For(ctx, s.threads, partTileCount*geneTileCount, func(_, task int) error {
		firstRow := task / partTileCount * tileGenes
		firstPart := task % partTileCount * tileColumns
		tile := rowWindow{window.values[firstRow*window.stride:], window.sampleCount, window.stride}
		for partIndex := firstPart; partIndex < min(len(s.parts), firstPart+tileColumns); partIndex++ {
			if err := s.copyPart(partIndex, geneIndexes[firstRow:min(len(geneIndexes), firstRow+tileGenes)], tile); err != nil {
				return err
			}
		}
		return nil
	})
}

// copyPart fills the columns of one part for the ascending geneIndexes. It reads consecutive rows at once.
func (s *joinedSource) copyPart(partIndex int, geneIndexes []int32, window rowWindow) error {
	p := &s.parts[partIndex]
	firstGene := int(geneIndexes[0])
	rowIndexes := slices.Repeat([]int32{-1}, int(geneIndexes[len(geneIndexes)-1])+1-firstGene)
	storedCount := max(0, min(len(rowIndexes), s.rowIndexes.Len(partIndex)-firstGene))
	if err := s.rowIndexes.Read(partIndex, firstGene, rowIndexes[:storedCount]); err != nil {
		return err
	}
	width := len(p.Samples)
	maxRunLength := max(1, 2048/width)
	buffer := make([]float64, maxRunLength*width)
	missingRow := slices.Repeat([]float64{math.NaN()}, width)
	for i := 0; i < len(geneIndexes); {
		values := missingRow
		if row := rowIndexes[int(geneIndexes[i])-firstGene]; row >= 0 {
			runLength := 1
			for runLength < maxRunLength && i+runLength < len(geneIndexes) &&
				rowIndexes[int(geneIndexes[i+runLength])-firstGene] == row+int32(runLength) {
				runLength++
			}
			values = buffer[:runLength*width]
			if err := p.rows.readValues(int(row), 0, values); err != nil {
				return err
			}
		}
		for rowValues := range slices.Chunk(values, width) {
			if gene := &s.genes[geneIndexes[i]]; p.isPerBase && gene.lengthCount > 0 {
				floats.Scale(gene.computeMeanLength(), rowValues)
			}
			copy(window.getRow(i)[p.firstSample:], rowValues)
			i++
		}
	}
	return nil
}
