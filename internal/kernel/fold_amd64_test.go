package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/sys/cpu"
)

// The AVX-512 set uses fold16AVX2, which can be tested without AVX-512.
func TestFold16MatchesPortable(t *testing.T) {
	if !cpu.X86.HasAVX2 {
		t.Skip("the processor lacks AVX2")
	}
	const pairCount = 3 * FoldWidth
	random := rand.New(rand.NewPCG(1, 3))
	actualLanes := make([]int32, (pairCount+1)*LaneCount)
	for i := range actualLanes {
		actualLanes[i] = int32(random.Uint32())
	}
	expectedLanes := slices.Clone(actualLanes)
	actual := slices.Repeat([]float64{0.5}, pairCount+1)
	expected := slices.Clone(actual)
	fold16AVX2(&actual[0], &actualLanes[0], pairCount)
	foldGo(&expected[0], &expectedLanes[0], pairCount)
	if !slices.Equal(actual, expected) || !slices.Equal(actualLanes, expectedLanes) {
		t.Errorf("got totals %v, expected %v", actual, expected)
	}
}
