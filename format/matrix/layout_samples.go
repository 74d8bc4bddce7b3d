package matrix

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/corank/corank/format/matrix/internal/evidence"
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/format/tablefile"
	"github.com/corank/corank/internal/option"
)

var detectionPattern = regexp.MustCompile(`(?i)` + detectionName)

// detectSamples takes the numeric columns as samples, subject to screenSamples.
func (d *layoutDetector) detectSamples() error {
	table := d.table
	d.isVerbatim = table.HasChecksums() && d.idColumn == 0 && table.Columns[0].Name == "gene"
	var textNames, indexNames []string
	for index, column := range table.Columns {
		switch {
		case index == d.idColumn || index == d.sampleNameColumn:
		case slices.Contains(d.SkipColumns, column.Name):
			if len(d.lengthColumns) == 0 && column.Type.IsNumeric() && evidence.IsLengthName(column.Name) {
				d.lengthColumns = []int{index}
			}
		case column.Name == "" && column.Type == tablefile.EmptyType:
			d.emptyColumns = append(d.emptyColumns, index)
		case slices.Contains(d.KeepColumns, column.Name) || d.isVerbatim && column.Type.IsNumeric():
			if table.IsColumnar() && (column.Type == tablefile.TextType || column.Type == tablefile.NestedType) {
				return fmt.Errorf("column %d (%q) is not stored as numbers; convert it", index+1, column.Name)
			}
			d.addSample(index, column.Name)
		case column.IsKey || column.IsRowIndex && (index < d.idColumn && !table.IsColumnar() || isGeneratedName(column.Name)):
			indexNames = append(indexNames, column.Name)
		case d.isAnnotation(index):
			textNames = append(textNames, column.Name)
		case column.Name == "":
			return fmt.Errorf("column %d has numbers but no name; name the column, or clear it", index+1)
		default:
			d.addSample(index, column.Name)
		}
	}
	if len(indexNames) > 0 {
		d.Infof("%s: excluded the row labels in %s", table.Name, formatNames(indexNames))
	}
	if len(textNames) > 0 && len(d.sampleColumns) > 0 {
		d.Infof("%s: took %s as annotation, not as samples", table.Name, formatNames(textNames))
	}
	if len(textNames) > 0 && len(d.sampleColumns) == 0 && table.IsColumnar() {
		return fmt.Errorf("has no sample columns: %s are not stored as numbers; convert the samples to a numeric type",
			formatNames(textNames))
	}
	d.needsEvidence = !d.isVerbatim && d.sampleNameColumn == noColumn
	if d.isVerbatim {
		return nil
	}
	if d.isTransposed {
		return newSuspectError("genes", d.findTraitColumns(), d.sampleNames, d.SkipColumns)
	}
	if err := d.selectUnit(); err != nil {
		return err
	}
	if d.sampleNameColumn != noColumn {
		if len(d.sampleColumns) > 1 {
			return option.Errorf(
				"is a long table with several numeric columns (%s); exclude all but the values with {SkipColumns}",
				formatNames(d.sampleNames),
			)
		}
		return nil
	}
	d.mayExclude = evidence.MayExclude(d.sampleNames, d.KeepColumns, d.parseHead(), d.reader.threads)
	return nil
}

// findTraitColumns returns the columns of a transposed table whose names are words, if nearly all others
// are accessions. Values cannot distinguish a trait, such as age, from a gene.
func (d *layoutDetector) findTraitColumns() (findings []evidence.Finding) {
	const minGenesPerTrait = 10
	if !matchesMost(accessionPattern, d.sampleNames) {
		return nil
	}
	isWord := func(k int) bool { return !digitsPattern.MatchString(d.sampleNames[k]) }
	// Only the ends are searched, since genes without an accession may be anywhere.
	start := 0
	for start < len(d.sampleNames) && isWord(start) {
		start++
	}
	end := len(d.sampleNames)
	for end > start && isWord(end-1) {
		end--
	}
	for k, name := range d.sampleNames {
		if (k < start || k >= end) && !slices.Contains(d.KeepColumns, name) {
			findings = append(
				findings,
				evidence.Finding{Column: k, Reason: fmt.Sprintf("is not named like the gene %q", d.sampleNames[start])},
			)
		}
	}
	if minGenesPerTrait*len(findings) > end-start {
		return nil
	}
	return findings
}

// isGeneratedName reports whether a data frame library generated name for its row labels. X and V1 may also name samples.
func isGeneratedName(name string) bool {
	return !strings.HasPrefix(name, "X") && !strings.HasPrefix(name, "V") && !strings.HasPrefix(name, "column")
}

// isAnnotation reports whether the column at index holds something other than plain numbers that may be expression.
func (d *layoutDetector) isAnnotation(index int) bool {
	const minAnnotationWords = 5
	column := d.table.Columns[index]
	switch {
	case column.Type == tablefile.TextType || column.Type == tablefile.NestedType:
		return true
	case d.isTransposed:
		return false
	case detectionPattern.MatchString(column.Name):
		return true
	case column.TextCount >= minAnnotationWords && 20*column.TextCount >= len(d.table.Head):
		// A sample repeats a few placeholders, whereas an annotation has many different words.
		words := slices.DeleteFunc(d.listHeadFields(index), func(field string) bool {
			_, isValue := d.table.ParseNumber(field)
			return isValue
		})
		return countDistinct(words) >= minAnnotationWords || evidence.MayNameAnnotation(column.Name) ||
			tablefile.IsGeneColumnName(column.Name)
	case column.Type == tablefile.EmptyType || column.TextCount > 0:
		return evidence.MayNameAnnotation(column.Name) || tablefile.IsGeneColumnName(column.Name)
	}
	return false
}

// parseHead returns the values of the samples in the head, with NaN for a field that is not a number of a gene.
func (d *layoutDetector) parseHead() [][]float64 {
	rows := make([][]float64, len(d.table.Head))
	for i, row := range d.table.Head {
		rows[i] = make([]float64, len(d.sampleColumns))
		for k, column := range d.sampleColumns {
			value, ok := d.table.ParseNumber(row.Field(column))
			if !ok || isExcludedID(row.Field(d.idColumn)) && d.idColumn != noColumn {
				value = math.NaN()
			}
			rows[i][k] = value
		}
	}
	return rows
}

// unitNames lists the units that a column name can state, in order of preference.
var unitNames = []struct{ unit, pattern string }{
	{matrixspec.UnitCounts, `((raw|read|expected)[-_. ]?)?counts?|reads|raw`},
	{"tpm", `tpm`},
	{"fpkm", `[fr]pkm`},
	{"cpm", `cpm|rpm`},
	{normalizedUnit, `norm(ali[sz]ed)?([-_. ]?(read[-_. ]?)?counts?)?|scaled_estimate`},
}

// unitPatterns[i] matches a name that ends or starts with unitNames[i]. One of its submatches is the rest of the name.
var unitPatterns = func() (patterns []*regexp.Regexp) {
	for _, name := range unitNames {
		patterns = append(
			patterns,
			regexp.MustCompile(`(?i)^(?:(?:(?P<stem>.+?)[-_.: (]+)??(?:`+name.pattern+`)\)?|(?:`+name.pattern+`)[-_.: ]+(?P<stem>.+))$`),
		)
	}
	return patterns
}()

// splitUnit returns the unit that a column name states, or "", and the rest of the name.
func splitUnit(name string) (unit, stem string) {
	// The longer patterns come last, so that norm_count is not a count.
	for i, pattern := range slices.Backward(unitPatterns) {
		match := pattern.FindStringSubmatch(name)
		for group, text := range match {
			if pattern.SubexpNames()[group] == "stem" {
				stem += text
			}
		}
		if match != nil {
			return unitNames[i].unit, stem
		}
	}
	return "", name
}

// parseUnit returns the unit that label consists of, or "".
func parseUnit(label string) string {
	if unit, stem := splitUnit(label); stem == "" {
		return unit
	}
	return ""
}

// selectUnit retains one unit if the column names give the same samples in several, and records the unit if they all state one.
func (d *layoutDetector) selectUnit() error {
	const maxUnlabelledCount = 64 // After this many names without a unit, the rest are not searched.
	units := make([]string, len(d.sampleNames))
	stemsByUnit := map[string][]string{}
	for k, name := range d.sampleNames {
		stem := name
		if d.unitLabels != nil {
			units[k] = parseUnit(d.unitLabels[d.sampleColumns[k]])
		} else {
			units[k], stem = splitUnit(name)
		}
		stemsByUnit[units[k]] = append(stemsByUnit[units[k]], stem)
		if len(stemsByUnit) == 1 && len(stemsByUnit[""]) > maxUnlabelledCount {
			break
		}
	}
	var available []string
	for _, name := range unitNames {
		stems := stemsByUnit[name.unit]
		slices.Sort(stems)
		if len(stems) > 0 && (len(available) == 0 || slices.Equal(stems, stemsByUnit[available[0]])) {
			available = append(available, name.unit)
		}
	}
	isUniform := len(available) == 1 && len(stemsByUnit) == 1
	if len(available) < 2 && !isUniform {
		return nil
	}
	selected := available[0]
	if d.Column != "" {
		selected = d.Column
	}
	if !slices.Contains(available, selected) {
		return option.Errorf("has no %s columns; {Column} is one of %s", selected, strings.Join(available, ", "))
	}
	// A name that ends in "count" does not show that the counts are raw, unless the table also has another unit.
	if selected != matrixspec.UnitCounts || !isUniform || d.Column != "" {
		d.unit = selected
	}
	excluded := d.retainSamples(func(k int) bool {
		isOtherUnit := units[k] != selected && (slices.Contains(available, units[k]) || d.unitLabels != nil)
		return !isOtherUnit || slices.Contains(d.KeepColumns, d.sampleNames[k]) && d.unitLabels == nil
	})
	if len(excluded) > 0 {
		d.Infof("%s: reading %s, and excluded the same samples in other units (%s); {Column} is one of %s",
			d.table.Name, selected, formatNames(excluded), strings.Join(available, ", "))
	}
	return nil
}
