package cli

import (
	"regexp"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/disk"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// addMatrixFlags adds the flags of matrix.Options to command, and returns a function that opens a matrix with them.
// A command whose --genes is a gene list must declare that flag first.
func (a *app) addMatrixFlags(command *cobra.Command) (open func(paths ...string) (*matrix.Reader, error)) {
	return a.newMatrixOpener(command, a.addReadFlags(command))
}

func (a *app) newMatrixOpener(
	command *cobra.Command, getOptions func() (matrix.Options, error),
) func(paths ...string) (*matrix.Reader, error) {
	return func(paths ...string) (*matrix.Reader, error) {
		options, err := getOptions()
		if err != nil {
			return nil, err
		}
		reader, err := matrix.OpenFiles(command.Context(), paths, options)
		if err == nil {
			a.labelSources.addMatrix(command.Context(), reader)
		}
		return reader, err
	}
}

// addReadFlags adds the flags of addMatrixFlags, and returns a function that validates and returns their options.
func (a *app) addReadFlags(command *cobra.Command) (getOptions func() (matrix.Options, error)) {
	var options matrix.Options
	flags := command.Flags()
	flags.StringVar(&options.Sheet, "sheet", "", "read the sheet of this `NAME` in a workbook")
	flags.StringVar(&options.Layer, "layer", "", "read the layer of this `NAME` in an .h5ad file, or raw (default: X)")
	flags.StringVar(&options.Genome, "genome", "", "read the genome of this `NAME` in a 10x .h5 file that has several")
	flags.StringVar(&options.Column, "column", "",
		"read these `VALUES` of each sample: counts (default), tpm, fpkm or cpm; for STAR, unstranded, forward or reverse")
	flags.StringVar(&options.IDColumn, "id-column", "", "take the gene IDs from the column of this `NAME` (default: detected)")
	flags.StringVar(&options.SampleColumn, "sample-column", "", "read a long table, whose sample names are in the column of this `NAME`")
	flags.StringSliceVar(&options.SkipColumns, "skip-columns", nil, "exclude the columns of these `NAMES`, which are not samples")
	flags.StringSliceVar(&options.KeepColumns, "keep-columns", nil, "read the columns of these `NAMES` as samples, whatever their values")
	flags.StringVar(&options.Header, "header", "", "`yes|no`: the first row names the samples")
	flags.StringVar(&options.Decimal, "decimal", "", "`point|comma`: the decimal mark")
	if flags.Lookup("genes") == nil {
		flags.StringVar(&options.Genes, "genes", "", "`rows|columns`: where the table has its genes")
	}
	flags.BoolVar(&options.StripVersions, "strip-versions", false, "remove a final dot and number from each gene or transcript ID")
	flags.StringVar(
		&options.Duplicates,
		"duplicates",
		"",
		"merge the rows of a repeated ID by this `RULE`: mean, sum, or max-mean (keep the highest row)",
	)
	flags.StringVar(&options.GeneMap, "gene-map", "", "sum transcripts into genes by this `FILE` of transcript and gene")
	flags.StringVar(&options.Join, "join", "", "`inner|outer`: keep the genes that are in every file, or in any")
	markInputs(command, "gene-map")
	return func() (matrix.Options, error) {
		options.Limits = a.limits
		options.Listener = a.listener()
		options.ScaleToMeanLength = usesMatrixLengths(flags)
		if output, _ := flags.GetString("output"); output != "" && output != "-" {
			options.Limits = a.limits.WithDefaults(disk.GetParentDirectory(output))
		}
		return options, asUsageError(options.Check())
	}
}

// usesMatrixLengths reports whether flags request a normalisation step that divides by the gene lengths of the matrix.
func usesMatrixLengths(flags *pflag.FlagSet) bool {
	for _, name := range []string{"steps", "normalize"} {
		flag := flags.Lookup(name)
		if flag != nil && !flags.Changed("lengths") && lengthStepPattern.MatchString(flag.Value.String()) {
			return true
		}
	}
	return false
}

var lengthStepPattern = regexp.MustCompile(`\b(tpm|fpkm)\b`)
