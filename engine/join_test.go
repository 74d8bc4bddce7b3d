package engine_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/testutil"
	"gonum.org/v1/gonum/floats"
)

// writeStudy writes rows to a table called name.tsv, and returns its path. It omits nil rows.
func writeStudy(t *testing.T, name string, rows testMatrix) string {
	var text strings.Builder
	text.WriteString("gene")
	for sample := range rows[0] {
		fmt.Fprint(&text, "\ts", sample)
	}
	for gene, row := range rows {
		if row != nil {
			fmt.Fprintf(&text, "\ng%06d", gene)
		}
		for _, value := range row {
			fmt.Fprint(&text, "\t", value)
		}
	}
	return testutil.WriteFile(t, name+".tsv", text.String()+"\n")
}

func buildJoint(t *testing.T, paths []string, options engine.JoinOptions) (path string, manifest *network.Manifest) {
	t.Helper()
	reader, err := engine.Join(t.Context(), paths, options)
	if err != nil {
		t.Fatal(err)
	}
	path = filepath.Join(t.TempDir(), "net")
	manifest, err = engine.BuildFrom(t.Context(), reader, path, options.Options)
	if err != nil {
		t.Fatal(err)
	}
	return path, manifest
}

// computeStudyVector returns the unit vector of row with 0 for each missing value, or nil if it has none.
func computeStudyVector(row []float64, isSpearman bool) []float64 {
	observed := slices.DeleteFunc(slices.Clone(row), math.IsNaN)
	if len(observed) < max(3, (len(row)+1)/2) || slices.Min(observed) == slices.Max(observed) {
		return nil
	}
	unit := computeUnitVector(observed, isSpearman)
	vector := make([]float64, len(row))
	for sample, value := range row {
		if !math.IsNaN(value) {
			vector[sample] = unit[0]
			unit = unit[1:]
		}
	}
	return vector
}

// newJointOracle returns the weighted mean of the correlations in studies, by its definition.
func newJointOracle(studies []testMatrix, weights []float64, options engine.JoinOptions) *oracle {
	geneCount := len(studies[0])
	o := &oracle{options: options.Options, values: make([][]float64, geneCount), ranks: make([][]int32, geneCount)}
	vectors := make([][][]float64, geneCount)
	for gene := range geneCount {
		for _, study := range studies {
			vectors[gene] = append(vectors[gene], computeStudyVector(study[gene], options.Measure == engine.Spearman))
		}
		isInAll := !slices.ContainsFunc(studies, func(study testMatrix) bool { return study[gene] == nil })
		hasVector := slices.ContainsFunc(vectors[gene], func(vector []float64) bool { return vector != nil })
		if hasVector && (isInAll || options.Read.Join == "outer") {
			o.genes = append(o.genes, gene)
			o.values[gene] = make([]float64, geneCount)
			o.ranks[gene] = make([]int32, geneCount)
		}
	}
	for _, a := range o.genes {
		for _, b := range o.genes {
			for i, weight := range weights {
				if vectors[a][i] != nil && vectors[b][i] != nil {
					o.values[a][b] += weight / floats.Sum(weights) * floats.Dot(vectors[a][i], vectors[b][i])
				}
			}
		}
	}
	return o.computeRanks()
}

func TestJoinEqualsOracle(t *testing.T) {
	roundCount := 24
	if testing.Short() {
		roundCount = 8
	}
	for round := range roundCount {
		t.Run(fmt.Sprint(round), func(t *testing.T) {
			random := rand.New(rand.NewPCG(19, uint64(round)))
			geneCount := 20 + random.IntN(250)
			options := engine.JoinOptions{Options: drawOptions(random, geneCount)}
			options.Normalize.Steps = []string{normalize.None}
			options.Read.Join = chooseOne(random, "inner", "outer")
			var studies []testMatrix
			var paths []string
			var weights []float64
			for i := range 2 + random.IntN(3) {
				study := generateModular(random, geneCount, chooseOne(random, 4, 9, 33, 150))
				for gene := 2; gene < geneCount; gene++ {
					switch kind := random.IntN(20); {
					case kind < 3 && i > 0:
						study[gene] = nil
					case kind == 3:
						clear(study[gene])
					case kind == 4 && round%2 == 0:
						study[gene][random.IntN(4)] = math.NaN()
					}
				}
				studies = append(studies, study)
				paths = append(paths, writeStudy(t, fmt.Sprint("study", i), study))
				weights = append(weights, chooseOne(random, 0.01, 1, 2.5, 40))
				options.StudyWeights = append(options.StudyWeights, fmt.Sprint(weights[i]))
			}
			path, _ := buildJoint(t, paths, options)
			newJointOracle(studies, weights, options).check(t, path)
		})
	}
}

func TestJoinDeterministicAcrossOrderAndResources(t *testing.T) {
	testutil.SkipIfEmulated(t)
	random := rand.New(rand.NewPCG(1, 2))
	var paths []string
	for i, sampleCount := range []int{40, 300, 17} {
		paths = append(paths, writeStudy(t, fmt.Sprint("study", i), generateModular(random, 700-50*i, sampleCount)))
	}
	var options engine.JoinOptions
	options.Read.Join = "outer"
	options.Normalize.Steps = []string{normalize.Auto}
	expectedPath, _ := buildJoint(t, paths, options)
	for i, kernel := range append(listKernels(), "") {
		paths = append(paths[1:], paths[0])
		options.Kernel = kernel
		options.Threads = chooseOne(random, 2, 7)
		options.Memory = []int64{100 << 20, 4 << 30}[i%2] // Studies are prepared one at a time, or concurrently.
		path, _ := buildJoint(t, paths, options)
		requireSameFiles(t, kernel, readFiles(t, path), readFiles(t, expectedPath))
	}
}

func TestJoinWeightsDiscountUninformativeStudies(t *testing.T) {
	testutil.SkipIfShort(t)
	const geneCount = 1000
	random := rand.New(rand.NewPCG(3, 4))
	generate := func(sampleCount, conditionCount int) (rows testMatrix) {
		for range geneCount {
			levels := make([]float64, conditionCount)
			for i := range levels {
				levels[i] = 3 * random.NormFloat64()
			}
			row := make([]float64, sampleCount)
			for sample := range row {
				row[sample] = levels[sample%conditionCount] + random.NormFloat64()
			}
			rows = append(rows, row)
		}
		return rows
	}
	uninformative := map[string]testMatrix{
		"noise":      generate(60, 1),
		"replicates": generate(200, 2),
		"small":      generateModular(random, geneCount, 6),
	}
	paths := []string{writeStudy(t, "varied", generateModular(random, geneCount, 60))}
	for _, name := range slices.Sorted(maps.Keys(uninformative)) {
		paths = append(paths, writeStudy(t, name, uninformative[name]))
	}
	for _, step := range []string{normalize.None, normalize.Auto} {
		var options engine.JoinOptions
		options.Normalize.Steps = []string{step}
		_, manifest := buildJoint(t, paths, options)
		for _, study := range manifest.Input.Joint.Studies {
			if study.Name != "varied" && study.Weight > 0.03 {
				t.Errorf("after %s, %s has the weight %v; expected at most 0.03", step, study.Name, study.Weight)
			}
		}
	}
}

func TestJoinReportsSufficientMemory(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	paths := []string{writeStudy(t, "a", generateModular(random, 300, 30)), writeStudy(t, "b", generateModular(random, 300, 30))}
	var options engine.JoinOptions
	options.Memory = 1 << 20
	options.TempDir = t.TempDir()
	_, err := engine.Join(t.Context(), paths, options)
	memoryErr, ok := errors.AsType[*engine.MemoryError](err)
	if !ok || memoryErr.Limit != options.Memory {
		t.Fatalf("got %v, expected a MemoryError for the limit of 1 MiB", err)
	}
	options.Memory = memoryErr.Required
	buildJoint(t, paths, options)
	if entries := testutil.Must(os.ReadDir(options.TempDir)); len(entries) > 0 {
		t.Errorf("the scratch directory still holds %v", entries)
	}
}
