// Package wgcna describes gene modules by their eigengenes, as in Langfelder and Horvath (2008).
// It accepts any labelling of the genes, whichever method produced it.
package wgcna

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/query/clustering/internal/expression"
	"github.com/corank/corank/internal/query/clustering/internal/hierarchy"
	"github.com/corank/corank/internal/query/clustering/internal/indexes"
	"gonum.org/v1/gonum/floats"
)

// Modules is a labelling of genes with the eigengene of each module.
type Modules struct {
	Profiles *expression.Profiles
	// Labels holds each gene's module, from 1, or 0 if it is unassigned.
	Labels []int32
	// Members and Eigengenes are indexed by label − 1.
	Members    [][]int32
	Eigengenes []expression.Eigengene
}

// NewModules computes the eigengenes of labels, in which every label up to the maximum occurs.
func NewModules(ctx context.Context, profiles *expression.Profiles, labels []int32) (*Modules, error) {
	members := indexes.GroupByLabel(labels)[1:]
	eigengenes, err := profiles.ComputeEigengenes(ctx, members)
	return &Modules{Profiles: profiles, Labels: labels, Members: members, Eigengenes: eigengenes}, err
}

// MergeCloseModules repeatedly merges the modules whose eigengenes join at up to maxHeight under average linkage on
// 1 − r, where r is the lowest over the matrices of alignment. A maxHeight of 0 merges none. itemLabels
// labels the common genes. The result describes the modules in each matrix, numbered by descending size.
func MergeCloseModules(
	ctx context.Context, alignment *expression.Alignment, itemLabels []int32, maxHeight float64,
) (modulesByMatrix []*Modules, err error) {
	modulesByMatrix = make([]*Modules, len(alignment.Matrices))
	for {
		itemLabels = indexes.RelabelBySize(itemLabels)
		for i, profiles := range alignment.Matrices {
			modulesByMatrix[i], err = NewModules(ctx, profiles, alignment.ExpandLabels(i, itemLabels))
			if err != nil {
				return nil, err
			}
		}
		moduleCount := len(modulesByMatrix[0].Members)
		if maxHeight == 0 || moduleCount < 2 {
			return modulesByMatrix, nil
		}
		tree, err := hierarchy.BuildSmallTree(ctx, moduleCount, "average", func(i, j int32) float64 {
			distance := math.Inf(-1)
			for _, m := range modulesByMatrix {
				distance = max(distance, 1-floats.Dot(m.Eigengenes[i].Values, m.Eigengenes[j].Values))
			}
			return distance
		})
		mergeCount := tree.CountMerges(maxHeight)
		if err != nil || mergeCount == 0 {
			return modulesByMatrix, err
		}
		mergedLabels := append([]int32{0}, tree.Cut(mergeCount)...)
		for item, label := range itemLabels {
			itemLabels[item] = mergedLabels[label]
		}
	}
}

// member is a gene with kME, its correlation with the eigengene of its module, and its 1-based rank by kME.
type member struct {
	label, rank, gene int32
	kme               float64
}

// rankMembers returns the genes of the module with index module, in descending order of kME.
func (m *Modules) rankMembers(module int) []member {
	members := make([]member, len(m.Members[module]))
	for i, gene := range m.Members[module] {
		members[i] = member{label: int32(module + 1), gene: gene, kme: floats.Dot(m.Profiles.Get(gene), m.Eigengenes[module].Values)}
	}
	slices.SortStableFunc(members, func(a, b member) int { return cmp.Compare(b.kme, a.kme) })
	for i := range members {
		members[i].rank = int32(i + 1)
	}
	return members
}

// HubTable returns rows of cluster, rank, gene and kme for every assigned gene.
func (m *Modules) HubTable() table.Batches {
	var rows []member
	for module := range m.Members {
		rows = append(rows, m.rankMembers(module)...)
	}
	return table.Of(tabulate.BatchOf(rows,
		tabulate.Number("cluster", func(row member) int32 { return row.label }),
		tabulate.Number("rank", func(row member) int32 { return row.rank }),
		tabulate.Text("gene", func(row member) string { return m.Profiles.GeneIDs[row.gene] }),
		tabulate.Number("kme", func(row member) float64 { return row.kme }),
	)...)
}

// SummaryTable returns rows of cluster, genes, variance_explained and hub.
func (m *Modules) SummaryTable() table.Batches {
	return table.Of(tabulate.BatchOf(indexes.NewSequence(len(m.Members)),
		tabulate.Number("cluster", func(module int32) int32 { return module + 1 }),
		tabulate.Number("genes", func(module int32) int32 { return int32(len(m.Members[module])) }),
		tabulate.Number("variance_explained", func(module int32) float64 { return m.Eigengenes[module].VarianceExplained }),
		tabulate.Text("hub", func(module int32) string { return m.Profiles.GeneIDs[m.rankMembers(int(module))[0].gene] }),
	)...)
}

// EigengeneTable returns one row per sample, with the columns ME1, ME2 and so on.
func (m *Modules) EigengeneTable() table.Batches {
	columns := []table.Column{{Name: "sample", Values: table.Texts(m.Profiles.Samples)}}
	for module, eigengene := range m.Eigengenes {
		columns = append(columns, table.Column{Name: "ME" + strconv.Itoa(module+1),
			Values: table.Numbers[float64](eigengene.Values)})
	}
	return table.Of(columns...)
}

// KMETable returns each gene's correlation with each eigengene, in the columns kME1, kME2 and
// so on. It is NaN for an excluded gene. The table reads the profiles when it is iterated.
func (m *Modules) KMETable(ctx context.Context) table.Batches {
	const valuesPerBatch = 256 << 10
	vectors := make([][]float64, len(m.Eigengenes))
	for module, eigengene := range m.Eigengenes {
		vectors[module] = eigengene.Values
	}
	return func(yield func(table.Batch, error) bool) {
		for genes := range slices.Chunk(indexes.NewSequence(len(m.Labels)), 1+valuesPerBatch/(1+len(vectors))) {
			batch := table.Batch{{Name: "gene", Values: table.Coded{Codes: genes, Texts: m.Profiles.GeneIDs}}}
			columns := make([]table.Numbers[float64], len(vectors))
			for module := range columns {
				columns[module] = make(table.Numbers[float64], len(genes))
				batch = append(batch, table.Column{Name: "kME" + strconv.Itoa(module+1), Values: columns[module]})
			}
			err := m.Profiles.VisitProducts(ctx, genes, vectors, func(i, module int, correlation float64) {
				if m.Profiles.ExclusionReasons[genes[i]] != "" {
					correlation = math.NaN()
				}
				columns[module][i] = correlation
			})
			if !yield(batch, err) || err != nil {
				return
			}
		}
	}
}
