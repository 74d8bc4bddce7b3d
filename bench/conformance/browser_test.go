package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/corank/corank/internal/testutil"
)

const (
	// browserTimeout is for a loaded machine.
	browserTimeout = time.Minute

	windowWidth, windowHeight = 1400, 900
)

// browserDriver controls one page of a headless browser, and fails the test on an error in its console.
type browserDriver interface {
	navigate(address string) error
	// evaluate returns the value of expression, which is a promise of a string.
	evaluate(expression string) (string, error)
	// dragMouse presses the mouse button at from and releases it at to. That is a click if they are equal.
	dragMouse(from, to point) error
	// pressKeys types into whatever has the focus. Special keys are those of package kb.
	pressKeys(keys string) error
}

// point is a position in the window, in CSS pixels.
type point struct{ X, Y float64 }

// tab is a page in a headless browser. Anything that goes wrong in it fails the test.
type tab struct {
	*testing.T
	driver            browserDriver
	downloadDirectory string
}

// openTab starts Chromium, or Firefox if CORANK_TEST_BROWSER is firefox.
func openTab(t *testing.T) *tab {
	b := &tab{T: t, downloadDirectory: t.TempDir()}
	if os.Getenv("CORANK_TEST_BROWSER") == "firefox" {
		b.driver = startFirefox(t, b.downloadDirectory)
	} else {
		b.driver = startChromium(t, b.downloadDirectory)
	}
	return b
}

// runSubtest runs test with b's page, in a subtest called name.
func (b *tab) runSubtest(name string, test func(b *tab)) {
	b.Run(name, func(t *testing.T) { test(&tab{t, b.driver, b.downloadDirectory}) })
}

func (b *tab) checkError(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *tab) navigate(address string) {
	b.Helper()
	b.checkError(b.driver.navigate(address))
}

// evaluate returns the value of a JavaScript expression, which may use await, as a string.
func (b *tab) evaluate(expression string) string {
	b.Helper()
	value, err := b.driver.evaluate("(async () => String(await (" + expression + ")))()")
	b.checkError(err)
	return value
}

// evaluatePoint returns the value of an expression that gives an array of x and y.
func (b *tab) evaluatePoint(expression string) (p point) {
	b.Helper()
	_, err := fmt.Sscanf(b.evaluate(expression), "%g,%g", &p.X, &p.Y)
	b.checkError(err)
	return p
}

func (b *tab) dragMouse(from, to point) {
	b.Helper()
	b.checkError(b.driver.dragMouse(from, to))
}

// click waits for an element that matches selector, and clicks it with the mouse.
func (b *tab) click(selector string) {
	b.Helper()
	b.waitForCondition(fmt.Sprintf("document.querySelector(%q)?.checkVisibility()", selector))
	position := b.evaluatePoint(fmt.Sprintf(`[document.querySelector(%q).getClientRects()[0]]
		.map(box => [box.x + Math.min(box.width / 2, 20), box.y + box.height / 2])`, selector))
	b.dragMouse(position, position)
}

func (b *tab) pressKeys(keys string) {
	b.Helper()
	b.checkError(b.driver.pressKeys(keys))
}

// setValue sets the value of the control that matches selector, as pasting or selecting does.
func (b *tab) setValue(selector, value string) {
	b.Helper()
	b.evaluate(fmt.Sprintf(`["input", "change"].map(type =>
		Object.assign(document.querySelector(%q), {value: %q}).dispatchEvent(new Event(type)))`, selector, value))
}

// getTexts returns the text of each element that a selector matches, divided by "|".
func (b *tab) getTexts(selector string) string {
	b.Helper()
	return b.evaluate(fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.textContent).join("|")`, selector))
}

func (b *tab) waitUntil(condition func() bool) bool {
	for start := time.Now(); time.Since(start) < browserTimeout; time.Sleep(25 * time.Millisecond) {
		if condition() {
			return true
		}
	}
	return false
}

// waitForCondition waits until a JavaScript expression is true.
func (b *tab) waitForCondition(expression string) {
	b.Helper()
	if !b.waitUntil(func() bool { return b.evaluate(expression) == "true" }) {
		b.Fatalf("%s is %s, expected true", expression, b.evaluate(expression))
	}
}

// waitForText waits until the texts of selector contain expected.
func (b *tab) waitForText(selector, expected string) {
	b.Helper()
	if !b.waitUntil(func() bool { return strings.Contains(b.getTexts(selector), expected) }) {
		b.Fatalf("%s has %.1000q, expected %q", selector, b.getTexts(selector), expected)
	}
}

// download clicks selector, and returns and removes the downloaded file called name.
func (b *tab) download(selector, name string) string {
	b.Helper()
	b.click(selector)
	path := filepath.Join(b.downloadDirectory, name)
	var content []byte
	if !b.waitUntil(func() bool {
		content, _ = os.ReadFile(path)
		return len(content) > 0
	}) {
		b.Fatalf("%s did not arrive, among %v", name, testutil.Must(os.ReadDir(b.downloadDirectory)))
	}
	b.checkError(os.Remove(path))
	return strings.TrimRight(string(content), "\n")
}
