package matrix

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/corank/corank/format/matrix/internal/evidence"
	"github.com/corank/corank/internal/option"
)

// screenedSource collects the evidence on the samples of the source that it wraps.
type screenedSource struct {
	source
	sampler *evidence.Sampler
	totals  rowTotals
	// isTransposed is set if the genes were columns of the file.
	isTransposed bool
}

func (s *screenedSource) readRows(ctx context.Context, window rowWindow) ([]string, error) {
	geneIDs, err := s.source.readRows(ctx, window)
	for i, id := range geneIDs {
		s.sampler.Add(id, window.getRow(i))
		s.totals.addRow(id, window.getRow(i))
	}
	return geneIDs, err
}

// screenSamples returns from without the columns that are certainly not samples. Other suspects
// are an error. Both follow from a selection of rows that is independent of their order.
//
// A column can be excluded only after the last row, so from is buffered if table.mayExclude is set.
// Otherwise it is streamed, and any suspect is an error of its last read.
func (o opener) screenSamples(ctx context.Context, from *Reader, table layout) (*Reader, error) {
	s := &screenedSource{source: from.source, sampler: evidence.NewSampler(len(from.Samples)), isTransposed: table.isTransposed}
	from.source = s
	inspect := func(names []string, rows [][]float64) []evidence.Finding {
		return evidence.Inspect(names, o.KeepColumns, rows, s.totals.rowCount, from.threads)
	}
	from.finalChecks = append(from.finalChecks, s.checkSummaryRows)
	if !table.mayExclude {
		from.finalChecks = append(from.finalChecks, func() error {
			return newSuspectError("samples", inspect(from.Samples, s.sampler.Rows()), from.Samples, o.SkipColumns)
		})
		return from, nil
	}

	var geneIDs []string
	from.ids.allowsDuplicates = o.Duplicates != ""
	addGene := func(id string, _ []float64) { geneIDs = append(geneIDs, id) }
	return o.rearrangeMatrix(ctx, from, addGene, func(buffered bufferedRows, r *Reader) error {
		rows := s.sampler.Rows()
		isExcluded := make([]bool, len(from.Samples))
		for _, finding := range inspect(from.Samples, rows) {
			if finding.IsCertain {
				isExcluded[finding.Column] = true
				o.Infof("%s: excluded the column %q, which %s; {KeepColumns} retains it",
					r.Name(), from.Samples[finding.Column], finding.Reason)
			}
		}
		r.Samples = removeExcluded(slices.Clone(from.Samples), isExcluded)
		for i, row := range rows {
			rows[i] = removeExcluded(row, isExcluded)
		}
		r.Lengths = from.Lengths
		r.MaxGeneCount = len(geneIDs)
		r.source = &generatedSource{geneIDs: geneIDs, threads: r.threads, fill: func(gene int, row []float64) error {
			values := make([]float64, len(isExcluded))
			err := buffered.readValues(gene, 0, values)
			copy(row, removeExcluded(values, isExcluded))
			return err
		}}
		return newSuspectError("samples", inspect(r.Samples, rows), r.Samples, o.SkipColumns)
	})
}

// removeExcluded removes each values[k] for which isExcluded[k] is set, in place.
func removeExcluded[T any](values []T, isExcluded []bool) []T {
	retained := values[:0]
	for k, value := range values {
		if !isExcluded[k] {
			retained = append(retained, value)
		}
	}
	return retained
}

func (s *screenedSource) checkSummaryRows() error {
	id, function := s.totals.findSummaryRow()
	switch {
	case id == "":
		return nil
	case s.isTransposed:
		return option.Errorf("the column %q is the %s of the genes; exclude it with {SkipColumns %s}",
			id, function, formatListArgument([]string{id}))
	}
	return fmt.Errorf("the row %q is the %s of the other rows, so it is not a gene; delete every summary row", id, function)
}

// totalsSampleCount is the number of leading samples that rowTotals covers.
const totalsSampleCount = 4

// rowTotals finds the rows that summarise the others, whatever their names. It counts a missing value as 0.
type rowTotals struct {
	sums, maxima [totalsSampleCount]float64
	// largest is the row with the highest value in the first sample.
	largest, last totalsRow
	// positiveCount counts the rows that are positive in the first sample.
	rowCount, positiveCount int
}

type totalsRow struct {
	id     string
	values [totalsSampleCount]float64
}

func (t *rowTotals) addRow(id string, row []float64) {
	t.last = totalsRow{id: id}
	for sample, value := range row[:min(len(row), totalsSampleCount)] {
		if !math.IsNaN(value) {
			t.last.values[sample] = value
			t.sums[sample] += value
			t.maxima[sample] = max(t.maxima[sample], value)
		}
	}
	t.rowCount++
	if row[0] > 0 {
		t.positiveCount++
	}
	if row[0] > t.largest.values[0] {
		t.largest = t.last
	}
}

// findSummaryRow returns the ID of a row that is the "sum" of the genes, or of a last row that is their "mean", or "".
func (t *rowTotals) findSummaryRow() (id, function string) {
	const minRows, minTotal, minMeanRows = 6, 100, 50
	isSumOfAll := func(row totalsRow, multiple float64) bool {
		for sample, sum := range t.sums {
			if !(math.Abs(sum-multiple*row.values[sample]) <= 1e-6*math.Abs(sum)) {
				return false
			}
		}
		return true
	}
	switch {
	case t.positiveCount < minRows || t.largest.values[0] < minTotal:
	// The second multiple allows for a row of means in addition to the sums.
	case isSumOfAll(t.largest, 2) || isSumOfAll(t.largest, 2+1/float64(t.rowCount-2)):
		return t.largest.id, "sum"
	case t.rowCount >= minMeanRows && t.last.values != t.largest.values && isSumOfAll(t.last, float64(t.rowCount)):
		return t.last.id, "mean"
	}
	return "", ""
}

// excludesTotal reports whether row cannot be a total of the rows of t, even of a superset: it is below the maximum of
// some sample and differs from its sum.
func (t *rowTotals) excludesTotal(row []float64) bool {
	for sample, value := range row[:min(len(row), totalsSampleCount)] {
		if value < t.maxima[sample] && math.Abs(value-t.sums[sample]) > 0.01*math.Abs(t.sums[sample]) {
			return true
		}
	}
	return false
}

// newSuspectError returns the error for the columns of sampleNames that findings lists, or nil if there are none.
// kind is "samples" or "genes". The advice includes skipColumns, the columns that are already skipped.
func newSuspectError(kind string, findings []evidence.Finding, sampleNames, skipColumns []string) error {
	const maxReasons = 12
	if len(findings) == 0 {
		return nil
	}
	var names, reasons []string
	for i, finding := range findings {
		names = append(names, sampleNames[finding.Column])
		if i < maxReasons {
			reasons = append(reasons, fmt.Sprintf("%q %s", names[i], finding.Reason))
		}
	}
	if len(skipColumns) > 0 {
		return option.Errorf(
			"more columns may not be %s: %s; exclude them too, by extending the list to {SkipColumns %s}, or retain them with {KeepColumns %s}",
			kind,
			strings.Join(reasons, "; "),
			formatListArgument(slices.Concat(skipColumns, names)),
			formatListArgument(names),
		)
	}
	return option.Errorf("some columns may not be %s: %s; exclude them with {SkipColumns %s}, or retain them with {KeepColumns %[3]s}",
		kind, strings.Join(reasons, "; "), formatListArgument(names))
}

var plainArgumentPattern = regexp.MustCompile(`^[\pL\d_.,+ -]*$`)

// formatListArgument formats names as one CSV record, quoted for a POSIX shell.
func formatListArgument(names []string) string {
	fields := slices.Clone(names)
	for i, name := range names {
		if strings.ContainsAny(name, `,"`) {
			fields[i] = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
		}
	}
	record := strings.Join(fields, ",")
	if plainArgumentPattern.MatchString(record) {
		return `"` + record + `"`
	}
	return "'" + strings.ReplaceAll(record, "'", `'\''`) + "'"
}
