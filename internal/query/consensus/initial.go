package consensus

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/checkpoint"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/stats"
)

// Initial describes one initial network.
type Initial struct {
	Measure engine.Measure
	Scale   string
	Path    string
	// Power is the parameter of TOM, and Shrinkage that of Partial. Both measures have
	// Cutoffs, unless the shrinkage is 1.
	Power     int
	Shrinkage float64
	Cutoffs   *engine.Cutoffs
	Edges     int64
	// Limited reports that Options.InitialTop omitted edges that pass the cut-offs.
	Limited bool
	// Reused reports that an earlier run built the network.
	Reused bool

	// stored is the manifest at Path, if that network was built from this data set.
	stored *network.Manifest
}

// SelectPower returns NetMiner's choice from thresholds: the first of the powers 2, 4, 6, 8 and 10
// that best fits a power law with a negative slope.
func SelectPower(thresholds []engine.Threshold) int {
	power, best := 2, math.Inf(-1)
	for _, t := range thresholds {
		if fit := math.Copysign(t.R2, -t.Slope); t.Power <= 10 && t.Power%2 == 0 && fit > best {
			power, best = t.Power, fit
		}
	}
	return power
}

// getPermutationsPath returns the checkpoint directory of the cut-offs of n, which lasts until n is built.
func (n *Initial) getPermutationsPath() string { return n.Path + ".permutations" }

// requiresCutoffs reports whether the measure of n has cut-offs that are not yet known.
func (n *Initial) requiresCutoffs() bool {
	return (n.Measure == engine.TOM || n.Measure == engine.Partial) && n.Cutoffs == nil
}

// withRows calls use with the data set of scale, prepared for options.Measure.
func (p *pipeline) withRows(ctx context.Context, scale string, options engine.Options, use func(*engine.Rows) error) error {
	from, err := p.openMatrix(ctx, scale)
	if err != nil {
		return err
	}
	rows, err := engine.OpenRows(ctx, from, options)
	if err != nil {
		return err
	}
	defer rows.Close()
	return use(rows)
}

// planInitials lists the initial networks of the data set of scale, with any reusable results. It
// returns an error if one could not be built.
func (p *pipeline) planInitials(ctx context.Context, scale string) (initials []Initial, err error) {
	var digest string
	err = p.withRows(ctx, scale, p.buildOptions(engine.Pearson), func(rows *engine.Rows) error {
		digest = rows.Input.Digest
		return nil
	})
	if err != nil {
		return nil, err
	}
	scaleMeasures := measures
	if scale == whitenedScale {
		scaleMeasures = []engine.Measure{engine.Pearson}
	}
	for _, measure := range scaleMeasures {
		n := Initial{Measure: measure, Scale: scale}
		n.Path = filepath.Join(p.InitialDir, fmt.Sprintf("%s_%s.net", measure, fileName(scale)))
		if stored, err := netfile.Open(n.Path); err == nil { // An unreadable network is rebuilt.
			stored.Close()
			if !isInitial(stored.Description) {
				return nil, option.Errorf("will not replace %s, which no ensemble made; move it, or give another {InitialDir}", n.Path)
			} else if stored.Input.Digest == digest {
				n.stored = &stored.Manifest
				p.reuseParameters(&n)
			}
		}
		from, err := p.openMatrix(ctx, scale)
		if err != nil {
			return nil, err
		}
		options := p.getBuildOptions(measure)
		if measure == engine.Partial {
			options.Cutoffs = &engine.Cutoffs{}
		}
		_, err = engine.DryRun(ctx, from, n.Path, options)
		from.Close()
		if err != nil {
			return nil, err
		}
		initials = append(initials, n)
	}
	return initials, nil
}

// isInitial reports whether stored records the ensemble's filters, which distinguishes it from
// a user's network of the same name.
func isInitial(stored network.Description) bool {
	return stored.Input != nil && !slices.ContainsFunc(filters, func(step string) bool {
		return step != normalize.None && !slices.Contains(stored.Input.Steps, step)
	})
}

// reuseParameters copies the estimated parameters from the stored network of n, if it used the same
// permutations.
func (p *pipeline) reuseParameters(n *Initial) {
	cutoffs := engine.CutoffsOf(n.stored.Description)
	if cutoffs == nil || cutoffs.Null != p.Null || n.stored.Parameters["measure"] != string(n.Measure) {
		return
	}
	power, _ := n.stored.Parameters["power"].(float64)
	n.Shrinkage, _ = n.stored.Parameters["shrinkage"].(float64)
	n.Power = int(power)
	n.Cutoffs = cutoffs
}

// estimateTime returns the approximate time to build n.
func (p *pipeline) estimateTime(n Initial) (total time.Duration) {
	options := p.getBuildOptions(n.Measure)
	if n.requiresCutoffs() {
		options.Cutoffs = &engine.Cutoffs{}
		total = p.Null.EstimateDuration(options, p.geneCount, p.input.Samples)
	}
	if total > 0 || n.stored == nil || n.stored.Cut.Top != options.Cut.Top {
		total += options.EstimateDuration(p.geneCount, p.input.Samples)
	}
	return total
}

// buildInitial builds the initial network n, unless it can be reused. label prefixes its progress and
// log messages.
func (p *pipeline) buildInitial(ctx context.Context, n *Initial, label string) error {
	options := p.getBuildOptions(n.Measure)
	options.Progress = func(stage string, fraction float64) { p.ReportProgress(label+" "+stage, fraction) }
	var manifest *network.Manifest
	err := p.findCutoffs(ctx, n, options)
	if errors.Is(err, stats.ErrTotalShrinkage) {
		n.Shrinkage = 1
		manifest, err = p.writeEmpty(ctx, n)
	} else if err == nil {
		options.Power = n.Power
		options.Shrinkage = n.Shrinkage
		options.Cutoffs = n.Cutoffs
		manifest, err = p.buildFrom(ctx, n, options)
	}
	if err != nil {
		return err
	}
	if err := checkpoint.Remove(n.getPermutationsPath()); err != nil {
		p.Warnf("cannot remove the checkpoint of the permutations, which is no longer needed: %v", err)
	}
	n.Edges = manifest.Counts.Edges
	n.Limited = options.Cut.Top == p.InitialTop && isTruncatedByTop(manifest, options.Cut)
	n.Reused = n.stored != nil && n.stored.Checksum == manifest.Checksum
	if n.Limited {
		p.Infof("%s %s; more pass, but {InitialTop} keeps only the best", label, n.formatSummary())
	} else {
		p.Infof("%s %s", label, n.formatSummary())
	}
	return nil
}

// isTruncatedByTop reports whether cut.Top omitted edges from manifest, which was built with cut. A network
// that only cut.MinValue truncated is complete to that value.
func isTruncatedByTop(manifest *network.Manifest, cut network.Cut) bool {
	return manifest.CompleteTo != nil && (cut.MinValue == nil || *manifest.CompleteTo != float32(*cut.MinValue))
}

func (p *pipeline) buildFrom(ctx context.Context, n *Initial, options engine.Options) (*network.Manifest, error) {
	from, err := p.openMatrix(ctx, n.Scale)
	if err != nil {
		return nil, err
	}
	return engine.BuildFrom(ctx, from, n.Path, options)
}

// findCutoffs estimates the power or the shrinkage of n, and then its cut-offs.
func (p *pipeline) findCutoffs(ctx context.Context, n *Initial, options engine.Options) error {
	if !n.requiresCutoffs() {
		return nil
	}
	first := options
	if n.Measure == engine.TOM {
		first.Measure = engine.Pearson
	}
	err := p.withRows(ctx, n.Scale, first, func(rows *engine.Rows) error {
		n.Shrinkage = rows.Shrinkage
		if n.Measure != engine.TOM {
			return nil
		}
		thresholds, err := rows.ComputeSoftThresholds(ctx)
		n.Power = SelectPower(thresholds)
		return err
	})
	if err != nil {
		return err
	}
	from, err := p.openMatrix(ctx, n.Scale)
	if err != nil {
		return err
	}
	options.Power = n.Power
	options.Shrinkage = n.Shrinkage
	options.Logger = p.Logger
	n.Cutoffs, err = p.Null.ResumeCutoffs(ctx, from, n.getPermutationsPath(), options)
	return err
}

// writeEmpty stores the network of a data set whose partial correlations are all 0.
func (p *pipeline) writeEmpty(ctx context.Context, n *Initial) (manifest *network.Manifest, err error) {
	description := network.Description{
		Origin: origin, Parameters: map[string]any{"measure": n.Measure, "shrinkage": n.Shrinkage},
		Scoring: network.Scoring{Name: network.Value, Absolute: true},
	}
	var genes, exclusionReasons []string
	err = p.withRows(ctx, n.Scale, p.buildOptions(engine.Pearson), func(rows *engine.Rows) error {
		genes = rows.Genes
		exclusionReasons = rows.ExclusionReasons
		description.Input = &rows.Input
		description.Labels = rows.Labels
		return nil
	})
	if err != nil {
		return nil, err
	}
	pending, err := netfile.NewWriter(ctx, disk.Target{Path: n.Path, Force: true}, p.Limits, 0)
	if err != nil {
		return nil, err
	}
	defer pending.Discard()
	return pending.Finish(ctx, description, genes, exclusionReasons)
}

func (n Initial) formatSummary() string {
	text := fmt.Sprintf("%s of %s: %d edges", n.Measure, n.Scale, n.Edges)
	if n.Reused {
		text += ", kept from an earlier run"
	}
	return text
}

// Table returns a row for each initial network.
func (r *Result) Table() table.Batches {
	number := func(name string, value func(n Initial) (x float64, known bool)) tabulate.Field[Initial] {
		return tabulate.Number(name, func(n Initial) float64 {
			if x, known := value(n); known {
				return x
			}
			return math.NaN()
		})
	}
	cutoffs := func(n Initial) (c engine.Cutoffs) {
		if n.Cutoffs != nil {
			c = *n.Cutoffs
		}
		return c
	}
	yes := map[bool]string{false: "no", true: "yes"}
	return table.Of(tabulate.BatchOf(r.Initial,
		tabulate.Text("measure", func(n Initial) string { return string(n.Measure) }),
		tabulate.Text("scale", func(n Initial) string { return n.Scale }),
		number("power", func(n Initial) (float64, bool) { return float64(n.Power), n.Measure == engine.TOM }),
		number("shrinkage", func(n Initial) (float64, bool) { return n.Shrinkage, n.Measure == engine.Partial }),
		number("cutoff_above", func(n Initial) (float64, bool) { return cutoffs(n).Above, n.Cutoffs != nil }),
		number("cutoff_below", func(n Initial) (float64, bool) {
			return cutoffs(n).Below, n.Cutoffs != nil && n.Measure == engine.Partial
		}),
		tabulate.Number("edges", func(n Initial) int64 { return n.Edges }),
		tabulate.Text("limited", func(n Initial) string { return yes[n.Limited] }),
		tabulate.Text("reused", func(n Initial) string { return yes[n.Reused] }),
		tabulate.Text("network", func(n Initial) string { return n.Path }),
	)...)
}
