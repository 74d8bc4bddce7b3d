// Package ensemble combines co-expression networks into a consensus.
//
// [Vote] combines any stored networks. [Run] is the NetMiner pipeline, from raw
// counts to one voted network. docs/ensemble.md defines every method.
package ensemble

import (
	"context"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/query/consensus"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
)

// VoteOptions configures Vote.
type VoteOptions struct {
	resource.Limits
	// Output has the Path of the result, and Force to replace an existing network.
	Output disk.Target
	// Method is "votes" (the default), "mean-score", "mean-rank", "mean-logit", "two-step" or
	// "rank-fusion". A mean is over the networks that measured both genes.
	Method string
	// Weights holds a positive weight for each network, for rank-fusion. The default is equal weights.
	Weights []float64
	// MinSupport is the minimum number of networks that contain an edge. The default is 1. For
	// two-step it applies within each group, and the default is half of the group.
	MinSupport int
	// Groups names the group of each network, for two-step. The default is the network's measure.
	Groups []string
	// MinMethods is the minimum number of groups that support an edge. The default is more than half.
	MinMethods int
	// Rescale maps each network's scores to [0, 1] for mean-score, as two-step always does.
	// Absolute makes both methods use the magnitudes of the scores.
	Rescale, Absolute bool
	// IDMap renames genes in every network. If several genes of a network get the same ID, a
	// pair retains its best edge.
	IDMap map[string]string
	event.Listener
}

// Vote combines views, whose genes may differ, and writes the result to options.Output.
//
// The edges have the extra column support: the number of networks that contain them. A mean
// adds measured, the number of networks that have both genes, and two-step adds methods, the
// number of supporting groups. An edge's value equals its score, unless lower scores are
// better: then it is the mean of the stored values.
func Vote(ctx context.Context, views []*query.View, options VoteOptions) (*network.Manifest, error) {
	return consensus.Vote(ctx, views, consensus.VoteOptions{
		Limits:     options.Limits,
		Output:     options.Output,
		Method:     options.Method,
		Weights:    options.Weights,
		MinSupport: options.MinSupport,
		Groups:     options.Groups,
		MinMethods: options.MinMethods,
		Rescale:    options.Rescale,
		Absolute:   options.Absolute,
		IDMap:      options.IDMap,
		Listener:   options.Listener,
	})
}

// Options configures Run. The zero value gives the parameters of NetMiner.
type Options struct {
	resource.Limits
	// Force allows replacing the ensemble's network. Outdated initial networks are always
	// replaced.
	Force bool
	// InitialDir is the directory of the initial networks. The default is the output path
	// followed by ".initial".
	InitialDir string

	// Scales lists the data sets: each is "raw" or one scaling step of package normalize. The
	// default is raw, fpkm (if gene lengths are known), uq, tmm, rle and vst.
	Scales []string
	// Lengths has a row for each gene. If it is nil, the lengths in the matrices are used.
	Lengths *annotation.Sheet
	// Extra holds the counts of further rows, such as circular RNAs, and may be nil. They
	// bypass the filters, but must be above 0 in 3 samples. Run closes it.
	Extra *matrix.Reader

	// Null specifies the permutation cut-offs of TOM and Partial: by default percentile 99.99
	// of 20 permutations. Its seed also seeds BC3NET.
	Null engine.Null
	// Bootstraps is the number of BC3NET's rounds.
	Bootstraps int
	// InitialTop limits each initial network, by default to 10 million edges. A percentage
	// refers to all pairs.
	InitialTop network.Amount
	// Method combines the initial networks: "two-step" (the default) is NetMiner's vote.
	// "rank-fusion", which is recommended, adds a network of whitened counts, and scores 50 edges per
	// gene by their positions in the networks and by their shared neighbors.
	Method string
	// For two-step, MinSupport is the number of a measure's networks that must contain an edge; the default
	// is half. MinMethods is the number of measures that must then support it; the default is
	// 2.
	MinSupport, MinMethods int

	event.Listener
}

// Run builds the NetMiner ensemble (Yu et al. 2018) of the raw counts in reader, which it
// closes, in the directory outputPath. It filters the counts, scales them in six ways, builds
// three initial networks from each data set, and combines these by options.Method.
//
// The initial networks remain after a failure. A later run reuses those whose data and
// parameters are unchanged, and gives the same bytes as a fresh run.
func Run(ctx context.Context, reader *matrix.Reader, outputPath string, options Options) (*network.Manifest, error) {
	result, err := consensus.Run(ctx, reader, outputPath, consensus.Options(options))
	if err != nil {
		return nil, err
	}
	return result.Manifest, nil
}
