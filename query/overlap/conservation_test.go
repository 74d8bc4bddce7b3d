package overlap

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/query/studytest"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/stats"
	"github.com/corank/corank/internal/testutil"
	"github.com/corank/corank/query"
)

// openSpecies returns a network of the genes prefix000 onwards, in which isEdge selects the edges.
func openSpecies(t *testing.T, prefix string, geneCount int, isEdge func(a, b int) bool) *query.View {
	var geneIDs []string
	var edges []network.Edge
	for a := range geneCount {
		geneIDs = append(geneIDs, fmt.Sprintf("%s%03d", prefix, a))
		for b := a + 1; b < geneCount; b++ {
			if value := float32(a+b) / 2000; isEdge(a, b) {
				edges = append(edges, network.Edge{
					A: int32(a), B: int32(b), RankAB: network.NoRank, RankBA: network.NoRank, Value: value, Score: value,
				})
			}
		}
	}
	path := filepath.Join(t.TempDir(), prefix+".net")
	writer := testutil.Must(netfile.NewWriter(t.Context(), disk.Target{Path: path}, resource.Limits{}, 0))
	defer writer.Discard()
	testutil.Must(0, writer.Edges.Add(0, edges, nil))
	testutil.Must(writer.Finish(t.Context(), network.Description{Scoring: network.Scoring{Name: network.Value}}, geneIDs, nil))
	view := testutil.Must(query.Open(t.Context(), path, network.Cut{}, 0))
	t.Cleanup(view.Close)
	return view
}

func compareSpecies(t *testing.T, a, b *query.View, orthologs string, options SpeciesOptions) []map[string]string {
	t.Helper()
	rows, err := CompareSpecies(t.Context(), a, b, testutil.WriteFile(t, "orthologs.tsv", orthologs), options)
	if err != nil {
		t.Fatal(err)
	}
	return studytest.ReadRows(rows)
}

func readAdjacency(t *testing.T, view *query.View) map[[2]string]bool {
	isAdjacent := map[[2]string]bool{}
	for edge, err := range view.Edges(t.Context()) {
		isAdjacent[[2]string{view.Genes[testutil.Must(edge, err).A], view.Genes[edge.B]}] = true
		isAdjacent[[2]string{view.Genes[edge.B], view.Genes[edge.A]}] = true
	}
	return isAdjacent
}

func TestCompareSpeciesMatchesBruteForce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	isEdge := func(int, int) bool { return random.IntN(8) == 0 }
	a := openSpecies(t, "a", 220, isEdge)
	b := openSpecies(t, "b", 300, isEdge)
	// Family f has 2 genes in a and 3 in b. Its pairs form a path, so not all of those are orthologues.
	const familyCount = 90
	var pairs [][2]string
	var forward, swapped string
	familyOf := map[string]int{}
	for f := range familyCount {
		for _, offsets := range [][2]int{{0, 0}, {0, 1}, {1, 1}, {1, 2}} {
			pair := [2]string{a.Genes[2*f+offsets[0]], b.Genes[3*f+offsets[1]]}
			pairs = append(pairs, pair)
			familyOf[pair[0]] = f + 1
			familyOf[pair[1]] = f + 1
			forward += pair[0] + "\t" + pair[1] + "\n"
			swapped = pair[1] + "\t" + pair[0] + "\n" + swapped
		}
	}
	isAdjacent := readAdjacency(t, a)
	maps.Copy(isAdjacent, readAdjacency(t, b))
	findNeighbors := func(gene string) (families map[int]bool, neighborCount int64) {
		families = map[int]bool{}
		for neighbor, family := range familyOf {
			if isAdjacent[[2]string{gene, neighbor}] && family != familyOf[gene] {
				families[family] = true
				neighborCount++
			}
		}
		return families, neighborCount
	}
	output := filepath.Join(t.TempDir(), "conserved.net")
	rows := compareSpecies(t, a, b, forward, SpeciesOptions{Output: disk.Target{Path: output}})
	if len(rows) != len(pairs) {
		t.Fatalf("%d rows, expected %d", len(rows), len(pairs))
	}
	for _, row := range rows {
		familiesA, neighborCountA := findNeighbors(row["gene_a"])
		familiesB, neighborCountB := findNeighbors(row["gene_b"])
		countA := int64(len(familiesA))
		countB := int64(len(familiesB))
		maps.DeleteFunc(familiesA, func(family int, _ bool) bool { return !familiesB[family] })
		shared := int64(len(familiesA))
		familyP := stats.HypergeometricTail(shared, familyCount-1, countA, countB)
		for column, expected := range map[string]float64{
			"family": float64(familyOf[row["gene_a"]]), "copies_a": 2, "copies_b": 3,
			"families_a": float64(countA), "families_b": float64(countB), "shared_families": float64(shared),
			"p_ab": max(familyP, stats.HypergeometricTail(shared, 3*(familyCount-1), 3*countA, neighborCountB)),
			"p_ba": max(familyP, stats.HypergeometricTail(shared, 2*(familyCount-1), 2*countB, neighborCountA)),
		} {
			if math.Abs(studytest.ParseNumber(row[column])-expected) > 1e-9 {
				t.Fatalf("%v: expected %s = %v", row, column, expected)
			}
		}
	}

	expectedEdges := map[[2]string]bool{}
	for _, p := range pairs {
		for _, q := range pairs {
			if isAdjacent[[2]string{p[0], q[0]}] && isAdjacent[[2]string{p[1], q[1]}] {
				expectedEdges[[2]string{p[0], q[0]}] = true
			}
		}
	}
	conserved := testutil.Must(query.Open(t.Context(), output, network.Cut{}, 0))
	defer conserved.Close()
	if actual := readAdjacency(t, conserved); len(actual) == 0 || !maps.Equal(actual, expectedEdges) {
		t.Errorf("%d conserved edges, expected %d", len(actual)/2, len(expectedEdges)/2)
	}
	if !reflect.DeepEqual(compareSpecies(t, a, b, swapped, SpeciesOptions{Threads: 3}), rows) {
		t.Error("the order of the table's columns and rows changed the result")
	}

	orthology := testutil.Must(
		loadOrthology(t.Context(), testutil.WriteFile(t, "x", forward), [2]*query.View{a, b}, 1<<30, event.Listener{}),
	)
	path := testutil.WriteFile(t, "x", forward)
	_, err := loadOrthology(t.Context(), path, [2]*query.View{a, b}, resource.ProcessBytes, event.Listener{})
	if _, ok := errors.AsType[*resource.MemoryError](err); !ok {
		t.Errorf("a limit that holds only the process returned %v", err)
	}
	limits := resource.Limits{Memory: resource.ProcessBytes + 1000, TempDir: t.TempDir()}
	spilled := testutil.Must(orthology.testPairs(t.Context(), limits, event.Listener{}))
	markBestOrthologs(spilled)
	if !reflect.DeepEqual(studytest.ReadRows(orthology.buildTable(spilled)), rows) {
		t.Error("neighborhoods in a scratch file changed the result")
	}
}

func TestCompareSpeciesFindsAncestralParalog(t *testing.T) {
	// Modules have 10 genes. a100 is a copy of a000 that moved to the last module.
	a := openSpecies(t, "a", 101, func(a, b int) bool { return min(a, 99)/10 == min(b, 99)/10 })
	b := openSpecies(t, "b", 100, func(a, b int) bool { return a/10 == b/10 })
	formats := map[string]string{
		"Orthogroups.tsv": "Orthogroup\tb\tc\ta\nOG0000000\tb000\tc1, c2\ta000, a100\n",
		"Orthogroups.txt": "OG0000000: a000 c1 a100 b000\n",
		"N0.tsv":          "HOG\tOG\tGene Tree Parent Clade\ta\tb\nN0.HOG0000000\tOG0000000\tn0\ta000, a100\tb000\n",
		"BioMart":         "Gene stable ID,Other ID,%id\na000,b000,90.5\na100,b000,80\na777,,\n",
	}
	for gene := 1; gene < 100; gene++ {
		formats["Orthogroups.tsv"] += fmt.Sprintf("OG%07d\tb%03[1]d\t\ta%03[1]d\n", gene)
		formats["Orthogroups.txt"] += fmt.Sprintf("OG%07d: a%03[1]d b%03[1]d\n", gene)
		formats["N0.tsv"] += fmt.Sprintf("N0.HOG%07d\tOG%07[1]d\tn0\ta%03[1]d\tb%03[1]d\n", gene)
		formats["BioMart"] += fmt.Sprintf("a%03d,b%03[1]d,70\n", gene)
	}
	for name, content := range formats {
		var actual []string
		rows := compareSpecies(t, a, b, content, SpeciesOptions{})
		for _, row := range rows {
			if row["gene_b"] == "b000" {
				actual = append(actual, row["gene_a"], row["shared_families"], row["best_a"])
			}
		}
		if expected := []string{"a000", "9", "1", "a100", "0", "0"}; len(rows) != 101 || !slices.Equal(actual, expected) {
			t.Errorf("%s: %d rows with %v, expected 101 with %v", name, len(rows), actual, expected)
		}
	}
}

func TestCompareSpeciesNullCalibration(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 1))
	nullPValues := studytest.NullPValues{}
	for name, familySizes := range map[string][]int{"one to one": {1}, "uneven": {1, 1, 1, 2, 3, 12}} {
		// Paralogues are consecutive, and share a module unless the genes are shuffled.
		for _, isShuffled := range []bool{false, true} {
			var groups [2][]string
			var views [2]*query.View
			for side, prefix := range []string{"a", "b"} {
				var modules []int
				for family := range 240 {
					module := random.IntN(8)
					var ids []string
					for range familySizes[family%len(familySizes)] {
						ids = append(ids, fmt.Sprintf("%s%03d", prefix, len(modules)))
						modules = append(modules, module)
					}
					groups[side] = append(groups[side], strings.Join(ids, ", "))
				}
				if isShuffled {
					random.Shuffle(len(modules), reflect.Swapper(modules))
				}
				views[side] = openSpecies(t, prefix, len(modules), func(a, b int) bool {
					return modules[a] == modules[b] && random.IntN(3) == 0
				})
			}
			orthologs := "Orthogroup\ta\tb\n"
			for family := range groups[0] {
				orthologs += fmt.Sprintf("OG%07d\t%s\t%s\n", family, groups[0][family], groups[1][family])
			}
			for _, row := range compareSpecies(t, views[0], views[1], orthologs, SpeciesOptions{}) {
				nullPValues.Add(fmt.Sprint(name, isShuffled), studytest.ParseNumber(row["p_value"]))
			}
		}
	}
	nullPValues.Check(t, 4)
}
