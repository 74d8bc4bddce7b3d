package preprocess

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/corank/corank/format/matrix"
	"gonum.org/v1/gonum/floats"
)

func init() {
	register(Step{
		Name:        "center-batches",
		Group:       batchGroup,
		Summary:     "subtract each gene's mean in each batch",
		Description: "centring of each gene within each batch",
		Citations:   []string{"obayashi"},
		effects:     batchCorrection,
		inputs:      batchInput,
		run:         (*job).centerBatches,
	})
	register(Step{
		Name:        "combat",
		Group:       batchGroup,
		Summary:     "ComBat's empirical Bayes correction",
		Description: "batch correction by parametric ComBat",
		Citations:   []string{"combat"},
		effects:     batchCorrection,
		inputs:      batchInput,
		run:         (*job).applyCombat,
	})
}

// batch is the samples that were measured together.
type batch struct {
	name    string
	samples []int
}

// groupBatches returns the batches, in the order of their first samples.
func (j *job) groupBatches() (batches []batch, err error) {
	names := j.matrix.Batches
	if j.Batch != "" {
		j.recordedText = j.stepName + "=" + j.Batch
		if names, err = j.getSampleValues(j.Batch); err != nil {
			return nil, err
		}
	}
	if len(names) == 0 {
		return nil, j.errorf("needs each sample's batch; give {Samples FILE} and {Batch COLUMN}, or import the studies' files together")
	}
	numbers := map[string]int{}
	for sample, name := range names {
		if name == "" {
			return nil, j.errorf("needs each sample's batch, but %q has none; fill it in, or drop the sample with the step select-samples",
				j.matrix.Samples[sample])
		}
		b, seen := numbers[name]
		if !seen {
			b = len(batches)
			numbers[name] = len(batches)
			batches = append(batches, batch{name: name})
		}
		batches[b].samples = append(batches[b].samples, sample)
	}
	return batches, nil
}

// recordBatches stores the batch labels in the matrix's header, for CountBatches.
// After an earlier batch step, a label combines the batches of both steps.
func (j *job) recordBatches(batches []batch) {
	if j.Batch == "" {
		return // The batches are the header's own.
	}
	hasEarlierStep := findStepName(j.matrix.Steps, batchCorrection) != "" && len(j.matrix.Batches) > 0
	labels := make([]string, len(j.matrix.Samples))
	for _, b := range batches {
		for _, sample := range b.samples {
			labels[sample] = j.Batch + "=" + b.name
			if hasEarlierStep {
				labels[sample] = j.matrix.Batches[sample] + "," + labels[sample]
			}
		}
	}
	j.matrix.Batches = labels
}

// CountBatches returns the number of means that the batch steps in header.Steps
// have fitted to each gene, or 1 if there is no such step. A correlation test on
// n samples then has n − batchCount − 1 degrees of freedom. It returns an error
// if a batch step is recorded without its batches.
func CountBatches(header matrix.Header) (batchCount int, err error) {
	batchCount = 1
	for _, text := range header.Steps {
		if !hasEffect(text, batchCorrection) {
			continue
		}
		_, column, _ := strings.Cut(text, "=")
		if len(header.Batches) == 0 || column != "" && !strings.Contains(header.Batches[0], column+"=") {
			return 0, fmt.Errorf("the matrix records the step %s but not its batches; repeat that step on the original matrix", text)
		}
		batchCount = len(slices.Compact(slices.Sorted(slices.Values(header.Batches))))
	}
	return batchCount, nil
}

func (b batch) isSingleton() bool { return len(b.samples) == 1 }

// computeMoments returns the mean and variance of row over the batch's samples. buffer is as long
// as row.
func (b batch) computeMoments(row, buffer []float64) (mean, variance float64) {
	for i, sample := range b.samples {
		buffer[i] = row[sample]
	}
	mean, variance, _ = computeMoments(buffer[:len(b.samples)])
	return mean, variance
}

// centerBatches subtracts each gene's mean in each batch. It first drops the samples that are
// alone in their batch.
func (j *job) centerBatches(argument) error {
	batches, err := j.groupBatches()
	if err == nil && slices.ContainsFunc(batches, batch.isSingleton) {
		reasons := make([]string, len(j.matrix.Samples))
		for _, b := range batches {
			if b.isSingleton() {
				reasons[b.samples[0]] = fmt.Sprintf("alone in batch %q, so centring would leave only zeros", b.name)
			}
		}
		if err = j.dropSamples(reasons); err == nil {
			batches, err = j.groupBatches()
		}
	}
	if err != nil {
		return err
	}
	j.recordBatches(batches)
	buffer := j.allocateWorkerBuffers(len(j.matrix.Samples))
	return j.rewriteRows(func(worker, _ int, row []float64) {
		for _, b := range batches {
			mean, _ := b.computeMoments(row, buffer[worker])
			for _, sample := range b.samples {
				row[sample] -= mean
			}
		}
	})
}

// combatGene is one gene's batch effects, in units of its standard deviation within batches.
type combatGene struct {
	mean, deviation float64
	// effects holds each batch's shift from the mean, and then each batch's variance.
	effects []float64
}

// estimateCombatGene estimates the batch effects of row. buffer has 2·len(batches) + len(row)
// elements, and the result refers to it. ok is false if the gene is constant in a batch of several
// samples.
func estimateCombatGene(row []float64, batches []batch, buffer []float64) (g combatGene, ok bool) {
	g.effects = buffer[:2*len(batches)]
	buffer = buffer[2*len(batches):]
	shifts := g.effects[:len(batches)]
	variances := g.effects[len(batches):]
	var sum, squares float64
	for i, b := range batches {
		shifts[i], variances[i] = b.computeMoments(row, buffer)
		if variances[i] == 0 && !b.isSingleton() {
			return g, false
		}
		n := float64(len(b.samples))
		sum = sum + float64(n*shifts[i])
		squares = squares + float64((n-1)*variances[i])
	}
	pooled := squares / float64(len(row))
	g.mean = sum / float64(len(row))
	g.deviation = math.Sqrt(pooled)
	for i := range batches {
		shifts[i] = (shifts[i] - g.mean) / g.deviation
		variances[i] = variances[i] / pooled
	}
	return g, true
}

// priorMoments is a mean and a variance across genes.
type priorMoments struct{ mean, variance float64 }

// applyCombat is the parametric ComBat without covariates (Johnson et al. 2007), as in the sva package.
func (j *job) applyCombat(argument) error {
	batches, err := j.groupBatches()
	if err != nil {
		return err
	}
	if len(batches) < 2 || len(batches) == len(j.matrix.Samples) {
		return j.errorf("needs at least 2 batches, and one of several samples, but finds %d among %d samples; check {Batch}",
			len(batches), len(j.matrix.Samples))
	}
	if err := j.requireComplete(); err != nil {
		return err
	}
	j.recordBatches(batches)
	buffer := j.allocateWorkerBuffers(2*len(batches) + len(j.matrix.Samples))
	priors, err := j.estimateCombatPriors(batches, buffer)
	if err != nil {
		return err
	}
	singletonIndex := slices.IndexFunc(batches, batch.isSingleton)
	if singletonIndex >= 0 {
		j.logf("corrects only the batches' means, because batch %q has one sample", batches[singletonIndex].name)
	}
	return j.rewriteRows(func(worker, _ int, row []float64) {
		g, ok := estimateCombatGene(row, batches, buffer[worker])
		if !ok {
			return
		}
		for i, b := range batches {
			shift := shrinkShift(g.effects[i], 1, 1, priors[i])
			variance := 1.0
			if singletonIndex < 0 {
				shift, variance = shrinkEffects(
					g.effects[i],
					g.effects[len(batches)+i],
					float64(len(b.samples)),
					priors[i],
					priors[len(batches)+i],
				)
			}
			center := g.mean + float64(shift*g.deviation)
			deviation := math.Sqrt(variance)
			for _, sample := range b.samples {
				row[sample] = g.mean + (row[sample]-center)/deviation
			}
		}
	})
}

// estimateCombatPriors returns the moments, across genes, of each element of combatGene.effects.
func (j *job) estimateCombatPriors(batches []batch, buffer [][]float64) ([]priorMoments, error) {
	width := 2 * len(batches)
	sums, err := j.sumOverGenes(width+1, func(sums []float64, worker int, row []float64) {
		if g, ok := estimateCombatGene(row, batches, buffer[worker]); ok {
			floats.Add(sums[:width], g.effects)
			sums[width]++
		}
	})
	if err != nil {
		return nil, err
	}
	genes := sums[width]
	priors := make([]priorMoments, width)
	if genes < 2 {
		return nil, j.errorf("needs 2 genes that vary within every batch, but %v do; use center-batches", genes)
	}
	if constant := len(j.matrix.RetainedGenes()) - int(genes); constant > 0 {
		j.logf("leaves %d genes as they are, because each is constant within a batch", constant)
	}
	squares, err := j.sumOverGenes(width, func(squares []float64, worker int, row []float64) {
		if g, ok := estimateCombatGene(row, batches, buffer[worker]); ok {
			for i, effect := range g.effects {
				residual := effect - sums[i]/genes
				squares[i] += float64(residual * residual)
			}
		}
	})
	for i := range priors {
		priors[i] = priorMoments{sums[i] / genes, squares[i] / (genes - 1)}
	}
	return priors, err
}

// shrinkShift returns the posterior mean of shift, which was estimated from n samples of the given
// variance.
func shrinkShift(shift, variance, n float64, prior priorMoments) float64 {
	weight := float64(n * prior.variance)
	return (float64(weight*shift) + float64(variance*prior.mean)) / (weight + variance)
}

// shrinkEffects alternates between the posterior means of a batch's shift and variance until they
// converge. n is the batch's size, and shifts and variances are the priors.
func shrinkEffects(shift, variance, n float64, shifts, variances priorMoments) (newShift, newVariance float64) {
	const iterations = 1000
	// The inverse-gamma prior's a − 1 and b, times its variance, which may be zero.
	shape := variances.variance + float64(variances.mean*variances.mean)
	scale := float64(variances.mean * shape)
	newVariance = variance
	for range iterations {
		previous := newVariance
		newShift = shrinkShift(shift, newVariance, n, shifts)
		squares := float64((n-1)*variance) + float64(n*(shift-newShift)*(shift-newShift))
		newVariance = (scale + float64(variances.variance*squares/2)) / (shape + float64(variances.variance*n/2))
		if !(math.Abs(newVariance-previous) > 1e-12*previous) {
			break
		}
	}
	return newShift, newVariance
}
