package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
)

// UnitCount is the number of units of equal cost into which every stage is divided.
const UnitCount = 1 << 20

// MaxShardCount is the maximum number of shards of a job.
const MaxShardCount = 10_000

// Part is the units [From, To) of a stage.
type Part struct{ From, To int }

// All is the part that covers a complete stage.
var All = Part{0, UnitCount}

// Fraction returns the fraction of its stage that p covers.
func (p Part) Fraction() float64 { return float64(p.To-p.From) / UnitCount }

// Split returns the part at index, from 0, of count equal parts of p.
func (p Part) Split(index, count int) Part {
	length := p.To - p.From
	return Part{p.From + length*index/count, p.From + length*(index+1)/count}
}

// ItemRange returns the range [from, to) that p covers of itemCount items of equal cost.
func (p Part) ItemRange(itemCount int) (from, to int) {
	return p.From * itemCount / UnitCount, p.To * itemCount / UnitCount
}

// ColumnRange returns the range [from, to) that p covers of the columns of an upper triangle of the given size.
func (p Part) ColumnRange(size int) (from, to int) {
	findColumn := func(unit int) int { return int(float64(size) * math.Sqrt(float64(unit)/UnitCount)) }
	return findColumn(p.From), findColumn(p.To)
}

// RowRange returns the range [from, to) that p covers of the rows of an upper triangle of the given size.
func (p Part) RowRange(size int) (from, to int) {
	minLength, maxLength := Part{UnitCount - p.To, UnitCount - p.From}.ColumnRange(size)
	return size - maxLength, size - minLength
}

const chunkNameFormat = "stage%d.%07d-%07d"

// FormatChunkName returns the name of the chunk that stores p of stage, which counts from 1.
func (p Part) FormatChunkName(stage int) string {
	return fmt.Sprintf(chunkNameFormat, stage, p.From, p.To)
}

// parseChunkName returns the part that fileName starts with, and whether that lies in bounds of stage.
func parseChunkName(fileName string, stage int, bounds Part) (part Part, isInBounds bool) {
	var fileStage int
	_, err := fmt.Sscanf(fileName, chunkNameFormat, &fileStage, &part.From, &part.To)
	return part, err == nil && fileStage == stage && bounds.From <= part.From && part.From < part.To && part.To <= bounds.To
}

// partitionByChunks divides bounds of stage into the parts that have a valid chunk
// among files, and the parts between them. files must be sorted by name.
func partitionByChunks(files []os.DirEntry, stage int, bounds Part, isValid func(name string) bool) (stored, missing []Part) {
	for _, file := range files {
		part, isInBounds := parseChunkName(file.Name(), stage, bounds)
		name := part.FormatChunkName(stage)
		if !isInBounds || file.Name() != name+chunkSuffix || !isValid(name) {
			continue
		}
		if part.From > bounds.From {
			missing = append(missing, Part{bounds.From, part.From})
		}
		stored = append(stored, part)
		bounds.From = part.To
	}
	if bounds.From < bounds.To {
		missing = append(missing, bounds)
	}
	return stored, missing
}

// ListParts divides bounds of stage into disjoint parts: those whose chunks satisfy IsChunkValid, and the rest.
func (d *Directory) ListParts(
	ctx context.Context, stage int, bounds Part, dependencies DependencyHash, workerCount int,
) (stored, missing []Part, err error) {
	files, err := os.ReadDir(d.Path)
	stored, missing = partitionByChunks(files, stage, bounds, func(name string) bool {
		return d.IsChunkValid(ctx, name, dependencies, workerCount)
	})
	return stored, missing, errors.Join(err, ctx.Err())
}

// RemoveChunks deletes the chunks in bounds of stage, including the partial files of killed processes.
func (d *Directory) RemoveChunks(stage int, bounds Part) error {
	return removeFiles(d.Path, func(fileName string) bool {
		_, isInBounds := parseChunkName(fileName, stage, bounds)
		return isInBounds
	})
}
