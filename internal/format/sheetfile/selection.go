package sheetfile

import (
	"slices"

	"github.com/corank/corank/internal/option"
)

// FindSamples reports, for each of samples, whether s has a row for it. It returns an error if no sample has one.
func (s *Sheet) FindSamples(samples []string) (isListed []bool, err error) {
	isListed, _, err = s.matchSamples(samples)
	return isListed, err
}

// IsCellSelection reports whether s lists only some of samples on purpose, as a table of the cells that
// passed quality control does. That requires at least 50 samples, and no row that matches none of them,
// because such a row may be a misspelling.
func (s *Sheet) IsCellSelection(samples []string) bool {
	const minCellCount = 50
	if len(samples) < minCellCount || s.embedded != nil {
		return false
	}
	isListed, hasUnknownRow, err := s.matchSamples(samples)
	return err == nil && !hasUnknownRow && slices.Contains(isListed, false)
}

// GetLabels is GetValues for a column of group labels, with two extensions. If s is a selection of
// cells, an unlisted cell has the label "". A sample that is a key of summedCells is the sum of
// those cells, and has their label; it is an error if they have several. If s matches no cell, its rows are the sums.
func (s *Sheet) GetLabels(column string, samples []string, summedCells map[string][]string) ([]string, error) {
	s, hasSumRows := s.ResolveSums(column, summedCells)
	if hasSumRows {
		return s.GetValues(column, samples)
	}
	var isListed []bool
	if summedCells == nil && s.IsCellSelection(samples) {
		isListed, _ = s.FindSamples(samples) // IsCellSelection has matched them without an error.
	}
	var cells []string
	var sampleIndexes []int
	for i, sample := range samples {
		if isListed != nil && !isListed[i] {
			continue
		}
		members := summedCells[sample]
		if members == nil {
			members = samples[i : i+1]
		}
		cells = append(cells, members...)
		sampleIndexes = append(sampleIndexes, slices.Repeat([]int{i}, len(members))...)
	}
	values, err := s.GetValues(column, cells)
	if err != nil {
		return nil, err
	}
	labels := make([]string, len(samples))
	for i, sample := range sampleIndexes {
		if i > 0 && sample == sampleIndexes[i-1] && values[i] != labels[sample] {
			return nil, option.Errorf("%s: %q sums cells whose %s is %q and %q; add +%[3]s to the step pseudobulk, "+
				"or set {Batch %[3]s} for metacells", s.Path, samples[sample], column, labels[sample], values[i])
		}
		labels[sample] = values[i]
	}
	return labels, nil
}

// matchSamples implements FindSamples, and reports whether a row below the header matches no sample.
func (s *Sheet) matchSamples(samples []string) (isListed []bool, hasUnknownRow bool, err error) {
	if s.embedded != nil {
		return slices.Repeat([]bool{true}, len(samples)), false, nil
	}
	keys := newKeyIndex(samples)
	keyColumn, err := s.findKeyColumn(s.rows, "sample", keys)
	if err != nil {
		return nil, false, err
	}
	isListed = make([]bool, len(samples))
	for i, row := range s.rows { // A list of barcodes may have no header.
		if key := keys.findKey(row.Field(keyColumn)); key >= 0 {
			isListed[key] = true
		} else if i > 0 {
			hasUnknownRow = true
		}
	}
	for i, name := range samples {
		isListed[i] = isListed[keys.exact[name]]
	}
	return isListed, hasUnknownRow, nil
}
