package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/lake"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/query/verification"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/query"
	"github.com/spf13/cobra"
)

func init() { register(exportGroup, (*app).verifyCommand) }

// verifier holds the flags and the results of the verify command.
type verifier struct {
	*app
	propertyTable
	options     verification.Options
	inputs      *inputFlags
	matrixPaths []string
	weightsPath string
}

func (a *app) verifyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "verify PATH",
		Short: "Check a matrix, a network or a lake for corruption",
		Long: `Read all of a matrix, a Parquet table, a network or a lake, and check its checksums and invariants.
It prints what it checked, or ends with status 1 and names what is wrong.

With --matrix, it also computes some of a built network's genes again in float64,
and compares their values, their ranks and the pairs that have no edge. Give
--normalize and its files only if the build's steps read other files. A joint network
needs the matrix of each study, and the --samples or --id-map of its build.`,
		Example: `  corank verify leaf.net
  corank verify leaf.net --matrix counts.tsv.gz
  corank verify joint.net --matrix counts.tsv.gz --matrix arrays.tsv`,
		Args: requireArgs(1, 1),
	}
	v := &verifier{app: a, inputs: a.addStudyFlags(command)}
	out := a.addOutputFlags(command)
	flags := command.Flags()
	flags.StringArrayVar(
		&v.matrixPaths,
		"matrix",
		nil,
		"compare the network with the `MATRIX` that it was built from; repeat for each study",
	)
	flags.StringVar(&v.weightsPath, "weights", "", "read the build's sample weights from `FILE`")
	flags.Var(newCountFlag(&v.options.GeneCount, 1), "limit", "recompute N genes (default: 50)")
	markInputs(command, "matrix", "weights")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		ctx := command.Context()
		path := args[0]
		switch {
		case isNetwork(path) && !lake.IsLake(path):
			err = v.verifyNetwork(ctx, path)
		case len(v.matrixPaths) > 0:
			err = asUsageError(errors.New("--matrix applies only to a network"))
		case lake.IsLake(path):
			err = v.verifyLake(ctx, path)
		case strings.EqualFold(filepath.Ext(path), ".parquet"):
			err = v.verifyParquet(ctx, path)
		default:
			err = v.verifyMatrix(ctx, path)
		}
		if err != nil {
			return err
		}
		return out.writeTable(ctx, args, v.table())
	}
	return command
}

func (v *verifier) verifyLake(ctx context.Context, path string) error {
	names, err := lake.Verify(ctx, path)
	v.add("kind", "lake")
	for _, name := range names {
		v.add("network", name)
	}
	return err
}

// verifyParquet checks the checksums of a Parquet file, which need not be a matrix.
// It parses a file without checksums as a matrix.
func (v *verifier) verifyParquet(ctx context.Context, path string) error {
	hasChecksums, err := tabulate.VerifyChecksums(path)
	if err != nil {
		return err
	}
	if !hasChecksums {
		v.status.log(path + " has no corank checksums, so only its structure is checked")
		return v.verifyMatrix(ctx, path)
	}
	if err := v.verifyMatrix(ctx, path); err != nil {
		v.rows = nil
		v.add("kind", "table")
	}
	v.add("checksums", "match")
	return ctx.Err()
}

func (v *verifier) verifyMatrix(ctx context.Context, path string) error {
	source, err := v.inputs.openFiles(path)
	if err != nil {
		return err
	}
	defer source.Close()
	var arena scratch.Arena
	defer arena.Free()
	window := scratch.Make[float64](&arena, source.WindowLength(v.limits))
	err = source.Scan(ctx, window, func(string, []float64) error { return nil })
	v.add("kind", "matrix")
	v.add("genes", source.Genes())
	v.add("samples", len(source.Samples))
	return err
}

func (v *verifier) verifyNetwork(ctx context.Context, path string) error {
	view, err := query.Open(ctx, path, network.Cut{}, v.limits.Threads)
	if err != nil {
		return err
	}
	defer view.Close()
	v.add("kind", "network")
	v.options.Limits = v.limits
	v.options.Listener = v.listener()
	v.options.Seed = v.seed
	if v.weightsPath != "" {
		if v.options.Weights, err = annotation.ReadSheet(ctx, v.weightsPath); err != nil {
			return err
		}
	}
	if len(v.matrixPaths) > 0 {
		v.options.Matrix, err = v.openBuildInput(ctx, view)
		if err != nil {
			return err
		}
	}
	summary, err := verification.Run(ctx, view, v.options)
	v.rows = append(v.rows, summary...)
	return err
}

// openBuildInput opens --matrix as the build of view did, and sets the recipe of a single matrix.
func (v *verifier) openBuildInput(ctx context.Context, view *query.View) (_ *matrix.Reader, err error) {
	if view.Input != nil && view.Input.Joint != nil {
		options, err := v.inputs.readJoinOptions(ctx)
		if err != nil {
			return nil, err
		}
		options.Recorded = view.Input.Joint
		return engine.Join(ctx, v.matrixPaths, options)
	}
	if len(v.matrixPaths) > 1 || v.inputs.command.Flags().Changed("id-map") {
		return nil, asUsageError(fmt.Errorf("%s is not a joint network, so it takes one --matrix and no --id-map", view.Path))
	}
	reader, recipe, err := v.inputs.recipe.openWithRecipe(ctx, func() (*matrix.Reader, error) {
		return v.inputs.openFiles(v.matrixPaths[0])
	})
	v.options.Normalize = recipe
	return reader, err
}
