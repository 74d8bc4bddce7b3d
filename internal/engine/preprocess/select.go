package preprocess

import (
	"maps"
	"slices"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/format/sheetfile"
)

// SelectSamples returns r, preceded by the step that retains the samples which satisfy r.Where
// and have one of values in column of r.Samples. If values is empty, column does not restrict
// them. The result has no sample sheet unless a step reads it.
func (r Recipe) SelectSamples(column string, values []string) Recipe {
	const selectSamples = "select-samples"
	where := map[string][]string{}
	if len(values) > 0 {
		where[column] = values
	}
	maps.Copy(where, r.Where)
	r.Where = where
	if len(where) > 0 {
		otherSteps := slices.DeleteFunc(slices.Clone(r.Steps), func(step string) bool { return step == selectSamples })
		r.Steps = slices.Insert(otherSteps, 0, selectSamples)
	} else if r.Batch == "" && !slices.ContainsFunc(r.Steps, readsSheet) {
		r.Samples = nil
	}
	return r
}

// WithSampleSheet returns r for a matrix that has samples, with sheet as r.Samples if it has an effect:
// if a step reads it, or if it is a selection of the cells, for which the step listed-samples is added.
func (r Recipe) WithSampleSheet(sheet *annotation.Sheet, samples []string) Recipe {
	r.Samples = sheet
	switch {
	case sheet == nil || r.UsesSampleColumns():
	case (*sheetfile.Sheet)(sheet).IsCellSelection(samples):
		r.Steps = slices.Concat([]string{listedSamplesStep}, r.Steps)
	default:
		r.Samples = nil
	}
	return r
}

// CombineSheets returns the sheet that every command reads sample columns from: sheet, extended by the
// columns that only embedded, the matrix's own table, has. The result is nil if both are.
func CombineSheets(sheet, embedded *annotation.Sheet) *annotation.Sheet {
	return (*annotation.Sheet)((*sheetfile.Sheet)(sheet).WithFallback((*sheetfile.Sheet)(embedded)))
}

// readsSheet reports whether text names a step that reads Recipe.Samples.
func readsSheet(text string) bool {
	step, err := ParseStep(text)
	return err == nil && step.inputs&sheetInput != 0
}
