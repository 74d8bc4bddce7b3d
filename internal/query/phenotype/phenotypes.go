package phenotype

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/parallel"
	"github.com/corank/corank/internal/query/background"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/internal/query/workgraph"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/enrich"
	"github.com/corank/corank/query/graph"
)

const defaultMinLinks = 2

// Options configures Analyze. The zero value is the default.
type Options struct {
	// Clusters, if not nil, are each tested for listed genes.
	Clusters *clustering.Partition
	// Families, if not nil, labels each gene with its family, or with 0 if it is single-copy.
	Families *clustering.Partition
	// Hops is the radius, in edges, of the search for a gene's relatives. The default is 2.
	Hops int
	// MinLinks is the minimum number of listed neighbors of a candidate. The default is 2.
	MinLinks int
	// Seed seeds the permutations that the degree test uses for heavily tied degrees.
	Seed uint64

	resource.Limits
	event.Listener
}

// Result holds the tables of the phenotypes command.
type Result struct {
	// Summary has a row for each test, Degree for each cut, and Candidates
	// for each unlisted gene with at least MinLinks listed neighbors.
	Summary, Degree, Candidates table.Batches
	// Clusters has a row for each cluster. It is nil without Options.Clusters.
	Clusters table.Batches
}

// summaryRow is a row of Result.Summary. A field that does not apply is NaN.
type summaryRow struct {
	testName              string
	listedCount           int
	observed, expected, p float64
}

// Analyze tests where the listed genes, which share a phenotype, lie in view (Mutwil et al. 2010).
// The degree test uses all of view. If view has no cut, the other tests use the default cut for traversal.
func Analyze(ctx context.Context, view *query.View, listed []int32, options Options) (*Result, error) {
	genes, err := background.Read(view)
	if err != nil {
		return nil, err
	}
	if err := options.check(genes); err != nil {
		return nil, err
	}
	lists, err := genes.RestrictLists(options.Listener, listed)
	if err != nil {
		return nil, err
	}
	listed = lists[0]
	isListed := markGenes(len(view.Genes), listed)
	others := slices.DeleteFunc(genes.Indexes(), func(gene int32) bool { return isListed[gene] })
	if len(listed) == 0 || len(others) == 0 {
		return nil, fmt.Errorf(
			"%d of the %d genes of %s are listed, so there is nothing to compare; list only the genes with the phenotype",
			len(listed),
			len(listed)+len(others),
			view.Path,
		)
	}
	g, err := background.LoadGraph(ctx, view, workgraph.Work{PerGeneAndThread: searcherBytesPerGene}, options.Limits,
		options.Listener)
	if err != nil {
		return nil, err
	}

	degreeTests, err := compareDegrees(ctx, view, listed, others, options.Seed)
	if err != nil {
		return nil, err
	}
	result := &Result{Degree: buildDegreeTable(degreeTests)}
	fullCut := degreeTests[len(degreeTests)-1]
	summary := []summaryRow{{"degree", len(listed), fullCut.listedMedian, fullCut.otherMedian, fullCut.PGreater}}
	if options.Families != nil {
		unique, err := countUniqueInVicinity(ctx, g, options.Families, isListed, cmp.Or(options.Hops, defaultHops))
		if err != nil {
			return nil, err
		}
		singleCopy := countSingleCopy(g, options.Families, isListed)
		summary = append(summary, singleCopy.summarize("single_copy"), unique.summarize("unique_in_vicinity"))
	}
	if options.Clusters != nil {
		clusterTests := testClusters(genes, options.Clusters, isListed)
		summary = append(summary, summarizeGroups("significant_clusters", clusterTests))
		result.Clusters = buildGroupTable(clusterTests, options.Clusters.Column, "size")
	}
	candidates := findCandidates(g, isListed, cmp.Or(options.MinLinks, defaultMinLinks))
	result.Candidates = buildGroupTable(candidates, func(genes []int32) table.Column {
		return table.Column{Name: "gene", Values: table.Coded{Codes: genes, Texts: view.Genes}}
	}, "degree")
	result.Summary = buildSummaryTable(append(summary, summarizeGroups("significant_candidates", candidates)))
	return result, nil
}

func (o Options) check(genes background.Genes) error {
	if o.Hops < 0 || o.MinLinks < 0 {
		return option.Errorf("{Hops} and {MinLinks} must be at least 1, got %d and %d", o.Hops, o.MinLinks)
	}
	if o.Clusters != nil {
		if err := genes.CheckIDs("clusters", o.Clusters.Genes); err != nil {
			return err
		}
	}
	if o.Families != nil {
		return genes.CheckIDs("families", o.Families.Genes)
	}
	return nil
}

// markGenes returns geneCount flags, of which those indexed by genes are set.
func markGenes(geneCount int, genes []int32) []bool {
	isMarked := make([]bool, geneCount)
	for _, gene := range genes {
		isMarked[gene] = true
	}
	return isMarked
}

// ComputeClusterQValues returns, by cluster label, the q-values of Result.Clusters
// without running the other tests. It omits label 0 and clusters without a gene in the background.
func ComputeClusterQValues(source enrich.Background, clusters *clustering.Partition, listed []int32) (map[int32]float64, error) {
	exclusionReasons, err := source.ExclusionReasons()
	if err != nil {
		return nil, err
	}
	genes := background.Genes{IDs: clusters.Genes, ExclusionReasons: exclusionReasons}
	qValues := map[int32]float64{}
	for _, test := range testClusters(genes, clusters, markGenes(len(clusters.Genes), listed)) {
		qValues[test.group] = test.q
	}
	return qValues, nil
}

// testClusters tests each cluster, in order of label, against the background genes that are in any cluster.
func testClusters(genes background.Genes, clusters *clustering.Partition, isListed []bool) []groupTest {
	var tests []groupTest
	var assigned contingency
	for label, members := range clusters.Members() {
		test := groupTest{group: int32(label)}
		for _, gene := range members {
			if label != 0 && genes.Contains(gene) {
				assigned.addGene(isListed[gene], false)
				test.addGene(isListed[gene], true)
			}
		}
		if test.sampleSize > 0 {
			tests = append(tests, test)
		}
	}
	for i := range tests {
		tests[i].populationSize = assigned.populationSize
		tests[i].markedCount = assigned.markedCount
	}
	computeQValues(tests)
	return tests
}

// findCandidates returns the tests of the unlisted genes with at least minLinks listed neighbors,
// by ascending p-value. The correction covers every unlisted gene that has an edge.
func findCandidates(g *graph.Graph, isListed []bool, minLinks int) []groupTest {
	countListed := func(genes []int32) (count int) {
		for _, gene := range genes {
			count += numeric.BoolToInt(isListed[gene])
		}
		return count
	}
	vertices := g.Vertices()
	listedCount := countListed(vertices)
	var tests []groupTest
	for _, gene := range vertices {
		if !isListed[gene] {
			tests = append(tests, groupTest{
				group:          gene,
				populationSize: len(vertices) - 1,
				markedCount:    listedCount,
				sampleSize:     g.Degree(gene),
				hitCount:       countListed(g.Neighbors(gene)),
			})
		}
	}
	computeQValues(tests)
	tests = slices.DeleteFunc(tests, func(t groupTest) bool { return t.hitCount < minLinks })
	slices.SortStableFunc(tests, func(a, b groupTest) int { return cmp.Or(cmp.Compare(a.p, b.p), b.hitCount-a.hitCount) })
	return tests
}

// countSingleCopy tabulates the genes with an edge: marked ones have no family, and the sample is the listed ones.
func countSingleCopy(g *graph.Graph, families *clustering.Partition, isListed []bool) contingency {
	var counts contingency
	for _, gene := range g.Vertices() {
		counts.addGene(families.Labels[gene] == 0, isListed[gene])
	}
	return counts
}

// countUniqueInVicinity tabulates the genes with an edge and a family: marked
// ones have no relative within hops edges, and the sample is the listed ones.
func countUniqueInVicinity(
	ctx context.Context,
	g *graph.Graph,
	families *clustering.Partition,
	isListed []bool,
	hops int,
) (contingency, error) {
	genes := slices.DeleteFunc(g.Vertices(), func(gene int32) bool { return families.Labels[gene] == 0 })
	familyMembers := families.Members()
	isUnique := make([]bool, len(genes))
	searchers := slices.Repeat([]searcher{{graph: g}}, parallel.Workers(g.MaxThreads))
	err := parallel.For(ctx, len(searchers), len(genes), func(worker, i int) error {
		// Taking the last hop from the relatives' side visits far fewer edges.
		gene := genes[i]
		search := &searchers[worker]
		search.findVicinity(hops-1, gene)
		isUnique[i] = !slices.ContainsFunc(familyMembers[families.Labels[gene]], func(relative int32) bool {
			return relative != gene && slices.ContainsFunc(g.Neighbors(relative), search.contains)
		})
		return nil
	})
	var counts contingency
	for i, gene := range genes {
		counts.addGene(isUnique[i], isListed[gene])
	}
	return counts, err
}

func (c contingency) summarize(testName string) summaryRow {
	return summaryRow{testName, c.sampleSize, float64(c.hitCount), c.computeExpectedHits(), c.computePGreater()}
}

// summarizeGroups returns a row whose observed value is the number of tests that are significant at the default FDR.
func summarizeGroups(testName string, tests []groupTest) summaryRow {
	row := summaryRow{testName: testName, expected: math.NaN(), p: math.NaN()}
	for _, test := range tests {
		row.listedCount = test.markedCount
		if stats.IsSignificant(test.q, stats.DefaultFDR) {
			row.observed++
		}
	}
	return row
}

func buildSummaryTable(rows []summaryRow) table.Batches {
	return table.Of(tabulate.BatchOf(rows,
		tabulate.Text("test", func(r summaryRow) string { return r.testName }),
		tabulate.Count("genes", func(r summaryRow) int { return r.listedCount }),
		tabulate.Number("observed", func(r summaryRow) float64 { return r.observed }),
		tabulate.Number("expected", func(r summaryRow) float64 { return r.expected }),
		tabulate.Number("p", func(r summaryRow) float64 { return r.p }),
	)...)
}
