package query

import (
	"context"
	"fmt"

	"github.com/corank/corank/internal/format/genefile"
)

// Guide is a gene that is known to belong to a pathway.
type Guide struct {
	ID string
	// Subpathway is empty in a list that has none.
	Subpathway string
}

// Guides is a list of guide genes without duplicates.
type Guides struct {
	// Name identifies the list in messages.
	Name string
	List []Guide
}

// ReadGuides reads the table at path, which has a gene on each row, an optional
// column of sub-pathways and an optional header. A gene in two sub-pathways is an error.
func ReadGuides(ctx context.Context, path string) (Guides, error) {
	list, err := genefile.ReadList(ctx, path, genefile.ListOptions{Kind: "guides"})
	if err != nil {
		return Guides{}, err
	}
	return newGuides(list)
}

// ReadGenes is ReadGuides without the sub-pathways: it ignores every column but the genes.
func ReadGenes(ctx context.Context, path string) (Guides, error) {
	list, err := genefile.ReadList(ctx, path, genefile.ListOptions{})
	if err != nil {
		return Guides{}, err
	}
	return newGuides(list)
}

// newGuides returns the distinct genes of list, with each row's value as the sub-pathway.
func newGuides(list *genefile.List) (Guides, error) {
	guides := Guides{Name: list.Name}
	subpathways := map[string]string{}
	for _, row := range list.Rows {
		previous, isDuplicate := subpathways[row.ID]
		if !isDuplicate {
			subpathways[row.ID] = row.Value
			guides.List = append(guides.List, Guide{ID: row.ID, Subpathway: row.Value})
		} else if previous != row.Value {
			return Guides{}, fmt.Errorf("%s: line %d: %q is in both %q and %q; give each guide one sub-pathway",
				list.Name, row.Line, row.ID, previous, row.Value)
		}
	}
	return guides, nil
}

// IDs returns the ID of each guide.
func (g Guides) IDs() []string {
	ids := make([]string, len(g.List))
	for i, guide := range g.List {
		ids[i] = guide.ID
	}
	return ids
}

// Match returns the index of each guide in view.Genes, or geneid.Missing. message
// counts the missing guides, and is empty if there are none. It is an error if all are missing.
func (g Guides) Match(view *View) (genes []int32, message string, err error) {
	return view.IDs().ResolveAll(g.IDs(), g.Name)
}
