package figure

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"io"
	"math"
	"strings"
	"time"
	"unicode"

	"codeberg.org/go-fonts/liberation/liberationsansregular"
	"codeberg.org/go-pdf/fpdf"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// pdfCanvas stands in for gonum's vgpdf, which writes UTF-8 into a font encoded
// as Windows-1252 and so garbles all but ASCII.
type pdfCanvas struct {
	doc  *fpdf.Fpdf
	size vg.Point
}

func newPDF(size vg.Point) *pdfCanvas {
	doc := fpdf.NewCustom(&fpdf.InitType{UnitStr: "pt", Size: fpdf.SizeType{Wd: size.X.Points(), Ht: size.Y.Points()}})
	doc.SetCatalogSort(true)
	doc.SetCreationDate(time.Unix(0, 0).UTC())
	doc.SetModificationDate(time.Unix(0, 0).UTC())
	doc.AddUTF8FontFromBytes("sans", "", bytes.Clone(liberationsansregular.TTF)) // fpdf writes to it
	doc.AddPage()
	c := &pdfCanvas{doc: doc, size: size}
	c.Push()
	vg.Initialize(c)
	return c
}

// convertPoint returns a point as fpdf takes it, measured from the top.
func (c *pdfCanvas) convertPoint(p vg.Point) (x, y float64) {
	return p.X.Points(), (c.size.Y - p.Y).Points()
}

func (c *pdfCanvas) Size() (w, h vg.Length) { return c.size.X, c.size.Y }

func (c *pdfCanvas) SetLineWidth(w vg.Length) { c.doc.SetLineWidth(w.Points()) }

func (c *pdfCanvas) SetLineDash(pattern []vg.Length, offset vg.Length) {
	lengths := make([]float64, len(pattern))
	for i, length := range pattern {
		lengths[i] = length.Points()
	}
	c.doc.SetDashPattern(lengths, offset.Points())
}

func (c *pdfCanvas) SetColor(with color.Color) {
	n := color.NRGBAModel.Convert(with).(color.NRGBA)
	r := int(n.R)
	g := int(n.G)
	b := int(n.B)
	c.doc.SetDrawColor(r, g, b)
	c.doc.SetFillColor(r, g, b)
	c.doc.SetTextColor(r, g, b)
	c.doc.SetAlpha(float64(n.A)/255, "Normal")
}

func (c *pdfCanvas) Rotate(angle float64) {
	sin, cos := math.Sincos(angle)
	c.doc.Transform(fpdf.TransformMatrix{A: cos, B: sin, C: -sin, D: cos})
}

func (c *pdfCanvas) Translate(p vg.Point) {
	c.doc.Transform(fpdf.TransformMatrix{A: 1, D: 1, E: p.X.Points(), F: p.Y.Points()})
}

func (c *pdfCanvas) Scale(x, y float64) { c.doc.Transform(fpdf.TransformMatrix{A: x, D: y}) }

func (c *pdfCanvas) Push() { c.doc.TransformBegin() }

func (c *pdfCanvas) Pop() { c.doc.TransformEnd() }

func (c *pdfCanvas) Stroke(path vg.Path) {
	if c.doc.GetLineWidth() > 0 {
		c.drawPath(path, "D")
	}
}

func (c *pdfCanvas) Fill(path vg.Path) { c.drawPath(path, "F") }

func (c *pdfCanvas) drawPath(path vg.Path, style string) {
	const degrees = 180 / math.Pi
	for _, part := range path {
		x, y := c.convertPoint(part.Pos)
		switch part.Type {
		case vg.MoveComp:
			c.doc.MoveTo(x, y)
		case vg.LineComp:
			c.doc.LineTo(x, y)
		case vg.ArcComp:
			c.doc.ArcTo(x, y, part.Radius.Points(), part.Radius.Points(), 0, part.Start*degrees,
				(part.Start+part.Angle)*degrees)
		case vg.CloseComp:
			c.doc.ClosePath()
		default:
			c.doc.SetError(errors.ErrUnsupported)
		}
	}
	c.doc.DrawPath(style)
}

func (c *pdfCanvas) FillString(face font.Face, at vg.Point, s string) {
	c.doc.SetFont("sans", "", face.Font.Size.Points())
	x, y := c.convertPoint(at)
	c.doc.Text(x, y, strings.Map(func(r rune) rune {
		if r > math.MaxUint16 { // fpdf knows no surrogate pairs
			return unicode.ReplacementChar
		}
		return r
	}, s))
}

// DrawImage fails, as Bézier curves do: no figure has either.
func (c *pdfCanvas) DrawImage(vg.Rectangle, image.Image) { c.doc.SetError(errors.ErrUnsupported) }

func (c *pdfCanvas) WriteTo(w io.Writer) (int64, error) {
	c.Pop()
	var pdf bytes.Buffer
	if err := c.doc.Output(&pdf); err != nil {
		return 0, err
	}
	return pdf.WriteTo(w)
}
