package consensus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/internal/query/join"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
)

// aggregator holds the state of one vote. Every method assigns points to each edge of each
// network, and sums them gene by gene, so memory does not grow with the number of edges.
type aggregator struct {
	VoteOptions
	*join.Universe
	description   network.Description
	contributions []contribution // one for each source
	groups        []networkGroup
	cleanups      []func()
}

// contribution specifies the points that one network contributes.
type contribution struct {
	isEmpty bool
	// points returns the contribution of an edge with the given score. absentPoints is the
	// contribution of a measured pair that has no edge.
	points       func(score float32) float64
	absentPoints float64
}

// networkGroup is a set of networks whose support is counted together. Only two-step has more than
// one.
type networkGroup struct {
	name       string
	members    []int
	minSupport int
}

// Vote combines views, whose genes may differ, and writes the result to options.Output.
//
// The edges have the extra column support: the number of networks that contain them. A mean
// adds measured, the number of networks that have both genes, and two-step adds methods, the
// number of supporting groups. An edge's value equals its score, unless lower scores are
// better: then it is the mean of the stored values.
func Vote(ctx context.Context, views []*query.View, options VoteOptions) (manifest *network.Manifest, err error) {
	defer parallel.Recover(&err)
	if err := cmp.Or(options.Check(len(views)), checkDistinct(views)); err != nil {
		return nil, err
	}
	e, err := newAggregator(views, options)
	if err != nil {
		return nil, err
	}
	defer e.close()
	pending, err := e.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer pending.Discard()
	if err := e.markEmptyNetworks(ctx); err != nil {
		return nil, err
	}
	if err := e.assignPoints(ctx); err != nil {
		return nil, err
	}
	if err := e.collectEdges(ctx, pending.Edges); err != nil {
		return nil, err
	}
	if e.describe != nil {
		e.describe(&e.description)
	}
	e.ReportProgress("writing", 0)
	return pending.Finish(ctx, e.description, e.GeneIDs, e.exclusionReasons())
}

// checkDistinct returns an error if two of views are the same directory.
func checkDistinct(views []*query.View) error {
	seen := make([]os.FileInfo, len(views))
	for i, view := range views {
		seen[i], _ = os.Stat(view.Path) // A nil FileInfo equals no other.
		if index := slices.IndexFunc(seen[:i], func(other os.FileInfo) bool { return os.SameFile(other, seen[i]) }); index >= 0 {
			return fmt.Errorf("%s and %s are the same network, which would vote twice; give it once", views[index].Path, view.Path)
		}
	}
	return nil
}

func newAggregator(views []*query.View, options VoteOptions) (e *aggregator, err error) {
	e = &aggregator{VoteOptions: options, contributions: make([]contribution, len(views))}
	e.Method = cmp.Or(e.Method, methodVotes)
	if e.Universe, err = join.New(views, e.IDMap, slices.Collect(maps.Keys(options.excludedGenes))...); err != nil {
		return nil, err
	}
	var names []string
	for _, source := range e.Sources {
		names = append(names, source.Name())
		e.Output.Inputs = append(slices.Clip(e.Output.Inputs), source.Path)
	}
	e.description = network.Description{
		Origin: "vote", Parameters: map[string]any{"method": e.Method, "networks": names}, Extra: []string{"support"},
		Labels: e.MergeLabels(),
	}
	if cut := views[0].Extent().Cut; !cut.IsZero() {
		e.description.Parameters["cut_of_each"] = cut
	}
	if e.Method == methodTwoStep {
		e.description.Extra = append(e.description.Extra, "methods")
		return e, e.formGroups()
	}
	if e.isMean() {
		e.description.Extra = append(e.description.Extra, "measured")
	}
	e.groups = []networkGroup{{minSupport: max(1, e.MinSupport)}}
	e.MinMethods = 1
	for i := range views {
		e.groups[0].members = append(e.groups[0].members, i)
	}
	e.description.Parameters["min_support"] = e.groups[0].minSupport
	return e, nil
}

func (e *aggregator) isMean() bool {
	return e.Method == methodMeanScore || e.Method == methodMeanRank || e.Method == methodMeanLogit
}

// formGroups assigns the networks to the groups of a two-step vote, and sets the default
// thresholds.
func (e *aggregator) formGroups() error {
	names := slices.Clone(e.Groups)
	for _, source := range e.Sources[len(names):] {
		measure, known := source.Parameters["measure"].(string)
		if !known {
			return option.Errorf("%s records no measure by which to group it; name each network's group with {Groups}", source.Path)
		}
		names = append(names, measure)
	}
	for i, name := range names {
		index := slices.IndexFunc(e.groups, func(g networkGroup) bool { return g.name == name })
		if index < 0 {
			index = len(e.groups)
			e.groups = append(e.groups, networkGroup{name: name})
		}
		e.groups[index].members = append(e.groups[index].members, i)
	}
	var supports []int
	for i := range e.groups {
		g := &e.groups[i]
		g.minSupport = cmp.Or(e.MinSupport, defaultGroupSupport(len(g.members)))
		if g.minSupport > len(g.members) {
			return option.Errorf("{MinSupport} is %d, but the group %s has %d networks", g.minSupport, g.name, len(g.members))
		}
		supports = append(supports, g.minSupport)
	}
	e.MinMethods = cmp.Or(e.MinMethods, len(e.groups)/2+1)
	if e.MinMethods < 1 || e.MinMethods > len(e.groups) {
		return option.Errorf("{MinMethods} must be from 1 to the number of groups, %d", len(e.groups))
	}
	maps.Copy(e.description.Parameters, map[string]any{"groups": names, "min_support": supports, "min_methods": e.MinMethods})
	return nil
}

// begin reserves the output, with the memory that the networks' gene lists leave.
func (e *aggregator) begin(ctx context.Context) (*netfile.Writer, error) {
	// The lists are on the Go heap, so they count twice.
	var listBytes int64
	for _, source := range e.Sources {
		listBytes += 2 * (netfile.SumIDBytes(source.Genes) + 56*int64(len(source.Genes)) + 2*int64(len(e.GeneIDs)))
	}
	limits := e.Limits
	memoryLimit := limits.WithDefaults("").Memory
	limits.Memory = max(1, memoryLimit-listBytes)
	pending, err := netfile.NewWriter(ctx, e.Output, limits, len(e.description.Extra))
	if memoryError, ok := errors.AsType[*resource.MemoryError](err); ok {
		memoryError.Limit = memoryLimit
		memoryError.Required = memoryError.Required + listBytes
	} else if err == nil {
		e.Limits = pending.Limits
	}
	return pending, err
}

// markEmptyNetworks marks the networks that have no edges, or rejects them unless AllowEmpty is set.
func (e *aggregator) markEmptyNetworks(ctx context.Context) error {
	var empty []string
	for i, source := range e.Sources {
		var err error
		if source.Counts.Edges == 0 || source.Extent().IsCut {
			err = inspect.RequireEdges(ctx, source.WithThreads(1))
		}
		switch {
		case err == nil:
		case !errors.Is(err, inspect.ErrNoEdges):
			return err
		case !e.AllowEmpty:
			return option.Errorf("%w, leave it out, or give {AllowEmpty} to count it against every pair", err)
		default:
			e.contributions[i].isEmpty = true
			empty = append(empty, source.Name())
			e.description.Parameters["empty_networks"] = empty
			e.Info(source.Path + " has no edges, so it counts against every pair")
		}
	}
	return nil
}

// exclusionReasons returns the exclusion reason of each gene of the result, or "".
func (e *aggregator) exclusionReasons() []string {
	reasons := make([]string, len(e.GeneIDs))
	for gene, id := range e.GeneIDs {
		// An edge requires MinMethods groups that each measured the gene in minSupport networks.
		groupCount := 0
		for _, g := range e.groups {
			networkCount := 0
			for _, source := range g.members {
				if e.Sources[source].IsMeasured[gene] {
					networkCount++
				}
			}
			if networkCount >= g.minSupport {
				groupCount++
			}
		}
		if groupCount < e.MinMethods {
			reasons[gene] = cmp.Or(e.excludedGenes[id], "measured in too few of the networks")
		}
	}
	return reasons
}

func (e *aggregator) close() {
	for _, cleanup := range slices.Backward(e.cleanups) {
		cleanup()
	}
}
