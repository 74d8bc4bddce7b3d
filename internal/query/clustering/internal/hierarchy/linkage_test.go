package hierarchy

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/corank/corank/internal/query/clustering/internal/indexes"
	"github.com/corank/corank/internal/scratch"
)

// agglomerateBruteForce searches every pair at every step.
func agglomerateBruteForce(m *distanceMatrix[float32], update updateFormula) Tree {
	var tree Tree
	active := indexes.NewSequence(m.itemCount)
	nodes := indexes.NewSequence(m.itemCount)
	sizes := slices.Repeat([]float64{1}, m.itemCount)
	for len(active) > 1 {
		i, j := active[0], active[1]
		for index, a := range active {
			for _, b := range active[index+1:] {
				if *m.at(a, b) < *m.at(i, j) {
					i, j = a, b
				}
			}
		}
		height := float64(*m.at(i, j))
		active = slices.DeleteFunc(active, func(k int32) bool { return k == j })
		for _, k := range active {
			if k != i {
				*m.at(i, k) = float32(update(float64(*m.at(i, k)), float64(*m.at(j, k)), height, sizes[i], sizes[j], sizes[k]))
			}
		}
		tree = append(tree, Merge{min(nodes[i], nodes[j]), max(nodes[i], nodes[j]), height})
		nodes[i] = int32(m.itemCount + len(tree) - 1)
		sizes[i] += sizes[j]
	}
	return tree
}

func TestAgglomerateMatchesBruteForceWithTies(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		for _, linkage := range Linkages[:slices.Index(Linkages, squaredWard)] {
			distances := newDistanceMatrix[float32](new(scratch.Arena), 2+random.IntN(30))
			distinctValues := 1 + random.IntN(12)
			for i := range distances.cells {
				distances.cells[i] = float32(random.IntN(distinctValues))
			}
			clone := &distanceMatrix[float32]{itemCount: distances.itemCount, cells: slices.Clone(distances.cells)}
			expected := agglomerateBruteForce(clone, updateFormulas[linkage])
			actual, err := agglomerate(t.Context(), distances, linkage, func(float64) {})
			if err != nil || !slices.Equal(actual, expected) {
				t.Fatalf("%s: tree %v (error %v), expected %v", linkage, actual, err, expected)
			}
		}
	}
}
