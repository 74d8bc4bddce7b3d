package lake

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/event"
)

const (
	// version1Prefix and version2Prefix precede the file name of each table in a network's directory of that version.
	version1Prefix  = "_"
	version2Prefix  = "_tables/"
	upgradeLockFile = ".upgrade.lock"
)

var oldTablePrefixes = []string{version1Prefix, version2Prefix}

// errIncompleteUpgrade reports networks that remain as they were, in a lake whose views read every version.
var errIncompleteUpgrade = errors.New("the lake is not completely upgraded")

// Upgrade converts each network of version 1 or 2 in the directory lake, and its views. It needs none
// of the source networks. In a current lake it only recovers from interrupted exports and restores missing views.
//
// The views are first made to read every version, and each network is then replaced atomically, so
// the views are correct after an interruption at any point, and the next call completes the upgrade.
// A network that cannot be converted stays as it is, and the error names it. That of a corrupt
// network matches network.ErrCorrupt.
func Upgrade(ctx context.Context, lake string, listener event.Listener) error {
	if _, err := os.Stat(filepath.Join(lake, edgesDirectory)); err != nil {
		return fmt.Errorf("%s is not a lake: %w", lake, err)
	}
	// Every export waits here, so none finds its network locked by another's upgrade.
	unlock, err := disk.Lock(ctx, filepath.Join(lake, upgradeLockFile))
	if err != nil {
		return fmt.Errorf("cannot write in the lake %s: %w", lake, err)
	}
	defer unlock()
	// An existing views file is retained, because a user may have edited it.
	err = publishViews(ctx, disk.Target{Path: filepath.Join(lake, viewsFile)}, viewsSQL)
	if err != nil && !errors.Is(err, disk.ErrExists) {
		return err
	}
	if err := editViews(ctx, lake, generalizeViews); err != nil {
		return err
	}
	var networkErrors []error
	for _, name := range listOutdatedNetworks(lake) {
		switch err := upgradeNetwork(ctx, lake, name, listener); {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, disk.ErrBusy) && findOldTablePrefix(lake, name) == "":
			// The journal belongs to a running export.
		case err != nil:
			networkErrors = append(networkErrors, fmt.Errorf("the network %s in %s: %w", name, lake, err))
		}
	}
	if len(networkErrors) > 0 {
		return fmt.Errorf("%w: %w", errIncompleteUpgrade, errors.Join(networkErrors...))
	}
	return editViews(ctx, lake, finalizeViews)
}

// matchNames returns each valid network name for which the path prefix + name + suffix exists in the directory lake.
func matchNames(lake, prefix, suffix string) (names []string) {
	paths, _ := fs.Glob(os.DirFS(lake), prefix+"*"+suffix) // The pattern is valid.
	for _, path := range paths {
		if name := strings.TrimSuffix(strings.TrimPrefix(path, prefix), suffix); checkName(name) == nil {
			names = append(names, name)
		}
	}
	return names
}

// listPendingNetworks returns the names of the networks that have a journal in the directory lake.
func listPendingNetworks(lake string) []string { return matchNames(lake, journalPrefix, "") }

// listOldStagedNetworks returns the names of the networks for which an export of version 1 or 2 left a
// staging directory among the edges.
func listOldStagedNetworks(lake string) []string {
	return matchNames(lake, edgesDirectory+"/."+partitionPrefix, disk.StagingSuffix)
}

// listOutdatedNetworks returns the sorted names of the networks in the directory lake that have an
// earlier version or an unfinished replacement.
func listOutdatedNetworks(lake string) []string {
	names := slices.Concat(listPendingNetworks(lake), listOldStagedNetworks(lake))
	for _, prefix := range oldTablePrefixes {
		names = append(names, matchNames(lake, joinPartition(edgesDirectory, ""), "/"+prefix+provenanceTable+parquetSuffix)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// findOldTablePrefix returns the element of oldTablePrefixes that the network called name has, or "" if it has neither.
func findOldTablePrefix(lake, name string) string {
	directory := filepath.Join(lake, joinPartition(edgesDirectory, name))
	for _, prefix := range oldTablePrefixes {
		if _, err := os.Stat(filepath.Join(directory, prefix+provenanceTable+parquetSuffix)); err == nil {
			return prefix
		}
	}
	return ""
}

// upgradeNetwork recovers from any interrupted replacement of the network called name, and converts it to the current version.
func upgradeNetwork(ctx context.Context, lake, name string, listener event.Listener) error {
	update, err := beginReplacement(ctx, lake, name)
	if err != nil {
		return err
	}
	defer update.close()
	directory := filepath.Join(lake, joinPartition(edgesDirectory, name))
	if slices.Contains(listOldStagedNetworks(lake), name) {
		// Stage restores or deletes what the interrupted export left.
		staged, err := disk.Stage(ctx, disk.Target{Path: directory, Force: true, CheckOwnership: acceptDirectory})
		if err != nil {
			return err
		}
		staged.Discard()
	}
	prefix := findOldTablePrefix(lake, name)
	if prefix == "" {
		return nil
	}
	if err := verifyDigests(ctx, lake, name); err != nil {
		return err
	}
	source := sourceTables{
		tierDirectory: directory, tablePrefix: directory + "/" + prefix, hasCurrentEdges: prefix == version2Prefix,
	}
	if err := source.convert(ctx, update.getStagedLake(), name); err != nil {
		return err
	}
	edgesLake := update.getStagedLake()
	if source.hasCurrentEdges {
		edgesLake = lake
	}
	if err := writeDigests(ctx, update.getStagedLake(), edgesLake, name); err != nil {
		return err
	}
	if err := update.commit(ctx); err != nil {
		return err
	}
	listener.Infof("upgraded %s in %s to the current lake format", name, lake)
	for _, file := range listUserFiles(lake, name) {
		listener.Warnf("%s", describeUserFile(file))
	}
	return nil
}
