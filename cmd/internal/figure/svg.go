package figure

import (
	"bytes"
	"fmt"
	"io"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// svgCanvas is gonum's, for viewers that lack Liberation Sans. It names other
// fonts too, and fixes each text's width, so that a wider font is not cut off.
type svgCanvas struct {
	*vgsvg.Canvas
	widths []vg.Length
}

func (c *svgCanvas) FillString(face font.Face, at vg.Point, s string) {
	c.widths = append(c.widths, face.Width(s))
	c.Canvas.FillString(face, at, s)
}

func (c *svgCanvas) WriteTo(w io.Writer) (int64, error) {
	// Users' text cannot match either, since < and " are escaped there.
	const element, family = "<text ", `style="font-family:Liberation Sans`
	var plain, svg bytes.Buffer
	if _, err := c.Canvas.WriteTo(&plain); err != nil {
		return 0, err
	}
	parts := bytes.Split(plain.Bytes(), []byte(element))
	svg.Write(parts[0])
	for i, part := range parts[1:] {
		fmt.Fprintf(&svg, `%stextLength="%.2f" lengthAdjust="spacingAndGlyphs" `, element, c.widths[i])
		svg.Write(bytes.Replace(part, []byte(family), []byte(family+",Arial,Helvetica,sans-serif"), 1))
	}
	return svg.WriteTo(w)
}
