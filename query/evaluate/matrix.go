package evaluate

import (
	"context"
	"errors"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query/geneid"
	"github.com/corank/corank/query/geneset"
)

// MatrixOptions configures ScoreMatrix.
type MatrixOptions struct {
	// Engine selects the measure and the normalization, as for a build. Its limits
	// and listener apply to the complete evaluation.
	Engine engine.Options
	// Source names the matrix in error messages.
	Source string
	// LoadSets returns the annotation terms over geneIDs. exclusionReasons is
	// non-empty for the genes that have no profile. It is required.
	LoadSets func(geneIDs, exclusionReasons []string) (*geneset.Sets, error)
	// DecayGeneIDs lists the genes that get a decay curve and a Kolmogorov-Smirnov test.
	DecayGeneIDs []string
	// Seed determines the resamples.
	Seed uint64
}

// ScoreMatrix compares value, rank, MR and HRR at predicting each term of each
// annotated gene from the nearest other member (Obayashi and Kinoshita 2009).
// It consumes and closes reader.
func ScoreMatrix(ctx context.Context, reader *matrix.Reader, options MatrixOptions) (*Result, error) {
	// The engine's rows and the prediction each get half of the memory.
	options.Engine.Limits = options.Engine.WithDefaults("")
	options.Engine.Memory /= 2
	result, err := scoreRows(ctx, reader, options)
	if half, ok := errors.AsType[*resource.MemoryError](err); ok {
		return nil, &resource.MemoryError{Limit: 2 * half.Limit, Required: 2 * half.Required}
	}
	return result, err
}

// scoreRows is ScoreMatrix with options.Engine.Memory as the limit of each of its two parts.
func scoreRows(ctx context.Context, reader *matrix.Reader, options MatrixOptions) (*Result, error) {
	rows, err := engine.OpenRows(ctx, reader, options.Engine)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	resolver := geneid.NewLabelled(rows.Genes, options.Source, rows.Labels)
	decayGenes := make([]int32, len(options.DecayGeneIDs))
	for i, id := range options.DecayGeneIDs {
		if decayGenes[i], err = resolver.Resolve(id); err != nil {
			return nil, err
		}
	}
	sets, err := options.LoadSets(rows.Genes, rows.ExclusionReasons)
	if err != nil {
		return nil, err
	}
	curves, err := computeDecayCurves(ctx, rows, sets, decayGenes)
	if err != nil {
		return nil, err
	}
	nearest, err := predictByNearestMember(ctx, rows, sets, nearestOptions{
		Seed: options.Seed, Limits: options.Engine.Limits, Listener: options.Engine.Listener,
	})
	if err != nil {
		return nil, err
	}
	result := &Result{Summary: nearest.buildMetrics(), Tables: map[string]table.Batches{
		"auc":           nearest.buildAUCTable(),
		"differences":   nearest.buildDifferenceTable(),
		"resamples":     nearest.buildResampleTable(),
		"best_partners": nearest.buildBestNeighborTable(),
	}}
	for _, curve := range curves {
		tabulate.IncludeMetrics(&result.Summary, curve.geneID, curve.buildMetrics())
		if curve.relatedCount == 0 {
			options.Engine.Warnf("%s shares none of these terms with another gene, so its decay curve has no test",
				curve.geneID)
		}
	}
	if len(curves) > 0 {
		result.Tables["decay"] = buildDecayTable(curves)
	}
	return result, nil
}
