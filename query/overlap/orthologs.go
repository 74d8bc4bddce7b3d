package overlap

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/genefile"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/query/community"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneid"
)

// noFamily is the family of a gene that is excluded from its network, or has no orthologue in the other.
const noFamily = -1

// bytesPerOrthologPair bounds the memory of one pair, including its row of the result.
const bytesPerOrthologPair = 400

// orthology relates the genes of two networks. Its arrays are indexed by network.
type orthology struct {
	views [2]*query.View
	// pairs holds the gene indexes of each pair of orthologues, sorted by family and then by gene.
	pairs [][2]int32
	// families holds each gene's family: its connected component in the graph of pairs.
	families [2][]int32
	// familySizes holds the number of genes in each family, and geneCounts their sum.
	familySizes [2][]int32
	geneCounts  [2]int64
}

func (o *orthology) countFamilies() int { return len(o.familySizes[0]) }

// loadOrthology reads the table at path, and relates the genes that took part in views.
// memoryLimit is the limit of the process in bytes, of which the pairs may take half.
func loadOrthology(
	ctx context.Context, path string, views [2]*query.View, memoryLimit int64, listener event.Listener,
) (*orthology, error) {
	file, err := genefile.ReadOrthologs(ctx, path, func(id string) bool {
		return slices.ContainsFunc(views[:], func(view *query.View) bool {
			_, found := view.IDs().Find(id)
			return found
		})
	})
	if err != nil {
		return nil, err
	}
	columns, err := selectOrthologColumns(file, views, listener)
	if err != nil {
		return nil, err
	}
	var exclusionReasons [2][]string
	for side, view := range views {
		if exclusionReasons[side], err = view.ExclusionReasons(); err != nil {
			return nil, err
		}
	}
	var pairCount int64
	for row := range file.Rows {
		for side, column := range columns {
			isExcluded := func(gene int32) bool { return exclusionReasons[side][gene] != "" }
			column.genesByRow[row] = slices.DeleteFunc(column.genesByRow[row], isExcluded)
		}
		pairCount += int64(len(columns[0].genesByRow[row])) * int64(len(columns[1].genesByRow[row]))
	}
	if pairCount == 0 {
		return nil, fmt.Errorf("%s: every pair has a gene that was excluded from %s or %s; build them with fewer filters",
			file.Name, views[0].Path, views[1].Path)
	}
	if requiredBytes := resource.ProcessBytes + 2*pairCount*bytesPerOrthologPair; requiredBytes > memoryLimit {
		return nil, &resource.MemoryError{Limit: memoryLimit, Required: requiredBytes}
	}
	o := &orthology{views: views}
	for row := range file.Rows {
		for _, a := range columns[0].genesByRow[row] {
			for _, b := range columns[1].genesByRow[row] {
				o.pairs = append(o.pairs, [2]int32{a, b})
			}
		}
	}
	o.groupFamilies()
	o.logCoverage(file.Name, listener)
	return o, nil
}

// groupFamilies sorts o.pairs, removes repeats, and numbers the families in the order of their first genes.
func (o *orthology) groupFamilies() {
	offset := int32(len(o.views[0].Genes))
	components := community.NewDisjointSets(len(o.views[0].Genes) + len(o.views[1].Genes))
	for _, pair := range o.pairs {
		components.Union(pair[0], offset+pair[1])
	}
	slices.SortFunc(o.pairs, func(p, q [2]int32) int {
		return cmp.Or(cmp.Compare(components.FindRoot(p[0]), components.FindRoot(q[0])), slices.Compare(p[:], q[:]))
	})
	o.pairs = slices.Compact(o.pairs)
	for side, view := range o.views {
		o.families[side] = slices.Repeat([]int32{noFamily}, len(view.Genes))
		previousRoot := int32(-1)
		for _, pair := range o.pairs {
			if root := components.FindRoot(pair[0]); root != previousRoot {
				previousRoot = root
				o.familySizes[side] = append(o.familySizes[side], 0)
			}
			if family := len(o.familySizes[side]) - 1; o.families[side][pair[side]] == noFamily {
				o.families[side][pair[side]] = int32(family)
				o.familySizes[side][family]++
				o.geneCounts[side]++
			}
		}
	}
}

func (o *orthology) logCoverage(fileName string, listener event.Listener) {
	listener.Infof("%s: %d pairs in %d families join %d of the %d genes of %s to %d of the %d of %s",
		fileName, len(o.pairs), o.countFamilies(), o.geneCounts[0], len(o.views[0].Genes), o.views[0].Path,
		o.geneCounts[1], len(o.views[1].Genes), o.views[1].Path)
	const minReportedSize = 100
	for side, sizes := range o.familySizes {
		if size := int64(slices.Max(sizes)); size >= minReportedSize && 10*size > o.geneCounts[side] {
			listener.Warnf("%s chains %d genes of %s into one family, which counts once; use a stricter table of orthologues",
				fileName, size, o.views[side].Path)
		}
	}
}

// orthologColumn is a column of an orthologue table, resolved in one network.
type orthologColumn struct {
	index int
	// genesByRow holds the gene indexes in each row.
	genesByRow [][]int32
	// weights is 2 for a gene that the column names by its exact ID, and 1 for any other that it names.
	weights map[int32]int
}

// resolveOrthologColumns returns the columns of file that name a gene of view.
func resolveOrthologColumns(file *genefile.Orthologs, view *query.View) (columns []orthologColumn) {
	idsByColumn := map[int][]string{}
	for _, fields := range file.Rows {
		for index, ids := range fields {
			idsByColumn[index] = append(idsByColumn[index], ids...)
		}
	}
	for _, index := range slices.Sorted(maps.Keys(idsByColumn)) {
		genes, _, err := view.IDs().ResolveAll(idsByColumn[index], file.Name)
		if err != nil {
			continue // No ID of the column resolves.
		}
		column := orthologColumn{index: index, genesByRow: make([][]int32, len(file.Rows)), weights: map[int32]int{}}
		for i, gene := range genes {
			if gene != geneid.Missing {
				isExact := view.Genes[gene] == idsByColumn[index][i]
				column.weights[gene] = max(column.weights[gene], 1+numeric.BoolToInt(isExact))
			}
		}
		for row, fields := range file.Rows {
			if index < len(fields) {
				column.genesByRow[row] = geneid.Distinct(genes[:len(fields[index])])
				genes = genes[len(fields[index]):]
			}
		}
		columns = append(columns, column)
	}
	return columns
}

// sumPairedWeights returns the total weight of the distinct genes of c that share a row with a gene of other.
func (c orthologColumn) sumPairedWeights(other orthologColumn) (total int) {
	var paired []int32
	for row, genes := range c.genesByRow {
		if len(other.genesByRow[row]) > 0 {
			paired = append(paired, genes...)
		}
	}
	for _, gene := range geneid.Distinct(paired) {
		total += c.weights[gene]
	}
	return total
}

// selectOrthologColumns returns the column of file for each of views: the two that pair the most genes.
func selectOrthologColumns(
	file *genefile.Orthologs, views [2]*query.View, listener event.Listener,
) (best [2]orthologColumn, err error) {
	candidates := [2][]orthologColumn{resolveOrthologColumns(file, views[0]), resolveOrthologColumns(file, views[1])}
	bestWeight := 0
	var tied [2]orthologColumn
	for _, a := range candidates[0] {
		for _, b := range candidates[1] {
			weight := a.sumPairedWeights(b) * b.sumPairedWeights(a)
			switch {
			case a.index == b.index:
			case weight > bestWeight:
				bestWeight = weight
				best = [2]orthologColumn{a, b}
				tied = best
			case weight == bestWeight && !slices.EqualFunc(a.genesByRow, best[0].genesByRow, slices.Equal):
				tied = [2]orthologColumn{a, b}
			}
		}
	}
	if bestWeight == 0 {
		return best, newUnmatchedError(file, views, candidates)
	}
	if tied[0].index != best[0].index {
		listener.Warnf("%s: columns %d and %d match %s equally well; taking column %d for it, and column %d for %s",
			file.Name, best[0].index+1, tied[0].index+1, views[0].Path, best[0].index+1, best[1].index+1, views[1].Path)
	}
	return best, nil
}

// newUnmatchedError explains why no row of file pairs a gene of each of views, whose columns are candidates.
func newUnmatchedError(file *genefile.Orthologs, views [2]*query.View, candidates [2][]orthologColumn) error {
	cause := fmt.Sprintf("has no row with a gene of %s and a gene of %s", views[0].Path, views[1].Path)
	for side := range views {
		if len(candidates[side]) > 0 && len(candidates[1-side]) == 0 {
			cause = fmt.Sprintf("has genes of %s, but none of %s", views[side].Path, views[1-side].Path)
		}
	}
	getExampleID := func(view *query.View) string { return view.Genes[len(view.Genes)/2] }
	return fmt.Errorf("%s %s: its columns have IDs such as %q, and the networks have %q and %q; use the same IDs in both",
		file.Name, cause, file.ExampleIDs, getExampleID(views[0]), getExampleID(views[1]))
}
