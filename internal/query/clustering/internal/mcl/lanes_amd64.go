package mcl

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasAVX {
		addScaled = addScaledAVX
	}
}

//go:noescape
func addScaledAVX(sums []lanes, touched []uint8, column []cell, scales *lanes)
