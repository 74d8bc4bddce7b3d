package clustering

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/graphfile"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/clustering/internal/expression"
	"github.com/corank/corank/internal/query/clustering/internal/score"
	"github.com/corank/corank/internal/query/community"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query/geneid"
	"github.com/corank/corank/query/geneset"
	"github.com/corank/corank/query/graph"
)

// JudgeOptions configures Judge.
type JudgeOptions struct {
	// PartitionPaths are tables of gene and cluster, and TreePaths are Newick files.
	PartitionPaths, TreePaths []string
	// Weights selects the edge weights of modularity.
	Weights Weighting
	// LoadTerms, if not nil, returns the terms of every size over geneIDs, without the genes whose exclusionReasons
	// are not "". includeIEA is true if the score's authors used electronic annotation. Trees require it.
	LoadTerms func(ctx context.Context, geneIDs, exclusionReasons []string, includeIEA bool) (*geneset.Sets, error)
	// MinTermSize and MaxTermSize bound the size of a term; a maximum of 0 is no limit. If both are nil, trees
	// use terms of 5 to 19 genes. Otherwise, and for partitions, the defaults are 10 and no limit.
	MinTermSize, MaxTermSize *int
	// Seed determines the permutations of ClusterJudge.
	Seed uint64
	resource.Limits
	event.Listener
}

// The default term sizes of Gibbons and Roth (2002) for partitions, and of Obayashi and Kinoshita (2009) for trees.
const (
	partitionMinTermSize             = 10
	treeMinTermSize, treeMaxTermSize = 5, 19
)

// judge holds the data of one call of Judge. A score is omitted if the data that it requires is nil.
type judge struct {
	JudgeOptions
	sourceName                string
	geneIDs, exclusionReasons []string
	labels                    annotation.GeneLabels
	graph                     *graph.Graph
	weights                   []float32
	profiles                  *expression.Profiles
	scores                    *scoreTable
}

// Judge returns a row of scores for each partition and each tree of options: modularity if input has a network,
// the Davies-Bouldin index if it has a matrix, annotation scores, and the adjusted Rand index of each pair.
func Judge(ctx context.Context, input Input, options JudgeOptions) (_ table.Batches, err error) {
	defer parallel.Recover(&err)
	defer input.closeMatrix()
	paths := slices.Concat(options.PartitionPaths, options.TreePaths)
	for i, path := range paths {
		if slices.Contains(paths[:i], path) {
			return nil, fmt.Errorf("%s is listed twice", path)
		}
	}
	if len(options.TreePaths) > 0 && options.LoadTerms == nil {
		return nil, option.Errorf("trees are scored by the terms of their genes; set {LoadTerms}")
	}
	j := &judge{JudgeOptions: options, scores: newScoreTable("name", paths...)}
	defer func() {
		if j.profiles != nil {
			j.profiles.Close()
		}
	}()
	if err := j.loadInput(ctx, input); err != nil {
		return nil, err
	}
	if err := j.scorePartitions(ctx); err != nil {
		return nil, err
	}
	if err := j.scoreTrees(ctx); err != nil {
		return nil, err
	}
	return table.Of(j.scores.columns...), nil
}

// loadInput loads the profiles and the graph, which share the memory limit.
func (j *judge) loadInput(ctx context.Context, input Input) (err error) {
	if input.View == nil && input.Matrix == nil {
		return errors.New("scoring requires a network or an expression matrix")
	}
	work := workgraph.Work{PerEdge: 4, PerGeneAndThread: 8} // weights, and permuted labels
	var graphBytes int64
	if input.View != nil {
		input.View, err = input.View.ForTraversal(ctx, j.Listener)
		if err != nil {
			return err
		}
		graphBytes = work.Bytes(len(input.View.Genes), countMaxEdges(input.View), j.Weights.RequiredWeights(), 1) - resource.ProcessBytes
	}
	if input.Matrix != nil {
		input.Engine.Limits = j.Limits
		input.Engine.Listener = j.Listener
		j.profiles, err = input.loadProfiles(ctx, graphBytes)
		if err != nil {
			return err
		}
		work.Fixed = j.profiles.Bytes()
		j.sourceName = j.profiles.Name
		j.geneIDs = j.profiles.GeneIDs
		j.labels = input.Matrix.Labels
		j.exclusionReasons = j.profiles.ExclusionReasons
	}
	if input.View == nil {
		return nil
	}
	j.sourceName = input.View.Path
	j.geneIDs = input.View.Genes
	j.labels = input.View.Labels
	j.exclusionReasons, err = input.View.ExclusionReasons()
	if err != nil {
		return err
	}
	j.graph, err = workgraph.LoadWithin(ctx, input.View, j.Weights.RequiredWeights(), work, j.Limits)
	if err != nil {
		return err
	}
	j.Threads = j.graph.MaxThreads
	j.weights, err = j.Weights.ComputeWeights(j.graph, input.View.Scoring)
	return err
}

// loadTerms returns the terms for trees if forTrees is true, and otherwise those for partitions.
func (j *judge) loadTerms(ctx context.Context, forTrees bool) (*geneset.Sets, error) {
	minSize := partitionMinTermSize
	maxSize := 0
	if forTrees && j.MinTermSize == nil && j.MaxTermSize == nil {
		minSize = treeMinTermSize
		maxSize = treeMaxTermSize
	}
	if j.MinTermSize != nil {
		minSize = *j.MinTermSize
	}
	if j.MaxTermSize != nil {
		maxSize = *j.MaxTermSize
	}
	terms, err := j.LoadTerms(ctx, j.geneIDs, j.exclusionReasons, forTrees)
	if err != nil {
		return nil, err
	}
	terms, err = terms.Sized(minSize, maxSize)
	if err != nil {
		return nil, option.Errorf("%w; change {MinTermSize} or {MaxTermSize}", err)
	}
	smallest, largest := terms.SizeRange()
	j.Infof("using %d terms of size %d to %d, which cover %d genes", len(terms.Terms), smallest, largest, len(terms.Annotated()))
	return terms, nil
}

func (j *judge) scorePartitions(ctx context.Context) (err error) {
	partitions := make([]*Partition, len(j.PartitionPaths))
	for i, path := range j.PartitionPaths {
		partitions[i], err = Load(ctx, path, LoadOptions{GeneIDs: j.geneIDs, Labels: j.labels, Source: j.sourceName, Listener: j.Listener})
		if err != nil {
			return err
		}
	}
	var terms *geneset.Sets
	if j.LoadTerms != nil && len(partitions) > 0 {
		terms, err = j.loadTerms(ctx, false)
		if err != nil {
			return err
		}
	}
	for row, partition := range partitions {
		if err := j.scorePartition(ctx, row, partition, terms); err != nil {
			return err
		}
		for i, other := range partitions {
			index, _ := score.ComputeAdjustedRand(partition.Labels, other.Labels)
			j.scores.setScore(row, "ari_"+j.PartitionPaths[i], index)
		}
	}
	return nil
}

// scorePartition sets the scores of partition in row. terms may be nil.
func (j *judge) scorePartition(ctx context.Context, row int, partition *Partition, terms *geneset.Sets) error {
	partition.setSizeScores(j.scores, row)
	if j.graph != nil {
		j.scores.setScore(row, "modularity", community.ComputeModularity(j.graph, partition.Labels, j.weights))
		j.scores.setScore(row, "modularity_unweighted", community.ComputeModularity(j.graph, partition.Labels, nil))
	}
	if j.profiles != nil {
		var clusters [][]int32
		for _, members := range partition.Members()[1:] {
			if genes := j.profiles.FindGenes(partition.Genes, members); genes != nil {
				clusters = append(clusters, genes)
			}
		}
		for i, column := range []string{"davies_bouldin", "davies_bouldin_rms"} {
			index, err := score.ComputeDaviesBouldin(ctx, j.profiles, clusters, float64(i+1))
			if err != nil {
				return err
			}
			j.scores.setScore(row, column, index)
		}
	}
	if terms == nil {
		return nil
	}
	// Excluded genes have no terms, so a cluster of them would otherwise look informative.
	labels := slices.Clone(partition.Labels)
	for gene, reason := range j.exclusionReasons {
		if reason != "" {
			labels[gene] = 0
		}
	}
	information, z, err := score.ComputeClusterJudge(ctx, labels, terms, j.Seed, j.Threads)
	j.scores.setScore(row, "mutual_information", information)
	j.scores.setScore(row, "clusterjudge_z", z)
	return err
}

func (j *judge) scoreTrees(ctx context.Context) error {
	if len(j.TreePaths) == 0 {
		return nil
	}
	terms, err := j.loadTerms(ctx, true)
	if err != nil {
		return err
	}
	resolver := geneid.NewLabelled(j.geneIDs, j.sourceName, j.labels)
	for i, path := range j.TreePaths {
		tree, err := graphfile.ReadNewick(ctx, path)
		if err != nil {
			return err
		}
		geneByNode := slices.Repeat([]int32{geneid.Missing}, len(tree))
		for index, node := range tree {
			if node.Children != nil {
				continue
			}
			geneByNode[index], err = resolver.Resolve(node.Name)
			if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
		}
		row := len(j.PartitionPaths) + i
		j.scores.setScore(row, "genes", float64(len(geneid.Distinct(geneByNode))))
		for _, namespace := range terms.Namespaces() {
			namespaceTerms := terms.Filter(func(term *geneset.Term) bool { return term.Namespace == namespace })
			column := strings.TrimSuffix("junctions_"+namespace, "_")
			j.scores.setScore(row, column, float64(score.CountJunctions(tree, geneByNode, namespaceTerms)))
		}
	}
	return nil
}
