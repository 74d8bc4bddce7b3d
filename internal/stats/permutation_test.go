package stats

import (
	"slices"
	"testing"
)

func TestPooledPermutationPCountsTies(t *testing.T) {
	actual := PooledPermutationP([]float64{2, 9, 0, 2}, [][]float64{{1, 2, 3, -1}, {2 - 1e-12, 0, 1}})
	if expected := []float64{4.0 / 8, 1.0 / 8, 7.0 / 8, 4.0 / 8}; !slices.Equal(actual, expected) {
		t.Errorf("p-values = %v, expected %v", actual, expected)
	}
}

func TestShuffleByNameIgnoresPositions(t *testing.T) {
	shuffle := func(draw int, names ...string) (text string) {
		for _, index := range ShuffleByName(names, 1, draw) {
			text += names[index]
		}
		return text
	}
	first := shuffle(0, "a", "b", "c", "d", "e", "f")
	if reordered := shuffle(0, "f", "b", "a", "e", "d", "c"); reordered != first {
		t.Errorf("reordered names give %s, expected %s", reordered, first)
	}
	if shuffle(1, "a", "b", "c", "d", "e", "f") == first {
		t.Errorf("two draws both give %s", first)
	}
}
