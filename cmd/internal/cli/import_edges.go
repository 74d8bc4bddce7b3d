package cli

import (
	"errors"
	"fmt"

	"github.com/corank/corank/internal/query/transfer"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const edgeImportHelp = `

With --edges, FILE is an edge list, a SIF file or a square adjacency matrix, and
-o names a network. A pair that is listed twice counts once, and must have the
same numbers both times unless --merge-directions is given. Self-loops are dropped.`

// addEdgeImport adds --edges and its flags to the import command. out holds the value of -o.
func (a *app) addEdgeImport(command *cobra.Command, out *output) {
	matrixFlags := pflag.NewFlagSet("", pflag.ContinueOnError)
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "labels" {
			matrixFlags.AddFlag(flag)
		}
	})

	var options transfer.ImportOptions
	edgeFlags := pflag.NewFlagSet("", pflag.ContinueOnError)
	isEdgeList := edgeFlags.Bool("edges", false, "read an edge list, and store it as a network")
	edgeFlags.StringVar(&options.Score, "score", "",
		"order edges by this `COLUMN`, a name or a number (default: score, weight, or the only numeric one)")
	edgeFlags.StringVar(&options.Value, "value", "",
		"take each edge's measure from this `COLUMN` (default: value, or else the score)")
	lowerIsBetter := edgeFlags.Bool("lower-is-better", false, "put the lowest score first, as for ranks")
	edgeFlags.BoolVar(&options.MergeDirections, "merge-directions", false,
		"retain the best score of a pair that is listed more than once, as in a directed network")
	edgeFlags.StringVar(&options.Measured, "measured", "",
		"take the network's genes from `FILE`, which lists isolated ones too")
	command.Flags().AddFlagSet(edgeFlags)
	markInputs(command, "measured")
	command.Long += edgeImportHelp
	command.Example += "\n  corank import published.tsv --edges --score MR --lower-is-better -o published.net"

	importMatrix := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if !*isEdgeList {
			if name := findChangedFlag(edgeFlags, "edges"); name != "" {
				return asUsageError(fmt.Errorf("--%s needs --edges", name))
			}
			return importMatrix(command, args)
		}
		if name := findChangedFlag(matrixFlags, "output"); name != "" {
			return asUsageError(fmt.Errorf("--%s is for matrices, not --edges", name))
		}
		if len(args) > 1 {
			return asUsageError(errors.New("--edges takes one file"))
		}
		if err := checkNetworkName(out.path); err != nil {
			return err
		}
		options.Labels = a.labelSources.path
		options.Limits = a.limits
		options.Listener = a.listener()
		if edgeFlags.Changed("lower-is-better") {
			options.LowerIsBetter = lowerIsBetter
		}
		_, err := transfer.Import(command.Context(), args[0], a.newNetworkTarget(out.path), options)
		return err
	}
}

// findChangedFlag returns the name of the first of flags that the user set, other than ignoredName, or "".
func findChangedFlag(flags *pflag.FlagSet, ignoredName string) (name string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && flag.Name != ignoredName && name == "" {
			name = flag.Name
		}
	})
	return name
}
