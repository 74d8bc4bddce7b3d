package scratch_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/internal/testutil"
)

func TestListsRoundTripInMemoryAndOnDisk(t *testing.T) {
	const listCount, listsPerCall, workerCount = 300, 3, 2
	for _, memory := range []int64{0, 256 << 10, 64 << 20} {
		pool := scratch.NewPool(t.Context(), t.TempDir(), memory, workerCount)
		defer pool.Close()
		lists := scratch.NewLists[int32](pool, listCount, workerCount)
		random := rand.New(rand.NewPCG(1, 1))
		for range 2 {
			lists.Reset()
			expected := make([][]int32, listCount)
			for _, call := range random.Perm(listCount / listsPerCall)[1:] { // The lists of one call stay unset.
				offsets := []int{0}
				group := expected[call*listsPerCall:][:listsPerCall]
				for i := range group {
					for range random.IntN(1 << random.IntN(16)) {
						group[i] = append(group[i], random.Int32())
					}
					offsets = append(offsets, offsets[i]+len(group[i]))
				}
				testutil.Must(0, lists.Set(random.IntN(workerCount), call*listsPerCall, slices.Concat(group...), offsets))
			}
			var buffer []int32
			for index, list := range expected {
				if actual := testutil.Must(lists.Get(index, &buffer)); !slices.Equal(actual, list) || lists.Len(index) != len(list) {
					t.Fatalf("memory %d: list %d differs; length %d, expected %d", memory, index, len(actual), len(list))
				}
			}
		}
	}
}
