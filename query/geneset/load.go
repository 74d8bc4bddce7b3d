package geneset

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/query/geneid"
)

// Source specifies an annotation, and which of its rows to use.
type Source struct {
	event.Listener
	// Annotation is the path of a file that annotation.Read accepts.
	Annotation string
	// Ontology is the path of an optional OBO file. With one, a gene also has every ancestor of its terms.
	Ontology string
	annotation.Options
	// Labels, which may be nil, resolves an annotation that names genes by their symbols.
	Labels annotation.GeneLabels
	// Isoforms assigns to a gene the terms of the IDs that add a suffix such as .t1, _i2 or -RA to its own.
	Isoforms bool
	// Evidence, unless empty, lists the only evidence codes to retain.
	Evidence []string
	// Exclude lists the evidence codes to drop. If it is nil and Evidence is empty, they are IEA and ND.
	Exclude []string
}

// Excluded returns the evidence codes that are dropped, after applying the default of Exclude.
func (s *Source) Excluded() []string {
	if s.Exclude == nil && len(s.Evidence) == 0 {
		return []string{"IEA", "ND"}
	}
	return s.Exclude
}

func (s *Source) acceptsEvidence(code string) bool {
	equalsCode := func(listed string) bool { return strings.EqualFold(listed, code) }
	isSelected := len(s.Evidence) == 0 || slices.ContainsFunc(s.Evidence, equalsCode)
	return isSelected && !slices.ContainsFunc(s.Excluded(), equalsCode)
}

// Load returns the gene sets of source over geneIDs, which must be in ascending
// byte order. geneSource names their matrix or network in messages. It logs the
// counts of the report, and returns an error if no row remains.
func Load(ctx context.Context, source Source, geneIDs []string, geneSource string) (*Sets, *Report, error) {
	report := &Report{GeneCount: len(geneIDs)}
	matcher := &subjectMatcher{source: &source, geneIDs: geneIDs, geneSource: geneSource, resolver: geneid.New(geneIDs, geneSource)}
	var ontology *annotation.Ontology
	err := parallel.For(ctx, 2, 2, func(_, task int) (err error) {
		if task == 0 {
			matcher.file, err = annotation.Read(ctx, source.Annotation, source.Options, matcher.isGene)
		} else if source.Ontology != "" {
			ontology, err = annotation.ReadOntology(ctx, source.Ontology)
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	file := matcher.file
	if len(source.Evidence) > 0 && len(file.EvidenceCodes) == 1 {
		return nil, nil, option.Errorf("%s has no evidence codes; leave out {Evidence}", file.Name)
	}
	geneOfSubject, err := matcher.matchSubjectsOrSymbols()
	if err != nil {
		return nil, nil, err
	}
	report.Labels = extractLabels(file, func(subject int) string {
		if gene := geneOfSubject[subject]; gene != geneid.Missing {
			return geneIDs[gene]
		}
		return ""
	})
	terms, termIndexes := resolveTerms(file, cmp.Or(ontology, file.Hierarchy))
	directTerms := report.filterRows(file, &source, terms, termIndexes, geneOfSubject)
	if report.UsedRows == 0 {
		return nil, nil, report.newNoRowsError(file, &source)
	}
	sets := propagateTerms(geneIDs, terms, directTerms)
	report.AnnotatedGeneCount = len(sets.Annotated())
	report.TermCount = len(sets.Terms)
	report.logCounts(file, &source, ontology)
	return sets, report, nil
}

// unknownTerm is the index of a term that the ontology lacks.
const unknownTerm = -1

// resolveTerms returns every term that a gene may have, and the index there of each of file.Terms. ontology may be nil.
func resolveTerms(file *annotation.File, ontology *annotation.Ontology) (terms []annotation.Term, termIndexes []int32) {
	termIndexes = make([]int32, len(file.Terms))
	if ontology == nil {
		for i := range termIndexes {
			termIndexes[i] = int32(i)
		}
		return file.Terms, termIndexes
	}
	for i, term := range file.Terms {
		index, found := ontology.TermIndexes[term.ID]
		if !found {
			index = unknownTerm
		}
		termIndexes[i] = index
	}
	return ontology.Terms, termIndexes
}
