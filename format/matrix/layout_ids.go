package matrix

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/corank/corank/internal/format/tablefile"
	"github.com/corank/corank/internal/option"
)

// listHeadFields returns the fields of the head in the given column.
func (d *layoutDetector) listHeadFields(column int) []string {
	fields := make([]string, len(d.table.Head))
	for i, row := range d.table.Head {
		fields[i] = row.Field(column)
	}
	return fields
}

func countDistinct(texts []string) int {
	return len(slices.Compact(slices.Sorted(slices.Values(texts))))
}

// isRowNumber reports whether the head has a permutation of consecutive integers from 0 or 1 in the given column.
func (d *layoutDetector) isRowNumber(column int) bool {
	var numbers []int
	for _, field := range d.listHeadFields(column) {
		number, err := strconv.Atoi(field)
		if err != nil {
			return false
		}
		numbers = append(numbers, number)
	}
	slices.Sort(numbers)
	for i, number := range numbers {
		if number != numbers[0]+i || numbers[0] > 1 {
			return false
		}
	}
	return len(numbers) > 0
}

// detectIDColumn returns the column of row names, or noColumn. It is the first
// column, unless that is empty, numbers the rows, or holds values.
func (d *layoutDetector) detectIDColumn() (int, error) {
	columns := d.table.Columns
	if len(d.table.Head) == 0 || len(columns) < 2 {
		return 0, nil
	}
	firstText := slices.IndexFunc(columns, func(column tablefile.Column) bool {
		return column.Type == tablefile.TextType && !slices.Contains(d.SkipColumns, column.Name)
	})
	named := d.table.FindGeneColumn()
	key := slices.IndexFunc(columns, func(column tablefile.Column) bool {
		return column.IsKey && (!column.IsRowIndex || firstText < 0 && named < 0)
	})
	first := 0
	for first+1 < len(columns) && columns[first].Name == "" && columns[first].Type == tablefile.EmptyType {
		first++
	}
	column := columns[first]
	isMostlyDistinct := func(index int) bool { return 10*countDistinct(d.listHeadFields(index)) >= 9*len(d.table.Head) }
	other := firstText
	if named >= 0 && (firstText < 0 || columns[named].Type == tablefile.TextType) {
		other = named
	}

	switch {
	case key >= 0:
		return key, nil
	case column.Type == tablefile.EmptyType:
		return 0, option.Errorf(
			"column %d (%q) has no gene IDs; fill it in, or name the column of IDs with {IDColumn}",
			first+1,
			column.Name,
		)
	case tablefile.IsGeneColumnName(column.Name):
		return first, nil
	case column.Type == tablefile.TextType || column.TextCount > 0 && isMostlyDistinct(first):
		other = named
		if named < 0 && maxCategoryFraction*float64(len(d.table.Head)) >= float64(countDistinct(d.listHeadFields(first))) {
			other = d.findAccessionColumn() // The first column holds chromosomes, biotypes or samples.
		}
		if other < 0 || column.Name == "" || isMostlyDistinct(first) || !isMostlyDistinct(other) {
			return first, nil
		}
	case other >= 0 && d.isRowNumber(first):
	case column.IsRowIndex && other >= 0 && (column.Name != "" || !isSymbolName(columns[other].Name) && other == named):
	case column.IsRowIndex && other >= 0 && other == d.findAccessionColumn(): // The rows were filtered or sorted.
	case cornerPattern.MatchString(column.Name) || column.IsRowIndex:
		return first, nil
	case other >= 0 && (other == named && other > first+1 || d.table.IsColumnar()):
	case other >= 0:
		return 0, option.Errorf("column %d (%q) holds numbers, which may not be gene IDs; "+
			"name the column of IDs, as in {IDColumn %[3]q} or {IDColumn %[2]q}",
			first+1, column.Name, columns[other].Name)
	case column.Type == tablefile.IntegerType && isMostlyDistinct(first) && !slices.ContainsFunc(columns[first+1:], func(next tablefile.Column) bool {
		return removeDigits(next.Name) == removeDigits(column.Name)
	}):
		return first, nil
	default:
		return noColumn, nil
	}
	d.Infof("%s: the IDs are in column %d (%q)", d.table.Name, other+1, columns[other].Name)
	return other, nil
}

// maxCategoryFraction is the highest ratio of distinct values to rows in a column of categories.
const maxCategoryFraction = 0.1

// findAccessionColumn returns the first text column whose head has distinct words
// that mostly contain a serial number, as accessions do and symbols do not, or noColumn.
func (d *layoutDetector) findAccessionColumn() int {
	for index, column := range d.table.Columns {
		if column.Type != tablefile.TextType || isSymbolName(column.Name) || slices.Contains(d.SkipColumns, column.Name) {
			continue
		}
		fields := d.listHeadFields(index)
		if countDistinct(fields) == len(fields) && matchesMost(accessionPattern, fields) {
			return index
		}
	}
	return noColumn
}

func isSymbolName(name string) bool {
	name = tablefile.NormalizeName(name)
	return strings.Contains(name, "symbol") || strings.Contains(name, "name")
}

var (
	digitsPattern    = regexp.MustCompile(`\d+`)
	accessionPattern = regexp.MustCompile(`^\S*\d{4}\S*$`)
	// geneAccessionPattern matches the gene, transcript and probe accessions of the major databases.
	geneAccessionPattern = regexp.MustCompile(`^(ENS[A-Z]*[GTP]\d{11}|[NX][MRP]_\d{6}|AT[1-5CM]G\d{5}|Y[A-P][LR]\d{3}[WC]|FB(gn|tr)\d{7}|` +
		`WBGene\d{8}|LOC(_Os)?\d{2}|[A-Z][A-Za-z]+\.?\d{1,3}[gG]\d{5}|Zm\d{5}|ILMN_\d{6}|\w+_at$|TRINITY_|MSTRG\.)`)
	// sampleAccessionPattern matches the accessions of sample archives, cell barcodes, and names such as sample_7.
	sampleAccessionPattern = regexp.MustCompile(
		`^((GSM|[SED]R[RSX]|SAM[NED]A?)\d+|(TCGA|GTEX)[-.]|(.*[_:])?[ACGT]{12,}([-._]\d+)?$|(?i:sample)[ ._-]?\d+$)`,
	)
	numberedSamplePattern = regexp.MustCompile(`(?i)^s\d+$`)
)

func removeDigits(name string) string { return digitsPattern.ReplaceAllString(name, "") }

// matchesMost reports whether pattern matches most of the first 200 names.
func matchesMost(pattern *regexp.Regexp, names []string) bool {
	names = names[:min(len(names), 200)]
	matchCount := 0
	for _, name := range names {
		if pattern.MatchString(name) {
			matchCount++
		}
	}
	return 2*matchCount > len(names)
}

// looksLikeSymbols reports whether names are many and unrelated, as gene symbols are. Sample names share a few stems.
func looksLikeSymbols(names []string) bool {
	const minNameCount = 30
	names = names[:min(len(names), 200)]
	stems := make([]string, len(names))
	for i, name := range names {
		stems[i] = removeDigits(name)
	}
	return len(names) >= minNameCount && 4*countDistinct(stems) >= 3*len(names) && matchesMost(symbolPattern, names)
}

var symbolPattern = regexp.MustCompile(`^[A-Z][A-Za-z]{1,6}\d{1,3}[A-Za-z]?\d?$`)

// detectOrientation sets isTransposed if the names show that the genes are in
// columns, and returns an error if they only suggest it.
func (d *layoutDetector) detectOrientation() error {
	table := d.table
	if d.Genes != "" || d.isOrientationKnown || !table.HasHeader() || len(table.Head) == 0 {
		d.isTransposed = d.Genes == "columns"
		d.isOrientationKnown = true
		return nil
	}
	columnNames := table.ColumnNames()[d.idColumn+1:]
	var rowNames []string
	if d.idColumn != noColumn {
		rowNames = d.listHeadFields(d.idColumn)
	}
	hasGeneColumns := matchesMost(geneAccessionPattern, columnNames)
	hasSampleRows := matchesMost(sampleAccessionPattern, rowNames)
	switch {
	case matchesMost(geneAccessionPattern, rowNames) || rowNames != nil && matchesMost(sampleAccessionPattern, columnNames):
		d.isOrientationKnown = true
	case (hasGeneColumns || looksLikeSymbols(columnNames)) && (hasSampleRows || rowNames == nil):
		d.isTransposed = true
		d.isOrientationKnown = true
		d.Infof("%s: the genes are in columns (%s), so the table is transposed", table.Name, formatNames(columnNames))
	case rowNames == nil:
		return option.Errorf("has no column of gene IDs: column 1 (%q) holds numbers; set {Genes columns} if the header names the genes, "+
			"{IDColumn %[1]q} if those numbers are IDs, or {Genes rows} to number the rows", table.Columns[0].Name)
	case hasGeneColumns || hasSampleRows:
		return option.Errorf("has rows named like %q and columns named like %q, so it looks transposed; "+orientationAdvice,
			rowNames[0], columnNames[:min(1, len(columnNames))])
	}
	return nil
}

const orientationAdvice = "state where the genes are by importing it with {Genes columns} or {Genes rows}"

// checkShape rejects a complete table with the shape of a few hundred samples, in rows, by thousands of genes.
func checkShape(r *Reader) error {
	const maxRows, minColumns, minRatio = 1000, 1000, 4
	if r.Genes() >= maxRows || len(r.Samples) < max(minColumns, minRatio*r.Genes()) || matchesMost(numberedSamplePattern, r.Samples) {
		return nil
	}
	return option.Errorf(
		"has %d rows and %d columns (%s), so it looks transposed; "+orientationAdvice,
		r.Genes(),
		len(r.Samples),
		formatNames(r.Samples),
	)
}

// checkLongShape rejects a pivoted long table that has far more samples than genes, unless a column name decided it.
func checkLongShape(r *Reader, table *tablefile.Reader, long layout) error {
	const minRatio = 4
	if !long.isSampleColumnAmbiguous || len(r.Samples) < minRatio*r.MaxGeneCount {
		return nil
	}
	return option.Errorf("is a long table in which %[1]q has %[2]d values and %[3]q has %[4]d; "+
		"name the column of samples with {SampleColumn %[1]q} or {SampleColumn %[3]q}",
		table.Columns[long.idColumn].Name, r.MaxGeneCount, table.Columns[long.sampleNameColumn].Name, len(r.Samples))
}

// detectLongTable sets sampleNameColumn if the table has a row for each pair of gene and sample.
func (d *layoutDetector) detectLongTable() (err error) {
	table := d.table
	if d.SampleColumn != "" {
		d.sampleNameColumn, err = table.ResolveColumn(d.SampleColumn)
	} else if d.idColumn != noColumn && d.Genes == "" && !d.isOrientationKnown {
		d.sampleNameColumn = d.findSampleNameColumn()
	}
	if err != nil || d.sampleNameColumn == noColumn {
		return err
	}
	if d.sampleNameColumn == d.idColumn {
		d.idColumn = slices.IndexFunc(table.Columns, func(column tablefile.Column) bool {
			return column.Type == tablefile.TextType && column.Name != table.Columns[d.sampleNameColumn].Name
		})
	}
	if d.idColumn == noColumn {
		return option.Errorf("has no column of gene IDs beside its sample names; name one with {IDColumn}")
	}
	d.isOrientationKnown = true
	return nil
}

// findSampleNameColumn returns the column that, with the ID column, identifies each row of the head, or noColumn.
func (d *layoutDetector) findSampleNameColumn() int {
	table := d.table
	const maxLongColumns = 12
	if len(table.Columns) > maxLongColumns || len(table.Columns) < 3 || !table.HasHeader() {
		return noColumn
	}
	rowCount := len(table.Head)
	ids := d.listHeadFields(d.idColumn)
	named := table.FindColumn("sample", "sampleid", "samplename", "library", "run", "barcode", "variable")
	valueCount := 0
	for _, column := range table.Columns {
		if column.Type.IsNumeric() && !column.IsRowIndex && !slices.Contains(d.SkipColumns, column.Name) {
			valueCount++
		}
	}
	if named >= 0 && table.Columns[named].Type == tablefile.TextType && table.FindGeneColumn() >= 0 &&
		(named != d.idColumn || valueCount == 1) && countDistinct(d.listHeadFields(named)) < rowCount {
		return named
	}
	for index, column := range table.Columns {
		if index == d.idColumn || column.Type != tablefile.TextType || slices.Contains(d.SkipColumns, column.Name) || valueCount != 1 {
			continue
		}
		names := d.listHeadFields(index)
		pairs := make([]string, rowCount)
		for i := range pairs {
			pairs[i] = ids[i] + "\t" + names[i]
		}
		if countDistinct(pairs) == rowCount && 2*countDistinct(ids) <= rowCount && 2*countDistinct(names) <= rowCount {
			// In German, a Probe is a sample.
			idName := table.Columns[d.idColumn].Name
			d.isSampleColumnAmbiguous = !tablefile.IsGeneColumnName(idName) || strings.EqualFold(idName, "probe")
			return index
		}
		if 2*countDistinct(names) <= rowCount && (d.reader.ids.sampleColumnHint == "" || countDistinct(names) == 1) {
			d.reader.ids.sampleColumnHint = column.Name
		} else if countDistinct(ids) == 1 {
			d.reader.ids.sampleColumnHint = table.Columns[d.idColumn].Name
		}
	}
	return noColumn
}
