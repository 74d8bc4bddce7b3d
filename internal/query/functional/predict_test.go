package functional

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/corank/corank/internal/query/studytest"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query/geneset"
)

// newModuleSemantics returns a term for each module of study, and one for an excluded gene.
func newModuleSemantics(study *studytest.Study) *Semantics {
	members := map[string][]int32{"excluded": {1}}
	for module := range len(study.Included) / studytest.ModuleSize {
		members[fmt.Sprint("module", module)] = study.GetModule(module)
	}
	return testutil.Must(NewSemantics(geneset.New(study.View.Genes, members), ""))
}

func TestPredictDeterministicAcrossThreadCountsAndGeneLists(t *testing.T) {
	study := studytest.New(t, 60, 1)
	semantics := newModuleSemantics(study)
	run := func(threadCount int) (*Predictions, string) {
		predictions := testutil.Must(Predict(t.Context(), study.View, semantics, PredictOptions{Threads: threadCount}))
		assessment := testutil.Must(predictions.Assess(t.Context(), 1))
		if p := studytest.GetMetric(assessment.Summary, "similarity_p"); p != 0.01 {
			t.Errorf("similarity_p = %v for planted terms, expected 0.01", p)
		}
		return predictions, fmt.Sprint(predictions.ByGene, assessment.Summary, studytest.ReadRows(assessment.Similarity))
	}
	all, expected := run(1)
	if _, actual := run(5); actual != expected {
		t.Error("1 and 5 threads give different results")
	}
	if len(all.ByGene) != len(study.Included) || len(all.Semantics.Annotated()) != len(study.Included) {
		t.Errorf(
			"%d genes are predicted for and %d annotated, expected %d",
			len(all.ByGene),
			len(all.Semantics.Annotated()),
			len(study.Included),
		)
	}
	// These few genes are read from the index.
	few := testutil.Must(Predict(t.Context(), study.View, semantics, PredictOptions{Genes: append([]int32{1}, study.Included[:80]...)}))
	if !reflect.DeepEqual(few.ByGene, all.ByGene[:80]) {
		t.Error("a list of genes gets other predictions than all genes do")
	}
}

func TestPredictReducesThreadsToFitMemory(t *testing.T) {
	study := studytest.New(t, 60, 1)
	semantics := newModuleSemantics(study)
	_, err := Predict(t.Context(), study.View, semantics, PredictOptions{Threads: 64, Memory: 1})
	memoryError, ok := errors.AsType[*resource.MemoryError](err)
	if !ok {
		t.Fatalf("a limit of 1 byte gives %v", err)
	}
	predictions := testutil.Must(Predict(t.Context(), study.View, semantics, PredictOptions{Threads: 64, Memory: memoryError.Required}))
	if predictions.threadCount != 1 {
		t.Errorf("thread count = %d at the minimum limit, expected 1", predictions.threadCount)
	}
}

func TestPredictNullCalibration(t *testing.T) {
	study := studytest.New(t, 40, 2)
	null := studytest.NullPValues{}
	for round := range 60 {
		semantics := drawOntology(t, study, study.DrawGenes(600), 400, false)
		predictions := testutil.Must(Predict(t.Context(), study.View, semantics, PredictOptions{FDR: 1}))
		// Neighborhoods in one module overlap, so only one gene of each is an independent trial.
		for module := range 40 {
			hits := predictions.ByGene[module*studytest.ModuleSize+1].Hits
			pValues := slices.Repeat([]float64{1}, len(predictions.Semantics.Terms))
			minQ := 1.0
			for _, hit := range hits {
				pValues[hit.Term] = math.Exp(hit.LogP)
				minQ = min(minQ, math.Exp(hit.LogQ))
			}
			null.Add("predict q", minQ)
			null.Add("predict p", pValues[study.Random.IntN(len(pValues))])
		}
		if !testing.Short() || round < 10 {
			null.Add(
				"similarity_p",
				studytest.GetMetric(testutil.Must(predictions.Assess(t.Context(), uint64(round))).Summary, "similarity_p"),
			)
		}
	}
	null.Check(t, 3)
}
