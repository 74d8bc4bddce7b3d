package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/corank/corank/engine/internal/joint"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
)

// JoinOptions configures Join.
type JoinOptions struct {
	// Options are those of the build. Measure, Normalize and MinOverlap apply to each study by itself.
	Options
	// Read configures the reading of every matrix; its limits and listener are ignored. Read.Join
	// is "inner" to retain the genes that pass normalisation in every study, or "outer" for those
	// that pass in any. The default is "inner", or "outer" with Within.
	Read matrix.Options
	// Within names a sample column, each of whose groups becomes a study. The column is that of
	// Samples, or else of the matrix's own sample table. "batch" selects the files of an import.
	Within  string
	Samples *annotation.Sheet
	// StudyWeights replaces the estimated weights. It holds "equal", or a non-negative number for
	// each study: either as "NAME=NUMBER", or alone in the order of the paths, then of the group names.
	StudyWeights []string
	// IDMap renames genes after normalisation. Rows of a study that get the same ID, such
	// as the probes of a gene, are averaged.
	IDMap map[string]string
	// Recorded, if set, is the join to repeat, from a network's manifest. It supplies the measure,
	// Within, Read.Join, the weights and, unless Normalize has steps, those. The studies must be the same.
	Recorded *network.Joint
}

// Join normalises each matrix at paths by itself, and returns one joint matrix. BuildFrom,
// BuildShard, Merge, DryRun and OpenRows accept that matrix with options.Options, and give a pair
// the weighted mean of its correlations in the studies. A study that lacks either gene contributes
// 0, and a missing value counts as its gene's mean in that study.
//
// The result does not depend on the order of paths. Only as many studies as fit
// options.Memory are in memory at once. The caller must close the result, unless it passes it to a function that does.
func Join(ctx context.Context, paths []string, options JoinOptions) (reader *matrix.Reader, err error) {
	defer parallel.Recover(&err)
	j, err := newJoiner(options)
	if err != nil {
		return nil, err
	}
	defer j.closeInputs()
	inputs, err := j.inspectPaths(ctx, paths)
	if err != nil {
		return nil, err
	}
	return j.joinStudies(ctx, inputs)
}

// JoinFrom is Join for readers, which it closes, with estimated weights and the genes that all of them have.
func JoinFrom(ctx context.Context, readers []*matrix.Reader, options Options) (joined *matrix.Reader, err error) {
	defer parallel.Recover(&err)
	inputs := make([]studyInput, len(readers))
	for i, reader := range readers {
		defer reader.Close()
		inputs[i] = studyInput{
			name:        matrix.DeriveStudyName(reader.Name()),
			source:      reader.Name(),
			sampleCount: len(reader.Samples),
			open:        func(Limits, Listener) (*matrix.Reader, error) { return reader, nil },
		}
	}
	j, err := newJoiner(JoinOptions{Options: options})
	if err != nil {
		return nil, err
	}
	return j.joinStudies(ctx, inputs)
}

// joiner holds the state of one call of Join.
type joiner struct {
	JoinOptions
	store      *joint.Store
	studyCount int
	// cleanups releases the readers and splits behind the inputs, which occupy inputBytes.
	cleanups   []func()
	inputBytes int64
	// renamedCount counts the rows to which IDMap applied.
	renamedCount int
}

func newJoiner(options JoinOptions) (*joiner, error) {
	if recorded := options.Recorded; recorded != nil {
		options.Measure = Measure(recorded.Measure)
		options.MinOverlap = recorded.MinOverlap
		options.Within = recorded.Within
		options.Read.Join = recorded.Join
		options.StudyWeights = nil
		if len(options.Normalize.Steps) == 0 {
			options.Normalize.Steps = recorded.RequestedSteps
		}
	}
	if options.Within != "" {
		options.Read.Join = cmp.Or(options.Read.Join, "outer")
	}
	options.Read.Join = cmp.Or(options.Read.Join, "inner")
	options.Options = options.withDefaults()
	options.Limits = options.WithDefaults("")
	return &joiner{JoinOptions: options}, options.Check()
}

// Check returns an error if the options are invalid for every set of matrices.
func (o JoinOptions) Check() error {
	_, _, err := parseStudyWeights(o.StudyWeights)
	return cmp.Or(o.Options.Check(), o.Read.Check(), o.withDefaults().checkJoinable(), err)
}

// checkJoinable returns an error unless o can apply to a joint matrix.
func (o Options) checkJoinable() error {
	// These are the measures whose value is the dot product of two unit vectors.
	isJoinable := func(m measure) bool { return m.IsDotProduct && m.AcceptsProbes }
	switch {
	case !isJoinable(o.getMeasure()):
		return option.Errorf(
			"{Measure %s} cannot be joined across studies; use %s, or build a network from each and combine those by a vote",
			o.Measure,
			formatMeasureNames(isJoinable),
		)
	case o.PValues:
		return option.Errorf(
			"{PValues} does not apply to a joint network, as a weighted mean of correlations has no known null distribution",
		)
	case o.Probes != nil:
		return option.Errorf("{Probes} does not apply to a joint network; use {IDMap FILE} to join probes to genes")
	case o.Weights != nil:
		return option.Errorf("a joint network takes a weight for each study, not for each sample")
	}
	return nil
}

func (j *joiner) closeInputs() {
	for _, cleanup := range j.cleanups {
		cleanup()
	}
	j.cleanups = nil
}

// joinStudies returns the joint matrix of inputs.
func (j *joiner) joinStudies(ctx context.Context, inputs []studyInput) (reader *matrix.Reader, err error) {
	weights, err := resolveStudyWeights(j.StudyWeights, inputs)
	if err != nil {
		return nil, err
	}
	j.store = joint.NewStore(ctx, len(inputs), j.Limits)
	defer func() {
		if err != nil {
			j.store.Close()
		}
	}()
	j.studyCount = len(inputs)
	if err := j.addStudies(ctx, inputs); err != nil {
		return nil, err
	}
	for i, weight := range weights {
		j.store.Studies[i].Weight = weight
	}
	if err := j.checkGenes(); err != nil {
		return nil, err
	}
	description := network.Joint{
		Join:               j.Read.Join,
		Within:             j.Within,
		HasProvidedWeights: weights != nil,
		Measure:            string(j.Measure),
		RequestedSteps:     j.Normalize.Steps,
		MinOverlap:         j.MinOverlap,
	}
	if j.Recorded != nil {
		description.HasProvidedWeights = j.Recorded.HasProvidedWeights
		if err := j.restoreStudies(); err != nil {
			return nil, err
		}
	}
	reader, err = j.store.OpenReader(ctx, description, j.Threads)
	if err == nil {
		j.logWeights()
	}
	return reader, err
}

// checkGenes returns an error if the studies have too few genes in common, and otherwise logs their overlap.
func (j *joiner) checkGenes() error {
	if len(j.IDMap) > 0 && j.renamedCount == 0 {
		return option.Errorf("{IDMap} renames no gene: it replaces IDs such as %q, but the matrices have %s; "+
			"its first column must hold the IDs to replace", slices.Min(slices.Collect(maps.Keys(j.IDMap))), j.store.FormatExampleIDs())
	}
	if err := j.store.CheckOverlap(); err != nil {
		return option.Errorf("%w; convert them to one kind with {IDMap FILE}, or with {StripVersions} if they differ by a version", err)
	}
	commonCount, unionCount := j.store.CountGenes()
	studyCount := len(j.store.Studies)
	switch {
	case commonCount == unionCount:
	case j.Read.Join == "outer":
		j.Infof("%d of %d genes are in all %d studies; a study that lacks a gene adds 0 to its values", commonCount, unionCount, studyCount)
	case commonCount < 2:
		return option.Errorf("the %d studies have %d genes in common, with IDs such as %s; use {Join outer}, or {IDMap FILE}",
			studyCount, commonCount, j.store.FormatExampleIDs())
	default:
		j.Warnf(
			"%d of %d genes are in all %d studies after normalisation; {Join outer} retains the others",
			commonCount,
			unionCount,
			studyCount,
		)
	}
	return nil
}

// restoreStudies gives each study the name and weight that j.Recorded has for its digest.
func (j *joiner) restoreStudies() error {
	unmatched := slices.Clone(j.Recorded.Studies)
	for _, study := range j.store.Studies {
		index := slices.IndexFunc(unmatched, func(recorded network.Study) bool { return recorded.Digest == study.Digest })
		if index < 0 {
			return option.Errorf(
				"%s is not a study of the network; provide the matrices of its build, with the same {IDMap} and other files",
				study.Source,
			)
		}
		study.Name = unmatched[index].Name
		study.Weight = unmatched[index].Weight
		unmatched = slices.Delete(unmatched, index, index+1)
	}
	if len(unmatched) > 0 {
		return fmt.Errorf(
			"the network also has the study %q; provide all %d studies of its build",
			unmatched[0].Name,
			len(j.Recorded.Studies),
		)
	}
	return nil
}

// logWeights logs the weights of the heaviest studies.
func (j *joiner) logWeights() {
	const maxListedStudies = 10
	studies := slices.Clone(j.store.Studies)
	slices.SortStableFunc(studies, func(a, b *joint.Study) int { return cmp.Compare(b.Weight, a.Weight) })
	var phrases []string
	for _, study := range studies[:min(len(studies), maxListedStudies)] {
		phrases = append(phrases, fmt.Sprintf("%s %v%%", study.Name, math.Round(1000*study.Weight)/10))
	}
	if len(studies) > maxListedStudies {
		phrases = append(phrases, fmt.Sprintf("and %d more", len(studies)-maxListedStudies))
	}
	j.Infof("study weights: %s", strings.Join(phrases, ", "))
}

// listDroppedSamples returns the dropped samples of all studies, named as in "study: sample". j may be nil.
func listDroppedSamples(j *network.Joint) (dropped []network.DroppedSample) {
	if j == nil {
		return nil
	}
	for _, study := range j.Studies {
		for _, sample := range study.Dropped {
			dropped = append(dropped, network.DroppedSample{Name: study.Name + ": " + sample.Name, Reason: sample.Reason})
		}
	}
	return dropped
}
