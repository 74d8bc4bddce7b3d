// Package score computes quality scores of partitions and trees.
//
// Labels are from 1. A gene with label 0 is unassigned and takes no part. An undefined score is NaN.
package score

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/corank/corank/format/graphfile"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/clustering/internal/expression"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query/geneset"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// ComputeAdjustedRand returns the index of Hubert and Arabie (1985) for two
// labellings of the same genes, and the number of genes that are assigned in both.
func ComputeAdjustedRand(labelsA, labelsB []int32) (index float64, geneCount int) {
	jointSizes := map[[2]int32]int{}
	sizesA := map[int32]int{}
	sizesB := map[int32]int{}
	// Each gene forms a pair with every earlier gene of the same cluster.
	var pairsInBoth, pairsInA, pairsInB float64
	for gene, labelA := range labelsA {
		labelB := labelsB[gene]
		if labelA == 0 || labelB == 0 {
			continue
		}
		pairsInBoth += float64(jointSizes[[2]int32{labelA, labelB}])
		pairsInA += float64(sizesA[labelA])
		pairsInB += float64(sizesB[labelB])
		jointSizes[[2]int32{labelA, labelB}]++
		sizesA[labelA]++
		sizesB[labelB]++
		geneCount++
	}
	switch {
	case geneCount < 2:
		return math.NaN(), geneCount
	case pairsInBoth == pairsInA && pairsInBoth == pairsInB:
		return 1, geneCount
	}
	expected := pairsInA * pairsInB / float64(stats.CountPairs(geneCount))
	return (pairsInBoth - expected) / ((pairsInA+pairsInB)/2 - expected), geneCount
}

// ComputeDaviesBouldin returns the index of Davies and Bouldin (1979) for clusters, which are non-empty lists of
// genes. A cluster's scatter is the power mean, with the given exponent, of its genes' distances to its centroid.
func ComputeDaviesBouldin(ctx context.Context, profiles *expression.Profiles, clusters [][]int32, exponent float64) (float64, error) {
	const minSquaredDistance = 1e-12 // Closer centroids are equal up to rounding.
	clusterCount := len(clusters)
	if clusterCount < 2 {
		return math.NaN(), nil
	}
	centroids := make([][]float64, clusterCount)
	squaredNorms := make([]float64, clusterCount)
	scatters := make([]float64, clusterCount)
	err := parallel.For(ctx, profiles.WorkerCount, clusterCount, func(_, i int) error {
		size := float64(len(clusters[i]))
		centroid := make([]float64, len(profiles.Samples))
		for _, gene := range clusters[i] {
			floats.Add(centroid, profiles.Get(gene))
		}
		floats.Scale(1/size, centroid)
		var sum float64
		for _, gene := range clusters[i] {
			sum += math.Pow(floats.Distance(profiles.Get(gene), centroid, 2), exponent)
		}
		centroids[i] = centroid
		squaredNorms[i] = floats.Dot(centroid, centroid)
		scatters[i] = math.Pow(sum/size, 1/exponent)
		return nil
	})
	if err != nil {
		return 0, err
	}
	maxRatios := make([]float64, clusterCount)
	err = parallel.For(ctx, profiles.WorkerCount, clusterCount, func(_, i int) error {
		for j := range clusterCount {
			squaredDistance := squaredNorms[i] + squaredNorms[j] - 2*floats.Dot(centroids[i], centroids[j])
			if squaredDistance > minSquaredDistance {
				maxRatios[i] = max(maxRatios[i], (scatters[i]+scatters[j])/math.Sqrt(squaredDistance))
			}
		}
		return nil
	})
	return stat.Mean(maxRatios, nil), err
}

// shuffleCount is the number of label permutations in ComputeClusterJudge.
const shuffleCount = 1000

// ComputeClusterJudge returns the mutual information between labels and each term of sets, summed, in
// nats, and its z-score against permutations of the assigned genes' labels (Gibbons and Roth 2002).
func ComputeClusterJudge(
	ctx context.Context,
	labels []int32,
	sets *geneset.Sets,
	seed uint64,
	threadCount int,
) (information, z float64, err error) {
	var assignedLabels []int32
	assignedIndexes := make([]int32, len(labels))
	sizes := make([]int, slices.Max(labels)+1)
	for gene, label := range labels {
		if label != 0 {
			assignedIndexes[gene] = int32(len(assignedLabels))
			assignedLabels = append(assignedLabels, label)
			sizes[label]++
		}
	}
	terms := make([][]int32, len(sets.Terms))
	for i, term := range sets.Terms {
		for _, gene := range term.Members {
			if labels[gene] != 0 {
				terms[i] = append(terms[i], assignedIndexes[gene])
			}
		}
	}
	geneCount := len(assignedLabels)
	nLogN := make([]float64, geneCount+1)
	for n := 1; n <= geneCount; n++ {
		nLogN[n] = float64(n) * math.Log(float64(n))
	}
	// scaleEntropy returns total times the binary entropy of part/total.
	scaleEntropy := func(total, part int) float64 { return nLogN[total] - nLogN[part] - nLogN[total-part] }
	computeInformation := func(labels []int32) float64 {
		var sum float64
		hitCounts := make([]int, len(sizes))
		for _, members := range terms {
			for _, gene := range members {
				hitCounts[labels[gene]]++
			}
			sum += scaleEntropy(geneCount, len(members))
			for _, gene := range members {
				sum -= scaleEntropy(sizes[labels[gene]], hitCounts[labels[gene]])
				hitCounts[labels[gene]] = 0
			}
		}
		return sum / float64(geneCount)
	}
	nullValues := make([]float64, shuffleCount)
	err = parallel.For(ctx, parallel.Workers(threadCount), shuffleCount, func(_, i int) error {
		shuffled := slices.Clone(assignedLabels)
		rand.New(rand.NewPCG(seed, uint64(i))).Shuffle(geneCount, func(a, b int) { shuffled[a], shuffled[b] = shuffled[b], shuffled[a] })
		nullValues[i] = computeInformation(shuffled)
		return nil
	})
	information = computeInformation(assignedLabels)
	mean, deviation := stat.MeanStdDev(nullValues, nil)
	if deviation <= 1e-12*max(1, mean) { // Every permutation gives the same partition.
		deviation = math.NaN()
	}
	return information, (information - mean) / deviation, err
}

// CountJunctions counts the single-function junctions of tree (Obayashi and Kinoshita 2009): the
// internal nodes whose leaves all share a term of sets. geneByNode holds the gene of each leaf.
func CountJunctions(tree graphfile.Tree, geneByNode []int32, sets *geneset.Sets) int {
	junctionCount := 0
	sharedTerms := make([][]int32, len(tree))
	for i, node := range tree {
		if node.Children == nil {
			sharedTerms[i] = sets.TermsOf(geneByNode[i])
			continue
		}
		sharedTerms[i] = slices.DeleteFunc(slices.Clone(sharedTerms[node.Children[0]]), func(term int32) bool {
			return slices.ContainsFunc(node.Children, func(child int32) bool { return !slices.Contains(sharedTerms[child], term) })
		})
		if len(sharedTerms[i]) > 0 && len(node.Children) > 1 {
			junctionCount++
		}
	}
	return junctionCount
}
