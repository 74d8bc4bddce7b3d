package figure

import (
	"math"
	"strconv"

	"github.com/dustin/go-humanize"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
)

// axis is the scale of one coordinate. Unless low < high, the data determine its range.
type axis struct {
	label     string
	log       bool
	fromZero  bool
	low, high float64
	// include lists values that the range must cover in addition to the data.
	include []float64
}

func (a axis) isPlottable(v float64) bool {
	return !math.IsNaN(v) && !math.IsInf(v, 0) && (!a.log || v > 0)
}

// interpolate returns the value at the given fraction of the axis length.
func (a axis) interpolate(fraction float64) float64 {
	if a.log {
		return a.low * math.Pow(a.high/a.low, fraction)
	}
	return a.low + fraction*(a.high-a.low)
}

// fitRange returns a with a range that covers coordinate of every non-reference point in all,
// plus a 4% margin.
func (a axis) fitRange(all []*series, coordinate func(plotter.XY) float64) axis {
	if a.low < a.high {
		return a
	}
	a.low = math.Inf(1)
	a.high = math.Inf(-1)
	widen := func(v float64) {
		if a.isPlottable(v) {
			a.low = min(a.low, v)
			a.high = max(a.high, v)
		}
	}
	for _, v := range a.include {
		widen(v)
	}
	for _, s := range all {
		for _, p := range s.points {
			if s.style&reference == 0 {
				widen(coordinate(p))
			}
		}
	}
	if a.fromZero {
		widen(0)
	}
	switch {
	case a.high-a.low > 1e-9*math.Abs(a.high):
	case a.log:
		a.low = a.low / 2
		a.high = a.high * 2
	default:
		a.low = a.low - 0.5
		a.high = a.high + 0.5
	}
	a.low, a.high = a.interpolate(-0.04), a.interpolate(1.04)
	if a.fromZero {
		a.low = 0
	}
	return a
}

// Ticks puts labels at round numbers: powers of ten and a few between them, or multiples of a step.
func (a axis) Ticks(low, high float64) (ticks []plot.Tick) {
	if decades := math.Log10(high / low); a.log && decades >= 0.8 {
		stride := int(math.Ceil(decades / 7))
		for power := int(math.Floor(math.Log10(low))); float64(power) <= math.Log10(high); power++ {
			for digit := 1; digit <= 9; digit++ {
				tick := plot.Tick{Value: float64(digit) * math.Pow10(power)}
				if digit == 1 && power%stride == 0 || decades < 1.7 && (digit == 2 || digit == 5) ||
					decades < 1.1 && (digit == 3 || digit == 7) || decades >= 1.7 && decades < 2.7 && digit == 3 {
					tick.Label = formatCompact(tick.Value)
				}
				if low <= tick.Value && tick.Value <= high {
					ticks = append(ticks, tick)
				}
			}
		}
		return ticks
	}
	const maxTickCount = 7
	step := math.Pow(10, math.Floor(math.Log10((high-low)/maxTickCount)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > maxTickCount {
			step *= factor
		}
	}
	for i := math.Ceil(low/step - 1e-9); i <= high/step+1e-9; i++ {
		ticks = append(ticks, plot.Tick{Value: max(low, min(high, i*step)), Label: formatCompact(i * step)})
	}
	return ticks
}

// formatCompact formats v in few characters, such as 0.25, 1500 or 2.5M.
func formatCompact(v float64) string {
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 10, 64), 64)
	switch {
	case v == 0:
		return "0"
	case math.Abs(v) >= 1e4:
		scaled, prefix := humanize.ComputeSI(v)
		return strconv.FormatFloat(scaled, 'g', 10, 64) + prefix
	}
	return strconv.FormatFloat(v, 'g', -1, 64)
}

func formatCount[N int | int64](n N) string { return humanize.Comma(int64(n)) }

func newPlot(x, y axis) *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	p.Title.TextStyle.Font = newTextStyle(8.5).Font
	p.Title.Padding = 3
	x.apply(&p.X)
	y.apply(&p.Y)
	return p
}

func (a axis) apply(target *plot.Axis) {
	target.Min = a.low
	target.Max = a.high
	target.Padding = 0
	target.Label.Text = replaceUnprintable(a.label)
	target.Label.TextStyle.Font = newTextStyle(8.5).Font
	target.Label.Padding = 4
	target.Tick.Marker = a
	target.Tick.Label.Font = newTextStyle(7.5).Font
	target.Tick.Length = 3.5
	if a.log {
		target.Scale = plot.LogScale{}
	}
}
