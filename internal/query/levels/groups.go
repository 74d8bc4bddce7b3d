package levels

import "math"

// unnamedGroup names the group of the samples that have no value in a column of a sample sheet.
const unnamedGroup = "(no value)"

// GroupSamples returns the distinct elements of labels in order of first appearance, and the indexes of each.
// The name of an empty label is unnamedGroup.
func GroupSamples(labels []string) (names []string, groups [][]int) {
	groupByName := map[string]int{}
	for i, name := range labels {
		if name == "" {
			name = unnamedGroup
		}
		group, isKnown := groupByName[name]
		if !isKnown {
			group = len(names)
			groupByName[name] = group
			names = append(names, name)
			groups = append(groups, nil)
		}
		groups[group] = append(groups[group], i)
	}
	return names, groups
}

// AverageGroups returns the mean of the values other than NaN at the indexes of each of groups, or NaN if there are none.
func AverageGroups(values []float64, groups [][]int) []float64 {
	means := make([]float64, len(groups))
	for group, indexes := range groups {
		var sum, count float64
		for _, index := range indexes {
			if !math.IsNaN(values[index]) {
				sum += values[index]
				count++
			}
		}
		means[group] = sum / count
	}
	return means
}

// ConvertToLog replaces each x of values with log2(x + 1).
func ConvertToLog(values []float64) {
	for i, value := range values {
		if value != 0 {
			values[i] = math.Log1p(value) / math.Ln2
		}
	}
}
