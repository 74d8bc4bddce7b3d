package compare

import (
	"cmp"
	"slices"
	"strings"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/stats"
)

// preset is a predefined grid of recipes.
type preset string

const (
	// quickPreset tries the default and the recommended normalization, with the fastest measures.
	quickPreset preset = "quick"
	// paperPreset is the grid of Liesecke et al. (2018).
	paperPreset preset = "paper"
)

// defaultSteps is what a normalisation without steps is called.
const defaultSteps = "default"

func (p preset) listNormalizations(isCounts bool) [][]string {
	const tpm, log2, scale, vst = "tpm", "log2", "scale-samples", "vst"
	switch {
	case p != paperPreset:
		return [][]string{nil, {normalize.Auto}}
	case isCounts:
		return [][]string{{tpm}, {tpm, log2}, {tpm, scale}, {tpm, log2, scale}, {normalize.None}, {vst}, {tpm, "round", vst}}
	}
	return [][]string{{scale}}
}

func (p preset) listMeasures() []engine.Measure {
	if p == paperPreset {
		return []engine.Measure{engine.Pearson, engine.Spearman, engine.Partial, engine.MI}
	}
	return []engine.Measure{engine.Pearson, engine.Spearman}
}

func (p preset) listRanks(measure engine.Measure) []engine.Rank {
	switch {
	case measure.Info().SelectsEdges || p == paperPreset && (measure == engine.Partial || measure == engine.MI):
		return []engine.Rank{engine.Unranked}
	case p == paperPreset:
		return []engine.Rank{engine.HRR, engine.Unranked}
	}
	return []engine.Rank{engine.HRR, engine.MR, engine.Unranked}
}

// getMaxEdgeCount returns the widest cut for geneCount genes. Beyond a fifth of the pairs,
// networks differ little.
func (p preset) getMaxEdgeCount(geneCount int) int64 {
	const edgesPerGene, paperEdges = 30, 10_000_000
	pairCount := stats.CountPairs(geneCount)
	top := max(1, min(edgesPerGene*int64(geneCount), pairCount/5))
	if p == paperPreset {
		top = max(top, min(paperEdges, pairCount/50))
	}
	return top
}

// method is the part of a recipe that follows the normalisation.
type method struct {
	Measure engine.Measure
	Rank    engine.Rank
}

func (o Options) listMethods() (methods []method) {
	for _, measure := range orDefault(o.Measures, preset(o.Preset).listMeasures()) {
		for _, rank := range orDefault(o.Ranks, preset(o.Preset).listRanks(measure)) {
			if recipeMethod := (method{
				cmp.Or(measure, "(none)"), cmp.Or(rank, "(none)"),
			}); !slices.Contains(methods, recipeMethod) {
				methods = append(methods, recipeMethod)
			}
		}
	}
	return methods
}

func orDefault[T any](list, fallback []T) []T {
	if len(list) > 0 {
		return list
	}
	return fallback
}

func (o Options) newBuildOptions(recipeMethod method, top network.Amount) engine.Options {
	options := engine.Options{
		Measure:  recipeMethod.Measure,
		Rank:     recipeMethod.Rank,
		Ties:     o.Ties,
		Absolute: o.Absolute,
		Seed:     o.Seed,
		Cut:      network.Cut{Top: top},
	}
	for _, parameter := range recipeMethod.Measure.Info().Parameters {
		if parameter.SetOmitted != nil {
			parameter.SetOmitted(&options)
		}
	}
	return options
}

func formatSteps(steps []string) string { return cmp.Or(strings.Join(steps, ","), defaultSteps) }
