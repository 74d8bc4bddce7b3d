package cli

import (
	"context"
	"errors"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/format/sheetfile"
	"github.com/spf13/cobra"
)

const groupHelp = `--by makes -o a directory, with GROUP.net for each sample group and the table
groups.tsv, which is also printed:
  group, samples    the group's value in the column, and its size
  network           its file, or nothing if the group was too small
  genes, edges      the size of that network`

// addGroupFlags adds --by to command, which must have the flags that it excludes.
func addGroupFlags(command *cobra.Command, options *engine.GroupOptions) {
	flags := command.Flags()
	flags.StringVar(
		&options.By,
		"by",
		"",
		"build one network for each group of this `COLUMN` of --samples, or of the matrix's sample table",
	)
	flags.IntVar(
		&options.MinSamples,
		"min-samples",
		0,
		"with --by, skip groups of fewer than `N` samples (default: 6, or 20 in a matrix of 200 or more)",
	)
	for _, other := range []string{"within", "id-map", "shard", "slurm", "dry-run", "soft-thresholds"} {
		command.MarkFlagsMutuallyExclusive("by", other)
	}
}

// buildGroups implements build --by for the matrix in paths.
func (a *app) buildGroups(ctx context.Context, build *buildFlags, paths []string, outputPath string, options engine.GroupOptions) error {
	out := &directoryOutput{output{app: a, path: outputPath}}
	switch {
	case len(paths) > 1:
		return asUsageError(errors.New("--by takes one matrix; join several with 'corank import' first"))
	case !out.writesAllTables():
		return asUsageError(errors.New("--by needs the name of a directory, such as -o networks"))
	}
	build.readsSampleSheet = true
	if err := build.resolve(paths); err != nil {
		return err
	}
	options.Options = build.Options
	options.Samples = build.sampleSheet
	inputPaths := append(build.joint.recipe.paths(), paths...)
	return out.writeTablesAndFiles(ctx, inputPaths, func(directory string) ([]namedTable, error) {
		reader, err := build.openMatrix(paths...)
		if err != nil {
			return nil, err
		}
		groups, err := engine.BuildGroups(ctx, reader, directory, options)
		return []namedTable{{"groups", newGroupTable(groups)}}, err
	})
}

// selectListedCells makes a sheet that no step reads select its cells. If the sheet proves
// to be no selection of cells, f.openMatrix reports that it has no effect.
func (f *buildFlags) selectListedCells() {
	unusedErr := asUsageError(preprocess.Recipe(f.Normalize).CheckUsed())
	f.Normalize.Steps = append([]string{"listed-samples"}, f.Normalize.Steps...)
	openMatrix := f.openMatrix
	f.openMatrix = func(paths ...string) (*matrix.Reader, error) {
		reader, err := openMatrix(paths...)
		if err == nil && !(*sheetfile.Sheet)(f.sampleSheet).IsCellSelection(reader.Samples) {
			reader.Close()
			return nil, unusedErr
		}
		return reader, err
	}
}

func newGroupTable(groups []engine.GroupNetwork) table.Batches {
	var labels, fileNames table.Texts
	var sampleCounts, geneCounts, edgeCounts table.Numbers[int64]
	for _, group := range groups {
		var counts network.Counts
		if group.Manifest != nil {
			counts = group.Manifest.Counts
		}
		labels = append(labels, group.Label)
		fileNames = append(fileNames, group.FileName)
		sampleCounts = append(sampleCounts, int64(group.SampleCount))
		geneCounts = append(geneCounts, int64(counts.Vertices))
		edgeCounts = append(edgeCounts, counts.Edges)
	}
	return table.Of(
		table.Column{Name: "group", Values: labels},
		table.Column{Name: "samples", Values: sampleCounts},
		table.Column{Name: "network", Values: fileNames},
		table.Column{Name: "genes", Values: geneCounts},
		table.Column{Name: "edges", Values: edgeCounts},
	)
}
