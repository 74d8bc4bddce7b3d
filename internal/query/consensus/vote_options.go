package consensus

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/functional"
	"github.com/corank/corank/internal/resource"
)

// The values of VoteOptions.Method. docs/ensemble.md defines them.
const (
	methodVotes      = "votes"
	methodWeighted   = "weighted"
	methodMeanScore  = "mean-score"
	methodMeanRank   = "mean-rank"
	methodMeanLogit  = "mean-logit"
	methodTwoStep    = "two-step"
	methodRankFusion = "rank-fusion"
)

var voteMethods = []string{
	methodVotes, methodWeighted, methodMeanScore, methodMeanRank, methodMeanLogit, methodTwoStep, methodRankFusion,
}

// maxVoteNetworks is the maximum number of networks in one vote.
const maxVoteNetworks = 1000

// defaultGroupSupport returns the default minimum support of a two-step group of networkCount networks.
func defaultGroupSupport(networkCount int) int { return (networkCount + 1) / 2 }

// VoteOptions configures Vote.
type VoteOptions struct {
	resource.Limits
	Output disk.Target
	// Method is "votes" (the default), "weighted", "mean-score", "mean-rank", "mean-logit",
	// "two-step" or "rank-fusion". A mean is over the networks that measured both genes.
	Method string
	// Weights holds a positive weight for each network, for rank-fusion. The default is equal weights.
	Weights []float64
	// MinSupport is the minimum number of networks that contain an edge. The default is 1. For
	// two-step it applies within each group, and the default is half of the group.
	MinSupport int
	// Groups names the group of each network, for two-step. The default is the network's
	// measure.
	Groups []string
	// MinMethods is the minimum number of groups that support an edge. The default is more
	// than half.
	MinMethods int
	// Rescale maps each network's scores to [0, 1] for mean-score, as two-step always does.
	// Absolute makes both methods use the magnitudes of the scores.
	Rescale, Absolute bool
	// Standard returns the gold standard among geneIDs, the genes of all the networks. The
	// weighted method requires it.
	Standard func(geneIDs []string) (*functional.GoldStandard, error)
	// AllowEmpty counts a network without edges against every pair, instead of rejecting it.
	AllowEmpty bool
	// IDMap renames genes in every network. If several genes of a network get the same ID, a
	// pair retains its best edge.
	IDMap map[string]string

	// excludedGenes holds the exclusion reasons of further genes, which are in no network, by ID.
	excludedGenes map[string]string
	// describe may modify the description of the result. It may be nil.
	describe func(*network.Description)

	event.Listener
}

func isInvalidWeight(weight float64) bool { return !(weight > 0 && weight <= 1e9) }

// Check returns an error if the options are invalid for networkCount networks.
func (o VoteOptions) Check(networkCount int) error {
	method := cmp.Or(o.Method, methodVotes)
	if err := option.CheckChoice("Method", method, voteMethods...); err != nil {
		return err
	}
	switch {
	case networkCount < 2 || networkCount > maxVoteNetworks:
		return fmt.Errorf("network count must be in [2, %d], got %d", maxVoteNetworks, networkCount)
	case o.MinSupport < 0 || o.MinSupport > networkCount:
		return option.Errorf("{MinSupport} must be in [1, %d], the number of networks; got %d", networkCount, o.MinSupport)
	case method != methodTwoStep && (o.Groups != nil || o.MinMethods != 0):
		return option.Errorf("{Groups} and {MinMethods} require {Method two-step}")
	case o.Groups != nil && (len(o.Groups) != networkCount || slices.Contains(o.Groups, "")):
		return option.Errorf("{Groups} needs a name for each of the %d networks, in their order", networkCount)
	case o.Weights != nil && method != methodRankFusion:
		return option.Errorf("{Weights} requires {Method rank-fusion}")
	case o.Weights != nil && (len(o.Weights) != networkCount || slices.ContainsFunc(o.Weights, isInvalidWeight)):
		return option.Errorf("{Weights} needs a number in (0, 1e9] for each of the %d networks, in their order; got %v",
			networkCount, o.Weights)
	case o.Rescale && method != methodMeanScore:
		return option.Errorf("{Rescale} requires {Method mean-score}")
	case o.Absolute && method != methodMeanScore && method != methodTwoStep:
		return option.Errorf("{Absolute} requires {Method mean-score} or two-step")
	case o.Standard == nil && method == methodWeighted:
		return option.Errorf("{Method weighted} requires {Standard}, from which it takes the gold standards")
	case o.Standard != nil && method != methodWeighted:
		return option.Errorf("{Standard} and {Links} require {Method weighted}")
	}
	return nil
}
