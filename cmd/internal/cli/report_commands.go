package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/corank/corank/cmd/internal/shell"
	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// formatRebuildCommand returns the command that builds the network with description d, at path, from the matrix
// at matrixPath. It returns "" if d does not determine one: for a derived or joint network, or a build that read further files.
func formatRebuildCommand(d network.Description, matrixPath, path string) string {
	if d.Origin != netfile.Built || d.Input == nil || d.Input.Joint != nil {
		return ""
	}
	recipe, isRepeatable := preprocess.Recipe{}.Replay(d.Input.Steps)
	if _, err := engine.OptionsOf(d); err != nil || !isRepeatable {
		return ""
	}
	words := []string{"corank", "build", matrixPath, "--normalize", strings.Join(recipe.Steps, ",")}
	for _, key := range slices.Sorted(maps.Keys(d.Parameters)) {
		value := fmt.Sprint(d.Parameters[key])
		if number, isNumber := d.Parameters[key].(float64); isNumber {
			value = strconv.FormatFloat(number, 'f', -1, 64)
		}
		words = append(words, "--"+strings.ReplaceAll(key, "_", "-")+"="+value)
	}
	if d.Scoring.Absolute {
		words = append(words, "--absolute")
	}
	if d.Cut.MaxRank > 0 {
		words = append(words, fmt.Sprint("--max-rank=", d.Cut.MaxRank))
	}
	if d.Cut.MinValue != nil {
		words = append(words, fmt.Sprint("--min-value=", *d.Cut.MinValue))
	}
	if d.Cut.Top != "" {
		words = append(words, "--top="+string(d.Cut.Top))
	}
	return shell.Join(append(words, "-o", path)...)
}

// recordFlags makes the flags of command append each setting to *words, as the user wrote it.
func recordFlags(command *cobra.Command, words *[]string) {
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if parsed, isParsed := flag.Value.(parsedFlag); isParsed { // Such a flag does not retain its text.
			flag.Value = parsedFlag{parsed.Type(), func(text string) error {
				*words = append(*words, "--"+flag.Name+"="+text)
				return parsed.Set(text)
			}}
		}
	})
}

// formatReportCommand returns the command that repeats the report on path, without the flags
// that cannot change its content. recordedWords is the result of recordFlags.
func formatReportCommand(command *cobra.Command, path string, seed uint64, recordedWords []string) string {
	words := []string{"corank", "report", path}
	command.Flags().Visit(func(flag *pflag.Flag) {
		_, isRecorded := flag.Value.(parsedFlag)
		isGlobal := command.InheritedFlags().Lookup(flag.Name) != nil
		if isRecorded || flag.Name == "output" || isGlobal {
			return
		}
		value := flag.Value.String()
		if flag.Value.Type() == "stringSlice" {
			value = value[1 : len(value)-1] // Between brackets, it is the CSV that the flag takes.
		}
		words = append(words, "--"+flag.Name+"="+value)
	})
	return shell.Join(slices.Concat(words, recordedWords, []string{fmt.Sprint("--seed=", seed), "-o", "report.html"})...)
}
