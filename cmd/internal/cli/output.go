package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// output is the destination of a command's result: a file, a device or standard output.
type output struct {
	*app
	path, formatName string
}

func (a *app) addOutputFlags(command *cobra.Command) *output {
	o := &output{app: a}
	command.Flags().StringVarP(&o.path, "output", "o", "", "write to `FILE`, whose suffix selects the format (default: standard output)")
	command.Flags().StringVar(
		&o.formatName,
		"format",
		"",
		"write this `FORMAT`: tsv, csv or json (plus .gz or .zst), parquet, arrow or xlsx",
	)
	return o
}

func (o *output) isStdout() bool {
	return slices.Contains([]string{"", "-", "/dev/stdout", "/dev/fd/1"}, o.path)
}

// isStream reports whether the destination is standard output, a device or a pipe.
func (o *output) isStream() bool { return o.isStdout() || disk.IsStream(o.path) }

// selectFormat returns the format that --format or the suffix of -o names. A stream
// without either gets TSV, or aligned columns if it is standard output on a terminal.
func (o *output) selectFormat() (table.Format, error) {
	switch {
	case o.formatName != "" || !o.isStream() || filepath.Ext(o.path) != "":
		format, err := table.ParseFormat(cmp.Or(o.formatName, o.path))
		if format.Encoding == table.Arrow && o.isStream() {
			format.Encoding = table.ArrowStream // A reader of a pipe cannot seek to a file's footer.
		}
		return format, asUsageError(err)
	case o.isStdout() && term.IsTerminal(int(os.Stdout.Fd())):
		return table.Format{Encoding: table.Aligned}, nil
	}
	return table.Format{Encoding: table.TSV}, nil
}

// write calls write with the destination. A file appears only if write succeeds, and never replaces
// one of inputs.
func (o *output) write(ctx context.Context, inputs []string, write func(io.Writer) error) error {
	if o.isStdout() {
		o.status.stop()
		disk.GrowPipe(os.Stdout)
		return write(os.Stdout)
	}
	return disk.Publish(ctx, disk.Target{Path: o.path, Force: o.force, Inputs: inputs}, write)
}

// writeTable writes batches to the destination, in its format.
func (o *output) writeTable(ctx context.Context, inputs []string, batches table.Batches) error {
	format, err := o.selectFormat()
	if err != nil {
		return err
	}
	return o.write(ctx, inputs, func(out io.Writer) error { return table.Write(ctx, out, format, o.limits.Threads, batches) })
}

// writeMatrix writes the matrix source to the destination, in its format.
func (o *output) writeMatrix(ctx context.Context, inputs []string, source *matrix.Reader) error {
	format, err := o.selectFormat()
	if err != nil {
		return err
	}
	return o.publishMatrix(ctx, inputs, source, func(out io.Writer) error { return matrix.Write(ctx, out, format, source, o.limits) })
}

// publishMatrix is write for the matrix source, whose dimensions it then logs.
func (o *output) publishMatrix(ctx context.Context, inputs []string, source *matrix.Reader, write func(io.Writer) error) error {
	err := o.write(ctx, inputs, write)
	if err == nil && !o.isStream() {
		o.status.log(fmt.Sprintf("wrote %s: %d genes, %d samples", o.path, source.Genes(), len(source.Samples)))
	}
	return err
}

// propertyTable is a table of properties and their values.
type propertyTable struct{ rows []tabulate.Property }

func (f *propertyTable) add(name string, value any) {
	f.rows = append(f.rows, tabulate.Property{Name: name, Value: value})
}

func (f *propertyTable) table() table.Batches { return tabulate.OfProperties(f.rows) }
