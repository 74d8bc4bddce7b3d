package browse

import (
	"context"
	"fmt"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/query/layout"
	"github.com/dustin/go-humanize"
)

// Page is one view of the network. A list that does not apply to it is empty.
type Page struct {
	Kind     Kind   `json:"kind"`
	Title    string `json:"title"`
	Subtitle string `json:"subtitle"`
	// Notes report what was omitted or not found.
	Notes   []string `json:"notes"`
	Slider  Slider   `json:"slider"`
	Drawing Drawing  `json:"drawing"`

	Facts []Fact `json:"facts"`
	// Clusters are all of them, those linked to a cluster, or a gene's own.
	Clusters []ClusterRow `json:"clusters"`
	// Gene is the subject of a gene's page.
	Gene *GeneRow `json:"gene"`
	// Genes are by descending degree. For a gene they are its neighbours, best first, and then the second shell.
	Genes []GeneRow `json:"genes"`
	// EdgeCount is the number of edges among Gene and Genes.
	EdgeCount int        `json:"edgeCount"`
	Guides    []GuideRow `json:"guides"`
	// Terms are those enriched in Genes, or predicted for Gene. Like Known, it is nil without an annotation.
	Terms *TermTable  `json:"terms"`
	Known []KnownTerm `json:"known"`
	// HasMatrix is true if a Profile or HeatMap can be requested.
	HasMatrix bool `json:"hasMatrix"`

	// Edges and Nodes return the page's complete subgraph, including what its drawing omits.
	Edges func(context.Context) table.Batches `json:"-"`
	Nodes func() table.Batch                  `json:"-"`
}

func (p *Page) addNote(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

// Slider holds a page's threshold and the values that the user can select.
type Slider struct {
	// Label goes before a value, as in "HRR ≤".
	Label string  `json:"label"`
	Value float32 `json:"value"`
	// Stops include Value, and run from the strictest.
	Stops []float32 `json:"stops"`
}

// Fact is an attribute in a page's side panel.
type Fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// ClusterRow describes a cluster.
type ClusterRow struct {
	ID string `json:"id"`
	// Term is the name of its most enriched term, if any is significant.
	Term  string `json:"term"`
	Genes int    `json:"genes"`
	// Connectivity is that with the page's cluster.
	Connectivity float64 `json:"connectivity,omitzero"`
}

// GeneRow describes a gene.
type GeneRow struct {
	ID          string `json:"id"`
	Name        string `json:"name,omitzero"`
	Description string `json:"description,omitzero"`
	Phenotype   string `json:"phenotype,omitzero"`
	Cluster     string `json:"cluster,omitzero"`
	// Degree counts its edges among the page's genes.
	Degree int `json:"degree"`
	// Hops is its distance from the page's gene. Score and Value are those of its edge to that gene, if any.
	Hops  int      `json:"hops,omitzero"`
	Score *float32 `json:"score,omitzero"`
	Value *float32 `json:"value,omitzero"`
	// IsGuide is true for a gene of the pasted list, and Subpathway joins its sub-pathways.
	IsGuide    bool   `json:"isGuide,omitzero"`
	Subpathway string `json:"subpathway,omitzero"`

	gene int32
}

// GuideRow describes a name in a list of guides. IsGuide is false if it resolves to no gene.
type GuideRow struct {
	GeneRow
	// Status is "linked", "not linked", "not found", "ambiguous", or "excluded: " and the reason.
	Status string `json:"status"`
}

// TermTable holds every significant term of one test.
type TermTable struct {
	// Namespace is the tested one of Namespaces.
	Namespace  string   `json:"namespace"`
	Namespaces []string `json:"namespaces"`
	// Note states what was tested, or why nothing was.
	Note string    `json:"note"`
	Rows []TermRow `json:"rows"`
}

// KnownTerm is a term that the annotation file gives a gene.
type KnownTerm struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Evidence  string `json:"evidence"`
	// Dropped is the reason why tests ignore it, or "".
	Dropped string `json:"dropped"`
}

// TermRow describes a term. It has Size genes, and Hits of the Tested ones, at the false discovery rate 10^-Score.
type TermRow struct {
	ID        string  `json:"id"`
	Name      string  `json:"name"`
	Namespace string  `json:"namespace"`
	Hits      int     `json:"hits"`
	Tested    int     `json:"tested"`
	Size      int     `json:"size"`
	Score     float64 `json:"score"`
	// Known is true if the gene is already annotated to a predicted term.
	Known bool `json:"known"`
}

// Drawing holds the nodes, edges and legends of a page's figure.
type Drawing struct {
	// Nodes are in order of importance, which decides between labels that would overlap.
	Nodes []Node `json:"nodes"`
	// Edges are the best first.
	Edges      []Edge `json:"edges"`
	NodeLegend Legend `json:"nodeLegend"`
	EdgeLegend Legend `json:"edgeLegend"`
	// Sizes is a sentence that says what the sizes of the nodes mean, if anything.
	Sizes string `json:"sizes"`
}

// Legend names the classes of nodes or of edges.
type Legend struct {
	Title   string   `json:"title"`
	Classes []string `json:"classes"`
	// Rest names the class Unclassed.
	Rest string `json:"rest"`
}

const (
	// MaxClasses is the maximum number of classes in a legend, for colors that remain
	// distinguishable.
	MaxClasses = 7
	// Unclassed is the class of the nodes and edges that are drawn in the neutral color.
	Unclassed = -1
)

// Node is a gene or a cluster. No two are closer than 1.
type Node struct {
	ID    string `json:"id"`
	Label string `json:"label"`
	// Detail holds the lines of its tooltip.
	Detail []string `json:"detail"`
	X      float32  `json:"x"`
	Y      float32  `json:"y"`
	// Size is its area, as a fraction of the maximum node area.
	Size  float32 `json:"size"`
	Class int     `json:"class"`
	// Marked is true for the genes that the request named.
	Marked bool `json:"marked"`
}

// Edge joins two of a drawing's nodes.
type Edge struct {
	A        int32 `json:"a"`
	B        int32 `json:"b"`
	Class    int   `json:"-"`
	Negative bool  `json:"-"`
}

// computeLayout sets the coordinates of d's nodes.
func (d *Drawing) computeLayout(ctx context.Context, seed uint64) error {
	edges := make([]network.Edge, len(d.Edges))
	for i, edge := range d.Edges {
		edges[i] = network.Edge{A: edge.A, B: edge.B}
	}
	points, err := layout.Place(ctx, len(d.Nodes), edges, layout.Options{Seed: seed, Aspect: 1.5})
	for i, point := range points {
		d.Nodes[i].X = float32(point.X)
		d.Nodes[i].Y = float32(point.Y)
	}
	return err
}

// formatCount formats n with the singular or plural of noun, as in "1,200 genes".
func formatCount[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// truncate returns at most the first maxCount of values.
func truncate[T any](values []T, maxCount int) []T { return values[:min(maxCount, len(values))] }
