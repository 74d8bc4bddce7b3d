package regulators

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/format/annotation"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
	"gonum.org/v1/gonum/stat"
)

// testStudy has samples of the conditions x, y and other in turn, and genes in ID order.
type testStudy struct {
	genes, samples []string
	rows           [][]float64
	options        Options
}

// newTestStudy lists the first genes as targets, and the last as regulators. Every ninth gene is constant in x.
func newTestStudy(t *testing.T, genes, targets, regulatorCount int) testStudy {
	random := rand.New(rand.NewPCG(uint64(genes), 1))
	text := "sample\tgroup\n"
	s := testStudy{
		options: Options{Condition: "group", Contrast: [2]string{"x", "y"}, Targets: &query.Guides{}, Regulators: &query.Guides{}},
	}
	for i := range 16 {
		s.samples = append(s.samples, fmt.Sprint("s", i))
		text += fmt.Sprintf("s%d\t%s\n", i, []string{"x", "y", "other"}[i%3])
	}
	for g := range genes {
		id := fmt.Sprintf("g%04d", g)
		row := make([]float64, len(s.samples))
		for i := range row {
			row[i] = 5 + random.NormFloat64()
			if g%9 == 8 && i%3 == 0 {
				row[i] = 0.1
			}
		}
		s.genes = append(s.genes, id)
		s.rows = append(s.rows, row)
		if g < targets {
			s.options.Targets.List = append(s.options.Targets.List, query.Guide{ID: id})
		}
		if g >= genes-regulatorCount {
			s.options.Regulators.List = append(s.options.Regulators.List, query.Guide{ID: id})
		}
	}
	path := testutil.WriteFile(t, "sheet.tsv", text)
	s.options.Samples = testutil.Must(annotation.ReadSheet(t.Context(), path))
	s.options.Normalize.Steps = []string{"none"}
	return s
}

func (s testStudy) analyze(t *testing.T, outputDirectory string) *analysis {
	a := &analysis{Options: s.options}
	if err := a.run(t.Context(), testutil.Must(matrix.FromRows(s.genes, s.samples, s.rows)), outputDirectory); err != nil {
		t.Fatal(err)
	}
	return a
}

func TestImpactFactorsMatchDefinition(t *testing.T) {
	genes := 900
	targets := 530
	regulatorCount := 520
	if testing.Short() {
		genes = 60
		targets = 40
		regulatorCount = 30
	}
	s := newTestStudy(t, genes, targets, regulatorCount)
	s.options.StopAfter = rifStage
	s.options.Permutations = 3
	actual := s.analyze(t, "").genes

	within := make([][2][]float64, genes)
	for g, row := range s.rows {
		for i, value := range row {
			if i%3 < 2 {
				within[g][i%3] = append(within[g][i%3], value)
			}
		}
	}
	r := func(a, b, condition int) float64 {
		if condition == 0 && (a%9 == 8 || b%9 == 8) {
			return 0
		}
		return stat.Correlation(within[a][condition], within[b][condition], nil)
	}
	expected := [2][]float64{make([]float64, regulatorCount), make([]float64, regulatorCount)}
	for j := range targets {
		ex := stat.Mean(within[j][0], nil)
		ey := stat.Mean(within[j][1], nil)
		for i := range regulatorCount {
			rx := r(genes-regulatorCount+i, j, 0)
			ry := r(genes-regulatorCount+i, j, 1)
			expected[0][i] += (ex + ey) / 2 * (ex - ey) * (rx - ry) * (rx - ry) / float64(targets)
			expected[1][i] += (ex*rx*ex*rx - ey*ry*ey*ry) / float64(targets)
		}
	}
	for factor, raw := range expected {
		mean, deviation := stat.MeanStdDev(raw, nil)
		for i, gene := range actual[genes-regulatorCount:] {
			if z := (raw[i] - mean) / deviation; !(math.Abs(gene.RIF[factor]-z) < 1e-10) ||
				gene.Key != (max(math.Abs(gene.RIF[0]), math.Abs(gene.RIF[1])) > 1.96) {
				t.Fatalf("%+v should have RIF%d = %v", gene, factor+1, z)
			}
		}
	}

	slices.Reverse(s.genes)
	slices.Reverse(s.rows)
	s.options.Threads = 3
	if fmt.Sprint(s.analyze(t, "").genes) != fmt.Sprint(actual) {
		t.Error("the order of the rows or the threads changed the result")
	}
	s.options.Contrast = [2]string{"y", "x"}
	for i, gene := range s.analyze(t, "").genes {
		if gene.Z != -actual[i].Z || gene.RIF != [2]float64{-actual[i].RIF[0], -actual[i].RIF[1]} || math.Abs(gene.FDR-actual[i].FDR) > 0 {
			t.Fatalf("swapping the conditions turned %+v into %+v", actual[i], gene)
		}
	}
}

func TestNetworksMatchReportedCounts(t *testing.T) {
	s := newTestStudy(t, 120, 50, 80)
	outputDirectory := t.TempDir()
	result := s.analyze(t, outputDirectory)
	readEdges := func(name string) map[[2]string]float32 {
		view := testutil.Must(query.Open(t.Context(), filepath.Join(outputDirectory, name), network.Cut{}, 0))
		pairs := map[[2]string]float32{}
		defer view.Close()
		for edge, err := range view.Edges(t.Context()) {
			pairs[[2]string{view.Genes[testutil.Must(edge, err).A], view.Genes[edge.B]}] = edge.Value
		}
		return pairs
	}
	for condition, name := range netfile.ConditionNetworkNames {
		view := readEdges(name)
		otherView := readEdges(netfile.ConditionNetworkNames[1-condition])
		exclusive := map[[2]string]float32{}
		degrees := map[string]int32{}
		var retained histogram
		for pair, value := range view {
			if _, shared := otherView[pair]; !shared {
				exclusive[pair] = value
			}
			degrees[pair[0]]++
			degrees[pair[1]]++
			retained[int(50*float64(value)+50)]++
		}
		if len(exclusive) == 0 || len(exclusive) == len(view) ||
			!reflect.DeepEqual(readEdges(exclusiveNetworkNames[condition]), exclusive) {
			t.Errorf("%s does not have the expected %d of %d edges", exclusiveNetworkNames[condition], len(exclusive), len(view))
		}
		if result.edgeCounts[condition] != int64(len(view)) || result.exclusiveEdgeCounts[condition] != int64(len(exclusive)) ||
			result.edgeHistograms[condition] != retained {
			t.Errorf("the counts of %s are wrong: %v, %v, %v",
				name, result.edgeCounts, result.exclusiveEdgeCounts, result.edgeHistograms)
		}
		var varying, pairs int64
		for g, gene := range result.genes {
			if gene.Degrees[condition] != degrees[gene.ID] {
				t.Errorf("%+v has %d edges in %s", gene, degrees[gene.ID], name)
			}
			if (gene.Target || gene.Key) && (condition == 1 || g%9 != 8) {
				varying++
			}
		}
		for _, count := range result.pairHistograms[condition] {
			pairs += count
		}
		if pairs != varying*(varying-1)/2 {
			t.Errorf("%d pairs were counted among %d genes", pairs, varying)
		}
	}
}

func TestDefaultStepsFollowValueScale(t *testing.T) {
	for expected, convert := range map[string]func(float64) float64{
		"":                                    func(value float64) float64 { return value },
		"expressed log2":                      func(value float64) float64 { return math.Exp2(value + 3) },
		"failed-libraries cpm expressed log2": func(value float64) float64 { return math.Round(math.Exp2(value + 3)) },
	} {
		study := newTestStudy(t, 60, 40, 30)
		study.options.Normalize.Steps = nil
		study.options.StopAfter = targetsStage
		for _, row := range study.rows {
			for sample, value := range row {
				row[sample] = convert(value)
			}
		}
		// The first step selects the samples.
		if actual := strings.Join(study.analyze(t, "").matrix.Steps[1:], " "); actual != expected {
			t.Errorf("steps = %q, expected %q", actual, expected)
		}
	}
}
