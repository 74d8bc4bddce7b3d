package kernel

var compressionAVX2 = Compression{compressAVX2, expandAVX2}

//go:noescape
func compressAVX2(products *int8, rowOffsets []int, sums *Sums, factor float32)

//go:noescape
func expandAVX2(products *int8, rowOffsets []int, sums *Sums, quantum int32)
