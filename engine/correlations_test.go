package engine_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/internal/testutil"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// setValues replaces the value of every pair.
func (o *oracle) setValues(value func(a, b int) float64) *oracle {
	for i, a := range o.genes {
		for _, b := range o.genes[:i] {
			o.values[a][b] = value(a, b)
			o.values[b][a] = o.values[a][b]
		}
	}
	return o.computeRanks()
}

func newSheet(t *testing.T, text string) *annotation.Sheet {
	path := filepath.Join(t.TempDir(), "sheet.tsv")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	read, err := annotation.ReadSheet(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	return read
}

func computeMedian(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func computeBiweightVector(row []float64) []float64 {
	median := computeMedian(row)
	x := make([]float64, len(row))
	for s := range row {
		x[s] = math.Abs(row[s] - median)
	}
	deviation := computeMedian(x)
	if deviation == 0 {
		return computeUnitVector(row, false)
	}
	for s := range row {
		u := (row[s] - median) / 9 / deviation
		x[s] = (row[s] - median) * max(0, 1-u*u) * (1 - u*u)
	}
	floats.Scale(1/floats.Norm(x, 2), x)
	return x
}

// computePartialCorrelations inverts the shrunken correlations of the genes, and returns λ too.
func computePartialCorrelations(t *testing.T, rows testMatrix, reference *oracle) (func(a, b int) float64, float64) {
	n := float64(len(rows[0]))
	z := make(testMatrix, len(rows))
	for _, gene := range reference.genes {
		z[gene] = computeUnitVector(rows[gene], false)
		floats.Scale(math.Sqrt(n-1), z[gene])
	}
	var variances, squares float64
	w := make([]float64, int(n))
	for i, a := range reference.genes {
		for _, b := range reference.genes[:i] {
			variances += n / (n - 1) / (n - 1) * stat.Variance(floats.MulTo(w, z[a], z[b]), nil)
			squares += reference.values[a][b] * reference.values[a][b]
		}
	}
	lambda := variances / squares
	shrunk := mat.NewDense(len(rows), len(rows), nil)
	for a := range rows {
		for b, r := range reference.values[a] {
			shrunk.Set(a, b, (1-lambda)*r)
		}
		shrunk.Set(a, a, 1)
	}
	var inverse mat.Dense
	if err := inverse.Inverse(shrunk); err != nil {
		t.Fatal(err)
	}
	return func(a, b int) float64 { return -inverse.At(a, b) / math.Sqrt(inverse.At(a, a)*inverse.At(b, b)) }, lambda
}

func TestOtherCorrelationsEqualOracle(t *testing.T) {
	for seed := range 54 {
		if testing.Short() && seed >= 6 {
			break
		}
		random := rand.New(rand.NewPCG(uint64(seed), 12))
		genes := chooseOne(random, 40, 70, 150, 300)
		samples := chooseOne(random, 9, 30, 70, 129, 200, 260)
		options := drawOptions(random, genes)
		options.Measure = []engine.Measure{engine.Bicor, engine.Weighted, engine.Partial}[seed%3]
		t.Run(fmt.Sprintf("seed %d %s %dx%d", seed, options.Measure, genes, samples), func(t *testing.T) {
			t.Parallel()
			rows := generateShaped(random, chooseOne(random, 0, 0, 1, 6), genes, samples)
			if options.Cut.MinValue != nil && options.Measure == engine.Partial {
				options.Cut.MinValue = new(*options.Cut.MinValue / 50)
			}
			reference := newOracle(rows, options)
			lambda := 0.0
			switch options.Measure {
			case engine.Bicor:
				vectors := make(testMatrix, genes)
				for _, gene := range reference.genes {
					vectors[gene] = computeBiweightVector(rows[gene])
				}
				reference.setValues(func(a, b int) float64 { return floats.Dot(vectors[a], vectors[b]) })
			case engine.Weighted:
				weights := make([]float64, samples)
				text := "weight\tsample\n"
				for s := range weights {
					weights[s] = 1 + 9*random.Float64()
					text += fmt.Sprintf("%v\ts%d\n", weights[s], s)
				}
				options.Weights = newSheet(t, text)
				reference.setValues(func(a, b int) float64 { return stat.Correlation(rows[a], rows[b], weights) })
			default:
				var partial func(a, b int) float64
				partial, lambda = computePartialCorrelations(t, rows, reference)
				reference.setValues(partial)
			}
			t.Logf("%+v", options)
			path := rows.build(t, nil, options)
			reference.check(t, path)
			view, _ := readEdges(t, path)
			if actual, _ := view.Parameters["shrinkage"].(float64); math.Abs(actual-lambda) > 1e-10 {
				t.Errorf("the shrinkage is %v, expected %v", actual, lambda)
			}
			if seed < 12 {
				options.Memory = findMinMemory(t, rows, options)
				options.Kernel = "portable"
				options.Threads = 1
				requireSameFiles(t, "in the minimum memory", readFiles(t, rows.build(t, random.Perm(genes), options)), readFiles(t, path))
			}
		})
	}
}

// TestPartialRanksSmallValuesExactly genes in few samples have tiny partial correlations, whose cut-offs come from samples.
func TestPartialRanksSmallValuesExactly(t *testing.T) {
	testutil.SkipIfShort(t)
	rows := generateModular(rand.New(rand.NewPCG(4, 4)), 900, 12)
	reference := newOracle(rows, engine.Options{})
	partial, _ := computePartialCorrelations(t, rows, reference)
	reference.setValues(partial)
	for _, reference.options = range []engine.Options{{}, {Rank: engine.MR, Cut: network.Cut{MaxRank: 9}}, {Rank: engine.Unranked}} {
		reference.options.Measure = engine.Partial
		reference.check(t, rows.build(t, nil, reference.options))
	}
}

func TestPartialRejectsTotalShrinkage(t *testing.T) {
	rows := testMatrix{{1, 1, -1, -1}, {1, -1, 1, -1}, {1, -1, -1, 1.01}}
	_, err := engine.BuildFrom(
		t.Context(),
		rows.openReader(t, nil),
		filepath.Join(t.TempDir(), "net"),
		engine.Options{Measure: engine.Partial},
	)
	if !errors.Is(err, stats.ErrTotalShrinkage) {
		t.Fatalf("actual %v", err)
	}
}

func TestProbesEqualOracle(t *testing.T) {
	for seed := range 12 {
		if testing.Short() && seed >= 4 {
			break
		}
		random := rand.New(rand.NewPCG(uint64(seed), 13))
		genes := chooseOne(random, 5, 40, 200)
		rows := generateShaped(random, chooseOne(random, 0, 1), 3*genes, chooseOne(random, 8, 40, 200))
		options := drawOptions(random, genes)
		if seed%6 == 5 {
			insertMissingValues(random, rows)
		}
		probeOracle := newOracle(rows, options)
		probesByGene := make([][]int, genes)
		text := "probe\tgene\n"
		for probe := range rows {
			gene := random.IntN(genes)
			switch {
			case probe < genes:
				gene = probe
			case probe%7 == 0:
				text += fmt.Sprintf("g%06d\t%s\n", probe, chooseOne(random, "---", "NA", "x0 /// x1"))
				continue
			}
			text += fmt.Sprintf("g%06d\tx%04d\n", probe, gene)
			if probeOracle.values[probe] != nil {
				probesByGene[gene] = append(probesByGene[gene], probe)
			}
		}
		reference := &oracle{options: options, values: make(testMatrix, genes), ranks: make([][]int32, genes)}
		for gene := range genes {
			if len(probesByGene[gene]) > 0 {
				reference.genes = append(reference.genes, gene)
				reference.values[gene] = make([]float64, genes)
				reference.ranks[gene] = make([]int32, genes)
			}
		}
		reference.setValues(func(a, b int) float64 {
			value := math.NaN()
			strongest := math.Inf(-1)
			for _, p := range probesByGene[a] {
				for _, q := range probesByGene[b] {
					if probeOracle.getSortKey(p, q) > strongest {
						value = probeOracle.values[p][q]
						strongest = probeOracle.getSortKey(p, q)
					}
				}
			}
			return value
		})
		options.Probes = newSheet(t, text)
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			reference.check(t, rows.build(t, nil, options))
			reference.checkCLR(t, rows, options)
		})
	}
}

// checkCLR builds the best third of the pairs by CLR, and compares them with the oracle's.
func (o *oracle) checkCLR(t *testing.T, rows testMatrix, options engine.Options) {
	t.Helper()
	means := make([]float64, len(o.values))
	deviations := make([]float64, len(o.values))
	for _, a := range o.genes {
		var sortKeys []float64
		for _, b := range o.genes {
			if b != a && !math.IsNaN(o.values[a][b]) {
				sortKeys = append(sortKeys, o.getSortKey(a, b))
			}
		}
		means[a], deviations[a] = stat.PopMeanStdDev(sortKeys, nil)
	}
	z := func(a, b int) float64 {
		if deviations[a] < 1e-12 {
			return 0
		}
		return (o.getSortKey(a, b) - means[a]) / deviations[a]
	}
	score := func(a, b int) float64 { return (z(a, b) + z(b, a)) / math.Sqrt2 }
	var expected []float64
	for i, a := range o.genes {
		for _, b := range o.genes[:i] {
			if !math.IsNaN(o.values[a][b]) {
				expected = append(expected, -score(a, b))
			}
		}
	}
	slices.Sort(expected)
	expected = expected[:len(expected)/3]
	options.Rank = engine.CLR
	options.Cut = network.Cut{Top: netfile.NewAmount(int64(len(expected)))}
	view, edges := readEdges(t, rows.build(t, nil, options))
	if len(edges) != len(expected) {
		t.Fatalf("%d edges, expected %d", len(edges), len(expected))
	}
	for i, e := range edges {
		a := int(e.A)
		b := int(e.B)
		actual := float64(e.Score)
		keyError := math.Abs(float64(netfile.GetSortKey(view.Scoring, e.Value)) - o.getSortKey(a, b))
		if max(math.Abs(actual+expected[i]), math.Abs(actual-score(a, b)), keyError) > valueTolerance {
			t.Fatalf("edge %d is %+v, expected the score %v and the value %v", i, e, -expected[i], o.values[a][b])
		}
	}
}

func TestCLREqualsOracle(t *testing.T) {
	for seed, genes := range []int{9, 130, 900} {
		if testing.Short() && seed == 2 {
			break
		}
		random := rand.New(rand.NewPCG(uint64(seed), 14))
		rows := generateShaped(random, 6*(seed%2), genes, 25)
		options := engine.Options{Absolute: seed == 1}
		if seed == 1 {
			insertMissingValues(random, rows)
		}
		newOracle(rows, options).checkCLR(t, rows, options)
	}
}

func TestCLRRecoversFromBiasedSample(t *testing.T) {
	// The even genes, which the threshold's sample consists of, have nearly all of the best edges.
	random := rand.New(rand.NewPCG(1, 15))
	rows := generateShaped(random, 0, 512, 25)
	for gene := 2; gene < len(rows); gene += 2 {
		for sample := range rows[gene] {
			rows[gene][sample] = rows[gene%16][sample] + 0.01*random.NormFloat64()
		}
	}
	// The estimate passes 1.5 times the edges among the sampled pairs, where they are twice as frequent.
	top := network.Cut{Top: netfile.NewAmount(1500)}
	_, actual := readEdges(t, rows.build(t, nil, engine.Options{Rank: engine.CLR, Cut: top}))
	_, all := readEdges(t, rows.build(t, nil, engine.Options{Rank: engine.CLR, Cut: network.Cut{Top: "100%"}}))
	if !slices.Equal(actual, all[:1500]) {
		t.Errorf("the %d edges differ from the best 1500 of all pairs", len(actual))
	}
}

func TestReuseDetectsChanges(t *testing.T) {
	rows := generateModular(rand.New(rand.NewPCG(5, 5)), 30, 6)
	path := filepath.Join(t.TempDir(), "net")
	batches := func(first string) normalize.Recipe {
		return normalize.Recipe{
			Steps:   []string{"center-batches"},
			Batch:   "b",
			Samples: newSheet(t, "s\tb\ns0\t"+first+"\ns1\tx\ns2\tx\ns3\ty\ns4\ty\ns5\ty\n"),
		}
	}
	reused := false
	options := engine.Options{
		Reuse:  true,
		Logger: event.NewLogger(func(message string) { reused = reused || strings.Contains(message, "built already") }),
	}
	for name, change := range slices.All([]func(){
		func() {},
		func() { options.Measure = engine.Partial },
		func() { options.Shrinkage = 0.5 },
		func() { options.Cut.MaxRank = 3 },
		func() { options.Normalize = batches("x") },
		func() { options.Normalize = batches("y") },
		func() { rows[3][3]++ },
	}) {
		change()
		for _, expected := range []bool{false, true} {
			reused = false
			if _, err := engine.BuildFrom(t.Context(), rows.openReader(t, nil), path, options); err != nil || reused != expected {
				t.Fatalf("change %d: reused is %v, expected %v; %v", name, reused, expected, err)
			}
		}
	}
}
