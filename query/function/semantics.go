package function

import (
	"github.com/corank/corank/internal/query/functional"
	"github.com/corank/corank/query/geneset"
)

// Semantics measures the information content and the similarity of the terms of one namespace.
// A term is an index into Terms. It is safe for concurrent use.
//
// Terms without a common root, such as MapMan's bins or a GMT file's sets, are
// treated as the children of an implicit one.
type Semantics struct {
	*geneset.Sets
	index *functional.Semantics
}

// NewSemantics returns the semantics of one namespace of sets, which must not be
// filtered by size. An empty namespace selects BP, or the only namespace of sets.
func NewSemantics(sets *geneset.Sets, namespace string) (*Semantics, error) {
	index, err := functional.NewSemantics(sets, namespace)
	if err != nil {
		return nil, err
	}
	return &Semantics{index.Sets, index}, nil
}

// Information returns the information content of term: -ln(n/N), where it has n of the N annotated genes.
func (s *Semantics) Information(term int32) float64 { return s.index.Information(term) }

// Resnik returns the greatest information content of a term that is at or above both terms a and b.
func (s *Semantics) Resnik(a, b int32) float64 { return s.index.Resnik(a, b) }

// Lin returns 2·Resnik(a, b) / (Information(a) + Information(b)), or 0 if Resnik(a, b) is 0.
func (s *Semantics) Lin(a, b int32) float64 { return s.index.Lin(a, b) }

// Relevance returns Lin(a, b)·(1 - exp(-Resnik(a, b))), which discounts common ancestors (Schlicker et al. 2006).
func (s *Semantics) Relevance(a, b int32) float64 { return s.index.Relevance(a, b) }

// GeneSimilarity returns the functional similarity of genes a and b, in [0, 1]: the mean,
// over the direct terms of both, of each term's greatest Lin similarity to a direct
// term of the other gene. It is NaN if either gene has no term.
func (s *Semantics) GeneSimilarity(a, b int32) float64 { return s.index.GeneSimilarity(a, b) }
