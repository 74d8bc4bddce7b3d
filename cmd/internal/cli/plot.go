package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/corank/corank/cmd/internal/figure"
	"github.com/spf13/cobra"
	"gonum.org/v1/plot/vg"
)

func init() { register(queryGroup, (*app).plotCommand) }

// drawFunc makes a figure from a command's arguments.
type drawFunc func(ctx context.Context, args []string) (*figure.Figure, error)

// plotKind is one figure. addFlags adds its flags.
type plotKind struct {
	use, short, long, example string
	addFlags                  func(*app, *cobra.Command) drawFunc
}

func (a *app) plotCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "plot FIGURE INPUT -o FILE",
		Short: "Draw a network or a result, to SVG, PNG or PDF",
		Long: `Draw a network or a result. The suffix of -o picks SVG, PNG or PDF.
Colours suit colour-blind readers, and the same input gives the same file.`,
		Example: `  corank plot network leaf.net --guides lignin.tsv --vertices 150 -o lignin.pdf
  corank plot roc scores -o roc.png`,
		Args: cobra.ArbitraryArgs,
	}
	var names []string
	for _, kind := range slices.Concat(networkPlots, resultPlots, modulePlots, regulatorPlots) {
		sub := a.figureCommand(kind)
		names = append(names, sub.Name())
		command.AddCommand(sub)
	}
	command.FParseErrWhitelist.UnknownFlags = true // so that a mistyped figure is reported, and not its flags
	command.RunE = func(*cobra.Command, []string) error {
		return asUsageError(fmt.Errorf("name a figure first: %s", strings.Join(names, ", ")))
	}
	return command
}

func (a *app) figureCommand(kind plotKind) *cobra.Command {
	command := &cobra.Command{
		Use:     kind.use,
		Short:   kind.short,
		Long:    kind.short + ".\n\n" + kind.long,
		Example: "  " + kind.example,
	}
	command.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 || len(args) > 1 && !strings.Contains(kind.use, "...") {
			return fmt.Errorf("expected: corank plot %s -o FILE", kind.use)
		}
		return nil
	}
	out := &output{app: a}
	flags := command.Flags()
	flags.StringVarP(&out.path, "output", "o", "",
		"write to `FILE`, whose suffix picks the format, or to - for standard output")
	flags.StringVar(&out.formatName, "format", "", "write this `FORMAT`: svg, png or pdf")
	var width, height vg.Length
	flags.Var(newLengthFlag(&width), "width", "make the figure this wide, such as 17cm, 85mm or 7in (default: as it needs)")
	flags.Var(newLengthFlag(&height), "height", "make the figure this tall (default: as it needs)")
	_ = command.MarkFlagRequired("output") // It fails only for an unknown flag.
	draw := kind.addFlags(a, command)
	command.RunE = func(command *cobra.Command, args []string) error {
		formatName := cmp.Or(out.formatName, out.path)
		if out.formatName == "" && isNullDevice(out.path) {
			formatName = string(figure.SVG)
		}
		format, err := figure.FormatOf(formatName)
		if err != nil {
			return asUsageError(err)
		}
		return out.write(command.Context(), args[:1], func(w io.Writer) error {
			f, err := draw(command.Context(), args)
			if err == nil {
				f, err = f.Resize(width, height)
			}
			if errors.As(err, new(figure.NoFigureError)) {
				return fmt.Errorf("%s %w", args[0], err)
			} else if err != nil {
				return err
			}
			if format != figure.SVG {
				if missingGlyphs := f.FindMissingGlyphs(); missingGlyphs != "" {
					a.status.log(fmt.Sprintf("the built-in font lacks the characters %.40s, which show as boxes; SVG shows them",
						missingGlyphs))
				}
			}
			return f.Write(w, format)
		})
	}
	return command
}

// newLengthFlag returns a flag that stores a side of a page in *length.
func newLengthFlag(length *vg.Length) parsedFlag {
	return parsedFlag{"LENGTH", func(text string) (err error) {
		*length, err = figure.ParseLength(text)
		return err
	}}
}

// labelLoader returns what to call each of the genes of source.
type labelLoader func(ctx context.Context, genes []string, source string) (func(id string) string, error)

// addFigureLabelsFlag gives a command that draws genes --labels.
func addFigureLabelsFlag(command *cobra.Command) labelLoader {
	l := addLabelsFlag(command)
	command.Flags().Lookup("labels").Usage = "call genes by the names in this `FILE` of genes: " +
		"its column symbol or name, or else the first other"
	return func(ctx context.Context, genes []string, source string) (func(string) string, error) {
		err := l.load(ctx, genes, source)
		return l.labels.Name, err
	}
}
