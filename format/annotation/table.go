package annotation

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/corank/corank/internal/format/genefile"
	"github.com/corank/corank/internal/format/tablefile"
	"github.com/corank/corank/internal/option"
)

// Conventional column names, in lower case without punctuation, in order of preference.
var (
	termColumnNames = []string{
		"goid", "goids", "gotermaccession", "termid", "go", "gos", "term", "terms", "goterm", "goterms",
		"pathway", "trait", "set", "geneset", "cluster", "module", "community", "category",
	}
	termNameColumnNames  = []string{"termname", "gotermname", "goname", "gonames", "name1006", "goterm", "term"}
	evidenceColumnNames  = []string{"evidence", "evidencecode", "gotermevidencecode", "golinkagetype"}
	namespaceColumnNames = []string{"namespace", "aspect", "ontology", "godomain", "namespace1003"}
	qualifierColumnNames = []string{"qualifier", "qualifiers"}
)

// maxIDColumns limits the columns that are retained in case the default one matches no gene.
const maxIDColumns = 12

// tableLayout holds the zero-based column of each role in a table, or -1.
type tableLayout struct {
	source *genefile.Table

	gene, term, termName, evidence, namespace, qualifier int
	// holdsGOIDs reports that the term column holds mostly GO IDs.
	holdsGOIDs bool
	// hasExtraGOColumns reports that GO IDs are also taken from every column not in nonGOColumns.
	hasExtraGOColumns bool
	nonGOColumns      []int
	// idColumns starts with the default column of gene IDs.
	idColumns []genefile.Column
}

// detectTableLayout assigns the columns of source to roles.
func detectTableLayout(source *genefile.Table, options Options) (*tableLayout, error) {
	if source.ColumnCount < 2 {
		return nil, errors.New("has one column; expected a gene and a term, separated by a tab or a comma")
	}
	layout := &tableLayout{source: source, gene: source.DetectGeneColumn()}
	var err error
	if len(options.IDColumns) > 0 {
		layout.gene, err = selectColumn(source.GetColumns(), options.IDColumns[0])
		if err != nil {
			return nil, option.Errorf("{IDColumns}: %w", err)
		}
	}
	if options.TermColumn == "" {
		layout.term, err = layout.detectTermColumn()
		if err != nil {
			return nil, err
		}
	} else {
		layout.term, err = selectColumn(source.GetColumns(), options.TermColumn)
		if err != nil {
			return nil, option.Errorf("{TermColumn}: %w", err)
		}
	}
	layout.detectAttributeColumns()
	// An evidence code refers to one term, so other GO IDs in its row only support that term.
	isOnlyTermColumn := layout.evidence >= 0 || options.TermColumn != "" && source.HasHeader()
	if layout.holdsGOIDs && !isOnlyTermColumn {
		layout.hasExtraGOColumns = true
		layout.nonGOColumns = source.FindColumns(func(p *genefile.ColumnProfile) bool {
			return p.ValueCount > 0 && !p.IsMajority(p.GoCount)
		})
	}
	layout.selectIDColumns(options.IDColumns)
	if len(layout.idColumns) == 0 {
		return nil, errors.New("has no column for the gene IDs beside the terms")
	}
	return layout, nil
}

// detectTermColumn returns the column with the most GO IDs, or else the one
// with a conventional name, or else the only one that holds categories.
func (l *tableLayout) detectTermColumn() (int, error) {
	source := l.source
	if goColumns := source.FindColumns(func(p *genefile.ColumnProfile) bool { return p.IsMajority(p.GoCount) },
		l.gene); goColumns != nil {
		return slices.MaxFunc(goColumns, func(a, b int) int {
			return cmp.Compare(source.GetProfile(a).ValueCount, source.GetProfile(b).ValueCount)
		}), nil
	}
	if column := source.FindColumn(termColumnNames...); column >= 0 && column != l.gene {
		return column, nil
	}
	candidates := source.FindCategoryColumns(l.gene, source.FindColumn(evidenceColumnNames...))
	isRagged := !source.HasHeader() && source.ColumnCount > 2 &&
		slices.ContainsFunc(source.Sample, func(row tablefile.Row) bool { return len(row.Fields) != source.ColumnCount })
	if len(candidates) == 1 && !isRagged {
		return candidates[0], nil
	}
	if !source.HasHeader() {
		return 0, option.Errorf("cannot tell which of the %d columns holds the terms; "+
			"give {TermColumn COLUMN}, or {Format gmt} if each line is a gene set", source.ColumnCount)
	}
	return 0, option.Errorf("cannot tell which of the %d columns holds the terms; give {TermColumn} one of %.400s",
		source.ColumnCount, genefile.FormatColumns(slices.Delete(source.GetColumns(), l.gene, l.gene+1)))
}

// detectAttributeColumns finds the columns that qualify a row or describe its term.
func (l *tableLayout) detectAttributeColumns() {
	termProfile := l.source.GetProfile(l.term)
	l.holdsGOIDs = termProfile.IsMajority(termProfile.GoCount)
	l.termName = l.findAttributeColumn(termNameColumnNames, nil)
	l.qualifier = l.findAttributeColumn(qualifierColumnNames, nil)
	l.evidence = l.findAttributeColumn(evidenceColumnNames, func(p *genefile.ColumnProfile) bool {
		return p.IsMajority(p.EvidenceCount)
	})
	l.namespace = l.findAttributeColumn(namespaceColumnNames, func(p *genefile.ColumnProfile) bool {
		return p.NamespaceCount > 0 && p.NamespaceCount == p.DistinctCount
	})
}

// findAttributeColumn returns the column that has one of names. Failing that,
// in a table of GO IDs it returns a column whose profile satisfies accept,
// preferring the first after the terms. accept may be nil. The result is -1 if there is no such column.
func (l *tableLayout) findAttributeColumn(names []string, accept func(*genefile.ColumnProfile) bool) int {
	if column := l.source.FindColumn(names...); column >= 0 && column != l.term && column != l.gene {
		return column
	}
	if accept == nil || !l.holdsGOIDs {
		return -1
	}
	columns := l.source.FindColumns(accept, l.gene, l.term)
	if columns == nil {
		return -1
	}
	return columns[max(0, slices.IndexFunc(columns, func(column int) bool { return column > l.term }))]
}

// selectIDColumns sets l.idColumns to the columns that have no other role. It includes those of selectors.
func (l *tableLayout) selectIDColumns(selectors []string) {
	source := l.source
	usedColumns := []int{l.term, l.termName, l.evidence, l.namespace, l.qualifier}
	// The conventional column stays the default, so that the caller decides on another from all the rows.
	defaultColumn := source.FindDefaultGeneColumn()
	if len(selectors) > 0 || slices.Contains(usedColumns, defaultColumn) || source.GetProfile(l.gene).HasGeneLists {
		defaultColumn = l.gene
	}
	columns := []int{defaultColumn, l.gene}
	for _, selector := range selectors {
		if column, err := selectColumn(source.GetColumns(), selector); err == nil {
			columns = append(columns, column)
		}
	}
	for column := source.FirstColumn; column < min(source.ColumnCount, maxIDColumns); column++ {
		if source.GetProfile(column).GoCount == 0 {
			columns = append(columns, column)
		}
	}
	for _, column := range columns {
		if !slices.Contains(usedColumns, column) {
			usedColumns = append(usedColumns, column)
			l.idColumns = append(l.idColumns, source.GetColumn(column))
		}
	}
}

// appendRowTerms appends the terms of row to terms.
func (l *tableLayout) appendRowTerms(terms []string, row tablefile.Row) []string {
	field := row.Field(l.term)
	// Among GO IDs, a phrase such as "no GO terms" is a placeholder.
	if !l.holdsGOIDs || genefile.HasGOID(field) || !strings.Contains(field, " ") {
		terms = genefile.AppendTerms(terms, field)
	}
	if !l.hasExtraGOColumns {
		return terms
	}
	for column, field := range row.Fields {
		if column != l.term && !slices.Contains(l.nonGOColumns, column) {
			terms = genefile.AppendGOIDs(terms, field)
		}
	}
	return terms
}

func (l *tableLayout) isNegated(row tablefile.Row) bool {
	if l.qualifier >= 0 {
		return genefile.HasNotQualifier(row.Field(l.qualifier))
	}
	for column, field := range row.Fields {
		if l.holdsGOIDs && column != l.gene && genefile.IsNegatedRelation(field) {
			return true
		}
	}
	return false
}

func (b *fileBuilder) addTableRow(row tablefile.Row, layout *tableLayout) error {
	if len(row.Fields) == 1 && strings.ContainsAny(row.Fields[0], "\t, ") {
		return errors.New("does not have the field separator of the other lines")
	}
	if !layout.hasExtraGOColumns {
		if err := layout.source.CheckFieldCount(row); err != nil {
			return err
		}
	}
	idFields := b.getIDFields(row)
	geneIDs := []string{idFields[0]}
	if strings.ContainsAny(idFields[0], ",;|/ ") {
		if listed := layout.source.SplitKnownGenes(idFields[0]); len(listed) > 0 {
			geneIDs = listed
		}
	}
	b.termBuffer = layout.appendRowTerms(b.termBuffer[:0], row)
	if len(b.termBuffer) == 0 {
		b.internSubject(idFields...)
		b.file.TermlessRowCount++
		return nil
	}
	var termName, namespace string
	if len(b.termBuffer) == 1 {
		termName = genefile.GetValue(row, layout.termName)
		namespace = genefile.NormalizeNamespace(genefile.GetValue(row, layout.namespace))
	}
	fileRow := Row{Evidence: b.internEvidence(row.Field(layout.evidence)), Negated: layout.isNegated(row)}
	for _, geneID := range geneIDs {
		idFields[0] = geneID
		fileRow.Subject = b.internSubject(idFields...)
		for _, term := range b.termBuffer {
			fileRow.Term = b.internTerm(term, termName, namespace)
			b.file.Rows = append(b.file.Rows, fileRow)
		}
	}
	return nil
}
