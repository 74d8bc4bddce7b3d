package preprocess

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/format/sheetfile"
)

const (
	listedSamplesStep = "listed-samples"
	pseudobulkStep    = "pseudobulk"
)

func init() {
	register(Step{
		Name:        pseudobulkStep,
		Group:       aggregationGroup,
		Summary:     "sum the counts of the cells that agree in these sample columns",
		Description: "summation of the counts of the cells with the same $",
		parameter:   &parameter{placeholder: "COLUMN[+COLUMN]", parse: parseColumnList},
		inputs:      sheetInput,
		run:         (*job).sumPseudobulk,
	})
	register(Step{
		Name:        listedSamplesStep,
		Group:       sampleFilterGroup,
		Summary:     "keep the samples that the sample sheet lists",
		Description: "restriction to the samples in a sheet",
		inputs:      sheetInput,
		run:         (*job).dropUnlistedSamples,
	})
}

func parseColumnList(text string) (argument, error) {
	columns := strings.Split(text, "+")
	if slices.Contains(columns, "") {
		return argument{}, errors.New("sample columns, such as donor or donor+celltype")
	}
	return argument{columns: columns}, nil
}

func (j *job) dropUnlistedSamples(argument) error {
	if j.Samples == nil {
		return j.errorf("needs {Samples FILE}")
	}
	isListed, err := (*sheetfile.Sheet)(j.Samples).FindSamples(j.matrix.Samples)
	if err != nil {
		return err
	}
	reasons := make([]string, len(isListed))
	for sample := range reasons {
		if !isListed[sample] {
			reasons[sample] = "not in the sample sheet"
		}
	}
	return j.dropSamples(reasons)
}

// selectListedCells runs the step listed-samples if Recipe.Samples is a selection of the cells.
// If the sheet can only describe pseudobulk sums, it moves to j.sumSheet instead.
func (j *job) selectListedCells() error {
	if j.hasSheetOfSums() {
		j.sumSheet = (*sheetfile.Sheet)(j.Samples)
		j.Samples = nil
	}
	if j.Samples == nil || slices.Contains(j.Steps, listedSamplesStep) ||
		!(*sheetfile.Sheet)(j.Samples).IsCellSelection(j.matrix.Samples) {
		return nil
	}
	return j.runSteps(listedSamplesStep)
}

// hasSheetOfSums reports whether Recipe.Samples matches no cell, while the step pseudobulk
// and all other steps can read the matrix's own table instead.
func (j *job) hasSheetOfSums() bool {
	sheet := (*sheetfile.Sheet)(j.Samples)
	return sheet != nil && j.matrix.SampleSheet() != nil &&
		slices.ContainsFunc(j.Steps, isPseudobulk) && !slices.Contains(j.Steps, listedSamplesStep) &&
		len(j.listSheetColumns()) == 0 && !sheet.MatchesAny(j.matrix.Samples)
}

// listSheetColumns returns those columns of r.Where and r.Batch that r.Samples has.
func (r Recipe) listSheetColumns() []string {
	columns := slices.Sorted(maps.Keys(r.Where))
	if r.Batch != "" && r.Where[r.Batch] == nil {
		columns = append(columns, r.Batch)
	}
	return slices.DeleteFunc(columns, func(column string) bool { return !(*sheetfile.Sheet)(r.Samples).HasColumn(column) })
}

// sumPseudobulk sums the samples that have the same values in arg.columns. It drops those that lack a value.
func (j *job) sumPseudobulk(arg argument) error {
	if j.Samples == nil && j.matrix.SampleSheet() == nil {
		return j.errorf("needs a sample sheet; give one with {Samples FILE}")
	}
	labels, missingColumns, err := formatSumNames(len(j.matrix.Samples), arg.columns, j.getSampleValues)
	if err != nil {
		return err
	}
	reasons := make([]string, len(labels))
	membersByLabel := map[string][]int32{}
	var retainedCount int32
	for sample, label := range labels {
		if missingColumns[sample] != "" {
			reasons[sample] = "has no " + missingColumns[sample]
			continue
		}
		membersByLabel[label] = append(membersByLabel[label], retainedCount)
		retainedCount++
	}
	if int(retainedCount) < len(labels) {
		if err := j.dropSamples(reasons); err != nil {
			return err
		}
	}
	var groups []sampleGroup
	for label, members := range membersByLabel {
		groups = append(groups, sampleGroup{label, members})
	}
	if j.sumSheet != nil && !j.sumSheet.MatchesAny(slices.Collect(maps.Keys(membersByLabel))) {
		return j.errorf("finds neither cells such as %q nor sums such as %q in %s; use the matrix's identifiers",
			j.matrix.Samples[0], slices.Max(labels), j.sumSheet.Path)
	}
	return j.sumGroups(groups)
}

// sampleGroup is the samples that become one sample called name. members is ascending and not empty.
type sampleGroup struct {
	name    string
	members []int32
}

// sumGroups replaces the samples by the sums of groups, which partition them. The sums are in the order
// of their first members, whose batch they inherit. A sample column that varies within a group is removed.
func (j *job) sumGroups(groups []sampleGroup) error {
	m := j.matrix
	if len(groups) < minSampleCount {
		return j.errorf("would leave %d samples, but correlation needs %d; use smaller groups", len(groups), minSampleCount)
	}
	defer j.includeFilteredGenes()()
	if err := j.requireCounts(true); err != nil {
		return err
	}
	scale, err := j.detectScale()
	if err != nil {
		return err
	}
	if scale == logScale {
		return j.errorf(
			"needs counts, but the values look like logarithms; give the raw counts, with {Layer} if they are in an AnnData file",
		)
	}
	slices.SortFunc(groups, func(a, b sampleGroup) int { return int(a.members[0] - b.members[0]) })
	// Each sum replaces the value of the group's first member, and the other members are then removed.
	firstMembers := make([]int32, len(m.Samples))
	reasons := slices.Repeat([]string{"summed"}, len(m.Samples))
	names := make([]string, len(groups))
	summedCells := make(map[string][]string, len(groups))
	for i, group := range groups {
		names[i] = group.name
		reasons[group.members[0]] = ""
		for _, sample := range group.members {
			firstMembers[sample] = group.members[0]
			cells := m.Samples[sample : sample+1]
			if m.SummedCells != nil {
				cells = m.SummedCells[m.Samples[sample]]
			}
			summedCells[group.name] = append(summedCells[group.name], cells...)
		}
	}
	if err := j.addToFirstMembers(firstMembers); err != nil {
		return err
	}
	m.DropVaryingSampleColumns(firstMembers)
	dropped := m.Dropped
	if err := m.DropSamples(j.ctx, j.Threads, reasons); err != nil {
		return err
	}
	m.Dropped = slices.Clone(dropped)
	m.SummedCells = summedCells
	j.logf("summed %d samples into %d", len(reasons), len(groups))
	return j.renameSamples(names)
}

// addToFirstMembers adds the value of each sample s to that of firstMembers[s], which is at most s.
func (j *job) addToFirstMembers(firstMembers []int32) error {
	if !j.matrix.IsSparse() {
		return j.rewriteRows(func(_, _ int, row []float64) {
			for sample, first := range firstMembers {
				if int(first) != sample {
					row[first] += row[sample]
				}
			}
		})
	}
	buffers := j.allocateWorkerBuffers(len(firstMembers))
	return j.matrix.ForEachSparseRow(j.ctx, j.Threads, func(worker, gene int, row matrix.SparseRow) error {
		sums := buffers[worker]
		count := 0
		for i, sample := range row.SampleIndexes {
			first := firstMembers[sample]
			if sums[first] == 0 && row.Values[i] != 0 {
				row.SampleIndexes[count] = first
				count++
			}
			sums[first] += row.Values[i]
		}
		row = matrix.SparseRow{SampleIndexes: row.SampleIndexes[:count], Values: row.Values[:count]}
		slices.Sort(row.SampleIndexes)
		for i, sample := range row.SampleIndexes {
			row.Values[i] = sums[sample]
			sums[sample] = 0
		}
		return j.matrix.SetSparseRow(gene, row)
	})
}

// renameSamples gives the samples names. The columns of Recipe.Samples that later steps read follow them.
func (j *job) renameSamples(names []string) error {
	if j.Samples != nil {
		columnNames := j.listSheetColumns()
		columns := make([][]string, len(columnNames))
		for i, name := range columnNames {
			values, err := j.getSampleValues(name)
			if err != nil {
				return err
			}
			columns[i] = values
		}
		j.Samples = annotation.NewSampleSheet(j.Samples.Path, names, columnNames, func(column int) []string { return columns[column] })
	}
	j.matrix.Samples = names
	j.matrix.MappingRates = nil
	return nil
}
