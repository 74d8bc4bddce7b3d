package figure

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// frame is the content of a figure: a body with a title above it, legends beside it and notes below it.
type frame struct {
	title   string
	legends []Legend
	notes   []string
	// body is the default size of the body.
	body vg.Point
	// minBody is the smallest size for which layOut gives a legible body. If it is zero, the body has
	// only its default size, and other sizes scale the whole figure.
	minBody vg.Point
	// layOut returns the function that draws a body of the given size, and a note on it, which may be empty.
	layOut func(size vg.Point) (drawBody func(draw.Canvas), note string)
}

// newFramedFigure returns a figure whose body has a fixed size and is drawn by drawBody.
// Each of title, legends and notes may be empty.
func newFramedFigure(body vg.Point, drawBody func(draw.Canvas), title string, legends []Legend, notes ...string) *Figure {
	layOut := func(vg.Point) (func(draw.Canvas), string) { return drawBody, "" }
	return frame{title: title, legends: legends, notes: notes, body: body, layOut: layOut}.buildFigure()
}

// pageLayout is the division of a page between the parts of a frame.
type pageLayout struct {
	// page is the size inside the margins. A zero height is that of the content.
	page, body    vg.Point
	isLegendBelow bool
}

// buildFigure returns the figure at its default size.
func (f frame) buildFigure() *Figure {
	width := max(f.body.X+measureLegends(f.legends).X, minTextWidth)
	return f.render(pageLayout{page: vg.Point{X: width}, body: f.body})
}

// wrapTexts returns the title, and the notes followed by extraNote, as paragraphs of the given width.
func (f frame) wrapTexts(width vg.Length, extraNote string) (title, footer paragraph) {
	title = paragraph{wrapText(newTitleStyle(), f.title, width), newTitleStyle()}
	footer.style = newNoteStyle()
	for _, note := range append(slices.Clip(f.notes), extraNote) {
		footer.lines = append(footer.lines, wrapText(footer.style, note, width)...)
	}
	return title, footer
}

func (f frame) render(l pageLayout) *Figure {
	drawBody, note := f.layOut(l.body)
	title, footer := f.wrapTexts(l.page.X, note)
	legendHeight := measureLegends(f.legends).Y
	contentHeight := max(l.body.Y, legendHeight)
	legendOffset := vg.Point{X: l.body.X}
	if l.isLegendBelow {
		contentHeight = l.body.Y + paragraphGap + legendHeight
		legendOffset = vg.Point{X: -legendIndent, Y: -l.body.Y - paragraphGap}
	}
	height := cmp.Or(l.page.Y, title.height()+contentHeight+footer.height())
	return &Figure{frame: f, size: vg.Point{X: l.page.X + 2*margin, Y: height + 2*margin}, draw: func(c draw.Canvas) {
		topLeft := c.Min.Add(vg.Point{X: margin, Y: margin + height})
		title.draw(c, topLeft)
		topLeft.Y -= title.height()
		footer.draw(c, topLeft.Sub(vg.Point{Y: contentHeight + paragraphGap}))
		drawBody(draw.Canvas{
			Canvas: c.Canvas, Min: topLeft.Sub(vg.Point{Y: l.body.Y}), Max: topLeft.Add(vg.Point{X: l.body.X}),
		})
		drawLegends(c, f.legends, topLeft.Add(legendOffset))
	}}
}

// fitPage returns a layout for page, in which one dimension may be 0 to leave it free,
// and reports whether the body is legible in it.
func (f frame) fitPage(page vg.Point, isLegendBelow bool) (l pageLayout, fits bool) {
	const reservedNote = "Labels omitted to avoid overlap: 1000 of 1000. It reserves space for the note of layOut."
	legend := measureLegends(f.legends)
	legendSpace := vg.Point{X: legend.X}
	if isLegendBelow {
		legendSpace = vg.Point{Y: legend.Y + paragraphGap}
	}
	l = pageLayout{page: page, isLegendBelow: isLegendBelow}
	l.page.X = cmp.Or(page.X, max(f.body.X+legendSpace.X, minTextWidth))
	l.body.X = l.page.X - legendSpace.X
	l.body.Y = max(f.minBody.Y, f.body.Y*l.body.X/f.body.X)
	minBody := f.minBody
	note := reservedNote
	if minBody == (vg.Point{}) {
		minBody = f.body
		note = ""
	}
	if page.Y > 0 {
		title, footer := f.wrapTexts(l.page.X, note)
		l.body.Y = page.Y - title.height() - footer.height() - legendSpace.Y
	}
	fits = l.body.X >= minBody.X && l.body.Y >= minBody.Y-1e-6 && legend.X-legendIndent <= l.page.X &&
		(isLegendBelow || page.Y == 0 || legend.Y <= l.body.Y)
	if f.minBody == (vg.Point{}) {
		l.body = f.body
	} else if !isLegendBelow && page.X > 0 && page.Y == 0 {
		fits = fits && l.body.X >= min(f.body.X, 0.6*page.X)
	}
	return l, fits
}

// Resize returns f on a page of the given width and height, of which one may be 0 to follow the content.
// Charts, networks and trees are laid out again with text of the same size. Where that is illegible, and
// for heat maps, the whole figure is scaled. It returns a NoFigureError if text would shrink below half its size.
func (f *Figure) Resize(width, height vg.Length) (*Figure, error) {
	const minScale, maxEnlargement, scaleStep = 0.5, 8, 0.99
	if width == 0 && height == 0 {
		return f, nil
	}
	maxScale := vg.Length(1)
	if f.frame.minBody == (vg.Point{}) {
		maxScale = maxEnlargement
	}
	for scale := maxScale; scale >= minScale; scale *= scaleStep {
		page := vg.Point{X: max(0, width/scale-2*margin), Y: max(0, height/scale-2*margin)}
		if (page.X == 0) != (width == 0) || (page.Y == 0) != (height == 0) {
			continue
		}
		for _, isLegendBelow := range []bool{false, true} {
			if l, fits := f.frame.fitPage(page, isLegendBelow); fits {
				return f.frame.render(l).scale(scale), nil
			}
		}
	}
	return nil, NoFigureError(fmt.Sprintf("has a figure of %.1f × %.1f cm, whose text would be illegible at the "+
		"requested size; increase --width or --height", f.size.X/vg.Centimeter, f.size.Y/vg.Centimeter))
}

// scale returns f with every length multiplied by factor.
func (f *Figure) scale(factor vg.Length) *Figure {
	return &Figure{frame: f.frame, size: f.size.Scale(factor), draw: func(c draw.Canvas) {
		c.Push()
		c.Scale(float64(factor), float64(factor))
		f.draw(draw.NewCanvas(c.Canvas, f.size.X, f.size.Y))
		c.Pop()
	}}
}

// ParseLength parses a side of a page, such as "8.5cm". The units are mm, cm, in and pt.
func ParseLength(text string) (vg.Length, error) {
	const minLength, maxLength = 2 * vg.Centimeter, 200 * vg.Centimeter
	units := map[string]vg.Length{"mm": vg.Millimeter, "cm": vg.Centimeter, "in": vg.Inch, "pt": 1}
	text = strings.ToLower(strings.TrimSpace(text))
	unitStart := max(0, len(text)-2)
	number, err := strconv.ParseFloat(strings.TrimSpace(text[:unitStart]), 64)
	length := vg.Length(number) * units[text[unitStart:]]
	if err != nil || math.IsNaN(float64(length)) || length < minLength-1e-9 || length > maxLength+1e-9 {
		return 0, fmt.Errorf("expected a length from 2cm to 200cm in mm, cm, in or pt, such as 17cm; got %q", text)
	}
	return length, nil
}
