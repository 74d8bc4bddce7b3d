package kernel

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"unsafe"
)

func forEachSet(t *testing.T, test func(t *testing.T, set *Set, random *rand.Rand)) {
	for _, set := range Available() {
		t.Run(set.Name, func(t *testing.T) { test(t, set, rand.New(rand.NewPCG(1, 2))) })
	}
}

// An emulated run would prove nothing if it fell back to the portable kernel.
func TestLookup(t *testing.T) {
	if _, err := Lookup(os.Getenv("CORANK_EXPECT_KERNEL")); err != nil {
		t.Fatal(err)
	}
	if _, err := Lookup("abacus"); err == nil {
		t.Fatal("an unknown kernel was accepted")
	}
}

// quantizeAwayFromZero rounds a unit vector away from zero, which is the worst case for overflow.
func quantizeAwayFromZero(c Coarse, n int, shape func(s int) float64) []int32 {
	x := make([]float64, GroupCount(n)*groupLength)
	var norm, peak float64
	for s := range n {
		x[s] = shape(s)
		norm += x[s] * x[s]
	}
	for s := range x {
		x[s] /= math.Sqrt(norm)
		peak = max(peak, math.Abs(x[s]))
	}
	step := c.Step(x, peak)
	out := make([]int32, len(x))
	for s, v := range x {
		out[s] = int32(math.Copysign(math.Ceil(math.Abs(v/step)), v))
	}
	return out
}

func TestMultiplyMatchesIntegerProducts(t *testing.T) {
	forEachSet(t, func(t *testing.T, set *Set, random *rand.Rand) {
		shapes := []func(int) float64{
			func(int) float64 { return 1 },
			func(int) float64 { return -1 },
			func(s int) float64 { return float64(1 - s/2%2) },
			func(s int) float64 { return math.Exp(-float64(s)) },
			func(int) float64 { return random.NormFloat64() },
		}
		for _, n := range []int{1, 3, 4, 5, 63, 255, 256, 257, 1676, 2048, 2049, 140001} {
			panel := make([]byte, set.Coarse.PanelBytes(n))
			var genes [PanelWidth][]int32
			var rows [MicroTileRows]unsafe.Pointer
			for g := range genes {
				genes[g] = quantizeAwayFromZero(set.Coarse, n, shapes[min(g%7, len(shapes)-1)])
				row := make([]byte, len(genes[g])+g)[g:]
				for s, level := range genes[g] {
					row[s] = byte(level) + set.Coarse.Offset
				}
				set.Coarse.Interleave(panel, g, row, n)
				if g < MicroTileRows {
					rows[g] = unsafe.Pointer(&row[0])
				}
			}
			var guarded [MicroTileRows + 2]Sums
			for offset := 0; offset < n; offset += set.Coarse.Span {
				groups := GroupCount(min(set.Coarse.Span, n-offset))
				set.Multiply((*[MicroTileRows]Sums)(guarded[1:]), &rows, offset, &panel[0], groups)
				panel = panel[SpanBytes(groups):]
			}
			if guarded[0] != (Sums{}) || guarded[MicroTileRows+1] != (Sums{}) || len(panel) != 0 {
				t.Fatalf("%d samples: wrote outside the sums, or left %d bytes of the strip", n, len(panel))
			}
			for r := range MicroTileRows {
				for c := range genes {
					var expected int64
					for s := range n {
						expected += int64(genes[r][s]) * int64(genes[c][s])
					}
					if actual := guarded[r+1][c]; int64(actual) != expected {
						t.Fatalf("%d samples, row %d, column %d: got %d, expected %d", n, r, c, actual, expected)
					}
				}
			}
		}
	})
}

func TestStartSumsMatchesPortable(t *testing.T) {
	forEachSet(t, func(t *testing.T, set *Set, random *rand.Rand) {
		for rowCount := range 8 {
			var rowTerms, columnTerms Sums
			for i := range PanelWidth {
				rowTerms[i] = random.Int32() - 1<<30
				columnTerms[i] = random.Int32() - 1<<30
			}
			actual := slices.Repeat([]Sums{rowTerms}, rowCount+1)
			expected := slices.Clone(actual)
			set.StartSums(actual[:rowCount], rowTerms[:], &columnTerms)
			startSumsGo(expected[:rowCount], rowTerms[:], &columnTerms)
			if !slices.Equal(actual, expected) {
				t.Fatalf("%d rows: got %v, expected %v", rowCount, actual, expected)
			}
		}
	})
}

func TestSelectMatchesPortable(t *testing.T) {
	forEachSet(t, func(t *testing.T, set *Set, random *rand.Rand) {
		thresholds := []float32{0, 0.25, 0.5, 1, -0.25, float32(math.Inf(1)), float32(math.Inf(-1))}
		randomScreen := func() GeneScreen {
			return GeneScreen{0.125, float32(random.IntN(3)) / 64, thresholds[random.IntN(len(thresholds))]}
		}
		for n := range 40 {
			var columns PanelScreen
			sums := make([]Sums, n)
			rows := make([]GeneScreen, n)
			for c := range PanelWidth {
				g := randomScreen()
				columns.Step[c] = g.Step * float32(1+c%3)
				columns.Margin[c] = g.Margin
				columns.Threshold[c] = g.Threshold
				for r := range sums {
					sums[r][c] = random.Int32N(128) - 64
					rows[r] = randomScreen()
				}
			}
			for _, signMask := range []uint32{KeepSign, DropSign} {
				actual := make([]uint64, n+1)
				expected := make([]uint64, n+1)
				set.Select(actual[:n], sums, rows, &columns, signMask)
				selectGo(expected[:n], sums, rows, &columns, signMask)
				if !slices.Equal(actual, expected) {
					t.Fatalf("%d rows: got %x, expected %x", n, actual, expected)
				}
			}
		}
	})
}

func randomPairs(random *rand.Rand, rows int, gene func() unsafe.Pointer) (pairs *Pairs, count int) {
	pairs = &Pairs{Rows: make([]Row, rows, rows+RowLookahead)}
	for c := range pairs.Columns {
		pairs.Columns[c] = gene()
	}
	for r := range pairs.Rows {
		mask := random.Uint64()&random.Uint64()>>random.IntN(64) | 1<<random.IntN(64)
		pairs.Rows[r] = Row{gene(), mask}
		pairs.Used |= mask
		count += bits.OnesCount64(mask)
	}
	return pairs, count
}

// referenceLimbProduct returns the product of two integer vectors as Refine and Fold define it.
func referenceLimbProduct(x, y []float64) (total float64) {
	split := func(value float64) (high, low int64) {
		high = int64(math.Floor(value/(1<<LimbBits) + 0.5))
		return high, int64(value) - high<<LimbBits
	}
	for first := 0; first < len(x); first += ChunkSamples {
		var cross [LaneCount]int64
		for s := range ChunkSamples {
			xHigh, xLow := split(x[first+s])
			yHigh, yLow := split(y[first+s])
			total += float64(xHigh * yHigh)
			cross[s/2%LaneCount] += xHigh*yLow + xLow*yHigh
		}
		for _, sum := range cross {
			total += float64(sum >> LimbBits)
		}
	}
	return total
}

func TestRefineAndFoldMatchDefinition(t *testing.T) {
	const chunkCount, sentinel = 2, 7
	// With this bound on each sample, a lane of 16 samples has the maximum norm.
	const maxValue = MaxLaneNorm / 4 << LimbBits
	forEachSet(t, func(t *testing.T, set *Set, random *rand.Rand) {
		for rowCount := range 20 {
			vectors := map[unsafe.Pointer][]float64{}
			pairs, pairCount := randomPairs(random, rowCount, func() unsafe.Pointer {
				x := make([]float64, chunkCount*ChunkSamples)
				for s := range x {
					x[s] = float64(random.IntN(2*maxValue) - maxValue)
				}
				limbs := make([]int16, 2*len(x)+8)[random.IntN(8):]
				set.PackLimbs(limbs, make([]int32, len(x)), x, 1)
				vectors[unsafe.Pointer(&limbs[0])] = x
				return unsafe.Pointer(&limbs[0])
			})
			paddedCount := (pairCount + FoldWidth - 1) / FoldWidth * FoldWidth
			lanes := make([]int32, paddedCount*set.SegmentLanes+1)
			lanes[len(lanes)-1] = sentinel
			actual := slices.Repeat([]float64{0.5}, paddedCount+1)
			expected := slices.Clone(actual)
			for segment := range set.SegmentCount() {
				for chunk := range chunkCount {
					set.Refine(&lanes[0], pairs, chunk*ChunkBytes+segment*set.SegmentBytes(), pairs, 0)
				}
				set.Fold(&actual[0], &lanes[0], paddedCount)
			}
			pairs.forEach(func(pair int, row, column unsafe.Pointer) {
				expected[pair] += referenceLimbProduct(vectors[row], vectors[column])
			})
			if !slices.Equal(actual, expected) {
				t.Fatalf("%d rows: got totals %v, expected %v", rowCount, actual, expected)
			}
			if !slices.Equal(lanes, append(make([]int32, len(lanes)-1), sentinel)) {
				t.Fatalf("%d rows: Fold left non-zero lanes, or overwrote the sentinel", rowCount)
			}
		}
	})
}

func TestDotsMatchesPortable(t *testing.T) {
	forEachSet(t, func(t *testing.T, set *Set, random *rand.Rand) {
		for rows := range 20 {
			n := (1 + rows%7) * DotLanes
			pairs, count := randomPairs(random, rows, func() unsafe.Pointer {
				x := make([]float64, n+8)[random.IntN(8):]
				for s := range x {
					x[s] = random.NormFloat64()
				}
				return unsafe.Pointer(&x[0])
			})
			actual := make([]float64, count+1)
			expected := make([]float64, count+1)
			set.Dots(&actual[0], pairs, n)
			dotsGo(&expected[0], pairs, n)
			if !slices.Equal(actual, expected) {
				t.Fatalf("%d rows: got %v, expected %v", rows, actual, expected)
			}
		}
	})
}
