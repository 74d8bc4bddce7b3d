package browse

import (
	"cmp"
	"slices"
	"strings"

	"github.com/corank/corank/internal/format/genefile"
	"github.com/corank/corank/query/geneset"
)

// Match is a gene or cluster that a search found.
type Match struct {
	Kind   Kind   `json:"kind"`
	ID     string `json:"id"`
	Title  string `json:"title"`
	Detail string `json:"detail"`
}

// Matches are the best results of a search, and the number of all.
type Matches struct {
	Best  []Match `json:"best"`
	Total int     `json:"total"`
}

// Match qualities, best first.
const (
	// resolvedMatch is the gene that the text means in every command.
	resolvedMatch = iota
	exactMatch
	exactAliasMatch
	prefixMatch
	prefixAliasMatch
	substringMatch
	noMatch
)

// searchKeys holds the lower-case texts of one gene, each between two keyDelimiters.
type searchKeys struct {
	// names has its ID and symbols, and aliases its other labels and the parts of any that are lists.
	names, aliases string
}

const keyDelimiter = "\x00"

// buildSearchKeys returns the keys of each gene.
func (n *labelIndex) buildSearchKeys() []searchKeys {
	joinKeys := func(texts []string, separators string) string {
		keys := slices.Clone(texts)
		for _, text := range texts {
			for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
				if part != text {
					keys = append(keys, strings.TrimSpace(part))
				}
			}
		}
		return keyDelimiter + strings.ToLower(strings.Join(keys, keyDelimiter)) + keyDelimiter
	}
	keys := make([]searchKeys, len(n.geneIDs))
	for gene, id := range n.geneIDs {
		var aliases []string
		for _, fact := range n.getAttributes(int32(gene)) {
			aliases = append(aliases, strings.ReplaceAll(fact.Value, genefile.LabelSeparator, "|"))
		}
		symbols := strings.Split(n.getSymbols(int32(gene)), genefile.LabelSeparator)
		keys[gene] = searchKeys{joinKeys(append(symbols, id), ";,|/ "), joinKeys(aliases, ";,|")}
	}
	return keys
}

// classifyMatch returns the quality with which k matches searchText, which is in lower case.
func (k searchKeys) classifyMatch(searchText string) int {
	if !strings.Contains(k.names, searchText) && !strings.Contains(k.aliases, searchText) {
		return noMatch
	}
	prefix := keyDelimiter + searchText
	switch {
	case strings.Contains(k.names, prefix+keyDelimiter):
		return exactMatch
	case strings.Contains(k.aliases, prefix+keyDelimiter):
		return exactAliasMatch
	case strings.Contains(k.names, prefix):
		return prefixMatch
	case strings.Contains(k.aliases, prefix):
		return prefixAliasMatch
	}
	return substringMatch
}

// PrepareSearch builds the indexes of names, for which the first search or list of guides would otherwise wait.
// It reads no file, so it may outlive the network's view.
func (b *Browser) PrepareSearch() {
	b.resolver.Find(keyDelimiter) // A name that is no gene's ID is looked up among the labels.
	b.getSearchKeys()
}

// Search finds genes by their IDs and labels, and clusters by their names and enriched terms, in any letter case.
func (b *Browser) Search(text string) (matches Matches) {
	const maxMatches = 20
	searchText := strings.ToLower(strings.TrimSpace(text))
	if searchText == "" {
		return matches
	}
	var matchesByQuality [noMatch][]Match
	add := func(quality int, match func() Match) {
		if quality == noMatch {
			return
		}
		matches.Total++
		if len(matchesByQuality[quality]) < maxMatches {
			matchesByQuality[quality] = append(matchesByQuality[quality], match())
		}
	}
	for _, found := range b.searchClusters(searchText) {
		add(found.quality, func() Match { return found.Match })
	}
	resolved, _ := b.resolver.Find(strings.TrimSpace(text))
	for gene, keys := range b.getSearchKeys() {
		quality := keys.classifyMatch(searchText)
		if int32(gene) == resolved {
			quality = resolvedMatch
		}
		add(quality, func() Match {
			row := b.newGeneRow(int32(gene))
			match := Match{Gene, row.ID, formatGeneTitle(row), row.Description}
			if quality <= exactAliasMatch && !strings.Contains(strings.ToLower(match.Title), searchText) {
				match.Detail = strings.Join(omitEmpty("also called "+strings.TrimSpace(text), match.Detail), "; ")
			}
			return match
		})
	}
	matches.Best = truncate(slices.Concat(matchesByQuality[:]...), maxMatches)
	return matches
}

type clusterMatch struct {
	Match
	quality int
	score   float64
}

// searchClusters returns the clusters whose name or enriched terms match searchText, the most
// significant first.
func (b *Browser) searchClusters(searchText string) (found []clusterMatch) {
	for _, label := range b.clusters.labelsBySize {
		row := b.newClusterRow(label)
		hits := b.terms.getClusterHits(label)
		match := clusterMatch{
			Match:   Match{Cluster, row.ID, formatClusterTitle(row), formatCount(row.Genes, "gene")},
			quality: exactMatch,
		}
		if !strings.EqualFold(row.ID, strings.TrimPrefix(searchText, "cluster ")) {
			i := slices.IndexFunc(hits, func(hit geneset.Hit) bool {
				term := b.terms.getHitTerm(hit)
				return strings.EqualFold(term.ID, searchText) || strings.Contains(strings.ToLower(getTermName(term)), searchText)
			})
			if i < 0 {
				continue
			}
			match.quality = substringMatch
			match.score = hits[i].Score()
			match.Detail += ", rich in " + getTermName(b.terms.getHitTerm(hits[i]))
		}
		found = append(found, match)
	}
	slices.SortStableFunc(found, func(x, y clusterMatch) int { return cmp.Compare(y.score, x.score) })
	return found
}
