package matrix

import (
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/format/tablefile"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/resource"
)

// Options resolves what expression files leave ambiguous. With the zero value, a
// file that has two readings is an error that names the option to set.
type Options struct {
	resource.Limits
	event.Listener

	// Sheet names the sheet of a workbook that has several.
	Sheet string
	// Layer selects the matrix of an .h5ad file: "X", which is the default, "raw", or the name of a layer.
	Layer string
	// Genome selects the genome of a Cell Ranger .h5 file that has several.
	Genome string
	// Column selects among several values for each sample: "counts", "tpm", "fpkm",
	// "cpm" or "intensity", or for STAR "unstranded", "forward" or "reverse". The default is counts, if present.
	Column string
	// IDColumn names the column of gene IDs. The default is detected.
	IDColumn string
	// SampleColumn names the column of sample names in a long table, which has a row for each gene and sample.
	SampleColumn string
	// SkipColumns names columns that are not samples, and KeepColumns columns that are, whatever their values.
	SkipColumns, KeepColumns []string
	// Header is "yes" or "no": whether the first row names the samples.
	Header string
	// Decimal is the decimal mark, "point" or "comma". The other mark may then group thousands.
	Decimal string
	// Genes is the orientation of a table, "rows" or "columns".
	Genes string

	// StripVersions removes a final dot and number from each ID.
	StripVersions bool
	// Duplicates merges the rows of a repeated ID: "mean", "sum", or "max-mean" to retain the row with the highest mean.
	Duplicates string
	// GeneMap is the path of a table of transcripts and their genes. Each gene is the sum of its transcripts.
	GeneMap string
	// Join is "inner" or "outer": whether the join of several files retains the genes of all files, or of any.
	Join string
	// ScaleToMeanLength multiplies each count of a join, or of a sum of transcripts, by the gene's mean
	// length over its length in that sample. Dividing by Reader.Lengths is then exact in every sample.
	ScaleToMeanLength bool
}

// Check returns an error for a field with an invalid value.
func (o Options) Check() error {
	for _, field := range []struct {
		name, value string
		choices     []string
	}{
		{"Column", o.Column, []string{matrixspec.UnitCounts, "tpm", "fpkm", "cpm", "intensity", "unstranded",
			"forward", "reverse"}},
		{"Header", o.Header, []string{"yes", "no"}},
		{"Decimal", o.Decimal, []string{"point", "comma"}},
		{"Genes", o.Genes, []string{"rows", "columns"}},
		{"Duplicates", o.Duplicates, []string{"mean", "sum", "max-mean"}},
		{"Join", o.Join, []string{"inner", "outer"}},
	} {
		if err := option.CheckChoice(field.name, field.value, field.choices...); field.value != "" && err != nil {
			return err
		}
	}
	return nil
}

// formatNames returns the first few of names, quoted, and the number of the others.
func formatNames(names []string) string { return tablefile.FormatNames(names, 5) }
