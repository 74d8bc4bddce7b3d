package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corank/corank/engine/internal/joint"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
)

// GroupOptions configures BuildGroups.
type GroupOptions struct {
	// Options apply to each group by itself.
	Options
	// By names the column that defines the groups. The column is that of Samples, or else of the matrix's own sample table.
	By      string
	Samples *annotation.Sheet
	// MinSamples is the size of the smallest group that gets a network. The default is 6, or 20 if the matrix has 200 samples or more.
	MinSamples int
}

// GroupNetwork is the outcome of BuildGroups for one group.
type GroupNetwork struct {
	// Label is the group's value in the column, and SampleCount its size before normalisation.
	Label       string
	SampleCount int
	// FileName is the name of the network in the output directory. It is "", and Manifest is nil, if the group was too small.
	FileName string
	Manifest *network.Manifest
}

// BuildGroups reads and closes reader, and builds one network for each group of its samples in the
// existing outputDirectory. It returns the groups in byte order. Each network equals that of a matrix
// that holds only its group. BuildGroups writes no checkpoints, and after an error the earlier networks remain.
func BuildGroups(ctx context.Context, reader *matrix.Reader, outputDirectory string, options GroupOptions) (_ []GroupNetwork, err error) {
	defer parallel.Recover(&err)
	defer reader.Close()
	options.Options, err = options.resolve(reader, outputDirectory)
	if err != nil {
		return nil, err
	}
	groups, err := options.findSampleGroups(reader, options.By, options.Samples)
	if err != nil {
		return nil, err
	}
	results := make([]GroupNetwork, len(groups))
	for i, group := range groups {
		results[i] = GroupNetwork{Label: group.Label, SampleCount: len(group.SampleIndexes)}
	}
	groups, err = options.removeSmallGroups(reader, groups)
	if err != nil {
		return nil, err
	}
	split, err := joint.SplitMatrix(ctx, reader, groups, options.Limits)
	if err != nil {
		return nil, err
	}
	defer split.Close()
	reader.Close()

	labels := make([]string, len(groups))
	for i, group := range groups {
		labels[i] = group.Label
	}
	for i, stem := range disk.MakeFileNames(labels) {
		index, _ := slices.BinarySearchFunc(
			results,
			labels[i],
			func(r GroupNetwork, label string) int { return strings.Compare(r.Label, label) },
		)
		result := &results[index]
		result.FileName = stem + ".net"
		groupReader, err := split.OpenGroup(i, options.Threads)
		if err != nil {
			return nil, err
		}
		groupReader.Path = fmt.Sprintf("%s (%s %q)", reader.Name(), options.By, result.Label)
		// This is how the step select-samples records the same selection.
		groupReader.Steps = append(slices.Clip(groupReader.Steps), "select-samples="+options.By+":"+result.Label)
		groupOptions := options.newGroupOptions(result.Label, split.ReservedBytes())
		result.Manifest, err = BuildFrom(ctx, groupReader, filepath.Join(outputDirectory, result.FileName), groupOptions)
		if memoryErr, ok := errors.AsType[*MemoryError](err); ok {
			// The split buffers a sixteenth of any limit.
			return nil, &MemoryError{Limit: options.Memory, Required: options.Memory + (memoryErr.Required-memoryErr.Limit)*8/7 + 1}
		}
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

// removeSmallGroups returns those of groups that have o.MinSamples samples, and logs the others.
func (o GroupOptions) removeSmallGroups(reader *matrix.Reader, groups []joint.Group) ([]joint.Group, error) {
	const maxListedGroups = 20
	defaultCount := 6
	if len(reader.Samples) >= 200 {
		defaultCount = 20
	}
	minCount := cmp.Or(o.MinSamples, defaultCount)
	if minCount < minSampleCount {
		return nil, option.Errorf("{MinSamples} must be at least %d, got %d", minSampleCount, minCount)
	}
	var retained []joint.Group
	var skipped []string
	for _, group := range groups {
		if len(group.SampleIndexes) >= minCount {
			retained = append(retained, group)
		} else if len(skipped) < maxListedGroups {
			skipped = append(skipped, fmt.Sprintf("%q (%d)", group.Label, len(group.SampleIndexes)))
		}
	}
	switch skippedCount := len(groups) - len(retained); {
	case len(retained) == 0:
		return nil, option.Errorf("%s: none of the %d groups of {By %s} has %d samples; choose another column, or lower {MinSamples}",
			reader.Name(), len(groups), o.By, minCount)
	case skippedCount > len(skipped):
		skipped = append(skipped, fmt.Sprintf("and %d more", skippedCount-len(skipped)))
	}
	if len(skipped) > 0 {
		o.Warnf("skipped the groups that have fewer than %d samples ({MinSamples}): %s", minCount, strings.Join(skipped, ", "))
	}
	return retained, nil
}

// newGroupOptions returns the options for the network of the group called label, while reservedBytes are in use.
func (o GroupOptions) newGroupOptions(label string, reservedBytes int64) Options {
	options := o.Options
	options.Memory = max(1, o.Memory-reservedBytes)
	if o.Normalize.Where[o.By] != nil {
		options.Normalize.Where = maps.Clone(o.Normalize.Where)
		options.Normalize.Where[o.By] = []string{label}
	}
	options.CheckpointAfter = math.MaxInt64
	if o.Logger != nil {
		options.Logger = event.NewLogger(func(message string) { o.Info(label + ": " + message) })
	}
	if o.Progress != nil {
		options.Progress = func(stage string, fraction float64) { o.Progress(label+": "+stage, fraction) }
	}
	return options
}
