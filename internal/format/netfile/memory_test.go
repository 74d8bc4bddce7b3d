package netfile

import (
	"testing"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/scratch"
)

func TestDivideMemoryGivesWorkersWhatThePoolLeaves(t *testing.T) {
	const threadCount, poolBytes = 8, 4 << 20
	genes := []string{"a", "b"}
	edges := make([]network.Edge, 100_000)
	bytesPerWorker := EstimateWriterBytes(genes, int64(len(edges)), 0)
	for totalBytes, expectedBytes := range map[int64]int64{
		1 << 30:                      threadCount * bytesPerWorker,
		poolBytes + 3*bytesPerWorker: 3 * bytesPerWorker,
	} {
		pool := scratch.NewPool(t.Context(), t.TempDir(), poolBytes, 1)
		defer pool.Close()
		request := WriteRequest{Genes: genes, Edges: NewCollector(pool, 1, 0), Threads: threadCount}
		if err := request.Edges.Add(0, edges, nil); err != nil {
			t.Fatal(err)
		}
		request.DivideMemory(totalBytes)
		if request.Memory != expectedBytes {
			t.Errorf("the workers got %d of %d bytes, expected %d", request.Memory, totalBytes, expectedBytes)
		}
	}
}
