package inspect

import (
	"context"
	"errors"
	"fmt"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/query"
)

// OpenAll calls open for each of paths. Unless it returns an error, call closeAll after use.
func OpenAll(paths []string, open func(path string) (*query.View, error)) (views []*query.View, closeAll func(), err error) {
	for _, path := range paths {
		view, err := open(path)
		if err != nil {
			closeViews(views)
			return nil, nil, err
		}
		views = append(views, view)
	}
	return views, func() { closeViews(views) }, nil
}

func closeViews(views []*query.View) {
	for _, view := range views {
		view.Close()
	}
}

// LogLimitations logs each way in which the view holds fewer edges than its cut suggests.
func LogLimitations(view *query.View, listener event.Listener) {
	if storedMin := netfile.GetStoredMinValue(view.Description); storedMin != nil {
		listener.Infof("%s was built with {MinValue %v}, and holds no weaker pairs", view.Path, *storedMin)
	}
	isFiltered := view.Extent().Cut.MinValue != nil && view.Scoring.Name != network.Value
	if isFiltered && (view.Scoring.IsRanked() || view.Origin == netfile.Built) {
		listener.Infof("{MinValue} only filters the stored edges; for every pair above it, build with {Rank none}")
	}
}

// ErrNoEdges reports a network, or a cut of one, that is empty.
var ErrNoEdges = errors.New("has no edges")

// RequireEdges returns an error that wraps ErrNoEdges if the view is empty.
func RequireEdges(ctx context.Context, view *query.View) error {
	if view.Counts.Edges == 0 {
		return fmt.Errorf("%s %w; build it with a wider cut", view.Path, ErrNoEdges)
	}
	for _, err := range view.Edges(ctx) {
		return err
	}
	return fmt.Errorf("this cut of %s %w; widen it", view.Path, ErrNoEdges)
}
