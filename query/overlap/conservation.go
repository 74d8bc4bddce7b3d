package overlap

import (
	"cmp"
	"context"
	"errors"
	"math"
	"runtime/debug"
	"slices"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/scratch"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query"
)

// SpeciesOptions configures CompareSpecies. The zero value writes no network.
type SpeciesOptions struct {
	// Output, if it has a path, receives the edges of the first network that the second conserves.
	Output disk.Target

	resource.Limits
	event.Listener
}

// bytesPerGene is the memory of a gene of either network: its ID, its look-up entry, its orthologues and its test.
const bytesPerGene = 250

// CompareSpecies tests, for each pair of orthologues in the table at orthologsPath, whether
// their neighbors in the networks a and b belong to the same gene families. It returns a row for
// each pair, in ascending order of p-value. A dense network without a cut gets that of
// query.View.ForTraversal. docs/conservation.md defines the test and the columns.
func CompareSpecies(
	ctx context.Context, a, b *query.View, orthologsPath string, options SpeciesOptions,
) (rows table.Batches, err error) {
	defer parallel.Recover(&err)
	if err := cmp.Or(inspect.RequireEdges(ctx, a), inspect.RequireEdges(ctx, b)); err != nil {
		return nil, err
	}
	views := [2]*query.View{a, b}
	for side, view := range views {
		if views[side], err = view.ForTraversal(ctx, options.Listener); err != nil {
			return nil, err
		}
	}
	limits := options.WithDefaults("")
	var writer *netfile.Writer
	if options.Output.Path != "" {
		target := options.Output
		target.Inputs = slices.Concat(target.Inputs, []string{a.Path, b.Path, orthologsPath})
		// The genes of both networks and the tests stay in memory while the edges are written.
		reservedBytes := bytesPerGene * int64(len(a.Genes)+len(b.Genes))
		writerLimits := options.Limits
		writerLimits.Memory = max(1, limits.Memory-reservedBytes)
		writer, err = netfile.NewWriter(ctx, target, writerLimits, len(conservedEdgeColumns))
		if memoryError, ok := errors.AsType[*resource.MemoryError](err); ok {
			return nil, &resource.MemoryError{Limit: limits.Memory, Required: memoryError.Required + reservedBytes}
		}
		if err != nil {
			return nil, err
		}
		defer writer.Discard()
	}
	orthology, err := loadOrthology(ctx, orthologsPath, views, limits.Memory, options.Listener)
	if err != nil {
		return nil, err
	}
	debug.FreeOSMemory() // The scratch pools are outside the heap, so they cannot reuse the memory of the table.
	tests, err := orthology.testPairs(ctx, limits, options.Listener)
	if err != nil {
		return nil, err
	}
	significantCount := markBestOrthologs(tests)
	options.Infof("%d of the %d pairs have conserved neighborhoods at FDR < %v", significantCount, len(tests), stats.DefaultFDR)
	if writer != nil {
		manifest, err := orthology.writeConservedEdges(ctx, writer)
		if err != nil {
			return nil, err
		}
		options.Infof("wrote %s: %d edges among %d genes", options.Output.Path, manifest.Counts.Edges, manifest.Counts.Vertices)
	}
	return orthology.buildTable(tests), nil
}

// neighborhood describes the neighbors of a gene that have an orthologue and are outside its family.
type neighborhood struct {
	neighborCount int64
	// orthologCount is the number of genes that their families have in the other network.
	orthologCount int64
}

// neighborhoods holds the neighborhood of each gene of one network, and lists the distinct families in it.
type neighborhoods struct {
	counts   []neighborhood
	families *scratch.Lists[int32]
}

// familyMarker is one worker's set of families. It is empty between uses.
type familyMarker struct {
	isMarked []uint8
	buffers  [2][]int32
}

// setMarks sets the mark of each of families to value, which is 0 or 1.
func (m *familyMarker) setMarks(families []int32, value uint8) {
	for _, family := range families {
		m.isMarked[family] = value
	}
}

// countShared returns the number of families that the neighborhoods of genes have in common.
func (m *familyMarker) countShared(sides [2]neighborhoods, genes [2]int32) (sharedCount int64, err error) {
	var families [2][]int32
	for side, gene := range genes {
		if families[side], err = sides[side].families.Get(int(gene), &m.buffers[side]); err != nil {
			return 0, err
		}
	}
	m.setMarks(families[0], 1)
	for _, family := range families[1] {
		sharedCount += int64(m.isMarked[family])
	}
	m.setMarks(families[0], 0)
	return sharedCount, nil
}

// orthologTest is the result for one pair of orthologues. Its arrays are indexed by network.
type orthologTest struct {
	genes        [2]int32
	familyCounts [2]int64
	sharedCount  int64
	// directedLogP[0] tests the neighborhood of genes[0], carried into the second network.
	directedLogP [2]float64
	logP, logFDR float64
	// isBest[0] reports that the pair is significant, and that no other orthologue of genes[1] has a lower p-value.
	isBest [2]bool
}

// testPairs returns the test of each of o.pairs, in ascending order of p-value.
func (o *orthology) testPairs(ctx context.Context, limits resource.Limits, listener event.Listener) ([]orthologTest, error) {
	markers := make([]familyMarker, computeWorkerCount(limits.Threads, limits.Memory))
	for i := range markers {
		markers[i].isMarked = make([]uint8, o.countFamilies())
	}
	pool := scratch.NewPool(ctx, limits.TempDir, (limits.Memory-resource.ProcessBytes)/4, 2*len(markers))
	defer pool.Close()
	var sides [2]neighborhoods
	for side, view := range o.views {
		listener.ReportProgress("comparing neighborhoods", float64(side)/3)
		sides[side] = neighborhoods{make([]neighborhood, len(view.Genes)), scratch.NewLists[int32](pool, len(view.Genes), len(markers))}
		if err := o.readNeighborhoods(ctx, side, sides[side], markers); err != nil {
			return nil, err
		}
	}
	const pairsPerTask = 256
	tests := make([]orthologTest, len(o.pairs))
	err := parallel.Ranges(ctx, len(markers), len(o.pairs), pairsPerTask, func(worker, start, end int) error {
		if worker == 0 {
			listener.ReportProgress("comparing neighborhoods", (2+float64(start)/float64(len(o.pairs)))/3)
		}
		for i := start; i < end; i++ {
			sharedCount, err := markers[worker].countShared(sides, o.pairs[i])
			if err != nil {
				return err
			}
			tests[i] = o.testPair(o.pairs[i], sides, sharedCount)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(tests, func(a, b orthologTest) int { return cmp.Compare(a.logP, b.logP) })
	logValues := make([]float64, len(tests))
	for i := range tests {
		logValues[i] = tests[i].logP
	}
	stats.LogBenjaminiHochberg(logValues, 0)
	for i := range tests {
		tests[i].logFDR = logValues[i]
	}
	return tests, nil
}

// indexScanner holds the results of query.View.NewIndexScanner, and a buffer for its edges.
type indexScanner struct {
	load        func(start, end int32) error
	appendEdges func(edges []network.Edge, gene, minNeighbor int32) []network.Edge
	edges       []network.Edge
	// geneCount is that of the network. loadGene last read the genes [loadedStart, loadedEnd).
	geneCount, loadedStart, loadedEnd int32
}

func newIndexScanner(view *query.View) (s indexScanner) {
	s.load, s.appendEdges = view.NewIndexScanner()
	s.geneCount = int32(len(view.Genes))
	return s
}

// loadGene makes gene available to s.appendEdges. It reads ahead while the genes of its calls ascend in short steps.
func (s *indexScanner) loadGene(gene int32) error {
	const maxStep, readAheadCount = 4, 32
	if s.loadedStart <= gene && gene < s.loadedEnd {
		return nil
	}
	end := gene + 1
	if s.loadedEnd <= gene && gene < s.loadedEnd+maxStep {
		end = min(gene+readAheadCount, s.geneCount)
	}
	s.loadedStart = gene
	s.loadedEnd = end
	return s.load(gene, end)
}

// readNeighborhoods fills result for the genes of the network side that have a family, with a worker for each of markers.
func (o *orthology) readNeighborhoods(ctx context.Context, side int, result neighborhoods, markers []familyMarker) error {
	view := o.views[side]
	families := o.families[side]
	scanners := make([]indexScanner, len(markers))
	for i := range scanners {
		scanners[i] = newIndexScanner(view)
	}
	genesPerTask := int(max(1, taskEdges*int64(len(view.Genes))/view.Counts.Edges))
	return parallel.Ranges(ctx, len(markers), len(view.Genes), genesPerTask, func(worker, start, end int) error {
		s := &scanners[worker]
		if err := s.load(int32(start), int32(end)); err != nil {
			return err
		}
		marker := &markers[worker]
		listed := marker.buffers[0][:0]
		offsets := []int{0}
		for gene := int32(start); gene < int32(end); gene++ {
			s.edges = s.edges[:0]
			if families[gene] != noFamily {
				s.edges = s.appendEdges(s.edges, gene, 0)
			}
			counts := &result.counts[gene]
			for i := range s.edges {
				family := families[s.edges[i].A^s.edges[i].B^gene]
				if family == noFamily || family == families[gene] {
					continue
				}
				counts.neighborCount++
				if marker.isMarked[family] == 0 {
					marker.isMarked[family] = 1
					listed = append(listed, family)
					counts.orthologCount += int64(o.familySizes[1-side][family])
				}
			}
			marker.setMarks(listed[offsets[len(offsets)-1]:], 0)
			offsets = append(offsets, len(listed))
		}
		marker.buffers[0] = listed
		return result.families.Set(worker, start, listed, offsets)
	})
}

// testPair tests sharedCount, the number of families that the neighborhoods of genes share.
//
// If paralogues are always co-expressed, families are drawn uniformly, and that number is
// hypergeometric. If they are independent, large families are drawn more often, and it is at most
// the hypergeometric number of neighbors in the other gene's families. Each direction takes the
// larger of the two tails, which is valid in both cases, and exact for one-to-one orthologues.
func (o *orthology) testPair(genes [2]int32, sides [2]neighborhoods, sharedCount int64) orthologTest {
	test := orthologTest{genes: genes, sharedCount: sharedCount}
	var counts [2]neighborhood
	for side, gene := range genes {
		counts[side] = sides[side].counts[gene]
		test.familyCounts[side] = int64(sides[side].families.Len(int(gene)))
	}
	familyLogP := stats.LogHypergeometricTail(test.sharedCount, int64(o.countFamilies()-1), test.familyCounts[0], test.familyCounts[1])
	family := o.families[0][genes[0]]
	for side, source := range counts {
		other := 1 - side
		geneCount := o.geneCounts[other] - int64(o.familySizes[other][family])
		geneLogP := stats.LogHypergeometricTail(test.sharedCount, geneCount, source.orthologCount, counts[other].neighborCount)
		test.directedLogP[side] = max(familyLogP, geneLogP)
	}
	test.logP = max(test.directedLogP[0], test.directedLogP[1])
	return test
}

// markBestOrthologs sets isBest in tests, which are in ascending order of p-value. It returns the number that are significant.
func markBestOrthologs(tests []orthologTest) (significantCount int) {
	minLogP := [2]map[int32]float64{{}, {}}
	for i := range tests {
		test := &tests[i]
		if !stats.IsSignificant(math.Exp(test.logFDR), stats.DefaultFDR) {
			break
		}
		significantCount++
		for side, gene := range test.genes {
			minLogP[side][gene] = min(minLogP[side][gene], test.logP)
			test.isBest[1-side] = test.logP == minLogP[side][gene]
		}
	}
	return significantCount
}

func (o *orthology) buildTable(tests []orthologTest) table.Batches {
	getFamily := func(t orthologTest) int32 { return o.families[0][t.genes[0]] }
	return table.Of(tabulate.BatchOf(tests,
		tabulate.Text("gene_a", func(t orthologTest) string { return o.views[0].Genes[t.genes[0]] }),
		tabulate.Text("gene_b", func(t orthologTest) string { return o.views[1].Genes[t.genes[1]] }),
		tabulate.Count("family", func(t orthologTest) int32 { return getFamily(t) + 1 }),
		tabulate.Count("copies_a", func(t orthologTest) int32 { return o.familySizes[0][getFamily(t)] }),
		tabulate.Count("copies_b", func(t orthologTest) int32 { return o.familySizes[1][getFamily(t)] }),
		tabulate.Count("best_a", func(t orthologTest) int { return numeric.BoolToInt(t.isBest[0]) }),
		tabulate.Count("best_b", func(t orthologTest) int { return numeric.BoolToInt(t.isBest[1]) }),
		tabulate.Count("families_a", func(t orthologTest) int64 { return t.familyCounts[0] }),
		tabulate.Count("families_b", func(t orthologTest) int64 { return t.familyCounts[1] }),
		tabulate.Count("shared_families", func(t orthologTest) int64 { return t.sharedCount }),
		tabulate.Number("p_ab", func(t orthologTest) float64 { return math.Exp(t.directedLogP[0]) }),
		tabulate.Number("p_ba", func(t orthologTest) float64 { return math.Exp(t.directedLogP[1]) }),
		tabulate.Number("p_value", func(t orthologTest) float64 { return math.Exp(t.logP) }),
		tabulate.Number("fdr", func(t orthologTest) float64 { return math.Exp(t.logFDR) }),
	)...)
}
