package browse

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/genefile"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/query/studytest"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/enrich"
	"github.com/corank/corank/query/function"
	"github.com/corank/corank/query/geneset"
)

// allNamespaces is the value of Request.Namespace that selects every term.
const allNamespaces = "all"

// termIndex holds an annotation, and the enriched terms of each cluster. A nil termIndex has no terms.
type termIndex struct {
	// view gives the background of every test.
	view     *query.View
	allTerms *geneset.Sets
	listRows func(gene int32) table.Batch
	// namespaces are the keys of selections, in the order of a menu.
	namespaces []string
	selections map[string]termSelection
	// defaultNamespace is that of a request without one, and namingNamespace that of clusterEnrichment.
	defaultNamespace, namingNamespace string
	// clusterEnrichment has a list for each cluster label from 1.
	clusterEnrichment *enrich.Result
	// requestLimits bounds the tests of one request.
	requestLimits resource.Limits
}

// termSelection builds, on first use, the terms of one namespace.
type termSelection struct {
	// getTestedTerms returns those within the size limits.
	getTestedTerms func() (*geneset.Sets, error)
	getSemantics   func() (*function.Semantics, error)
}

// newTermIndex tests the terms of options.Annotation in each cluster. members is indexed by cluster label.
func newTermIndex(ctx context.Context, view *query.View, members [][]int32, options Options) (*termIndex, error) {
	exclusionReasons, err := view.ExclusionReasons()
	if err != nil {
		return nil, err
	}
	t := &termIndex{
		view:          view,
		allTerms:      options.Annotation.Restrict(exclusionReasons),
		listRows:      options.ListAnnotationRows,
		selections:    map[string]termSelection{},
		requestLimits: options.Limits,
	}
	t.requestLimits.Threads = 1
	semantics, err := function.NewSemantics(t.allTerms, options.Namespace)
	if err != nil {
		return nil, fmt.Errorf("the annotation: %w", err)
	}
	t.namingNamespace = cmp.Or(semantics.Terms[0].Namespace, allNamespaces)
	t.defaultNamespace = cmp.Or(genefile.NormalizeNamespace(options.Namespace), allNamespaces)
	t.addSelections(semantics, options)
	testedTerms, err := t.selections[t.namingNamespace].getTestedTerms()
	if err != nil {
		return nil, option.Errorf("the annotation: %w; change {MinTermSize} or {MaxTermSize}", err)
	}
	t.clusterEnrichment, err = enrich.Run(ctx, view, testedTerms, members[1:],
		enrich.Options{Limits: options.Limits, Listener: options.Listener})
	return t, err
}

// addSelections sets t.namespaces and t.selections. namingSemantics are those of t.namingNamespace.
// They also serve allNamespaces, since a prediction needs a single namespace.
func (t *termIndex) addSelections(namingSemantics *function.Semantics, options Options) {
	t.namespaces = append([]string{allNamespaces}, omitEmpty(t.allTerms.Namespaces()...)...)
	for _, namespace := range t.namespaces {
		getSemantics := sync.OnceValues(func() (*function.Semantics, error) {
			if namespace == allNamespaces || namespace == t.namingNamespace {
				return namingSemantics, nil
			}
			return function.NewSemantics(t.allTerms, namespace)
		})
		getTestedTerms := sync.OnceValues(func() (*geneset.Sets, error) {
			if namespace == allNamespaces {
				return t.allTerms.Sized(options.MinTermSize, options.MaxTermSize)
			}
			semantics, err := getSemantics()
			if err != nil {
				return nil, err
			}
			return semantics.Sized(options.MinTermSize, options.MaxTermSize)
		})
		t.selections[namespace] = termSelection{getTestedTerms, getSemantics}
	}
}

// newTermTable returns an empty table for namespace, or for the default one if that is "", and its terms.
func (t *termIndex) newTermTable(namespace string) (*TermTable, termSelection, error) {
	namespace = cmp.Or(namespace, t.defaultNamespace)
	selection, found := t.selections[namespace]
	if !found {
		return nil, selection, newRequestError("the namespace must be one of %q, got %q", t.namespaces, namespace)
	}
	return &TermTable{Namespace: namespace, Namespaces: t.namespaces}, selection, nil
}

func getTermName(term *geneset.Term) string { return cmp.Or(term.Name, term.ID) }

// newHitRows returns a row for each of hits, from a list of listSize genes.
func newHitRows(sets *geneset.Sets, hits []geneset.Hit, listSize int) []TermRow {
	var rows []TermRow
	for _, hit := range hits {
		term := &sets.Terms[hit.Term]
		rows = append(rows, TermRow{
			ID: term.ID, Name: getTermName(term), Namespace: term.Namespace,
			Hits: int(hit.GeneCount), Tested: listSize, Size: len(term.Members), Score: hit.Score(),
		})
	}
	return rows
}

// formatTerms returns the number of the terms of sets with their namespaces, such as "2,000 BP/MF terms".
func formatTerms(sets *geneset.Sets) string {
	return formatCount(len(sets.Terms), strings.TrimSpace(strings.Join(omitEmpty(sets.Namespaces()...), "/")+" term"))
}

// getClusterHits returns the enriched terms of the cluster label in t.namingNamespace, by ascending p-value.
func (t *termIndex) getClusterHits(label int32) []geneset.Hit {
	if t == nil || label == 0 {
		return nil
	}
	return t.clusterEnrichment.Hits[label-1]
}

// getHitTerm returns the term of a hit from getClusterHits.
func (t *termIndex) getHitTerm(hit geneset.Hit) *geneset.Term {
	return &t.clusterEnrichment.Sets.Terms[hit.Term]
}

// getClusterName returns the name of the most enriched term of the cluster label, or "".
func (t *termIndex) getClusterName(label int32) string {
	if hits := t.getClusterHits(label); len(hits) > 0 {
		return getTermName(t.getHitTerm(hits[0]))
	}
	return ""
}

// findEnrichedTerms tests genes for the terms of namespace, as the enrich command does.
func (t *termIndex) findEnrichedTerms(ctx context.Context, namespace string, genes []int32) (*TermTable, error) {
	if t == nil {
		return nil, nil
	}
	terms, selection, err := t.newTermTable(namespace)
	if err != nil {
		return nil, err
	}
	exclusionReasons, err := t.view.ExclusionReasons()
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(genes, func(gene int32) bool { return exclusionReasons[gene] == "" }) {
		terms.Note = "Not tested: this view has no gene that took part in the network."
		return terms, nil
	}
	sets, err := selection.getTestedTerms()
	if errors.Is(err, geneset.ErrNoTerms) {
		terms.Note = fmt.Sprintf("Not tested: %v.", err)
		return terms, nil
	} else if err != nil {
		return nil, err
	}
	result, err := enrich.Run(ctx, t.view, sets, [][]int32{genes}, enrich.Options{Limits: t.requestLimits})
	if err != nil {
		return nil, err
	}
	terms.Rows = newHitRows(result.Sets, result.Hits[0], result.ListSizes[0])
	terms.Note = fmt.Sprintf("Enriched at a false discovery rate of 5%%: %d of %s, tested in %s against the network's %s.",
		len(terms.Rows), formatTerms(result.Sets), formatCount(result.ListSizes[0], "gene"),
		formatCount(result.BackgroundSize, "gene"))
	return terms, nil
}

// predictTerms returns the terms of namespace that are over-represented among
// the neighbors of gene, as the predict command does. degree is its number of edges in view.
func (t *termIndex) predictTerms(
	ctx context.Context, namespace string, view *query.View, gene int32, degree int,
) (*TermTable, error) {
	if t == nil {
		return nil, nil
	}
	terms, selection, err := t.newTermTable(namespace)
	if err != nil {
		return nil, err
	}
	if terms.Namespace == allNamespaces {
		terms.Namespace = t.namingNamespace
	}
	terms.Namespaces = t.namespaces[1:]
	if degree == 0 {
		terms.Note = "Not tested: the gene has no neighbour at this threshold."
		return terms, nil
	}
	semantics, err := selection.getSemantics()
	if err != nil {
		return nil, err
	}
	// An explicit cut keeps Predict from applying the default one where the threshold retains every edge.
	if !view.Extent().IsCut {
		view, err = view.WithCut(ctx, network.Cut{Top: netfile.NewAmount(view.Counts.Edges)})
		if err != nil {
			return nil, err
		}
	}
	predictions, err := function.Predict(ctx, view, semantics, function.PredictOptions{Genes: []int32{gene}, Limits: t.requestLimits})
	if err != nil {
		return nil, err
	}
	prediction := predictions.ByGene[0]
	sets := predictions.Semantics.Sets
	terms.Rows = newHitRows(sets, prediction.Hits, prediction.NeighborCount)
	for i := range terms.Rows {
		_, terms.Rows[i].Known = slices.BinarySearch(sets.TermsOf(gene), prediction.Hits[i].Term)
	}
	terms.Note = fmt.Sprintf("Enriched among the neighbours at a false discovery rate of 5%%: %d of %s.",
		len(terms.Rows), formatTerms(sets))
	return terms, nil
}

// listKnownTerms returns the terms that the annotation file gives gene, the used ones first. A term
// has one row for each outcome, with its evidence codes. The result is nil only without an annotation.
func (t *termIndex) listKnownTerms(gene int32) ([]KnownTerm, error) {
	if t == nil {
		return nil, nil
	}
	records, err := table.RecordsOf(table.Of(t.listRows(gene)...))
	if err != nil {
		return nil, err
	}
	evidenceByTerm := map[KnownTerm][]string{}
	for _, record := range records {
		term := KnownTerm{
			ID: record["term"], Name: cmp.Or(record["name"], record["term"]),
			Namespace: record["namespace"], Dropped: record["dropped"],
		}
		evidenceByTerm[term] = append(evidenceByTerm[term], record["evidence"])
	}
	known := []KnownTerm{}
	for term, codes := range evidenceByTerm {
		slices.Sort(codes)
		term.Evidence = strings.Join(omitEmpty(slices.Compact(codes)...), ", ")
		known = append(known, term)
	}
	slices.SortFunc(known, func(a, b KnownTerm) int {
		return cmp.Or(cmp.Compare(a.Dropped, b.Dropped), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.ID, b.ID))
	})
	return known, nil
}

// ListTermGenes returns the IDs of the genes that tests count for the term request.ID. An unknown term has none.
func (b *Browser) ListTermGenes(_ context.Context, request Request) ([]string, error) {
	if b.terms == nil {
		return nil, newRequestError("there is no annotation")
	}
	geneIDs := []string{}
	if term, found := studytest.FindTerm(b.terms.allTerms, request.ID); found {
		for _, gene := range b.terms.allTerms.Terms[term].Members {
			geneIDs = append(geneIDs, b.view.Genes[gene])
		}
	}
	return geneIDs, nil
}
