package expression

import (
	"context"
	"math/rand/v2"

	"github.com/corank/corank/internal/parallel"
	"gonum.org/v1/gonum/floats"
)

// Eigengene is the first principal component of a module's profiles.
type Eigengene struct {
	// Values is indexed by sample. It has length 1, and correlates non-negatively with the module's mean profile.
	Values []float64
	// VarianceExplained is the mean r² of the module's genes with Values.
	VarianceExplained float64
}

// ComputeEigengenes returns the eigengene of each of modules, which are non-empty lists of genes.
func (p *Profiles) ComputeEigengenes(ctx context.Context, modules [][]int32) ([]Eigengene, error) {
	eigengenes := make([]Eigengene, len(modules))
	err := parallel.For(ctx, p.WorkerCount, len(modules), func(_, module int) (err error) {
		eigengenes[module], err = p.computeEigengene(ctx, modules[module])
		return err
	})
	return eigengenes, err
}

// computeEigengene takes about a dozen passes over genes, where an SVD costs one per sample.
func (p *Profiles) computeEigengene(ctx context.Context, genes []int32) (Eigengene, error) {
	const tolerance = 1e-13
	// The start vector is random, because the mean profile can be orthogonal to the result.
	random := rand.New(rand.NewPCG(1, 1))
	profileSum := make([]float64, len(p.Samples))
	start := make([]float64, len(p.Samples))
	for _, gene := range genes {
		floats.Add(profileSum, p.Get(gene))
		floats.AddScaled(start, random.NormFloat64(), p.Get(gene))
	}
	covariance := Operator(func(product, vector []float64) {
		for _, gene := range genes {
			floats.AddScaled(product, floats.Dot(p.Get(gene), vector), p.Get(gene))
		}
	})
	eigenvalue, values, err := covariance.FindLeadingEigenvector(ctx, start, tolerance)
	if err != nil {
		return Eigengene{}, err
	}
	if floats.Dot(values, profileSum) < 0 {
		floats.Scale(-1, values)
		floats.AddConst(0, values) // Turns −0, which encodes a missing value, into 0.
	}
	return Eigengene{Values: values, VarianceExplained: eigenvalue / float64(len(genes))}, nil
}
