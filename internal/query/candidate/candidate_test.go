package candidate

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/query/join"
	"github.com/corank/corank/internal/query/studytest"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
)

func loadStudies(t *testing.T, studies ...*studytest.Study) (networks Networks) {
	t.Helper()
	var views []*query.View
	for _, study := range studies {
		views = append(views, study.View)
	}
	universe := testutil.Must(join.New(views, nil))
	for i := range universe.Sources {
		networks = append(networks, testutil.Must(Load(t.Context(), &universe.Sources[i], 1<<30)))
	}
	return networks
}

// computeReferenceScores applies the formula of the package comment to the unranked network of study.
func computeReferenceScores(t *testing.T, study *studytest.Study, guides []int32) []float64 {
	var edges []network.Edge
	for edge, err := range study.View.Edges(t.Context()) {
		edges = append(edges, testutil.Must(edge, err))
	}
	countAtLeast := func(gene int32, score float32) (count float64) {
		for _, edge := range edges {
			if (edge.A == gene || edge.B == gene) && edge.Score >= score {
				count++
			}
		}
		return count
	}
	weights := make([]float64, len(edges))
	weightedDegrees := make([]float64, len(study.View.Genes))
	meanWeightedDegree := 0.0
	for i, edge := range edges {
		weights[i] = math.Pow(2+max(countAtLeast(edge.A, edge.Score), countAtLeast(edge.B, edge.Score)), -0.7)
		weightedDegrees[edge.A] += weights[i]
		weightedDegrees[edge.B] += weights[i]
		meanWeightedDegree += 2 * weights[i] / float64(len(study.Included))
	}
	scores := make([]float64, len(weightedDegrees))
	for _, guide := range guides {
		for i, edge := range edges {
			if neighbor, _, _ := edge.From(guide); edge.A == guide || edge.B == guide {
				scores[neighbor] += weights[i] * math.Sqrt(1.3/(0.3+weightedDegrees[guide]/meanWeightedDegree))
			}
		}
	}
	return scores
}

func TestComputeScoresMatchesReference(t *testing.T) {
	first := studytest.New(t, 12, 1)
	second := studytest.New(t, 12, 2)
	guides := slices.Sorted(slices.Values(first.DrawGenes(30)))
	isGuide := make([]bool, len(first.View.Genes))
	for _, guide := range guides {
		isGuide[guide] = true
	}
	networks := loadStudies(t, first, second)
	firstScores := computeReferenceScores(t, first, guides)
	secondScores := computeReferenceScores(t, second, guides)
	for gene, actual := range networks.ComputeScores(guides) {
		supportSum := 0.0
		for _, part := range networks.FindSupport(int32(gene), isGuide) {
			supportSum += float64(part.Score)
		}
		expected := (firstScores[gene] + secondScores[gene]) / 2
		if math.Abs(float64(actual)-expected) > 1e-6 || math.Abs(supportSum-expected) > 1e-6 {
			t.Fatalf("gene %d has the score %v and the support %v, expected %v", gene, actual, supportSum, expected)
		}
	}
}

func TestEdgeCollectorDropsTiesPastMaxRank(t *testing.T) {
	collector := edgeCollector{degrees: make([]int32, MaxRank+2)}
	collector.addUnranked(0, 1, 2)
	for neighbor := int32(2); neighbor <= MaxRank+1; neighbor++ {
		collector.addUnranked(0, neighbor, 1)
	}
	collector.rankTies()
	if expected := []rankedEdge{{0, newNeighbor(1, 1)}}; !slices.Equal(collector.edges, expected) {
		t.Errorf("the edges are %v, expected %v", collector.edges, expected)
	}
}

func TestCompareWithNullIsCalibrated(t *testing.T) {
	study := studytest.New(t, 30, 3)
	networks := loadStudies(t, study)
	roundCount := 300
	if testing.Short() {
		roundCount = 60
	}
	pValues := studytest.NullPValues{}
	for round := range roundCount {
		guides := slices.Sorted(slices.Values(study.DrawGenes(2 + round%40)))
		result := testutil.Must(networks.CompareWithNull(t.Context(), guides, study.Included, uint64(round), 1))
		pValues.Add("guide", result.GuideP[0])
		pValues.Add("coherence", result.CoherenceP)
		pValues.Add("minimum FDR", result.GetFDR(math.MaxFloat32))
	}
	pValues.Check(t, 3)
}

func TestCompareWithNullDeterministicAcrossThreadCounts(t *testing.T) {
	study := studytest.New(t, 30, 4)
	networks := loadStudies(t, study)
	guides := study.GetModule(3)[:8]
	serial := testutil.Must(networks.CompareWithNull(t.Context(), guides, study.Included, 1, 1))
	concurrent := testutil.Must(networks.CompareWithNull(t.Context(), guides, study.Included, 1, 5))
	if !reflect.DeepEqual(serial, concurrent) {
		t.Error("the result depends on the thread count")
	}
	if serial.CoherenceP > 0.01 || serial.GetFDR(math.MaxFloat32) > 0.01 {
		t.Errorf("a module has p = %v and a minimum FDR of %v", serial.CoherenceP, serial.GetFDR(math.MaxFloat32))
	}
}

func TestFindGroupsSeparatesOnlyDistinctModules(t *testing.T) {
	for seed := range uint64(5) {
		study := studytest.New(t, 12, seed)
		networks := loadStudies(t, study)
		for _, expected := range [][][]int32{
			{study.GetModule(3)},
			{study.GetModule(7), study.GetModule(3)[:12], study.GetModule(11)[:9]},
		} {
			guides := slices.Sorted(slices.Values(slices.Concat(expected...)))
			actual := testutil.Must(networks.FindGroups(t.Context(), guides))
			if fmt.Sprint(actual) != fmt.Sprint(expected) {
				t.Errorf("seed %d: the groups are %v, expected %v", seed, actual, expected)
			}
		}
	}
}

func TestRankingSharesLargestRankOfTies(t *testing.T) {
	ranking := NewRanking([]float32{1, 3, 0, 1, 2, 0}, []int32{0, 1, 2, 3})
	if !slices.Equal(ranking.GetBest(0), []int32{1, 0, 3}) || ranking.CountAtLeast(0) != 3 || ranking.CountAtLeast(4) != 1 {
		t.Errorf("the ranking is %v", ranking)
	}
}
