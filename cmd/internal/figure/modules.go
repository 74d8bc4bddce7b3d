package figure

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/corank/corank/format/table"
)

// ModuleTraits draws a heat map of the correlations of modules with traits. rows have the
// columns cluster, trait, r and q, and matrix if the modules are a consensus of several.
func ModuleTraits(rows []table.Record) (*Figure, error) {
	var clusters, columns []string
	cells := map[[2]int]table.Record{}
	for _, row := range rows {
		cells[[2]int{findOrAppend(&clusters, row["cluster"]), findOrAppend(&columns, formatTraitLabel(row))}] = row
		if len(clusters) > maxHeatmapRows || len(columns) > maxHeatmapRows {
			return nil, NoFigureError(fmt.Sprintf("has more than %d modules or traits, the most that a heat map shows; "+
				"draw a subset of its rows", maxHeatmapRows))
		}
	}
	if len(cells) == 0 {
		return nil, errNoData
	}
	style := withAlignment(newTextStyle(7.5), text.XRight, capitalCenter)
	cell := vg.Point{X: 32, Y: 18}
	var margins vg.Point
	for i, cluster := range clusters {
		clusters[i] = "Module " + formatName(cluster)
		margins.X = max(margins.X, style.Width(clusters[i])+4)
	}
	for _, column := range columns {
		margins.Y = max(margins.Y, style.Width(truncateLeft(column))+4)
	}
	legend := Legend{Title: "Correlation"}
	for _, r := range []float64{1, 0.5, 0, -0.5, -1} {
		legend.Keys = append(legend.Keys, Key{Label: formatCompact(r), Color: getCorrelationColor(r), Shape: Square})
	}
	body := margins.Add(vg.Point{X: cell.X * vg.Length(len(columns)), Y: cell.Y * vg.Length(len(clusters))})
	drawBody := func(c draw.Canvas) {
		getCenter := func(row, column int) vg.Point {
			return vg.Point{X: c.Min.X + margins.X + cell.X*(vg.Length(column)+0.5), Y: c.Max.Y - cell.Y*(vg.Length(row)+0.5)}
		}
		upright := style
		upright.Rotation = math.Pi / 2
		for column, label := range columns {
			c.FillText(upright, vg.Point{X: getCenter(0, column).X, Y: c.Min.Y + margins.Y - 3}, truncateLeft(label))
		}
		for row, label := range clusters {
			c.FillText(style, vg.Point{X: c.Min.X + margins.X - 3, Y: getCenter(row, 0).Y}, label)
			for column := range columns {
				drawCorrelationCell(c, getCenter(row, column), cell, cells[[2]int{row, column}])
			}
		}
	}
	const note = "Each cell has Pearson's r of the module's eigengene with the trait, and its FDR (q) in parentheses. " +
		"Cut: none; WGCNA finds its modules in the topological overlap of all pairs of genes."
	return newFramedFigure(body, drawBody, "Modules and traits", []Legend{legend}, note), nil
}

// findOrAppend returns the index of value in *values, to which it appends value if necessary.
func findOrAppend(values *[]string, value string) int {
	if !slices.Contains(*values, value) {
		*values = append(*values, value)
	}
	return slices.Index(*values, value)
}

// formatTraitLabel returns the trait of row, after its matrix if it has one.
func formatTraitLabel(row table.Record) string {
	if row["matrix"] == "" {
		return row["trait"]
	}
	return row["matrix"] + ": " + row["trait"]
}

// getCorrelationColor maps r in [-1, 1] from blue through white to vermilion.
func getCorrelationColor(r float64) Color {
	if r < 0 {
		return blend(white, Blue, min(1, -r))
	}
	return blend(white, Vermilion, min(1, r))
}

// drawCorrelationCell draws the r and q of row, or a grey cell if it has no r.
func drawCorrelationCell(c draw.Canvas, center, size vg.Point, row table.Record) {
	halfSize := size.Scale(0.5).Sub(vg.Point{X: 0.4, Y: 0.4})
	box := vg.Rectangle{Min: center.Sub(halfSize), Max: center.Add(halfSize)}.Path()
	r := row.Number("r")
	if math.IsNaN(r) {
		fill(c, gridColor, box)
		return
	}
	fill(c, getCorrelationColor(r), box)
	style := withAlignment(newTextStyle(7), text.XCenter, capitalCenter)
	if math.Abs(r) > 0.8 {
		style.Color = white
	}
	c.FillText(style, center.Add(vg.Point{Y: 3.5}), strings.Replace(fmt.Sprintf("%.2f", r), "-0.00", "0.00", 1))
	style.Font.Size = 5.5
	c.FillText(style, center.Sub(vg.Point{Y: 4}), fmt.Sprintf("(%.1g)", row.Number("q")))
}

// Preservation draws each cluster's Zsummary and median rank against its size. rows
// have the columns cluster, genes, z_summary and median_rank.
func Preservation(rows []table.Record) (*Figure, error) {
	// These thresholds of Zsummary are those of Langfelder et al. (2011).
	const weakEvidence, strongEvidence = 2, 10
	size := axis{label: "Genes in the cluster", log: true}
	summary := chart{
		title: "Preservation: Zsummary", x: size, y: axis{label: "Zsummary", include: []float64{0, strongEvidence}},
		note: "Below 2 is no evidence of preservation, and above 10 is strong evidence. Zsummary grows with size.",
	}
	rank := chart{
		title: "Preservation: median rank", x: size, y: axis{label: "Median rank (1 is the best preserved)", fromZero: true},
		note: "The median rank compares clusters, and depends little on size.", legendTitle: "Evidence",
	}
	// The least preserved clusters get their labels first.
	rows = slices.SortedStableFunc(slices.Values(rows), func(a, b table.Record) int {
		return cmp.Compare(a.Number("z_summary"), b.Number("z_summary"))
	})
	for column, c := range map[string]*chart{"z_summary": &summary, "median_rank": &rank} {
		strong := &series{name: "Strong", style: marks, color: Blue}
		moderate := &series{name: "Weak to moderate", style: marks, color: Orange, shape: Diamond}
		none := &series{name: "None", style: marks, color: Vermilion, shape: Triangle}
		c.series = []*series{strong, moderate, none}
		for _, row := range rows {
			point := plotter.XY{X: row.Number("genes"), Y: row.Number(column)}
			z := row.Number("z_summary")
			if math.IsNaN(z) || !c.x.isPlottable(point.X) || !c.y.isPlottable(point.Y) {
				continue
			}
			target := none
			if z > strongEvidence {
				target = strong
			} else if z >= weakEvidence {
				target = moderate
			}
			target.points = append(target.points, point)
			c.callouts = append(c.callouts, callout{row["cluster"], point})
		}
	}
	for _, s := range summary.series {
		s.name = "" // The second chart has the legend of both.
	}
	summary.addReference("", func(float64) float64 { return weakEvidence })
	summary.addReference("", func(float64) float64 { return strongEvidence })
	left, err := summary.buildFigure()
	if err != nil {
		return nil, err
	}
	right, err := rank.buildFigure()
	if err != nil {
		return nil, err
	}
	return joinFigures(left, right), nil
}

// joinFigures returns left and right side by side, aligned at the top.
func joinFigures(left, right *Figure) *Figure {
	size := vg.Point{X: left.size.X + right.size.X, Y: max(left.size.Y, right.size.Y)}
	return newFramedFigure(size, func(c draw.Canvas) {
		left.draw(draw.Crop(c, 0, -right.size.X, size.Y-left.size.Y, 0))
		right.draw(draw.Crop(c, left.size.X, 0, size.Y-right.size.Y, 0))
	}, "", nil)
}
