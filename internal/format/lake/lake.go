package lake

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/option"
)

const (
	viewsFile          = "views.sql"
	edgesDirectory     = "networks"
	checksumsDirectory = "checksums"
	partitionPrefix    = "network="
	parquetSuffix      = ".parquet"
	digestsFile        = "_SUCCESS"
	sourceIDColumn     = "source_id"
)

// Each of these datasets has a directory and a file of its name.
const (
	clustersTable   = "clusters"
	genesTable      = "genes"
	provenanceTable = "provenance"
)

var (
	// tableNames is in byte order.
	tableNames = []string{clustersTable, genesTable, provenanceTable}
	// partitionedDirectories each have a subdirectory for every network.
	partitionedDirectories = append([]string{edgesDirectory, checksumsDirectory}, tableNames...)
)

// namePattern matches the names that need no escaping in any Hive reader or file system.
var namePattern = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]{0,126}[A-Za-z0-9_-])?$`)

func checkName(name string) error {
	if !namePattern.MatchString(name) || strings.EqualFold(name, "null") {
		return option.Errorf("%q cannot name a network in a lake; set {Name} to letters, digits, '.', '-' and '_'", name)
	}
	return nil
}

// Entry is a request to add one network to a lake.
type Entry struct {
	event.Listener
	// Lake is the lake's directory, and Name the network's name in it.
	Lake, Name string
	// Source is the network's directory. An earlier entry from Source is replaced; any other only with Force.
	Source string
	Force  bool
	// Save stores the edges to export as a network at target.
	Save func(target disk.Target) (*network.Manifest, error)
	// Clusters has the text columns gene and cluster.
	Clusters table.Batches
	// Provenance returns one row that describes the network which Save stored.
	Provenance func(saved *network.Manifest) table.Batch
}

// Add atomically adds entry to its lake, which it creates if necessary, and returns the manifest from entry.Save.
// It first upgrades a lake of an earlier version, and recovers from any interrupted export.
func Add(ctx context.Context, entry Entry) (*network.Manifest, error) {
	if err := checkName(entry.Name); err != nil {
		return nil, err
	}
	if err := createLake(entry.Lake); err != nil {
		return nil, err
	}
	// A network that is corrupt or read-only must not prevent an export. The views read every version.
	if err := Upgrade(ctx, entry.Lake, entry.Listener); errors.Is(err, errIncompleteUpgrade) {
		entry.Warnf("%v", err)
	} else if err != nil {
		return nil, err
	}
	update, err := beginReplacement(ctx, entry.Lake, entry.Name)
	if err != nil {
		return nil, err
	}
	defer update.close()
	sourceID := computeSourceID(entry.Source)
	if err := entry.checkReplaceable(ctx, sourceID); err != nil {
		return nil, err
	}
	saved, err := entry.writeFiles(ctx, update.getStagedLake(), sourceID)
	if err != nil {
		return nil, err
	}
	return saved, update.commit(ctx)
}

// checkReplaceable returns an error unless e, whose source has sourceID, may replace the network of its name.
// A network without edge files counts as missing, as after Snakemake has deleted that output.
func (e Entry) checkReplaceable(ctx context.Context, sourceID string) error {
	target := disk.Target{
		Path:  filepath.Join(e.Lake, joinPartition(edgesDirectory, e.Name)),
		Force: e.Force, Inputs: []string{e.Source}, CheckOwnership: checkOwnership,
	}
	switch err := target.Check(); {
	case !errors.Is(err, disk.ErrExists):
		return err
	case readSourceID(ctx, e.Lake, e.Name) != sourceID:
		return option.Errorf("%s has another network named %s; set {Name} for this one, or use {Force} to replace that one",
			e.Lake, e.Name)
	}
	return nil
}

// joinPartition returns the subdirectory of directory for the network called name, with forward slashes.
func joinPartition(directory, name string) string { return directory + "/" + partitionPrefix + name }

// joinTableFile returns the file of table for the network called name, relative to the lake.
func joinTableFile(table, name string) string {
	return path.Join(joinPartition(table, name), table+parquetSuffix)
}

// createLake creates the directory of a lake, if it is missing.
func createLake(directory string) error {
	switch {
	case strings.Contains(directory, "://"):
		return fmt.Errorf("%s is not a directory; export to one, and copy that with aws s3 sync or rclone", directory)
	case netfile.HasManifest(directory):
		return fmt.Errorf("%s is a network, not a lake; name the network first, and then the lake's directory", directory)
	}
	return os.MkdirAll(filepath.Join(directory, edgesDirectory), 0o777)
}

// computeSourceID returns a hash that identifies the directory at path without revealing it to the lake's readers.
func computeSourceID(path string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(disk.ResolvePath(path))))
}

// readSourceID returns the source ID of the network called name in the directory lake, or "" if it cannot be read.
func readSourceID(ctx context.Context, lake, name string) string {
	file := joinTableFile(provenanceTable, name)
	if prefix := findOldTablePrefix(lake, name); prefix != "" {
		file = path.Join(joinPartition(edgesDirectory, name), prefix+provenanceTable+parquetSuffix)
	}
	origin, _ := readProvenance(ctx, filepath.Join(lake, file))
	return origin.sourceID
}

// writeFiles creates directory as a lake with only the entry's files, through a temporary network.
func (e Entry) writeFiles(ctx context.Context, directory, sourceID string) (*network.Manifest, error) {
	if err := os.MkdirAll(directory, 0o777); err != nil {
		return nil, err
	}
	temporaryPath := filepath.Join(directory, "network")
	saved, err := e.Save(disk.Target{Path: temporaryPath})
	if err != nil {
		return nil, err
	}
	source := sourceTables{
		tierDirectory: filepath.Join(temporaryPath, "edges"),
		tablePrefix:   temporaryPath + string(filepath.Separator),
	}
	origin := append(e.Provenance(saved), table.Column{Name: sourceIDColumn, Values: table.Texts{sourceID}})
	for name, rows := range map[string]table.Batches{clustersTable: e.Clusters, provenanceTable: table.Of(origin...)} {
		err := disk.WriteFile(ctx, source.getTablePath(name), func(out io.Writer) error {
			return table.Write(ctx, out, table.Format{Encoding: table.Parquet}, 1, rows)
		})
		if err != nil {
			return nil, err
		}
	}
	if err := source.convert(ctx, directory, e.Name); err != nil {
		return nil, err
	}
	if err := os.RemoveAll(temporaryPath); err != nil {
		return nil, err
	}
	return saved, writeDigests(ctx, directory, directory, e.Name)
}

// exportFilePattern matches the paths that corank writes in a network's partitions, in any version.
var exportFilePattern = regexp.MustCompile(
	`^(\.|_SUCCESS|_tables|(_|_tables/)?(genes|clusters|provenance)\.parquet|tier=\d{3}(/part-0\.parquet)?)$`)

// listUserFiles returns the paths of the files that corank did not write in the datasets' partitions for the
// network called name. It omits empty files, which engines skip.
func listUserFiles(lake, name string) (paths []string) {
	for _, dataset := range append([]string{edgesDirectory}, tableNames...) {
		directory := filepath.Join(lake, joinPartition(dataset, name))
		_ = fs.WalkDir(os.DirFS(directory), ".", func(file string, _ fs.DirEntry, _ error) error {
			path := filepath.Join(directory, file)
			if info, err := os.Stat(path); err == nil && !info.IsDir() && info.Size() > 0 && !exportFilePattern.MatchString(file) {
				paths = append(paths, path)
			}
			return nil
		})
	}
	return paths
}

// describeUserFile returns the message for a result of listUserFiles.
func describeUserFile(path string) string {
	return path + " is not part of an export, but engines read every file in a dataset's directory; move it out of that directory"
}

// checkOwnership returns an error if directory contains a file that Add does not write.
func checkOwnership(directory string) error {
	return fs.WalkDir(os.DirFS(directory), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !exportFilePattern.MatchString(name) && !disk.IsMarkerFile(entry.Name()) {
			return fmt.Errorf("it holds %s, which is not part of an export", name)
		}
		return err
	})
}

// IsLake reports whether directory has the layout of a lake.
func IsLake(directory string) bool {
	_, viewsErr := os.Stat(filepath.Join(directory, viewsFile))
	_, networksErr := os.Stat(filepath.Join(directory, edgesDirectory))
	return viewsErr == nil && networksErr == nil
}
