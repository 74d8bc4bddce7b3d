// Package hierarchy builds dendrograms by agglomerative clustering, and cuts them.
package hierarchy

import (
	"context"
	"slices"

	"github.com/corank/corank/format/graphfile"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/query/clustering/internal/expression"
	"github.com/corank/corank/internal/query/clustering/internal/indexes"
	"github.com/corank/corank/internal/scratch"
)

// Tree is a dendrogram, as its merges in order. Nodes are numbered from 0: the
// leaves, then the merges. Heights can decrease under median and centroid linkage.
type Tree []Merge

// Merge joins the nodes Left < Right.
type Merge struct {
	Left, Right int32
	Height      float64
}

// BuildTree returns the tree of the selected genes of source, whose engine it closes.
// If cut is not nil, it also returns each leaf's label from the hybrid cut.
func BuildTree(ctx context.Context, source *expression.Source, linkage string, cut *HybridOptions) (Tree, []int32, error) {
	if len(source.Selected) <= maxFloat64Items {
		return buildTree[float64](ctx, source, linkage, cut)
	}
	return buildTree[float32](ctx, source, linkage, cut)
}

func buildTree[T float](ctx context.Context, source *expression.Source, linkage string, cut *HybridOptions) (Tree, []int32, error) {
	saved, err := writeDistances[T](ctx, source)
	if err != nil {
		return nil, nil, err
	}
	defer saved.file.Close()
	source.CloseEngine()

	var arena scratch.Arena
	defer arena.Free()
	distances := newDistanceMatrix[T](&arena, len(source.Selected))
	return linkAndCut(ctx, source, distances, linkage, cut, func() error {
		return saved.readInto(ctx, distances, source.WorkerCount)
	})
}

// linkAndCut returns the tree of distances and, if cut is not nil, its labels. restore
// fills distances, which agglomeration overwrites. source provides the workers and the listener.
func linkAndCut[T float](
	ctx context.Context, source *expression.Source, distances *distanceMatrix[T], linkage string, cut *HybridOptions,
	restore func() error,
) (Tree, []int32, error) {
	if err := restore(); err != nil {
		return nil, nil, err
	}
	tree, err := agglomerate(ctx, distances, linkage, func(fraction float64) { source.ReportProgress("linking", fraction) })
	if err != nil || cut == nil {
		return tree, nil, err
	}
	if err := restore(); err != nil {
		return nil, nil, err
	}
	labels, err := cutHybrid(ctx, distances, tree, *cut, source.WorkerCount)
	return tree, labels, err
}

// BuildSmallTree returns the tree of itemCount items, whose distances computeDistance gives for i > j.
func BuildSmallTree(ctx context.Context, itemCount int, linkage string, computeDistance func(i, j int32) float64) (Tree, error) {
	var arena scratch.Arena
	defer arena.Free()
	distances := newDistanceMatrix[float64](&arena, itemCount)
	for i := range int32(itemCount) {
		for j := range i {
			*distances.at(i, j) = computeDistance(i, j)
		}
	}
	return agglomerate(ctx, distances, linkage, func(float64) {})
}

// Cut returns a positive label for each leaf. Leaves share one if the first mergeCount merges join them.
func (t Tree) Cut(mergeCount int) []int32 {
	leafCount := len(t) + 1
	labels := indexes.NewSequence(1 + leafCount + mergeCount)[1:]
	for step, merge := range slices.Backward(t[:mergeCount]) {
		labels[merge.Left] = labels[leafCount+step]
		labels[merge.Right] = labels[leafCount+step]
	}
	return labels[:leafCount]
}

// CountMerges returns the number of merges that precede the first one above maxHeight.
func (t Tree) CountMerges(maxHeight float64) int {
	if index := slices.IndexFunc(t, func(merge Merge) bool { return merge.Height > maxHeight }); index >= 0 {
		return index
	}
	return len(t)
}

// ToNewick returns t with the selected genes of source as leaves. A branch's length is the height difference of its ends.
func (t Tree) ToNewick(source *expression.Source) graphfile.Tree {
	leafCount := len(t) + 1
	nodes := make(graphfile.Tree, leafCount, leafCount+len(t))
	for leaf, gene := range source.Selected {
		nodes[leaf].Name = source.GeneIDs[gene]
	}
	for _, merge := range t {
		children := []int32{merge.Left, merge.Right}
		for _, child := range children {
			nodes[child].Length = merge.Height
			if step := int(child) - leafCount; step >= 0 {
				nodes[child].Length -= t[step].Height
			}
		}
		nodes = append(nodes, graphfile.TreeNode{Children: children})
	}
	return nodes
}

// Table returns the merges as R's hclust numbers them: −i is leaf i, and s is the cluster formed at step s.
func (t Tree) Table() table.Batches {
	leafCount := int32(len(t) + 1)
	encodeNode := func(node int32) int32 {
		if node >= leafCount {
			return node - leafCount + 1
		}
		return -node - 1
	}
	return table.Of(tabulate.BatchOf(indexes.NewSequence(len(t)),
		tabulate.Number("step", func(step int32) int32 { return step + 1 }),
		tabulate.Number("left", func(step int32) int32 { return encodeNode(t[step].Left) }),
		tabulate.Number("right", func(step int32) int32 { return encodeNode(t[step].Right) }),
		tabulate.Number("height", func(step int32) float64 { return t[step].Height }),
	)...)
}
