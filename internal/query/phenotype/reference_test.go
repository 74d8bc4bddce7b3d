package phenotype

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/internal/query/studytest"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/graph"
)

func TestCooccurrenceMatchesReference(t *testing.T) {
	view := studytest.BuildReference(t, engine.Options{Cut: network.Cut{MaxRank: 30}})
	g := testutil.Must(graph.Load(t.Context(), view, graph.Unweighted))
	processes := testutil.Must(studytest.LoadReferenceSets(t, view).In("BP"))
	packer, sets := newVicinityPacker(g, testutil.Must(processes.Sized(10, 100)), 1)
	var seeds []int32
	for _, row := range studytest.ReadReference(t, "in_vicinity_order.tsv") {
		seeds = append(seeds, int32(slices.Index(g.Genes, row["gene"])))
	}
	vicinities := packer.packVicinities(seeds)
	pairs := countCooccurrences(vicinities)
	expectedVicinities := studytest.ReadReference(t, "cooccurrence_vicinities.tsv")
	expectedPairs := studytest.ReadReference(t, "cooccurrence_pairs.tsv")
	if len(vicinities) != len(expectedVicinities) || len(pairs) != len(expectedPairs) {
		t.Fatalf("%d vicinities and %d pairs, expected %d and %d", len(vicinities), len(pairs), len(expectedVicinities), len(expectedPairs))
	}
	for i, v := range vicinities {
		var termIDs []string
		for _, term := range v.enrichedTerms {
			termIDs = append(termIDs, sets.Terms[term].ID)
		}
		studytest.CheckFields(t, expectedVicinities[i], 0, map[string]any{
			"seed": g.Genes[v.seed], "size": v.geneCount, "enriched": cmp.Or(strings.Join(termIDs, ","), "-"),
		})
	}
	for i, pair := range pairs {
		studytest.CheckFields(t, expectedPairs[i], 0, map[string]any{
			"a": sets.Terms[pair.a].ID, "b": sets.Terms[pair.b].ID, "nested": numeric.BoolToInt(areNested(sets, pair.a, pair.b)),
			"vicinities_a": pair.markedCount, "vicinities_b": pair.sampleSize, "both": pair.hitCount,
		})
		studytest.CheckRelative(t, expectedPairs[i], 1e-6, map[string]float64{"p": pair.computePGreater()})
	}
}

func TestPhenotypesMatchReference(t *testing.T) {
	testutil.SkipIfShort(t)
	parse := studytest.ParseNumber
	ranked := studytest.BuildReference(t, engine.Options{Cut: network.Cut{MaxRank: 30}})
	unranked := studytest.BuildReference(t, engine.Options{Rank: engine.Unranked, Cut: network.Cut{MinValue: new(0.8)}})
	clusters := &clustering.Partition{Genes: ranked.Genes}
	families := &clustering.Partition{Genes: ranked.Genes}
	for _, row := range studytest.ReadReference(t, "hcca_membership.tsv") {
		clusters.Labels = append(clusters.Labels, int32(parse(row["n3_40_200"])))
	}
	var essential []int32
	familyNames := []string{"-"}
	for gene, row := range studytest.ReadReference(t, "in_gene_flags.tsv") {
		if row["essential"] == "1" {
			essential = append(essential, int32(gene))
		}
		if !slices.Contains(familyNames, row["family"]) {
			familyNames = append(familyNames, row["family"])
		}
		families.Labels = append(families.Labels, int32(slices.Index(familyNames, row["family"])))
	}

	for i, view := range []*query.View{ranked, unranked} {
		cuts := studytest.ReadRows(testutil.Must(Analyze(t.Context(), view, essential, Options{})).Degree)
		last := cuts[len(cuts)-1]
		studytest.CheckRelative(t, studytest.ReadReference(t, "essential_wilcoxon.tsv")[i], 1e-8, map[string]float64{
			"median_essential": parse(last["median_listed"]), "median_other": parse(last["median_other"]),
			"U": parse(last["u"]), "p_two_sided": parse(last["p_two_sided"]), "p_greater": parse(last["p_greater"]),
		})
	}
	rows := studytest.ReadRows(testutil.Must(Analyze(t.Context(), ranked, essential, Options{Clusters: clusters})).Clusters)
	for i, expected := range studytest.ReadReference(t, "essential_fisher.tsv") {
		studytest.CheckFields(
			t,
			expected,
			0,
			map[string]any{"cluster": rows[i]["cluster"], "size": rows[i]["size"], "essential": rows[i]["listed"]},
		)
		studytest.CheckRelative(t, expected, 1e-8, map[string]float64{
			"p_greater": parse(rows[i]["p_greater"]), "p_two_sided": parse(rows[i]["p_two_sided"]), "q": parse(rows[i]["q"]),
		})
	}
	g := testutil.Must(graph.Load(t.Context(), ranked, graph.Unweighted))
	isEssential := markGenes(len(g.Genes), essential)
	unique := testutil.Must(countUniqueInVicinity(t.Context(), g, families, isEssential, 2))
	for i, c := range []contingency{countSingleCopy(g, families, isEssential), unique} {
		expected := studytest.ReadReference(t, "essential_sampling.tsv")[i]
		studytest.CheckFields(t, expected, 0, map[string]any{
			"pool": c.populationSize, "pool_hits": c.markedCount, "drawn": c.sampleSize, "observed": c.hitCount,
		})
		studytest.CheckRelative(t, expected, 1e-8, map[string]float64{"null_mean": c.computeExpectedHits(), "p_exact": c.computePGreater()})
	}
}
