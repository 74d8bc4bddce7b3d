package mcl

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAddScaledMatchesPortable(t *testing.T) {
	const rowCount = 64
	random := rand.New(rand.NewPCG(1, 0))
	actualSums := make([]lanes, rowCount)
	expectedSums := make([]lanes, rowCount)
	actualTouched := make([]uint8, rowCount)
	expectedTouched := make([]uint8, rowCount)
	for length := range 20 {
		var scales lanes
		for lane := range scales {
			if lane != length {
				scales[lane] = random.Float32()
			}
		}
		var column []cell
		for _, row := range random.Perm(rowCount - 4)[:length] {
			column = append(column, cell{Target: int32(row + 2), Weight: random.Float32()})
		}
		addScaled(actualSums, actualTouched, column, &scales)
		addScaledPortable(expectedSums, expectedTouched, column, &scales)
		if !slices.Equal(actualSums, expectedSums) || !slices.Equal(actualTouched, expectedTouched) {
			t.Fatalf("the results differ for a column of length %d", length)
		}
	}
}
