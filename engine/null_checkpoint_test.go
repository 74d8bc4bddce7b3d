package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/corank/corank/engine/simulate"
	"github.com/corank/corank/internal/testutil"
)

func TestResumeCutoffsReusesOnlyValidPermutations(t *testing.T) {
	testutil.SkipIfEmulated(t)
	null := Null{Permutations: 4, Percentile: 99, Seed: 1}
	path := filepath.Join(t.TempDir(), "permutations")
	options := Options{Measure: TOM, Power: 4, CheckpointAfter: time.Nanosecond}
	study := simulate.Study{Genes: 60, Samples: 15, Seed: 3}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	interrupted := options
	interrupted.Progress = func(_ string, fraction float64) {
		if fraction >= 0.5 {
			cancel()
		}
	}
	if _, err := null.ResumeCutoffs(ctx, testutil.Must(study.Matrix(1)), path, interrupted); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, expected a cancellation", err)
	}
	chunks := testutil.Must(filepath.Glob(filepath.Join(path, "estimate*")))
	if len(chunks) != 2 {
		t.Fatalf("got the chunks %v, expected 2", chunks)
	}
	for _, step := range []struct {
		name     string
		change   func()
		isReused bool
	}{
		{"the same job", func() {}, true},
		{"more permutations", func() { null.Permutations++ }, true},
		{"a corrupt chunk", func() { _ = os.Truncate(chunks[1], 20) }, true},
		{"another power", func() { options.Power++ }, false},
		{"another seed", func() { null.Seed++ }, false},
		{"another input", func() { study.Seed++ }, false},
	} {
		step.change()
		// A rewritten chunk has a new modification time.
		epoch := time.Unix(1_000_000, 0)
		if err := os.Chtimes(chunks[0], epoch, epoch); err != nil {
			t.Fatal(err)
		}
		expected := computeCutoffs(t, null, testutil.Must(study.Matrix(1)), options)
		actual := testutil.Must(null.ResumeCutoffs(t.Context(), testutil.Must(study.Matrix(1)), path, options))
		if isReused := testutil.Must(os.Stat(chunks[0])).ModTime().Equal(epoch); *actual != expected || isReused != step.isReused {
			t.Errorf("%s: got %+v with reuse %v, expected %+v with reuse %v", step.name, *actual, isReused, expected, step.isReused)
		}
	}
}
