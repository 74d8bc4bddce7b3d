package functional

import (
	"github.com/corank/corank/internal/query/sorted"
	"github.com/corank/corank/query/geneset"
)

// HaveCommonTerm reports whether genes a and b have a term in common.
func HaveCommonTerm(s *geneset.Sets, a, b int32) bool {
	_, found := sorted.FindFirstCommon(s.TermsOf(a), s.TermsOf(b))
	return found
}
