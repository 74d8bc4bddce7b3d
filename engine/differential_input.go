package engine

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/corank/corank/engine/internal/joint"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/stats"
	"gonum.org/v1/gonum/floats"
)

// condition is one side of a differential network.
type condition struct {
	name, digest string
	matrix       *workmatrix.Matrix
}

// loadConditions loads and normalises the matrices of readers, and sets b.conditions and b.geneIDs.
func (b *differentialBuilder) loadConditions(ctx context.Context, readers []*matrix.Reader) error {
	if len(readers) == 1 {
		return b.splitMatrix(ctx, readers[0])
	}
	for _, reader := range readers {
		if err := checkConditionSize(reader.Name(), reader.Samples); err != nil {
			return err
		}
	}
	names := [2]string{filepath.Base(readers[0].Name()), filepath.Base(readers[1].Name())}
	if names[0] == names[1] {
		names = [2]string{readers[0].Name(), readers[1].Name()}
	}
	return b.loadMatrices(ctx, readers, names, 0)
}

// loadMatrices is loadConditions for one reader and name for each condition. The readers occupy reservedBytes of memory.
func (b *differentialBuilder) loadMatrices(ctx context.Context, readers []*matrix.Reader, names [2]string, reservedBytes int64) error {
	options := b.newLoadOptions()
	options.Memory -= reservedBytes
	for i, reader := range readers {
		c := &b.conditions[i]
		c.name = names[i]
		if err := b.loadMatrix(ctx, reader, options, c); err != nil {
			return err
		}
		options.Memory -= c.matrix.ResidentBytes() + 400*int64(len(c.matrix.Genes))
		if err := checkConditionSize(c.matrix.Name+" after its filters", c.matrix.Samples); err != nil {
			return err
		}
	}
	first := b.conditions[0].matrix
	second := b.conditions[1].matrix
	b.geneIDs = slices.Compact(slices.Sorted(slices.Values(slices.Concat(first.Genes, second.Genes))))
	if len(b.geneIDs) == len(first.Genes)+len(second.Genes) {
		return fmt.Errorf("%s and %s have no gene in common: their IDs look like %q and %q; give both the same kind of ID",
			first.Name, second.Name, first.Genes[len(first.Genes)/2], second.Genes[len(second.Genes)/2])
	}
	return nil
}

func checkConditionSize(matrixName string, samples []string) error {
	if len(samples) < minConditionSamples {
		return fmt.Errorf("%s has the %d samples %q, but a condition needs at least %d; add samples",
			matrixName, len(samples), samples, minConditionSamples)
	}
	return nil
}

// splitMatrix is loadConditions for a matrix that holds both conditions. It normalises each by itself:
// a model fitted to both turns a change of a gene's mean into a dependence on depth.
func (b *differentialBuilder) splitMatrix(ctx context.Context, reader *matrix.Reader) error {
	groups, err := b.findConditionGroups(reader)
	if err != nil {
		return err
	}
	split, err := joint.SplitMatrix(ctx, reader, groups, b.Limits)
	if err != nil {
		return err
	}
	defer split.Close()
	reader.Close()
	readers := make([]*matrix.Reader, len(groups))
	for i, group := range groups {
		readers[i], err = split.OpenGroup(i, b.Threads)
		if err != nil {
			return err
		}
		defer readers[i].Close()
		readers[i].Path = fmt.Sprintf("%s (%s %q)", reader.Name(), b.Condition, group.Label)
	}
	return b.loadMatrices(ctx, readers, b.Contrast, split.ReservedBytes())
}

// findConditionGroups returns the samples of reader that have each value of b.Contrast.
func (b *differentialBuilder) findConditionGroups(reader *matrix.Reader) ([]joint.Group, error) {
	sheet, err := preprocess.Recipe(b.Normalize).ResolveCellSheet(b.Normalize.Samples, reader, b.Condition)
	if err != nil {
		return nil, err
	}
	if sheet == nil {
		return nil, errNoConditions
	}
	members, err := preprocess.SplitSamples(sheet, b.Condition, b.Contrast, reader.Samples, nil, minConditionSamples, false)
	if err != nil {
		return nil, err
	}
	groups := make([]joint.Group, len(members))
	for i := range groups {
		groups[i].Label = b.Contrast[i]
		for _, member := range members[i] {
			groups[i].SampleIndexes = append(groups[i].SampleIndexes, int32(member))
		}
	}
	return groups, nil
}

// loadMatrix sets the matrix and the digest of c, as a build with options would load them from reader.
func (b *differentialBuilder) loadMatrix(ctx context.Context, reader *matrix.Reader, options Options, c *condition) (err error) {
	loader := newBuilder(options)
	c.matrix, err = loader.loadMatrix(ctx, reader, b.TempDir)
	c.digest = loader.inputSummary.Digest
	if memoryError, ok := errors.AsType[*MemoryError](err); ok {
		return &MemoryError{Limit: b.Memory, Required: memoryError.Required + 2*(b.Memory-options.Memory)}
	}
	return err
}

// storeGenes passes to b.analysis the genes that vary in both conditions, and records why the others are excluded.
func (b *differentialBuilder) storeGenes(ctx context.Context) error {
	const genesPerTask = 64
	b.exclusionReasons = make([]string, len(b.geneIDs))
	readers := make([][2]conditionReader, b.analysis.WorkerCount())
	err := parallel.Ranges(ctx, len(readers), len(b.geneIDs), genesPerTask, func(worker, start, end int) (err error) {
		for gene := start; gene < end; gene++ {
			var vectors [2][]float64
			reason := &b.exclusionReasons[gene]
			for i := 0; i < len(vectors) && *reason == "" && err == nil; i++ {
				vectors[i], *reason, err = readers[worker][i].readUnitVector(&b.conditions[i], b.geneIDs[gene], b.Measure)
			}
			if err == nil && *reason == "" {
				err = b.analysis.SetGene(worker, gene, vectors)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for gene, reason := range b.exclusionReasons {
		if reason == "" {
			b.geneIndexes = append(b.geneIndexes, int32(gene))
		}
	}
	newBuilder(Options{Listener: b.Listener}).logExclusions(make([]string, len(b.geneIDs)), b.exclusionReasons)
	if len(b.geneIndexes) < 2 {
		return fmt.Errorf("correlation needs two genes that vary and have no missing value in both %s and %s, but %d of %d do",
			b.conditions[0].name, b.conditions[1].name, len(b.geneIndexes), len(b.geneIDs))
	}
	return nil
}

// conditionReader holds one worker's buffers for one condition.
type conditionReader struct {
	row, vector []float64
	ranker      stats.Ranker
}

// readUnitVector returns the vector of measure for the gene id in c, which is valid until the next call, or why it has none.
func (r *conditionReader) readUnitVector(c *condition, id string, measure Measure) (vector []float64, exclusionReason string, err error) {
	gene, found := slices.BinarySearch(c.matrix.Genes, id)
	if !found {
		return nil, "not in " + c.name, nil
	}
	if reason := c.matrix.ExclusionReasons[gene]; reason != "" {
		return nil, reason, nil
	}
	if r.row == nil {
		r.row = make([]float64, c.matrix.Stride())
		r.vector = make([]float64, len(c.matrix.Samples))
	}
	row, err := c.matrix.Row(gene, r.row)
	if err != nil {
		return nil, "", err
	}
	copy(r.vector, row)
	if floats.HasNaN(r.vector) {
		return nil, "missing values in " + c.name, nil
	}
	if measure == Spearman {
		r.ranker.Rank(r.vector)
	}
	if !stats.NormalizeToUnitLength(r.vector) {
		return nil, "constant in " + c.name, nil
	}
	return r.vector, "", nil
}
