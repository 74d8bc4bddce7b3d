package hierarchy

import (
	"context"
	"math"
	"slices"

	"github.com/corank/corank/internal/query/clustering/internal/indexes"
)

// Linkages lists the linkage names. They and their formulas are those of R's hclust, so only ward.D2 squares the distances.
var Linkages = []string{"single", "complete", "average", "mcquitty", "median", "centroid", "ward.D", squaredWard}

const squaredWard = "ward.D2"

// updateFormula is a Lance-Williams formula. It returns the distance from a cluster K
// to the union of the clusters I and J, given their pairwise distances d and sizes n.
type updateFormula func(dIK, dJK, dIJ, nI, nJ, nK float64) float64

func updateWard(dIK, dJK, dIJ, nI, nJ, nK float64) float64 {
	return (float64((nI+nK)*dIK) + float64((nJ+nK)*dJK) - float64(nK*dIJ)) / (nI + nJ + nK)
}

var updateFormulas = map[string]updateFormula{
	"single":   func(dIK, dJK, _, _, _, _ float64) float64 { return min(dIK, dJK) },
	"complete": func(dIK, dJK, _, _, _, _ float64) float64 { return max(dIK, dJK) },
	"average":  func(dIK, dJK, _, nI, nJ, _ float64) float64 { return (float64(nI*dIK) + float64(nJ*dJK)) / (nI + nJ) },
	"mcquitty": func(dIK, dJK, _, _, _, _ float64) float64 { return (dIK + dJK) / 2 },
	"median":   func(dIK, dJK, dIJ, _, _, _ float64) float64 { return (dIK+dJK)/2 - dIJ/4 },
	"centroid": func(dIK, dJK, dIJ, nI, nJ, _ float64) float64 {
		return (float64(nI*dIK) + float64(nJ*dJK) - nI*nJ*dIJ/(nI+nJ)) / (nI + nJ)
	},
	"ward.D":    updateWard,
	squaredWard: updateWard,
}

// unknownCluster marks a nearest neighbor that must be searched for again.
const unknownCluster = -1

// nearestNeighbor caches a cluster's distances to the clusters with higher IDs.
type nearestNeighbor[T float] struct {
	cluster int32
	// distance is that to cluster, or a lower bound on all if cluster is unknown.
	// secondBound is a lower bound on the distances to the other clusters.
	distance, secondBound T
}

// observe records the distance to a cluster other than the current nearest.
func (n *nearestNeighbor[T]) observe(cluster int32, distance T) {
	if distance < n.distance || distance == n.distance && cluster < n.cluster {
		*n = nearestNeighbor[T]{cluster: cluster, distance: distance, secondBound: n.distance}
	} else if distance < n.secondBound {
		n.secondBound = distance
	}
}

// agglomerator repeatedly merges the closest pair of clusters. It searches a row only
// when its lower bound is the minimum (Müllner 2011), which, unlike a nearest-neighbor
// chain, supports every linkage and the tie rule. A cluster's ID is its lowest item.
type agglomerator[T float] struct {
	*distanceMatrix[T]
	update updateFormula
	// active lists the IDs of the current clusters, ascending.
	active  []int32
	sizes   []float64
	nearest []nearestNeighbor[T]
	// columnI and columnJ hold the distances from each of active to the two merging clusters.
	columnI, columnJ []T
}

// agglomerate returns the tree of the items of distances, whose cells it overwrites.
// Ties go to the lowest pair. The Ward linkages require an offset of 0.
func agglomerate[T float](ctx context.Context, distances *distanceMatrix[T], linkage string, reportProgress func(float64)) (Tree, error) {
	if linkage == squaredWard {
		for i, distance := range distances.cells {
			distances.cells[i] = distance * distance
		}
	}
	itemCount := distances.itemCount
	a := agglomerator[T]{
		distanceMatrix: distances,
		update:         updateFormulas[linkage],
		active:         indexes.NewSequence(itemCount),
		sizes:          slices.Repeat([]float64{1}, itemCount),
		nearest:        make([]nearestNeighbor[T], itemCount),
		columnI:        make([]T, itemCount),
		columnJ:        make([]T, itemCount),
	}
	for index := range a.active {
		a.searchNearest(index)
	}
	nodes := indexes.NewSequence(itemCount)
	tree := make(Tree, 0, itemCount)
	for len(a.active) > 1 {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		index := a.findClosestPair()
		i := a.active[index]
		j := a.nearest[i].cluster
		height := distances.offset + float64(a.nearest[i].distance)
		if linkage == squaredWard {
			height = math.Sqrt(height)
		}
		tree = append(tree, Merge{min(nodes[i], nodes[j]), max(nodes[i], nodes[j]), height})
		nodes[i] = int32(itemCount + len(tree) - 1)
		a.mergeWithNearest(index)
		remaining := float64(len(a.active)) / float64(itemCount)
		reportProgress(1 - remaining*remaining)
	}
	return tree, nil
}

// searchNearest recomputes the nearest neighbor of active[index].
func (a *agglomerator[T]) searchNearest(index int) {
	rowBase := a.rowBase(a.active[index])
	nearest := nearestNeighbor[T]{unknownCluster, T(math.Inf(1)), T(math.Inf(1))}
	for _, j := range a.active[index+1:] {
		if distance := a.cells[rowBase+int(j)]; distance < nearest.secondBound {
			nearest.observe(j, distance)
		}
	}
	a.nearest[a.active[index]] = nearest
}

// findClosestPair returns the index in active of the lower cluster of the closest pair.
func (a *agglomerator[T]) findClosestPair() int {
	for {
		bestIndex := 0
		minDistance := T(math.Inf(1))
		for index, i := range a.active {
			if distance := a.nearest[i].distance; distance < minDistance {
				bestIndex = index
				minDistance = distance
			}
		}
		if a.nearest[a.active[bestIndex]].cluster != unknownCluster {
			return bestIndex
		}
		a.searchNearest(bestIndex)
	}
}

// mergeWithNearest merges the nearest neighbor of active[index] into it.
func (a *agglomerator[T]) mergeWithNearest(index int) {
	i := a.active[index]
	j := a.nearest[i].cluster
	distanceIJ := float64(a.nearest[i].distance)
	indexJ, _ := slices.BinarySearch(a.active, j)
	a.active = slices.Delete(a.active, indexJ, indexJ+1)
	// Every cell of a column is a cache miss. In a loop of their own, the misses overlap.
	for indexK, k := range a.active {
		if k != i {
			a.columnI[indexK] = *a.at(k, i)
			a.columnJ[indexK] = *a.at(k, j)
		}
	}
	for indexK, k := range a.active {
		if k == i {
			continue
		}
		distance := T(a.update(float64(a.columnI[indexK]), float64(a.columnJ[indexK]), distanceIJ, a.sizes[i], a.sizes[j], a.sizes[k]))
		*a.at(k, i) = distance
		nearest := &a.nearest[k]
		if nearest.cluster == i || nearest.cluster == j {
			nearest.cluster = unknownCluster
			nearest.distance = nearest.secondBound
		}
		if k < i {
			nearest.observe(i, distance)
		}
	}
	a.sizes[i] += a.sizes[j]
	a.searchNearest(index)
}
