package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/corank/corank/internal/testutil"
)

var (
	fencedBlockPattern = regexp.MustCompile("(?ms)^```.*?^```$")
	// linkPattern captures the path and the anchor of a Markdown link that has no URL scheme.
	linkPattern    = regexp.MustCompile(`\]\(([^()\s:#]*)(?:#([^()\s]*))?\)`)
	headingPattern = regexp.MustCompile(`(?m)^#+ +(.+)$`)
	// anchorExcludedPattern matches the characters of a heading that GitHub omits from its anchor.
	anchorExcludedPattern = regexp.MustCompile(`[^\pL\pN _-]`)
	pageMentionPattern    = regexp.MustCompile(`docs/[\w/-]+\.md`)
)

// readProse returns the Markdown file called name, without its fenced code blocks.
func readProse(root fs.FS, name string) string {
	return fencedBlockPattern.ReplaceAllString(string(testutil.Must(fs.ReadFile(root, name))), "")
}

func hasAnchor(prose, anchor string) bool {
	for _, match := range headingPattern.FindAllStringSubmatch(prose, -1) {
		if strings.ReplaceAll(anchorExcludedPattern.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}

// TestDocumentationLinks checks that every relative link has its file and heading, and that another page links to each page.
func TestDocumentationLinks(t *testing.T) {
	root := os.DirFS(moduleRoot)
	var pages []string
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		pages = append(pages, testutil.Must(fs.Glob(root, pattern))...)
	}
	isLinked := map[string]bool{"README.md": true}
	for _, page := range pages {
		for _, match := range linkPattern.FindAllStringSubmatch(readProse(root, page), -1) {
			target := page
			if match[1] != "" {
				target = path.Join(path.Dir(page), match[1])
				isLinked[target] = isLinked[target] || target != page
			}
			if _, err := fs.Stat(root, target); err != nil {
				t.Errorf("%s links to %s: %v", page, match[1], err)
			} else if anchor := match[2]; anchor != "" && !hasAnchor(readProse(root, target), anchor) {
				t.Errorf("%s links to #%s, which is no heading of %s", page, anchor, target)
			}
		}
	}
	for _, page := range pages {
		if strings.HasPrefix(page, "docs/") && !isLinked[page] {
			t.Errorf("no other page links to %s", page)
		}
	}
}

// TestSourceMentionsExistingPages checks the pages that comments and help texts refer to.
func TestSourceMentionsExistingPages(t *testing.T) {
	root := os.DirFS(moduleRoot)
	for name := range parseSources(t) {
		for _, page := range pageMentionPattern.FindAllString(string(testutil.Must(fs.ReadFile(root, name))), -1) {
			if _, err := fs.Stat(root, page); err != nil {
				t.Errorf("%s refers to %s: %v", name, page, err)
			}
		}
	}
}
