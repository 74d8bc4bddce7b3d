package genefile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/corank/corank/internal/format/tablefile"
)

// Labels holds texts about genes, such as their symbols and descriptions.
type Labels struct {
	// Name identifies the file in messages.
	Name string
	// ColumnNames are unique and not empty.
	ColumnNames []string
	// SymbolColumn and SynonymColumn index ColumnNames, or are -1.
	SymbolColumn, SynonymColumn int
	// Values maps a gene ID, as written in the file, to the distinct values of each column in ascending order.
	Values map[string][][]string
	// ExampleID is an ID of the file, whether or not it is a known gene.
	ExampleID string
}

// Conventional column names, in lower case without punctuation, in order of preference.
var (
	symbolColumnNames  = []string{"symbol", "genesymbol", "name", "genename", "alias", "label"}
	synonymColumnNames = []string{"synonyms", "synonym", "genesynonym", "aliases", "alias"}
)

// ReadLabels reads the file at path, and retains the rows whose ID isGene accepts.
//
// A GAF, GTF, GFF3 or NCBI gene_info file gives the columns symbol, synonyms and
// description, by whichever of its kinds of ID matches the most genes. Any other
// table gives all its columns but the IDs; without a header, the first two
// are called name and description. A table whose columns start with cluster and
// term describes clusters, which are the nodes of a meta-network.
func ReadLabels(ctx context.Context, path string, isGene func(id string) bool) (*Labels, error) {
	source, err := OpenTable(ctx, path, tablefile.Options{ColumnNames: []string{"description", "cluster"}}, isGene)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	if len(source.Sample) == 0 {
		return nil, fmt.Errorf("%s lists no genes", source.Name)
	}
	collector := &labelCollector{labels: &Labels{Name: source.Name}, isGene: isGene}
	addRow, err := collector.selectRowParser(source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source.Name, err)
	}
	if err := source.ForEachRow(ctx, addRow); err != nil {
		return nil, err
	}
	return collector.finishLabels(), nil
}

// labelCollector accumulates labels separately for each kind of ID that a format has.
type labelCollector struct {
	labels *Labels
	isGene func(id string) bool
	// valuesByKind has one map like Labels.Values for each kind of ID, in order of preference.
	valuesByKind []map[string][][]string
}

// selectRowParser sets the column names, and returns the function that adds a row of source.
func (c *labelCollector) selectRowParser(source *Table) (func(tablefile.Row) error, error) {
	var parse func(tablefile.Row) geneRecord
	switch first := source.Sample[0]; {
	case IsGAFRow(first):
		parse = parseGAFGene
	case isFeatureRow(first):
		parse = parseFeatureGene
	case isGeneInfo(source):
		parse = parseGeneInfoGene
	default:
		return c.selectTableColumns(source)
	}
	c.labels.ColumnNames = []string{"symbol", "synonyms", "description"}
	c.labels.SymbolColumn = 0
	c.labels.SynonymColumn = 1
	return func(row tablefile.Row) error {
		c.addRecord(parse(row))
		return nil
	}, nil
}

func (c *labelCollector) addRecord(record geneRecord) {
	for kind, ids := range record.idsByKind {
		for _, id := range ids {
			values := c.getValues(kind, id)
			if values == nil {
				continue
			}
			values[0] = appendLabel(values[0], record.symbol)
			for _, synonym := range record.synonyms {
				if synonym != record.symbol && synonym != id {
					values[1] = appendLabel(values[1], synonym)
				}
			}
			if record.description != id {
				values[2] = appendLabel(values[2], record.description)
			}
			break // The other names in a list may also be those of other genes.
		}
	}
}

func (c *labelCollector) selectTableColumns(source *Table) (func(tablefile.Row) error, error) {
	idColumn := source.DetectGeneColumn()
	if source.FindColumn("cluster") == 0 && source.FindColumn("term") == 1 {
		idColumn = 0
	}
	labels := c.labels
	var columns []int
	for column := source.FirstColumn; column < source.ColumnCount; column++ {
		name := source.GetColumn(column).Name
		isPadding := source.HasHeader() && name == "" && source.GetProfile(column).ValueCount == 0
		if column == idColumn || isPadding {
			continue
		}
		if !source.HasHeader() && len(columns) < 2 {
			name = []string{"name", "description"}[len(columns)]
		}
		if name == "" || slices.Contains(labels.ColumnNames, name) {
			name = fmt.Sprint("column", column+1)
		}
		columns = append(columns, column)
		labels.ColumnNames = append(labels.ColumnNames, name)
	}
	if columns == nil {
		return nil, errors.New("has only gene IDs; labels need a further column, such as a name")
	}
	labels.SynonymColumn = findName(labels.ColumnNames, synonymColumnNames)
	labels.SymbolColumn = findName(labels.ColumnNames, symbolColumnNames)
	if labels.SymbolColumn < 0 {
		labels.SymbolColumn = slices.IndexFunc(columns, func(column int) bool { return holdsSymbols(source.GetProfile(column)) })
	}
	return func(row tablefile.Row) error {
		id := row.Field(idColumn)
		if id == "" {
			return fmt.Errorf("column %d has no ID; fill it in, or remove the line", idColumn+1)
		}
		if values := c.getValues(0, id); values != nil {
			for i, column := range columns {
				texts := []string{row.Field(column)}
				if i == labels.SynonymColumn {
					texts = SplitGeneList(texts[0])
				}
				for _, text := range texts {
					values[i] = appendLabel(values[i], text)
				}
			}
		}
		return source.CheckFieldCount(row)
	}, nil
}

// holdsSymbols reports whether a column's values are mostly unique single words.
func holdsSymbols(p *ColumnProfile) bool {
	wordCount := p.DistinctCount - p.phraseCount - p.integerCount - p.fractionCount - p.GoCount
	return wordCount > 1 && 10*wordCount >= 9*p.ValueCount
}

// getValues returns the values so far of id as an ID of kind, or nil if it is not a known gene.
func (c *labelCollector) getValues(kind int, id string) [][]string {
	if id == "" {
		return nil
	}
	if c.labels.ExampleID == "" {
		c.labels.ExampleID = strings.Clone(id)
	}
	for len(c.valuesByKind) <= kind {
		c.valuesByKind = append(c.valuesByKind, map[string][][]string{})
	}
	values := c.valuesByKind[kind][id]
	if values == nil && c.isGene(id) {
		values = make([][]string, len(c.labels.ColumnNames))
		c.valuesByKind[kind][strings.Clone(id)] = values
	}
	return values
}

// appendLabel appends value to values unless it is empty. It removes the
// duplicates whenever values is full, so memory is proportional to the distinct values.
func appendLabel(values []string, value string) []string {
	if value == "" || len(values) > 0 && values[len(values)-1] == value {
		return values
	}
	if len(values) == cap(values) {
		slices.Sort(values)
		values = slices.Compact(values)
		values = slices.Grow(values, len(values)/2)
	}
	return append(values, strings.Clone(value))
}

// finishLabels returns the labels by the kind of ID that matched the most genes.
func (c *labelCollector) finishLabels() *Labels {
	for _, values := range c.valuesByKind {
		if len(values) > len(c.labels.Values) {
			c.labels.Values = values
		}
	}
	for values := range maps.Values(c.labels.Values) {
		for column := range values {
			slices.Sort(values[column])
			values[column] = slices.Compact(values[column])
		}
	}
	return c.labels
}

// LabelSeparator joins the distinct values of one label, which are in ascending order.
const LabelSeparator = "; "
