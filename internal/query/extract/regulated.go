package extract

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/corank/corank/internal/format/genefile"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/sorted"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query/geneid"
)

// regulatedGenes is the genes that one regulator may control, as in NetMiner (Yu et al. 2018).
type regulatedGenes struct {
	// genes is a subset of universe, the genes that could have been selected. Both hold ascending indexes.
	genes, universe []int32
}

const maxMotifLength = 64

// motifMasks holds the shift-and masks of a motif, by strand (forward, reverse) and by
// set of bases. Bit i is set if position i of the motif admits every base of the set.
type motifMasks [2][16]uint64

// parseMotif parses IUPAC letters such as WTTSSCSS.
func parseMotif(motif string) (*motifMasks, error) {
	if len(motif) == 0 || len(motif) > maxMotifLength {
		return nil, option.Errorf("{Motif} must have 1 to %d letters; got %d", maxMotifLength, len(motif))
	}
	var masks motifMasks
	for position := range len(motif) {
		admitted := genefile.ParseBases(motif[position])
		if admitted == 0 {
			return nil, option.Errorf("letter %d of {Motif %q} is not one of IUPAC's ACGTRYSWKMBDHVN", position+1, motif)
		}
		for bases := range genefile.Bases(16) {
			if bases&^admitted == 0 {
				masks[0][bases] |= 1 << position
				masks[1][bases.Complement()] |= 1 << (len(motif) - 1 - position)
			}
		}
	}
	return &masks, nil
}

// selectByMotif selects the genes whose sequence in e.Promoters contains e.Motif. An ambiguous
// letter of a sequence matches only if all its bases do. The universe is the genes with a sequence.
func (e *subgraphExtractor) selectByMotif(ctx context.Context) (*regulatedGenes, error) {
	masks, err := parseMotif(e.Motif)
	if err != nil {
		return nil, err
	}
	var geneIDs []string
	var hasMotif []bool
	// Bit i is set if the first i+1 letters of the motif match up to the current base.
	var forward, reverse uint64
	startRecord := func(id string) {
		geneIDs = append(geneIDs, id)
		hasMotif = append(hasMotif, false)
		forward, reverse = 0, 0
	}
	err = genefile.ReadFASTA(ctx, e.Promoters, startRecord, func(sequence []genefile.Bases) {
		var matchedPrefixes uint64
		for _, bases := range sequence {
			forward = (forward<<1 | 1) & masks[0][bases]
			reverse = (reverse<<1 | 1) & masks[1][bases]
			matchedPrefixes |= forward | reverse
		}
		if matchedPrefixes>>(len(e.Motif)-1) != 0 {
			hasMotif[len(hasMotif)-1] = true
		}
	})
	if err != nil {
		return nil, err
	}
	universe, message, err := e.source.IDs().ResolveAll(geneIDs, e.Promoters)
	if err != nil {
		return nil, err
	}
	e.Info(message)
	var selected []int32
	for record, gene := range universe {
		if hasMotif[record] {
			selected = append(selected, gene)
		}
	}
	return e.newRegulatedGenes(selected, universe, fmt.Sprintf("has the motif %s in %s", e.Motif, e.Promoters))
}

// selectTargets selects the targets of e.Regulators in the table e.Targets. The universe is all the
// network's genes.
func (e *subgraphExtractor) selectTargets(ctx context.Context) (*regulatedGenes, error) {
	isGene := func(id string) bool {
		_, found := e.source.IDs().Find(id)
		return found
	}
	list, err := genefile.ReadList(ctx, e.Targets, genefile.ListOptions{Kind: "targets", IsGene: isGene})
	if err != nil {
		return nil, err
	}
	targetsByRegulator := map[string][]string{}
	for _, row := range list.Rows {
		regulator := strings.ToLower(row.Value)
		targetsByRegulator[regulator] = append(targetsByRegulator[regulator], row.ID)
	}
	regulators := e.Regulators
	if regulators == nil {
		regulators = slices.Collect(maps.Keys(targetsByRegulator))
	}
	var targetIDs []string
	for _, regulator := range regulators {
		targets := targetsByRegulator[strings.ToLower(regulator)]
		if targets == nil {
			return nil, fmt.Errorf("%s has no regulator %q; its first is %q", list.Name, regulator, list.Rows[0].Value)
		}
		targetIDs = append(targetIDs, targets...)
	}
	slices.Sort(targetIDs)
	selected, message, err := e.source.IDs().ResolveAll(slices.Compact(targetIDs), list.Name)
	if err != nil {
		return nil, err
	}
	e.Info(message)
	return e.newRegulatedGenes(selected, sorted.ListAllGenes(len(e.source.Genes)), "is a target in "+list.Name)
}

// newRegulatedGenes removes the excluded genes from selected and universe. If no selected
// gene remains, it returns an error that ends with criterion.
func (e *subgraphExtractor) newRegulatedGenes(selected, universe []int32, criterion string) (*regulatedGenes, error) {
	exclusionReasons, err := e.source.ExclusionReasons()
	if err != nil {
		return nil, err
	}
	isExcluded := func(gene int32) bool { return exclusionReasons[gene] != "" }
	regulated := &regulatedGenes{
		genes:    slices.DeleteFunc(geneid.Distinct(selected), isExcluded),
		universe: slices.DeleteFunc(geneid.Distinct(universe), isExcluded),
	}
	if len(regulated.genes) == 0 {
		return nil, fmt.Errorf("no gene of %s %s", e.source.Path, criterion)
	}
	return regulated, nil
}

// setEnrichment is the overlap of a gene set with the regulated genes.
type setEnrichment struct {
	// setSize is the number of the set's genes in the universe, and hits lists the regulated ones.
	setSize int
	hits    []int32
	// fold is (hits / regulated genes) / (setSize / universe), and pValue is from the one-sided Fisher test.
	fold, pValue float64
}

func (r *regulatedGenes) testEnrichment(set []int32) (result setEnrichment) {
	for _, gene := range geneid.Distinct(set) {
		if _, found := slices.BinarySearch(r.universe, gene); found {
			result.setSize++
		}
		if _, found := slices.BinarySearch(r.genes, gene); found {
			result.hits = append(result.hits, gene)
		}
	}
	result.fold = float64(len(result.hits)) * float64(len(r.universe)) / (float64(len(r.genes)) * float64(result.setSize))
	result.pValue = stats.HypergeometricTail(int64(len(result.hits)), int64(len(r.universe)), int64(result.setSize), int64(len(r.genes)))
	return result
}
