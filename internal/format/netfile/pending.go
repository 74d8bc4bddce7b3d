package netfile

import (
	"context"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/scratch"
)

// minWriterMemory is the memory, in bytes, of the process with one reader and one writer of row
// groups.
const minWriterMemory = 128 << 20

// Writer is a network under construction within a memory limit. Add its edges to Edges, and call
// Finish. Always call Discard.
type Writer struct {
	// Limits holds the limits, with their defaults set. Edges accepts Budget.Threads workers.
	Limits resource.Limits
	Edges  *Collector
	// Pool is also available for the caller's own per-edge data.
	Pool *scratch.Pool

	output *disk.Output
}

// NewPool returns a pool with the part of limits.Memory that a job may use for per-edge data.
func NewPool(ctx context.Context, limits resource.Limits) (*scratch.Pool, error) {
	if limits.Memory < minWriterMemory {
		return nil, &resource.MemoryError{Limit: limits.Memory, Required: minWriterMemory}
	}
	return scratch.NewPool(ctx, limits.TempDir, (limits.Memory-minWriterMemory)/2, maxBins), nil
}

// NewWriter stages a network at target, whose edges have extra added columns.
func NewWriter(ctx context.Context, target disk.Target, limits resource.Limits, extra int) (*Writer, error) {
	limits = limits.WithDefaults(disk.GetParentDirectory(target.Path))
	pool, err := NewPool(ctx, limits)
	if err != nil {
		return nil, err
	}
	output, err := Stage(ctx, target)
	if err != nil {
		return nil, err
	}
	return &Writer{limits, NewCollector(pool, limits.Threads, extra), pool, output}, nil
}

// Finish writes the network and commits it. genes and exclusionReasons are as in a WriteRequest.
func (p *Writer) Finish(ctx context.Context, description network.Description, genes, exclusionReasons []string) (*network.Manifest, error) {
	return Write(ctx, p.output, WriteRequest{
		Description: description, Genes: genes, ExclusionReasons: exclusionReasons, Edges: p.Edges, Keep: KeepAll,
		Threads: p.Limits.Threads, Memory: (p.Limits.Memory - minWriterMemory) / 2,
	})
}

// Discard frees the edges, and removes the output unless it was finished.
func (p *Writer) Discard() {
	p.Pool.Close()
	p.output.Discard()
}
