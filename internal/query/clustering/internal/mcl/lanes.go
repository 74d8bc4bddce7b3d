package mcl

import "math"

// laneCount is the number of adjacent columns that are expanded together. After
// locality ordering, they are linear combinations of nearly the same columns.
const laneCount = 16

// lanes holds one row of those columns. It fills a cache line.
type lanes [laneCount]float32

// addScaled is the fastest implementation of addScaledPortable. All are bitwise identical.
var addScaled = addScaledPortable

// addScaledPortable adds scales[lane]·column to each lane of sums, and sets touched to 1 in the rows of column.
func addScaledPortable(sums []lanes, touched []uint8, column []cell, scales *lanes) {
	for lane, scale := range scales {
		if scale == 0 {
			continue
		}
		for _, c := range column {
			sums[c.Target][lane] += float32(scale * c.Weight)
			touched[c.Target] = 1
		}
	}
}

// hasAtLeast returns 1 if any lane is at least threshold > 0, and otherwise 0. Non-negative floats order like their bits.
func (l *lanes) hasAtLeast(threshold float32) int {
	below := math.Float32bits(threshold) - 1
	var signs uint32
	for i := 0; i < laneCount; i += 4 {
		signs |= (below - math.Float32bits(l[i])) | (below - math.Float32bits(l[i+1])) |
			(below - math.Float32bits(l[i+2])) | (below - math.Float32bits(l[i+3]))
	}
	return int(signs >> 31)
}
