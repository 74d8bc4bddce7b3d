package preprocess

import (
	"fmt"
	"math"
	"slices"

	"github.com/corank/corank/internal/format/sheetfile"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/radix"
	"github.com/corank/corank/internal/stats"
	"gonum.org/v1/gonum/floats"
)

const log2Step = "log2"

func init() {
	register(Step{
		Name:        "cpm",
		Group:       scaleGroup,
		Summary:     "counts per million",
		Description: "scaling to counts per million",
		effects:     depthCorrection,
		run:         (*job).scaleToCPM,
	})
	register(Step{
		Name:        "fpkm",
		Group:       scaleGroup,
		Summary:     "counts per million and per kilobase of gene length",
		Description: "scaling to fragments per kilobase and million",
		effects:     depthCorrection,
		inputs:      lengthsInput,
		run:         (*job).scaleToFPKM,
	})
	register(Step{
		Name:        "tpm",
		Group:       scaleGroup,
		Summary:     "transcripts per million, from gene lengths",
		Description: "scaling to transcripts per million",
		effects:     depthCorrection,
		inputs:      lengthsInput,
		run:         (*job).scaleToTPM,
	})
	register(Step{
		Name:        "quantile",
		Group:       scaleGroup,
		Summary:     "give every sample the same distribution",
		Description: "quantile normalisation",
		Citations:   []string{"bolstad"},
		effects:     depthCorrection,
		run:         (*job).normalizeQuantiles,
	})
	register(Step{
		Name:        log2Step,
		Group:       scaleGroup,
		Summary:     "log2(x + 1), or with another pseudocount",
		Description: "transformation to log2(x + $)",
		parameter:   newPositiveParameter("1"),
		effects:     logarithm,
		run:         (*job).applyLog2,
	})
	register(Step{
		Name:        "asinh",
		Group:       scaleGroup,
		Summary:     "the inverse hyperbolic sine",
		Description: "the inverse hyperbolic sine",
		Citations:   []string{"johnson"},
		effects:     logarithm,
		run:         (*job).applyAsinh,
	})
	register(Step{
		Name:        "scale-samples",
		Group:       scaleGroup,
		Summary:     "give each sample mean 0 and standard deviation 1",
		Description: "scaling of each sample to mean 0 and standard deviation 1",
		Citations:   []string{"liesecke"},
		effects:     depthCorrection,
		run:         (*job).scaleSamples,
	})
}

// divideSamples divides each sample by its divisor, and then multiplies by unit.
func (j *job) divideSamples(divisors []float64, unit float64) error {
	if j.hasImplicitZeros() {
		return j.rewriteNonZeros(func(_ int, sample int32, value float64) float64 { return value / divisors[sample] * unit })
	}
	return j.rewriteRows(func(_, _ int, row []float64) {
		for sample, divisor := range divisors {
			row[sample] = row[sample] / divisor * unit
		}
	})
}

func (j *job) scaleToCPM(argument) error { return j.scalePerMillion(false) }

// scalePerMillion scales each sample to a total of one million.
func (j *job) scalePerMillion(rejectsMissing bool) error {
	totals, err := j.computeLibrarySizes(rejectsMissing)
	if err != nil {
		return err
	}
	return j.divideSamples(totals, 1e6)
}

func (j *job) scaleToFPKM(argument) error {
	lengths, err := j.getGeneLengths()
	if err == nil {
		err = j.scalePerMillion(true)
	}
	if err != nil {
		return err
	}
	return j.rewriteRows(func(_, gene int, row []float64) { floats.Scale(1e3/lengths[gene], row) })
}

func (j *job) scaleToTPM(argument) error {
	if err := j.scaleToFPKM(argument{}); err != nil {
		return err
	}
	return j.scalePerMillion(true)
}

// getGeneLengths returns a length for each gene. It returns an error unless each retained gene's
// is positive.
func (j *job) getGeneLengths() (lengths []float64, err error) {
	if i := slices.IndexFunc(j.matrix.Steps, func(step string) bool { return step == "fpkm" || step == "tpm" }); i >= 0 {
		return nil, j.errorf("would divide by the lengths a second time, after %s; start from the counts", j.matrix.Steps[i])
	}
	source := "the matrix"
	lengths = j.matrix.Lengths
	if j.Lengths != nil {
		source = j.Lengths.Path
		if lengths, err = (*sheetfile.Sheet)(j.Lengths).GetLengths(j.matrix.Genes); err != nil {
			return nil, err
		}
	}
	if lengths == nil {
		return nil, j.errorf("needs the genes' lengths; give {Lengths FILE}")
	}
	missing := slices.DeleteFunc(j.matrix.RetainedGenes(), func(gene int32) bool { return !isInvalidDivisor(lengths[gene]) })
	if len(missing) > 0 {
		return nil, j.errorf(
			"needs a positive length for each gene, but %s has none for %d, such as %q; add them to {Lengths}, or drop them first with the step gene-list",
			source,
			len(missing),
			j.matrix.Genes[missing[0]],
		)
	}
	return lengths, nil
}

func (j *job) applyLog2(prior argument) error {
	if err := j.requireAtLeast(math.Nextafter(-prior.number, 0), fmt.Sprintf("values above %v", -prior.number), false); err != nil {
		return err
	}
	if j.hasImplicitZeros() && prior.number == 1 {
		return j.rewriteNonZeros(func(_ int, _ int32, value float64) float64 { return log2(value + 1) })
	}
	return j.rewriteRows(func(_, _ int, row []float64) {
		for sample, value := range row {
			row[sample] = log2(value + prior.number)
		}
	})
}

func (j *job) applyAsinh(argument) error {
	return j.rewriteRows(func(_, _ int, row []float64) {
		for sample, value := range row {
			row[sample] = math.Asinh(value)
		}
	})
}

// computeSampleMoments returns each sample's mean and standard deviation. It returns an error for
// a constant sample.
func (j *job) computeSampleMoments() (means, deviations []float64, err error) {
	means = make([]float64, len(j.matrix.Samples))
	deviations = make([]float64, len(j.matrix.Samples))
	err = j.forEachSample(j.matrix.RetainedGenes(), func(_, sample int, values []float64) {
		mean, variance, _ := computeMoments(values)
		means[sample] = mean
		deviations[sample] = math.Sqrt(variance)
	})
	if sample := slices.IndexFunc(deviations, isInvalidDivisor); err == nil && sample >= 0 {
		err = j.errorf("cannot use sample %q, whose standard deviation is %v; remove it", j.matrix.Samples[sample], deviations[sample])
	}
	return means, deviations, err
}

func (j *job) scaleSamples(argument) error {
	means, deviations, err := j.computeSampleMoments()
	if err != nil {
		return err
	}
	return j.rewriteRows(func(_, _ int, row []float64) {
		floats.Sub(row, means)
		floats.Div(row, deviations)
	})
}

// normalizeQuantiles follows limma's normalizeQuantiles with ties = TRUE.
func (j *job) normalizeQuantiles(argument) error {
	genes := j.matrix.RetainedGenes()
	buffer := j.allocateWorkerBuffers(len(genes))
	target, err := j.computeMeanQuantiles(genes, buffer)
	if err != nil {
		return err
	}
	rankers := make([]stats.Ranker, j.Threads)
	return j.forEachBlock(genes, func(block *workmatrix.Columns) error {
		err := j.forEachSampleInBlock(block, func(worker, _ int, values []float64) {
			copy(buffer[worker], values)
			ranks := compactObserved(buffer[worker])
			rankers[worker].Rank(ranks)
			stretch := float64(len(genes)-1) / float64(len(ranks)-1)
			for i, value := range values {
				if !math.IsNaN(value) {
					values[i] = interpolate(target, float64((ranks[0]-1)*stretch))
					ranks = ranks[1:]
				}
			}
		})
		if err != nil {
			return err
		}
		return block.Write(j.ctx, j.Threads)
	})
}

// computeMeanQuantiles returns, for each rank among genes, the mean over the samples of the value
// at that rank. buffer has len(genes) values for each worker.
func (j *job) computeMeanQuantiles(genes []int32, buffer [][]float64) ([]float64, error) {
	target := make([]float64, len(genes))
	unusable := make([]bool, len(j.matrix.Samples))
	err := j.forEachBlock(genes, func(block *workmatrix.Columns) error {
		err := j.forEachSampleInBlock(block, func(worker, sample int, values []float64) {
			sorted := compactObserved(values)
			radix.SortFloat64s(sorted, buffer[worker])
			unusable[sample] = len(sorted) < 2 || sorted[0] == sorted[len(sorted)-1]
			if unusable[sample] || len(sorted) == len(values) {
				return
			}
			sorted = append(buffer[worker][:0], sorted...)
			for i := range values {
				values[i] = computeQuantile(sorted, float64(i)/float64(len(values)-1))
			}
		})
		if err != nil {
			return err
		}
		return parallel.Ranges(j.ctx, j.Threads, len(genes), 1024, func(_, start, end int) error {
			for i := range block.Count {
				floats.Add(target[start:end], block.Sample(i)[start:end])
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	if sample := slices.Index(unusable, true); sample >= 0 {
		return nil, j.errorf("cannot rank sample %q, which has no two different values; remove it", j.matrix.Samples[sample])
	}
	if countNonFinite(target) > 0 {
		return nil, j.errorf("overflows; the values are too large")
	}
	floats.Scale(1/float64(len(j.matrix.Samples)), target)
	return target, nil
}
