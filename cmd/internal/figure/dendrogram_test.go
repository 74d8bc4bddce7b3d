package figure

import (
	"fmt"
	"testing"

	"github.com/corank/corank/format/graphfile"
	"github.com/corank/corank/internal/query/clustering"
)

func TestDendrogramGivesEachClusterItsOwnColor(t *testing.T) {
	const clusterCount = 300
	var tree graphfile.Tree
	var root graphfile.TreeNode
	var partition clustering.Partition
	for label := range int32(clusterCount + 1) {
		id := fmt.Sprintf("g%03d", label)
		tree = append(tree, graphfile.TreeNode{Name: id, Length: 1})
		root.Children = append(root.Children, label)
		partition.Genes = append(partition.Genes, id)
		partition.Labels = append(partition.Labels, label)
	}
	d := layOutTree(append(tree, root))
	d.assignColors(&partition)
	if d.colors["g000"] != Grey {
		t.Errorf("the unassigned gene is %v", d.colors["g000"])
	}
	isUsed := map[Color]bool{Grey: true, white: true}
	for _, id := range partition.Genes[1:] {
		if isUsed[d.colors[id]] {
			t.Errorf("%s has the colour %v, which is in use", id, d.colors[id])
		}
		isUsed[d.colors[id]] = true
	}
}
