package tom

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/corank/corank/internal/kernel"
)

func TestAdjacencyKernelsEqualPow(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	correlations := []float64{math.NaN(), 0, 1, -1, 1e-15, -0.9e-15}
	for len(correlations) < 3*vectorWidth+5 {
		correlations = append(correlations, 2*random.Float64()-1)
	}
	for _, network := range []Network{{}, {Signed: true}, {KeepSign: true}} {
		for _, power := range []int{1, 2, 6, 7, 50} {
			var first []float64
			for _, network.Kernels = range kernel.Available() {
				actual := slices.Clone(correlations)
				network.raiseToPower(actual, power)
				for i, r := range correlations {
					expected := math.Pow(math.Abs(r), float64(power))
					if network.Signed {
						expected = math.Pow((1+r)/2, float64(power))
					}
					if !(expected >= minAdjacency) {
						expected = 0
					} else if network.KeepSign {
						expected = math.Copysign(expected, r)
					}
					if !(math.Abs(actual[i]-expected) <= 1e-13*math.Abs(expected)) || first != nil && actual[i] != first[i] {
						t.Fatalf("%s, power %d, r = %v: actual %v, expected %v", network.Kernels.Name, power, r, actual[i], expected)
					}
				}
				first = actual
			}
		}
	}
}

func TestAddNextPowerEqualsPortable(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	factors := []float64{0, 1, 0.5}
	for len(factors) < 2*vectorWidth {
		factors = append(factors, random.Float64())
	}
	run := func(k kernels) []int64 {
		sums := make([]int64, len(factors))
		values := slices.Repeat([]float64{fixedPointScale}, len(factors))
		for range 45 {
			total := k.addNextPower(sums, values, factors)
			sums = append(sums, total)
		}
		return sums
	}
	expected := run(kernels{addNextPower: addNextPowerPortable})
	for _, set := range kernel.Available() {
		if actual := run(selectKernels(set)); !slices.Equal(actual, expected) {
			t.Errorf("%s: actual %v, expected %v", set.Name, actual, expected)
		}
	}
}
