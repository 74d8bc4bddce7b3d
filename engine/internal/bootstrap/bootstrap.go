// Package bootstrap infers a network by BC3NET (de Matos Simoes and Emmert-Streib 2012). In
// each bootstrap of the samples, every gene selects the neighbor with which it has the highest
// Gaussian mutual information, −½·ln(1 − r²). Selections that are not significant against
// shuffled genes are dropped. The pairs that are selected in significantly many bootstraps
// become the edges.
//
// The information increases with |r|, so only |r| is computed. A bootstrap depends only on its
// index and the seed, so bootstraps can run in any order or process.
package bootstrap

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/corank/corank/engine/internal/correlation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/scratch"
)

// Job specifies the genes to resample, and the resources to use.
type Job struct {
	// Rows holds unit vectors. Genes holds their IDs in ascending order, and Samples the names
	// of their columns.
	Rows           linalg.Rows[float64]
	Genes, Samples []string
	Seed           uint64
	// Config.Memory is at least the minimum that Bytes returns. Each worker also takes
	// correlation.Layout.WorkerBytes.
	linalg.Config
	TempDir string

	// recent is indexed by gene.
	recent []recentNeighbors
}

// Bytes returns the minimum Job.Memory, and the memory above which a job is no faster. It
// excludes the caller's BestNeighbor slices.
func Bytes(genes, sampleCount, workers int, kernels *kernel.Set) (minimum, usefulBytes int64) {
	layout := correlation.NewLayout(sampleCount, true, kernels)
	rowBytes := 8 * int64(matrixspec.Stride(sampleCount))
	minimum = tableBytes(genes, sampleCount) + max(layout.MinBytes(workers), linalg.MinBytes(2*rowBytes, workers))
	return minimum, minimum + layout.UsefulBytes(genes, workers) + int64(genes+1)*rowBytes
}

// tableBytes returns the memory of one bootstrap's per-gene tables, its row buffers and the
// null distribution.
func tableBytes(genes, sampleCount int) int64 {
	return 700*int64(genes) + 100*int64(sampleCount) + 8<<20
}

// columnsByName returns the columns in the order of their names, so that a draw does not depend on the order of the input.
func (j *Job) columnsByName() []int {
	columns := make([]int, len(j.Samples))
	for s := range columns {
		columns[s] = s
	}
	slices.SortFunc(columns, func(a, b int) int { return cmp.Compare(j.Samples[a], j.Samples[b]) })
	return columns
}

// DrawSamples returns the number of times that each sample is drawn in the bootstrap with that index.
func (j *Job) DrawSamples(bootstrap int) []int {
	columns := j.columnsByName()
	random := rand.New(rand.NewPCG(j.Seed, uint64(bootstrap)))
	counts := make([]int, len(columns))
	for range columns {
		counts[columns[random.IntN(len(columns))]]++
	}
	return counts
}

// BestNeighbor packs a gene's best neighbor and the magnitude of their correlation, or is 0 if the
// gene has none. The larger of two values has the higher magnitude or, in a tie, the lower
// neighbor index.
type BestNeighbor uint64

// magnitude is |r| in steps of 2⁻³², so that rounding errors seldom decide a tie.
type magnitude uint32

const magnitudeStep = 1.0 / (1 << 32)

// maxMagnitude is the |r| above which all pairs tie, because their information is capped.
var maxMagnitude = math.Sqrt(0.999999)

func toMagnitude(r float64) magnitude {
	return magnitude(min(math.Abs(r), maxMagnitude)/magnitudeStep + 0.5)
}

// lowerBound returns a value below |r| of every pair that has this magnitude.
func (s magnitude) lowerBound() float64 { return (float64(s) - 1) * magnitudeStep }

func newBestNeighbor(neighbor int32, r float64) BestNeighbor {
	if s := toMagnitude(r); s > 0 {
		return BestNeighbor(s)<<32 | BestNeighbor(^uint32(neighbor))
	}
	return 0
}

// neighbor returns the row of the neighbor, or -1.
func (p BestNeighbor) neighbor() int { return int(^int32(p)) }

func (p BestNeighbor) magnitude() magnitude { return magnitude(p >> 32) }

// FindBestNeighbors writes every gene's best neighbor to best, with sample s weighted by counts[s]. It
// reports no progress, and must not be called concurrently.
func (j *Job) FindBestNeighbors(ctx context.Context, counts []int, best []BestNeighbor) error {
	kernels, err := kernel.Lookup(j.Kernel)
	if err != nil {
		return err
	}
	// A sample that is drawn twice is one column of twice the weight.
	var columns []int
	var names []string
	var weights []float64
	for _, s := range j.columnsByName() {
		if counts[s] > 0 {
			columns = append(columns, s)
			names = append(names, j.Samples[s])
			weights = append(weights, float64(counts[s])/float64(len(counts)))
		}
	}
	memory := j.Memory - tableBytes(len(j.Genes), len(j.Samples))
	packed := correlation.NewLayout(len(columns), true, kernels).UsefulBytes(len(j.Genes), j.Workers)
	drawn, err := j.loadColumns(ctx, columns, names, max(0, memory-packed))
	if err != nil {
		return err
	}
	defer drawn.Close()
	source, err := correlation.Prepare(ctx, drawn, correlation.Config{
		Weights: weights, Absolute: true, Sweeps: true, Float64: true,
		Kernels: kernels, Workers: j.Workers, Memory: memory - drawn.ResidentBytes(), TempDir: j.TempDir, Progress: func(float64) {},
	})
	if err != nil {
		return err
	}
	defer source.Close()
	if len(j.recent) != len(j.Genes) {
		j.recent = make([]recentNeighbors, len(j.Genes))
	}
	return findBest(ctx, source, j.recent, best)
}

// loadColumns copies columns of the rows to a new matrix, which is in memory if it takes at most
// residentBytes.
func (j *Job) loadColumns(ctx context.Context, columns []int, names []string, residentBytes int64) (*workmatrix.Matrix, error) {
	buffers := make(chan []float64, j.Workers)
	var arena scratch.Arena
	defer arena.Free()
	for range j.Workers {
		buffers <- scratch.Make[float64](&arena, j.Rows.Buffer)
	}
	from, err := matrix.Generate(matrix.Header{Samples: names}, j.Genes, j.Workers, func(gene int, row []float64) error {
		var buffer []float64
		if j.Rows.Buffer > 0 {
			buffer = <-buffers
			defer func() { buffers <- buffer }()
		}
		all, err := j.Rows.Get(gene, buffer)
		if err != nil {
			return err
		}
		for i, s := range columns {
			row[i] = all[s]
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	defer from.Close()
	return workmatrix.Load(ctx, from, residentBytes, j.TempDir)
}
