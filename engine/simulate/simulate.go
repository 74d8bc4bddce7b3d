// Package simulate makes expression studies with planted modules, for examples and tests.
//
// Modules are runs of consecutive genes, and the last fifth of the genes belong to none.
package simulate

import (
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/engine/simulation"
)

// Study describes a simulated study. The same study always has the same values.
type Study struct {
	// Genes and Samples are the dimensions of the matrix.
	Genes, Samples int
	// Modules is the number of modules. The default is one for every 50 genes.
	Modules int
	// Counts gives Poisson read counts at uneven depths, instead of log2 values.
	Counts bool
	// Treatment represses the first module in the second half of the samples,
	// where it no longer follows its regulator.
	Treatment bool
	Seed      uint64
}

// Module returns the 1-based module of the gene at that index, or 0 if it has none.
func (s Study) Module(gene int) int { return simulation.Study(s).Module(gene) }

// Matrix returns a reader that generates the study's rows on demand, with at most threads workers.
// It returns an error if a dimension of s is out of range.
func (s Study) Matrix(threads int) (*matrix.Reader, error) {
	return simulation.Study(s).Matrix(threads)
}
