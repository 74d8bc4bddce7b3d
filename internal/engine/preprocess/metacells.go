package preprocess

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/scratch"
	"github.com/zeebo/xxh3"
)

const metacellsStep = "metacells"

func init() {
	register(Step{
		Name:        metacellsStep,
		Group:       aggregationGroup,
		Summary:     "sum the counts of disjoint groups of about that many similar cells",
		Description: "summation of the counts of disjoint groups of about $ similar cells",
		parameter:   &parameter{defaultValue: "10", parse: parsePositiveInteger},
		inputs:      batchInput,
		run:         (*job).sumMetacells,
	})
}

// HasMetacells reports whether steps include metacells. Grouping cells by similarity
// correlates even independent genes, so such values have no p-values.
func HasMetacells(steps []string) bool {
	return slices.ContainsFunc(steps, func(text string) bool { return parseStepName(text) == metacellsStep })
}

const (
	embeddingDimension = 16
	embeddingGeneCount = 1000
)

// cellPoint is a cell's coordinates in the leading principal subspace.
type cellPoint [embeddingDimension]float64

func (p *cellPoint) addScaled(factor float64, other *cellPoint) {
	for i, value := range other {
		p[i] += float64(factor * value)
	}
}

func (p *cellPoint) dot(other *cellPoint) (product float64) {
	for i, value := range other {
		product += float64(p[i] * value)
	}
	return product
}

// sumMetacells partitions the cells of each batch into groups of about arg.number, by recursive
// bisection of their embedding, and sums each group.
func (j *job) sumMetacells(arg argument) error {
	if err := j.requireCounts(true); err != nil {
		return err
	}
	batches := j.matrix.Batches
	if j.Batch != "" {
		column, err := j.getSampleValues(j.Batch)
		if err != nil {
			return err
		}
		batches = column
	}
	cellsByBatch := map[string][]int32{}
	for cell := range j.matrix.Samples {
		var batch string
		if batches != nil {
			batch = batches[cell]
		}
		cellsByBatch[batch] = append(cellsByBatch[batch], int32(cell))
	}
	points, err := j.embedCells()
	if err != nil {
		return err
	}
	var groups []sampleGroup
	positions := make([]float64, len(points))
	for _, batch := range slices.Sorted(maps.Keys(cellsByBatch)) {
		cells := cellsByBatch[batch]
		groupCount := max(1, int(math.Round(float64(len(cells))/arg.number)))
		bisectCells(points, positions, cells, groupCount, func(members []int32) {
			slices.Sort(members)
			groups = append(groups, sampleGroup{fmt.Sprint("metacell", len(groups)+1), members})
		})
	}
	return j.sumGroups(groups)
}

// embedCells returns each cell's scores on the leading principal components of log2(1 + count/depth), over
// the most overdispersed genes. It uses subspace iteration, whose start depends on the cells' names.
func (j *job) embedCells() ([]cellPoint, error) {
	const iterationCount = 6
	cellCount := len(j.matrix.Samples)
	if shortfall := 2*8*embeddingDimension*int64(cellCount) - j.getBlockBytes(); shortfall > 8<<20 {
		return nil, j.errorf("has insufficient memory for %d cells; raise {Memory} by %s", cellCount, resource.FormatBytes(2*shortfall))
	}
	depths, err := j.computeSampleTotals()
	if err != nil {
		return nil, err
	}
	medianDepth := max(1, computeMedian(depths))
	for cell := range depths {
		depths[cell] = max(1, depths[cell]) / medianDepth
	}
	genes, err := j.selectOverdispersedGenes(depths)
	if err != nil {
		return nil, err
	}
	points := scratch.Make[cellPoint](&j.arena, cellCount)
	next := scratch.Make[cellPoint](&j.arena, cellCount)
	for cell, name := range j.matrix.Samples {
		for i := range points[cell] {
			points[cell][i] = float64(xxh3.HashStringSeed(name, uint64(i))>>11) / (1 << 53)
		}
	}
	var buffer nonZeroBuffer
	var logarithms []float64
	eigenvalues := orthonormalizePoints(points)
	for range iterationCount {
		// The points are centred, so the genes need not be.
		clear(next)
		for _, gene := range genes {
			row, err := j.readNonZeros(int(gene), &buffer)
			if err := cmp.Or(err, j.ctx.Err()); err != nil {
				return nil, err
			}
			var loading cellPoint
			logarithms = logarithms[:0]
			for i, cell := range row.SampleIndexes {
				logarithms = append(logarithms, log2(1+row.Values[i]/depths[cell]))
				loading.addScaled(logarithms[i], &points[cell])
			}
			for i, cell := range row.SampleIndexes {
				next[cell].addScaled(logarithms[i], &loading)
			}
		}
		points, next = next, points
		eigenvalues = orthonormalizePoints(points)
	}
	for cell := range points {
		for i, eigenvalue := range eigenvalues {
			points[cell][i] *= math.Sqrt(eigenvalue)
		}
	}
	return points, nil
}

// selectOverdispersedGenes returns, in ascending order, the embeddingGeneCount retained genes whose
// Poisson residuals for depths have the largest sum of squares, Σ x²/(s·p) − Σ x.
func (j *job) selectOverdispersedGenes(depths []float64) ([]int32, error) {
	var totalDepth float64
	for _, depth := range depths {
		totalDepth += depth
	}
	genes := j.matrix.RetainedGenes()
	scores := make([]float64, len(j.matrix.Genes))
	buffers := make([]nonZeroBuffer, j.Threads)
	err := parallel.For(j.ctx, j.Threads, len(genes), func(worker, i int) error {
		row, err := j.readNonZeros(int(genes[i]), &buffers[worker])
		var total, squares float64
		for k, count := range row.Values {
			total += count
			squares += count * count / depths[row.SampleIndexes[k]]
		}
		if total >= defaultMinReads {
			scores[genes[i]] = squares*totalDepth/total - total
		}
		return err
	})
	slices.SortStableFunc(genes, func(a, b int32) int { return cmp.Compare(scores[b], scores[a]) })
	genes = genes[:min(len(genes), embeddingGeneCount)]
	slices.Sort(genes)
	return genes, err
}

// orthonormalizePoints centres each coordinate across points, and applies the Gram-Schmidt process to
// the coordinates. It returns the norm by which each was divided.
func orthonormalizePoints(points []cellPoint) (norms cellPoint) {
	var mean cellPoint
	for i := range points {
		mean.addScaled(1/float64(len(points)), &points[i])
	}
	for i := range points {
		points[i].addScaled(-1, &mean)
	}
	for k := range norms {
		var products cellPoint
		for i := range points {
			products.addScaled(points[i][k], &points[i])
		}
		norms[k] = math.Sqrt(products[k])
		if norms[k] == 0 {
			continue
		}
		for i := range points {
			point := &points[i]
			point[k] /= norms[k]
			for later := k + 1; later < embeddingDimension; later++ {
				point[later] -= point[k] * products[later] / norms[k]
			}
		}
	}
	return norms
}

// bisectCells passes to emit groupCount groups of nearly equal size that partition cells, which it reorders.
// Each split is across the principal axis of the cells' points. positions is a buffer, indexed like points.
func bisectCells(points []cellPoint, positions []float64, cells []int32, groupCount int, emit func(members []int32)) {
	const powerIterationCount = 8
	if groupCount == 1 {
		emit(cells)
		return
	}
	var mean cellPoint
	for _, cell := range cells {
		mean.addScaled(1/float64(len(cells)), &points[cell])
	}
	var axis cellPoint
	for i := range axis {
		axis[i] = 1
	}
	for range powerIterationCount {
		var next cellPoint
		for _, cell := range cells {
			deviation := points[cell]
			deviation.addScaled(-1, &mean)
			positions[cell] = deviation.dot(&axis)
			next.addScaled(positions[cell], &deviation)
		}
		axis = cellPoint{}
		if norm := math.Sqrt(next.dot(&next)); norm > 0 {
			axis.addScaled(1/norm, &next)
		}
	}
	slices.SortFunc(cells, func(a, b int32) int { return cmp.Or(cmp.Compare(positions[a], positions[b]), cmp.Compare(a, b)) })
	leftGroupCount := selectSplit(positions, cells, groupCount)
	middle := len(cells) * leftGroupCount / groupCount
	bisectCells(points, positions, cells[:middle], leftGroupCount, emit)
	bisectCells(points, positions, cells[middle:], groupCount-leftGroupCount, emit)
}

// selectSplit returns how many of groupCount groups to put on the left, so that the split of the sorted
// cells explains the most variance of their centred positions. It then falls between cell types if it can.
func selectSplit(positions []float64, cells []int32, groupCount int) (leftGroupCount int) {
	// This margin keeps the depth of the recursion logarithmic.
	margin := max(1, groupCount/16)
	leftGroupCount = groupCount / 2
	var leftSum, bestScore float64
	leftCount := 0
	for candidate := margin; candidate <= groupCount-margin; candidate++ {
		for ; leftCount < len(cells)*candidate/groupCount; leftCount++ {
			leftSum += positions[cells[leftCount]]
		}
		if score := leftSum * leftSum / float64(leftCount*(len(cells)-leftCount)); score > bestScore {
			bestScore = score
			leftGroupCount = candidate
		}
	}
	return leftGroupCount
}
