package netfile

import (
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
)

// SetEdge stores e at row i. It does not change the extra columns.
func SetEdge(b *network.Block, i int, e *network.Edge) {
	b.A[i] = e.A
	b.B[i] = e.B
	b.RankAB[i] = e.RankAB
	b.RankBA[i] = e.RankBA
	b.Value[i] = e.Value
	b.Score[i] = e.Score
}

// FillBlock replaces the block's rows with edges. It does not set the extra columns.
func FillBlock(b *network.Block, edges []network.Edge) {
	ResizeBlock(b, len(edges))
	for row := range edges {
		SetEdge(b, row, &edges[row])
	}
}

// ResizeBlock sets the number of rows to n, and retains the leading ones.
func ResizeBlock(b *network.Block, n int) {
	for _, column := range []*[]int32{&b.A, &b.B, &b.RankAB, &b.RankBA} {
		*column = resizeSlice(*column, n)
	}
	b.Value = resizeSlice(b.Value, n)
	b.Score = resizeSlice(b.Score, n)
	for i := range b.Extra {
		b.Extra[i] = resizeSlice(b.Extra[i], n)
	}
}

func resizeSlice[T any](values []T, n int) []T {
	if n > cap(values) {
		return append(values, make([]T, n-len(values))...)
	}
	return values[:n]
}

// edgeColumns are the columns of every network, in order.
var edgeColumns = []string{"gene_a", "gene_b", "value", "rank_ab", "rank_ba", "score"}

// MakeBatch returns the edges as a table batch with the stored column names. genes holds the gene IDs,
// and extra the names of the extra columns.
func MakeBatch(b *network.Block, genes, extra []string) table.Batch {
	values := []table.Values{
		table.Coded{Codes: b.A, Texts: genes}, table.Coded{Codes: b.B, Texts: genes},
		table.Numbers[float32](b.Value), table.Numbers[int32](b.RankAB), table.Numbers[int32](b.RankBA), table.Numbers[float32](b.Score),
	}
	var batch table.Batch
	for i, name := range edgeColumns {
		batch = append(batch, table.Column{Name: name, Values: values[i]})
	}
	for i, name := range extra {
		batch = append(batch, table.Column{Name: name, Values: table.Numbers[float32](b.Extra[i])})
	}
	return batch
}

// MaxReadThreads is the maximum number of blocks that are decoded concurrently. A block takes 12 MB,
// so more would use more memory than most results.
const MaxReadThreads = 8

// CountReadThreads returns the number of threads, at least 1, whose read-ahead fits memoryLimit bytes.
func CountReadThreads(memoryLimit int64) int {
	const bytesPerThread = 128 << 20
	return max(1, int(memoryLimit/bytesPerThread))
}
