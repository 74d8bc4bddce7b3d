package layout

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/corank/corank/format/network"
)

// MaxNodes is the maximum node count of Place.
const MaxNodes = 5000

// Point is a node's position. Both coordinates are 0 or more.
type Point struct{ X, Y float64 }

// Options configures Place. The zero value is valid.
type Options struct {
	// Seed fixes the starting positions.
	Seed uint64
	// Groups, unless nil, gives each node's community. Each then has a gravity of
	// its own, and edges between them pull less, so that it forms a patch.
	Groups []int32
	// Aspect is the ratio of width to height that packing aims for. 0 means 4:3.
	Aspect float64
}

// intergroupStiffness is the stiffness of an edge between groups, relative to other edges.
const intergroupStiffness = 0.5

// spring is an edge between two members of a component.
type spring struct {
	a, b      int32
	stiffness float64
}

// component is a connected set of nodes. Springs and points are indexed like nodes.
type component struct {
	nodes   []int32
	springs []spring
	// groups, unless nil, numbers each node's community within the component, from 0.
	groups []int32
	points []Point
}

// Place returns the position of each node in [0, nodeCount). It reads only A and B of edges.
func Place(ctx context.Context, nodeCount int, edges []network.Edge, options Options) ([]Point, error) {
	if nodeCount > MaxNodes {
		return nil, fmt.Errorf("cannot lay out %d nodes: the limit is %d", nodeCount, MaxNodes)
	}
	if options.Groups != nil && len(options.Groups) != nodeCount {
		return nil, fmt.Errorf("%d groups were given for %d nodes", len(options.Groups), nodeCount)
	}
	springs := make([]spring, len(edges))
	for i, e := range edges {
		s := spring{min(e.A, e.B), max(e.A, e.B), 1}
		if s.a < 0 || int(s.b) >= nodeCount {
			return nil, fmt.Errorf("the edge from %d to %d is not among %d nodes", e.A, e.B, nodeCount)
		}
		if options.Groups != nil && options.Groups[s.a] != options.Groups[s.b] {
			s.stiffness = intergroupStiffness
		}
		springs[i] = s
	}
	slices.SortFunc(springs, func(s, t spring) int { return int(s.a-t.a)*MaxNodes + int(s.b-t.b) })

	components := splitComponents(nodeCount, springs)
	for _, c := range components {
		c.assignGroups(options.Groups)
		if err := c.runSimulation(ctx, options.Seed); err != nil {
			return nil, err
		}
	}
	packComponents(components, cmp.Or(options.Aspect, 4.0/3))
	points := make([]Point, nodeCount)
	for _, c := range components {
		for i, node := range c.nodes {
			points[node] = c.points[i]
		}
	}
	return points, nil
}

func (c *component) assignGroups(groups []int32) {
	if groups == nil {
		return
	}
	c.groups = make([]int32, len(c.nodes))
	localGroups := map[int32]int32{}
	for i, node := range c.nodes {
		if _, found := localGroups[groups[node]]; !found {
			localGroups[groups[node]] = int32(len(localGroups))
		}
		c.groups[i] = localGroups[groups[node]]
	}
}

// computeExtent returns the largest X and the largest Y of the given points.
func computeExtent(points []Point) (corner Point) {
	for _, p := range points {
		corner = Point{max(corner.X, p.X), max(corner.Y, p.Y)}
	}
	return corner
}

// splitComponents returns the connected components, largest first.
func splitComponents(nodeCount int, springs []spring) (components []*component) {
	parent := make([]int32, nodeCount)
	for i := range parent {
		parent[i] = int32(i)
	}
	findRoot := func(node int32) int32 {
		for parent[node] != node {
			parent[node] = parent[parent[node]]
			node = parent[node]
		}
		return node
	}
	for _, s := range springs {
		a := findRoot(s.a)
		b := findRoot(s.b)
		parent[max(a, b)] = min(a, b)
	}
	componentOf := make([]*component, nodeCount)
	localIndexes := make([]int32, nodeCount)
	for node := range int32(nodeCount) {
		if findRoot(node) == node {
			componentOf[node] = &component{}
			components = append(components, componentOf[node])
		}
		c := componentOf[findRoot(node)]
		componentOf[node] = c
		localIndexes[node] = int32(len(c.nodes))
		c.nodes = append(c.nodes, node)
	}
	for _, s := range springs {
		componentOf[s.a].springs = append(componentOf[s.a].springs, spring{localIndexes[s.a], localIndexes[s.b], s.stiffness})
	}
	slices.SortStableFunc(components, func(c, d *component) int { return cmp.Compare(len(d.nodes), len(c.nodes)) })
	return components
}
