package engine_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/testutil"
	"gonum.org/v1/gonum/stat/distuv"
)

// openSparseReader returns a reader that holds only the non-zero values of s.
func (s testMatrix) openSparseReader(t testing.TB) *matrix.Reader {
	dense := s.openReader(t, nil)
	defer dense.Close()
	geneIDs := make([]string, len(s))
	for gene := range geneIDs {
		geneIDs[gene] = fmt.Sprintf("g%06d", gene)
	}
	return testutil.Must(matrix.GenerateSparse(dense.Header, geneIDs, 1, func(gene int, row *matrix.SparseRow) error {
		for sample, value := range s[gene] {
			if value != 0 {
				row.SampleIndexes = append(row.SampleIndexes, int32(sample))
				row.Values = append(row.Values, value)
			}
		}
		return nil
	}))
}

func (s testMatrix) buildSparse(t testing.TB, options engine.Options) string {
	t.Helper()
	if options.Normalize.Steps == nil {
		options.Normalize.Steps = []string{normalize.None}
	}
	path := filepath.Join(t.TempDir(), "net")
	if _, err := engine.BuildFrom(t.Context(), s.openSparseReader(t), path, options); err != nil {
		t.Fatal(err)
	}
	return path
}

func findMinSparseMemory(t *testing.T, rows testMatrix, options engine.Options) int64 {
	t.Helper()
	options.Memory = 1 << 20
	_, err := engine.DryRun(t.Context(), rows.openSparseReader(t), filepath.Join(t.TempDir(), "net"), options)
	memoryErr, ok := errors.AsType[*engine.MemoryError](err)
	if !ok {
		t.Fatalf("a memory limit of 1 MiB gave %v", err)
	}
	return memoryErr.Required
}

// The shapes include huge means and extreme scales, for which a build must fall back to dense rows.
func TestSparseBuildEqualsOracle(t *testing.T) {
	for seed := range 56 {
		if testing.Short() && seed >= 8 {
			break
		}
		random := rand.New(rand.NewPCG(uint64(seed), 40))
		geneCount := chooseOne(random, 30, 65, 300)
		sampleCount := chooseOne(random, 40, 257, 1100)
		shape := seed % (2 * len(shapes))
		rows := generateUMICounts(random, geneCount, sampleCount, 10)
		if shape < len(shapes) {
			rows = generateShaped(random, shape, geneCount, sampleCount)
		}
		options := drawOptions(random, geneCount)
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			newOracle(rows, options).check(t, rows.buildSparse(t, options))
		})
	}
}

func TestSparseBuildDeterministicAcrossConfigurations(t *testing.T) {
	testutil.SkipIfEmulated(t)
	rows := generateUMICounts(rand.New(rand.NewPCG(1, 41)), 2600, 300, 10)
	base := engine.Options{Cut: network.Cut{MaxRank: 20}}
	path := rows.buildSparse(t, base)
	newOracle(rows, base).check(t, path)
	expected := readFiles(t, path)
	minMemory := findMinSparseMemory(t, rows, base)
	for i, kernelName := range listKernels() {
		options := base
		options.Kernel = kernelName
		options.Limits = []engine.Limits{{Threads: 3, Memory: minMemory}, {Threads: 64}}[i%2]
		requireSameFiles(t, kernelName, readFiles(t, rows.buildSparse(t, options)), expected)
	}
}

func TestSparseBuildEqualsDenseBuild(t *testing.T) {
	rows := generateUMICounts(rand.New(rand.NewPCG(1, 42)), 400, 500, 10)
	for _, row := range rows {
		row[7] = 0 // This library has failed.
	}
	for name, options := range map[string]engine.Options{
		"default":  {},
		"p-values": {PValues: true},
		"clr":      {Rank: engine.CLR},
		"spearman": {Measure: engine.Spearman},
		"tom":      {Measure: engine.TOM, Power: 2},
		"log":      {Normalize: normalize.Recipe{Steps: []string{"cpm", "log2"}}},
		"filter":   {Normalize: normalize.Recipe{Steps: []string{"top-variable=90"}}},
		"auto":     {Normalize: normalize.Recipe{Steps: []string{normalize.Auto}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options.Normalize.Steps = append([]string{}, options.Normalize.Steps...)
			options.Cut.Top = "100%"
			expectedView, expected := readEdges(t, rows.build(t, nil, options))
			actualView, actual := readEdges(t, rows.buildSparse(t, options))
			if a, e := actualView.Input, expectedView.Input; a.Digest != e.Digest || !slices.Equal(a.Steps, e.Steps) ||
				a.Samples != e.Samples {
				t.Fatalf("the input is %+v, expected %+v", a, e)
			}
			requireSameRanks(t, actual, expected)
		})
	}
}

// requireSameRanks compares two lists of the same pairs, whose values may differ by rounding.
func requireSameRanks(t *testing.T, actual, expected []network.Edge) {
	t.Helper()
	if len(actual) != len(expected) || len(expected) == 0 {
		t.Fatalf("got %d edges, expected %d", len(actual), len(expected))
	}
	for _, edges := range [][]network.Edge{actual, expected} {
		slices.SortFunc(edges, func(a, b network.Edge) int { return cmp.Or(cmp.Compare(a.A, b.A), cmp.Compare(a.B, b.B)) })
	}
	for i, e := range expected {
		a := actual[i]
		if a.A != e.A || a.B != e.B || a.RankAB != e.RankAB || a.RankBA != e.RankBA || math.Abs(float64(a.Value-e.Value)) > 1e-6 {
			t.Fatalf("got the edge %+v, expected %+v", a, e)
		}
	}
}

func TestSparsePValuesEqualDensePValues(t *testing.T) {
	rows := generateUMICounts(rand.New(rand.NewPCG(1, 43)), 700, 200, 10)
	options := engine.Options{PValues: true, Rank: engine.Unranked, Cut: network.Cut{Top: "100%"}}
	options.Normalize.Steps = []string{}
	expected := map[[2]int32]testedPair{}
	for _, pair := range buildTestedPairs(t, rows, options) {
		expected[[2]int32{pair.geneA, pair.geneB}] = pair
	}
	view, _ := readEdges(t, rows.buildSparse(t, options))
	for block, err := range view.Blocks(t.Context()) {
		for i := range testutil.Must(block, err).Len() {
			e := expected[[2]int32{block.A[i], block.B[i]}]
			if p, fdr := float64(block.Extra[0][i]), float64(block.Extra[1][i]); math.Abs(p-e.p) > 1e-6 || math.Abs(fdr-e.fdr) > 1e-5 {
				t.Fatalf("got p %v and FDR %v, expected %+v", p, fdr, e)
			}
		}
	}
}

func TestPValuesOfUMICountsAdjustForDepth(t *testing.T) {
	rows := generateUMICounts(rand.New(rand.NewPCG(1, 44)), 1000, 400, 20)
	for name, options := range map[string]engine.Options{
		"logarithms": {Normalize: normalize.Recipe{Steps: []string{"cpm", "log2"}}},
		"ranks":      {Measure: engine.Spearman, Normalize: normalize.Recipe{Steps: []string{}}},
	} {
		pairs := buildTestedPairs(t, rows, options)
		if count, rate := countDiscoveries(pairs), computeRejectionRate(pairs, 0.01, 0); count > 5 || rate > 0.012 {
			t.Errorf("%s: %d pairs have FDR < 0.05, and %.4f have p < 0.01", name, count, rate)
		}
	}
}

func TestRankMeasureRejectsResiduals(t *testing.T) {
	rows := generateUMICounts(rand.New(rand.NewPCG(1, 45)), 300, 100, 5)
	options := engine.Options{Measure: engine.Spearman, Normalize: normalize.Recipe{Steps: []string{"poisson-residuals"}}}
	_, err := engine.BuildFrom(t.Context(), rows.openSparseReader(t), filepath.Join(t.TempDir(), "net"), options)
	if err == nil || !strings.Contains(err.Error(), "follows depth") {
		t.Errorf("got %v", err)
	}
}

// generateCellTypes returns UMI counts, and a sheet that omits every tenth cell. A cell's type is "A/1" or "B", but "rare" for
// three cells. The first ten genes are expressed in type B only, and all genes are independent within each type.
func generateCellTypes(t *testing.T) (rows testMatrix, types []string, sheet *annotation.Sheet) {
	const geneCount, cellCount = 600, 500
	random := rand.New(rand.NewPCG(1, 46))
	rows = generateUMICounts(random, geneCount, cellCount, 10)
	text := "cell\ttype\n"
	types = make([]string, cellCount)
	for cell := range types {
		for gene := range 10 {
			rows[gene][cell] = float64(cell%2) * distuv.Poisson{Lambda: math.Pow(10, float64(cell)/cellCount), Src: random}.Rand()
		}
		if cell%10 == 9 {
			continue
		}
		types[cell] = []string{"A/1", "B"}[cell%2]
		if cell < 3 {
			types[cell] = "rare"
		}
		text += fmt.Sprintf("s%d\t%s\n", cell, types[cell])
	}
	return rows, types, newSheet(t, text)
}

func TestBuildGroupsEqualsSeparateBuilds(t *testing.T) {
	rows, types, sheet := generateCellTypes(t)
	for _, reader := range []*matrix.Reader{rows.openSparseReader(t), rows.openReader(t, nil)} {
		directory := t.TempDir()
		options := engine.GroupOptions{Cut: network.Cut{MaxRank: 10}, By: "type", Samples: sheet}
		groups := testutil.Must(engine.BuildGroups(t.Context(), reader, directory, options))
		if len(groups) != 3 || groups[0].FileName != "A_1.net" || groups[2] != (engine.GroupNetwork{Label: "rare", SampleCount: 3}) {
			t.Fatalf("got the groups %+v", groups)
		}
		for _, group := range groups[:2] {
			subset := make(testMatrix, len(rows))
			for gene, row := range rows {
				for cell, count := range row {
					if types[cell] == group.Label {
						subset[gene] = append(subset[gene], count)
					}
				}
			}
			options.Normalize.Steps = []string{}
			_, expected := readEdges(t, subset.build(t, nil, options.Options))
			_, actual := readEdges(t, filepath.Join(directory, group.FileName))
			requireSameRanks(t, actual, expected)
		}
	}
}

func TestJoinWithinCellTypesIgnoresMarkers(t *testing.T) {
	rows, _, sheet := generateCellTypes(t)
	path := filepath.Join(t.TempDir(), "cells.arrow")
	err := disk.WriteFile(t.Context(), path, func(out io.Writer) error {
		return matrix.Write(
			t.Context(),
			out,
			table.Format{Encoding: table.Arrow},
			rows.openSparseReader(t),
			engine.Limits{}.WithDefaults(""),
		)
	})
	if err != nil {
		t.Fatal(err)
	}
	countMarkerEdges := func(reader *matrix.Reader) (count int) {
		output := filepath.Join(t.TempDir(), "net")
		testutil.Must(engine.BuildFrom(t.Context(), reader, output, engine.Options{Cut: network.Cut{MaxRank: 10}}))
		_, edges := readEdges(t, output)
		for _, edge := range edges {
			if edge.B < 10 {
				count++
			}
		}
		return count
	}
	pooledCount := countMarkerEdges(rows.openSparseReader(t))
	options := engine.JoinOptions{Within: "type", Samples: sheet, StudyWeights: []string{"A/1=1", "B=1", "rare=0"}}
	withinCount := countMarkerEdges(testutil.Must(engine.Join(t.Context(), []string{path}, options)))
	// Of the 45 pairs of markers, chance links about 2.
	if pooledCount < 40 || withinCount > 6 {
		t.Errorf("the markers have %d edges in all cells and %d within types, expected at least 40 and at most 6", pooledCount, withinCount)
	}
}
