package information

import "math/bits"

const (
	// lanes is the number of genes in a column panel.
	lanes = 32
	// batchSize is the maximum number of scans in one call of a kernel.
	batchSize = 16
)

// vector holds one number for each gene of a panel.
type vector [lanes]int64

// scanBatch requests the nearest neighbors of points[from:from+count] of one gene, paired with
// each gene of the panel in which that sample has a smaller k-NN distance.
type scanBatch struct {
	points            []point
	from, count, gene int
	k                 int
	// values and knnDistances belong to the panel, and are indexed by sample.
	values, knnDistances []vector
	// terms holds the term that each sample count adds to a sum.
	terms []int64

	// activeLanes has a bit for each lane that a scan served. radii holds the radius of the
	// neighbors in that lane's gene.
	activeLanes [batchSize]uint32
	radii       [batchSize]vector
	// sums accumulates the term of the neighbors' radius in the scanned gene.
	sums vector

	// The kernels' working space.
	nearest [MaxNeighbors]vector
	order   scanOrder
}

// scanPortable visits the other samples in order of their distance in the scanned gene. Each
// lane retains the k samples that are nearest in its own gene, and finishes when the scan
// distance exceeds the largest of those k distances. Until then, a new sample that is nearer
// in the lane's gene is also nearer in the maximum norm. So the retained samples are the k
// nearest neighbors, and the last one added is the farthest in the scanned gene.
func scanPortable(w *scanBatch) {
	for i, center := range w.points[w.from:][:w.count] {
		w.order.start(w.points, w.from+i)
		w.activeLanes[i] = 0
		for lane, other := range &w.knnDistances[center.sample] {
			w.activeLanes[i] |= less(other, center.knnDistanceKey(w.gene)) << lane
		}
		for active := w.activeLanes[i]; active != 0; active &= active - 1 {
			lane := uint(bits.TrailingZeros32(active))
			lastStep, radius := w.scanLane(lane, w.values[center.sample][lane])
			w.sums[lane] = w.sums[lane] + w.terms[lastStep]
			w.radii[i][lane] = radius
		}
	}
}

// scanLane runs the scan for one lane, in which the centre has the value centerValue. It returns
// the step of the last neighbor added, and the neighbors' radius in the lane's gene.
func (w *scanBatch) scanLane(lane uint, centerValue int64) (lastStep int, radius int64) {
	// The three largest of the k distances are variables, with a 0 for the smallest if k is 2.
	values := w.values
	smaller := w.nearest[:max(0, w.k-3)]
	third := int64(min(1, w.k-2)) * maxDistance
	second := int64(maxDistance)
	radius = int64(maxDistance)
	for rank := range smaller {
		smaller[rank][0] = maxDistance
	}
	for step := 0; ; {
		for _, next := range w.order.stepsFrom(step) {
			step++
			if next.value >= radius {
				return lastStep, radius
			}
			other := values[next.sample][lane%lanes]
			distance := max(other-centerValue, centerValue-other)
			if distance < radius {
				lastStep = step
			}
			for rank := range smaller {
				retained := &smaller[rank][0]
				*retained, distance = min(*retained, distance), max(*retained, distance)
			}
			third, second, radius = min(third, distance), min(second, max(third, distance)), min(radius, max(second, distance))
		}
	}
}

// scanOrder lists the points around a centre, nearest first, with their distances as values. It is
// extended on demand.
type scanOrder struct {
	steps, points []point
	center        int64
	left, right   int
}

func (p *scanOrder) start(points []point, center int) {
	*p = scanOrder{p.steps[:0], points, points[center].value, center - 1, center + 1}
}

// stepsFrom returns a non-empty batch of the steps that start at index step.
func (p *scanOrder) stepsFrom(step int) []point {
	const batchSteps = 16
	for len(p.steps) < min(step+batchSteps, len(p.points)-2) {
		left := p.center - p.points[p.left].value
		right := p.points[p.right].value - p.center
		takeRight := int(less(right, left))
		p.steps = append(p.steps, point{value: min(left, right), sample: p.points[p.left+takeRight*(p.right-p.left)].sample})
		p.left = p.left - 1 + takeRight
		p.right = p.right + takeRight
	}
	return p.steps[step:]
}
