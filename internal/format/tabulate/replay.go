package tabulate

import (
	"context"

	"github.com/corank/corank/internal/format/tablefile"
)

// WithReplay is tablefile.WithReplay, for the layers that may not import a file format.
func WithReplay(ctx context.Context, paths []string, tempDir string) (_ context.Context, release func()) {
	return tablefile.WithReplay(ctx, paths, tempDir)
}
