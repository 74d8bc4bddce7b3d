package conformance

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/chromedp/chromedp/kb"
	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/internal/testutil"
	"github.com/dustin/go-humanize"
	"gonum.org/v1/gonum/spatial/r2"
)

// servedStudy is the pooled Arabidopsis network in the working directory, whose page is compared with the commands.
type servedStudy struct {
	*tab
	corank, guidesPath string
	annotationFlags    []string
	genesByCluster     map[string][]string
}

func checkServeMatchesCommands(b *tab, corank string) {
	counts := fixture.Path(b, "data/studies/arabidopsis/rnaseq_pooled_counts.tsv.gz")
	s := servedStudy{
		tab:        b,
		corank:     corank,
		guidesPath: fixture.Path(b, "data/studies/arabidopsis/guides/phenylpropanoid.tsv"),
		annotationFlags: []string{
			"--annotation", fixture.Path(b, "data/studies/arabidopsis/tair.gaf.gz"),
			"--ontology", fixture.Path(b, "data/studies/go/go-basic.from-GO.db.obo.gz"),
		},
		genesByCluster: map[string][]string{},
	}
	b.Chdir(b.TempDir())
	fixture.Run(b, corank, "build", counts, "--normalize", "auto", "--max-rank", "150", "-o", "pooled.net")
	clusters := []string{"gene\tcluster"}
	for _, row := range s.runQuery("cluster", "--method", "leiden") {
		// Genes without an edge have no enriched term, so a real cluster joins them.
		if row["cluster"] == "3" {
			row["cluster"] = "0"
		}
		s.genesByCluster[row["cluster"]] = append(s.genesByCluster[row["cluster"]], row["gene"])
		clusters = append(clusters, row["gene"]+"\t"+row["cluster"])
	}
	b.checkError(os.WriteFile("clusters.tsv", []byte(strings.Join(clusters, "\n")+"\n"), 0o666))
	b.navigate(startServer(b.T, corank, slices.Concat(s.annotationFlags, []string{
		"pooled.net", "--clusters", "clusters.tsv", "--matrix", counts,
		"--samples", fixture.Path(b, "data/studies/arabidopsis/rnaseq_pooled_samples.tsv"),
	})...))
	b.waitForText("#title", "pooled.net")
	s.checkGuides()
	s.checkLargeCluster()
	s.checkGenes()
}

func (s servedStudy) runQuery(command string, args ...string) []map[string]string {
	s.Helper()
	return parseTSV(fixture.Run(s, s.corank, slices.Concat([]string{command, "pooled.net", "--format", "tsv"}, args)...))
}

// checkGeneTable compares the degrees of rows with edges, and the subtitle with both.
func (s servedStudy) checkGeneTable(rows, edges []map[string]string, geneCount int) {
	s.Helper()
	degrees := map[string]int{}
	for _, edge := range edges {
		degrees[edge["gene_a"]]++
		degrees[edge["gene_b"]]++
	}
	geneCount = max(geneCount, len(degrees))
	if len(rows) != geneCount {
		s.Errorf("the table has %d genes, expected %d", len(rows), geneCount)
	}
	for _, row := range rows {
		if row["edges"] != fmt.Sprint(degrees[row["gene"]]) {
			s.Fatalf("%s has %s edges, expected %d", row["gene"], row["edges"], degrees[row["gene"]])
		}
	}
	s.waitForText("#subtitle", humanize.Comma(int64(geneCount))+" genes and "+humanize.Comma(int64(len(edges)))+" edges")
}

// checkRows compares actual with expected, which must not be empty, in the columns that
// textColumns and numberColumns map from the one to the other.
func (s servedStudy) checkRows(actual, expected []map[string]string, textColumns, numberColumns map[string]string) {
	s.Helper()
	if len(actual) != len(expected) || len(expected) == 0 {
		s.Fatalf("the table has %d rows, expected %d", len(actual), len(expected))
	}
	for i, row := range actual {
		isEqual := true
		for name, otherName := range textColumns {
			isEqual = isEqual && row[name] != "" && row[name] == expected[i][otherName]
		}
		for name, otherName := range numberColumns {
			number := fixture.Number(s, expected[i][otherName])
			// The table has six significant digits.
			isEqual = isEqual && math.Abs(fixture.Number(s, row[name])-number) <= 1e-5*number+1e-300
		}
		if !isEqual {
			s.Fatalf("row %d is %v, expected %.500s", i+1, row, fmt.Sprint(expected[i]))
		}
	}
}

// checkTerms compares the enriched terms of the view called viewName with those of enrich, given args.
func (s servedStudy) checkTerms(viewName string, args ...string) {
	s.Helper()
	s.checkRows(s.saveTable(viewName, "Enriched terms"), s.runQuery("enrich", slices.Concat(args, s.annotationFlags)...),
		map[string]string{"id": "term", "namespace": "namespace", "hits": "hits", "tested": "list_size", "size": "term_size"},
		map[string]string{"fdr": "q"})
}

func (s servedStudy) writeMembers(cluster string) (path string) {
	path = "cluster" + cluster + ".txt"
	s.checkError(os.WriteFile(path, []byte(strings.Join(s.genesByCluster[cluster], "\n")), 0o666))
	return path
}

func (s servedStudy) checkGuides() {
	s.Log("paste guides")
	s.pasteGuides(string(testutil.Must(os.ReadFile(s.guidesPath))))
	s.waitForText("#title", "Subgraph of")
	for _, rank := range []string{"30", "23"} {
		s.setValue("#threshold-value", rank)
		s.waitForText("#legend span", "≤ "+rank)
		edges := s.runQuery("subgraph", "--guides", s.guidesPath, "--max-rank", rank)
		s.checkGeneTable(s.saveTable("guides", "Genes"), edges, 0)
		s.checkRows(parseTSV(s.downloadView("guides.tsv")), edges, map[string]string{"gene_a": "gene_a", "gene_b": "gene_b"}, nil)
	}
	s.checkLeaders(s.downloadView("guides.svg"))
	fixture.Run(s, s.corank, "subgraph", "pooled.net", "--guides", s.guidesPath, "--max-rank", "23", "-o", "pathway.net")
	s.checkTerms("guides", "--subgraph", "pathway.net")
	s.checkRows(s.saveTable("guides", "Candidates"), s.runQuery("candidates", "--guides", s.guidesPath),
		map[string]string{"gene": "gene", "rank": "rank", "guides": "guide_count"},
		map[string]string{"score": "score", "fdr": "fdr"})
}

var (
	leaderPattern = regexp.MustCompile(`d="M([\d.]+),([\d.]+)L([\d.]+),([\d.]+)"[^>]*dasharray`)
	// discPattern matches the rightmost point and the radius of a filled circle.
	discPattern = regexp.MustCompile(`d="M([\d.]+),([\d.]+)A([\d.]+),[^"]*" style="fill:#`)
)

// checkLeaders checks that each leader line of an SVG drawing starts at one node, and crosses no other.
func (s servedStudy) checkLeaders(svg string) {
	s.Helper()
	parsePoint := func(fields []string) r2.Vec {
		return r2.Vec{X: fixture.Number(s, fields[0]), Y: fixture.Number(s, fields[1])}
	}
	radii := map[r2.Vec]float64{}
	for _, match := range discPattern.FindAllStringSubmatch(svg, -1) {
		radius := fixture.Number(s, match[3])
		radii[r2.Sub(parsePoint(match[1:]), r2.Vec{X: radius})] = radius
	}
	leaders := leaderPattern.FindAllStringSubmatch(svg, -1)
	if len(leaders) == 0 {
		s.Fatal("the SVG has no leader line")
	}
	for _, match := range leaders {
		start := parsePoint(match[1:])
		span := r2.Sub(parsePoint(match[3:]), start)
		var fractions []float64
		for center, radius := range radii {
			offset := r2.Sub(center, start)
			fraction := max(0, min(1, r2.Dot(offset, span)/r2.Norm2(span)))
			// Coordinates are rounded to two decimals.
			if r2.Norm(r2.Sub(offset, r2.Scale(fraction, span))) < radius+0.02 {
				fractions = append(fractions, fraction)
			}
		}
		if len(fractions) != 1 || fractions[0]*r2.Norm(span) > 0.1 {
			s.Errorf("the leader from %v touches nodes at the fractions %v of its length, expected only 0", start, fractions)
		}
	}
}

func (s servedStudy) checkLargeCluster() {
	const name = "1" // Clusters are numbered by descending size.
	geneCount := len(s.genesByCluster[name])
	if geneCount < 874 {
		s.Fatalf("cluster %s has %d genes, too few for this test", name, geneCount)
	}
	membersPath := s.writeMembers(name)

	s.Log("open a dense cluster of", geneCount, "genes")
	s.openView("view=cluster&threshold=150&id="+name, "Cluster "+name)
	edges := s.runQuery("subgraph", "--guides", membersPath, "--hops", "0", "--max-rank", "150")
	s.checkGeneTable(s.saveTable("cluster-"+name, "Genes"), edges, geneCount)
	s.waitForText("#notes", "weak edges")
	drawnPairs := strings.Fields(s.evaluate(queryScene(`scene.edges.map(({a, b}) => scene.nodes[a].id + scene.nodes[b].id).join(" ")`)))
	slices.Sort(drawnPairs)
	isSeen := map[string]bool{}
	for _, edge := range edges {
		_, isDrawn := slices.BinarySearch(drawnPairs, edge["gene_a"]+edge["gene_b"])
		if isBest := !isSeen[edge["gene_a"]] || !isSeen[edge["gene_b"]]; isBest && !isDrawn {
			s.Fatalf("%v is a gene's best edge, and is not drawn", edge)
		}
		isSeen[edge["gene_a"]] = true
		isSeen[edge["gene_b"]] = true
	}

	s.Log("keep the scroll position, and download genes without an edge")
	s.evaluate(`document.querySelector(".scroller").scrollTop = 20000`)
	s.waitForCondition(`!!document.querySelector('[aria-rowindex="505"]')`)
	s.setValue("#threshold-value", "5")
	s.waitForText("#legend span", "≤ 5")
	s.waitForCondition(`document.querySelector(".scroller").scrollTop === 20000`)
	if actual := strings.Count(s.downloadView("cluster-"+name+".graphml"), "<node "); actual != geneCount {
		s.Errorf("the GraphML has %d nodes, expected %d", actual, geneCount)
	}

	s.Log("switch the namespace")
	s.checkTerms("cluster-"+name, "--genes", membersPath)
	s.setValue("#namespace", "BP")
	s.waitForText("#tab-panel .note", " BP terms")
	s.checkTerms("cluster-"+name, "--genes", membersPath, "--namespace", "BP")

	s.Log("test the genes in no cluster")
	s.openView("view=cluster&id=0", "Genes in no cluster")
	s.checkTerms("cluster-0", "--genes", s.writeMembers("0"))
}

func (s servedStudy) checkGenes() {
	s.Log("search for synonyms and short symbols")
	for name, id := range map[string]string{"CHS": "AT5G13930", "CO": "AT5G15840", "AG": "AT4G18960"} {
		s.typeSearch(name + kb.Enter)
		s.waitForText("#title", id)
	}

	s.Log("see the profile of a gene without reads in some samples")
	s.openView("view=gene&group=each+sample&id=AT4G18960", "AT4G18960")
	s.waitForText("#notes", "Its best edge has HRR")
	rows := s.saveTable("gene-AT4G18960", "Expression")
	zeroCount := 0
	for _, row := range rows {
		if row["sample"] == "" || row["unit"] != "counts per million" {
			s.Fatalf("the profile has the row %v", row)
		} else if row["value"] == "0" {
			zeroCount++
		}
	}
	s.click(`th[data-name="Value"] button`)
	s.click(`th[data-name="Value"] button`)
	s.waitForCondition(`document.querySelector("td .mean").width.baseVal.value === 0`)
	if len(rows) != 143 || zeroCount == 0 {
		s.Errorf("the profile has %d samples, of which %d are 0", len(rows), zeroCount)
	}

	s.Log("find the gene in a dense second shell")
	s.openView("view=gene&id=AT5G13930&hops=2&threshold=150", "AT5G13930")
	s.waitForCondition(queryScene(`scene.nodes.length > 1000 && scene.labelBoxes.has(scene.nodeIndexes.get("AT5G13930"))`))

	s.Log("open a gene that has only IEA terms")
	s.openView("view=gene&id=AT3G32040", "AT3G32040")
	s.selectTab("Annotation")
	s.waitForText("#tab-panel .note", "All of its terms are excluded from tests for their evidence (IEA).")
	s.waitForText("#tab-panel td", "carotenoid biosynthetic process")
}
