package browse

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/query"
)

// scoreScale divides a range of scores into the stops of a slider, and into classes of edges.
type scoreScale struct {
	network.Scoring
	name string
	// stops and bounds run from the best score. Each bound ends a class.
	stops, bounds    []float32
	defaultThreshold float32
	// isTruncated is true if the view lacks pairs beyond the last stop.
	isTruncated bool
}

var (
	// rankBounds are the classes of Mutwil et al. (2010).
	rankBounds = []float32{10, 20, 30}
	rankStops  = []float32{1, 2, 3, 5, 7, 10, 15, 20, 25, 30, 40, 50, 75, 100, 150, 200, 300, 500, 750, 1000, 1500, 2000, 5000, 10000}
)

// newScoreScale returns the scale of view. scores are those of its best edges, in edge order.
func newScoreScale(view *query.View, scores []float32) scoreScale {
	s := scoreScale{Scoring: view.Scoring, name: netfile.GetScoreKind(view.Scoring),
		isTruncated: view.CompleteTo != nil || view.Extent().IsCut}
	last := view.Extent().WorstScore
	if complete := view.CompleteTo; complete != nil && len(scores) > 0 && s.MeetsThreshold(scores[0], *complete) &&
		(s.MeetsThreshold(*complete, last) || !view.Extent().IsCut) {
		last = *complete
	}
	switch {
	case s.name == network.HRR || s.name == network.MR:
		s.name = strings.ToUpper(s.name)
		s.stops = slices.Clone(rankStops)
		s.bounds = rankBounds
	case len(scores) > 0:
		// Five edges a gene are about as many as rank 30 gives.
		defaultEdgeCount := min(len(scores), 5*view.Counts.Vertices)
		getScoreAt := func(fraction float64) float32 {
			return scores[min(len(scores)-1, int(fraction*float64(defaultEdgeCount-1)))]
		}
		for _, fraction := range []float64{0.02, 0.05, 0.1, 0.2, 1.0 / 3, 0.5, 2.0 / 3, 0.85, 1, 1.5, 2} {
			s.stops = append(s.stops, getScoreAt(fraction))
		}
		for _, group := range view.Extent().Groups {
			s.stops = append(s.stops, group.WorstScore)
		}
		round := selectRounding(s.stops)
		for i, stop := range s.stops {
			s.stops[i] = round(stop)
		}
		s.bounds = []float32{round(getScoreAt(1.0 / 3)), round(getScoreAt(2.0 / 3)), round(getScoreAt(1))}
		if getScoreAt(1) == view.Extent().WorstScore {
			s.bounds[2] = last
		}
		s.bounds = truncate(s.truncateScores(s.bounds, last), len(rankBounds))
		if s.name == network.Value && s.Absolute {
			s.name = "|value|"
		}
	}
	s.stops = s.truncateScores(s.stops, last)
	s.defaultThreshold = last
	if n := len(s.bounds); n > 0 && s.MeetsThreshold(s.bounds[n-1], last) {
		s.defaultThreshold = s.bounds[n-1]
	}
	return s
}

// selectRounding returns a function that rounds to the fewest significant digits, from 2, that
// keep three quarters of the distinct scores distinct.
func selectRounding(scores []float32) (round func(float32) float32) {
	countDistinct := func(round func(float32) float32) int {
		seen := map[float32]bool{}
		for _, score := range scores {
			seen[round(score)] = true
		}
		return len(seen)
	}
	distinctCount := countDistinct(func(score float32) float32 { return score })
	for digits := 2; ; digits++ {
		round = func(score float32) float32 {
			rounded, _ := strconv.ParseFloat(strconv.FormatFloat(float64(score), 'g', digits, 32), 32)
			return float32(rounded)
		}
		if 4*countDistinct(round) >= 3*distinctCount {
			return round
		}
	}
}

// truncateScores returns the distinct scores that are better than last, best first, followed
// by last.
func (s scoreScale) truncateScores(scores []float32, last float32) []float32 {
	scores = slices.DeleteFunc(slices.Clone(scores), func(score float32) bool { return !s.MeetsThreshold(score, last) })
	return sortDistinct(append(scores, last), s.LowerIsBetter)
}

func sortDistinct(numbers []float32, isAscending bool) []float32 {
	slices.Sort(numbers)
	if !isAscending {
		slices.Reverse(numbers)
	}
	return slices.Compact(numbers)
}

// getComparisonSigns returns the signs that compare a retained and a dropped score with a
// threshold.
func (s scoreScale) getComparisonSigns() (retainedSign, droppedSign string) {
	if s.LowerIsBetter {
		return "≤", ">"
	}
	return "≥", "<"
}

// buildSlider returns the slider at threshold, or at the default if that is nil. If threshold
// is beyond the served edges, the slider stops at their end and note says so.
func (s scoreScale) buildSlider(threshold *float32) (slider Slider, note string) {
	retainedSign, _ := s.getComparisonSigns()
	slider = Slider{Label: s.name + " " + retainedSign, Value: s.defaultThreshold}
	if threshold != nil {
		slider.Value = *threshold
	}
	if last := s.stops[len(s.stops)-1]; s.isTruncated && !s.MeetsThreshold(slider.Value, last) {
		note = fmt.Sprintf("The edges being served end at %s %v, so %v cannot be shown.", s.name, last, slider.Value)
		slider.Value = last
	}
	slider.Stops = sortDistinct(append(slices.Clone(s.stops), slider.Value), s.LowerIsBetter)
	return slider, note
}

// getClass returns the index of the first bound that score reaches, or Unclassed.
func (s scoreScale) getClass(score float32) int {
	return slices.IndexFunc(s.bounds, func(bound float32) bool { return s.MeetsThreshold(score, bound) })
}

// buildLegend returns the legend of the edge classes within threshold.
func (s scoreScale) buildLegend(threshold float32) Legend {
	retainedSign, droppedSign := s.getComparisonSigns()
	legend := Legend{Title: s.name}
	for _, bound := range s.bounds {
		if s.MeetsThreshold(threshold, bound) {
			bound = threshold
		}
		legend.Classes = append(legend.Classes, fmt.Sprint(retainedSign, " ", bound))
		legend.Rest = fmt.Sprint(droppedSign, " ", bound)
	}
	return legend
}
