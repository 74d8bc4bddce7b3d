package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corank/corank/format/graphfile"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/query"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func init() { register(queryGroup, (*app).clusterCommand) }

const clusterOutputHelp = `
Columns:
  gene     every gene of the input
  cluster  its cluster, from 1, or 0 if it is unassigned

Without a cut, a dense network is cut to rank 30, or to five edges per gene.
Ranks up to 10, 20 and 30 have the weights 1/5, 1/15 and 1/25.

-o DIR prints a summary, and writes it with the tables clusters (as above) and
details (cluster, size).
`

// clusterJob holds the flags of the cluster command.
type clusterJob struct {
	*app
	command      *cobra.Command
	output       *directoryOutput
	method       *methodFlags
	expression   *expressionFlags
	openView     func(path string) (*query.View, error)
	resolvePower func()
	treePath     string
	// networkFlags and matrixFlags are the flags that apply to every method of that kind, and to no other.
	networkFlags, matrixFlags []*pflag.Flag
}

func (a *app) clusterCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "cluster NET|MATRIX...",
		Short: "Divide genes into modules",
		Long:  describeClusterMethods(clustering.Methods()),
		Example: `  corank cluster leaf.net -o modules.tsv
  corank cluster leaf.net --method mcl --inflation 1.5 --max-rank 20
  corank cluster logtpm.tsv --method kmeans --clusters 40
  corank cluster logtpm.tsv --method hclust --distance mr --only guides.txt --tree guides.nwk
  corank cluster logtpm.tsv --method wgcna --power auto --samples sheet.csv --traits tissue,age -o modules
  corank cluster female.tsv male.tsv --method wgcna --measure bicor -o consensus`,
		Args: requireArgs(1, -1),
	}
	j := &clusterJob{app: a, command: command, output: a.addOutputDirFlags(command)}
	command.Flags().Lookup("output").Usage = "write every table into `DIR`; a name such as x.csv gets the genes' clusters alone"
	addLabelsFlag(command)
	j.method = a.addMethodFlags(command, clustering.Methods())
	j.networkFlags = collectAddedFlags(command, func() { j.openView = a.addViewFlags(command) })
	j.matrixFlags = collectAddedFlags(command, func() { j.expression = a.addExpressionFlags(command, &j.output.output) })
	j.resolvePower = addPowerFlags(command, &j.expression.options)
	command.Flags().StringVar(&j.treePath, "tree", "", "write the tree of a method that builds one to `PATH`, in Newick notation")
	command.RunE = func(command *cobra.Command, args []string) error { return j.run(command.Context(), args) }
	return command
}

// describeClusterMethods returns the long help of the cluster command.
func describeClusterMethods(methods []clustering.Method) string {
	formatter := option.Formatter(func(field, value string) string { return formatFlag(nil, field, value) })
	listByRequiresMatrix := map[bool]string{}
	var details strings.Builder
	for _, method := range methods {
		listByRequiresMatrix[method.RequiresMatrix] += fmt.Sprintf("  %-8s%s (%s)\n", method.Name, method.Summary, method.Citation)
		if method.Help != "" {
			details.WriteString("\n" + formatter.Expand(method.Help))
		}
	}
	return "Divide genes into modules.\n\nMethods for a network:\n" + listByRequiresMatrix[false] +
		"\nMethods for a matrix:\n" + listByRequiresMatrix[true] + clusterOutputHelp + details.String()
}

// listRequiredFlags returns the flags, other than its parameters, that the requirements of method make applicable.
func (j *clusterJob) listRequiredFlags(method clustering.Method) []*pflag.Flag {
	flags := slices.Clone(j.networkFlags)
	if method.RequiresMatrix {
		flags = slices.Clone(j.matrixFlags)
	}
	if method.BuildsTree {
		flags = append(flags, j.command.Flag("tree"))
	}
	for _, field := range method.EngineFields {
		flags = append(flags, j.command.Flag(getFlagName(field)))
	}
	return flags
}

// checkFlags rejects the flags that the selected method would ignore, and outputs that conflict.
func (j *clusterJob) checkFlags(selected clustering.Method) error {
	for _, other := range j.method.methods {
		for _, flag := range j.listRequiredFlags(other) {
			if flag.Changed && !slices.Contains(j.listRequiredFlags(selected), flag) {
				return fmt.Errorf("--%s does not apply to --method %s; it is for a method such as %s", flag.Name, selected.Name, other.Name)
			}
		}
	}
	if j.command.Flags().Changed("traits") && !j.output.writesAllTables() {
		return errors.New("--traits adds a table; name a directory with -o")
	}
	if j.treePath == "-" || j.treePath != "" && !j.output.isStdout() && isWithin(j.treePath, j.output.path) {
		return errors.New("--tree needs a file of its own, outside what -o names")
	}
	return nil
}

// isWithin reports whether path is equal to parent or below it.
func isWithin(path, parent string) bool {
	path, _ = filepath.Abs(path) // Without a working directory, writing fails too.
	parent, _ = filepath.Abs(parent)
	relative, err := filepath.Rel(parent, path)
	return err == nil && filepath.IsLocal(relative)
}

func (j *clusterJob) run(ctx context.Context, dataPaths []string) error {
	options, err := j.method.readOptions(ctx)
	if err != nil {
		return err
	}
	method := j.method.methods[max(0,
		slices.IndexFunc(j.method.methods, func(m clustering.Method) bool { return m.Name == options.Method }))]
	if err := j.checkFlags(method); err != nil {
		return asUsageError(err)
	}
	if len(dataPaths) > 1 && method.Name != "wgcna" {
		return asUsageError(fmt.Errorf("--method %s takes one input, got %d; "+
			"--method wgcna finds the consensus modules of several matrices", method.Name, len(dataPaths)))
	}
	inputPaths := slices.Concat(dataPaths, j.method.listInputPaths(), j.expression.paths())
	var result *clustering.Result
	defer func() {
		if result != nil {
			result.Close()
		}
	}()
	findClusters := func() (err error) {
		result, err = j.findClusters(ctx, dataPaths, method, options)
		return err
	}
	return j.output.writeTables(ctx, inputPaths, func() (_ []namedTable, err error) {
		if j.treePath == "" {
			err = findClusters()
		} else {
			// The tree's file is reserved before the work starts.
			err = disk.Publish(ctx, disk.Target{Path: j.treePath, Force: j.force, Inputs: inputPaths}, func(writer io.Writer) error {
				if err := findClusters(); err != nil {
					return err
				}
				return graphfile.WriteNewick(writer, result.Tree)
			})
		}
		if err != nil {
			return nil, err
		}
		if err := j.labelSources.load(ctx, result.Genes, dataPaths[0]); err != nil {
			return nil, err
		}
		return j.listTables(result), nil
	})
}

// findClusters opens dataPaths as the kind of input that method requires, and clusters them.
func (j *clusterJob) findClusters(
	ctx context.Context, dataPaths []string, method clustering.Method, options clustering.Options,
) (*clustering.Result, error) {
	if !method.RequiresMatrix {
		view, err := j.openView(dataPaths[0])
		if err != nil {
			return nil, err
		}
		defer view.Close()
		if err := j.labelSources.labelView(ctx, view); err != nil {
			return nil, err
		}
		return clustering.Find(ctx, clustering.Input{View: view}, options)
	}
	if slices.Contains(method.EngineFields, "Power") {
		j.resolvePower()
	}
	input, err := j.expression.openInput(ctx, dataPaths[0], nil, j.command.Flags().Changed("traits"))
	if err != nil {
		return nil, err
	}
	defer input.Matrix.Close()
	for _, path := range dataPaths[1:] {
		reader, err := j.expression.openMatrix(path)
		if err != nil {
			return nil, err
		}
		defer reader.Close()
		input.OtherMatrices = append(input.OtherMatrices, reader)
	}
	options.Limits = input.Engine.Limits
	return clustering.Find(ctx, input, options)
}

// listTables returns the tables of result. The first, which is printed, is
// the summary if the output is a directory, and otherwise the genes' clusters.
func (j *clusterJob) listTables(result *clustering.Result) []namedTable {
	var tables []namedTable
	for _, resultTable := range result.Tables {
		if resultTable.Name != "summary" || j.output.writesAllTables() {
			tables = append(tables, namedTable{resultTable.Name, j.labelSources.labels.Add(resultTable.Rows)})
		}
	}
	if result.SoftThresholds != nil {
		tables = append(tables, namedTable{"soft_thresholds", newThresholdTable(result.SoftThresholds)})
	}
	return tables
}
