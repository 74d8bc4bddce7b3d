package genelabel

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/genefile"
	"github.com/corank/corank/query/geneid"
)

// Labels holds texts about the genes of a matrix or network, such as their symbols and descriptions.
type Labels struct {
	// Resolver resolves the IDs, symbols and synonyms of the genes.
	Resolver *geneid.Resolver
	// SymbolColumn is the index of the symbols among the columns that AddTo appends for a gene column, or -1.
	SymbolColumn int
	// ByID holds the symbols, synonyms and descriptions, as matrices and networks store them.
	ByID annotation.GeneLabels

	columnNames []string
	// texts[column] has a text for each gene, followed by "" for any other ID.
	texts     [][]string
	geneCount int
}

// Load reads the labels of geneIDs, which are in ascending order, from a
// table, GAF, GTF, GFF3 or NCBI gene_info file. source names their matrix or
// network in messages. A gene's distinct texts in one column are sorted and
// joined by "; ". It is an error if the file has none of the genes.
func Load(ctx context.Context, path string, geneIDs []string, source string) (*Labels, error) {
	resolver := geneid.New(geneIDs, source)
	file, err := genefile.ReadLabels(ctx, path, func(id string) bool {
		_, found := resolver.Find(id)
		return found
	})
	if err != nil {
		return nil, err
	}
	ids := slices.Sorted(maps.Keys(file.Values))
	if len(ids) == 0 {
		ids = []string{file.ExampleID}
	}
	genes, _, err := resolver.ResolveAll(ids, file.Name)
	if err != nil && len(geneIDs) > 0 {
		return nil, err
	}

	labels := &Labels{SymbolColumn: file.SymbolColumn, columnNames: file.ColumnNames, geneCount: len(geneIDs)}
	for column := range file.ColumnNames {
		values := make([][]string, len(geneIDs))
		for i, gene := range genes {
			if gene != geneid.Missing {
				values[gene] = mergeSorted(values[gene], file.Values[ids[i]][column])
			}
		}
		texts := make([]string, len(geneIDs)+1)
		for gene := range geneIDs {
			texts[gene] = strings.Join(values[gene], genefile.LabelSeparator)
		}
		labels.texts = append(labels.texts, texts)
	}
	getText := func(column, gene int) string {
		if column < 0 {
			return ""
		}
		return labels.texts[column][gene]
	}
	descriptionColumn := labels.findDescriptionColumn()
	labels.ByID = annotation.GeneLabels{}
	for gene, id := range geneIDs {
		labels.ByID.Add(id, annotation.GeneLabel{
			Symbol:      getText(file.SymbolColumn, gene),
			Synonyms:    getText(file.SynonymColumn, gene),
			Description: getText(descriptionColumn, gene),
		})
	}
	labels.Resolver = geneid.NewLabelled(geneIDs, source, labels.ByID)
	return labels, nil
}

// findDescriptionColumn returns the index of the descriptions in l.columnNames, or -1.
func (l *Labels) findDescriptionColumn() int {
	return slices.IndexFunc(l.columnNames, func(name string) bool {
		return strings.Contains(strings.ToLower(name), "description")
	})
}

// Extend returns the labels of geneIDs from l, which may be nil, with missing ones taken from stored.
// It has the columns of l, then the symbols if l has none, and likewise the descriptions if
// includesDescriptions is set. source is as in Load. The result is nil if there are no labels.
func (l *Labels) Extend(geneIDs []string, source string, stored annotation.GeneLabels, includesDescriptions bool) *Labels {
	if l == nil && len(stored) == 0 {
		return nil
	}
	buildColumn := func(getText func(id string) string) []string {
		texts := make([]string, len(geneIDs)+1)
		for gene, id := range geneIDs {
			texts[gene] = getText(id)
		}
		return texts
	}
	extended := &Labels{SymbolColumn: -1, ByID: stored, geneCount: len(geneIDs)}
	if l != nil {
		extended.SymbolColumn = l.SymbolColumn
		extended.ByID = annotation.MergeLabels(l.ByID, stored)
		extended.columnNames = slices.Clip(l.columnNames)
		for column, texts := range l.texts {
			extended.texts = append(extended.texts, buildColumn(func(id string) string {
				if column == l.SymbolColumn {
					return cmp.Or(texts[l.findTextIndex(id)], stored[id].Symbol)
				}
				return texts[l.findTextIndex(id)]
			}))
		}
	}
	extended.Resolver = geneid.NewLabelled(geneIDs, source, extended.ByID)
	// A column that is empty, or only repeats the IDs, is omitted.
	addColumn := func(name string, getText func(id string) string) (column int) {
		if !slices.ContainsFunc(geneIDs, func(id string) bool { return cmp.Or(getText(id), id) != id }) {
			return -1
		}
		extended.columnNames = append(extended.columnNames, name)
		extended.texts = append(extended.texts, buildColumn(getText))
		return len(extended.texts) - 1
	}
	if extended.SymbolColumn < 0 {
		extended.SymbolColumn = addColumn("symbol", func(id string) string { return stored[id].Symbol })
	}
	if includesDescriptions && extended.findDescriptionColumn() < 0 {
		addColumn("description", func(id string) string { return stored[id].Description })
	}
	return extended
}

// GetSymbol returns the symbols of the gene id, or "". l may be nil.
func (l *Labels) GetSymbol(id string) string {
	if l == nil || l.SymbolColumn < 0 {
		return ""
	}
	return l.texts[l.SymbolColumn][l.findTextIndex(id)]
}

// mergeSorted returns the union of two ascending lists without duplicates.
func mergeSorted(a, b []string) []string {
	if len(a) == 0 {
		return b
	}
	union := slices.Concat(a, b)
	slices.Sort(union)
	return slices.Compact(union)
}

// Name returns the label of the gene id in a figure: its symbol, or its first
// column if there are no symbols. It returns id if that text is empty or l is nil.
func (l *Labels) Name(id string) string {
	if l == nil || len(l.texts) == 0 {
		return id
	}
	return cmp.Or(l.texts[max(0, l.SymbolColumn)][l.findTextIndex(id)], id)
}

// geneColumnNames are the columns of results that hold gene IDs.
var geneColumnNames = []string{"gene", "neighbor", "gene_a", "gene_b"}

// Add applies AddTo to each batch of result.
func (l *Labels) Add(result table.Batches) table.Batches {
	return func(yield func(table.Batch, error) bool) {
		for batch, err := range result {
			if !yield(l.AddTo(batch), err) {
				return
			}
		}
	}
}

// AddTo returns batch followed by the labels of each of its gene columns, with
// names such as neighbor_description. A column of gene lists, called genes, gets
// gene_symbols. If l is nil, it returns batch.
func (l *Labels) AddTo(batch table.Batch) table.Batch {
	if l == nil {
		return batch
	}
	labelled := slices.Clip(batch)
	for _, column := range batch {
		if lists, isText := column.Values.(table.Texts); isText && column.Name == "genes" && l.SymbolColumn >= 0 {
			labelled = append(labelled, table.Column{Name: "gene_symbols", Values: l.nameLists(lists)})
		}
		if !slices.Contains(geneColumnNames, column.Name) {
			continue
		}
		textIndexes := l.findTextIndexes(column)
		for i, name := range l.columnNames {
			values := table.Coded{Codes: textIndexes, Texts: l.texts[i]}
			labelled = append(labelled, table.Column{Name: column.Name + "_" + name, Values: values})
		}
	}
	return labelled
}

// AddDetails is AddTo without the symbols, for a batch that has them, and whose only gene column is its first.
func (l *Labels) AddDetails(batch table.Batch) table.Batch {
	added := l.AddTo(batch[:1])[1:]
	if l != nil && l.SymbolColumn >= 0 {
		added = slices.Delete(added, l.SymbolColumn, l.SymbolColumn+1)
	}
	return slices.Concat(batch, added)
}

// nameLists applies Name to each ID of comma-separated lists.
func (l *Labels) nameLists(lists table.Texts) table.Texts {
	named := make(table.Texts, len(lists))
	for row, list := range lists {
		names := strings.Split(list, ",")
		for i, id := range names {
			names[i] = l.Name(id)
		}
		named[row] = strings.Join(names, ",")
	}
	return named
}

// findTextIndex returns the index of the gene id in each column of l.texts.
func (l *Labels) findTextIndex(id string) int32 {
	if gene, found := l.Resolver.Find(id); found {
		return gene
	}
	return int32(l.geneCount)
}

// findTextIndexes applies findTextIndex to each of ids.
func (l *Labels) findTextIndexes(ids table.Column) []int32 {
	textIndexes := make([]int32, table.Batch{ids}.RowCount())
	if coded, ok := ids.Values.(table.Coded); ok && len(textIndexes) > len(coded.Texts) {
		indexOfCode := l.findTextIndexes(table.Column{Values: table.Texts(coded.Texts)})
		for row, code := range coded.Codes {
			textIndexes[row] = indexOfCode[code]
		}
		return textIndexes
	}
	for row := range textIndexes {
		id, _ := ids.Cell(row).(string)
		textIndexes[row] = l.findTextIndex(id)
	}
	return textIndexes
}
