package cli

import (
	"context"
	"errors"
	"io"
	"path/filepath"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/engine/simulation"
	"github.com/corank/corank/internal/format/obofile"
	"github.com/spf13/cobra"
)

func init() { register(buildGroup, (*app).simulateCommand) }

func (a *app) simulateCommand() *cobra.Command {
	var study simulation.Study
	truth := &output{app: a}
	command := &cobra.Command{
		Use:   "simulate -o MATRIX",
		Short: "Simulate a study with planted modules",
		Long: `Simulate a study with planted modules, to try corank on.

Each module is a run of consecutive genes that share an activity profile. The
last fifth of the genes belong to none. --truth writes rows of gene and module
(0 for none).

--tutorial makes -o a directory, with every file that the tutorials read:
  counts.tsv      read counts. A treatment represses module 1.
  samples.tsv     sample, and condition: control or treated
  arrays.tsv      log2 values of the same genes in other samples
  lengths.tsv     gene, length
  go.tsv, go.obo  simulated terms of each module, and their ontology. Every fifth
                  gene has none.
  guides.tsv      gene, subpathway: half of the genes of up to six modules
  regulators.tsv  the first gene of each module. The treatment uncouples that
                  of module 1 from its module.
  truth.tsv       gene, module`,
		Example: `  corank simulate --genes 5000 --samples 200 -o study.tsv --truth modules.tsv
  corank simulate --tutorial --genes 600 -o practice`,
		Args: requireArgs(0, 0),
	}
	out := a.addOutputFlags(command)
	flags := command.Flags()
	flags.IntVar(&study.Genes, "genes", 2000, "make `N` genes")
	flags.IntVar(&study.Samples, "samples", 60, "make `N` samples")
	flags.IntVar(&study.Modules, "modules", 0, "plant `N` modules (default: one for every 50 genes)")
	flags.BoolVar(&study.Counts, "counts", false, "make read counts of uneven depth, not log2 values")
	flags.StringVar(&truth.path, "truth", "", "also write each gene's module to `FILE`")
	tutorial := flags.Bool("tutorial", false, "write the inputs of the tutorials into the directory of -o")
	for _, other := range []string{"counts", "truth", "format"} {
		command.MarkFlagsMutuallyExclusive("tutorial", other)
	}
	command.RunE = func(command *cobra.Command, _ []string) error {
		study.Seed = a.seed
		reader, err := study.Matrix(a.limits.Threads)
		if err != nil {
			return asUsageError(err)
		}
		defer reader.Close()
		if *tutorial {
			return a.writeTutorial(command.Context(), study, &directoryOutput{*out})
		}
		if err := out.writeMatrix(command.Context(), nil, reader); err != nil || truth.path == "" {
			return err
		}
		return truth.writeTable(command.Context(), []string{out.path}, study.Metadata().Truth)
	}
	return command
}

// writeTutorial writes the inputs of docs/tutorials into out.
func (a *app) writeTutorial(ctx context.Context, study simulation.Study, out *directoryOutput) error {
	if !out.writesAllTables() {
		return asUsageError(errors.New("--tutorial needs the name of a directory, such as -o practice"))
	}
	// The two platforms have the same genes and modules, in unrelated samples.
	counts, arrays := study, study
	counts.Counts = true
	counts.Treatment = true
	arrays.Seed = ^study.Seed
	return out.writeTablesAndFiles(ctx, nil, func(dir string) ([]namedTable, error) {
		for name, platform := range map[string]simulation.Study{"counts.tsv": counts, "arrays.tsv": arrays} {
			reader, err := platform.Matrix(a.limits.Threads)
			if err != nil {
				return nil, err
			}
			err = disk.WriteFile(ctx, filepath.Join(dir, name), func(file io.Writer) error {
				return matrix.Write(ctx, file, table.Format{Encoding: table.TSV}, reader, a.limits)
			})
			if err != nil {
				return nil, err
			}
		}
		metadata := study.Metadata()
		var summary propertyTable
		summary.add("genes", study.Genes)
		summary.add("samples", study.Samples)
		summary.add("seed", study.Seed)
		return []namedTable{
			{"summary", summary.table()},
			{"samples", metadata.Samples},
			{"lengths", metadata.Lengths},
			{"go", metadata.Annotation},
			{"guides", metadata.Guides},
			{"regulators", metadata.Regulators},
			{"truth", metadata.Truth},
		}, disk.WriteFile(ctx, filepath.Join(dir,
			"go.obo"), func(out io.Writer) error { return obofile.Write(metadata.Ontology, out) })
	})
}
