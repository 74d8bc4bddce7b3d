package hierarchy

import (
	"context"
	"math"
	"slices"

	"github.com/corank/corank/internal/parallel"
)

// The values of HybridOptions.Assign.
const (
	AssignOnBranch = "branch" // the modules on the gene's own branch
	AssignAnywhere = "all"    // every module
	AssignNone     = "none"   // no module
)

// HybridOptions configures the dynamic hybrid tree cut of Langfelder, Zhang and Horvath (2008).
type HybridOptions struct {
	// MinSize is the minimum number of genes in a module.
	MinSize int
	// DeepSplit is in [0, 4]. Higher values give more, smaller modules.
	DeepSplit int
	// Assign selects the modules that an unlabelled gene may join in the second (PAM) stage.
	Assign string
}

// scatterFractions is indexed by DeepSplit. It is the maximum core scatter, as a fraction of the height range.
var scatterFractions = [...]float64{0.64, 0.73, 0.82, 0.91, 0.95}

// branch is either basic, with a list of genes, or composite, with a list of basic branches.
type branch struct {
	size int
	// genes is in order of joining, so the core is a prefix.
	genes         []int32
	basicBranches []*branch
	// attachHeight is the height at which the branch became part of a composite one.
	attachHeight float64
	// isTooSmall marks an absorbed branch that met the scatter and gap criteria.
	isAbsorbed, isTooSmall bool
	// label is the branch's module, or 0.
	label int32
}

// hybridCut is the state of one cut.
type hybridCut[T float] struct {
	distances *distanceMatrix[T]
	minSize   int
	// referenceHeight is the 5th percentile of the merge heights. Merges above cutHeight are ignored.
	referenceHeight, cutHeight float64
	// A module's core scatter is below maxScatter, and more than minGap below its attachHeight.
	maxScatter, minGap float64
	// basicBranches is in order of creation.
	basicBranches []*branch
	// compositeByGene holds the composite branch that absorbed each gene, or nil.
	compositeByGene []*branch
}

// cutHybrid returns each leaf's module, numbered from 1 in order of creation, or 0.
func cutHybrid[T float](
	ctx context.Context,
	distances *distanceMatrix[T],
	tree Tree,
	options HybridOptions,
	workerCount int,
) ([]int32, error) {
	referenceHeight := tree[max(1, int(math.RoundToEven(0.05*float64(len(tree)))))-1].Height
	heightRange := 0.99 * (tree[len(tree)-1].Height - referenceHeight)
	fraction := scatterFractions[options.DeepSplit]
	c := hybridCut[T]{
		distances:       distances,
		minSize:         options.MinSize,
		referenceHeight: referenceHeight,
		cutHeight:       referenceHeight + heightRange,
		maxScatter:      referenceHeight + float64(fraction*heightRange),
		minGap:          0.75 * (1 - fraction) * heightRange,
		compositeByGene: make([]*branch, distances.itemCount),
	}
	labels := make([]int32, distances.itemCount)
	merges := tree[:tree.CountMerges(c.cutHeight)]
	if len(merges) < c.minSize {
		return labels, nil
	}
	c.buildBranches(merges)
	var modules []*branch
	for _, b := range c.basicBranches {
		if b.isAbsorbed || b.size < c.minSize {
			continue
		}
		if scatter := c.computeCoreScatter(b); scatter < c.maxScatter && b.attachHeight-scatter > c.minGap {
			modules = append(modules, b)
			b.label = int32(len(modules))
			for _, gene := range b.genes {
				labels[gene] = b.label
			}
		}
	}
	if options.Assign == AssignNone {
		return labels, nil
	}
	return labels, c.assignUnlabelled(ctx, labels, modules, options.Assign, workerCount)
}

// buildBranches replays merges, and distributes the genes among branches.
func (c *hybridCut[T]) buildBranches(merges []Merge) {
	branchByNode := make([]*branch, c.distances.itemCount, c.distances.itemCount+len(merges))
	for _, merge := range merges {
		left := branchByNode[merge.Left]
		merged := branchByNode[merge.Right]
		switch {
		case merged == nil:
			merged = &branch{size: 2, genes: []int32{merge.Left, merge.Right}, attachHeight: c.cutHeight}
			c.basicBranches = append(c.basicBranches, merged)
		case left == nil:
			c.addGenes(merged, merge.Left)
		default:
			merged = c.joinBranches(left, merged, merge.Height)
		}
		branchByNode = append(branchByNode, merged)
	}
}

func (c *hybridCut[T]) addGenes(target *branch, genes ...int32) {
	target.size += len(genes)
	if target.basicBranches == nil {
		target.genes = append(target.genes, genes...)
		return
	}
	for _, gene := range genes {
		c.compositeByGene[gene] = target
	}
}

// joinBranches merges a and b at height. It returns the one that absorbs the other, or a new composite branch.
func (c *hybridCut[T]) joinBranches(a, b *branch, height float64) *branch {
	if b.size < a.size {
		a, b = b, a
	}
	for _, pair := range [][2]*branch{{a, b}, {b, a}} {
		tested := pair[0]
		other := pair[1]
		if tested.basicBranches != nil {
			continue
		}
		scatter := c.computeCoreScatter(tested)
		isDiffuse := scatter > c.maxScatter || height-scatter < c.minGap
		if isDiffuse || tested.size < c.minSize || height < c.referenceHeight {
			c.addGenes(other, tested.genes...)
			tested.isAbsorbed = true
			tested.isTooSmall = !isDiffuse
			if isDiffuse {
				tested.genes = nil
			}
			return other
		}
	}
	composite := &branch{size: a.size + b.size}
	for _, part := range []*branch{a, b} {
		part.attachHeight = height
		if part.basicBranches == nil {
			composite.basicBranches = append(composite.basicBranches, part)
		}
		composite.basicBranches = append(composite.basicBranches, part.basicBranches...)
	}
	return composite
}

// computeCoreScatter returns the mean distance within the core of the basic branch b.
func (c *hybridCut[T]) computeCoreScatter(b *branch) float64 {
	core := b.genes
	baseSize := float64(c.minSize)/2 + 1
	if size := float64(b.size); size > baseSize {
		core = core[:int(baseSize+math.Sqrt(size-baseSize))]
	}
	return c.distances.computeMean(core, core)
}

// assignUnlabelled adds each group of unlabelled genes to its nearest eligible
// module, if their mean distance is below cutHeight or the module's diameter.
func (c *hybridCut[T]) assignUnlabelled(ctx context.Context, labels []int32, modules []*branch, assign string, workerCount int) error {
	const groupsPerTask = 64
	diameters := make([]float64, len(modules)+1)
	err := parallel.For(ctx, workerCount, len(modules), func(_, module int) error {
		genes := modules[module].genes
		slices.Sort(genes) // Rows are then read sequentially.
		for i := range genes {
			diameters[module+1] = max(diameters[module+1], c.distances.computeMean(genes[i:i+1], genes))
		}
		return nil
	})
	if err != nil {
		return err
	}
	groups := c.groupUnlabelled(labels)
	return parallel.Ranges(ctx, workerCount, len(groups), groupsPerTask, func(_, start, end int) error {
		for _, genes := range groups[start:end] {
			eligible := modules
			if assign == AssignOnBranch {
				composite := c.compositeByGene[genes[0]]
				if composite == nil {
					continue
				}
				eligible = composite.basicBranches
			}
			if label, distance := c.findNearestModule(genes, eligible); distance < max(c.cutHeight, diameters[label]) {
				for _, gene := range genes {
					labels[gene] = label
				}
			}
		}
		return nil
	})
}

// findNearestModule returns the module among branches with the lowest mean distance to genes, or 0 and +Inf.
func (c *hybridCut[T]) findNearestModule(genes []int32, branches []*branch) (label int32, minDistance float64) {
	minDistance = math.Inf(1)
	for _, b := range branches {
		if b.label == 0 {
			continue
		}
		distance := c.distances.computeMean(genes, b.genes)
		if distance < minDistance || distance == minDistance && b.label < label {
			label = b.label
			minDistance = distance
		}
	}
	return label, minDistance
}

// groupUnlabelled returns the unlabelled genes in the groups that are assigned together: small branches, then single genes.
func (c *hybridCut[T]) groupUnlabelled(labels []int32) [][]int32 {
	var groups [][]int32
	isGrouped := make([]bool, len(labels))
	addGroup := func(genes ...int32) {
		var group []int32
		for _, gene := range genes {
			if labels[gene] == 0 && !isGrouped[gene] {
				group = append(group, gene)
				isGrouped[gene] = true
			}
		}
		if group != nil {
			groups = append(groups, group)
		}
	}
	for _, b := range slices.Backward(c.basicBranches) {
		if b.isTooSmall {
			addGroup(b.genes...)
		}
	}
	for gene := range int32(len(labels)) {
		addGroup(gene)
	}
	return groups
}
