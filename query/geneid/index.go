package geneid

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// matchKind is the step at which a name matches.
type matchKind uint8

const (
	exactMatch   matchKind = iota // an ID, symbol or synonym
	caseMatch                     // one of those, in another letter case
	versionMatch                  // an ID, with another version suffix
)

// geneMap maps a key to the indexes of the genes that have it, in ascending order.
type geneMap map[string][]int32

// add appends gene to the list of key. Calls must be in ascending order of gene.
func (m geneMap) add(key string, gene int32) {
	genes := m[key]
	if key != "" && (genes == nil || genes[len(genes)-1] != gene) {
		m[key] = append(genes, gene)
	}
}

// nameIndex holds every key of the genes other than their exact IDs.
type nameIndex struct {
	// aliases has one map for each kind of alias.
	aliases []geneMap
	// folded has the case-folded IDs, followed by each kind of alias.
	folded []geneMap
	// unversioned has the case-folded IDs that end in a version suffix, without it.
	unversioned geneMap
}

func newNameIndex(geneIDs []string, aliases [][][]string) *nameIndex {
	foldedIDs := make(geneMap, len(geneIDs))
	index := &nameIndex{folded: []geneMap{foldedIDs}, unversioned: geneMap{}}
	for gene, id := range geneIDs {
		key := foldCase(id)
		foldedIDs.add(key, int32(gene))
		if stem := trimVersion(key); stem != key {
			index.unversioned.add(stem, int32(gene))
		}
	}
	for _, namesOfGene := range aliases {
		exact := geneMap{}
		folded := geneMap{}
		for gene, names := range namesOfGene {
			for _, name := range names {
				exact.add(name, int32(gene))
				folded.add(foldCase(name), int32(gene))
			}
		}
		index.aliases = append(index.aliases, exact)
		index.folded = append(index.folded, folded)
	}
	return index
}

// versionedAccessionPattern matches the Ensembl and RefSeq IDs, in which a
// suffix is a version. In other IDs it distinguishes isoforms, or genes.
var versionedAccessionPattern = regexp.MustCompile(`^(ENS[A-Z]*|[NX][MRP]_)\d+$`)

// findCandidates returns the genes that name, which is not a gene ID, matches at the first step that has any.
func (x *nameIndex) findCandidates(name string) ([]int32, matchKind) {
	for _, aliases := range x.aliases {
		if genes := aliases[name]; genes != nil {
			return genes, exactMatch
		}
	}
	key := foldCase(name)
	for _, folded := range x.folded {
		if genes := folded[key]; genes != nil {
			return genes, caseMatch
		}
	}
	stem := trimVersion(key)
	if stem == key {
		return x.unversioned[key], versionMatch
	}
	if genes := x.folded[0][stem]; genes != nil {
		return genes, versionMatch
	}
	if genes := x.unversioned[stem]; genes != nil && versionedAccessionPattern.MatchString(stem) {
		return genes, versionMatch
	}
	return nil, versionMatch
}

// foldCase returns name in upper case and without white space.
func foldCase(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToUpper(r)
	}, name)
}

// trimVersion returns name without a suffix of a period and digits.
func trimVersion(name string) string {
	stem, version, found := strings.CutLast(name, ".")
	if !found || stem == "" || version == "" || strings.Trim(version, "0123456789") != "" {
		return name
	}
	return stem
}

// accessionPattern matches the serial number of a systematic ID, such as AT5G13930 or YAL019W.
var accessionPattern = regexp.MustCompile(`\d{3}`)

// isAccession reports whether name is a systematic ID, whose letter case is never significant.
func isAccession(name string) bool { return accessionPattern.MatchString(name) }

// hasCaseCollision reports whether two of the names that are not accessions differ only in letter case.
func hasCaseCollision(names []string) bool {
	spellings := map[string]string{}
	return slices.ContainsFunc(names, func(name string) bool {
		if isAccession(name) {
			return false
		}
		key := strings.ToUpper(name)
		previous, found := spellings[key]
		spellings[key] = name
		return found && previous != name
	})
}
