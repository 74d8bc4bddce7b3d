package parallel

import (
	"context"
	"errors"
	"runtime"
	"testing"
)

func TestOrderedCommitsInOrder(t *testing.T) {
	for _, workers := range []int{1, 2, 7, 64} {
		inUse := make([]int, workers)
		var counts [2]int
		newCommit := func(step int) func(worker, i int) error {
			return func(worker, i int) error {
				if i != counts[step] || inUse[worker] != i {
					t.Errorf("step %d committed %d holding %d, expected %d", step, i, inUse[worker], counts[step])
				}
				counts[step]++
				runtime.Gosched()
				return nil
			}
		}
		err := Ordered(t.Context(), workers, 500, func(worker, i int) error {
			inUse[worker] = i
			runtime.Gosched()
			return nil
		}, newCommit(0), newCommit(1))
		if err != nil || counts != [2]int{500, 500} {
			t.Fatalf("%d workers: %v commits, error %v", workers, counts, err)
		}
	}
}

func TestForStopsOnError(t *testing.T) {
	broken := errors.New("broken")
	fail := func(_, i int) error {
		if i == 3 {
			return broken
		}
		return nil
	}
	succeed := func(_, _ int) error { return nil }
	for _, err := range []error{Ordered(t.Context(), 4, 99, fail, succeed), Ordered(t.Context(), 4, 99, succeed, fail)} {
		if !errors.Is(err, broken) {
			t.Errorf("got %v, expected the task's error", err)
		}
	}
	var panicked *PanicError
	if err := For(t.Context(), 2, 9, func(_, _ int) error { panic("oh") }); !errors.As(err, &panicked) {
		t.Errorf("got %v, expected a PanicError", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := For(ctx, 2, 9, succeed); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, expected cancellation", err)
	}
}
