package query

import (
	"context"
	"slices"
	"sync"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/query/geneid"
)

// View is the edges of a network that a cut retains. It is safe for concurrent
// use. A view derived from another shares its files, so only one of them needs Close.
type View struct {
	// Manifest describes the stored network, before the cut.
	network.Manifest
	// Path is the network's directory.
	Path string
	// Genes holds the gene IDs in ascending byte order. Edges refer to them by index.
	Genes []string

	stored      *netfile.Network
	resolver    *geneid.Resolver
	threadCount int
	cut         network.Cut
	// readExclusionReasons caches the result of ExclusionReasons.
	readExclusionReasons func() ([]string, error)

	// An edge is in the view if it is in the first groupCount row groups, and passes every filter that is set.
	groupCount   int
	worstScore   *float32
	minValue     *float32
	lastEdge     *network.Edge // the end of a cut by count
	lastPosition int64         // the index of lastEdge among the stored edges
	tieSample    *tieSample
	isMember     []bool  // by gene index; set in an induced subgraph
	members      []int32 // the indexes at which isMember is true, ascending
}

// Open opens the network at path under cut, to be read by at most threadCount
// threads (0 for one per processor). Close the view after use.
func Open(ctx context.Context, path string, cut network.Cut, threadCount int) (*View, error) {
	stored, err := netfile.Open(path)
	if err != nil {
		return nil, err
	}
	view, err := newUncutView(stored, threadCount).WithCut(ctx, cut)
	if err != nil {
		stored.Close()
	}
	return view, err
}

func newUncutView(stored *netfile.Network, threadCount int) *View {
	v := &View{
		Manifest:    stored.Manifest,
		Path:        stored.Path,
		Genes:       stored.Genes,
		stored:      stored,
		resolver:    geneid.NewLabelled(stored.Genes, stored.Path, stored.Labels),
		threadCount: parallel.Workers(threadCount),
		groupCount:  len(stored.Groups),
	}
	v.readExclusionReasons = sync.OnceValues(func() ([]string, error) { return readExclusionReasons(stored) })
	if hasImplicitMembers(&stored.Manifest) {
		v.Counts.Excluded = v.Counts.Genes - v.Counts.Vertices
	}
	return v
}

// Close releases the network's files, for v and for every view that shares them.
func (v *View) Close() { v.stored.Close() }

// VerifyFiles reads the entire stored network, whatever the view's cut, and checks its checksums and
// invariants. A violation matches network.ErrCorrupt. listener receives the progress.
func (v *View) VerifyFiles(ctx context.Context, listener event.Listener) error {
	return v.stored.Verify(ctx, func(fraction float64) { listener.ReportProgress("verifying", fraction) })
}

// SetLabels replaces the labels that v resolves and saves. Call it before v is shared, or other views are derived from it.
func (v *View) SetLabels(labels annotation.GeneLabels) {
	v.Labels = labels
	v.resolver = geneid.NewLabelled(v.Genes, v.Path, labels)
}

// IDs returns the resolver of the network's gene IDs, symbols and synonyms.
func (v *View) IDs() *geneid.Resolver { return v.resolver }

// WithThreads returns a view of the same edges that reads on at most maxThreads threads. It shares v's files.
func (v *View) WithThreads(maxThreads int) *View {
	limited := *v
	limited.threadCount = max(1, min(v.threadCount, maxThreads))
	return &limited
}

// ExclusionReasons returns, for each gene, why it cannot have edges. The reason
// is "" exactly for the genes that could have had one, which are the background
// of any test on the view. In a subgraph those are its members. The caller must not modify the result.
func (v *View) ExclusionReasons() ([]string, error) { return v.readExclusionReasons() }

// nonMemberReason excludes a gene of the source network from a subgraph.
const nonMemberReason = "not in the subgraph"

// hasImplicitMembers reports whether manifest describes a subgraph that was stored
// without a record of its members. Its genes with an edge are taken to be those.
func hasImplicitMembers(manifest *network.Manifest) bool {
	return manifest.Origin == netfile.Subgraph && manifest.Parameters[netfile.MemberCountParameter] == nil
}

func readExclusionReasons(stored *netfile.Network) ([]string, error) {
	degrees, reasons, err := stored.ReadGeneTable()
	if err != nil || !hasImplicitMembers(&stored.Manifest) {
		return reasons, err
	}
	return excludeNonMembers(reasons, func(gene int) bool { return degrees[gene] > 0 }), nil
}

// excludeNonMembers returns a copy of reasons in which every gene that fails isMember has a reason.
func excludeNonMembers(reasons []string, isMember func(gene int) bool) []string {
	reasons = slices.Clone(reasons)
	for gene, reason := range reasons {
		if reason == "" && !isMember(gene) {
			reasons[gene] = nonMemberReason
		}
	}
	return reasons
}

// InduceSubgraph returns the subgraph of v that geneIndexes induce: the edges with both genes among them.
func (v *View) InduceSubgraph(geneIndexes []int32) *View {
	isMember := make([]bool, len(v.Genes))
	induced := *v
	induced.isMember = isMember
	induced.members = nil
	for _, gene := range geneid.Distinct(geneIndexes) {
		if v.isMember == nil || v.isMember[gene] {
			induced.members = append(induced.members, gene)
			isMember[gene] = true
		}
	}
	induced.readExclusionReasons = sync.OnceValues(func() ([]string, error) {
		reasons, err := v.ExclusionReasons()
		return excludeNonMembers(reasons, func(gene int) bool { return isMember[gene] }), err
	})
	return &induced
}
