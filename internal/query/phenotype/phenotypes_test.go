package phenotype

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/internal/query/studytest"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query/geneset"
)

func TestPhenotypesNullCalibration(t *testing.T) {
	study := studytest.New(t, 20, 3)
	geneCount := len(study.View.Genes)
	// Cluster 1 also holds every excluded gene, and families lie within modules.
	clusters := &clustering.Partition{Genes: study.View.Genes, Labels: slices.Repeat([]int32{1}, geneCount)}
	families := &clustering.Partition{Genes: study.View.Genes, Labels: make([]int32, geneCount)}
	for i, gene := range study.Included {
		clusters.Labels[gene] = int32(1 + i/(4*studytest.ModuleSize))
		if i%3 > 0 {
			families.Labels[gene] = int32(1 + i/(2+i/200*40))
		}
	}
	// At this cut nine genes in ten have degree 0.
	sparseView := testutil.Must(study.View.WithCut(t.Context(), network.Cut{Top: "20"}))
	null := studytest.NullPValues{}
	roundCount := 300
	if testing.Short() {
		roundCount = 60
	}
	for round := range roundCount {
		options := Options{Clusters: clusters, Families: families, MinLinks: 1, Seed: uint64(round)}
		result := testutil.Must(Analyze(t.Context(), study.View, study.DrawGenes(60), options))
		for _, row := range studytest.ReadRows(result.Summary) {
			null.Add(row["test"], studytest.ParseNumber(row["p"]))
		}
		null.AddFamily("clusters", studytest.ReadRows(result.Clusters), "p_greater", "p_two_sided")
		candidates := studytest.ReadRows(result.Candidates)
		null.AddFamily("candidates", candidates, "p_greater")
		for range len(study.Graph.Vertices()) - 60 - len(candidates) {
			null.Add("candidates p_greater", 1) // A gene without a listed neighbor has no row.
		}
		sparse := testutil.Must(Analyze(t.Context(), sparseView, study.DrawGenes(1+round%3), options))
		for _, column := range []string{"p_greater", "p_two_sided"} {
			null.Add("tied degree "+column, studytest.ParseNumber(studytest.ReadRows(sparse.Degree)[0][column]))
			null.Add("degree "+column, studytest.ParseNumber(studytest.ReadRows(result.Degree)[0][column]))
		}
	}
	null.Check(t, 12)
}

// drawModuleTerms returns termCount terms, each of which is the genes of three independently drawn modules.
func drawModuleTerms(study *studytest.Study, termCount int) map[string][]int32 {
	members := map[string][]int32{}
	for term := range termCount {
		id := fmt.Sprint("term", term)
		for _, module := range study.Random.Perm(len(study.Included) / studytest.ModuleSize)[:3] {
			members[id] = append(members[id], study.GetModule(module)...)
		}
	}
	return members
}

func TestLinkTermsNullCalibration(t *testing.T) {
	const termCount = 30
	study := studytest.New(t, 60, 4)
	null := studytest.NullPValues{}
	for round := range uint64(40) {
		sets := geneset.New(study.View.Genes, drawModuleTerms(study, termCount))
		links := testutil.Must(LinkTerms(t.Context(), study.View, sets, TermOptions{Hops: 1, Repeats: 11, Seed: round})).links
		for _, link := range links {
			null.Add("terms p", link.p)
		}
		for range int(stats.CountPairs(termCount)) - len(links) {
			null.Add("terms p", 1)
		}
	}
	null.Check(t, 1)
}

func TestLinkTermsFindsPlantedPairAcrossThreadCounts(t *testing.T) {
	study := studytest.New(t, 60, 5)
	members := drawModuleTerms(study, 10)
	for _, module := range []int{3, 7, 15, 19, 23, 27} {
		members["first"] = append(members["first"], study.GetModule(module)[:14]...)
		members["second"] = append(members["second"], study.GetModule(module)[6:]...)
	}
	sets := geneset.New(study.View.Genes, members)
	linkTerms := func(threadCount int) []map[string]string {
		options := TermOptions{Hops: 1, Repeats: 21, Seed: 1, Threads: threadCount}
		return studytest.ReadRows(testutil.Must(LinkTerms(t.Context(), study.View, sets, options)).Table())
	}
	links := linkTerms(1)
	if len(links) == 0 || links[0]["term_a"] != "first" || links[0]["term_b"] != "second" {
		t.Fatalf("links = %v, expected the planted pair first", links)
	}
	if !reflect.DeepEqual(links, linkTerms(5)) {
		t.Error("1 and 5 threads give different links")
	}
}
