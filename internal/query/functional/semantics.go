package functional

import (
	"cmp"
	"math"
	"slices"

	"github.com/corank/corank/internal/format/genefile"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/background"
	"github.com/corank/corank/internal/query/sorted"
	"github.com/corank/corank/query/geneset"
)

// Semantics measures the information content and the similarity of the terms
// of one namespace. It is safe for concurrent use.
//
// Terms without a common root, such as MapMan's bins or a GMT file's sets, are
// treated as the children of an implicit one.
type Semantics struct {
	*geneset.Sets

	annotatedGenes []int32
	// directTerms is indexed by gene, and information by term.
	directTerms [][]int32
	information []float64
	// termsByRank orders the terms by descending information, each before its ancestors.
	termsByRank []int32
	// lineageRanks holds, for each term, its own rank and those of its ancestors, in ascending order.
	lineageRanks [][]int32
}

// NewSemantics returns the semantics of one namespace of sets, which must not be
// filtered by size. An empty namespace selects BP, or the only namespace of sets.
func NewSemantics(sets *geneset.Sets, namespace string) (*Semantics, error) {
	if available := sets.Namespaces(); namespace == "" && len(available) == 1 {
		namespace = available[0]
	} else {
		namespace = cmp.Or(genefile.NormalizeNamespace(namespace), "BP")
	}
	selected, err := sets.In(namespace)
	if err != nil {
		return nil, option.Errorf("%w; choose another {Namespace}", err)
	}
	return indexTerms(selected), nil
}

// indexTerms returns the Semantics of all the terms of sets.
func indexTerms(sets *geneset.Sets) *Semantics {
	s := &Semantics{
		Sets:           sets,
		annotatedGenes: sets.Annotated(),
		directTerms:    ListDirectTerms(sets),
		information:    make([]float64, len(sets.Terms)),
		termsByRank:    make([]int32, len(sets.Terms)),
		lineageRanks:   make([][]int32, len(sets.Terms)),
	}
	for term := range sets.Terms {
		s.information[term] = math.Log(float64(len(s.annotatedGenes)) / float64(len(sets.Terms[term].Members)))
		s.termsByRank[term] = int32(term)
	}
	slices.SortStableFunc(s.termsByRank, func(a, b int32) int {
		x := &sets.Terms[a]
		y := &sets.Terms[b]
		return cmp.Or(cmp.Compare(len(x.Members), len(y.Members)), cmp.Compare(len(y.Ancestors), len(x.Ancestors)))
	})
	ranks := make([]int32, len(sets.Terms))
	for rank, term := range s.termsByRank {
		ranks[term] = int32(rank)
	}
	for term := range sets.Terms {
		ancestors := sets.Terms[term].Ancestors
		lineage := append(make([]int32, 0, 1+len(ancestors)), ranks[term])
		for _, ancestor := range ancestors {
			lineage = append(lineage, ranks[ancestor])
		}
		slices.Sort(lineage)
		s.lineageRanks[term] = lineage
	}
	return s
}

// restrictTo returns the semantics of s's terms without the excluded genes, which is s if they have no terms.
func (s *Semantics) restrictTo(genes background.Genes) (*Semantics, error) {
	sets, err := genes.RestrictSets(s.Sets)
	if err != nil {
		return nil, err
	}
	if sets == s.Sets {
		return s, nil
	}
	return indexTerms(sets), nil
}

// estimateBytes returns the approximate memory of s.
func (s *Semantics) estimateBytes() int64 {
	// An index is stored twice: by term and by gene, or by ancestor and by rank.
	const bytesPerIndex, bytesPerTerm, bytesPerGene = 8, 256, 48
	indexCount := 0
	for i := range s.Terms {
		indexCount += len(s.Terms[i].Members) + len(s.Terms[i].Direct) + len(s.Terms[i].Ancestors)
	}
	return bytesPerIndex*int64(indexCount) + bytesPerTerm*int64(len(s.Terms)) + bytesPerGene*int64(len(s.Genes))
}

// estimateMatcherBytes returns the maximum memory of a termMatcher whose query is a gene's direct terms.
func (s *Semantics) estimateMatcherBytes() int64 {
	maxTermCount := 0
	for _, terms := range s.directTerms {
		maxTermCount = max(maxTermCount, len(terms))
	}
	return 8 * int64(maxTermCount) * int64(len(s.Terms))
}

// IsRoot reports whether term has no parent and contains every annotated gene.
func (s *Semantics) IsRoot(term int32) bool {
	return s.information[term] == 0 && len(s.Terms[term].Parents) == 0
}

// Information returns the information content of term: -ln(n/N), where it has n of the N annotated genes.
func (s *Semantics) Information(term int32) float64 { return s.information[term] }

// Accretion returns the information that term adds to its parents, in bits (Clark and Radivojac
// 2013): -log2(n/m), where it has n of the m genes that are in all of its parents.
func (s *Semantics) Accretion(term int32) float64 {
	return math.Log2(float64(s.countCommonMembers(s.Terms[term].Parents)) / float64(len(s.Terms[term].Members)))
}

// countCommonMembers returns the number of annotated genes that have every one of terms.
func (s *Semantics) countCommonMembers(terms []int32) int {
	switch len(terms) {
	case 0:
		return len(s.annotatedGenes)
	case 1:
		return len(s.Terms[terms[0]].Members)
	}
	smallest := slices.MaxFunc(terms, func(a, b int32) int { return cmp.Compare(s.information[a], s.information[b]) })
	count := 0
	for _, gene := range s.Terms[smallest].Members {
		if !slices.ContainsFunc(terms, func(term int32) bool { return !s.hasTerm(gene, term) }) {
			count++
		}
	}
	return count
}

func (s *Semantics) hasTerm(gene, term int32) bool { return sorted.Contains(s.TermsOf(gene), term) }

// Resnik returns the greatest information content of a term that is at or above both terms a and b.
func (s *Semantics) Resnik(a, b int32) float64 {
	if rank, found := sorted.FindFirstCommon(s.lineageRanks[a], s.lineageRanks[b]); found {
		return s.information[s.termsByRank[rank]]
	}
	return 0
}

// Lin returns 2·Resnik(a, b) / (Information(a) + Information(b)), or 0 if Resnik(a, b) is 0.
func (s *Semantics) Lin(a, b int32) float64 { return s.convertToLin(a, b, s.Resnik(a, b)) }

// convertToLin returns Lin(a, b), given resnik = Resnik(a, b).
func (s *Semantics) convertToLin(a, b int32, resnik float64) float64 {
	if resnik == 0 {
		return 0
	}
	return 2 * resnik / (s.information[a] + s.information[b])
}

// Relevance returns Lin(a, b)·(1 - exp(-Resnik(a, b))), which discounts common ancestors (Schlicker et al. 2006).
func (s *Semantics) Relevance(a, b int32) float64 { return s.Lin(a, b) * -math.Expm1(-s.Resnik(a, b)) }

// GeneSimilarity returns the functional similarity of genes a and b, in [0, 1]: the mean,
// over the direct terms of both, of each term's greatest Lin similarity to a direct
// term of the other gene. It is NaN if either gene has no term.
func (s *Semantics) GeneSimilarity(a, b int32) float64 {
	termsA := s.directTerms[a]
	termsB := s.directTerms[b]
	if len(termsA) == 0 || len(termsB) == 0 {
		return math.NaN()
	}
	buffer := make([]float64, 2*len(termsA))
	columnMaxima := buffer[:len(termsA)]
	row := buffer[len(termsA):]
	return averageBestMatches(columnMaxima, termsB, func(termB int32) []float64 {
		for i, termA := range termsA {
			row[i] = s.Lin(termA, termB)
		}
		return row
	})
}

// termMatcher computes the functional similarity of one list of query terms
// to many other lists. It is not safe for concurrent use.
type termMatcher struct {
	*Semantics
	// similarities is a row-major matrix of Lin similarities, with a row for
	// each term and a column for each query term.
	similarities []float64
	columnMaxima []float64
}

// setQuery fills the similarity matrix for queryTerms, in one pass from the roots to the leaves.
func (m *termMatcher) setQuery(queryTerms []int32) {
	m.similarities = resizeAndClear(m.similarities, len(queryTerms)*len(m.Terms))
	m.columnMaxima = resizeAndClear(m.columnMaxima, len(queryTerms))
	// The matrix holds Resnik similarities until the last loop.
	for column, queryTerm := range queryTerms {
		for _, rank := range m.lineageRanks[queryTerm] {
			term := m.termsByRank[rank]
			m.getRow(term)[column] = m.information[term]
		}
	}
	for _, term := range slices.Backward(m.termsByRank) {
		for _, parent := range m.Terms[term].Parents {
			updateMaxima(m.getRow(term), m.getRow(parent))
		}
	}
	for term := range int32(len(m.Terms)) {
		row := m.getRow(term)
		for column, resnik := range row {
			row[column] = m.convertToLin(term, queryTerms[column], resnik)
		}
	}
}

func (m *termMatcher) getRow(term int32) []float64 {
	columnCount := len(m.columnMaxima)
	return m.similarities[int(term)*columnCount:][:columnCount]
}

// computeSimilarity returns the functional similarity of terms to the query terms.
func (m *termMatcher) computeSimilarity(terms []int32) float64 {
	return averageBestMatches(m.columnMaxima, terms, m.getRow)
}

// averageBestMatches returns the mean of the row maxima and the column maxima of the non-negative
// matrix whose rows are getRow(term) for each of rowTerms. columnMaxima is a buffer as long as a row.
func averageBestMatches(columnMaxima []float64, rowTerms []int32, getRow func(term int32) []float64) float64 {
	clear(columnMaxima)
	sum := 0.0
	for _, term := range rowTerms {
		sum += updateMaxima(columnMaxima, getRow(term))
	}
	for _, similarity := range columnMaxima {
		sum += similarity
	}
	return sum / float64(len(columnMaxima)+len(rowTerms))
}

// updateMaxima sets maxima[i] to max(maxima[i], values[i]), and returns the maximum of the non-negative values.
func updateMaxima(maxima, values []float64) (maxValue float64) {
	for i, value := range values {
		maxima[i] = max(maxima[i], value)
		maxValue = max(maxValue, value)
	}
	return maxValue
}

// resizeAndClear returns length zero elements, reusing the capacity of buffer.
func resizeAndClear[T any](buffer []T, length int) []T {
	buffer = slices.Grow(buffer[:0], length)[:length]
	clear(buffer)
	return buffer
}

// ListDirectTerms returns, for each gene, the terms that it is annotated to directly.
func ListDirectTerms(s *geneset.Sets) [][]int32 {
	return sorted.Transpose(len(s.Terms), len(s.Genes), func(term int) []int32 { return s.Terms[term].Direct })
}
