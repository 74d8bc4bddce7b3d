package consensus_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/query/consensus"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
)

type counts struct {
	genes, samples []string
	rows           [][]float64
}

// newCounts has 60 genes in modules of 4 and 40 samples, and then a gene and a sample that fail the filters.
func newCounts() (c counts) {
	random := rand.New(rand.NewPCG(5, 6))
	activity := make([]float64, 41)
	for s := range activity {
		c.samples = append(c.samples, fmt.Sprint("s", s))
	}
	for gene := range 60 {
		row := make([]float64, len(activity))
		for s := range 40 {
			if gene%4 == 0 {
				activity[s] = random.NormFloat64()
			}
			row[s] = math.Round(300 * math.Exp(0.8*activity[s]+0.2*random.NormFloat64()))
		}
		c.genes = append(c.genes, fmt.Sprintf("%c%d", 'a'+gene/4, gene%4))
		c.rows = append(c.rows, row)
	}
	c.genes = append(c.genes, "rare")
	c.rows = append(c.rows, make([]float64, len(activity)))
	c.rows[60][0] = 50_000
	return c
}

func (c counts) reader() *matrix.Reader {
	return testutil.Must(matrix.FromRows(c.genes, c.samples, c.rows))
}

func fastOptions() consensus.Options {
	return consensus.Options{
		Scales:     []string{"raw", "tmm"},
		Null:       engine.Null{Permutations: 2, Percentile: 99, Seed: 1},
		Bootstraps: 20,
		Force:      true,
	}
}

func formatReused(result *consensus.Result) (flags string) {
	for _, n := range result.Initial {
		flags += map[bool]string{false: "-", true: "r"}[n.Reused]
	}
	return flags
}

func openView(t *testing.T, path string) *query.View {
	view := testutil.Must(query.Open(t.Context(), path, network.Cut{}, 0))
	t.Cleanup(view.Close)
	return view
}

func TestRunRecoversPlantedModules(t *testing.T) {
	path := filepath.Join(t.TempDir(), "net")
	result := testutil.Must(consensus.Run(t.Context(), newCounts().reader(), path, fastOptions()))
	view := openView(t, path)
	within := int64(0)
	for edge, err := range view.Edges(t.Context()) {
		if view.Genes[testutil.Must(edge, err).A][0] == view.Genes[edge.B][0] {
			within++
		}
	}
	if within < 70 || within < view.Counts.Edges*9/10 {
		t.Errorf("%d of %d edges are among the 90 within modules", within, view.Counts.Edges)
	}
	if reason := testutil.Must(view.ExclusionReasons())[60]; !strings.HasPrefix(reason, "low-count") || result.Input.Samples != 40 ||
		result.Input.Dropped[0].Name != "s40" {
		t.Errorf("the rare gene has the reason %q, and the input is %+v", reason, result.Input)
	}
}

func TestRunResumes(t *testing.T) {
	c := newCounts()
	path := filepath.Join(t.TempDir(), "net")
	fresh := testutil.Must(consensus.Run(t.Context(), c.reader(), filepath.Join(t.TempDir(), "net"), fastOptions()))

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	options := fastOptions()
	options.Progress = func(stage string, _ float64) {
		if strings.HasPrefix(stage, "4/6") {
			interrupt()
		}
	}
	if _, err := consensus.Run(ctx, c.reader(), path, options); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	if left := testutil.Must(os.ReadDir(path + ".initial")); netfile.HasManifest(path) || len(left) != 3 {
		t.Errorf("the interruption left %v", left)
	}
	slices.Reverse(c.genes)
	slices.Reverse(c.rows)
	options = fastOptions()
	options.Limits = resource.Limits{Threads: 3, Memory: 192 << 20}
	if resumed := testutil.Must(
		consensus.Run(t.Context(), c.reader(), path, options),
	); formatReused(resumed) != "rrr---" ||
		resumed.Checksum != fresh.Checksum {
		t.Errorf("reused %s, and got %s in place of %s", formatReused(resumed), resumed.Checksum, fresh.Checksum)
	}
}

func TestRunRebuildsOutdatedInitials(t *testing.T) {
	testutil.SkipIfShort(t)
	c := newCounts()
	path := filepath.Join(t.TempDir(), "net")
	options := fastOptions()
	options.Scales = []string{"uq=90"}
	for i, step := range []struct {
		change func()
		reused string
	}{
		{func() {}, "---"},
		{func() { options.MinMethods = 3 }, "rrr"},
		{func() { options.Null.Permutations++ }, "--r"},
		{func() { options.Null.Percentile = 98 }, "--r"},
		{func() { options.Bootstraps++ }, "rr-"},
		{func() { options.Null.Seed++ }, "---"},
		{func() { c.rows[3][3]++ }, "---"},
		{func() { options.InitialTop = "30" }, "---"},
	} {
		step.change()
		result := testutil.Must(consensus.Run(t.Context(), c.reader(), path, options))
		if formatReused(result) != step.reused || result.Initial[0].Limited != (options.InitialTop != "") {
			t.Errorf("step %d reused %s, expected %s: %+v", i, formatReused(result), step.reused, result.Initial[0])
		}
		if options.InitialTop != "" &&
			result.Checksum != testutil.Must(consensus.Run(t.Context(), c.reader(), filepath.Join(t.TempDir(), "net"),
				options)).Checksum {
			t.Error("a fresh run differs")
		}
	}
}

// FPKM takes its library sizes before the genes are filtered, and the other scales after.
func TestRunAppliesFiltersToDataSets(t *testing.T) {
	c := newCounts()
	options := fastOptions()
	options.Scales = []string{"fpkm", "cpm"}
	withLengths := func(rare float64) *matrix.Reader {
		from := c.reader()
		from.Lengths = append(slices.Repeat([]float64{700, 1500, 90}, 20), rare)
		return from
	}
	result := testutil.Must(consensus.Run(t.Context(), withLengths(math.NaN()), filepath.Join(t.TempDir(), "net"), options))
	for i, steps := range [][]string{{"shallow-samples", "cpm", "low-count", "none"}, {"shallow-samples", "low-count", "cpm", "none"}} {
		rows := testutil.Must(
			engine.OpenRows(t.Context(), c.reader(), engine.Options{Measure: engine.Partial, Normalize: normalize.Recipe{Steps: steps}}),
		)
		rows.Close()
		if math.Abs(result.Initial[2+i].Shrinkage-rows.Shrinkage) > 1e-12 {
			t.Errorf("%s has the shrinkage %v, expected %v", options.Scales[i], result.Initial[2+i].Shrinkage, rows.Shrinkage)
		}
	}
}

func TestRunJoinsExtraRowsBySampleName(t *testing.T) {
	c := newCounts()
	path := filepath.Join(t.TempDir(), "net")
	options := fastOptions()
	extra := counts{
		[]string{"circular", "thrice", "twice"},
		slices.Clone(c.samples),
		[][]float64{slices.Clone(c.rows[0]), make([]float64, 41), make([]float64, 41)},
	}
	copy(extra.rows[1], []float64{1, 2, 1})
	copy(extra.rows[2][38:], []float64{9, 9, 9}) // The last sample is dropped.
	for s := range extra.rows[0] {
		extra.rows[0][s] = math.Round(extra.rows[0][s] / 150)
	}
	slices.Reverse(extra.samples)
	for _, row := range extra.rows {
		slices.Reverse(row)
	}
	options.Scales = []string{"raw"}
	options.Extra = extra.reader()
	testutil.Must(consensus.Run(t.Context(), c.reader(), path, options))
	view := openView(t, path)
	number := func(id string) int32 { return testutil.Must(view.IDs().Resolve(id)) }
	exclusionReasons := testutil.Must(view.ExclusionReasons())
	if exclusionReasons[number("thrice")] != "" || exclusionReasons[number("twice")] != "extra: seen in fewer than 3 samples" {
		t.Errorf("the reasons are %q", exclusionReasons)
	}
	if edges := testutil.Must(view.ReadGeneEdges(number("circular"), 1)); len(edges) == 0 || edges[0].A != number("a0") {
		t.Errorf("the extra row's best edge is %v", edges)
	}
}

func TestRunReportsEmptyInitials(t *testing.T) {
	// These genes are exactly uncorrelated, so the shrinkage is 1.
	var c counts
	for gene := range 15 {
		var row []float64
		for s := range 16 {
			row = append(row, float64(20+200*(bits.OnesCount(uint(s&(gene+1)))%2)))
		}
		c.genes = append(c.genes, fmt.Sprint("g", gene))
		c.samples = append(c.samples, fmt.Sprint("s", gene))
		c.rows = append(c.rows, row)
	}
	c.samples = append(c.samples, "last")
	path := filepath.Join(t.TempDir(), "net")
	options := fastOptions()
	options.Scales = []string{"raw"}
	options.MinMethods = 3
	if _, err := consensus.Run(
		t.Context(),
		c.reader(),
		path,
		options,
	); err == nil || !strings.Contains(err.Error(), "have no edges") ||
		netfile.HasManifest(path) {
		t.Fatal(err)
	}

	// One pair gives two measures an edge, but leaves the shrinkage at 1.
	c.rows[1] = c.rows[0]
	var messages string
	options.MinMethods = 2
	options.Logger = event.NewLogger(func(message string) { messages += message + "\n" })
	result := testutil.Must(consensus.Run(t.Context(), c.reader(), path, options))
	if result.Initial[1].Shrinkage != 1 || !strings.Contains(messages, "partial_raw.net has no edges") ||
		fmt.Sprint(result.Parameters["empty_networks"]) != "[partial_raw.net]" || result.Counts.Edges != 1 {
		t.Errorf("%+v\n%s", result.Manifest, messages)
	}
}
