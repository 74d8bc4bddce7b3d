package preprocess

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/corank/corank/internal/option"
)

const emptySamplesStep = "empty-samples"

func init() {
	register(Step{
		Name:        "select-samples",
		Group:       sampleFilterGroup,
		Summary:     "keep the samples that match conditions on the sample sheet",
		Description: "restriction to the samples with $",
		inputs:      conditionsInput,
		run:         (*job).selectSamples,
	})
	register(Step{
		Name:        emptySamplesStep,
		Group:       sampleFilterGroup,
		Summary:     "drop samples that hold only zeros or missing cells",
		Description: "removal of samples that hold only zeros or missing values",
		run:         (*job).dropEmptySamples,
	})
	register(Step{
		Name:        "shallow-samples",
		Group:       sampleFilterGroup,
		Summary:     "drop samples with over 90% of genes below that count",
		Description: "removal of samples in which more than 90% of genes have a count below $",
		Citations:   []string{"yu"},
		parameter:   newPositiveParameter("10"),
		run:         (*job).dropShallowSamples,
	})
	register(Step{
		Name:        "mapping-rate",
		Group:       sampleFilterGroup,
		Summary:     "keep samples with more than that percentage mapped",
		Description: "removal of samples with no more than $% of reads mapped",
		parameter:   newPercentageParameter("30"),
		run:         (*job).dropPoorlyMappedSamples,
	})
}

// minSampleCount is the smallest number of samples that can be correlated.
const minSampleCount = 3

// dropSamples removes and logs each sample whose element of reasons is not "". It prefixes those
// elements with the step's name.
func (j *job) dropSamples(reasons []string) error {
	return j.dropSamplesLeaving(minSampleCount, reasons)
}

// dropSamplesLeaving is dropSamples for a step that must retain minCount samples.
func (j *job) dropSamplesLeaving(minCount int, reasons []string) error {
	var lines []string
	for sample, reason := range reasons {
		if reason != "" {
			lines = append(lines, j.matrix.Samples[sample]+": "+reason)
			reasons[sample] = j.stepName + ": " + reason
		}
	}
	if left := len(reasons) - len(lines); len(lines) > 0 && left < minCount {
		return j.errorf("would leave %d of %d samples, but must leave at least %d (%s); loosen it, or omit it",
			left, len(reasons), minCount, lines[0])
	}
	const maxListedSamples = 20
	if len(lines) > maxListedSamples {
		j.logf("dropped %d of %d samples, such as %s", len(lines), len(reasons), lines[0])
	} else {
		j.logf("dropped %d of %d samples%s", len(lines), len(reasons), strings.Join(append([]string{""}, lines...), "\n  "))
	}
	return j.matrix.DropSamples(j.ctx, j.Threads, reasons)
}

// getSampleValues returns each sample's value in column of Recipe.Samples, or else of the matrix's sample table.
func (j *job) getSampleValues(column string) ([]string, error) {
	sheet := CombineSheets(j.Samples, j.matrix.SampleSheet())
	if sheet == nil {
		return nil, option.Errorf("{Batch} and {Where} name columns of a sample sheet; give it with {Samples}")
	}
	return sheet.GetValues(column, j.matrix.Samples)
}

// selectSamples retains the samples that match Recipe.Where, and records those conditions with the
// step.
func (j *job) selectSamples(argument) error {
	reasons := make([]string, len(j.matrix.Samples))
	var conditions []string
	for _, column := range slices.Sorted(maps.Keys(j.Where)) {
		values, err := j.getSampleValues(column)
		if err != nil {
			return err
		}
		requested := j.Where[column]
		for _, value := range requested {
			if !slices.Contains(values, value) {
				return j.errorf("finds no sample whose %s is %q; the values are: %s",
					column, value, formatNameList(slices.Compact(slices.Sorted(slices.Values(values)))))
			}
		}
		for sample, value := range values {
			if reasons[sample] == "" && !slices.Contains(requested, value) {
				reasons[sample] = fmt.Sprintf("%s is %q", column, value)
			}
		}
		conditions = append(conditions, column+":"+strings.Join(requested, "|"))
	}
	j.recordedText = j.stepName + "=" + strings.Join(conditions, "&")
	return j.dropSamplesLeaving(1, reasons) // The user chose these samples, perhaps for a later join.
}

func (j *job) dropEmptySamples(argument) error {
	reasons, err := j.findEmptySamples()
	if err != nil {
		return err
	}
	return j.dropSamples(reasons)
}

// findEmptySamples returns a reason for each sample that is empty, and "" for the others.
func (j *job) findEmptySamples() ([]string, error) {
	sizes, err := j.sumOverGenes(len(j.matrix.Samples), func(sizes []float64, _ int, row []float64) {
		for sample, value := range row {
			if !math.IsNaN(value) {
				sizes[sample] += math.Abs(value)
			}
		}
	})
	reasons := make([]string, len(sizes))
	for sample, size := range sizes {
		if size == 0 {
			reasons[sample] = "no value but 0"
		}
	}
	return reasons, err
}

// dropShallowSamples drops samples in which more than 90% of the genes have a count below arg, as
// NetMiner does (Yu et al. 2018).
func (j *job) dropShallowSamples(arg argument) error {
	if err := j.requireCounts(true); err != nil {
		return err
	}
	low, err := j.sumOverGenes(len(j.matrix.Samples), func(low []float64, _ int, row []float64) {
		for sample, count := range row {
			if count < arg.number {
				low[sample]++
			}
		}
	})
	if err != nil {
		return err
	}
	genes := float64(len(j.matrix.RetainedGenes()))
	reasons := make([]string, len(low))
	for sample := range low {
		if 10*low[sample] > 9*genes {
			reasons[sample] = fmt.Sprintf("%.4g%% of genes are below %v", 100*low[sample]/genes, arg.number)
		}
	}
	return j.dropSamples(reasons)
}

// dropPoorlyMappedSamples drops samples whose known mapping rate is at most arg percent.
func (j *job) dropPoorlyMappedSamples(arg argument) error {
	reasons := make([]string, len(j.matrix.Samples))
	var unknown []string
	for sample, rate := range j.matrix.MappingRates {
		if math.IsNaN(rate) {
			unknown = append(unknown, j.matrix.Samples[sample])
		} else if rate <= arg.number/100 {
			reasons[sample] = fmt.Sprintf("%.4g%% of reads mapped", 100*rate)
		}
	}
	if len(unknown) == len(j.matrix.MappingRates) {
		return j.errorf("needs mapping rates, but the matrix has none; import Salmon's folders, with their aux_info, to an .arrow matrix")
	}
	if len(unknown) > 0 {
		j.logf("keeps %d samples whose rate is not known: %s", len(unknown), formatNameList(unknown))
	}
	return j.dropSamples(reasons)
}

// formatNameList joins the first ten names for a message.
func formatNameList(names []string) string {
	const maxNames = 10
	if len(names) > maxNames {
		names = append(names[:maxNames:maxNames], "...")
	}
	return strings.Join(names, ", ")
}
