package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/corank/corank/cmd/internal/figure"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/internal/query/growth"
	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/internal/query/sampleqc"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/enrich"
	"github.com/corank/corank/query/evaluate"
	"github.com/corank/corank/query/topology"
)

// Network is what a report on one network shows.
type Network struct {
	// Version is corank's.
	Version string
	// View is the network under the user's cut, and Parameters its table of property and value.
	View       *query.View
	Parameters table.Batches
	// Shape is the topology of TopologyView, which is View or its best edges.
	Shape        *topology.Shape
	TopologyView *query.View
	// Modules describes TopologyView. ClustersPath is the file of its modules, if they were provided.
	Modules      *clustering.Overview
	ClustersPath string
	// Enrichment, unless nil, has a list for each module, from label 1.
	Enrichment *enrich.Result
	// Expression, unless nil, has a profile for each module, from label 1.
	Expression *sampleqc.Summary
	// Picture has the names of genes and the seed, and the pathway if one was scored with the options Pathway.
	Picture figure.Subgraph
	Pathway query.PathwayOptions
	// Labels, which may be nil, has the descriptions of genes.
	Labels annotation.GeneLabels
	// Evaluation, unless nil, scores View against a pathway, against terms, or both.
	Evaluation *evaluate.Result
	// TopologyScores, unless nil, scores TopologyView against the terms, where that differs from View.
	TopologyScores *evaluate.Scores
	// The settings are from ListTermSettings, and nil without an annotation.
	EvaluationSettings, EnrichmentSettings table.Record
	// Warnings are those that the analyses logged, and Commands the command lines that repeat the work.
	Warnings, Commands []string
}

const (
	// maxRankedRows is the row limit of the tables of hubs and terms.
	maxRankedRows = 15
	valueBinCount = 50
	// minRecoveredFraction is the fraction of recovered guides below which a pathway gets a warning.
	minRecoveredFraction = 0.5
)

// Write writes the report.
func (n Network) Write(ctx context.Context, w io.Writer) error {
	m := n.View.Manifest
	p := &page{Title: filepath.Base(n.View.Path), Methods: &methodsText{}, Commands: n.Commands}
	p.Lead = fmt.Sprintf("Reported by corank %s.", n.Version)
	for _, message := range n.Warnings {
		p.addWarning("Logged: %s.", message)
	}
	p.Methods.describeNetwork(m)
	p.Methods.endParagraph()
	p.Methods.addSentence("The analyses were run with corank %s, with the random seed %d.", n.Version, n.Picture.Seed)
	n.summarizeNetwork(p)
	if m.Input != nil && m.Input.Joint != nil {
		addStudies(p, m.Input.Joint)
	}
	n.addSamples(p)
	if err := n.addGenes(ctx, p); err != nil {
		return err
	}
	n.addModules(ctx, p)
	n.addHubs(p)
	n.addTopology(p)
	n.addEvaluation(p)
	n.addPathway(ctx, p)
	p.addSection("Parameters").addTable("", p.collectRecords(n.Parameters), textColumn("Property", "property"),
		textColumn("Value", "value"))
	return p.write(w)
}

// summarizeNetwork starts the summary with the size, the values and the cuts of the network.
func (n Network) summarizeNetwork(p *page) {
	m := n.View.Manifest
	size := fmt.Sprintf("A network of %s edges among %s %s", formatCount(m.Counts.Edges), formatCount(m.Counts.Vertices),
		figure.NodeKind(m.Description))
	if m.Input != nil {
		size += fmt.Sprintf(", from %s samples", formatCount(m.Input.Samples))
	}
	values := fmt.Sprintf("The edges have %s.", figure.DescribeThreshold(n.View))
	if label := figure.ValueLabel(m.Description); label != "value" {
		values += fmt.Sprintf(" The measure of an edge: %s.", label)
	}
	if cutDescription := figure.DescribeCut(m.Description, n.View.Extent().Cut); cutDescription != "" {
		values = "This report uses " + cutDescription + ". " + values
		p.Methods.addSentence("They use %s.", cutDescription)
	}
	if n.TopologyView != n.View {
		values += fmt.Sprintf(" Modules, hubs and topology use the %s edges with %s.",
			formatCount(n.Shape.Edges), figure.DescribeThreshold(n.TopologyView))
	}
	p.Summary = append(p.Summary, size+".", values)
}

// shapeMetrics are the ones shown, with their meanings.
var shapeMetrics = [][2]string{
	{"vertices", "Nodes with an edge"}, {"edges", "Edges"}, {"components", "Connected components"},
	{"largest_component", "Nodes in the largest"},
	{"mean_degree", "Mean degree"}, {"max_degree", "Highest degree"}, {"mean_path_length", "Mean shortest path, in edges"},
	{"diameter", "Longest shortest path, in edges"}, {"transitivity", "Transitivity"},
	{"mean_local_cc", "Mean clustering coefficient"},
}

// findMetric returns the value of the first metric called name, which must exist.
func findMetric(metrics table.Metrics, name string) float64 {
	return metrics[slices.IndexFunc(metrics, func(m table.Metric) bool { return m.Name == name })].Value
}

// addMetricTable appends a table of the metrics in shown, whose elements are a name and a
// label.
func (s *section) addMetricTable(metrics table.Metrics, shown [][2]string) {
	var rows []table.Record
	for _, metric := range shown {
		rows = append(rows, table.Record{"meaning": metric[1], "value": fmt.Sprint(findMetric(metrics, metric[0]))})
	}
	s.addTable("", rows, textColumn("Metric", "meaning"), numberColumn("Value", "value"))
}

func (n Network) addTopology(p *page) {
	s := p.addSection("Topology")
	if n.TopologyView != n.View {
		cutDescription := figure.DescribeCut(n.View.Description, n.TopologyView.Extent().Cut)
		s.addParagraph("The whole network is too dense to describe by its paths, so this section uses " + cutDescription + ".")
		p.Methods.addSentence("Topology was described on %s.", cutDescription)
	}
	if n.Shape.PathSourceCount < len(n.Shape.Vertices) {
		s.addParagraph(fmt.Sprintf("Paths were measured from a random sample of %s nodes. "+
			"Their mean has a standard error of %.2g, and the longest is a lower bound.",
			formatCount(n.Shape.PathSourceCount), n.Shape.MeanPathLengthSE))
	}
	s.addMetricTable(inspect.ListShapeMetrics(n.Shape), shapeMetrics)
	s.addFigure("Degree distribution")(figure.Degrees(n.Shape, figure.FormatCutNote(n.TopologyView)))
	s.addFigure("Histogram of clustering coefficients")(
		figure.Clustering([]*topology.Shape{n.Shape}, []string{""}, figure.FormatCutNote(n.TopologyView)))
	if n.View.Scoring.IsRanked() {
		s.addParagraph("A cut by rank limits the degree, so these degrees say little about whether co-expression is scale-free.")
	}
}

const votingMethods = "by the area under the ROC curve (AUROC) of three-fold neighbour voting [ballouz]"

func (n Network) addEvaluation(p *page) {
	s := p.addSection("Evaluation")
	if n.EvaluationSettings == nil {
		s.addParagraph("No annotation was given. With --annotation, " +
			"this section shows how well the network predicts known functions, and where to cut it.")
		return
	}
	terms := describeTerms(n.EvaluationSettings)
	p.Methods.addSentence("Prediction of function was scored "+votingMethods+" without weights, on the edges with %s "+
		"and on their best 1%% to 80%%, averaged over %s.", figure.DescribeThreshold(n.View), terms)
	sweep := n.Evaluation.Points
	widest := sweep[len(sweep)-1]
	widestLabel := fmt.Sprintf("%d%%", widest.Percent)
	const headline = "On %s, neighbours %s predict a gene's terms with a mean AUROC of %.3f. Degree alone reaches %.3f, and chance 0.5."
	summary := fmt.Sprintf(headline, terms, "at "+figure.DescribeThreshold(n.View), widest.AUROC, widest.DegreeAUROC)
	if scores := n.TopologyScores; scores != nil && scores.Voted > 0 {
		threshold := figure.DescribeThreshold(n.TopologyView)
		summary = fmt.Sprintf(headline, terms, "at the cut of the modules ("+threshold+")", scores.AUROC, scores.DegreeAUROC)
		summary += fmt.Sprintf(
			" All %s edges give %.3f, against %.3f for degree.",
			formatCount(widest.Edges),
			widest.AUROC,
			widest.DegreeAUROC,
		)
		p.Methods.addSentence("It was also scored on the edges with %s.", threshold)
	}
	p.Methods.describeAnnotation(n.EvaluationSettings)
	if index := slices.IndexFunc(sweep, func(point evaluate.Point) bool { return point.Suggested }); index >= 0 {
		summary += fmt.Sprintf(" The smallest cut with 95%% of the best lead over chance is the best %s edges (%d%%).",
			formatCount(sweep[index].Edges), sweep[index].Percent)
	} else {
		summary += " No cut predicts them clearly better than chance."
		p.addWarning("No cut predicts the annotated terms clearly better than chance. " +
			"Check that the annotation and the normalisation suit the matrix.")
	}
	if widest.DegreeAUROC >= widest.AUROC {
		p.addWarning("Degree alone predicts the terms as well as the neighbours do, so the AUROC says little about single edges.")
	}
	p.Summary = append(p.Summary, summary)
	s.addParagraph(summary)
	cuts := p.collectRecords(n.Evaluation.Tables["cuts"])
	s.addTable("By cut", cuts, textColumn("Best", "cut"), numberColumn("Edges", "edges"),
		numberColumn("Genes", "vertices"), numberColumn("AUROC", "nv_auroc"),
		numberColumn("Degree alone", "degree_auroc"), numberColumn("Enriched terms", "enriched_terms"),
		numberColumn("Allowing for hubs", "enriched_terms_calibrated"),
		numberColumn("True-positive rate", "tpr"), numberColumn("False-positive rate", "fpr"))
	points := figure.Sweep(cuts)
	s.addFigure("AUROC against network size")(figure.Metric(points, "nv_auroc", "edges"))
	s.drawCurves(points)

	var best []table.Record
	for batch, err := range n.Evaluation.Tables["terms"] {
		p.err = errors.Join(p.err, err)
		best = append(best, slices.DeleteFunc(p.collectRecords(table.Of(batch...)), func(term table.Record) bool {
			return term["cut"] != widestLabel || term["nv_auroc"] == ""
		})...)
	}
	slices.SortStableFunc(best, func(a, b table.Record) int {
		return cmp.Compare(b.Number("nv_auroc"), a.Number("nv_auroc"))
	})
	s.addTable("The best-predicted terms", best[:min(len(best), maxRankedRows)], textColumn("Term", "term"),
		textColumn("Name", "name"),
		numberColumn("Genes", "members"), numberColumn("AUROC", "nv_auroc"), numberColumn("Degree alone", "degree_auroc"))
}

func (s *section) drawCurves(points []figure.Point) {
	s.addFigure("Enriched terms against network size")(figure.Metric(points, "enriched_terms", "edges"))
	s.addFigure("ROC curve")(figure.ROC(points))
	s.addFigure("Precision against recall")(figure.PrecisionRecall(points))
}

var pathwayMetrics = [][2]string{
	{"guides", "Guide genes listed"}, {"guides_recovered", "Guide genes recovered"}, {"pathway_vertices", "Genes"},
	{"pathway_edges", "Edges"},
	{"communities", "Communities"}, {"modularity", "Modularity"},
	{"chi2", "Agreement of communities with sub-pathways (normalised χ², 0 to 1; 0 if p > 0.05)"},
	{"chi2_p", "Its Monte-Carlo p"},
}

const pathwayMethods = "The agreement of its fast greedy communities [clauset] with the guides' sub-pathways " +
	"was scored by a normalised χ² [liesecke]."

func (n Network) addPathway(ctx context.Context, p *page) {
	if n.Evaluation == nil || n.Evaluation.Subgraph == nil {
		return
	}
	s := p.addSection("Pathway")
	metrics := n.Evaluation.Summary
	s.addMetricTable(metrics, pathwayMetrics)
	s.addFigure("The pathway's subgraph")(n.Picture.Figure(ctx))
	rows := p.collectRecords(n.Evaluation.Tables["communities"])
	for _, row := range rows {
		maps.Copy(row, n.newGeneRecord(row["gene"]))
		if row["guide"] == "1" {
			row["role"] = cmp.Or(row["subpathway"], "guide")
		}
		if row["degree"] == "0" {
			row["community"] = ""
		}
	}
	s.addTable("Its genes, and the guides that it lacks", rows, slices.Concat(geneColumns, []column{
		textColumn("Guide of", "role"), numberColumn("Community", "community"), numberColumn("Degree", "degree"),
	})...)

	guideCount := findMetric(metrics, "guides")
	recoveredCount := findMetric(metrics, "guides_recovered")
	guideFile := filepath.Base(n.Picture.Guides.Name)
	threshold := figure.DescribeThreshold(n.Evaluation.Subgraph)
	p.Summary = append(p.Summary, fmt.Sprintf("At %s, the pathway of %s has %s genes and %s edges, with %s of its %s guides.",
		threshold, guideFile, formatNumber(findMetric(metrics, "pathway_vertices")),
		formatNumber(findMetric(metrics, "pathway_edges")), formatNumber(recoveredCount), formatNumber(guideCount)))
	if recoveredCount < minRecoveredFraction*guideCount {
		p.addWarning("The pathway has fewer than half of its guides. A wider cut, or --vertices, may recover more.")
	}
	edges := "the edges with " + threshold
	if n.Pathway.Vertices > 0 {
		edges = fmt.Sprintf("the fewest best edges that could give %s genes (down to %s)", formatCount(n.Pathway.Vertices), threshold)
	}
	if n.Evaluation.Subgraph == n.View {
		p.Methods.addSentence("The pathway was the stored network, with the %s guide genes of %s.",
			formatNumber(guideCount), guideFile)
	} else {
		p.Methods.addSentence("The pathway was the subgraph of the %s guide genes of %s and the genes linked to at least %d "+
			"of them, among %s.", formatNumber(guideCount), guideFile, cmp.Or(n.Pathway.MinGuides, growth.DefaultMinGuides), edges)
	}
	p.Methods.addSentence("It was drawn in a force-directed layout [fruchterman]. " + pathwayMethods)
}
