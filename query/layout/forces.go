package layout

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// A simulation has maxIterations, or half as many above maxSmallNodes nodes. That lengthens the
	// mean edge of such a component by at most 3% in real networks.
	maxIterations, maxSmallNodes = 200, 500
	// coolingFactor multiplies the maximum step in each of maxIterations, after which that is 1/160 of its
	// initial value.
	coolingFactor = 0.975
	// softening keeps the repulsion of coincident nodes finite.
	softening = 1e-9
	// medianSpacing is the median nearest-neighbor distance before overlaps are resolved.
	medianSpacing = 1.4
	// maxSpreadIterations bounds the resolution of overlaps. Scaling removes any that remain.
	maxSpreadIterations = 30
	// nodeStiffness is the total stiffness per node, and ellipseAspect the approximate ratio
	// of width to height.
	nodeStiffness, ellipseAspect = 0.6, 1.4
	// groupGravity pulls a node to the centre of its community, against 1 for that of its component.
	groupGravity = 1.2
)

// computeSquaredNorm returns x² + y². The conversions prevent fused multiply-add, so that
// results are the same on every processor.
func computeSquaredNorm(x, y float64) float64 { return float64(x*x) + float64(y*y) }

// addScaled returns p + factor·(x, y).
func (p Point) addScaled(factor, x, y float64) Point {
	return Point{p.X + float64(factor*x), p.Y + float64(factor*y)}
}

// runSimulation sets the points of c, with their bounding box at the origin.
func (c *component) runSimulation(ctx context.Context, seed uint64) error {
	c.points = make([]Point, len(c.nodes))
	if len(c.nodes) == 1 {
		return nil
	}
	random := rand.New(rand.NewPCG(seed, uint64(len(c.nodes))))
	side := math.Sqrt(float64(len(c.nodes)))
	for i := range c.points {
		c.points[i] = Point{}.addScaled(side, random.Float64(), random.Float64())
	}
	c.normalizeSprings()
	forces := make([]Point, len(c.points))
	repel := addRepulsion
	if len(c.points) > maxExactNodes {
		repel = newRepulsionTree(len(c.points)).addRepulsion
	}
	step := side
	iterationCount := maxIterations
	stepFactor := coolingFactor
	if len(c.points) > maxSmallNodes {
		iterationCount /= 2
		stepFactor *= coolingFactor
	}
	for range iterationCount {
		if err := ctx.Err(); err != nil {
			return err
		}
		clear(forces)
		repel(c.points, forces)
		addSpringForces(c.points, c.springs, forces)
		addGravity(c.points, forces)
		if c.groups != nil {
			addGroupAttraction(c.points, c.groups, forces)
		}
		for i, f := range forces {
			c.points[i] = c.points[i].addScaled(step/max(step, math.Sqrt(computeSquaredNorm(f.X, f.Y))), f.X, f.Y)
		}
		step *= stepFactor
	}
	alignPrincipalAxis(c.points)
	separatePoints(c.points)
	translateToOrigin(c.points)
	return ctx.Err()
}

// addRepulsion adds a force of 1/distance between every two points.
func addRepulsion(points, forces []Point) {
	for i, p := range points {
		forces[i] = repelPoints(p, points[:i], forces[:i])
	}
}

// repelPoints adds to forces the repulsion of points by p, and returns the reaction on p.
func repelPoints(p Point, points, forces []Point) (reaction Point) {
	forces = forces[:len(points)]
	for i, q := range points {
		dx := p.X - q.X
		dy := p.Y - q.Y
		repulsion := 1 / (computeSquaredNorm(dx, dy) + softening)
		reaction = reaction.addScaled(repulsion, dx, dy)
		forces[i] = forces[i].addScaled(-repulsion, dx, dy)
	}
	return reaction
}

// addSpringForces adds a force of distance² along each spring.
func addSpringForces(points []Point, springs []spring, forces []Point) {
	for _, s := range springs {
		dx := points[s.a].X - points[s.b].X
		dy := points[s.a].Y - points[s.b].Y
		attraction := s.stiffness * math.Sqrt(computeSquaredNorm(dx, dy))
		forces[s.a], forces[s.b] = forces[s.a].addScaled(-attraction, dx, dy), forces[s.b].addScaled(attraction, dx, dy)
	}
}

// normalizeSprings divides the stiffness of each spring by the lower degree of its nodes.
func (c *component) normalizeSprings() {
	degrees := make([]float64, len(c.nodes))
	for _, s := range c.springs {
		degrees[s.a]++
		degrees[s.b]++
	}
	for i, s := range c.springs {
		c.springs[i].stiffness *= nodeStiffness / min(degrees[s.a], degrees[s.b])
	}
}

// addGravity adds a linear attraction to the origin. Together with the repulsion, it would
// fill an ellipse uniformly.
func addGravity(points, forces []Point) {
	for i, p := range points {
		forces[i] = forces[i].addScaled(-1, p.X, float64(ellipseAspect*p.Y))
	}
}

// addGroupAttraction adds a pull to the centre of each point's group.
func addGroupAttraction(points []Point, groups []int32, forces []Point) {
	sums := make([]Point, slices.Max(groups)+1)
	sizes := make([]float64, len(sums))
	for i, group := range groups {
		sums[group] = sums[group].addScaled(1, points[i].X, points[i].Y)
		sizes[group]++
	}
	for i, group := range groups {
		forces[i] = forces[i].addScaled(groupGravity, sums[group].X/sizes[group]-points[i].X,
			sums[group].Y/sizes[group]-points[i].Y)
	}
}

// alignPrincipalAxis turns points so that their principal axis is horizontal.
func alignPrincipalAxis(points []Point) {
	var center Point
	for _, p := range points {
		center = center.addScaled(1/float64(len(points)), p.X, p.Y)
	}
	// The sum of the points' complex squares has twice the axis's angle.
	var re, im float64
	for _, p := range points {
		x := p.X - center.X
		y := p.Y - center.Y
		re = re + float64(x*x) - float64(y*y)
		im = im + float64(2*x*y)
	}
	length := math.Sqrt(computeSquaredNorm(re, im))
	if length == 0 {
		return
	}
	cos := math.Sqrt(max(0, 1+re/length) / 2)
	sin := math.Copysign(math.Sqrt(max(0, 1-re/length)/2), im)
	for i, p := range points {
		points[i] = Point{}.addScaled(cos, p.X, p.Y).addScaled(sin, p.Y, -p.X)
	}
}

// separatePoints scales points and resolves overlaps, until no distance is below 1.
func separatePoints(points []Point) {
	const targetDistance = 1.15 // above 1, for faster convergence
	distances := computeNearestDistances(points)
	slices.Sort(distances)
	scalePoints(points, medianSpacing/distances[len(distances)/2])
	for iteration, hasOverlap := 0, true; hasOverlap && iteration < maxSpreadIterations; iteration++ {
		hasOverlap = false
		order := sortByX(points)
		for position, i := range order {
			for _, j := range order[position+1:] {
				dx := points[i].X - points[j].X
				if dx < -targetDistance {
					break
				}
				dy := points[i].Y - points[j].Y
				if d := computeSquaredNorm(dx, dy); d < 1 {
					repulsion := (targetDistance/math.Sqrt(d+softening) - 1) / 2
					points[i], points[j] = points[i].addScaled(repulsion, dx, dy), points[j].addScaled(-repulsion, dx, dy)
					hasOverlap = true
				}
			}
		}
	}
	scalePoints(points, max(1, (1+1e-6)/slices.Min(computeNearestDistances(points))))
}

// sortByX returns the indexes of points by ascending X.
func sortByX(points []Point) []int {
	order := make([]int, len(points))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return cmp.Or(cmp.Compare(points[i].X, points[j].X), i-j) })
	return order
}

// computeNearestDistances returns each point's distance to the closest other.
func computeNearestDistances(points []Point) []float64 {
	distances := make([]float64, len(points))
	order := sortByX(points)
	for position, i := range order {
		squaredDistance := math.Inf(1)
		for _, direction := range [2]int{-1, 1} {
			for other := position + direction; other >= 0 && other < len(order); other += direction {
				q := points[order[other]]
				dx := points[i].X - q.X
				if dx*dx >= squaredDistance {
					break
				}
				squaredDistance = min(squaredDistance, computeSquaredNorm(dx, points[i].Y-q.Y))
			}
		}
		distances[i] = math.Sqrt(squaredDistance)
	}
	return distances
}

func scalePoints(points []Point, factor float64) {
	for i, p := range points {
		points[i] = Point{}.addScaled(factor, p.X, p.Y)
	}
}

// translateToOrigin shifts points so that their minimum X and Y are 0.
func translateToOrigin(points []Point) {
	corner := points[0]
	for _, p := range points {
		corner = Point{min(corner.X, p.X), min(corner.Y, p.Y)}
	}
	for i, p := range points {
		points[i] = p.addScaled(-1, corner.X, corner.Y)
	}
}
