package engine_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/testutil"
	"gonum.org/v1/gonum/stat/distuv"
)

func TestBuildDifferentialIgnoresChangedMeans(t *testing.T) {
	testutil.SkipIfEmulated(t)
	const cellCount, markerCount = 600, 10
	// The sheet omits the last cells, as if they had failed QC.
	var sheet strings.Builder
	sheet.WriteString("cell\ttype\n")
	for cell := range cellCount - 20 {
		fmt.Fprintf(&sheet, "s%d\t%c\n", cell, "AB"[cell%2])
	}
	for name, ratesByType := range map[string][2]float64{"tenfold": {10, 1}, "absent from one condition": {3, 0}} {
		t.Run(name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(3, 4))
			rows := generateUMICounts(random, 1200, cellCount, 20)
			for _, row := range rows[:markerCount] {
				for cell := range row {
					row[cell] = 0
					if rate := ratesByType[cell%2] * math.Pow(20, float64(cell)/cellCount-0.5); rate > 0 {
						row[cell] = distuv.Poisson{Lambda: rate, Src: random}.Rand()
					}
				}
			}
			var log strings.Builder
			options := engine.DifferentialOptions{Condition: "type", Contrast: [2]string{"A", "B"}, Permutations: 20}
			options.Normalize.Samples = newSheet(t, sheet.String())
			options.Logger = event.NewLogger(func(message string) { log.WriteString(message + "\n") })
			readers := []*matrix.Reader{rows.openReader(t, nil)}
			testutil.Must(engine.BuildDifferential(t.Context(), readers, filepath.Join(t.TempDir(), "net"), options))
			for _, expected := range []string{"Poisson residuals", "no pair changes more than by chance"} {
				if !strings.Contains(log.String(), expected) {
					t.Errorf("expected %q in the messages:\n%s", expected, log.String())
				}
			}
		})
	}
}
