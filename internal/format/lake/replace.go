package lake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/parquetfile"
	"github.com/parquet-go/parquet-go"
)

// journalPrefix precedes a network's name in the path of the journal of its unfinished replacement. The name
// alone could be one that Windows reserves, such as con, and partitionPrefix would match the globs of views.sql.
const journalPrefix = ".pending/journal-"

// newTransaction returns the transaction that replaces the network called name in the directory lake.
func newTransaction(lake, name string) disk.Transaction {
	transaction := disk.Transaction{
		Root: lake, Journal: filepath.Join(lake, journalPrefix+name), WritePlaceholder: writePlaceholder,
	}
	for _, directory := range partitionedDirectories {
		transaction.Directories = append(transaction.Directories, joinPartition(directory, name))
	}
	edges := joinPartition(edgesDirectory, name)
	transaction.ObsoleteFiles = []string{path.Join(edges, digestsFile)}
	for _, prefix := range oldTablePrefixes {
		for _, table := range tableNames {
			transaction.ObsoleteFiles = append(transaction.ObsoleteFiles, path.Join(edges, prefix+table+parquetSuffix))
		}
	}
	return transaction
}

// writePlaceholder writes a file that adds nothing to a dataset: for a Parquet file at path, its schema without rows.
func writePlaceholder(out io.Writer, path string) error {
	if filepath.Ext(path) != parquetSuffix {
		return nil
	}
	return readParquet(path, func(source *parquet.File) error { return parquetfile.WriteSchema(out, source) })
}

// replacement is the exclusive right to change one network of a lake.
type replacement struct {
	transaction disk.Transaction
	journal     *disk.Output
}

// beginReplacement locks the network called name in the directory lake, or returns disk.ErrBusy, and
// recovers from an interrupted replacement of it. Call close on the result.
func beginReplacement(ctx context.Context, lake, name string) (*replacement, error) {
	transaction := newTransaction(lake, name)
	if err := os.MkdirAll(filepath.Dir(transaction.Journal), 0o777); err != nil {
		return nil, err
	}
	journal, err := disk.Stage(ctx, disk.Target{Path: transaction.Journal, Force: true, CheckOwnership: acceptDirectory})
	if errors.Is(err, disk.ErrBusy) {
		return nil, fmt.Errorf("%w the network %s in %s; wait for it, or choose another name", disk.ErrBusy, name, lake)
	}
	if err != nil {
		return nil, err
	}
	if err := transaction.Recover(ctx); err != nil {
		journal.Discard()
		return nil, err
	}
	return &replacement{transaction: transaction, journal: journal}, nil
}

func acceptDirectory(string) error { return nil }

// getStagedLake returns the directory in which to write the network's new files, at their paths in a lake.
func (r *replacement) getStagedLake() string { return disk.GetJournalFiles(r.journal.Path()) }

// commit publishes the staged files. After a failure readers see the old network or the new one, and
// the next beginReplacement may still publish the new one.
func (r *replacement) commit(ctx context.Context) error {
	if err := r.transaction.Check(ctx); err != nil {
		return err
	}
	if err := r.journal.Commit(); err != nil {
		return err
	}
	return r.transaction.Apply(ctx)
}

// close deletes what was not committed, and unlocks the network.
func (r *replacement) close() { r.journal.Discard() }
