package preprocess

import (
	"context"

	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/resource"
)

// Options holds the resource limits and the listener of a normalisation.
type Options struct {
	// resource fills in the defaults of Limits. Other functions use it as given, and
	// its Memory then excludes that of the matrix.
	resource.Limits
	event.Listener
	// PreservesTies makes the automatic steps divide UMI counts by depth instead of taking Poisson
	// residuals, so that a gene's zeros stay equal. A measure that ranks values requires that.
	PreservesTies bool
}

// Apply prepares m for correlation, in place. It runs r.Steps and, unless those
// include None, the automatic steps that raw counts require: it excludes failed
// libraries and undetected genes, corrects depth, and takes logarithms before a
// batch correction. It appends every step that ran to m.Steps, so those steps
// followed by None reproduce the values.
//
// An excluded gene gets its reason in m.ExclusionReasons, and an excluded sample
// moves to m.Dropped. A sparse matrix stays sparse if every step allows that.
// After an error the values are undefined.
func (r Recipe) Apply(ctx context.Context, m *workmatrix.Matrix, options Options) error {
	return newJob(ctx, m, r, options).runRecipe(forCorrelation)
}

// Scale is what DetectScale concludes about the values of a matrix.
type Scale struct {
	// IsLinear is set for non-negative expression levels, as opposed to logarithms.
	IsLinear bool
	// IsCounts is set for read or UMI counts that no step has corrected for depth.
	IsCounts bool
}

// DetectScale classifies m by its recorded steps, its declared unit and its values. It does not change m.
func DetectScale(ctx context.Context, m *workmatrix.Matrix, options Options) (Scale, error) {
	j := newJob(ctx, m, Recipe{}, options)
	j.beginStep("inspection")
	scale, err := j.detectScale()
	return Scale{IsLinear: scale == linearScale || scale == countScale, IsCounts: scale == countScale}, err
}
