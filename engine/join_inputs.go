package engine

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/corank/corank/engine/internal/joint"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/option"
)

// studyInput is a study that has not been read.
type studyInput struct {
	// name identifies the study in results, and source in messages.
	name, source string
	sampleCount  int
	open         func(limits Limits, listener Listener) (*matrix.Reader, error)
}

// batchColumn is the value of JoinOptions.Within that selects Header.Batches.
const batchColumn = "batch"

// inspectPaths returns the studies at paths. It checks what their headers can show, before any is normalised.
func (j *joiner) inspectPaths(ctx context.Context, paths []string) (inputs []studyInput, err error) {
	if err := checkDistinctFiles(paths); err != nil {
		return nil, err
	}
	for i, name := range nameStudies(paths) {
		var studies []studyInput
		if j.Within == "" {
			studies, err = j.inspectMatrix(ctx, paths[i], name)
		} else {
			studies, err = j.splitMatrix(ctx, paths[i], name, len(paths))
		}
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, studies...)
	}
	switch {
	case len(inputs) > 1:
		return inputs, nil
	case j.Recorded != nil:
		return nil, fmt.Errorf("the network joins %d studies; provide the matrix of each", len(j.Recorded.Studies))
	case j.Within != "":
		return nil, option.Errorf(
			"{Within %s} gives %d groups, but a join needs two; choose another column, or omit it",
			j.Within,
			len(inputs),
		)
	}
	return nil, option.Errorf("a join needs two matrices, or {Within COLUMN}")
}

// checkDistinctFiles returns an error if two of paths name one file.
func checkDistinctFiles(paths []string) error {
	infos := make([]os.FileInfo, len(paths))
	for i, path := range paths {
		infos[i], _ = os.Stat(path) // Opening the path reports any error.
		for k := range i {
			if paths[k] == path || os.SameFile(infos[k], infos[i]) {
				return fmt.Errorf("%s and %s are the same matrix; give each study once", paths[k], path)
			}
		}
	}
	return nil
}

// nameStudies returns a name for each of paths: that of its file, or the path if several files have that name.
func nameStudies(paths []string) []string {
	names := make([]string, len(paths))
	countsByName := map[string]int{}
	for i, path := range paths {
		names[i] = matrix.DeriveStudyName(path)
		countsByName[names[i]]++
	}
	for i, name := range names {
		if countsByName[name] > 1 {
			names[i] = paths[i]
		}
	}
	return names
}

func (j *joiner) openPath(ctx context.Context, path string, limits Limits, listener Listener) (*matrix.Reader, error) {
	options := j.Read
	options.Limits = limits
	options.Listener = listener
	return matrix.OpenFiles(ctx, []string{path}, options)
}

// inspectMatrix returns the matrix at path as one study. A file is closed until its turn, so that
// memory does not grow with the number of studies. A pipe cannot be reopened, and stays open.
func (j *joiner) inspectMatrix(ctx context.Context, path, name string) ([]studyInput, error) {
	info, err := os.Stat(path)
	isReopenable := path != "-" && err == nil && (info.Mode().IsRegular() || info.IsDir())
	listener := j.Listener
	if isReopenable {
		listener.Logger = nil
	}
	reader, err := j.openPath(ctx, path, j.Limits, listener)
	if err != nil {
		return nil, err
	}
	input := studyInput{name: name, source: reader.Name(), sampleCount: len(reader.Samples)}
	if isReopenable {
		reader.Close()
		input.open = func(limits Limits, listener Listener) (*matrix.Reader, error) {
			return j.openPath(ctx, path, limits, listener)
		}
	} else {
		j.cleanups = append(j.cleanups, reader.Close)
		input.open = func(Limits, Listener) (*matrix.Reader, error) { return reader, nil }
	}
	return []studyInput{input}, j.CheckMatrix(input.source, input.sampleCount, 0)
}

// splitMatrix returns a study for each group of j.Within in the matrix at path, which is one of matrixCount.
func (j *joiner) splitMatrix(ctx context.Context, path, name string, matrixCount int) (inputs []studyInput, err error) {
	reader, err := j.openPath(ctx, path, j.Limits, j.Listener)
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	groups, err := j.findGroups(reader)
	if err != nil {
		return nil, err
	}
	limits := j.Limits
	limits.Memory /= int64(matrixCount)
	split, err := joint.SplitMatrix(ctx, reader, groups, limits)
	if err != nil {
		return nil, err
	}
	j.cleanups = append(j.cleanups, split.Close)
	j.inputBytes += split.ReservedBytes()
	for i, group := range groups {
		input := studyInput{name: group.Label, source: fmt.Sprintf("%s (%s %q)", reader.Name(), j.Within, group.Label)}
		if matrixCount > 1 {
			input.name = name + ":" + group.Label
		}
		input.sampleCount = len(group.SampleIndexes)
		input.open = func(limits Limits, _ Listener) (*matrix.Reader, error) {
			groupReader, err := split.OpenGroup(i, limits.Threads)
			groupReader.Path = input.source
			return groupReader, err
		}
		inputs = append(inputs, input)
	}
	return inputs, nil
}

// findGroups returns the groups of j.Within among the samples of reader, without those that j.Normalize.Where rejects.
func (j *joiner) findGroups(reader *matrix.Reader) ([]joint.Group, error) {
	groups, err := j.findSampleGroups(reader, j.Within, j.Samples)
	if err != nil {
		return nil, err
	}
	for _, group := range groups {
		if len(group.SampleIndexes) < minSampleCount {
			return nil, option.Errorf("%s: the %s %q has %d samples, but correlation needs at least %d; "+
				"merge it with another group, or leave its fields empty in {Samples}",
				reader.Name(), j.Within, group.Label, len(group.SampleIndexes), minSampleCount)
		}
	}
	return groups, nil
}

// equalWeights is the element of JoinOptions.StudyWeights that gives every study the same weight.
const equalWeights = "equal"

// parseStudyWeights parses JoinOptions.StudyWeights. names is nil for weights by position, and both results are nil for equal weights.
func parseStudyWeights(texts []string) (names []string, weights []float64, err error) {
	const maxWeight = 1e12
	if len(texts) == 0 || slices.Equal(texts, []string{equalWeights}) {
		return nil, nil, nil
	}
	for _, text := range texts {
		name, number, isNamed := strings.CutLast(text, "=")
		if isNamed {
			names = append(names, strings.TrimSpace(name))
		} else {
			number = text
		}
		weight, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
		if err != nil || !(weight == 0 || weight >= 1/maxWeight && weight <= maxWeight) {
			return nil, nil, option.Errorf("{StudyWeights} must be equal, or a list such as 2,1 or leaf=2,root=1 "+
				"whose numbers are 0 or in [1e-12, 1e12]; got %q", text)
		}
		weights = append(weights, weight)
	}
	switch {
	case names != nil && len(names) < len(weights):
		return nil, nil, option.Errorf("{StudyWeights} must name either every study or none")
	case slices.Max(weights) == 0:
		return nil, nil, option.Errorf("{StudyWeights} must have a weight above 0")
	}
	return names, weights, nil
}

// resolveStudyWeights returns the weight that texts gives each of inputs, or nil if texts is empty.
func resolveStudyWeights(texts []string, inputs []studyInput) ([]float64, error) {
	names, weights, err := parseStudyWeights(texts)
	if err != nil || len(texts) == 0 {
		return nil, err
	}
	if weights == nil {
		return slices.Repeat([]float64{1}, len(inputs)), nil
	}
	studyNames := make([]string, len(inputs))
	for i, input := range inputs {
		studyNames[i] = input.name
	}
	if len(weights) != len(inputs) {
		return nil, option.Errorf("{StudyWeights} has %d weights for the %d studies %q", len(weights), len(inputs), studyNames)
	}
	if names == nil {
		return weights, nil
	}
	ordered := slices.Repeat([]float64{math.NaN()}, len(inputs))
	for i, name := range names {
		index := slices.IndexFunc(inputs, func(input studyInput) bool { return input.name == name || input.source == name })
		if index < 0 || !math.IsNaN(ordered[index]) {
			return nil, option.Errorf("{StudyWeights} must name each of the studies %q once; got %q", studyNames, name)
		}
		ordered[index] = weights[i]
	}
	return ordered, nil
}
