package extract

import (
	"cmp"
	"context"
	"strconv"

	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/growth"
	"github.com/corank/corank/query"
)

// Options configures Subgraph.
type Options struct {
	event.Listener
	query.PathwayOptions
	// Hops, if set, selects the genes within that many edges of a guide, instead of a pathway.
	Hops *int
	// Motif, if set, selects the genes whose sequence in the FASTA file Promoters
	// contains it on either strand. It has 1 to 64 IUPAC letters.
	Motif, Promoters string
	// Targets, if set, is a table of regulators and their targets. It selects
	// the targets of Regulators, or of every regulator if that is nil.
	Targets    string
	Regulators []string
}

// Check returns an error if the options are invalid.
func (o Options) Check() error {
	switch {
	case o.Regulators != nil && o.Targets == "":
		return option.Errorf("{Regulators} requires {Targets}")
	case o.Hops != nil && *o.Hops < 0:
		return option.Errorf("{Hops} must be at least 0; got %d", *o.Hops)
	case o.Motif != "" || o.Promoters != "":
		_, err := parseMotif(o.Motif)
		return err
	}
	return nil
}

// Subgraph returns the part of the view around guides, and a summary of how it was selected.
// Unless options.Vertices is set, it starts from the default cut of ForTraversal.
//
// With options.Motif or options.Targets and nil guides, the selected genes are the guides.
// With both, it follows NetMiner (Yu et al. 2018): the subgraph is the selected genes among
// guides and the selected genes adjacent to those, and the summary has the enrichment of guides.
func Subgraph(
	ctx context.Context, view *query.View, guides []int32, options Options,
) (*query.View, []tabulate.Property, error) {
	if err := options.Check(); err != nil {
		return nil, nil, err
	}
	e := &subgraphExtractor{Options: options, source: view, guides: guides}
	subgraph, err := e.extractSubgraph(ctx)
	return subgraph, e.summary, err
}

// subgraphExtractor holds the state of one call of Subgraph.
type subgraphExtractor struct {
	Options
	source  *query.View
	guides  []int32
	summary []tabulate.Property
}

func (e *subgraphExtractor) addProperty(name string, value any) {
	e.summary = append(e.summary, tabulate.Property{Name: name, Value: value})
}

func (e *subgraphExtractor) extractSubgraph(ctx context.Context) (_ *query.View, err error) {
	if e.Vertices == 0 {
		if e.source, err = e.source.ForTraversal(ctx, e.Listener); err != nil {
			return nil, err
		}
	}
	if e.Motif != "" || e.Targets != "" {
		if err := e.applyRegulation(ctx); err != nil {
			return nil, err
		}
	}
	if e.Hops != nil {
		e.addProperty("hops", *e.Hops)
		return e.source.ExtractVicinity(ctx, e.guides, *e.Hops)
	}
	pathway, err := e.source.Pathway(ctx, e.guides, e.PathwayOptions)
	if err != nil {
		return nil, err
	}
	e.addProperty("min_guides", cmp.Or(e.MinGuides, growth.DefaultMinGuides))
	e.addProperty("guides", pathway.Guides)
	if pathway.SourceEdges > 0 {
		e.addProperty("source_edges_used", pathway.SourceEdges)
		e.addProperty("worst_score_used", pathway.Extent().WorstScore)
	} else if e.Vertices > 0 {
		e.Warnf("all the edges give only %d of the %d vertices; add guides, lower {MinGuides}, or store more edges",
			pathway.Vertices, e.Vertices)
	}
	return pathway.View, nil
}

// applyRegulation replaces e.guides, and restricts e.source, by the genes that the motif or the regulators select.
func (e *subgraphExtractor) applyRegulation(ctx context.Context) (err error) {
	var regulated *regulatedGenes
	if e.Motif != "" {
		regulated, err = e.selectByMotif(ctx)
	} else {
		regulated, err = e.selectTargets(ctx)
	}
	if err != nil {
		return err
	}
	e.addProperty("universe", len(regulated.universe))
	e.addProperty("picked", len(regulated.genes))
	if e.guides == nil {
		e.guides = regulated.genes
		return nil
	}
	result := regulated.testEnrichment(e.guides)
	e.addProperty("set_in_universe", result.setSize)
	e.addProperty("set_picked", len(result.hits))
	e.addProperty("fold_enrichment", float32(result.fold))
	// Seven digits, as in a float32, but with the range of a float64.
	pValue, _ := strconv.ParseFloat(strconv.FormatFloat(result.pValue, 'g', 7, 64), 64)
	e.addProperty("p", pValue)
	e.MinGuides = cmp.Or(e.MinGuides, 1)
	e.source = e.source.InduceSubgraph(regulated.genes)
	e.guides = result.hits
	return nil
}
