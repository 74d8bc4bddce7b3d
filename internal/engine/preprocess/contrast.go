package preprocess

import (
	"slices"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/format/sheetfile"
	"github.com/corank/corank/internal/option"
)

// SplitSamples returns, for each value of contrast, the ascending indexes of the samples that have
// it in column, as GetLabels reads that. It returns an error unless each value has at least minSampleCount.
// isFiltered reports, for that error, that filters may have removed some of the input's samples.
func SplitSamples(
	s *annotation.Sheet,
	column string, contrast [2]string, samples []string, summedCells map[string][]string, minSampleCount int, isFiltered bool,
) (groups [2][]int, err error) {
	labels, err := (*sheetfile.Sheet)(s).GetLabels(column, samples, summedCells)
	if err != nil {
		return groups, err
	}
	for condition, name := range contrast {
		for sample, label := range labels {
			if label == name {
				groups[condition] = append(groups[condition], sample)
			}
		}
		switch group := groups[condition]; {
		case len(group) == 0 && !isFiltered:
			known := slices.Compact(slices.Sorted(slices.Values(labels)))
			return groups, option.Errorf("%s: no sample of the matrix has the %s %q; choose {Contrast} from values such as %q",
				s.Path, column, name, known[:min(len(known), 10)])
		case len(group) < minSampleCount:
			var names []string
			for _, sample := range group {
				names = append(names, samples[sample])
			}
			qualifier := ""
			if isFiltered {
				qualifier = " after the filters"
			}
			return groups, option.Errorf("%s: the condition %q has %d samples%s, but correlation needs at least %d in this analysis; "+
				"add samples to %q, or choose another {Contrast}", s.Path, name, len(group), qualifier, minSampleCount, names)
		}
	}
	return groups, nil
}
