// Package background holds the genes that a statistical test could have drawn:
// those that took part in a network, and were not excluded from it.
package background

import (
	"context"
	"fmt"
	"slices"

	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneset"
	"github.com/corank/corank/query/graph"
)

// Genes is a list of genes, of which some are excluded from the background.
type Genes struct {
	// IDs are in ascending byte order.
	IDs []string
	// ExclusionReasons holds, for each gene, why it is excluded, or "".
	ExclusionReasons []string
}

// Read returns the genes of view.
func Read(view *query.View) (Genes, error) {
	exclusionReasons, err := view.ExclusionReasons()
	return Genes{IDs: view.Genes, ExclusionReasons: exclusionReasons}, err
}

// LoadGraph loads the neighborhoods that tests draw from: the edges of view, under
// the default cut for traversal if it has no cut. work and limits are as in workgraph.LoadWithin.
func LoadGraph(
	ctx context.Context,
	view *query.View,
	work workgraph.Work,
	limits resource.Limits,
	listener event.Listener,
) (*graph.Graph, error) {
	sparseView, err := view.ForTraversal(ctx, listener)
	if err != nil {
		return nil, err
	}
	return workgraph.LoadWithin(ctx, sparseView, graph.Unweighted, work, limits)
}

// Contains reports whether gene is in the background.
func (g Genes) Contains(gene int32) bool { return g.ExclusionReasons[gene] == "" }

// Indexes returns the genes of the background in ascending order.
func (g Genes) Indexes() []int32 {
	indexes := make([]int32, 0, len(g.IDs))
	for gene := range int32(len(g.IDs)) {
		if g.Contains(gene) {
			indexes = append(indexes, gene)
		}
	}
	return indexes
}

// CheckIDs returns an error unless geneIDs equals g.IDs. inputName names their owner in the message.
func (g Genes) CheckIDs(inputName string, geneIDs []string) error {
	if !slices.Equal(geneIDs, g.IDs) {
		return fmt.Errorf("the %d genes of the %s are not the %d genes of the network or matrix; load both over the same gene IDs",
			len(geneIDs), inputName, len(g.IDs))
	}
	return nil
}

// RestrictSets returns sets without the excluded genes. sets must be over g.IDs.
func (g Genes) RestrictSets(sets *geneset.Sets) (*geneset.Sets, error) {
	if err := g.CheckIDs("gene sets", sets.Genes); err != nil {
		return nil, err
	}
	return sets.Restrict(g.ExclusionReasons), nil
}

// RestrictLists returns sorted copies of lists without repeated or excluded genes, and warns
// listener of the excluded ones. It returns an error if the lists have genes and all are excluded.
func (g Genes) RestrictLists(listener event.Listener, lists ...[]int32) ([][]int32, error) {
	restricted := make([][]int32, len(lists))
	var excluded []int32
	listedCount := 0
	for i, list := range lists {
		for _, gene := range slices.Compact(slices.Sorted(slices.Values(list))) {
			switch {
			case gene < 0 || int(gene) >= len(g.IDs):
				return nil, fmt.Errorf("a gene index must be in [0, %d), got %d", len(g.IDs), gene)
			case g.Contains(gene):
				restricted[i] = append(restricted[i], gene)
			default:
				excluded = append(excluded, gene)
			}
			listedCount++
		}
	}
	if len(excluded) == 0 {
		return restricted, nil
	}
	example := fmt.Sprintf("%q (%s)", g.IDs[excluded[0]], g.ExclusionReasons[excluded[0]])
	if len(excluded) == listedCount {
		return nil, fmt.Errorf(
			"every listed gene is excluded from the background, such as %s; list other genes, or use a network that includes these",
			example,
		)
	}
	listener.Warnf(
		"dropped %d of the %d listed genes, which are excluded from the background, such as %s",
		len(excluded),
		listedCount,
		example,
	)
	return restricted, nil
}
