package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/corank/corank/format/graphfile"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/query"
	"github.com/spf13/cobra"
)

const exportHelp = `
Beside the table formats, --format or the suffix of -o may be:
  graphml    nodes and edges with all their columns, for igraph, Gephi or Cytoscape
  abc        two genes and a weight, for mcl --abc: the score, or 1/score for ranks
  cytoscape  edges.tsv and nodes.tsv in the directory -o`

// graphOutput is the destination of a command's edges: a table or a graph file.
type graphOutput struct {
	*output
	*labelFlags
	nodes bool
	// evidence is nil for a command without --matrix.
	evidence *evidenceFlags
}

func (a *app) addExportFlags(command *cobra.Command) *graphOutput {
	e := &graphOutput{output: a.addOutputFlags(command), labelFlags: addLabelsFlag(command)}
	command.Flags().Lookup("format").Usage = "write this `FORMAT`: tsv, csv, json, graphml or abc (plus .gz or .zst), parquet, arrow, xlsx or cytoscape"
	command.Flags().BoolVar(&e.nodes, "nodes", false, "write the table of genes and their degrees instead")
	return e
}

var graphSuffixPattern = regexp.MustCompile(`(?:^|\.)(graphml|abc)(?:\.(gz|zst))?$`)

// getGraphFormat returns the graph format and the compression that the flags name, or "" for a
// table format.
func (e *graphOutput) getGraphFormat() (name, compression string) {
	if parts := graphSuffixPattern.FindStringSubmatch(strings.ToLower(cmp.Or(e.formatName, e.output.path))); parts != nil {
		return parts[1], parts[2]
	}
	if strings.EqualFold(e.formatName, "cytoscape") {
		return "cytoscape", ""
	}
	return "", ""
}

// namesFormat reports whether the flags request a table or a graph file, rather than a network.
func (e *graphOutput) namesFormat() bool {
	graphFormat, _ := e.getGraphFormat()
	_, tableErr := table.ParseFormat(e.output.path)
	return e.isStream() || e.formatName != "" || filepath.Ext(e.output.path) != "" && (graphFormat != "" || tableErr == nil)
}

// check rejects incompatible flags.
func (e *graphOutput) check() error {
	switch graphFormat, _ := e.getGraphFormat(); {
	case e.evidence != nil && len(e.evidence.paths) > 0 && (e.nodes || graphFormat == "abc"):
		return asUsageError(errors.New("neither --nodes nor the abc format has columns for --matrix"))
	case graphFormat == "":
		if _, err := e.selectFormat(); err != nil {
			return fmt.Errorf("%w; edges may also be graphml, abc or --format cytoscape", err)
		}
	case e.nodes:
		return asUsageError(fmt.Errorf("--nodes needs a table format, not %s", graphFormat))
	case graphFormat == "abc" && e.labelFlags.path != "":
		return asUsageError(errors.New("the abc format has no columns for --labels"))
	case graphFormat == "cytoscape" && !(&directoryOutput{*e.output}).writesAllTables():
		return asUsageError(errors.New("--format cytoscape writes two tables; name their directory with -o"))
	}
	return nil
}

// writeView writes the edges of view. Its guides, if any, are marked in the node table.
func (e *graphOutput) writeView(ctx context.Context, inputs []string, view *query.View, guides query.Guides) error {
	if err := e.load(ctx, view.Genes, view.Path); err != nil {
		return err
	}
	inputs = append([]string{view.Path, e.labelFlags.path}, inputs...)
	graphFormat, compression := e.getGraphFormat()
	writeCompressed := func(write func(io.Writer) error) error {
		return e.write(ctx, inputs, func(out io.Writer) error { return disk.Compress(out, compression, write) })
	}
	edges := e.evidence.addTo(ctx, view, view.Table(ctx))
	switch {
	case graphFormat == "abc":
		return writeCompressed(func(out io.Writer) error { return graphfile.WriteABC(out, view.Scoring, edges) })
	case graphFormat == "" && !e.nodes:
		return e.writeTable(ctx, inputs, e.labels.Add(edges))
	}
	nodes, err := inspect.BuildNodeTable(ctx, view, guides)
	if err != nil {
		return err
	}
	nodes = e.labels.AddTo(nodes)
	switch graphFormat {
	case "graphml":
		return writeCompressed(func(out io.Writer) error { return graphfile.WriteGraphML(out, nodes, edges) })
	case "cytoscape":
		var summary propertyTable
		summary.add("vertices", nodes.RowCount())
		directory := directoryOutput{output{app: e.app, path: e.output.path}}
		return directory.writeTables(ctx, inputs, func() ([]namedTable, error) {
			return []namedTable{
				{"summary", summary.table()},
				{"nodes", tabulate.MakeCytoscapeNodes(nodes)},
				{"edges", tabulate.MakeCytoscapeEdges(edges)},
			}, nil
		})
	}
	return e.writeTable(ctx, inputs, table.Of(nodes...))
}

// newNetworkTarget returns the target of a network at path that is derived from inputs.
func (a *app) newNetworkTarget(path string, inputs ...string) disk.Target {
	return disk.Target{Path: path, Force: a.force, Inputs: inputs}
}

// checkNetworkName rejects a path that names a table, a graph file or a stream.
func checkNetworkName(path string) error {
	if (&graphOutput{output: &output{path: path}}).namesFormat() {
		return asUsageError(errors.New("a network is a directory: set -o to a name such as x.net, and export it with corank edges"))
	}
	return nil
}

// logIfNotEmpty prints message unless it is empty.
func (a *app) logIfNotEmpty(message string) {
	if message != "" {
		a.status.log(message)
	}
}
