package clustering

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/clustering/internal/expression"
	"github.com/corank/corank/internal/query/clustering/internal/indexes"
	"github.com/corank/corank/internal/query/clustering/internal/preservation"
	"github.com/corank/corank/internal/resource"
)

// PreservationOptions configures ComputePreservation. The zero value has WGCNA's defaults.
type PreservationOptions struct {
	// Permutations is the size of the null distribution, in [10, 1000000]. The default is 100.
	Permutations int
	// MaxSize is the number of genes to which a larger cluster is subsampled, at least 3. The default is 1000.
	MaxSize int
	// Signed makes the adjacency ((1 + r)/2)^12 instead of r^6.
	Signed bool
	// Seed determines the permutations and the subsamples.
	Seed uint64
	// Normalize and MinOverlap apply to each matrix by itself, as in engine.Options.
	Normalize  normalize.Recipe
	MinOverlap float64
	resource.Limits
	event.Listener
}

// minPreservationSamples is the minimum sample count of each matrix.
const minPreservationSamples = 5

// Check returns an error if an option is out of range.
func (o PreservationOptions) Check() error {
	const minPermutations, maxPermutations = 10, 1_000_000
	switch {
	case o.Permutations != 0 && (o.Permutations < minPermutations || o.Permutations > maxPermutations):
		return option.Errorf("{Permutations} must be in [%d, %d], got %d", minPermutations, maxPermutations, o.Permutations)
	case o.MaxSize != 0 && o.MaxSize < preservation.MinModuleSize:
		return option.Errorf("{MaxSize} must be at least %d, got %d", preservation.MinModuleSize, o.MaxSize)
	}
	return nil
}

// ComputePreservation tests whether the clusters of reference, which are in the file at partitionPath,
// hold in test, by the statistics of WGCNA's modulePreservation. It closes both matrices.
//
// The result has a row for each cluster, with the columns cluster, genes, z_summary, median_rank, p, q and their
// components. Only genes that vary in both matrices count. A cluster with fewer than 3 of them has NaN values.
func ComputePreservation(
	ctx context.Context, reference, test *matrix.Reader, partitionPath string, options PreservationOptions,
) (_ table.Batch, err error) {
	defer parallel.Recover(&err)
	defer reference.Close()
	defer test.Close()
	err = cmp.Or(
		options.Check(),
		checkPreservationSamples(reference.Name(), reference.Samples),
		checkPreservationSamples(test.Name(), test.Samples),
	)
	if err != nil {
		return nil, err
	}
	config := preservation.Config{
		PermutationCount: cmp.Or(options.Permutations, 100),
		MaxSize:          cmp.Or(options.MaxSize, 1000),
		IsSigned:         options.Signed,
		Seed:             options.Seed,
		Listener:         options.Listener,
	}
	engineOptions := engine.Options{
		Normalize: options.Normalize, MinOverlap: options.MinOverlap, Limits: options.Limits, Listener: options.Listener,
	}
	readers := []*matrix.Reader{reference, test}
	alignment, err := expression.LoadAlignment(ctx, readers, engineOptions, config.ComputeRequirement)
	if err != nil {
		return nil, err
	}
	defer alignment.Close()
	for _, profiles := range alignment.Matrices {
		if err := checkPreservationSamples(profiles.Name+", after normalisation,", profiles.Samples); err != nil {
			return nil, err
		}
	}
	first := alignment.Matrices[0]
	loadOptions := LoadOptions{
		GeneIDs: first.GeneIDs, Labels: first.Labels, Source: first.Name, AllowUnknownGenes: true, Listener: options.Listener,
	}
	partition, lines, err := loadWithLines(ctx, partitionPath, loadOptions)
	if err != nil {
		return nil, err
	}
	modules := make([][]int32, partition.ClusterCount()+1)
	for item, gene := range alignment.Genes[0] {
		modules[partition.Labels[gene]] = append(modules[partition.Labels[gene]], int32(item))
	}
	modules = modules[1:]
	background := selectBackground(alignment, partition, lines)
	if err := checkModuleSizes(modules, len(background), config.MaxSize, options.Listener); err != nil {
		return nil, fmt.Errorf("%s: %w", partitionPath, err)
	}
	options.Infof("testing %d clusters against %d permutations of %d genes",
		len(modules), config.PermutationCount, len(background))
	columns, err := preservation.Run(ctx, alignment, modules, background, config)
	if err != nil {
		return nil, err
	}
	return slices.Insert(columns, 0, partition.Column(indexes.NewSequence(len(modules) + 1)[1:])), nil
}

// checkPreservationSamples returns an error if the matrix called name has too few samples.
func checkPreservationSamples(name string, samples []string) error {
	if len(samples) < minPreservationSamples {
		return fmt.Errorf("%s has %d samples, %q, but preservation requires at least %d in each matrix",
			name, len(samples), samples, minPreservationSamples)
	}
	return nil
}

// selectBackground returns the items that could have been in a cluster. lines is 0 for each gene that the
// partition's file omits. If the file lists unassigned genes, those that it omits took no part in the clustering.
func selectBackground(alignment *expression.Alignment, partition *Partition, lines []int) []int32 {
	items := indexes.NewSequence(alignment.ItemCount())
	isListed := func(gene int32) bool { return lines[gene] != 0 }
	if !slices.ContainsFunc(partition.Members()[0], isListed) {
		return items
	}
	return slices.DeleteFunc(items, func(item int32) bool { return !isListed(alignment.Genes[0][item]) })
}

// checkModuleSizes returns an error if none of modules can be tested, and logs those that are too small or too large.
func checkModuleSizes(modules [][]int32, backgroundCount, maxSize int, listener event.Listener) error {
	var smallCount, largeCount int
	for _, items := range modules {
		switch {
		case len(items) == backgroundCount:
			return fmt.Errorf("one cluster has all %d genes, so permutations have no others to draw; "+
				"use matrices that also have the genes outside it", backgroundCount)
		case len(items) < preservation.MinModuleSize:
			smallCount++
		case len(items) > maxSize:
			largeCount++
		}
	}
	if smallCount == len(modules) {
		return fmt.Errorf("none of its %d clusters has %d genes that vary in both matrices; "+
			"use clusters of the reference matrix's genes", len(modules), preservation.MinModuleSize)
	}
	if smallCount > 0 {
		listener.Infof("%d clusters have fewer than %d genes that vary in both matrices, and so no statistics",
			smallCount, preservation.MinModuleSize)
	}
	if largeCount > 0 {
		listener.Infof("%d clusters exceed {MaxSize %d}, so each is tested on a random sample of that size",
			largeCount, maxSize)
	}
	return nil
}
