package conformance

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/internal/testutil"
)

// checkoutRoot is the module's directory, for tests that change the working directory.
var checkoutRoot = testutil.Must(filepath.Abs("../.."))

// installCorank builds corank into a directory that it puts on PATH, and moves to an empty directory.
func installCorank(t *testing.T) {
	directory := t.TempDir()
	fixture.Run(t, "go", "build", "-o", directory, filepath.Join(checkoutRoot, "cmd/corank"))
	t.Setenv("PATH", directory+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Chdir(t.TempDir())
}

// runCorank runs corank with the space-separated arguments of each of lines, and returns the last output.
func runCorank(t *testing.T, lines ...string) (stdout string) {
	t.Helper()
	for _, line := range lines {
		stdout = fixture.Run(t, "corank", strings.Fields(line)...)
	}
	return stdout
}

var codeBlockPattern = regexp.MustCompile("(?ms)^```\\w+\n(.*?)^```$")

// readCodeBlock returns the only fenced code block that contains marker in the file page under docs.
func readCodeBlock(t *testing.T, page, marker string) string {
	t.Helper()
	var blocks []string
	text := testutil.Must(os.ReadFile(filepath.Join(checkoutRoot, "docs", page)))
	for _, match := range codeBlockPattern.FindAllStringSubmatch(string(text), -1) {
		if strings.Contains(match[1], marker) {
			blocks = append(blocks, match[1])
		}
	}
	if len(blocks) != 1 {
		t.Fatalf("%d code blocks of %s contain %q, expected 1", len(blocks), page, marker)
	}
	return blocks[0]
}

// runPython runs source, which imports modules, and returns its output.
func runPython(t *testing.T, source string, modules ...string) string {
	t.Helper()
	const check = "import sys, importlib.util as u; sys.exit(not all(map(u.find_spec, sys.argv[1:])))"
	fixture.RequireSuccess(t, "python3", append([]string{"-c", check}, modules...)...)
	return fixture.Run(t, "python3", "-c", source)
}

// runR runs source, which loads packages, with CORANK_RSCRIPT or else Rscript, and returns its output.
func runR(t *testing.T, source string, packages ...string) string {
	t.Helper()
	const check = "quit(status = length(setdiff(commandArgs(TRUE), dir(.libPaths()))))"
	rscript := cmp.Or(os.Getenv("CORANK_RSCRIPT"), "Rscript")
	fixture.RequireSuccess(t, rscript, append([]string{"--default-packages=base", "-e", check}, packages...)...)
	return fixture.Run(t, rscript, testutil.WriteFile(t, "test.R", source))
}

// checkWords checks that the output actual has the words of expected, with any white space between them.
func checkWords(t *testing.T, subject, actual, expected string) {
	t.Helper()
	actual = strings.Join(strings.Fields(actual), " ")
	if expected = strings.Join(strings.Fields(expected), " "); actual != expected {
		t.Errorf("%s gave\n%.2000s\nexpected\n%.2000s", subject, actual, expected)
	}
}
