package figure

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/corank/corank/internal/query/sampleqc"
)

const (
	// maxSampleSeries is the maximum number of batches that get a style of their own.
	maxSampleSeries = 16
	// Beyond maxMarkedSamples samples are drawn as dots. Up to maxNamedSamples are all named.
	maxMarkedSamples, maxNamedSamples = 2000, 16
	// namedShallowCount is the number of samples of lowest depth that are named in a larger set.
	namedShallowCount = 4
)

// addSamples adds a series for each batch of samples, or else for each group, and one for the excluded samples.
// Of more than maxNamedSamples, it names only the calloutCount leftmost.
func (c *chart) addSamples(samples []sampleqc.Sample, getPoint func(sampleqc.Sample) plotter.XY, calloutCount int) {
	getLevel := func(sample sampleqc.Sample) string { return sample.Batch }
	c.legendTitle = "Batch (samples)"
	if !slices.ContainsFunc(samples, func(sample sampleqc.Sample) bool { return sample.Batch != "" }) {
		getLevel = func(sample sampleqc.Sample) string { return sample.Group }
		c.legendTitle = "Samples"
	}
	style := marks
	if len(samples) > maxMarkedSamples {
		style = dots
	}
	pointsByLevel := map[string][]plotter.XY{}
	others := &series{name: "Others", style: style, color: Grey}
	excluded := &series{name: "Excluded", style: marks, color: white, shape: Square}
	for _, sample := range samples {
		point := getPoint(sample)
		if sample.IsExcluded {
			excluded.points = append(excluded.points, point)
		} else {
			pointsByLevel[getLevel(sample)] = append(pointsByLevel[getLevel(sample)], point)
		}
		if style == marks && c.x.isPlottable(point.X) {
			c.callouts = append(c.callouts, callout{sample.Name, point})
		}
	}
	levels := slices.SortedFunc(maps.Keys(pointsByLevel), func(a, b string) int {
		return cmp.Or(len(pointsByLevel[b])-len(pointsByLevel[a]), cmp.Compare(a, b))
	})
	colors := generateDistinctColors(maxSampleSeries)
	for i, level := range levels {
		if i >= maxSampleSeries || level == "" && len(levels) > 1 {
			others.points = append(others.points, pointsByLevel[level]...)
			continue
		}
		s := &series{name: cmp.Or(level, "Used"), style: style, color: colors[i], points: pointsByLevel[level]}
		if style == marks { // Dots have no shape, so they differ by colour alone.
			s.shape = getCategoryShape(i)
		}
		c.series = append(c.series, s)
	}
	c.series = append(c.series, others, excluded)
	for _, s := range c.series {
		s.name = fmt.Sprintf("%s (%s)", s.name, formatCount(len(s.points)))
	}
	slices.SortStableFunc(c.callouts, func(a, b callout) int { return cmp.Compare(a.at.X, b.at.X) })
	if len(c.callouts) > maxNamedSamples {
		c.callouts = c.callouts[:calloutCount]
	}
}

// Depths draws the detected genes of each sample against its total count. summary must be of counts.
func Depths(summary *sampleqc.Summary) (*Figure, error) {
	c := chart{
		title: "Sequencing depth",
		note:  "A sample without counts is not drawn.",
		x:     axis{label: "Total count of the sample", log: true},
		y:     axis{label: "Genes with a count above 0", fromZero: true},
	}
	getPoint := func(sample sampleqc.Sample) plotter.XY {
		return plotter.XY{X: sample.Total, Y: float64(sample.DetectedCount)}
	}
	c.addSamples(summary.Samples, getPoint, namedShallowCount)
	if len(c.callouts) > 0 && len(c.callouts) < len(summary.Samples) {
		c.note += " Labels name the samples of lowest depth."
	}
	return c.buildFigure()
}

// DescribeLogScale returns the scale on which the principal components of summary are computed.
func DescribeLogScale(summary *sampleqc.Summary) string {
	switch {
	case summary.IsCounts:
		return "log2(CPM + 1)"
	case summary.IsLinear:
		return "log2(value + 1)"
	}
	return "the values as given"
}

// Components draws the samples that the network uses on their first two principal components.
func Components(summary *sampleqc.Summary) (*Figure, error) {
	if summary.ComponentGeneCount == 0 {
		return nil, errNoData
	}
	newAxis := func(component int) axis {
		return axis{label: fmt.Sprintf("PC%d (%.1f%% of the variance)", component+1, 100*summary.VarianceFractions[component])}
	}
	c := chart{
		title: "Principal components of the samples", x: newAxis(0), y: newAxis(1),
		note: fmt.Sprintf("From %s of the %d most variable genes, before the steps of the build.",
			DescribeLogScale(summary), summary.ComponentGeneCount),
	}
	retained := slices.DeleteFunc(slices.Clone(summary.Samples), func(sample sampleqc.Sample) bool { return sample.IsExcluded })
	getPoint := func(sample sampleqc.Sample) plotter.XY { return plotter.XY{X: sample.Scores[0], Y: sample.Scores[1]} }
	c.addSamples(retained, getPoint, 0)
	return c.buildFigure()
}

// Profiles draws a heat map of the elements of summary.Profiles at indexes, with a row for each of names.
func Profiles(summary *sampleqc.Summary, indexes []int, names []string) (*Figure, error) {
	if len(indexes) == 0 || len(summary.Groups) < 2 {
		return nil, errNoData
	}
	cell := vg.Point{X: max(6, min(24, 420/vg.Length(len(summary.Groups)))), Y: 10}
	rowStyle := withAlignment(newTextStyle(7), text.XRight, capitalCenter)
	columnStyle := withAlignment(newTextStyle(min(7, cell.X-0.5)), text.XRight, capitalCenter)
	columnStyle.Rotation = math.Pi / 2
	var margins vg.Point
	for _, name := range names {
		margins.X = max(margins.X, rowStyle.Width(formatName(name))+4)
	}
	for _, group := range summary.Groups {
		margins.Y = max(margins.Y, columnStyle.Width(truncateLeft(group))+4)
	}
	legend, getColor, note := newProfileScale(summary.IsLinear)
	body := margins.Add(vg.Point{X: cell.X * vg.Length(len(summary.Groups)), Y: cell.Y * vg.Length(len(indexes))})
	return newFramedFigure(body, func(c draw.Canvas) {
		getCorner := func(row, column int) vg.Point {
			return vg.Point{X: c.Min.X + margins.X + cell.X*vg.Length(column), Y: c.Max.Y - cell.Y*vg.Length(row+1)}
		}
		for column, group := range summary.Groups {
			c.FillText(columnStyle, getCorner(len(indexes)-1, column).Add(vg.Point{X: cell.X / 2, Y: -3}), truncateLeft(group))
		}
		for row, index := range indexes {
			c.FillText(rowStyle, getCorner(row, 0).Add(vg.Point{X: -3, Y: cell.Y / 2}), formatName(names[row]))
			for column, level := range summary.Profiles[index] {
				fillColor := Grey
				if !math.IsNaN(level) {
					fillColor = getColor(level)
				}
				corner := getCorner(row, column)
				fill(c, fillColor, expandBox(vg.Rectangle{Min: corner, Max: corner.Add(cell)}, -0.25).Path())
			}
		}
	}, "Profiles of modules", []Legend{legend}, note+" Grey is no value."), nil
}

// newProfileScale returns the legend, the colour scale and the explanation of linear levels or of z-scores.
func newProfileScale(isLinear bool) (legend Legend, getColor func(level float64) Color, note string) {
	legend.Title = "Mean z-score"
	levels := []float64{2, 1, 0, -1, -2}
	getColor = func(z float64) Color { return getCorrelationColor(z / 2) }
	note = "Each cell is the mean z-score of the module's genes, so 0 is their mean in all samples."
	if isLinear {
		legend.Title = "Relative level"
		levels = []float64{4, 2, 1, 0.5, 0}
		getColor = func(level float64) Color { return blend(white, rgb(0x08467f), math.Log2(1+min(level, 4))/math.Log2(5)) }
		note = "Each cell is the mean level of the module's genes, each relative to its mean in all samples, " +
			"so 0 is no expression and 1 is the mean."
	}
	for _, level := range levels {
		legend.Keys = append(legend.Keys, Key{Label: formatCompact(level), Color: getColor(level), Shape: Square})
	}
	legend.Keys[0].detail = "or more"
	if !isLinear {
		legend.Keys[len(levels)-1].detail = "or less"
	}
	return legend, getColor, note
}
