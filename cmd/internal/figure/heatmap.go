package figure

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mattn/go-runewidth"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/corank/corank/format/table"
)

const maxHeatmapRows = 200

// Cooccurrence draws how many edges each two networks share. Each row names a
// network, and has a column for every network. The diagonal holds their sizes.
func Cooccurrence(rows []table.Record) (*Figure, error) {
	if len(rows) < 2 {
		return nil, NoFigureError("has fewer than two networks")
	} else if len(rows) > maxHeatmapRows {
		return nil, NoFigureError(fmt.Sprintf("has %d networks, but a heat map shows at most %d", len(rows), maxHeatmapRows))
	}
	rows = slices.SortedFunc(slices.Values(rows), func(a, b table.Record) int {
		return strings.Compare(a["network"], b["network"])
	})
	style := newTextStyle(7.5)
	labelMargin := vg.Length(0)
	maxShared := 0.0
	for _, row := range rows {
		labelMargin = max(labelMargin, style.Width(truncateLeft(row["network"]))+4)
		for _, other := range rows {
			if shared := row.Number(other["network"]); other["network"] != row["network"] && shared > maxShared {
				maxShared = shared
			}
		}
	}
	scale := axis{high: max(maxShared, 1)}
	legend := Legend{Title: "Shared edges"}
	for _, tick := range slices.Backward(scale.Ticks(0, scale.high)) {
		legend.Keys = append(legend.Keys, Key{Label: tick.Label, Color: getHeatColor(tick.Value / scale.high), Shape: Square})
	}
	cell := max(20, min(40, 300/vg.Length(len(rows))))
	side := labelMargin + cell*vg.Length(len(rows))
	return newFramedFigure(vg.Point{X: side, Y: side}, func(c draw.Canvas) {
		upright := withAlignment(style, text.XRight, capitalCenter)
		upright.Rotation = math.Pi / 2
		for i, row := range rows {
			position := cell * (vg.Length(i) + 0.5)
			c.FillText(withAlignment(style, text.XRight, capitalCenter),
				vg.Point{X: c.Min.X + labelMargin - 3, Y: c.Max.Y - position}, truncateLeft(row["network"]))
			c.FillText(upright, vg.Point{X: c.Min.X + labelMargin + position, Y: c.Min.Y + labelMargin - 3},
				truncateLeft(row["network"]))
			for j, other := range rows {
				center := vg.Point{X: c.Min.X + labelMargin + cell*(vg.Length(j)+0.5), Y: c.Max.Y - position}
				drawCell(c, center, cell, row.Number(other["network"]), scale.high, i == j)
			}
		}
	}, "Edges that networks share", []Legend{legend}, "The grey diagonal has each network's own edges."), nil
}

// PivotSharedEdges turns rows for pairs of networks, as overlap gives them, into the rows that Cooccurrence draws.
func PivotSharedEdges(pairs []table.Record) (rows []table.Record) {
	for _, pair := range pairs {
		for _, sides := range [...][2]string{{"_a", "_b"}, {"_b", "_a"}} {
			own := sides[0]
			other := sides[1]
			network := pair["network"+own]
			index := slices.IndexFunc(rows, func(row table.Record) bool { return row["network"] == network })
			if index < 0 {
				index = len(rows)
				rows = append(rows, table.Record{"network": network})
			}
			rows[index][network] = pair["edges"+own]
			rows[index][pair["network"+other]] = pair["shared_edges"]
		}
	}
	return rows
}

// truncateLeft shortens a network's name or path from the left, since such names differ at their end.
func truncateLeft(s string) string {
	s = replaceUnprintable(s)
	if excess := runewidth.StringWidth(s) - maxNameWidth; excess > 0 {
		return runewidth.TruncateLeft(s, excess+1, "…")
	}
	return s
}

// getHeatColor maps fraction in [0, 1] to a blue from light to dark.
func getHeatColor(fraction float64) Color { return blend(rgb(0xf2f7fc), rgb(0x08467f), fraction) }

func drawCell(c draw.Canvas, center vg.Point, side vg.Length, shared, maxShared float64, diagonal bool) {
	if !(shared >= 0) {
		return
	}
	style := withAlignment(newTextStyle(min(7.5, side/3.3)), text.XCenter, capitalCenter)
	fillColor := gridColor
	if !diagonal {
		fillColor = getHeatColor(shared / maxShared)
		if shared > 0.55*maxShared {
			style.Color = white
		}
	}
	fill(c, fillColor, newSquare(center, side/2-0.4).Path())
	if shared >= 1e4 {
		shared, _ = strconv.ParseFloat(strconv.FormatFloat(shared, 'g', 3, 64), 64)
	}
	c.FillText(style, center, formatCompact(shared))
}
