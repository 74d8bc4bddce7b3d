package sheetfile

import (
	"fmt"
	"slices"

	"github.com/corank/corank/internal/format/genefile"
	"github.com/corank/corank/internal/format/tablefile"
)

// GetProbeGenes returns the distinct genes that the sheet lists for each of probeIDs,
// in one row or several, in ascending order. They are in the column "gene", or else in the other of two.
func (s *Sheet) GetProbeGenes(probeIDs []string) ([][]string, error) {
	keys := newKeyIndex(probeIDs)
	probeColumn, err := s.findKeyColumn(s.rows, "probe", keys)
	if err != nil {
		return nil, err
	}
	geneColumn, err := s.FindColumn("gene")
	if err != nil || geneColumn == probeColumn {
		if len(s.reader.Columns) != 2 {
			return nil, fmt.Errorf("%s: name the column of gene IDs \"gene\"; its columns are %s",
				s.Path, tablefile.FormatNames(s.reader.ColumnNames(), 20))
		}
		geneColumn = 1 - probeColumn
	}
	geneIDs := make([][]string, len(probeIDs))
	for _, row := range s.rows {
		if probe := keys.findKey(row.Field(probeColumn)); probe >= 0 {
			geneIDs[probe] = append(geneIDs[probe], genefile.SplitGeneList(row.Field(geneColumn))...)
		}
	}
	for probe, id := range probeIDs {
		geneIDs[probe] = slices.Compact(slices.Sorted(slices.Values(geneIDs[keys.exact[id]])))
	}
	return geneIDs, nil
}
