package functional

import (
	"context"
	"math"
	"slices"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/parallel"
)

const (
	cafaThresholdCount = 30
	// genesPerChunk fixes the order of floating-point sums over genes, whatever the thread count.
	genesPerChunk = 512
)

// getCAFAThreshold returns the score at index of 1.3, 1.8, ..., 15.8. The first is just below -log10(0.05).
func getCAFAThreshold(index int) float64 { return float64(13+5*index) / 10 }

// cafaVariant selects how terms and genes count in a cafaCurve.
type cafaVariant struct {
	// isWeighted counts each term by its Accretion instead of 1.
	isWeighted bool
	// isFiltered scores only the genes that pass passesNetMinerFilter, which inflates the scores.
	isFiltered bool
}

// cafaPoint scores the predictions whose score is at least threshold.
type cafaPoint struct {
	threshold float64
	// coveredCount is the number of genes with such a prediction.
	coveredCount int
	// precision is a mean over the covered genes. recall and falsePositiveRate are means over all scored genes.
	precision, recall, falsePositiveRate float64
	fMeasure                             float64
}

// cafaCurve is the gene-centered comparison of predicted with known terms (Radivojac et al. 2013).
type cafaCurve struct {
	cafaVariant
	// geneCount is the number of scored genes. If it is 0, the scores are NaN.
	geneCount int
	points    [cafaThresholdCount]cafaPoint
	// best is the first point with the maximum F-measure.
	best cafaPoint
	// auroc is the area under recall against falsePositiveRate.
	auroc float64
}

// computeCAFA scores the genes of p that have known terms. A term takes the
// best score among itself and its descendants, and the root has weight 0.
func (p *Predictions) computeCAFA(ctx context.Context, variant cafaVariant) (*cafaCurve, error) {
	s := p.Semantics
	scorer := cafaScorer{Semantics: s, cafaVariant: variant, weights: make([]float64, len(s.Terms))}
	for term := range int32(len(s.Terms)) {
		if variant.isWeighted {
			scorer.weights[term] = s.Accretion(term)
		} else if !s.IsRoot(term) {
			scorer.weights[term] = 1
		}
		scorer.totalWeight += scorer.weights[term]
	}
	scorers := slices.Repeat([]cafaScorer{scorer}, p.threadCount)
	chunkSums := make([]cafaCurve, (len(p.ByGene)+genesPerChunk-1)/genesPerChunk)
	err := parallel.Ranges(ctx, p.threadCount, len(p.ByGene), genesPerChunk, func(worker, start, end int) error {
		for _, prediction := range p.ByGene[start:end] {
			scorers[worker].addGene(&chunkSums[start/genesPerChunk], prediction)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	curve := &cafaCurve{cafaVariant: variant}
	for i := range chunkSums {
		curve.addSums(&chunkSums[i])
	}
	curve.convertSumsToMeans()
	return curve, nil
}

func (c *cafaCurve) addSums(other *cafaCurve) {
	c.geneCount += other.geneCount
	for i, addend := range other.points {
		point := &c.points[i]
		point.coveredCount += addend.coveredCount
		point.precision += addend.precision
		point.recall += addend.recall
		point.falsePositiveRate += addend.falsePositiveRate
	}
}

// convertSumsToMeans completes a curve whose rates hold sums over genes.
func (c *cafaCurve) convertSumsToMeans() {
	previous := cafaPoint{recall: 1, falsePositiveRate: 1}
	for i := range c.points {
		point := &c.points[i]
		point.threshold = getCAFAThreshold(i)
		point.precision = divideOrZero(point.precision, float64(point.coveredCount))
		point.recall /= float64(c.geneCount)
		point.falsePositiveRate /= float64(c.geneCount)
		point.fMeasure = divideOrZero(2*point.precision*point.recall, point.precision+point.recall)
		if i == 0 || point.fMeasure > c.best.fMeasure {
			c.best = *point
		}
		c.auroc += (previous.falsePositiveRate - point.falsePositiveRate) * (previous.recall + point.recall) / 2
		previous = *point
	}
	c.auroc += previous.falsePositiveRate * previous.recall / 2
	if c.geneCount == 0 {
		c.best.threshold = math.NaN()
		c.best.precision = math.NaN()
	}
}

// divideOrZero returns numerator / denominator, with 0/0 defined as 0.
func divideOrZero(numerator, denominator float64) float64 {
	if numerator == 0 {
		return 0
	}
	return numerator / denominator
}

// cafaScorer scores one gene at a time. It is not safe for concurrent use.
type cafaScorer struct {
	*Semantics
	cafaVariant
	// weights is indexed by term.
	weights     []float64
	totalWeight float64
	// predictedTerms lists the terms implied by the current gene's hits, and isPredicted marks them.
	predictedTerms []int32
	isPredicted    []bool
}

// addGene adds the rates of prediction to sums, unless its gene is not scored.
func (s *cafaScorer) addGene(sums *cafaCurve, prediction Prediction) {
	knownTerms := s.TermsOf(prediction.Gene)
	if len(knownTerms) == 0 {
		return
	}
	trueWeights, falseWeights := s.binPredictedTerms(prediction)
	if s.isFiltered && !passesNetMinerFilter(s.countNonRootTerms(knownTerms), s.countNonRootTerms(s.predictedTerms)) {
		return
	}
	sums.geneCount++
	var knownWeight, trueWeight, falseWeight float64
	for _, term := range knownTerms {
		knownWeight += s.weights[term]
	}
	for i := cafaThresholdCount - 1; i >= 0; i-- {
		trueWeight += trueWeights[i]
		falseWeight += falseWeights[i]
		if trueWeight+falseWeight > 0 {
			point := &sums.points[i]
			point.coveredCount++
			point.precision += trueWeight / (trueWeight + falseWeight)
			point.recall += divideOrZero(trueWeight, knownWeight)
			point.falsePositiveRate += divideOrZero(falseWeight, s.totalWeight-knownWeight)
		}
	}
}

// binPredictedTerms sets s.predictedTerms, and returns the weights of the known and
// of the unknown ones among them, binned by the highest threshold that each reaches.
func (s *cafaScorer) binPredictedTerms(prediction Prediction) (trueWeights, falseWeights [cafaThresholdCount]float64) {
	if s.isPredicted == nil {
		s.isPredicted = make([]bool, len(s.Terms))
	}
	for _, term := range s.predictedTerms {
		s.isPredicted[term] = false
	}
	s.predictedTerms = s.predictedTerms[:0]
	// Hits are in descending order of score, so the first that implies a term gives its score.
	for _, hit := range prediction.Hits {
		bin := cafaThresholdCount - 1
		for bin >= 0 && hit.Score() < getCAFAThreshold(bin) {
			bin--
		}
		if bin < 0 {
			break
		}
		for _, rank := range s.lineageRanks[hit.Term] {
			term := s.termsByRank[rank]
			if s.isPredicted[term] {
				continue
			}
			s.isPredicted[term] = true
			s.predictedTerms = append(s.predictedTerms, term)
			if s.hasTerm(prediction.Gene, term) {
				trueWeights[bin] += s.weights[term]
			} else {
				falseWeights[bin] += s.weights[term]
			}
		}
	}
	return trueWeights, falseWeights
}

func (s *Semantics) countNonRootTerms(terms []int32) float64 {
	if slices.ContainsFunc(terms, s.IsRoot) {
		return float64(len(terms) - 1)
	}
	return float64(len(terms))
}

// passesNetMinerFilter reports whether both term counts are at least 3, and
// their coefficient of variation is at most 0.5 (Yu et al. 2018).
func passesNetMinerFilter(knownCount, predictedCount float64) bool {
	variation := math.Sqrt2 * math.Abs(knownCount-predictedCount) / (knownCount + predictedCount)
	return knownCount >= 3 && predictedCount >= 3 && variation <= 0.5
}

func (c *cafaCurve) appendMetrics(metrics *table.Metrics) {
	prefix := ""
	if c.isFiltered {
		prefix = "filtered_"
	}
	if c.isWeighted {
		prefix += "weighted_"
	} else {
		metrics.Add(prefix+"assessed_genes", c.geneCount)
	}
	metrics.Add(prefix+"fmax", c.best.fMeasure)
	metrics.Add(prefix+"threshold", c.best.threshold)
	metrics.Add(prefix+"precision", c.best.precision)
	metrics.Add(prefix+"recall", c.best.recall)
	metrics.Add(prefix+"auroc", c.auroc)
}

func buildCAFATable(curves []*cafaCurve) table.Batches {
	type row struct {
		*cafaCurve
		cafaPoint
	}
	var rows []row
	for _, curve := range curves {
		for _, point := range curve.points {
			rows = append(rows, row{curve, point})
		}
	}
	selections := map[bool]string{false: "all", true: "filtered"}
	weightings := map[bool]string{false: "plain", true: "weighted"}
	return table.Of(tabulate.BatchOf(rows,
		tabulate.Text("selection", func(r row) string { return selections[r.isFiltered] }),
		tabulate.Text("weighting", func(r row) string { return weightings[r.isWeighted] }),
		tabulate.Count("genes", func(r row) int { return r.geneCount }),
		tabulate.Number("threshold", func(r row) float64 { return r.threshold }),
		tabulate.Count("covered", func(r row) int { return r.coveredCount }),
		tabulate.Number("precision", func(r row) float64 { return r.precision }),
		tabulate.Number("recall", func(r row) float64 { return r.recall }),
		tabulate.Number("f", func(r row) float64 { return r.fMeasure }),
		tabulate.Number("fpr", func(r row) float64 { return r.falsePositiveRate }),
	)...)
}
