// Package overrep tests lists of genes for over-represented terms, by Fisher's
// one-sided exact test with the Benjamini-Hochberg correction.
package overrep

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query/geneset"
)

// BytesPerTerm bounds the memory of a Tester, for each term of its sets.
const BytesPerTerm = 48 + 2*16

// Tester tests one list after another: call Count, then FindHits. It is not safe for concurrent use.
type Tester struct {
	sets           *geneset.Sets
	backgroundSize int64
	fdr            float64

	// memberCounts holds, for each term, its members in the current list.
	memberCounts []int32
	// countedTerms are the terms with a non-zero member count.
	countedTerms []int32
	candidates   []geneset.Hit
	logValues    []float64
	// cachedTails is a direct-mapped cache of p-values.
	cachedTails []cachedTail
}

// cachedTail holds the logarithm of a p-value, and its three counts packed into a non-zero key.
type cachedTail struct {
	key  uint64
	logP float64
}

// CheckOptions validates the FDR and Limit options of a test. Zero selects the default of each.
func CheckOptions(fdr float64, limit int) error {
	if !(fdr >= 0 && fdr <= 1) {
		return option.Errorf("{FDR} must be in (0, 1], got %v", fdr)
	}
	if limit < 0 {
		return option.Errorf("{Limit} must not be negative, got %d", limit)
	}
	return nil
}

// NewTesters returns a Tester for each of workerCount workers. The background has
// backgroundSize genes, and must include every member of sets and of the tested lists.
// An fdr of 0 selects stats.DefaultFDR, and 1 makes every term of a listed gene a hit.
func NewTesters(workerCount int, sets *geneset.Sets, backgroundSize int, fdr float64) []Tester {
	return slices.Repeat([]Tester{{sets: sets, backgroundSize: int64(backgroundSize), fdr: cmp.Or(fdr, stats.DefaultFDR)}}, workerCount)
}

// Count counts the terms of genes, which must be distinct, except those marked in isUntested, which
// may be nil. It returns the number of genes with any term, and the number of terms counted.
func (t *Tester) Count(genes []int32, isUntested []bool) (annotatedCount, termCount int) {
	if t.memberCounts == nil {
		t.memberCounts = make([]int32, len(t.sets.Terms))
		t.cachedTails = make([]cachedTail, 2*len(t.sets.Terms))
	}
	for _, term := range t.countedTerms {
		t.memberCounts[term] = 0
	}
	t.countedTerms = t.countedTerms[:0]
	for _, gene := range genes {
		terms := t.sets.TermsOf(gene)
		annotatedCount += min(1, len(terms))
		for _, term := range terms {
			if t.memberCounts[term] == 0 {
				if isUntested != nil && isUntested[term] {
					continue
				}
				t.countedTerms = append(t.countedTerms, term)
			}
			t.memberCounts[term]++
		}
	}
	return annotatedCount, len(t.countedTerms)
}

// FindHits returns the significant terms of the last Count by ascending p-value, or nil. The list
// is a draw of listSize genes, and the correction is for testCount tests. A positive limit caps the hits.
func (t *Tester) FindHits(listSize, testCount, limit int) []geneset.Hit {
	t.candidates = t.candidates[:0]
	t.logValues = t.logValues[:0]
	// The p-value of rank r contributes p·testCount/r to the q-values, and r is at most the number of counted
	// terms. One that contributes at least the FDR cannot change a q-value below it, so it only counts as a test.
	maxLogP := math.Log(t.fdr * float64(len(t.countedTerms)) / float64(testCount))
	reportsAll := t.fdr == 1
	for _, term := range t.countedTerms {
		count := int64(t.memberCounts[term])
		termSize := int64(len(t.sets.Terms[term].Members))
		if t.fdr <= 0.5 && count*t.backgroundSize <= termSize*int64(listSize) {
			continue // At or below the mean, p is at least 1/2.
		}
		logP := t.computeLogP(count, termSize, int64(listSize))
		if logP < maxLogP || reportsAll {
			t.candidates = append(t.candidates, geneset.Hit{Term: term, GeneCount: int32(count), LogP: logP})
			t.logValues = append(t.logValues, logP)
		}
	}
	stats.LogBenjaminiHochberg(t.logValues, testCount-len(t.logValues))
	hits := t.candidates[:0]
	for i, hit := range t.candidates {
		hit.LogQ = t.logValues[i]
		if reportsAll || stats.IsSignificant(math.Exp(hit.LogQ), t.fdr) {
			hits = append(hits, hit)
		}
	}
	slices.SortFunc(hits, func(a, b geneset.Hit) int { return cmp.Or(cmp.Compare(a.LogP, b.LogP), cmp.Compare(a.Term, b.Term)) })
	if limit > 0 {
		hits = hits[:min(limit, len(hits))]
	}
	return append([]geneset.Hit(nil), hits...)
}

// computeLogP returns the logarithm of the probability of at least count > 0 members of a term in a list.
// Many terms and lists have the same sizes, so it caches the results.
func (t *Tester) computeLogP(count, termSize, listSize int64) float64 {
	const listBits, termBits = 18, 28
	if listSize >= 1<<listBits || termSize >= 1<<termBits {
		return stats.LogHypergeometricTail(count, t.backgroundSize, termSize, listSize)
	}
	const fibonacciMultiplier = 0x9e3779b97f4a7c15
	key := uint64(termSize)<<(2*listBits) | uint64(listSize)<<listBits | uint64(count)
	index, _ := bits.Mul64(key*fibonacciMultiplier, uint64(len(t.cachedTails)))
	entry := &t.cachedTails[index]
	if entry.key != key {
		*entry = cachedTail{key, stats.LogHypergeometricTail(count, t.backgroundSize, termSize, listSize)}
	}
	return entry.logP
}

// Row is a hit in a table of several lists.
type Row struct {
	geneset.Hit
	// List identifies the hit's list to the caller, and ListSize is its number of tested genes.
	List, ListSize int
}

// BuildColumns returns the columns that all tables of hits share. listSizeColumn names that of Row.ListSize.
func BuildColumns(sets *geneset.Sets, rows []Row, listSizeColumn string) table.Batch {
	return tabulate.BatchOf(rows,
		tabulate.Text("term", func(r Row) string { return sets.Terms[r.Term].ID }),
		tabulate.Text("name", func(r Row) string { return sets.Terms[r.Term].Name }),
		tabulate.Text("namespace", func(r Row) string { return sets.Terms[r.Term].Namespace }),
		tabulate.Count("hits", func(r Row) int32 { return r.GeneCount }),
		tabulate.Count(listSizeColumn, func(r Row) int { return r.ListSize }),
		tabulate.Count("term_size", func(r Row) int { return len(sets.Terms[r.Term].Members) }),
		tabulate.Number("p", func(r Row) float64 { return math.Exp(r.LogP) }),
		tabulate.Number("q", func(r Row) float64 { return math.Exp(r.LogQ) }),
	)
}
