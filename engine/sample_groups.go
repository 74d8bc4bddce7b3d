package engine

import (
	"slices"

	"github.com/corank/corank/engine/internal/joint"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/format/sheetfile"
	"github.com/corank/corank/internal/option"
)

// findSampleGroups returns the groups of column among the samples of reader, without those that
// o.Normalize.Where rejects. sheet is as for readGroupLabels.
func (o Options) findSampleGroups(reader *matrix.Reader, column string, sheet *annotation.Sheet) ([]joint.Group, error) {
	labels, err := readGroupLabels(reader, column, sheet)
	if err != nil {
		return nil, err
	}
	groups := joint.GroupSamples(labels)
	o.logUnlabelledSamples(reader, column, sheet, labels)
	if selected := o.Normalize.Where[column]; selected != nil {
		groups = slices.DeleteFunc(groups, func(group joint.Group) bool { return !slices.Contains(selected, group.Label) })
	}
	return groups, nil
}

// logUnlabelledSamples warns of the samples of reader whose element of labels is "". It distinguishes
// those that sheet, which may be nil, omits from those that have no value in column.
func (o Options) logUnlabelledSamples(reader *matrix.Reader, column string, sheet *annotation.Sheet, labels []string) {
	var isListed []bool
	if sheet != nil && (*sheetfile.Sheet)(sheet).IsCellSelection(reader.Samples) {
		isListed, _ = (*sheetfile.Sheet)(sheet).FindSamples(reader.Samples) // IsCellSelection has matched them without an error.
	}
	var unlisted, unlabelled []string
	for i, sample := range reader.Samples {
		if labels[i] == "" && isListed != nil && !isListed[i] {
			unlisted = append(unlisted, sample)
		} else if labels[i] == "" {
			unlabelled = append(unlabelled, sample)
		}
	}
	if len(unlisted) > 0 {
		o.Warnf("%s: left out %d samples that %s does not list, such as %q", reader.Name(), len(unlisted), sheet.Path, unlisted[0])
	}
	if len(unlabelled) > 0 {
		o.Warnf("%s: left out %d samples that have no %s, such as %q", reader.Name(), len(unlabelled), column, unlabelled[0])
	}
}

// readGroupLabels returns each sample's value in a column of sheet or else of the matrix's
// own table. The value is "" for a cell that a sheet of selected cells omits.
func readGroupLabels(reader *matrix.Reader, column string, sheet *annotation.Sheet) ([]string, error) {
	sheet = preprocess.CombineSheets(sheet, reader.SampleSheet())
	if column == batchColumn && reader.Batches != nil &&
		(sheet == nil || !(*sheetfile.Sheet)(sheet).GetSource(column).HasColumn(column)) {
		return reader.Batches, nil
	}
	if sheet == nil {
		return nil, option.Errorf("%s has no sample table with the column %q; provide one with {Samples FILE}", reader.Name(), column)
	}
	return (*sheetfile.Sheet)(sheet).GetLabels(column, reader.Samples, nil)
}
