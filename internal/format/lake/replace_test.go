package lake

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/testutil"
	"github.com/parquet-go/parquet-go"
)

// addNetwork exports the stored network at source as leaf, with source as a cluster name and the origin.
func addNetwork(ctx context.Context, lake, source string) error {
	texts := func(name, text string) table.Column { return table.Column{Name: name, Values: table.Texts{text}} }
	_, err := Add(ctx, Entry{
		Lake: lake, Name: "leaf", Source: source, Force: true,
		Save: func(target disk.Target) (*network.Manifest, error) {
			return nil, os.CopyFS(target.Path, os.DirFS(filepath.Join(storedFormats, source)))
		},
		Clusters: table.Of(texts("gene", "G00001"), texts("cluster", source)),
		Provenance: func(*network.Manifest) table.Batch {
			return table.Batch{texts("origin", source), texts("description", "{}"), texts("export_cut", "{}")}
		},
	})
	return err
}

// readVisibleFiles returns the contents of the files in lake's partitions, without those that add nothing to a dataset.
func readVisibleFiles(lake string) map[string]string {
	files := readFiles(lake)
	maps.DeleteFunc(files, func(name, contents string) bool {
		if strings.HasPrefix(name, ".") || name == viewsFile || contents == "" {
			return true
		}
		return filepath.Ext(name) == parquetSuffix &&
			testutil.Must(parquet.OpenFile(strings.NewReader(contents), int64(len(contents)))).NumRows() == 0
	})
	return files
}

// recordStates runs change on lake, and returns a copy of lake from before each disk operation that may
// alter what readers see. Each is the state that a kill at that moment leaves.
func recordStates(t *testing.T, lake string, hasLinks bool, change func(context.Context) error) (states []string) {
	ctx := disk.WithFaults(t.Context(), func(operation, path string) error {
		if operation == "link" || operation == "rename" || operation == "sync" && path == lake {
			states = append(states, copyLake(t, lake))
		}
		if operation == "link" && !hasLinks {
			return errors.ErrUnsupported
		}
		return nil
	})
	testutil.Must(0, change(ctx))
	if len(states) < 10 {
		t.Fatalf("only %d states were recorded", len(states))
	}
	return states
}

// isSubset reports whether every file of part is also in all.
func isSubset(part, all map[string]string) bool {
	union := maps.Clone(all)
	maps.Copy(union, part)
	return maps.Equal(union, all)
}

// checkAtRest fails unless lake has the files of the lake expected, and no link.
func checkAtRest(t *testing.T, lake, expected string) {
	t.Helper()
	if actual := readFiles(lake); !maps.Equal(actual, readFiles(expected)) {
		t.Fatalf("the lake has the files %v", slices.Sorted(maps.Keys(actual)))
	}
	testutil.Must(0, filepath.WalkDir(lake, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() == fs.ModeSymlink {
			t.Errorf("the link %s remains", path)
		}
		return err
	}))
}

func TestAddAtomicUnderKill(t *testing.T) {
	const oldSource, newSource = "v1/study.net", "v1-extended/differential.net"
	for _, test := range []struct{ isReplacement, hasLinks bool }{{true, true}, {false, true}, {true, false}, {false, false}} {
		lake := t.TempDir()
		if test.isReplacement {
			testutil.Must(0, addNetwork(t.Context(), lake, oldSource))
		}
		oldFiles := readVisibleFiles(lake)
		states := recordStates(t, lake, test.hasLinks, func(ctx context.Context) error { return addNetwork(ctx, lake, newSource) })
		newFiles := readVisibleFiles(lake)
		for i, state := range states {
			files := readVisibleFiles(state)
			isComplete := maps.Equal(files, oldFiles) || maps.Equal(files, newFiles)
			if !isComplete && (test.hasLinks || !isSubset(files, oldFiles) && !isSubset(files, newFiles)) {
				t.Fatalf("%+v: state %d is a mixture: %v", test, i, slices.Sorted(maps.Keys(files)))
			}
			if _, err := Verify(t.Context(), state); test.hasLinks && err != nil || !isComplete && err == nil {
				t.Fatalf("%+v: state %d, complete: %v: Verify returned %v", test, i, isComplete, err)
			}
			// Recovery needs no source, and never returns from the new network to the old one.
			testutil.Must(0, Upgrade(t.Context(), state, event.Listener{}))
			if maps.Equal(readVisibleFiles(state), oldFiles) && (!test.hasLinks || maps.Equal(files, oldFiles)) {
				testutil.Must(0, addNetwork(t.Context(), state, newSource))
			}
			checkAtRest(t, state, lake)
		}
	}
}

// TestAddRecoversCopyWithoutLinks deletes the symbolic links of each interrupted state, as rclone does in a copy.
func TestAddRecoversCopyWithoutLinks(t *testing.T) {
	testutil.SkipIfShort(t)
	lake := t.TempDir()
	testutil.Must(0, addNetwork(t.Context(), lake, "v1/study.net"))
	states := recordStates(t, lake, true, func(ctx context.Context) error { return addNetwork(ctx, lake, "v1-extended/joint.net") })
	for i := 2; i < len(states); i += 4 {
		testutil.Must(0, filepath.WalkDir(states[i], func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type() == fs.ModeSymlink {
				return os.Remove(path)
			}
			return err
		}))
		if names, err := Verify(t.Context(), states[i]); err == nil && len(names) == 0 {
			t.Errorf("state %d: Verify accepts a copy that lacks the network", i)
		}
		testutil.Must(0, Upgrade(t.Context(), states[i], event.Listener{}))
		checkAtRest(t, states[i], lake)
	}
}

// TestRecoveryIgnoresOutdatedJournal removes or overwrites the network of each interrupted state, as
// rm -r LAKE/*/network=leaf does, or a later copy of the lake that deletes nothing.
func TestRecoveryIgnoresOutdatedJournal(t *testing.T) {
	testutil.SkipIfShort(t)
	lake := t.TempDir()
	testutil.Must(0, addNetwork(t.Context(), lake, "v1/study.net"))
	states := recordStates(t, lake, true, func(ctx context.Context) error { return addNetwork(ctx, lake, "v1-extended/joint.net") })
	testutil.Must(0, addNetwork(t.Context(), lake, "v1-extended/differential.net"))
	for i, state := range states {
		expected := map[string]string{}
		for _, directory := range newTransaction(state, "leaf").Directories {
			testutil.Must(0, os.RemoveAll(filepath.Join(state, directory)))
			if i%2 == 1 {
				testutil.Must(0, os.CopyFS(filepath.Join(state, directory), os.DirFS(filepath.Join(lake, directory))))
				expected = readVisibleFiles(lake)
			}
		}
		testutil.Must(0, Upgrade(t.Context(), state, event.Listener{}))
		if actual := readVisibleFiles(state); !maps.Equal(actual, expected) || newTransaction(state, "leaf").IsPending() {
			t.Fatalf("state %d: the journal was applied or retained; the lake has %v", i, slices.Sorted(maps.Keys(actual)))
		}
	}
}

// TestAddRecoversFromFailure fails each link and rename in turn, and every later operation, as a full disk does.
func TestAddRecoversFromFailure(t *testing.T) {
	testutil.SkipIfShort(t)
	const newSource = "v1-extended/joint.net"
	oldLake := t.TempDir()
	testutil.Must(0, addNetwork(t.Context(), oldLake, "v1/study.net"))
	newLake := copyLake(t, oldLake)
	testutil.Must(0, addNetwork(t.Context(), newLake, newSource))
	for successCount := 0; ; successCount++ {
		lake := copyLake(t, oldLake)
		operationCount := 0
		ctx := disk.WithFaults(t.Context(), func(operation, _ string) error {
			if operation == "link" || operation == "rename" {
				operationCount++
			}
			if operationCount > successCount {
				return syscall.ENOSPC
			}
			return nil
		})
		err := addNetwork(ctx, lake, newSource)
		if err == nil {
			return
		}
		files := readVisibleFiles(lake)
		isComplete := maps.Equal(files, readVisibleFiles(oldLake)) || maps.Equal(files, readVisibleFiles(newLake))
		if !errors.Is(err, syscall.ENOSPC) || !isComplete {
			t.Fatalf("after %d operations: error %v, files %v", successCount, err, slices.Sorted(maps.Keys(files)))
		}
		testutil.Must(0, addNetwork(t.Context(), lake, newSource))
		checkAtRest(t, lake, newLake)
	}
}

func TestAddRejectsConcurrentExportOfName(t *testing.T) {
	lake := t.TempDir()
	running := testutil.Must(beginReplacement(t.Context(), lake, "leaf"))
	defer running.close()
	err := addNetwork(t.Context(), lake, "v1/study.net")
	if !errors.Is(err, disk.ErrBusy) || !strings.Contains(err.Error(), "the network leaf in "+lake) {
		t.Errorf("Add returned %v, expected ErrBusy with the network's name", err)
	}
}
