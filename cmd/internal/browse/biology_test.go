package browse

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/internal/query/genelabel"
	"github.com/corank/corank/internal/query/genelist"
	"github.com/corank/corank/internal/query/levels"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query/function"
	"github.com/corank/corank/query/geneset"
	"github.com/corank/corank/query/graph"
)

func TestPagesMatchLibraryResults(t *testing.T) {
	ctx := t.Context()
	view := openView(t, buildStudy(t, engine.Options{Cut: network.Cut{MaxRank: 30}}), network.Cut{})
	members := map[string][]int32{}
	labels := make([]int32, study.Genes)
	phenotypes := &genelist.Phenotypes{}
	for gene, id := range view.Genes {
		labels[gene] = int32(study.Module(gene))
		term := fmt.Sprint("process ", labels[gene])
		members[term] = append(members[term], int32(gene))
		if labels[gene] == 2 && gene%3 == 0 {
			phenotypes.GeneIDs = append(phenotypes.GeneIDs, id)
			phenotypes.Values = append(phenotypes.Values, "lethal")
		}
	}
	// The annotation lacks this gene, so its term can only be predicted.
	unknown := members["process 3"][0]
	members["process 3"] = members["process 3"][1:]
	sets := geneset.New(view.Genes, members)
	partition := &clustering.Partition{Genes: view.Genes, Labels: labels}
	listRows := func(int32) table.Batch { return table.Batch{{Name: "term", Values: table.Texts{}}} }
	b := testutil.Must(New(ctx, view, Options{
		Clusters: partition, Annotation: sets, ListAnnotationRows: listRows, Phenotypes: phenotypes,
	}))
	g := testutil.Must(graph.Load(ctx, view, graph.Scores))

	overview := testutil.Must(b.Page(ctx, Request{Kind: Overview, Threshold: new(float32(0.1))}))
	meta := testutil.Must(
		clustering.BuildMetaNetwork(g, testutil.Must(clustering.Weighting("steps").ComputeWeights(g, view.Scoring)),
			partition, 0.1),
	)
	if actual := len(overview.Drawing.Edges); actual != len(meta.Edges) || actual == 0 {
		t.Errorf("the overview has %d links, expected %d", actual, len(meta.Edges))
	}
	for _, node := range overview.Drawing.Nodes {
		if node.Label != "process "+node.ID || (node.Class == 0) != (node.ID == "2") {
			t.Errorf("cluster %s is named %q, in the class %d", node.ID, node.Label, node.Class)
		}
	}
	for _, node := range testutil.Must(b.Page(ctx, Request{Kind: Cluster, ID: "2"})).Drawing.Nodes {
		if (node.Class == 0) != slices.Contains(phenotypes.GeneIDs, node.ID) {
			t.Errorf("%s is in the class %d", node.ID, node.Class)
		}
	}

	page := testutil.Must(b.Page(ctx, Request{Kind: Gene, ID: view.Genes[unknown]}))
	expected := testutil.Must(function.Predict(ctx, view, testutil.Must(function.NewSemantics(sets, "")), function.PredictOptions{Genes: []int32{unknown}})).ByGene[0]
	if actual := page.Terms.Rows; len(actual) != len(expected.Hits) || actual[0].ID != "process 3" || actual[0].Known ||
		actual[0].Score != expected.Hits[0].Score() {
		t.Errorf("predicted %+v, expected %+v", actual, expected)
	}
	page = testutil.Must(b.Page(ctx, Request{Kind: Gene, ID: view.Genes[members["process 3"][0]]}))
	if !page.Terms.Rows[0].Known || page.Clusters[0].ID != "3" {
		t.Errorf("an annotated gene has %+v in %+v", page.Terms, page.Clusters)
	}
	if found := b.Search("PROCESS 4"); found.Total != 1 || found.Best[0].Kind != Cluster || found.Best[0].ID != "4" {
		t.Errorf("a term finds %+v", found)
	}
}

func newLabelledBrowser(t *testing.T) *Browser {
	view := openView(t, importEdges(t, "g1\tg2\t3\ng2\tg10\t2\ng10\tlong id\t1\n", false), network.Cut{})
	labels := testutil.Must(
		genelabel.Load(
			t.Context(),
			writeTable(t, "gene\tdescription\tsymbol\ng1\tbinds CHS\tTWIN\ng2\tsynthase\tCHS\ng10\t\tTWIN\nlong id\t\tCHS2\n"),
			view.Genes,
			view.Path,
		),
	)
	return testutil.Must(New(t.Context(), view, Options{Labels: labels}))
}

func TestSearchOrdersByMatchQuality(t *testing.T) {
	b := newLabelledBrowser(t)
	for text, expected := range map[string][]string{" chs ": {"g2", "long id", "g1"}, "G1": {"g1", "g10"}, "synth": {"g2"}, "": nil, ".*": nil} {
		var actual []string
		for _, match := range b.Search(text).Best {
			actual = append(actual, match.ID)
		}
		if !slices.Equal(actual, expected) {
			t.Errorf("%q finds %q, expected %q", text, actual, expected)
		}
	}
}

func TestSearchFindsExactSynonymsFirst(t *testing.T) {
	view := openView(t, importEdges(t, "g1\tg2\t3\ng3\tg4\t2\n", false), network.Cut{})
	for _, text := range []string{
		"gene\tsymbol\tsynonyms\ng1\tCHS1\tCOP1\ng2\tTT4\tATCHS|CHS\ng3\tBBX1\tCO|FG\ng4\tCOL\t\n",
		"gene\tname\ng1\tCHS1\ng1\tCOP1\ng2\tATCHS\ng2\tCHS\ng2\tTT4\ng3\tBBX1\ng3\tCO\ng4\tCOL\n",
		"gene\tname\ng1\tCHS1|COP1\ng2\tTT4|CHS\ng3\tBBX1, CO\ng4\tCOL\n",
		"gene\tsymbol\tother_names\ng1\tCHS1\tCOP1\ng2\tTT4\tATCHS;CHS\ng3\tBBX1\tFG, CO\ng4\tCOL\t\n",
	} {
		labels := testutil.Must(genelabel.Load(t.Context(), writeTable(t, text), view.Genes, view.Path))
		b := testutil.Must(New(t.Context(), view, Options{Labels: labels}))
		for name, expected := range map[string]string{"CHS": "g2", "co": "g3"} {
			if actual := b.Search(name).Best; len(actual) < 2 || actual[0].ID != expected {
				t.Errorf("with %q, %s finds %+v; expected %s first", text, name, actual, expected)
			}
		}
	}
}

func TestResolveGuidesFormats(t *testing.T) {
	b := newLabelledBrowser(t)
	for text, expected := range map[string]string{
		"g1 G2,g10;\r\n":                         "g1[] g10[] g2[]",
		"g1\tg2\tg10":                            "g1[] g10[] g2[]",
		"g1,g2\ng10,none":                        "g1[] g10[] g2[] none?not found",
		"Gene ID\tstep\ng1\tearly on\ng2\t":      "g1[early on] g2[]",
		"long id\n\"chs\"\ntwin\nnone":           "g2[] long id[] twin?ambiguous none?not found",
		"g1\tlate\ng1":                           "g1[late]",
		"g1\tlate":                               "g1[late]",
		"AGI\ng1\ng2":                            "g1[] g2[]",
		"g1,early\r\ng2,late\r\ng1,late":         "g1[early late] g2[late]",
		"g1;early\ng2;late":                      "g1[early] g2[late]",
		"g1,\"Phe, Tyr\"\ng2,Phe, Tyr\ng10,late": "g1[Phe, Tyr] g10[late] g2[Phe, Tyr]",
		"g2\tCHS\tearly\nlong id\tCHS2\tlate":    "g2[early] long id[late]",
		"g2\tCHS\nlong id\tCHS2":                 "g2[] long id[]",
		"g1\tPAL1\tearly\ng10\tPAL2\tearly":      "g1[early] g10[early]",
		"\ufeffSymbol,AGI code,Pathway\nPAL1,g1,a\nCHS,,b\nX,g9,b": "g1[a] g2[b] g9?not found",
		"locus\tname\ng1\tPAL1\ng10\tPAL2":                         "g1[] g10[]",
		"early\tg1\nlate\tg2":                                      "g1[early] g2[late]",
	} {
		set := testutil.Must(b.resolveGuides(text))
		var entries []string
		for _, gene := range slices.Sorted(maps.Keys(set.subpathways)) {
			entries = append(entries, fmt.Sprintf("%s%v", b.view.Genes[gene], set.subpathways[gene]))
		}
		for _, row := range set.unresolved {
			entries = append(entries, row.ID+"?"+row.Status)
		}
		if actual := strings.Join(entries, " "); actual != expected {
			t.Errorf("%q gives %q, expected %q", text, actual, expected)
		}
	}
}

func TestParseLink(t *testing.T) {
	for text, expectedName := range map[string]string{
		"Atlas=https://atlas.example/?q={gene}&s={symbol}": "Atlas",
		"http://go.example/term?id={term}":                 "go.example",
		"javascript:alert({gene})":                         "",
		"https://{gene}.example/":                          "",
		"https://atlas.example/":                           "",
		"https://atlas.example/{gene}/{term}":              "",
		"https://atlas.example/{gene}/{id}":                "",
	} {
		link, err := ParseLink(text)
		if (err == nil) != (expectedName != "") || err == nil && link.Name != expectedName {
			t.Errorf("%q gives %+v and %v", text, link, err)
		}
	}
}

func TestReadPhenotypesFormats(t *testing.T) {
	for text, expected := range map[string]string{
		"g1\ng2\n":                  "[g1 g2] [has the phenotype has the phenotype]",
		"g1\tdwarf\ng1\tpale\ng2\n": "[g1 g1] [dwarf pale]",
		"locus,symbol,Phenotype\ng1,A,dwarf\ng2,B,NA\n": "[g1] [dwarf]",
	} {
		if p := testutil.Must(genelist.ReadPhenotypes(t.Context(), writeTable(t, text))); fmt.Sprint(p.GeneIDs,
			p.Values) != expected {
			t.Errorf("%q gives %+v", text, p)
		}
	}
	if p, err := genelist.ReadPhenotypes(t.Context(), writeTable(t, "gene\tphenotype\ng1\t\ng2\t\n")); err == nil {
		t.Errorf("an empty column gives %+v", p)
	}
}

func TestColorClassesMergeRareCategories(t *testing.T) {
	c := newColorClasses(strings.Fields("a b c d e f g h i i"), "others")
	if fmt.Sprint(c.names) != "[i a b c d e others]" || c.classByCategory["f"] != MaxClasses-1 || c.classByCategory["h"] != MaxClasses-1 {
		t.Errorf("actual %+v", c)
	}
}

func TestExpressionChartsOfManySamples(t *testing.T) {
	const sampleCount = 3 * maxHeatMapColumns
	ctx := t.Context()
	view := openView(t, importEdges(t, "g1\tg2\t3\ng2\tg3\t2\n", false), network.Cut{})
	var samples []string
	rows := make([][]float64, 2)
	sheet := "sample\tlane\ttissue\n"
	for i := range sampleCount {
		samples = append(samples, fmt.Sprint("s", i))
		rows[0] = append(rows[0], float64(i)-0.5)
		rows[1] = append(rows[1], 0.5-float64(i))
		sheet += fmt.Sprintf("s%d\t%d\t%s\n", i, i%2, []string{"leaf", "root", "NA"}[i/maxHeatMapColumns])
	}
	rows[0][0] = math.NaN()
	reader := testutil.Must(matrix.FromRows([]string{"g1", "g2"}, samples, rows))
	expression := testutil.Must(levels.Load(ctx, view, reader, preprocess.Recipe{}, preprocess.Options{}))
	defer expression.Close()
	profiles, err := NewProfiles(expression, testutil.Must(annotation.ReadSheet(ctx, writeTable(t, sheet))), "")
	b := testutil.Must(New(ctx, view, Options{WaitForProfiles: func(context.Context) (*Profiles, error) { return profiles, err }}))

	profile := testutil.Must(b.BuildProfile(ctx, Request{ID: "g1"}))
	actual := fmt.Sprint(profile.Groupings, profile.GroupNames, profile.SampleCounts, profile.Means, len(profile.Points[0]))
	if expected := "[tissue lane each sample] [leaf root (no value)] [499 500 500] [249.5 749 1249] 200"; actual != expected {
		t.Errorf("the profile is %s, expected %s", actual, expected)
	}
	profile = testutil.Must(b.BuildProfile(ctx, Request{ID: "g1", Grouping: ungroupedName}))
	if text := testutil.Must(json.Marshal(profile.Means[:2])); len(profile.Means) != sampleCount || string(text) != "[null,0.5]" {
		t.Errorf("%d samples start with %s", len(profile.Means), text)
	}
	heatMap := testutil.Must(b.BuildHeatMap(ctx, Request{Kind: Gene, ID: "g2", Grouping: ungroupedName}))
	if len(heatMap.Rows) != 2 || heatMap.Rows[0].ID != "g2" || heatMap.Rows[0].ZScores[0] != 1.73 ||
		len(heatMap.Rows[0].ZScores) != maxHeatMapColumns || heatMap.ColumnNames[1] != "s3 to s5" ||
		!strings.Contains(fmt.Sprint(heatMap.Notes), "no values for 1 gene") {
		t.Errorf("the heat map is %.300s", fmt.Sprint(heatMap.Notes, heatMap.Rows))
	}
	s := testutil.Must(b.BuildPair(ctx, Request{ID: "g1", OtherID: "g2"})).Scatter
	if *s.Correlation != -1 || s.SampleCount != sampleCount-1 {
		t.Errorf("r is %v over %d samples", *s.Correlation, s.SampleCount)
	}
	if pair := testutil.Must(b.BuildPair(ctx, Request{ID: "g3", OtherID: "g2"})); !strings.Contains(pair.Note, "no row for g3") {
		t.Errorf("a gene that the matrix lacks gives %+v", pair)
	}
}
