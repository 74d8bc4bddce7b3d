// Package sampleqc summarises the matrix behind a network: the depth of each sample, the
// principal components of the samples, and the profile of each module.
//
// It works on the input's values, before the steps of the build, so that it shows what those had to correct.
// Counts become counts per million. No result depends on the thread count or on the order of the rows.
package sampleqc

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/sheetfile"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/levels"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
)

// Options configures Summarize.
type Options struct {
	// Samples is the sample sheet. The default is the matrix's own sample table.
	Samples *annotation.Sheet
	// Batch names the column of Samples that has the batches. The default is the
	// column that divides a joint network into studies, or else the matrix's own batches.
	Batch string
	// Group names the column of Samples by which profiles are averaged. The default is
	// the batches, or else single samples if there are at most MaxGroups.
	Group string
	// Modules lists the genes of each module, as indexes into the network's genes.
	Modules [][]int32
	resource.Limits
	event.Listener
}

// MaxGroups is the maximum number of groups in a profile.
const MaxGroups = 200

// Sample holds the statistics of one sample.
type Sample struct {
	Name, Batch, Group string
	// IsExcluded is true if the build dropped the sample. It then has no Batch, Group or Scores.
	IsExcluded bool
	// Total is the sum of the sample's values. DetectedCount counts its positive values, and MissingCount its NaNs.
	Total                       float64
	DetectedCount, MissingCount int
	// Scores are the coordinates on the first two principal components.
	Scores [2]float64
}

// Summary is the result of Summarize.
type Summary struct {
	// Name is the name of the matrix, and Scale the kind of its values.
	Name string
	preprocess.Scale
	Samples []Sample
	// ComponentGeneCount is the number of genes behind the principal components, or 0 if there are none.
	ComponentGeneCount int
	// VarianceFractions holds each component's fraction of the variance of those genes.
	VarianceFractions [2]float64
	// BatchFractions holds the adjusted R² of each component's scores on the batches. It is 0 without batches.
	BatchFractions [2]float64
	// Groups lists the groups in order of first appearance, and Profiles the level of each module in each.
	// If IsLinear, that is the mean over the module's genes of the gene's mean in the group, relative to its
	// mean in all samples. Otherwise it is the mean z-score. It is NaN if no gene has a value.
	Groups   []string
	Profiles [][]float64
}

// summarizer holds the state of one call of Summarize.
type summarizer struct {
	Summary
	matrix *workmatrix.Matrix
	// rowByGene holds the row of each of the network's genes, or -1 if it is absent or excluded.
	rowByGene []int32
	// retained lists the samples that the build used, and factors the multiplier of the values of each.
	retained []int
	factors  []float64
	buffer   []float64
}

// Summarize reads and closes reader, the matrix of the network of view. It logs a warning
// if that is not the very matrix from which the network was built.
func Summarize(ctx context.Context, view *query.View, reader *matrix.Reader, options Options) (*Summary, error) {
	options.Limits = options.WithDefaults("")
	stepOptions := preprocess.Options{Limits: options.Limits, Listener: options.Listener}
	loaded, err := levels.ReadSource(ctx, view, reader, preprocess.Recipe{}, stepOptions)
	if err != nil {
		return nil, err
	}
	defer loaded.Close()
	s := &summarizer{Name: loaded.Name, Scale: loaded.Scale, matrix: loaded.Matrix, buffer: make([]float64, loaded.Stride())}
	if err := s.matchNetwork(ctx, view, loaded.GeneByRow, options); err != nil {
		return nil, err
	}
	if err := s.measureSamples(ctx, view.Input); err != nil {
		return nil, err
	}
	if err := s.assignGroups(view.Input, options); err != nil {
		return nil, err
	}
	if err := s.computeComponents(ctx, options.Threads); err != nil {
		return nil, err
	}
	if err := s.computeProfiles(ctx, options.Modules); err != nil {
		return nil, err
	}
	return &s.Summary, nil
}

// matchNetwork sets rowByGene, the inverse of geneByRow, and compares the matrix with the one that view records.
func (s *summarizer) matchNetwork(ctx context.Context, view *query.View, geneByRow []int32, options Options) error {
	reasons, err := view.ExclusionReasons()
	if err != nil {
		return err
	}
	s.rowByGene = slices.Repeat([]int32{-1}, len(view.Genes))
	for row, gene := range geneByRow {
		if gene >= 0 && reasons[gene] == "" {
			s.rowByGene[gene] = int32(row)
		}
	}
	if view.Input == nil || view.Input.Joint != nil { // A joint network records only the digest of its vectors.
		return nil
	}
	digest, err := workmatrix.ComputeDigest(ctx, s.matrix, options.Threads)
	if err == nil && digest != view.Input.Digest {
		options.Warnf("the names or values of %s differ from those that %s was built from, "+
			"so its samples and profiles may not describe this network", s.Name, view.Path)
	}
	return err
}

// measureSamples sets Samples, retained and factors. input, which may be nil, lists the dropped samples.
func (s *summarizer) measureSamples(ctx context.Context, input *network.Input) error {
	isDropped := map[string]bool{}
	if input != nil {
		for _, dropped := range input.Dropped {
			name := dropped.Name
			if input.Joint != nil {
				_, name, _ = strings.Cut(name, ": ") // It follows the name of its study.
			}
			isDropped[name] = true
		}
	}
	for _, name := range s.matrix.Samples {
		s.Samples = append(s.Samples, Sample{Name: name, IsExcluded: isDropped[name]})
	}
	// One worker keeps the order of the sums fixed.
	err := s.matrix.ForEachRow(ctx, 1, func(_, _ int, row []float64) error {
		for i, value := range row[:len(s.Samples)] {
			sample := &s.Samples[i]
			if math.IsNaN(value) {
				sample.MissingCount++
				continue
			}
			sample.Total += value
			if value > 0 {
				sample.DetectedCount++
			}
		}
		return nil
	})
	for i, sample := range s.Samples {
		if sample.IsExcluded {
			continue
		}
		factor := 1.0
		if s.IsCounts && sample.Total > 0 {
			factor = 1e6 / sample.Total
		}
		s.retained = append(s.retained, i)
		s.factors = append(s.factors, factor)
	}
	if err == nil && len(s.retained) == 0 {
		return fmt.Errorf("the build dropped every sample of %s; use the matrix that the network was built from", s.Name)
	}
	return err
}

// assignGroups sets the Batch and the Group of each retained sample.
func (s *summarizer) assignGroups(input *network.Input, options Options) error {
	sheet := preprocess.CombineSheets(options.Samples, s.matrix.SampleSheet())
	if options.Batch == "" && sheet != nil && input != nil && input.Joint != nil {
		if column := input.Joint.Within; (*sheetfile.Sheet)(sheet).GetSource(column).HasColumn(column) {
			options.Batch = input.Joint.Within
		}
	}
	if options.Samples != nil && options.Batch == "" && options.Group == "" {
		return option.Errorf("{Samples} requires {Batch} or {Group}; the columns of %s are %s",
			sheet.Path, strings.Join(sheet.ColumnNames(), ", "))
	}
	var names, ownBatches []string
	for _, i := range s.retained {
		names = append(names, s.Samples[i].Name)
		if len(s.matrix.Batches) > 0 {
			ownBatches = append(ownBatches, s.matrix.Batches[i])
		}
	}
	readColumn := func(column string, defaultValues []string) ([]string, error) {
		if column == "" {
			return defaultValues, nil
		} else if sheet == nil {
			return nil, option.Errorf("the column %q requires a sample sheet; set {Samples}", column)
		}
		return sheet.GetValues(column, names)
	}
	if len(slices.Compact(slices.Clone(ownBatches))) < 2 {
		ownBatches = nil
	}
	batches, err := readColumn(options.Batch, ownBatches)
	if err != nil {
		return err
	}
	groups, err := readColumn(options.Group, batches)
	if err != nil {
		return err
	}
	if count := len(slices.Compact(slices.Sorted(slices.Values(groups)))); count > MaxGroups && options.Group != "" {
		return option.Errorf("{Group %s} has %d distinct values; the maximum is %d", options.Group, count, MaxGroups)
	}
	for k, i := range s.retained {
		if batches != nil {
			s.Samples[i].Batch = batches[k]
		}
		if groups != nil {
			s.Samples[i].Group = groups[k]
		}
	}
	return nil
}

// readLevels writes the level of the gene in row in each retained sample to output, using
// buffer, which has the stride of the matrix. It is safe for concurrent use.
func (s *summarizer) readLevels(row int32, buffer, output []float64) error {
	values, err := s.matrix.Row(int(row), buffer)
	if err != nil {
		return err
	}
	for k, i := range s.retained {
		output[k] = values[i] * s.factors[k]
	}
	return nil
}

// computeObservedMean returns the mean and the number of the values that are not NaN.
func computeObservedMean(values []float64) (mean float64, count int) {
	for _, value := range values {
		if !math.IsNaN(value) {
			mean += value
			count++
		}
	}
	return mean / float64(count), count
}
