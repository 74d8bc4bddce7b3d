package browse

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/corank/corank/format/network"
)

// maxHops is the maximum of Request.Hops.
const maxHops = 2

func (b *Browser) resolveGene(name string) (int32, error) {
	gene, err := b.resolver.Resolve(name)
	if err != nil {
		return gene, RequestError{err}
	}
	return gene, nil
}

func (b *Browser) composeGenePage(ctx context.Context, request Request) (*Page, error) {
	hopCount := cmp.Or(request.Hops, 1)
	if hopCount < 1 || hopCount > maxHops {
		return nil, newRequestError("hops must be in [1, %d], got %d", maxHops, hopCount)
	}
	gene, err := b.resolveGene(request.ID)
	if err != nil {
		return nil, err
	}
	page, view := b.newGenePage(request)
	edges, err := view.ReadGeneEdges(gene, 0)
	if err != nil {
		return nil, err
	}
	firstShell := []int32{gene}
	for _, edge := range edges {
		firstShell = append(firstShell, edge.A+edge.B-gene)
	}
	vicinity, err := view.ExtractVicinity(ctx, firstShell, hopCount-1)
	if err != nil {
		return nil, err
	}
	if err := b.setSubgraph(ctx, page, vicinity, firstShell, b.newNeighborStyle(gene)); err != nil {
		return nil, err
	}
	page.Gene = new(b.newGeneRow(gene))
	page.Title = formatGeneTitle(*page.Gene)
	page.Subtitle = formatCount(len(edges), "neighbour")
	if hopCount > 1 {
		page.Subtitle += " and " + formatCount(len(page.Genes)-len(firstShell), "gene") + " in the second shell"
	}
	page.Subtitle += ", with " + formatCount(page.EdgeCount, "edge")
	page.Genes = listNeighborsFirst(page.Genes, gene, edges)
	if err := b.describeGene(page, gene); err != nil {
		return nil, err
	}
	page.Terms, err = b.terms.predictTerms(ctx, request.Namespace, view, gene, len(edges))
	return page, err
}

// listNeighborsFirst returns rows without center, starting with its neighbors in the order of edges, which are its own.
func listNeighborsFirst(rows []GeneRow, center int32, edges []network.Edge) []GeneRow {
	edgeIndexes := make(map[int32]int, len(edges))
	for i, edge := range edges {
		edgeIndexes[edge.A+edge.B-center] = i
	}
	ordered := make([]GeneRow, len(edges), len(rows))
	for _, row := range rows {
		if i, isNeighbor := edgeIndexes[row.gene]; isNeighbor {
			row.Hops = 1
			row.Score = finiteOrNil(edges[i].Score)
			row.Value = finiteOrNil(edges[i].Value)
			ordered[i] = row
		} else if row.gene != center {
			row.Hops = 2
			ordered = append(ordered, row)
		}
	}
	return slices.Clip(ordered)
}

// finiteOrNil returns a pointer to number, or nil if JSON cannot represent it.
func finiteOrNil(number float32) *float32 {
	if !(math.Abs(float64(number)) <= math.MaxFloat32) {
		return nil
	}
	return &number
}

// newNeighborStyle marks the gene center. Without phenotypes, it colors the genes of center's cluster.
func (b *Browser) newNeighborStyle(center int32) nodeStyle {
	style := b.newDefaultStyle()
	labels := b.clusters.Labels
	style.center = center
	style.markedDetails = map[int32]string{center: ""}
	if len(b.phenotypes.names) == 0 && labels[center] != 0 {
		style.legend = Legend{"Gene", []string{fmt.Sprint("in cluster ", b.clusters.Name(labels[center]))}, "elsewhere"}
		style.getClass = func(gene int32) int {
			if labels[gene] == labels[center] {
				return 0
			}
			return Unclassed
		}
	}
	return style
}

// describeGene adds to page the attributes, the cluster and the known terms of gene, and why it has no neighbor.
func (b *Browser) describeGene(page *Page, gene int32) error {
	exclusionReasons, err := b.view.ExclusionReasons()
	if err != nil {
		return err
	}
	if exclusionReasons[gene] != "" {
		page.addNote("This gene was left out of the network: %s.", exclusionReasons[gene])
	}
	if len(page.Genes) == 0 {
		bestEdges, err := b.view.ReadGeneEdges(gene, 1)
		if err != nil {
			return err
		}
		for _, edge := range bestEdges {
			page.addNote("Its best edge has %s %v, which is beyond the threshold.", b.scale.name, edge.Score)
		}
	}
	page.Facts = b.labels.getAttributes(gene)
	if text := b.phenotypes.formatPhenotypes(gene); text != "" {
		page.Facts = append(page.Facts, Fact{"phenotype", text})
	}
	if label := b.clusters.Labels[gene]; label != 0 {
		page.Clusters = []ClusterRow{b.newClusterRow(label)}
	}
	page.Known, err = b.terms.listKnownTerms(gene)
	return err
}
