package matrix

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/format/tablefile"
	"github.com/corank/corank/internal/option"
)

// noColumn is the index of a column that a table lacks.
const noColumn = -1

// layout assigns roles to the columns of a table, by 0-based index.
type layout struct {
	// idColumn is noColumn if the rows have no names, and are numbered.
	idColumn int
	// sampleColumns is ascending, and sampleNames is parallel to it.
	sampleColumns []int
	sampleNames   []string
	// lengthColumns hold gene lengths. The first positive value of a row applies.
	lengthColumns []int
	// emptyColumns have neither a name nor, in the head, a value.
	emptyColumns []int
	// sampleNameColumn holds the sample names of a long table. It is noColumn in a wide table.
	sampleNameColumn int
	unit             string

	isTransposed, isOrientationKnown bool
	// isVerbatim is set for a table that corank wrote, in which every row is a gene and every number column a sample.
	isVerbatim bool
	// needsEvidence is set if the samples must pass screenSamples, and mayExclude if that may exclude some.
	needsEvidence, mayExclude bool
	// isSampleColumnAmbiguous is set if no name shows which column of a long table has the genes.
	isSampleColumnAmbiguous bool
	// hasQuartiles is set if the sample columns require parseQuartiles.
	hasQuartiles bool
	// skippedRowCount is the number of metadata rows between the header and the genes.
	skippedRowCount int
	// declaredRowCount is the number of rows that the file declares, or -1.
	declaredRowCount int
}

func (l *layout) addSample(column int, name string) {
	l.sampleColumns = append(l.sampleColumns, column)
	l.sampleNames = append(l.sampleNames, name)
}

// retainSamples removes each sample k for which isRetained(k) is false, and returns their names.
func (l *layout) retainSamples(isRetained func(k int) bool) (removedNames []string) {
	var retained layout
	for k, name := range l.sampleNames {
		if isRetained(k) {
			retained.addSample(l.sampleColumns[k], name)
		} else {
			removedNames = append(removedNames, name)
		}
	}
	l.sampleColumns = retained.sampleColumns
	l.sampleNames = retained.sampleNames
	return removedNames
}

// layoutDetector determines the layout of a table from its head. It has its own copy of the options.
type layoutDetector struct {
	Options
	layout
	reader *Reader
	table  *tablefile.Reader
	// unitLabels holds the second header row if that names the quantity in each column, and is otherwise nil.
	unitLabels []string
	// hasQuantities is set if Options.Column selected among the quantities of a program.
	hasQuantities bool
}

// detectLayout returns the layout of table. It may add to the header and the final checks of r.
func (o opener) detectLayout(r *Reader, table *tablefile.Reader) (layout, error) {
	d := &layoutDetector{Options: o.Options, reader: r, table: table}
	d.sampleNameColumn = noColumn
	d.declaredRowCount = -1
	switch {
	case len(table.Head) == 0 && !table.HasHeader():
		return layout{}, errors.New("is empty")
	case len(table.Columns) > 2*matrixspec.MaxSamples:
		return layout{}, fmt.Errorf("has %d columns; the limit is %d samples", len(table.Columns), matrixspec.MaxSamples)
	}
	if err := d.assignRoles(); err != nil {
		return layout{}, err
	}
	for _, name := range slices.Concat(o.SkipColumns, o.KeepColumns) {
		isSampleRow := d.isTransposed && slices.Contains(d.listHeadFields(d.idColumn), name)
		if table.HasHeader() && !slices.Contains(table.ColumnNames(), name) && !isSampleRow {
			o.Warnf("%s: has no column %q to skip or keep", table.Name, name)
		}
	}
	switch {
	case d.Column == "" || d.Column == d.unit || d.hasQuantities:
	case d.Column == matrixspec.UnitCounts && d.unit == "":
		d.unit = matrixspec.UnitCounts // HTSeq and GCT files do not declare their unit.
	default:
		return layout{}, errSingleValue
	}
	return d.layout, nil
}

func (d *layoutDetector) assignRoles() (err error) {
	if err := d.applyGEO(); err != nil {
		return err
	}
	var hasSamples bool
	program := detectProgram(d.table)
	switch {
	case isGCT(d.table):
		hasSamples = true
		err = d.applyGCT()
	case program != nil:
		hasSamples, err = d.applyProgram(program)
	case d.applyAtlas():
		hasSamples = true
	default:
		err = d.resolveHeader()
	}
	switch {
	case err != nil:
	case d.IDColumn != "":
		d.idColumn, err = d.table.ResolveColumn(d.IDColumn)
		d.retainSamples(func(k int) bool { return d.sampleColumns[k] != d.idColumn })
	case !hasSamples && program == nil && d.table.HasHeader() && !d.isOrientationKnown:
		d.idColumn, err = d.detectIDColumn()
	}
	if err != nil || hasSamples {
		return err
	}
	if err := d.detectLongTable(); err != nil {
		return err
	}
	if err := d.detectOrientation(); err != nil {
		return err
	}
	return d.detectSamples()
}

// cornerPattern matches the name above the IDs when that describes the header row or the IDs in general.
var cornerPattern = regexp.MustCompile(`(?i)^(|time|hours?|days?|samples?([-_. ]?(id|name))?|.*[-_. /](id|name|symbol))$`)

// resolveHeader decides which rows name the samples. Unlike other tables, a matrix
// has a header unless the first row has numbers in the sample columns.
func (d *layoutDetector) resolveHeader() error {
	table := d.table
	if table.IsColumnar() {
		return nil
	}
	if table.HasHeader() && table.IsHeaderCertain && d.Header != "no" {
		d.mergeSecondHeader()
		return nil
	}
	table.SetHeader(false)
	first := table.Head[0]
	var numberCount, wordCount int
	for index := 1; index < len(first.Fields); index++ {
		value, isValue := table.ParseNumber(first.Fields[index])
		if isValue && !math.IsNaN(value) {
			numberCount++
		} else if !isValue {
			wordCount++
		}
	}
	hasHeader := numberCount == 0 && (wordCount > 0 || len(table.Head) == 1) || cornerPattern.MatchString(first.Field(0))
	switch {
	case d.Header == "yes" || d.Header == "" && hasHeader:
		table.SetHeader(true)
		d.mergeSecondHeader()
	case d.Header == "no" || numberCount == 1:
		d.generateNames()
	default:
		return option.Errorf(
			"line %d has numbers where the sample names should be; set {Header yes} if they are names, or {Header no}",
			first.Line,
		)
	}
	return nil
}

// generateNames names the columns of a table without a header, the numeric ones after the file.
func (d *layoutDetector) generateNames() {
	columns := d.table.Columns
	var numeric []int
	for index := 1; index < len(columns); index++ {
		if columns[index].Type == tablefile.TextType {
			columns[index].Name = fmt.Sprint("column ", index+1)
		} else if columns[index].Type.IsNumeric() {
			numeric = append(numeric, index)
		}
	}
	for k, index := range numeric {
		columns[index].Name = deriveSampleName(d.reader.Path)
		if len(numeric) > 1 {
			columns[index].Name += fmt.Sprint("_", k+1)
		}
	}
	d.reader.hasLocalNames = true
	if d.Header == "" {
		d.Infof("%s: has no header, so its sample is named after the file", d.table.Name)
	}
}

// mergeSecondHeader removes a second header row, and takes the names from the row or rows that distinguish the samples.
func (d *layoutDetector) mergeSecondHeader() {
	table := d.table
	if len(table.Head) < 2 {
		return
	}
	second := table.Head[0]
	isNumbered := hasReplicateNumbers(table.ColumnNames(), second)
	var valueColumns []int
	for index := 1; index < len(second.Fields); index++ {
		isNumber := func(row tablefile.Row) bool {
			value, ok := table.ParseNumber(row.Field(index))
			return ok && !math.IsNaN(value)
		}
		if isNumbered {
			valueColumns = append(valueColumns, index)
			continue
		}
		if isNumber(second) {
			return
		}
		if slices.ContainsFunc(table.Head[1:], isNumber) {
			if _, isMissing := table.ParseNumber(second.Fields[index]); isMissing || !namePattern.MatchString(second.Fields[index]) {
				return
			}
			valueColumns = append(valueColumns, index)
		}
	}
	corner := second.Field(0)
	if len(valueColumns) == 0 || len(valueColumns) == 1 && corner != "" && !tablefile.IsGeneColumnName(corner) {
		return
	}

	upper := tablefile.Row{Fields: table.ColumnNames()}
	table.DiscardRows(1, true)
	var upperNames, lowerNames []string
	for _, index := range valueColumns {
		name := upper.Field(index)
		if name == "" && len(upperNames) > 0 {
			name = upperNames[len(upperNames)-1] // A merged cell is stored in its first column.
		}
		upperNames = append(upperNames, name)
		lowerNames = append(lowerNames, second.Fields[index])
	}
	isUpperUnique := len(findDuplicates(upperNames)) == 0 && upperNames[0] != ""
	isLowerUnique := len(findDuplicates(lowerNames)) == 0
	isLowerUnit := slices.ContainsFunc(lowerNames, func(label string) bool { return parseUnit(label) != "" })
	if isLowerUnit {
		d.unitLabels = table.ColumnNames()
	}
	for k, index := range valueColumns {
		if index >= len(table.Columns) {
			break
		}
		if isUpperUnique || isLowerUnit {
			table.Columns[index].Name = upperNames[k]
		} else if !isLowerUnique {
			table.Columns[index].Name = upperNames[k] + "_" + lowerNames[k]
		}
	}
	// pandas writes the name of the index in a row of its own.
	fields := tablefile.TrimEmptyFields(table.Head[0].Fields)
	if len(fields) == 1 && (corner != "" || tablefile.IsGeneColumnName(fields[0])) {
		d.skippedRowCount = 1
	}
	d.Infof("%s: line %d is a second header row (%s), not a gene", table.Name, second.Line, formatNames(lowerNames))
}

// hasReplicateNumbers reports whether row numbers the columns of each of several repeated names from 1.
// An empty element of names continues the previous name.
func hasReplicateNumbers(names []string, row tablefile.Row) bool {
	counts := map[string]int{}
	var group string
	for index := 1; index < len(names); index++ {
		group = cmp.Or(names[index], group)
		counts[group]++
		if row.Field(index) != strconv.Itoa(counts[group]) {
			return false
		}
	}
	return len(counts) > 1 && 2*len(counts) < len(names)
}

// namePattern matches a field that can be a name, as a placeholder such as "ND" or "-Inf" cannot.
var namePattern = regexp.MustCompile(`^[^#<>]*(\pL.*\d|\d.*\pL|\pL{4}|\pL.*[_ ]|^[A-Z]$|^(WT|KO|TPM|CPM)$)`)
