package kmeans

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/query/clustering/internal/expression"
	"github.com/corank/corank/internal/query/clustering/internal/indexes"
	"github.com/corank/corank/internal/testutil"
)

func generateProfiles(t *testing.T, geneCount, sampleCount int) *expression.Profiles {
	formatNames := func(count int) (names []string) {
		for i := range count {
			names = append(names, fmt.Sprintf("n%05d", i))
		}
		return names
	}
	header := matrix.Header{Samples: formatNames(sampleCount)}
	reader := testutil.Must(matrix.Generate(header, formatNames(geneCount), 1, func(gene int, row []float64) error {
		random := rand.New(rand.NewPCG(1, uint64(gene)))
		for i := range row {
			row[i] = random.NormFloat64()
		}
		return nil
	}))
	source := testutil.Must(expression.Open(t.Context(), reader, engine.Options{}, nil,
		func(expression.Shape, int) (memory, scratch int64) { return 0, 0 }))
	profiles := testutil.Must(source.LoadProfiles(t.Context(), nil))
	t.Cleanup(profiles.Close)
	return profiles
}

// runWithoutBounds makes the transfers of Run from the initialised s, and computes every distance.
func runWithoutBounds(s *state) {
	computeCost := func(item, centerIndex int) float64 {
		return s.computeSquaredDistance(item, centerIndex) * s.centers[centerIndex].additionFactor
	}
	tryTransfer := func(item int) bool {
		a := &s.assignments[item]
		return s.centers[a.current].size > 1 && s.tryTransfer(item, s.computeSquaredDistance(item, a.second))
	}
	itemCount := len(s.genes)
	for {
		for item := 0; item < itemCount && s.stableCount < itemCount; item++ {
			s.stableCount++
			a := &s.assignments[item]
			for i := range s.centers {
				if s.centers[a.current].size > 1 && i != a.current && computeCost(item, i) < computeCost(item, a.second) {
					a.second = i
				}
			}
			tryTransfer(item)
		}
		if s.stableCount >= itemCount {
			return
		}
		for item, unmovedCount := 0, 0; unmovedCount < itemCount; item = (item + 1) % itemCount {
			unmovedCount++
			if tryTransfer(item) {
				unmovedCount = 0
			}
		}
	}
}

func TestRunMatchesUnboundedTransfers(t *testing.T) {
	for _, shape := range []struct{ geneCount, sampleCount, clusterCount int }{
		{50, 5, 2}, {300, 200, 9}, {1500, 6, 600}, {screenRows + 900, 12, 70},
	} {
		profiles := generateProfiles(t, shape.geneCount, shape.sampleCount)
		genes := indexes.NewSequence(shape.geneCount)
		initialItems := rand.New(rand.NewPCG(2, 2)).Perm(shape.geneCount)[:shape.clusterCount]
		reference := &state{profiles: profiles, genes: genes, assignments: make([]assignment, len(genes))}
		if err := reference.initialize(t.Context(), initialItems); err != nil {
			t.Fatal(err)
		}
		runWithoutBounds(reference)
		actual := testutil.Must(Run(t.Context(), profiles, genes, initialItems))
		isSameCluster := func(label int32, a assignment) bool { return int(label) == a.current+1 }
		if !slices.EqualFunc(actual.Labels, reference.assignments, isSameCluster) {
			t.Errorf("%+v: the bounds changed the clusters", shape)
		}
	}
}
