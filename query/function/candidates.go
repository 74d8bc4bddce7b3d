package function

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/candidate"
	"github.com/corank/corank/internal/query/functional"
	"github.com/corank/corank/internal/query/genelabel"
	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/internal/query/join"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneid"
)

// shortListSize is the number of best candidates to which recall and enrichment refer.
const shortListSize = 50

// significanceLevel is the p-value below which guides are coherent, and a guide fits the others.
const significanceLevel = 0.05

// CandidateOptions configures RankCandidates. The zero value is the default.
type CandidateOptions struct {
	// Labels resolves the names of the guides and gives the symbols of the tables. The default is the stored ones.
	Labels *genelabel.Labels
	// Limit, if positive, is the maximum number of candidates of the ranking and of each group.
	// The default is every gene for the ranking, and 50 for a group.
	Limit int
	// ListUnknown logs every guide that is unknown, ambiguous or excluded, and not only their number.
	ListUnknown bool
	// Seed selects the random guide sets.
	Seed uint64

	resource.Limits
	event.Listener
}

// Candidates is the result of RankCandidates. Its tables have the columns of the candidates command.
type Candidates struct {
	// GeneIDs is the union of the genes of the networks, in ascending byte order.
	GeneIDs []string
	// Ranking has a row for each candidate, ByGroup the best candidates of each group
	// of guides, and ByGuide a row for each listed guide.
	Ranking, ByGroup, ByGuide table.Batches
	// Summary holds the leave-one-out assessment.
	Summary table.Metrics
	// ShortLists holds the best 50 candidates for all guides, and then those for each group if there are several.
	ShortLists [][]int32
	// Evidence joins the first few candidates of each short list to their strongest guides,
	// best first. A score is a reciprocal rank.
	Evidence []network.Edge

	exclusionReasons []string
}

// ExclusionReasons returns, for each of GeneIDs, why it is not a candidate, or "". It makes c an enrich.Background.
func (c *Candidates) ExclusionReasons() ([]string, error) { return c.exclusionReasons, nil }

// RankCandidates ranks the other genes of views by their association with guides, which may list
// a gene once for each of its sub-pathways. It assesses the ranking by hiding each guide in turn,
// and logs how far it can be trusted. docs/candidates.md gives the formulas.
func RankCandidates(
	ctx context.Context, views []*query.View, guides query.Guides, options CandidateOptions,
) (*Candidates, error) {
	if len(views) == 0 {
		return nil, errors.New("views must have at least one network")
	}
	if options.Limit < 0 {
		return nil, option.Errorf("{Limit} must be at least 0, got %d", options.Limit)
	}
	options.Limits = options.WithDefaults("")
	universe, err := join.New(views, nil)
	if errors.Is(err, join.ErrNoCommonGene) {
		return nil, fmt.Errorf("two of the networks %w; build them with the same kind of gene ID", join.ErrNoCommonGene)
	} else if err != nil {
		return nil, err
	}
	if options.Labels == nil {
		options.Labels = options.Labels.Extend(universe.GeneIDs, "the networks", universe.MergeLabels(), true)
	}
	search := &candidateSearch{CandidateOptions: options, universe: universe}
	if err := search.resolveGuides(guides); err != nil {
		return nil, err
	}
	if err := search.loadNetworks(ctx); err != nil {
		return nil, err
	}
	if err := search.rankGenes(ctx); err != nil {
		return nil, err
	}
	result := search.buildResult()
	search.logAssessment()
	return result, nil
}

// candidateSearch holds the state of RankCandidates. A gene is an index into universe.GeneIDs.
type candidateSearch struct {
	CandidateOptions
	universe *join.Universe
	networks candidate.Networks

	// listed has an element for each distinct gene or unresolved name of the list, in its order.
	listed []listedGuide
	// guides and candidates are ascending, and together are the genes that took part in a network.
	guides, candidates []int32
	isGuide            []bool
	subpathways        map[int32][]string
	// exclusionReasons holds, for each gene, why it is not a candidate.
	exclusionReasons []string

	ranking candidate.Ranking
	// hiddenRanks has an element for each of guides.
	hiddenRanks  []candidate.HiddenRank
	significance *candidate.Significance
	groups       [][]int32
	// groupOfGuide holds the 1-based group of each guide that has one.
	groupOfGuide map[int32]int32
}

// listedGuide is a name in the list of guides.
type listedGuide struct {
	name string
	// gene is geneid.Missing if the name resolves to none.
	gene int32
	// problem states why the guide is not used, or is "".
	problem string
}

// resolveGuides sets the guides and the candidates. It requires two guides and one candidate.
func (s *candidateSearch) resolveGuides(list query.Guides) error {
	source := "the networks"
	if len(s.universe.Sources) == 1 {
		source = s.universe.Sources[0].Path
	}
	resolver := geneid.New(s.universe.GeneIDs, source)
	if s.Labels != nil {
		resolver = s.Labels.Resolver
	}
	genes, _, mismatchErr := resolver.ResolveAll(list.IDs(), list.Name)
	if mismatchErr != nil {
		genes = slices.Repeat([]int32{geneid.Missing}, len(list.List))
	}
	if err := s.readExclusionReasons(); err != nil {
		return err
	}
	s.isGuide = make([]bool, len(s.universe.GeneIDs))
	s.subpathways = map[int32][]string{}
	isListed := map[string]bool{}
	for i, guide := range list.List {
		entry := listedGuide{name: guide.ID, gene: geneid.Missing, problem: "unknown"}
		if genes[i] != geneid.Missing {
			// The labels may be those of more genes than the networks have.
			id := resolver.IDs[genes[i]]
			if index, found := slices.BinarySearch(s.universe.GeneIDs, id); found {
				entry = listedGuide{name: id, gene: int32(index)}
				s.addGuide(&entry, guide.Subpathway)
			}
		} else if similar := resolver.Near(guide.ID); len(similar) > 1 {
			entry.problem = "ambiguous: " + strings.Join(similar, " or ")
		}
		if !isListed[entry.name] {
			isListed[entry.name] = true
			s.listed = append(s.listed, entry)
		}
	}
	for gene, reason := range s.exclusionReasons {
		if s.isGuide[gene] {
			s.guides = append(s.guides, int32(gene))
			s.exclusionReasons[gene] = "a guide"
		} else if reason == "" {
			s.candidates = append(s.candidates, int32(gene))
		}
	}
	s.logUnusedGuides(list.Name, source)
	const advice = "a ranking needs at least 2 guides; for one gene, use corank neighbors"
	switch {
	case mismatchErr != nil:
		return fmt.Errorf("%w (%s)", mismatchErr, advice)
	case len(s.guides) < 2:
		return fmt.Errorf("%d of the guides of %s took part in %s, and %s", len(s.guides), list.Name, source, advice)
	case len(s.candidates) == 0:
		return fmt.Errorf("%s lists every gene of %s, so there is no candidate; list fewer guides", list.Name, source)
	}
	return nil
}

// readExclusionReasons gives each gene that took part in no network the reason from one of them.
func (s *candidateSearch) readExclusionReasons() error {
	s.exclusionReasons = s.universe.ComputeExclusionReasons(1)
	for _, source := range s.universe.Sources {
		reasons, err := source.ExclusionReasons()
		if err != nil {
			return err
		}
		for index, gene := range source.UniverseIndexes {
			if s.exclusionReasons[gene] != "" {
				s.exclusionReasons[gene] = reasons[index]
			}
		}
	}
	return nil
}

// addGuide records the gene of entry as a guide in subpathway, or else sets entry.problem.
func (s *candidateSearch) addGuide(entry *listedGuide, subpathway string) {
	if reason := s.exclusionReasons[entry.gene]; reason != "" {
		entry.problem = "excluded: " + reason
	} else {
		s.isGuide[entry.gene] = true
	}
	if subpathway != "" && !slices.Contains(s.subpathways[entry.gene], subpathway) {
		s.subpathways[entry.gene] = append(s.subpathways[entry.gene], subpathway)
	}
}

func (s *candidateSearch) logUnusedGuides(listName, source string) {
	unused := slices.DeleteFunc(slices.Clone(s.listed), func(guide listedGuide) bool { return guide.problem == "" })
	if s.ListUnknown {
		for _, guide := range unused {
			s.Warnf("%s: guide %q is %s", listName, guide.name, guide.problem)
		}
	} else if len(unused) > 0 {
		s.Warnf("%d of the %d guides of %s are not usable in %s, such as %q (%s); {ListUnknown} lists them all",
			len(unused), len(s.listed), listName, source, unused[0].name, unused[0].problem)
	}
}

// loadNetworks reads the edges, and lowers s.Threads to what fits the memory limit.
func (s *candidateSearch) loadNetworks(ctx context.Context) error {
	const (
		bytesPerGene           = 400 // IDs, labels, rankings and table rows
		bytesPerGeneAndNetwork = 100
		readBytes              = 32 << 20
	)
	geneCount := int64(len(s.universe.GeneIDs))
	if geneCount > candidate.MaxGenes {
		return fmt.Errorf("the networks have %d genes together; the limit is %d", geneCount, candidate.MaxGenes)
	}
	threadBytes := candidate.NullBytesPerGeneAndThread * geneCount
	requiredBytes := readBytes + candidate.NullBytes + bytesPerGene*geneCount + threadBytes
	for _, source := range s.universe.Sources {
		if err := inspect.RequireEdges(ctx, source.View); err != nil {
			return err
		}
		requiredBytes += candidate.EstimateBytes(source.View) + bytesPerGeneAndNetwork*geneCount
	}
	if err := functional.CheckMemory(s.Limits, requiredBytes); err != nil {
		return err
	}
	freeBytes := s.Memory - resource.ProcessBytes - requiredBytes
	s.Threads = int(min(int64(s.Threads), 1+freeBytes/2/threadBytes))
	for i := range s.universe.Sources {
		loaded, err := candidate.Load(ctx, &s.universe.Sources[i], freeBytes)
		if err != nil {
			return err
		}
		s.networks = append(s.networks, loaded)
	}
	return nil
}

// rankGenes sets the ranking, its significance, and the groups of guides.
func (s *candidateSearch) rankGenes(ctx context.Context) (err error) {
	s.ranking = candidate.NewRanking(s.networks.ComputeScores(s.guides), s.candidates)
	s.hiddenRanks = s.networks.HideGuides(s.ranking, s.guides, s.isGuide)
	population := geneid.Distinct(slices.Concat(s.guides, s.candidates))
	s.significance, err = s.networks.CompareWithNull(ctx, s.guides, population, s.Seed, s.Threads)
	// Any large set has a few neighbors by chance, which are not a group.
	if err != nil || !s.isCoherent() {
		return err
	}
	s.groups, err = s.networks.FindGroups(ctx, s.selectGuides(s.isFitting))
	s.groupOfGuide = map[int32]int32{}
	for i, group := range s.groups {
		for _, guide := range group {
			s.groupOfGuide[guide] = int32(i + 1)
		}
	}
	return err
}

func (s *candidateSearch) isCoherent() bool { return s.significance.CoherenceP < significanceLevel }

// computeHiddenRank returns the rank that guide has among the candidates if it is hidden.
func (s *candidateSearch) computeHiddenRank(guide int32) int {
	index, _ := slices.BinarySearch(s.guides, guide)
	return 1 + s.hiddenRanks[index].AboveCount + s.hiddenRanks[index].TieCount
}

// isRecovered reports whether guide is in the short list if it is hidden.
func (s *candidateSearch) isRecovered(guide int32) bool {
	return s.ranking.Scores[guide] > 0 && s.computeHiddenRank(guide) <= shortListSize
}

// getGuideP returns the p-value of the score that guide has if it is hidden.
func (s *candidateSearch) getGuideP(guide int32) float64 {
	index, _ := slices.BinarySearch(s.guides, guide)
	return s.significance.GuideP[index]
}

// isFitting reports whether the other guides give guide a higher score than random sets do.
func (s *candidateSearch) isFitting(guide int32) bool { return s.getGuideP(guide) < significanceLevel }

func (s *candidateSearch) selectGuides(accept func(guide int32) bool) []int32 {
	return slices.DeleteFunc(slices.Clone(s.guides), func(guide int32) bool { return !accept(guide) })
}
