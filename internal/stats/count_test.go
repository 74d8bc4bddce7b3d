package stats

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestLogCountTailMatchesSummation(t *testing.T) {
	const mean = 30.0
	for _, variance := range []float64{mean, 45, 2000} {
		// The probabilities follow from P(0) by the recurrence of Panjer.
		odds := 1 - mean/variance
		logProbabilities := []float64{-mean}
		if odds > 0 {
			logProbabilities[0] = mean * (1 - odds) / odds * math.Log1p(-odds)
		}
		for k := range 60_000 {
			ratio := (mean*(1-odds) + odds*float64(k)) / float64(k+1)
			logProbabilities = append(logProbabilities, logProbabilities[k]+math.Log(ratio))
		}
		for _, count := range []int64{0, 10, 60, 400, 3000, 50_000} {
			expected := floats.LogSumExp(logProbabilities[count:])
			if actual := LogCountTail(count, mean, variance); !(math.Abs(actual-expected) < 0.01) {
				t.Errorf("count %d, variance %v: log tail = %v, expected %v", count, variance, actual, expected)
			}
		}
	}
}
