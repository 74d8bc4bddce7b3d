package figure

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/corank/corank/format/table"
)

// Point is one row of results: the given metrics of one network at one size.
type Point struct {
	// Panel and Series say which curve it belongs to. Either may be empty.
	Panel, Series string
	table.Record
}

// metricLabels maps the metrics of evaluate and compare to axis labels.
var metricLabels = map[string]string{
	"edges":                     "Edges in the network",
	"vertices":                  "Genes with an edge",
	"size":                      "Genes in the pathway's subgraph",
	"mean_degree":               "Mean degree",
	"nv_auroc":                  "Neighbour-voting AUROC",
	"degree_auroc":              "AUROC of degree alone",
	"global_auroc":              "Global AUROC",
	"enriched_terms":            "Enriched terms (FDR 5%)",
	"enriched_terms_calibrated": "Enriched terms (calibrated FDR 5%)",
	"tpr":                       "True-positive rate",
	"fpr":                       "False-positive rate",
	"coverage":                  "Share of genes with an edge",
	"modularity":                "Modularity",
	"chi2":                      "Normalised χ² of sub-pathways",
	"guides_recovered":          "Guide genes recovered",
}

func getMetricLabel(metric string) string { return cmp.Or(metricLabels[metric], metric) }

func addCurves(c chart, points []Point, x, y func(table.Record) float64) *chart {
	for _, p := range points {
		c.add(p.Panel, p.Series, marks|solid, x(p.Record), y(p.Record))
	}
	return &c
}

func newColumnGetter(name string) func(table.Record) float64 {
	return func(r table.Record) float64 { return r.Number(name) }
}

// Metric plots the column metric of points against the column size.
func Metric(points []Point, metric, size string) (*Figure, error) {
	c := addCurves(chart{
		title: getMetricLabel(metric) + " against network size",
		x:     axis{label: getMetricLabel(size), log: true}, y: axis{label: getMetricLabel(metric)},
	}, points, newColumnGetter(size), newColumnGetter(metric))
	if metric == "nv_auroc" && len(c.series) == 1 {
		c.series[0].name = "Neighbours"
		for _, p := range points {
			c.add(p.Panel, "Degree alone", marks|solid, p.Number(size), p.Number("degree_auroc"))
		}
	}
	if slices.Contains([]string{"nv_auroc", "degree_auroc", "global_auroc"}, metric) {
		c.y.include = []float64{0.5}
		c.addReference("Chance", func(float64) float64 { return 0.5 })
	}
	return c.buildFigure()
}

const pairsNote = "Each point is a cut of the network. Among annotated genes, " +
	"a pair is true if it shares a term, and predicted if it is an edge."

// ROC draws the part of the ROC curve that the given cuts of networks span.
func ROC(points []Point) (*Figure, error) { return drawROC(points, "tpr", pairsNote) }

// PrecisionRecall draws the precision of the given cuts of networks against their recall.
func PrecisionRecall(points []Point) (*Figure, error) {
	precision := func(r table.Record) float64 { return r.Number("tp") / (r.Number("tp") + r.Number("fp")) }
	points = slices.DeleteFunc(slices.Clone(points), func(p Point) bool {
		return math.IsNaN(p.Number("tp") + p.Number("fp") + p.Number("fn") + p.Number("tn"))
	})
	c := newPrecisionRecallChart(points, "tpr", precision, pairsNote)
	if len(c.series) == 1 { // Other networks may have other genes, and so another chance.
		c.series[0].name = "Network"
		positiveCount := points[0].Number("tp") + points[0].Number("fn")
		negativeCount := points[0].Number("fp") + points[0].Number("tn")
		c.addReference("Chance", func(float64) float64 { return positiveCount / (positiveCount + negativeCount) })
	}
	return c.buildFigure()
}

const predictionsNote = "Each point is a threshold of −log10 q for the terms that genes' neighbours predict. " +
	"Rates are means over genes, as in CAFA."

// PredictionROC draws the ROC curves of the table cafa.
func PredictionROC(cafa []table.Record) (*Figure, error) {
	return drawROC(convertCAFARows(cafa), "recall", predictionsNote)
}

// PredictionPrecisionRecall draws the precision-recall curves of the table cafa.
func PredictionPrecisionRecall(cafa []table.Record) (*Figure, error) {
	return newPrecisionRecallChart(convertCAFARows(cafa), "recall", newColumnGetter("precision"), predictionsNote).buildFigure()
}

func convertCAFARows(cafa []table.Record) (points []Point) {
	for _, r := range cafa {
		points = append(points, Point{Series: fmt.Sprintf("%s genes, %s terms", r["selection"], r["weighting"]), Record: r})
	}
	return points
}

func drawROC(points []Point, recall, note string) (*Figure, error) {
	c := addCurves(chart{
		title: "Partial ROC curve", note: note,
		x: axis{label: getMetricLabel("fpr"), fromZero: true}, y: axis{label: getMetricLabel("tpr"), fromZero: true},
	}, points, newColumnGetter("fpr"), newColumnGetter(recall))
	if len(c.series) == 1 {
		c.series[0].name = "Network"
	}
	c.addReference("Chance", func(x float64) float64 { return x })
	return c.buildFigure()
}

func newPrecisionRecallChart(points []Point, recall string, precision func(table.Record) float64, note string) *chart {
	return addCurves(chart{
		title: "Precision and recall", note: note,
		x: axis{label: "Recall", fromZero: true}, y: axis{label: "Precision", fromZero: true},
	}, points, newColumnGetter(recall), precision)
}

// FoldEnrichment draws the table fold_enrichment of known links.
func FoldEnrichment(rows []table.Record) (*Figure, error) {
	c := chart{
		title: "Known links among the first edges", legendTitle: "Edges in order of",
		note: "The fold is the fraction of the edges that are in a gold standard, " +
			"over that fraction of the eligible pairs of genes. A fold of 0 is not shown.",
		x: axis{label: "Edges taken", fromZero: true}, y: axis{label: "Fold enrichment", log: true, include: []float64{1}},
	}
	if len(rows) > 0 && rows[0]["network_cut"] != "" {
		c.note += " " + formatCutNote(rows[0]["network_cut"])
	}
	for _, standard := range [...]struct{ panel, column string }{
		{"Known links", "positive_fold"}, {"Unlikely links", "negative_fold"},
	} {
		for _, r := range rows {
			c.add(standard.panel, strings.ReplaceAll(r["order"], "_", " "), marks|solid, r.Number("edges"),
				r.Number(standard.column))
		}
	}
	c.addReference("Chance", func(float64) float64 { return 1 })
	return c.buildFigure()
}
