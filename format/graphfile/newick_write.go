package graphfile

import (
	"bufio"
	"io"
	"strconv"
	"strings"
)

// TreeNode is a leaf or an internal node of a Tree.
type TreeNode struct {
	Name string
	// Length is the length of the branch to the node's parent.
	Length float64
	// Children are indexes in the Tree. A leaf has none.
	Children []int32
}

// Tree lists each node after its children, so the last node is the root.
type Tree []TreeNode

// newickDelimiters are the characters that end an unquoted name.
const newickDelimiters = "()[]':;, \t\r\n"

// WriteNewick writes tree, which must have a node, to out on one line.
func WriteNewick(out io.Writer, tree Tree) error {
	buffered := bufio.NewWriter(out)
	write := func(text string) { _, _ = buffered.WriteString(text) } // Flush returns the first error.

	// The traversal uses an explicit stack, because a dendrogram can be as deep as it has leaves.
	type frame struct {
		node      *TreeNode
		nextChild int
	}
	stack := []frame{{node: &tree[len(tree)-1]}}
	for len(stack) > 0 {
		top := &stack[len(stack)-1]
		node := top.node
		if top.nextChild < len(node.Children) {
			if top.nextChild == 0 {
				write("(")
			} else {
				write(",")
			}
			child := &tree[node.Children[top.nextChild]]
			top.nextChild++
			stack = append(stack, frame{node: child})
			continue
		}
		if len(node.Children) > 0 {
			write(")")
		}
		write(quoteName(node.Name))
		stack = stack[:len(stack)-1]
		if len(stack) > 0 {
			write(":" + strconv.FormatFloat(node.Length, 'g', -1, 64))
		}
	}
	write(";\n")
	return buffered.Flush()
}

// quoteName quotes name if it contains a delimiter. An underscore alone is not
// quoted, because R's ape would retain the quotes as part of the tip label.
func quoteName(name string) string {
	if !strings.ContainsAny(name, newickDelimiters+`"`) {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", "''") + "'"
}
