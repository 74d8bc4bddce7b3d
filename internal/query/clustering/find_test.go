package clustering

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/numeric"
	"github.com/corank/corank/internal/query/clustering/internal/score"
	"github.com/corank/corank/internal/query/graphtest"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneset"
	"github.com/corank/corank/query/graph"
	"gonum.org/v1/gonum/stat"
)

var (
	rankedScoring = network.Scoring{Name: network.HRR, LowerIsBetter: true}
	unnormalized  = engine.Options{Normalize: normalize.Recipe{Steps: []string{normalize.None}}}
)

// buildGraph connects the pairs a < b to which getRank gives a positive rank.
func buildGraph(t *testing.T, geneCount int, getRank func(a, b int) int) *graph.Graph {
	var edges []network.Edge
	for b := range geneCount {
		for a := range b {
			if rank := getRank(a, b); rank > 0 {
				edges = append(edges, network.Edge{A: int32(a), B: int32(b), Score: float32(rank)})
			}
		}
	}
	g := graphtest.NewGraph(t, geneCount, edges)
	g.MaxThreads = 1
	return g
}

// generateMatrix returns geneCount genes in modules of moduleSize, each a shared profile plus normal noise with the deviation noise.
func generateMatrix(geneCount, moduleSize int, noise float64) *matrix.Reader {
	const sampleCount = 30
	ids := make([]string, max(geneCount, sampleCount))
	for i := range ids {
		ids[i] = fmt.Sprintf("n%05d", i)
	}
	return testutil.Must(
		matrix.Generate(matrix.Header{Samples: ids[:sampleCount]}, ids[:geneCount], 1, func(gene int, row []float64) error {
			shared := rand.New(rand.NewPCG(7, uint64(gene/moduleSize)))
			own := rand.New(rand.NewPCG(8, uint64(gene)))
			for sample := range sampleCount {
				row[sample] = shared.NormFloat64() + noise*own.NormFloat64()
			}
			return nil
		}),
	)
}

// buildNetwork returns the path of the HRR network of reader, up to maxRank.
func buildNetwork(t *testing.T, reader *matrix.Reader, maxRank float64) string {
	path := filepath.Join(t.TempDir(), "net")
	options := unnormalized
	options.Cut = network.Cut{MaxRank: maxRank}
	testutil.Must(engine.BuildFrom(t.Context(), reader, path, options))
	return path
}

func openView(t *testing.T, path string, cut network.Cut, threadCount int) *query.View {
	view := testutil.Must(query.Open(t.Context(), path, cut, threadCount))
	t.Cleanup(view.Close)
	return view
}

func TestNetworkMethodsDeterministicAcrossThreadCounts(t *testing.T) {
	const anyCount = -1
	random := rand.New(rand.NewPCG(1, 0))
	plantedRank := func(a, b int) int {
		return numeric.BoolToInt(random.IntN(1500) < 1+250*numeric.BoolToInt(a/60 == b/60)) * (1 + random.IntN(50))
	}
	methodNames := [...]string{"hcca", "mcl", "mcode", "greedy", "leiden"}
	for name, testCase := range map[string]struct {
		graph         *graph.Graph
		clusterCounts [len(methodNames)]int
	}{
		"no genes": {buildGraph(t, 0, nil), [5]int{}},
		"no edges": {buildGraph(t, 5, func(_, _ int) int { return 0 }), [5]int{}},
		"islands":  {buildGraph(t, 40, func(a, b int) int { return numeric.BoolToInt(a/4 == b/4) }), [5]int{10, 10, 10, 10, 10}},
		"clique":   {buildGraph(t, 300, func(_, _ int) int { return 1 }), [5]int{0, 1, 1, 1, 1}},
		"star":     {buildGraph(t, 3000, func(a, _ int) int { return numeric.BoolToInt(a == 0) }), [5]int{0, 1, 0, 1, 1}},
		"chain":    {buildGraph(t, 500, func(a, b int) int { return numeric.BoolToInt(b == a+1) }), [5]int{0, anyCount, 0, anyCount, anyCount}},
		"planted":  {buildGraph(t, 1200, plantedRank), [5]int{20, anyCount, anyCount, anyCount, 20}},
	} {
		for i, method := range methodNames {
			options := Options{Method: method, Seed: 1}
			if method == "hcca" {
				options.Parameters = map[string]any{"Steps": 2, "MaxSize": 100}
			}
			testCase.graph.MaxThreads = 1
			serial := testutil.Must(options.clusterGraph(t.Context(), testCase.graph, rankedScoring))
			testCase.graph.MaxThreads = 7
			concurrent := testutil.Must(options.clusterGraph(t.Context(), testCase.graph, rankedScoring))
			if !slices.Equal(serial.Labels, concurrent.Labels) {
				t.Errorf("%s on %s depends on the thread count", method, name)
			}
			if expected := testCase.clusterCounts[i]; expected != anyCount && serial.ClusterCount() != expected {
				t.Errorf("%s on %s: %d clusters, expected %d", method, name, serial.ClusterCount(), expected)
			}
		}
	}
}

// In a large clique each merge gains very little, which must not be mistaken for rounding error.
func TestFindWithFallbackUsesLeidenOnLargeClique(t *testing.T) {
	partition, method, err := FindWithFallback(
		t.Context(),
		buildGraph(t, 1500, func(_, _ int) int { return 1 }),
		rankedScoring,
		Options{Seed: 1},
	)
	if testutil.Must(partition, err).ClusterCount() != 1 || method != "leiden" {
		t.Errorf("%s found %d clusters", method, partition.ClusterCount())
	}
}

func TestStatedMemoryRequirementSuffices(t *testing.T) {
	testutil.SkipIfShort(t)
	const geneCount = 1200
	path := buildNetwork(t, generateMatrix(geneCount, 60, 0.7), 40)
	partitionPath := testutil.WriteFile(t, "clusters.tsv", "gene\tcluster\nn00000\t1\nn00001\t2\n")
	jobs := map[string]func(Input, resource.Limits) error{
		"judge": func(input Input, limits resource.Limits) error {
			_, err := Judge(t.Context(), input, JudgeOptions{PartitionPaths: []string{partitionPath}, Limits: limits})
			return err
		},
		"robustness": func(input Input, limits resource.Limits) error {
			_, err := Robustness(
				t.Context(),
				input,
				RobustnessOptions{Method: "leiden", Limits: limits, MaxRank: 30, Drop: 0.2, Repeats: 1},
			)
			return err
		},
	}
	for _, method := range Methods() {
		jobs[method.Name] = func(input Input, limits resource.Limits) error {
			input.Engine.Power = 6 * numeric.BoolToInt(method.Name == "wgcna")
			result, err := Find(t.Context(), input, Options{Method: method.Name, Limits: limits})
			if err == nil {
				result.Close()
			}
			return err
		}
	}
	for name, job := range jobs {
		for _, threadCount := range []int{1, 64} {
			view := openView(t, path, network.Cut{}, threadCount)
			runWithin := func(memory int64) error {
				input := Input{View: view, Matrix: generateMatrix(geneCount, 60, 0.7), Engine: unnormalized}
				return job(input, resource.Limits{Threads: threadCount, Memory: memory})
			}
			err := runWithin(1 << 20)
			memoryError, ok := errors.AsType[*resource.MemoryError](err)
			if !ok {
				t.Fatalf("%s, %d threads: a limit of 1 MiB returned %v", name, threadCount, err)
			}
			if err := runWithin(memoryError.Required); err != nil {
				t.Errorf("%s, %d threads: the stated requirement returned %v", name, threadCount, err)
			}
		}
	}
}

func TestNoClustersErrorSuggestsWorkingRemedy(t *testing.T) {
	path := buildNetwork(t, generateMatrix(600, 60, 0.7), 400)
	_, err := Find(t.Context(), Input{View: openView(t, path, network.Cut{MaxRank: 400}, 0)}, Options{})
	if !errors.Is(err, errNoClusters) || !strings.Contains(err.Error(), "Method=leiden") {
		t.Fatalf("error = %v", err)
	}
	suggestion := regexp.MustCompile(`Top=(\d+)`).FindStringSubmatch(err.Error())
	if suggestion == nil {
		t.Fatalf("%q suggests no cut", err)
	}
	cut := network.Cut{MaxRank: 400, Top: testutil.Must(netfile.ParseAmount(suggestion[1]))}
	testutil.Must(Find(t.Context(), Input{View: openView(t, path, cut, 0)}, Options{}))
	testutil.Must(Find(t.Context(), Input{View: openView(t, path, network.Cut{MaxRank: 400}, 0)}, Options{Method: "leiden"}))

	noise := Input{Matrix: generateMatrix(40, 1, 0), Engine: unnormalized}
	_, err = Find(t.Context(), noise, Options{Method: "wgcna", Parameters: map[string]any{"MinSize": 40}})
	if !errors.Is(err, errNoClusters) {
		t.Errorf("wgcna on noise: error = %v", err)
	}
}

func TestOptionsCheck(t *testing.T) {
	for expected, options := range map[string]Options{
		`Method must be one of`:                     {Method: "louvain"},
		`Inflation does not apply to Method=hcca`:   {Parameters: map[string]any{"Inflation": 2.0}},
		`Steps must have the type int, got float64`: {Parameters: map[string]any{"Steps": 2.0}},
		`Inflation must be in [1.01, 30], got NaN`:  {Method: "mcl", Parameters: map[string]any{"Inflation": math.NaN()}},
	} {
		if err := options.Check(); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("error = %v, expected %q", err, expected)
		}
	}
	for _, method := range Methods() {
		for _, parameter := range method.Parameters {
			if err := parameter.checkValue(parameter.Default); err != nil && !parameter.IsOptional {
				t.Errorf("%s has an invalid default: %v", method.Name, err)
			}
		}
	}
}

func TestKMeansTerminatesOnEqualProfiles(t *testing.T) {
	for _, clusterCount := range []int{1, 7, 40} {
		var log testutil.Log
		options := Options{Method: "kmeans", Parameters: map[string]any{"Clusters": clusterCount}, Logger: log.Logger()}
		result := testutil.Must(Find(t.Context(), Input{Matrix: generateMatrix(40, 40, 0), Engine: unnormalized}, options))
		if result.ClusterCount() != clusterCount || parseSumOfSquares(t, &log) > 1e-9 ||
			strings.Contains(log.String(), "did not converge") {
			t.Errorf("k = %d: %s", clusterCount, &log)
		}
	}
}

func TestStepWeightBeyondRankThirty(t *testing.T) {
	for rank, expected := range map[float32]float32{1: 15, 10: 15, 10.5: 5, 30: 3, 31: 15.0 / 7, 50: 15.0 / 9} {
		if actual := computeStepWeight(rank); actual != expected {
			t.Errorf("rank %v: weight %v, expected %v", rank, actual, expected)
		}
	}
}

// The last third of the genes is excluded, has no terms, and forms one cluster, which must not count as information.
func TestClusterJudgeNullCalibration(t *testing.T) {
	const geneCount, includedCount, trialCount = 300, 200, 100
	random := rand.New(rand.NewPCG(3, 4))
	j := &judge{geneIDs: graphtest.NewGraph(t, geneCount, nil).Genes, exclusionReasons: make([]string, geneCount)}
	members := map[string][]int32{}
	for gene := range int32(geneCount) {
		if gene >= includedCount {
			j.exclusionReasons[gene] = "constant"
			continue
		}
		term := fmt.Sprint("T", random.IntN(10))
		members[term] = append(members[term], gene)
	}
	terms := geneset.New(j.geneIDs, members)
	var zScores, randIndexes []float64
	var previous []int32
	for trial := range trialCount {
		labels := slices.Repeat([]int32{6}, geneCount)
		for gene := range includedCount {
			labels[gene] = 1 + random.Int32N(5)
		}
		j.Seed = uint64(trial)
		j.scores = newScoreTable("name", "random")
		if err := j.scorePartition(t.Context(), 0, &Partition{Genes: j.geneIDs, Labels: labels}, terms); err != nil {
			t.Fatal(err)
		}
		zScores = append(zScores, j.scores.columns[len(j.scores.columns)-1].Cell(0).(float64))
		if previous != nil {
			index, _ := score.ComputeAdjustedRand(previous, labels[:includedCount])
			randIndexes = append(randIndexes, index)
		}
		previous = labels[:includedCount]
	}
	// The standard errors of the mean and of the deviation are 0.1 and 0.07.
	if mean, deviation := stat.MeanStdDev(zScores, nil); math.Abs(mean) > 0.35 || math.Abs(deviation-1) > 0.25 {
		t.Errorf("null z-scores have mean %v and deviation %v", mean, deviation)
	}
	if mean := stat.Mean(randIndexes, nil); math.Abs(mean) > 0.003 {
		t.Errorf("the mean adjusted Rand index of random partitions is %v", mean)
	}
}
