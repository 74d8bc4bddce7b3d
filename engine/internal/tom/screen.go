package tom

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/corank/corank/engine/internal/symmetric"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

const (
	// A group of the screen has from minGroupSize to maxGroupSize genes, the fewest that memory allows.
	minGroupSize = 16
	maxGroupSize = 128
	// A coarse group consists of coarseFactor groups.
	coarseFactor = 8
	// roundingMargin exceeds the relative rounding errors of a float32 product and of its bound,
	// each of which is below 1e-5.
	roundingMargin = 1e-4
)

// Screen computes only the overlaps that may reach a threshold, with the same bits as Overlap.Tiles.
//
// It divides the genes into groups that are consecutive in an order. With n_ig the Euclidean norm
// of row i of the adjacency within group g, the Cauchy-Schwarz inequality gives
//
//	|Σ_u a_iu·a_uj| ≤ Σ_g n_ig·n_jg
//
// The right side is a product of much shorter rows, and is tight if the genes of a group are similar.
// Each panel of consecutive genes is then multiplied only with the genes that pass with one of them.
// The same bound on coarse groups first rejects most genes at a fraction of that cost.
type Screen struct {
	*Overlap
	// order holds the gene at each position of a tile.
	order     []int32
	groupSize int
	// norms and coarseNorms have a row for each position. They are empty if the adjacency is on disk
	// or memory is insufficient, and then every pair is computed.
	norms, coarseNorms linalg.Rows[float32]
	arena              scratch.Arena
}

// ScreenBytes returns the memory above which a Screen of geneCount genes is no faster.
func ScreenBytes(geneCount, workerCount int) int64 {
	return getPanelBytes(geneCount, workerCount) + getNormBytes(geneCount, geneCount/minGroupSize+coarseFactor)
}

// getNormBytes returns the size of the norms of rowCount rows with groupCount groups, and of their coarse norms.
func getNormBytes(rowCount, groupCount int) int64 {
	return 4 * int64(rowCount) * int64(groupCount+(groupCount+coarseFactor-1)/coarseFactor)
}

// getPanelBytes returns the memory of one panel for each worker.
func getPanelBytes(geneCount, workerCount int) int64 {
	return int64(workerCount) * linalg.MinBytes(4*int64(geneCount), 1)
}

// NewScreen returns the screen of order, a permutation of the columns of the adjacency that starts
// with the genes whose rows it stores. The caller must close the screen.
func (o *Overlap) NewScreen(ctx context.Context, order []int32) (*Screen, error) {
	rows := o.adjacency.Rows()
	s := &Screen{Overlap: o, order: order[:rows.Len]}
	availableBytes := o.config.Memory - getPanelBytes(rows.Width, o.config.Workers)
	maxGroupCount := coarseFactor * int(availableBytes/getNormBytes(rows.Len, coarseFactor))
	if rows.Buffer > 0 || maxGroupCount*maxGroupSize < rows.Width {
		return s, nil
	}
	s.groupSize = max(minGroupSize, (rows.Width-1)/maxGroupCount+1)
	groupCount := (rows.Width-1)/s.groupSize + 1
	coarseCount := (groupCount-1)/coarseFactor + 1
	norms := scratch.Make[float32](&s.arena, rows.Len*groupCount)
	coarseNorms := scratch.Make[float32](&s.arena, rows.Len*coarseCount)
	s.norms = linalg.RowsOf(norms, groupCount)
	s.coarseNorms = linalg.RowsOf(coarseNorms, coarseCount)
	groups := ListGenes(groupCount)
	err := o.adjacency.ForEachRow(ctx, rows.Len, func(i int) int { return int(order[i]) }, func(_, i int, row []float32) error {
		computeNorms(norms[i*groupCount:], row, order, s.groupSize)
		computeNorms(coarseNorms[i*coarseCount:], norms[i*groupCount:], groups, coarseFactor)
		return nil
	})
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// computeNorms writes to norms the Euclidean norm of the values at each groupSize consecutive elements of indexes.
func computeNorms(norms, values []float32, indexes []int32, groupSize int) {
	for group := 0; len(indexes) > 0; group++ {
		members := indexes[:min(len(indexes), groupSize)]
		indexes = indexes[len(members):]
		var even, odd float32
		for ; len(members) >= 2; members = members[2:] {
			even += values[members[0]] * values[members[0]]
			odd += values[members[1]] * values[members[1]]
		}
		for _, index := range members {
			even += values[index] * values[index]
		}
		norms[group] = float32(math.Sqrt(float64(even + odd)))
	}
}

// Close frees the norms.
func (s *Screen) Close() { s.arena.Free() }

// Order returns the gene at each position of a tile.
func (s *Screen) Order() []int32 { return s.order }

// SampleTiles returns the tiles of all pairs of the genes at sampleSize evenly spaced positions.
func (s *Screen) SampleTiles(sampleSize int) symmetric.Tiles {
	genes := make([]int32, sampleSize)
	for i := range genes {
		genes[i] = s.order[(2*i+1)*len(s.order)/(2*sampleSize)]
	}
	config := s.config
	config.Progress = nil
	config.Memory -= getNormBytes(s.norms.Len, s.norms.Width)
	return s.selectTiles(genes, config)
}

// TilesAbove returns tiles, indexed by position in Order, that may omit or set to NaN any pair whose
// overlap is below an earlier result of getMinValue. getMinValue is called concurrently. The diagonal is undefined.
func (s *Screen) TilesAbove(getMinValue func() float64) symmetric.Tiles {
	if s.norms.Len == 0 {
		return s.selectTiles(s.order, s.config)
	}
	return func(ctx context.Context, rowBlock linalg.RowBlock, visit linalg.Visit) error {
		rowCount := rowBlock.To - rowBlock.From
		teamCount := max(1, min(s.config.Workers, (rowCount+kernel.PanelWidth-1)/kernel.PanelWidth))
		config := linalg.Config{Workers: s.config.Workers / teamCount, Kernel: s.config.Kernel}
		return parallel.Ranges(ctx, teamCount, rowCount, kernel.PanelWidth, func(team, from, to int) error {
			panel := linalg.RowBlock{From: rowBlock.From + from, To: rowBlock.From + to}
			candidates := ListGenes(len(s.order))[panel.From:]
			minValue := max(0, getMinValue()) * (1 - roundingMargin) // An infinite value would give NaN for an adjacency of 0.
			var err error
			for _, norms := range []linalg.Rows[float32]{s.coarseNorms, s.norms} {
				candidates, err = s.filterCandidates(ctx, config, panel, candidates, norms, minValue)
				if err != nil {
					return err
				}
			}
			err = s.computePanel(ctx, config, panel, candidates, minValue, func(worker int, tile *linalg.Tile) error {
				return visit(team*config.Workers+worker, tile)
			})
			if s.config.Progress != nil {
				s.config.Progress(panel.Fraction(len(s.order)))
			}
			return err
		})
	}
}

// filterCandidates returns the positions among candidates whose overlap with an earlier position of panel may
// reach minValue, according to the products of norms.
func (s *Screen) filterCandidates(
	ctx context.Context, config linalg.Config, panel linalg.RowBlock, candidates []int32, norms linalg.Rows[float32], minValue float64,
) ([]int32, error) {
	adjacency := s.adjacency.Rows()
	panelGenes := s.order[panel.From:panel.To]
	panelPositions := make([]int32, len(panelGenes))
	minConnectivity := math.Inf(1)
	for i, gene := range panelGenes {
		panelPositions[i] = int32(panel.From + i)
		minConnectivity = min(minConnectivity, s.connectivity[gene])
	}
	passes := make([]bool, len(s.order))
	panelNorms := selectRows(norms, panelPositions)
	err := linalg.Products(ctx, config, selectRows(norms, candidates), panelNorms, func(_ int, tile *linalg.Tile) error {
		for r, position := range candidates[tile.Row:][:tile.Rows] {
			gene := s.order[position]
			ownNorms, normErr := s.norms.Get(int(position), nil)
			direct, err := adjacency.Get(int(gene), nil)
			if err := cmp.Or(normErr, err); err != nil {
				return err
			}
			// The norm of a group bounds each of its adjacencies, and saves most reads of them.
			maxDirectTerm := (1 + minValue) * float64(min(1, slices.Max(ownNorms[panel.From/s.groupSize:(panel.To-1)/s.groupSize+1])))
			bounds := tile.RowValues(r)
			if _, maxBound := kernel.FindRange(bounds); maxDirectTerm < minValue*(min(s.connectivity[gene], minConnectivity)+1)-maxBound {
				continue
			}
			for c, bound := range bounds[:min(len(bounds), int(position)-panel.From)] {
				required := minValue*(min(s.connectivity[gene], s.connectivity[panelGenes[c]])+1) - bound
				if maxDirectTerm >= required && math.Abs(float64(direct[panelGenes[c]]))*(1+minValue) >= required {
					passes[position] = true
					break
				}
			}
		}
		return nil
	})
	return slices.DeleteFunc(candidates, func(position int32) bool { return !passes[position] }), err
}

// computePanel visits the overlaps of panel with candidates, in one tile for each run of consecutive candidates.
// An overlap below minValue may be NaN.
func (s *Screen) computePanel(
	ctx context.Context, config linalg.Config, panel linalg.RowBlock, candidates []int32, minValue float64, visit linalg.Visit,
) error {
	panelGenes := s.order[panel.From:panel.To]
	genes := make([]int32, len(candidates))
	for i, position := range candidates {
		genes[i] = s.order[position]
	}
	rows := s.adjacency.Rows()
	buffers := make([][]float64, config.Workers)
	return linalg.Products(ctx, config, selectRows(rows, genes), selectRows(rows, panelGenes), func(worker int, tile *linalg.Tile) error {
		buffers[worker] = slices.Grow(buffers[worker][:0], len(tile.Values))
		positions := candidates[tile.Row:][:tile.Rows]
		for from, to := 0, 1; from < len(positions); to++ {
			if to < len(positions) && positions[to] == positions[to-1]+1 {
				continue
			}
			run := linalg.Tile{
				Row: panel.From, Rows: tile.Columns, Column: int(positions[from]), Columns: to - from,
				Values: buffers[worker][:tile.Columns*(to-from)],
			}
			for r, gene := range panelGenes {
				// The adjacency is symmetric, and the panel's rows are the more likely to be in the cache.
				direct, err := rows.Get(int(gene), nil)
				if err != nil {
					return err
				}
				for c, neighbor := range genes[tile.Row+from : tile.Row+to] {
					product := tile.Values[(from+c)*tile.Columns+r]
					// The largest adjacency bounds the overlap, and saves most cache misses on the actual one.
					value := math.NaN()
					if math.Abs(product)+1 >= minValue*min(s.connectivity[gene], s.connectivity[neighbor]) {
						value = computeValue(direct[neighbor], product, s.connectivity[gene], s.connectivity[neighbor])
					}
					run.Values[r*run.Columns+c] = value
				}
			}
			if err := visit(worker, &run); err != nil {
				return err
			}
			from = to
		}
		return nil
	})
}
