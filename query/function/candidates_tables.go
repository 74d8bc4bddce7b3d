package function

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/query/candidate"
)

const (
	// maxListedGuides is the number of supporting guides that a row names.
	maxListedGuides = 5
	// Candidates.Evidence has up to evidenceGuides edges for each of the best evidenceCandidates
	// overall, and for each of the best groupEvidenceCandidates of the first maxEvidenceGroups groups.
	evidenceGuides          = 3
	evidenceCandidates      = 20
	groupEvidenceCandidates = 4
	maxEvidenceGroups       = 6
)

// candidateRow is a candidate in the ranking for all guides, or for one group.
type candidateRow struct {
	gene, rank int32
	score      float32
	// group is the group that is ranked for, or else the one that contributes most.
	group      int32
	subpathway string
	guideCount int
	// support holds the first maxListedGuides supporting guides.
	support []candidate.Support
}

func (s *candidateSearch) buildResult() *Candidates {
	result := &Candidates{
		GeneIDs:          s.universe.GeneIDs,
		Summary:          s.buildSummary(),
		ByGuide:          s.buildGuideTable(),
		ShortLists:       [][]int32{s.ranking.GetBest(shortListSize)},
		exclusionReasons: s.exclusionReasons,
	}
	evidenceRows := s.buildRows(s.ranking, s.ranking.GetBest(evidenceCandidates), s.isGuide)
	var groupRows []candidateRow
	for i, group := range s.groups {
		isMember := make([]bool, len(s.isGuide))
		for _, guide := range group {
			isMember[guide] = true
		}
		ranking := candidate.NewRanking(s.networks.ComputeScores(group), s.candidates)
		rows := s.buildRows(ranking, ranking.GetBest(cmp.Or(s.Limit, shortListSize)), isMember)
		groupRows = append(groupRows, rows...)
		if len(s.groups) > 1 {
			result.ShortLists = append(result.ShortLists, slices.Clone(ranking.GetBest(shortListSize)))
		}
		if i < maxEvidenceGroups {
			evidenceRows = append(evidenceRows, rows[:min(len(rows), groupEvidenceCandidates)]...)
		}
	}
	result.Evidence = listEvidence(evidenceRows)
	result.ByGroup = table.Of(s.buildBatch(groupRows, nil)...)
	result.Ranking = s.yieldRanking
	return result
}

// yieldRanking is the table of the ranking for all guides.
func (s *candidateSearch) yieldRanking(yield func(table.Batch, error) bool) {
	const batchRowCount = 8 << 10
	var rankFields []tabulate.Field[candidateRow]
	for i, name := range s.universe.NameColumns("rank_") {
		isMeasured := s.universe.Sources[i].IsMeasured
		measured := slices.DeleteFunc(slices.Clone(s.candidates), func(gene int32) bool { return !isMeasured[gene] })
		ranking := candidate.NewRanking(s.networks[i:i+1].ComputeScores(s.guides), measured)
		rankFields = append(rankFields, tabulate.Number(name, func(row candidateRow) int32 {
			if !isMeasured[row.gene] {
				return table.MissingInt
			}
			return int32(ranking.CountAtLeast(row.gene))
		}))
	}
	genes := s.ranking.Genes
	for chunk := range slices.Chunk(genes[:min(len(genes), cmp.Or(s.Limit, len(genes)))], batchRowCount) {
		if !yield(s.buildBatch(s.buildRows(s.ranking, chunk, s.isGuide), rankFields), nil) {
			return
		}
	}
}

// buildRows returns a row for each of genes in ranking, whose guides isGuide marks.
func (s *candidateSearch) buildRows(ranking candidate.Ranking, genes []int32, isGuide []bool) []candidateRow {
	rows := make([]candidateRow, len(genes))
	for i, gene := range genes {
		support := s.networks.FindSupport(gene, isGuide)
		rows[i] = candidateRow{
			gene:       gene,
			rank:       int32(ranking.CountAtLeast(gene)),
			score:      ranking.Scores[gene],
			group:      s.findBestGroup(support),
			subpathway: findBestClass(support, func(guide int32) []string { return s.subpathways[guide] }),
			guideCount: len(support),
			support:    slices.Clone(support[:min(len(support), maxListedGuides)]),
		}
	}
	return rows
}

// findBestClass returns the class whose guides contribute most to support, or the zero value if none has a class.
func findBestClass[T cmp.Ordered](support []candidate.Support, getClasses func(guide int32) []T) (best T) {
	sums := map[T]float32{}
	for _, part := range support {
		for _, class := range getClasses(part.Guide) {
			sums[class] += part.Score
		}
	}
	for class, sum := range sums {
		if sum > sums[best] || sum == sums[best] && class < best {
			best = class
		}
	}
	return best
}

// findBestGroup returns the group that contributes most to support, or table.MissingInt.
func (s *candidateSearch) findBestGroup(support []candidate.Support) int32 {
	return cmp.Or(findBestClass(support, func(guide int32) []int32 {
		if group, found := s.groupOfGuide[guide]; found {
			return []int32{group}
		}
		return nil
	}), table.MissingInt)
}

// buildBatch formats rows. The FDR is always that of the score from all guides, because a group is selected by the data.
func (s *candidateSearch) buildBatch(rows []candidateRow, rankFields []tabulate.Field[candidateRow]) table.Batch {
	getID := func(gene int32) string { return s.universe.GeneIDs[gene] }
	newGuideField := func(name string, formatGene func(int32) string) tabulate.Field[candidateRow] {
		return tabulate.Text(name, func(row candidateRow) string {
			names := make([]string, len(row.support))
			for i, part := range row.support {
				names[i] = formatGene(part.Guide)
			}
			return strings.Join(names, ",")
		})
	}
	fields := slices.Concat([]tabulate.Field[candidateRow]{
		tabulate.Text("gene", func(row candidateRow) string { return getID(row.gene) }),
		tabulate.Text("symbol", func(row candidateRow) string { return s.Labels.GetSymbol(getID(row.gene)) }),
		tabulate.Number("score", func(row candidateRow) float32 { return row.score }),
		tabulate.Number("fdr", func(row candidateRow) float64 { return s.significance.GetFDR(s.ranking.Scores[row.gene]) }),
		tabulate.Number("rank", func(row candidateRow) int32 { return row.rank }),
		tabulate.Number("group", func(row candidateRow) int32 { return row.group }),
		tabulate.Count("guide_count", func(row candidateRow) int { return row.guideCount }),
		newGuideField("guides", getID),
		tabulate.Text("subpathway", func(row candidateRow) string { return row.subpathway }),
	}, rankFields)
	if s.Labels != nil && s.Labels.SymbolColumn >= 0 {
		fields = append(fields, newGuideField("guide_symbols", s.getName))
	}
	return s.Labels.AddDetails(tabulate.BatchOf(rows, fields...))
}

func (s *candidateSearch) buildGuideTable() table.Batches {
	return table.Of(s.Labels.AddDetails(tabulate.BatchOf(s.listed,
		tabulate.Text("gene", func(guide listedGuide) string { return guide.name }),
		tabulate.Text("symbol", func(guide listedGuide) string { return s.Labels.GetSymbol(guide.name) }),
		tabulate.Text("status", func(guide listedGuide) string {
			if guide.problem == "" && s.isFitting(guide.gene) {
				return "fits"
			}
			return cmp.Or(guide.problem, "does not fit")
		}),
		tabulate.Number("score", func(guide listedGuide) float32 {
			if guide.problem != "" {
				return float32(math.NaN())
			}
			return s.ranking.Scores[guide.gene]
		}),
		tabulate.Number("rank", func(guide listedGuide) int32 {
			if guide.problem != "" {
				return table.MissingInt
			}
			return int32(s.computeHiddenRank(guide.gene))
		}),
		tabulate.Number("p", func(guide listedGuide) float64 {
			if guide.problem != "" {
				return math.NaN()
			}
			return s.getGuideP(guide.gene)
		}),
		tabulate.Number("group", func(guide listedGuide) int32 { return cmp.Or(s.groupOfGuide[guide.gene], table.MissingInt) }),
		tabulate.Text("subpathway", func(guide listedGuide) string { return strings.Join(s.subpathways[guide.gene], "; ") }),
	))...)
}

// listEvidence returns the distinct edges from each of rows to its strongest guides, in edge order.
func listEvidence(rows []candidateRow) []network.Edge {
	var edges []network.Edge
	for _, row := range rows {
		for _, part := range row.support[:min(len(row.support), evidenceGuides)] {
			edges = append(edges, network.Edge{
				A: min(row.gene, part.Guide), B: max(row.gene, part.Guide),
				RankAB: network.NoRank, RankBA: network.NoRank, Score: float32(part.Rank),
			})
		}
	}
	netfile.SortEdges(network.Scoring{LowerIsBetter: true}, edges)
	return slices.Compact(edges)
}
