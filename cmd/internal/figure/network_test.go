package figure

import (
	"bytes"
	"compress/zlib"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/corank/corank/query/layout"
)

var specialNames = []string{"<script>alert(1)</script>", `"><img src=x>`, "β-Ωм ő", "水稻", "a&b (c\\"}

func renderFigure(t *testing.T, f *Figure, format Format) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := f.Write(&out, format); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// extractSVGTexts returns the text of an SVG, which must be well formed and hold only drawing.
func extractSVGTexts(t *testing.T, f *Figure) (found []string) {
	t.Helper()
	decoder := xml.NewDecoder(bytes.NewReader(renderFigure(t, f, SVG)))
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return found
		} else if err != nil {
			t.Fatal(err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			if !slices.Contains([]string{"svg", "g", "path", "text"}, token.Name.Local) {
				t.Fatalf("the SVG has an element %q", token.Name.Local)
			}
		case xml.CharData:
			found = append(found, string(token))
		}
	}
}

func newLabeledNetwork(names ...string) (n Network) {
	for i, name := range names {
		n.Nodes = append(n.Nodes, Node{
			At:        layout.Point{X: float64(i % 12 * 5), Y: float64(i / 12 * 2)},
			Label:     name,
			Prominent: i%2 == 0,
		})
	}
	return n
}

func TestSVGEscapesNames(t *testing.T) {
	found := extractSVGTexts(t, newLabeledNetwork(append([]string{"bell\a\xff"}, specialNames...)...).Figure())
	for _, expected := range append([]string{"bell\ufffd\ufffd"}, specialNames...) {
		if !slices.Contains(found, expected) {
			t.Errorf("%q is not among %q", expected, found)
		}
	}
}

func TestWriteDeterministic(t *testing.T) {
	n := newLabeledNetwork(append([]string{"🌱"}, specialNames...)...)
	n.Edges = []Edge{{A: 0, B: 1}}
	n.Outlines = []Outline{{Nodes: []int32{0, 1, 2}}}
	for format, magic := range map[Format]string{SVG: "<?xml", PNG: "\x89PNG", PDF: "%PDF"} {
		first := renderFigure(t, n.Figure(), format)
		if !bytes.HasPrefix(first, []byte(magic)) || !bytes.Equal(first, renderFigure(t, n.Figure(), format)) {
			t.Errorf("%s is wrong or differs between runs", format)
		}
	}
}

func TestFindMissingGlyphs(t *testing.T) {
	if actual := newLabeledNetwork(specialNames...).Figure().FindMissingGlyphs(); actual != "水稻" {
		t.Errorf("got %q", actual)
	}
}

func TestPDFEncodesUnicode(t *testing.T) {
	_, stream, _ := bytes.Cut(renderFigure(t, newLabeledNetwork("βΩм水").Figure(), PDF), []byte("stream\n"))
	reader, err := zlib.NewReader(bytes.NewReader(stream))
	if err != nil {
		t.Fatal(err)
	}
	if page, _ := io.ReadAll(reader); !bytes.Contains(page, []byte("(\x03\xb2\x03\xa9\x04\x3c\x6c\x34) Tj")) {
		t.Errorf("the page is %q", page)
	}
}
