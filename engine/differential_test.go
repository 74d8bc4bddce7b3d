package engine

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/internal/testutil"
	"gonum.org/v1/gonum/stat"
)

// contrastStudy holds the rows of two conditions, for genes in ID order.
type contrastStudy struct {
	geneIDs []string
	rows    [2][][]float64
}

// newContrastStudy has modules of 20 genes. In the second condition every gene
// has another mean and variance, and the first dissolvedCount genes leave their module.
func newContrastStudy(seed uint64, geneCount int, sampleCounts [2]int, dissolvedCount int) (s contrastStudy) {
	random := rand.New(rand.NewPCG(seed, 3))
	for gene := range geneCount {
		s.geneIDs = append(s.geneIDs, fmt.Sprintf("g%04d", gene))
	}
	for condition, sampleCount := range sampleCounts {
		factor := make([]float64, sampleCount)
		for gene := range geneCount {
			row := make([]float64, sampleCount)
			for sample := range row {
				if gene%20 == 0 {
					factor[sample] = 1.5 * random.NormFloat64()
				}
				row[sample] = random.NormFloat64()
				if condition == 0 || gene >= dissolvedCount {
					row[sample] += factor[sample]
				}
				row[sample] = row[sample]*float64(1+condition*(gene%4)) + float64(condition*gene)
			}
			s.rows[condition] = append(s.rows[condition], row)
		}
	}
	return s
}

// build returns the path of the differential network, its edges, and the table of genes.
func (s contrastStudy) build(t *testing.T, options DifferentialOptions) (path string, edges []differentialEdge, genes table.Batch) {
	t.Helper()
	var readers []*matrix.Reader
	for condition, rows := range s.rows {
		var samples []string
		for sample := range rows[0] {
			samples = append(samples, fmt.Sprint("s", condition, "-", sample))
		}
		readers = append(readers, testutil.Must(matrix.FromRows(s.geneIDs, samples, rows)))
	}
	options.Normalize.Steps = []string{"none"}
	path = filepath.Join(t.TempDir(), "net")
	for batch, err := range testutil.Must(BuildDifferential(t.Context(), readers, path, options)) {
		genes = testutil.Must(batch, err)
	}
	stored := testutil.Must(netfile.Open(path))
	defer stored.Close()
	var block network.Block
	for index := range stored.Groups {
		testutil.Must(0, stored.ReadGroup(index, stored.Groups[index].Edges, &block))
		for row := range block.Len() {
			edges = append(edges, differentialEdge{
				block.Edge(row),
				float64(block.Extra[0][row]),
				float64(block.Extra[1][row]),
				float64(block.Extra[2][row]),
				float64(block.Extra[3][row]),
			})
		}
	}
	return path, edges, genes
}

type differentialEdge struct {
	network.Edge
	correlationA, correlationB, z, fdr float64
}

// listPairs returns every pair of the genes that are not in excluded, by descending |z|.
func (s contrastStudy) listPairs(measure Measure, excluded ...int) (pairs []differentialEdge) {
	var rows [2][][]float64
	var ranker stats.Ranker
	for condition := range rows {
		for _, row := range s.rows[condition] {
			row = slices.Clone(row)
			if measure == Spearman {
				ranker.Rank(row)
			}
			rows[condition] = append(rows[condition], row)
		}
	}
	standardError := math.Sqrt(1/float64(len(rows[0][0])-3) + 1/float64(len(rows[1][0])-3))
	for b := range s.geneIDs {
		for a := range b {
			if !slices.Contains(excluded, a) && !slices.Contains(excluded, b) {
				pair := differentialEdge{A: int32(a), B: int32(b)}
				pair.correlationA = stat.Correlation(rows[0][a], rows[0][b], nil)
				pair.correlationB = stat.Correlation(rows[1][a], rows[1][b], nil)
				pair.z = (math.Atanh(pair.correlationB) - math.Atanh(pair.correlationA)) / standardError
				pairs = append(pairs, pair)
			}
		}
	}
	slices.SortFunc(pairs, func(p, q differentialEdge) int { return cmp.Compare(math.Abs(q.z), math.Abs(p.z)) })
	return pairs
}

func TestBuildDifferentialMatchesBruteForce(t *testing.T) {
	s := newContrastStudy(1, 650, [2]int{23, 140}, 20)
	clear(s.rows[0][30])
	s.rows[1][31][2] = math.NaN()
	for _, measure := range []Measure{Pearson, Spearman} {
		pairs := s.listPairs(measure, 30, 31)
		expectedByGenes := map[[2]int32]differentialEdge{}
		squareSums := map[string]float64{}
		for _, pair := range pairs {
			expectedByGenes[[2]int32{pair.A, pair.B}] = pair
			difference := pair.correlationB - pair.correlationA
			squareSums[s.geneIDs[pair.A]] += difference * difference
			squareSums[s.geneIDs[pair.B]] += difference * difference
		}
		for _, cut := range []network.Cut{{Top: "3000"}, {Top: "200", MinValue: new(0.7)}, {MinValue: new(0.6)}} {
			options := DifferentialOptions{Measure: measure, Cut: cut, Permutations: 2}
			expected := slices.DeleteFunc(slices.Clone(pairs), func(p differentialEdge) bool {
				return math.Abs(p.correlationB-p.correlationA) < options.getMinDifference()
			})
			if cut.Top != "" {
				expected = expected[:netfile.ResolveAmount(cut.Top, 0)]
			}
			_, edges, genes := s.build(t, options)
			if len(edges) != len(expected) || genes.RowCount() != 648 {
				t.Fatalf("%s, %v: %d edges and %d genes, expected %d and 648", measure, cut, len(edges), genes.RowCount(), len(expected))
			}
			for i, edge := range edges {
				pair := expectedByGenes[[2]int32{edge.A, edge.B}]
				maxError := max(math.Abs(edge.correlationA-pair.correlationA), math.Abs(edge.correlationB-pair.correlationB),
					math.Abs(float64(edge.Value)-pair.correlationB+pair.correlationA), math.Abs(edge.z-pair.z),
					math.Abs(float64(edge.Score)-math.Abs(expected[i].z)))
				if !(maxError < 1e-6) || i > 0 && edge.fdr < edges[i-1].fdr {
					t.Fatalf("%s, %v: edge %d is %+v, expected %+v", measure, cut, i, edge, expected[i])
				}
			}
			for row, id := range genes[0].Values.(table.Texts) {
				if actual := genes[1].Values.(table.Numbers[float64])[row]; !(math.Abs(actual-math.Sqrt(squareSums[id]/647)) < 1e-6) {
					t.Fatalf("%s: the rewiring of %s is %v, expected %v", measure, id, actual, math.Sqrt(squareSums[id]/647))
				}
			}
		}
	}
}

func TestBuildDifferentialDeterministic(t *testing.T) {
	s := newContrastStudy(2, 600, [2]int{12, 17}, 20)
	readManifest := func(options DifferentialOptions) string {
		options.Permutations = 3
		path, _, _ := s.build(t, options)
		// The manifest has the checksums of the other files.
		return string(testutil.Must(os.ReadFile(filepath.Join(path, "network.json"))))
	}
	expected := readManifest(DifferentialOptions{Threads: 1})
	slices.Reverse(s.geneIDs)
	slices.Reverse(s.rows[0])
	slices.Reverse(s.rows[1])
	if readManifest(DifferentialOptions{Threads: 5, Kernel: "portable", Memory: 120 << 20}) != expected {
		t.Error("the threads, kernel, memory or row order changed the network")
	}
}

func TestBuildDifferentialFindsDissolvedModule(t *testing.T) {
	// False pairs come in clusters between two modules, so only their mean fraction is controlled.
	const seedCount = 12
	meanFalseFraction := 0.0
	for seed := range uint64(seedCount) {
		s := newContrastStudy(seed, 100, [2]int{130, 140}, 20)
		// Duplicate genes have r = 1 in both conditions, which is no change.
		s.rows[0][99] = s.rows[0][98]
		s.rows[1][99] = s.rows[1][98]
		_, edges, genes := s.build(t, DifferentialOptions{Cut: network.Cut{Top: "500"}, Seed: seed})
		counts := map[bool]float64{}
		for _, edge := range edges {
			if edge.fdr < stats.DefaultFDR {
				counts[edge.B < 20]++
			}
		}
		meanFalseFraction += counts[false] / (counts[true] + counts[false]) / seedCount
		leaders := slices.Sorted(slices.Values(genes[0].Values.(table.Texts)[:20]))
		fdr := genes[3].Values.(table.Numbers[float64])[19]
		if counts[true] < 185 || !slices.Equal(leaders, s.geneIDs[:20]) || fdr >= stats.DefaultFDR {
			t.Errorf("seed %d: %v of 190 pairs were found, and the genes %v down to FDR %v", seed, counts[true], leaders, fdr)
		}
	}
	t.Logf("mean false discovery proportion: %.3f", meanFalseFraction)
	if !(meanFalseFraction < 2*stats.DefaultFDR) {
		t.Errorf("expected about %v", stats.DefaultFDR)
	}
}

func TestBuildDifferentialNullCalibration(t *testing.T) {
	const seedCount = 40
	testutil.SkipIfShort(t)
	for _, c := range []struct {
		measure      Measure
		sampleCounts [2]int
	}{{Pearson, [2]int{5, 5}}, {Spearman, [2]int{6, 5}}, {Pearson, [2]int{8, 60}}, {Pearson, [2]int{50, 50}}} {
		var pairDiscoveries, geneDiscoveries int
		for seed := range uint64(seedCount) {
			options := DifferentialOptions{Measure: c.measure, Cut: network.Cut{Top: "500"}, Seed: seed, Threads: 1}
			_, edges, genes := newContrastStudy(seed, 60, c.sampleCounts, 0).build(t, options)
			pairDiscoveries += numeric.BoolToInt(edges[0].fdr < stats.DefaultFDR)
			geneDiscoveries += numeric.BoolToInt(genes[3].Values.(table.Numbers[float64])[0] < stats.DefaultFDR)
		}
		// This is the expected count at the nominal rate, plus three standard deviations.
		limit := stats.DefaultFDR*float64(seedCount) + 3*math.Sqrt(stats.DefaultFDR*float64(seedCount))
		if float64(max(pairDiscoveries, geneDiscoveries)) > limit {
			t.Errorf(
				"%v: of %d null studies, %d have a significant pair and %d a significant gene",
				c,
				seedCount,
				pairDiscoveries,
				geneDiscoveries,
			)
		}
	}
}
