// Package expression prepares an expression matrix for the clustering methods that work on one.
//
// The engine and the clustering each use the entire memory limit, one after the other.
// Data pass from the first to the second through a scratch file.
package expression

import (
	"context"
	"errors"
	"fmt"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/clustering/internal/indexes"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query/geneid"
)

// Shape is the size of a clustering job.
type Shape struct {
	// GeneCount counts the genes of the matrix, and SelectedCount those to cluster.
	GeneCount, SelectedCount, SampleCount int
	// IsUpperBound is true if normalisation may still reduce the counts.
	IsUpperBound bool
}

// ProfileBytes returns the size of the matrix's Profiles.
func (s Shape) ProfileBytes() int64 { return 8 * int64(s.GeneCount) * int64(s.SampleCount) }

// Requirement returns the bytes of memory and of scratch disk that a method uses with workerCount workers.
type Requirement func(shape Shape, workerCount int) (memory, scratch int64)

// computeTotalMemory returns the method's memory plus that of the process, the IDs and the workers.
func (r Requirement) computeTotalMemory(shape Shape, workerCount int) int64 {
	const bytesPerID = 1000        // names, trees and tables, doubled by the garbage collector
	const bytesPerWorker = 4 << 20 // a tile and some vectors
	memory, _ := r(shape, workerCount)
	return memory + resource.ProcessBytes + bytesPerID*int64(shape.GeneCount+shape.SampleCount) + bytesPerWorker*int64(workerCount)
}

// Source is a matrix that the engine has normalised, with a selection of its genes.
type Source struct {
	engine.Options
	// Rows is nil after CloseEngine.
	Rows *engine.Rows
	// Name is the matrix's name in messages.
	Name string
	// GeneIDs lists every gene in ascending byte order.
	GeneIDs []string
	// Resolver resolves names to indexes into GeneIDs.
	Resolver *geneid.Resolver
	// Selected holds the indexes of the genes to cluster, ascending. An "item" is an index into it.
	Selected []int32
	// WorkerCount is the number of workers that fit the memory limit after the engine is closed.
	WorkerCount int
}

// Open reads and closes reader. It selects the genes in selectedIDs, or all if that is nil,
// except those that the engine excludes. If the job does not fit the memory limit with one
// worker, Open returns a *resource.MemoryError that covers both the engine and requirement.
func Open(
	ctx context.Context,
	reader *matrix.Reader,
	options engine.Options,
	selectedIDs []string,
	requirement Requirement,
) (*Source, error) {
	options.Limits = options.WithDefaults("")
	s := &Source{Options: options, Name: reader.Name()}
	sampleCount := len(reader.Samples)
	rows, err := engine.OpenRows(ctx, reader, options)
	if memoryError, ok := errors.AsType[*resource.MemoryError](err); ok {
		shape := Shape{GeneCount: reader.Genes(), SelectedCount: reader.Genes(), SampleCount: sampleCount, IsUpperBound: true}
		if selectedIDs != nil {
			shape.SelectedCount = min(shape.SelectedCount, len(selectedIDs))
		}
		required := max(memoryError.Required, requirement.computeTotalMemory(shape, 1))
		return nil, fmt.Errorf("%s: %w", s.Name, &resource.MemoryError{Limit: options.Memory, Required: required})
	}
	if err != nil {
		return nil, err
	}
	s.Rows = rows
	s.GeneIDs = rows.Genes
	s.Resolver = geneid.NewLabelled(rows.Genes, s.Name, rows.Labels)
	err = s.selectGenes(selectedIDs)
	if err == nil {
		err = s.reserveResources(requirement)
	}
	if err != nil {
		s.CloseEngine()
		return nil, err
	}
	return s, nil
}

// selectGenes sets Selected from ids, which is nil for all genes.
func (s *Source) selectGenes(ids []string) error {
	requested := indexes.NewSequence(len(s.GeneIDs))
	if ids != nil {
		matched, message, err := s.Resolver.ResolveAll(ids, "the list")
		if err != nil {
			return err
		}
		s.Info(message)
		requested = matched
	}
	for _, gene := range geneid.Distinct(requested) {
		if s.Rows.ExclusionReasons[gene] == "" {
			s.Selected = append(s.Selected, gene)
		}
	}
	if len(s.Selected) < 2 {
		return fmt.Errorf("%s: clustering requires at least 2 genes that vary across the samples, got %d", s.Name, len(s.Selected))
	}
	return nil
}

// reserveResources sets WorkerCount, or returns an error if requirement exceeds the memory limit or the free disk space.
func (s *Source) reserveResources(requirement Requirement) error {
	shape := Shape{GeneCount: len(s.GeneIDs), SelectedCount: len(s.Selected), SampleCount: len(s.Rows.Samples)}
	s.WorkerCount = s.Rows.Workers
	for s.WorkerCount > 0 && requirement.computeTotalMemory(shape, s.WorkerCount) > s.Memory {
		s.WorkerCount--
	}
	if s.WorkerCount == 0 {
		memoryError := &resource.MemoryError{Limit: s.Memory, Required: requirement.computeTotalMemory(shape, 1)}
		return fmt.Errorf("%s: %d genes: %w", s.Name, len(s.Selected), memoryError)
	}
	freeBytes, _, err := disk.GetFreeSpace(s.TempDir)
	if err != nil {
		return fmt.Errorf("cannot use the directory %s: %w", s.TempDir, err)
	}
	if _, scratchBytes := requirement(shape, s.WorkerCount); scratchBytes > freeBytes {
		return option.Errorf("this job needs %s of disk in %s, which has %s free; set another {TempDir}",
			resource.FormatBytes(scratchBytes), s.TempDir, resource.FormatBytes(freeBytes))
	}
	return nil
}

// CloseEngine releases the engine's memory. It is idempotent.
func (s *Source) CloseEngine() {
	if s.Rows != nil {
		s.Rows.Close()
		s.Rows = nil
	}
}

// ExpandLabels converts labels by item to labels by gene. Genes that are not selected get 0.
func (s *Source) ExpandLabels(itemLabels []int32) []int32 {
	labels := make([]int32, len(s.GeneIDs))
	for item, gene := range s.Selected {
		labels[gene] = itemLabels[item]
	}
	return labels
}
