package query

import (
	"context"
	"errors"
	"fmt"
	"sort"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/option"
)

// ErrPastStored reports a cut that requests edges which the network does not store.
var ErrPastStored = errors.New("goes past the stored edges")

// WithCut returns the view of v's network under cut, in place of v's own cut and subgraph.
func (v *View) WithCut(ctx context.Context, cut network.Cut) (*View, error) {
	if err := netfile.CheckCut(cut, v.Scoring); err != nil {
		return nil, fmt.Errorf("%s: %w", v.Path, err)
	}
	view := newUncutView(v.stored, v.threadCount)
	view.resolver = v.resolver
	view.Labels = v.Labels
	view.cut = cut
	if err := view.applyCut(ctx); err != nil {
		return nil, err
	}
	return view, nil
}

// applyCut sets the filters of an uncut view from v.cut.
func (v *View) applyCut(ctx context.Context) error {
	cut := v.cut
	storedMin := netfile.GetStoredMinValue(v.Description)
	if storedMin != nil && cut.MinValue != nil && float32(*cut.MinValue) < float32(*storedMin) {
		return option.Errorf("{MinValue %v} %w: %s holds only values from %v; run corank build again with {MinValue %[1]v}",
			*cut.MinValue, ErrPastStored, v.Path, *storedMin)
	}
	isComplete := v.CompleteTo == nil
	if worstScore, isLimited := netfile.GetScoreLimit(cut, v.Scoring); isLimited {
		isComplete = isComplete || v.Scoring.MeetsThreshold(worstScore, *v.CompleteTo)
		v.limitScore(worstScore)
	}
	if cut.MinValue != nil && v.Scoring.Name != network.Value {
		v.minValue = new(float32(*cut.MinValue))
	}
	if cut.Top == "" {
		if isComplete || v.worstScore == nil {
			return nil
		}
		return v.newPastStoredError()
	}
	edgeCount := netfile.ResolveAmount(cut.Top, v.Counts.Edges)
	hasEnough, err := v.limitCount(ctx, edgeCount)
	// A value filter alone applies to the stored edges, and promises no others.
	onlyFilters := v.worstScore == nil && v.minValue != nil && edgeCount <= v.Counts.Edges
	if err != nil || hasEnough || isComplete || onlyFilters {
		return err
	}
	return v.newPastStoredError()
}

func (v *View) newPastStoredError() error {
	requested := option.Errorf("{Top %s}", v.cut.Top)
	if v.cut.MaxRank > 0 {
		requested = option.Errorf("{MaxRank %v}", v.cut.MaxRank)
	} else if v.worstScore != nil {
		requested = option.Errorf("{MinValue %v}", *v.cut.MinValue)
	}
	return option.Errorf("%w %w: %s holds %d, complete to %s %v; run corank build again with %[1]w",
		requested, ErrPastStored, v.Path, v.Counts.Edges, v.Scoring.Name, *v.CompleteTo)
}

// limitScore ends the view after the last edge whose score is worstScore or better.
func (v *View) limitScore(worstScore float32) {
	v.worstScore = &worstScore
	v.groupCount = sort.Search(v.groupCount, func(group int) bool {
		return !v.Scoring.MeetsThreshold(v.Groups[group].BestScore, worstScore)
	})
}

// limitCount ends the view after its first edgeCount edges, and reports whether it has that many.
func (v *View) limitCount(ctx context.Context, edgeCount int64) (hasEnough bool, err error) {
	if edgeCount == 0 {
		v.groupCount = 0
		return true, nil
	}
	remaining := edgeCount
	var block network.Block
	for groupIndex, group := range v.Groups[:v.groupCount] {
		rowCount := group.Edges
		// Without a value filter, complete groups are counted from the manifest.
		if v.minValue == nil {
			if int64(group.Edges) < remaining {
				remaining -= int64(group.Edges)
				continue
			}
			rowCount = int(remaining)
		}
		if err := errors.Join(ctx.Err(), v.stored.ReadGroup(groupIndex, rowCount, &block)); err != nil {
			return false, err
		}
		for row := range rowCount {
			if !v.containsEdge(block.Edge(row)) {
				continue
			}
			remaining--
			if remaining == 0 {
				v.endAt(block.Edge(row), groupIndex, row)
				return true, nil
			}
		}
	}
	return false, nil
}

// endAt makes edge, which is stored at row of the row group groupIndex, the last of the view.
func (v *View) endAt(edge network.Edge, groupIndex, row int) {
	v.groupCount = groupIndex + 1
	v.lastEdge = &edge
	v.lastPosition = v.Groups[groupIndex].Start + int64(row)
}

// containsEdge reports whether a stored edge passes the view's filters.
func (v *View) containsEdge(edge network.Edge) bool {
	return (v.isMember == nil || v.isMember[edge.A] && v.isMember[edge.B]) &&
		(v.worstScore == nil || v.Scoring.MeetsThreshold(edge.Score, *v.worstScore)) &&
		(v.minValue == nil || netfile.GetSortKey(v.Scoring, edge.Value) >= *v.minValue) &&
		(v.lastEdge == nil || netfile.CompareEdges(v.Scoring, edge, *v.lastEdge) <= 0) &&
		(v.tieSample == nil || v.tieSample.retainsEdge(v.Scoring, edge))
}

// Extent describes the part of a stored network that a view retains.
type Extent struct {
	// Cut is the cut that the view was opened with.
	Cut network.Cut
	// IsCut is true if the view may omit some of the stored edges.
	IsCut bool
	// WorstScore is the worst score that an edge of the view can have, or 0 if the view is empty.
	WorstScore float32
	// Groups holds the row groups that have the view's edges. Each is read as one block.
	Groups []network.RowGroup
	// Members holds the gene indexes of an induced subgraph, ascending.
	Members []int32
}

// Extent returns the extent of v, without reading any edge. The caller must not modify its slices.
func (v *View) Extent() Extent {
	return Extent{Cut: v.cut, IsCut: v.isCut(), WorstScore: v.getWorstScore(), Groups: v.Groups[:v.groupCount],
		Members: v.members}
}

// isCut reports whether the view may omit some of the stored edges.
func (v *View) isCut() bool {
	return !v.cut.IsZero() || v.worstScore != nil || v.lastEdge != nil || v.isMember != nil
}

// WithScoreLimit returns the view of v's edges whose score is worstScore or better. Unlike a cut, it applies to any scoring.
func (v *View) WithScoreLimit(worstScore float32) *View {
	if v.groupCount == 0 || v.Scoring.MeetsThreshold(v.getWorstScore(), worstScore) {
		return v
	}
	limited := *v
	limited.lastEdge = nil
	limited.limitScore(worstScore)
	return &limited
}

// getWorstScore returns the worst score that an edge of the view can have, or 0 if the view is empty.
func (v *View) getWorstScore() float32 {
	if v.groupCount == 0 {
		return 0
	}
	if v.lastEdge != nil {
		return v.lastEdge.Score
	}
	storedScore := v.Groups[v.groupCount-1].WorstScore
	if v.worstScore != nil && v.Scoring.MeetsThreshold(*v.worstScore, storedScore) {
		return *v.worstScore
	}
	return storedScore
}
