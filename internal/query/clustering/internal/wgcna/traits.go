package wgcna

import (
	"context"
	"math"
	"slices"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/sheetfile"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/clustering/internal/expression"
	"github.com/corank/corank/internal/stats"
)

// Trait is a numeric property of the samples. NaN is a missing value.
type Trait struct {
	Name   string
	Values []float64
}

// maxLevels prevents a column of sample names from becoming one trait per sample.
const maxLevels = 200

// ReadTraits returns the traits of samples in the given columns of sheet: one for a
// numeric column, and one 0/1 indicator for each level of any other. If summedCells is not nil,
// each sample is the sum of the cells that it maps to, and its trait is the mean over those that have one,
// unless the rows of sheet are the sums themselves.
func ReadTraits(
	sheet *annotation.Sheet, columns, samples []string, summedCells map[string][]string, listener event.Listener,
) ([]Trait, error) {
	var traits []Trait
	for _, column := range columns {
		columnTraits, err := readColumnTraits((*sheetfile.Sheet)(sheet), column, samples, summedCells, listener)
		if err != nil {
			return nil, err
		}
		traits = append(traits, columnTraits...)
	}
	return traits, nil
}

// readColumnTraits is ReadTraits for one column.
func readColumnTraits(
	sheet *sheetfile.Sheet, column string, samples []string, summedCells map[string][]string, listener event.Listener,
) ([]Trait, error) {
	sheet, hasSumRows := sheet.ResolveSums(column, summedCells)
	if summedCells == nil || hasSumRows {
		return readSampleTraits(sheet, column, samples, listener)
	}
	var cells []string
	for _, sample := range samples {
		cells = append(cells, summedCells[sample]...)
	}
	traits, err := readSampleTraits(sheet, column, cells, listener)
	for i, trait := range traits {
		traits[i].Values = make([]float64, len(samples))
		offset := 0
		for sample, name := range samples {
			cellCount := len(summedCells[name])
			traits[i].Values[sample] = computePresentMean(trait.Values[offset : offset+cellCount])
			offset += cellCount
		}
	}
	return traits, err
}

// computePresentMean returns the mean of the values that are not NaN, or NaN if there are none.
// The mean of equal values is exactly that value.
func computePresentMean(values []float64) float64 {
	present := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	if len(present) == 0 {
		return math.NaN()
	}
	var deviationSum float64
	for _, value := range present {
		deviationSum += value - present[0]
	}
	return present[0] + deviationSum/float64(len(present))
}

// readSampleTraits is readColumnTraits for samples that have their own rows in sheet.
func readSampleTraits(sheet *sheetfile.Sheet, column string, samples []string, listener event.Listener) ([]Trait, error) {
	fields, err := sheet.GetValues(column, samples)
	if err != nil {
		return nil, err
	}
	numbers := make([]float64, len(fields))
	zeros := make([]float64, len(fields))
	textExample := ""
	for sample, field := range fields {
		number, ok := sheet.GetSource(column).ParseNumber(field)
		numbers[sample] = number
		if !ok {
			textExample = field
		}
		if field == "" {
			zeros[sample] = math.NaN()
		}
	}
	levels, samplesByLevel := expression.GroupSamples(fields)
	switch {
	case len(levels) < 2:
		return nil, option.Errorf("%s: the column %q does not vary across the samples; remove it from {Traits}", sheet.Path, column)
	case textExample == "":
		return []Trait{{column, numbers}}, nil
	case len(levels) > maxLevels:
		return nil, option.Errorf("%s: the column %q has text such as %q, and %d levels; {Traits} must be numeric or have at most %d",
			sheet.Path, column, textExample, len(levels), maxLevels)
	}
	listener.Infof(
		"the trait %s has text such as %q, so each of its %d levels is compared with the rest",
		column,
		textExample,
		len(levels),
	)
	var traits []Trait
	for level, name := range levels {
		indicator := Trait{column + "=" + name, slices.Clone(zeros)}
		for _, sample := range samplesByLevel[level] {
			indicator.Values[sample] = 1
		}
		traits = append(traits, indicator)
	}
	return traits, nil
}

// TraitTable returns rows of cluster, trait, samples, r, p and q for each module and each of traits.
// The FDR q is among all rows. The table is computed when it is iterated.
func (m *Modules) TraitTable(ctx context.Context, traits []Trait) table.Batches {
	return func(yield func(table.Batch, error) bool) {
		rows := make([]traitTest, len(m.Eigengenes)*len(traits))
		labels := make(table.Numbers[int32], len(rows))
		getEigengene := func(module int) []float64 { return m.Eigengenes[module].Values }
		for i, trait := range traits {
			tests, err := trait.testProfiles(ctx, len(m.Eigengenes), getEigengene, m.Profiles.WorkerCount)
			if err != nil {
				yield(nil, err)
				return
			}
			for module, test := range tests {
				rows[module*len(traits)+i] = test
				labels[module*len(traits)+i] = int32(module + 1)
			}
		}
		yield(append(table.Batch{{Name: "cluster", Values: labels}}, buildTestColumns(rows)...), nil)
	}
}

// GeneSignificanceTable returns rows of gene, cluster, trait, samples, r, p and q for each of traits and each gene
// that has a profile. The FDR q is among the genes, for each trait. The table is computed when it is iterated.
func (m *Modules) GeneSignificanceTable(ctx context.Context, traits []Trait) table.Batches {
	var genes []int32
	var labels table.Numbers[int32]
	for gene, reason := range m.Profiles.ExclusionReasons {
		if reason == "" {
			genes = append(genes, int32(gene))
			labels = append(labels, m.Labels[gene])
		}
	}
	getProfile := func(i int) []float64 { return m.Profiles.Get(genes[i]) }
	return func(yield func(table.Batch, error) bool) {
		for _, trait := range traits {
			tests, err := trait.testProfiles(ctx, len(genes), getProfile, m.Profiles.WorkerCount)
			if err != nil {
				yield(nil, err)
				return
			}
			batch := table.Batch{
				{Name: "gene", Values: table.Coded{Codes: genes, Texts: m.Profiles.GeneIDs}},
				{Name: "cluster", Values: labels},
			}
			if !yield(append(batch, buildTestColumns(tests)...), nil) {
				return
			}
		}
	}
}

// buildTestColumns returns the columns trait, samples, r, p and q, the FDR among tests.
func buildTestColumns(tests []traitTest) table.Batch {
	pValues := make([]float64, len(tests))
	for i, test := range tests {
		pValues[i] = test.pValue
	}
	batch := tabulate.BatchOf(tests,
		tabulate.Text("trait", func(test traitTest) string { return test.trait }),
		tabulate.Number("samples", func(test traitTest) int32 { return test.sampleCount }),
		tabulate.Number("r", func(test traitTest) float64 { return test.correlation }),
		tabulate.Number("p", func(test traitTest) float64 { return test.pValue }),
	)
	return append(batch, table.Column{Name: "q", Values: table.Numbers[float64](stats.BenjaminiHochberg(pValues))})
}
