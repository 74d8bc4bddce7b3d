package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/comparisondir"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneset"
)

// Matrix is one source of expression values.
type Matrix struct {
	// Path determines the name of the matrix. Open returns a reader of it.
	Path string
	Open func() (*matrix.Reader, error)
	// Normalizations lists the steps of each normalization to try. An empty element selects
	// the default of a build; an empty list selects those of the preset.
	Normalizations [][]string
}

// Options configures Run. Matrices, Output, and LoadTerms or Guides are required.
type Options struct {
	Matrices []Matrix
	// Preset supplies whichever of the normalisations, Measures, Ranks and Top are not given.
	// It is "quick", the default, or "paper" for the grid of Liesecke et al. (2018).
	Preset   string
	Measures []engine.Measure
	Ranks    []engine.Rank
	// Top is the widest cut. A percentage is of all pairs of the common genes.
	Top network.Amount
	// StepInputs holds the lengths, samples and gene lists for the steps that use them. Its
	// own steps are ignored.
	StepInputs normalize.Recipe
	Ties       engine.Ties
	Absolute   bool

	// LoadTerms returns the gene sets over the common genes. owner names those genes in
	// messages.
	LoadTerms func(genes []string, owner string) (*geneset.Sets, error)
	// DescribeTerms, if set, returns the settings that selected the result of LoadTerms, for the table settings.
	DescribeTerms func(terms *geneset.Sets) map[string]string
	Guides        []query.Guides
	// Vertices are the sizes at which pathways are scored. The default is once and twice a set's number of guides.
	Vertices []int
	// MinGuides is as in query.PathwayOptions.
	MinGuides int
	Seed      uint64

	// Output is the directory. Force is needed only to replace the tables of another comparison.
	Output disk.Target
	resource.Limits
	// FormatCommand, if set, returns the command line that builds recipe with the given
	// number of edges.
	FormatCommand func(recipe Recipe, edges int64) string
	event.Listener
}

// Recipe is one way to build a network.
type Recipe struct {
	// Name is the network's, within the comparison.
	Name string
	// Matrix is the name of the matrix at Path.
	Matrix, Path string
	// StudyPaths replaces Path for a joint network of all matrices, whose Matrix is "joint".
	StudyPaths []string
	Normalize  normalize.Recipe
	Measure    engine.Measure
	Rank       engine.Rank
}

// Check returns an error if the options cannot apply to any matrices.
func (o Options) Check() error {
	switch {
	case len(o.Matrices) == 0:
		return option.Errorf("{Matrices} must not be empty")
	case o.LoadTerms == nil && len(o.Guides) == 0:
		return option.Errorf("give {LoadTerms}, {Guides} or both")
	case o.MinGuides < 0:
		return option.Errorf("{MinGuides} must be at least 1; got %d", o.MinGuides)
	case slices.ContainsFunc(o.Vertices, func(count int) bool { return count < 2 }):
		return option.Errorf("{Vertices} must be at least 2; got %v", o.Vertices)
	}
	if err := option.CheckChoice("Preset", cmp.Or(preset(o.Preset), quickPreset), quickPreset, paperPreset); err != nil {
		return err
	}
	for _, recipeMethod := range o.listMethods() {
		if err := o.newBuildOptions(recipeMethod, o.Top).Check(); err != nil {
			return err
		}
	}
	for _, m := range o.Matrices {
		for _, steps := range m.Normalizations {
			if err := preprocess.Recipe(o.makeRecipe(steps)).Check(); err != nil {
				return err
			}
		}
	}
	return nil
}

// runner holds the state of one call of Run.
type runner struct {
	Options
	geneIDs      []string
	labels       annotation.GeneLabels
	dataSets     []*dataSet
	terms        *geneset.Sets // nil without an annotation
	termGroups   []int
	guideSets    []guideSet
	cuts         []int
	bestCutIndex int // the cut at which function scores are compared
	openMatrices []*cachedMatrix
	// Matrices stay in memory while cacheBytes, a small fraction of the limit, lasts.
	residentBytes, cacheBytes int64
	edgeFile                  *scratch.Rows[int32] // the file of the edge lists
	jobCount                  int                  // the number of networks that are built concurrently
	eventMutex                sync.Mutex           // guards logged and the calls of the listener
	logged                    map[string]bool
	Result
}

// Run creates a comparison or resumes one. It validates every combination before it builds
// any. A network that fails later has its Err set, and does not fail the run.
func Run(ctx context.Context, options Options) (_ *Result, err error) {
	defer parallel.Recover(&err)
	if err := options.Check(); err != nil {
		return nil, err
	}
	r := &runner{Options: options, logged: map[string]bool{}}
	r.Limits = r.WithDefaults(disk.GetParentDirectory(r.Output.Path))
	r.cacheBytes = max(0, r.Memory/16-resource.ProcessBytes)
	out, err := comparisondir.Reserve(ctx, r.Output)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	defer func() {
		for _, cached := range r.openMatrices {
			cached.Close()
		}
	}()
	if err := r.prepareInputs(ctx); err != nil {
		return nil, err
	}
	if err := out.Begin(ctx, r.computeDigest()); err != nil {
		return nil, err
	}
	if r.edgeFile, err = scratch.RowsOnDisk[int32](ctx, r.TempDir, 1); err != nil {
		return nil, err
	}
	defer r.edgeFile.Close()
	if err := r.buildAndScoreAll(ctx); err != nil {
		return nil, err
	}
	if err := r.countSharedEdges(ctx); err != nil {
		return nil, err
	}
	r.selectWinners()
	r.WinnerTable = r.buildWinnerTable()
	return &r.Result, out.Finish(ctx, r.buildTables())
}

// buildAndScore builds n unless it is already stored, and scores it. It rebuilds a corrupt
// network once.
func (r *runner) buildAndScore(ctx context.Context, n *Network) (err error) {
	defer parallel.Recover(&err)
	networkIndex := slices.Index(r.Networks, n)
	n.edges = edgeList{file: r.edgeFile, fileOffset: networkIndex * int(r.getMaxEdgeCount())}
	options := r.newBuildOptions(method{n.Measure, n.Rank}, netfile.NewAmount(r.getMaxEdgeCount()))
	options.Reuse = true
	options.Logger = r.newDataSetLogger(n.data)
	options.FormatOption = r.FormatOption
	options.Progress = func(stage string, fraction float64) {
		if r.jobCount == 1 {
			r.reportProgress(fmt.Sprintf("%d/%d %s", networkIndex+1, len(r.Networks), stage), fraction)
		}
	}
	if r.jobCount > 1 {
		r.reportProgress("comparing", float64(networkIndex)/float64(len(r.Networks)))
	}
	for {
		options.Limits = r.getJobLimits()
		if err := n.data.buildNetwork(ctx, r.getNetworkPath(n), options); err != nil {
			return err
		}
		options.ReportProgress("scoring", 0)
		if err := r.scoreNetwork(ctx, n); !options.Reuse || !errors.Is(err, disk.ErrCorrupt) {
			return err
		}
		r.logOnce(n.Name + " is corrupt, so it is built again")
		options.Reuse = false
		options.Force = true
	}
}

func (r *runner) getNetworkPath(n *Network) string {
	return comparisondir.NetworkPath(r.Output.Path, n.Name)
}

func (r *runner) getMaxEdgeCount() int64 { return int64(r.cuts[len(r.cuts)-1]) }

// logOnce logs text unless it is empty or was logged before.
func (r *runner) logOnce(text string) {
	r.eventMutex.Lock()
	defer r.eventMutex.Unlock()
	if text != "" && !r.logged[text] {
		r.logged[text] = true
		r.Info(text)
	}
}

func (r *runner) newDataSetLogger(d *dataSet) *slog.Logger {
	return event.NewLogger(func(text string) { r.logOnce(d.name + ": " + text) })
}

func (r *runner) reportProgress(stage string, fraction float64) {
	r.eventMutex.Lock()
	defer r.eventMutex.Unlock()
	r.ReportProgress(stage, fraction)
}

// makeRecipe returns the recipe of steps, with those of o.StepInputs that steps read.
func (o Options) makeRecipe(steps []string) normalize.Recipe {
	return normalize.Recipe(preprocess.Recipe(o.StepInputs).With(steps))
}
