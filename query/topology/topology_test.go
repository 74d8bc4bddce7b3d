package topology

import (
	"context"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/query/graphtest"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query/graph"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/graph/path"
	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"
)

func TestShapeMatchesBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const geneCount = 300 // more than are searched at once
	for threads, density := range []float64{0.004, 0.01, 0.1} {
		edges := graphtest.GenerateEdges(random, geneCount, func(_, _ int32) float64 { return density })
		g := graphtest.NewGraph(t, geneCount, edges)
		w := graphtest.BuildAdjacency(geneCount, edges, false)
		plain := simple.NewUndirectedGraph()
		shape, err := describeExactly(t.Context(), g, threads+1)
		if err != nil {
			t.Fatal(err)
		}
		for _, edge := range edges {
			plain.SetEdge(simple.Edge{F: simple.Node(edge.A), T: simple.Node(edge.B)})
		}
		var lengths []float64
		paths, _ := path.FloydWarshall(plain)
		for a := range int64(geneCount) {
			for b := range a {
				if length := paths.Weight(a, b); !math.IsInf(length, 1) {
					lengths = append(lengths, length)
				}
			}
		}
		mean := floats.Sum(lengths) / float64(len(lengths))
		longest := int(slices.Max(lengths))
		components := len(topo.ConnectedComponents(plain))
		if shape.MeanPathLength != mean || shape.Diameter != longest || len(shape.Components) != components {
			t.Errorf("got %v, expected a mean path of %v, a diameter of %d and %d components",
				shape, mean, longest, components)
		}
		for _, vertex := range shape.Vertices {
			row := w[slices.Index(g.Genes, vertex.Gene)]
			closedCount := 0.0
			for other, linked := range row {
				closedCount += linked * floats.Dot(row, w[other])
			}
			if degree := floats.Sum(row); degree > 1 && vertex.Clustering != closedCount/(degree*(degree-1)) {
				t.Fatalf("%+v is in %v triangles", vertex, closedCount/2)
			}
		}
	}
}

func TestDescribeSingleEdge(t *testing.T) {
	shape, err := describeExactly(t.Context(), graphtest.NewGraph(t, 3, []network.Edge{{A: 0, B: 2}}), 1)
	if err != nil {
		t.Fatal(err)
	}
	for _, value := range []float64{
		shape.Transitivity, shape.MeanClustering, shape.Hierarchy, shape.Fit.Exponent, shape.Fit.Shape,
		shape.Fit.Power.Gamma, shape.Fit.Truncated.R2,
	} {
		if !math.IsNaN(value) {
			t.Fatalf("got %v", shape)
		}
	}
}

func TestFitDegreesTruncatedPowerLaw(t *testing.T) {
	var distribution []DegreeCount
	for k := 1.0; k <= 400; k++ {
		distribution = append(distribution, DegreeCount{Degree: int(k), Vertices: int(1e12 * k * k * math.Exp(-k/20))})
	}
	fit := fitDegrees(distribution)
	actual := []float64{fit.Shape, fit.Cutoff, fit.Truncated.Gamma, 1 / fit.Truncated.Lambda, fit.Truncated.R2}
	if expected := []float64{3, 20, -2, 20, 1}; !floats.EqualApprox(actual, expected, 1e-3) {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}

func TestDescribeWithoutPathsMatchesDescribe(t *testing.T) {
	const geneCount = 100
	g := graphtest.NewGraph(t, geneCount,
		graphtest.GenerateEdges(rand.New(rand.NewPCG(3, 4)), geneCount, func(_, _ int32) float64 { return 0.2 }))
	complete, err := describeExactly(t.Context(), g, 2)
	if err != nil {
		t.Fatal(err)
	}
	local, err := DescribeWithoutPaths(t.Context(), g, 2)
	if err != nil || local.Diameter != 0 || !math.IsNaN(local.MeanPathLength) {
		t.Fatalf("got %+v, %v", local, err)
	}
	local.MeanPathLength = complete.MeanPathLength
	local.Diameter = complete.Diameter
	local.PathSourceCount = complete.PathSourceCount
	if !reflect.DeepEqual(local, complete) {
		t.Errorf("got %+v, expected %+v", local, complete)
	}
}

// describeExactly returns the topology of g with paths from every vertex.
func describeExactly(ctx context.Context, g *graph.Graph, threads int) (*Shape, error) {
	shape, err := DescribeWithoutPaths(ctx, g, threads)
	if err != nil {
		return nil, err
	}
	return shape, shape.measurePaths(ctx, g, len(shape.Vertices), 0, threads)
}

func TestSampledPathsHaveCalibratedStandardError(t *testing.T) {
	const geneCount, sourceCount, trialCount = 3000, 1024, 40
	probability := func(a, b int32) float64 { return 0.3 / (1 + math.Abs(float64(a-b))) }
	g := graphtest.NewGraph(t, geneCount, graphtest.GenerateEdges(rand.New(rand.NewPCG(5, 6)), geneCount, probability))
	exact := testutil.Must(describeExactly(t.Context(), g, 2))
	if exact.MeanPathLengthSE != 0 {
		t.Errorf("the exact mean has a standard error of %v", exact.MeanPathLengthSE)
	}
	squaredZSum := 0.0
	for seed := range uint64(trialCount) {
		var sampled, threaded Shape
		testutil.Must(0, sampled.measurePaths(t.Context(), g, sourceCount, seed, 1))
		testutil.Must(0, threaded.measurePaths(t.Context(), g, sourceCount, seed, 3))
		if !reflect.DeepEqual(sampled, threaded) || sampled.Diameter > exact.Diameter {
			t.Fatalf("got %+v on 1 thread and %+v on 3", sampled, threaded)
		}
		z := (sampled.MeanPathLength - exact.MeanPathLength) / sampled.MeanPathLengthSE
		squaredZSum += z * z
	}
	if rms := math.Sqrt(squaredZSum / trialCount); !(rms > 0.7 && rms < 1.4) {
		t.Errorf("the root mean square error is %v standard errors, expected about 1", rms)
	}
}
