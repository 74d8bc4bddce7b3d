package compare

import (
	"context"
	"slices"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/matrix"
)

// jointName takes the place of a matrix's name for the joint data sets.
const jointName = "joint"

// addJointDataSets adds, for each normalisation of the quick preset, the join of all sources under
// it. It adds none for one source, for provided normalisations, or if a measure cannot be joined.
func (r *runner) addJointDataSets(sources []*source) {
	hasNormalizations := slices.ContainsFunc(sources, func(s *source) bool { return len(s.Normalizations) > 0 })
	hasUnjoinableMethod := slices.ContainsFunc(r.listMethods(), func(m method) bool {
		return engine.JoinOptions{Options: r.newBuildOptions(m, "")}.Check() != nil
	})
	if len(sources) < 2 || preset(r.Preset) == paperPreset || hasNormalizations || hasUnjoinableMethod {
		return
	}
	jointSource := &source{name: jointName, raw: &cachedMatrix{GeneIDs: r.geneIDs}}
	singles := r.dataSets
	for _, steps := range quickPreset.listNormalizations(false) {
		joint := &dataSet{name: jointName + ":" + formatSteps(steps), source: jointSource, recipe: r.makeRecipe(steps)}
		digests := map[string]bool{}
		for _, d := range singles {
			if slices.Equal(d.recipe.Steps, steps) {
				joint.studies = append(joint.studies, d)
				digests[d.values.Digest] = true
			}
		}
		// A matrix cannot be joined with a copy of itself.
		if len(digests) == len(sources) {
			joint.values = joint.studies[0].values
			r.dataSets = append(r.dataSets, joint)
		}
	}
}

// listStudyPaths returns the paths of the matrices of a joint data set, and nil for any other.
func (d *dataSet) listStudyPaths() (paths []string) {
	for _, study := range d.studies {
		paths = append(paths, study.source.Path)
	}
	return paths
}

// countSamples returns the number of samples that normalisation retained.
func (d *dataSet) countSamples() (sampleCount int) {
	if d.studies == nil {
		return len(d.values.Header.Samples)
	}
	for _, study := range d.studies {
		sampleCount += study.countSamples()
	}
	return sampleCount
}

// buildNetwork builds the network of d at outputPath.
func (d *dataSet) buildNetwork(ctx context.Context, outputPath string, options engine.Options) error {
	if d.studies == nil {
		_, err := d.values.buildNetwork(ctx, outputPath, options)
		return err
	}
	readers := make([]*matrix.Reader, len(d.studies))
	for i, study := range d.studies {
		reader, err := study.values.openReader(options.Threads)
		if err != nil {
			return err
		}
		readers[i] = reader
	}
	options.Normalize.Steps = []string{normalize.None}
	reader, err := engine.JoinFrom(ctx, readers, options)
	if err != nil {
		return err
	}
	_, err = engine.BuildFrom(ctx, reader, outputPath, options)
	return err
}
