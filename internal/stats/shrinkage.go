package stats

import "errors"

// ErrTotalShrinkage reports that the estimated shrinkage λ of a correlation matrix is 1,
// which makes every partial correlation 0.
var ErrTotalShrinkage = errors.New(
	"its correlations are no stronger than noise, so the estimated shrinkage is 1 and every partial correlation 0")
