package compare

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/eta"
	"github.com/corank/corank/internal/format/comparisondir"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/pathway"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneid"
)

// cutPercents lists the cuts at which networks are scored, as percentages of the widest.
var cutPercents = [...]int64{1, 5, 10, 20, 40, 60, 80, 100}

// source is a matrix that has been read.
type source struct {
	Matrix
	name       string
	raw        *cachedMatrix
	hasLengths bool
}

// dataSet is a matrix under one normalisation.
type dataSet struct {
	name   string
	source *source
	recipe normalize.Recipe
	values *cachedMatrix // of the common genes
	// studies lists the data sets that a joint data set joins. values is then that of the first.
	studies []*dataSet
}

// guideSet is a list of guides among the common genes.
type guideSet struct {
	query.Guides
	name         string
	genes        []int32
	vertexCounts []int
	// hasSubpathways reports whether the list names at least two sub-pathways.
	hasSubpathways bool
}

// prepareInputs reads and normalizes the inputs that the networks share, and rejects
// impossible combinations.
func (r *runner) prepareInputs(ctx context.Context) error {
	sources, err := r.readMatrices(ctx)
	if err != nil {
		return err
	}
	if err := r.selectDataSets(sources); err != nil {
		return err
	}
	owner, err := r.selectCommonGenes(sources)
	if err != nil {
		return err
	}
	if err := r.matchGuides(owner); err != nil {
		return err
	}
	if r.LoadTerms != nil {
		if r.terms, err = r.LoadTerms(r.geneIDs, owner); err != nil {
			return err
		}
		r.termGroups = partitionTerms(r.terms)
	}
	if err := r.checkMemory(); err != nil {
		return err
	}
	for _, d := range r.dataSets {
		if err := r.normalizeDataSet(ctx, d); err != nil {
			return fmt.Errorf("%s: %w", d.name, err)
		}
	}
	r.addJointDataSets(sources)
	for _, s := range sources {
		r.residentBytes -= s.raw.ResidentBytes
		s.raw.Close()
	}
	return r.listNetworks()
}

// readMatrices validates every header before it reads any rows.
func (r *runner) readMatrices(ctx context.Context) (sources []*source, err error) {
	paths := make([]string, len(r.Matrices))
	readers := make([]*matrix.Reader, len(r.Matrices))
	for i, m := range r.Matrices {
		if readers[i], err = m.Open(); err != nil {
			return nil, err
		}
		defer readers[i].Close()
		paths[i] = m.Path
		sources = append(sources, &source{Matrix: m, hasLengths: readers[i].Lengths != nil})
		if err := r.checkLengths(sources[i], m.Normalizations); err != nil {
			return nil, err
		}
	}
	for i, name := range comparisondir.DeriveNames(paths) {
		r.reportProgress("reading", float64(i)/float64(len(paths)))
		raw, err := cacheMatrix(ctx, readers[i], r.cacheBytes, r.Limits)
		if err != nil {
			return nil, err
		}
		r.labels = annotation.MergeLabels(r.labels, readers[i].Labels)
		sources[i].name = name
		sources[i].raw = r.trackMatrix(raw)
	}
	return sources, nil
}

// trackMatrix charges cached to the memory limit, and registers it to be closed when Run
// returns.
func (r *runner) trackMatrix(cached *cachedMatrix) *cachedMatrix {
	r.openMatrices = append(r.openMatrices, cached)
	r.residentBytes += cached.ResidentBytes
	r.cacheBytes -= cached.ResidentBytes
	return cached
}

func (r *runner) checkLengths(s *source, normalizations [][]string) error {
	for _, steps := range normalizations {
		if preprocess.Recipe(r.StepInputs).With(steps).UsesLengths() && r.StepInputs.Lengths == nil && !s.hasLengths {
			return option.Errorf("%s: %s needs the genes' lengths; give {Lengths FILE}", s.Path, formatSteps(steps))
		}
	}
	return nil
}

func (r *runner) selectDataSets(sources []*source) error {
	all := r.StepInputs
	all.Steps = nil
	for _, s := range sources {
		counts := s.raw.Scale.IsLinear
		normalizations := orDefault(s.Normalizations, preset(r.Preset).listNormalizations(counts))
		if len(s.Normalizations) == 0 && preset(r.Preset) == paperPreset {
			kind := map[bool]string{true: "RNA-seq counts", false: "a microarray"}[counts]
			r.Infof("taking %s for %s, by its values; {Normalizations %s:STEPS} overrides that", s.Path, kind, s.name)
		}
		if err := r.checkLengths(s, normalizations); err != nil {
			return err
		}
		for i, steps := range normalizations {
			if !slices.ContainsFunc(normalizations[:i], func(earlier []string) bool { return slices.Equal(earlier, steps) }) {
				recipe := r.makeRecipe(steps)
				if len(sources) == 1 {
					recipe = normalize.Recipe(preprocess.Recipe(recipe).WithSampleSheet(r.StepInputs.Samples,
						s.raw.Header.Samples))
				}
				r.dataSets = append(r.dataSets, &dataSet{name: s.name + ":" + formatSteps(steps), source: s, recipe: recipe})
				all.Steps = append(all.Steps, recipe.Steps...)
			}
		}
	}
	return preprocess.Recipe(all).CheckUsed()
}

// selectCommonGenes finds the genes that every matrix has, and the cuts. Owner names those genes in messages.
func (r *runner) selectCommonGenes(sources []*source) (owner string, err error) {
	r.geneIDs = sources[0].raw.GeneIDs
	owner = sources[0].Path
	for _, s := range sources[1:] {
		common := slices.DeleteFunc(slices.Clone(r.geneIDs), func(id string) bool {
			_, found := slices.BinarySearch(s.raw.GeneIDs, id)
			return !found
		})
		if len(common) < 2 {
			return "", fmt.Errorf("%s and %s have %d genes in common: their IDs look like %q and %q; "+
				"give them the same kind of ID, or compare each alone",
				owner, s.Path, len(common), r.geneIDs[len(r.geneIDs)/2], s.raw.GeneIDs[len(s.raw.GeneIDs)/2])
		}
		r.geneIDs = common
		owner = "the matrices' common part"
	}
	for _, s := range sources {
		if geneCount := len(s.raw.GeneIDs); geneCount > len(r.geneIDs) {
			r.logOnce(fmt.Sprintf("%s: comparing on the %d of its %d genes that every matrix has",
				s.name, len(r.geneIDs), geneCount))
		}
	}
	top := preset(r.Preset).getMaxEdgeCount(len(r.geneIDs))
	pairs := stats.CountPairs(len(r.geneIDs))
	if r.Top != "" {
		top = min(netfile.ResolveAmount(r.Top, pairs), pairs)
	}
	if top < 1 || top > math.MaxInt32 {
		return "", option.Errorf("the widest cut has %d edges among %d genes; {Top} must give [1, %d] edges",
			top, len(r.geneIDs), math.MaxInt32)
	}
	for _, percent := range cutPercents {
		if edgeCount := int(top * percent / 100); edgeCount > 0 {
			r.cuts = append(r.cuts, edgeCount)
		}
	}
	r.cuts = slices.Compact(r.cuts)
	return owner, nil
}

func (r *runner) matchGuides(owner string) error {
	var paths []string
	for _, guides := range r.Guides {
		paths = append(paths, guides.Name)
	}
	matcher := geneid.NewLabelled(r.geneIDs, owner, r.labels)
	for i, name := range comparisondir.DeriveNames(paths) {
		guides := r.Guides[i]
		genes, message, err := matcher.ResolveAll(guides.IDs(), guides.Name)
		if err == nil {
			err = pathway.CheckGuides(guides.List, genes)
		}
		if err != nil {
			return err
		}
		r.logOnce(message)
		found := len(geneid.Distinct(genes))
		set := guideSet{Guides: guides, name: name, genes: genes}
		set.vertexCounts = slices.Compact(slices.Sorted(slices.Values(orDefault(r.Vertices, []int{found, 2 * found}))))
		set.hasSubpathways = slices.ContainsFunc(guides.List, func(g query.Guide) bool {
			return g.Subpathway != guides.List[0].Subpathway
		})
		if !set.hasSubpathways {
			r.logOnce(guides.Name + " names fewer than two sub-pathways, " +
				"so its score is the share of its guides that are recovered")
		}
		r.guideSets = append(r.guideSets, set)
	}
	return nil
}

func (r *runner) normalizeDataSet(ctx context.Context, d *dataSet) (err error) {
	options := engine.Options{
		Normalize:    d.recipe,
		Cut:          network.Cut{Top: netfile.NewAmount(1)},
		Limits:       r.getFreeLimits(),
		Logger:       r.newDataSetLogger(d),
		FormatOption: r.FormatOption,
		Progress:     r.Progress,
	}
	if d.values, err = d.source.raw.normalize(ctx, options, r.geneIDs, r.cacheBytes); err != nil {
		return r.rescaleMemoryError(err)
	}
	r.trackMatrix(d.values)
	for _, recipeMethod := range r.listMethods() {
		if err := d.values.checkOptions(r.newBuildOptions(recipeMethod, "")); err != nil {
			return err
		}
	}
	return nil
}

// listNetworks names the networks, and checks the free disk space for those that are not yet
// stored.
func (r *runner) listNetworks() error {
	var usedNames comparisondir.NameSet
	var estimate time.Duration
	var bytes int64
	for _, recipeMethod := range r.listMethods() {
		options := r.newBuildOptions(recipeMethod, "")
		options.Limits = r.Limits
		for _, d := range r.dataSets {
			steps := strings.ReplaceAll(formatSteps(d.recipe.Steps), ",", "+")
			name := usedNames.AddUnique(fmt.Sprintf("%s_%s_%s_%s", d.source.name, steps, recipeMethod.Measure,
				recipeMethod.Rank))
			n := &Network{
				Name: name, Matrix: d.source.name, Path: d.source.Path, StudyPaths: d.listStudyPaths(),
				Normalize: d.recipe, Measure: recipeMethod.Measure, Rank: recipeMethod.Rank,
				data: d,
			}
			r.Networks = append(r.Networks, n)
			if !netfile.HasManifest(r.getNetworkPath(n)) {
				estimate += min(options.EstimateDuration(len(d.values.GeneIDs), d.countSamples()),
					math.MaxInt64-estimate)
				bytes += netfile.EstimateStoredBytes(r.geneIDs, r.getMaxEdgeCount())
			}
		}
	}
	if free, _, err := disk.GetFreeSpace(disk.GetParentDirectory(r.Output.Path)); err == nil && free < bytes {
		return option.Errorf("the networks need %s of disk, but %s is free; give a smaller {Top}, or fewer recipes",
			resource.FormatBytes(bytes), resource.FormatBytes(free))
	}
	plan := fmt.Sprintf("comparing %d networks of %d genes and up to %d edges",
		len(r.Networks), len(r.geneIDs), r.getMaxEdgeCount())
	if estimate >= eta.LongJob {
		plan += ", which will take roughly " + eta.Format(estimate)
	}
	r.logOnce(plan)
	return nil
}

// computeDigest returns a hash of everything that determines the scores.
func (r *runner) computeDigest() string {
	hash := sha256.New()
	add := func(parts ...any) { _, _ = fmt.Fprintf(hash, "%#v\n", parts) } // Hash writes never fail.
	add(r.geneIDs, r.listMethods(), r.cuts, r.Ties, r.Absolute, r.MinGuides, r.Seed)
	for _, d := range r.dataSets {
		add(d.name, d.values.Digest)
	}
	for _, set := range r.guideSets {
		add(set.name, set.List, set.vertexCounts)
	}
	if r.terms != nil {
		for _, term := range r.terms.Terms {
			add(term.ID, len(term.Members))
			_, _ = hash.Write(scratch.Cast[byte](term.Members))
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}
