// Package growth tracks the vertices of a pathway-level subgraph (Liesecke et
// al. 2018) as edges are added to its guide genes.
package growth

import "cmp"

// DefaultMinGuides is the number of guides to which another gene must be adjacent in Liesecke et al. (2018).
const DefaultMinGuides = 2

// Pathway is the set of vertices so far. A gene that is not a guide becomes a vertex
// once it is adjacent to minGuides guides, and a guide once it is adjacent to a guide or a vertex.
type Pathway struct {
	minGuides         int
	isGuide, isVertex []bool
	// adjacentGuides lists the guides of each gene that is not yet a vertex.
	adjacentGuides map[int32][]int32
	vertices       []int32
	guideCount     int
}

// New returns an empty pathway among geneCount genes. A minGuides of 0 selects DefaultMinGuides.
func New(geneCount int, guides []int32, minGuides int) *Pathway {
	p := &Pathway{
		minGuides:      cmp.Or(minGuides, DefaultMinGuides),
		isGuide:        make([]bool, geneCount),
		isVertex:       make([]bool, geneCount),
		adjacentGuides: map[int32][]int32{},
	}
	for _, guide := range guides {
		p.isGuide[guide] = true
	}
	return p
}

// IsGuide reports whether gene is a guide.
func (p *Pathway) IsGuide(gene int32) bool { return p.isGuide[gene] }

// Vertices returns the vertices in the order in which they were added.
func (p *Pathway) Vertices() []int32 { return p.vertices }

// GuideCount returns the number of vertices that are guides.
func (p *Pathway) GuideCount() int { return p.guideCount }

// Add adds the edge between genes a and b, at least one of which is a guide.
func (p *Pathway) Add(a, b int32) {
	guide, other := a, b
	if !p.isGuide[guide] {
		guide, other = other, guide
	}
	if p.isGuide[other] || p.isVertex[other] {
		p.addVertices(guide, other)
		return
	}
	guides := append(p.adjacentGuides[other], guide)
	p.adjacentGuides[other] = guides
	if len(guides) >= p.minGuides {
		p.addVertices(guides...)
		p.addVertices(other)
	}
}

func (p *Pathway) addVertices(genes ...int32) {
	for _, gene := range genes {
		if p.isVertex[gene] {
			continue
		}
		p.vertices = append(p.vertices, gene)
		p.isVertex[gene] = true
		if p.isGuide[gene] {
			p.guideCount++
		}
	}
}
