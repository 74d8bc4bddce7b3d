package engine

import (
	"context"

	"github.com/corank/corank/engine/internal/bootstrap"
	"github.com/corank/corank/engine/internal/stage"
	"github.com/corank/corank/engine/internal/symmetric"
	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/scratch"
)

// BC3NET is the fraction of bootstraps in which one gene of a pair is the other's best neighbour.
const BC3NET Measure = "bc3net"

const bootstrapsStage = "bootstraps"

var bootstrapsParameter = &parameter[int]{
	key:          "bootstraps",
	placeholder:  "N",
	help:         "draw N bootstraps (default: 100)",
	field:        func(o *Options) *int { return &o.Bootstraps },
	defaultValue: 100,
	check: func(count int) error {
		const maxCount = 10_000
		if count < 1 || count > maxCount {
			return option.Errorf("{Bootstraps} must be in [1, %d], got %d", maxCount, count)
		}
		return nil
	},
}

var lenientTestParameter = &parameter[bool]{
	key:   "lenient_test",
	help:  "admit edges with one vote too few, as the R package does",
	field: func(o *Options) *bool { return &o.LenientTest },
}

func init() {
	registerMeasure(measure{
		Name:       BC3NET,
		Help:       "each gene's best neighbours, where bootstraps agree",
		ValueLabel: "bootstrap frequency",
		Describe: func(parameters map[string]any) (string, []any) {
			return "BC3NET with %v bootstraps [simoes]", []any{parameters["bootstraps"]}
		},
		SelectsEdges: true,
		parameters:   []measureParameter{bootstrapsParameter, lenientTestParameter, seedParameter},
		// With fewer samples, a tenth or more of the bootstraps draw only two distinct ones, in which every |r| is 1.
		minSampleCount: func(Options) int { return 6 },
		openTiles:      openBC3NETTiles,
		stages:         []string{bootstrapsStage},
		hasCheapTiles:  true,
		tileBytes: func(options Options, size problemSize) (int64, int64) {
			kernels, _ := kernel.Lookup(options.Kernel)
			minBytes, maxBytes := bootstrap.Bytes(size.geneCount, size.sampleCount, size.workerCount, kernels)
			resultBytes := getBestNeighborBytes(options.Bootstraps, size.geneCount)
			return minBytes + resultBytes, maxBytes + resultBytes
		},
		estimateSeconds: func(options Options, geneCount, sampleCount float64) float64 {
			distinctCount := 0.632 * sampleCount // A bootstrap draws 1 − 1/e of the samples.
			secondsPerGene := geneCount/2*(distinctCount/screenRate+0.5e-9) + distinctCount*10e-9
			return float64(options.Bootstraps) * geneCount * secondsPerGene
		},
	})
}

// getBestNeighborBytes returns the size of the table of each gene's best neighbour in each bootstrap.
func getBestNeighborBytes(bootstrapCount, geneCount int) int64 {
	return 8 * int64(bootstrapCount) * int64(geneCount)
}

func openBC3NETTiles(ctx context.Context, input tileInput) (symmetric.Tiles, error) {
	geneCount := len(input.geneIDs)
	job := bootstrap.Job{
		Rows:    input.source.Rows(),
		Genes:   input.geneIDs,
		Samples: input.sampleNames,
		Seed:    input.Seed,
		Config:  input.newLinalgConfig("shuffling"),
		TempDir: input.TempDir,
	}
	job.Memory -= getBestNeighborBytes(input.Bootstraps, geneCount)
	var arena scratch.Arena
	input.addCleanup(arena.Free)
	bestNeighbors := scratch.Make[bootstrap.BestNeighbor](&arena, input.Bootstraps*geneCount)
	advanceProgress := input.newLinalgConfig("bootstrapping").Progress
	// A batch holds the index of a bootstrap, followed by each gene's best neighbour in it.
	batch := make([]bootstrap.BestNeighbor, 1+geneCount)
	err := stage.Run(ctx, input.getCheckpointer(bootstrapsStage), stage.Stage[bootstrap.BestNeighbor]{
		RoundCount: input.Bootstraps,
		Compute: func(ctx context.Context, part checkpoint.Part, emit stage.EmitFunc[bootstrap.BestNeighbor]) error {
			start, end := part.ItemRange(input.Bootstraps)
			for i := start; i < end; i++ {
				clear(batch)
				batch[0] = bootstrap.BestNeighbor(i)
				if err := job.FindBestNeighbors(ctx, job.DrawSamples(i), batch[1:]); err != nil {
					return err
				}
				if err := emit(0, batch); err != nil {
					return err
				}
				advanceProgress(1 / float64(input.Bootstraps))
			}
			return nil
		},
		Consume: func(_ int, batch []bootstrap.BestNeighbor) error {
			copy(bestNeighbors[int(batch[0])*geneCount:], batch[1:])
			return nil
		},
	})
	if err != nil {
		return nil, err
	}
	votes, err := job.Vote(ctx, bestNeighbors, input.LenientTest)
	if err != nil {
		return nil, err
	}
	input.Infof("%.0f%% of the best neighbours are significant against shuffled genes, which requires |r| of about %.3g",
		100*votes.SignificantFraction, votes.Threshold)
	if votes.Edges == 0 {
		input.Warnf("no pair was selected more often than by chance in %d bootstraps, so the network has no edges", input.Bootstraps)
	}
	return votes.Tiles(input.newLinalgConfig("voting")), nil
}
