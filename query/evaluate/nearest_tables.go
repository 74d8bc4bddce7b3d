package evaluate

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/numeric"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// aucDifference is the AUC of one similarity minus that of a baseline.
type aucDifference struct {
	similarity, baseline similarity
	// overall is over all genes. The other fields are over the resamples, and winCount counts
	// the positive differences.
	overall, mean, standardDeviation, minimum, maximum float64
	winCount                                           int
}

// computeDifferences compares each similarity with each earlier one.
func (p *namespaceScores) computeDifferences() (differences []aucDifference) {
	for baseline := range similarityCount {
		for candidate := baseline + 1; candidate < similarityCount; candidate++ {
			resampled := floats.SubTo(make([]float64, resampleCount), p.areas[candidate].resamples[:],
				p.areas[baseline].resamples[:])
			d := aucDifference{
				similarity: candidate,
				baseline:   baseline,
				overall:    p.areas[candidate].exact - p.areas[baseline].exact,
				minimum:    slices.Min(resampled),
				maximum:    slices.Max(resampled),
			}
			d.mean, d.standardDeviation = stat.MeanStdDev(resampled, nil)
			d.winCount = floats.Count(func(difference float64) bool { return difference > 0 }, resampled)
			differences = append(differences, d)
		}
	}
	return differences
}

const globalScope = "all"

func (p *namespaceScores) getScope() string { return cmp.Or(p.namespace, globalScope) }

// buildMetrics returns the summary of each namespace, and the quartiles of the genes' best values.
func (r *nearestResult) buildMetrics() (summary table.Metrics) {
	for i := range r.namespaces {
		p := &r.namespaces[i]
		m := table.Metrics{}
		m.Add("terms", p.termCount)
		m.Add("genes", p.geneCount)
		m.Add("positives", p.positiveCount)
		for s := range similarityCount {
			m.Add("auc_"+s.String(), p.areas[s].exact)
		}
		for _, d := range p.computeDifferences() {
			if d.baseline == byValue {
				m.Add(fmt.Sprintf("%v_gain", d.similarity), d.overall)
				m.Add(fmt.Sprintf("%v_gain_sd", d.similarity), d.standardDeviation)
			}
		}
		tabulate.IncludeMetrics(&summary, p.getScope(), m)
	}
	var values []float64
	for _, best := range r.bestNeighbors {
		values = append(values, best.value)
	}
	slices.Sort(values)
	for i, name := range []string{"min", "q1", "median", "q3", "max"} {
		value := math.NaN()
		if len(values) > 0 {
			value = stat.Quantile(float64(i)/4, stat.Empirical, values, nil)
		}
		summary = append(summary, table.Metric{Scope: globalScope, Name: "best_value_" + name, Value: value})
	}
	return summary
}

// buildAUCTable returns a row for each namespace and similarity.
func (r *nearestResult) buildAUCTable() table.Batches {
	return mapBatches(r.namespaces, func(p *namespaceScores) table.Batch {
		return prependLabel("namespace", p.getScope(), tabulate.BatchOf([]similarity{byValue, byRank, byMR, byHRR},
			tabulate.Text("similarity", similarity.String),
			tabulate.Number("auc", func(s similarity) float64 { return p.areas[s].exact }),
			tabulate.Number("auc_grid", func(s similarity) float64 { return p.areas[s].grid }),
		))
	})
}

// buildDifferenceTable returns a row for each namespace and pair of similarities.
func (r *nearestResult) buildDifferenceTable() table.Batches {
	return mapBatches(r.namespaces, func(p *namespaceScores) table.Batch {
		rows := p.computeDifferences()
		return prependLabel("namespace", p.getScope(), tabulate.BatchOf(rows,
			tabulate.Text("similarity", func(d aucDifference) string { return d.similarity.String() }),
			tabulate.Text("baseline", func(d aucDifference) string { return d.baseline.String() }),
			tabulate.Number("difference", func(d aucDifference) float64 { return d.overall }),
			tabulate.Number("mean", func(d aucDifference) float64 { return d.mean }),
			tabulate.Number("sd", func(d aucDifference) float64 { return d.standardDeviation }),
			tabulate.Number("min", func(d aucDifference) float64 { return d.minimum }),
			tabulate.Number("max", func(d aucDifference) float64 { return d.maximum }),
			tabulate.Count("wins", func(d aucDifference) int { return d.winCount }),
		))
	})
}

// buildResampleTable returns a row for each namespace and random half, with each similarity's AUC.
func (r *nearestResult) buildResampleTable() table.Batches {
	numbers := make(table.Numbers[int32], resampleCount)
	for i := range numbers {
		numbers[i] = int32(i + 1)
	}
	return mapBatches(r.namespaces, func(p *namespaceScores) table.Batch {
		batch := table.Batch{{Name: "resample", Values: numbers}}
		for s := range similarityCount {
			batch = append(batch, table.Column{Name: "auc_" + s.String(),
				Values: table.Numbers[float64](p.areas[s].resamples[:])})
		}
		return prependLabel("namespace", p.getScope(), batch)
	})
}

// buildBestNeighborTable returns a row for each gene and its best neighbor.
func (r *nearestResult) buildBestNeighborTable() table.Batches {
	return table.Of(tabulate.BatchOf(r.bestNeighbors,
		tabulate.Text("gene", func(b bestNeighbor) string { return b.geneID }),
		tabulate.Text("partner", func(b bestNeighbor) string { return b.neighborID }),
		tabulate.Number("value", func(b bestNeighbor) float64 { return b.value }),
	)...)
}

// buildMetrics returns the test of a decay curve.
func (d *decayCurve) buildMetrics() (m table.Metrics) {
	m.Add("related_genes", d.relatedCount)
	m.Add("ks_d", d.statistic)
	m.Add("ks_p", d.pValue)
	m.Add("ks_rank", d.peakRank)
	m.Add("ks_value", d.peakValue)
	return m
}

// buildDecayTable returns a row for each point of each of curves, which must not be empty.
func buildDecayTable(curves []decayCurve) table.Batches {
	return mapBatches(curves, func(d *decayCurve) table.Batch {
		return prependLabel("gene", d.geneID, tabulate.BatchOf(d.points,
			tabulate.Text("partner", func(p decayPoint) string { return p.neighborID }),
			tabulate.Count("rank", func(p decayPoint) int32 { return p.rank }),
			tabulate.Number("value", func(p decayPoint) float64 { return p.value }),
			tabulate.Count("related", func(p decayPoint) int { return numeric.BoolToInt(p.isRelated) }),
		))
	})
}
