package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/corank/corank/engine/internal/correlation"
	"github.com/corank/corank/engine/internal/selection"
	"github.com/corank/corank/engine/internal/significance"
	"github.com/corank/corank/engine/internal/symmetric"
	"github.com/corank/corank/engine/internal/topk"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/kernel"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/resource"
)

// Plan holds the resources that a build requires. Sizes are in bytes.
type Plan struct {
	// Genes and Samples are the dimensions of the matrix.
	Genes, Samples int
	// Threads is the number of workers that fit in the memory limit.
	Threads int
	Kernel  string
	// Edges is the estimated edge count, or -1 if that depends on the values.
	Edges int64
	// Memory is the expected peak, and LeastMemory the minimum value of Limits.Memory.
	Memory, LeastMemory int64
	// Scratch and Output are the estimated sizes of the temporary files and the network. They omit the edges if Edges is -1.
	Scratch, Output int64
	// Time is the approximate run time.
	Time time.Duration

	// freeBytes is the memory limit less the fixed overhead. Of that, poolBytes is for neighbour
	// lists and edges, and sourceBytes for the packed genes, or for the stored matrices and tileBytes.
	freeBytes, poolBytes, sourceBytes, tileBytes int64
	// productCacheBytes, if positive, is for the products that MR screens twice.
	productCacheBytes int64
	// residentMatrixCount is the number of gene × gene matrices that stay in memory.
	residentMatrixCount int
	// equivalentSampleCount is the sample count of a dense matrix that takes the same Time.
	equivalentSampleCount int
}

// DryRun reads the matrix of reader, and returns the plan for building its network at outputPath.
// If memory or disk space is insufficient, it returns both the plan and an error.
func DryRun(ctx context.Context, reader *matrix.Reader, outputPath string, options Options) (plan Plan, err error) {
	defer parallel.Recover(&err)
	options, err = options.resolve(reader, disk.GetParentDirectory(outputPath))
	if err != nil {
		return Plan{}, err
	}
	if outputPath != "" {
		if err := netfile.CheckTarget(options.newTarget(reader, outputPath)); err != nil {
			return Plan{}, err
		}
	}
	shape, err := options.scanShape(ctx, reader)
	if err != nil {
		return Plan{}, err
	}
	return options.planBuild(shape, disk.GetParentDirectory(outputPath))
}

// getMaxResidentBytes returns the size up to which a matrix stays in memory. The
// rest of memoryLimit is for its packed copy and some of the neighbour lists.
func getMaxResidentBytes(memoryLimit int64) int64 {
	return max(0, memoryLimit-2*resource.ProcessBytes) * 2 / 5
}

// matrixShape holds the properties of a matrix on which a plan depends.
type matrixShape struct {
	geneIDs     []string
	sampleCount int
	hasMissing  bool
	// isSpilled reports that the matrix already occupies its scratch space.
	isSpilled bool
	// isSparse reports that the matrix holds only its nonZeroCount non-zero values.
	isSparse     bool
	nonZeroCount int64
	// residentBytes is the memory that the matrix already occupies, which dropping samples does not reduce.
	residentBytes int64
	// geneIDBytes caches the size of geneIDs for planBuild.
	geneIDBytes int64
}

// planBuild returns the plan for a matrix of the given shape, and an error if memory or disk space is insufficient.
func (o Options) planBuild(shape matrixShape, outputDirectory string) (Plan, error) {
	shape.geneIDBytes = netfile.SumIDBytes(shape.geneIDs)
	plan, fits := o.allocateMemory(shape, o.Memory)
	// Fitting is not monotonic in the limit, so a limit that is reported as required must exceed one that failed.
	for plan.LeastMemory = resource.ProcessBytes; ; plan.LeastMemory += max(1<<20, plan.LeastMemory/64>>20<<20) {
		if _, suffices := o.allocateMemory(shape, plan.LeastMemory); suffices && (fits || plan.LeastMemory > o.Memory) {
			break
		}
	}
	if !fits {
		return plan, &MemoryError{Limit: o.Memory, Required: plan.LeastMemory}
	}
	plan.equivalentSampleCount = shape.getEquivalentSampleCount()
	plan.Time = o.EstimateDuration(plan.Genes, plan.equivalentSampleCount)
	return plan, plan.checkDiskSpace(o.TempDir, outputDirectory)
}

// getFixedBytes returns the memory that a build occupies from start to end.
func (o Options) getFixedBytes(shape matrixShape, layout correlation.Layout) int64 {
	geneCount := len(shape.geneIDs)
	// IDs and small tables are on the heap, where the garbage collector doubles them.
	fixedBytes := resource.ProcessBytes + 300*int64(geneCount+shape.sampleCount) + 2*shape.geneIDBytes
	fixedBytes += selection.SharedBytes(geneCount, o.getScoring()) + layout.SharedBytes(geneCount)
	if o.PValues {
		fixedBytes += significance.SharedBytes(geneCount, shape.sampleCount)
	}
	if o.Rank == CLR || o.Rank == Unranked && !o.usesScreen() {
		fixedBytes += topk.Bytes(geneCount)
	}
	return fixedBytes
}

// allocateMemory divides memoryLimit between the parts of a build, and reports whether it suffices.
func (o Options) allocateMemory(shape matrixShape, memoryLimit int64) (plan Plan, fits bool) {
	kernels, _ := kernel.Lookup(o.Kernel)
	size := problemSize{geneCount: len(shape.geneIDs), sampleCount: shape.sampleCount, workerCount: o.Threads}
	layout := correlation.NewLayout(shape.sampleCount, shape.hasMissing, kernels)
	edgeCount, listBytes := o.estimateEdges(size.geneCount)
	plan = Plan{Genes: size.geneCount, Samples: size.sampleCount, Kernel: kernels.Name, Edges: edgeCount}
	if o.Cut.MinValue != nil || o.getMeasure().SelectsEdges {
		plan.Edges = -1
	}
	fixedBytes := o.getFixedBytes(shape, layout)
	plan.freeBytes = memoryLimit - fixedBytes

	matrixBytes, isResident := shape.getMatrixBytes(memoryLimit)
	if !isResident {
		if !shape.isSpilled {
			plan.Scratch = matrixBytes
		}
		matrixBytes = 0
	}

	// The workers may take half of what the matrix leaves.
	bytesPerWorker := layout.WorkerBytes() + selection.WorkerBytes(size.geneCount)
	if shape.isSparse {
		bytesPerWorker = selection.WorkerBytes(size.geneCount) + 2*size.getRowBytes()
	}
	if o.PValues {
		bytesPerWorker += significance.WorkerBytes(size.sampleCount)
	}
	for ; size.workerCount > 1; size.workerCount-- {
		minSourceBytes := layout.MinBytes(size.workerCount)
		if shape.isSparse {
			minSourceBytes, _ = shape.getSparseBytes(memoryLimit, size.workerCount)
		} else if !o.usesScreen() {
			minSourceBytes, _ = o.getTileBytes(size)
		}
		if int64(size.workerCount)*bytesPerWorker+minSourceBytes <= (plan.freeBytes-matrixBytes)/2 {
			break
		}
	}
	plan.Threads = size.workerCount
	workerBytes := int64(plan.Threads) * bytesPerWorker
	availableBytes := plan.freeBytes - matrixBytes - workerBytes
	switch {
	case shape.isSparse:
		minBytes, usefulBytes := shape.getSparseBytes(memoryLimit, plan.Threads)
		plan.sourceBytes = max(minBytes, min(usefulBytes, availableBytes-min(listBytes, availableBytes/3)))
	case o.usesScreen():
		plan.allocatePackedGenes(layout, availableBytes, listBytes)
		// The cache is quadratic in the genes, so it may at most double the memory of the lists.
		cacheBytes := layout.ProductCacheBytes(size.geneCount)
		if o.Rank == MR && cacheBytes <= min(listBytes, availableBytes-plan.sourceBytes-listBytes) {
			plan.productCacheBytes = cacheBytes
		}
	default:
		plan.allocateTiles(o, size, availableBytes-min(listBytes, availableBytes/4))
	}

	extraColumnCount := len(o.listExtraColumns())
	bytesPerWriter := netfile.EstimateWriterBytes(shape.geneIDs, edgeCount, extraColumnCount)
	writerBytes := max(bytesPerWriter, min(int64(o.Threads)*bytesPerWriter, plan.freeBytes/2))
	plan.poolBytes = min(availableBytes-plan.sourceBytes-plan.productCacheBytes, plan.freeBytes-writerBytes)
	pooledBytes := max(listBytes, edgeCount*int64(netfile.EdgeBytes+4*extraColumnCount)*9/8)
	sweepBytes := matrixBytes + workerBytes + plan.sourceBytes + plan.productCacheBytes
	plan.Memory = fixedBytes + min(plan.poolBytes, pooledBytes) + max(writerBytes, sweepBytes)
	if plan.Edges >= 0 {
		plan.Scratch += max(0, pooledBytes-plan.poolBytes)
		plan.Output = netfile.EstimateStoredBytes(shape.geneIDs, edgeCount)
	}

	// Normalisation, and then the measure's vectors, may use all that the matrix leaves.
	preparationBytes := preprocess.Recipe(o.Normalize).MinBytes(size.geneCount, size.sampleCount)
	if vectorBytes := o.getMeasure().vectorBytes; vectorBytes != nil && !shape.isSparse {
		preparationBytes = max(preparationBytes, vectorBytes(size))
	}
	if preparationBytes > 0 {
		preparationBytes += matrixBytes
	}
	plan.Memory = max(plan.Memory, fixedBytes+preparationBytes)
	return plan, plan.poolBytes >= 0 && preparationBytes <= plan.freeBytes
}

// allocatePackedGenes gives the packed genes up to 90% of availableBytes if they then
// fit in memory. Otherwise they spill, and it leaves more for the neighbour lists of listBytes.
func (p *Plan) allocatePackedGenes(layout correlation.Layout, availableBytes, listBytes int64) {
	minBytes := layout.MinBytes(p.Threads)
	p.sourceBytes = max(minBytes, min(layout.UsefulBytes(p.Genes, p.Threads), availableBytes*9/10))
	if !layout.Fits(p.Genes, p.Threads, p.sourceBytes) {
		p.Scratch += layout.PackedBytes(p.Genes)
		p.sourceBytes = max(minBytes, min(p.sourceBytes, max(availableBytes*2/3, availableBytes-listBytes)))
	}
}

// allocateTiles divides availableBytes between the stored gene × gene matrices and the computation of tiles.
func (p *Plan) allocateTiles(options Options, size problemSize, availableBytes int64) {
	minBytes, maxBytes := options.getTileBytes(size)
	matrixCount := int64(options.countStoredMatrices())
	bytesPerMatrix := symmetric.Bytes(p.Genes)
	residentCount := max(0, min(matrixCount, (availableBytes-max(minBytes, maxBytes/4))/bytesPerMatrix))
	p.residentMatrixCount = int(residentCount)
	p.Scratch += (matrixCount - residentCount) * bytesPerMatrix
	p.tileBytes = max(minBytes, min(maxBytes, availableBytes-residentCount*bytesPerMatrix))
	p.sourceBytes = residentCount*bytesPerMatrix + p.tileBytes
}

// estimateEdges returns the expected edge count, and the size of the candidate lists from which the edges are selected.
func (o Options) estimateEdges(geneCount int) (edgeCount, listBytes int64) {
	pairCount := countPairs(geneCount)
	maxEdgeCount := o.getMaxEdgeCount(geneCount)
	edgeCount = min(maxEdgeCount, pairCount)
	if o.getMeasure().SelectsEdges {
		edgeCount = min(edgeCount, 10_000_000) // Further edges spill.
	}
	if !o.getScoring().IsRanked() {
		if o.usesScreen() || maxEdgeCount >= pairCount {
			return edgeCount, 0
		}
		// A streaming top-k filter of n pairs passes about k·(1 + ln(n/k)) of them.
		passedCount := float64(edgeCount) * (1 + math.Log(float64(pairCount)/float64(edgeCount+1)))
		return edgeCount, int64(passedCount * float64(netfile.EdgeBytes))
	}
	depth := selection.EstimateDepth(geneCount, edgeCount)
	if o.Cut.MaxRank > 0 && o.Cut.MaxRank < depth {
		depth = o.Cut.MaxRank
		edgeCount = min(edgeCount, int64(float64(geneCount)*depth*max(0.2, depth/float64(geneCount)/2)))
	}
	if o.Rank == MR {
		depth *= 3
	}
	return edgeCount, selection.PoolBytes(geneCount, depth)
}

// checkDiskSpace returns an error unless p.Scratch fits in tempDirectory and p.Output in outputDirectory, which may share a volume.
func (p Plan) checkDiskSpace(tempDirectory, outputDirectory string) error {
	requiredByVolume := map[any]int64{}
	for _, use := range []struct {
		directory string
		byteCount int64
		remedy    error
	}{
		{tempDirectory, p.Scratch, option.Errorf("use more {Memory} or another {TempDir}")},
		{outputDirectory, p.Output, errors.New("request fewer edges or write elsewhere")},
	} {
		freeBytes, volume, err := disk.GetFreeSpace(use.directory)
		if err != nil {
			return fmt.Errorf("cannot use the directory %s: %w", use.directory, err)
		}
		requiredByVolume[volume] += use.byteCount
		if requiredByVolume[volume] > freeBytes {
			return fmt.Errorf("this job needs about %s of disk in %s, which has %s free; %w",
				resource.FormatBytes(requiredByVolume[volume]), use.directory, resource.FormatBytes(freeBytes), use.remedy)
		}
	}
	return nil
}
