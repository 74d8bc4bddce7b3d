package adjacency

// PerWorker holds one lazily created scratch value for each worker of a parallel loop over a graph.
type PerWorker[T any] struct {
	values []*T
	create func() *T
}

// NewPerWorker returns storage for workerCount values, each of which create makes on first use.
func NewPerWorker[T any](workerCount int, create func() *T) PerWorker[T] {
	return PerWorker[T]{make([]*T, workerCount), create}
}

// Get returns the value of the worker with index worker.
func (p PerWorker[T]) Get(worker int) *T {
	if p.values[worker] == nil {
		p.values[worker] = p.create()
	}
	return p.values[worker]
}
