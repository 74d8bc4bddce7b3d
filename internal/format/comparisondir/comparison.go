package comparisondir

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/tabulate"
)

// Table names one of a comparison's tables.
type Table string

// The tables. A finished comparison has them all, though some may have no rows.
const (
	Winners       Table = "winners"
	Networks      Table = "networks"
	Metrics       Table = "metrics"
	Pathways      Table = "pathways"
	Cooccurrence  Table = "cooccurrence"
	Intersections Table = "intersections"
	Anova         Table = "anova"
	// Settings has rows of property and value. A comparison from an earlier version of corank may lack it.
	Settings Table = "settings"
)

var allTables = []Table{Winners, Networks, Metrics, Pathways, Cooccurrence, Intersections, Anova, Settings}

func (t Table) getPath(directory string) string { return filepath.Join(directory, string(t)+".tsv") }

const (
	manifestFile      = "comparison.json"
	networksDirectory = "networks"
	formatName        = "corank-comparison"
	formatVersion     = 1
)

type manifest struct {
	Format  string `json:"format"`
	Version int    `json:"format_version"`
	// RequestDigest is a digest of the inputs and settings.
	RequestDigest string `json:"request"`
	Finished      bool   `json:"finished"`
}

func readManifest(directory string) (m manifest, err error) {
	text, err := os.ReadFile(filepath.Join(directory, manifestFile))
	if err != nil || json.Unmarshal(text, &m) != nil || m.Format != formatName {
		return m, fmt.Errorf("%s is not a directory that corank compare made", directory)
	}
	if m.Version > formatVersion {
		return m, fmt.Errorf("%s is a comparison of format version %d, but this corank reads up to %d; upgrade corank",
			directory, m.Version, formatVersion)
	}
	return m, nil
}

// Is reports whether directory has the manifest of a comparison, finished or not.
func Is(directory string) bool {
	m, _ := readManifest(directory)
	return m.Format == formatName
}

// NetworkPath returns where a comparison keeps the network of that name.
func NetworkPath(directory, name string) string {
	return filepath.Join(directory, networksDirectory, name+".net")
}

// Row is a row's fields, by column.
type Row = table.Record

// Read returns the rows of one table of a finished comparison.
func Read(ctx context.Context, directory string, name Table) ([]Row, error) {
	m, err := readManifest(directory)
	if err != nil {
		return nil, err
	}
	if !m.Finished {
		return nil, fmt.Errorf("%s is not finished; run the same corank compare again to resume", directory)
	}
	return tabulate.ReadRecords(ctx, name.getPath(directory),
		tabulate.ReadOptions{Separator: '\t', Decimal: "point", Ragged: true}, nil, nil)
}

// Writer holds the exclusive lock on a comparison. The caller must call Close.
type Writer struct {
	target        disk.Target
	lock          *disk.Output
	requestDigest string
}

// Reserve locks target without modifying it. The path must not exist, or be an empty directory
// or a comparison.
func Reserve(ctx context.Context, target disk.Target) (*Writer, error) {
	if info, err := os.Stat(target.Path); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a file, but a comparison is a directory; choose another output", target.Path)
	}
	lock, err := disk.Stage(ctx, disk.Target{Path: target.Path, Force: true, Inputs: target.Inputs,
		CheckOwnership: checkReplaceable})
	if err != nil {
		return nil, err
	}
	return &Writer{target: target, lock: lock}, nil
}

// checkReplaceable returns an error unless directory is a comparison or has only hidden files.
func checkReplaceable(directory string) error {
	entries, err := os.ReadDir(directory)
	for _, entry := range entries {
		// Hidden files include what a kill leaves of the first manifest.
		if !strings.HasPrefix(entry.Name(), ".") {
			_, err = readManifest(directory)
			break
		}
	}
	return err
}

// Begin starts or resumes the comparison whose inputs and settings hash to requestDigest.
// Replacing the tables of a different comparison requires Force. Networks are never removed.
func (w *Writer) Begin(ctx context.Context, requestDigest string) error {
	directory := w.target.Path
	if previous, _ := readManifest(directory); previous.Finished && previous.RequestDigest != requestDigest &&
		!w.target.Force {
		return fmt.Errorf("%s holds a comparison of other inputs or settings, so it %w (networks that still apply are reused)",
			directory, disk.ErrExists)
	} else if w.requestDigest = requestDigest; previous.RequestDigest != requestDigest {
		if err := os.MkdirAll(directory, 0o777); err != nil {
			return err
		}
		if err := w.writeManifest(ctx, false); err != nil {
			return err
		}
		for _, name := range allTables {
			if err := os.Remove(name.getPath(directory)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return os.MkdirAll(filepath.Join(directory, networksDirectory), 0o777)
}

// Finish writes every table of contents. Read rejects the comparison until it succeeds.
func (w *Writer) Finish(ctx context.Context, contents map[Table]table.Batches) error {
	if err := w.writeManifest(ctx, false); err != nil {
		return err
	}
	for _, name := range allTables {
		err := disk.Publish(ctx, disk.Target{Path: name.getPath(w.target.Path), Force: true}, func(out io.Writer) error {
			return table.Write(ctx, out, table.Format{Encoding: table.TSV}, 1, contents[name])
		})
		if err != nil {
			return err
		}
	}
	return w.writeManifest(ctx, true)
}

func (w *Writer) writeManifest(ctx context.Context, finished bool) error {
	return disk.Publish(ctx, disk.Target{
		Path:  filepath.Join(w.target.Path, manifestFile),
		Force: true,
	}, func(out io.Writer) error {
		return json.NewEncoder(out).Encode(manifest{formatName, formatVersion, w.requestDigest, finished})
	})
}

// Close releases the lock.
func (w *Writer) Close() { w.lock.Discard() }
