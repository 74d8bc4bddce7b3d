package enrich

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/background"
	"github.com/corank/corank/internal/query/overrep"
	"github.com/corank/corank/internal/query/sorted"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query/geneset"
)

// Background identifies the genes that could have been in a list. A
// *query.View is a Background, and ScanMatrix returns that of a matrix.
type Background interface {
	// ExclusionReasons returns, for each gene, why it is outside the background, or "".
	ExclusionReasons() ([]string, error)
}

// Options configures Run. The zero value is the default.
type Options struct {
	// FDR is the false discovery rate of each list, in (0, 1]. The default is
	// 0.05. With 1, every term of a listed gene is a hit.
	FDR float64
	// AnnotatedOnly drops the genes without a term from the lists and the background.
	AnnotatedOnly bool
	// Limit, if positive, is the maximum number of hits of each list.
	Limit int
	// ClusterNames, if not nil, names each list in a first column of Result.Table, "cluster".
	ClusterNames []string

	resource.Limits
	event.Listener
}

// Result holds the over-represented terms of each list.
type Result struct {
	// Sets are the tested terms, without excluded genes. A hit's Term indexes them.
	Sets *geneset.Sets
	// Hits holds the hits of each list, by ascending p-value.
	Hits [][]geneset.Hit
	// ListSizes holds the number of tested genes of each list.
	ListSizes      []int
	BackgroundSize int

	lists        [][]int32
	clusterNames []string
}

// Run tests every term of sets in each of lists by Fisher's one-sided exact test, and
// applies the Benjamini-Hochberg correction within each list, over all the terms.
// Listed genes outside the background of source are dropped with a warning.
func Run(ctx context.Context, source Background, sets *geneset.Sets, lists [][]int32, options Options) (*Result, error) {
	if err := overrep.CheckOptions(options.FDR, options.Limit); err != nil {
		return nil, err
	}
	if options.ClusterNames != nil && len(options.ClusterNames) != len(lists) {
		return nil, option.Errorf("{ClusterNames} must have a name for each of the %d lists, got %d", len(lists), len(options.ClusterNames))
	}
	exclusionReasons, err := source.ExclusionReasons()
	if err != nil {
		return nil, err
	}
	if len(exclusionReasons) != len(sets.Genes) {
		return nil, fmt.Errorf("the gene sets have %d genes and the background has %d; load both over the same gene IDs",
			len(sets.Genes), len(exclusionReasons))
	}
	genes := background.Genes{IDs: sets.Genes, ExclusionReasons: exclusionReasons}
	lists, err = genes.RestrictLists(options.Listener, lists...)
	if err != nil {
		return nil, err
	}
	r := &Result{
		Sets:           sets.Restrict(exclusionReasons),
		Hits:           make([][]geneset.Hit, len(lists)),
		ListSizes:      make([]int, len(lists)),
		BackgroundSize: len(genes.Indexes()),
		lists:          lists,
		clusterNames:   options.ClusterNames,
	}
	if options.AnnotatedOnly {
		r.BackgroundSize = len(r.Sets.Annotated())
	}
	testers := overrep.NewTesters(parallel.Workers(options.Threads), r.Sets, r.BackgroundSize, options.FDR)
	err = parallel.For(ctx, len(testers), len(lists), func(worker, list int) error {
		annotatedCount, _ := testers[worker].Count(lists[list], nil)
		r.ListSizes[list] = len(lists[list])
		if options.AnnotatedOnly {
			r.ListSizes[list] = annotatedCount
		}
		r.Hits[list] = testers[worker].FindHits(r.ListSizes[list], len(r.Sets.Terms), options.Limit)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Table returns a row for each hit, with the columns of the enrich command.
func (r *Result) Table() table.Batches {
	var rows []overrep.Row
	for list, hits := range r.Hits {
		for _, hit := range hits {
			rows = append(rows, overrep.Row{Hit: hit, List: list, ListSize: r.ListSizes[list]})
		}
	}
	var clusterColumn table.Batch
	if r.clusterNames != nil {
		clusterColumn = tabulate.BatchOf(rows, tabulate.Text("cluster", func(row overrep.Row) string { return r.clusterNames[row.List] }))
	}
	trailingColumns := tabulate.BatchOf(rows,
		tabulate.Count("background", func(overrep.Row) int { return r.BackgroundSize }),
		tabulate.Number("fold", r.computeFold),
		tabulate.Text("genes", r.formatMembers),
	)
	return table.Of(slices.Concat(clusterColumn, overrep.BuildColumns(r.Sets, rows, "list_size"), trailingColumns)...)
}

// computeFold returns the frequency of row's term in its list over its frequency in the background.
func (r *Result) computeFold(row overrep.Row) float64 {
	termSize := len(r.Sets.Terms[row.Term].Members)
	return float64(row.GeneCount) * float64(r.BackgroundSize) / float64(row.ListSize*termSize)
}

// formatMembers returns the comma-separated IDs of the genes that are in both the list and the term of row.
func (r *Result) formatMembers(row overrep.Row) string {
	shorter := r.lists[row.List]
	longer := r.Sets.Terms[row.Term].Members
	if len(shorter) > len(longer) {
		shorter, longer = longer, shorter
	}
	var ids []string
	for _, gene := range shorter {
		if sorted.Contains(longer, gene) {
			ids = append(ids, r.Sets.Genes[gene])
		}
	}
	return strings.Join(ids, ",")
}
