package preprocess

import (
	"context"
	"io"
	"path/filepath"
	"runtime/debug"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/resource"
)

// Result is a normalised matrix, which the caller closes.
type Result struct {
	*workmatrix.Matrix
	// writeLimits holds the resources that remain for Write.
	writeLimits resource.Limits
}

// Run loads reader, closes it, and applies recipe to the matrix in order to store it. Unlike
// Recipe.Apply, it adds the automatic steps only where a later build could not: before a
// logarithm, a standardisation or a batch correction of raw counts, and after filters that retain
// few genes. options.Memory is for the entire process. Scratch files go by default in the
// directory of output, the path of the result.
func Run(ctx context.Context, reader *matrix.Reader, recipe Recipe, output string, options Options) (*Result, error) {
	return loadAndRun(ctx, reader, recipe, output, options, func(j *job) error { return j.runRecipe(forStorage) })
}

// loadAndRun is Run with run in place of the recipe's steps.
func loadAndRun(
	ctx context.Context, reader *matrix.Reader, recipe Recipe, output string, options Options, run func(*job) error,
) (*Result, error) {
	defer reader.Close()
	if err := recipe.Check(); err != nil {
		return nil, err
	}
	if output == "" || output == "-" {
		options.Limits = options.WithDefaults("")
	} else {
		options.Limits = options.WithDefaults(filepath.Dir(output))
	}
	memoryLimit := options.Memory
	m, err := workmatrix.LoadSparse(ctx, reader, getMaxResidentBytes(memoryLimit), options.TempDir)
	if err != nil {
		return nil, err
	}
	reader.Close()
	if requiredBytes := getMinBytes(m); memoryLimit < requiredBytes {
		m.Close()
		return nil, &resource.MemoryError{Limit: memoryLimit, Required: requiredBytes}
	}
	if m.ResidentBytes() == 0 {
		debug.FreeOSMemory() // The reader's buffers are released for blocks of samples.
	}
	options.Memory = memoryLimit - m.ResidentBytes() - getNameBytes(m)
	result := &Result{m, options.Limits}
	initialBytes := m.ResidentBytes()
	options.Memory -= baseBytes
	if err := run(newJob(ctx, m, recipe, options)); err != nil {
		m.Close()
		return nil, err
	}
	result.writeLimits.Memory += initialBytes - m.ResidentBytes() // A step may have made m dense.
	return result, nil
}

// Write writes the retained genes to out, in the input's order.
func (r *Result) Write(ctx context.Context, out io.Writer, format table.Format) error {
	reader, err := r.Reader(r.writeLimits.Threads)
	if err != nil {
		return err
	}
	defer reader.Close()
	return matrix.Write(ctx, out, format, reader, r.writeLimits)
}

// baseBytes is the memory of the process and its file buffers.
const baseBytes = resource.ProcessBytes + 24<<20

// getMaxResidentBytes returns the size up to which a matrix stays in memory.
func getMaxResidentBytes(memory int64) int64 { return max(0, memory-2*resource.ProcessBytes) / 2 }

// getNameBytes returns the memory of the names and per-gene tables of m, including the garbage
// collector's overhead.
func getNameBytes(m *workmatrix.Matrix) int64 { return 400 * int64(len(m.Genes)+len(m.Samples)) }

// getMinBytes returns the smallest memory limit that fits one worker, the writer and the resident
// part of m.
func getMinBytes(m *workmatrix.Matrix) int64 {
	minimum := baseBytes + getNameBytes(m) + 4*getWorkerBytes(m)
	return minimum + min(8*int64(len(m.Genes))*int64(m.Stride()), 2*getMaxResidentBytes(minimum))
}
