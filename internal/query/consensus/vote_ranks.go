package consensus

import (
	"context"
	"os"
	"path/filepath"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/query/join"
	"github.com/corank/corank/query"
)

// replaceByRanks replaces source by a temporary network whose scores are the positions of its
// edges. The index stores no positions, and a table of them would grow with the number of
// edges.
func (e *aggregator) replaceByRanks(ctx context.Context, source *join.Source, s scoreStatistics) error {
	dir, err := os.MkdirTemp(e.TempDir, ".corank-ranks-")
	if err != nil {
		return err
	}
	// Where the system allows it, the files are removed while open, so that a crash leaves
	// none.
	remove := func() { _ = os.RemoveAll(dir) }
	defer remove()
	e.cleanups = append(e.cleanups, remove)

	path := filepath.Join(dir, "ranks")
	if err := e.writeRanks(ctx, source.View, s, path); err != nil {
		return err
	}
	ranks, err := query.Open(ctx, path, network.Cut{}, e.Threads)
	if err != nil {
		return err
	}
	source.View = ranks
	e.cleanups = append(e.cleanups, ranks.Close)
	return nil
}

// writeRanks writes the edges of view to path, with the mean position of each tie as its
// score.
func (e *aggregator) writeRanks(ctx context.Context, view *query.View, s scoreStatistics, path string) error {
	pending, err := netfile.NewWriter(ctx, disk.Target{Path: path}, e.Limits, 0)
	if err != nil {
		return err
	}
	defer pending.Discard()
	var position int64
	for block, err := range view.WithThreads(netfile.CountReadThreads(e.Memory)).Blocks(ctx) {
		if err != nil {
			return err
		}
		for from, to := 0, 0; from < block.Len(); from = to {
			for to < block.Len() && block.Score[to] == block.Score[from] {
				to++
			}
			tied := tieRange{position + int64(from), position + int64(to)}
			if from == 0 || to == block.Len() {
				if complete, spans := s.spanningTies[block.Score[from]]; spans {
					tied = complete
				}
			}
			for i := from; i < to; i++ {
				block.Score[i] = float32(float64(tied.start+1+tied.end) / 2)
			}
		}
		position += int64(block.Len())
		if err := pending.Edges.AddBlock(0, block); err != nil {
			return err
		}
	}
	scoring := network.Scoring{Name: "rank", LowerIsBetter: true, Absolute: view.Scoring.Absolute}
	_, err = pending.Finish(ctx, network.Description{Scoring: scoring}, view.Genes, nil)
	return err
}
