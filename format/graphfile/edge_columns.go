package graphfile

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/corank/corank/internal/format/tablefile"
	"github.com/corank/corank/internal/option"
)

// These patterns match names that tablefile.NormalizeName has normalised.
var (
	endpointNamePattern = regexp.MustCompile(`^((source|target|from|to|regulator|regulatory|tf)(node|gene|id)?|(node|var)[ab12])$`)
	// endpointMarkerPattern finds the marker that distinguishes gene1symbol from gene2symbol, or gene_a from gene_b.
	endpointMarkerPattern = regexp.MustCompile(`[12]|[ab]$`)
	higherIsBetterPattern = regexp.MustCompile(`weight|score|importance|cor|log`)
)

var lowerIsBetterPattern = regexp.MustCompile(
	`(?i)^(hrr|mr|(.*[ _.-])?rank|dist(ance)?|(adj[ _.-]?)?[pq]|(adj[ _.-]?)?[epq][ _.-]?val(ue)?|p[ _.-]?adj|fdr)$`)

func isEndpointName(name string) bool {
	name = tablefile.NormalizeName(name)
	if endpointNamePattern.MatchString(name) {
		return true
	}
	unmarked := endpointMarkerPattern.ReplaceAllString(name, "")
	return unmarked != name && tablefile.IsGeneColumnName(unmarked)
}

// collectValues returns the set of values in column of rows.
func collectValues(rows []tablefile.Row, column int) map[string]bool {
	values := map[string]bool{}
	for _, row := range rows {
		if value := row.Field(column); value != "" {
			values[value] = true
		}
	}
	return values
}

// sharesValues reports whether column of rows has any of values.
func sharesValues(rows []tablefile.Row, column int, values map[string]bool) bool {
	return slices.ContainsFunc(rows, func(row tablefile.Row) bool { return values[row.Field(column)] })
}

var serialNumberPattern = regexp.MustCompile(`\d\d`)

// hasEndpointHeader reports whether rows[0], which tablefile took for data, names
// the two endpoints: neither field occurs as a gene, and either the names are
// conventional or they alone lack a serial number.
func hasEndpointHeader(rows []tablefile.Row) bool {
	names := rows[0].Fields
	body := rows[1:]
	if len(names) < 2 || len(body) == 0 {
		return false
	}
	pair := map[string]bool{names[0]: true, names[1]: true}
	if sharesValues(body, 0, pair) || sharesValues(body, 1, pair) {
		return false
	}
	// ID1 and ID2 are human genes.
	if isEndpointName(names[0]) && isEndpointName(names[1]) && names[0] != "ID1" {
		return true
	}
	if _, hasNumericID := tablefile.ParseNumber(body[0].Field(0)); !hasNumericID && hasGeneratedNames(names, body) {
		return true
	}
	if hasScoreField(names) {
		return false
	}
	hasNoSerialNumber := func(row tablefile.Row) bool {
		return !serialNumberPattern.MatchString(row.Field(0)) || !serialNumberPattern.MatchString(row.Field(1))
	}
	return len(body) > 1 && !serialNumberPattern.MatchString(names[0]+" "+names[1]) && !slices.ContainsFunc(body, hasNoSerialNumber)
}

// hasGeneratedNames reports whether names has the column names that a data frame library generates.
// They are one stem with the first two numbers, as in V1, V2 or level_0, level_1, and no gene of body has that stem.
func hasGeneratedNames(names []string, body []tablefile.Row) bool {
	stem := strings.TrimRight(names[0], "01")
	numbers := strings.TrimPrefix(names[0], stem) + strings.TrimPrefix(names[1], stem)
	hasStem := func(row tablefile.Row) bool { return strings.TrimRight(row.Field(0), "0123456789") == stem }
	return generatedStemPattern.MatchString(stem) && (numbers == "01" || numbers == "12") && !slices.ContainsFunc(body, hasStem)
}

var generatedStemPattern = regexp.MustCompile(`^(|V|X|level_|column_?|Gen)$`)

// isSerialNumber reports whether the first column of table numbers the edges: it ascends, and two columns of text follow.
func isSerialNumber(table *tablefile.Reader) bool {
	columns := table.Columns
	if len(columns) < 3 || columns[0].Type != tablefile.IntegerType ||
		columns[1].Type != tablefile.TextType || columns[2].Type != tablefile.TextType {
		return false
	}
	first, _ := strconv.Atoi(table.Head[0].Field(0))
	for i, row := range table.Head {
		if row.Field(0) != strconv.Itoa(first+i) {
			return false
		}
	}
	return first <= 1
}

// detectEndpointColumns selects the first two columns with conventional names.
// Otherwise the source is the first column that can hold IDs, and the target is
// the first one that shares IDs with it, or else the next.
func (r *edgeReader) detectEndpointColumns() error {
	table := r.table
	isInferred := table.HasHeader() && !table.IsHeaderCertain
	if !table.HasHeader() && hasEndpointHeader(table.Head) {
		table.SetHeader(true)
		isInferred = true
	}
	if len(table.Head) > 0 && isSerialNumber(table) {
		table.Columns[0].IsRowIndex = true
	}
	var candidates, named []int
	for index, column := range table.Columns {
		if column.IsRowIndex || column.Type == tablefile.FloatType && !isEndpointName(column.Name) ||
			column.Type == tablefile.EmptyType && column.Name == "" {
			continue
		}
		candidates = append(candidates, index)
		if isEndpointName(column.Name) {
			named = append(named, index)
		}
	}
	if len(named) >= 2 {
		r.sourceColumn = named[0]
		r.targetColumn = named[1]
		return nil
	}
	if table.FindColumn("shared name") >= 0 && table.FindColumn("interaction") >= 0 {
		return errors.New("is Cytoscape's edge table, which has no columns of genes; export the network as SIF instead")
	}
	if len(candidates) < 2 {
		return errors.New("does not have two columns of gene IDs; give an edge list, a SIF file or a square adjacency matrix")
	}
	if isInferred {
		r.file.InferredHeader = table.ColumnNames()
	}
	r.sourceColumn = candidates[0]
	r.targetColumn = candidates[1]
	if table.Columns[r.sourceColumn].Type != tablefile.TextType {
		return nil // Numeric IDs and integer scores can share values by chance.
	}
	sourceIDs := collectValues(table.Head, r.sourceColumn)
	for _, column := range candidates[1:] {
		if sharesValues(table.Head, column, sourceIDs) {
			r.targetColumn = column
			break
		}
	}
	return nil
}

// detectNumberColumns selects the columns of the score and the value.
func (r *edgeReader) detectNumberColumns(columns Columns) (err error) {
	r.scoreColumn, err = r.resolveNumberColumn(columns.Score, "score", "weight")
	if err != nil {
		return err
	}
	r.valueColumn, err = r.resolveNumberColumn(columns.Value, "value")
	if err != nil {
		return err
	}
	if r.scoreColumn < 0 {
		r.scoreColumn = r.valueColumn
	}
	if r.scoreColumn < 0 {
		candidates := r.findNumericColumns()
		if len(candidates) == 0 {
			return nil
		}
		if len(candidates) > 1 {
			return option.Errorf("has %d numeric columns beside the genes; choose the score with {Score}, among %.400q",
				len(candidates), r.formatSelectors(candidates))
		}
		r.scoreColumn = candidates[0]
	}
	name := r.getColumnName(r.scoreColumn)
	r.file.ScoreName = name
	r.file.HasValueColumn = r.valueColumn >= 0 && r.valueColumn != r.scoreColumn
	// In corank's own edge tables, the score is a rank if the directed ranks are filled.
	isOwnRank := name == "score" && len(collectValues(r.table.Head, r.table.FindColumn("rank_ab"))) > 0
	r.file.SuggestsLowerIsBetter = isOwnRank || lowerIsBetterPattern.MatchString(name)
	r.checksScoreScale = !higherIsBetterPattern.MatchString(tablefile.NormalizeName(name))
	return nil
}

// resolveNumberColumn returns the column of selector. If that is empty, it
// returns the column with the earliest of defaultNames, or -1.
func (r *edgeReader) resolveNumberColumn(selector string, defaultNames ...string) (int, error) {
	if selector == "" {
		return r.table.FindColumn(defaultNames...), nil
	}
	column, err := r.table.ResolveColumn(selector)
	if err == nil && (column == r.sourceColumn || column == r.targetColumn) {
		err = errors.New("column " + selector + " holds gene IDs, not numbers")
	}
	return column, err
}

// findNumericColumns returns the columns that could be the score.
func (r *edgeReader) findNumericColumns() (candidates []int) {
	for index, column := range r.table.Columns {
		if column.Type.IsNumeric() && !column.IsRowIndex && index != r.sourceColumn && index != r.targetColumn {
			candidates = append(candidates, index)
		}
	}
	return candidates
}

// formatSelectors returns the name of each of columns, or its number if it has none.
func (r *edgeReader) formatSelectors(columns []int) []string {
	selectors := make([]string, len(columns))
	for i, column := range columns {
		selectors[i] = r.table.Columns[column].Name
		if selectors[i] == "" {
			selectors[i] = strconv.Itoa(column + 1)
		}
	}
	return selectors
}
