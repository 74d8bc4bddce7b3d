package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

var (
	listedCommand = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) +[A-Z]`)
	sharedFlags   = regexp.MustCompile(`(?s)\n+Global Flags:.*| +-h, --help [^\n]*\n`)
)

// appendHelp appends the help of a command and of those under it.
func appendHelp(t *testing.T, page *strings.Builder, command string) {
	help := mustRun(t, ".", command+" --help")
	fmt.Fprintf(page, "\n## %s\n\n```text\n%s\n```\n", command, strings.TrimSpace(sharedFlags.ReplaceAllString(help, "")))
	if !strings.Contains(help, command+" [command]") {
		return
	}
	_, listing, _ := strings.Cut(help, "\nUsage:")
	for _, match := range listedCommand.FindAllStringSubmatch(listing, -1) {
		if match[1] != "help" && match[1] != "completion" {
			appendHelp(t, page, command+" "+match[1])
		}
	}
}

func TestCommandReference(t *testing.T) {
	const path = "../../docs/commands.md"
	var page strings.Builder
	page.WriteString("# Command reference\n\nThis is every command's `--help`. `go test ./cmd/corank -run Reference -update` writes it.\n")
	appendHelp(t, &page, "corank")
	if *update {
		if err := os.WriteFile(path, []byte(page.String()), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := os.ReadFile(path); err != nil || string(stored) != page.String() {
		t.Errorf("%s is out of date; run this test with -update", path)
	}
}
