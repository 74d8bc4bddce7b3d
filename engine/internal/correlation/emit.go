package correlation

import (
	"math"
	"math/bits"

	"github.com/corank/corank/internal/kernel"
)

// newPairGene returns the parameters that convert the totals of gene to values, and select them.
// thresholds may be nil.
func (s *Source) newPairGene(gene int32, thresholds []float64) kernel.PairGene {
	parameters := kernel.PairGene{Unit: 1, Threshold: math.Inf(1), Gene: gene}
	if s.useLimbs {
		parameters.Unit = s.scales[gene].unit
	}
	if thresholds != nil {
		parameters.Threshold = thresholds[gene]
	}
	return parameters
}

// emit converts the totals of found to values, and emits each direction of a pair that reaches
// its threshold.
func (t *tiler) emit(job *sweep, panel *columnPanel, found *survivors, fraction float64) error {
	t.batch.ColumnGenes = &panel.pairGenes
	totals := found.totals
	for from := 0; ; {
		to, pairCount := from, 0
		for ; to < len(found.Rows) && pairCount <= kernel.MaxBatchPairs-kernel.PanelWidth; to++ {
			if t.missingValues != nil {
				t.correlatePairwise(t.genes[found.rowIndexes[to]], found.Rows[to], panel, totals[pairCount:])
			}
			pairCount += bits.OnesCount64(found.Rows[to].Mask)
		}
		pairs := t.batch.Select(t.Kernels, found.Rows[from:to], found.rowIndexes[from:to], totals[:pairCount])
		if to == len(found.Rows) {
			return job.Emit(t.worker, pairs, fraction)
		}
		if err := job.Emit(t.worker, pairs, 0); err != nil {
			return err
		}
		from = to
		totals = totals[pairCount:]
	}
}
