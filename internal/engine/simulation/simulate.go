package simulation

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/format/matrixspec"
	"github.com/corank/corank/internal/option"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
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

const (
	factorCount = 4
	// treatmentLogFoldChange is the treatment's log2 fold change. An induced module would
	// dominate the libraries of a small study, and so change every other gene's fraction.
	treatmentLogFoldChange = -3
	// regulatorLevel, a mean log2 expression, lets the regulators of a treatment pass any expression filter.
	regulatorLevel = 10
)

// A random stream is one of these bases plus the index of a gene, module or factor.
const (
	geneStream = iota << 32
	moduleStream
	factorStream
	depthStream
	lengthStream
)

func (s Study) getModuleCount() int { return cmp.Or(s.Modules, max(1, s.Genes/50)) }

// validate returns an error if a dimension of s is out of range.
func (s Study) validate() error {
	switch {
	case s.Genes < 1 || s.Genes > matrixspec.MaxGenes:
		return option.Errorf("{Genes} must be from 1 to %d, got %d", matrixspec.MaxGenes, s.Genes)
	case s.Samples < 1 || s.Samples > matrixspec.MaxSamples:
		return option.Errorf("{Samples} must be from 1 to %d, got %d", matrixspec.MaxSamples, s.Samples)
	case s.Modules < 0 || s.Modules > s.Genes:
		return option.Errorf("{Modules} must be from 1 to the number of genes, %d, got %d", s.Genes, s.Modules)
	}
	return nil
}

// GeneIDs returns the IDs of the genes.
func (s Study) GeneIDs() []string { return formatNumberedNames("G", s.Genes, 5) }

// formatNumberedNames returns prefix followed by each number from 1 to n, padded with zeros to at
// least digits.
func formatNumberedNames(prefix string, n, digits int) []string {
	names := make([]string, n)
	digits = max(digits, len(fmt.Sprint(n)))
	for i := range names {
		names[i] = fmt.Sprintf("%s%0*d", prefix, digits, i+1)
	}
	return names
}

// Module returns the 1-based module of the gene at that index, or 0 if it has none.
func (s Study) Module(gene int) int {
	moduleGeneCount := max(s.getModuleCount(), s.Genes*4/5)
	if gene >= moduleGeneCount {
		return 0
	}
	return 1 + gene*s.getModuleCount()/moduleGeneCount
}

// isRegulator reports whether a gene is the first of a module.
func (s Study) isRegulator(gene int) bool {
	return s.Module(gene) != 0 && (gene == 0 || s.Module(gene-1) != s.Module(gene))
}

// getControlCount returns the number of samples that come before the treated ones.
func (s Study) getControlCount() int { return s.Samples / 2 }

func (s Study) getSampleNames() []string { return formatNumberedNames("S", s.Samples, 3) }

// applyTreatment adds the treatment's effect to row, which holds the gene's deviations from its
// mean level.
func (s Study) applyTreatment(gene int, row []float64) {
	switch {
	case gene == 0:
		clear(row[s.getControlCount():])
	case s.Module(gene) == 1:
		floats.AddConst(treatmentLogFoldChange, row[s.getControlCount():])
	}
}

// drawProfile returns a standard normal value for each sample, from the random stream with that
// number.
func (s Study) drawProfile(stream uint64) []float64 {
	values := make([]float64, s.Samples)
	random := rand.New(rand.NewPCG(s.Seed, stream))
	for i := range values {
		values[i] = random.NormFloat64()
	}
	return values
}

// Matrix returns a reader that generates the study's rows on demand, with at most threads workers.
// It returns an error if a dimension of s is out of range.
func (s Study) Matrix(threads int) (*matrix.Reader, error) {
	if err := s.validate(); err != nil {
		return nil, err
	}
	var factorProfiles [factorCount][]float64
	for f := range factorProfiles {
		factorProfiles[f] = s.drawProfile(factorStream + uint64(f))
	}
	depths := s.drawProfile(depthStream)
	return matrix.Generate(matrix.Header{Samples: s.getSampleNames()}, s.GeneIDs(), threads, func(gene int, row []float64) error {
		source := rand.NewPCG(s.Seed, geneStream+uint64(gene))
		random := rand.New(source)
		level := 3 + 8*random.Float64()
		noise := 0.4 * math.Exp(0.4*random.NormFloat64())
		loading := 0.5 + 0.5*random.Float64()
		if module := s.Module(gene); module == 0 {
			clear(row)
		} else {
			floats.ScaleTo(row, loading, s.drawProfile(moduleStream+uint64(module)))
		}
		if s.Treatment {
			s.applyTreatment(gene, row)
			if s.isRegulator(gene) {
				level = regulatorLevel
			}
		}
		for f, factor := range factorProfiles {
			floats.AddScaled(row, 0.25*random.NormFloat64()/float64(1+f), factor)
		}
		for i := range row {
			value := row[i] + level + noise*random.NormFloat64()
			if s.Counts {
				row[i] = distuv.Poisson{Lambda: math.Exp2(value + 0.6*depths[i]), Src: source}.Rand()
			} else {
				row[i] = math.Round(value*1e4) / 1e4
			}
		}
		return nil
	})
}
