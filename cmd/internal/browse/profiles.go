package browse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/corank/corank/format/network"
	"gonum.org/v1/gonum/floats"
)

// These limits apply to what is drawn.
const (
	maxPointsPerGroup = 200
	maxHeatMapGenes   = 2000
	maxHeatMapColumns = maxGroups
)

// Numbers is encoded in JSON with the precision of float32, and with null for a value that is not finite.
type Numbers []float64

// MarshalJSON implements json.Marshaler.
func (n Numbers) MarshalJSON() ([]byte, error) {
	text := []byte{'['}
	for i, number := range n {
		if i > 0 {
			text = append(text, ',')
		}
		if math.Abs(number) <= math.MaxFloat32 {
			text = strconv.AppendFloat(text, number, 'g', -1, 32)
		} else {
			text = append(text, "null"...)
		}
	}
	return append(text, ']'), nil
}

// WaitForProfiles returns the expression values once they are loaded.
func (b *Browser) WaitForProfiles(ctx context.Context) (*Profiles, error) {
	if b.options.WaitForProfiles == nil {
		return nil, newRequestError("there is no expression matrix")
	}
	return b.options.WaitForProfiles(ctx)
}

// Profile is a gene's expression. Each slice has an element for each of Scale.GroupNames.
type Profile struct {
	Scale
	SampleCounts []int   `json:"sampleCounts"`
	Means        Numbers `json:"means"`
	// Points holds the values of at most maxPointsPerGroup evenly spaced samples of a group that has several.
	Points []Numbers `json:"points"`
}

// BuildProfile returns the expression of the gene request.ID in the groups of request.Grouping.
func (b *Browser) BuildProfile(ctx context.Context, request Request) (*Profile, error) {
	p, err := b.WaitForProfiles(ctx)
	if err != nil {
		return nil, err
	}
	g, scale, err := p.selectGrouping(request.Grouping)
	if err != nil {
		return nil, err
	}
	networkGene, err := b.resolveGene(request.ID)
	if err != nil {
		return nil, err
	}
	gene, err := p.findGene(b.view.Genes[networkGene])
	if err != nil {
		return nil, err
	}
	values, err := p.expression.ReadValues(gene)
	if err != nil {
		return nil, err
	}
	profile := &Profile{Scale: scale, Points: make([]Numbers, len(g.groups))}
	for group, samples := range g.groups {
		samples = slices.DeleteFunc(slices.Clone(samples), func(sample int) bool { return math.IsNaN(values[sample]) })
		profile.SampleCounts = append(profile.SampleCounts, len(samples))
		pointCount := min(len(samples), maxPointsPerGroup)
		for i := 0; i < pointCount && pointCount > 1; i++ {
			profile.Points[group] = append(profile.Points[group], values[samples[i*len(samples)/pointCount]])
		}
	}
	profile.Means, err = p.expression.ComputeMeans(gene, g.groups)
	return profile, err
}

// HeatMap holds the z-scores of a page's genes.
type HeatMap struct {
	Scale
	Notes []string `json:"notes"`
	// ColumnCounts holds the number of consecutive columns of each of Scale.GroupNames.
	ColumnCounts []int        `json:"columnCounts"`
	ColumnNames  []string     `json:"columnNames"`
	Rows         []HeatMapRow `json:"rows"`
}

// HeatMapRow holds a gene's mean z-score in each column, to two decimals.
type HeatMapRow struct {
	ID      string  `json:"id"`
	Label   string  `json:"label"`
	ZScores Numbers `json:"zScores"`
}

// BuildHeatMap returns the heat map of the page that request names. On a gene's page its rows are
// the gene and then its neighbors, best first. Otherwise they are ordered by the column of their maximum.
func (b *Browser) BuildHeatMap(ctx context.Context, request Request) (*HeatMap, error) {
	p, err := b.WaitForProfiles(ctx)
	if err != nil {
		return nil, err
	}
	g, scale, err := p.selectGrouping(request.Grouping)
	if err != nil {
		return nil, err
	}
	page, err := b.ComposePage(ctx, request)
	if err != nil {
		return nil, err
	}
	genes := page.Genes
	if page.Gene != nil {
		genes = slices.Insert(genes, 0, *page.Gene)
	}
	heatMap := &HeatMap{Scale: scale}
	columns := heatMap.setColumns(g, p.expression.Samples)
	if len(genes) > maxHeatMapGenes {
		heatMap.Notes = append(heatMap.Notes, fmt.Sprintf("It draws the first %s of the table.", formatCount(maxHeatMapGenes, "gene")))
		genes = genes[:maxHeatMapGenes]
	}
	peaks := map[string]int{}
	for _, row := range genes {
		gene, err := p.findGene(row.ID)
		if err != nil {
			continue
		}
		zScores, err := p.expression.ComputeZScores(gene, columns)
		if err != nil || ctx.Err() != nil {
			return nil, cmp.Or(err, ctx.Err())
		}
		peaks[row.ID] = floats.MaxIdx(zScores)
		for i, z := range zScores {
			zScores[i] = math.Round(100*z) / 100
		}
		heatMap.Rows = append(heatMap.Rows, HeatMapRow{row.ID, b.labels.getNodeLabel(row.gene), zScores})
	}
	if missingCount := len(genes) - len(heatMap.Rows); missingCount > 0 {
		heatMap.Notes = append(heatMap.Notes, fmt.Sprintf("The matrix has no values for %s.", formatCount(missingCount, "gene")))
	}
	if page.Gene == nil {
		slices.SortStableFunc(heatMap.Rows, func(x, y HeatMapRow) int { return peaks[x.ID] - peaks[y.ID] })
	}
	return heatMap, nil
}

// setColumns names the columns of h, and returns the samples of each. They are
// the single samples of each group of g if those fit, and otherwise its groups.
func (h *HeatMap) setColumns(g grouping, sampleNames []string) (columns [][]int) {
	if len(sampleNames) > maxHeatMapColumns {
		g = g.mergeGroups(maxHeatMapColumns)
		h.GroupNames = g.groupNames
		h.ColumnNames = g.groupNames
		h.ColumnCounts = slices.Repeat([]int{1}, len(g.groups))
		h.Notes = append(h.Notes, "Each column is the mean of a group of samples.")
		return g.groups
	}
	for _, samples := range g.groups {
		h.ColumnCounts = append(h.ColumnCounts, len(samples))
		for _, sample := range samples {
			h.ColumnNames = append(h.ColumnNames, sampleNames[sample])
			columns = append(columns, []int{sample})
		}
	}
	return columns
}

// Pair describes the edge between two genes.
type Pair struct {
	Genes [2]GeneRow `json:"genes"`
	// Facts are what the network stores about the edge.
	Facts []Fact `json:"facts"`
	// Scatter is nil if a gene has no expression values, and Note then says why.
	Scatter *Scatter `json:"scatter"`
	Note    string   `json:"note"`
}

// Scatter holds the expression of two genes in each sample.
type Scatter struct {
	Scale
	Samples []string   `json:"samples"`
	Values  [2]Numbers `json:"values"`
	// Groups holds the index in Scale.GroupNames of each sample.
	Groups []int `json:"groups"`
	// Correlation and SampleCount are from levels.Expression.Correlate. The first is nil if it is undefined.
	Correlation *float32 `json:"correlation"`
	SampleCount int      `json:"sampleCount"`
}

// BuildPair describes the edge between the genes request.ID and request.OtherID.
func (b *Browser) BuildPair(ctx context.Context, request Request) (*Pair, error) {
	pair := &Pair{}
	for i, name := range [2]string{request.ID, request.OtherID} {
		gene, err := b.resolveGene(name)
		if err != nil {
			return nil, err
		}
		pair.Genes[i] = b.newGeneRow(gene)
	}
	gene := pair.Genes[0].gene
	edges, err := b.view.ReadGeneEdges(gene, 0)
	if err != nil {
		return nil, err
	}
	index := slices.IndexFunc(edges, func(edge network.Edge) bool { return edge.A+edge.B-gene == pair.Genes[1].gene })
	if index < 0 {
		return nil, newRequestError("%s has no edge between %s and %s", b.Name, pair.Genes[0].ID, pair.Genes[1].ID)
	}
	pair.Facts = b.describeEdge(edges[index], gene)
	pair.Scatter, err = b.buildScatter(ctx, pair.Genes, request.Grouping)
	if errors.As(err, new(RequestError)) {
		pair.Note = fmt.Sprintf("No scatter plot: %v.", err)
		return pair, nil
	}
	return pair, err
}

// describeEdge returns the score, the ranks and the value of edge, from the side of gene.
func (b *Browser) describeEdge(edge network.Edge, gene int32) []Fact {
	score := fmt.Sprintf("%.4g", edge.Score)
	if _, rank, reverseRank := edge.From(gene); rank != network.NoRank {
		score += fmt.Sprintf(" (ranks %d and %d)", rank, reverseRank)
	}
	facts := []Fact{{b.scale.name, score}}
	if finiteOrNil(edge.Value) != nil {
		value := fmt.Sprintf("%.3g", edge.Value)
		if measure, ok := b.view.Parameters["measure"].(string); ok && b.view.Input != nil {
			value += " (" + strings.Join(omitEmpty(measure, strings.Join(b.view.Input.Steps, ", ")), " after ") + ")"
		}
		facts = append(facts, Fact{"stored value", value})
	}
	return facts
}

func (b *Browser) buildScatter(ctx context.Context, rows [2]GeneRow, groupingName string) (*Scatter, error) {
	p, err := b.WaitForProfiles(ctx)
	if err != nil {
		return nil, err
	}
	g, scale, err := p.selectGrouping(groupingName)
	if err != nil {
		return nil, err
	}
	scatter := &Scatter{Scale: scale, Samples: p.expression.Samples, Groups: make([]int, len(p.expression.Samples))}
	for group, samples := range g.groups {
		for _, sample := range samples {
			scatter.Groups[sample] = group
		}
	}
	var genes [2]int
	for i, row := range rows {
		genes[i], err = p.findGene(row.ID)
		if err != nil {
			return nil, err
		}
		scatter.Values[i], err = p.expression.ReadValues(genes[i])
		if err != nil {
			return nil, err
		}
	}
	r, sampleCount, err := p.expression.Correlate(genes[0], genes[1])
	scatter.Correlation = finiteOrNil(float32(r))
	scatter.SampleCount = sampleCount
	return scatter, err
}
