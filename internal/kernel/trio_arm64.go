package kernel

var triosNEON = Trios{cosinesNEON, sumNEON, minNEON, maxNEON, pathNEON}

//go:noescape
func cosinesNEON(trioRow *TrioRow, n int)

//go:noescape
func sumNEON(out *float32, edges []TrioEdge, trioRows *TrioRow, n int)

//go:noescape
func minNEON(out *float32, edges []TrioEdge, trioRows *TrioRow, n int)

//go:noescape
func maxNEON(out *float32, edges []TrioEdge, trioRows *TrioRow, n int)

//go:noescape
func pathNEON(out *float32, edges []TrioEdge, trioRows *TrioRow, n int)
