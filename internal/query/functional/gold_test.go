package functional

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/query/studytest"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query/geneset"
)

func isNear(actual, expected float64) bool {
	return math.Abs(actual-expected) <= 1e-9*max(1, math.Abs(expected))
}

// drawOntology annotates each of genes to one or two terms of a random hierarchy whose small
// terms are rarer. With hasCommonTerm, nearly all of them also share one informative term.
func drawOntology(t *testing.T, study *studytest.Study, genes []int32, termCount int, hasCommonTerm bool) *Semantics {
	t.Helper()
	var ontology, annotation strings.Builder
	for term := range termCount {
		fmt.Fprintf(&ontology, "[Term]\nid: T:%d\n", term)
		for i := 0; term > 0 && i <= term%2; i++ {
			fmt.Fprintf(&ontology, "is_a: T:%d\n", study.Random.IntN((term+3)/4))
		}
	}
	ontology.WriteString("[Term]\nid: T:common\nis_a: T:0\n")
	annotation.WriteString("gene\tterm\n")
	for i, gene := range genes {
		for range 1 + i%2 {
			fmt.Fprintf(&annotation, "%s\tT:%d\n", study.View.Genes[gene], study.Random.IntN(1+study.Random.IntN(termCount)))
		}
		if hasCommonTerm && i > 1 {
			fmt.Fprintf(&annotation, "%s\tT:common\n", study.View.Genes[gene])
		}
	}
	source := geneset.Source{
		Annotation: testutil.WriteFile(t, "annotation.tsv", annotation.String()),
		Ontology:   testutil.WriteFile(t, "ontology.obo", ontology.String()),
	}
	sets, _, err := geneset.Load(t.Context(), source, study.View.Genes, study.View.Path)
	return testutil.Must(NewSemantics(testutil.Must(sets, err), ""))
}

// findUnrelatedTerms returns the ordered pairs of small terms with Resnik similarity 0, and checks Resnik against its definition.
func findUnrelatedTerms(t *testing.T, s *Semantics) [][2]int32 {
	var pairs [][2]int32
	for a := range int32(len(s.Terms)) {
		for b := range int32(len(s.Terms)) {
			expected := 0.0
			for _, term := range append(slices.Clone(s.Terms[a].Ancestors), a) {
				if term == b || slices.Contains(s.Terms[b].Ancestors, term) {
					expected = max(expected, -math.Log(float64(len(s.Terms[term].Members))/float64(len(s.annotatedGenes))))
				}
			}
			if actual := s.Resnik(a, b); !isNear(actual, expected) {
				t.Fatalf("Resnik(%d, %d) = %v, expected %v", a, b, actual, expected)
			}
			sizeA := len(s.Terms[a].Members)
			sizeB := len(s.Terms[b].Members)
			if a != b && expected == 0 && min(sizeA, sizeB) >= 6 && max(sizeA, sizeB) <= 49 {
				pairs = append(pairs, [2]int32{a, b})
			}
		}
	}
	return pairs
}

func TestGoldStandardMatchesDefinition(t *testing.T) {
	study := studytest.New(t, 8, 1)
	for round := range 8 {
		hasCommonTerm := round%2 == 1
		annotatedCount := 140
		if round == 6 {
			annotatedCount = 45 // The root is then a small term.
		}
		s := drawOntology(t, study, study.DrawGenes(annotatedCount), 60, hasCommonTerm)
		unrelatedTerms := findUnrelatedTerms(t, s)
		var similarities []float64
		for i, b := range s.annotatedGenes {
			for _, a := range s.annotatedGenes[:i] {
				similarities = append(similarities, s.GeneSimilarity(a, b))
			}
		}
		slices.Sort(similarities)
		index, fraction := math.Modf(0.05 * float64(len(similarities)-1))
		threshold := similarities[int(index)]*(1-fraction) + similarities[int(index)+1]*fraction

		links := LinkTable{Pairs: [][2]int32{{140, 3}, {3, 140}, {5, 5}, {63, 65}}}
		knowledge := Knowledge{Terms: testutil.Must(s.Sized(2, 10)), Links: []LinkTable{links}, Processes: s}
		gold := testutil.Must(NewGoldStandard(t.Context(), s.Genes, knowledge, resource.Limits{Threads: 3}))
		if !isNear(gold.Threshold, threshold) || hasCommonTerm != (threshold > 0) {
			t.Fatalf("round %d: threshold = %v, expected %v", round, gold.Threshold, threshold)
		}
		var positiveCount, negativeCount int
		for b := range int32(len(s.Genes)) {
			for a := range b {
				isLink := a == 3 && b == 140 || a == 63 && b == 65
				positive := isLink || slices.ContainsFunc(knowledge.Terms.Terms, func(term geneset.Term) bool {
					return slices.Contains(term.Members, a) && slices.Contains(term.Members, b)
				})
				negative := !positive && s.GeneSimilarity(a, b) <= threshold+1e-12 &&
					slices.ContainsFunc(unrelatedTerms, func(terms [2]int32) bool {
						return s.hasTerm(a, terms[0]) && s.hasTerm(b, terms[1])
					})
				if gold.IsPositive(a, b) != positive || gold.IsNegative(a, b) != negative {
					t.Fatalf("round %d: genes %d and %d: expected positive = %v and negative = %v", round, a, b, positive, negative)
				}
				positiveCount += numeric.BoolToInt(positive)
				negativeCount += numeric.BoolToInt(negative)
			}
		}
		if gold.PositiveCount != int64(positiveCount) || gold.NegativeCount != int64(negativeCount) || negativeCount == 0 {
			t.Errorf(
				"round %d: counts = %d and %d, expected %d and %d",
				round,
				gold.PositiveCount,
				gold.NegativeCount,
				positiveCount,
				negativeCount,
			)
		}
	}
}
