package report

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/corank/corank/cmd/internal/figure"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/internal/stats"
)

// The thresholds of warnings.
const (
	// minSampleCount is the number of samples below which correlations are too noisy to rank reliably.
	minSampleCount = 20
	// maxBatchFraction is the adjusted R² of a principal component on the batches.
	maxBatchFraction = 0.5
	// minRelativeDepth is a sample's total count over the median.
	minRelativeDepth = 0.1
	// minLinkedFraction is the fraction of the included genes that have an edge.
	minLinkedFraction = 0.5
)

// maxListedSamples is the number of samples above which their statistics are drawn but not listed.
const maxListedSamples = 5000

// addSamples adds the section on the samples of a network that was built from a matrix, or that is reported with one.
func (n Network) addSamples(p *page) {
	input := n.View.Input
	if input == nil && n.Expression == nil {
		return
	}
	s := p.addSection("Samples")
	if input != nil {
		s.addDroppedSamples(input)
	}
	e := n.Expression
	if e == nil {
		s.addParagraph("With --matrix, this section shows each sample's depth and the principal components by batch, " +
			"and the modules have profiles.")
		return
	}
	if e.IsCounts {
		n.addDepths(s)
	}
	s.addFigure("Principal components of the samples")(figure.Components(e))
	if e.ComponentGeneCount > 0 {
		p.Methods.addSentence("Principal components of the samples were computed from %s of the %d most variable genes in %s.",
			figure.DescribeLogScale(e), e.ComponentGeneCount, filepath.Base(e.Name))
	}
	n.addBatchEffect(s)
	if len(e.Samples) > maxListedSamples {
		s.addParagraph(fmt.Sprintf("The figures have all %s samples, which are too many to list.", formatCount(len(e.Samples))))
		return
	}
	var rows []table.Record
	for _, sample := range e.Samples {
		row := table.Record{"sample": sample.Name, "batch": sample.Batch, "missing": strconv.Itoa(sample.MissingCount)}
		if sample.Group != sample.Batch {
			row["group"] = sample.Group
		}
		if e.IsCounts {
			row["total"] = fmt.Sprint(sample.Total)
			row["detected"] = strconv.Itoa(sample.DetectedCount)
		}
		if sample.IsExcluded {
			row["status"] = "excluded"
		} else if e.ComponentGeneCount > 0 {
			row["pc1"] = fmt.Sprint(sample.Scores[0])
			row["pc2"] = fmt.Sprint(sample.Scores[1])
		}
		rows = append(rows, row)
	}
	s.addTable("Each sample", rows, textColumn("Sample", "sample"), textColumn("Status", "status"),
		textColumn("Batch", "batch"), textColumn("Group", "group"), numberColumn("Total count", "total"),
		numberColumn("Genes detected", "detected"), numberColumn("Missing values", "missing"),
		numberColumn("PC1", "pc1"), numberColumn("PC2", "pc2"))
}

func (s *section) addDroppedSamples(input *network.Input) {
	s.addParagraph(fmt.Sprintf("Samples used: %s. Samples dropped while building: %s. "+
		"Any that an earlier run of corank normalize dropped are not counted here.",
		formatCount(input.Samples), formatCount(len(input.Dropped))))
	var rows []table.Record
	failedCount := 0
	for _, sample := range input.Dropped {
		rows = append(rows, table.Record{"sample": sample.Name, "reason": sample.Reason})
		if !strings.HasPrefix(sample.Reason, "select-") && !strings.HasPrefix(sample.Reason, "listed-") {
			failedCount++
		}
	}
	s.addTable("Dropped samples", rows, textColumn("Sample", "sample"), textColumn("Reason", "reason"))
	if failedCount > 0 {
		s.page.addWarning("Quality filters dropped %s of the %s samples; the section Samples lists them.",
			formatCount(failedCount), formatCount(input.Samples+len(input.Dropped)))
	}
	if input.Samples < minSampleCount {
		s.page.addWarning("The network rests on only %d samples. With fewer than %d, "+
			"many strong correlations arise by chance, so treat single edges as tentative.", input.Samples, minSampleCount)
	}
}

// addDepths describes the total counts of the samples that the network uses.
func (n Network) addDepths(s *section) {
	var totals []float64
	for _, sample := range n.Expression.Samples {
		if !sample.IsExcluded {
			totals = append(totals, sample.Total)
		}
	}
	median := stats.Median(slices.Clone(totals), make([]float64, 2*len(totals)))
	s.addParagraph(fmt.Sprintf("The samples that are used have total counts from %s to %s, with a median of %s.",
		formatNumber(slices.Min(totals)), formatNumber(slices.Max(totals)), formatNumber(median)))
	s.addFigure("Depth of the samples")(figure.Depths(n.Expression))
	shallow := slices.DeleteFunc(totals, func(total float64) bool { return total >= minRelativeDepth*median })
	if len(shallow) > 0 {
		s.page.addWarning("Samples that are used despite less than a tenth of the median depth: %s.", formatCount(len(shallow)))
	}
}

// addBatchEffect states how much of the principal components the batches explain, and warns if no step addressed that.
func (n Network) addBatchEffect(s *section) {
	fractions := n.Expression.BatchFractions
	if fractions == [2]float64{} {
		return
	}
	finding := fmt.Sprintf("In the input, the batches explain %.0f%% of PC1 and %.0f%% of PC2 (adjusted R²).",
		100*fractions[0], 100*fractions[1])
	s.addParagraph(finding)
	input := n.View.Input
	isBatchStep := func(step string) bool {
		return strings.HasPrefix(step, "combat") || strings.HasPrefix(step, "center-batches")
	}
	if max(fractions[0], fractions[1]) < maxBatchFraction || input == nil || input.Joint != nil ||
		slices.ContainsFunc(input.Steps, isBatchStep) {
		return
	}
	treatment := "The build did not correct for batches"
	if figure.IsWhitened(input) {
		treatment = "The build reduced the leading components, but did not correct for batches"
	}
	s.page.addWarning("%s %s, so some edges may reflect them. If the batches are technical, "+
		"build with --within, or with the step center-batches.", finding, treatment)
}

// addGenes adds the section on the genes that have no edge, and on the edges' values.
func (n Network) addGenes(ctx context.Context, p *page) error {
	counts := n.View.Counts
	kind := figure.NodeKind(n.View.Description)
	s := p.addSection("Nodes and edges")
	reasons, err := n.View.ExclusionReasons()
	if err != nil {
		return err
	}
	excludedCounts := map[string]int{}
	for _, reason := range reasons {
		if reason != "" {
			excludedCounts["Left out: "+reason]++
		}
	}
	newStatusRow := func(status string, count int) table.Record {
		percent := 100 * float64(count) / float64(counts.Genes)
		return table.Record{"status": status, "count": strconv.Itoa(count), "percent": fmt.Sprint(percent)}
	}
	includedCount := counts.Genes - counts.Excluded
	rows := []table.Record{
		newStatusRow("With a stored edge", counts.Vertices), newStatusRow("Without one", includedCount-counts.Vertices),
	}
	for _, reason := range slices.Sorted(maps.Keys(excludedCounts)) {
		rows = append(rows, newStatusRow(reason, excludedCounts[reason]))
	}
	s.addTable("What became of the "+kind, rows, textColumn("Status", "status"),
		numberColumn("Number", "count"), numberColumn("%", "percent"))
	if linkedCount := len(n.Shape.Vertices); float64(linkedCount) < minLinkedFraction*float64(includedCount) {
		p.addWarning("Only %s of the %s included %s have an edge at %s, so the modules and hubs cover a minority.",
			formatCount(linkedCount), formatCount(includedCount), kind, figure.DescribeThreshold(n.TopologyView))
	}
	values, err := inspect.ComputeValueHistogram(ctx, n.View, valueBinCount)
	if err == nil {
		label := figure.ValueLabel(n.View.Description)
		s.addFigure("Histogram of the edges' values")(figure.Values(values, label, figure.FormatCutNote(n.View)))
	}
	return err
}
