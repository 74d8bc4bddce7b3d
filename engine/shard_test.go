package engine_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/testutil"
)

// shardedJob is a build whose every kind of stage is cheap enough to test.
type shardedJob struct {
	name     string
	rows     testMatrix
	options  engine.Options
	isSparse bool
}

func (j shardedJob) openReader(t *testing.T) *matrix.Reader {
	if j.isSparse {
		return j.rows.openSparseReader(t)
	}
	return j.rows.openReader(t, nil)
}

// build runs the job without interruption, and returns the path of its network.
func (j shardedJob) build(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "net")
	testutil.Must(engine.BuildFrom(t.Context(), j.openReader(t), path, j.options))
	return path
}

// listShardedJobs covers every measure, both ranked and not, and each other way through a build.
func listShardedJobs(t *testing.T) (jobs []shardedJob) {
	random := rand.New(rand.NewPCG(7, 7))
	add := func(name string, rows testMatrix, options engine.Options) {
		options.Normalize.Steps = []string{"none"}
		jobs = append(jobs, shardedJob{name: name, rows: rows, options: options})
	}
	small := generateModular(random, 130, 30)
	withMissing := generateModular(random, 150, 30)
	probes := "probe\tgene\n"
	insertMissingValues(random, withMissing)
	for probe := range small {
		probes += fmt.Sprintf("g%06d\tx%d\n", probe, probe%70)
	}
	top := network.Cut{Top: "900"}
	genes := 700
	measures := listMeasureNames()
	if testing.Short() {
		genes = 100
		measures = []engine.Measure{engine.ARACNE, engine.BC3NET}
	}
	add("mr", generateModular(random, genes, 200), engine.Options{Rank: engine.MR, Cut: network.Cut{MaxRank: 12}})
	add("clr", small, engine.Options{Rank: engine.CLR, Cut: top})
	for _, measure := range measures {
		options := engine.Options{Measure: measure, Rank: engine.HRR, Cut: top, Seed: 1<<63 + 1}
		if measure == engine.BC3NET {
			options.Bootstraps = 12
		}
		add(string(measure), small, options)
		options.Rank = engine.Unranked
		if !testing.Short() {
			add(string(measure)+" unranked", small, options)
		}
	}
	if !testing.Short() {
		add("pilot", generateModular(random, 2100, 12), engine.Options{Cut: network.Cut{Top: "20k"}})
		jobs = append(
			jobs,
			shardedJob{"sparse", generateUMICounts(rand.New(rand.NewPCG(7, 8)), 600, 300, 10), engine.Options{Cut: top}, true},
		)
		add("missing", withMissing, engine.Options{Cut: top})
		add("probes", small, engine.Options{Probes: newSheet(t, probes), Cut: top})
		add("p-values", small, engine.Options{PValues: true, Cut: top})
		add("reranked", withMissing, engine.Options{Measure: engine.Spearman, Cut: top})
		add("tom clr", small, engine.Options{Measure: engine.TOM, Rank: engine.CLR, Cut: top})
		add("fewer genes than shards", small[:3], engine.Options{})
	}
	return jobs
}

func (j shardedJob) buildShard(ctx context.Context, t *testing.T, directory string, shard engine.Shard) error {
	return engine.BuildShard(ctx, func() (*matrix.Reader, error) { return j.openReader(t), nil }, directory, shard, j.options)
}

func (j shardedJob) buildAllShards(t *testing.T, directory string, n int) {
	t.Helper()
	for stage := range j.options.StageCount() {
		// They run at once, the last first, and each with its own limits.
		err := parallel.For(t.Context(), n, n, func(_, i int) error {
			own := j
			own.options.Threads = 1 + i%3
			own.options.Kernel = listKernels()[i%len(listKernels())]
			own.options.CheckpointAfter = time.Duration(i % 2)
			return own.buildShard(
				t.Context(),
				t,
				directory,
				engine.Shard{Index: n - i, Count: n, Stage: stage + 1, Request: checkpoint.Request{Digest: j.name}},
			)
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func (j shardedJob) merge(t *testing.T, directory string) (string, error) {
	output := filepath.Join(t.TempDir(), "net")
	_, err := engine.Merge(t.Context(), j.openReader(t), directory, output, j.options)
	return output, err
}

func (j shardedJob) requireMergeEqualsBuild(t *testing.T, directory string) {
	t.Helper()
	expected := readFiles(t, j.build(t))
	j.options.Logger = event.NewLogger(func(message string) {
		if strings.Contains(message, "computing shard") {
			t.Errorf("the merge is %s", message)
		}
	})
	merged, err := j.merge(t, directory)
	if err != nil {
		t.Fatal(err)
	}
	requireSameFiles(t, "merged", readFiles(t, merged), expected)
}

func TestMergeEqualsSingleBuild(t *testing.T) {
	testutil.SkipIfEmulated(t)
	for _, job := range listShardedJobs(t) {
		t.Run(job.name, func(t *testing.T) {
			directory := filepath.Join(t.TempDir(), "work")
			job.buildAllShards(t, directory, 5)
			job.requireMergeEqualsBuild(t, directory)
		})
	}
}

func TestBuildShardReusesPackedGenes(t *testing.T) {
	testutil.SkipIfEmulated(t)
	rows := generateModular(rand.New(rand.NewPCG(3, 3)), 150, 200)
	rows[17] = make([]float64, 200)
	for _, options := range []engine.Options{{}, {Measure: engine.Partial}, {Rank: engine.Unranked, Absolute: true}} {
		options.Normalize.Steps = []string{"none"}
		job := shardedJob{rows: rows, options: options}
		directory := filepath.Join(t.TempDir(), "work")
		for i, c := range []struct {
			digest, corruptedChunk string
			reads                  bool
		}{{"a", "", true}, {"a", "", false}, {"a", "genes-*", true}, {"a", "", false}, {"a", "estimate1", true}, {"b", "", true}, {"b", "", false}} {
			if c.corruptedChunk != "" {
				if err := os.Truncate(listChunkFiles(t, directory, c.corruptedChunk)[0], 50); err != nil {
					t.Fatal(err)
				}
			}
			reads := false
			open := func() (*matrix.Reader, error) {
				reads = true
				return rows.openReader(t, nil), nil
			}
			err := engine.BuildShard(
				t.Context(),
				open,
				directory,
				engine.Shard{Index: i + 1, Count: 7, Request: checkpoint.Request{Digest: c.digest}},
				options,
			)
			// With so few genes, a ranked network's first estimate needs no pilot.
			if expected := c.reads &&
				(c.corruptedChunk != "estimate1" || options.Rank == engine.Unranked); err != nil ||
				reads != expected {
				t.Fatalf("shard %d: %v; read the matrix: %v", i+1, err, reads)
			}
		}
		job.requireMergeEqualsBuild(t, directory)
	}
}

func listChunkFiles(t *testing.T, directory, pattern string) []string {
	t.Helper()
	chunks, err := filepath.Glob(filepath.Join(directory, pattern+".piece"))
	if err != nil || len(chunks) == 0 {
		t.Fatalf("%s has no chunk %s (%v)", directory, pattern, err)
	}
	return chunks
}

func TestMergeListsIncompleteShards(t *testing.T) {
	testutil.SkipIfEmulated(t)
	job := listShardedJobs(t)[0]
	directory := filepath.Join(t.TempDir(), "work")
	otherDirectory := filepath.Join(t.TempDir(), "work")
	other := job
	other.name = "other"
	other.options.Cut.MaxRank = 13
	other.buildAllShards(t, otherDirectory, 6)
	job.buildAllShards(t, directory, 6)
	listShardChunks := func(directory string, i int) []string {
		return slices.DeleteFunc(listChunkFiles(t, directory, "stage1.*"), func(path string) bool {
			name := filepath.Base(path)
			part := checkpoint.All.Split(i-1, 6)
			return name < fmt.Sprintf("stage1.%07d", part.From) || name >= fmt.Sprintf("stage1.%07d", part.To)
		})
	}
	err := errors.Join(
		os.Truncate(listShardChunks(directory, 1)[0], 100),
		os.Rename(listShardChunks(otherDirectory, 4)[0], listShardChunks(directory, 4)[0]),
		os.Remove(listShardChunks(directory, 6)[0]),
	)
	if err != nil {
		t.Fatal(err)
	}
	_, err = job.merge(t, directory)
	if expected := "shard 1/6 is corrupt, shard 4/6 is from another job, shard 6/6 is missing;"; err == nil ||
		!strings.Contains(err.Error(), expected) {
		t.Fatalf("actual %v, expected %s", err, expected)
	}
	if err := other.buildShard(t.Context(), t, directory, engine.Shard{Index: 1, Count: 6}); !checkpoint.IsJobMismatch(err) {
		t.Fatalf("a shard with another cut gave %v", err)
	}
	for _, i := range []int{1, 4, 6} {
		if err := job.buildShard(t.Context(), t, directory, engine.Shard{Index: i, Count: 6}); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := other.merge(t, directory); !checkpoint.IsJobMismatch(err) {
		t.Fatalf("a merge with another cut gave %v", err)
	}
	job.requireMergeEqualsBuild(t, directory)
}

// A kernel's estimates differ from another's, so a merge that must make its own cannot use the chunks that rest on them.
func TestMergeRecomputesMissingEstimates(t *testing.T) {
	testutil.SkipIfEmulated(t)
	job := listShardedJobs(t)[0]
	directory := filepath.Join(t.TempDir(), "work")
	job.buildAllShards(t, directory, 3)
	expected := readFiles(t, job.build(t))
	for _, job.options.Kernel = range listKernels() {
		if err := os.RemoveAll(filepath.Join(directory, "estimate2.piece")); err != nil {
			t.Fatal(err)
		}
		merged, err := job.merge(t, directory)
		if err != nil {
			t.Fatal(err)
		}
		requireSameFiles(t, job.options.Kernel, readFiles(t, merged), expected)
	}
}

// buildUntilInterrupted builds with checkpoints, and is interrupted as it is about to keep
// more than maxChunkCount chunks. It returns its messages.
func (j shardedJob) buildUntilInterrupted(t *testing.T, output string, maxChunkCount int64) (messages string, err error) {
	var storedCount int64
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	ctx = disk.WithFaults(ctx, func(op, path string) error {
		if op == "rename" && strings.HasPrefix(filepath.Base(path), "stage") {
			if storedCount == maxChunkCount {
				interrupt()
				return ctx.Err()
			}
			storedCount++
		}
		return nil
	})
	j.options.CheckpointAfter = time.Nanosecond
	j.options.Logger = event.NewLogger(func(message string) { messages += message + "\n" })
	_, err = engine.BuildFrom(ctx, j.openReader(t), output, j.options)
	return messages, err
}

func requireDirectoryEntries(t *testing.T, directory string, names ...string) {
	t.Helper()
	entries, err := os.ReadDir(directory)
	if err != nil || !slices.EqualFunc(entries, names, func(e os.DirEntry, name string) bool { return e.Name() == name }) {
		t.Fatalf("%s holds %v, expected %v (%v)", directory, entries, names, err)
	}
}

// Each attempt may keep only three chunks, so only a build that resumes can end.
func TestBuildResumesFromCheckpoint(t *testing.T) {
	testutil.SkipIfEmulated(t)
	for _, job := range listShardedJobs(t) {
		t.Run(job.name, func(t *testing.T) {
			output := filepath.Join(t.TempDir(), "net")
			for attempt := 0; ; attempt++ {
				job.options.Threads = 1 + attempt%3
				job.options.Kernel = listKernels()[attempt%len(listKernels())]
				messages, err := job.buildUntilInterrupted(t, output, 3)
				if resumed := strings.Contains(messages, "resuming"); resumed != (attempt > 0) {
					t.Fatalf("attempt %d said: %s", attempt, messages)
				}
				if err == nil && attempt > 0 {
					break
				} else if !errors.Is(err, context.Canceled) || attempt > 40 {
					t.Fatalf("attempt %d gave %v", attempt, err)
				}
			}
			requireSameFiles(t, "resumed", readFiles(t, output), readFiles(t, job.build(t)))
			requireDirectoryEntries(t, filepath.Dir(output), "net")
		})
	}
}

func TestBuildDiscardsStaleCheckpoint(t *testing.T) {
	testutil.SkipIfEmulated(t)
	overwrite := func(path string) error { return os.WriteFile(path, []byte("{}"), 0o666) }
	for name, change := range map[string]func(job *shardedJob, directory string) (message string, err error){
		"one value": func(job *shardedJob, _ string) (string, error) {
			job.rows[5][5]++
			return "different input", nil
		},
		"ties": func(job *shardedJob, _ string) (string, error) {
			job.options.Ties = engine.TiesMin
			return "different measure or parameter", nil
		},
		"corrupt chunk": func(_ *shardedJob, directory string) (string, error) {
			return "resuming", overwrite(listChunkFiles(t, directory, "stage1.*")[1])
		},
		"corrupt job": func(_ *shardedJob, directory string) (string, error) {
			return "resuming", overwrite(filepath.Join(directory, "corank-work.json"))
		},
	} {
		job := listShardedJobs(t)[0]
		output := filepath.Join(t.TempDir(), "net")
		if _, err := job.buildUntilInterrupted(t, output, 4); err == nil {
			t.Fatal("the build was not interrupted")
		}
		expected, err := change(&job, getCheckpointPath(output))
		if err != nil {
			t.Fatal(err)
		}
		if messages, err := job.buildUntilInterrupted(t, output, -1); err != nil || !strings.Contains(messages, expected) {
			t.Fatalf("%s: %v, with the messages: %s", name, err, messages)
		}
		requireSameFiles(t, name, readFiles(t, output), readFiles(t, job.build(t)))
		requireDirectoryEntries(t, filepath.Dir(output), "net")
	}
}

// injectFailure returns a context in which the n-th operation in directory fails, and reports whether it came to that.
func injectFailure(t *testing.T, directory string, n int64, failure error) (ctx context.Context, reached func() bool) {
	var operations atomic.Int64
	return disk.WithFaults(t.Context(), func(_, path string) error {
		if strings.HasPrefix(path, directory) && operations.Add(1) == n {
			return failure
		}
		return nil
	}), func() bool { return operations.Load() >= n }
}

// getFaultStep leaves out most faults in a short test.
func getFaultStep() int64 {
	if testing.Short() {
		return 7
	}
	return 1
}

func TestBuildContinuesAfterCheckpointError(t *testing.T) {
	testutil.SkipIfEmulated(t)
	job := listShardedJobs(t)[1]
	expected := readFiles(t, job.build(t))
	for n := int64(1); n < 30; n += getFaultStep() {
		output := filepath.Join(t.TempDir(), "net")
		isLogged := false
		ctx, _ := injectFailure(t, getCheckpointPath(output), n, []error{syscall.ENOSPC, syscall.EIO}[n%2])
		job.options.CheckpointAfter = time.Nanosecond
		job.options.Logger = event.NewLogger(
			func(message string) { isLogged = isLogged || strings.Contains(message, "without checkpoints") },
		)
		if _, err := engine.BuildFrom(ctx, job.rows.openReader(t, nil), output, job.options); err != nil || !isLogged {
			t.Fatalf("operation %d: %v, isLogged: %v", n, err, isLogged)
		}
		requireSameFiles(t, fmt.Sprint("operation ", n), readFiles(t, output), expected)
		requireDirectoryEntries(t, filepath.Dir(output), "net")
	}
}

func TestShortBuildWritesNoCheckpoint(t *testing.T) {
	job := listShardedJobs(t)[0]
	output := filepath.Join(t.TempDir(), "net")
	ctx, reached := injectFailure(t, getCheckpointPath(output), 1, syscall.EIO)
	if _, err := engine.BuildFrom(ctx, job.rows.openReader(t, nil), output, job.options); err != nil || reached() {
		t.Fatalf("%v; wrote a checkpoint: %v", err, reached())
	}
}

func TestBuildShardReturnsWriteErrors(t *testing.T) {
	testutil.SkipIfEmulated(t)
	job := listShardedJobs(t)[0]
	only := engine.Shard{Index: 1, Count: 1, Request: checkpoint.Request{Digest: "same"}}
	job.rows = job.rows[:60]
	for n := int64(1); ; n += getFaultStep() {
		directory := filepath.Join(t.TempDir(), "work")
		ctx, reached := injectFailure(t, directory, n, syscall.ENOSPC)
		err := job.buildShard(ctx, t, directory, only)
		if !reached() && err == nil && n > 10 {
			return
		} else if !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("operation %d gave %v", n, err)
		}
		if err := job.buildShard(t.Context(), t, directory, only); err != nil {
			t.Fatal(err)
		}
		job.requireMergeEqualsBuild(t, directory)
	}
}

func getCheckpointPath(outputPath string) string { return disk.ResolvePath(outputPath) + ".checkpoint" }

func listMeasureNames() (names []engine.Measure) {
	for _, info := range engine.ListMeasures() {
		names = append(names, info.Name)
	}
	return names
}
