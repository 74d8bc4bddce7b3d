package sampleqc

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/corank/corank/internal/query/levels"
)

// computeProfiles sets Groups and Profiles, unless there are more than MaxGroups groups.
func (s *summarizer) computeProfiles(ctx context.Context, modules [][]int32) error {
	hasGroups := slices.ContainsFunc(s.Samples, func(sample Sample) bool { return sample.Group != "" })
	labels := make([]string, len(s.retained))
	for k, i := range s.retained {
		labels[k] = s.Samples[i].Name
		if hasGroups {
			labels[k] = s.Samples[i].Group
		}
	}
	groups, members := levels.GroupSamples(labels)
	if len(groups) > MaxGroups {
		return nil
	}
	s.Groups = groups
	for _, genes := range modules {
		profile, err := s.computeProfile(ctx, genes, members)
		if err != nil {
			return err
		}
		s.Profiles = append(s.Profiles, profile)
	}
	return nil
}

// computeProfile returns the element of Profiles for genes. members lists the retained samples of each group.
func (s *summarizer) computeProfile(ctx context.Context, genes []int32, members [][]int) ([]float64, error) {
	sums := make([]float64, len(members))
	geneCounts := make([]float64, len(members))
	values := make([]float64, len(s.retained))
	for _, gene := range genes {
		if s.rowByGene[gene] < 0 {
			continue
		}
		if err := cmp.Or(ctx.Err(), s.readLevels(s.rowByGene[gene], s.buffer, values)); err != nil {
			return nil, err
		}
		s.scaleLevels(values)
		for group, mean := range levels.AverageGroups(values, members) {
			if !math.IsNaN(mean) {
				sums[group] += mean
				geneCounts[group]++
			}
		}
	}
	floats.Div(sums, geneCounts)
	return sums, nil
}

// scaleLevels divides linear values by their mean, and converts others to z-scores. They become NaN if that is undefined.
func (s *summarizer) scaleLevels(values []float64) {
	mean, count := computeObservedMean(values)
	divisor := mean
	if !s.IsLinear {
		floats.AddConst(-mean, values)
		squares := 0.0
		for _, deviation := range values {
			if !math.IsNaN(deviation) {
				squares += deviation * deviation
			}
		}
		divisor = math.Sqrt(squares / float64(count-1))
	}
	for i := range values {
		values[i] /= divisor
	}
}
