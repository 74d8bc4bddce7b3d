package engine

import (
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/corank/corank/engine/internal/symmetric"
	"github.com/corank/corank/engine/internal/topk"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/option"
)

// Cutoffs retains the pairs whose value is greater than Above or less than Below.
type Cutoffs struct {
	Above, Below float64
	// Null is the permutation scheme that gave the cut-offs, if any. The manifest records it.
	Null Null
}

// CutoffsOf returns the cut-offs that description records, or nil.
func CutoffsOf(description network.Description) *Cutoffs {
	if _, found := description.Parameters["cutoff_above"].(float64); !found {
		return nil
	}
	getNumber := func(key string) float64 {
		value, _ := description.Parameters[key].(float64)
		return value
	}
	seed, _ := strconv.ParseUint(fmt.Sprint(description.Parameters["permutation_seed"]), 10, 64)
	return &Cutoffs{
		Above: getNumber("cutoff_above"),
		Below: getNumber("cutoff_below"),
		Null:  Null{Permutations: int(getNumber("permutations")), Percentile: getNumber("percentile"), Seed: seed},
	}
}

// addToManifest adds c, unless it is nil, to the parameters of a manifest.
func (c *Cutoffs) addToManifest(parameters map[string]any) {
	if c == nil {
		return
	}
	parameters["cutoff_above"] = c.Above
	parameters["cutoff_below"] = c.Below
	if c.Null != (Null{}) {
		parameters["permutations"] = c.Null.Permutations
		parameters["percentile"] = c.Null.Percentile
		// As a JSON number, a large seed would lose digits.
		parameters["permutation_seed"] = strconv.FormatUint(c.Null.Seed, 10)
	}
}

func (o Options) checkCutoffs() error {
	switch c := o.Cutoffs; {
	case c == nil:
	case o.Rank != Unranked:
		return option.Errorf("{Cutoffs} requires {Rank none}, got %s", o.Rank)
	case !(c.Below <= c.Above) || math.IsInf(c.Above-c.Below, 0):
		return option.Errorf("{Cutoffs} must be finite with Below ≤ Above, got %v and %v", c.Below, c.Above)
	case c.Null != (Null{}):
		return c.Null.check()
	}
	return nil
}

// filterTiles returns tiles with NaN for every value in [c.Below, c.Above]. If c is nil, it returns tiles.
func (c *Cutoffs) filterTiles(tiles symmetric.Tiles) symmetric.Tiles {
	if c == nil {
		return tiles
	}
	return func(ctx context.Context, rowBlock linalg.RowBlock, visit linalg.Visit) error {
		return tiles(ctx, rowBlock, func(worker int, tile *linalg.Tile) error {
			for i, value := range tile.Values {
				if value <= c.Above && value >= c.Below {
					tile.Values[i] = math.NaN()
				}
			}
			return visit(worker, tile)
		})
	}
}

// cutoffScreen is a screen whose tiles pass through cutoffs, which may be nil.
type cutoffScreen struct {
	topk.Screen
	cutoffs *Cutoffs
}

// TilesAbove implements topk.Screen.
func (s cutoffScreen) TilesAbove(getMinValue func() float64) symmetric.Tiles {
	cutoff := math.Inf(-1)
	if s.cutoffs != nil && s.cutoffs.Below <= 0 { // No value of a screen is negative.
		cutoff = s.cutoffs.Above
	}
	return s.cutoffs.filterTiles(s.Screen.TilesAbove(func() float64 { return max(cutoff, getMinValue()) }))
}

// SampleTiles implements topk.Screen.
func (s cutoffScreen) SampleTiles(sampleSize int) symmetric.Tiles {
	return s.cutoffs.filterTiles(s.Screen.SampleTiles(sampleSize))
}
