package disk

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/corank/corank/internal/testutil"
)

func TestStageRestoresBackupAfterKill(t *testing.T) {
	directory := t.TempDir()
	path := filepath.Join(directory, "out")
	stagingDirectory := filepath.Join(directory, ".out.corank-partial")
	testutil.Must(0, os.MkdirAll(filepath.Join(stagingDirectory, "new"), 0o777))
	testutil.Must(0, os.WriteFile(filepath.Join(stagingDirectory, "old"), []byte("backup"), 0o666))
	if _, err := Stage(t.Context(), Target{Path: path}); !errors.Is(err, ErrExists) {
		t.Errorf("Stage() = %v, expected ErrExists", err)
	}
	if content, _ := os.ReadFile(path); string(content) != "backup" {
		t.Errorf("the output contains %q, expected the backup", content)
	}
	if pathExists(stagingDirectory) {
		t.Error("the staging directory was not removed")
	}
}

func TestCheckRemovesOnlyAbandonedStaging(t *testing.T) {
	path := testutil.WriteFile(t, "out", "complete")
	stagingDirectory := getStagingDirectory(ResolvePath(path))
	live := testutil.Must(Stage(t.Context(), Target{Path: path, Force: true}))
	if err := (Target{Path: path}).Check(); !errors.Is(err, ErrExists) || !pathExists(stagingDirectory) {
		t.Errorf("Check() = %v, expected ErrExists and the live staging directory", err)
	}
	live.Discard()
	testutil.Must(0, os.MkdirAll(filepath.Join(stagingDirectory, "new"), 0o777))
	if err := (Target{Path: path}).Check(); !errors.Is(err, ErrExists) || pathExists(stagingDirectory) {
		t.Errorf("Check() = %v, expected ErrExists and no abandoned staging directory", err)
	}
}

func TestStageExcludesSecondWriter(t *testing.T) {
	target := Target{Path: filepath.Join(t.TempDir(), "out")}
	for range 2 {
		first := testutil.Must(Stage(t.Context(), target))
		if _, err := Stage(t.Context(), target); !errors.Is(err, ErrBusy) {
			t.Errorf("second Stage() = %v, expected ErrBusy", err)
		}
		first.Discard()
	}
}
