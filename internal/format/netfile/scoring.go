package netfile

import (
	"math"
	"strings"

	"github.com/corank/corank/format/network"
)

// GetScoreLimit returns the worst score that the cut admits, if it sets one.
func GetScoreLimit(c network.Cut, scoring network.Scoring) (score float32, ok bool) {
	switch {
	case c.MaxRank > 0 && scoring.Name == network.HRR:
		return float32(math.Floor(c.MaxRank)), true
	case c.MaxRank > 0:
		return float32(c.MaxRank), true
	case c.MinValue != nil && scoring.Name == network.Value:
		return float32(*c.MinValue), true
	}
	return 0, false
}

// isDerived reports whether a score can be computed from an edge's other fields.
func isDerived(s network.Scoring) bool { return s.IsRanked() || s.Name == network.Value }

const copiedPrefix = "copied "

// CopyScoring returns the scoring of edges that retain these scores, but not the ranks or values that
// they were computed from.
func CopyScoring(s network.Scoring) network.Scoring {
	if isDerived(s) {
		s.Name = copiedPrefix + s.Name
	}
	return s
}

// GetScoreKind returns the name that the scoring had before any CopyScoring.
func GetScoreKind(s network.Scoring) string { return strings.TrimPrefix(s.Name, copiedPrefix) }

// ComputeRankScore returns max(ab, ba) for HRR, and √(ab·ba) for MR.
func ComputeRankScore(s network.Scoring, ab, ba int32) float32 {
	if s.Name == network.HRR {
		return float32(max(ab, ba))
	}
	return float32(math.Sqrt(float64(ab) * float64(ba)))
}

// GetStoredMinValue returns the value below which a build dropped edges that its scores would have retained, or nil.
func GetStoredMinValue(description network.Description) *float64 {
	if description.Origin != Built || description.Scoring.Name == network.Value {
		return nil
	}
	return description.Cut.MinValue
}
