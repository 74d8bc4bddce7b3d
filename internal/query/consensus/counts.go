package consensus

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/sheetfile"
	"github.com/corank/corank/internal/format/workmatrix"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/resource"
	"gonum.org/v1/gonum/floats"
)

// minDetectedSamples is the number of samples in which an extra row must be above 0.
const minDetectedSamples = 3

var filters = []string{"shallow-samples", "low-count", "low-variation", normalize.None}

// countsName names the matrix from which every data set is scaled. It includes the filtered
// genes, because they count in the library sizes of FPKM.
const countsName = "counts"

func (p *pipeline) matrixPath(name string) string {
	return filepath.Join(p.dataSetDir, fileName(name)+".arrow")
}

func (p *pipeline) saveMatrix(ctx context.Context, name string, write func(io.Writer, table.Format) error) error {
	return disk.Publish(ctx, disk.Target{Path: p.matrixPath(name)}, func(out io.Writer) error {
		return write(out, table.Format{Encoding: table.Arrow})
	})
}

// openMatrix opens the saved matrix called name. Messages refer to it by the name of the input.
func (p *pipeline) openMatrix(ctx context.Context, name string) (*matrix.Reader, error) {
	from, err := matrix.Open(ctx, p.matrixPath(name), p.Limits)
	if err == nil {
		from.Path = p.inputName
	}
	return from, err
}

// loadMatrix reads from, with at most an eighth of the memory limit resident, so that two matrices
// leave enough for the filters.
func (p *pipeline) loadMatrix(ctx context.Context, from *matrix.Reader) (*workmatrix.Matrix, error) {
	defer from.Close()
	p.ReportProgress("reading", 0)
	return workmatrix.Load(ctx, from, p.Memory/8, p.TempDir)
}

// filterCounts saves the counts of the retained samples with the extra rows, and determines the
// genes and the scales.
func (p *pipeline) filterCounts(ctx context.Context, from *matrix.Reader) error {
	m, err := p.loadMatrix(ctx, from)
	if err != nil {
		return err
	}
	defer m.Close()
	if p.input.Digest, err = workmatrix.ComputeDigest(ctx, m, p.Threads); err != nil {
		return err
	}
	limits := resource.Limits{Threads: p.Threads, Memory: p.Memory / 2, TempDir: p.TempDir}
	options := preprocess.Options{Limits: limits, Listener: p.Listener}
	if err := (preprocess.Recipe{Steps: filters}).Apply(ctx, m, options); err != nil {
		return err
	}
	p.input.Samples = len(m.Samples)
	p.input.Steps = m.Steps
	p.input.Dropped = append(p.input.Dropped, m.Dropped...)
	parts := []countMatrix{{Matrix: m}}
	if p.Extra != nil {
		extra, err := p.loadMatrix(ctx, p.Extra)
		if err != nil {
			return err
		}
		defer extra.Close()
		parts = append(parts, countMatrix{Matrix: extra})
		if err := p.filterExtra(ctx, &parts[1], m); err != nil {
			return err
		}
	}
	joined, err := p.concatenate(parts)
	if err != nil {
		return err
	}
	defer joined.Close()
	return p.saveMatrix(
		ctx,
		countsName,
		func(out io.Writer, format table.Format) error { return matrix.Write(ctx, out, format, joined, limits) },
	)
}

// countMatrix is one of the matrices whose rows are concatenated into the counts.
type countMatrix struct {
	*workmatrix.Matrix
	// columns holds the matrix's column for each sample of the counts. It is nil for the
	// counts themselves.
	columns []int
}

func (p countMatrix) read(gene int, row []float64) error {
	values, err := p.Row(gene, make([]float64, p.Stride()))
	if err != nil {
		return err
	}
	if p.columns == nil {
		copy(row, values)
	}
	for s, column := range p.columns {
		row[s] = values[column]
	}
	return nil
}

// filterExtra matches the samples of extra to those of counts, and excludes its rarely
// detected rows.
func (p *pipeline) filterExtra(ctx context.Context, extra *countMatrix, counts *workmatrix.Matrix) (err error) {
	if p.extraDigest, err = workmatrix.ComputeDigest(ctx, extra.Matrix, p.Threads); err != nil {
		return err
	}
	columnIndexes := map[string]int{}
	for column, sample := range extra.Samples {
		columnIndexes[sample] = column
	}
	for _, sample := range counts.Samples {
		column, found := columnIndexes[sample]
		if !found {
			return option.Errorf(
				"%s has no sample %q, which %s has; give {Extra} the same samples, in any order",
				extra.Name,
				sample,
				counts.Name,
			)
		}
		extra.columns = append(extra.columns, column)
	}
	row := make([]float64, len(counts.Samples))
	for gene, id := range extra.Genes {
		if _, found := slices.BinarySearch(counts.Genes, id); found {
			return fmt.Errorf("%s and %s both have a row %q; remove or rename one of the two", counts.Name, extra.Name, id)
		}
		if err := cmp.Or(extra.read(gene, row), ctx.Err()); err != nil {
			return err
		}
		if s := slices.IndexFunc(row, func(count float64) bool { return !(count >= 0) }); s >= 0 {
			return option.Errorf(
				"%s: %q is missing or negative in sample %q, but {Extra} takes counts; write 0 where a row was not seen",
				extra.Name,
				id,
				counts.Samples[s],
			)
		}
		if floats.Count(func(count float64) bool { return count > 0 }, row) < minDetectedSamples {
			extra.ExclusionReasons[gene] = fmt.Sprintf("extra: seen in fewer than %d samples", minDetectedSamples)
		}
	}
	retained := len(extra.RetainedGenes())
	if retained == 0 {
		return option.Errorf(
			"%s: none of its %d rows is above 0 in %d samples; leave out {Extra}",
			extra.Name,
			len(extra.Genes),
			minDetectedSamples,
		)
	}
	p.Infof(
		"joined %d of the %d rows of %s: those above 0 in at least %d of the %d samples in use",
		retained,
		len(extra.Genes),
		extra.Name,
		minDetectedSamples,
		len(row),
	)
	return nil
}

// concatenate returns a reader of the concatenated rows of parts.
func (p *pipeline) concatenate(parts []countMatrix) (*matrix.Reader, error) {
	var genes []string
	var lengths []float64
	p.excludedGenes = map[string]string{}
	for _, part := range parts {
		genes = append(genes, part.Genes...)
		lengths = append(lengths, part.Lengths...)
		if part.Lengths == nil {
			lengths = append(lengths, slices.Repeat([]float64{math.NaN()}, len(part.Genes))...)
		}
		for gene, reason := range part.ExclusionReasons {
			if reason != "" {
				p.excludedGenes[part.Genes[gene]] = reason
			}
		}
	}
	p.geneCount = len(genes) - len(p.excludedGenes)
	lengths, err := p.resolveScales(genes, lengths)
	if err != nil {
		return nil, err
	}
	joined, err := matrix.Generate(parts[0].Header, genes, p.Threads, func(gene int, row []float64) error {
		if first := len(parts[0].Genes); gene >= first {
			return parts[1].read(gene-first, row)
		}
		return parts[0].read(gene, row)
	})
	if err == nil {
		joined.Lengths = lengths
	}
	return joined, err
}

// resolveScales sets the default scales, and returns the lengths of genes if a scale requires
// them.
func (p *pipeline) resolveScales(genes []string, own []float64) (lengths []float64, err error) {
	source := "the input"
	lengths = own
	if p.Lengths != nil {
		source = p.Lengths.Path
		if lengths, err = (*sheetfile.Sheet)(p.Lengths).GetLengths(genes); err != nil {
			return nil, err
		}
	}
	var withoutLength []string
	for gene, id := range genes {
		if p.excludedGenes[id] != "" {
			lengths[gene] = 1 // Only its counts are used.
		} else if !(lengths[gene] > 0) {
			withoutLength = append(withoutLength, id)
		}
	}
	if p.Scales == nil {
		p.Scales = []string{rawScale, fpkm, "uq", "tmm", "rle", "vst"}
		if p.Lengths == nil && withoutLength != nil {
			p.Scales = slices.DeleteFunc(p.Scales, func(scale string) bool { return scale == fpkm })
			p.Infof(
				"%d of %d genes have no length, so there is no fpkm among the data sets; {Lengths} adds it",
				len(withoutLength),
				p.geneCount,
			)
		}
	}
	switch {
	case p.MinSupport > len(p.Scales):
		return nil, option.Errorf("{MinSupport} is %d, but each measure has only %d networks", p.MinSupport, len(p.Scales))
	case !requireLengths(p.Scales...):
		return nil, nil
	case withoutLength != nil:
		return nil, option.Errorf(
			"%s has no positive length for %d of the %d genes that pass the filters, such as %q; give them in {Lengths}, or do without fpkm",
			source,
			len(withoutLength),
			p.geneCount,
			withoutLength[0],
		)
	}
	return lengths, nil
}

// saveDataSet saves the data set of scale.
func (p *pipeline) saveDataSet(ctx context.Context, scale string) error {
	const selectStep = "gene-list"
	recipe := normalize.Recipe{Steps: []string{selectStep, scale}, Listed: func(genes []string) (retained []int32, _ error) {
		for gene, id := range genes {
			if p.excludedGenes[id] == "" {
				retained = append(retained, int32(gene))
			}
		}
		return retained, nil
	}}
	switch {
	case scale == rawScale:
		recipe.Steps = recipe.Steps[:1]
	case scale == whitenedScale:
		recipe.Steps = append(recipe.Steps[:1], whiteningSteps...)
	case requireLengths(scale):
		slices.Reverse(recipe.Steps)
	}
	from, err := p.openMatrix(ctx, countsName)
	if err != nil {
		return err
	}
	result, err := preprocess.Run(
		ctx,
		from,
		preprocess.Recipe(recipe),
		"",
		preprocess.Options{
			Limits:       p.Limits,
			Progress:     p.Progress,
			FormatOption: p.FormatOption,
			Logger: event.NewLogger(func(message string) {
				if !strings.HasPrefix(message, selectStep) {
					p.Info(message)
				}
			}),
		},
	)
	if err != nil {
		return err
	}
	defer result.Close()
	result.Steps = slices.DeleteFunc(result.Steps, func(step string) bool { return step == selectStep })
	return p.saveMatrix(ctx, scale, func(out io.Writer, format table.Format) error { return result.Write(ctx, out, format) })
}
