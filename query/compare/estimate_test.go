package compare

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/corank/corank/query/evaluate"
	"github.com/corank/corank/query/geneset"
	"gonum.org/v1/gonum/stat"
)

func TestJackknifeIgnoresRedundantTerms(t *testing.T) {
	const copies = 3
	random := rand.New(rand.NewPCG(1, 2))
	members := map[string][]int32{}
	var areas []float64
	var terms []evaluate.TermScores
	for term := range int32(jackknifeGroupCount) {
		areas = append(areas, random.Float64())
		for repeat := range int32(copies) {
			members[string([]rune{'a' + term, '0' + repeat})] = []int32{
				5 * term, 5*term + 1, 5*term + 2, 5*term + 3, 5*term + 4,
			}[repeat:]
			terms = append(terms, evaluate.TermScores{AUROC: areas[term]})
		}
	}
	actual := estimateMeanAUROC(terms,
		partitionTerms(geneset.New(slices.Repeat([]string{""}, 5*jackknifeGroupCount), members)))
	mean, deviation := stat.MeanStdDev(areas, nil)
	if expected := deviation / math.Sqrt(jackknifeGroupCount); math.Abs(actual.value-mean) > 1e-12 ||
		math.Abs(actual.computeStandardError()-expected) > 1e-12 {
		t.Errorf("the estimate is %v ± %v, expected %v ± %v", actual.value, actual.computeStandardError(), mean, expected)
	}
}
