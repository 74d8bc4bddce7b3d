// Package join reads several networks in parallel, gene by gene, through their
// indexes. It needs no sort and no table of pairs.
package join

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/query"
)

// ErrNoCommonGene reports two networks that share no gene ID.
var ErrNoCommonGene = errors.New("have no gene in common")

// Universe is the union of the genes of several networks.
type Universe struct {
	// GeneIDs holds the IDs in ascending byte order.
	GeneIDs []string
	Sources []Source
}

// Source is one network of a universe.
type Source struct {
	*query.View
	// UniverseIndexes maps each of the network's gene indexes to the universe's.
	UniverseIndexes []int32
	// IsMeasured reports, for each gene of the universe, whether it could have had an edge in this network.
	IsMeasured []bool

	// sortedGenes holds the network's gene indexes, sorted by UniverseIndexes.
	sortedGenes []int32
	// preservesOrder is set if UniverseIndexes is strictly ascending, as it is without renaming.
	preservesOrder bool
	// hasUniverseIndexes is set if UniverseIndexes is the identity.
	hasUniverseIndexes bool
}

// New returns the universe of extraIDs and the genes of views, after renaming them
// by idMap. It returns ErrNoCommonGene unless every two views share a gene ID.
func New(views []*query.View, idMap map[string]string, extraIDs ...string) (*Universe, error) {
	rename := func(id string) string { return cmp.Or(idMap[id], id) }
	u := &Universe{GeneIDs: slices.Sorted(slices.Values(extraIDs))}
	for _, view := range views {
		if len(idMap) > 0 || !slices.Equal(u.GeneIDs, view.Genes) {
			u.addGenes(view.Genes, rename)
		}
	}
	for _, view := range views {
		source, err := u.newSource(view, rename)
		if err != nil {
			return nil, err
		}
		for i := range u.Sources {
			if err := u.checkCommonGene(&u.Sources[i], &source); err != nil {
				return nil, err
			}
		}
		u.Sources = append(u.Sources, source)
	}
	return u, nil
}

func (u *Universe) addGenes(ids []string, rename func(string) string) {
	knownCount := len(u.GeneIDs)
	for _, id := range ids {
		if _, found := slices.BinarySearch(u.GeneIDs[:knownCount], rename(id)); !found {
			u.GeneIDs = append(u.GeneIDs, rename(id))
		}
	}
	slices.Sort(u.GeneIDs)
	u.GeneIDs = slices.Compact(u.GeneIDs)
}

func (u *Universe) newSource(view *query.View, rename func(string) string) (Source, error) {
	exclusionReasons, err := view.ExclusionReasons()
	if err != nil {
		return Source{}, err
	}
	s := Source{View: view, IsMeasured: make([]bool, len(u.GeneIDs)), preservesOrder: true}
	for gene, id := range view.Genes {
		commonIndex := gene
		if commonIndex >= len(u.GeneIDs) || u.GeneIDs[commonIndex] != rename(id) {
			commonIndex, _ = slices.BinarySearch(u.GeneIDs, rename(id))
		}
		s.UniverseIndexes = append(s.UniverseIndexes, int32(commonIndex))
		s.sortedGenes = append(s.sortedGenes, int32(gene))
		s.preservesOrder = s.preservesOrder && (gene == 0 || s.UniverseIndexes[gene-1] < s.UniverseIndexes[gene])
		s.IsMeasured[commonIndex] = s.IsMeasured[commonIndex] || exclusionReasons[gene] == ""
	}
	s.hasUniverseIndexes = slices.Equal(s.UniverseIndexes, s.sortedGenes)
	slices.SortStableFunc(s.sortedGenes, func(a, b int32) int { return cmp.Compare(s.UniverseIndexes[a], s.UniverseIndexes[b]) })
	return s, nil
}

// checkCommonGene returns ErrNoCommonGene unless a and b list a common gene. Excluded
// genes count: two disjoint subgraphs of one network still use the same kind of ID.
func (u *Universe) checkCommonGene(a, b *Source) error {
	if slices.ContainsFunc(a.UniverseIndexes, func(gene int32) bool { return len(b.getGenesInRange(gene, gene+1)) > 0 }) {
		return nil
	}
	getExampleID := func(s *Source) string { return u.GeneIDs[s.UniverseIndexes[len(s.UniverseIndexes)/2]] }
	return option.Errorf("%s and %s %w: their IDs look like %q and %q; join them with {IDMap}",
		a.Path, b.Path, ErrNoCommonGene, getExampleID(a), getExampleID(b))
}

// CountCommonGenes returns the number of genes that are measured in both of the sources a and b.
func (u *Universe) CountCommonGenes(a, b int) (geneCount int64) {
	for gene, isMeasured := range u.Sources[a].IsMeasured {
		if isMeasured && u.Sources[b].IsMeasured[gene] {
			geneCount++
		}
	}
	return geneCount
}

// ComputeExclusionReasons returns an exclusion reason for each gene that is measured in fewer than minSupport sources, and "" for any other.
func (u *Universe) ComputeExclusionReasons(minSupport int) []string {
	reasons := make([]string, len(u.GeneIDs))
	for gene := range reasons {
		support := 0
		for i := range u.Sources {
			if u.Sources[i].IsMeasured[gene] {
				support++
			}
		}
		if support < minSupport {
			reasons[gene] = "measured in too few of the networks"
		}
	}
	return reasons
}

// EstimateGeneCount returns the number of genes that have about edgeCount edges in all the sources together.
func (u *Universe) EstimateGeneCount(edgeCount int64) int {
	totalEdges := int64(1)
	for i := range u.Sources {
		totalEdges += u.Sources[i].Counts.Edges
	}
	return int(max(1, edgeCount*int64(len(u.GeneIDs))/totalEdges))
}

// MergeLabels returns the labels of the sources by the universe's IDs. Earlier sources take precedence.
func (u *Universe) MergeLabels() annotation.GeneLabels {
	var sources []annotation.GeneLabels
	for _, source := range u.Sources {
		renamed := annotation.GeneLabels{}
		for gene, id := range source.Genes {
			if label, found := source.Labels[id]; found {
				renamed.Add(u.GeneIDs[source.UniverseIndexes[gene]], label)
			}
		}
		sources = append(sources, renamed)
	}
	return annotation.MergeLabels(sources...)
}

var nonWordPattern = regexp.MustCompile(`[^\pL\pN]+`)

// NameColumns returns prefix followed by the name of each source, or by its number if two names would be the same.
func (u *Universe) NameColumns(prefix string) []string {
	columns := make([]string, len(u.Sources))
	for i := range u.Sources {
		columns[i] = prefix + nonWordPattern.ReplaceAllString(strings.TrimSuffix(u.Sources[i].Name(), ".net"), "_")
		if slices.ContainsFunc(columns[:i], func(earlier string) bool { return strings.EqualFold(earlier, columns[i]) }) {
			for i := range columns {
				columns[i] = fmt.Sprint(prefix, i+1)
			}
			break
		}
	}
	return columns
}

// Name returns the last element of the source's absolute path.
func (s *Source) Name() string {
	if absolute, err := filepath.Abs(s.Path); err == nil {
		return filepath.Base(absolute)
	}
	return filepath.Base(s.Path)
}

// getGenesInRange returns the source's indexes of the genes [start, end) of the universe, in the universe's order.
func (s *Source) getGenesInRange(start, end int32) []int32 {
	findPosition := func(commonIndex int32) int {
		position, _ := slices.BinarySearchFunc(s.sortedGenes, commonIndex, func(gene, target int32) int {
			return cmp.Compare(s.UniverseIndexes[gene], target)
		})
		return position
	}
	return s.sortedGenes[findPosition(start):findPosition(end)]
}
