package query_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/engine/simulation"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/query/extract"
	"github.com/corank/corank/internal/query/transfer"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/internal/testutil"
)

func getProperty(properties []tabulate.Property, name string) any {
	return properties[slices.IndexFunc(properties, func(p tabulate.Property) bool { return p.Name == name })].Value
}

func TestSubgraphMotifMatchesRegexp(t *testing.T) {
	view := openView(t, buildSimulated(t, simulation.Study{Genes: 200, Samples: 12}, engine.Options{}), network.Cut{})
	random := rand.New(rand.NewPCG(1, 1))
	var fasta strings.Builder
	sequences := make([]string, 150)
	for gene := range sequences {
		for range 200 {
			sequences[gene] += string("ACGTACGTACGTN"[random.IntN(13)])
		}
		fmt.Fprintf(&fasta, ">%s upstream\r\n%s\r\n%s\r\n", view.Genes[gene], sequences[gene][:70], strings.ToLower(sequences[gene][70:]))
	}
	path := testutil.WriteFile(t, "promoters.fa", fasta.String())
	for motif, pattern := range map[string]string{
		"WTTSSCSS": "[AT]TT[CG][CG]C[CG][CG]|[CG][CG]G[CG][CG]AA[AT]",
		"ranNuK":   "[AG]A..T[GT]|[AC]A..T[CT]",
		"BDHVYMAA": "[CGT][AGT][ACT][ACG][CT][AC]AA|TT[GT][AG][CGT][AGT][ACT][ACG]",
	} {
		var expected []int32
		for gene, sequence := range sequences {
			if regexp.MustCompile(pattern).MatchString(sequence) {
				expected = append(expected, int32(gene))
			}
		}
		subgraph, summary, err := extract.Subgraph(t.Context(), view, nil,
			extract.Options{Motif: motif, Promoters: path, Hops: new(0)})
		if actual := testutil.Must(subgraph, err).Extent().Members; !slices.Equal(actual, expected) {
			t.Errorf("%s is in %v, expected %v", motif, actual, expected)
		}
		if actual := getProperty(summary, "universe"); actual != len(sequences) {
			t.Errorf("the universe has %v genes, expected %d", actual, len(sequences))
		}
	}
}

// The targets and the set are independent samples of the members of a stored
// subgraph, which are a quarter of its source's genes.
func TestSubgraphEnrichmentNullCalibration(t *testing.T) {
	const memberCount, trialCount = 200, 300
	source := openView(t, buildSimulated(t, simulation.Study{Genes: 800, Samples: 12}, engine.Options{}), network.Cut{MaxRank: 5})
	random := rand.New(rand.NewPCG(2, 2))
	sampleMembers := func(count int) (genes []int32) {
		for _, member := range random.Perm(memberCount)[:count] {
			genes = append(genes, int32(4*member))
		}
		return genes
	}
	target := disk.Target{Path: filepath.Join(t.TempDir(), "subgraph")}
	testutil.Must(transfer.Save(t.Context(), source.InduceSubgraph(sampleMembers(memberCount)), target,
		resource.Limits{}, netfile.Subgraph, nil))
	view := openView(t, target.Path, network.Cut{})
	targets := "regulator\ttarget\n"
	for _, gene := range sampleMembers(80) {
		targets += "r\t" + view.Genes[gene] + "\n"
	}
	options := extract.Options{Targets: testutil.WriteFile(t, "targets.tsv", targets)}
	significantCount := 0
	for range trialCount {
		_, summary, err := extract.Subgraph(t.Context(), view, sampleMembers(60), options)
		if actual := getProperty(testutil.Must(summary, err), "universe"); actual != memberCount {
			t.Fatalf("the universe has %v genes, expected %d", actual, memberCount)
		}
		if getProperty(summary, "p").(float64) < 0.05 {
			significantCount++
		}
	}
	// 27 is the 99.9th percentile of Binomial(300, 0.05).
	if significantCount == 0 || significantCount > 27 {
		t.Errorf("%d of %d null p-values are below 0.05, expected 1 to 27", significantCount, trialCount)
	}
}
