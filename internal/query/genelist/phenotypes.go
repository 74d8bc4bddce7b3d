package genelist

import (
	"context"
	"fmt"

	"github.com/corank/corank/internal/format/genefile"
)

// Phenotypes lists the phenotypes of mutants of genes.
type Phenotypes struct {
	// Name identifies the file in messages.
	Name string
	// GeneIDs and Kinds hold the gene and the phenotype of each row. A gene may have several rows.
	GeneIDs, Values []string
}

// unnamedPhenotype is the phenotype of each gene in a list that has no column of phenotypes.
const unnamedPhenotype = "has the phenotype"

// ReadPhenotypes reads the table at path, which has a gene and an optional
// phenotype on each row. It omits the rows whose phenotype is missing.
func ReadPhenotypes(ctx context.Context, path string) (*Phenotypes, error) {
	list, err := genefile.ReadList(ctx, path, genefile.ListOptions{Kind: "phenotypes"})
	if err != nil {
		return nil, err
	}
	phenotypes := &Phenotypes{Name: list.Name}
	for _, row := range list.Rows {
		if list.ValueColumn.Number == 0 {
			row.Value = unnamedPhenotype
		}
		if row.Value != "" {
			phenotypes.GeneIDs = append(phenotypes.GeneIDs, row.ID)
			phenotypes.Values = append(phenotypes.Values, row.Value)
		}
	}
	if phenotypes.GeneIDs == nil {
		return nil, fmt.Errorf("%s gives no gene a phenotype; fill in column %v, or list only the genes",
			list.Name, list.ValueColumn)
	}
	return phenotypes, nil
}
