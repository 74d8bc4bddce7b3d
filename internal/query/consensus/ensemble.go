package consensus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/eta"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
)

const origin = "ensemble"

// minMemory is the memory that the vote requires. The builds are checked once the genes are
// known.
const minMemory = 192 << 20

// Result is an ensemble's network, and the initial networks that voted.
type Result struct {
	*network.Manifest
	Initial []Initial
}

// pipeline holds the state of one call of Run.
type pipeline struct {
	Options
	inputName string // name of the input in messages
	output    disk.Target
	// dataSetDir is the temporary directory of the data sets.
	dataSetDir string

	input         network.Input
	extraDigest   string
	geneCount     int               // number of genes that pass the filters
	excludedGenes map[string]string // exclusion reasons of the other genes, by ID
}

// Run builds the NetMiner ensemble (Yu et al. 2018) of the raw counts in from, which it
// closes, in the directory output. It filters the counts, scales them in six ways, builds
// three initial networks from each data set, and combines these by options.Method. Rank fusion
// adds one network of the whitened counts.
//
// The initial networks remain after a failure. A later run reuses those whose data and
// parameters are unchanged, and gives the same bytes as a fresh run.
func Run(ctx context.Context, from *matrix.Reader, output string, options Options) (result *Result, err error) {
	defer parallel.Recover(&err)
	defer from.Close()
	p := &pipeline{Options: options.withDefaults(), inputName: from.Name()}
	p.output = disk.Target{Path: output, Force: p.Force, Inputs: []string{from.Path}}
	if p.Extra != nil {
		defer p.Extra.Close()
		p.output.Inputs = append(p.output.Inputs, p.Extra.Path)
	}
	p.Limits = p.WithDefaults(disk.GetParentDirectory(output))
	p.InitialDir = cmp.Or(p.InitialDir, filepath.Clean(output)+".initial")
	if err := cmp.Or(p.Check(), netfile.CheckTarget(p.output)); err != nil {
		return nil, err
	}
	if p.Memory < minMemory {
		return nil, &resource.MemoryError{Limit: p.Memory, Required: minMemory}
	}
	release, err := p.reserveInitialDir(ctx)
	if err != nil {
		return nil, err
	}
	defer release()

	result = &Result{}
	if result.Initial, err = p.prepareDataSets(ctx, from); err != nil {
		return nil, err
	}
	for i := range result.Initial {
		n := &result.Initial[i]
		if err := p.buildInitial(ctx, n, fmt.Sprintf("%d/%d", i+1, len(result.Initial))); err != nil {
			return nil, fmt.Errorf("%s of %s: %w", n.Measure, n.Scale, err)
		}
	}
	if result.Manifest, err = p.combineInitials(ctx, result.Initial); err != nil {
		return nil, err
	}
	return result, nil
}

// reserveInitialDir creates the directory of the initial networks, and locks it against other runs.
func (p *pipeline) reserveInitialDir(ctx context.Context) (release func(), err error) {
	parent := disk.GetParentDirectory(p.InitialDir)
	if netfile.HasManifest(p.InitialDir) || netfile.HasManifest(parent) ||
		parent == disk.GetParentDirectory(p.output.Path) && filepath.Base(p.InitialDir) == filepath.Base(p.output.Path) {
		return nil, option.Errorf(
			"the initial networks cannot go in %s, since a network holds nothing else; give another {InitialDir}",
			p.InitialDir,
		)
	}
	err = os.Mkdir(p.InitialDir, 0o777)
	wasCreated := err == nil
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("cannot make the directory of the initial networks: %w", err)
	}
	// The staged directory is never committed, so the next run removes it after a kill.
	staged, err := disk.Stage(ctx, disk.Target{Path: filepath.Join(p.InitialDir, "data-sets")})
	if err != nil {
		return nil, err
	}
	release = func() {
		staged.Discard()
		if wasCreated {
			_ = os.Remove(p.InitialDir) // This fails unless the directory is empty.
		}
	}
	p.dataSetDir = staged.Path()
	if err := os.Mkdir(p.dataSetDir, 0o777); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// prepareDataSets saves every data set, so that invalid input fails before any long build. It returns
// the initial networks: the whitened one, if any, and then the others by measure.
func (p *pipeline) prepareDataSets(ctx context.Context, from *matrix.Reader) (initials []Initial, err error) {
	if err := p.filterCounts(ctx, from); err != nil {
		return nil, err
	}
	scales := p.Scales
	if p.Method == methodRankFusion {
		if required := p.estimateFusionMemory(); p.Memory < required {
			return nil, &resource.MemoryError{Limit: p.Memory, Required: required}
		}
		scales = append(slices.Clip(scales), whitenedScale)
	}
	var estimate time.Duration
	for _, scale := range scales {
		if err := p.saveDataSet(ctx, scale); err != nil {
			_, isMemoryError := errors.AsType[*resource.MemoryError](err)
			_, isPathError := errors.AsType[*fs.PathError](err)
			if !isMemoryError && !isPathError && scale != whitenedScale {
				err = option.Errorf("%w ({Scales} can leave out %s)", err, scale)
			}
			return nil, err
		}
		planned, err := p.planInitials(ctx, scale)
		if err != nil {
			return nil, err
		}
		for _, n := range planned {
			initials = append(initials, n)
			estimate += p.estimateTime(n)
		}
	}
	if estimate >= eta.LongJob {
		p.Infof("%d networks of %d genes will take roughly %s on %d threads; %s keeps each one, so a stopped run resumes",
			len(initials), p.geneCount, eta.Format(estimate), p.Threads, p.InitialDir)
	}
	// Pearson is not in measures, so the whitened network has the index -1.
	slices.SortStableFunc(initials, func(a, b Initial) int {
		return slices.Index(measures, a.Measure) - slices.Index(measures, b.Measure)
	})
	return initials, nil
}

// combineInitials combines initials by p.Method.
func (p *pipeline) combineInitials(ctx context.Context, initials []Initial) (*network.Manifest, error) {
	if p.Method == methodRankFusion {
		return p.fuseInitials(ctx, initials)
	}
	nonEmptyCounts := map[engine.Measure]int{}
	supportingCount := 0
	for _, n := range initials {
		if n.Edges == 0 {
			continue
		}
		nonEmptyCounts[n.Measure]++
		if nonEmptyCounts[n.Measure] == cmp.Or(p.MinSupport, defaultGroupSupport(len(p.Scales))) {
			supportingCount++
		}
	}
	if supportingCount < p.MinMethods {
		return nil, option.Errorf(
			"too many of the initial networks in %s have no edges: an edge needs %d measures, but only %d have enough networks to support one; use more samples, or a lower {Percentile} or {MinMethods}",
			p.InitialDir,
			p.MinMethods,
			supportingCount,
		)
	}
	return p.voteOnInitials(ctx, initials, netfile.KeepAll, p.output, nil)
}

// voteOnInitials runs the vote p.Method on the best maxEdges edges of each of initials, and writes
// output. weights is as in VoteOptions.
func (p *pipeline) voteOnInitials(
	ctx context.Context, initials []Initial, maxEdges int64, output disk.Target, weights []float64,
) (*network.Manifest, error) {
	var paths []string
	cuts := map[string]network.Cut{}
	for _, n := range initials {
		paths = append(paths, n.Path)
		if n.Edges > maxEdges {
			cuts[n.Path] = network.Cut{Top: netfile.NewAmount(maxEdges)}
		}
	}
	views, closeAll, err := inspect.OpenAll(
		paths,
		func(path string) (*query.View, error) { return query.Open(ctx, path, cuts[path], p.Threads) },
	)
	if err != nil {
		return nil, err
	}
	defer closeAll()
	return Vote(ctx, views, VoteOptions{
		Limits: p.Limits, Output: output, Method: p.Method, Weights: weights,
		MinSupport: p.MinSupport, MinMethods: p.MinMethods, AllowEmpty: true, Listener: p.Listener,
		excludedGenes: p.excludedGenes, describe: func(d *network.Description) { p.describe(d, initials) },
	})
}

// describe records the parameters of the ensemble in d.
func (p *pipeline) describe(d *network.Description, initials []Initial) {
	d.Origin = origin
	d.Input = &p.input
	maps.Copy(d.Parameters, map[string]any{
		"scales":       p.Scales,
		"permutations": p.Null.Permutations,
		"percentile":   p.Null.Percentile,
		"seed":         p.Null.Seed,
		"initial_top":  p.InitialTop,
	})
	if p.Bootstraps != 0 {
		d.Parameters["bootstraps"] = p.Bootstraps
	}
	if p.Extra != nil {
		d.Parameters["extra_digest"] = p.extraDigest
	}
	var limited []string
	for _, n := range initials {
		if n.Limited {
			limited = append(limited, filepath.Base(n.Path))
			d.Parameters["limited_networks"] = limited
		}
	}
}
