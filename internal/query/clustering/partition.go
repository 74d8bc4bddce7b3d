package clustering

import (
	"math"
	"slices"
	"strconv"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/query/clustering/internal/indexes"
)

// Partition assigns each gene to at most one cluster.
type Partition struct {
	// Genes holds the gene IDs in ascending byte order.
	Genes []string
	// Labels holds each gene's cluster, from 1, or 0 if it is unassigned.
	Labels []int32
	// Names, if not nil, holds the name of each label, including 0.
	Names []string
}

// ClusterCount returns the highest label.
func (p *Partition) ClusterCount() int {
	if len(p.Labels) == 0 {
		return 0
	}
	return int(slices.Max(p.Labels))
}

// Name returns the name of label, which is its decimal form if Names is nil.
func (p *Partition) Name(label int32) string {
	if p.Names != nil {
		return p.Names[label]
	}
	return strconv.Itoa(int(label))
}

// Members returns the gene indexes that have each label, including 0, in ascending order.
func (p *Partition) Members() [][]int32 { return indexes.GroupByLabel(p.Labels) }

// Column returns a column called "cluster" with the names of labels.
func (p *Partition) Column(labels []int32) table.Column {
	if p.Names != nil {
		return table.Column{Name: "cluster", Values: table.Coded{Codes: labels, Texts: p.Names}}
	}
	return table.Column{Name: "cluster", Values: table.Numbers[int32](labels)}
}

// sortSizes returns the sizes of the non-empty clusters in ascending order, and the number of unassigned genes.
func (p *Partition) sortSizes() (sizes []int, unassignedCount int) {
	members := p.Members()
	for _, genes := range members[1:] {
		if len(genes) > 0 {
			sizes = append(sizes, len(genes))
		}
	}
	slices.Sort(sizes)
	return sizes, len(members[0])
}

// setSizeScores sets the gene counts, the cluster count and the quartiles of the cluster sizes in row.
func (p *Partition) setSizeScores(scores *scoreTable, row int) {
	sizes, unassignedCount := p.sortSizes()
	scores.setScore(row, "genes", float64(len(p.Labels)-unassignedCount))
	scores.setScore(row, "unassigned", float64(unassignedCount))
	scores.setScore(row, "clusters", float64(len(sizes)))
	for quartile, column := range []string{"size_min", "size_q1", "size_median", "size_q3", "size_max"} {
		scores.setScore(row, column, computeQuartile(sizes, quartile))
	}
}

// computeQuartile returns the quantile quartile/4 of sorted, by R's default interpolation, which gonum lacks.
func computeQuartile(sorted []int, quartile int) float64 {
	if len(sorted) == 0 {
		return math.NaN()
	}
	position := (len(sorted) - 1) * quartile // in quarters of an index
	return float64(sorted[position/4]*(4-position%4)+sorted[(position+3)/4]*(position%4)) / 4
}

// scoreTable is a table with named rows, whose numeric columns appear in the order in which they are first set.
type scoreTable struct{ columns table.Batch }

func newScoreTable(nameColumn string, rowNames ...string) *scoreTable {
	return &scoreTable{table.Batch{{Name: nameColumn, Values: table.Texts(rowNames)}}}
}

// setScore sets one value. The other rows of a new column are NaN.
func (s *scoreTable) setScore(row int, column string, value float64) {
	index := slices.IndexFunc(s.columns, func(existing table.Column) bool { return existing.Name == column })
	if index < 0 {
		index = len(s.columns)
		s.columns = append(s.columns,
			table.Column{Name: column, Values: slices.Repeat(table.Numbers[float64]{math.NaN()}, s.columns.RowCount())})
	}
	s.columns[index].Values.(table.Numbers[float64])[row] = value
}
