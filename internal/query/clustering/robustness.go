package clustering

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/clustering/internal/expression"
	"github.com/corank/corank/internal/query/clustering/internal/score"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
)

// RobustnessOptions configures the tests of Mutwil et al. (2010).
type RobustnessOptions struct {
	// Options selects the network method under test. Its Seed also selects the genes to drop.
	Options
	// Ranks lists the cuts to compare. If it is nil, they are those of 10, 20, 30, 40 and 50 that are stored.
	Ranks []float64
	// MaxRank is the cut at which genes are dropped. It is also compared with Ranks.
	MaxRank float64
	// Drop is the fraction of the genes to drop, in [0, 1), and Repeats is the number of trials.
	Drop    float64
	Repeats int
}

// Check returns an error if a field of o is outside its range.
func (o RobustnessOptions) Check() error {
	if err := o.Options.Check(); err != nil {
		return err
	}
	for _, rank := range append([]float64{o.MaxRank}, o.Ranks...) {
		if !(rank >= 1 && rank <= math.MaxInt32) {
			return option.Errorf("{MaxRank} and {Ranks} must be in [1, %d], got %v", math.MaxInt32, rank)
		}
	}
	switch {
	case o.getMethod().RequiresMatrix:
		return option.Errorf("robustness is tested for network methods, got {Method %s}", o.Method)
	case !(o.Drop >= 0 && o.Drop < 1):
		return option.Errorf("{Drop} must be in [0, 1), got %v", o.Drop)
	case o.Repeats < 1:
		return option.Errorf("{Repeats} must be at least 1, got %d", o.Repeats)
	}
	return nil
}

// comparison is a pair of runs. test is "cut" or "drop", and repeat is 1-based.
type comparison struct {
	test         string
	repeat       int
	rankA, rankB float64
	a, b         *Partition
}

// Robustness clusters the ranked network of input at several cuts, and returns the adjusted Rand
// index of each pair of results. If input has the network's matrix, it also drops genes at
// random, ranks the others again, and compares their clusters with those of all genes.
func Robustness(ctx context.Context, input Input, options RobustnessOptions) (_ table.Batches, err error) {
	defer parallel.Recover(&err)
	defer input.closeMatrix()
	if err := options.Check(); err != nil {
		return nil, err
	}
	view := input.View
	if view == nil {
		return nil, errors.New("robustness requires a network")
	}
	if !view.Scoring.IsRanked() {
		return nil, option.Errorf("%s has no ranks to cut by; build it with {Rank hrr} or mr", view.Path)
	}
	options.Limits = options.WithDefaults("")
	ranks := options.listRanks(view)
	var dropTest *dropTest
	if input.Matrix != nil {
		dropTest, err = newDropTest(ctx, input, options, slices.Max(ranks))
		if err != nil {
			return nil, err
		}
		defer dropTest.profiles.Close()
		// The profiles stay resident, so the builds and the clustering have the rest of the limit.
		options.Memory -= dropTest.profiles.Bytes()
		defer func() { err = addReservedMemory(err, dropTest.profiles.Bytes()) }()
	} else if len(ranks) == 1 {
		return nil, option.Errorf("there is nothing to compare; set other {Ranks}, or set {Matrix} to drop genes")
	} else {
		options.Infof("comparing cuts only; set {Matrix} to drop genes too")
	}

	partitionByRank := map[float64]*Partition{}
	hasClusters := false
	for _, rank := range slices.Backward(ranks) { // The largest cut is the first to exceed the stored edges or the memory limit.
		partitionByRank[rank], err = options.clusterAtRank(ctx, view, rank)
		if err != nil {
			return nil, err
		}
		hasClusters = hasClusters || partitionByRank[rank].ClusterCount() > 0
	}
	if !hasClusters {
		return nil, option.Errorf("%s: %s %w at any cut; use {Method leiden}", view.Path, options.getMethod().Name, errNoClusters)
	}
	var comparisons []comparison
	for i, rankA := range ranks {
		for _, rankB := range ranks[i+1:] {
			comparisons = append(comparisons, comparison{"cut", 1, rankA, rankB, partitionByRank[rankA], partitionByRank[rankB]})
		}
	}
	for repeat := 1; dropTest != nil && repeat <= options.Repeats; repeat++ {
		partition, err := dropTest.runTrial(ctx, options, repeat)
		if err != nil {
			return nil, err
		}
		comparisons = append(
			comparisons,
			comparison{"drop", repeat, options.MaxRank, options.MaxRank, partitionByRank[options.MaxRank], partition},
		)
	}
	return tabulateComparisons(comparisons), nil
}

// addReservedMemory restates a memory error from a limit that was reduced by reservedBytes in terms of the full limit.
func addReservedMemory(err error, reservedBytes int64) error {
	if memoryError, ok := errors.AsType[*resource.MemoryError](err); ok {
		return &resource.MemoryError{Limit: memoryError.Limit + reservedBytes, Required: memoryError.Required + reservedBytes}
	}
	return err
}

// listRanks returns the distinct cuts to compare, in ascending order.
func (o RobustnessOptions) listRanks(view *query.View) []float64 {
	ranks := o.Ranks
	if ranks == nil {
		ranks = slices.DeleteFunc([]float64{10, 20, 30, 40, 50}, func(rank float64) bool {
			return view.CompleteTo != nil && rank > float64(*view.CompleteTo)
		})
	}
	return slices.Compact(slices.Sorted(slices.Values(append([]float64{o.MaxRank}, ranks...))))
}

// clusterAtRank clusters the edges of view up to maxRank. The result may have no cluster.
func (o Options) clusterAtRank(ctx context.Context, view *query.View, maxRank float64) (*Partition, error) {
	view, err := view.WithCut(ctx, network.Cut{MaxRank: maxRank})
	if err != nil {
		return nil, err
	}
	g, err := o.loadGraph(ctx, view)
	if err != nil {
		return nil, err
	}
	result, err := o.clusterGraph(ctx, g, view.Scoring)
	if err != nil {
		return nil, err
	}
	return result.Partition, nil
}

func tabulateComparisons(comparisons []comparison) table.Batches {
	tests := make([]string, len(comparisons))
	for row, c := range comparisons {
		tests[row] = c.test
	}
	scores := newScoreTable("test", tests...)
	for row, c := range comparisons {
		index, geneCount := score.ComputeAdjustedRand(c.a.Labels, c.b.Labels)
		scores.setScore(row, "repeat", float64(c.repeat))
		scores.setScore(row, "rank_a", c.rankA)
		scores.setScore(row, "rank_b", c.rankB)
		scores.setScore(row, "clusters_a", float64(c.a.ClusterCount()))
		scores.setScore(row, "clusters_b", float64(c.b.ClusterCount()))
		scores.setScore(row, "genes", float64(geneCount))
		scores.setScore(row, "adjusted_rand", index)
	}
	return table.Of(scores.columns...)
}

// dropTest rebuilds a network from random subsets of its genes.
type dropTest struct {
	profiles     *expression.Profiles
	buildOptions engine.Options
}

// newDropTest loads the profiles of input, which the caller must close. largestRank is the largest cut that will be clustered.
func newDropTest(ctx context.Context, input Input, options RobustnessOptions, largestRank float64) (*dropTest, error) {
	const remedy = "so its genes cannot be ranked again; omit {Matrix}"
	view := input.View
	if view.Origin != netfile.Built {
		return nil, option.Errorf("%s does not come directly from a build, "+remedy, view.Path)
	}
	buildOptions, err := engine.OptionsOf(view.Description)
	if err != nil {
		return nil, option.Errorf("%s %w, "+remedy, view.Path, err)
	}
	if buildOptions.Measure == engine.Weighted {
		// The weights depend on the genes' means and scales, which profiles do not have.
		return nil, option.Errorf("%s weights its samples by all of its genes, "+remedy, view.Path)
	}
	buildOptions.Cut = network.Cut{MaxRank: options.MaxRank, MinValue: view.Cut.MinValue}
	buildOptions.Normalize.Steps = []string{normalize.None}
	buildOptions.Progress = options.Progress

	largest, err := view.WithCut(ctx, network.Cut{MaxRank: largestRank})
	if err != nil {
		return nil, err
	}
	edgeCount := countMaxEdges(largest)
	work := options.estimateWork(len(view.Genes), edgeCount)
	graphBytes := work.Bytes(len(view.Genes), edgeCount, options.getWeighting().RequiredWeights(), 1)
	input.Engine.Limits = options.Limits
	input.Engine.Listener = options.Listener
	// A build requires at least ProcessBytes for its own data.
	profiles, err := input.loadProfiles(ctx, max(graphBytes-resource.ProcessBytes, resource.ProcessBytes))
	if err != nil {
		return nil, err
	}
	return &dropTest{profiles: profiles, buildOptions: buildOptions}, nil
}

// runTrial builds and clusters the network of the genes that the trial with the number repeat retains. The others are unassigned.
func (d *dropTest) runTrial(ctx context.Context, options RobustnessOptions, repeat int) (*Partition, error) {
	var retained []int32
	for _, gene := range rand.New(rand.NewPCG(options.Seed, uint64(repeat))).Perm(len(d.profiles.GeneIDs)) {
		if d.profiles.ExclusionReasons[gene] == "" {
			retained = append(retained, int32(gene))
		}
	}
	retained = retained[int(math.Round(options.Drop*float64(len(retained)))):]
	slices.Sort(retained)

	directory, err := os.MkdirTemp(options.TempDir, "corank-robustness-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(directory) }()
	reader, err := d.profiles.OpenMatrix(retained)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(directory, "retained.net")
	d.buildOptions.Limits = options.Limits
	if _, err := engine.BuildFrom(ctx, reader, path, d.buildOptions); err != nil {
		return nil, fmt.Errorf("building from %d retained genes: %w", len(retained), err)
	}
	view, err := query.Open(ctx, path, network.Cut{}, options.Threads)
	if err != nil {
		return nil, err
	}
	defer view.Close()
	subset, err := options.clusterAtRank(ctx, view, options.MaxRank)
	if err != nil {
		return nil, err
	}
	partition := &Partition{Genes: d.profiles.GeneIDs, Labels: make([]int32, len(d.profiles.GeneIDs))}
	for i, gene := range retained {
		partition.Labels[gene] = subset.Labels[i]
	}
	return partition, nil
}
