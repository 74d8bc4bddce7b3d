package hcca

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasAVX2 {
		compareSums = compareSumsAVX2
	}
}

//go:noescape
func compareSumsAVX2(
	edges []halfEdge, memberships []laneMask, selected laneMask, shift, low, high int,
) (aboveLow, aboveHigh laneMask, minSum int)
