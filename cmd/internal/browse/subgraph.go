package browse

import (
	"cmp"
	"context"
	"slices"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneid"
)

// newGenePage returns an empty page of genes for request, and the view of the edges within its threshold.
func (b *Browser) newGenePage(request Request) (*Page, *query.View) {
	slider, note := b.scale.buildSlider(request.Threshold)
	page := &Page{Kind: request.Kind, Slider: slider, Notes: omitEmpty(note), HasMatrix: b.options.WaitForProfiles != nil}
	return page, b.view.WithScoreLimit(slider.Value)
}

func (b *Browser) newGeneRow(gene int32) GeneRow {
	row := GeneRow{
		ID:          b.view.Genes[gene],
		Name:        b.labels.getSymbols(gene),
		Description: b.labels.getDescription(gene),
		Phenotype:   b.phenotypes.formatPhenotypes(gene),
		gene:        gene,
	}
	if label := b.clusters.Labels[gene]; label != 0 {
		row.Cluster = b.clusters.Name(label)
	}
	return row
}

func formatGeneTitle(row GeneRow) string {
	if row.Name == "" || row.Name == row.ID {
		return row.ID
	}
	return row.Name + " (" + row.ID + ")"
}

// nodeStyle determines the colors and marks of a page's genes.
type nodeStyle struct {
	legend   Legend
	getClass func(gene int32) int
	// markedDetails maps each requested gene to a further line of its tooltip, which may be empty.
	markedDetails map[int32]string
	// center is a gene whose edges are all drawn regardless of the edge limit, or geneid.Missing.
	center int32
}

// newDefaultStyle colors genes by phenotype if there are phenotypes, and otherwise uniformly.
func (b *Browser) newDefaultStyle() nodeStyle {
	if len(b.phenotypes.names) == 0 {
		return nodeStyle{
			legend:   Legend{Classes: []string{"gene"}},
			getClass: func(int32) int { return 0 },
			center:   geneid.Missing,
		}
	}
	return nodeStyle{legend: b.phenotypes.buildLegend(), getClass: b.phenotypes.getClass, center: geneid.Missing}
}

// setSubgraph sets the gene rows, the edge count, the downloads and the drawing of page from the induced subgraph.
// The rows are by descending degree. If there are too many genes to draw, those of preferred come first.
func (b *Browser) setSubgraph(
	ctx context.Context, page *Page, subgraph *query.View, preferred []int32, style nodeStyle,
) error {
	genes := subgraph.Extent().Members
	selector := newDrawingSelector(len(subgraph.Genes), genes, preferred, style.center)
	if err := selector.addSubgraph(ctx, subgraph, b.options.Threads); err != nil {
		return err
	}
	degrees := selector.degrees
	page.EdgeCount = selector.edgeCount
	for _, gene := range slices.SortedStableFunc(slices.Values(genes), func(x, y int32) int { return degrees[y] - degrees[x] }) {
		row := b.newGeneRow(gene)
		row.Degree = degrees[gene]
		page.Genes = append(page.Genes, row)
	}
	page.Edges = func(ctx context.Context) table.Batches { return b.options.Labels.Add(subgraph.Table(ctx)) }
	page.Nodes = func() table.Batch { return b.buildGeneTable(page.Kind, genes, degrees, style.markedDetails) }

	drawn, edges := selector.finishSelection()
	priorities := make([]int, len(subgraph.Genes))
	for _, gene := range drawn {
		priorities[gene] = b.computeLabelPriority(gene, style)
	}
	slices.SortStableFunc(drawn, func(x, y int32) int { return cmp.Or(priorities[y]-priorities[x], degrees[y]-degrees[x]) })
	page.Drawing.NodeLegend = style.legend
	for _, gene := range drawn {
		page.Drawing.Nodes = append(page.Drawing.Nodes, b.newGeneNode(gene, style))
	}
	page.Drawing.setEdges(drawn, edges, b.scale, page.Slider.Value)
	page.noteOmissions(len(genes), "gene", page.EdgeCount, "weak edge")
	return nil
}

// computeLabelPriority ranks marked genes above those with a phenotype, and those above genes with a symbol.
func (b *Browser) computeLabelPriority(gene int32, style nodeStyle) int {
	_, isMarked := style.markedDetails[gene]
	return 4*numeric.BoolToInt(isMarked) +
		2*numeric.BoolToInt(b.phenotypes.getClass(gene) != Unclassed) +
		numeric.BoolToInt(b.labels.getSymbols(gene) != "")
}

func (b *Browser) newGeneNode(gene int32, style nodeStyle) Node {
	row := b.newGeneRow(gene)
	detail, isMarked := style.markedDetails[gene]
	node := Node{
		ID:     row.ID,
		Label:  b.labels.getNodeLabel(gene),
		Detail: omitEmpty(formatGeneTitle(row), row.Description, row.Phenotype, detail),
		Size:   0.5,
		Class:  style.getClass(gene),
		Marked: isMarked,
	}
	if isMarked {
		node.Size = 1
	} else if node.Class != Unclassed {
		node.Size = 0.7
	}
	return node
}

// buildGeneTable returns a row for each of genes, with or without an edge. degrees is indexed by gene.
// On a page of kind Guides, subpathways has the guides as its keys.
func (b *Browser) buildGeneTable(kind Kind, genes []int32, degrees []int, subpathways map[int32]string) table.Batch {
	fields := []tabulate.Field[int32]{
		tabulate.Text("gene", func(gene int32) string { return b.view.Genes[gene] }),
		tabulate.Number("degree", func(gene int32) int32 { return int32(degrees[gene]) }),
	}
	if kind == Guides {
		fields = append(fields, tabulate.Number("guide", func(gene int32) int32 {
			_, isGuide := subpathways[gene]
			return int32(numeric.BoolToInt(isGuide))
		}))
	}
	if slices.ContainsFunc(genes, func(gene int32) bool { return subpathways[gene] != "" }) {
		fields = append(fields, tabulate.Text("subpathway", func(gene int32) string { return subpathways[gene] }))
	}
	fields = append(fields, tabulate.Text("cluster", func(gene int32) string { return b.clusters.Name(b.clusters.Labels[gene]) }))
	if len(b.phenotypes.names) > 0 {
		fields = append(fields, tabulate.Text("phenotype", b.phenotypes.formatPhenotypes))
	}
	return b.options.Labels.AddTo(tabulate.BatchOf(genes, fields...))
}

// formatSize returns the numbers of genes and edges of p.
func (p *Page) formatSize() string {
	return formatCount(len(p.Genes), "gene") + " and " + formatCount(p.EdgeCount, "edge")
}
