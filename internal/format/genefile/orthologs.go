package genefile

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/corank/corank/internal/format/tablefile"
)

// Orthologs is a table in which the genes in one field of a row are orthologues of those in another.
// The caller decides from the IDs which column belongs to which species.
type Orthologs struct {
	// Name identifies the file in messages.
	Name string
	// Rows holds the known gene IDs in each field, for the rows that have any.
	Rows [][][]string
	// ExampleIDs holds an ID from each of the leading columns, whether or not it is known.
	ExampleIDs []string
}

// ReadOrthologs reads the table at path, and retains the IDs that satisfy isGene. It accepts
// pairs, with any further columns, and OrthoFinder's Orthogroups.tsv, N0.tsv and A__v__B.tsv.
// Orthogroups.txt does not separate the species, so each of its groups fills two fields.
func ReadOrthologs(ctx context.Context, path string, isGene func(id string) bool) (*Orthologs, error) {
	source, err := OpenTable(ctx, path, tablefile.Options{}, isGene)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	orthologs := &Orthologs{Name: source.Name}
	if source.HasHeader() {
		// A header has no genes, so reading it as a row is harmless, and recovers a misdetected first pair.
		orthologs.addRow(splitOrthologRow(tablefile.Row{Fields: source.ColumnNames()}, isGene), isGene)
	}
	err = source.ForEachRow(ctx, func(row tablefile.Row) error {
		orthologs.addRow(splitOrthologRow(row, isGene), isGene)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(orthologs.ExampleIDs) < 2 {
		return nil, fmt.Errorf("%s has no pair of genes; it needs a column of gene IDs for each species", source.Name)
	}
	return orthologs, nil
}

// splitOrthologRow returns the IDs that each field of row lists. A field that is a gene is not split.
func splitOrthologRow(row tablefile.Row, isGene func(id string) bool) [][]string {
	if first := row.Field(0); orthogroupPattern.MatchString(first) && strings.Contains(first, ":") {
		_, geneIDs := ParseOrthogroup(row)
		return [][]string{geneIDs, slices.Clone(geneIDs)}
	}
	fields := make([][]string, len(row.Fields))
	for column, field := range row.Fields {
		for id := range strings.SplitSeq(field, ",") {
			id = strings.TrimSpace(id)
			if isGene(id) {
				fields[column] = append(fields[column], id)
			} else {
				fields[column] = append(fields[column], SplitGeneList(id)...)
			}
		}
	}
	return fields
}

// addRow records examples from fields, and appends those of their IDs that satisfy isGene.
func (o *Orthologs) addRow(fields [][]string, isGene func(id string) bool) {
	const maxExampleCount = 6
	hasGene := false
	for column, ids := range fields {
		if column < maxExampleCount && len(ids) > 0 {
			o.ExampleIDs = append(o.ExampleIDs, make([]string, max(0, column+1-len(o.ExampleIDs)))...)
			o.ExampleIDs[column] = ids[len(ids)-1]
		}
		fields[column] = nil
		for _, id := range ids {
			if isGene(id) {
				fields[column] = append(fields[column], strings.Clone(id))
				hasGene = true
			}
		}
	}
	if hasGene {
		o.Rows = append(o.Rows, fields)
	}
}
