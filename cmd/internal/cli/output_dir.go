package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/spf13/cobra"
)

// contentsFile lists the tables in a directory, so that --force can distinguish them from a user's files.
const contentsFile = ".corank-tables"

// namedTable is one of a command's tables. Its name has no suffix.
type namedTable struct {
	name string
	rows table.Batches
}

// directoryOutput is the destination of a command that has several tables.
type directoryOutput struct{ output }

func (a *app) addOutputDirFlags(command *cobra.Command) *directoryOutput {
	o := &directoryOutput{output{app: a}}
	command.Flags().StringVarP(&o.path, "output", "o", "", "write every table into `DIR`; a name such as x.csv gets the summary alone")
	command.Flags().StringVar(
		&o.formatName,
		"format",
		"",
		"write this `FORMAT`: tsv, csv or json (plus .gz or .zst), parquet, arrow or xlsx",
	)
	return o
}

// writesAllTables reports whether tables beyond the summary will be entries.
func (o *directoryOutput) writesAllTables() bool {
	_, err := table.ParseFormat(o.path)
	namesTable := err == nil && filepath.Ext(o.path) != ""
	return !o.isStream() && !namesTable
}

// writeTables stages the directory, calls compute, commits its tables atomically, and prints the first.
// That is the summary, which may be iterated twice.
func (o *directoryOutput) writeTables(ctx context.Context, inputs []string, compute func() ([]namedTable, error)) error {
	return o.writeTablesAndFiles(ctx, inputs, func(string) ([]namedTable, error) { return compute() })
}

// writeTablesAndFiles is writeTables where compute may also write networks and other files
// into its directory argument, which is "" unless writesAllTables.
func (o *directoryOutput) writeTablesAndFiles(
	ctx context.Context,
	inputs []string,
	compute func(directory string) ([]namedTable, error),
) error {
	suffix := strings.ToLower(cmp.Or(o.formatName, string(table.TSV)))
	format, err := table.ParseFormat(suffix)
	if err != nil {
		return asUsageError(err)
	}
	if !o.writesAllTables() {
		// The file is staged before compute runs, so an existing output fails early.
		return o.writeTable(ctx, inputs, func(yield func(table.Batch, error) bool) {
			tables, err := compute("")
			o.status.stop()
			if err != nil {
				yield(nil, err)
				return
			}
			tables[0].rows(yield)
		})
	}
	staged, err := disk.Stage(ctx, disk.Target{Path: o.path, Force: o.force, Inputs: inputs, CheckOwnership: checkTableDirectory})
	if err != nil {
		return err
	}
	defer staged.Discard()
	if err := os.Mkdir(staged.Path(), 0o777); err != nil {
		return err
	}
	tables, err := compute(staged.Path())
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(staged.Path())
	if err != nil {
		return err
	}
	var fileNames []string
	for _, entry := range entries {
		fileNames = append(fileNames, entry.Name())
	}
	for _, named := range tables {
		file := named.name + "." + filepath.Base(suffix)
		fileNames = append(fileNames, file)
		err := disk.WriteFile(ctx, filepath.Join(staged.Path(), file), func(out io.Writer) error {
			return table.Write(ctx, out, format, o.limits.Threads, named.rows)
		})
		if err != nil {
			return err
		}
	}
	err = disk.WriteFile(ctx, filepath.Join(staged.Path(), contentsFile), func(out io.Writer) error {
		_, err := fmt.Fprintln(out, strings.Join(fileNames, "\n"))
		return err
	})
	if err != nil {
		return err
	}
	if err := staged.Commit(); err != nil {
		return err
	}
	o.status.log(fmt.Sprintf("wrote %s: %s", o.path, strings.Join(fileNames, ", ")))
	return (&output{app: o.app}).writeTable(ctx, nil, tables[0].rows)
}

// checkTableDirectory returns an error if directory contains anything that its contents file does
// not list.
func checkTableDirectory(directory string) error {
	entries, err := os.ReadDir(directory)
	if err != nil {
		return err
	}
	contents, _ := os.ReadFile(filepath.Join(directory, contentsFile)) // Without it, no file is corank's.
	ownNames := append(strings.Split(string(contents), "\n"), contentsFile)
	for _, entry := range entries {
		if disk.IsMarkerFile(entry.Name()) {
			continue
		}
		if entry.IsDir() && slices.Contains(ownNames, entry.Name()) {
			if err := netfile.CheckTarget(disk.Target{Path: filepath.Join(directory, entry.Name()), Force: true}); err != nil {
				return err
			}
		} else if !entry.Type().IsRegular() || !slices.Contains(ownNames, entry.Name()) {
			return fmt.Errorf("it holds %s, which is not a table that corank wrote there", entry.Name())
		}
	}
	return nil
}
