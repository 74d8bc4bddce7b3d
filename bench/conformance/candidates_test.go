package conformance

import (
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/function"
	"github.com/corank/corank/query/geneid"
)

// candidateStudy is a network, and the genes that took part in it.
type candidateStudy struct {
	view     *query.View
	included []int32
}

func buildCandidateStudy(t *testing.T, matrixName string, steps []string) candidateStudy {
	var options engine.Options
	options.Normalize.Steps = steps
	path := filepath.Join(t.TempDir(), "net")
	reader := testutil.Must(matrix.Open(t.Context(), fixture.Path(t, "data/studies/"+matrixName), resource.Limits{}))
	testutil.Must(engine.BuildFrom(t.Context(), reader, path, options))
	study := candidateStudy{view: testutil.Must(query.Open(t.Context(), path, network.Cut{}, 0))}
	t.Cleanup(study.view.Close)
	for gene, reason := range testutil.Must(study.view.ExclusionReasons()) {
		if reason == "" {
			study.included = append(study.included, int32(gene))
		}
	}
	return study
}

func (s candidateStudy) rankCandidates(t *testing.T, guideGenes []int32) *function.Candidates {
	var guides query.Guides
	for _, gene := range guideGenes {
		guides.List = append(guides.List, query.Guide{ID: s.view.Genes[gene]})
	}
	return testutil.Must(function.RankCandidates(t.Context(), []*query.View{s.view}, guides, function.CandidateOptions{Seed: 1}))
}

// listCombinedNeighbors returns the best 50 genes of neighbors --combined.
func (s candidateStudy) listCombinedNeighbors(t *testing.T, guides []int32) (genes []int32) {
	for batch, err := range s.view.NeighborTable(t.Context(), guides, query.NeighborOptions{Combined: true, Limit: 50}) {
		for row := range testutil.Must(batch, err).RowCount() {
			gene, _ := s.view.IDs().Find(batch[0].Cell(row).(string))
			genes = append(genes, gene)
		}
	}
	return genes
}

// measureRecalls hides each third of every KEGG sub-pathway of 12 to 150 genes, and
// returns the mean recall in the best 50 of candidates and of neighbors --combined.
func (s candidateStudy) measureRecalls(t *testing.T, organism string) (actual, baseline float64) {
	const foldCount = 3
	members := map[string][]int32{}
	for _, row := range fixture.Rows(t, "data/studies/"+organism+"/kegg_pathways.tsv") {
		if gene, found := s.view.IDs().Find(row["gene"]); found && slices.Contains(s.included, gene) {
			members[row["subpathway"]] = append(members[row["subpathway"]], gene)
		}
	}
	random := rand.New(rand.NewPCG(1, 0))
	trialCount := 0.0
	for _, name := range slices.Sorted(maps.Keys(members)) {
		genes := geneid.Distinct(members[name])
		if len(genes) < 12 || len(genes) > 150 {
			continue
		}
		random.Shuffle(len(genes), func(i, j int) { genes[i], genes[j] = genes[j], genes[i] })
		for fold := range foldCount {
			start := fold * len(genes) / foldCount
			end := (fold + 1) * len(genes) / foldCount
			guides := slices.Concat(genes[:start], genes[end:])
			computeRecall := func(best []int32) float64 {
				missed := slices.DeleteFunc(slices.Clone(genes[start:end]), func(gene int32) bool { return slices.Contains(best, gene) })
				return 1 - float64(len(missed))/float64(end-start)
			}
			actual += computeRecall(s.rankCandidates(t, guides).ShortLists[0])
			baseline += computeRecall(s.listCombinedNeighbors(t, guides))
			trialCount++
		}
	}
	return actual / trialCount, baseline / trialCount
}

// countFalseAlarms returns how many of drawCount random guide sets have a significant candidate.
func (s candidateStudy) countFalseAlarms(t *testing.T, drawCount int) (alarmCount int) {
	random := rand.New(rand.NewPCG(2, 0))
	for draw := range drawCount {
		var guides []int32
		for _, index := range random.Perm(len(s.included))[:[]int{5, 20, 50, 200}[draw%4]] {
			guides = append(guides, s.included[index])
		}
		for _, metric := range s.rankCandidates(t, guides).Summary {
			if metric.Name == "significant_candidates" && metric.Value > 0 {
				alarmCount++
			}
		}
	}
	return alarmCount
}

func TestCandidatesRecoverHiddenPathwayMembers(t *testing.T) {
	const drawCount = 40
	matrixNames := map[string]string{
		"yeast": "rnaseq_pooled_counts.tsv.gz", "ecoli": "rnaseq_gse96706_counts.tsv.gz", "arabidopsis": "rnaseq_pooled_counts.tsv.gz",
	}
	meanRatio := 0.0
	alarmCount := 0
	for organism, name := range matrixNames {
		study := buildCandidateStudy(t, organism+"/"+name, []string{"auto"})
		actual, baseline := study.measureRecalls(t, organism)
		t.Logf("%s: recall %.3f against %.3f, ratio %.3f", organism, actual, baseline, actual/baseline)
		if actual < baseline {
			t.Errorf("%s: the recall is below that of neighbors --combined", organism)
		}
		meanRatio += actual / baseline / float64(len(matrixNames))
		alarmCount += study.countFalseAlarms(t, drawCount)
	}
	t.Logf("mean ratio %.3f; %d of %d random sets have a candidate", meanRatio, alarmCount, drawCount*len(matrixNames))
	if meanRatio < 1.15 || 10*alarmCount > drawCount*len(matrixNames) {
		t.Error("expected a mean ratio of at least 1.15, and a candidate in at most 10% of the random sets")
	}
}
