package figure

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/layout"
)

const (
	// maxOverviewModules is the maximum number of modules that an overview draws.
	maxOverviewModules = 400
	// minOverviewModuleSize is the gene count of the smallest module that an overview draws.
	minOverviewModuleSize = 10
	// linksPerModule is the number of each module's strongest links that an overview draws.
	linksPerModule = 2
)

// Overview is a network that is drawn with a node for each module.
type Overview struct {
	Title string
	// View is the network, and Modules the result of clustering.ComputeOverview on it.
	View    *query.View
	Modules *clustering.Overview
	// Names holds the name of each module by label, and NameNote says what those are. An empty name is not drawn.
	Names    []string
	NameNote string
	// LabelOrder lists the labels of the modules to name first. The others follow by descending size.
	LabelOrder []int32
	Seed       uint64
}

// NewHubOverview returns the overview of s.View, in which each of modules is named by its hub.
func NewHubOverview(s Subgraph, modules *clustering.Overview) Overview {
	names := make([]string, len(modules.ModuleHubs))
	for label, hub := range modules.ModuleHubs {
		if hub >= 0 {
			names[label] = fmt.Sprintf("%s: %s", modules.Partition.Name(int32(label)), s.Label(s.View.Genes[hub]))
		}
	}
	return Overview{
		Title: s.Title, View: s.View, Modules: modules, Seed: s.Seed,
		Names: names, NameNote: "Labels give the number and the hub of the larger modules, where they fit.",
	}
}

// Figure lays out the largest modules, and draws each with its strongest links.
func (o Overview) Figure(ctx context.Context) (*Figure, error) {
	members := o.Modules.Partition.Members()
	modules := slices.DeleteFunc(slices.Clone(o.Modules.LabelsBySize), func(label int32) bool {
		return len(members[label]) < minOverviewModuleSize
	})
	modules = modules[:min(len(modules), maxOverviewModules)]
	if len(modules) == 0 {
		return nil, NoFigureError(fmt.Sprintf("has too many genes to draw, and no module of %d or more at this cut; "+
			"name some genes, give --guides, or use a wider cut", minOverviewModuleSize))
	}
	links := o.selectLinks(modules)
	points, err := layout.Place(ctx, len(modules), links, layout.Options{Seed: o.Seed})
	if err != nil {
		return nil, err
	}
	n := Network{Title: o.Title, maxLabelCount: maxPriorityLabels}
	maxSize := len(members[modules[0]])
	for i, module := range modules {
		n.Nodes = append(n.Nodes, Node{
			At: points[i], Label: o.Names[module], Color: SkyBlue, Prominent: true,
			Size: max(0.15, math.Sqrt(float64(len(members[module]))/float64(maxSize))),
		})
	}
	for _, module := range slices.Concat(o.LabelOrder, modules) {
		if node := slices.Index(modules, module); node >= 0 && o.Names[module] != "" && !slices.Contains(n.labelOrder, node) {
			n.labelOrder = append(n.labelOrder, node)
		}
	}
	n.Legends = []Legend{{Title: "Nodes", Keys: []Key{{
		Label: fmt.Sprintf("Module; area shows its size, up to %s", formatCount(maxSize)), Color: SkyBlue,
	}}}}
	if len(links) > 0 {
		n.Legends = append(n.Legends, n.addShadedEdges(links, network.Scoring{Name: network.Value}, "connectivity"))
	}
	n.Note = o.formatNote(members, modules)
	return n.Figure(), nil
}

// selectLinks returns the linksPerModule strongest links of each of modules, by index into modules, best first.
func (o Overview) selectLinks(modules []int32) (links []network.Edge) {
	nodeByLabel := map[int32]int32{}
	for node, label := range modules {
		nodeByLabel[label] = int32(node)
	}
	linkCounts := make([]int, len(modules))
	for _, link := range o.Modules.Edges {
		a, hasA := nodeByLabel[link.A]
		b, hasB := nodeByLabel[link.B]
		if hasA && hasB && min(linkCounts[a], linkCounts[b]) < linksPerModule {
			links = append(links, network.Edge{A: a, B: b, Score: float32(link.Connectivity)})
			linkCounts[a]++
			linkCounts[b]++
		}
	}
	return links
}

// formatNote returns the counts of all modules and of those in drawn, and states the cut.
func (o Overview) formatNote(members [][]int32, drawn []int32) string {
	kind := NodeKind(o.View.Description)
	note := fmt.Sprintf("%s %s have an edge, and there are %s modules (%s). ", formatCount(len(o.Modules.Hubs)), kind,
		formatCount(len(o.Modules.LabelsBySize)), cmp.Or(o.Modules.Method, "as provided"))
	drawnGeneCount := 0
	for _, label := range drawn {
		drawnGeneCount += len(members[label])
	}
	return note + fmt.Sprintf("The largest %d, which hold %s %s, are drawn with the %d strongest links of each. %s %s",
		len(drawn), formatCount(drawnGeneCount), kind, linksPerModule, o.NameNote, FormatCutNote(o.View))
}
