package graphfile

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/corank/corank/internal/format/tablefile"
)

// maxNewickBytes is the maximum size of the decompressed text that ReadNewick accepts.
const maxNewickBytes = 256 << 20

// ReadNewick reads the single tree in the file at path, which may be compressed.
// Leaf names must be unique and not empty. Underscores are not converted to
// spaces, because gene IDs contain them.
func ReadNewick(ctx context.Context, path string) (Tree, error) {
	var text strings.Builder
	lineNumber := 1
	for line, err := range tablefile.ReadLines(ctx, path) {
		if err != nil {
			return nil, err
		}
		text.WriteString(strings.Repeat("\n", line.Number-lineNumber)) // Preserves the line numbers for errors.
		text.Write(line.Text)
		lineNumber = line.Number
		if text.Len() > maxNewickBytes {
			return nil, fmt.Errorf("%s: a tree may have at most %d MiB of text", path, maxNewickBytes>>20)
		}
	}
	return parseNewick(text.String(), path)
}

// parseNewick parses text. path names its file in errors.
func parseNewick(text, path string) (Tree, error) {
	parser := newickParser{unread: text, leafNames: map[string]bool{}}
	if err := parser.parseTree(); err != nil {
		consumed := text[:len(text)-len(parser.unread)]
		line := 1 + strings.Count(consumed, "\n")
		column := len(consumed) - strings.LastIndexByte(consumed, '\n')
		return nil, fmt.Errorf("%s: line %d, column %d: %w; give one Newick tree, such as ((a,b),c);", path, line, column, err)
	}
	return parser.tree, nil
}

type newickParser struct {
	unread    string
	tree      Tree
	leafNames map[string]bool
}

// parseTree parses the entire input without recursion.
func (p *newickParser) parseTree() error {
	var stack [][]int32  // the children parsed so far, for each unclosed parenthesis
	var children []int32 // of the next node; nil for a leaf
	for {
		for children == nil && p.consumeToken("(") {
			stack = append(stack, nil)
		}
		if err := p.parseNode(children); err != nil {
			return err
		}
		if len(stack) == 0 {
			return p.parseTerminator()
		}
		top := len(stack) - 1
		stack[top] = append(stack[top], int32(len(p.tree)-1))
		switch {
		case p.consumeToken(","):
			children = nil
		case p.consumeToken(")"):
			children = stack[top]
			stack = stack[:top]
		default:
			return errors.New("expected a comma or a closing parenthesis")
		}
	}
}

func (p *newickParser) parseTerminator() error {
	if !p.consumeToken(";") {
		return errors.New("expected the closing semicolon")
	}
	p.skipSpaceAndComments()
	if p.unread != "" {
		return errors.New("text follows the tree")
	}
	return nil
}

// parseNode parses a name and an optional branch length, and appends a node with children to the tree.
func (p *newickParser) parseNode(children []int32) error {
	name, err := p.parseName()
	if err != nil {
		return err
	}
	if children == nil {
		if name == "" {
			return errors.New("expected the name of a leaf")
		}
		if p.leafNames[name] {
			return fmt.Errorf("the leaf %.60q occurs twice", name)
		}
		p.leafNames[name] = true
	}
	node := TreeNode{Name: name, Children: children}
	if p.consumeToken(":") {
		node.Length, err = strconv.ParseFloat(p.consumeWord(), 64)
		if err != nil || math.IsNaN(node.Length) || math.IsInf(node.Length, 0) {
			return errors.New("expected a finite branch length")
		}
	}
	p.tree = append(p.tree, node)
	return nil
}

// parseName parses an unquoted name, or a quoted one in which each quote is doubled.
func (p *newickParser) parseName() (string, error) {
	if !p.consumeToken("'") {
		return p.consumeWord(), nil
	}
	var name strings.Builder
	for {
		segment, rest, isClosed := strings.Cut(p.unread, "'")
		if !isClosed {
			return "", errors.New("a quote is not closed")
		}
		name.WriteString(segment)
		var isDoubled bool
		p.unread, isDoubled = strings.CutPrefix(rest, "'")
		if !isDoubled {
			return name.String(), nil
		}
		name.WriteByte('\'')
	}
}

// consumeWord returns the text up to the next delimiter.
func (p *newickParser) consumeWord() string {
	p.skipSpaceAndComments()
	end := strings.IndexAny(p.unread, newickDelimiters)
	if end < 0 {
		end = len(p.unread)
	}
	word := p.unread[:end]
	p.unread = p.unread[end:]
	return word
}

// consumeToken advances past token, if that is next.
func (p *newickParser) consumeToken(token string) (found bool) {
	p.skipSpaceAndComments()
	p.unread, found = strings.CutPrefix(p.unread, token)
	return found
}

func (p *newickParser) skipSpaceAndComments() {
	for {
		p.unread = strings.TrimLeft(p.unread, " \t\r\n")
		if !strings.HasPrefix(p.unread, "[") {
			return
		}
		_, rest, isClosed := strings.Cut(p.unread, "]")
		if !isClosed {
			return
		}
		p.unread = rest
	}
}
