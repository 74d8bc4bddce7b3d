package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/option"
	"github.com/spf13/cobra"
)

// addRankFlags adds the flags that select a measure and a rank.
func addRankFlags(command *cobra.Command, options *engine.Options) {
	var onDemand, buildOnly []string
	for _, measure := range engine.ListMeasures() {
		if measure.IsDotProduct {
			onDemand = append(onDemand, string(measure.Name))
		} else {
			buildOnly = append(buildOnly, string(measure.Name))
		}
	}
	flags := command.Flags()
	flags.StringVar((*string)(&options.Measure), "measure", string(engine.Pearson),
		"compare genes by this `MEASURE`: "+strings.Join(onDemand, ", ")+"; in a build also "+strings.Join(buildOnly, ", "))
	flags.StringVar((*string)(&options.Rank), "rank", "",
		"order pairs by this `SCORE`: hrr (the larger rank; the default), mr (their geometric mean), none (the value), or in a build clr")
	flags.StringVar((*string)(&options.Ties), "ties", string(engine.TiesMax), "give tied neighbours this `RANK`: max or min")
	flags.BoolVar(&options.Absolute, "absolute", false, "rank, order and cut by magnitude, so that negative correlations count")
	addOverlapFlag(command, &options.MinOverlap)
}

func listMeasureNames() (names []string) {
	for _, measure := range engine.ListMeasures() {
		names = append(names, string(measure.Name))
	}
	return names
}

// formatMeasureHelp returns a line of help for each measure.
func formatMeasureHelp() string {
	var help strings.Builder
	for _, measure := range engine.ListMeasures() {
		fmt.Fprintf(&help, "\n  %-10s %s", measure.Name, measure.Help)
	}
	return help.String()
}

func getParameterFlagName(parameter engine.Parameter) string {
	return strings.ReplaceAll(parameter.Key, "_", "-")
}

// addParameterFlag adds the flag of parameter, with helpPrefix before its help.
// A file is only named here, and is read by resolveParameters.
func addParameterFlag(command *cobra.Command, options *engine.Options, parameter engine.Parameter, helpPrefix string) {
	name := getParameterFlagName(parameter)
	if parameter.IsFile {
		command.Flags().String(
			name,
			"",
			helpPrefix+strings.Replace(parameter.Help, parameter.Placeholder, "`"+parameter.Placeholder+"`", 1),
		)
		markInputs(command, name)
		return
	}
	value := parsedFlag{
		cmp.Or(parameter.Placeholder, "bool"),
		func(text string) error { return parameter.Set(command.Context(), options, text) },
	}
	flag := command.Flags().VarPF(value, name, "", helpPrefix+parameter.Help)
	if parameter.Placeholder == "" {
		flag.NoOptDefVal = "true"
	}
}

// resolveParameters completes options after parsing: it reads the files of parameters, and sets the omitted ones.
func resolveParameters(command *cobra.Command, options *engine.Options, parameters []engine.Parameter) error {
	for _, parameter := range parameters {
		flag := command.Flags().Lookup(getParameterFlagName(parameter))
		switch {
		case parameter.IsFile && flag.Value.String() != "":
			if err := parameter.Set(command.Context(), options, flag.Value.String()); err != nil {
				return err
			}
		case !flag.Changed && parameter.SetOmitted != nil:
			parameter.SetOmitted(options)
		}
	}
	return nil
}

// addMeasureFlags adds a flag for each parameter of each measure. Call resolve after parsing.
func (a *app) addMeasureFlags(command *cobra.Command, options *engine.Options) (resolve func() error) {
	var parameters []engine.Parameter
	measuresByKey := map[string][]string{}
	for _, measure := range engine.ListMeasures() {
		for _, parameter := range measure.Parameters {
			if measuresByKey[parameter.Key] == nil {
				parameters = append(parameters, parameter)
			}
			measuresByKey[parameter.Key] = append(measuresByKey[parameter.Key], string(measure.Name))
		}
	}
	for _, parameter := range parameters {
		addParameterFlag(command, options, parameter, "in "+strings.Join(measuresByKey[parameter.Key], " and ")+", ")
	}
	flags := command.Flags()
	probeMapPath := flags.String("probe-map", "",
		"treat the rows as probes, whose genes are in `FILE`; two genes get the largest correlation of their probes")
	markInputs(command, "probe-map")
	bindField(flags, "probe-map", "Probes")
	flags.BoolVar(&options.PValues, "p-values", false, "add each correlation's p_value, and its fdr among all pairs")
	return func() (err error) {
		// Options.Check cannot detect a flag that sets a zero value, as --power auto does.
		for _, parameter := range parameters {
			names := measuresByKey[parameter.Key]
			if flags.Changed(getParameterFlagName(parameter)) && !slices.Contains(names, string(options.Measure)) {
				return asUsageError(option.Errorf("{"+parameter.Field+"} requires {Measure %s}", strings.Join(names, " or ")))
			}
		}
		options.Seed = a.seed
		err = resolveParameters(command, options, options.Measure.Info().Parameters)
		if err == nil && *probeMapPath != "" {
			options.Probes, err = annotation.ReadSheet(command.Context(), *probeMapPath)
			getLabelFlags(command).probes = options.Probes
		}
		return err
	}
}
