package overlap

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/parallel"
)

// conservedEdgeColumns are the extra columns of a conserved edge, from its best counterpart in the second network.
var conservedEdgeColumns = []string{"ortholog_value", "ortholog_score"}

// writeConservedEdges writes each edge of the first network for which an orthologue of one gene is
// adjacent, in the second network, to an orthologue of the other.
func (o *orthology) writeConservedEdges(ctx context.Context, writer *netfile.Writer) (*network.Manifest, error) {
	view := o.views[0]
	exclusionReasons, err := view.ExclusionReasons()
	if err != nil {
		return nil, err
	}
	exclusionReasons = slices.Clone(exclusionReasons)
	for gene, family := range o.families[0] {
		if family == noFamily && exclusionReasons[gene] == "" {
			exclusionReasons[gene] = "no orthologue"
		}
	}
	orthologs := make([][]int32, len(view.Genes))
	var genes []int32 // Paralogues are consecutive, so they reuse the edges of their orthologues.
	for _, pair := range o.pairs {
		if orthologs[pair[0]] == nil {
			genes = append(genes, pair[0])
		}
		orthologs[pair[0]] = append(orthologs[pair[0]], pair[1])
	}
	matchers := make([]edgeMatcher, computeWorkerCount(writer.Limits.Threads, writer.Limits.Memory))
	for i := range matchers {
		matchers[i] = edgeMatcher{
			scanners: [2]indexScanner{newIndexScanner(view), newIndexScanner(o.views[1])}, scoring: o.views[1].Scoring,
			orthologs: orthologs, bestEdges: slices.Repeat([]int32{noEdge}, len(o.views[1].Genes)),
		}
	}
	const genesPerTask = 64
	err = parallel.Ranges(ctx, len(matchers), len(genes), genesPerTask, func(worker, start, end int) error {
		for _, gene := range genes[start:end] {
			edges, extra, err := matchers[worker].matchEdges(gene)
			if err != nil {
				return err
			}
			if err := writer.Edges.Add(worker, edges, extra); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	description := network.Description{
		Origin: "conservation", Input: view.Input, Scoring: view.Scoring, Cut: view.Extent().Cut, Extra: conservedEdgeColumns,
		Labels:     view.Labels,
		Parameters: map[string]any{"networks": []string{filepath.Base(view.Path), filepath.Base(o.views[1].Path)}},
	}
	return writer.Finish(ctx, description, view.Genes, exclusionReasons)
}

// noEdge is the index of an absent edge.
const noEdge = -1

// edgeMatcher finds the conserved edges of one gene at a time.
type edgeMatcher struct {
	scanners [2]indexScanner
	// scoring is that of the second network.
	scoring network.Scoring
	// orthologs lists, for each gene of the first network, its orthologues in the second.
	orthologs [][]int32
	// loadedEdges holds the second network's edges of loadedGenes. bestEdges has, for each
	// gene of that network, the index there of its best edge to one of them, or noEdge.
	loadedGenes, bestEdges []int32
	loadedEdges            []network.Edge
	extra                  []float32
}

// loadEdges sets m.loadedEdges and m.bestEdges for genes of the second network.
func (m *edgeMatcher) loadEdges(genes []int32) error {
	if slices.Equal(genes, m.loadedGenes) {
		return nil
	}
	for _, edge := range m.loadedEdges {
		m.bestEdges[edge.A] = noEdge
		m.bestEdges[edge.B] = noEdge
	}
	m.loadedGenes = genes
	m.loadedEdges = m.loadedEdges[:0]
	for _, gene := range genes {
		if err := m.scanners[1].loadGene(gene); err != nil {
			return err
		}
		start := len(m.loadedEdges)
		m.loadedEdges = m.scanners[1].appendEdges(m.loadedEdges, gene, 0)
		for i := start; i < len(m.loadedEdges); i++ {
			neighbor := m.loadedEdges[i].A ^ m.loadedEdges[i].B ^ gene
			m.bestEdges[neighbor] = m.selectBetter(m.bestEdges[neighbor], int32(i))
		}
	}
	return nil
}

// selectBetter returns whichever of two indexes into m.loadedEdges has the better edge. Either may be noEdge.
func (m *edgeMatcher) selectBetter(a, b int32) int32 {
	if a == noEdge || b != noEdge && netfile.CompareEdges(m.scoring, m.loadedEdges[b], m.loadedEdges[a]) < 0 {
		return b
	}
	return a
}

// matchEdges returns the conserved edges from gene to neighbors of higher index, and their
// conservedEdgeColumns in row-major order. Both are valid until the next call.
func (m *edgeMatcher) matchEdges(gene int32) (conserved []network.Edge, extra []float32, err error) {
	s := &m.scanners[0]
	if err := cmp.Or(m.loadEdges(m.orthologs[gene]), s.loadGene(gene)); err != nil {
		return nil, nil, err
	}
	s.edges = s.appendEdges(s.edges[:0], gene, gene+1)
	conserved = s.edges[:0]
	m.extra = m.extra[:0]
	for _, edge := range s.edges {
		counterpart := int32(noEdge)
		for _, ortholog := range m.orthologs[edge.B] {
			counterpart = m.selectBetter(counterpart, m.bestEdges[ortholog])
		}
		if counterpart != noEdge {
			conserved = append(conserved, edge)
			m.extra = append(m.extra, m.loadedEdges[counterpart].Value, m.loadedEdges[counterpart].Score)
		}
	}
	return conserved, m.extra, nil
}
