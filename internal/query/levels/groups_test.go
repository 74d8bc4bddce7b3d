package levels

import (
	"fmt"
	"math"
	"testing"
)

func TestGroupMeansSkipMissingValues(t *testing.T) {
	names, groups := GroupSamples([]string{"root", "", "root", "leaf", "", "root"})
	values := []float64{1, 0, math.NaN(), math.NaN(), 1, 0}
	ConvertToLog(values)
	const expected = "[root (no value) leaf] [[0 2 5] [1 4] [3]] [0.500 0.500 NaN]"
	if actual := fmt.Sprintf("%v %v %.3f", names, groups, AverageGroups(values, groups)); actual != expected {
		t.Errorf("got %s, expected %s", actual, expected)
	}
}
