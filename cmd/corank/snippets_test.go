package main

import (
	"encoding/json/v2"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/internal/testutil"
)

var (
	snippetPattern = regexp.MustCompile("(?ms)^```go\n(.*?)^```$")
	// A snippet that is a complete file starts with a comment that gives its path.
	snippetPathPattern = regexp.MustCompile(`^// (\S+\.go)\n`)
)

// wrapSnippet returns a Go file with snippet in a function that has a context and an open
// view, and returns an error. The file imports those of importPaths that the snippet refers to.
func wrapSnippet(snippet string, index int, importPaths []string) string {
	function := fmt.Sprintf("func snippet%d(ctx context.Context, view *query.View) error {\n{\n%s}\nreturn nil\n}\n", index, snippet)
	var source strings.Builder
	source.WriteString("package snippets\nimport \"context\"\n")
	for _, importPath := range importPaths {
		if regexp.MustCompile(`[^\w.]` + path.Base(importPath) + `\.[A-Z]`).MatchString(function) {
			fmt.Fprintf(&source, "import %q\n", importPath)
		}
	}
	return source.String() + function
}

// TestDocumentationSnippets compiles every Go code block of the manual.
func TestDocumentationSnippets(t *testing.T) {
	importPaths := map[string]bool{"errors": true, "fmt": true, "log/slog": true, "os": true}
	for name := range parseSources(t) {
		if isPublic(name) {
			importPaths[path.Join(modulePath, path.Dir(name))] = true
		}
	}
	root := testutil.Must(filepath.Abs(moduleRoot))
	var pages []string
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		pages = append(pages, testutil.Must(filepath.Glob(filepath.Join(root, pattern)))...)
	}
	// The overlay adds the files to the module without writing into it.
	overlay := map[string]string{}
	for _, page := range pages {
		for _, match := range snippetPattern.FindAllStringSubmatch(string(testutil.Must(os.ReadFile(page))), -1) {
			name := fmt.Sprintf("cmd/snippets/%s%d.go", strings.TrimSuffix(filepath.Base(page), ".md"), len(overlay))
			source := wrapSnippet(match[1], len(overlay), slices.Sorted(maps.Keys(importPaths)))
			if pathMatch := snippetPathPattern.FindStringSubmatch(match[1]); pathMatch != nil {
				name = pathMatch[1]
				source = match[1]
			}
			overlay[filepath.Join(root, name)] = testutil.WriteFile(t, path.Base(name), source)
		}
	}
	if len(overlay) == 0 {
		t.Fatal("the manual has no Go snippet")
	}
	overlayJSON := testutil.Must(json.Marshal(map[string]any{"Replace": overlay}))
	build := exec.CommandContext(
		t.Context(),
		"go",
		"build",
		"-overlay",
		testutil.WriteFile(t, "overlay.json", string(overlayJSON)),
		"./cmd/snippets",
	)
	build.Dir = root
	if output, err := build.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
