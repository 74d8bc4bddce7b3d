package kernel

var (
	triosAVX2   = Trios{cosinesAVX2, sumAVX2, minAVX2, maxAVX2, pathAVX2}
	triosAVX512 = Trios{cosinesAVX512, sumAVX512, minAVX512, maxAVX512, pathAVX512}
)

//go:noescape
func cosinesAVX2(trioRow *TrioRow, n int)

//go:noescape
func sumAVX2(out *float32, edges []TrioEdge, trioRows *TrioRow, n int)

//go:noescape
func minAVX2(out *float32, edges []TrioEdge, trioRows *TrioRow, n int)

//go:noescape
func maxAVX2(out *float32, edges []TrioEdge, trioRows *TrioRow, n int)

//go:noescape
func pathAVX2(out *float32, edges []TrioEdge, trioRows *TrioRow, n int)

//go:noescape
func cosinesAVX512(trioRow *TrioRow, n int)

//go:noescape
func sumAVX512(out *float32, edges []TrioEdge, trioRows *TrioRow, n int)

//go:noescape
func minAVX512(out *float32, edges []TrioEdge, trioRows *TrioRow, n int)

//go:noescape
func maxAVX512(out *float32, edges []TrioEdge, trioRows *TrioRow, n int)

//go:noescape
func pathAVX512(out *float32, edges []TrioEdge, trioRows *TrioRow, n int)
