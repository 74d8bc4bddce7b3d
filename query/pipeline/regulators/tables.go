package regulators

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tabulate"
)

// Table is one table of a Result. Name is its file name without a suffix.
type Table struct {
	Name string
	Rows table.Batches
}

// buildTables returns the tables of the stages that ran, with the summary first.
func (a *analysis) buildTables() []Table {
	number := tabulate.Number[*geneRecord, float64]
	flag := func(name string, predicate func(*geneRecord) bool) tabulate.Field[*geneRecord] {
		return tabulate.Number(name, func(g *geneRecord) int32 {
			if predicate(g) {
				return 1
			}
			return 0
		})
	}
	newGeneTable := func(genes []*geneRecord, fields ...tabulate.Field[*geneRecord]) table.Batches {
		fields = append([]tabulate.Field[*geneRecord]{tabulate.Text("gene", func(g *geneRecord) string { return g.ID })}, fields...)
		return table.Of(tabulate.BatchOf(genes, fields...)...)
	}
	var (
		mean       = number("avgexpr", func(g *geneRecord) float64 { return g.Mean })
		meanA      = number("mean_a", func(g *geneRecord) float64 { return g.Means[0] })
		meanB      = number("mean_b", func(g *geneRecord) float64 { return g.Means[1] })
		difference = number("difference", func(g *geneRecord) float64 { return g.Means[0] - g.Means[1] })
		z          = number("z", func(g *geneRecord) float64 { return g.Z })
		rif1       = number("rif1", func(g *geneRecord) float64 { return g.RIF[0] })
		rif2       = number("rif2", func(g *geneRecord) float64 { return g.RIF[1] })
		pValue     = number("p_value", func(g *geneRecord) float64 { return g.PValue })
		fdr        = number("fdr", func(g *geneRecord) float64 { return g.FDR })
	)
	tables := []Table{
		{"summary", a.buildSummaryTable()},
		{
			"genes",
			newGeneTable(
				a.filterGenes(func(*geneRecord) bool { return true }),
				mean,
				meanA,
				meanB,
				difference,
				z,
				flag("target", isTarget),
				flag("regulator", isRegulator),
				flag("key", isKey),
			),
		},
		{"targets", newGeneTable(a.filterGenes(isTarget), mean, meanA, meanB, difference, z)},
	}
	if a.StopAfter != targetsStage {
		tables = append(tables, Table{"rif", newGeneTable(a.filterGenes(isRegulator), mean, rif1, rif2, pValue, fdr)})
	}
	if a.StopAfter == networksStage {
		tables = append(tables, Table{"key_regulators", newGeneTable(a.sortKeyRegulators(), mean, rif1, rif2,
			tabulate.Number("degree_a", func(g *geneRecord) int32 { return g.Degrees[0] }),
			tabulate.Number("degree_b", func(g *geneRecord) int32 { return g.Degrees[1] }),
			tabulate.Number("degree_difference", func(g *geneRecord) int32 { return g.Degrees[0] - g.Degrees[1] }),
			pValue, fdr,
		)}, Table{"correlations", a.buildCorrelationTable()})
	}
	return tables
}

// sortKeyRegulators returns the key regulators in descending order of the greater magnitude of
// their two factors.
func (a *analysis) sortKeyRegulators() []*geneRecord {
	impact := func(g *geneRecord) float64 { return max(math.Abs(g.RIF[0]), math.Abs(g.RIF[1])) }
	keys := a.filterGenes(isKey)
	slices.SortStableFunc(keys, func(a, b *geneRecord) int { return cmp.Compare(impact(b), impact(a)) })
	return keys
}

func (a *analysis) buildSummaryTable() table.Batches {
	var properties, values table.Texts
	add := func(property string, value any) {
		properties = append(properties, property)
		values = append(values, fmt.Sprint(value))
	}
	addPair := func(property string, a, b any) {
		add(property+"_a", a)
		add(property+"_b", b)
	}
	addPair("condition", a.Contrast[0], a.Contrast[1])
	addPair("samples", len(a.sampleIndexes[0]), len(a.sampleIndexes[1]))
	add("genes", len(a.genes))
	add("targets", len(a.filterGenes(isTarget)))
	if a.StopAfter != targetsStage {
		add("regulators", len(a.filterGenes(isRegulator)))
		add("key_regulators", len(a.filterGenes(isKey)))
	}
	if a.StopAfter == networksStage {
		addPair("edges", a.edgeCounts[0], a.edgeCounts[1])
		addPair("edges_only", a.exclusiveEdgeCounts[0], a.exclusiveEdgeCounts[1])
	}
	if a.StopAfter != targetsStage {
		add("significant_regulators", len(a.filterGenes(isSignificant)))
	}
	return table.Of(table.Column{Name: "property", Values: properties}, table.Column{Name: "value", Values: values})
}

func (a *analysis) buildCorrelationTable() table.Batches {
	const bins = len(histogram{})
	limits := make(table.Numbers[float64], bins+1)
	for i := range limits {
		limits[i] = float64(2*i-bins) / float64(bins)
	}
	return table.Of(
		table.Column{Name: "from", Values: limits[:bins]},
		table.Column{Name: "to", Values: limits[1:]},
		table.Column{
			Name:   "pairs_a",
			Values: table.Numbers[int64](a.pairHistograms[0][:]),
		},
		table.Column{Name: "kept_a", Values: table.Numbers[int64](a.edgeHistograms[0][:])},
		table.Column{
			Name:   "pairs_b",
			Values: table.Numbers[int64](a.pairHistograms[1][:]),
		},
		table.Column{Name: "kept_b", Values: table.Numbers[int64](a.edgeHistograms[1][:])},
	)
}
