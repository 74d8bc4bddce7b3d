package graphfile

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/corank/corank/format/table"
)

const writeBufferBytes = 256 << 10

// WriteGraphML writes nodes and edges to out as an undirected graph. Every
// column other than the IDs becomes an attribute. A node's ID is also its
// attribute "name", which igraph and Cytoscape display. edges must yield at
// least one batch, which may be empty.
func WriteGraphML(out io.Writer, nodes table.Batch, edges table.Batches) error {
	writer := &graphMLWriter{out: bufio.NewWriterSize(out, writeBufferBytes), escapeCache: map[string]string{}}
	nodes = slices.Insert(slices.Clone(nodes), 1, table.Column{Name: "name", Values: nodes[0].Values})
	isFirstBatch := true
	for batch, err := range edges {
		if err != nil {
			return err
		}
		if isFirstBatch {
			isFirstBatch = false
			writer.writeStrings(xml.Header, `<graphml xmlns="http://graphml.graphdrawing.org/xmlns">`, "\n")
			writer.writeKeys("node", nodes[1:])
			writer.writeKeys("edge", batch[2:])
			writer.writeStrings(`<graph edgedefault="undirected">`, "\n")
			writer.writeElements("node", nodes, "id")
		}
		writer.writeElements("edge", batch, "source", "target")
		if writer.err != nil {
			return writer.err
		}
	}
	writer.writeStrings("</graph>\n</graphml>\n")
	return writer.out.Flush()
}

// graphMLWriter writes XML until the first error, which it retains in err.
type graphMLWriter struct {
	out         *bufio.Writer
	escapeCache map[string]string
	err         error
}

func (w *graphMLWriter) writeStrings(texts ...string) {
	for _, text := range texts {
		if w.err == nil {
			_, w.err = w.out.WriteString(text)
		}
	}
}

// escapeText returns text as XML character data. It sets w.err if XML cannot represent text.
func (w *graphMLWriter) escapeText(text string) string {
	if escaped, found := w.escapeCache[text]; found {
		return escaped
	}
	var buffer bytes.Buffer
	_ = xml.EscapeText(&buffer, []byte(text)) // A bytes.Buffer never returns an error.
	escaped := buffer.String()
	// EscapeText replaces invalid characters, which could make two IDs equal.
	const replacement = string(utf8.RuneError)
	if strings.Count(escaped, replacement) > strings.Count(text, replacement) {
		w.err = fmt.Errorf("%q has a character that XML cannot hold; rename it, or write .tsv or .parquet", text)
	}
	w.escapeCache[text] = escaped
	return escaped
}

// makeKeyIDs returns the key IDs of the attributes of element: n0, n1, ... for "node".
func makeKeyIDs(element string, attributeCount int) []string {
	keyIDs := make([]string, attributeCount)
	for i := range keyIDs {
		keyIDs[i] = element[:1] + strconv.Itoa(i)
	}
	return keyIDs
}

// writeKeys declares each column of attributes as an attribute of element.
func (w *graphMLWriter) writeKeys(element string, attributes table.Batch) {
	for i, keyID := range makeKeyIDs(element, len(attributes)) {
		dataType := "string"
		switch attributes[i].Values.(type) {
		case table.Numbers[int32]:
			dataType = "int"
		case table.Numbers[int64]:
			dataType = "long"
		case table.Numbers[float32], table.Numbers[float64]:
			dataType = "double"
		}
		w.writeStrings(`<key id="`, keyID, `" for="`, element, `" attr.name="`, w.escapeText(attributes[i].Name))
		w.writeStrings(`" attr.type="`, dataType, "\"/>\n")
	}
}

// writeElements writes one element for each row of batch. The first columns
// become the XML attributes idNames, and the others data elements.
func (w *graphMLWriter) writeElements(element string, batch table.Batch, idNames ...string) {
	attributes := batch[len(idNames):]
	var dataTags []string
	for _, keyID := range makeKeyIDs(element, len(attributes)) {
		dataTags = append(dataTags, `<data key="`+keyID+`">`)
	}
	var line []byte
	for row := 0; row < batch.RowCount() && w.err == nil; row++ {
		line = appendStrings(line[:0], "<", element)
		for i, name := range idNames {
			line = appendStrings(line, " ", name, `="`)
			line = append(w.appendValue(line, batch[i], row), '"')
		}
		line = append(line, '>')
		for i, column := range attributes {
			// A missing or empty value has no data element.
			start := len(line)
			line = w.appendValue(append(line, dataTags[i]...), column, row)
			if len(line) == start+len(dataTags[i]) {
				line = line[:start]
			} else {
				line = append(line, "</data>"...)
			}
		}
		line = appendStrings(line, "</", element, ">\n")
		if w.err == nil {
			_, w.err = w.out.Write(line)
		}
	}
}

func appendStrings(line []byte, texts ...string) []byte {
	for _, text := range texts {
		line = append(line, text...)
	}
	return line
}

// appendValue appends the value of column at row as XML character data, or nothing if it is missing.
func (w *graphMLWriter) appendValue(line []byte, column table.Column, row int) []byte {
	start := len(line)
	line = table.AppendField(line, column.Values, row)
	if slices.ContainsFunc(line[start:], mayNeedEscape) {
		text, _ := column.Cell(row).(string)
		return append(line[:start], w.escapeText(text)...)
	}
	return line
}

// mayNeedEscape reports false for the bytes of numbers and of most IDs. It is true for the quote of a TSV field.
func mayNeedEscape(c byte) bool {
	return c <= '\'' && c != ' ' || c == '<' || c == '>' || c >= utf8.RuneSelf
}
