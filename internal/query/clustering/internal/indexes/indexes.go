// Package indexes manipulates permutations and cluster labels.
package indexes

import (
	"cmp"
	"slices"
)

// NewSequence returns 0, 1, ..., count−1.
func NewSequence(count int) []int32 {
	sequence := make([]int32, count)
	for i := range sequence {
		sequence[i] = int32(i)
	}
	return sequence
}

// Invert returns the index of each element in permutation.
func Invert(permutation []int32) []int32 {
	inverse := make([]int32, len(permutation))
	for index, element := range permutation {
		inverse[element] = int32(index)
	}
	return inverse
}

// GroupByLabel returns, for each label from 0 to the maximum, the ascending indexes at which labels has it.
func GroupByLabel(labels []int32) [][]int32 {
	groups := make([][]int32, 1)
	for index, label := range labels {
		for int(label) >= len(groups) {
			groups = append(groups, nil)
		}
		groups[label] = append(groups[label], int32(index))
	}
	return groups
}

// RelabelBySize returns labels renumbered from 1 in descending order of cluster size.
// Ties go to the cluster with the lowest index. The label 0 is unchanged.
func RelabelBySize(labels []int32) []int32 {
	clusters := slices.DeleteFunc(GroupByLabel(labels)[1:], func(members []int32) bool { return members == nil })
	slices.SortFunc(clusters, func(a, b []int32) int { return cmp.Or(len(b)-len(a), cmp.Compare(a[0], b[0])) })
	relabelled := make([]int32, len(labels))
	for i, members := range clusters {
		for _, index := range members {
			relabelled[index] = int32(i + 1)
		}
	}
	return relabelled
}
