package cli

import (
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// fieldAnnotation is the pflag annotation that lists the library options which a flag sets.
const fieldAnnotation = "corank.field"

// bindField declares that the flag called name sets the library option field.
// It is required only where name is not the kebab-case form of field.
func bindField(flags *pflag.FlagSet, name, field string) {
	fields := append(flags.Lookup(name).Annotations[fieldAnnotation], field)
	if err := flags.SetAnnotation(name, fieldAnnotation, fields); err != nil {
		panic(err)
	}
}

// wordBoundaryPattern matches the two letters around a word boundary in a Go
// name: "xR" in MaxRank, and "PVa" in PValues.
var wordBoundaryPattern = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z])`)

// formatFlag formats a reference to the library option field as the flag of
// command that sets it, followed by value if that is not empty.
func formatFlag(command *cobra.Command, field, value string) string {
	name := strings.ToLower(wordBoundaryPattern.ReplaceAllString(field, "${1}${3}-${2}${4}"))
	if command != nil {
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			for _, bound := range flag.Annotations[fieldAnnotation] {
				if bound == field {
					name = flag.Name
				}
			}
		})
	}
	return strings.TrimSpace("--" + name + " " + value)
}
