package layout

import (
	"math"
	"math/rand/v2"
	"testing"
)

func generatePoints(count int) []Point {
	random := rand.New(rand.NewPCG(1, uint64(count)))
	points := make([]Point, count)
	for i := range points {
		points[i] = Point{10*float64(i%3) + 4*random.NormFloat64(), 4 * random.NormFloat64()}
	}
	return points
}

func TestRepulsionTreeApproximatesExactSum(t *testing.T) {
	points := generatePoints(1500)
	for i := range 2 * maxLeafPoints {
		points[i] = points[0] // Coincident points cannot be split.
	}
	expected := make([]Point, len(points))
	actual := make([]Point, len(points))
	addRepulsion(points, expected)
	newRepulsionTree(len(points)).addRepulsion(points, actual)
	var squaredError, squaredForce float64
	for i, force := range expected {
		squaredError += computeSquaredNorm(actual[i].X-force.X, actual[i].Y-force.Y)
		squaredForce += computeSquaredNorm(force.X, force.Y)
	}
	if relativeError := math.Sqrt(squaredError / squaredForce); !(relativeError < 0.15) {
		t.Errorf("the relative error is %v", relativeError)
	}
}

func TestNearestDistancesMatchBruteForce(t *testing.T) {
	points := generatePoints(300)
	for i, actual := range computeNearestDistances(points) {
		expected := math.Inf(1)
		for j, q := range points {
			if j != i {
				expected = min(expected, math.Sqrt(computeSquaredNorm(points[i].X-q.X, points[i].Y-q.Y)))
			}
		}
		if actual != expected {
			t.Fatalf("point %d has the distance %v, expected %v", i, actual, expected)
		}
	}
}
