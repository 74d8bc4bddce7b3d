package genefile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/corank/corank/internal/format/tablefile"
	"github.com/corank/corank/internal/option"
)

// ListOptions configures ReadList.
type ListOptions struct {
	// Kind determines the value of each gene:
	//
	//	""              none; other columns are ignored
	//	"guides"        its sub-pathway, if there is a second column
	//	"phenotypes"    its phenotype, if there is a second column
	//	"clusters"      its cluster
	//	"families"      its family or orthogroup
	//	"targets"       its regulator, if there is a second column
	//	"differential"  its adjusted p-value, if there is such a column
	//	"id-map"        the ID that replaces it
	Kind string
	// IsGene, which may be nil, reports whether an ID is a known gene. It is evidence for the header and the ID column.
	IsGene func(id string) bool
	// Filter, which may be nil, reports whether to retain the row with id and value.
	Filter func(id, value string) bool
}

// List is a table with a gene on each row.
type List struct {
	// Name identifies the file in messages.
	Name string
	// ValueColumn is zero if the file has no values.
	ValueColumn Column
	// HasUnadjustedPValues reports that a "differential" list has p-values, but no adjusted ones.
	HasUnadjustedPValues bool
	Rows                 []ListRow
}

// ListRow is one gene of a List.
type ListRow struct {
	Line int
	// ID is never empty.
	ID string
	// Value is empty if it is missing.
	Value string
	// AdjustedP is Value as a number in a "differential" list, or NaN if it is missing.
	AdjustedP float64
}

// valueColumnNames holds the conventional names of the value column for each
// ListOptions.Kind, in lower case without punctuation, in order of preference.
var valueColumnNames = map[string][]string{
	"":           nil,
	"guides":     {"subpathway", "subpathways", "pathway", "pathways", "group", "category", "class"},
	"phenotypes": {"phenotype", "phenotypes"},
	"clusters": {
		"cluster", "clusters", "clusterid", "module", "modulecolor", "modulecolors", "community", "membership", "label", "group",
	},
	"families":     {"family", "genefamily", "familyid", "gfid", "orthogroup", "group"},
	"targets":      {"regulator", "regulators", "mirna", "tf", "source"},
	"differential": {"padj", "fdr", "adjpval", "adjpvalue", "pvaladj", "qvalue", "qval"},
	"id-map":       {"from", "to"},
}

var (
	targetColumnNames = []string{"target", "targets", "targetgene", "targetid"}
	pValueColumnNames = []string{"pvalue", "pval"}
)

// ReadList reads the table at path, which has a gene on each row and an optional header.
func ReadList(ctx context.Context, path string, options ListOptions) (*List, error) {
	if err := option.CheckChoice("Kind", options.Kind, slices.Sorted(maps.Keys(valueColumnNames))...); err != nil {
		return nil, err
	}
	source, err := OpenTable(ctx, path, tablefile.Options{ColumnNames: valueColumnNames[options.Kind]}, options.IsGene)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	if len(source.Sample) == 0 {
		return nil, fmt.Errorf("%s lists no genes", source.Name)
	}
	reader := &listReader{ListOptions: options, source: source, list: &List{Name: source.Name}}
	addRow := reader.addOrthogroupRow
	if !reader.isGrouping() || !HasOnlyOrthogroups(source.Sample) {
		addRow = reader.addRow
		if err := reader.detectColumns(); err != nil {
			return nil, fmt.Errorf("%s: %w", source.Name, err)
		}
	}
	if err := source.ForEachRow(ctx, addRow); err != nil {
		return nil, err
	}
	return reader.list, nil
}

type listReader struct {
	ListOptions
	source *Table
	list   *List
	// idColumn and valueColumn are zero-based. valueColumn is -1 if there is none.
	idColumn, valueColumn int
}

// isGrouping reports whether the list must assign each gene to a group.
func (r *listReader) isGrouping() bool { return r.Kind == "clusters" || r.Kind == "families" }

func (r *listReader) detectColumns() (err error) {
	source := r.source
	if !source.HasHeader() && len(source.Sample) == 1 && source.ColumnCount > 2 && r.Kind != "id-map" {
		return fmt.Errorf("the only row has %d fields; list one gene on each line", source.ColumnCount)
	}
	r.idColumn = source.DetectGeneColumn()
	r.valueColumn = source.FindColumn(valueColumnNames[r.Kind]...)
	switch r.Kind {
	case "":
	case "id-map":
		r.idColumn = source.FirstColumn
		r.valueColumn = source.FirstColumn + 1
	case "targets":
		r.detectTargetColumns()
	case "differential":
		err = r.detectDifferentialColumns()
	default:
		err = r.detectGroupColumns()
	}
	if r.valueColumn >= source.ColumnCount {
		r.valueColumn = -1
	}
	if r.valueColumn >= 0 {
		r.list.ValueColumn = source.GetColumn(r.valueColumn)
	}
	return err
}

// findOtherColumn returns the first column other than column and the row numbers.
func (r *listReader) findOtherColumn(column int) int {
	if column == r.source.FirstColumn {
		return column + 1
	}
	return r.source.FirstColumn
}

// detectTargetColumns selects the named columns, or else the first for the regulators and the second for the targets.
func (r *listReader) detectTargetColumns() {
	source := r.source
	if source.ColumnCount-source.FirstColumn == 1 {
		r.valueColumn = -1
		return
	}
	r.idColumn = source.FindColumn(targetColumnNames...)
	if r.idColumn < 0 {
		r.idColumn = source.FindColumn("gene", "geneid")
	}
	if r.idColumn < 0 {
		r.idColumn = r.findOtherColumn(max(r.valueColumn, source.FirstColumn))
	}
	if r.valueColumn < 0 {
		r.valueColumn = r.findOtherColumn(r.idColumn)
	}
}

func (r *listReader) detectDifferentialColumns() error {
	source := r.source
	// The row names of a table of results are its genes, even if they are numbers.
	if source.ColumnCount > 2 && source.HasHeader() && source.Columns[0].Name == "" && source.FindGeneColumn() < 0 {
		r.idColumn = 0
	}
	if r.valueColumn >= 0 {
		return nil
	}
	r.list.HasUnadjustedPValues = source.FindColumn(pValueColumnNames...) >= 0
	for _, row := range source.Sample {
		if len(row.Fields) > 2 && findName(row.Fields[1:], valueColumnNames[r.Kind]) >= 0 {
			return fmt.Errorf("line %d: looks like the header; remove the lines above it", row.Line)
		}
	}
	return nil
}

// detectGroupColumns finds the column of sub-pathways, phenotypes, clusters or families.
func (r *listReader) detectGroupColumns() error {
	source := r.source
	if r.valueColumn == r.idColumn && source.ColumnCount > 1 {
		r.idColumn = r.findOtherColumn(r.valueColumn)
	}
	if r.valueColumn >= 0 && r.valueColumn != r.idColumn {
		return nil
	}
	candidates := source.FindCategoryColumns(r.idColumn)
	switch {
	case len(candidates) == 1:
		r.valueColumn = candidates[0]
	case !r.isGrouping():
		r.valueColumn = r.idColumn + 1
	case source.ColumnCount-source.FirstColumn == 2:
		r.valueColumn = r.findOtherColumn(r.idColumn)
	case source.ColumnCount < 2:
		return fmt.Errorf("has one column; give columns named gene and %s", valueColumnNames[r.Kind][0])
	default:
		return fmt.Errorf("cannot tell which of the columns %.400s holds the %s; name it %q in a header",
			FormatColumns(source.GetColumns()), r.Kind, valueColumnNames[r.Kind][0])
	}
	return nil
}

func (r *listReader) addRow(row tablefile.Row) error {
	entry := ListRow{Line: row.Line, ID: row.Field(r.idColumn), Value: GetValue(row, r.valueColumn)}
	if entry.ID == "" && r.Kind == "id-map" {
		return nil // An exported map also lists the new IDs that have no old one.
	}
	if entry.ID == "" {
		return fmt.Errorf("column %d has no ID; fill it in, or remove the line", r.idColumn+1)
	}
	if strings.HasPrefix(entry.Value, "#") && strings.ContainsAny(entry.Value, "!?") {
		return errors.New(entry.Value + " is a spreadsheet's error value; correct the cell, or clear it")
	}
	if r.Kind == "differential" {
		var isNumber bool
		entry.AdjustedP, isNumber = r.source.ParseNumber(entry.Value)
		if !isNumber || entry.AdjustedP < 0 || entry.AdjustedP > 1 {
			return fmt.Errorf("%s is %q; give a number from 0 to 1, or NA", r.list.ValueColumn.Name, entry.Value)
		}
	}
	r.appendEntry(entry)
	return nil
}

func (r *listReader) addOrthogroupRow(row tablefile.Row) error {
	r.list.ValueColumn = r.source.GetColumn(0)
	group, geneIDs := ParseOrthogroup(row)
	for _, geneID := range geneIDs {
		r.appendEntry(ListRow{Line: row.Line, ID: geneID, Value: group})
	}
	return nil
}

func (r *listReader) appendEntry(entry ListRow) {
	if r.Filter != nil && !r.Filter(entry.ID, entry.Value) {
		return
	}
	// The copies release the other fields of the row.
	entry.ID = strings.Clone(entry.ID)
	entry.Value = strings.Clone(entry.Value)
	r.list.Rows = append(r.list.Rows, entry)
}
