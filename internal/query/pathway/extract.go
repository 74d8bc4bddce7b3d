package pathway

import (
	"context"

	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/query"
)

// Extract returns the subgraph that ScoreNetwork scores for the gene indexes
// guideGenes: view itself if it is a stored subgraph or intersection, and otherwise
// that of View.Pathway. The result shares the files of view.
func Extract(
	ctx context.Context, view *query.View, guideGenes []int32, options query.PathwayOptions, listener event.Listener,
) (_ *query.View, err error) {
	if view.Origin == netfile.Subgraph || view.Origin == netfile.Overlap {
		if options != (query.PathwayOptions{}) {
			return nil, option.Errorf("%s comes from corank %s, so it is used as stored; omit {Vertices} and {MinGuides}",
				view.Path, view.Origin)
		}
		listener.Infof("%s comes from corank %s, so it is used as stored", view.Path, view.Origin)
		return view, nil
	}
	if options.Vertices == 0 {
		if view, err = view.ForTraversal(ctx, listener); err != nil {
			return nil, err
		}
	}
	subgraph, err := view.Pathway(ctx, guideGenes, options)
	if err != nil {
		return nil, err
	}
	if subgraph.Vertices < options.Vertices {
		listener.Warnf("all the edges give only %d of the %d requested vertices", subgraph.Vertices, options.Vertices)
	}
	return subgraph.View, nil
}
