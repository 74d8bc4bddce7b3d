package function

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/stats"
)

func (s *candidateSearch) computeRecall() float64 {
	return float64(len(s.selectGuides(s.isRecovered))) / float64(len(s.guides))
}

// computeAUROC returns the probability that a hidden guide scores above a candidate. A tie counts half.
func (s *candidateSearch) computeAUROC() float64 {
	var halfWins int64
	for _, rank := range s.hiddenRanks {
		halfWins += int64(2*(len(s.candidates)-rank.AboveCount) - rank.TieCount)
	}
	return stats.AUCFromHalfWins(halfWins, int64(len(s.guides)), int64(len(s.candidates)))
}

func (s *candidateSearch) countSignificant() int {
	genes := s.ranking.Genes
	return sort.Search(len(genes), func(i int) bool {
		return !stats.IsSignificant(s.significance.GetFDR(s.ranking.Scores[genes[i]]), stats.DefaultFDR)
	})
}

func (s *candidateSearch) buildSummary() (summary table.Metrics) {
	summary.Add("listed_guides", len(s.listed))
	summary.Add("guides", len(s.guides))
	summary.Add("fitting_guides", len(s.selectGuides(s.isFitting)))
	summary.Add("groups", len(s.groups))
	summary.Add("auroc", s.computeAUROC())
	summary.Add("recall_at_50", s.computeRecall())
	summary.Add("coherence_p", s.significance.CoherenceP)
	summary.Add("candidates", len(s.candidates))
	summary.Add("significant_candidates", s.countSignificant())
	return summary
}

// logAssessment logs how far the ranking can be trusted, the guides that do not fit, and their groups.
func (s *candidateSearch) logAssessment() {
	auroc := s.computeAUROC()
	recall := s.computeRecall()
	level := "low"
	switch {
	case !s.isCoherent():
		level = "none (the guides are no more coherent than random genes)"
	case auroc >= 0.9 && recall >= 0.5:
		level = "high"
	case auroc >= 0.7 && recall >= 0.2:
		level = "moderate"
	}
	s.Infof("trust: %s; hiding each of the %d guides in turn recovers %.0f%% in the best %d (AUROC %.2f, p = %.3g), "+
		"and %d candidates have an FDR below %v",
		level, len(s.guides), 100*recall, shortListSize, auroc, s.significance.CoherenceP, s.countSignificant(), stats.DefaultFDR)
	if !s.isCoherent() {
		return
	}
	if outliers := s.selectGuides(func(guide int32) bool { return !s.isFitting(guide) }); len(outliers) > 0 {
		s.Infof("%d of the %d guides do not fit the others: %s", len(outliers), len(s.guides), s.formatGenes(outliers))
	}
	s.logGroups()
}

// logGroups names the group that dominates the short list, unless it is the only one and has most of the guides.
func (s *candidateSearch) logGroups() {
	shortList := s.ranking.GetBest(shortListSize)
	if len(s.groups) == 0 || len(s.groups) == 1 && 2*len(s.groups[0]) > len(s.guides) {
		return
	}
	candidateCounts := make([]int, len(s.groups))
	for _, gene := range shortList {
		if group := s.findBestGroup(s.networks.FindSupport(gene, s.isGuide)); group != table.MissingInt {
			candidateCounts[group-1]++
		}
	}
	dominant := slices.Index(candidateCounts, slices.Max(candidateCounts))
	if len(s.groups) == 1 {
		s.Warnf("only %d of the %d guides form a module (%s), and %d of the best %d candidates follow it",
			len(s.groups[0]), len(s.guides), s.formatGenes(s.groups[0]), candidateCounts[0], len(shortList))
		return
	}
	s.Warnf("the guides are not one module; %d of the best %d candidates follow group %d of %d, "+
		"which has %d of the %d guides (%s); {ByGroup} ranks for each group",
		candidateCounts[dominant], len(shortList), dominant+1, len(s.groups),
		len(s.groups[dominant]), len(s.guides), s.formatGenes(s.groups[dominant]))
}

// formatGenes returns the symbols or IDs of the first few of genes, and the number of the others.
func (s *candidateSearch) formatGenes(genes []int32) string {
	const maxNames = 6
	var names []string
	for _, gene := range genes[:min(len(genes), maxNames)] {
		names = append(names, s.getName(gene))
	}
	if len(genes) > maxNames {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(genes)-maxNames)
	}
	return strings.Join(names, ", ")
}

// getName returns the symbol of gene, or else its ID.
func (s *candidateSearch) getName(gene int32) string {
	return cmp.Or(s.Labels.GetSymbol(s.universe.GeneIDs[gene]), s.universe.GeneIDs[gene])
}
