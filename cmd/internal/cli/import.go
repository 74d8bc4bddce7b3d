package cli

import (
	"context"
	"errors"
	"io"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/spf13/cobra"
)

func init() { register(buildGroup, (*app).importCommand) }

func (a *app) importCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "import FILE... -o MATRIX",
		Short: "Turn expression tables or a quantifier's output into a matrix",
		Long: `Turn expression tables or a quantifier's output into a matrix.

A FILE is one of these, or a directory of them, or - for standard input:
  a wide or long table: text (plain or compressed), xlsx, Parquet or Arrow
  the output of featureCounts, HTSeq, STAR, Salmon, kallisto, RSEM, StringTie,
    Cufflinks, Cuffdiff, MaxQuant or GenomeStudio
  a file from GEO (series matrix or SOFT), GDC, GTEx or Expression Atlas
  a GCT file, AnnData (.h5ad), or the .h5 or MatrixMarket files of 10x Genomics

A numeric column is a sample unless its values show otherwise. Several files are
joined by gene, and each study is recorded as a batch. A file that has two
readings is rejected, with the flag that selects one.

An output named .arrow is corank's checksummed format. It is the fastest to read,
and stores the unit, gene symbols and lengths, batches, mapping rates and the cell
table. A matrix that is mostly zeros stores only its other values. Any other
format is a wide table: gene, then a column for each sample.`,
		Example: `  corank import counts.tsv.gz -o counts.arrow
  corank import salmon/ --gene-map tx2gene.tsv -o counts.arrow
  corank import cells.h5ad --layer counts -o cells.arrow
  corank import leaf.csv root.xlsx --sheet counts --join inner -o both.arrow`,
		Args: requireArgs(1, -1),
	}
	openMatrix := a.addMatrixFlags(command)
	out := a.addOutputFlags(command)
	addStoredLabelsFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		format, formatErr := out.selectFormat() // writeMatrix reports the error.
		isArrow := format.Encoding == table.Arrow
		if formatErr == nil && a.labelSources.path != "" && (!isArrow || out.isStream()) {
			return asUsageError(errors.New("only a stored matrix holds --labels; set -o to a file named .arrow"))
		}
		from, err := openMatrix(args...)
		if err != nil {
			return err
		}
		defer from.Close()
		if formatErr == nil && !isArrow && from.Batches != nil && from.Unit == "" {
			return out.writeScaleCheckedMatrix(command.Context(), args, from, format)
		}
		return out.writeMatrix(command.Context(), args, from)
	}
	a.addEdgeImport(command, out)
	return command
}

// writeScaleCheckedMatrix is writeMatrix in format for a source of several files, which must be on one scale.
func (o *output) writeScaleCheckedMatrix(ctx context.Context, inputs []string, source *matrix.Reader, format table.Format) error {
	outputPath := o.path
	if o.isStream() {
		outputPath = ""
	}
	checked, err := preprocess.CheckScales(ctx, source, outputPath, preprocess.Options{Limits: o.limits})
	if err != nil {
		return err
	}
	defer checked.Close()
	return o.publishMatrix(ctx, inputs, source, func(out io.Writer) error { return checked.Write(ctx, out, format) })
}
