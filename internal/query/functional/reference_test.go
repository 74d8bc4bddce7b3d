package functional

import (
	"math"
	"testing"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/query/studytest"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneset"
)

// referenceStudy is the network and the annotation that the reference tables describe.
type referenceStudy struct {
	*Semantics
	view     *query.View
	allTerms *geneset.Sets
}

func TestFunctionMatchesReference(t *testing.T) {
	testutil.SkipIfShort(t)
	view := studytest.BuildReference(t, engine.Options{Cut: network.Cut{MaxRank: 30}})
	allTerms := studytest.LoadReferenceSets(t, view)
	s := referenceStudy{Semantics: testutil.Must(NewSemantics(allTerms, "")), view: view, allTerms: allTerms}
	t.Run("similarity", s.checkSimilarity)
	t.Run("gold standard", s.checkGoldStandard)
	t.Run("predictions", s.checkPredictions)
	t.Run("traits", s.checkTraits)
}

func (s referenceStudy) findTerm(t *testing.T, id string) int32 {
	term, found := studytest.FindTerm(s.Sets, id)
	if !found {
		t.Fatalf("there is no term %s", id)
	}
	return term
}

func (s referenceStudy) findGene(id string) int32 { return testutil.Must(s.view.IDs().Resolve(id)) }

func (s referenceStudy) checkSimilarity(t *testing.T) {
	maxInformation := 0.0
	for _, row := range studytest.ReadReference(t, "bp_information.tsv") {
		term := s.findTerm(t, row["term"])
		maxInformation = max(maxInformation, s.Information(term))
		studytest.CheckFields(
			t,
			row,
			1e-9,
			map[string]any{"n": len(s.Terms[term].Members), "ic": s.Information(term), "ia": s.Accretion(term)},
		)
	}
	for _, row := range studytest.ReadReference(t, "term_similarity.tsv") {
		a := s.findTerm(t, row["a"])
		b := s.findTerm(t, row["b"])
		studytest.CheckFields(
			t,
			row,
			1e-9,
			map[string]any{"resnik_scaled": s.Resnik(a, b) / maxInformation, "lin": s.Lin(a, b), "rel": s.Relevance(a, b)},
		)
	}
	for _, row := range studytest.ReadReference(t, "gene_similarity.tsv") {
		similarity := s.GeneSimilarity(s.findGene(row["a"]), s.findGene(row["b"]))
		studytest.CheckFields(t, row, 1e-9, map[string]any{"fs": similarity})
		if row["single_term"] == "0" {
			studytest.CheckFields(t, row, 5e-4, map[string]any{"gosemsim": similarity})
		}
	}
}

func (s referenceStudy) checkGoldStandard(t *testing.T) {
	knowledge := Knowledge{Terms: testutil.Must(s.allTerms.Sized(5, 100)), Processes: s.Semantics}
	gold := testutil.Must(NewGoldStandard(t.Context(), s.Genes, knowledge, resource.Limits{}))
	var candidateCount, zeroCount, unrelatedCount int
	similaritySum := 0.0
	for b := range int32(len(s.Genes)) {
		for a := range b {
			similarity := s.GeneSimilarity(a, b)
			similaritySum += similarity
			zeroCount += numeric.BoolToInt(similarity == 0)
			candidateCount += numeric.BoolToInt(gold.haveUnrelatedSmallTerms(a, b))
			unrelatedCount += numeric.BoolToInt(gold.isUnrelated(a, b))
		}
	}
	summary := map[string]string{}
	for _, row := range studytest.ReadReference(t, "gold_standard_summary.tsv") {
		summary[row["key"]] = row["value"]
	}
	studytest.CheckFields(t, summary, 1e-9, map[string]any{
		"positives":       gold.PositiveCount,
		"negatives":       gold.NegativeCount,
		"candidate_pairs": candidateCount,
		"fs_q05":          gold.Threshold,
		"fs_mean": similaritySum / float64(
			stats.CountPairs(len(s.Genes)),
		),
		"fs_zero_pairs":                       zeroCount,
		"negatives_before_removing_positives": unrelatedCount,
	})
	result := testutil.Must(CountKnownLinks(t.Context(), s.view, KnownLinksOptions{Knowledge: knowledge, AllPairs: true}))
	points := studytest.ReadRows(result.FoldEnrichment)
	for i, row := range studytest.ReadReference(t, "fold_enrichment.tsv") {
		for _, column := range []string{"edges", "positive_hits", "positive_fold", "negative_hits", "negative_fold"} {
			studytest.CheckFields(t, row, 1e-9, map[string]any{column: studytest.ParseNumber(points[i][column])})
		}
	}
}

func (s referenceStudy) checkPredictions(t *testing.T) {
	predictions := testutil.Must(Predict(t.Context(), s.view, s.Semantics, PredictOptions{NetMiner: true}))
	hits := map[[2]int32]geneset.Hit{}
	for _, prediction := range predictions.ByGene {
		for _, hit := range prediction.Hits {
			hits[[2]int32{prediction.Gene, hit.Term}] = hit
		}
	}
	expectedHits := studytest.ReadReference(t, "neighbourhood_predictions.tsv.gz")
	for _, row := range expectedHits {
		hit := hits[[2]int32{s.findGene(row["gene"]), s.findTerm(t, row["term"])}]
		studytest.CheckFields(t, row, 0, map[string]any{"k": hit.GeneCount})
		studytest.CheckRelative(t, row, 1e-6, map[string]float64{"q": math.Exp(hit.LogQ)})
	}
	if len(hits) != len(expectedHits) {
		t.Errorf("%d predictions, expected %d", len(hits), len(expectedHits))
	}

	expectedPoints := studytest.ReadReference(t, "cafa_curves.tsv")
	for _, row := range studytest.ReadReference(t, "cafa_summary.tsv") {
		variant := cafaVariant{isFiltered: row["genes"] == "filtered", isWeighted: row["weighting"] == "weighted"}
		curve := testutil.Must(predictions.computeCAFA(t.Context(), variant))
		studytest.CheckFields(t, row, 1e-9, map[string]any{"fmax": curve.best.fMeasure, "tau": curve.best.threshold, "auroc": curve.auroc})
		for i, p := range curve.points {
			studytest.CheckFields(t, expectedPoints[i], 1e-9, map[string]any{
				"n_genes": curve.geneCount, "tau": p.threshold, "covered": p.coveredCount,
				"precision": p.precision, "recall": p.recall, "f": p.fMeasure, "fpr": p.falsePositiveRate,
			})
		}
		expectedPoints = expectedPoints[len(curve.points):]
	}
	if len(expectedPoints) > 0 {
		t.Errorf("%d reference points were not compared", len(expectedPoints))
	}
}

func (s referenceStudy) checkTraits(t *testing.T) {
	traits, _, err := geneset.Load(
		t.Context(),
		geneset.Source{Annotation: fixture.Path(t, "reference/graph/in_traits.tsv")},
		s.Genes,
		s.view.Path,
	)
	options := KnownLinksOptions{Traits: testutil.Must(traits, err), Permutations: new(0), Seed: 1}
	hypergeometric := testutil.Must(computeTraitDensity(t.Context(), s.view, options))
	options.Permutations = new(10000)
	d := testutil.Must(computeTraitDensity(t.Context(), s.view, options))
	for _, row := range studytest.ReadReference(t, "trait_density.tsv") {
		i, _ := studytest.FindTerm(traits, row["trait"])
		test := d.tests[i]
		studytest.CheckFields(
			t,
			row,
			1e-7,
			map[string]any{"trait": test.id, "genes": test.geneCount, "edges": test.edgeCount, "fold": test.fold},
		)
		studytest.CheckFields(t, row, 0.02, map[string]any{"perm_p": test.randomP})
		studytest.CheckFields(t, row, 0.05, map[string]any{"perm_mean": test.randomMean, "perm_sd": test.randomSD})
		studytest.CheckRelative(t, row, 1e-7, map[string]float64{"p": hypergeometric.tests[i].p, "q": hypergeometric.tests[i].q})
	}
	var metrics table.Metrics
	d.appendMetrics(&metrics)
	studytest.CheckFields(t, studytest.ReadReference(t, "trait_within_between.tsv")[0], 1e-9, map[string]any{
		"within_edges": d.withinEdges, "within_pairs": d.withinPairs, "between_edges": d.betweenEdges, "between_pairs": d.betweenPairs,
		"fold": studytest.GetMetric(metrics, "trait_fold"),
	})
}
