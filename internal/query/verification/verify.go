package verification

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/sorted"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
)

// ErrMismatch reports a network whose edges differ from those that its matrix gives.
var ErrMismatch = errors.New("does not follow from its matrix")

const (
	defaultVerifiedGenes = 50
	// valueTolerance bounds the error of a stored value, relative to max(1, |value|).
	valueTolerance = 1e-6
	// absentPairsPerGene is the number of a gene's best pairs without an edge whose reverse rank is computed.
	absentPairsPerGene = 4
)

// Options configures Run.
type Options struct {
	resource.Limits
	event.Listener
	// Matrix, if set, is the network's input, from which GeneCount genes are recomputed in float64. Run closes it.
	Matrix *matrix.Reader
	// GeneCount defaults to 50. Seed selects the genes.
	GeneCount int
	Seed      uint64
	// Normalize and Weights are those of the build. They are required only if it read other files.
	Normalize normalize.Recipe
	Weights   *annotation.Sheet
}

// matrixVerifier compares stored edges with recomputed values.
type matrixVerifier struct {
	*query.View
	mutex sync.Mutex
	// valueCount and rankCount count the matching stored edges, and absentCount the pairs that correctly have no edge.
	valueCount, rankCount, absentCount int64
	// undecidedPairs holds, by neighbor, the pairs without an edge whose score needs that neighbor's ranks.
	undecidedPairs map[int32][]rankedGene
}

type rankedGene struct{ gene, rank int32 }

// Run reads the entire stored network, whatever the view's cut, and checks its
// checksums and invariants. It returns counts of what it checked, or an error
// that matches network.ErrCorrupt, or ErrMismatch if options.Matrix gives other edges.
func Run(ctx context.Context, view *query.View, options Options) ([]tabulate.Property, error) {
	if options.Matrix != nil {
		defer options.Matrix.Close()
	}
	summary := []tabulate.Property{{Name: "genes", Value: view.Counts.Genes}, {Name: "edges", Value: view.Counts.Edges}}
	if err := view.VerifyFiles(ctx, options.Listener); err != nil || options.Matrix == nil {
		return summary, err
	}
	uncut, err := view.WithCut(ctx, network.Cut{})
	if err != nil {
		return nil, err
	}
	matches, err := compareWithMatrix(ctx, uncut, options)
	return append(summary, matches...), err
}

func compareWithMatrix(ctx context.Context, view *query.View, options Options) ([]tabulate.Property, error) {
	build, err := options.recoverBuildOptions(view)
	if err != nil {
		return nil, err
	}
	rows, err := engine.OpenRows(ctx, options.Matrix, build)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	switch stored := view.Input; {
	case rows.Input.Digest != stored.Digest:
		return nil, fmt.Errorf("%s was built from other values than those of %s", view.Path, options.Matrix.Name())
	case !slices.Equal(rows.Input.Steps, stored.Steps) || stored.Normalized != "" && rows.Input.Normalized != stored.Normalized:
		return nil, newNormalizationError(view)
	}
	var genes []int32
	for _, gene := range rand.New(rand.NewPCG(options.Seed, 0)).Perm(len(rows.Genes)) {
		if rows.ExclusionReasons[gene] == "" && len(genes) < cmp.Or(options.GeneCount, defaultVerifiedGenes) {
			genes = append(genes, int32(gene))
		}
	}
	c := &matrixVerifier{View: view, undecidedPairs: map[int32][]rankedGene{}}
	if build.Measure.Info().IsDotProduct {
		err = c.compareRows(ctx, rows, genes)
	} else {
		err = c.compareTiles(ctx, rows, genes)
	}
	return []tabulate.Property{
		{Name: "recomputed_genes", Value: len(genes)},
		{Name: "matching_values", Value: c.valueCount},
		{Name: "matching_ranks", Value: c.rankCount},
		{Name: "rightly_absent_pairs", Value: c.absentCount},
	}, err
}

// recoverBuildOptions returns the options with which view was built.
func (o Options) recoverBuildOptions(view *query.View) (engine.Options, error) {
	if view.Origin != netfile.Built {
		return engine.Options{}, fmt.Errorf("%s does not come straight from a build, so no matrix gives it; verify it alone", view.Path)
	}
	description := view.Description
	if _, weighted := description.Parameters["weights_digest"]; weighted && o.Weights == nil {
		return engine.Options{}, option.Errorf("%s was built with {Weights}; provide the same file", view.Path)
	}
	description.Parameters = maps.Clone(description.Parameters)
	delete(description.Parameters, "weights_digest")
	build, err := engine.OptionsOf(description)
	if err != nil {
		return build, fmt.Errorf("%s %w; verify it alone", view.Path, err)
	}
	if build.Rank == engine.CLR {
		build.Rank = engine.Unranked
	}
	build.Weights = o.Weights
	build.Limits = o.Limits
	build.Progress = o.Progress
	steps := view.Input.Steps
	recipe, ok := preprocess.Recipe(o.Normalize).Replay(steps[min(len(steps), len(o.Matrix.Steps)):])
	if !ok {
		return build, newNormalizationError(view)
	}
	build.Normalize = normalize.Recipe(recipe)
	return build, nil
}

func newNormalizationError(view *query.View) error {
	return option.Errorf("%s was normalised by the steps %q; set {Normalize} and its files as in the build", view.Path, view.Input.Steps)
}

func (c *matrixVerifier) newMismatchError(a, b int32, format string, args ...any) error {
	return fmt.Errorf("%s %w: %s and %s %s", c.Path, ErrMismatch, c.Genes[a], c.Genes[b], fmt.Sprintf(format, args...))
}

// compareGene checks the stored edges of gene against its recomputed values with neighbors, and
// against ranks unless that is nil.
func (c *matrixVerifier) compareGene(gene int32, neighbors []int32, values []float64, ranks []int32) error {
	edges, err := c.ReadGeneEdges(gene, 0)
	if err != nil {
		return err
	}
	stored := make(map[int32]network.Edge, len(edges))
	for _, edge := range edges {
		neighbor, _, _ := edge.From(gene)
		stored[neighbor] = edge
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	var absent []rankedGene
	for i, neighbor := range neighbors {
		edge, hasEdge := stored[neighbor]
		_, rank, _ := edge.From(gene)
		switch value := values[i]; {
		case hasEdge && !(math.Abs(float64(edge.Value)-value) <= valueTolerance*max(1, math.Abs(value))):
			return c.newMismatchError(gene, neighbor, "have the value %v, not %v", value, edge.Value)
		case hasEdge && ranks != nil && ranks[i] != rank:
			return c.newMismatchError(gene, neighbor, "have the rank %d, not %d", ranks[i], rank)
		case hasEdge:
			c.valueCount++
			if ranks != nil {
				c.rankCount++
			}
		case math.IsNaN(value) || c.Cut.MinValue != nil && c.getMagnitude(value) < *c.Cut.MinValue+valueTolerance:
		case ranks != nil:
			absent = append(absent, rankedGene{neighbor, ranks[i]})
		case c.Scoring.Name != network.Value:
		case c.CompleteTo == nil || c.getMagnitude(value) > float64(*c.CompleteTo)+valueTolerance:
			return c.newMismatchError(gene, neighbor, "have the value %v, but no edge", value)
		default:
			c.absentCount++
		}
	}
	slices.SortStableFunc(absent, func(a, b rankedGene) int { return cmp.Compare(a.rank, b.rank) })
	for _, neighbor := range absent[:min(len(absent), absentPairsPerGene)] {
		c.undecidedPairs[neighbor.gene] = append(c.undecidedPairs[neighbor.gene], rankedGene{gene, neighbor.rank})
	}
	return nil
}

func (c *matrixVerifier) getMagnitude(value float64) float64 {
	return float64(netfile.GetSortKey(c.Scoring, float32(value)))
}

// compareRows checks the values and ranks of genes, and then the undecided pairs.
func (c *matrixVerifier) compareRows(ctx context.Context, rows *engine.Rows, genes []int32) error {
	all := sorted.ListAllGenes(len(rows.Genes))
	err := rows.ForEach(ctx, genes, func(_ int, row *engine.Row) error {
		if c.Scoring.IsRanked() {
			return c.compareGene(row.Gene, all, row.Values, row.Ranks())
		}
		return c.compareGene(row.Gene, all, row.Values, nil)
	})
	if err != nil {
		return err
	}
	return rows.ForEach(ctx, slices.Sorted(maps.Keys(c.undecidedPairs)), func(_ int, row *engine.Row) error {
		reverse := row.Ranks()
		c.mutex.Lock()
		defer c.mutex.Unlock()
		for _, pair := range c.undecidedPairs[row.Gene] {
			if score := netfile.ComputeRankScore(c.Scoring, pair.rank, reverse[pair.gene]); c.CompleteTo == nil || score <= *c.CompleteTo {
				return c.newMismatchError(pair.gene, row.Gene, "have the score %v, but no edge", score)
			}
			c.absentCount++
		}
		return nil
	})
}

// compareTiles checks the values of genes with the genes of higher index. It checks no ranks, which
// need complete rows.
func (c *matrixVerifier) compareTiles(ctx context.Context, rows *engine.Rows, genes []int32) error {
	return rows.ForEachTile(ctx, genes, func(_ int, genes, neighbors []int32, values []float64) error {
		firstHigher, _ := slices.BinarySearch(neighbors, genes[0]+1)
		return c.compareGene(genes[0], neighbors[firstHigher:], values[firstHigher:], nil)
	})
}
