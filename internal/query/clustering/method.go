package clustering

import (
	"context"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query/graph"
)

// Method describes a clustering method.
type Method struct {
	// Name is the value of Options.Method.
	Name string
	// Summary is one line. Help, which may be empty, describes the method's tables. It may refer to options as {Name}.
	Summary, Help string
	Citation      string
	Parameters    []Parameter
	// RequiresMatrix is true if the method reads Input.Matrix, and false if it reads Input.View.
	RequiresMatrix bool
	// BuildsTree is true if the method sets Result.Tree.
	BuildsTree bool
	// EngineFields lists the fields of Input.Engine that the method reads in addition to the normalisation.
	EngineFields []string

	// checkParameters, if not nil, checks the constraints between parameters.
	checkParameters func(options Options) error

	// A matrix method sets runMatrix. It must close input.Matrix.
	runMatrix func(ctx context.Context, input Input, options Options) (*Result, error)

	// A network method sets runGraph and estimateWork, for which maxEdges is an upper bound on the edge count.
	runGraph     func(ctx context.Context, g *graph.Graph, weights []float32, options Options) (*Result, error)
	estimateWork func(geneCount, maxEdges int64, options Options) workgraph.Work
	// autoWeighting, if not empty, replaces the weighting "auto".
	autoWeighting Weighting
	// prefersSparse is true if the method can find clusters in fewer edges when it finds none in all.
	prefersSparse bool
}

// Parameter describes an entry of Options.Parameters.
type Parameter struct {
	// Name is the key, in the style of a Go field.
	Name string
	// Usage is one line of help, which calls the value Placeholder.
	Usage, Placeholder string
	// Default is an int, float64, bool, string or []string. A value must have the same type.
	Default any
	// IsOptional is true if the parameter has no default, so that Default gives only its type.
	IsOptional bool
	// IsGeneList is true for a []string of gene IDs.
	IsGeneList bool
	// Min and Max are the inclusive range of a number. A Max of 0 is no limit.
	Min, Max float64
	// Choices lists the values of a string.
	Choices []string
}

// defaultMethod is used if Options.Method is empty.
const defaultMethod = "hcca"

var methodsByName = map[string]*Method{}

// registerMethod adds method to the registry. It is called from init functions.
func registerMethod(method Method) { methodsByName[method.Name] = &method }

// Methods returns every method: the default, then the other network methods, then the matrix methods, each by name.
func Methods() []Method {
	methods := []Method{*methodsByName[defaultMethod]}
	for _, requiresMatrix := range []bool{false, true} {
		for _, name := range slices.Sorted(maps.Keys(methodsByName)) {
			if method := methodsByName[name]; method.RequiresMatrix == requiresMatrix && name != defaultMethod {
				methods = append(methods, *method)
			}
		}
	}
	return methods
}

// Options selects a method and its parameters.
type Options struct {
	// Method is the name of one of Methods. The default is "hcca".
	Method string
	// Parameters holds values by Parameter.Name. An absent parameter has its default.
	Parameters map[string]any
	// Seed determines the choices of randomised methods.
	Seed uint64
	resource.Limits
	event.Listener
}

// getMethod returns the selected method, or nil if its name is unknown.
func (o Options) getMethod() *Method {
	if o.Method == "" {
		return methodsByName[defaultMethod]
	}
	return methodsByName[o.Method]
}

// lookupParameter returns the value of the parameter called name, or its default, and whether it was set.
func (o Options) lookupParameter[T any](name string) (value T, isSet bool) {
	if value, isSet := o.Parameters[name]; isSet {
		return value.(T), true
	}
	parameters := o.getMethod().Parameters
	index := slices.IndexFunc(parameters, func(parameter Parameter) bool { return parameter.Name == name })
	return parameters[index].Default.(T), false
}

// getParameter returns the value of the parameter called name, or its default.
func (o Options) getParameter[T any](name string) T {
	value, _ := o.lookupParameter[T](name)
	return value
}

// Check returns an error if the method is unknown, or if a parameter is unknown to it or invalid.
func (o Options) Check() error {
	method := o.getMethod()
	if method == nil {
		return option.CheckChoice("Method", o.Method, slices.Sorted(maps.Keys(methodsByName))...)
	}
	for _, name := range slices.Sorted(maps.Keys(o.Parameters)) {
		index := slices.IndexFunc(method.Parameters, func(parameter Parameter) bool { return parameter.Name == name })
		if index < 0 {
			return option.Errorf("{"+strings.ReplaceAll(name, "%", "%%")+"} does not apply to {Method %s}", method.Name)
		}
		if err := method.Parameters[index].checkValue(o.Parameters[name]); err != nil {
			return err
		}
	}
	if method.checkParameters != nil {
		return method.checkParameters(o)
	}
	return nil
}

// checkValue returns an error unless value has the type of p and is in its range.
func (p Parameter) checkValue(value any) error {
	reference := "{" + p.Name + "}"
	if reflect.TypeOf(value) != reflect.TypeOf(p.Default) {
		return option.Errorf(reference+" must have the type %T, got %T", p.Default, value)
	}
	var number float64
	switch value := value.(type) {
	case string:
		return option.CheckChoice(p.Name, value, p.Choices...)
	case int:
		number = float64(value)
	case float64:
		number = value
	default:
		return nil
	}
	if p.Max == 0 && !(number >= p.Min && number <= math.MaxInt32) {
		return option.Errorf(reference+" must be in [%v, %d], got %v", p.Min, math.MaxInt32, value)
	}
	if p.Max != 0 && !(number >= p.Min && number <= p.Max) {
		return option.Errorf(reference+" must be in [%v, %v], got %v", p.Min, p.Max, value)
	}
	return nil
}
