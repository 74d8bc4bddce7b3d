package cli

import (
	"errors"
	"math"
	"os"
	"strconv"
	"strings"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/query"
	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// sizeFlag is a flag value that holds a number of bytes, given with a unit.
type sizeFlag struct{ bytes *int64 }

func (sizeFlag) Type() string   { return "SIZE" }
func (sizeFlag) String() string { return "" }

func (f sizeFlag) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes == 0 || bytes > math.MaxInt64/16 {
		return errors.New("expected a size such as 512MiB or 4GB")
	}
	*f.bytes = int64(bytes)
	return nil
}

// parsedFlag is a flag value that calls parse with its text. placeholder names the value in
// the help.
type parsedFlag struct {
	placeholder string
	parse       func(string) error
}

func (f parsedFlag) Type() string          { return f.placeholder }
func (parsedFlag) String() string          { return "" }
func (f parsedFlag) Set(text string) error { return f.parse(text) }

// addCutFlags adds --max-rank, --min-value and --top to command. total names the set that a
// percentage refers to.
func addCutFlags(command *cobra.Command, cut *network.Cut, total string) {
	command.Flags().Var(parsedFlag{"K", func(text string) (err error) {
		if cut.MaxRank, err = strconv.ParseFloat(text, 64); err != nil || !(cut.MaxRank >= 1 && cut.MaxRank <= math.MaxInt32) {
			return errors.New("expected a rank of at least 1")
		}
		return nil
	}}, "max-rank", "keep edges with HRR or MR up to K")
	command.Flags().Var(parsedFlag{"X", func(text string) error {
		value, err := strconv.ParseFloat(text, 32)
		if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			return errors.New("expected a number")
		}
		value, _ = strconv.ParseFloat(text, 64)
		cut.MinValue = &value
		return nil
	}}, "min-value", "keep edges with a value of at least X")
	command.Flags().Var(parsedFlag{"N", func(text string) (err error) {
		cut.Top, err = netfile.ParseAmount(text)
		return err
	}}, "top", "then keep the best N: 1000000, 10M, or 5% of "+total)
}

// addOverlapFlag adds --min-overlap to a command that correlates genes.
func addOverlapFlag(command *cobra.Command, overlap *float64) {
	command.Flags().Var(parsedFlag{"N", func(text string) (err error) {
		number, percent := strings.CutSuffix(text, "%")
		*overlap, err = strconv.ParseFloat(number, 64)
		switch {
		case err != nil || percent && *overlap > 100 || !percent && *overlap == 1:
			return errors.New("expected a sample count of at least 2, or a percentage such as 50%")
		case *overlap == 0:
			*overlap = 2 // Correlation requires two samples.
		case percent:
			*overlap /= 100
		}
		return nil
	}}, "min-overlap", "where values are missing, require N shared samples, or a percentage such as 80% (default: half)")
}

// addViewFlags adds the cut flags to a command that reads a network, and returns the function
// that opens a network with that cut.
func (a *app) addViewFlags(command *cobra.Command) (open func(path string) (*query.View, error)) {
	var cut network.Cut
	addCutFlags(command, &cut, "the stored edges")
	return func(path string) (*query.View, error) {
		view, err := query.Open(command.Context(), path, cut, a.limits.Threads)
		if err != nil {
			return nil, err
		}
		inspect.LogLimitations(view, a.listener())
		a.labelSources.addNetwork(view)
		return view, nil
	}
}

// inputAnnotation is the pflag annotation of a flag whose value is the path of an input.
const inputAnnotation = "corank.input"

// markInputs declares that the flags called names hold input paths, which no output may replace.
func markInputs(command *cobra.Command, names ...string) {
	for _, name := range names {
		if err := command.Flags().SetAnnotation(name, inputAnnotation, []string{"true"}); err != nil {
			panic(err)
		}
	}
}

// protectInputs returns an error if --output would replace the input of another flag.
func protectInputs(command *cobra.Command) error {
	return getFlagTarget(command).CheckInputs()
}

// getFlagTarget returns the output and the inputs that the flags of command name. An input is
// a flag that markInputs has declared.
func getFlagTarget(command *cobra.Command) (target disk.Target) {
	command.Flags().Visit(func(flag *pflag.Flag) {
		switch {
		case flag.Name == "output" && flag.Value.String() != "-":
			target.Path = flag.Value.String()
		case flag.Annotations[inputAnnotation] == nil:
		default:
			target.Inputs = append(target.Inputs, listFlagValues(flag)...)
		}
	})
	return target
}

// isNetwork reports whether path is a directory, as a network is and a matrix is not.
func isNetwork(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// requireArgs accepts from minCount to maxCount positional arguments. A negative maxCount sets no
// upper limit.
func requireArgs(minCount, maxCount int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < minCount || maxCount >= 0 && len(args) > maxCount {
			return errors.New("expected: corank " + command.Use)
		}
		return nil
	}
}
