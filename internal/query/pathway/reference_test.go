package pathway

import (
	"math"
	"slices"
	"testing"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/query/community"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query/graph"
	"gonum.org/v1/gonum/stat"
)

func readReference(t *testing.T, name string) []map[string]string {
	t.Helper()
	rows := fixture.Rows(t, "reference/graph/"+name)
	if len(rows) == 0 {
		t.Fatalf("%s is empty", name)
	}
	return rows
}

// checkColumns compares values with the columns of a reference row.
func checkColumns(t *testing.T, row map[string]string, tolerance float64, values map[string]float64) {
	t.Helper()
	for column, value := range values {
		if !fixture.Near(value, fixture.Number(t, row[column]), tolerance) {
			t.Fatalf("%s is %v in the row %v", column, value, row)
		}
	}
}

// readProfiles returns the reference expression values by gene ID.
func readProfiles(t *testing.T) map[string][]float64 {
	reader := testutil.Must(matrix.Open(t.Context(), fixture.Path(t, "reference/graph/in_expr.tsv.gz"), resource.Limits{}))
	defer reader.Close()
	profiles := map[string][]float64{}
	testutil.Must(0, reader.Scan(t.Context(), make([]float64, 100*reader.Stride()), func(geneID string, row []float64) error {
		profiles[geneID] = slices.Clone(row)
		return nil
	}))
	return profiles
}

// loadReferenceGraph returns one of the reference subnetworks. Its values are correlations over all samples.
func loadReferenceGraph(t *testing.T, name string, genes []string, profiles map[string][]float64) *graph.Graph {
	rows := slices.DeleteFunc(readReference(t, "plc_edges.tsv.gz"), func(row map[string]string) bool {
		return row["network"] != name
	})
	if name == "full" {
		rows = readReference(t, "in_hrr30.tsv.gz")
	}
	var edges []network.Edge
	for _, row := range rows {
		value := stat.Correlation(profiles[row["a"]], profiles[row["b"]], nil)
		edges = append(edges, network.Edge{
			A:     int32(slices.Index(genes, row["a"])),
			B:     int32(slices.Index(genes, row["b"])),
			Value: float32(value),
		})
	}
	return testutil.Must(graph.FromEdges(t.Context(), genes, edges, graph.Values, 1))
}

func TestFastGreedyMatchesReference(t *testing.T) {
	profiles := readProfiles(t)
	memberships := map[string][]map[string]string{}
	for _, row := range readReference(t, "fastgreedy_membership.tsv") {
		memberships[row["network"]] = append(memberships[row["network"]], row)
	}
	for _, summary := range readReference(t, "fastgreedy_summary.tsv") {
		t.Run(summary["network"], func(t *testing.T) {
			var genes []string
			var igraph []int32
			rows := memberships[summary["network"]]
			for _, row := range rows {
				genes = append(genes, row["gene"])
				igraph = append(igraph, int32(fixture.Number(t, row["igraph"])))
			}
			g := loadReferenceGraph(t, summary["network"], genes, profiles)
			plain := testutil.Must(community.FastGreedy(t.Context(), g, nil))
			weighted := testutil.Must(community.FastGreedy(t.Context(), g, g.Values))
			for gene, row := range rows {
				checkColumns(t, row, 0, map[string]float64{
					"rule":              float64(plain[gene]),
					"networkx_weighted": float64(weighted[gene]),
				})
			}
			checkColumns(t, summary, 1e-8, map[string]float64{
				"Q_rule": community.ComputeModularity(g, plain, nil), "Q_igraph": community.ComputeModularity(g, igraph, nil),
				"Q_networkx_weighted": community.ComputeModularity(g, weighted, g.Values),
			})
		})
	}
}

func TestChiSquareMatchesReference(t *testing.T) {
	for _, row := range readReference(t, "chi2.tsv") {
		var subpathways []string
		var communities []int32
		for _, guide := range readReference(t, "in_guides.tsv") {
			subpathways = append(subpathways, guide["subpathway"])
			communities = append(communities, 0)
		}
		for _, cell := range readReference(t, "in_chi2_tables.tsv") {
			for guide, left := 0, fixture.Number(t, cell["count"]); cell["case"] == row["case"] && left > 0; guide++ {
				if subpathways[guide] == cell["subpathway"] && communities[guide] == 0 {
					communities[guide] = int32(fixture.Number(t, cell["community"]))
					left--
				}
			}
		}
		a := testutil.Must(testAgreement(t.Context(), subpathways, communities, 1))
		checkColumns(t, row, 1e-9, map[string]float64{"chi2": a.ChiSquare, "chi2_max": a.MaxChiSquare, "score": a.Score})
		p := fixture.Number(t, row["p_B200000"])
		checkColumns(t, row, 4*math.Sqrt(p*(1-p)/2000)+0.001, map[string]float64{"p_B200000": a.P})
	}
}
