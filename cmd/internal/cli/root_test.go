package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/corank/corank/internal/parallel"
)

func TestReportErrorPrintsStackOnlyForDebugging(t *testing.T) {
	err := fmt.Errorf("a.net: %w", parallel.For(t.Context(), 2, 2, func(_, i int) error {
		return make([]error, 1)[i]
	}))
	for value, expectStack := range map[string]bool{"": false, "1": true} {
		t.Setenv(debugVariable, value)
		var stderr strings.Builder
		status := new(app).reportError(&stderr, nil, err)
		message, stack, _ := strings.Cut(stderr.String(), "\n")
		if status != exitFailure || !strings.HasPrefix(message, "corank: a.net: internal error: ") {
			t.Errorf("%s=%q: got status %d and message %q", debugVariable, value, status, message)
		}
		if expectStack && !strings.Contains(stack, "root_test.go") || !expectStack && stack != "" {
			t.Errorf("%s=%q: unexpected text after the message: %q", debugVariable, value, stack)
		}
	}
}

func TestFormatFlag(t *testing.T) {
	root := new(app).newRootCommand()
	if err := root.ParseFlags(nil); err != nil {
		t.Fatal(err)
	}
	for field, expected := range map[string]string{
		"MaxRank": "--max-rank 3", "PValues": "--p-values 3", "IDColumn": "--id-column 3", "TempDir": "--tmp-dir 3",
	} {
		if actual := formatFlag(root, field, "3"); actual != expected {
			t.Errorf("formatFlag(%q) = %q, expected %q", field, actual, expected)
		}
	}
}
