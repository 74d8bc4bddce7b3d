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
	"sync"
	"testing"

	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/testutil"
)

const (
	storedFormats = "../../../cmd/corank/testdata/formats"
	// releasedLake holds the networks both and leaf, in version 1. The stored lakes of later versions are its upgrades.
	releasedLake = storedFormats + "/v1/lake"
)

func joinNetworkPath(lake, name string) string {
	return filepath.Join(lake, joinPartition(edgesDirectory, name))
}

func copyLake(t *testing.T, source string) string {
	directory := t.TempDir()
	testutil.Must(0, os.CopyFS(directory, os.DirFS(source)))
	return directory
}

// readFiles returns the contents of the files under directory, by relative path.
func readFiles(directory string) map[string]string {
	files := map[string]string{}
	_ = fs.WalkDir(os.DirFS(directory), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != "current" {
			files[name] = string(testutil.Must(os.ReadFile(filepath.Join(directory, name))))
		}
		return err
	})
	return files
}

func upgradeCopy(t *testing.T) string {
	directory := copyLake(t, releasedLake)
	testutil.Must(0, Upgrade(t.Context(), directory, event.Listener{}))
	return directory
}

func TestUpgradeMatchesStoredLake(t *testing.T) {
	current := storedFormats + "/v3/lake"
	if names := testutil.Must(Verify(t.Context(), current)); !slices.Equal(names, []string{"both", "leaf"}) {
		t.Errorf("the stored lake has the networks %v, expected [both leaf]", names)
	}
	for _, version := range []string{"v1", "v2", "v3"} {
		lake := copyLake(t, filepath.Join(storedFormats, version, "lake"))
		testutil.Must(Verify(t.Context(), lake))
		testutil.Must(0, Upgrade(t.Context(), lake, event.Listener{}))
		if actual := readVisibleFiles(lake); !maps.Equal(actual, readVisibleFiles(current)) {
			t.Errorf("the upgrade of %s differs from the stored lake: %v", version, slices.Sorted(maps.Keys(actual)))
		}
		if views := readFiles(lake)[viewsFile]; version != "v3" && views != viewsSQL {
			t.Errorf("the unedited views of %s were not replaced:\n%s", version, views)
		}
	}
}

func TestUpgradeRecoversFromKill(t *testing.T) {
	testutil.SkipIfShort(t)
	for _, version := range []string{"v1", "v2"} {
		lake := copyLake(t, filepath.Join(storedFormats, version, "lake"))
		testutil.Must(0, os.RemoveAll(joinNetworkPath(lake, "both")))
		oldFiles := readVisibleFiles(lake)
		states := recordStates(t, lake, true, func(ctx context.Context) error { return Upgrade(ctx, lake, event.Listener{}) })
		for i, state := range states {
			if files := readVisibleFiles(state); !maps.Equal(files, oldFiles) && !maps.Equal(files, readVisibleFiles(lake)) {
				t.Fatalf("%s: state %d is a mixture: %v", version, i, slices.Sorted(maps.Keys(files)))
			}
			testutil.Must(Verify(t.Context(), state))
			testutil.Must(0, Upgrade(t.Context(), state, event.Listener{}))
			checkAtRest(t, state, lake)
		}
	}
}

// TestUpgradeRestoresStagedNetwork starts from an export of version 1 that was killed after moving the old network aside.
func TestUpgradeRestoresStagedNetwork(t *testing.T) {
	lake := copyLake(t, releasedLake)
	staging := filepath.Join(lake, "networks/.network=leaf.corank-partial")
	testutil.Must(0, os.CopyFS(filepath.Join(staging, "new"), os.DirFS(joinNetworkPath(lake, "both"))))
	testutil.Must(0, os.Rename(joinNetworkPath(lake, "leaf"), filepath.Join(staging, "old")))
	testutil.Must(0, Upgrade(t.Context(), lake, event.Listener{}))
	checkAtRest(t, lake, upgradeCopy(t))
}

func TestUpgradeWithoutLinks(t *testing.T) {
	lake := copyLake(t, releasedLake)
	testutil.Must(0, os.RemoveAll(joinNetworkPath(lake, "both")))
	states := recordStates(t, lake, false, func(ctx context.Context) error { return Upgrade(ctx, lake, event.Listener{}) })
	testutil.Must(Verify(t.Context(), lake))
	for _, state := range states {
		testutil.Must(0, Upgrade(t.Context(), state, event.Listener{}))
		checkAtRest(t, state, lake)
	}
}

// TestUpgradeRejectsLinkedNetwork links a network from another lake, which would lose its tables in an upgrade.
func TestUpgradeRejectsLinkedNetwork(t *testing.T) {
	lake := copyLake(t, releasedLake)
	otherLake := copyLake(t, releasedLake)
	testutil.Must(0, os.RemoveAll(joinNetworkPath(lake, "leaf")))
	testutil.Must(0, os.Symlink(joinNetworkPath(otherLake, "leaf"), joinNetworkPath(lake, "leaf")))
	err := Upgrade(t.Context(), lake, event.Listener{})
	if !errors.Is(err, errIncompleteUpgrade) || !strings.Contains(err.Error(), "network=leaf: it is a symbolic link") {
		t.Errorf("Upgrade returned %v, expected an error that names the link", err)
	}
	if !maps.Equal(readFiles(otherLake), readFiles(releasedLake)) {
		t.Error("the other lake was changed")
	}
}

func TestUpgradeConcurrent(t *testing.T) {
	directory := copyLake(t, releasedLake)
	var upgrades sync.WaitGroup
	for range 4 {
		upgrades.Go(func() {
			if err := Upgrade(t.Context(), directory, event.Listener{}); err != nil {
				t.Error(err)
			}
		})
	}
	upgrades.Wait()
	if actual := readFiles(directory); !maps.Equal(actual, readFiles(upgradeCopy(t))) {
		t.Errorf("the result differs from that of one upgrade: %v", slices.Sorted(maps.Keys(actual)))
	}
}

func TestUpgradeRetainsCurrentViews(t *testing.T) {
	if views := finalizeViews(generalizeViews(viewsSQL)); views != viewsSQL {
		t.Errorf("the current views were edited:\n%s", views)
	}
}

func TestUpgradeRetainsEditedViews(t *testing.T) {
	directory := copyLake(t, releasedLake)
	const edit = "CREATE VIEW hubs AS FROM genes WHERE degree > 3;\n"
	edited := readFiles(directory)[viewsFile] + edit
	testutil.Must(0, os.WriteFile(filepath.Join(directory, viewsFile), []byte(edited), 0o666))
	testutil.Must(0, Upgrade(t.Context(), directory, event.Listener{}))
	views := readFiles(directory)[viewsFile]
	if !strings.HasSuffix(views, edit) || strings.Contains(views, "'_genes.parquet'") {
		t.Errorf("the views lost the edit or retain an old path:\n%s", views)
	}
}

func TestUpgradeRetainsUserFiles(t *testing.T) {
	directory := copyLake(t, releasedLake)
	leaf := joinNetworkPath(directory, "leaf")
	expected := readFiles(joinNetworkPath(upgradeCopy(t), "leaf"))
	testutil.Must(0, os.Mkdir(filepath.Join(leaf, "_plots"), 0o777))
	for _, name := range []string{"_notes.txt", "_hubs.parquet", "_plots/degree.svg", "tier=001/.part-0.parquet.crc"} {
		expected[name] = "contents of " + name
		testutil.Must(0, os.WriteFile(filepath.Join(leaf, name), []byte(expected[name]), 0o600))
	}
	testutil.Must(0, os.Symlink("_notes.txt", filepath.Join(leaf, "_latest")))
	expected["_latest"] = expected["_notes.txt"]

	var log testutil.Log
	testutil.Must(0, Upgrade(t.Context(), directory, event.Listener{Logger: log.Logger()}))
	if !strings.Contains(log.String(), "_hubs.parquet is not part of an export") {
		t.Errorf("no warning names _hubs.parquet:\n%s", &log)
	}
	if actual := readFiles(leaf); !maps.Equal(actual, expected) {
		t.Errorf("the upgraded network has the files %v", slices.Sorted(maps.Keys(actual)))
	}
	if mode := testutil.Must(os.Stat(filepath.Join(leaf, "_notes.txt"))).Mode(); mode != 0o600 {
		t.Errorf("_notes.txt has mode %v, expected 0600", mode)
	}
	if link := testutil.Must(os.Readlink(filepath.Join(leaf, "_latest"))); link != "_notes.txt" {
		t.Errorf("_latest links to %q, expected _notes.txt", link)
	}
	if _, err := Verify(t.Context(), directory); err == nil || !strings.Contains(err.Error(), "_hubs.parquet is not part") {
		t.Errorf("Verify returned %v, expected an error that names _hubs.parquet", err)
	}
	testutil.Must(0, os.Remove(filepath.Join(leaf, "_hubs.parquet")))
	testutil.Must(Verify(t.Context(), directory))
}

func TestUpgradeContinuesAfterReadOnlyNetwork(t *testing.T) {
	directory := copyLake(t, releasedLake)
	ctx := disk.WithFaults(t.Context(), func(_, path string) error {
		if strings.HasPrefix(path, joinNetworkPath(directory, "both")) {
			return fs.ErrPermission
		}
		return nil
	})
	err := Upgrade(ctx, directory, event.Listener{})
	if !errors.Is(err, errIncompleteUpgrade) || !errors.Is(err, fs.ErrPermission) {
		t.Fatalf("Upgrade returned %v, expected an incomplete upgrade and its cause", err)
	}
	if names := listOutdatedNetworks(directory); !slices.Equal(names, []string{"both"}) {
		t.Errorf("the outdated networks are %v, expected [both]", names)
	}
	testutil.Must(Verify(t.Context(), directory))
}
