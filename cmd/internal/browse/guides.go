package browse

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/corank/corank/internal/format/genefile"
	"github.com/corank/corank/internal/query/growth"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneid"
)

// guideSet is a resolved list of guides.
type guideSet struct {
	// subpathways maps each guide to its distinct sub-pathways, in the order of the list.
	subpathways map[int32][]string
	// unresolved holds a row for each distinct name that matches no gene, or several.
	unresolved []GuideRow
}

func (b *Browser) resolveGuides(text string) (set guideSet, err error) {
	list, err := parseGuides(text, b.resolver)
	if err != nil {
		return set, err
	}
	genes, _, err := b.resolver.ResolveAll(list.IDs(), list.Name)
	if err != nil {
		return set, RequestError{err}
	}
	set.subpathways = map[int32][]string{}
	isReported := map[string]bool{}
	for i, guide := range list.List {
		gene := genes[i]
		if gene != geneid.Missing {
			if !slices.Contains(set.subpathways[gene], guide.Subpathway) {
				set.subpathways[gene] = append(set.subpathways[gene], omitEmpty(guide.Subpathway)...)
			}
		} else if !isReported[guide.ID] {
			isReported[guide.ID] = true
			row := GuideRow{ID: guide.ID, Subpathway: guide.Subpathway, Status: "not found"}
			if similar := b.resolver.Near(guide.ID); len(similar) > 1 {
				row.Status = "ambiguous"
				row.Description = strings.Join(similar, " or ")
			}
			set.unresolved = append(set.unresolved, row)
		}
	}
	return set, nil
}

func (b *Browser) composeGuidesPage(ctx context.Context, request Request) (*Page, error) {
	if request.MinGuides < 0 {
		return nil, newRequestError("the number of guides cannot be negative")
	}
	set, err := b.resolveGuides(request.ID)
	if err != nil {
		return nil, err
	}
	page, view := b.newGenePage(request)
	guides := slices.Sorted(maps.Keys(set.subpathways))
	pathway, err := view.Pathway(ctx, guides, query.PathwayOptions{MinGuides: request.MinGuides})
	if err != nil {
		return nil, err
	}
	linkedGuides := slices.DeleteFunc(slices.Clone(guides), func(guide int32) bool {
		_, isMember := slices.BinarySearch(pathway.Extent().Members, guide)
		return !isMember
	})
	style := newGuideStyle(set)
	if err := b.setSubgraph(ctx, page, pathway.View, linkedGuides, style); err != nil {
		return nil, err
	}
	page.Title = "Subgraph of " + formatCount(len(guides), "guide")
	page.Subtitle = fmt.Sprintf("%s: %s, and %s linked to at least %s",
		page.formatSize(),
		formatCount(pathway.Guides, "guide"),
		formatCount(pathway.Vertices-pathway.Guides, "other gene"),
		formatCount(cmp.Or(request.MinGuides, growth.DefaultMinGuides), "guide"))
	if err := b.listGuides(page, guides, style.markedDetails, set.unresolved); err != nil {
		return nil, err
	}
	page.Terms, err = b.terms.findEnrichedTerms(ctx, request.Namespace, pathway.Extent().Members)
	return page, err
}

// listGuides marks the guides among page.Genes, and sets page.Guides: unresolved, then the
// guides outside the subgraph, then those in it. subpathways has the guides as its keys.
func (b *Browser) listGuides(page *Page, guides []int32, subpathways map[int32]string, unresolved []GuideRow) error {
	exclusionReasons, err := b.view.ExclusionReasons()
	if err != nil {
		return err
	}
	var linked, unlinked []GuideRow
	isLinked := map[int32]bool{}
	for i := range page.Genes {
		row := &page.Genes[i]
		row.Subpathway, row.IsGuide = subpathways[row.gene]
		if row.IsGuide {
			isLinked[row.gene] = true
			linked = append(linked, GuideRow{*row, "linked"})
		}
	}
	for _, gene := range guides {
		if isLinked[gene] {
			continue
		}
		row := GuideRow{b.newGeneRow(gene), "not linked"}
		row.IsGuide = true
		row.Subpathway = subpathways[gene]
		if exclusionReasons[gene] != "" {
			row.Status = "excluded: " + exclusionReasons[gene]
		}
		unlinked = append(unlinked, row)
	}
	page.Guides = slices.Concat(unresolved, unlinked, linked)
	if len(unresolved) > 0 {
		page.addNote("Not found or ambiguous: %s, such as %s.", formatCount(len(unresolved), "name"), unresolved[0].ID)
	}
	if len(unlinked) > 0 {
		page.addNote("The subgraph has no edge for %s.", formatCount(len(unlinked), "guide"))
	}
	return nil
}

// newGuideStyle marks the guides of set, and colors them by sub-pathway.
func newGuideStyle(set guideSet) nodeStyle {
	details := map[int32]string{}
	categories := map[int32]string{}
	for gene, subpathways := range set.subpathways {
		details[gene] = strings.Join(subpathways, genefile.LabelSeparator)
		categories[gene] = cmp.Or(details[gene], "guide")
		if len(subpathways) > 1 {
			categories[gene] = "several sub-pathways"
		}
	}
	classes := newColorClasses(slices.Collect(maps.Values(categories)), "other sub-pathways")
	return nodeStyle{
		legend: Legend{"Guides", classes.names, "not a guide"}, markedDetails: details, center: geneid.Missing,
		getClass: func(gene int32) int {
			if category, isGuide := categories[gene]; isGuide {
				return classes.classByCategory[category]
			}
			return Unclassed
		},
	}
}
