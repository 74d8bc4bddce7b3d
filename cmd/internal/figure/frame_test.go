package figure

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/plot/vg"

	"github.com/corank/corank/format/graphfile"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/testutil"
)

// newChainDendrogram returns the figure of a tree that joins leafCount leaves one at a time.
func newChainDendrogram(leafCount int) *Figure {
	tree := graphfile.Tree{{Name: "AT1G00000", Length: 1}}
	for i := 1; i < leafCount; i++ {
		tree = append(tree, graphfile.TreeNode{Name: fmt.Sprintf("AT1G%05d", i), Length: float64(i)})
		tree = append(tree, graphfile.TreeNode{Children: []int32{int32(len(tree) - 2), int32(len(tree) - 1)}, Length: 1})
	}
	return testutil.Must(Dendrogram(tree, nil, func(id string) string { return id }))
}

func TestDendrogramFitsPageWithAllNames(t *testing.T) {
	for _, leafCount := range []int{2, maxRowLeaves, maxRowLeaves + 1, 233, maxNamedLeaves} {
		f := newChainDendrogram(leafCount)
		if max(f.size.X, f.size.Y) > 24*vg.Centimeter {
			t.Errorf("%d leaves take %v points", leafCount, f.size)
		}
		texts := extractSVGTexts(t, f)
		for i := range leafCount {
			if !slices.Contains(texts, fmt.Sprintf("AT1G%05d", i)) {
				t.Fatalf("leaf %d of %d has no name", i, leafCount)
			}
		}
	}
}

func TestResizeGivesRequestedSize(t *testing.T) {
	cuts := Sweep([]table.Record{{"tpr": "0.1", "fpr": "0.01"}, {"tpr": "0.2", "fpr": "0.05"}})
	shared := []table.Record{{"network": "a", "a": "9", "b": "3"}, {"network": "b", "a": "3", "b": "7"}}
	for name, f := range map[string]*Figure{
		"chart":      testutil.Must(ROC(cuts)),
		"heat map":   testutil.Must(Cooccurrence(shared)),
		"network":    newLabeledNetwork(specialNames...).Figure(),
		"dendrogram": newChainDendrogram(233),
	} {
		for _, size := range []vg.Point{{X: 240}, {Y: 300}, {X: 480, Y: 200}, {X: 240, Y: 700}, {X: 2000, Y: 2000}} {
			resized, err := f.Resize(size.X, size.Y)
			if err != nil {
				t.Fatalf("%s at %v: %v", name, size, err)
			}
			if size.X > 0 && math.Abs(float64(resized.size.X-size.X)) > 1e-6 ||
				size.Y > 0 && math.Abs(float64(resized.size.Y-size.Y)) > 1e-6 {
				t.Errorf("%s: expected the size %v, got %v", name, size, resized.size)
			}
			extractSVGTexts(t, resized)
		}
		if _, err := f.Resize(57, 57); !errors.As(err, new(NoFigureError)) {
			t.Errorf("%s at 2 cm: got %v", name, err)
		}
	}
}

func TestParseLength(t *testing.T) {
	for text, expected := range map[string]float64{"2.54cm": 72, "254 MM": 720, "2in": 144, "100pt": 100} {
		if actual, err := ParseLength(text); err != nil || math.Abs(float64(actual)-expected) > 1e-9 {
			t.Errorf("%q gave %v, %v", text, actual, err)
		}
	}
	for _, text := range []string{"", "17", "170", "-5cm", "nancm", "infpx", "1mm", "900cm", "600px"} {
		if _, err := ParseLength(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestValueLabelNamesWhiteningAndJoining(t *testing.T) {
	whitenedStudies := []network.Study{{}, {Steps: []string{"whiten=1"}}}
	for expected, input := range map[string]*network.Input{
		"Pearson's r":                    {Steps: []string{"cpm"}},
		"correlation of whitened values": {Steps: []string{"remove-pcs=2"}},
		"weighted mean Spearman's ρ":     {Joint: &network.Joint{Measure: "spearman"}},
		"weighted mean correlation of whitened values": {
			Joint: &network.Joint{Measure: "pearson", Studies: whitenedStudies},
		},
	} {
		description := network.Description{Parameters: map[string]any{"measure": "pearson"}, Input: input}
		if actual := ValueLabel(description); actual != expected {
			t.Errorf("expected %q, got %q", expected, actual)
		}
	}
}
