package browse

import (
	"context"

	"github.com/corank/corank/internal/query/clustering"
)

func (b *Browser) composeClusterPage(ctx context.Context, request Request) (*Page, error) {
	label, found := b.clusters.labelsByName[request.ID]
	if !found {
		return nil, newRequestError("%s has no cluster %q", b.Name, request.ID)
	}
	page, view := b.newGenePage(request)
	members := b.clusters.members[label]
	if err := b.setSubgraph(ctx, page, view.InduceSubgraph(members), nil, b.newDefaultStyle()); err != nil {
		return nil, err
	}
	page.Title = formatClusterTitle(b.newClusterRow(label))
	page.Subtitle = page.formatSize()
	for _, link := range b.clusters.selectLinks(clustering.DefaultConnectivity) {
		if link.A == label || link.B == label {
			row := b.newClusterRow(link.A + link.B - label)
			row.Connectivity = link.Connectivity
			page.Clusters = append(page.Clusters, row)
		}
	}
	var err error
	page.Terms, err = b.terms.findEnrichedTerms(ctx, request.Namespace, members)
	return page, err
}
