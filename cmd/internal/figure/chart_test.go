package figure

import (
	"bytes"
	"errors"
	"image/png"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/plot/plotter"

	"github.com/corank/corank/format/graphfile"
	"github.com/corank/corank/format/table"
)

func TestAxisRangeAndTicks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		low := math.Pow(10, 14*random.Float64()-7)
		high := low * (1 + math.Pow(10, 9*random.Float64()-3)*float64(random.IntN(5)))
		a := axis{
			log: random.IntN(2) == 0,
		}.fitRange(
			[]*series{{points: []plotter.XY{{X: low}, {X: high}, {X: math.NaN()}}}},
			func(p plotter.XY) float64 {
				return p.X
			},
		)
		var labels []string
		for _, tick := range a.Ticks(a.low, a.high) {
			if tick.Label != "" {
				labels = append(labels, tick.Label)
			}
		}
		if !(a.low < low && high < a.high) || len(labels) < 2 || len(labels) > 9 ||
			len(slices.Compact(slices.Clone(labels))) < len(labels) {
			t.Fatalf("%v to %v gave %+v with the labels %q", low, high, a, labels)
		}
	}
}

func TestLogAxisLabelsNarrowRange(t *testing.T) {
	var labels []string
	for _, tick := range (axis{log: true}).Ticks(0.67, 4.4) {
		if tick.Label != "" {
			labels = append(labels, tick.Label)
		}
	}
	if expected := []string{"0.7", "1", "2", "3"}; !slices.Equal(labels, expected) {
		t.Errorf("got the labels %q, expected %q", labels, expected)
	}
}

func TestChartPointPosition(t *testing.T) {
	at := func(x, y float64) (column, row int) {
		c := chart{x: axis{high: 1}, y: axis{high: 1}}
		c.add("", "", marks, x, y)
		f, _ := c.buildFigure()
		picture, err := png.Decode(bytes.NewReader(renderFigure(t, f, PNG)))
		if err != nil {
			t.Fatal(err)
		}
		for row := range picture.Bounds().Dy() {
			for column := range picture.Bounds().Dx() {
				if r, g, b, _ := picture.At(column, row).RGBA(); uint8(r) == Blue.R && uint8(g) == Blue.G &&
					uint8(b) == Blue.B {
					return column, row
				}
			}
		}
		t.Fatal("no point was drawn")
		return 0, 0
	}
	leftX, lowY := at(0.1, 0.1)
	rightX, highY := at(0.9, 0.9)
	if x, y := at(0.3, 0.7); leftX >= rightX || lowY <= highY || math.Abs(float64(4*x-3*leftX-rightX)) > 20 ||
		math.Abs(float64(4*y-lowY-3*highY)) > 20 {
		t.Errorf("(%d, %d) is misplaced between (%d, %d) and (%d, %d)", x, y, leftX, lowY, rightX, highY)
	}
}

func TestROCRejectsUndefinedMetrics(t *testing.T) {
	if _, err := ROC(Sweep([]table.Record{{"tpr": "", "fpr": ""}})); !errors.As(err, new(NoFigureError)) {
		t.Errorf("got %v", err)
	}
}

func TestPivotByCut(t *testing.T) {
	var rows []table.Record
	for _, line := range []string{
		"n1 leaf hrr 200 tpr 0.4", "n1 leaf hrr 100 tpr 0.2", "n1 leaf hrr 100 fpr 0.1", "n2 root mr 100 tpr 0.3",
		"n3 root hrr  failed 1",
	} {
		c := strings.Split(line, " ")
		rows = append(rows, table.Record{
			"network": c[0],
			"matrix":  c[1],
			"measure": "pearson",
			"rank":    c[2],
			"cut":     c[3],
			"metric":  c[4],
			"value":   c[5],
		})
	}
	var actual []string
	for _, p := range PivotByCut(rows) {
		actual = append(actual,
			strings.Join([]string{p.Panel, p.Series, p.Record["edges"], p.Record["tpr"], p.Record["fpr"]}, " "))
	}
	if expected := []string{
		"leaf hrr 100 0.2 0.1", "root mr 100 0.3 ", "leaf hrr 200 0.4 ",
	}; !slices.Equal(actual, expected) {
		t.Errorf("got %q", actual)
	}
}

func TestLayOutTree(t *testing.T) {
	d := layOutTree(graphfile.Tree{
		{Name: "a", Length: 1}, {Name: "b", Length: 3}, {Name: "c", Length: 1},
		{Children: []int32{0, 2}, Length: 2}, {Children: []int32{1, 3}},
	})
	if !slices.Equal(d.leaves, []int32{1, 0, 2}) || !slices.Equal(d.heights, []float64{0, 0, 0, 1, 3}) ||
		!slices.Equal(d.positions, []float64{1.5, 0.5, 2.5, 2, 1.25}) {
		t.Errorf("got %+v", d)
	}
}
