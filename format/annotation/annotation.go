package annotation

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/corank/corank/internal/format/genefile"
	"github.com/corank/corank/internal/format/tablefile"
	"github.com/corank/corank/internal/option"
)

// Format is a kind of annotation file.
type Format string

// A topGO map, an OrthoFinder result and the output of most annotation pipelines have formatTable.
const (
	formatGAF    Format = "gaf"
	formatGPAD   Format = "gpad"
	formatGMT    Format = "gmt"
	formatMapMan Format = "mapman"
	formatTable  Format = "table"
)

// Formats lists every Format: gaf, gpad, gmt, mapman and table.
var Formats = []Format{formatGAF, formatGPAD, formatGMT, formatMapMan, formatTable}

// Options configures Read. A column is selected by its name or its 1-based number.
type Options struct {
	// Format is by default detected from the content, or for GMT from the file name.
	Format Format
	// IDColumns selects the columns of gene IDs, in order of preference. Each format has a default.
	IDColumns []string
	// TermColumn selects a table's column of terms. The default follows from the column names and values.
	TermColumn string
}

// File is the content of an annotation file.
type File struct {
	// Name identifies the file in messages.
	Name string
	// IDColumns lists the columns that may hold gene IDs.
	IDColumns []genefile.Column
	// SelectedColumns indexes IDColumns: those of Options.IDColumns, or else the default one.
	SelectedColumns []int
	// TermColumn is a table's main column of terms. It is zero for other formats.
	TermColumn genefile.Column
	// Subjects lists the annotated entities. Each has one field for each of IDColumns.
	Subjects [][]string
	// Terms is in order of first occurrence.
	Terms []Term
	// EvidenceCodes lists the codes that occur, after the empty one.
	EvidenceCodes []string
	Rows          []Row
	// TermlessRowCount is the number of lines that have a gene but no term.
	TermlessRowCount int
	// Hierarchy holds the bins of a MapMan file. It is nil for other formats.
	Hierarchy *Ontology
}

// Row assigns one term to one subject.
type Row struct {
	// Subject, Term and Evidence index File.Subjects, File.Terms and File.EvidenceCodes.
	Subject, Term, Evidence int32
	// Negated reports that the row has the qualifier NOT.
	Negated bool
}

var gmtPathPattern = regexp.MustCompile(`(?i)\.gmt(\.\w+)?$`)

// Read reads the annotation file at path, in any encoding that package table reads.
//
// isGene, which may be nil, reports whether an ID is a known gene. It is used
// only as evidence for a table's layout: rows about other genes are returned too.
func Read(ctx context.Context, path string, options Options, isGene func(id string) bool) (*File, error) {
	if options.Format == "" && gmtPathPattern.MatchString(path) {
		options.Format = formatGMT
	}
	if options.Format != "" {
		if err := option.CheckChoice("Format", options.Format, Formats...); err != nil {
			return nil, err
		}
	}
	tableOptions := tablefile.Options{ColumnNames: slices.Concat(termColumnNames, options.IDColumns, []string{options.TermColumn})}
	if options.Format == formatGMT {
		tableOptions = tablefile.Options{Separator: '\t', IsRagged: true}
	}
	source, err := genefile.OpenTable(ctx, path, tableOptions, isGene)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	if len(source.Sample) == 0 {
		return nil, newNoTermsError(source.Name)
	}
	builder := newFileBuilder(source.Name, options)
	addRow, err := builder.selectRowParser(source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source.Name, err)
	}
	if err := source.ForEachRow(ctx, addRow); err != nil {
		return nil, err
	}
	if len(builder.file.Rows) == 0 {
		return nil, newNoTermsError(source.Name)
	}
	if builder.binNames != nil {
		builder.file.Hierarchy = buildBinHierarchy(builder.binNames)
	}
	return builder.file, nil
}

func newNoTermsError(fileName string) error {
	return fmt.Errorf("%s gives no gene a term; is it an annotation file?", fileName)
}

// detectFormat returns the format that the first rows of source have.
func detectFormat(source *genefile.Table) (Format, error) {
	first := source.Sample[0]
	isOBOLine := func(row tablefile.Row) bool {
		return row.Field(0) == "[Term]" || strings.HasPrefix(row.Field(0), "format-version:")
	}
	switch {
	case slices.ContainsFunc(source.Sample, isOBOLine):
		return "", option.Errorf("this is an ontology; give it as {Ontology}, beside a file that assigns its terms to genes")
	case genefile.IsGAFRow(first):
		return formatGAF, nil
	case isGPADRow(first):
		return formatGPAD, nil
	case isMapManHeader(source.GetColumn(0).Name) || isMapManHeader(first.Field(0)):
		return formatMapMan, nil
	}
	return formatTable, nil
}

// selectRowParser sets the file's ID columns, and returns the function that adds a row of source.
func (b *fileBuilder) selectRowParser(source *genefile.Table) (addRow func(tablefile.Row) error, err error) {
	format := b.options.Format
	if format == "" {
		format, err = detectFormat(source)
		if err != nil {
			return nil, err
		}
	}
	if format != formatTable && b.options.TermColumn != "" {
		return nil, option.Errorf("{TermColumn} applies to tables, and this is a %s file", format)
	}
	switch format {
	case formatGAF:
		return b.addGAFRow, b.setIDColumns(genefile.GAFIDColumns)
	case formatGPAD:
		return b.addGPADRow, b.setIDColumns([]genefile.Column{{Number: 2, Name: "id", IsList: true}})
	case formatGMT:
		return b.addGMTRow, b.setIDColumns([]genefile.Column{{Number: 3, Name: "gene"}})
	case formatMapMan:
		b.binNames = map[string]string{}
		return b.addMapManRow, b.setIDColumns([]genefile.Column{{Number: 3, Name: "identifier"}})
	}
	if genefile.HasOnlyOrthogroups(source.Sample) {
		return b.addOrthogroupRow, b.setIDColumns([]genefile.Column{{Number: 2, Name: "gene"}})
	}
	layout, err := detectTableLayout(source, b.options)
	if err != nil {
		return nil, err
	}
	b.file.TermColumn = source.GetColumn(layout.term)
	return func(row tablefile.Row) error { return b.addTableRow(row, layout) }, b.setIDColumns(layout.idColumns)
}
