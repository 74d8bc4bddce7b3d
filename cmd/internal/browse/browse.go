// Package browse builds the pages of the web view of a network: its clusters as a
// meta-network, one cluster, one gene, the subgraph of guide genes, and search results.
//
// A Page holds a drawing with its layout, and the accompanying tables. Only the drawing is
// bounded in size: no limit on it changes a count, a table, a test or a download. The time and
// memory of a page depend on the genes that it shows, not on the size of the network.
package browse

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/internal/query/genelabel"
	"github.com/corank/corank/internal/query/genelist"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneid"
	"github.com/corank/corank/query/geneset"
	"github.com/corank/corank/query/graph"
)

// Options holds the optional inputs of a Browser.
type Options struct {
	// Clusters are over the network's genes. Without them, New finds some.
	Clusters *clustering.Partition
	// Annotation holds every term, over the network's genes.
	Annotation *geneset.Sets
	// ListAnnotationRows is geneset.Report.ListRows of Annotation, which requires it.
	ListAnnotationRows func(gene int32) table.Batch
	// Namespace selects the terms of a request that names none. By default all terms
	// are tested, and those of BP, or of the only namespace, name clusters and are predicted.
	Namespace string
	// MinTermSize and MaxTermSize, unless 0, bound the terms that are tested for enrichment.
	MinTermSize, MaxTermSize int
	Labels                   *genelabel.Labels
	Phenotypes               *genelist.Phenotypes
	// WaitForProfiles, unless nil, returns the expression values once they are loaded.
	WaitForProfiles func(context.Context) (*Profiles, error)
	Links           []Link

	Seed uint64
	resource.Limits
	event.Listener
}

// Browser builds the pages of one network. It is safe for concurrent use.
type Browser struct {
	// Name is the last element of the network's path.
	Name string
	// Workers is the number of concurrent pages and downloads that fit the memory limit.
	Workers int
	// Links are those of the options.
	Links []Link

	view     *query.View
	options  Options
	resolver *geneid.Resolver
	scale    scoreScale
	labels   *labelIndex
	// getSearchKeys builds the keys on first use.
	getSearchKeys func() []searchKeys
	phenotypes    *phenotypeIndex
	clusters      *clusterIndex
	// clusterPhenotypes holds, by cluster label, the class of the most enriched phenotype, or Unclassed.
	clusterPhenotypes []int
	terms             *termIndex // nil without an annotation
}

// workerBytes is the maximum memory of a page or a download: four blocks of edges, and their
// text.
const workerBytes = 64 << 20

// New returns a Browser of view, which must stay open. Clusters and their links use the edges
// of view.ForTraversal, whereas a page's threshold may select any edge of view.
func New(ctx context.Context, view *query.View, options Options) (b *Browser, err error) {
	options.Limits = options.WithDefaults("")
	b = &Browser{Name: filepath.Base(view.Path), Links: options.Links, view: view, options: options}
	b.Workers = int(max(1, min(int64(options.Threads), options.Memory/8/workerBytes)))
	b.resolver = geneid.New(view.Genes, b.Name)
	if options.Labels != nil {
		b.resolver = geneid.NewLabelled(view.Genes, b.Name, options.Labels.ByID)
	}
	b.labels = newLabelIndex(view.Genes, options.Labels)
	b.getSearchKeys = sync.OnceValue(b.labels.buildSearchKeys)
	if b.phenotypes, err = newPhenotypeIndex(view, options.Phenotypes, options.Listener); err != nil {
		return nil, err
	}
	sparseView, err := view.ForTraversal(ctx, event.Listener{
		Logger:       event.NewLogger(func(message string) { options.Info("for clusters and their links, " + message) }),
		FormatOption: options.FormatOption,
	})
	if err != nil {
		return nil, err
	}
	g, err := workgraph.LoadWithin(ctx, sparseView, graph.Scores, workgraph.Work{PerEdge: 4}, options.Limits)
	if err != nil {
		return nil, err
	}
	b.scale = newScoreScale(view, g.Scores)
	if b.clusters, err = newClusterIndex(ctx, g, view.Scoring, options); err != nil {
		return nil, fmt.Errorf("%s: %w", view.Path, err)
	}
	b.clusterPhenotypes, err = b.findClusterPhenotypes()
	if err != nil {
		return nil, err
	}
	if options.Annotation != nil {
		if b.terms, err = newTermIndex(ctx, view, b.clusters.members, options); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// Kind is a kind of page.
type Kind string

// The kinds of page.
const (
	Overview Kind = "overview"
	Cluster  Kind = "cluster"
	Gene     Kind = "gene"
	Guides   Kind = "guides"
)

// Request names a page.
type Request struct {
	Kind Kind
	// ID is a cluster's name or a gene's ID. For Guides it is a list of genes, as a user pastes it.
	ID string
	// Threshold, if set, is the worst score to keep, or for Overview the least connectivity.
	Threshold *float32
	// MinGuides is as in query.PathwayOptions.
	MinGuides int
	// Hops is the radius of a gene's page, in edges: 1, which is the default, or 2.
	Hops int
	// Namespace is one of TermTable.Namespaces, and Grouping one of Scale.Groupings. Empty selects the default.
	Namespace, Grouping string
	// OtherID is the second gene of a Pair.
	OtherID string
}

// RequestError reports a request that is invalid, or that names a gene or cluster which the
// network lacks.
type RequestError struct{ error }

func newRequestError(format string, args ...any) error {
	return RequestError{fmt.Errorf(format, args...)}
}

// Page returns the page that request names, with its drawing laid out.
func (b *Browser) Page(ctx context.Context, request Request) (*Page, error) {
	page, err := b.ComposePage(ctx, request)
	if err != nil {
		return nil, err
	}
	return page, page.Drawing.computeLayout(ctx, b.options.Seed)
}

// ComposePage returns the page that request names, without a layout.
func (b *Browser) ComposePage(ctx context.Context, request Request) (*Page, error) {
	switch request.Kind {
	case Overview:
		return b.composeOverview(request)
	case Cluster:
		return b.composeClusterPage(ctx, request)
	case Gene:
		return b.composeGenePage(ctx, request)
	case Guides:
		return b.composeGuidesPage(ctx, request)
	}
	return nil, newRequestError("the view must be overview, cluster, gene or guides")
}
