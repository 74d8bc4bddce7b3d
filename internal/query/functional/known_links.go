package functional

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/background"
	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneset"
)

// KnownLinksOptions configures CountKnownLinks. It must set Terms, Links or Traits.
type KnownLinksOptions struct {
	Knowledge
	// LinkType is "directed" if the first column of each link table holds regulators, or "undirected".
	// The default, "auto", takes a column as regulators if the other has at least twice as many distinct genes.
	LinkType string
	// AllPairs computes folds over all pairs of the network's genes, as Yu et al. (2018)
	// do, instead of over the pairs that each standard could contain.
	AllPairs bool

	// Matrix, if not nil, adds curves along the genes' abundance, and along their number of
	// samples with a value above ExpressedAbove. It must have every gene that has an edge.
	Matrix         *matrix.Reader
	ExpressedAbove float64

	// Traits, if not nil, are sets of genes whose internal edges are tested.
	Traits *geneset.Sets
	// Permutations is the minimum number of random gene sets that each trait is compared
	// with. The default, nil, is 1,000. With 0, a trait's p-value is only the hypergeometric one.
	Permutations *int
	Seed         uint64

	resource.Limits
	event.Listener
}

// KnownLinksResult holds the tables of the known-links command.
type KnownLinksResult struct {
	Summary table.Metrics
	// FoldEnrichment has a row for each 5% of the edges in each order. It is nil without Terms and Links.
	FoldEnrichment table.Batches
	// Traits has a row for each trait. It is nil without KnownLinksOptions.Traits.
	Traits table.Batches
}

// CountKnownLinks compares every edge of view with the gold standard and the traits of options.
func CountKnownLinks(ctx context.Context, view *query.View, options KnownLinksOptions) (*KnownLinksResult, error) {
	if err := options.applyDefaults(); err != nil {
		return nil, err
	}
	if err := inspect.RequireEdges(ctx, view); err != nil {
		return nil, err
	}
	genes, err := background.Read(view)
	if err != nil {
		return nil, err
	}
	result := &KnownLinksResult{}
	if options.hasStandard() {
		if err := result.addStandard(ctx, view, genes, options); err != nil {
			return nil, err
		}
	}
	if options.Traits != nil {
		if err := genes.CheckIDs("traits", options.Traits.Genes); err != nil {
			return nil, err
		}
		density, err := computeTraitDensity(ctx, view, options)
		if err != nil {
			return nil, err
		}
		density.appendMetrics(&result.Summary)
		result.Traits = density.buildTable()
	}
	return result, nil
}

func (o *KnownLinksOptions) hasStandard() bool { return o.Terms != nil || len(o.Links) > 0 }

// applyDefaults sets the zero fields of o, and validates the others.
func (o *KnownLinksOptions) applyDefaults() error {
	o.Limits = o.WithDefaults("")
	o.LinkType = cmp.Or(o.LinkType, detectedLinks)
	o.Permutations = cmp.Or(o.Permutations, new(defaultPermutations))
	switch {
	case !o.hasStandard() && (o.Traits == nil || o.Matrix != nil):
		return option.Errorf("there is no standard to compare with; give {Terms} or {Links}")
	case len(o.Links) > maxLinkTables:
		return option.Errorf("{Links} takes at most %d tables, got %d; concatenate those of one kind", maxLinkTables, len(o.Links))
	case *o.Permutations < 0:
		return option.Errorf("{Permutations} must not be negative, got %d", *o.Permutations)
	}
	return option.CheckChoice("LinkType", o.LinkType, detectedLinks, directedLinks, undirectedLinks)
}

// addStandard sets r.FoldEnrichment, and appends its summary.
func (r *KnownLinksResult) addStandard(ctx context.Context, view *query.View, genes background.Genes, options KnownLinksOptions) error {
	knowledge, err := options.restrictTo(genes, options.Listener)
	if err != nil {
		return err
	}
	gold, err := NewGoldStandard(ctx, view.Genes, knowledge, options.Limits)
	if err != nil {
		return err
	}
	if gold.NegativeCount == 0 {
		options.Infof("there are no negative pairs: they need an {Annotation} with unrelated processes of %d to %d genes",
			minSmallTermSize, maxSmallTermSize)
	}
	var orders []edgeOrder
	if options.Matrix != nil {
		orders, err = readExpressionOrders(ctx, view, options)
		if err != nil {
			return err
		}
	}
	backgroundGenes := genes.Indexes()
	positiveUniverse, negativeUniverse := buildUniverses(gold, knowledge, backgroundGenes, options)
	comparison, err := compareEdges(ctx, view, gold, positiveUniverse, negativeUniverse, options.Limits)
	if err != nil {
		return err
	}
	points := comparison.computeScoreCurve()
	for _, order := range orders {
		orderPoints, err := comparison.computeOrderCurve(ctx, view, order, options.Limits)
		if err != nil {
			return err
		}
		points = append(points, orderPoints...)
	}
	comparison.appendMetrics(&r.Summary, len(backgroundGenes), points)
	r.FoldEnrichment = comparison.buildTable(points)
	return nil
}

// restrictTo returns k without the excluded genes, and warns listener of the links that this drops.
func (k Knowledge) restrictTo(genes background.Genes, listener event.Listener) (restricted Knowledge, err error) {
	if k.Terms != nil {
		restricted.Terms, err = genes.RestrictSets(k.Terms)
		if err != nil {
			return Knowledge{}, err
		}
	}
	if k.Processes != nil {
		restricted.Processes, err = k.Processes.restrictTo(genes)
		if err != nil {
			return Knowledge{}, err
		}
	}
	for _, links := range k.Links {
		pairs := slices.DeleteFunc(slices.Clone(links.Pairs), func(pair [2]int32) bool {
			return !genes.Contains(pair[0]) || !genes.Contains(pair[1])
		})
		if len(pairs) == 0 {
			return Knowledge{}, fmt.Errorf(
				"%s has no link between two genes that took part in the network; use a network that includes them",
				links.Name,
			)
		}
		if len(pairs) < len(links.Pairs) {
			listener.Warnf("%s: dropped %d of %d links, which have a gene that is excluded from the network",
				links.Name, len(links.Pairs)-len(pairs), len(links.Pairs))
		}
		restricted.Links = append(restricted.Links, LinkTable{Name: links.Name, Pairs: pairs})
	}
	return restricted, nil
}
