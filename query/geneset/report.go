package geneset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/query/geneid"
)

// Report counts the rows of an annotation by outcome. A row assigns one term to one gene.
type Report struct {
	TotalRows int
	UsedRows  int
	// AlternativeIDRows counts the used rows that refer to a term by an alternative ID.
	AlternativeIDRows int

	// A dropped row is counted under the first of these reasons that applies.
	TermlessRows         int
	NegatedRows          int
	ExcludedEvidenceRows int
	UnknownTermRows      int
	ObsoleteTermRows     int
	UnassignedBinRows    int
	OtherGeneRows        int

	// GeneCount is the number of genes that were passed to Load, and AnnotatedGeneCount those with a term.
	GeneCount, AnnotatedGeneCount int
	// TermCount includes the ancestors.
	TermCount int
	// Labels holds the symbols, synonyms and names that a GAF file gives the genes. It is nil for other formats.
	Labels annotation.GeneLabels

	// excludedCodes lists the evidence codes of the file that are dropped.
	excludedCodes []string
	// file, terms, termIndexes and geneOfSubject are the arguments of filterRows.
	file                       *annotation.File
	terms                      []annotation.Term
	termIndexes, geneOfSubject []int32
	// isAccepted is indexed like file.EvidenceCodes.
	isAccepted []bool
}

// ListRows returns the rows of the annotation about gene, including the dropped ones, with the
// columns term, name, namespace, evidence and dropped. The last is the reason, or "" for a used row.
func (r *Report) ListRows(gene int32) table.Batch {
	var rows []annotation.Row
	for _, row := range r.file.Rows {
		if r.geneOfSubject[row.Subject] == gene {
			rows = append(rows, row)
		}
	}
	getTerm := func(row annotation.Row) annotation.Term {
		if term := r.termIndexes[row.Term]; term != unknownTerm {
			return r.terms[term]
		}
		return r.file.Terms[row.Term]
	}
	return tabulate.BatchOf(rows,
		tabulate.Text("term", func(row annotation.Row) string { return getTerm(row).ID }),
		tabulate.Text("name", func(row annotation.Row) string { return getTerm(row).Name }),
		tabulate.Text("namespace", func(row annotation.Row) string { return getTerm(row).Namespace }),
		tabulate.Text("evidence", func(row annotation.Row) string { return r.file.EvidenceCodes[row.Evidence] }),
		tabulate.Text("dropped", func(row annotation.Row) string {
			_, reason := r.classifyRow(row)
			return reason
		}))
}

// classifyRow returns the field of r that counts row, and the reason if the row is dropped.
func (r *Report) classifyRow(row annotation.Row) (counter *int, reason string) {
	switch term := r.termIndexes[row.Term]; {
	case row.Negated:
		return &r.NegatedRows, "marked NOT"
	case !r.isAccepted[row.Evidence]:
		return &r.ExcludedEvidenceRows, "excluded evidence"
	case term == unknownTerm:
		return &r.UnknownTermRows, "not in the ontology"
	case r.terms[term].Obsolete:
		return &r.ObsoleteTermRows, "obsolete"
	case r.terms[term].Unassigned:
		return &r.UnassignedBinRows, "not assigned"
	case r.geneOfSubject[row.Subject] == geneid.Missing:
		return &r.OtherGeneRows, "unknown gene"
	}
	return &r.UsedRows, ""
}

// filterRows counts the outcome of each row of file, and returns the direct
// terms of each gene. termIndexes maps file.Terms to terms.
func (r *Report) filterRows(
	file *annotation.File, source *Source, terms []annotation.Term, termIndexes, geneOfSubject []int32,
) (directTerms [][]int32) {
	r.TermlessRows = file.TermlessRowCount
	r.TotalRows = len(file.Rows) + file.TermlessRowCount
	r.file = file
	r.terms = terms
	r.termIndexes = termIndexes
	r.geneOfSubject = geneOfSubject
	r.isAccepted = make([]bool, len(file.EvidenceCodes))
	for i, code := range file.EvidenceCodes {
		r.isAccepted[i] = source.acceptsEvidence(code)
		if !r.isAccepted[i] && code != "" {
			r.excludedCodes = append(r.excludedCodes, code)
		}
	}
	slices.Sort(r.excludedCodes)
	directTerms = make([][]int32, r.GeneCount)
	for _, row := range file.Rows {
		counter, reason := r.classifyRow(row)
		*counter++
		if reason != "" {
			continue
		}
		term := termIndexes[row.Term]
		if terms[term].ID != file.Terms[row.Term].ID {
			r.AlternativeIDRows++
		}
		gene := geneOfSubject[row.Subject]
		directTerms[gene] = append(directTerms[gene], term)
	}
	return directTerms
}

// formatDroppedRows lists the number of dropped rows for each reason that has any.
func (r *Report) formatDroppedRows() string {
	var reasons []string
	addReason := func(rowCount int, reason string) {
		if rowCount > 0 {
			reasons = append(reasons, fmt.Sprintf("%d %s", rowCount, reason))
		}
	}
	addReason(r.TermlessRows, "without a term")
	addReason(r.NegatedRows, "marked NOT")
	addReason(r.ExcludedEvidenceRows, "with evidence "+strings.Join(r.excludedCodes, "/"))
	addReason(r.UnknownTermRows, "with a term that the ontology lacks")
	addReason(r.ObsoleteTermRows, "with an obsolete term")
	addReason(r.UnassignedBinRows, `in the bin "not assigned"`)
	addReason(r.OtherGeneRows, "for other genes")
	return strings.Join(reasons, ", ")
}

// newNoRowsError returns the error for a file whose rows were all dropped.
func (r *Report) newNoRowsError(file *annotation.File, source *Source) error {
	err := fmt.Errorf("%s: no row is left: dropped %s", file.Name, r.formatDroppedRows())
	switch {
	case r.UnknownTermRows > 0:
		return fmt.Errorf("%w; its terms look like %q, so give their ontology instead of %s, or none",
			err, file.Terms[0].ID, source.Ontology)
	case r.ExcludedEvidenceRows == 0:
		return err
	case len(source.Evidence) > 0:
		return option.Errorf("%w; add some of those codes to {Evidence}", err)
	case slices.Contains(r.excludedCodes, "IEA"):
		return option.Errorf("%w; {Exclude ND} keeps electronic annotation (IEA), and {Exclude none} keeps all", err)
	}
	return option.Errorf("%w; {Exclude none} keeps all", err)
}

// logCounts logs the report, and any warning about ontology, which may be nil.
func (r *Report) logCounts(file *annotation.File, source *Source, ontology *annotation.Ontology) {
	if file.TermColumn.Number > 2 && source.TermColumn == "" {
		source.Infof("%s: using the terms of column %v", file.Name, file.TermColumn)
	}
	source.Infof("%s: used %d of %d rows, which give %d terms to %d of the %d genes",
		file.Name, r.UsedRows, r.TotalRows, r.TermCount, r.AnnotatedGeneCount, r.GeneCount)
	if r.UsedRows < r.TotalRows {
		source.Infof("%s: dropped %s", file.Name, r.formatDroppedRows())
	}
	isGOTerm := func(term annotation.Term) bool { return strings.HasPrefix(term.ID, "GO:") }
	if ontology == nil && slices.ContainsFunc(file.Terms, isGOTerm) {
		source.Warnf("without {Ontology}, genes do not inherit the ancestors of their GO terms")
	}
	if ontology != nil && ontology.UndefinedParentCount > 0 {
		source.Warnf("%s: ignored %d references to terms that it does not define; is it the whole ontology?",
			source.Ontology, ontology.UndefinedParentCount)
	}
}
