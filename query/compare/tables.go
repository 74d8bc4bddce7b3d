package compare

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/comparisondir"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/query/growth"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/internal/version"
)

func (r *runner) buildTables() map[comparisondir.Table]table.Batches {
	return map[comparisondir.Table]table.Batches{
		comparisondir.Winners: r.WinnerTable, comparisondir.Networks: r.buildNetworkTable(),
		comparisondir.Metrics: r.buildMetricTable(), comparisondir.Pathways: r.buildPathwayTable(),
		comparisondir.Cooccurrence: r.buildCooccurrenceTable(), comparisondir.Intersections: r.buildIntersectionTable(),
		comparisondir.Anova: r.buildAnovaTable(), comparisondir.Settings: r.buildSettingsTable(),
	}
}

// buildSettingsTable returns the settings that no network records.
func (r *runner) buildSettingsTable() table.Batches {
	settings := []tabulate.Property{
		{Name: "version", Value: version.Get()},
		{Name: "seed", Value: r.Seed},
		{Name: "ties", Value: cmp.Or(string(r.Ties), "max")},
		{Name: "common_genes", Value: len(r.geneIDs)},
		{Name: "min_guides", Value: cmp.Or(r.MinGuides, growth.DefaultMinGuides)},
	}
	if r.terms != nil && r.DescribeTerms != nil {
		termSettings := r.DescribeTerms(r.terms)
		for _, name := range slices.Sorted(maps.Keys(termSettings)) {
			settings = append(settings, tabulate.Property{Name: name, Value: termSettings[name]})
		}
	}
	return tabulate.OfProperties(settings)
}

func buildTable[R any](rows []R, fields ...[]tabulate.Field[R]) table.Batches {
	return table.Of(tabulate.BatchOf(rows, slices.Concat(fields...)...)...)
}

func newRecipeFields[R any](getValue func(R) Recipe) []tabulate.Field[R] {
	return []tabulate.Field[R]{
		tabulate.Text("network", func(row R) string { return getValue(row).Name }),
		tabulate.Text("matrix", func(row R) string { return getValue(row).Matrix }),
		tabulate.Text("normalize", func(row R) string { return formatSteps(getValue(row).Normalize.Steps) }),
		tabulate.Text("measure", func(row R) string { return string(getValue(row).Measure) }),
		tabulate.Text("rank", func(row R) string { return string(getValue(row).Rank) }),
	}
}

// buildWinnerTable returns a row for each goal that has a winner.
func (r *Result) buildWinnerTable() table.Batches {
	text := tabulate.Text[Winner]
	number := tabulate.Number[Winner, float64]
	count := tabulate.Count[Winner, int]
	return buildTable(r.Winners,
		[]tabulate.Field[Winner]{text("goal", func(w Winner) string { return w.Goal })},
		newRecipeFields(func(w Winner) Recipe { return w.Recipe }),
		[]tabulate.Field[Winner]{
			count("edges", func(w Winner) int { return w.Edges }),
			number("score", func(w Winner) float64 { return w.Score }),
			number("se", func(w Winner) float64 { return w.SE }),
			number("coverage", func(w Winner) float64 { return w.Coverage }),
			text("runner_up", func(w Winner) string { return w.RunnerUp }),
			number("lead", func(w Winner) float64 { return w.Lead }),
			number("lead_se", func(w Winner) float64 { return w.LeadSE }),
			count("tied", func(w Winner) int { return w.Tied }),
			text("build", func(w Winner) string { return w.Command }),
		})
}

func (r *runner) buildNetworkTable() table.Batches {
	lastCutIndex := len(r.cuts) - 1
	hasTerms := r.terms != nil
	hasGuides := len(r.guideSets) > 0
	number := func(name string, isDefined bool, getValue func(*Network) float64) tabulate.Field[*Network] {
		return tabulate.Number(name, func(n *Network) float64 {
			if !isDefined || n.Err != nil {
				return math.NaN()
			}
			return getValue(n)
		})
	}
	return buildTable(r.Networks, newRecipeFields(func(n *Network) Recipe { return n.Recipe }), []tabulate.Field[*Network]{
		tabulate.Text("status", func(n *Network) string { return map[bool]string{true: "ok", false: "failed"}[n.Err == nil] }),
		number("edges", true, func(n *Network) float64 { return float64(n.cuts[lastCutIndex].edgeCount) }),
		number("coverage", true, func(n *Network) float64 { return n.cuts[lastCutIndex].coverage }),
		number("function_score", hasTerms, func(n *Network) float64 { return n.functionScore.value }),
		number("function_se", hasTerms, func(n *Network) float64 { return n.functionScore.computeStandardError() }),
		number("pathway_score", hasGuides, func(n *Network) float64 { return n.pathwayScore.value }),
		number("pathway_se", hasGuides, func(n *Network) float64 { return n.pathwayScore.computeStandardError() }),
		tabulate.Text("build", func(n *Network) string { return r.formatCommand(n, lastCutIndex) }),
		tabulate.Text("error", func(n *Network) string {
			if n.Err == nil {
				return ""
			}
			return strings.Join(strings.Fields(r.FormatOption.FormatError(n.Err)), " ")
		}),
	})
}

// metricRow is one number of a tidy table.
type metricRow struct {
	network, other *Network
	// pathway is the edges of a cut, or the vertices of a pathway.
	pathway string
	size    int32
	table.Metric
}

func (template metricRow) expandMetrics(metrics table.Metrics) (rows []metricRow) {
	for _, template.Metric = range metrics {
		rows = append(rows, template)
	}
	return rows
}

func (template metricRow) expandPathways(pathways []pathwayScores) (rows []metricRow) {
	for _, p := range pathways {
		template.pathway = p.set.name
		template.size = int32(p.targetVertexCount)
		rows = append(rows, template.expandMetrics(p.metrics)...)
	}
	return rows
}

var (
	metricRecipeFields  = newRecipeFields(func(r metricRow) Recipe { return r.network.Recipe })
	metricPathwayFields = []tabulate.Field[metricRow]{
		tabulate.Text("pathway", func(r metricRow) string { return r.pathway }),
		tabulate.Number("vertices", func(r metricRow) int32 { return r.size }),
	}
	metricValueFields = []tabulate.Field[metricRow]{
		tabulate.Text("metric", func(r metricRow) string { return r.Name }),
		tabulate.Number("value", func(r metricRow) float64 { return r.Value }),
	}
)

func (r *runner) buildMetricTable() table.Batches {
	var rows []metricRow
	for _, n := range r.Networks {
		if n.Err != nil {
			rows = append(rows, metricRow{network: n, size: table.MissingInt, Name: "failed", Value: 1})
			continue
		}
		for i, cut := range n.cuts {
			rows = append(rows, metricRow{network: n, size: int32(r.cuts[i])}.expandMetrics(cut.metrics)...)
		}
	}
	return buildTable(rows, metricRecipeFields,
		[]tabulate.Field[metricRow]{tabulate.Number("cut", func(r metricRow) int32 { return r.size })}, metricValueFields)
}

func (r *runner) buildPathwayTable() table.Batches {
	var rows []metricRow
	for _, n := range filterSuccessful(r.Networks) {
		rows = append(rows, metricRow{network: n}.expandPathways(n.pathways)...)
	}
	return buildTable(rows, metricRecipeFields, metricPathwayFields, metricValueFields)
}

func (r *runner) buildIntersectionTable() table.Batches {
	var rows []metricRow
	for _, pair := range r.intersections {
		template := metricRow{network: pair.a, other: pair.b, size: table.MissingInt}
		rows = append(append(rows, template.expandMetrics(pair.scores.metrics)...), template.expandPathways(pair.pathways)...)
	}
	return buildTable(rows, []tabulate.Field[metricRow]{
		tabulate.Text("network_a", func(r metricRow) string { return r.network.Name }),
		tabulate.Text("network_b", func(r metricRow) string { return r.other.Name }),
	}, metricPathwayFields, metricValueFields)
}

func (r *runner) buildCooccurrenceTable() table.Batches {
	networks := filterSuccessful(r.Networks)
	columns := tabulate.BatchOf(networks, tabulate.Text("network", func(n *Network) string { return n.Name }))
	for i, n := range networks {
		columns = append(columns, table.Column{Name: n.Name, Values: table.Numbers[int64](r.sharedEdgeCounts[i])})
	}
	return table.Of(columns...)
}

// response is a number of each network whose variance is analysed.
type response struct {
	name     string
	getValue func(*Network) float64
}

func (r *runner) listResponses() (all []response) {
	findMetric := func(metrics table.Metrics, name string) float64 {
		return metrics[slices.IndexFunc(metrics, func(m table.Metric) bool { return m.Name == name })].Value
	}
	if r.terms != nil {
		all = append(all, response{"function_score", func(n *Network) float64 { return n.functionScore.value }})
		for _, name := range []string{"global_auroc", "enriched_terms", "tpr"} {
			all = append(all, response{
				name, func(n *Network) float64 { return findMetric(n.cuts[r.bestCutIndex].metrics, name) },
			})
		}
	}
	if len(r.guideSets) > 0 {
		all = append(all, response{"pathway_score", func(n *Network) float64 { return n.pathwayScore.value }})
		for _, name := range []string{"modularity", "guides_recovered"} {
			all = append(all, response{name, func(n *Network) float64 {
				return n.averageOverPathways(func(p pathwayScores) float64 { return findMetric(p.metrics, name) })
			}})
		}
	}
	return all
}

// buildAnovaTable has one observation of each network, since its cuts are not independent.
func (r *runner) buildAnovaTable() table.Batches {
	type row struct {
		metric, factor string
		stats.Effect
	}
	var rows []row
	factors := []string{"data_set", "measure", "rank", "residual"}
	for _, response := range r.listResponses() {
		var values []float64
		var dataSets, measures, ranks []string
		for _, n := range filterSuccessful(r.Networks) {
			if value := response.getValue(n); !math.IsNaN(value) {
				values = append(values, value)
				dataSets = append(dataSets, n.data.name)
				measures = append(measures, string(n.Measure))
				ranks = append(ranks, string(n.Rank))
			}
		}
		for i, effect := range stats.Anova(values, dataSets, measures, ranks) {
			rows = append(rows, row{response.name, factors[i], effect})
		}
	}
	number := tabulate.Number[row, float64]
	return buildTable(rows, []tabulate.Field[row]{
		tabulate.Text("metric", func(r row) string { return r.metric }),
		tabulate.Text("factor", func(r row) string { return r.factor }),
		tabulate.Count("df", func(r row) int { return r.DF }),
		number("sum_squares", func(r row) float64 { return r.SumSquares }),
		number("share", func(r row) float64 { return r.VarianceFraction }),
		number("f", func(r row) float64 { return r.F }),
		number("p", func(r row) float64 { return r.P }),
	})
}
