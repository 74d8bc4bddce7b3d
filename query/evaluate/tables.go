package evaluate

import (
	"fmt"
	"slices"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/query/geneset"
)

// Metrics returns the summary of a cut.
func (s *Scores) Metrics() (m table.Metrics) {
	m.Add("vertices", s.Vertices)
	m.Add("edges", s.Edges)
	m.Add("mean_degree", s.MeanDegree)
	m.Add("terms", len(s.Terms))
	m.Add("voted_terms", s.Voted)
	m.Add("nv_auroc", s.AUROC)
	m.Add("degree_auroc", s.DegreeAUROC)
	m.Add("global_auroc", s.GlobalAUROC)
	m.Add("enriched_terms", s.Enriched)
	m.Add("enriched_terms_calibrated", s.CalibratedEnriched)
	m.Add("tpr", s.Annotated.computeTPR())
	m.Add("fpr", s.Annotated.computeFPR())
	m.Add("fpr_all_genes", s.All.computeFPR())
	m.Add("tp", float64(s.Annotated.TP))
	m.Add("fp", float64(s.Annotated.FP))
	m.Add("fn", float64(s.Annotated.FN))
	m.Add("tn", float64(s.Annotated.TN))
	return m
}

// buildTermBatch returns a row for each term of the sets that were evaluated.
func (s *Scores) buildTermBatch(sets *geneset.Sets) table.Batch {
	return slices.Concat(tabulate.BatchOf(sets.Terms,
		tabulate.Text("term", func(t geneset.Term) string { return t.ID }),
		tabulate.Text("name", func(t geneset.Term) string { return t.Name }),
		tabulate.Text("namespace", func(t geneset.Term) string { return t.Namespace }),
		tabulate.Count("size", func(t geneset.Term) int { return len(t.Members) }),
	), tabulate.BatchOf(s.Terms,
		tabulate.Count("members", func(t TermScores) int { return t.Members }),
		tabulate.Number("nv_auroc", func(t TermScores) float64 { return t.AUROC }),
		tabulate.Number("degree_auroc", func(t TermScores) float64 { return t.DegreeAUROC }),
		tabulate.Number("mean_degree", func(t TermScores) float64 { return t.MeanDegree }),
		tabulate.Count("edges", func(t TermScores) int { return t.Edges }),
		tabulate.Number("p", func(t TermScores) float64 { return t.P }),
		tabulate.Number("q", func(t TermScores) float64 { return t.Q }),
		tabulate.Number("p_calibrated", func(t TermScores) float64 { return t.CalibratedP }),
		tabulate.Number("q_calibrated", func(t TermScores) float64 { return t.CalibratedQ }),
	))
}

// formatCut returns the cut as a percentage, in the syntax of network.Amount.
func (p *Point) formatCut() string { return fmt.Sprintf("%d%%", p.Percent) }

// buildSweepMetrics returns the metrics of the cut, followed by those of the sweep.
func (p *Point) buildSweepMetrics() table.Metrics {
	m := p.Metrics()
	m.Add("partial_auc", p.PartialAUC)
	m.Add("partial_auc_lift", p.PartialAUCLift)
	m.Add("suggested", numeric.BoolToInt(p.Suggested))
	return m
}

// buildCutTable returns a row for each cut of a sweep, and a column for each metric.
func buildCutTable(points []Point) table.Batches {
	columns := []tabulate.Field[Point]{tabulate.Text("cut", func(p Point) string { return p.formatCut() })}
	for i, metric := range points[0].buildSweepMetrics() {
		columns = append(columns, tabulate.Number(metric.Name, func(p Point) float64 { return p.buildSweepMetrics()[i].Value }))
	}
	return table.Of(tabulate.BatchOf(points, columns...)...)
}

// buildSweepTermTable returns a row for each cut and term.
func buildSweepTermTable(points []Point, sets *geneset.Sets) table.Batches {
	return mapBatches(points, func(p *Point) table.Batch {
		return prependLabel("cut", p.formatCut(), p.buildTermBatch(sets))
	})
}

// mapBatches returns a table with the result of batch for each of parts.
func mapBatches[Part any](parts []Part, batch func(*Part) table.Batch) table.Batches {
	return func(yield func(table.Batch, error) bool) {
		for i := range parts {
			if !yield(batch(&parts[i]), nil) {
				return
			}
		}
	}
}

// prependLabel inserts a first column called name, with label in every row of batch.
func prependLabel(name, label string, batch table.Batch) table.Batch {
	return slices.Insert(batch, 0, table.Column{Name: name, Values: slices.Repeat(table.Texts{label}, batch.RowCount())})
}
