package clustering

// These tests compare results with those of outside programs, in CORANK_REFERENCE_DATA.

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/format/graphfile"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/query/clustering/internal/hcca"
	"github.com/corank/corank/internal/query/clustering/internal/indexes"
	"github.com/corank/corank/internal/query/clustering/internal/mcode"
	"github.com/corank/corank/internal/query/community"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query/geneset"
	"github.com/corank/corank/query/graph"
)

type referenceRow = map[string]string

func readReference(t *testing.T, name string) []referenceRow {
	rows := fixture.Rows(t, "reference/graph/"+name)
	if len(rows) == 0 {
		t.Fatalf("%s is empty", name)
	}
	return rows
}

// readLabels returns a column of a reference table that has one row per gene, in ID order.
func readLabels(t *testing.T, name, column string) []int32 {
	rows := readReference(t, name)
	slices.SortFunc(rows, func(a, b referenceRow) int { return strings.Compare(a["gene"], b["gene"]) })
	var labels []int32
	for _, row := range rows {
		labels = append(labels, int32(fixture.Number(t, row[column])))
	}
	return labels
}

func openReferenceMatrix(t *testing.T) Input {
	reader := testutil.Must(matrix.Open(t.Context(), fixture.Path(t, "reference/graph/in_expr.tsv.gz"), resource.Limits{}))
	return Input{Matrix: reader, Engine: unnormalized}
}

// checkFields compares actual with the same columns of expected, numbers to a relative tolerance.
func checkFields(t *testing.T, expected referenceRow, tolerance float64, actual map[string]any) {
	t.Helper()
	for column, value := range actual {
		isEqual := fmt.Sprint(value) == expected[column]
		if number, ok := value.(float64); ok {
			isEqual = fixture.Near(number, fixture.Number(t, expected[column]), tolerance)
		}
		if !isEqual {
			t.Fatalf("%s is %v, expected the row %v", column, value, expected)
		}
	}
}

// collectRows returns the rows of batches, by column name.
func collectRows(batches table.Batches) []map[string]any {
	var rows []map[string]any
	for batch, err := range batches {
		for i := range testutil.Must(batch, err).RowCount() {
			row := map[string]any{}
			for _, column := range batch {
				row[column.Name] = column.Cell(i)
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func getTableRows(result *Result, name string) []map[string]any {
	return collectRows(result.Tables[slices.IndexFunc(result.Tables, func(t Table) bool { return t.Name == name })].Rows)
}

// checkRows compares whole tables. referenceNames translates the column names that differ.
func checkRows(t *testing.T, actual []map[string]any, expected []referenceRow, tolerance float64, referenceNames map[string]string) {
	t.Helper()
	if len(actual) != len(expected) {
		t.Fatalf("%d rows, expected %d", len(actual), len(expected))
	}
	for i, row := range actual {
		for column, value := range row {
			if name, found := referenceNames[column]; found {
				column = name
			}
			checkFields(t, expected[i], tolerance, map[string]any{column: value})
		}
	}
}

func parseSumOfSquares(t *testing.T, log *testutil.Log) float64 {
	return fixture.Number(t, regexp.MustCompile(`within clusters is (\S+)`).FindStringSubmatch(log.String())[1])
}

func TestNetworkMethodsMatchReference(t *testing.T) {
	testutil.SkipIfShort(t)
	view := openView(t, buildNetwork(t, openReferenceMatrix(t).Matrix, 30), network.Cut{}, 0)
	g := testutil.Must(graph.Load(t.Context(), view, graph.Scores))
	g.MaxThreads = 2
	weights := testutil.Must(weightingSteps.ComputeWeights(g, view.Scoring))
	run := func(method string, maxRank float32, seed uint64, parameters map[string]any) *Result {
		edgeCount, _ := slices.BinarySearch(g.Scores, maxRank+1)
		return testutil.Must(
			Options{Method: method, Parameters: parameters, Seed: seed}.clusterGraph(t.Context(), g.Prefix(edgeCount), view.Scoring),
		)
	}

	t.Run("hcca", func(t *testing.T) {
		results := map[string]*Result{
			"n3_40_200":            run("hcca", 30, 1, nil),
			"n3_40_200_hrr10":      run("hcca", 10, 1, nil),
			"n3_40_200_hrr5":       run("hcca", 5, 1, nil),
			"n3_40_400":            run("hcca", 30, 1, map[string]any{"MaxSize": 400}),
			"n2_40_200":            run("hcca", 30, 1, map[string]any{"Steps": 2}),
			"n2_40_200_unweighted": run("hcca", 30, 1, map[string]any{"Steps": 2, "Weights": "none"}),
		}
		for setting, result := range results {
			if !slices.Equal(result.Labels, readLabels(t, "hcca_membership.tsv", setting)) {
				t.Errorf("%s: the labels differ", setting)
			}
		}
		_, cores, err := hcca.Run(t.Context(), g, weights, hcca.Options{Steps: 3, MinSize: 40, MaxSize: 200, Threads: 1})
		for _, row := range readReference(t, "hcca_trace.tsv") {
			index := testutil.Must(strconv.Atoi(row["cluster"])) - 1
			details := getTableRows(results[row["setting"]], "details")[index]
			checkFields(t, row, 1e-10, map[string]any{
				"round": details["round"], "core_size": details["core_size"], "c_spc": details["c_spc"], "final_size": details["size"],
			})
			if row["setting"] == "n3_40_200" {
				checkFields(t, row, 0, map[string]any{"distinct_candidates": testutil.Must(cores, err)[index].CandidateCount})
			}
		}
	})

	t.Run("mcl", func(t *testing.T) {
		for _, inflation := range []string{"1.15", "1.25", "1.5", "2.0"} {
			actual := run("mcl", 30, 1, map[string]any{"Inflation": fixture.Number(t, inflation)})
			if !slices.Equal(actual.Labels, indexes.RelabelBySize(readLabels(t, "mcl_membership.tsv", "mcl_"+inflation))) {
				t.Errorf("inflation %s: the labels differ", inflation)
			}
		}
	})

	t.Run("mcode", func(t *testing.T) {
		_, geneWeights, err := mcode.Run(t.Context(), g, mcode.Options{MinDegree: 2, Core: 2, Threads: 1})
		for gene, row := range readReference(t, "mcode_weights.tsv") {
			checkFields(t, row, 1e-12, map[string]any{"weight": testutil.Must(geneWeights, err)[gene]})
		}
		for setting, parameters := range map[string]map[string]any{
			"default": nil, "loose": {"Cutoff": 0.5, "Haircut": false}, "depth3": {"Depth": 3}, "fluff": {"Fluff": 0.5},
		} {
			actual := getTableRows(run("mcode", 30, 1, parameters), "details")
			for _, row := range actual {
				delete(row, "cluster")
				delete(row, "size")
			}
			expected := slices.DeleteFunc(
				readReference(t, "mcode_clusters.tsv"),
				func(row referenceRow) bool { return row["setting"] != setting },
			)
			checkRows(t, actual, expected, 1e-12, nil)
		}
	})

	t.Run("leiden", func(t *testing.T) {
		// Every seed must reach the minimum modularity of igraph's Leiden.
		minModularity := map[string]float64{"0": 1, "1": 1}
		rows := readReference(t, "louvain_leiden.tsv")
		for _, row := range rows {
			minModularity[row["weighted"]] = min(minModularity[row["weighted"]], fixture.Number(t, row["leiden_Q"]))
		}
		for _, row := range rows {
			weighting := map[string]Weighting{"0": weightingNone, "1": weightingSteps}[row["weighted"]]
			result := run("leiden", 30, uint64(fixture.Number(t, row["seed"])), map[string]any{"Weights": string(weighting)})
			modularity := community.ComputeModularity(g, result.Labels, testutil.Must(weighting.ComputeWeights(g, view.Scoring)))
			if modularity < minModularity[row["weighted"]]-0.005 {
				t.Errorf("modularity is %v for %v", modularity, row)
			}
		}
	})

	t.Run("meta", func(t *testing.T) {
		partition := run("hcca", 30, 1, nil).Partition
		meta := testutil.Must(BuildMetaNetwork(g, weights, partition, 0))
		slices.SortFunc(meta.Edges, func(x, y MetaEdge) int { return slices.Compare([]int32{x.A, x.B}, []int32{y.A, y.B}) })
		checkRows(t, collectRows(meta.Table()), readReference(t, "meta_network.tsv"), 1e-10, map[string]string{
			"cluster_a": "a", "cluster_b": "b", "weight": "w_ab", "outgoing_a": "out_a", "outgoing_b": "out_b", "connectivity": "c",
		})
		if strong := testutil.Must(BuildMetaNetwork(g, weights, partition, DefaultConnectivity)); len(strong.Edges) != 58 {
			t.Errorf("%d edges reach the default connectivity, expected 58", len(strong.Edges))
		}
	})
}

// newTermLoader returns a JudgeOptions.LoadTerms for the reference annotation. An empty namespace selects all.
func newTermLoader(t *testing.T, namespace string) func(context.Context, []string, []string, bool) (*geneset.Sets, error) {
	return func(ctx context.Context, geneIDs, _ []string, includeIEA bool) (*geneset.Sets, error) {
		source := geneset.Source{
			Annotation: fixture.Path(t, "reference/graph/in_annotation.gaf.gz"),
			Ontology:   fixture.Path(t, "reference/graph/in_go.obo.gz"),
		}
		if includeIEA {
			source.Exclude = []string{"ND"}
		}
		terms, _, err := geneset.Load(ctx, source, geneIDs, "the reference")
		if err != nil || namespace == "" {
			return terms, err
		}
		return terms.In(namespace)
	}
}

func TestTreesAndJunctionsMatchReference(t *testing.T) {
	testutil.SkipIfShort(t)
	var geneIDs []string
	for _, row := range readReference(t, "in_hclust_dist.tsv") {
		geneIDs = append(geneIDs, row["a"], row["b"])
	}
	junctionRows := readReference(t, "hclust_junctions.tsv")
	options := JudgeOptions{LoadTerms: newTermLoader(t, "")}
	for _, row := range junctionRows {
		parameters := map[string]any{"Only": geneIDs, "Linkage": row["method"]}
		if row["distance"] == "mr" {
			parameters["Distance"] = "mr"
		}
		result := testutil.Must(Find(t.Context(), openReferenceMatrix(t), Options{Method: "hclust", Parameters: parameters}))
		expected := slices.DeleteFunc(readReference(t, "hclust_merges.tsv"), func(merge referenceRow) bool {
			return merge["distance"] != row["distance"] || merge["method"] != row["method"]
		})
		checkRows(t, getTableRows(result, "merges"), expected, 1e-9, nil)
		var newick strings.Builder
		if err := graphfile.WriteNewick(&newick, result.Tree); err != nil {
			t.Fatal(err)
		}
		options.TreePaths = append(options.TreePaths, testutil.WriteFile(t, "tree.nwk", newick.String()))
	}
	for i, actual := range collectRows(testutil.Must(Judge(t.Context(), openReferenceMatrix(t), options))) {
		checkFields(
			t,
			junctionRows[i],
			0,
			map[string]any{"BP": actual["junctions_BP"], "CC": actual["junctions_CC"], "MF": actual["junctions_MF"]},
		)
	}
}

func TestKMeansMatchesReference(t *testing.T) {
	testutil.SkipIfShort(t)
	var geneIDs []string
	for _, row := range readReference(t, "kmeans_membership.tsv") {
		if row["kmeans_10"] != "0" { // The reference clustered only the genes that have an edge.
			geneIDs = append(geneIDs, row["gene"])
		}
	}
	run := func(parameter string, value any) (*Result, float64) {
		var log testutil.Log
		options := Options{Method: "kmeans", Parameters: map[string]any{"Only": geneIDs, parameter: value}, Logger: log.Logger()}
		return testutil.Must(Find(t.Context(), openReferenceMatrix(t), options)), parseSumOfSquares(t, &log)
	}
	for _, row := range readReference(t, "kmeans_summary.tsv") {
		var centerIDs []string
		for _, center := range readReference(t, "in_kmeans_start.tsv") {
			if center["k"] == row["k"] {
				centerIDs = append(centerIDs, center["gene"])
			}
		}
		result, sumOfSquares := run("Centers", centerIDs)
		if !slices.Equal(result.Labels, readLabels(t, "kmeans_membership.tsv", "kmeans_"+row["k"])) {
			t.Errorf("k = %s: the labels differ", row["k"])
		}
		checkFields(t, row, 1e-9, map[string]any{"wss": sumOfSquares})
		if _, sumOfSquares := run("Clusters", len(centerIDs)); sumOfSquares > 1.02*fixture.Number(t, row["wss_max_30starts"]) {
			t.Errorf("k = %s from a random start: the sum of squares is %v", row["k"], sumOfSquares)
		}
	}
}

func TestWGCNAMatchesReference(t *testing.T) {
	testutil.SkipIfShort(t)
	for column, setting := range map[string]struct {
		deepSplit   int
		assign      string
		mergeHeight float64
	}{
		"ds2_nopam": {2, "none", 0}, "ds2_pam": {2, "all", 0}, "ds2_pamdendro": {2, "branch", 0}, "ds0_pam": {0, "all", 0},
		"ds4_pam": {4, "all", 0}, "ds4_pamdendro": {4, "branch", 0}, "merged_040": {4, "all", 0.4}, "merged_025": {4, "all", 0.25},
	} {
		input := openReferenceMatrix(t)
		input.Engine.Power = 6
		parameters := map[string]any{"DeepSplit": setting.deepSplit, "Assign": setting.assign, "MergeHeight": setting.mergeHeight}
		result := testutil.Must(Find(t.Context(), input, Options{Method: "wgcna", Parameters: parameters}))
		defer result.Close()
		referenceLabels := readLabels(t, "wgcna_modules.tsv", column)
		expected := referenceLabels
		if setting.mergeHeight > 0 {
			expected = indexes.RelabelBySize(referenceLabels)
		}
		if !slices.Equal(result.Labels, expected) {
			t.Fatalf("%s: the labels differ", column)
		}
		if column != "merged_025" {
			continue
		}
		// Topological overlap is specified to within 1e-6 of float64.
		checkRows(t, getTableRows(result, "merges"), readReference(t, "wgcna_tree.tsv"), 1e-6, nil)
		eigengenes := readReference(t, "wgcna_eigengenes.tsv")
		sampleCount := len(result.alignment.Matrices[0].Samples)
		referenceNames := map[string]string{}
		for module, genes := range result.Members()[1:] {
			name := fmt.Sprint("ME", referenceLabels[genes[0]])
			referenceNames[fmt.Sprint("ME", module+1)] = name
			referenceNames[fmt.Sprint("kME", module+1)] = "k" + name
			checkFields(
				t,
				eigengenes[sampleCount],
				1e-8,
				map[string]any{name: getTableRows(result, "modules")[module]["variance_explained"]},
			)
		}
		checkRows(t, getTableRows(result, "eigengenes"), eigengenes[:sampleCount], 1e-8, referenceNames)
		checkRows(t, getTableRows(result, "kme"), readReference(t, "wgcna_kme.tsv"), 1e-6, referenceNames)
	}
}

// readNamedLabels returns the reference partition with a name such as "hcca_n3_40_200".
func readNamedLabels(t *testing.T, name string) []int32 {
	method, setting, _ := strings.Cut(name, "_")
	file := method + "_membership.tsv"
	for column := range readReference(t, file)[0] {
		if column == setting || column == name || method == "mcl" && strings.HasSuffix(column, setting) {
			return readLabels(t, file, column)
		}
	}
	t.Fatalf("%s has no column for %s", file, name)
	return nil
}

func TestJudgeMatchesReference(t *testing.T) {
	testutil.SkipIfShort(t)
	input := openReferenceMatrix(t)
	input.View = openView(t, buildNetwork(t, openReferenceMatrix(t).Matrix, 30), network.Cut{}, 0)
	options := JudgeOptions{LoadTerms: newTermLoader(t, "CC"), MaxTermSize: new(100), Seed: 1}
	expected := readReference(t, "partition_scores.tsv")
	rowByName := map[string]int{}
	for i, row := range expected {
		var labels []int32
		if strings.HasPrefix(row["partition"], "mcode") {
			labels = testutil.Must(Find(t.Context(), Input{View: input.View}, Options{Method: "mcode"})).Labels
		} else {
			labels = readNamedLabels(t, row["partition"])
		}
		content := "gene\tcluster\n"
		for gene, label := range labels {
			content += fmt.Sprintf("%s\t%d\n", input.View.Genes[gene], label)
		}
		options.PartitionPaths = append(options.PartitionPaths, testutil.WriteFile(t, "clusters.tsv", content))
		rowByName[row["partition"]] = i
	}
	actual := collectRows(testutil.Must(Judge(t.Context(), input, options)))
	for i, row := range expected {
		for referenceName, name := range map[string]string{
			"clusters": "clusters", "genes": "genes", "Q_weighted": "modularity", "Q_unweighted": "modularity_unweighted",
			"db_q1": "davies_bouldin", "db_q2": "davies_bouldin_rms", "mi_total": "mutual_information",
		} {
			checkFields(t, row, 1e-9, map[string]any{referenceName: actual[i][name]})
		}
	}
	for _, row := range readReference(t, "partition_ari.tsv") {
		checkFields(t, row, 1e-10, map[string]any{"ari": actual[rowByName[row["a"]]]["ari_"+options.PartitionPaths[rowByName[row["b"]]]]})
	}
	for _, row := range readReference(t, "clusterjudge.tsv") {
		z := actual[rowByName[row["partition"]]]["clusterjudge_z"].(float64)
		expectedZ := fixture.Number(t, row["z"])
		if math.Abs(z-expectedZ) > 0.1*math.Abs(expectedZ)+0.2 {
			t.Errorf("z is %v, expected the row %v", z, row)
		}
	}
}
