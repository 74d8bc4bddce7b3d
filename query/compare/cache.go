package compare

import (
	"context"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/format/workmatrix"
)

// cachedMatrix caches a matrix, so that many builds share one read or one normalisation. The caller must close it.
type cachedMatrix struct {
	// GeneIDs is in ascending byte order.
	GeneIDs []string
	// Header holds the sample names and the normalisation steps so far.
	Header matrix.Header
	Scale  preprocess.Scale
	// Digest covers the names and values, and does not depend on row order.
	Digest string
	// ResidentBytes is the memory that the values occupy until Close.
	ResidentBytes int64

	matrix       *workmatrix.Matrix
	missingCount int64
}

// cacheMatrix reads and closes reader. The values stay in memory if they take at most
// maxResidentBytes, and otherwise go to a scratch file.
func cacheMatrix(
	ctx context.Context, reader *matrix.Reader, maxResidentBytes int64, limits engine.Limits,
) (*cachedMatrix, error) {
	defer reader.Close()
	limits = limits.WithDefaults("")
	m, err := workmatrix.Load(ctx, reader, maxResidentBytes, limits.TempDir)
	if err != nil {
		return nil, err
	}
	// Each worker holds a row, and four saturate a disk.
	limits.Threads = min(limits.Threads, 4)
	var scale preprocess.Scale
	summary, err := workmatrix.Summarize(ctx, m, limits.Threads)
	if err == nil {
		scale, err = preprocess.DetectScale(ctx, m, preprocess.Options{Limits: limits})
	}
	if err != nil {
		m.Close()
		return nil, err
	}
	return &cachedMatrix{
		GeneIDs:       m.Genes,
		Header:        m.Header,
		Scale:         scale,
		Digest:        summary.Digest,
		ResidentBytes: m.ResidentBytes(),
		matrix:        m,
		missingCount:  summary.MissingCount,
	}, nil
}

// Close frees the values. The fields remain valid.
func (c *cachedMatrix) Close() { c.matrix.Close() }

// openReader returns a reader of the values.
func (c *cachedMatrix) openReader(threadCount int) (*matrix.Reader, error) {
	reader, err := c.matrix.Reader(threadCount)
	if err == nil {
		reader.Path = c.matrix.Name
	}
	return reader, err
}

// normalize applies options.Normalize to all genes, as a build would. The result holds those of
// the sorted geneIDs that normalisation retains. maxResidentBytes is as for cacheMatrix.
func (c *cachedMatrix) normalize(
	ctx context.Context, options engine.Options, geneIDs []string, maxResidentBytes int64,
) (*cachedMatrix, error) {
	reader, err := c.openReader(options.Threads)
	if err != nil {
		return nil, err
	}
	normalized, err := engine.Prepare(ctx, reader, geneIDs, options)
	if err != nil {
		return nil, err
	}
	return cacheMatrix(ctx, normalized, maxResidentBytes, options.Limits)
}

// checkOptions returns an error unless options.Measure accepts the matrix.
func (c *cachedMatrix) checkOptions(options engine.Options) error {
	return options.CheckMatrix(c.matrix.Name, len(c.matrix.Samples), c.missingCount)
}

// buildNetwork is engine.BuildFrom for the cached values. It ignores options.Normalize.
func (c *cachedMatrix) buildNetwork(ctx context.Context, outputPath string, options engine.Options) (*network.Manifest, error) {
	reader, err := c.openReader(options.Threads)
	if err != nil {
		return nil, err
	}
	options.Normalize = normalize.Recipe{Steps: []string{normalize.None}}
	return engine.BuildFrom(ctx, reader, outputPath, options)
}
