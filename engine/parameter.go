package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/corank/corank/format/annotation"
)

// Parameter describes an option of a measure to user interfaces.
type Parameter struct {
	// Key names the parameter in a manifest, as in "keep_sign". Field names it in errors, as in "KeepSign".
	Key, Field string
	// Help describes the parameter, and refers to its value as Placeholder. That is empty for a boolean.
	Help, Placeholder string
	// IsFile reports that the text of the value is the path of an input file.
	IsFile bool
	// Set parses text, and stores the value in options. Options.Check checks its range.
	Set func(ctx context.Context, options *Options, text string) error
	// SetOmitted, unless it is nil, sets the value for a user who has not provided one.
	// Call it after every Set. It exists where the zero value means "choose from the data".
	SetOmitted func(options *Options)
}

// parameter declares a parameter of type T. The zero value of T means that it is not set.
// Measures share a parameter by listing the same pointer.
type parameter[T comparable] struct {
	// key is in snake_case. Without help, the parameter is a common option that the manifest only records.
	key, placeholder, help string
	// field returns the field of Options that holds the value. It is optional: without it, only Parameter.Set sets the value.
	field        func(options *Options) *T
	defaultValue T
	// parse converts the text of a value. It defaults to parseValue.
	parse func(text string) (T, error)
	// check returns an error if value, after defaults, is out of range.
	check      func(value T) error
	setOmitted func(options *Options)
	// omitZero leaves the zero value out of the manifest.
	omitZero bool
}

// measureParameter is a *parameter[T] of any T.
type measureParameter interface {
	describe() Parameter
	isSet(options Options) bool
	applyDefault(options *Options)
	checkValue(options Options) error
	addToManifest(options Options, parameters map[string]any)
	// restore sets the parameter to value, which is from a manifest, and reports whether that was possible without loss.
	restore(options *Options, value any) bool
}

// listParameters returns the parameters of all measures, sorted by key.
func listParameters() []measureParameter {
	var parameters []measureParameter
	for _, m := range measures {
		parameters = append(parameters, m.parameters...)
	}
	slices.SortFunc(parameters, func(a, b measureParameter) int { return strings.Compare(a.describe().Key, b.describe().Key) })
	return slices.Compact(parameters)
}

// findParameter returns the parameter with the given key, or nil.
func findParameter(key string) measureParameter {
	for _, parameter := range listParameters() {
		if parameter.describe().Key == key {
			return parameter
		}
	}
	return nil
}

func (p *parameter[T]) getValue(options Options) T {
	if p.field != nil {
		return *p.field(&options)
	}
	value, _ := options.parameterValues[p.key].(T)
	return value
}

func (p *parameter[T]) setValue(options *Options, value T) {
	if p.field != nil {
		*p.field(options) = value
		return
	}
	// Copies of options share the map, so it is replaced and never modified.
	values := map[string]any{}
	maps.Copy(values, options.parameterValues)
	values[p.key] = value
	options.parameterValues = values
}

// isFile reports whether the value is a table that is read from a file. A manifest cannot record that.
func (p *parameter[T]) isFile() bool {
	_, isSheet := any(p.defaultValue).(*annotation.Sheet)
	return isSheet
}

func (p *parameter[T]) describe() Parameter {
	var field strings.Builder
	for word := range strings.SplitSeq(p.key, "_") {
		field.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return Parameter{
		Key:         p.key,
		Field:       field.String(),
		Help:        p.help,
		Placeholder: p.placeholder,
		IsFile:      p.isFile(),
		Set:         p.setText,
		SetOmitted:  p.setOmitted,
	}
}

func (p *parameter[T]) setText(ctx context.Context, options *Options, text string) (err error) {
	var value T
	if p.parse != nil {
		value, err = p.parse(text)
	} else {
		err = parseValue(ctx, text, &value)
	}
	if err == nil {
		p.setValue(options, value)
	}
	return err
}

// parseValue parses text into the pointer target. It rejects a number that would be mistaken for an unset value.
func parseValue(ctx context.Context, text string, target any) (err error) {
	switch target := target.(type) {
	case *string:
		*target = text
	case *bool:
		*target, err = strconv.ParseBool(text)
	case *int:
		*target, err = strconv.Atoi(text)
		if err != nil || *target < 1 {
			return errors.New("expected a positive integer")
		}
	case *float64:
		*target, err = strconv.ParseFloat(text, 64)
		if err != nil || *target == 0 {
			return errors.New("expected a number other than 0")
		}
	case **float64:
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return errors.New("expected a number")
		}
		*target = &value
	case **annotation.Sheet:
		*target, err = annotation.ReadSheet(ctx, text)
	default:
		panic("a parameter of this type must declare parse")
	}
	return err
}

func (p *parameter[T]) isSet(options Options) bool {
	var zero T
	return p.getValue(options) != zero
}

func (p *parameter[T]) applyDefault(options *Options) {
	if !p.isSet(*options) {
		p.setValue(options, p.defaultValue)
	}
}

func (p *parameter[T]) checkValue(options Options) error {
	if p.check == nil {
		return nil
	}
	return p.check(p.getValue(options))
}

func (p *parameter[T]) addToManifest(options Options, parameters map[string]any) {
	if p.isFile() || p.omitZero && !p.isSet(options) {
		return
	}
	var value any = p.getValue(options)
	if pointer, isPointer := value.(*float64); isPointer {
		value = *pointer
	}
	parameters[p.key] = value
}

func (p *parameter[T]) restore(options *Options, value any) bool {
	var converted T
	if p.isFile() || convertJSON(value, &converted) != nil {
		return false
	}
	// A manifest's numbers are read as float64, which rounds integers from 2⁵³ up.
	if integer, isInteger := any(converted).(uint64); isInteger && integer >= 1<<53 {
		return false
	}
	p.setValue(options, converted)
	return true
}

// seedParameter records Options.Seed for the measures that use it.
var seedParameter = &parameter[uint64]{key: "seed", field: func(o *Options) *uint64 { return &o.Seed }}
