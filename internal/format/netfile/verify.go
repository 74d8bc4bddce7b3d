package netfile

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/arrowfile"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/scratch"
)

// Verify reads every byte of the network. It checks the checksums, the edge order, the counts, that
// no pair occurs twice, and that the index and the degrees match the edges. progress, if not nil,
// receives the completed fraction.
func (n *Network) Verify(ctx context.Context, progress func(fraction float64)) (err error) {
	defer parallel.Recover(&err)
	for _, name := range slices.Sorted(maps.Keys(n.Files)) {
		checked := n.openChecked(name)
		_, err := io.Copy(io.Discard, io.NewSectionReader(checked, 0, checked.file.Size))
		checked.close()
		if err != nil {
			return disk.NewCorruptError(checked.file.Name(), err)
		}
	}
	haveSameExtent := func(a, b network.RowGroup) bool { return a.Tier == b.Tier && a.Start == b.Start && a.Edges == b.Edges }
	if !slices.EqualFunc(n.Groups, planGroups(n.Counts.Edges), haveSameExtent) {
		return disk.NewCorruptError(n.Path, "its tiers do not divide its edges as they should")
	}
	degrees, err := n.verifyGroups(ctx, progress)
	if err != nil {
		return err
	}
	if err := n.verifyGenes(degrees); err != nil {
		return err
	}
	return n.verifyPairs(ctx, degrees)
}

// verifyGroups rebuilds the index and compares it with the stored one, which also covers Arrow's
// framing, where there is no checksum. It returns the degree of each gene.
func (n *Network) verifyGroups(ctx context.Context, progress func(float64)) (degrees []int32, err error) {
	var arena scratch.Arena
	defer arena.Free()
	stored := &comparingWriter{expected: io.NewSectionReader(n.index, 0, n.IndexBytes), path: n.index.Name()}
	index, err := arrowfile.NewWriter(stored, indexSchema)
	if err != nil {
		return nil, err
	}
	var block network.Block
	var last network.Edge
	degrees = make([]int32, len(n.Genes))
	batch := newIndexBatch(&arena, n.layout, len(n.Genes), int(min(GroupEdges, n.Counts.Edges)))
	for i, group := range n.Groups {
		if err := cmp.Or(ctx.Err(), n.ReadGroup(i, group.Edges, &block)); err != nil {
			return nil, err
		}
		for row := range block.Len() {
			edge := block.Edge(row)
			position := group.Start + int64(row)
			if violation := n.findViolation(edge, last, position == 0); violation != "" {
				return nil, disk.NewCorruptError(
					n.Path,
					fmt.Sprintf("edge %d, %s and %s, %s", position+1, n.Genes[edge.A], n.Genes[edge.B], violation),
				)
			}
			last, degrees[edge.A], degrees[edge.B] = edge, degrees[edge.A]+1, degrees[edge.B]+1
		}
		batch.indexBlock(&block)
		if err := index.Write(batch.toRecord()); err != nil {
			return nil, cmp.Or(stored.err, err)
		}
		if group.BestScore != block.Score[0] || group.WorstScore != last.Score ||
			group.IndexOffset != index.Offset()-batch.computeBodyBytes() {
			return nil, disk.NewCorruptError(n.Path, fmt.Sprintf("its manifest misdescribes row group %d", i+1))
		}
		if progress != nil {
			progress(float64(group.Start+int64(group.Edges)) / float64(n.Counts.Edges))
		}
	}
	err = index.Close()
	return degrees, cmp.Or(stored.err, err)
}

// findViolation describes the invariant that edge violates, or returns "". previous is the
// preceding edge, unless first is set.
func (n *Network) findViolation(edge, previous network.Edge, first bool) string {
	switch scoring := n.Scoring; {
	case edge.A >= edge.B:
		return "has its genes in the wrong order"
	case !first && CompareEdges(scoring, previous, edge) >= 0:
		return "is out of order"
	case scoring.IsRanked() && (min(edge.RankAB, edge.RankBA) < 1 || int(max(edge.RankAB, edge.RankBA)) >= len(n.Genes)):
		return "has an impossible rank"
	case scoring.IsRanked() && edge.Score != ComputeRankScore(scoring, edge.RankAB, edge.RankBA),
		scoring.Name == network.Value && edge.Score != GetSortKey(scoring, edge.Value):
		return "has a score that does not follow from its other columns"
	}
	return ""
}

func (n *Network) verifyGenes(degrees []int32) error {
	stored, exclusionReasons, err := n.ReadGeneTable()
	if err != nil {
		return err
	}
	counts := network.Counts{Genes: len(n.Genes), Edges: n.Counts.Edges}
	for gene, degree := range degrees {
		if degree > 0 {
			counts.Vertices++
		}
		if exclusionReasons[gene] != "" {
			counts.Excluded++
		}
		if max(0, stored[gene]) != degree || gene > 0 && n.Genes[gene-1] >= n.Genes[gene] {
			return disk.NewCorruptError(
				n.Path,
				fmt.Sprintf("gene %s is out of order, or does not have its %d edges", n.Genes[gene], stored[gene]),
			)
		}
	}
	if counts != n.Counts {
		return disk.NewCorruptError(n.Path, fmt.Sprintf("it holds %+v, but its manifest says %+v", counts, n.Counts))
	}
	return nil
}

// verifyPairs checks that no pair occurs twice. It buffers about one row group of edges at a time.
func (n *Network) verifyPairs(ctx context.Context, degrees []int32) error {
	cells := make([]IndexCells, len(n.Groups))
	pairedWith := make([]int32, len(n.Genes))
	var edges []network.Edge
	for from, to := int32(0), int32(0); int(from) < len(degrees); from = to {
		for bufferedEdges := 0; int(to) < len(degrees) && bufferedEdges < GroupEdges; to++ {
			bufferedEdges += int(degrees[to]) + len(cells)
		}
		for group := range cells {
			if err := cmp.Or(ctx.Err(), n.ReadCells(group, from, to, &cells[group])); err != nil {
				return err
			}
		}
		for gene := from; gene < to; gene++ {
			edges = edges[:0]
			for group := range cells {
				edges = cells[group].Append(edges, gene, gene+1)
			}
			for _, edge := range edges {
				if pairedWith[edge.B] == gene+1 {
					return disk.NewCorruptError(n.Path, fmt.Sprintf("the pair %s and %s occurs twice", n.Genes[gene], n.Genes[edge.B]))
				}
				pairedWith[edge.B] = gene + 1
			}
		}
	}
	return nil
}

// comparingWriter returns an error unless the bytes written equal those of expected.
type comparingWriter struct {
	expected io.Reader
	path     string
	buffer   []byte
	err      error
}

func (c *comparingWriter) Write(p []byte) (int, error) {
	c.buffer = resizeSlice(c.buffer, len(p))
	if _, err := io.ReadFull(c.expected, c.buffer); err != nil || !bytes.Equal(c.buffer, p) {
		c.err = disk.NewCorruptError(c.path, "it is not the index of the stored edges")
		return 0, c.err
	}
	return len(p), nil
}
