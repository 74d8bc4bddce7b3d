package checkpoint_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/parallel"
)

func requireSuccess(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openDirectory(t *testing.T, path string) *checkpoint.Directory {
	t.Helper()
	directory, err := checkpoint.OpenOrCreate(t.Context(), path, checkpoint.Job{Version: "v1", ShardCount: 2, StageCount: 1}, false)
	requireSuccess(t, err)
	return directory
}

func writeChunk(t *testing.T, directory *checkpoint.Directory, name string, batches ...string) {
	t.Helper()
	requireSuccess(t, directory.WriteChunk(t.Context(), name, 9, 3, func(add checkpoint.BatchFunc) error {
		return parallel.For(t.Context(), 3, len(batches), func(worker, i int) error { return add(worker, []byte(batches[i])) })
	}))
}

func TestChunkRoundTrip(t *testing.T) {
	directory := openDirectory(t, t.TempDir())
	random := rand.NewChaCha8([32]byte{})
	var expected, actual []string
	for i := range 200 {
		batch := make([]byte, i*i*i/23)
		_, _ = random.Read(batch)
		expected = append(expected, string(batch))
	}
	writeChunk(t, directory, "some", expected...)
	var mutex sync.Mutex
	dependencies, err := directory.ReadChunk(t.Context(), "some", 4, func(_ int, batch []byte) error {
		mutex.Lock()
		defer mutex.Unlock()
		actual = append(actual, string(batch))
		return nil
	})
	slices.Sort(actual)
	slices.Sort(expected)
	if err != nil || dependencies != 9 || !slices.Equal(actual, expected) {
		t.Fatalf("read %d of %d batches, with the dependencies %d: %v", len(actual), len(expected), dependencies, err)
	}
	if directory.IsChunkValid(t.Context(), "some", 8, 1) {
		t.Fatal("a chunk with other dependencies is valid")
	}
}

func TestReadDetectsEveryCorruption(t *testing.T) {
	path := t.TempDir()
	writeChunk(t, openDirectory(t, path), "some", "a batch", "and another")
	readChunk := func() error {
		directory, err := checkpoint.Open(path)
		if err == nil {
			_, err = directory.ReadChunk(t.Context(), "some", 2, func(int, []byte) error { return nil })
		}
		return err
	}
	for _, name := range []string{"some.piece", "corank-work.json"} {
		file := filepath.Join(path, name)
		original, err := os.ReadFile(file)
		requireSuccess(t, errors.Join(err, readChunk()))
		corruptions := [][]byte{append(slices.Clone(original), 0)}
		for offset := range len(original) - 1 {
			flipped := slices.Clone(original)
			flipped[offset] ^= 1 << (offset % 5)
			corruptions = append(corruptions, original[:offset], flipped)
		}
		for _, content := range corruptions {
			requireSuccess(t, os.WriteFile(file, content, 0o666))
			if err := readChunk(); !errors.Is(err, disk.ErrCorrupt) {
				t.Fatalf("%s as %q gave %v", name, content, err)
			}
		}
		requireSuccess(t, os.WriteFile(file, original, 0o666))
	}
}

func TestSplitDividesTriangleEvenly(t *testing.T) {
	const size, shards = 33_604, 100
	row, column := 0, 0
	for i := range shards {
		part := checkpoint.All.Split(i, shards)
		top, bottom := part.RowRange(size)
		left, right := part.ColumnRange(size)
		for _, pairs := range []int{(bottom - top) * (2*size - top - bottom - 1) / 2, (right - left) * (left + right - 1) / 2} {
			if ratio := float64(pairs) * shards / (size * (size - 1) / 2); ratio < 0.99 || ratio > 1.01 || top != row || left != column {
				t.Fatalf("shard %d has %v of an equal part, in the rows from %d and the columns from %d", i, ratio, top, left)
			}
		}
		row, column = bottom, right
	}
	if row != size || column != size {
		t.Fatalf("the shards end at %d and %d", row, column)
	}
}

func TestListPartsSkipsOverlappingChunks(t *testing.T) {
	directory := openDirectory(t, t.TempDir())
	for _, part := range []checkpoint.Part{{From: 10, To: 20}, {From: 15, To: 30}, {From: 25, To: 40}, {From: 45, To: 60}} {
		writeChunk(t, directory, part.FormatChunkName(1))
	}
	writeChunk(t, directory, checkpoint.Part{From: 0, To: 10}.FormatChunkName(2))
	stored, missing, err := directory.ListParts(t.Context(), 1, checkpoint.Part{To: 50}, 9, 1)
	expectedStored := []checkpoint.Part{{From: 10, To: 20}, {From: 25, To: 40}}
	expectedMissing := []checkpoint.Part{{From: 0, To: 10}, {From: 20, To: 25}, {From: 40, To: 50}}
	if err != nil || !slices.Equal(stored, expectedStored) || !slices.Equal(missing, expectedMissing) {
		t.Fatalf("stored %v, missing %v: %v", stored, missing, err)
	}
	shards, err := directory.FindIncompleteShards(t.Context(), 1, 1)
	expected := []checkpoint.IncompleteShard{{Shard: 1, Stage: 1, Cause: "incomplete"}, {Shard: 2, Stage: 1, Cause: "missing"}}
	if err != nil || !slices.Equal(shards, expected) {
		t.Fatalf("incomplete shards are %v, expected %v: %v", shards, expected, err)
	}
}

func TestRemoveRetainsForeignFiles(t *testing.T) {
	path := t.TempDir()
	writeChunk(t, openDirectory(t, path), "some")
	requireSuccess(t, os.WriteFile(filepath.Join(path, "some.piece"+disk.PartialMark+"LEFT2"), nil, 0o666))
	requireSuccess(t, os.WriteFile(filepath.Join(path, "renv.lock"), nil, 0o666))
	requireSuccess(t, checkpoint.Remove(path))
	if entries, _ := os.ReadDir(path); len(entries) != 1 || entries[0].Name() != "renv.lock" {
		t.Fatalf("remaining files: %v", entries)
	}
	if checkpoint.Prepare(path) == nil {
		t.Fatal("Prepare accepted a directory with foreign files")
	}
}

func TestRemoveRetainsSymlink(t *testing.T) {
	target := t.TempDir()
	link := filepath.Join(t.TempDir(), "net.checkpoint")
	if err := os.Symlink(target, link); err != nil {
		t.Skip(err)
	}
	writeChunk(t, openDirectory(t, link), "some")
	requireSuccess(t, checkpoint.Remove(link))
	if entries, err := os.ReadDir(link); err != nil || len(entries) > 0 {
		t.Fatalf("remaining files: %v: %v", entries, err)
	}
}

func TestClaimRejectsForeignDirectory(t *testing.T) {
	userDirectory := t.TempDir()
	newDirectory := filepath.Join(t.TempDir(), "net.slurm")
	script := filepath.Join(userDirectory, "merge.sh")
	requireSuccess(t, os.WriteFile(script, nil, 0o666))
	for _, path := range []string{userDirectory, script} {
		if _, err := checkpoint.Claim(t.Context(), path, "submit"); err == nil {
			t.Fatalf("claimed %s", path)
		}
	}
	for range 2 {
		unlock, err := checkpoint.Claim(t.Context(), newDirectory, "submit")
		requireSuccess(t, err)
		requireSuccess(t, os.WriteFile(filepath.Join(newDirectory, "merge.sh"), nil, 0o666))
		unlock()
	}
}
