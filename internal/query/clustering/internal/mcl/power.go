package mcl

import "math"

// mantissaTableBits is the number of leading mantissa bits that index a powerTable.
const mantissaTableBits = 12

// powerTable computes flow^exponent to about float32 precision by linear
// interpolation. math.Pow would take longer than the expansion.
type powerTable struct {
	exponent float64
	// mantissaPowers[i] is (1 + i/2^mantissaTableBits)^exponent.
	mantissaPowers [1<<mantissaTableBits + 1]float64
	// binadePowers[e] is 2^((e − 127)·exponent), for the biased float32 exponent e.
	binadePowers [256]float64
}

func newPowerTable(exponent float64) *powerTable {
	table := &powerTable{exponent: exponent}
	for i := range table.mantissaPowers {
		table.mantissaPowers[i] = math.Pow(1+float64(i)/(1<<mantissaTableBits), exponent)
	}
	for biased := 1; biased <= 128; biased++ {
		table.binadePowers[biased] = math.Exp2(float64(biased-127) * exponent)
	}
	return table
}

// computePower returns flow^exponent for flow in [0, 4).
func (t *powerTable) computePower(flow float32) float64 {
	const fractionBits = 23 - mantissaTableBits
	bits := math.Float32bits(flow)
	index := bits >> fractionBits & (1<<mantissaTableBits - 1)
	fraction := float64(bits&(1<<fractionBits-1)) / (1 << fractionBits)
	low := t.mantissaPowers[index]
	return t.binadePowers[uint8(bits>>23)] * (low + float64(fraction*(t.mantissaPowers[index+1]-low)))
}
