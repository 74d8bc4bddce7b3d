package figure

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query/layout"
)

// The checks sample points along leaders and borders, and so share no geometry with labelPlacer.

func samplePoints(from, to vg.Point) (points []vg.Point) {
	stepCount := 1 + int(5*measureDistance(from, to))
	for step := range stepCount + 1 {
		points = append(points, from.Add(to.Sub(from).Scale(vg.Length(step)/vg.Length(stepCount))))
	}
	return points
}

func measureDistance(a, b vg.Point) float64 { return math.Hypot(float64(a.X-b.X), float64(a.Y-b.Y)) }

func isInside(box vg.Rectangle, p vg.Point) bool {
	return box.Min.X <= p.X && p.X <= box.Max.X && box.Min.Y <= p.Y && p.Y <= box.Max.Y
}

func sampleBorder(box vg.Rectangle) (points []vg.Point) {
	for _, corner := range []vg.Point{{X: box.Min.X, Y: box.Max.Y}, {X: box.Max.X, Y: box.Min.Y}} {
		points = append(append(points, samplePoints(box.Min, corner)...), samplePoints(corner, box.Max)...)
	}
	return points
}

func measureMinDistance(points []vg.Point, to vg.Point) float64 {
	distance := math.Inf(1)
	for _, p := range points {
		distance = min(distance, measureDistance(p, to))
	}
	return distance
}

// checkLabels fails unless each label of l is unambiguous. centers holds the position that each text names.
// It returns the number of leaders.
func checkLabels(t *testing.T, l *labelPlacer, centers map[string]vg.Point) (leaderCount int) {
	t.Helper()
	for i, placed := range l.labels {
		name := placed.lines[0]
		center := centers[name]
		border := sampleBorder(placed.box)
		var leader []vg.Point
		if placed.leader != nil {
			leaderCount++
			leader = samplePoints(placed.leader.from, placed.leader.to)
			if measureDistance(leader[0], center) > float64(placed.mark.getExtent())+1e-6 ||
				measureMinDistance(border, placed.leader.to) > 0.2 {
				t.Fatalf("the leader of %s does not join its mark and its label", name)
			}
		}
		ownGap := measureMinDistance(border, center) - float64(placed.mark.getExtent())
		boxCenter := placed.box.Min.Add(placed.box.Size().Scale(0.5))
		for _, m := range l.marks {
			if m.center == center || measureDistance(m.center, center) > 150 {
				continue
			}
			gap := measureMinDistance(border, m.center) - float64(m.getExtent())
			switch {
			case gap <= 0 || isInside(placed.box, m.center):
				t.Fatalf("%s covers a mark", name)
			case leader == nil && (gap <= ownGap || measureDistance(boxCenter, m.center) < measureDistance(boxCenter, center)):
				t.Fatalf("%s has no leader, and is nearer to another mark", name)
			case measureMinDistance(leader, m.center) <= float64(m.getExtent()):
				t.Fatalf("the leader of %s crosses a mark", name)
			}
		}
		for j, other := range l.labels {
			if i == j || measureDistance(other.mark.center, center) > 250 {
				continue
			}
			for _, p := range append(border, leader...) {
				if isInside(other.box, p) {
					t.Fatalf("%s or its leader touches %s", name, other.lines)
				}
			}
			if leader == nil || other.leader == nil {
				continue
			}
			for _, p := range samplePoints(other.leader.from, other.leader.to) {
				if measureMinDistance(leader, p) < 0.3 {
					t.Fatalf("the leaders of %s and %s cross", name, other.lines)
				}
			}
		}
	}
	return leaderCount
}

// newClusteredNetwork returns a laid-out network of dense groups of 40 nodes, with a label on every labelStride-th.
func newClusteredNetwork(t *testing.T, nodeCount, labelStride int, seed uint64) (n Network) {
	random := rand.New(rand.NewPCG(seed, 1))
	var edges []network.Edge
	for a := range int32(nodeCount) {
		for b := range a {
			if a/40 == b/40 && random.Float64() < 0.3 || random.Float64() < 0.001 {
				edges = append(edges, network.Edge{A: b, B: a})
				n.Edges = append(n.Edges, Edge{A: b, B: a})
			}
		}
	}
	for i, point := range testutil.Must(layout.Place(t.Context(), nodeCount, edges, layout.Options{Seed: seed})) {
		node := Node{At: point, Size: 0.3 + 0.5*random.Float64(), Shape: Shape(random.IntN(int(Line)))}
		if i%labelStride == 0 {
			node.Label = fmt.Sprintf("%.*s_%d", random.IntN(6), "AT1G0", i)
			node.Prominent = i%(2*labelStride) == 0
		}
		n.Nodes = append(n.Nodes, node)
	}
	return n
}

func TestNetworkLabelsIdentifyTheirNodes(t *testing.T) {
	for seed, size := range []struct{ nodeCount, labelStride int }{{60, 1}, {200, 1}, {400, 6}} {
		n := newClusteredNetwork(t, size.nodeCount, size.labelStride, uint64(seed))
		labels, omittedCount := n.placeLabels(vg.Point{X: 480, Y: 400}, 6)
		centers := map[string]vg.Point{}
		for i, node := range n.Nodes {
			if node.Label != "" {
				centers[node.Label] = labels.marks[i].center
			}
		}
		leaderCount := checkLabels(t, labels, centers)
		if len(labels.labels) < 30 || leaderCount == 0 || omittedCount+len(labels.labels) != len(centers) {
			t.Errorf("%+v: %d labels with %d leaders, and %d omitted", size, len(labels.labels), leaderCount, omittedCount)
		}
	}
}

func TestSmearLabelsIdentifyTheirGenes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	project := func(p plotter.XY) vg.Point { return vg.Point{X: vg.Length(170 + 40*p.X), Y: vg.Length(130 + 30*p.Y)} }
	var genes []table.Record
	centers := map[string]vg.Point{}
	for i := range 3000 {
		point := plotter.XY{X: random.NormFloat64(), Y: random.NormFloat64()}
		gene := table.Record{"gene": fmt.Sprint("ENSG", i), "avgexpr": fmt.Sprint(point.X), "difference": fmt.Sprint(point.Y)}
		if math.Abs(point.Y) > 1.8 {
			gene["target"] = "1"
		}
		if i%40 == 0 {
			gene["key"] = "1"
		}
		genes = append(genes, gene)
		centers[gene["gene"]] = project(point)
	}
	c := newSmearChart(genes, [2]string{"a", "b"}, []string{"cpm", "expressed", "log2"}, func(id string) string { return id })
	labels := c.placeCallouts(vg.Point{X: 340, Y: 260}, project)
	// A mark that others enclose cannot have a label, and most key regulators here are among the targets.
	leaderCount := checkLabels(t, labels, centers)
	if leaderCount != len(labels.labels) || leaderCount < 2*maxLabelsPerSeries {
		t.Errorf("%d of %d labels are placed, %d with a leader", len(labels.labels), len(c.callouts), leaderCount)
	}
	if c.x.label != "Mean expression, log2(CPM + 1)" {
		t.Errorf("the axis is labelled %q", c.x.label)
	}
}
