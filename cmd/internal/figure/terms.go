package figure

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/corank/corank/cmd/internal/scene"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
)

// Terms draws the most significant rows of a table of linked terms, until it has that many terms.
func Terms(ctx context.Context, links []table.Record, maxCount int, seed uint64) (*Figure, error) {
	for _, link := range links {
		if p := link.Number("p"); !(0 <= p && p <= 1) || link["term_a"] == "" || link["term_b"] == "" {
			return nil, NoFigureError(
				fmt.Sprintf(
					"links %q to %q with p = %v, but a link needs two terms and a p from 0 to 1",
					link["term_a"],
					link["term_b"],
					p,
				),
			)
		}
	}
	links = slices.SortedStableFunc(slices.Values(links), func(a, b table.Record) int { return cmp.Compare(a.Number("p"), b.Number("p")) })
	var names []string
	numbers := map[string]int32{}
	linked := map[[2]int32]bool{}
	number := func(id, name string) int32 {
		if _, known := numbers[id]; !known {
			numbers[id] = int32(len(names))
			names = append(names, cmp.Or(name, id))
		}
		return numbers[id]
	}
	scene, err := scene.Compose(ctx, func(yield func(network.Edge, error) bool) {
		for _, link := range links {
			a := number(link["term_a"], link["name_a"])
			b := number(link["term_b"], link["name_b"])
			pair := [2]int32{min(a, b), max(a, b)}
			if a != b && !linked[pair] &&
				!yield(network.Edge{A: a, B: b, Score: float32(-math.Log10(max(link.Number("p"), 1e-300)))}, nil) {
				return
			}
			linked[pair] = true
		}
	}, scene.Limits{Nodes: min(maxCount, MaxNodes), Edges: maxEdges}, seed)
	if err != nil {
		return nil, err
	}
	if len(scene.Edges) == 0 {
		return nil, errNoData
	}
	n := newSceneNetwork(scene, true)
	n.Title = "Terms that are enriched in the same parts of the network"
	n.Note = formatSceneNote(scene, "terms", "links")
	for i, term := range scene.Nodes {
		n.Nodes[i].Label = names[term]
		n.Nodes[i].Prominent = true
	}
	n.Legends = append(n.Legends, n.addShadedEdges(scene.Edges, network.Scoring{Name: network.Value}, valueLabelsByOrigin["terms"]))
	return n.Figure(), nil
}
