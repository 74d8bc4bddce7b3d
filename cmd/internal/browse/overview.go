package browse

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/internal/query/phenotype"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query/graph"
)

// clusterIndex holds a partition and its meta-network.
type clusterIndex struct {
	*clustering.Partition
	meta    *clustering.Meta
	members [][]int32
	// labelsBySize holds the labels from 1, by descending cluster size.
	labelsBySize []int32
	labelsByName map[string]int32
}

func newClusterIndex(ctx context.Context, g *graph.Graph, scoring network.Scoring, options Options) (c *clusterIndex, err error) {
	c = &clusterIndex{Partition: options.Clusters, labelsByName: map[string]int32{}}
	if c.Partition == nil {
		if c.Partition, err = findClusters(ctx, g, scoring, options); err != nil {
			return nil, err
		}
	}
	weights, err := clustering.Weighting("auto").ComputeWeights(g, scoring)
	if err != nil {
		return nil, err
	}
	if c.meta, err = clustering.BuildMetaNetwork(g, weights, c.Partition, 0); err != nil {
		return nil, err
	}
	c.members = c.Members()
	for label := range int32(len(c.members)) {
		c.labelsByName[c.Name(label)] = label
		if label > 0 {
			c.labelsBySize = append(c.labelsBySize, label)
		}
	}
	slices.SortStableFunc(c.labelsBySize, func(a, b int32) int { return len(c.members[b]) - len(c.members[a]) })
	return c, nil
}

// findClusters clusters g by HCCA, whose clusters are small enough to draw, or by Leiden if
// HCCA fails.
func findClusters(ctx context.Context, g *graph.Graph, scoring network.Scoring, options Options) (*clustering.Partition, error) {
	partition, method, err := clustering.FindWithFallback(
		ctx,
		g,
		scoring,
		clustering.Options{Seed: options.Seed, Limits: options.Limits, Listener: options.Listener},
	)
	if err != nil {
		return nil, err
	}
	options.Infof("found %s as 'corank cluster --method %s' does; give its result as {Clusters} to start sooner",
		formatCount(partition.ClusterCount(), "cluster"), method)
	return partition, nil
}

// selectLinks returns the links of the meta-network whose connectivity is at least
// minConnectivity.
func (c *clusterIndex) selectLinks(minConnectivity float32) []clustering.MetaEdge {
	if end := slices.IndexFunc(
		c.meta.Edges,
		func(link clustering.MetaEdge) bool { return float32(link.Connectivity) < minConnectivity },
	); end >= 0 {
		return c.meta.Edges[:end]
	}
	return c.meta.Edges
}

func (b *Browser) newClusterRow(label int32) ClusterRow {
	return ClusterRow{ID: b.clusters.Name(label), Term: b.terms.getClusterName(label), Genes: len(b.clusters.members[label])}
}

var (
	connectivityStops  = []float32{0.3, 0.2, 0.15, 0.1, 0.07, 0.05, 0.04, 0.03, clustering.DefaultConnectivity, 0.01, 0}
	connectivityBounds = []float32{0.1, 0.05, clustering.DefaultConnectivity}
)

const (
	// With more than maxUnfilteredClusters clusters, one without a link is drawn only if it
	// has at least minIsolatedClusterSize genes.
	maxUnfilteredClusters, minIsolatedClusterSize = 50, 10
	// maxLinksPerCluster is the density above which the overview becomes illegible.
	maxLinksPerCluster = 3
)

// newConnectivityScale returns the overview's scale. Its default threshold is the lowest stop,
// from clustering.DefaultConnectivity up, that gives at most maxLinksPerCluster links for each
// linked cluster.
func (c *clusterIndex) newConnectivityScale() scoreScale {
	s := scoreScale{name: "connectivity", stops: connectivityStops, bounds: connectivityBounds}
	for _, s.defaultThreshold = range slices.Backward(connectivityStops[:slices.Index(connectivityStops,
		clustering.DefaultConnectivity)+1]) {
		linked := map[int32]bool{}
		links := c.selectLinks(s.defaultThreshold)
		for _, link := range links {
			linked[link.A] = true
			linked[link.B] = true
		}
		if len(links) <= maxLinksPerCluster*len(linked) {
			break
		}
	}
	return s
}

func (b *Browser) composeOverview(request Request) (*Page, error) {
	c := b.clusters
	counts := b.view.Counts
	scale := b.clusters.newConnectivityScale()
	page := &Page{Kind: Overview, Title: b.Name}
	page.Slider, _ = scale.buildSlider(request.Threshold)
	if page.Slider.Value < 0 || page.Slider.Value > 1 {
		return nil, newRequestError("the connectivity must be from 0 to 1")
	}
	links := c.selectLinks(page.Slider.Value)
	page.Subtitle = fmt.Sprintf("%s and %s between them", formatCount(len(c.labelsBySize), "cluster"), formatCount(len(links), "link"))
	page.Facts = []Fact{{"network", fmt.Sprintf("%s among %s", formatCount(counts.Edges, "edge"), formatCount(counts.Vertices, "gene"))}}
	if measure, ok := b.view.Parameters["measure"].(string); ok && b.view.Input != nil {
		page.Facts = append(page.Facts, Fact{"measure", fmt.Sprintf("%s over %s", measure, formatCount(b.view.Input.Samples, "sample"))})
	}
	if b.terms != nil {
		page.Facts = append(page.Facts, Fact{"names", "the most enriched of " + formatTerms(b.terms.clusterEnrichment.Sets)})
	}
	for _, label := range c.labelsBySize {
		page.Clusters = append(page.Clusters, b.newClusterRow(label))
	}
	if len(c.members[0]) > 0 {
		page.Clusters = append(page.Clusters, b.newClusterRow(0))
	}
	b.drawClusters(page, links, scale)
	meta := *c.meta
	meta.Edges = links
	page.Edges = func(context.Context) table.Batches { return meta.Table() }
	page.Nodes = b.buildClusterTable
	return page, nil
}

func (b *Browser) buildClusterTable() table.Batch {
	return tabulate.BatchOf(b.clusters.labelsBySize,
		tabulate.Text("cluster", b.clusters.Name),
		tabulate.Number("size", func(label int32) int32 { return int32(len(b.clusters.members[label])) }),
		tabulate.Text("term", b.terms.getClusterName))
}

// drawClusters adds the clusters and links to the drawing of page.
func (b *Browser) drawClusters(page *Page, links []clustering.MetaEdge, scale scoreScale) {
	c := b.clusters
	d := &page.Drawing
	isLinked := make([]bool, len(c.members))
	for _, link := range links {
		isLinked[link.A] = true
		isLinked[link.B] = true
	}
	omitsSmall := len(c.labelsBySize) > maxUnfilteredClusters && len(c.members[c.labelsBySize[0]]) >= minIsolatedClusterSize
	candidates := slices.DeleteFunc(slices.Clone(c.labelsBySize), func(label int32) bool {
		return omitsSmall && !isLinked[label] && len(c.members[label]) < minIsolatedClusterSize
	})
	selector := newDrawingSelector(len(c.members), candidates, candidates, -1)
	for _, link := range links {
		selector.addEdge(selectedEdge{a: link.A, b: link.B, score: float32(link.Connectivity)})
	}
	drawn, edges := selector.finishSelection()
	largest := 0
	if len(drawn) > 0 {
		largest = len(c.members[drawn[0]])
		d.Sizes = fmt.Sprintf("Area shows the number of genes, up to %d.", largest)
	}
	getTopScore := func(label int32) (score float64) {
		if hits := b.terms.getClusterHits(label); len(hits) > 0 {
			score = hits[0].Score()
		}
		return score
	}
	slices.SortStableFunc(drawn, func(x, y int32) int { return cmp.Compare(getTopScore(y), getTopScore(x)) })

	// With many clusters, numeric labels would displace the term names.
	hasNames := len(drawn) > 0 && getTopScore(drawn[0]) > 0
	classOf := b.assignClusterClasses(d)
	for _, label := range drawn {
		row := b.newClusterRow(label)
		text := row.Term
		if !hasNames || len(drawn) <= maxUnfilteredClusters {
			text = cmp.Or(text, row.ID)
		}
		d.Nodes = append(d.Nodes, Node{
			ID: row.ID, Label: text, Detail: omitEmpty(formatClusterTitle(row), formatCount(row.Genes, "gene")),
			Size: max(float32(row.Genes)/float32(largest), 0.1), Class: classOf(label),
		})
	}
	d.setEdges(drawn, edges, scale, page.Slider.Value)
	page.noteOmissions(len(c.labelsBySize), "small cluster", len(links), "weak link")
}

// assignClusterClasses sets the node legend of d, and returns each cluster's class: its most
// enriched phenotype, or without phenotypes whether it has an enriched term.
func (b *Browser) assignClusterClasses(d *Drawing) (classOf func(label int32) int) {
	p := b.phenotypes
	switch {
	case len(p.names) > 0:
		d.NodeLegend = Legend{"Cluster rich in phenotype (FDR 5%)", p.names, "none"}
	case b.terms != nil:
		d.NodeLegend = Legend{"Cluster", []string{"has an enriched term (FDR 5%)"}, "has none"}
		return func(label int32) int { return min(1, len(b.terms.getClusterHits(label))) - 1 }
	default:
		d.NodeLegend = Legend{Classes: []string{"cluster"}}
		return func(int32) int { return 0 }
	}
	return func(label int32) int { return b.clusterPhenotypes[label] }
}

// findClusterPhenotypes returns the value of b.clusterPhenotypes.
func (b *Browser) findClusterPhenotypes() ([]int, error) {
	p := b.phenotypes
	classes := slices.Repeat([]int{Unclassed}, len(b.clusters.members))
	minQValues := slices.Repeat([]float64{1}, len(b.clusters.members))
	for class := range p.names {
		var listed []int32
		for gene, categories := range p.phenotypesByGene {
			if slices.ContainsFunc(categories, func(category string) bool { return p.classByCategory[category] == class }) {
				listed = append(listed, gene)
			}
		}
		qValues, err := phenotype.ComputeClusterQValues(b.view, b.clusters.Partition, listed)
		if err != nil {
			return nil, err
		}
		for label, q := range qValues {
			if stats.IsSignificant(q, stats.DefaultFDR) && q < minQValues[label] {
				classes[label] = class
				minQValues[label] = q
			}
		}
	}
	return classes, nil
}

func formatClusterTitle(row ClusterRow) string {
	switch {
	case row.ID == "0":
		return "Genes in no cluster"
	case row.Term == "":
		return "Cluster " + row.ID
	}
	return "Cluster " + row.ID + ": " + row.Term
}

func omitEmpty(texts ...string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}
