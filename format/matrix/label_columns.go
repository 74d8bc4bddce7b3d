package matrix

import (
	"regexp"
	"slices"
	"strings"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/internal/format/genefile"
	"github.com/corank/corank/internal/format/tablefile"
	"github.com/corank/corank/internal/numeric"
)

// The names of label columns, in lower case without punctuation, in order of preference.
var (
	symbolColumnNames = []string{
		"symbol", "genesymbol", "hgncsymbol", "mgisymbol", "genename", "externalgenename", "geneshortname", "genenames", "name",
	}
	synonymColumnNames     = []string{"synonyms", "synonym", "genesynonym", "aliases", "alias"}
	descriptionColumnNames = []string{"description", "genedescription", "genetitle", "product", "proteinnames", "annotation"}
)

// labelColumns holds the 0-based columns of the fields of an annotation.GeneLabel, or noColumn.
type labelColumns struct {
	symbol, synonyms, description int
	// count is the number of columns that are read.
	count int
}

// detectLabelColumns finds the text columns of table, other than those in l, that label its genes.
func (l *layout) detectLabelColumns(table *tablefile.Reader) labelColumns {
	findColumn := func(names []string) int {
		if l.idColumn == noColumn || l.isTransposed {
			return noColumn
		}
		bestColumn := noColumn
		bestPreference := len(names)
		for index, column := range table.Columns {
			_, isSample := slices.BinarySearch(l.sampleColumns, index)
			isNumeric := column.Type.IsNumeric() && column.TextCount == 0
			if isSample || index == l.idColumn || isNumeric || column.Type == tablefile.NestedType {
				continue
			}
			if preference := slices.Index(names[:bestPreference], tablefile.NormalizeName(column.Name)); preference >= 0 {
				bestColumn = index
				bestPreference = preference
			}
		}
		return bestColumn
	}
	columns := labelColumns{
		symbol:      findColumn(symbolColumnNames),
		synonyms:    findColumn(synonymColumnNames),
		description: findColumn(descriptionColumnNames),
	}
	// The Description of a GCT file holds symbols in GTEx, and a column called Name may hold descriptions.
	switch {
	case columns.symbol == noColumn && columns.description != noColumn && holdsWords(table, columns.description):
		columns.symbol = columns.description
		columns.description = noColumn
	case columns.symbol != noColumn && columns.description == noColumn && holdsPhrases(table, columns.symbol):
		columns.symbol, columns.description = noColumn, columns.symbol
	}
	return columns
}

// nameSeparatorPattern separates the symbols in one field, as GEO and MaxQuant write them.
var nameSeparatorPattern = regexp.MustCompile(`\s*(///|[;,|])\s*`)

// countPhrases counts the values of column in the head of table, and those of several words.
func countPhrases(table *tablefile.Reader, column int) (phraseCount, valueCount int) {
	for _, row := range table.Head {
		if field := row.Field(column); field != "" && !tablefile.IsMissing(field) {
			valueCount++
			phraseCount += numeric.BoolToInt(strings.Contains(nameSeparatorPattern.ReplaceAllString(field, ""), " "))
		}
	}
	return phraseCount, valueCount
}

func holdsWords(table *tablefile.Reader, column int) bool {
	phraseCount, valueCount := countPhrases(table, column)
	return 10*phraseCount < valueCount
}

func holdsPhrases(table *tablefile.Reader, column int) bool {
	phraseCount, valueCount := countPhrases(table, column)
	return 2*phraseCount > valueCount
}

// selectLabels appends the table's label columns to the selection. It requires the head of the table.
func (s *tableSource) selectLabels() {
	c := s.detectLabelColumns(s.table)
	columns := slices.DeleteFunc([]int{c.symbol, c.synonyms, c.description}, func(column int) bool { return column == noColumn })
	if len(columns) > 0 {
		c.count = len(columns)
		s.labelColumns = c
		s.selection.TextColumns = append(s.selection.TextColumns, columns...)
		s.reader.Labels = annotation.GeneLabels{}
	}
}

// addLabel records the label in row i of block for the gene id, unless the reader's labels have been disabled.
func (s *tableSource) addLabel(id string, block tablefile.Block, i int) {
	if s.labelColumns.count == 0 || s.reader.Labels == nil {
		return
	}
	if s.reader.ids.stripsVersions {
		id = stripVersion(id)
	}
	s.reader.Labels.Add(id, s.labelColumns.parseLabel(block.Texts[len(block.Texts)-s.labelColumns.count:], i))
}

// parseLabel returns the label in row i of texts, which has an element for each column of c.
func (c labelColumns) parseLabel(texts [][]string, i int) annotation.GeneLabel {
	takeField := func(column int) (field string) {
		if column != noColumn {
			field = texts[0][i]
			texts = texts[1:]
		}
		return field
	}
	normalizeList := func(field string) string {
		if !strings.ContainsAny(field, "/;,|") {
			return field
		}
		return nameSeparatorPattern.ReplaceAllString(field, genefile.LabelSeparator)
	}
	return annotation.GeneLabel{
		Symbol:      normalizeList(takeField(c.symbol)),
		Synonyms:    normalizeList(takeField(c.synonyms)),
		Description: takeField(c.description),
	}
}
