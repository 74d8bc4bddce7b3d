package matrix

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/corank/corank/internal/scratch"
	"github.com/zeebo/xxh3"
	"gonum.org/v1/gonum/floats"
)

// member is an input row that contributes to a merged gene.
type member struct {
	gene, row int32
	// mean is the mean of the values that are present, and digest a hash of all values.
	mean   float64
	digest uint64
}

// rowMerger combines input rows into genes.
type rowMerger struct {
	rowIDs  []string
	members []member
	// geneIDs is in order of first appearance, and groups[g] holds the members of gene g.
	geneIDs []string
	groups  [][]member
}

// addRow records the next input row.
func (m *rowMerger) addRow(id string, row []float64) {
	var sum, presentCount float64
	for _, value := range row {
		if !math.IsNaN(value) {
			sum += value
			presentCount++
		}
	}
	m.members = append(m.members, member{row: int32(len(m.rowIDs)), mean: sum / presentCount, digest: xxh3.Hash(scratch.Cast[byte](row))})
	m.rowIDs = append(m.rowIDs, id)
}

// groupRows assigns each row to the gene that findGene returns for its ID. It returns the IDs for which that is "".
func (m *rowMerger) groupRows(findGene func(rowID string) string) (unassignedIDs []string) {
	geneIndexes := map[string]int32{}
	assigned := m.members[:0]
	for row, next := range m.members {
		geneID := findGene(m.rowIDs[row])
		if geneID == "" {
			unassignedIDs = append(unassignedIDs, m.rowIDs[row])
			continue
		}
		var exists bool
		next.gene, exists = geneIndexes[geneID]
		if !exists {
			next.gene = int32(len(m.geneIDs))
			geneIndexes[geneID] = next.gene
			m.geneIDs = append(m.geneIDs, geneID)
		}
		assigned = append(assigned, next)
	}
	m.members = assigned
	m.rowIDs = nil
	// Ordering by content keeps sums and ties independent of the order of the file.
	slices.SortFunc(m.members, func(a, b member) int {
		return cmp.Or(cmp.Compare(a.gene, b.gene), cmp.Compare(b.mean, a.mean), cmp.Compare(a.digest, b.digest))
	})
	m.groups = make([][]member, len(m.geneIDs))
	for i, next := range m.members {
		m.groups[next.gene] = m.members[i-len(m.groups[next.gene]) : i+1]
	}
	return unassignedIDs
}

// setSource makes r yield each group of rows, combined by rule, which is a value of Options.Duplicates.
func (m *rowMerger) setSource(r *Reader, rows bufferedRows, rule string) {
	r.MaxGeneCount = len(m.geneIDs)
	r.source = &generatedSource{geneIDs: m.geneIDs, threads: r.threads, fill: func(gene int, row []float64) error {
		return combineRows(rows, m.groups[gene], rule, row)
	}}
}

// combineRows stores in out the sum of group, which is missing if any term is, or the mean of the values present.
func combineRows(rows bufferedRows, group []member, rule string, out []float64) error {
	if len(group) == 1 {
		return rows.readValues(int(group[0].row), 0, out)
	}
	row := make([]float64, len(out))
	presentCounts := make([]float64, len(out))
	clear(out)
	for _, next := range group {
		if err := rows.readValues(int(next.row), 0, row); err != nil {
			return err
		}
		for sample, value := range row {
			if rule == "sum" || !math.IsNaN(value) {
				out[sample] += value
				presentCounts[sample]++
			}
		}
	}
	if rule == "mean" {
		floats.Div(out, presentCounts)
	}
	for sample := range out {
		if math.IsNaN(out[sample]) {
			out[sample] = math.NaN() // Processors differ in the bits of the NaN that they compute.
		}
	}
	return nil
}

// mergeDuplicates combines the rows of from that share an ID. A gene's length is the longest among its rows.
func (o opener) mergeDuplicates(ctx context.Context, from *Reader) (*Reader, error) {
	var merger rowMerger
	from.ids.allowsDuplicates = true
	return o.rearrangeMatrix(ctx, from, merger.addRow, func(rows bufferedRows, r *Reader) error {
		merger.groupRows(func(rowID string) string { return rowID })
		if len(merger.geneIDs) < len(merger.members) {
			o.Infof("%s: merged %d rows into %d genes by %s", r.Name(), len(merger.members), len(merger.geneIDs), o.Duplicates)
		}
		for gene, group := range merger.groups {
			if o.Duplicates == "max-mean" {
				group = group[:1]
				merger.groups[gene] = group
			}
			if from.Lengths != nil {
				longest := slices.MaxFunc(group, func(a, b member) int { return cmp.Compare(from.Lengths[a.row], from.Lengths[b.row]) })
				r.Lengths = append(r.Lengths, from.Lengths[longest.row])
			}
		}
		merger.setSource(r, rows, o.Duplicates)
		return nil
	})
}
