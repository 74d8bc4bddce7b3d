package mcl

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/corank/corank/internal/query/graphtest"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/internal/testutil"
)

func TestRunIndependentOfPoolMemory(t *testing.T) {
	const geneCount, moduleSize = 400, 40
	edges := graphtest.GenerateEdges(rand.New(rand.NewPCG(1, 1)), geneCount, func(a, b int32) float64 {
		if a/moduleSize == b/moduleSize {
			return 0.5
		}
		return 0.005
	})
	g := graphtest.NewGraph(t, geneCount, edges)
	var expected []int32
	for i, memory := range []int64{64 << 20, 512 << 10, 0} {
		pool := scratch.NewPool(t.Context(), t.TempDir(), memory, 1)
		defer pool.Close()
		labels := testutil.Must(Run(t.Context(), g, nil, Options{Inflation: 2, Threads: i + 1, Pool: pool}))
		if expected == nil {
			expected = labels
		}
		if !slices.Equal(labels, expected) {
			t.Errorf("a pool of %d bytes changed the labels", memory)
		}
	}
	if clusterCount := len(slices.Compact(expected)); clusterCount != geneCount/moduleSize {
		t.Errorf("found %d runs of equal labels, expected one for each of %d modules", clusterCount, geneCount/moduleSize)
	}
}
