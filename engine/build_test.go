package engine_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
)

// generateModular returns genes in modules of uneven strength, on top of a shared factor.
func generateModular(random *rand.Rand, genes, samples int) testMatrix {
	activity := make(testMatrix, 2+genes/25)
	for m := range activity {
		activity[m] = make([]float64, samples)
		for s := range samples {
			activity[m][s] = random.NormFloat64()
		}
	}
	rows := make(testMatrix, genes)
	for g := range rows {
		module := activity[random.IntN(len(activity))]
		shared := random.NormFloat64()
		noise := math.Exp(random.NormFloat64())
		for s := range samples {
			rows[g] = append(rows[g], module[s]+shared*activity[0][s]+noise*random.NormFloat64())
		}
	}
	return rows
}

// shapes turn a modular matrix into the cases that break naive arithmetic.
var shapes = []struct {
	name      string
	transform func(random *rand.Rand, all testMatrix, gene int, row []float64)
}{
	{"modular", func(*rand.Rand, testMatrix, int, []float64) {}},
	{"identical blocks", func(random *rand.Rand, all testMatrix, gene int, row []float64) {
		if random.IntN(3) > 0 {
			copy(row, all[gene%3])
		}
	}},
	{"near ties", func(random *rand.Rand, all testMatrix, gene int, row []float64) {
		for s := range row {
			row[s] = all[gene%5][s] + random.NormFloat64()*[]float64{1e-7, 1e-4}[gene%2]
		}
	}},
	{"sparse counts with a spike", func(random *rand.Rand, _ testMatrix, gene int, row []float64) {
		for s := range row {
			row[s] = float64(random.IntN(2) * random.IntN(2) * random.IntN(1+gene%3))
		}
		row[random.IntN(min(len(row), 7))] += float64(random.IntN(3) * 5000)
	}},
	{"huge mean", func(_ *rand.Rand, _ testMatrix, _ int, row []float64) {
		for s := range row {
			row[s] += 1e9
		}
	}},
	{"extreme scales", func(_ *rand.Rand, _ testMatrix, gene int, row []float64) {
		for s := range row {
			row[s] *= []float64{1e-200, 1e200, -1, 1e300}[gene%4]
		}
	}},
	{"few levels and constant genes", func(_ *rand.Rand, _ testMatrix, gene int, row []float64) {
		for s := range row {
			row[s] = math.Round(row[s]) * float64(min(1, (gene+1)%9))
		}
	}},
}

func generateShaped(random *rand.Rand, shape, genes, samples int) testMatrix {
	rows := generateModular(random, genes, samples)
	for gene, row := range rows {
		shapes[shape].transform(random, rows, gene, row)
	}
	// Whatever the shape, two genes vary.
	rows[0][0], rows[1][1] = 2*slices.Max(rows[0])+1, 2*slices.Max(rows[1])+1
	return rows
}

func chooseOne[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func drawOptions(random *rand.Rand, genes int) engine.Options {
	options := engine.Options{
		Measure:  chooseOne(random, engine.Pearson, engine.Pearson, engine.Spearman),
		Rank:     chooseOne(random, engine.HRR, engine.HRR, engine.MR, engine.MR, engine.Unranked),
		Ties:     chooseOne(random, engine.TiesMax, engine.TiesMin),
		Absolute: random.IntN(3) == 0,
		Kernel:   chooseOne(random, listKernels()...),
		Threads:  chooseOne(random, 1, 2, 7),
	}
	if options.Rank != engine.Unranked && random.IntN(2) == 0 {
		options.Cut.MaxRank = chooseOne(random, 1, 2.5, 7, 30, float64(genes)/3+1, float64(2*genes))
	}
	if random.IntN(4) == 0 {
		options.Cut.MinValue = new(chooseOne(random, -1, -0.3, 0, 0.5, 0.9, 1))
	}
	if random.IntN(2) == 0 {
		options.Cut.Top = chooseOne(random, "1", "100%", "3%", netfile.NewAmount(int64(1+random.IntN(10*genes))))
	}
	return options
}

func TestBuildEqualsOracle(t *testing.T) {
	for seed := range 280 {
		if testing.Short() && seed >= 28 {
			break
		}
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		shape := seed % len(shapes)
		samples := chooseOne(random, 3, 3, 4, 8, 17, 63, 64, 65, 127, 128, 192, 193, 257, 700, 1025, 2049, 4200)
		genes := chooseOne(random, 2, 3, 63, 64, 65, 130, 333, 517, 700)
		if samples > 300 {
			genes = min(genes, 140+random.IntN(20))
		}
		t.Run(fmt.Sprintf("seed %d %s %dx%d", seed, shapes[shape].name, genes, samples), func(t *testing.T) {
			t.Parallel()
			rows := generateShaped(random, shape, genes, samples)
			options := drawOptions(random, genes)
			t.Logf("%+v", options)
			newOracle(rows, options).check(t, rows.build(t, random.Perm(genes), options))
		})
	}
}

// With 2,300 genes, cut-offs come from a sample and --top from a pilot.
func TestSampledBuildEqualsOracle(t *testing.T) {
	testutil.SkipIfShort(t)
	for shape := range shapes {
		t.Run(shapes[shape].name, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(shape), 2))
			rows := generateShaped(random, shape, 2300, []int{200, 9, 30}[shape%3])
			reference := newOracle(rows, engine.Options{})
			for _, reference.options = range []engine.Options{
				{Cut: network.Cut{MaxRank: 40}},
				{Cut: network.Cut{Top: "30k"}},
				{Rank: engine.MR, Cut: network.Cut{Top: "20k"}},
				{Rank: engine.Unranked, Cut: network.Cut{Top: "9k"}},
			} {
				reference.check(t, rows.build(t, nil, reference.options))
			}
		})
	}
}

// With 1,000 genes of 800 samples, the second sweep of MR screens the cached products of the first.
func TestMutualRankOfLongRowsEqualsOracle(t *testing.T) {
	testutil.SkipIfShort(t)
	random := rand.New(rand.NewPCG(4, 4))
	for _, shape := range []int{0, 3} {
		rows := generateShaped(random, shape, 1000, 800)
		options := engine.Options{Rank: engine.MR, Cut: network.Cut{MaxRank: 90}}
		newOracle(rows, options).check(t, rows.build(t, nil, options))
	}
}

// Limbs cannot promise 1e-6 on very long, spiky rows, so float64 takes over.
func TestBuildLongRowsWithOutliers(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	rows := generateShaped(random, 3, 20, 70_000)
	options := engine.Options{Cut: network.Cut{MaxRank: 9}}
	reference := newOracle(rows, options)
	reference.check(t, rows.build(t, nil, options))
	options.Memory = findMinMemory(t, rows, options)
	reference.check(t, rows.build(t, nil, options))
}

func findMinMemory(t *testing.T, rows testMatrix, options engine.Options) int64 {
	t.Helper()
	options.Memory = 1 << 20
	_, err := engine.DryRun(t.Context(), rows.openReader(t, nil), filepath.Join(t.TempDir(), "net"), options)
	var small *resource.MemoryError
	if !errors.As(err, &small) {
		t.Fatalf("a memory limit of 1 MiB gave %v", err)
	}
	return small.Required
}

func readFiles(t *testing.T, directory string) map[string][]byte {
	t.Helper()
	files := map[string][]byte{}
	err := fs.WalkDir(os.DirFS(directory), ".", func(name string, entry fs.DirEntry, err error) error {
		files[name] = nil
		if err == nil && !entry.IsDir() {
			files[name], err = os.ReadFile(filepath.Join(directory, name))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func requireSameFiles(t *testing.T, what string, actual, expected map[string][]byte) {
	t.Helper()
	if len(actual) != len(expected) {
		t.Fatalf("%s: %d files and directories, expected %d", what, len(actual), len(expected))
	}
	for name := range expected {
		if !bytes.Equal(actual[name], expected[name]) {
			t.Fatalf("%s: %s differs", what, name)
		}
	}
}

func TestBuildDeterministicAcrossConfigurations(t *testing.T) {
	for i, base := range []engine.Options{
		{Cut: network.Cut{Top: "70k"}, Normalize: normalize.Recipe{Steps: []string{"cpm", normalize.None}}},
		{Rank: engine.MR, Measure: engine.Spearman, Cut: network.Cut{MaxRank: 25}},
		{Rank: engine.Unranked, Absolute: true},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			if i != 1 {
				testutil.SkipIfShort(t)
			}
			random := rand.New(rand.NewPCG(uint64(i), 4))
			rows := generateModular(random, 2100, []int{300, 40, 200}[i])
			for _, row := range rows {
				for s := range row {
					row[s] = math.Round(30 * math.Abs(row[s]))
				}
			}
			expected := readFiles(t, rows.build(t, nil, base))
			minMemory := findMinMemory(t, rows, base)
			for k, kernelName := range listKernels() {
				for b, limits := range []resource.Limits{{Threads: 1}, {Threads: 64}, {Threads: 3, Memory: minMemory}, {Threads: 3, Memory: minMemory + 40<<20}} {
					if kernelName == "portable" && b != i {
						continue
					}
					options := base
					options.Kernel = kernelName
					options.Limits = limits
					actual := readFiles(t, rows.build(t, random.Perm(len(rows)), options))
					requireSameFiles(t, fmt.Sprint(k, kernelName, limits), actual, expected)
				}
			}
		})
	}
}

func TestProgressMonotonicPerStage(t *testing.T) {
	reached := map[string]float64{}
	last := ""
	generateModular(rand.New(rand.NewPCG(1, 1)), 900, 20).build(t, nil, engine.Options{Progress: func(stage string, done float64) {
		if done > 1 || stage == last && done < reached[stage] {
			t.Errorf("%s went from %v to %v", stage, reached[stage], done)
		}
		reached[stage] = done
		last = stage
	}})
	for _, stage := range []string{"preparing", "correlating", "ranking", "writing"} {
		if reached[stage] < 0.99 {
			t.Errorf("%s ended at %v", stage, reached[stage])
		}
	}
}

// Each operation on the disk fails in turn, as does the build's context.
func TestBuildFailureRetainsOldNetwork(t *testing.T) {
	testutil.SkipIfShort(t)
	rows := generateModular(rand.New(rand.NewPCG(6, 6)), 24, 200)
	directory := t.TempDir()
	path := filepath.Join(directory, "net")
	options := engine.Options{Force: true, Cut: network.Cut{Top: "10"}}
	build := func(ctx context.Context) error {
		_, err := engine.BuildFrom(ctx, rows.openReader(t, nil), path, options)
		return err
	}
	if err := build(t.Context()); err != nil {
		t.Fatal(err)
	}
	old := readFiles(t, directory)
	options.Cut.Top = "200"
	options.Memory = findMinMemory(t, rows, options)
	for failing := int32(1); ; failing++ {
		var operations atomic.Int32
		var renamed atomic.Bool
		ctx, cancel := context.WithCancel(t.Context())
		err := build(disk.WithFaults(ctx, func(op, _ string) error {
			switch {
			case op == "exchange" && failing%2 == 0:
				return errors.ErrUnsupported
			case renamed.Load() && op == "sync", op == "exchange":
			case operations.Add(1) != failing:
				renamed.Store(op == "rename")
			case failing%5 == 0 && op == "write":
				cancel()
			default:
				return syscall.ENOSPC
			}
			return nil
		}))
		cancel()
		if err == nil {
			if _, edges := readEdges(t, path); failing < 60 || len(edges) != 200 || operations.Load() >= failing {
				t.Fatalf("succeeded with %d edges, though operation %d of %d failed", len(edges), failing, operations.Load())
			}
			return
		}
		if !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, context.Canceled) {
			t.Fatalf("operation %d: %v", failing, err)
		}
		requireSameFiles(t, fmt.Sprint("operation ", failing), readFiles(t, directory), old)
	}
}

// One digest holds on every processor. It changes only with the format or the arithmetic.
func TestBuildGoldenDigest(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	digest := sha256.New()
	for _, samples := range []int{9, 150, 1100} {
		rows := make(testMatrix, 90)
		for g := range rows {
			for range samples {
				rows[g] = append(rows[g], float64(random.IntN(4000)*random.IntN(1+g%4)+random.IntN(9)))
			}
		}
		// The manifest holds the checksum of every edge.
		digest.Write(
			readFiles(t, rows.build(t, nil, engine.Options{Rank: engine.MR, Normalize: normalize.Recipe{Steps: []string{"cpm", normalize.None}}}))["network.json"],
		)
	}
	if actual, expected := fmt.Sprintf("%.8x", digest.Sum(nil)), "e7410fab6202f063"; actual != expected {
		t.Errorf("the digest is %s, expected %s", actual, expected)
	}
}

func listKernels() (names []string) {
	for _, set := range kernel.Available() {
		names = append(names, set.Name)
	}
	return names
}
