// Package figure draws networks and results for print, with gonum/plot.
//
// Its functions take numbers that are already computed, and return a Figure that
// can be written as SVG, PNG or PDF. Any text is drawn as text, never as markup.
package figure

import (
	"fmt"
	"image/color"
	"io"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Format is a kind of picture file, named by its suffix.
type Format string

// The formats.
const (
	SVG Format = "svg"
	PNG Format = "png"
	PDF Format = "pdf"
)

// FormatOf returns the format that a file's suffix names. It also takes a bare suffix.
func FormatOf(path string) (Format, error) {
	switch format := Format(strings.ToLower(path[strings.LastIndex(path, ".")+1:])); format {
	case SVG, PNG, PDF:
		return format, nil
	}
	return "", fmt.Errorf("%q names no format of figures; end it in .svg, .png or .pdf, or give --format", path)
}

const (
	// printDPI is the resolution of a PNG, unless that would exceed maxPixels.
	printDPI  = 300
	maxPixels = 16e6
	margin    = vg.Length(8)
)

// Figure is a picture that is ready to be written.
type Figure struct {
	size vg.Point
	draw func(draw.Canvas)
	// frame is the content, from which other sizes are laid out.
	frame frame
}

// Write writes the figure. The same figure always gives the same bytes.
func (f *Figure) Write(w io.Writer, format Format) error {
	switch format {
	case PNG:
		dpi := printDPI
		for f.size.X.Dots(float64(dpi))*f.size.Y.Dots(float64(dpi)) > maxPixels {
			dpi--
		}
		return f.render(vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(f.size.X, f.size.Y), vgimg.UseDPI(dpi))}, w)
	case PDF:
		return f.render(newPDF(f.size), w)
	}
	return f.render(&svgCanvas{Canvas: vgsvg.New(f.size.X, f.size.Y)}, w)
}

func (f *Figure) render(c vg.CanvasWriterTo, w io.Writer) error {
	page := draw.New(c)
	fill(page, color.White, page.Path())
	f.draw(page)
	_, err := c.WriteTo(w)
	return err
}

func fill(c draw.Canvas, with color.Color, path vg.Path) {
	c.SetColor(with)
	c.Fill(path)
}

func stroke(c draw.Canvas, with color.Color, width vg.Length, path vg.Path) {
	c.SetLineStyle(draw.LineStyle{Color: with, Width: width})
	c.Stroke(path)
}

func newPolyline(points ...vg.Point) (path vg.Path) {
	path.Move(points[0])
	for _, p := range points[1:] {
		path.Line(p)
	}
	return path
}
