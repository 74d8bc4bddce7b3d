package engine

import (
	"context"
	"errors"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/corank/corank/engine/internal/symmetric"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/linalg"
	"github.com/corank/corank/internal/option"
	"github.com/corank/corank/internal/testutil"
)

// registerScaledMeasure registers, for the duration of t, a measure whose value is Pearson's r times a parameter.
func registerScaledMeasure(t *testing.T) Measure {
	const name Measure = "scaled"
	factor := &parameter[float64]{
		key:          "scale_factor",
		placeholder:  "X",
		help:         "multiply correlations by X",
		defaultValue: 0.5,
		check: func(value float64) error {
			if math.Abs(value) > 1 {
				return option.Errorf("{ScaleFactor} must be in [-1, 1], got %v", value)
			}
			return nil
		},
	}
	registerMeasure(measure{
		Name:       name,
		parameters: []measureParameter{factor},
		openTiles: func(_ context.Context, input tileInput) (symmetric.Tiles, error) {
			correlations := input.source.Tiles(input.newLinalgConfig("correlating"))
			return func(ctx context.Context, rowBlock linalg.RowBlock, visit linalg.Visit) error {
				return correlations(ctx, rowBlock, func(worker int, tile *linalg.Tile) error {
					for i := range tile.Values {
						tile.Values[i] *= factor.getValue(input.Options)
					}
					return visit(worker, tile)
				})
			}, nil
		},
	})
	t.Cleanup(func() { delete(measures, name) })
	return name
}

func TestRegisterMeasureSufficesForBuild(t *testing.T) {
	options := Options{Measure: registerScaledMeasure(t), Rank: Unranked, Cut: network.Cut{MinValue: new(0.245)}}
	parameter := options.Measure.Info().Parameters[0]
	if err := parameter.Set(t.Context(), &options, "0.25"); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "net")
	testutil.Must(Build(t.Context(), "testdata/example.tsv", path, options))
	stored := testutil.Must(netfile.Open(path))
	defer stored.Close()
	if restored := testutil.Must(OptionsOf(stored.Description)); restored.parameterValues["scale_factor"] != 0.25 {
		t.Errorf("OptionsOf restored %v from %v", restored.parameterValues, stored.Parameters)
	}
	// The best pair has r = 0.985, and the second 0.963.
	if stored.Counts.Edges != 1 {
		t.Errorf("%d edges reach 0.245, expected 1", stored.Counts.Edges)
	}

	outOfRange := options
	if err := parameter.Set(t.Context(), &outOfRange, "2"); err != nil || options.Check() != nil {
		t.Fatalf("Set failed or modified a copy of the options: %v", err)
	}
	options.Measure = Pearson
	for _, invalid := range []Options{outOfRange, options} {
		if err, found := errors.AsType[*OptionError](invalid.Check()); !found || !slices.Contains(err.Fields, "ScaleFactor") {
			t.Errorf("Check returned %v, expected an error for ScaleFactor", err)
		}
	}
}

func TestMeasuresDeclareHelpAndDescription(t *testing.T) {
	for _, info := range ListMeasures() {
		if format, _ := info.Describe(map[string]any{}); format == "" || info.Help == "" || info.ValueLabel == "" {
			t.Errorf("%s has the description %q, the help %q and the label %q", info.Name, format, info.Help, info.ValueLabel)
		}
	}
}
