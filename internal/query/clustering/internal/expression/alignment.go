package expression

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query/geneid"
)

// Alignment holds the profiles of one or more matrices, and the genes that have a profile in all of them.
// An "item" is the index of such a common gene, in the order of the first matrix's IDs.
type Alignment struct {
	Matrices []*Profiles
	// Genes[i][item] is the index of a common gene in Matrices[i].
	Genes [][]int32
}

// LoadAlignment reads and closes readers, normalising each by itself. requirement is the method's own, without the
// profiles. Every result has the same WorkerCount. The caller must close the result.
func LoadAlignment(
	ctx context.Context, readers []*matrix.Reader, options engine.Options, requirement Requirement,
) (*Alignment, error) {
	a := &Alignment{Matrices: make([]*Profiles, len(readers))}
	err := a.loadMatrices(ctx, readers, options, requirement)
	if err == nil {
		err = a.matchGenes(options.Listener)
	}
	if err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// loadMatrices loads readers into the last elements of a.Matrices. It recurses while the profiles of
// readers[0] are still on disk, so that each matrix is normalised with the complete memory limit.
func (a *Alignment) loadMatrices(
	ctx context.Context, readers []*matrix.Reader, options engine.Options, requirement Requirement,
) error {
	if len(readers) == 0 {
		return nil
	}
	// Until the later matrices are read, they are assumed to have as many genes as this one.
	remainingSampleCount := 0
	for _, reader := range readers {
		remainingSampleCount += len(reader.Samples)
	}
	source, err := Open(ctx, readers[0], options, nil, requirement.plus(func(shape Shape) int64 {
		return Shape{GeneCount: shape.GeneCount, SampleCount: remainingSampleCount}.ProfileBytes()
	}))
	if err != nil {
		return err
	}
	defer source.CloseEngine()
	profileBytes := Shape{GeneCount: len(source.GeneIDs), SampleCount: len(source.Rows.Samples)}.ProfileBytes()
	a.Matrices[len(a.Matrices)-len(readers)], err = source.LoadProfiles(ctx, func() error {
		source.CloseEngine()
		return a.loadMatrices(ctx, readers[1:], options, requirement.plus(func(Shape) int64 { return profileBytes }))
	})
	return err
}

// plus returns r with computeBytes more of both memory and scratch disk.
func (r Requirement) plus(computeBytes func(shape Shape) int64) Requirement {
	return func(shape Shape, workerCount int) (memory, scratch int64) {
		memory, scratch = r(shape, workerCount)
		return memory + computeBytes(shape), scratch + computeBytes(shape)
	}
}

// matchGenes sets a.Genes, and gives every matrix the lowest WorkerCount.
func (a *Alignment) matchGenes(listener event.Listener) error {
	first := a.Matrices[0]
	matches := make([][]int32, len(a.Matrices))
	for i, profiles := range a.Matrices {
		var err error
		matches[i], err = profiles.resolveGenes(first, listener)
		if err != nil {
			return err
		}
		first.WorkerCount = min(first.WorkerCount, profiles.WorkerCount)
	}
	a.Genes = make([][]int32, len(a.Matrices))
	excludedCount := 0
	for gene := range first.GeneIDs {
		isInAll := true
		isExcluded := false
		for i, profiles := range a.Matrices {
			isInAll = isInAll && matches[i][gene] != geneid.Missing
			isExcluded = isExcluded || isInAll && profiles.ExclusionReasons[matches[i][gene]] != ""
		}
		if isInAll && isExcluded {
			excludedCount++
		} else if isInAll {
			for i := range a.Genes {
				a.Genes[i] = append(a.Genes[i], matches[i][gene])
			}
		}
	}
	for _, profiles := range a.Matrices {
		profiles.WorkerCount = first.WorkerCount
	}
	if a.ItemCount() < 2 {
		last := a.Matrices[len(a.Matrices)-1]
		return fmt.Errorf("%d genes are in every matrix and vary in each, but at least 2 must; "+
			"%s has IDs such as %q, and %s such as %q",
			a.ItemCount(), first.Name, first.GeneIDs[0], last.Name, last.GeneIDs[0])
	}
	if len(a.Matrices) > 1 {
		listener.Infof("the matrices have %d genes in common; "+
			"excluded %d of them, which are constant or filtered out in one",
			a.ItemCount()+excludedCount, excludedCount)
	}
	return nil
}

// resolveGenes returns the index in p of each gene of other, or geneid.Missing. No index occurs twice:
// where several IDs resolve to one gene of p, only an identical ID matches.
func (p *Profiles) resolveGenes(other *Profiles, listener event.Listener) ([]int32, error) {
	genes, message, err := geneid.New(p.GeneIDs, p.Name).ResolveAll(other.GeneIDs, other.Name)
	if err != nil {
		return nil, fmt.Errorf("the matrices have no genes in common: %w", err)
	}
	listener.Info(message)
	matchCounts := make([]int32, len(p.GeneIDs))
	for _, gene := range genes {
		if gene != geneid.Missing {
			matchCounts[gene]++
		}
	}
	for i, gene := range genes {
		if gene != geneid.Missing && matchCounts[gene] > 1 && p.GeneIDs[gene] != other.GeneIDs[i] {
			genes[i] = geneid.Missing
		}
	}
	return genes, nil
}

// ItemCount returns the number of common genes.
func (a *Alignment) ItemCount() int { return len(a.Genes[0]) }

// SelectGenes returns the gene index of each of items in the matrix at matrixIndex.
func (a *Alignment) SelectGenes(matrixIndex int, items []int32) []int32 {
	genes := make([]int32, len(items))
	for i, item := range items {
		genes[i] = a.Genes[matrixIndex][item]
	}
	return genes
}

// ExpandLabels converts labels by item to labels by gene of the matrix at matrixIndex. Other genes get 0.
func (a *Alignment) ExpandLabels(matrixIndex int, itemLabels []int32) []int32 {
	labels := make([]int32, len(a.Matrices[matrixIndex].GeneIDs))
	for item, gene := range a.Genes[matrixIndex] {
		labels[gene] = itemLabels[item]
	}
	return labels
}

// ListItemIDs returns the IDs of the common genes in the first matrix, in ascending order.
func (a *Alignment) ListItemIDs() []string {
	return a.Matrices[0].ListIDs(a.Genes[0])
}

// OpenSource is Open for the profiles of the common genes in the matrix at matrixIndex, so that each item is
// selected. It applies no normalisation, and deducts the memory of a from the limit. If fillsMissing is
// true, a missing value becomes the median of its gene.
func (a *Alignment) OpenSource(
	ctx context.Context, matrixIndex int, options engine.Options, fillsMissing bool, requirement Requirement,
) (*Source, error) {
	profiles := a.Matrices[matrixIndex]
	reader, err := profiles.generateMatrix(a.Genes[matrixIndex], a.ListItemIDs(), func(profile []float64) float64 {
		if !fillsMissing {
			return math.NaN()
		}
		observed := slices.DeleteFunc(slices.Clone(profile), IsMissing)
		return stats.Median(observed, make([]float64, 2*len(observed)))
	})
	if err != nil {
		return nil, err
	}
	var residentBytes int64
	for _, other := range a.Matrices {
		residentBytes += other.Bytes()
	}
	limits := options.WithDefaults("")
	options.Memory = max(1, limits.Memory-residentBytes)
	options.Normalize = normalize.Recipe{Steps: []string{normalize.None}}
	source, err := Open(ctx, reader, options, nil, requirement)
	if memoryError, ok := errors.AsType[*resource.MemoryError](err); ok {
		return nil, &resource.MemoryError{Limit: limits.Memory, Required: memoryError.Required + residentBytes}
	}
	if err != nil {
		return nil, err
	}
	source.Name = profiles.Name
	if len(source.Selected) != a.ItemCount() {
		source.CloseEngine()
		return nil, fmt.Errorf("%s: only %d of the %d common genes have correlations",
			source.Name, len(source.Selected), a.ItemCount())
	}
	return source, nil
}

// Close frees the profiles.
func (a *Alignment) Close() {
	for _, profiles := range a.Matrices {
		if profiles != nil {
			profiles.Close()
		}
	}
}
