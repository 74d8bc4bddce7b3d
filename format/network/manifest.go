package network

import (
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/parquetfile"
)

// Description records how a network was created and what its edges mean.
type Description struct {
	// Origin is the command that made it.
	Origin     string         `json:"origin"`
	Parameters map[string]any `json:"parameters"`
	Input      *Input         `json:"input,omitempty"`
	Scoring    Scoring        `json:"score"`
	// Cut is the cut that it was made with.
	Cut Cut `json:"cut"`
	// CompleteTo is the last score whose edges are all stored. It is nil if
	// no edges were omitted.
	CompleteTo *float32 `json:"complete_to"`
	// Extra names float32 columns that follow the six standard ones.
	Extra []string `json:"extra_columns,omitempty"`
	// Labels, which may be nil, holds gene symbols and descriptions. They are stored in the gene table.
	Labels annotation.GeneLabels `json:"-"`
}

// Input identifies the matrix behind a network.
type Input struct {
	// Digest covers the names and values as they were read, in any row order or file format.
	Digest  string `json:"digest"`
	Samples int    `json:"samples"`
	// Normalized is the same of the values after the build's own steps, if those may have used lengths, batches or a list.
	Normalized string `json:"normalized_digest,omitempty"`
	// Steps lists the normalisation steps, the matrix's own first.
	Steps []string `json:"steps"`
	// AutoVersion is the version of the recommended recipe that selected some of Steps, or 0.
	AutoVersion int `json:"auto_version,omitempty"`
	// Joint is set for a network of several studies, each of which has its own steps.
	Joint *Joint `json:"joint,omitempty"`
	// Dropped lists the samples that the build's own steps removed. Samples does not count them.
	Dropped []DroppedSample `json:"dropped_samples,omitempty"`
}

// DroppedSample is a sample that was removed, and why.
type DroppedSample struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Counts holds the size of a network. Excluded counts the excluded genes, and Vertices the genes
// with an edge.
type Counts struct {
	Genes    int   `json:"genes"`
	Excluded int   `json:"left_out"`
	Vertices int   `json:"vertices"`
	Edges    int64 `json:"edges"`
}

// RowGroup is one row group of a tier: the unit in which edges are read.
type RowGroup struct {
	Tier       int     `json:"tier"`
	Start      int64   `json:"start"`
	Edges      int     `json:"edges"`
	BestScore  float32 `json:"best_score"`
	WorstScore float32 `json:"worst_score"`
	// IndexOffset is where the group's offsets start in the index file.
	IndexOffset int64 `json:"index_at"`
}

// Manifest is the content of network.json.
type Manifest struct {
	Format  string `json:"format"`
	Version int    `json:"format_version"`
	Description
	Counts Counts     `json:"counts"`
	Groups []RowGroup `json:"row_groups"`
	// LabelsDigest identifies the labels. It is empty if the gene table has no label columns.
	LabelsDigest string `json:"labels_digest,omitempty"`
	// Files holds spans that cover each Parquet file from end to end.
	Files      map[string][]parquetfile.Span `json:"files"`
	IndexBytes int64                         `json:"index_bytes"`
	// Checksum covers the file's bytes up to its own value.
	Checksum string `json:"crc32c"`
}

// ErrCorrupt matches, through errors.Is, the error of any read of a network, matrix or
// lake whose files are truncated, altered or incomplete.
var ErrCorrupt = disk.ErrCorrupt
