package preservation

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/query/clustering/internal/expression"
	"github.com/corank/corank/internal/stats"
	"gonum.org/v1/gonum/floats"
)

// dataSet is a matrix, with what its networks share.
type dataSet struct {
	*expression.Profiles
	// hasMissing reports, by gene, whether a profile has a missing value.
	hasMissing []bool
	isSigned   bool
}

func newDataSet(profiles *expression.Profiles, config Config) *dataSet {
	data := &dataSet{Profiles: profiles, hasMissing: make([]bool, len(profiles.GeneIDs)), isSigned: config.IsSigned}
	for gene := range data.hasMissing {
		data.hasMissing[gene] = slices.ContainsFunc(profiles.Get(int32(gene)), expression.IsMissing)
	}
	if slices.Contains(data.hasMissing, true) {
		config.Infof("%s: in the preservation statistics, a missing value counts as its gene's mean", profiles.Name)
	}
	return data
}

// network is the weighted network of a list of genes. It summarises a prefix of the list, which can only grow.
type network struct {
	data  *dataSet
	genes []int32
	// tolerance is that of the eigenvector behind kme.
	tolerance float64
	// correlations is the strict lower triangle, row-major, so the pairs of a prefix of genes are a prefix of it.
	correlations []float64

	// size is the length of the prefix. The fields below describe its genes and their pairs.
	size int
	// connectivity is each gene's sum of adjacencies, kIM. kme is its correlation with the eigengene.
	connectivity, kme []float64
	correlationSums   moments
}

// computeProductBytes returns the memory of the row buffers of one product.
func computeProductBytes(sampleCount int) int64 {
	return max(2<<20, linalg.MinBytes(8*int64(sampleCount), 1))
}

// load correlates genes in data on one thread, and empties the prefix. It reuses the memory of n.
func (n *network) load(ctx context.Context, data *dataSet, genes []int32, tolerance float64) error {
	pairCount := int(stats.CountPairs(len(genes)))
	correlations := slices.Grow(n.correlations[:0], pairCount)[:pairCount]
	*n = network{data: data, genes: genes, tolerance: tolerance, correlations: correlations}
	// In reverse order, a row of the product's upper triangle is a row of the lower triangle.
	last := len(genes) - 1
	rows := linalg.Rows[float64]{Len: len(genes), Width: len(data.Samples)}
	rows.Get = func(row int, _ []float64) ([]float64, error) { return data.Get(genes[last-row]), nil }
	config := linalg.Config{Workers: 1, Memory: computeProductBytes(rows.Width)}
	return linalg.Triangle(ctx, config, rows, func(_ int, tile *linalg.Tile) error {
		for row := range tile.Rows {
			target := n.getRow(last - tile.Row - row)
			values := tile.RowValues(row)
			for column := max(0, tile.Row+row+1-tile.Column); column < len(values); column++ {
				target[last-tile.Column-column] = values[column]
			}
		}
		return nil
	})
}

// getRow returns the correlations of the gene at index with the genes before it.
func (n *network) getRow(index int) []float64 {
	return n.correlations[stats.CountPairs(index):][:index]
}

// extend grows the prefix to size genes. The result does not depend on the earlier sizes.
func (n *network) extend(ctx context.Context, size int) error {
	if size == n.size {
		return nil
	}
	for ; n.size < size; n.size++ {
		row := n.getRow(n.size)
		connectivity := n.connectivity[:len(row)]
		var adjacencySum, sum, sumOfSquares float64
		isSigned := n.data.isSigned
		for i, r := range row {
			square := r * r
			sum += r
			sumOfSquares += square
			// The adjacency is r⁶, or ((1 + r)/2)¹² if signed.
			if isSigned {
				square = (1 + r) * (1 + r) / 4
				square *= square
			}
			adjacency := square * square * square
			connectivity[i] += adjacency
			adjacencySum += adjacency
		}
		n.connectivity = append(n.connectivity, adjacencySum)
		n.correlationSums.sum += sum
		n.correlationSums.sumOfSquares += sumOfSquares
	}
	return n.computeKME(ctx)
}

// computeKME sets n.kme to √λ·u, where λ and u are the leading eigenvalue and eigenvector of the
// correlations. The cost of that does not depend on the sample count.
func (n *network) computeKME(ctx context.Context) error {
	random := rand.New(rand.NewPCG(1, 1))
	start := make([]float64, n.size)
	for i := range start {
		start[i] = random.NormFloat64()
	}
	correlationMatrix := expression.Operator(func(product, vector []float64) {
		for i, value := range vector {
			row := n.getRow(i)
			product[i] += value + floats.Dot(row, vector[:i])
			floats.AddScaled(product[:i], value, row)
		}
	})
	eigenvalue, loadings, err := correlationMatrix.FindLeadingEigenvector(ctx, start, n.tolerance)
	if err != nil {
		return err
	}
	floats.Scale(math.Sqrt(eigenvalue), loadings) // No statistic depends on the sign.
	n.kme = loadings
	n.restrictKMEToObservedSamples(eigenvalue)
	return nil
}

// restrictKMEToObservedSamples makes the kME of each gene with missing values a correlation over its other samples.
func (n *network) restrictKMEToObservedSamples(eigenvalue float64) {
	genes := n.genes[:n.size]
	if !slices.ContainsFunc(genes, func(gene int32) bool { return n.data.hasMissing[gene] }) {
		return
	}
	eigengene := make([]float64, len(n.data.Samples))
	for i, gene := range genes {
		floats.AddScaled(eigengene, n.kme[i]/eigenvalue, n.data.Get(gene))
	}
	for i, gene := range genes {
		if !n.data.hasMissing[gene] {
			continue
		}
		// Over all samples, the eigengene has the sum 0 and the length 1.
		observed := moments{sumOfSquares: 1}
		observedCount := len(eigengene)
		for sample, value := range n.data.Get(gene) {
			if expression.IsMissing(value) {
				observed.sum -= eigengene[sample]
				observed.sumOfSquares -= eigengene[sample] * eigengene[sample]
				observedCount--
			}
		}
		if norm := observed.computeCenteredNorm(observedCount); !math.IsNaN(norm) {
			n.kme[i] /= norm
		}
	}
}
