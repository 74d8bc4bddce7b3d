package preprocess

import (
	"math"
	"slices"

	"github.com/corank/corank/internal/stats"
	"gonum.org/v1/gonum/floats"
)

func init() {
	register(Step{
		Name:        "log-counts",
		Group:       scaleGroup,
		Summary:     "log2 of counts plus that prior, over the sample's depth",
		Description: "transformation to log2 of the counts, with a prior of $, over each sample's depth",
		parameter:   newPositiveParameter("8"),
		effects:     depthCorrection | logarithm,
		run:         (*job).applyLogCounts,
	})
	register(Step{
		Name:        "scale-genes",
		Group:       scaleGroup,
		Summary:     "give each gene mean 0 and standard deviation 1",
		Description: "scaling of each gene to mean 0 and standard deviation 1",
		effects:     standardization,
		run:         (*job).scaleGenes,
	})
	register(Step{
		Name:        "soft-clip",
		Group:       scaleGroup,
		Summary:     "scale-genes, with outliers compressed to within that limit",
		Description: "scaling of each gene, with outliers pulled within $ standard deviations",
		parameter:   newRangeParameter("3", 0.1, 100, "a limit from 0.1 to 100"),
		effects:     standardization,
		run:         (*job).applySoftClip,
	})
}

// applyLogCounts takes log2((y + prior) / depth). With the prior inside, as in
// limma's voom, it damps counting noise equally in deep and in shallow samples.
func (j *job) applyLogCounts(arg argument) error {
	totals, err := j.computeLibrarySizes(false)
	if err != nil {
		return err
	}
	levels := make([]float64, len(j.matrix.Genes))
	varies := make([]bool, len(j.matrix.Genes))
	genes, err := j.selectGenes(func(gene int, row []float64) bool {
		mean, variance, _ := computeMoments(row)
		levels[gene] = mean
		varies[gene] = variance > 0
		return mean > 0
	})
	if err != nil {
		return err
	}
	depths, err := j.computeLogDepths(genes, levels, totals)
	if err != nil {
		return err
	}
	return j.rewriteRows(func(_, gene int, row []float64) {
		for sample, count := range row {
			row[sample] = log2(count + arg.number)
		}
		if varies[gene] { // Otherwise all constant genes would correlate through the depth.
			floats.Sub(row, depths)
		}
	})
}

// computeLogDepths returns, for each sample, log2 of the median ratio of a count to its gene's
// element of levels, over the half of genes with the highest levels. If a quarter of those ratios
// are 0, it uses the sample's element of totals over the sum of levels.
func (j *job) computeLogDepths(genes []int32, levels, totals []float64) ([]float64, error) {
	depths := make([]float64, len(totals))
	if len(genes) == 0 {
		return depths, nil
	}
	var positive []float64
	var meanTotal float64
	for _, gene := range genes {
		positive = append(positive, levels[gene])
		meanTotal = meanTotal + levels[gene]
	}
	buffer := j.allocateWorkerBuffers(2 * len(genes))
	middle := stats.Median(positive, buffer[0])
	genes = slices.DeleteFunc(genes, func(gene int32) bool { return levels[gene] < middle })
	return depths, j.forEachSample(genes, func(worker, sample int, ratios []float64) {
		for i, gene := range genes {
			ratios[i] /= levels[gene]
		}
		ratios = compactObserved(ratios)
		depth := totals[sample] / meanTotal
		if zeros := floats.Count(func(ratio float64) bool { return ratio == 0 }, ratios); 4*zeros < len(ratios) {
			depth = stats.Median(ratios, buffer[worker])
		}
		depths[sample] = log2(depth)
	})
}

func (j *job) scaleGenes(argument) error {
	return j.rewriteRows(func(_, _ int, row []float64) { standardize(row) })
}

// standardize scales row to mean 0 and standard deviation 1, or to zeros if it is constant.
func standardize(row []float64) {
	mean, variance, _ := computeMoments(row)
	floats.AddConst(-mean, row)
	if !isFinite(variance) {
		floats.AddConst(math.Inf(1), row) // The caller reports the overflow.
	} else if variance > 0 {
		floats.Scale(1/math.Sqrt(variance), row)
	}
}

// applySoftClip replaces each z-score by z/√(1 + (z/arg)²), so that one sample cannot determine a
// correlation.
func (j *job) applySoftClip(arg argument) error {
	inverse := 1 / arg.number
	return j.rewriteRows(func(_, _ int, row []float64) {
		standardize(row)
		for sample, z := range row {
			fraction := z * inverse
			row[sample] = z / math.Sqrt(1+float64(fraction*fraction))
		}
	})
}
