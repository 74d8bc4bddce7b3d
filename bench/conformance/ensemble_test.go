package conformance

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/bench/fixture"
	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/query/consensus"
	"github.com/corank/corank/internal/query/transfer"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
)

const netMiner = "reference/inference/netminer_"

// netMinerSet returns one of the six data sets, as the published code scales them.
func netMinerSet(t *testing.T, name string) (set values) {
	file := "in_counts.tsv"
	column := map[string]string{"uq": "uq90", "tmm": "tmm", "rle": "deseq2_size_factor"}[name]
	if name == "fpkm" || name == "vst" {
		file = "norm_" + name + ".tsv.gz"
	}
	all := readValues(t, "reference/inference/"+file)
	factors := fixture.Rows(t, "reference/inference/norm_factors.tsv")
	set.samples = all.samples
	for _, gene := range fixture.Rows(t, netMiner+"genes.tsv") {
		row := all.rows[slices.Index(all.genes, gene["gene"])]
		for s := 0; s < len(row) && column != ""; s++ {
			row[s] /= fixture.Number(t, factors[s][column])
		}
		set.genes = append(set.genes, gene["gene"])
		set.rows = append(set.rows, row)
	}
	return set
}

func netMinerNetworks(t *testing.T) map[[2]string][]map[string]string {
	networks := map[[2]string][]map[string]string{}
	for _, row := range fixture.Rows(t, netMiner+"initial_networks.tsv.gz") {
		key := [2]string{row["method"], row["dataset"]}
		networks[key] = append(networks[key], row)
	}
	return networks
}

func requireEdges(t *testing.T, name string, view *query.View, expected []map[string]string) {
	t.Helper()
	if view.Counts.Edges != int64(len(expected)) {
		t.Fatalf("%s has %d edges, expected %d", name, view.Counts.Edges, len(expected))
	}
	edges := byPair(t, view)
	for _, row := range expected {
		if edge, found := edges[[2]string{row["gene_a"], row["gene_b"]}]; !found ||
			!fixture.Near(float64(edge.Value), fixture.Number(t, row["value"]), 1e-6) {
			t.Fatalf("%s has %v for %v", name, edge, row)
		}
	}
}

func TestInitialNetworksMatchNetMiner(t *testing.T) {
	networks := netMinerNetworks(t)
	for _, recorded := range fixture.Rows(t, netMiner+"parameters.tsv") {
		name := recorded["dataset"]
		number := func(column string) float64 { return fixture.Number(t, recorded[column]) }
		set := netMinerSet(t, name)
		open := func(measure engine.Measure) *engine.Rows {
			options := engine.Options{Measure: measure, Normalize: normalize.Recipe{Steps: []string{normalize.None}}}
			rows := testutil.Must(engine.OpenRows(t.Context(), testutil.Must(matrix.FromRows(set.genes, set.samples, set.rows)), options))
			t.Cleanup(rows.Close)
			return rows
		}
		power := consensus.SelectPower(testutil.Must(open(engine.Pearson).ComputeSoftThresholds(t.Context())))
		shrinkage := open(engine.Partial).Shrinkage
		if float64(power) != number("power") || !fixture.Near(shrinkage, number("lambda"), 1e-10) {
			t.Errorf("%s has the power %d and the shrinkage %v, expected %v", name, power, shrinkage, recorded)
		}
		options := engine.Options{
			Measure: engine.TOM,
			Rank:    engine.Unranked,
			Power:   power,
			Cutoffs: &engine.Cutoffs{Above: number("tom_cutoff")},
		}
		requireEdges(t, "tom of "+name, set.build(t, options), networks[[2]string{"wgcna", name}])

		// Without a negative cut-off, the published code keeps nothing.
		if below := -number("pcor_neg_cutoff"); !math.IsNaN(below) {
			options = engine.Options{
				Measure:  engine.Partial,
				Rank:     engine.Unranked,
				Absolute: true,
				Cutoffs:  &engine.Cutoffs{Above: number("pcor_pos_cutoff"), Below: below},
			}
			requireEdges(t, "partial of "+name, set.build(t, options), networks[[2]string{"ggm", name}])
		}
	}
}

func TestTwoStepVoteMatchesNetMiner(t *testing.T) {
	dir := t.TempDir()
	networks := netMinerNetworks(t)
	options := consensus.VoteOptions{
		Method:     "two-step",
		Absolute:   true,
		AllowEmpty: true,
		Output:     disk.Target{Path: filepath.Join(dir, "vote")},
	}
	var views []*query.View
	open := func(path string) *query.View {
		view := testutil.Must(query.Open(t.Context(), path, network.Cut{}, 0))
		t.Cleanup(view.Close)
		return view
	}
	for _, method := range []string{"wgcna", "ggm", "bc3net"} {
		for _, set := range []string{"raw", "fpkm", "uq", "tmm", "rle", "vst"} {
			var list strings.Builder
			list.WriteString("gene_a\tgene_b\tscore\n")
			for _, row := range networks[[2]string{method, set}] {
				fmt.Fprintf(&list, "%s\t%s\t%s\n", row["gene_a"], row["gene_b"], row["value"])
			}
			path := filepath.Join(dir, method+set)
			if err := os.WriteFile(path+".tsv", []byte(list.String()), 0o666); err != nil {
				t.Fatal(err)
			}
			testutil.Must(
				transfer.Import(
					t.Context(),
					path+".tsv",
					disk.Target{Path: path},
					transfer.ImportOptions{Measured: fixture.Path(t, netMiner+"genes.tsv")},
				),
			)
			views = append(views, open(path))
			options.Groups = append(options.Groups, method)
		}
	}
	testutil.Must(consensus.Vote(t.Context(), views, options))
	view := open(options.Output.Path)
	expected := fixture.Rows(t, netMiner+"vote_paper.tsv")
	requireEdges(t, "the vote", view, expected)
	methods := map[[2]string]string{}
	for block, err := range view.Blocks(t.Context()) {
		for i, count := range testutil.Must(block, err).Extra[slices.Index(view.Extra, "methods")] {
			methods[[2]string{view.Genes[block.A[i]], view.Genes[block.B[i]]}] = fmt.Sprint(count)
		}
	}
	for _, row := range expected {
		if actual := methods[[2]string{min(row["gene_a"], row["gene_b"]), max(row["gene_a"], row["gene_b"])}]; actual != row["methods"] {
			t.Fatalf("%s methods support %v", actual, row)
		}
	}
}
