package conformance

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/query/extract"
	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/internal/query/transfer"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/overlap"
)

func viewUnder(t *testing.T, path string, cut network.Cut) *query.View {
	view := testutil.Must(query.Open(t.Context(), path, cut, 0))
	t.Cleanup(view.Close)
	return view
}

func importedText(t *testing.T, name, text string, options transfer.ImportOptions) string {
	path := filepath.Join(t.TempDir(), name)
	testutil.Must(0, os.WriteFile(path+".tsv", []byte(text), 0o666))
	testutil.Must(transfer.Import(t.Context(), path+".tsv", disk.Target{Path: path}, options))
	return path
}

// importedHRR imports one of the reference networks. Some lack values, so descending ones retain their order.
func importedHRR(t *testing.T, name string) string {
	var text strings.Builder
	for i, row := range fixture.Rows(t, "reference/graph/in_"+name+".tsv.gz") {
		fmt.Fprintln(&text, row["a"], row["b"], row["hrr"], cmp.Or(row["r"], fmt.Sprint(1-float32(i)/20000)))
	}
	return importedText(t, name, text.String(), transfer.ImportOptions{Score: "3", Value: "4", LowerIsBetter: new(true)})
}

func pairsIn(t *testing.T, view *query.View) (pairs []string) {
	for edge, err := range view.Edges(t.Context()) {
		pairs = append(pairs, view.Genes[testutil.Must(edge, err).A]+","+view.Genes[edge.B])
	}
	return pairs
}

func TestPathwayMatchesReference(t *testing.T) {
	guides := testutil.Must(query.ReadGuides(t.Context(), fixture.Path(t, "reference/graph/in_guides.tsv")))
	complete := importedHRR(t, "hrr30")
	dir := t.TempDir()
	used := map[string]string{"intersection": "NA"}
	extract := func(name, source string, cut network.Cut, options query.PathwayOptions) *query.View {
		view := viewUnder(t, source, cut)
		genes, _, err := guides.Match(view)
		pathway := testutil.Must(view.Pathway(t.Context(), testutil.Must(genes, err), options))
		used[name] = fmt.Sprint(pathway.SourceEdges)
		if options.Vertices == 0 {
			used[name] = fmt.Sprint(len(pairsIn(t, view)))
		}
		testutil.Must(transfer.Save(t.Context(), pathway.View, disk.Target{Path: filepath.Join(dir, name)},
			resource.Limits{}, "subgraph", nil))
		return viewUnder(t, filepath.Join(dir, name), network.Cut{})
	}
	grown := query.PathwayOptions{Vertices: 200}
	extract("hrr30", complete, network.Cut{}, query.PathwayOptions{})
	extract("hrr30_min1", complete, network.Cut{}, query.PathwayOptions{MinGuides: 1})
	extract("hrr10", complete, network.Cut{MaxRank: 10}, query.PathwayOptions{})
	extract("grown", complete, network.Cut{}, grown)
	halves := []*query.View{
		extract("grown_odd", importedHRR(t, "hrr30_odd"), network.Cut{}, grown),
		extract("grown_even", importedHRR(t, "hrr30_even"), network.Cut{}, grown),
	}
	pair := testutil.Must(overlap.Compare(t.Context(), halves, overlap.Options{Output: disk.Target{Path: filepath.Join(dir, "intersection")}})).Pairs[0]
	if pair.SharedVertices != 140 || pair.SharedEnds != 127 {
		t.Errorf("the halves share %+v", pair)
	}

	expected := map[string][]string{}
	for _, row := range fixture.Rows(t, "reference/graph/plc_edges.tsv.gz") {
		expected[row["network"]] = append(expected[row["network"]], row["a"]+","+row["b"])
	}
	for _, row := range fixture.Rows(t, "reference/graph/plc_sizes.tsv") {
		name := row["network"]
		view := viewUnder(t, filepath.Join(dir, name), network.Cut{})
		if !slices.Equal(slices.Sorted(slices.Values(pairsIn(t, view))), slices.Sorted(slices.Values(expected[name]))) {
			t.Errorf("%s has other edges than the reference", name)
		}
		nodes := testutil.Must(inspect.BuildNodeTable(t.Context(), view, guides))
		present := int32(0)
		for node := range nodes.RowCount() {
			present += nodes[2].Cell(node).(int32)
		}
		actual := fmt.Sprintln(used[name], view.Counts.Vertices, view.Counts.Edges, present)
		if actual != fmt.Sprintln(row["source_edges_used"], row["vertices"], row["edges"], row["guides"]) {
			t.Errorf("%s has the sizes %s, expected %v", name, actual, row)
		}
	}
}

func TestQueriesMatchDuckDB(t *testing.T) {
	odd := importedHRR(t, "hrr30_odd")
	even := importedHRR(t, "hrr30_even")
	from := func(path string) string { return fmt.Sprintf("'%s/edges/*/*.parquet'", path) }
	const order = "ORDER BY score, value DESC, gene_a, gene_b"
	checkAgainstSQL := func(actual []string, format string, args ...any) {
		t.Helper()
		if sql := fmt.Sprintf(format, args...); len(actual) == 0 || strings.Join(actual, "\n") != fixture.SQL(t, sql) {
			t.Errorf("corank's %d rows differ from those of %s", len(actual), sql)
		}
	}
	for clause, cut := range map[string]network.Cut{
		"WHERE score <= 7 " + order:                          {MaxRank: 7},
		order + " LIMIT 1234":                                {Top: "1234"},
		"WHERE value >= 0.8::FLOAT " + order + " LIMIT 2000": {MinValue: new(0.8), Top: "2k"},
		"WHERE tier::INTEGER <= 20 " + order:                 {Top: "20%"},
	} {
		checkAgainstSQL(pairsIn(t, viewUnder(t, odd, cut)), "SELECT gene_a, gene_b FROM %s %s", from(odd), clause)
	}

	const gene = "AT1G01060"
	var neighbors []string
	for _, n := range testutil.Must(viewUnder(t, odd, network.Cut{}).Neighbors(gene, 0)) {
		neighbors = append(neighbors, fmt.Sprint(n.Partner, ",", n.Score))
	}
	checkAgainstSQL(
		neighbors,
		"SELECT if(gene_a = '%[1]s', gene_b, gene_a), score::INTEGER FROM %s WHERE '%[1]s' IN (gene_a, gene_b) %[3]s",
		gene,
		from(odd),
		order,
	)

	shared := filepath.Join(t.TempDir(), "shared")
	views := []*query.View{viewUnder(t, odd, network.Cut{}), viewUnder(t, even, network.Cut{})}
	pair := testutil.Must(overlap.Compare(t.Context(), views, overlap.Options{Output: disk.Target{Path: shared}})).Pairs[0]
	joined := fmt.Sprintf("%s a JOIN %s b USING (gene_a, gene_b)", from(odd), from(even))
	checkAgainstSQL(
		strings.Split(
			fixture.SQL(t, "SELECT gene_a, gene_b, score, score_hrr30_odd, score_hrr30_even FROM "+from(shared)+" ORDER BY ALL"),
			"\n",
		),
		"SELECT gene_a, gene_b, greatest(a.score, b.score), a.score, b.score FROM %s ORDER BY ALL",
		joined,
	)
	checkAgainstSQL([]string{fmt.Sprintf("%d,%.9f,%.9f", pair.SharedEdges, pair.ValueCorrelation, pair.RankCorrelation)},
		`SELECT count(*), printf('%%.9f', corr(x, y)), printf('%%.9f', corr(p, q)) FROM (SELECT a.value::DOUBLE AS x, b.value::DOUBLE AS y,
			rank() OVER (ORDER BY a.score) + count(*) OVER (PARTITION BY a.score) / 2 AS p,
			rank() OVER (ORDER BY b.score) + count(*) OVER (PARTITION BY b.score) / 2 AS q FROM %s)`, joined)
}

func TestSubgraphMotifInRealPromoters(t *testing.T) {
	promoters := fixture.Path(t, "data/wild/PHO_up800.fasta")
	var edges strings.Builder
	var expected []string
	for _, record := range strings.Split(string(testutil.Must(os.ReadFile(promoters))), ">")[1:] {
		header, sequence, _ := strings.Cut(record, "\n")
		gene := strings.Fields(header)[0]
		bases := strings.Join(strings.Fields(sequence), "")
		fmt.Fprintf(&edges, "%s\tother\n", gene)
		if strings.Contains(bases, "GCACGTGG") || strings.Contains(bases, "CCACGTGC") {
			expected = append(expected, gene)
		}
	}
	view := viewUnder(t, importedText(t, "net", edges.String(), transfer.ImportOptions{}), network.Cut{})
	var actual []string
	subgraph, _, err := extract.Subgraph(t.Context(), view, nil,
		extract.Options{Motif: "GCACGTGG", Promoters: promoters, Hops: new(0)})
	for _, gene := range testutil.Must(subgraph, err).Extent().Members {
		actual = append(actual, view.Genes[gene])
	}
	slices.Sort(expected)
	if !slices.Equal(actual, expected) {
		t.Errorf("the motif is in %v, expected %v", actual, expected)
	}
}
