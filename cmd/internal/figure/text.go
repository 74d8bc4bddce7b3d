package figure

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/recorder"
)

const (
	// maxNameWidth is the maximum number of characters that a gene's or a term's name takes in a figure.
	maxNameWidth = 56
	minTextWidth = vg.Length(200)
	lineSpacing  = 1.3
	// capitalCenter centres capitals on a point, where text.YCenter sets them low.
	capitalCenter text.YAlignment = -0.37
	paragraphGap                  = vg.Length(4)
)

// newTextStyle returns the one typeface of figures, in a size.
func newTextStyle(size vg.Length) text.Style {
	return text.Style{
		Color:   textColor,
		Font:    font.Font{Typeface: "Liberation", Variant: "Sans", Size: size},
		Handler: plot.DefaultTextHandler,
	}
}

func newTitleStyle() text.Style { return newTextStyle(10) }

func newNoteStyle() text.Style {
	style := newTextStyle(7)
	style.Color = secondaryTextColor
	return style
}

func withAlignment(style text.Style, x text.XAlignment, y text.YAlignment) text.Style {
	style.XAlign = x
	style.YAlign = y
	return style
}

// replaceUnprintable replaces what XML forbids or would break a line.
func replaceUnprintable(s string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return unicode.ReplacementChar
		}
		return r
	}, s)
}

// FindMissingGlyphs returns the characters of f that the built-in font lacks. SVG retains them
// for the viewer's fonts; PNG and PDF show a box.
func (f *Figure) FindMissingGlyphs() string {
	var recording recorder.Canvas
	f.draw(draw.NewCanvas(&recording, f.size.X, f.size.Y))
	face := font.DefaultCache.Lookup(newTextStyle(0).Font, 0).Face
	missing := []rune{}
	for _, action := range recording.Actions {
		if written, ok := action.(*recorder.FillString); ok {
			for _, r := range written.String {
				if glyph, _ := face.GlyphIndex(nil, r); glyph == 0 && !slices.Contains(missing, r) {
					missing = append(missing, r)
				}
			}
		}
	}
	return string(missing)
}

// formatName makes a user's text fit to draw on one line.
func formatName(s string) string {
	return runewidth.Truncate(replaceUnprintable(s), maxNameWidth, "…")
}

// wrapText breaks s at spaces into lines of at most width. A longer word gets its own line.
func wrapText(style text.Style, s string, width vg.Length) (lines []string) {
	for word := range strings.FieldsSeq(replaceUnprintable(s)) {
		if last := len(lines) - 1; last >= 0 && style.Width(lines[last]+" "+word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}

type paragraph struct {
	lines []string
	style text.Style
}

func (p paragraph) height() vg.Length {
	if len(p.lines) == 0 {
		return 0
	}
	return vg.Length(len(p.lines))*lineSpacing*p.style.Font.Size + paragraphGap
}

func (p paragraph) draw(c draw.Canvas, topLeft vg.Point) {
	for _, line := range p.lines {
		c.FillText(withAlignment(p.style, text.XLeft, text.YTop), topLeft, line)
		topLeft.Y -= lineSpacing * p.style.Font.Size
	}
}
