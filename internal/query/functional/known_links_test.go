package functional

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/query/studytest"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query/geneset"
)

// drawRegulatorLinks links each of regulators to targetCount random genes.
func drawRegulatorLinks(study *studytest.Study, regulators []int32, targetCount int) LinkTable {
	var links LinkTable
	for _, regulator := range regulators {
		for _, target := range study.DrawGenes(targetCount) {
			links.Pairs = append(links.Pairs, [2]int32{regulator, target})
		}
	}
	return links
}

func TestKnownLinksMatchesBruteForce(t *testing.T) {
	study := studytest.New(t, 12, 1)
	regulators := study.GetModule(3)[:5]
	directed := drawRegulatorLinks(study, regulators, 40)
	var reversed, undirected LinkTable
	for _, pair := range directed.Pairs {
		reversed.Pairs = append(reversed.Pairs, [2]int32{pair[1], pair[0]})
	}
	proteins := slices.Concat(study.GetModule(6), study.GetModule(7)[:10])
	for i := range proteins[1:] {
		undirected.Pairs = append(undirected.Pairs, [2]int32{proteins[i], proteins[i+1]})
	}
	terms := study.DrawNullSets(4, 5, 20)

	// Each eligible pair has its edge's score, or 0 without an edge.
	type scoredPair struct {
		score      float32
		isPositive bool
	}
	var pairs []scoredPair
	for j, b := range study.Included {
		for _, a := range study.Included[:j] {
			isLink := func(pair [2]int32) bool { return pair == [2]int32{a, b} || pair == [2]int32{b, a} }
			if !slices.Contains(regulators, a) && !slices.Contains(regulators, b) &&
				(!slices.Contains(proteins, a) || !slices.Contains(proteins, b)) && min(len(terms.TermsOf(a)), len(terms.TermsOf(b))) == 0 {
				continue
			}
			pair := scoredPair{
				isPositive: HaveCommonTerm(terms, a, b) || slices.ContainsFunc(directed.Pairs, isLink) ||
					slices.ContainsFunc(undirected.Pairs, isLink),
			}
			if i := slices.Index(study.Graph.Neighbors(a), b); i >= 0 {
				pair.score = study.Graph.Scores[study.Graph.EdgeIndexes(a)[i]]
			}
			pairs = append(pairs, pair)
		}
	}
	countAtLeast := func(threshold float32) (pairCount, positiveCount float64) {
		for _, pair := range pairs {
			if pair.score >= threshold {
				pairCount++
				positiveCount += float64(numeric.BoolToInt(pair.isPositive))
			}
		}
		return pairCount, positiveCount
	}
	pairCount, positiveCount := countAtLeast(0)
	edgeCount, hitCount := countAtLeast(math.SmallestNonzeroFloat32)
	averagePrecision := 0.0
	for _, pair := range pairs {
		if pair.isPositive {
			selectedCount, trueCount := countAtLeast(pair.score)
			averagePrecision += trueCount / selectedCount / positiveCount
		}
	}
	expected := map[string]float64{
		"eligible_pairs": pairCount, "eligible_edges": edgeCount, "positives": positiveCount, "positive_hits": hitCount,
		"precision": hitCount / edgeCount, "recall": hitCount / positiveCount, "aupr": averagePrecision,
		"random_aupr": positiveCount / pairCount, "positive_fold": hitCount / edgeCount / (positiveCount / pairCount),
	}
	withExcludedGene := LinkTable{Pairs: append(slices.Clone(directed.Pairs), [2]int32{1, 0})}
	for _, links := range []LinkTable{directed, reversed, withExcludedGene} {
		options := KnownLinksOptions{Terms: terms, Links: []LinkTable{links, undirected}}
		summary := testutil.Must(CountKnownLinks(t.Context(), study.View, options)).Summary
		for name, value := range expected {
			if actual := studytest.GetMetric(summary, name); !isNear(actual, value) || value == 0 {
				t.Errorf("%s = %v, expected %v", name, actual, value)
			}
		}
	}
}

func TestKnownLinksFoldIsOneForRandomTargetsOfHubs(t *testing.T) {
	study := studytest.New(t, 60, 2)
	var hubs []int32
	for module := 0; module < 40; module += 10 {
		hubs = append(hubs, study.GetModule(module)[0])
	}
	computeFold := func(allPairs bool) float64 {
		options := KnownLinksOptions{Links: []LinkTable{drawRegulatorLinks(study, hubs, 600)}, AllPairs: allPairs}
		return studytest.GetMetric(testutil.Must(CountKnownLinks(t.Context(), study.View, options)).Summary, "positive_fold")
	}
	if fold, allPairsFold := computeFold(false), computeFold(true); math.Abs(fold-1) > 0.3 || allPairsFold < 2 {
		t.Errorf("fold = %v, and %v over all pairs; expected about 1, and above 2", fold, allPairsFold)
	}
}

func TestExpressionCurveSplitsTiedEdges(t *testing.T) {
	study := studytest.New(t, 8, 3)
	terms := study.DrawNullSets(20, 5, 30)
	var rows [][]float64
	for gene := range study.View.Genes {
		rows = append(rows, []float64{float64(gene%4 - 1), 0})
	}
	edgeCounts := map[float64]float64{}
	hitCounts := map[float64]float64{}
	for link := range workgraph.AllEdges(study.Graph) {
		sum := rows[link.A][0] + rows[link.B][0]
		edgeCounts[sum]++
		hitCounts[sum] += float64(numeric.BoolToInt(HaveCommonTerm(terms, link.A, link.B)))
	}
	options := KnownLinksOptions{Terms: terms, Matrix: testutil.Must(matrix.FromRows(study.View.Genes, []string{"x", "y"}, rows))}
	points := studytest.ReadRows(testutil.Must(CountKnownLinks(t.Context(), study.View, options)).FoldEnrichment)
	for _, point := range points[curveStepCount : 2*curveStepCount] {
		expected := 0.0
		remainingCount := studytest.ParseNumber(point["edges"])
		for sum := 4.0; remainingCount > 0; sum-- {
			expected += hitCounts[sum] * min(1, remainingCount/edgeCounts[sum])
			remainingCount -= edgeCounts[sum]
		}
		if point["order"] != "abundance" || !isNear(studytest.ParseNumber(point["positive_hits"]), expected) {
			t.Errorf("point = %v, expected %v hits", point, expected)
		}
	}
	_, err := CountKnownLinks(t.Context(), study.View, KnownLinksOptions{Terms: terms, Memory: 1})
	if _, ok := errors.AsType[*resource.MemoryError](err); !ok {
		t.Errorf("a limit of 1 byte gives %v", err)
	}
}

func TestTraitsNullCalibration(t *testing.T) {
	study := studytest.New(t, 30, 4)
	null := studytest.NullPValues{}
	roundCount := 150
	if testing.Short() {
		roundCount = 20
	}
	for round := range roundCount {
		options := KnownLinksOptions{Traits: study.DrawNullSets(20, 20, 150), Seed: uint64(round)}
		result := testutil.Must(CountKnownLinks(t.Context(), study.View, options))
		null.AddFamily("traits", studytest.ReadRows(result.Traits), "p", "random_p")
	}
	null.Check(t, 3)
}

func TestTraitsResolveOneSignalAmongMany(t *testing.T) {
	study := studytest.New(t, 30, 5)
	members := map[string][]int32{"planted": study.GetModule(3)}
	for _, term := range study.DrawNullSets(200, 10, 30).Terms {
		members[term.ID] = term.Members
	}
	var tables [2][]map[string]string
	for i, threadCount := range []int{1, 5} {
		options := KnownLinksOptions{Traits: geneset.New(study.View.Genes, members), Threads: threadCount}
		tables[i] = studytest.ReadRows(testutil.Must(CountKnownLinks(t.Context(), study.View, options)).Traits)
	}
	if planted := tables[0][0]; studytest.ParseNumber(planted["q"]) >= 0.05 {
		t.Errorf("the planted trait is not significant: %v", planted)
	}
	if !reflect.DeepEqual(tables[0], tables[1]) {
		t.Error("1 and 5 threads give different tables")
	}
}
