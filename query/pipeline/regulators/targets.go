package regulators

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneid"
)

// findTargets computes each gene's means and z-score, and marks the targets and the regulators.
func (a *analysis) findTargets(ctx context.Context) error {
	if err := a.computeMeans(ctx); err != nil {
		return err
	}
	if a.Regulators != nil {
		if err := a.markListedGenes(a.Regulators, func(g *geneRecord) { g.Regulator = true }); err != nil {
			return err
		}
	}
	scores := make([]float64, len(a.genes))
	for i, gene := range a.genes {
		scores[i] = gene.Means[0] - gene.Means[1]
	}
	varies := stats.Standardize(scores)
	limit := cmp.Or(a.Z, defaultZ)
	maxMagnitude := 0.0
	for i, z := range scores {
		maxMagnitude = max(maxMagnitude, math.Abs(z))
		if !varies {
			z = math.NaN()
		}
		a.genes[i].Z = z
		a.genes[i].Target = a.Targets == nil && math.Abs(z) > limit
	}
	if a.Targets != nil {
		if err := a.markListedGenes(a.Targets, func(g *geneRecord) { g.Target = true }); err != nil {
			return err
		}
	} else if maxMagnitude <= limit {
		return option.Errorf(
			"%s: no gene's difference between the conditions has a z-score beyond ±%v (the largest is %.3g); lower {Z}, or list the genes with {Targets}",
			a.matrix.Name,
			limit,
			maxMagnitude,
		)
	}
	if a.ExcludeRegulators {
		for _, gene := range a.filterGenes(isRegulator) {
			gene.Target = false
		}
		if a.filterGenes(isTarget) == nil {
			return option.Errorf("%s: lists every target, so {ExcludeRegulators} leaves none", a.Regulators.Name)
		}
	}
	return nil
}

// computeMeans fills a.genes with the retained genes and their means.
func (a *analysis) computeMeans(ctx context.Context) error {
	retained := a.matrix.RetainedGenes()
	a.genes = make([]geneRecord, len(retained))
	err := a.matrix.ForEachRow(ctx, a.Threads, func(_, row int, values []float64) error {
		geneIndex, _ := slices.BinarySearch(retained, int32(row))
		gene := &a.genes[geneIndex]
		gene.ID = a.matrix.Genes[row]
		gene.matrixIndex = int32(row)
		for condition, columns := range a.sampleIndexes {
			var sum float64
			for _, sample := range columns {
				sum += values[sample]
			}
			isDifferent := func(sample int) bool { return values[sample] != values[columns[0]] }
			gene.isConstant = gene.isConstant || !slices.ContainsFunc(columns, isDifferent)
			gene.Means[condition] = sum / float64(len(columns))
			gene.Mean = gene.Mean + sum
		}
		gene.Mean /= float64(len(a.matrix.Samples))
		return nil
	})
	if i := slices.IndexFunc(a.genes, func(g geneRecord) bool { return math.IsNaN(g.Mean) }); err == nil && i >= 0 {
		return fmt.Errorf("%s: gene %q has a missing cell, which this analysis cannot take; remove the genes or samples that have them",
			a.matrix.Name, a.genes[i].ID)
	}
	return err
}

// markListedGenes calls set on each retained gene of list. It returns an error if there is none.
func (a *analysis) markListedGenes(list *query.Guides, set func(*geneRecord)) error {
	rows, message, err := geneid.NewLabelled(a.matrix.Genes, a.matrix.Name, a.matrix.Labels).ResolveAll(list.IDs(), list.Name)
	if err != nil {
		return err
	}
	if message != "" {
		a.Info(message)
	}
	rows = geneid.Distinct(rows)
	found := 0
	for _, row := range rows {
		if i, retained := slices.BinarySearchFunc(
			a.genes,
			row,
			func(g geneRecord, row int32) int { return cmp.Compare(g.matrixIndex, row) },
		); retained {
			set(&a.genes[i])
			found++
		}
	}
	if found == 0 {
		return option.Errorf("%s: the filters dropped all its %d genes; choose other steps with {Normalize}, such as cpm,log2",
			list.Name, len(rows))
	}
	if found < len(rows) {
		a.Infof("the filters kept %d of the %d genes that %s has of %s", found, len(rows), a.matrix.Name, list.Name)
	}
	return nil
}
