package conformance

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/evaluate"
	"github.com/corank/corank/query/geneset"
	"github.com/corank/corank/query/graph"
	"github.com/corank/corank/query/topology"
)

func readGraphReference(t *testing.T, name string) []map[string]string {
	t.Helper()
	rows := fixture.Rows(t, "reference/graph/"+name)
	if len(rows) == 0 {
		t.Fatalf("%s is empty", name)
	}
	return rows
}

// readColumnByKey returns one column of a table of keys as a row.
func readColumnByKey(t *testing.T, name, column string) map[string]string {
	row := map[string]string{}
	for _, r := range readGraphReference(t, name) {
		row[r["key"]] = r[column]
	}
	return row
}

// checkRelative compares columns of row with values by their ratio, for numbers that may be far below 1.
func checkRelative(t *testing.T, row map[string]string, tolerance float64, values map[string]float64) {
	t.Helper()
	for column, value := range values {
		if expected := fixture.Number(t, row[column]); value != expected && !fixture.Near(value/expected, 1, tolerance) &&
			!(math.IsNaN(value) && math.IsNaN(expected)) {
			t.Errorf("%s is %v, expected %v in %v", column, value, expected, row)
		}
	}
}

func TestEvaluationMatchesReference(t *testing.T) {
	expression := readValues(t, "reference/graph/in_expr.tsv.gz")
	view := expression.build(t, engine.Options{Cut: network.Cut{MaxRank: 30}})
	g := testutil.Must(graph.Load(t.Context(), view, graph.Scores))
	all, _ := loadReferenceGO(t, "in_annotation.gaf.gz")
	sets := testutil.Must(all.Sized(5, 100))

	t.Run("voting", func(t *testing.T) {
		checkVoting(t, g, sets, testutil.Must(clustering.Weighting("steps").ComputeWeights(g, view.Scoring)))
	})

	t.Run("confusion", func(t *testing.T) {
		cuts := map[string]evaluate.Scores{}
		for _, point := range testutil.Must(evaluate.Sweep(t.Context(), g, sets, evaluate.Options{})) {
			cuts[fmt.Sprintf("top%d%%", point.Percent)] = point.Scores
		}
		ranks := []float32{1, 2, 5, 10, 20, 30}
		edges := []int{}
		for _, rank := range ranks {
			count, _ := slices.BinarySearch(g.Scores, rank+1)
			edges = append(edges, count)
		}
		for i, point := range testutil.Must(evaluate.Sweep(t.Context(), g, sets, evaluate.Options{EdgeCounts: edges})) {
			cuts[fmt.Sprint("hrr<=", ranks[i])] = point.Scores
		}
		for _, row := range readGraphReference(t, "confusion.tsv") {
			cut := cuts[row["cut"]]
			c := map[string]evaluate.Confusion{"annotated": cut.Annotated, "all": cut.All}[row["universe"]]
			checkFields(t, row, 1e-10, map[string]any{
				"edges": cut.Edges,
				"TP":    c.TP,
				"FP":    c.FP,
				"FN":    c.FN,
				"TN":    c.TN,
				"TPR":   float64(c.TP) / float64(c.TP+c.FN),
				"FPR":   float64(c.FP) / float64(c.FP+c.TN),
			})
		}
	})

	t.Run("enrichment", func(t *testing.T) {
		scores := testutil.Must(evaluate.ScoreNetwork(t.Context(), view, evaluate.NetworkOptions{Sets: sets})).Points[0]
		for i, row := range readGraphReference(t, "edge_enrichment.tsv") {
			term := scores.Terms[i]
			checkFields(t, row, 0, map[string]any{"term": sets.Terms[i].ID, "n": term.Members, "edges": term.Edges})
			checkRelative(t, row, 1e-6, map[string]float64{"p": term.P, "q": term.Q})
		}
		if scores.CalibratedEnriched < 500 {
			t.Errorf("the calibrated test finds only %d enriched terms", scores.CalibratedEnriched)
		}
		if scores.Enriched != 589 {
			t.Errorf("%d terms are enriched, expected 589", scores.Enriched)
		}
	})

	t.Run("pathway", func(t *testing.T) {
		guides := testutil.Must(query.ReadGuides(t.Context(), fixture.Path(t, "reference/graph/in_guides.tsv")))
		cases := map[string]query.PathwayOptions{"hrr30": {}, "hrr30_min1": {MinGuides: 1}, "grown": {Vertices: 200}}
		for i, row := range readGraphReference(t, "fastgreedy_summary.tsv") {
			if options, ok := cases[row["network"]]; ok {
				networkOptions := evaluate.NetworkOptions{Guides: &guides, Pathway: options}
				metrics := indexMetrics(testutil.Must(evaluate.ScoreNetwork(t.Context(), view, networkOptions)).Summary)
				checkFields(t, row, 1e-8, map[string]any{"Q_rule": metrics["pathway modularity"]})
				checkFields(t, readGraphReference(t, "chi2.tsv")[i], 1e-9, map[string]any{
					"case": row["network"], "n": metrics["pathway guides_recovered"], "score": metrics["pathway chi2"],
				})
			}
		}
	})

	t.Run("topology", func(t *testing.T) {
		strong := expression.build(t, engine.Options{Rank: engine.Unranked, Cut: network.Cut{MinValue: new(0.8)}})
		for column, view := range map[string]*query.View{"hrr30": view, "pearson08": strong} {
			checkShape(t, testutil.Must(topology.Describe(t.Context(), view, topology.Options{AllEdges: true})), column)
		}
	})

	t.Run("nearest neighbour", func(t *testing.T) {
		options := evaluate.MatrixOptions{LoadSets: func(_, _ []string) (*geneset.Sets, error) {
			withIEA, _ := loadReferenceGO(t, "in_annotation.gaf.gz", "ND")
			return withIEA.Sized(5, 19)
		}}
		options.Engine.Normalize.Steps = []string{"none"}
		reader := testutil.Must(matrix.FromRows(expression.genes, expression.samples, expression.rows))
		result := testutil.Must(evaluate.ScoreMatrix(t.Context(), reader, options))
		metrics := indexMetrics(result.Summary)
		areas := testutil.Must(table.RecordsOf(result.Tables["auc"]))
		for i, row := range readGraphReference(t, "nn_auc.tsv") {
			area := areas[i/4*4+slices.Index([]string{"pcc", "rank", "mr", "hrr"}, row["measure"])]
			namespace := area["namespace"]
			checkFields(t, row, 1e-6, map[string]any{
				"ns": namespace, "terms": int(metrics[namespace+" terms"]), "genes": int(metrics[namespace+" genes"]),
				"positives": int(metrics[namespace+" positives"]), "auc": area.Number("auc"),
			})
			checkFields(t, row, 1e-5, map[string]any{"auc_grid": area.Number("auc_grid")})
		}
	})
}

// indexMetrics returns the values of metrics by "scope name".
func indexMetrics(metrics table.Metrics) map[string]float64 {
	values := map[string]float64{}
	for _, metric := range metrics {
		values[metric.Scope+" "+metric.Name] = metric.Value
	}
	return values
}

func checkVoting(t *testing.T, g *graph.Graph, sets *geneset.Sets, stepWeights []float32) {
	drawn := map[string][]string{}
	for _, row := range readGraphReference(t, "in_nv_order.tsv.gz") {
		drawn[row["term"]] = strings.Split(row["genes"], ",")
	}
	order := func(term string, members []int32) {
		slices.SortFunc(members, func(a, b int32) int {
			return slices.Index(drawn[term], g.Genes[a]) - slices.Index(drawn[term], g.Genes[b])
		})
	}
	run := func(options evaluate.Options) *evaluate.Scores {
		options.EdgeCounts = []int{g.EdgeCount()}
		return &testutil.Must(evaluate.Sweep(t.Context(), g, sets, options))[0].Scores
	}
	plain := run(evaluate.Options{Order: order})
	loops := run(evaluate.Options{Order: order, SelfLoops: true})
	weighted := run(evaluate.Options{Order: order, Weights: stepWeights})
	for i, row := range readGraphReference(t, "nv_per_term.tsv") {
		checkFields(t, row, 1e-8, map[string]any{
			"term": sets.Terms[i].ID, "n": plain.Terms[i].Members, "auroc": plain.Terms[i].AUROC,
			"mean_degree": plain.Terms[i].MeanDegree, "degree_auroc": plain.Terms[i].DegreeAUROC,
			"auroc_selfloops": loops.Terms[i].AUROC,
			"auroc_weighted":  weighted.Terms[i].AUROC, "degree_auroc_weighted": weighted.Terms[i].DegreeAUROC,
		})
	}
	checkFields(t, readColumnByKey(t, "nv_summary.tsv", "value"), 1e-9, map[string]any{
		"vertices": plain.Vertices, "terms": plain.Voted, "mean_auroc": plain.AUROC, "mean_degree_auroc": plain.DegreeAUROC,
		"mean_auroc_selfloops": loops.AUROC, "mean_auroc_weighted": weighted.AUROC,
		"global_auroc": plain.GlobalAUROC, "global_auroc_selfloops": loops.GlobalAUROC,
	})
	for seed := range uint64(5) {
		if area := run(evaluate.Options{Seed: seed + 1}).AUROC; math.Abs(area-0.627) > 0.006 {
			t.Errorf("the seed %d gives an AUROC of %v", seed+1, area)
		}
	}
}

func checkShape(t *testing.T, shape *topology.Shape, column string) {
	expected := readColumnByKey(t, "topology.tsv", column)
	for key := range expected {
		tolerance := 1e-9
		metrics := inspect.ListShapeMetrics(shape)
		if strings.HasPrefix(key, "mle_trunc") {
			tolerance = 1e-4
		}
		checkRelative(t, expected, tolerance, map[string]float64{key: metrics[slices.IndexFunc(metrics, func(m table.Metric) bool {
			return m.Name == key
		})].Value})
	}
	vertices := map[string]topology.Vertex{}
	for _, vertex := range shape.Vertices {
		vertices[vertex.Gene] = vertex
	}
	for _, row := range readGraphReference(t, "topology_per_gene.tsv") {
		vertex, linked := vertices[row["gene"]]
		if column == "pearson08" {
			checkFields(t, row, 0, map[string]any{"degree_pearson08": vertex.Degree})
		} else if checkFields(t, row, 0, map[string]any{"degree": vertex.Degree}); linked {
			checkFields(t, row, 1e-9, map[string]any{"local_cc": vertex.Clustering})
		}
	}
}

func TestSweepOfArabidopsis(t *testing.T) {
	counts := readValues(t, "data/studies/arabidopsis/rnaseq_pooled_counts.tsv.gz").head(6000)
	var options engine.Options
	options.Normalize.Steps = []string{"cpm"}
	g := testutil.Must(graph.Load(t.Context(), counts.build(t, options), graph.Unweighted))
	source := geneset.Source{
		Annotation: fixture.Path(t, "data/studies/arabidopsis/tair.gaf.gz"),
		Ontology:   fixture.Path(t, "data/studies/go/go-basic.from-GO.db.obo.gz"),

		IDColumns: []string{"11"}}
	all, _, err := geneset.Load(t.Context(), source, g.Genes, "the counts")
	points := testutil.Must(evaluate.Sweep(t.Context(), g, testutil.Must(testutil.Must(all, err).Sized(5, 100)),
		evaluate.Options{}))
	first := points[0]
	last := points[len(points)-1]
	if !(last.AUROC > 0.58 && last.AUROC > last.DegreeAUROC && first.PartialAUCLift > last.PartialAUCLift &&
		last.PartialAUCLift > 1.5) {
		t.Errorf("the best 1%% score %v, and all edges %v", first.Metrics(), last.Metrics())
	}
}
