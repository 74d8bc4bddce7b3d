package inspect

import (
	"math"
	"testing"

	"github.com/corank/corank/query/topology"
)

func TestComputeDensitiesIntegratesToOne(t *testing.T) {
	fit := topology.Fit{Rate: 0.7, Exponent: 3.5, Shape: 4.2, Cutoff: 0.35}
	var areas [3]float64
	const step = 1e-3 // of ln k
	for x := -20 + step/2; x < 20; x += step {
		k := math.Exp(x)
		truncated, power, exponential := ComputeDensities(fit, k)
		if k < 1 {
			power = 0
		}
		areas = [3]float64{areas[0] + truncated*k*step, areas[1] + power*k*step, areas[2] + exponential*k*step}
	}
	for law, area := range areas {
		if !(math.Abs(area-1) < 1e-4) {
			t.Errorf("law %d has the area %v", law, area)
		}
	}
}
