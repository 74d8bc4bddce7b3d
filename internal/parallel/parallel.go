// Package parallel runs indexed tasks on a fixed number of workers.
package parallel

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Workers returns threads, or the number of usable processors if it is not positive.
func Workers(threads int) int {
	if threads > 0 {
		return threads
	}
	return runtime.GOMAXPROCS(0)
}

// For runs task for each i in [0, n), starting them in order. worker is in [0, workers), and
// each worker runs one task at a time. The first error or panic stops further tasks, and For
// returns it once the running ones end.
func For(ctx context.Context, workers, n int, task func(worker, i int) error) error {
	return run(ctx, workers, n, func(_ context.Context, worker, i int) error { return task(worker, i) })
}

// Ranges is For over consecutive ranges of [0, n) of at most size items.
func Ranges(ctx context.Context, workers, n, size int, task func(worker, from, to int) error) error {
	return For(ctx, workers, (n+size-1)/size, func(worker, i int) error {
		return task(worker, i*size, min(n, (i+1)*size))
	})
}

// Ordered is For in several steps. Calls of produce overlap freely. Each is followed on the same
// worker by each of commits in turn. The calls of one commit run one at a time, and in order of i.
func Ordered(ctx context.Context, workers, n int, produce func(worker, i int) error, commits ...func(worker, i int) error) error {
	// The indexes of running tasks span less than window, so no two share a channel.
	window := max(workers, 1) + 1
	turns := make([][]chan struct{}, len(commits))
	for step := range turns {
		for range window {
			turns[step] = append(turns[step], make(chan struct{}, 1))
		}
		turns[step][0] <- struct{}{}
	}
	return run(ctx, workers, n, func(ctx context.Context, worker, i int) error {
		if err := produce(worker, i); err != nil {
			return err
		}
		for step, commit := range commits {
			select {
			case <-turns[step][i%window]:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
			if err := commit(worker, i); err != nil {
				return err
			}
			turns[step][(i+1)%window] <- struct{}{}
		}
		return nil
	})
}

func run(ctx context.Context, workers, n int, task func(ctx context.Context, worker, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for worker := range min(max(workers, 1), n) {
		group.Go(func() (err error) {
			defer Recover(&err)
			for i := int(next.Add(1)) - 1; i < n && err == nil; i = int(next.Add(1)) - 1 {
				if err = ctx.Err(); err == nil {
					err = task(ctx, worker, i)
				}
			}
			return err
		})
	}
	return group.Wait()
}

// PanicError is a recovered panic, with the stack of the goroutine that raised it.
type PanicError struct {
	Value any
	Stack []byte
}

func (p *PanicError) Error() string {
	if _, bug := p.Value.(runtime.Error); bug {
		return fmt.Sprintf("internal error: %v", p.Value)
	}
	return fmt.Sprint(p.Value)
}

// Recover stores a panic in err as a *PanicError. It must be deferred.
func Recover(err *error) {
	if value := recover(); value != nil {
		*err = &PanicError{value, debug.Stack()}
	}
}

// Unwrap returns the panic's value if that is an error.
func (p *PanicError) Unwrap() error {
	err, _ := p.Value.(error)
	return err
}
