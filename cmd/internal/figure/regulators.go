package figure

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/engine/preprocess"
	"gonum.org/v1/plot/plotter"
)

// Correlations draws, for the conditions A and B, the table correlations of an analysis of regulators
// whose values went through steps.
func Correlations(bins []table.Record, conditions [2]string, steps []string) (*Figure, error) {
	c := chart{
		title: "All correlations, and those that PCIT keeps",
		note:  "Pairs of targets and key regulators. Both densities are shares of all pairs, so the areas compare.",
		x:     axis{label: "Pearson's r", low: -1, high: 1}, y: axis{label: "Density", fromZero: true},
	}
	if preprocess.Whitened(steps) {
		c.x.label = "Value: " + describeWhitened(c.x.label)
	}
	for condition, suffix := range [...]string{"_a", "_b"} {
		pairs := 0.0
		for _, bin := range bins {
			pairs += bin.Number("pairs" + suffix)
		}
		for _, kind := range [...]struct{ name, column string }{{"All pairs (raw)", "pairs"}, {"Significant", "kept"}} {
			for i, bin := range bins {
				width := bin.Number("to") - bin.Number("from")
				c.add(conditions[condition], kind.name, bars, bin.Number("from"), bin.Number(kind.column+suffix)/pairs/width)
				if i == len(bins)-1 {
					c.add(conditions[condition], kind.name, bars, bin.Number("to"), 0)
				}
			}
		}
	}
	return c.buildFigure()
}

// maxLabelsPerSeries is how many genes of each marked kind a smear plot names.
const maxLabelsPerSeries = 5

// Smear draws the table genes of an analysis of regulators: each gene's difference against its mean.
// steps are those that the values went through, or nil if they are unknown.
func Smear(genes []table.Record, conditions [2]string, steps []string, label func(id string) string) (*Figure, error) {
	return newSmearChart(genes, conditions, steps, label).buildFigure()
}

func newSmearChart(genes []table.Record, conditions [2]string, steps []string, label func(id string) string) *chart {
	c := &chart{
		title:       fmt.Sprintf("Expression in %s against %s", conditions[0], conditions[1]),
		legendTitle: "Genes",
		note:        "Labels name the targets and the key regulators that differ most. ",
		x:           axis{label: "Mean expression"},
		y:           axis{label: fmt.Sprintf("Difference, %s − %s", formatName(conditions[0]), formatName(conditions[1]))},
		size:        largePanelSize,
	}
	switch unit := describeUnit(steps); {
	case unit != "":
		c.x.label += ", " + unit
		c.y.label += ", in " + unit
	case steps == nil:
		c.note += "Values are on the scale of the analysis, which for counts is log2(CPM + 1) by default."
	case len(steps) == 0:
		c.note += "Values are in the unit of the input."
	default:
		c.note += "Values are those after the steps " + strings.Join(steps, ", ") + "."
	}
	others := &series{name: "Others", style: dots, color: Grey}
	higher := &series{name: "Targets, higher in " + conditions[0], style: marks, color: Vermilion}
	lower := &series{name: "Targets, higher in " + conditions[1], style: marks, color: SkyBlue}
	key := &series{name: "Key regulators", style: marks, color: Black, shape: Triangle}
	c.series = []*series{others, higher, lower, key}
	genes = slices.SortedStableFunc(slices.Values(genes), func(a, b table.Record) int {
		return cmp.Compare(math.Abs(b.Number("difference")), math.Abs(a.Number("difference")))
	})
	for _, gene := range genes {
		point := plotter.XY{X: gene.Number("avgexpr"), Y: gene.Number("difference")}
		isLabelled := false
		mark := func(target *series, labelCount int) {
			target.points = append(target.points, point)
			isLabelled = isLabelled || len(target.points) <= labelCount
		}
		switch {
		case gene["target"] == "1" && point.Y > 0:
			mark(higher, maxLabelsPerSeries)
		case gene["target"] == "1":
			mark(lower, maxLabelsPerSeries)
		case gene["key"] != "1":
			mark(others, 0)
		}
		if gene["key"] == "1" {
			mark(key, maxLabelsPerSeries)
		}
		if isLabelled && c.x.isPlottable(point.X) && c.y.isPlottable(point.Y) {
			c.callouts = append(c.callouts, callout{label(gene["gene"]), point})
		}
	}
	for _, s := range c.series {
		s.name += fmt.Sprintf(" (%s)", formatCount(len(s.points)))
	}
	c.addReference("", func(float64) float64 { return 0 })
	return c
}
