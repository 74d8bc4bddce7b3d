// Package obofile writes an ontology as OBO text, which annotation.ReadOntology reads.
package obofile

import (
	"bufio"
	"fmt"
	"io"

	"github.com/corank/corank/format/annotation"
)

// Write writes each term's ID, name, namespace and parents to out, with every
// parent as is_a. Names are not escaped, so they must not contain OBO syntax.
func Write(o *annotation.Ontology, out io.Writer) error {
	buffered := bufio.NewWriter(out) // Flush returns the first error.
	_, _ = buffered.WriteString("format-version: 1.2\n")
	for _, term := range o.Terms {
		_, _ = fmt.Fprintf(buffered, "\n[Term]\nid: %s\nname: %s\nnamespace: %s\n", term.ID, term.Name, term.Namespace)
		for _, parent := range term.Parents {
			_, _ = fmt.Fprintf(buffered, "is_a: %s\n", o.Terms[parent].ID)
		}
	}
	return buffered.Flush()
}
