package cli

import (
	"regexp"
	"slices"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// visitCommands calls visit for command and for each of its descendants.
func visitCommands(command *cobra.Command, visit func(*cobra.Command)) {
	visit(command)
	for _, child := range command.Commands() {
		visitCommands(child, visit)
	}
}

func TestPathFlagsAreDeclared(t *testing.T) {
	pathPlaceholder := regexp.MustCompile(`FILE|NET|MATRIX|DIR|PATH|FASTA|LAKE`)
	// These flags name outputs or scratch space. Every other path is an input.
	outputFlags := []string{"output", "tmp-dir", "cluster tree", "ensemble initial", "normalize report", "simulate truth"}
	inputCount := 0
	visitCommands(new(app).newRootCommand(), func(command *cobra.Command) {
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			placeholder, _ := pflag.UnquoteUsage(flag)
			isInput := flag.Annotations[inputAnnotation] != nil
			if isInput {
				inputCount++
			}
			isOutput := slices.Contains(outputFlags, flag.Name) || slices.Contains(outputFlags, command.Name()+" "+flag.Name)
			if pathPlaceholder.MatchString(placeholder) && isInput == isOutput {
				t.Errorf("%s --%s %s must be either declared with markInputs or listed in outputFlags",
					command.CommandPath(), flag.Name, placeholder)
			}
		})
	})
	if inputCount == 0 {
		t.Error("found no input flag")
	}
}

func TestGetFlagTargetIgnoresPlaceholders(t *testing.T) {
	command := new(cobra.Command)
	command.Flags().String("output", "", "write `FILE`")
	command.Flags().String("undeclared", "", "mention a `FILE`")
	command.Flags().StringArray("declared", nil, "read `X`")
	markInputs(command, "declared")
	if err := command.ParseFlags([]string{"--output=o", "--undeclared=u", "--declared=a", "--declared=b"}); err != nil {
		t.Fatal(err)
	}
	if target := getFlagTarget(command); target.Path != "o" || !slices.Equal(target.Inputs, []string{"a", "b"}) {
		t.Errorf("got the output %q and the inputs %q, expected o and [a b]", target.Path, target.Inputs)
	}
}
