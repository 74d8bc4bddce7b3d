package report

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/corank/corank/engine"
	"github.com/corank/corank/engine/normalize"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/engine/preprocess"
)

func TestMethodsCoverStepsAndMeasures(t *testing.T) {
	var p methodsText
	for _, step := range preprocess.Steps() {
		name := step.Usage[:strings.IndexAny(step.Usage+"=", "[=")]
		if name != normalize.None && name != normalize.Auto &&
			strings.HasPrefix(p.describeSteps([]string{name}), "the step") {
			t.Errorf("the step %s has no phrase", name)
		}
	}
	for _, measure := range engine.ListMeasures() {
		if strings.HasPrefix(p.describeMeasure(map[string]any{"measure": string(measure.Name)}), "the measure") {
			t.Errorf("the measure %s has no phrase", measure.Name)
		}
	}
}

func TestMethodsCitations(t *testing.T) {
	for _, c := range []struct {
		origin, measure, rank, steps string
		expected                     []string
	}{
		{"build", "pearson", "none", "cpm", nil},
		{"build", "pearson", "hrr", "low-count,tmm", []string{"Liesecke", "Mutwil", "Robinson", "Yu"}},
		{"build", "bicor", "mr", "vst,combat", []string{"Anders", "Johnson et al. (2007)", "Langfelder", "Love", "Obayashi"}},
		{"build", "spearman", "clr", "quantile", []string{"Bolstad", "Faith", "Johnson and Krishnan"}},
		{"build", "aracne", "clr", "log2", []string{"Faith", "Kraskov", "Margolin"}},
		{"build", "partial", "none", "uq", []string{"Bullard", "Schäfer"}},
		{"build", "bc3net", "none", "select-samples=tissue=[yu]", []string{"de Matos Simoes"}},
		{"regulators", "pcit", "none", "cpm", []string{"Biagi", "Reverter"}},
		{"subgraph", "tom", "none", "cpm", []string{"Liesecke", "Zhang"}},
		{"ensemble", "pearson", "none", "cpm", []string{"de Matos Simoes", "Schäfer", "Yu", "Zhang"}},
	} {
		var p methodsText
		p.describeNetwork(network.Manifest{
			Origin: c.origin, Parameters: map[string]any{"measure": c.measure, "rank": c.rank},
			Input: &network.Input{Steps: strings.Split(c.steps, ",")}})
		if !slices.EqualFunc(p.References(), c.expected, strings.HasPrefix) {
			t.Errorf("%v cites %q", c, p.References())
		}
	}
}

func TestDescribeStepsArguments(t *testing.T) {
	const expected = "removal of genes with a count below 10 in more than 80% of samples (Yu et al. 2018); " +
		"removal of samples with no more than 50% of reads mapped; " +
		"removal of genes that do not reach 2 in at least 20% of the samples"
	if actual := new(methodsText).describeSteps([]string{
		"low-count", "mapping-rate=50", "min-expression=2:20%",
	}); actual != expected {
		t.Errorf("got %q", actual)
	}
}

func TestReferencesHaveTitles(t *testing.T) {
	for key, reference := range papers {
		if len(strings.Fields(reference.title)) < 3 {
			t.Errorf("%s has the title %q", key, reference.title)
		}
	}
}

func TestDescribeWinnerStatesTies(t *testing.T) {
	for expected, winner := range map[string]table.Record{
		"a clear winner":              {"runner_up": "b", "tied": "0", "lead": "0.1", "lead_se": "0.01"},
		"a tie: a scores 0.700":       {"runner_up": "b", "tied": "1", "lead": "0.01", "lead_se": "0.01"},
		"a tie among 2 recipes":       {"runner_up": "b", "tied": "1", "lead": "0.1", "lead_se": "0.01"},
		"a tie among 4 recipes":       {"runner_up": "b", "tied": "3", "lead": "0.01", "lead_se": "0.01"},
		"there is no other recipe to": {"tied": "0"},
	} {
		maps.Copy(winner, table.Record{"goal": "function", "network": "a", "score": "0.7", "edges": "100"})
		if actual := describeWinner(winner); !strings.Contains(actual, expected) {
			t.Errorf("expected %q in %q", expected, actual)
		}
	}
}
