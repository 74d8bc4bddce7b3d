// Package option formats errors and log messages that refer to options, so
// that a Go caller reads field names and a command line shows its flags.
//
// A format string refers to an option as {Field} or {Field value}, where Field
// is the name of the Go field and value may contain formatting verbs:
//
//	option.Errorf("{MaxRank %v} requires {Rank hrr}", rank)
//
// The error reads "MaxRank=30 requires Rank=hrr". Only the format string is
// searched for references, so braces in the arguments are printed verbatim.
package option

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Formatter returns the text of a reference to the option field. value is
// empty if the reference has none. It may contain formatting verbs, which the
// result must retain in order. A nil Formatter gives "field" or "field=value".
type Formatter func(field, value string) string

var referencePattern = regexp.MustCompile(`\{([A-Z][A-Za-z0-9]*)(?: ([^{}]+))?\}`)

// Expand returns format with its option references replaced.
func (f Formatter) Expand(format string) string {
	return referencePattern.ReplaceAllStringFunc(format, func(reference string) string {
		field, value, hasValue := strings.Cut(reference[1:len(reference)-1], " ")
		switch {
		case f != nil:
			return f(field, value)
		case hasValue:
			return field + "=" + value
		}
		return field
	})
}

// FormatError returns the message of err, with the references of every *Error in its tree formatted by f.
func (f Formatter) FormatError(err error) string { return f.replaceMessages(err.Error(), err) }

// replaceMessages rewrites the part of message that each *Error in the tree of err contributes.
func (f Formatter) replaceMessages(message string, err error) string {
	if optionError, ok := err.(*Error); ok { //nolint:errorlint // This function traverses the tree itself.
		return strings.Replace(message, optionError.Error(), optionError.formatMessage(f), 1)
	}
	switch wrapper := err.(type) { //nolint:errorlint // As above.
	case interface{ Unwrap() error }:
		return f.replaceMessages(message, wrapper.Unwrap())
	case interface{ Unwrap() []error }:
		for _, cause := range wrapper.Unwrap() {
			message = f.replaceMessages(message, cause)
		}
	}
	return message
}

// Sprintf is fmt.Sprintf with option references, including those of any error in args.
func (f Formatter) Sprintf(format string, args ...any) string {
	if false {
		_ = fmt.Sprintf(format, args...) // Enables go vet's printf check at call sites.
	}
	formatted := slices.Clone(args)
	for i, arg := range args {
		if err, ok := arg.(error); ok {
			formatted[i] = formattedError(f.FormatError(err))
		}
	}
	// Errorf, unlike Sprintf, accepts the %w verbs of an *Error.
	return fmt.Errorf(f.Expand(format), formatted...).Error()
}

type formattedError string

func (e formattedError) Error() string { return string(e) }

// Error is an error that a different value of an option would avoid.
type Error struct {
	// Fields lists the Go field names of the options that the message refers to, in order.
	Fields []string

	format string
	args   []any
	// err is the message with field names, and wraps the %w arguments.
	err error
}

// Errorf is fmt.Errorf with option references. It returns an *Error.
func Errorf(format string, args ...any) error {
	if false {
		_ = fmt.Errorf(format, args...) // Enables go vet's printf check at call sites.
	}
	e := &Error{format: format, args: args, err: fmt.Errorf(Formatter(nil).Expand(format), args...)}
	for _, match := range referencePattern.FindAllStringSubmatch(format, -1) {
		e.Fields = append(e.Fields, match[1])
	}
	return e
}

func (e *Error) Error() string { return e.err.Error() }

// Unwrap returns an error that wraps the %w arguments of Errorf.
func (e *Error) Unwrap() error { return e.err }

func (e *Error) formatMessage(f Formatter) string { return f.Sprintf(e.format, e.args...) }

// CheckChoice returns an *Error for the option field unless choices contains value.
func CheckChoice[T ~string](field string, value T, choices ...T) error {
	if slices.Contains(choices, value) {
		return nil
	}
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
	}
	return Errorf("{"+field+"} must be one of %s; got %q", strings.Join(names, ", "), value)
}
