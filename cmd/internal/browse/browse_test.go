package browse

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/engine/simulation"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/internal/query/transfer"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
)

var study = simulation.Study{Genes: 480, Samples: 30, Modules: 6, Seed: 1}

func openView(t *testing.T, path string, cut network.Cut) *query.View {
	view := testutil.Must(query.Open(t.Context(), path, cut, 0))
	t.Cleanup(view.Close)
	return view
}

func buildStudy(t *testing.T, options engine.Options) string {
	path := filepath.Join(t.TempDir(), "net")
	testutil.Must(engine.BuildFrom(t.Context(), testutil.Must(study.Matrix(0)), path, options))
	return path
}

func writeTable(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "table.tsv")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func importEdges(t *testing.T, text string, lowerIsBetter bool) string {
	path := filepath.Join(t.TempDir(), "net")
	testutil.Must(
		transfer.Import(t.Context(), writeTable(t, text), disk.Target{Path: path},
			transfer.ImportOptions{LowerIsBetter: &lowerIsBetter}),
	)
	return path
}

// filterEdges lists a view's edges that pass a test, without the index.
func filterEdges(ctx context.Context, view *query.View, keep func(network.Edge) bool) (edges []network.Edge) {
	for edge, err := range view.Edges(ctx) {
		if keep(testutil.Must(edge, err)) {
			edges = append(edges, edge)
		}
	}
	return edges
}

func formatPair(a, b any) string { return fmt.Sprint(a, " ", b) }

// checkPage compares a page with all the edges that its subgraph should have.
func checkPage(t *testing.T, view *query.View, page *Page, expected []network.Edge) {
	t.Helper()
	testutil.Must(json.Marshal(page))
	var pairs, listed []string
	scores := map[string]float32{}
	for _, edge := range expected {
		pairs = append(pairs, formatPair(view.Genes[edge.A], view.Genes[edge.B]))
		scores[pairs[len(pairs)-1]] = edge.Score
	}
	for batch, err := range page.Edges(t.Context()) {
		for row := range testutil.Must(batch, err).RowCount() {
			listed = append(listed, formatPair(batch[0].Cell(row), batch[1].Cell(row)))
		}
	}
	if !slices.Equal(listed, pairs) {
		t.Fatalf("%s at %v has %d edges, expected %d", page.Title, page.Slider.Value, len(listed), len(pairs))
	}
	checkDegrees(t, view, page, expected)
	d := page.Drawing
	isNoted := strings.Contains(fmt.Sprint(page.Notes), " out ")
	if len(d.Edges) < len(expected) && !isNoted || len(d.Edges) > computeEdgeLimit(maxNodes) {
		t.Errorf("%s draws %d of %d edges, with the notes %q", page.Title, len(d.Edges), len(expected), page.Notes)
	}
	for _, edge := range d.Edges {
		score, isExpected := scores[formatPair(d.Nodes[edge.A].ID, d.Nodes[edge.B].ID)]
		label := d.EdgeLegend.Rest
		if edge.Class != Unclassed {
			label = d.EdgeLegend.Classes[edge.Class]
		}
		var sign string
		var bound float32
		testutil.Must(fmt.Sscan(label, &sign, &bound))
		if holds := map[string]bool{"≤": score <= bound, "≥": score >= bound, ">": score > bound, "<": score < bound}[sign]; !isExpected ||
			!holds {
			t.Fatalf("%s draws %+v with the score %v as %q", page.Title, edge, score, label)
		}
	}
}

// checkDegrees compares the edge count, the table and the node download of page with edges, and
// checks that every drawn gene with an edge has one in the drawing: its best, if all genes are drawn.
func checkDegrees(t *testing.T, view *query.View, page *Page, edges []network.Edge) {
	t.Helper()
	degrees := map[string]int{}
	bestPairs := map[string]string{}
	for _, edge := range edges {
		for _, id := range []string{view.Genes[edge.A], view.Genes[edge.B]} {
			degrees[id]++
			bestPairs[id] = cmp.Or(bestPairs[id], formatPair(view.Genes[edge.A], view.Genes[edge.B]))
		}
	}
	rows := page.Genes
	if page.Gene != nil {
		rows = append(slices.Clone(rows), GeneRow{ID: page.Gene.ID, Degree: degrees[page.Gene.ID]})
	}
	degreeSum := 0
	for _, row := range rows {
		degreeSum += row.Degree
		if row.Degree != degrees[row.ID] {
			t.Fatalf("%s gives %s the degree %d, expected %d", page.Title, row.ID, row.Degree, degrees[row.ID])
		}
	}
	if page.EdgeCount != len(edges) || degreeSum != 2*len(edges) || page.Nodes().RowCount() != len(rows) {
		t.Fatalf("%s has %d edges, the degree sum %d, %d rows and %d nodes to download; expected %d edges",
			page.Title, page.EdgeCount, degreeSum, len(rows), page.Nodes().RowCount(), len(edges))
	}
	d := page.Drawing
	firstPairs := map[string]string{}
	for _, edge := range d.Edges {
		for _, id := range []string{d.Nodes[edge.A].ID, d.Nodes[edge.B].ID} {
			firstPairs[id] = cmp.Or(firstPairs[id], formatPair(d.Nodes[edge.A].ID, d.Nodes[edge.B].ID))
		}
	}
	for _, node := range d.Nodes {
		actual := firstPairs[node.ID]
		expected := bestPairs[node.ID]
		if (actual == "") != (expected == "") || len(d.Nodes) == len(rows) && actual != expected {
			t.Fatalf("%s draws %s with the edge %q, expected %q", page.Title, node.ID, actual, expected)
		}
	}
}

func TestPagesMatchBruteForce(t *testing.T) {
	const triangles = "a\tb\t%v\nb\tc\t%v\na\tc\t%v\nc\td\t%v\nd\te\t%v\n"
	hrr := buildStudy(t, engine.Options{Cut: network.Cut{MaxRank: 50}})
	views := map[string]*query.View{
		"hrr":      openView(t, hrr, network.Cut{}),
		"top":      openView(t, hrr, network.Cut{Top: "777"}),
		"empty":    openView(t, hrr, network.Cut{MinValue: new(1.5)}),
		"p-values": openView(t, importEdges(t, fmt.Sprintf(triangles, 1e-30, 1e-9, 0, 0.01, 0.05), true), network.Cut{}),
		"negative": openView(t, importEdges(t, fmt.Sprintf(triangles, -1, -2, 0.99991, 0.99992, 7), false), network.Cut{}),
		"one edge": openView(t, importEdges(t, "source\ttarget\na\tb\n", false), network.Cut{}),
	}
	if !testing.Short() {
		views["mr"] = openView(t, buildStudy(t, engine.Options{Rank: "mr", Cut: network.Cut{MaxRank: 40}}), network.Cut{})
		views["unranked"] = openView(
			t,
			buildStudy(t, engine.Options{Rank: "none", Absolute: true, Cut: network.Cut{Top: "8000"}}),
			network.Cut{},
		)
		views["built empty"] = openView(t, buildStudy(t, engine.Options{Rank: "none", Cut: network.Cut{MinValue: new(1.0)}}), network.Cut{})
	}
	for name, view := range views {
		t.Run(name, func(t *testing.T) {
			ctx := t.Context()
			b := testutil.Must(New(ctx, view, Options{}))
			overview := testutil.Must(b.Page(ctx, Request{Kind: Overview}))
			testutil.Must(json.Marshal(overview))
			if (len(overview.Drawing.Nodes) == 0) != strings.Contains(name, "empty") {
				t.Errorf("the overview has %d clusters", len(overview.Drawing.Nodes))
			}
			stops := b.scale.stops
			label := b.clusters.Labels[0]
			for _, threshold := range []float32{stops[0], b.scale.defaultThreshold, stops[len(stops)-1]} {
				edges := filterEdges(ctx, view, func(e network.Edge) bool { return view.Scoring.MeetsThreshold(e.Score, threshold) })
				hopCount := 1
				check := func(category Kind, id string, has func(gene int32) bool) {
					among := slices.DeleteFunc(slices.Clone(edges), func(e network.Edge) bool { return !has(e.A) || !has(e.B) })
					request := Request{Kind: category, ID: id, Threshold: &threshold, Hops: hopCount}
					checkPage(t, view, testutil.Must(b.Page(ctx, request)), among)
				}
				isGuide := func(gene int32) bool { return gene < min(20, int32(len(view.Genes)/2+1)) }
				isNear := map[int32]bool{0: true}
				guidesOf := map[int32]int{}
				guides := ""
				for _, e := range edges {
					isNear[e.B] = isNear[e.B] || e.A == 0
					if isGuide(e.A) {
						guidesOf[e.B]++
					}
				}
				for gene := int32(0); isGuide(gene); gene++ {
					guides += view.Genes[gene] + ", "
				}
				isVertex := map[int32]bool{}
				for _, e := range edges {
					if isGuide(e.A) && (isGuide(e.B) || guidesOf[e.B] >= 2) {
						isVertex[e.A] = true
						isVertex[e.B] = true
					}
				}
				check(Cluster, b.clusters.Name(label), func(gene int32) bool { return b.clusters.Labels[gene] == label })
				check(Gene, view.Genes[0], func(gene int32) bool { return isNear[gene] })
				isInSecondShell := maps.Clone(isNear)
				for _, e := range edges {
					isInSecondShell[e.A] = isInSecondShell[e.A] || isNear[e.B]
					isInSecondShell[e.B] = isInSecondShell[e.B] || isNear[e.A]
				}
				hopCount = 2
				check(Gene, view.Genes[0], func(gene int32) bool { return isInSecondShell[gene] })
				check(Guides, guides, func(gene int32) bool { return isVertex[gene] })
			}
		})
	}
}

func TestDrawingLimitsChangeOnlyTheDrawing(t *testing.T) {
	const geneCount, hubDegree, chordCount = maxNodes + 600, maxNodes + 100, 11
	var text strings.Builder
	for gene := 1; gene < geneCount; gene++ {
		for chord := 1; chord <= chordCount && gene+chord < geneCount; chord++ {
			// The scores rise with the index, so the best edges alone would omit the first genes.
			fmt.Fprintf(&text, "g%04d\tg%04d\t%d\n", gene, gene+chord, gene+chord%3)
		}
		if gene <= hubDegree {
			fmt.Fprintf(&text, "g0000\tg%04d\t0.5\n", gene)
		}
	}
	ctx := t.Context()
	view := openView(t, importEdges(t, text.String(), false), network.Cut{})
	labels := slices.Repeat([]int32{1}, geneCount)
	copy(labels, slices.Repeat([]int32{2}, 874))
	b := testutil.Must(New(ctx, view, Options{Clusters: &clustering.Partition{Genes: view.Genes, Labels: labels}}))
	for _, c := range []struct {
		request   Request
		isMember  func(gene int32) bool
		nodeCount int
	}{
		{Request{Kind: Cluster, ID: "2"}, func(gene int32) bool { return gene < 874 }, 874},
		{Request{Kind: Gene, ID: "g0000"}, func(gene int32) bool { return gene <= hubDegree }, maxNodes},
		{Request{Kind: Guides, ID: "g0000 g0001", MinGuides: 1}, func(gene int32) bool { return gene <= hubDegree }, maxNodes},
	} {
		c.request.Threshold = new(float32(0))
		page := testutil.Must(b.ComposePage(ctx, c.request))
		edges := filterEdges(ctx, view, func(e network.Edge) bool { return c.isMember(e.A) && c.isMember(e.B) })
		checkPage(t, view, page, edges)
		d := page.Drawing
		if len(d.Nodes) > c.nodeCount || len(d.Nodes) < c.nodeCount*9/10 || len(d.Edges) != edgesPerNode*len(d.Nodes) ||
			!strings.Contains(fmt.Sprint(page.Notes), formatCount(len(edges)-len(d.Edges), "weak edge")) {
			t.Errorf("%s draws %d genes and %d edges, with the notes %q", page.Title, len(d.Nodes), len(d.Edges), page.Notes)
		}
		if c.request.Kind != Cluster && d.Nodes[0].ID != "g0000" {
			t.Errorf("%s starts with %s, expected g0000", page.Title, d.Nodes[0].ID)
		}
	}
}

func TestPageRejectsInvalidRequests(t *testing.T) {
	b := testutil.Must(New(t.Context(), openView(t, importEdges(t, "g1\tg2\t1\n", false), network.Cut{}), Options{}))
	for expected, request := range map[string]Request{
		"the view must be":     {Kind: "edge"},
		`no cluster "9"`:       {Kind: Cluster, ID: "9"},
		`no gene "h7"`:         {Kind: Gene, ID: "h7"},
		"from 0 to 1":          {Kind: Overview, Threshold: new(float32(2))},
		"paste some IDs":       {Kind: Guides, ID: " \n"},
		"no gene of the list":  {Kind: Guides, ID: "x y"},
		"hops must be":         {Kind: Gene, ID: "g1", Hops: 3},
		"more than 2,000 gene": {Kind: Guides, ID: fmt.Sprint(rand.Perm(MaxGuides + 1))},
	} {
		if _, err := b.Page(t.Context(), request); !errors.As(err, new(RequestError)) || !strings.Contains(err.Error(), expected) {
			t.Errorf("actual %v, expected %q", err, expected)
		}
	}
}
