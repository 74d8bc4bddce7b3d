package compare_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/engine/simulation"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/comparisondir"
	"github.com/corank/corank/internal/query/functional"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/compare"
	"github.com/corank/corank/query/evaluate"
	"github.com/corank/corank/query/geneset"
)

var study = simulation.Study{Genes: 150, Samples: 14, Modules: 8}

func newMatrix(path string, counts bool, seed uint64, normalizations ...[]string) compare.Matrix {
	s := study
	s.Counts = counts
	s.Seed = seed
	return compare.Matrix{
		Path:           path,
		Open:           func() (*matrix.Reader, error) { return s.Matrix(1) },
		Normalizations: normalizations,
	}
}

// newGridOptions has six networks. Terms are the planted modules, and guides the given genes of three of them.
func newGridOptions(directory string) compare.Options {
	members := map[string][]int32{}
	guides := query.Guides{Name: "guides.tsv"}
	for gene, id := range study.GeneIDs() {
		if module := study.Module(gene); module > 0 {
			members[fmt.Sprint(module)] = append(members[fmt.Sprint(module)], int32(gene))
			if module <= 3 && gene%3 > 0 {
				guides.List = append(guides.List, query.Guide{ID: id, Subpathway: fmt.Sprint(module)})
			}
		}
	}
	return compare.Options{
		Matrices: []compare.Matrix{
			newMatrix("array.tsv", false, 1, nil),
			newMatrix("counts.tsv.gz", true, 2, []string{"cpm", "log2"}, []string{"top-variable=90"}),
		},
		Measures: []engine.Measure{engine.Pearson}, Ranks: []engine.Rank{engine.HRR, engine.Unranked}, Top: "900",
		LoadTerms: func(genes []string, _ string) (*geneset.Sets, error) { return geneset.New(genes, members), nil },
		Guides:    []query.Guides{guides}, Vertices: []int{20, 45, 149}, Seed: 1, Output: disk.Target{Path: directory},
	}
}

func readFiles(directory string) map[string]string {
	files := map[string]string{}
	testutil.Must(0, fs.WalkDir(os.DirFS(directory), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = string(testutil.Must(os.ReadFile(filepath.Join(directory, name))))
		}
		return err
	}))
	return files
}

func readPairs(t *testing.T, path string) map[[2]string]bool {
	view := testutil.Must(query.Open(t.Context(), path, network.Cut{}, 1))
	defer view.Close()
	pairs := map[[2]string]bool{}
	for edge, err := range view.Edges(t.Context()) {
		pairs[testutil.Must([2]string{view.Genes[edge.A], view.Genes[edge.B]}, err)] = true
	}
	return pairs
}

func TestRunMatchesSeparateJobs(t *testing.T) {
	ctx := t.Context()
	directory := filepath.Join(t.TempDir(), "out")
	options := newGridOptions(directory)
	result := testutil.Must(compare.Run(ctx, options))
	pairs := map[string]map[[2]string]bool{}
	terms := testutil.Must(options.LoadTerms(study.GeneIDs(), ""))
	expectedPathways := map[string]float64{}
	expectedTruePairs := map[string]float64{}
	for _, n := range result.Networks {
		path := filepath.Join(t.TempDir(), "alone.net")
		source := options.Matrices[map[string]int{"array": 0, "counts": 1}[n.Matrix]]
		testutil.Must(engine.BuildFrom(ctx, testutil.Must(source.Open()), path, engine.Options{
			Rank:      n.Rank,
			Normalize: n.Normalize,
			Cut:       network.Cut{Top: "900"},
		}))
		pairs[n.Name] = readPairs(t, path)
		if !maps.Equal(pairs[n.Name], readPairs(t, comparisondir.NetworkPath(directory, n.Name))) {
			t.Errorf("%s differs from a build of its recipe", n.Name)
		}
		view := testutil.Must(query.Open(ctx, path, network.Cut{}, 1))
		for pair := range pairs[n.Name] {
			if functional.HaveCommonTerm(terms, testutil.Must(view.IDs().Resolve(pair[0])),
				testutil.Must(view.IDs().Resolve(pair[1]))) {
				expectedTruePairs[n.Name]++
			}
		}
		for _, vertices := range options.Vertices {
			networkOptions := evaluate.NetworkOptions{
				Guides:  &options.Guides[0],
				Pathway: query.PathwayOptions{Vertices: vertices},
				Seed:    1,
			}
			for _, metric := range testutil.Must(evaluate.ScoreNetwork(ctx, view, networkOptions)).Summary {
				expectedPathways[fmt.Sprintf("%s %d %s", n.Name, vertices, metric.Name)] = metric.Value
			}
		}
		view.Close()
	}
	actualPathways := map[string]float64{}
	for _, row := range testutil.Must(comparisondir.Read(ctx, directory, comparisondir.Pathways)) {
		actualPathways[row["network"]+" "+row["vertices"]+" "+row["metric"]] = row.Number("value")
	}
	if len(actualPathways) != 6*3*10 || !maps.Equal(actualPathways, expectedPathways) {
		t.Errorf("the pathways are %v, expected %v", actualPathways, expectedPathways)
	}

	actualTruePairs := map[string]float64{}
	best := comparisondir.Row{"value": "0"}
	for _, row := range testutil.Must(comparisondir.Read(ctx, directory, comparisondir.Metrics)) {
		switch metric := row["metric"]; {
		case metric == "tp" && row["cut"] == "900":
			actualTruePairs[row["network"]] = row.Number("value")
		case metric == "nv_auroc" && row.Number("value") > best.Number("value"):
			best = row
		case metric == "edges" && row["value"] != row["cut"], metric == "voted_terms" && row["value"] != "8":
			t.Errorf("the networks are not scored alike: %v", row)
		}
	}
	if !maps.Equal(actualTruePairs, expectedTruePairs) {
		t.Errorf("the true pairs are %v, expected %v", actualTruePairs, expectedTruePairs)
	}
	if w := result.Winners[0]; w.Name != best["network"] || math.Abs(w.Score-best.Number("value")) > 1e-12 || w.Score < 0.7 ||
		strings.Contains(w.Name, "top-variable") {
		t.Errorf("the winner is %+v, but the best row is %v", w, best)
	}

	shared := func(a, b string) (count float64) {
		for pair := range pairs[a] {
			if pairs[b][pair] {
				count++
			}
		}
		return count
	}
	for _, row := range testutil.Must(comparisondir.Read(ctx, directory, comparisondir.Cooccurrence)) {
		for other := range pairs {
			if expected := shared(row["network"], other); row.Number(other) != expected {
				t.Errorf("%s and %s share %s edges, expected %v", row["network"], other, row[other], expected)
			}
		}
	}
	intersections := slices.DeleteFunc(
		testutil.Must(comparisondir.Read(ctx, directory, comparisondir.Intersections)),
		func(row comparisondir.Row) bool {
			return row["metric"] != "edges"
		},
	)
	if len(intersections) != 4 || slices.ContainsFunc(intersections, func(row comparisondir.Row) bool {
		return row.Number("value") != shared(row["network_a"], row["network_b"])
	}) {
		t.Errorf("the intersections are %v", intersections)
	}
}

func TestRunResumesToIdenticalFiles(t *testing.T) {
	reference := filepath.Join(t.TempDir(), "out")
	directory := filepath.Join(t.TempDir(), "out")
	concurrent := newGridOptions(reference)
	concurrent.Threads = 4 // So it makes several networks at once.
	testutil.Must(compare.Run(t.Context(), concurrent))

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	options := newGridOptions(directory)
	options.Threads = 1
	options.Progress = func(stage string, _ float64) {
		if stage == "3/6 scoring" {
			if _, err := compare.Run(t.Context(), newGridOptions(directory)); err == nil ||
				!strings.Contains(err.Error(), "another corank") {
				t.Errorf("a second run at once gave %v", err)
			}
			interrupt()
		}
	}
	if _, err := compare.Run(ctx, options); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	if _, err := comparisondir.Read(t.Context(), directory, comparisondir.Winners); err == nil || !comparisondir.Is(directory) {
		t.Fatal("an unfinished comparison is read, or not recognised")
	}

	full := errors.New("the disk is full")
	failing := disk.WithFaults(t.Context(), func(_, path string) error {
		return map[bool]error{true: full}[strings.Contains(path, "array_default_pearson_none")]
	})
	result := testutil.Must(compare.Run(failing, newGridOptions(directory)))
	for i, row := range testutil.Must(comparisondir.Read(t.Context(), directory, comparisondir.Networks)) {
		if fails := i == 3; errors.Is(result.Networks[i].Err, full) != fails || (row["status"] == "failed") != fails ||
			strings.Contains(row["error"], "full") != fails {
			t.Errorf("network %d is %v", i, row)
		}
	}

	tier := filepath.Join(comparisondir.NetworkPath(directory, result.Networks[0].Name), "edges", "tier=100", "part-0.parquet")
	corrupt := testutil.Must(os.ReadFile(tier))
	corrupt[40]++
	testutil.Must(0, os.WriteFile(tier, corrupt, 0o666))
	options = newGridOptions(directory)
	reused := 0
	options.Threads = 3
	options.Logger = event.NewLogger(func(text string) { reused += strings.Count(text, "built already") })
	testutil.Must(compare.Run(t.Context(), options))
	if reused != 5 || !maps.Equal(readFiles(directory), readFiles(reference)) {
		t.Errorf("%d networks were reused, or the files differ from those of one run", reused)
	}
}

func TestRunReportsSufficientMemory(t *testing.T) {
	jobBytes := filepath.Join(t.TempDir(), "out")
	options := newGridOptions(filepath.Join(t.TempDir(), "out"))
	testutil.Must(compare.Run(t.Context(), newGridOptions(jobBytes)))
	options.Memory = 1 << 20
	var short *resource.MemoryError
	if _, err := compare.Run(t.Context(), options); !errors.As(err, &short) || short.Limit != options.Memory ||
		comparisondir.Is(options.Output.Path) {
		t.Fatalf("a budget of 1 MiB gave %v, or an output", err)
	}
	options.Memory = short.Required + 16<<20 // The heap is shared with the tests.
	testutil.Must(compare.Run(t.Context(), options))
	if !maps.Equal(readFiles(options.Output.Path), readFiles(jobBytes)) {
		t.Error("the files differ from those of an ample budget")
	}
}

func TestRunWarnsOfUndersizedPathways(t *testing.T) {
	for top, expected := range map[network.Amount]int{"150": 1, "900": 0} {
		options := newGridOptions(filepath.Join(t.TempDir(), "out"))
		warningCount := 0
		options.Top = top
		options.LoadTerms = nil
		options.Vertices = []int{20 + 129*expected}
		options.Logger = event.NewLogger(func(text string) { warningCount += strings.Count(text, "too few edges") })
		testutil.Must(compare.Run(t.Context(), options))
		if warningCount != expected {
			t.Errorf("with %s edges there are %d such notes, expected %d", top, warningCount, expected)
		}
	}
}

func TestRunRejectsChangedInput(t *testing.T) {
	fresh := filepath.Join(t.TempDir(), "out")
	directory := filepath.Join(t.TempDir(), "out")
	options := newGridOptions(directory)
	options.Ranks = options.Ranks[:1]
	testutil.Must(compare.Run(t.Context(), options))
	before := readFiles(directory)
	options.Matrices[0] = newMatrix("array.tsv", false, 7, nil)
	if _, err := compare.Run(t.Context(), options); !errors.Is(err, disk.ErrExists) ||
		!maps.Equal(readFiles(directory), before) {
		t.Fatalf("without Force, the run gave %v, or changed something", err)
	}
	for _, options.Output = range []disk.Target{{Path: directory, Force: true}, {Path: fresh}} {
		testutil.Must(compare.Run(t.Context(), options))
	}
	if !maps.Equal(readFiles(directory), readFiles(fresh)) {
		t.Error("the files differ from those of a fresh run")
	}
}

func TestNamesDistinctAndSafe(t *testing.T) {
	actual := comparisondir.DeriveNames([]string{"a/Counts.tsv.gz", "b/counts.CSV", "-", "../it's $x.v2.xlsx", "quants/"})
	if expected := []string{"Counts", "counts-2", "input", "it-s-x.v2", "quants"}; !slices.Equal(actual, expected) {
		t.Errorf("the names are %q", actual)
	}
}
