// Package report writes what is known of a network, or of a comparison of
// recipes, as one HTML file that needs no other file, host or script.
package report

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/corank/corank/cmd/internal/figure"
	"github.com/corank/corank/format/table"
)

//go:embed page.html
var pageTemplate string

type page struct {
	Title, Lead string
	// Summary has the main findings, and Warnings the reasons to doubt them.
	Summary, Warnings []string
	Sections          []*section
	Commands          []string
	Methods           *methodsText
	// err is the first failure to draw or tabulate.
	err error
}

type section struct {
	page   *page
	Title  string
	Blocks []block
}

// block is a paragraph, a table or some pictures.
type block struct {
	Text     string
	Table    *htmlTable
	Pictures []picture
}

type htmlTable struct {
	Caption  string
	Headings []cell
	Rows     [][]cell
}

// IsLong reports whether t has so many rows that it scrolls within the page.
func (t *htmlTable) IsLong() bool { return len(t.Rows) > 25 }

type cell struct {
	Text string
	// Class is "number", "command", "identifier" or "".
	Class string
}

type picture struct {
	Description string
	// Source holds the SVG itself. As an image, it could run no script even if it had one.
	Source template.URL
}

func (p *page) write(w io.Writer) error {
	if p.err != nil {
		return p.err
	}
	return template.Must(template.New("page").Parse(pageTemplate)).Execute(w, p)
}

func (p *page) addSection(title string) *section {
	p.Sections = append(p.Sections, &section{page: p, Title: title})
	return p.Sections[len(p.Sections)-1]
}

func (p *page) addWarning(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

func (s *section) addParagraph(text string) { s.Blocks = append(s.Blocks, block{Text: text}) }

// addFigure returns a function that appends a figure to the section's last row of figures. It
// ignores data that cannot be drawn, and records other errors in the page.
func (s *section) addFigure(description string) func(*figure.Figure, error) {
	return func(f *figure.Figure, err error) {
		var svg bytes.Buffer
		if errors.As(err, new(figure.NoFigureError)) {
			return
		} else if err == nil {
			err = f.Write(&svg, figure.SVG)
		}
		s.page.err = errors.Join(s.page.err, err)
		if len(s.Blocks) == 0 || s.Blocks[len(s.Blocks)-1].Pictures == nil {
			s.Blocks = append(s.Blocks, block{})
		}
		last := &s.Blocks[len(s.Blocks)-1]
		last.Pictures = append(last.Pictures, picture{
			description, template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg.Bytes())),
		})
	}
}

func (p *page) collectRecords(result table.Batches) []table.Record {
	records, err := table.RecordsOf(result)
	p.err = errors.Join(p.err, err)
	return records
}

// column is a column name and the function that formats its cell for a row.
type column struct {
	name    string
	getCell func(table.Record) cell
}

// textColumn returns a column of text. A word that would make the table too wide may break anywhere.
func textColumn(title, name string) column {
	const maxWordLength = 24
	isLong := func(word string) bool { return len(word) > maxWordLength }
	return column{title, func(r table.Record) cell {
		if slices.ContainsFunc(strings.Fields(r[name]), isLong) {
			return cell{r[name], "identifier"}
		}
		return cell{Text: r[name]}
	}}
}

func commandColumn(title, name string) column {
	return column{title, func(r table.Record) cell { return cell{r[name], "command"} }}
}

func numberColumn(title, name string) column {
	return column{title, func(r table.Record) cell { return cell{formatNumber(r.Number(name)), "number"} }}
}

// addTable appends a table of rows, unless rows is empty. It omits columns that are entirely
// empty.
func (s *section) addTable(caption string, rows []table.Record, columns ...column) {
	if len(rows) == 0 {
		return
	}
	g := &htmlTable{Caption: caption, Rows: make([][]cell, len(rows))}
	for _, c := range columns {
		if !slices.ContainsFunc(rows, func(row table.Record) bool { return c.getCell(row).Text != "" }) {
			continue
		}
		heading := cell{Text: c.name}
		if c.getCell(rows[0]).Class == "number" {
			heading.Class = "number"
		}
		g.Headings = append(g.Headings, heading)
		for i, row := range rows {
			g.Rows[i] = append(g.Rows[i], c.getCell(row))
		}
	}
	s.Blocks = append(s.Blocks, block{Table: g})
}

// formatNumber formats integers and values from 100 without decimals, NaN as "", and other
// values to three significant digits.
func formatNumber(x float64) string {
	switch {
	case math.IsNaN(x):
		return ""
	case math.Abs(x) < 1e15 && (x == math.Trunc(x) || math.Abs(x) >= 100):
		return humanize.Comma(int64(math.Round(x)))
	}
	return fmt.Sprintf("%#.3g", x)
}

func formatCount[N int | int64](n N) string { return formatNumber(float64(n)) }
