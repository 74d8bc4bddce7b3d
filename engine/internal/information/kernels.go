package information

import "github.com/corank/corank/internal/kernel"

// kernels holds the inner loops of one instruction set. Each gives the same result as the
// portable implementation.
type kernels struct {
	scan    func(w *scanBatch)
	descend descendFunc
}

var portable = kernels{scanPortable, descendPortable}

func lookupKernels(name string) (kernels, error) {
	set, err := kernel.Lookup(name)
	if err != nil {
		return kernels{}, err
	}
	if own, ok := accelerated[set.Name]; ok {
		return own, nil
	}
	return portable, nil
}
