package conformance

import (
	"bufio"
	"fmt"
	"image/png"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/internal/engine/simulation"
	"github.com/corank/corank/internal/testutil"
)

const (
	scriptName = "<script>document.title='run'</script>"
	imageName  = `"><img src=x onerror=document.title='run'>`
)

// writeServeInputs writes the inputs of serve into the working directory. Two genes of module 1 have awkward IDs.
func writeServeInputs(t *testing.T, corank string) (inModule1 []string) {
	study := simulation.Study{Genes: 240, Samples: 30, Modules: 4, Seed: 1}
	fixture.Run(t, corank, "simulate", "--genes", "240", "--samples", "30", "--modules", "4", "--counts", "-o", "counts.tsv")
	files := map[string]string{
		"counts.tsv": string(testutil.Must(os.ReadFile("counts.tsv"))), "clusters.tsv": "gene\tcluster\n", "terms.tsv": "gene\tterm\n",
	}
	for gene, id := range study.GeneIDs() {
		module := study.Module(gene)
		if markupIDs := []string{scriptName, imageName}; module == 1 && len(inModule1) < len(markupIDs) {
			files["counts.tsv"] = strings.Replace(files["counts.tsv"], id, markupIDs[len(inModule1)], 1)
			id = markupIDs[len(inModule1)]
		}
		if module == 1 {
			inModule1 = append(inModule1, id)
		}
		files["clusters.tsv"] += fmt.Sprintf("%s\t%d\n", id, module)
		files["terms.tsv"] += fmt.Sprintf("%s\t<b>process %d\n", id, module)
	}
	files["labels.tsv"] = "gene\tname\tdescription\n" + inModule1[2] + "\tCHS\t<b>chalcone synthase\n" +
		scriptName + "\t\t=1+1\n"
	header, _, _ := strings.Cut(files["counts.tsv"], "\n")
	files["samples.tsv"] = "sample\ttissue\n"
	for i, sample := range strings.Split(header, "\t")[1:] {
		files["samples.tsv"] += fmt.Sprintf("%s\t<b>tissue %d\n", sample, i%3)
	}
	files["phenotypes.tsv"] = "gene\tphenotype\n" + inModule1[3] + "\t<b>dwarf\n"
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	fixture.Run(t, corank, "build", "counts.tsv", "--max-rank", "50", "--normalize", "cpm", "-o", "study.net")
	return inModule1
}

// startServer returns the address of a server that must end cleanly on SIGTERM.
func startServer(t *testing.T, corank string, args ...string) string {
	server := exec.Command(corank, append([]string{"serve", "--quiet", "--listen", "127.0.0.1:0"}, args...)...)
	server.Stderr = os.Stderr
	out := testutil.Must(server.StdoutPipe())
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGTERM) // A background job ignores SIGINT.
		if err := server.Wait(); err != nil {
			t.Errorf("the server ended with %v", err)
		}
	})
	return strings.TrimSpace(testutil.Must(bufio.NewReader(out).ReadString('\n')))
}

// countLabelOverlapsScript counts the pairs of labels that cover each other by more than their padding.
var countLabelOverlapsScript = queryScene(`[...scene.labelBoxes.values()].flatMap((a, i, all) => all.slice(0, i).filter(b =>
	a.left + 1 < b.right && b.left + 1 < a.right && a.top + 1 < b.bottom && b.top + 1 < a.bottom)).length`)

func TestServeInBrowser(t *testing.T) {
	b := openTab(t)
	corank := filepath.Join(t.TempDir(), "corank")
	fixture.Run(t, "go", "build", "-o", corank, "../../cmd/corank")
	b.runSubtest("controls", func(b *tab) { checkServeControls(b, corank) })
	b.runSubtest("reference", func(b *tab) { checkServeMatchesCommands(b, corank) })
}

func (b *tab) checkNoMarkup() {
	b.Helper()
	count := b.evaluate(`document.querySelectorAll("body script, body b, main img, #matches img, #tooltip img").length`)
	if count != "0" || b.evaluate("document.title") == "run" {
		b.Fatalf("names became %s elements", count)
	}
}

func checkServeControls(b *tab, corank string) {
	b.Chdir(b.TempDir())
	genes := writeServeInputs(b.T, corank)
	b.navigate(startServer(b.T, corank, "study.net", "--clusters", "clusters.tsv", "--annotation", "terms.tsv",
		"--labels", "labels.tsv", "--phenotypes", "phenotypes.tsv", "--matrix", "counts.tsv", "--samples", "samples.tsv",
		"--link", "Atlas=https://atlas.example/?id={gene}&name={symbol}"))
	checkClusterView(b, genes)
	checkGeneView(b, corank, genes[2])

	b.Log("search, by keyboard alone")
	for typed, title := range map[string]string{"<scr": scriptName, `"><img`: imageName, "chalcone": "CHS", "process 3": "Cluster 3"} {
		b.typeSearch(typed)
		b.waitForText("#matches a", title)
		b.checkNoMarkup()
		b.pressKeys(kb.Enter)
		b.waitForText("#title", title)
		b.checkNoMarkup()
	}

	b.Log("paste guides")
	b.pasteGuides("AGI,pathway\nchs,<b>early\n" + genes[3] + ",late\n" + scriptName + ",late\n" + genes[4] + ",late\n" +
		genes[4] + ",<b>early\n<b>absent,late")
	b.waitForText("#title", "Subgraph of 4 guides")
	b.waitForText("#legend span", "late|<b>early|several sub-pathways|not a guide")
	b.waitForText("#notes", "<b>absent")
	if !strings.Contains(b.downloadView("guides.graphml"), "late; &lt;b&gt;early") {
		b.Error("the GraphML lacks a gene's two sub-pathways")
	}
	b.selectTab("Guides")
	b.setValue("#threshold-value", "1")
	b.waitForText("#tab-panel td", "not linked")
	b.waitForText("#tab-panel td", "<b>absent|late|not found")
	b.checkNoMarkup()

	b.Log("follow a wrong address")
	b.openView("view=gene&id=<b>none", "This view cannot be shown")
	b.waitForText("#error", `has no gene "<b>none"`)
	b.checkNoMarkup()
	b.click("#home")
	b.waitForText("#subtitle", "4 clusters")

	b.Log("serve nothing but an empty cut")
	b.navigate(startServer(b.T, corank, "study.net", "--min-value", "2"))
	b.waitForText("#legend", "nothing to draw")
	b.click("#panel a")
	b.waitForText("#subtitle", "240 genes and 0 edges")
}

// checkClusterView opens cluster 1, which has genes, from the overview.
func checkClusterView(b *tab, genes []string) {
	b.Log("open a cluster")
	b.waitForText("#panel a", "1: <b>process 1")
	b.clickNode("1")
	b.waitForText("#title", "Cluster 1: <b>process 1")
	b.waitForText("#subtitle", fmt.Sprint(len(genes), " genes"))
	b.waitForText("#legend span", "<b>dwarf|none known|≤ 10|≤ 20|≤ 30")
	b.waitForIdle()
	if b.evaluate(countLabelOverlapsScript) != "0" || b.evaluate(queryScene("scene.labelBoxes.size > 10")) != "true" {
		b.Error("labels overlap, or are missing")
	}

	b.Log("sort, filter and copy")
	b.click(`th[data-name="Gene"] button`)
	b.setValue(".toolbar input", "'RUN'")
	b.waitForText(".row-count", fmt.Sprintf("2 of %d rows", len(genes)))
	b.waitForText("#panel a:not(.external)", imageName+"|"+scriptName)
	b.checkNoMarkup()
	// Reading the clipboard needs a permission, so the write is observed.
	b.evaluate(`navigator.clipboard.writeText = text =>
		Clipboard.prototype.writeText.call(navigator.clipboard, window.copiedText = text)`)
	b.click(".copy")
	b.waitForText(".copy", "Copied")
	if rows := parseTSV(strings.TrimSpace(b.evaluate("window.copiedText"))); len(rows) != 2 || rows[1]["gene"] != scriptName {
		b.Errorf("the copy is %v", rows)
	} else if rows[0]["gene"] != imageName || rows[1]["description"] != "'=1+1" {
		b.Errorf("the copy must quote a leading quote and escape a formula, got %v", rows)
	}

	b.Log("highlight a term")
	b.selectTab("Enriched terms")
	b.click("button.term")
	b.waitForText("#selection", fmt.Sprintf("<b>process 1: %d of these %[1]d genes", len(genes)))
	b.waitForCondition(queryScene(fmt.Sprint("scene.selection.size === ", len(genes))))
	b.click("#clear-selection")
	b.selectTab("Heat map")
	b.waitForCondition(fmt.Sprintf(`document.querySelector("#heat-map").ariaLabel === "Heat map of %d genes"`, len(genes)))

	b.Log("pan, zoom and drag a node")
	fitted := b.locateNode(genes[2])
	b.dragMouse(point{20, 300}, point{120, 300})
	panned := b.locateNode(genes[2])
	b.pressKeys("0+")
	zoomed := b.locateNode(genes[2])
	b.click("#zoom-fit")
	if !fixture.Near(panned.X, fitted.X+100, 1e-3) || zoomed == fitted || zoomed == panned || b.locateNode(genes[2]) != fitted {
		b.Errorf("a node went from %v to %v, %v and %v", fitted, panned, zoomed, b.locateNode(genes[2]))
	}
	other := b.locateNode(genes[3])
	picture := b.downloadView("cluster-1.svg")
	b.dragMouse(fitted, point{40, 200})
	if dragged := b.locateNode(genes[2]); math.Hypot(dragged.X-40, dragged.Y-200) > 1 || b.locateNode(genes[3]) != other {
		b.Errorf("the dragged node is at %v, and another went from %v to %v", dragged, other, b.locateNode(genes[3]))
	}
	if b.downloadView("cluster-1.svg") == picture {
		b.Error("the SVG ignores the dragged node")
	}
	image, err := png.DecodeConfig(strings.NewReader(b.downloadView("cluster-1.png")))
	if err != nil || image.Width < windowWidth {
		b.Errorf("the PNG is %d pixels wide: %v", image.Width, err)
	}
}

// checkGeneView opens the gene id, whose symbol is CHS, from cluster 1.
func checkGeneView(b *tab, corank, id string) {
	countNeighbors := func(rank string) int {
		return strings.Count(fixture.Run(b, corank, "neighbors", "study.net", id, "--max-rank", rank), "\n")
	}
	b.Log("open a gene")
	b.clickNode(id)
	b.waitForText("#title", "CHS ("+id+")")
	b.waitForText("#subtitle", fmt.Sprint(countNeighbors("30"), " neighbours"))
	b.waitForText("#panel dd", "<b>chalcone synthase")
	b.waitForText(`#tabs [aria-selected="true"]`, "Neighbours")
	b.waitForCondition(fmt.Sprintf(`document.querySelector("#facts .external").href === "https://atlas.example/?id=%s&name=CHS"`, id))
	b.selectTab("Predicted")
	b.waitForText("#tab-panel td", "<b>process 1already known")
	b.selectTab("Expression")
	b.waitForText("#tab-panel .note", "counts per million")
	b.waitForText("#tab-panel td", "<b>tissue 2|10|")
	b.waitForCondition(`document.querySelectorAll(".profile circle").length === 30`)
	b.checkNoMarkup()

	b.Log("move the slider")
	b.evaluate(`document.querySelector("#slider").focus()`)
	b.pressKeys(strings.Repeat(kb.ArrowLeft, 4))
	b.waitForText("#subtitle", fmt.Sprint(countNeighbors("10"), " neighbours"))
	b.waitForCondition(`document.querySelector("#threshold-value").value === "10"`)

	b.Log("click an edge")
	b.waitForIdle()
	midpoint := b.evaluatePoint(queryScene(`scene.edges
		.map(({a, b}) => ({x: (discs[a].x + discs[b].x) / 2, y: (discs[a].y + discs[b].y) / 2}))
		.filter(p => scene.findTarget(camera.viewport, p).edge >= 0).map(p => [frame.x + p.x, frame.y + p.y])[0]`))
	b.dragMouse(midpoint, midpoint)
	b.waitForText("#pair .note", "over 30 samples")
	b.waitForText("#pair .legend", "<b>tissue 0")
	b.checkNoMarkup()

	b.Log("download, with and without the second shell")
	b.checkError(os.WriteFile("gene.txt", []byte(id), 0o666))
	name := "gene-" + id
	for _, hops := range []string{"2", "1"} {
		b.click("#second-shell")
		b.waitForCondition(fmt.Sprintf(`document.querySelector("[data-format=tsv]").href.includes("hops=%s")`, hops))
		expected := fixture.Run(b, corank, "subgraph", "study.net", "--guides", "gene.txt", "--hops", hops, "--max-rank", "10",
			"--labels", "labels.tsv", "--format", "tsv")
		if actual := strings.TrimSpace(b.downloadView(name + ".tsv")); actual != expected {
			b.Errorf("the table is\n%s\nexpected\n%s", actual, expected)
		}
		if graph := b.downloadView(name + ".graphml"); strings.Count(graph, "<edge ") != strings.Count(expected, "\n") {
			b.Errorf("the GraphML is\n%s", graph)
		}
	}
	if picture := b.downloadView(name + ".svg"); !strings.Contains(picture, ">CHS<") || !strings.Contains(picture, "HRR ≤ 10") {
		b.Errorf("the SVG is\n%s", picture)
	}

	b.Log("go back, and open the address anew")
	address := b.evaluate("location.href")
	b.evaluate("history.back()")
	b.waitForText("#title", "Cluster 1")
	b.waitForCondition(`document.querySelector("#threshold-value").value === "30"`)
	b.navigate("about:blank")
	b.navigate(address)
	b.waitForText("#subtitle", fmt.Sprint(countNeighbors("10"), " neighbours"))
}
