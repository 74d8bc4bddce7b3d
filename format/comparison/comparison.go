// Package comparison reads the output of corank compare, a directory whose tables docs/compare.md describes.
package comparison

import (
	"context"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/comparisondir"
)

// Is reports whether directory has the manifest of a comparison, finished or not.
func Is(directory string) bool { return comparisondir.Is(directory) }

// Read returns the rows of one table of the finished comparison in directory. name is "winners",
// "networks", "metrics", "pathways", "cooccurrence", "intersections", "anova" or "settings".
func Read(ctx context.Context, directory, name string) ([]table.Record, error) {
	return comparisondir.Read(ctx, directory, comparisondir.Table(name))
}
