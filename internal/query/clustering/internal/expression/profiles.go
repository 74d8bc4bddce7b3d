package expression

import (
	"context"
	"math"
	"slices"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

// Profiles holds every gene's normalised values in memory, centred and scaled to
// length 1. A missing value counts as the gene's mean. It is safe for concurrent use.
type Profiles struct {
	// Name is the matrix's name in messages.
	Name string
	// GeneIDs is in ascending byte order. ExclusionReasons is "" for each gene that has a profile.
	GeneIDs, ExclusionReasons []string
	Samples                   []string
	// SummedCells is that of the normalised workmatrix.Matrix.
	SummedCells map[string][]string
	// Labels holds the gene symbols of the matrix, if it has any.
	Labels annotation.GeneLabels
	// Input identifies the matrix and its normalisation, as in a network's manifest.
	Input network.Input
	// WorkerCount is the number of workers that fit the memory limit.
	WorkerCount int

	// values is row-major. It encodes a missing value as −0, which sums treat as 0.
	values []float64
	arena  scratch.Arena
}

// IsMissing reports whether an element of a profile stands for a missing value.
func IsMissing(value float64) bool { return value == 0 && math.Signbit(value) }

// LoadProfiles returns the profiles of every gene, which the caller must close. It copies them to a scratch
// file, calls useEngine unless that is nil, closes the engine, and only then reads them into memory.
func (s *Source) LoadProfiles(ctx context.Context, useEngine func() error) (*Profiles, error) {
	p := &Profiles{
		Name:             s.Name,
		GeneIDs:          s.GeneIDs,
		ExclusionReasons: s.Rows.ExclusionReasons,
		Samples:          s.Rows.Samples,
		SummedCells:      s.Rows.SummedCells,
		Labels:           s.Rows.Labels,
		Input:            s.Rows.Input,
		WorkerCount:      s.WorkerCount,
	}
	file, err := scratch.RowsOnDisk[float64](ctx, s.TempDir, len(p.Samples))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := s.writeProfiles(ctx, file); err != nil {
		return nil, err
	}
	if useEngine != nil {
		if err := useEngine(); err != nil {
			return nil, err
		}
	}
	s.CloseEngine()
	valueCount := len(p.GeneIDs) * len(p.Samples)
	p.values, err = file.Get(0, valueCount, scratch.Make[float64](&p.arena, valueCount))
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// writeProfiles writes one row per gene to file, in the encoding of Profiles.values.
func (s *Source) writeProfiles(ctx context.Context, file *scratch.Rows[float64]) error {
	const valuesPerBlock = 32 << 10
	width := len(s.Rows.Samples)
	return parallel.Ranges(ctx, s.Rows.Workers, len(s.GeneIDs), 1+valuesPerBlock/width, func(_, start, end int) error {
		block := make([]float64, (end-start)*width)
		buffer := make([]float64, matrixspec.Stride(width))
		for gene := start; gene < end; gene++ {
			if s.Rows.ExclusionReasons[gene] != "" {
				continue
			}
			profile, err := s.Rows.ReadProfile(int32(gene), buffer)
			if err != nil {
				return err
			}
			row := block[(gene-start)*width:]
			for sample, value := range profile[:width] {
				if math.IsNaN(value) {
					row[sample] = math.Copysign(0, -1)
				} else if value != 0 {
					row[sample] = value
				}
			}
		}
		return file.Put(start, block)
	})
}

// Close frees the values.
func (p *Profiles) Close() { p.arena.Free() }

// Bytes returns the size of the values.
func (p *Profiles) Bytes() int64 { return 8 * int64(len(p.values)) }

// Get returns the profile of gene, which the caller must not modify. It is all zeros for an excluded gene.
func (p *Profiles) Get(gene int32) []float64 {
	return p.values[int(gene)*len(p.Samples):][:len(p.Samples)]
}

// OpenMatrix returns the profiles of genes as a matrix, with NaN for missing values.
func (p *Profiles) OpenMatrix(genes []int32) (*matrix.Reader, error) {
	return p.generateMatrix(genes, p.ListIDs(genes), func([]float64) float64 { return math.NaN() })
}

// ListIDs returns the ID of each of genes.
func (p *Profiles) ListIDs(genes []int32) []string {
	ids := make([]string, len(genes))
	for i, gene := range genes {
		ids[i] = p.GeneIDs[gene]
	}
	return ids
}

// generateMatrix returns the profiles of genes under the names ids. computeFill gives the missing values of a profile.
func (p *Profiles) generateMatrix(
	genes []int32, ids []string, computeFill func(profile []float64) float64,
) (*matrix.Reader, error) {
	return matrix.Generate(matrix.Header{Samples: p.Samples}, ids, p.WorkerCount, func(i int, row []float64) error {
		profile := p.Get(genes[i])
		copy(row, profile)
		if !slices.ContainsFunc(profile, IsMissing) {
			return nil
		}
		fill := computeFill(profile)
		for sample, value := range profile {
			if IsMissing(value) {
				row[sample] = fill
			}
		}
		return nil
	})
}

// FindGenes returns the indexes in p of those of genes that have a profile. genes are indexes into geneIDs.
func (p *Profiles) FindGenes(geneIDs []string, genes []int32) []int32 {
	var found []int32
	for _, gene := range genes {
		if index, ok := slices.BinarySearch(p.GeneIDs, geneIDs[gene]); ok && p.ExclusionReasons[index] == "" {
			found = append(found, int32(index))
		}
	}
	return found
}

// VisitProducts calls visit, concurrently, with the dot product of the profile of genes[i] and vectors[j] for every i and j.
func (p *Profiles) VisitProducts(ctx context.Context, genes []int32, vectors [][]float64, visit func(i, j int, product float64)) error {
	width := len(p.Samples)
	rows := linalg.Rows[float64]{
		Len:   len(genes),
		Width: width,
		Get:   func(i int, _ []float64) ([]float64, error) { return p.Get(genes[i]), nil },
	}
	columns := linalg.Rows[float64]{
		Len:   len(vectors),
		Width: width,
		Get:   func(j int, _ []float64) ([]float64, error) { return vectors[j], nil },
	}
	config := linalg.Config{Workers: p.WorkerCount, Memory: linalg.MinBytes(8*int64(width), p.WorkerCount)}
	return linalg.Products(ctx, config, rows, columns, func(_ int, tile *linalg.Tile) error {
		for row := range tile.Rows {
			for column, product := range tile.RowValues(row) {
				visit(tile.Row+row, tile.Column+column, product)
			}
		}
		return nil
	})
}

// GroupSamples returns the distinct non-empty values in order of first appearance, and the indexes at which each occurs.
func GroupSamples(values []string) (levels []string, samplesByLevel [][]int) {
	levelByValue := map[string]int{}
	for sample, value := range values {
		if value == "" {
			continue
		}
		level, found := levelByValue[value]
		if !found {
			level = len(levels)
			levelByValue[value] = level
			levels = append(levels, value)
			samplesByLevel = append(samplesByLevel, nil)
		}
		samplesByLevel[level] = append(samplesByLevel[level], sample)
	}
	return levels, samplesByLevel
}
