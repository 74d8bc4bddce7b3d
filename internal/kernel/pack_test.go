package kernel

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
)

func drawNormals(random *rand.Rand, count int) []float64 {
	x := make([]float64, count)
	for i := range x {
		x[i] = random.NormFloat64()
	}
	return x
}

func TestFindRangeMatchesSlices(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for length := 1; length < 200; length++ {
		x := drawNormals(random, length)
		if low, high := FindRange(x); low != slices.Min(x) || high != slices.Max(x) {
			t.Fatalf("got the range %v to %v of %v", low, high, x)
		}
		if low, high := findRangeGo(x); low != slices.Min(x) || high != slices.Max(x) {
			t.Fatalf("got the portable range %v to %v of %v", low, high, x)
		}
	}
}

func TestApplyAffineMatchesDefinition(t *testing.T) {
	const scale, shift, sentinel = 0.3, -1.7, 5.0
	random := rand.New(rand.NewPCG(1, 2))
	for length := range 50 {
		actual := append(drawNormals(random, length), sentinel)
		portable := slices.Clone(actual)
		expected := slices.Clone(actual)
		var sums [4]float64
		for i := range length {
			expected[i] = float64(expected[i]*scale) + shift
			if i < length/4*4 {
				sums[i%4] += expected[i]
			}
		}
		if s0, s1, s2, s3 := applyAffineGo(portable[:length/4*4], scale, shift); [4]float64{s0, s1, s2, s3} != sums {
			t.Fatalf("%d values: got the portable sums %v, %v, %v, %v, expected %v", length, s0, s1, s2, s3, sums)
		}
		for _, value := range expected[length/4*4 : length] {
			sums[0] += value
		}
		sum := ApplyAffine(actual[:length], scale, shift)
		if !slices.Equal(actual, expected) || sum != (sums[0]+sums[1])+(sums[2]+sums[3]) {
			t.Fatalf("got %v with the sum %v, expected %v with the sums %v", actual, sum, expected, sums)
		}
	}
}

func TestRotateIsWalshHadamardTransform(t *testing.T) {
	forEachSet(t, func(t *testing.T, set *Set, random *rand.Rand) {
		input := [RotationSize]float64(drawNormals(random, RotationSize))
		var signs [RotationSize]float64
		for i := range signs {
			signs[i] = float64(1-2*random.IntN(2)) / 8
		}
		actual := input
		portable := input
		set.Packing.Rotate(&actual, &signs)
		rotateGo(&portable, &signs)
		if actual != portable {
			t.Fatalf("got %v, expected %v", actual, portable)
		}
		for i := range actual {
			var expected float64
			for j := range input {
				expected += input[j] * signs[j] * float64(1-2*(bits.OnesCount(uint(i&j))%2))
			}
			if math.Abs(actual[i]-expected) > 1e-14 {
				t.Fatalf("element %d: got %v, expected %v", i, actual[i], expected)
			}
		}
	})
}

func TestQuantizeMatchesPortable(t *testing.T) {
	const maxLevel, factor = 126, 1 << DitherBits
	forEachSet(t, func(t *testing.T, set *Set, random *rand.Rand) {
		for trial, groupCount := range []int{1, 2, 7, MaxQuantizeGroups, MaxQuantizeGroups} {
			dither := make([]DitherGroup, groupCount)
			x := make([]float64, groupCount*groupLength)
			for s := range x {
				x[s] = maxLevel * (2*random.Float64() - 1)
				rowOffset, columnOffset := int16(random.Uint32()), int16(random.Uint32())
				if isExtreme := trial == 4; isExtreme {
					x[s], rowOffset, columnOffset = -maxLevel-0.99, math.MinInt16, math.MaxInt16
				}
				dither[s/groupLength].Row[s%groupLength] = rowOffset
				dither[s/groupLength].Column[s%groupLength] = columnOffset
			}
			levelOffset := uint8(64 * (trial % 3))
			actual := make([]byte, 2*len(x)+1)
			expected := slices.Clone(actual)
			rowSum, columnSum := set.Packing.Quantize(&actual[0], &actual[len(x)], &x[0], dither, factor, levelOffset)
			expectedRowSum, expectedColumnSum := quantizeGo(&expected[0], &expected[len(x)], &x[0], dither, factor, levelOffset)
			if !slices.Equal(actual, expected) || rowSum != expectedRowSum || columnSum != expectedColumnSum {
				t.Fatalf("got %v with the sums %d and %d, expected %v with %d and %d",
					actual, rowSum, columnSum, expected, expectedRowSum, expectedColumnSum)
			}
		}
	})
}

func TestMaxLaneSquaresMatchesPortable(t *testing.T) {
	forEachSet(t, func(t *testing.T, set *Set, random *rand.Rand) {
		for trial := range 200 {
			x := drawNormals(random, trial%9*2*LaneCount)
			if actual, expected := set.Packing.MaxLaneSquares(x), maxLaneSquaresGo(x); actual != expected {
				t.Fatalf("%d samples: got %v, expected %v", len(x), actual, expected)
			}
		}
	})
}

func TestPackLimbsMatchesPortableAndRoundTrips(t *testing.T) {
	const maxValue = MaxHigh << LimbBits
	forEachSet(t, func(t *testing.T, set *Set, random *rand.Rand) {
		for runCount := 1; runCount < 40; runCount++ {
			// Sets with different layouts share their packing loops.
			tested := Set{Packing: set.Packing, SegmentLanes: LaneCount >> (runCount % 2)}
			reference := Set{Packing: portablePacking, SegmentLanes: tested.SegmentLanes}
			x := make([]float64, runCount*limbRun)
			for i := range x {
				x[i] = math.Ldexp(maxValue*(2*random.Float64()-1), -random.IntN(40))
				if isTie := i%5 == 0; isTie {
					x[i] = math.Trunc(x[i]) + 0.5
				}
			}
			packAndUnpack := func(set *Set) (limbs []int16, remainders []int32, unpacked []float64) {
				limbs = make([]int16, CountChunks(len(x), 0)*ChunkBytes/2)
				remainders = make([]int32, len(x)+1)
				unpacked = make([]float64, len(x)+1)
				set.PackLimbs(limbs, remainders, x, 1)
				set.UnpackLimbs(unpacked[:len(x)], limbs, remainders, 0.25)
				return limbs, remainders, unpacked
			}
			limbs, remainders, unpacked := packAndUnpack(&tested)
			expectedLimbs, expectedRemainders, expectedUnpacked := packAndUnpack(&reference)
			if !slices.Equal(limbs, expectedLimbs) || !slices.Equal(remainders, expectedRemainders) ||
				!slices.Equal(unpacked, expectedUnpacked) {
				t.Fatalf("%d runs: the limbs, the remainders or the unpacked values differ from the portable ones", runCount)
			}
			for i, value := range x {
				if math.Abs(4*unpacked[i]-value) > 0.5/remainderScale {
					t.Fatalf("%v was unpacked as %v", value, 4*unpacked[i])
				}
			}
		}
	})
}
