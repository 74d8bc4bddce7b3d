package figure

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/recorder"
)

// NoFigureError reports that the data cannot be drawn. Its text is a predicate that follows the name
// of the data's source.
type NoFigureError string

func (r NoFigureError) Error() string { return string(r) }

const errNoData NoFigureError = "has nothing to draw"

// chart is one or more panels with the same axes.
type chart struct {
	title, note string
	x, y        axis
	legendTitle string
	series      []*series
	// callouts name points of the first panel, the most important first.
	callouts []callout
	// size replaces the default size of a single panel.
	size vg.Point
}

// seriesStyle selects how a series is drawn. Values combine with |.
type seriesStyle int

const (
	marks seriesStyle = 1 << iota
	solid
	dashed
	// dots are small marks for a cloud of thousands.
	dots
	// bars fill the steps between neighbouring X, so the last Y is not used.
	bars
	// reference keeps a series from widening the axes.
	reference
)

// series is a set of points with one style. Series of the same name have one legend key.
type series struct {
	panel, name string
	style       seriesStyle
	color       Color
	shape       Shape
	points      []plotter.XY
}

type callout struct {
	text string
	at   plotter.XY
}

var (
	panelSize      = vg.Point{X: 290, Y: 215}
	largePanelSize = vg.Point{X: 380, Y: 290}
	smallPanelSize = vg.Point{X: 205, Y: 165}
	minPanelSize   = vg.Point{X: 150, Y: 125}
)

const chartMarkRadius = 2.2

// add appends (x, y) to the series with the given panel and name. A new name gets the next
// color and shape.
func (c *chart) add(panel, name string, style seriesStyle, x, y float64) {
	var names []string
	for _, s := range c.series {
		if s.panel == panel && s.name == name {
			s.points = append(s.points, plotter.XY{X: x, Y: y})
			return
		}
		if !slices.Contains(names, s.name) {
			names = append(names, s.name)
		}
	}
	i := slices.Index(append(names, name), name)
	c.series = append(c.series, &series{panel, name, style, Category(i), getCategoryShape(i), []plotter.XY{{X: x, Y: y}}})
}

// getCategoryShape varies with Category, so that 32 categories all differ.
func getCategoryShape(i int) Shape { return Shape((i + i/len(Categories)) % int(Line)) }

// addReference puts a dashed curve behind the series of every panel.
func (c *chart) addReference(name string, curve func(x float64) float64) {
	const steps = 100
	span := c.x.fitRange(c.series, func(p plotter.XY) float64 { return p.X })
	s := series{name: name, style: dashed | reference, color: secondaryTextColor}
	for i := range steps + 1 {
		x := span.interpolate(float64(i) / steps)
		s.points = append(s.points, plotter.XY{X: x, Y: curve(x)})
	}
	for _, panel := range c.listPanels() {
		s.panel = panel
		c.series = append(c.series, new(s))
	}
}

func (c *chart) listPanels() (panels []string) {
	for _, s := range c.series {
		if !slices.Contains(panels, s.panel) {
			panels = append(panels, s.panel)
		}
	}
	return panels
}

func (c *chart) buildLegend() Legend {
	legend := Legend{Title: c.legendTitle}
	for _, s := range c.series {
		key := Key{Label: s.name, Color: s.color, Shape: s.shape}
		switch {
		case s.style&bars != 0:
			key.Shape = Square
		case s.style&(marks|dots) != 0:
		case s.style&dashed != 0:
			key.Shape = dashedLine
		default:
			key.Shape = Line
		}
		if s.name != "" && !slices.Contains(legend.Keys, key) {
			legend.Keys = append(legend.Keys, key)
		}
	}
	return legend
}

func (c *chart) buildFigure() (*Figure, error) {
	for _, s := range c.series {
		s.points = slices.DeleteFunc(s.points, func(p plotter.XY) bool { return !c.x.isPlottable(p.X) || !c.y.isPlottable(p.Y) })
	}
	c.series = slices.DeleteFunc(c.series, func(s *series) bool { return len(s.points) == 0 })
	if !slices.ContainsFunc(c.series, func(s *series) bool { return s.style&reference == 0 }) {
		return nil, errNoData
	}
	panels := c.listPanels()
	size := cmp.Or(c.size, panelSize)
	columns := min(3, int(math.Ceil(math.Sqrt(float64(len(panels))))))
	if len(panels) > 1 {
		size = smallPanelSize
	}
	tiles := draw.Tiles{Cols: columns, Rows: (len(panels) + columns - 1) / columns, PadX: 8, PadY: 8}
	body := vg.Point{X: size.X * vg.Length(tiles.Cols), Y: size.Y * vg.Length(tiles.Rows)}
	x := c.x.fitRange(c.series, func(p plotter.XY) float64 { return p.X })
	y := c.y.fitRange(c.series, func(p plotter.XY) float64 { return p.Y })
	drawBody := func(page draw.Canvas) (note string) {
		for i, panel := range panels {
			tile := tiles.At(page, i%columns, i/columns)
			p := newPlot(x, y)
			p.Title.Text = strings.Join(wrapText(p.Title.TextStyle, panel, tile.Size().X-20), "\n")
			grid := draw.LineStyle{Color: gridColor, Width: 0.4}
			p.Add(&plotter.Grid{Vertical: grid, Horizontal: grid},
				plotterFunc(func(area draw.Canvas, p *plot.Plot) { note += c.drawPanel(area, p, panel) }))
			p.Draw(tile)
		}
		return note
	}
	return frame{
		title: c.title, legends: []Legend{c.buildLegend()}, notes: []string{c.note}, body: body,
		minBody: vg.Point{X: minPanelSize.X * vg.Length(tiles.Cols), Y: minPanelSize.Y * vg.Length(tiles.Rows)},
		layOut: func(size vg.Point) (_ func(draw.Canvas), note string) {
			if len(c.callouts) > 0 { // Only drawing determines the area in which labels are placed.
				note = drawBody(draw.NewCanvas(new(recorder.Canvas), size.X, size.Y))
			}
			return func(page draw.Canvas) { drawBody(page) }, note
		},
	}.buildFigure(), nil
}

type plotterFunc func(draw.Canvas, *plot.Plot)

func (f plotterFunc) Plot(area draw.Canvas, p *plot.Plot) { f(area, p) }

// drawPanel draws the series of panel and the callouts, and returns the note on any that it omits.
func (c *chart) drawPanel(area draw.Canvas, p *plot.Plot, panel string) (note string) {
	x, y := p.Transforms(&area)
	project := func(point plotter.XY) vg.Point { return vg.Point{X: x(point.X), Y: y(point.Y)} }
	for _, references := range []seriesStyle{reference, 0} {
		for _, s := range c.series {
			if s.panel != panel || s.style&reference != references {
				continue
			}
			points := make([]vg.Point, len(s.points))
			for i, point := range s.points {
				points[i] = project(point)
			}
			s.draw(area, points)
		}
	}
	if len(c.callouts) == 0 {
		return ""
	}
	labels := c.placeCallouts(area.Size(), func(point plotter.XY) vg.Point { return project(point).Sub(area.Min) })
	labels.draw(area)
	return labels.formatOmissionNote(len(c.callouts) - len(labels.labels))
}

// placeCallouts places the callouts in an area of the given size, to which project maps the data.
func (c *chart) placeCallouts(size vg.Point, project func(plotter.XY) vg.Point) *labelPlacer {
	labels := newLabelPlacer(size)
	for _, s := range c.series {
		for _, point := range s.points {
			center := project(point)
			if s.style&marks != 0 {
				labels.marks = append(labels.marks, mark{center, chartMarkRadius, s.shape, s.color})
			} else if s.style&dots != 0 {
				labels.addBackground(segment{center, center})
				labels.requiresLeaders = true
			}
		}
	}
	// A label may block a later one, so each further round starts with those that the previous one omitted.
	const maxRoundCount = 4
	var best []label
	order := c.callouts
	for round := 0; round < maxRoundCount && len(best) < len(order); round++ {
		labels.labels = nil
		var placed, omitted []callout
		for _, point := range order {
			if labels.placeLabel(point.text, project(point.at), longLeaderLengths) {
				placed = append(placed, point)
			} else {
				omitted = append(omitted, point)
			}
		}
		if len(labels.labels) > len(best) {
			best = labels.labels
		}
		order = append(omitted, placed...)
	}
	labels.labels = best
	return labels
}

func (s *series) draw(area draw.Canvas, points []vg.Point) {
	if s.style&bars != 0 {
		steps := []vg.Point{{X: points[0].X, Y: area.Min.Y}}
		for i, p := range points[1:] {
			steps = append(steps, points[i], vg.Point{X: p.X, Y: points[i].Y})
		}
		outline := newPolyline(append(steps, vg.Point{X: points[len(points)-1].X, Y: area.Min.Y})...)
		fill(area, blend(white, s.color, 0.55), outline)
		stroke(area, s.color, 0.8, outline)
	}
	if s.style&(solid|dashed) != 0 {
		style := draw.LineStyle{Color: s.color, Width: 1}
		if s.style&dashed != 0 {
			style.Dashes = dashes
		}
		area.StrokeLines(style, area.ClipLinesXY(points)...)
	}
	drawn := map[[2]int]bool{} // A dot that would hide behind another only makes the file larger.
	for _, p := range points {
		if cell := [2]int{int(1.5 * p.X), int(1.5 * p.Y)}; s.style&dots != 0 && !drawn[cell] {
			drawn[cell] = true
			fill(area, s.color, Disc.buildPath(p, 0.8))
		} else if s.style&marks != 0 {
			drawMark(area, s.shape, s.color, p, chartMarkRadius)
		}
	}
}
