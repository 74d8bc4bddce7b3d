package functional

import (
	"context"
	"fmt"
	"slices"

	"github.com/corank/corank/format/table"
)

// Assessment holds the tables of predict --assess, which compare predicted with known terms.
type Assessment struct {
	Summary table.Metrics
	// CAFA has a row for each threshold of each variant of the CAFA curve.
	CAFA table.Batches
	// Similarity has a row for each gene with both predicted and known terms.
	Similarity table.Batches
}

// Assess compares p with the known terms. seed seeds the random baselines
// of the similarity. It returns an error if no gene of p has a known term.
func (p *Predictions) Assess(ctx context.Context, seed uint64) (*Assessment, error) {
	if !slices.ContainsFunc(p.ByGene, func(g Prediction) bool { return len(p.Semantics.TermsOf(g.Gene)) > 0 }) {
		return nil, fmt.Errorf("none of the %d genes has a known term to compare with; assess annotated genes", len(p.ByGene))
	}
	a := &Assessment{}
	a.Summary.Add("genes", len(p.ByGene))
	a.Summary.Add("predicted_genes", p.countPredictedGenes())
	var curves []*cafaCurve
	for _, variant := range []cafaVariant{{}, {isWeighted: true}, {isFiltered: true}, {isWeighted: true, isFiltered: true}} {
		curve, err := p.computeCAFA(ctx, variant)
		if err != nil {
			return nil, err
		}
		curve.appendMetrics(&a.Summary)
		curves = append(curves, curve)
	}
	a.CAFA = buildCAFATable(curves)

	similarity, err := p.computeSimilarity(ctx, seed)
	if err != nil {
		return nil, err
	}
	similarity.appendMetrics(&a.Summary)
	a.Similarity = similarity.buildTable()
	return a, nil
}
