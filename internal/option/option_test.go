package option_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/internal/option"
)

func formatFlag(field, value string) string {
	return strings.TrimSpace("--" + strings.ToLower(field) + " " + value)
}

func TestFormatError(t *testing.T) {
	inner := option.Errorf("%w: {Top %d} exceeds %q", io.EOF, 5, "{Top}")
	outer := option.Errorf("%w; set {Force}", fmt.Errorf("a.net: %w", inner))
	err := errors.Join(errors.New("first"), fmt.Errorf("build: %w", outer))

	if expected := "first\nbuild: a.net: EOF: Top=5 exceeds \"{Top}\"; set Force"; err.Error() != expected {
		t.Errorf("Error() = %q, expected %q", err, expected)
	}
	expected := "first\nbuild: a.net: EOF: --top 5 exceeds \"{Top}\"; set --force"
	if actual := option.Formatter(formatFlag).FormatError(err); actual != expected {
		t.Errorf("FormatError() = %q, expected %q", actual, expected)
	}
	if !errors.Is(err, io.EOF) {
		t.Error("the %w argument is not in the error tree")
	}
	if optionError, ok := errors.AsType[*option.Error](err); !ok || !slices.Equal(optionError.Fields, []string{"Force"}) {
		t.Errorf("AsType() = %#v, expected Fields [Force]", optionError)
	}
}

func TestCheckChoice(t *testing.T) {
	if err := option.CheckChoice("Rank", "mr", "hrr", "mr"); err != nil {
		t.Error(err)
	}
	err := option.CheckChoice("Rank", "x", "hrr", "mr")
	if expected := `Rank must be one of hrr, mr; got "x"`; err == nil || err.Error() != expected {
		t.Errorf("got %v, expected %s", err, expected)
	}
}
