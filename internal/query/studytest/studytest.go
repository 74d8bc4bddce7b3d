// Package studytest builds networks and annotations for the tests of statistical methods.
package studytest

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/geneset"
	"github.com/corank/corank/query/graph"
)

// ModuleSize is the number of genes in each module of a Study.
const ModuleSize = 20

// Study is a random network with modules and hubs, in which every third gene is excluded.
type Study struct {
	View  *query.View
	Graph *graph.Graph
	// Included holds the genes that are not excluded. Each run of ModuleSize of them is a module.
	Included []int32
	Random   *rand.Rand
}

// New returns a study of moduleCount modules, drawn from seed.
func New(t testing.TB, moduleCount int, seed uint64) *Study {
	t.Helper()
	s := &Study{Random: rand.New(rand.NewPCG(seed, 0))}
	var geneIDs, exclusionReasons []string
	for gene := range int32(moduleCount * ModuleSize * 3 / 2) {
		geneIDs = append(geneIDs, fmt.Sprintf("g%05d", gene))
		if gene%3 == 1 {
			exclusionReasons = append(exclusionReasons, "low-count")
			continue
		}
		exclusionReasons = append(exclusionReasons, "")
		s.Included = append(s.Included, gene)
	}
	var edges []network.Edge
	for j, b := range s.Included {
		for i, a := range s.Included[:j] {
			// Modules are empty, sparse or dense, and the first gene of every tenth one is a hub.
			probability := 0.0
			if module := i / ModuleSize; module == j/ModuleSize {
				probability = float64(module%4) / 4
			} else if i%(10*ModuleSize) == 0 {
				probability = 0.03
			}
			if s.Random.Float64() < probability {
				value := float32(1+s.Random.IntN(50)) / 50
				edges = append(edges, network.Edge{A: a, B: b, RankAB: network.NoRank, RankBA: network.NoRank, Value: value, Score: value})
			}
		}
	}
	path := filepath.Join(t.TempDir(), "net")
	pending := testutil.Must(netfile.NewWriter(t.Context(), disk.Target{Path: path}, resource.Limits{}, 0))
	defer pending.Discard()
	if err := pending.Edges.Add(0, edges, nil); err != nil {
		t.Fatal(err)
	}
	description := network.Description{Origin: "test", Scoring: network.Scoring{Name: network.Value}}
	testutil.Must(pending.Finish(t.Context(), description, geneIDs, exclusionReasons))
	s.View = testutil.Must(query.Open(t.Context(), path, network.Cut{}, 0))
	t.Cleanup(s.View.Close)
	s.Graph = testutil.Must(graph.Load(t.Context(), s.View, graph.Scores))
	return s
}

// GetModule returns the genes of module, in ascending order.
func (s *Study) GetModule(module int) []int32 { return s.Included[module*ModuleSize:][:ModuleSize] }

// DrawGenes returns geneCount distinct included genes.
func (s *Study) DrawGenes(geneCount int) []int32 {
	genes := make([]int32, geneCount)
	for i, index := range s.Random.Perm(len(s.Included))[:geneCount] {
		genes[i] = s.Included[index]
	}
	return genes
}

// DrawNullSets returns termCount terms that are independent of the edges, with sizes that are
// log-uniform in [minSize, maxSize]. As in real annotations, few of their members are excluded genes.
func (s *Study) DrawNullSets(termCount, minSize, maxSize int) *geneset.Sets {
	members := map[string][]int32{}
	for term := range termCount {
		size := float64(minSize) * math.Pow(float64(maxSize)/float64(minSize), s.Random.Float64())
		excludedGene := int32(3*s.Random.IntN(len(s.View.Genes)/3) + 1)
		members[fmt.Sprint("term", term)] = append(s.DrawGenes(int(size)), excludedGene)
	}
	return geneset.New(s.View.Genes, members)
}

// ReadRows returns the rows of batches, as maps from column name to formatted value.
func ReadRows(batches table.Batches) []map[string]string {
	var rows []map[string]string
	for batch, err := range batches {
		for row := range testutil.Must(batch, err).RowCount() {
			fields := map[string]string{}
			for _, column := range batch {
				fields[column.Name] = fmt.Sprint(column.Cell(row))
			}
			rows = append(rows, fields)
		}
	}
	return rows
}

// ParseNumber parses a field from ReadRows. A missing value is NaN.
func ParseNumber(field string) float64 {
	if field == fmt.Sprint(nil) {
		return math.NaN()
	}
	return testutil.Must(strconv.ParseFloat(field, 64))
}

// GetMetric returns the value of the metric called name, and panics if there is none.
func GetMetric(metrics table.Metrics, name string) float64 {
	return metrics[slices.IndexFunc(metrics, func(m table.Metric) bool { return m.Name == name })].Value
}

// NullPValues collects, by name, statistics that must be uniform or conservative: p-values
// under the null hypothesis, and the minimum q-value of a family of null tests.
type NullPValues map[string][]float64

// Add records p, unless it is NaN.
func (n NullPValues) Add(name string, p float64) {
	if !math.IsNaN(p) {
		n[name] = append(n[name], p)
	}
}

// AddFamily records each of the pColumns of rows, and their minimum q-value, which is 1 without rows.
func (n NullPValues) AddFamily(name string, rows []map[string]string, pColumns ...string) {
	minQ := 1.0
	for _, row := range rows {
		for _, column := range pColumns {
			n.Add(name+" "+column, ParseNumber(row[column]))
		}
		if q := ParseNumber(row["q"]); q < minQ {
			minQ = q
		}
	}
	n.Add(name+" q", minQ)
}

// Check fails t unless there are nameCount names, and the fraction of each one's
// values at or below 0.001, 0.01 and 0.05 is at most that level plus the sampling error.
func (n NullPValues) Check(t testing.TB, nameCount int) {
	t.Helper()
	if len(n) != nameCount {
		t.Errorf("collected %q, expected %d names", slices.Sorted(maps.Keys(n)), nameCount)
	}
	for _, name := range slices.Sorted(maps.Keys(n)) {
		values := n[name]
		for _, level := range []float64{0.001, 0.01, 0.05} {
			count := len(slices.DeleteFunc(slices.Clone(values), func(p float64) bool { return p > level }))
			expected := level * float64(len(values))
			t.Logf("%s: %d of %d at or below %v", name, count, len(values), level)
			if float64(count) > expected+3.5*math.Sqrt(expected)+1 {
				t.Errorf(
					"%s: %d of %d null values are at or below %v, expected at most about %.1f",
					name,
					count,
					len(values),
					level,
					expected,
				)
			}
		}
	}
}

// FindTerm returns the index of the term whose ID is id.
func FindTerm(s *geneset.Sets, id string) (term int32, found bool) {
	index, found := slices.BinarySearchFunc(s.Terms, id, func(t geneset.Term, id string) int { return cmp.Compare(t.ID, id) })
	return int32(index), found
}
