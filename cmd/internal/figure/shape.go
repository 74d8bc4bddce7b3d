package figure

import (
	"fmt"

	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query/topology"
)

// Degrees draws a degree distribution, and the laws that were fitted to it. cutNote states its cut.
func Degrees(shape *topology.Shape, cutNote string) (*Figure, error) {
	c := chart{
		title: "Degree distribution",
		note: fmt.Sprintf("%s genes and %s edges. Laws are fitted by maximum likelihood. %s",
			formatCount(len(shape.Vertices)), formatCount(shape.Edges), cutNote),
		x: axis{label: "Degree k (edges of a gene)", log: true}, y: axis{label: "Share of genes, P(k)", log: true},
	}
	for _, d := range shape.Degrees {
		c.add("", "Observed", marks, float64(d.Degree), float64(d.Vertices)/float64(len(shape.Vertices)))
	}
	const steps = 80
	fit := shape.Fit
	span := axis{log: true, low: float64(shape.Degrees[0].Degree), high: float64(shape.Degrees[len(shape.Degrees)-1].Degree)}
	for i := 0; i <= steps && span.low < span.high; i++ {
		k := span.interpolate(float64(i) / steps)
		truncated, power, exponential := inspect.ComputeDensities(fit, k)
		c.add("", fmt.Sprintf("Truncated power law, α = %.3g, κ = %.3g", fit.Shape, fit.Cutoff), solid|reference, k,
			truncated)
		c.add("", fmt.Sprintf("Power law, exponent %.3g", fit.Exponent), dashed|reference, k, power)
		c.add("", fmt.Sprintf("Exponential, rate %.3g", fit.Rate), dashed|reference, k, exponential)
	}
	return c.buildFigure()
}

// Clustering draws a histogram of genes' clustering coefficients for each network, under its title.
// cutNote states their cut.
func Clustering(shapes []*topology.Shape, titles []string, cutNote string) (*Figure, error) {
	const bins = 20
	c := chart{
		title: "Clustering coefficients",
		note: "Genes with two or more neighbours. The coefficient is the share of the pairs of those that are linked. " +
			cutNote,
		x: axis{label: "Local clustering coefficient"}, y: axis{label: "Genes", fromZero: true},
	}
	for i, shape := range shapes {
		histogram := stats.NewHistogram(0, 1, bins)
		for _, vertex := range shape.Vertices {
			histogram.Add(vertex.Clustering)
		}
		c.addHistogram(titles[i], histogram)
	}
	return c.buildFigure()
}

// Values draws a histogram of a network's edges by their value. cutNote states its cut.
func Values(values *stats.Histogram, measure, cutNote string) (*Figure, error) {
	c := chart{
		title: "Values of the edges", note: cutNote,
		x: axis{label: "Value: " + measure}, y: axis{label: "Edges", fromZero: true},
	}
	c.addHistogram("", values)
	return c.buildFigure()
}

func (c *chart) addHistogram(panel string, h *stats.Histogram) {
	if h.Total() == 0 {
		return
	}
	for bin, n := range h.Counts {
		c.add(panel, "", bars, h.BinStart(bin), float64(n))
	}
	c.add(panel, "", bars, h.High, 0)
	c.x.low = h.Low
	c.x.high = h.High
}
