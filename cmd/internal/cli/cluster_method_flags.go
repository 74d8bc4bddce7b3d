package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/graph"
	"github.com/spf13/cobra"
)

// methodFlags holds --method and one flag for each parameter of the registered clustering methods.
type methodFlags struct {
	*app
	methods    []clustering.Method
	methodName string
	// values holds the parameters that were set, by name. geneListPaths holds those that name a file.
	values        map[string]any
	geneListPaths map[string]string
}

// getFlagName returns the name of the flag for the library option or parameter called field.
func getFlagName(field string) string { return strings.TrimPrefix(formatFlag(nil, field, ""), "--") }

// addMethodFlags adds to command --method, which selects one of methods, and their parameters.
func (a *app) addMethodFlags(command *cobra.Command, methods []clustering.Method) *methodFlags {
	f := &methodFlags{app: a, methods: methods, values: map[string]any{}, geneListPaths: map[string]string{}}
	var names []string
	for _, method := range methods {
		names = append(names, method.Name)
		for _, parameter := range method.Parameters {
			if command.Flags().Lookup(getFlagName(parameter.Name)) == nil {
				f.addParameterFlag(command, parameter)
			}
		}
	}
	command.Flags().StringVar(&f.methodName, "method", names[0], "cluster by this `METHOD`: "+strings.Join(names, ", "))
	return f
}

func (f *methodFlags) addParameterFlag(command *cobra.Command, parameter clustering.Parameter) {
	name := getFlagName(parameter.Name)
	value := parsedFlag{parameter.Placeholder, func(text string) error { return f.parseParameter(parameter, text) }}
	_, isBool := parameter.Default.(bool)
	if isBool {
		value.placeholder = "bool"
	}
	flag := command.Flags().VarPF(value, name, "", f.describeParameter(parameter.Name))
	if isBool {
		flag.NoOptDefVal = "true"
	}
	if parameter.IsGeneList {
		markInputs(command, name)
	}
}

// describeParameter returns the help of the parameter called name, with the methods that each description applies to.
func (f *methodFlags) describeParameter(name string) string {
	var descriptions []string
	methodsByDescription := map[string][]string{}
	for _, method := range f.methods {
		for _, parameter := range method.Parameters {
			if parameter.Name != name {
				continue
			}
			description := parameter.Usage
			if parameter.Choices != nil {
				description += " [" + strings.Join(parameter.Choices, "|") + "]"
			}
			if !parameter.IsOptional {
				description += fmt.Sprintf(" (default %v)", parameter.Default)
			}
			if methodsByDescription[description] == nil {
				descriptions = append(descriptions, description)
			}
			methodsByDescription[description] = append(methodsByDescription[description], method.Name)
		}
	}
	for i, description := range descriptions {
		descriptions[i] = strings.Join(methodsByDescription[description], ", ") + ": " + description
	}
	return strings.Join(descriptions, "; ")
}

// parseParameter stores text as a value of the type of parameter.
func (f *methodFlags) parseParameter(parameter clustering.Parameter, text string) (err error) {
	var value any = text
	expected := ""
	switch parameter.Default.(type) {
	case int:
		value, err = strconv.Atoi(text)
		expected = "an integer"
	case float64:
		value, err = strconv.ParseFloat(text, 64)
		expected = "a number"
	case bool:
		value, err = strconv.ParseBool(text)
		expected = "true or false"
	case []string:
		previous, _ := f.values[parameter.Name].([]string)
		value = append(previous, strings.Split(text, ",")...)
	}
	if err != nil {
		return errors.New("expected " + expected)
	}
	f.values[parameter.Name] = value
	if parameter.IsGeneList {
		f.geneListPaths[parameter.Name] = text
	}
	return nil
}

// listInputPaths returns the files that parameters name.
func (f *methodFlags) listInputPaths() []string { return slices.Sorted(maps.Values(f.geneListPaths)) }

// readOptions checks the flags, reads the gene lists, and returns the options of the selected method.
func (f *methodFlags) readOptions(ctx context.Context) (clustering.Options, error) {
	options := clustering.Options{Method: f.methodName, Parameters: f.values, Seed: f.seed, Limits: f.limits,
		Listener: f.listener()}
	if err := options.Check(); err != nil {
		return options, asUsageError(err)
	}
	for name, path := range f.geneListPaths {
		list, err := query.ReadGenes(ctx, path)
		if err != nil {
			return options, err
		}
		options.Parameters[name] = list.IDs()
	}
	return options, nil
}

// addWeightsFlag adds --weights to a command that has no --method.
func addWeightsFlag(command *cobra.Command, weighting *clustering.Weighting) {
	command.Flags().Var(parsedFlag{"KIND", func(text string) error {
		*weighting = clustering.Weighting(text)
		if err := (clustering.Options{Parameters: map[string]any{"Weights": text}}).Check(); err != nil {
			return errors.New("expected auto, steps, score, value or none")
		}
		return nil
	}}, "weights", "derive edge weights from steps of rank, score, value, or none (default: steps if ranked, or else score)")
}

// loadTraversalGraph loads view under the default cut for traversal, which it logs.
func (a *app) loadTraversalGraph(ctx context.Context, view *query.View, weights graph.Weights) (*graph.Graph, error) {
	view, err := view.ForTraversal(ctx, a.listener())
	if err != nil {
		return nil, err
	}
	return workgraph.LoadWithin(ctx, view, weights, workgraph.Work{PerEdge: 4}, a.limits)
}
