package conformance

import (
	"encoding/csv"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/chromedp/chromedp/kb"
	"github.com/corank/corank/internal/testutil"
)

// This file has the actions on the page of serve.

// waitForIdle waits until the page is loaded and painted.
func (b *tab) waitForIdle() {
	b.Helper()
	b.waitForCondition(`new Promise(requestAnimationFrame).then(() => !document.querySelector("[aria-busy=true]"))`)
}

// openView opens the view that has the parameters in hash, and waits for title.
func (b *tab) openView(hash, title string) {
	b.Helper()
	b.evaluate(fmt.Sprintf(`new Promise(resolve => {
		addEventListener("hashchange", resolve);
		location.hash = %q;
	})`, hash))
	b.waitForIdle()
	b.waitForText("#title", title)
}

// queryScene returns a script that evaluates expression with the drawing's scene, its discs and its frame.
func queryScene(expression string) string {
	return `import("./drawing.js").then(({scene, camera}) => {
		const discs = scene.projectNodes(camera.viewport);
		const frame = document.querySelector("#drawing").getBoundingClientRect();
		return ` + expression + `;
	})`
}

// locateNode returns the position of the node id in the window.
func (b *tab) locateNode(id string) point {
	b.Helper()
	b.waitForIdle()
	return b.evaluatePoint(queryScene(fmt.Sprintf(`[discs[scene.nodeIndexes.get(%q)]].map(p => [frame.x + p.x, frame.y + p.y])`, id)))
}

func (b *tab) clickNode(id string) {
	b.Helper()
	position := b.locateNode(id)
	b.dragMouse(position, position)
}

func (b *tab) selectTab(title string) {
	b.Helper()
	b.click(fmt.Sprintf("#tabs [data-title=%q]", title))
	b.waitForIdle()
}

// saveTable returns the rows of the table in the tab called title, which it saves as a file that starts with viewName.
func (b *tab) saveTable(viewName, title string) []map[string]string {
	b.Helper()
	b.selectTab(title)
	return parseTSV(b.download("#tab-panel .save", viewName+"-"+strings.ReplaceAll(strings.ToLower(title), " ", "-")+".tsv"))
}

// downloadView returns the download called name, whose suffix is its format.
func (b *tab) downloadView(name string) string {
	b.Helper()
	return b.download(fmt.Sprintf("[data-format=%s]", filepath.Ext(name)[1:]), name)
}

// typeSearch replaces the search text by keyboard alone.
func (b *tab) typeSearch(text string) {
	b.Helper()
	b.pressKeys("/" + kb.Backspace + text) // chromedp types the slash even though the page takes it as a command.
}

func (b *tab) pasteGuides(text string) {
	b.Helper()
	b.click("#open-guides")
	b.setValue("#guide-list", text)
	b.click("#show-guides")
}

// parseTSV returns the rows of text by lower-case column name.
func parseTSV(text string) (rows []map[string]string) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = '\t'
	reader.FieldsPerRecord = -1
	reader.LazyQuotes = true
	records := testutil.Must(reader.ReadAll())
	for _, fields := range records[min(1, len(records)):] {
		row := map[string]string{}
		for column, name := range records[0][:len(fields)] {
			row[strings.ToLower(name)] = fields[column]
		}
		rows = append(rows, row)
	}
	return rows
}
