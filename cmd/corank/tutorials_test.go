package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/corank/corank/internal/testutil"
)

const tutorials = "../../docs/tutorials"

// findings are what each page says that the practice data will show, as patterns for its transcript.
var findings = map[string][]string{
	"pathway.md":  {`^communities\t6\t6\t6\t6$`, `^chi2(\t(0\.[89]\d*|1)){4}$`},
	"ensemble.md": {`^G00050\t\S+\tprocess of module 2\t.*\t0$`, `^positive_fold\t\d\d`},
	"ranks.md":    {`^BP\tauc_value\t0\.9`, `^BP\tauc_mr\t0\.9`},
	"clusters.md": {`^\d+\t\S+\tprocess of module \d+\t`, `>process of module \d+<`, `process of module 2"`},
	"wgcna.md": {
		`^\d+\tcondition=treated\t60\t-0\.[6-9]`,
		`^G000[0-3]\d\t\d+\tcondition=treated\t60\t-0\.[6-9]`,
		`^arrays.tsv\t1\t\d\d\t`,
		`>Strong<`,
	},
	"cells.md":      {`^platelet\t4\t\t0\t0$`, `\tprocess of module 1\t`, `\tprocess of module 2\t`, `\tprocess of module 3\t`},
	"regulators.md": {`degree_difference\tp_value\tfdr\nG00001\t`},
}

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// plainCommand needs no shell, so splitting it at spaces gives what a shell would.
	plainCommand = regexp.MustCompile(`^(corank|cd)( +[\w./,:%=-]+)+$`)
	// mention is a flag, column, metric or file that the prose names.
	mention = regexp.MustCompile("`(--[a-z-]+|[a-z][\\w./-]*)[` ]")
)

// TestTutorials follows each page as a reader would, after the commands of their index.
func TestTutorials(t *testing.T) {
	pages, err := filepath.Glob(filepath.Join(tutorials, "[a-z]*.md"))
	if err != nil || len(pages) != len(findings) {
		t.Fatalf("the pages are %v, but %d have findings: %v", pages, len(findings), err)
	}
	index := readText(t, filepath.Join(tutorials, "README.md"))
	for name, patterns := range findings {
		t.Run(name, func(t *testing.T) {
			if name == "ensemble.md" {
				testutil.SkipIfShort(t)
			}
			t.Parallel()
			page := readText(t, filepath.Join(tutorials, name))
			reader := &follower{T: t, dir: t.TempDir(), used: map[string]bool{}}
			reader.follow(index)
			if err := os.WriteFile(filepath.Join(reader.dir, "cells.h5ad"), []byte(readText(t, "testdata/cells.h5ad")), 0o666); err != nil {
				t.Fatal(err)
			}
			reader.follow(page)
			seen := reader.transcript.String() + reader.files()
			for _, pattern := range patterns {
				if !regexp.MustCompile("(?m)" + pattern).MatchString(seen) {
					t.Errorf("nothing matches %s after:\n%s", pattern, &reader.transcript)
				}
			}
			for command := range reader.used {
				seen += mustRun(t, reader.dir, "corank "+command+" --help")
			}
			for _, name := range mention.FindAllStringSubmatch(shellBlock.ReplaceAllString(page, ""), -1) {
				if !strings.Contains(seen, name[1]) {
					t.Errorf("the page names %s, which is in no output and no help of its commands", name[1])
				}
			}
		})
	}
}

// follower runs the commands of pages.
type follower struct {
	*testing.T
	dir        string
	transcript strings.Builder
	used       map[string]bool
}

func (f *follower) follow(page string) {
	for _, block := range shellBlock.FindAllStringSubmatch(page, -1) {
		for line := range strings.Lines(strings.ReplaceAll(block[1], "\\\n", "")) {
			f.transcript.WriteString(line)
			switch words := strings.Fields(line); {
			case !plainCommand.MatchString(strings.TrimSpace(line)):
				f.Fatalf("%q is not a plain command of corank", line)
			case words[0] == "cd":
				f.dir = filepath.Join(f.dir, words[1])
			case words[1] == "serve":
				f.used[words[1]] = true
				f.transcript.Write(fetchPage(f.T, f.dir, line, "api/page?view=gene&id=G00050"))
			default:
				f.used[words[1]] = true
				f.transcript.WriteString(mustRun(f.T, f.dir, line))
			}
		}
	}
}

// files returns the names of all files, and the text of the tables and drawings.
func (f *follower) files() string {
	var all strings.Builder
	err := filepath.WalkDir(f.dir, func(path string, _ os.DirEntry, err error) error {
		all.WriteString(filepath.ToSlash(path) + "\n")
		if suffix := filepath.Ext(path); suffix == ".tsv" || suffix == ".svg" {
			all.WriteString(readText(f.T, path))
		}
		return err
	})
	if err != nil {
		f.Fatal(err)
	}
	return all.String()
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
