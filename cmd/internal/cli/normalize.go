package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/spf13/cobra"
)

func init() { register(buildGroup, (*app).normalizeCommand) }

func (a *app) normalizeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "normalize MATRIX --steps A,B -o MATRIX",
		Short: "Filter genes and samples, and put values on a comparable scale",
		Long: `Filter genes and samples, and put values on a comparable scale.

MATRIX is any file that import reads. Steps run in the order given. An output
named .arrow records them, and so does any network that is built from it.
Raw counts are corrected for depth before a logarithm or a batch correction,
unless a step corrects depth itself or is none.
` + formatStepsHelp() + `
The table of --report has a row for each gene or sample that was dropped:
  kind     gene or sample
  name     its ID
  reason   the step that dropped it, and why`,
		Example: `  corank normalize counts.tsv.gz --steps shallow-samples,low-count,tmm,log2 -o tmm.arrow --report dropped.tsv
  corank normalize arrays.tsv --steps quantile,combat --samples sheet.csv --batch study -o arrays.arrow
  corank normalize counts.arrow --steps select-samples,vst,top-variable=5000 --samples sheet.csv --where tissue=leaf -o leaf.arrow`,
		Args: requireArgs(1, 1),
	}
	job := normalizeJob{out: a.addOutputFlags(command), report: &output{app: a}}
	open := a.addMatrixFlags(command)
	flags := a.addRecipeFlags(command, "steps", "apply these `STEPS`, separated by commas")
	command.Flags().StringVar(&job.report.path, "report", "", "list every dropped gene and sample, with its reason, in the table `FILE`")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if len(flags.Steps) == 0 {
			return asUsageError(errors.New("name the steps with --steps, such as --steps low-count,tmm,log2"))
		}
		isSameFile := job.report.path != "" && disk.ResolvePath(job.report.path) == disk.ResolvePath(job.out.path)
		if job.report.path == "-" && job.out.isStdout() || isSameFile {
			return asUsageError(errors.New("the matrix and --report need different files"))
		}
		job.from, job.recipe, err = flags.openWithRecipe(command.Context(), func() (*matrix.Reader, error) { return open(args[0]) })
		if err != nil {
			return err
		}
		defer job.from.Close()
		return job.run(command.Context(), append(flags.paths(), args[0]))
	}
	return command
}

func formatStepsHelp() string {
	var help strings.Builder
	group := ""
	for _, step := range preprocess.Steps() {
		if step.Group != group {
			group = step.Group
			fmt.Fprintf(&help, "\n%s:\n", group)
		}
		fmt.Fprintf(&help, "  %-25s %s\n", step.Usage, step.Summary)
	}
	return help.String()
}

// normalizeJob holds the input, recipe and outputs of one normalize command.
type normalizeJob struct {
	from        *matrix.Reader
	recipe      normalize.Recipe
	out, report *output
}

// run reserves both outputs before any work, and publishes neither unless both are written.
func (job normalizeJob) run(ctx context.Context, inputs []string) error {
	if job.report.path == "" {
		return job.writeMatrix(ctx, inputs, func(m *workmatrix.Matrix) error {
			if len(m.RetainedGenes()) < len(m.Genes) {
				job.out.status.log("--report FILE lists the dropped genes")
			}
			return nil
		})
	}
	format, err := job.report.selectFormat()
	if err != nil {
		return err
	}
	return job.report.write(ctx, inputs, func(out io.Writer) error {
		return job.writeMatrix(ctx, inputs, func(m *workmatrix.Matrix) error {
			return table.Write(ctx, out, format, job.out.limits.Threads, buildDroppedTable(m))
		})
	})
}

func (job normalizeJob) writeMatrix(ctx context.Context, inputs []string, report func(*workmatrix.Matrix) error) error {
	format, err := job.out.selectFormat()
	if err != nil {
		return err
	}
	status := &job.out.status
	limits := job.out.limits
	var summary string
	err = job.out.write(ctx, inputs, func(out io.Writer) error {
		result, err := preprocess.Run(
			ctx,
			job.from,
			preprocess.Recipe(job.recipe),
			job.out.path,
			preprocess.Options{Limits: limits, Listener: job.out.listener()},
		)
		if err != nil {
			return err
		}
		defer result.Close()
		status.stop()
		summary = fmt.Sprintf("wrote %s: %d genes, %d samples", job.out.path, len(result.RetainedGenes()), len(result.Samples))
		if err := report(result.Matrix); err != nil {
			return err
		}
		return result.Write(ctx, out, format)
	})
	if err == nil && !job.out.isStdout() {
		status.log(summary)
	}
	return err
}

func buildDroppedTable(m *workmatrix.Matrix) table.Batches {
	var kinds, names, reasons table.Texts
	for _, sample := range m.Dropped {
		kinds = append(kinds, "sample")
		names = append(names, sample.Name)
		reasons = append(reasons, sample.Reason)
	}
	for gene, reason := range m.ExclusionReasons {
		if reason != "" {
			kinds = append(kinds, "gene")
			names = append(names, m.Genes[gene])
			reasons = append(reasons, reason)
		}
	}
	return table.Of(
		table.Column{Name: "kind", Values: kinds},
		table.Column{Name: "name", Values: names},
		table.Column{Name: "reason", Values: reasons},
	)
}
