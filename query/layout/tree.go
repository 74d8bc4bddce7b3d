package layout

import (
	"math"

	"github.com/corank/corank/internal/numeric"
)

const (
	// maxExactNodes is the component size up to which summing every pair is as fast as a repulsionTree.
	maxExactNodes = 150
	maxLeafPoints = 8
	// Two cells interact through their centroids if the sum of their radii is below openingRatio times their distance.
	openingRatio = 0.9
)

// repulsionTree approximates addRepulsion in O(n log n) time, by a dual traversal of a k-d tree.
type repulsionTree struct {
	// nodes, points and forces are in tree order, so that each cell is a range of them.
	nodes          []int
	points, forces []Point
	// cells are in pre-order: the left child of a cell follows it.
	cells []treeCell
}

type treeCell struct {
	start, end int
	// right is the index of the right child, or 0 in a leaf.
	right    int
	centroid Point
	radius   float64
	// force acts on each point of the cell.
	force Point
}

func newRepulsionTree(nodeCount int) *repulsionTree {
	t := &repulsionTree{points: make([]Point, nodeCount), forces: make([]Point, nodeCount)}
	for node := range nodeCount {
		t.nodes = append(t.nodes, node)
	}
	return t
}

// addRepulsion adds to forces an approximate force of 1/distance between every two of points.
func (t *repulsionTree) addRepulsion(points, forces []Point) {
	for i, node := range t.nodes {
		t.points[i] = points[node]
	}
	clear(t.forces)
	t.cells = t.cells[:0]
	t.buildCell(0, len(points))
	t.repelWithin(0)
	for index, cell := range t.cells {
		if cell.right != 0 {
			for _, child := range [2]int{index + 1, cell.right} {
				t.cells[child].force = t.cells[child].force.addScaled(1, cell.force.X, cell.force.Y)
			}
			continue
		}
		for i := cell.start; i < cell.end; i++ {
			node := t.nodes[i]
			forces[node] = forces[node].addScaled(1, t.forces[i].X+cell.force.X, t.forces[i].Y+cell.force.Y)
		}
	}
}

// buildCell appends the subtree of t.points[start:end], which it splits at the centroid across the axis of most variance.
func (t *repulsionTree) buildCell(start, end int) {
	var sum, variance Point
	for _, p := range t.points[start:end] {
		sum = Point{sum.X + p.X, sum.Y + p.Y}
	}
	centroid := Point{sum.X / float64(end-start), sum.Y / float64(end-start)}
	squaredRadius := 0.0
	for _, p := range t.points[start:end] {
		dx := p.X - centroid.X
		dy := p.Y - centroid.Y
		variance = Point{variance.X + float64(dx*dx), variance.Y + float64(dy*dy)}
		if d := computeSquaredNorm(dx, dy); d > squaredRadius {
			squaredRadius = d
		}
	}
	index := len(t.cells)
	t.cells = append(t.cells, treeCell{start: start, end: end, centroid: centroid, radius: math.Sqrt(squaredRadius)})
	if end-start <= maxLeafPoints {
		return
	}
	axis := Point{X: 1}
	if variance.X <= variance.Y {
		axis = Point{Y: 1}
	}
	middle := start + partitionPoints(t.points[start:end], t.nodes[start:end], axis, centroid)
	if middle == start || middle == end {
		return // The points coincide.
	}
	t.buildCell(start, middle)
	t.cells[index].right = len(t.cells)
	t.buildCell(middle, end)
}

// partitionPoints moves the points that precede pivot along axis, which is (1, 0) or (0, 1), to the
// front, permutes nodes alike, and returns their number. The comparison is unpredictable, so it has no branch.
func partitionPoints(points []Point, nodes []int, axis, pivot Point) (frontCount int) {
	nodes = nodes[:len(points)]
	limit := pivot.X*axis.X + pivot.Y*axis.Y
	for i, p := range points {
		points[i], points[frontCount] = points[frontCount], p
		nodes[i], nodes[frontCount] = nodes[frontCount], nodes[i]
		frontCount += numeric.BoolToInt(p.X*axis.X+p.Y*axis.Y < limit)
	}
	return frontCount
}

// repelWithin adds the forces among the points of the cell at index.
func (t *repulsionTree) repelWithin(index int) {
	cell := &t.cells[index]
	if cell.right == 0 {
		addRepulsion(t.points[cell.start:cell.end], t.forces[cell.start:cell.end])
		return
	}
	t.repelWithin(index + 1)
	t.repelWithin(cell.right)
	t.repelBetween(index+1, cell.right)
}

// repelBetween adds the forces between the points of the disjoint cells at indexA and indexB.
func (t *repulsionTree) repelBetween(indexA, indexB int) {
	a := &t.cells[indexA]
	b := &t.cells[indexB]
	dx := a.centroid.X - b.centroid.X
	dy := a.centroid.Y - b.centroid.Y
	squaredDistance := computeSquaredNorm(dx, dy)
	switch reach := (a.radius + b.radius) / openingRatio; {
	case reach*reach < squaredDistance:
		repulsion := 1 / (squaredDistance + softening)
		a.force = a.force.addScaled(repulsion*float64(b.end-b.start), dx, dy)
		b.force = b.force.addScaled(-repulsion*float64(a.end-a.start), dx, dy)
	case a.right != 0 && (b.right == 0 || a.radius > b.radius):
		t.repelBetween(indexA+1, indexB)
		t.repelBetween(a.right, indexB)
	case b.right != 0:
		t.repelBetween(indexA, indexB+1)
		t.repelBetween(indexA, b.right)
	default:
		for i := a.start; i < a.end; i++ {
			force := repelPoints(t.points[i], t.points[b.start:b.end], t.forces[b.start:b.end])
			t.forces[i] = t.forces[i].addScaled(1, force.X, force.Y)
		}
	}
}
