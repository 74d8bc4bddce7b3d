package geneid

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Missing is the gene index of a name that matches no gene, or several.
const Missing int32 = -1

// ErrUnknown is wrapped by the error for a name, or an entire list, that resolves to no gene.
var ErrUnknown = errors.New("has no gene")

// maxListedGenes is the maximum number of gene IDs in one message.
const maxListedGenes = 10

// Resolver resolves names to indexes in one list of gene IDs. It is safe for concurrent use.
type Resolver struct {
	// IDs holds the ID of each gene, in ascending byte order. It must not be modified.
	IDs    []string
	source string
	// getIndex builds the index on first use, so that exact IDs cost only a binary search.
	getIndex func() *nameIndex
}

// New returns a resolver for geneIDs, which must be in ascending byte order.
// source names their matrix or network in messages.
//
// aliases holds further kinds of names in order of precedence, normally the
// symbols and then the synonyms. aliases[kind][gene] lists the names of geneIDs[gene].
func New(geneIDs []string, source string, aliases ...[][]string) *Resolver {
	return &Resolver{
		IDs:      geneIDs,
		source:   source,
		getIndex: sync.OnceValue(func() *nameIndex { return newNameIndex(geneIDs, aliases) }),
	}
}

// findCandidates returns the genes that name matches at the first step that has any.
func (m *Resolver) findCandidates(name string) ([]int32, matchKind) {
	if gene, found := slices.BinarySearch(m.IDs, name); found {
		return []int32{int32(gene)}, exactMatch
	}
	return m.getIndex().findCandidates(name)
}

// Find returns the index of the gene that name resolves to, or Missing and false.
func (m *Resolver) Find(name string) (gene int32, found bool) {
	if index, isID := slices.BinarySearch(m.IDs, name); isID {
		return int32(index), true
	}
	if candidates, _ := m.getIndex().findCandidates(name); len(candidates) == 1 {
		return candidates[0], true
	}
	return Missing, false
}

// Resolve returns the index of the gene that name resolves to. Its error
// wraps ErrUnknown, and lists the genes of an ambiguous name.
func (m *Resolver) Resolve(name string) (int32, error) {
	if gene, found := m.Find(name); found {
		return gene, nil
	}
	hint := m.formatHint(name)
	if candidates, _ := m.findCandidates(name); len(candidates) > 1 {
		hint = "that name is ambiguous: " + hint
	}
	return Missing, fmt.Errorf("%s %w %q; %s", m.source, ErrUnknown, name, hint)
}

// ResolveAll returns the gene index of each of names, or Missing. listName names
// their file in messages. message counts the unresolved names, and is empty if
// there are none. It is an error if no name resolves.
//
// Short symbols that differ only in case or suffix can be different genes, as
// dl and Dl, or Cav1.2 and Cav1, are. So where most of names match exactly, a
// symbol does not match by its suffix. Nor does it match by its case, if two
// of the names or two of the gene IDs differ only in case.
func (m *Resolver) ResolveAll(names []string, listName string) (genes []int32, message string, err error) {
	if len(names) == 0 {
		return nil, "", fmt.Errorf("%s lists no genes", listName)
	}
	genes = m.resolveList(names)
	var unresolved []string
	for i, gene := range genes {
		if gene == Missing {
			unresolved = append(unresolved, names[i])
		}
	}
	if len(unresolved) == 0 {
		return genes, "", nil
	}
	if len(unresolved) == len(names) {
		return nil, "", m.newNoMatchError(listName, names[len(names)/2])
	}
	example := unresolved[0]
	message = fmt.Sprintf("%d of the %d genes of %s are not in %s, such as %q",
		len(unresolved), len(names), listName, m.source, example)
	if m.Near(example) != nil {
		message += "; " + m.formatHint(example)
	}
	return genes, message, nil
}

// resolveList returns the gene index of each of names, by the rules of All.
func (m *Resolver) resolveList(names []string) []int32 {
	genes := make([]int32, len(names))
	kinds := make([]matchKind, len(names))
	exactCount := 0
	variantCount := 0
	for i, name := range names {
		var candidates []int32
		candidates, kinds[i] = m.findCandidates(name)
		if len(candidates) != 1 {
			genes[i] = Missing
			continue
		}
		genes[i] = candidates[0]
		if kinds[i] == exactMatch {
			exactCount++
		} else {
			variantCount++
		}
	}
	if variantCount == 0 || exactCount < variantCount {
		return genes
	}
	isCaseSensitive := hasCaseCollision(names) || hasCaseCollision(m.IDs)
	for i, name := range names {
		isRejected := kinds[i] == versionMatch || kinds[i] == caseMatch && isCaseSensitive
		if isRejected && !isAccession(name) {
			genes[i] = Missing
		}
	}
	return genes
}

// Near returns the IDs of the genes that name matches, or else of those that differ from it in a version suffix.
func (m *Resolver) Near(name string) (geneIDs []string) {
	candidates, _ := m.findCandidates(name)
	if candidates == nil {
		candidates = m.getIndex().unversioned[trimVersion(foldCase(name))]
	}
	for _, gene := range candidates {
		geneIDs = append(geneIDs, m.IDs[gene])
	}
	return geneIDs
}

// formatHint returns the genes that an unresolved name may refer to, or else an example ID.
func (m *Resolver) formatHint(name string) string {
	if len(m.IDs) == 0 {
		return "it has no genes at all"
	}
	similar := m.Near(name)
	if similar == nil {
		return fmt.Sprintf("its IDs look like %q", m.IDs[len(m.IDs)/2])
	}
	var quoted []string
	for _, id := range similar[:min(len(similar), maxListedGenes)] {
		quoted = append(quoted, strconv.Quote(id))
	}
	if omitted := len(similar) - len(quoted); omitted > 0 {
		quoted = append(quoted, fmt.Sprintf("one of %d others", omitted))
	}
	return "did you mean " + strings.Join(quoted, " or ") + "?"
}

// newNoMatchError returns the error for the list listName, in which no name resolves. example is one of its names.
func (m *Resolver) newNoMatchError(listName, example string) error {
	return fmt.Errorf("%s %w of %s, such as %q; %s", m.source, ErrUnknown, listName, example, m.formatHint(example))
}

// Distinct returns the gene indexes other than Missing, without duplicates and in ascending order.
func Distinct(genes []int32) []int32 {
	genes = slices.DeleteFunc(slices.Clone(genes), func(gene int32) bool { return gene == Missing })
	slices.Sort(genes)
	return slices.Compact(genes)
}
