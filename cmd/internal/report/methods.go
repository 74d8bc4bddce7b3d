package report

import (
	"fmt"
	"strings"

	"github.com/corank/corank/cmd/internal/figure"
	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/internal/engine/preprocess"
	"github.com/corank/corank/internal/format/netfile"
)

// describeSteps describes steps as a matrix records them, such as "tmm" or "top-variable=5000".
func (p *methodsText) describeSteps(recorded []string) string {
	var phrases []string
	for _, recordedStep := range recorded {
		step, err := preprocess.ParseStep(recordedStep)
		if err != nil || step.Description == "" { // The network may come from another version.
			phrases = append(phrases, "the step "+recordedStep)
			continue
		}
		phrase := step.Description
		if len(step.Citations) > 0 {
			phrase += " " + p.expandCitations("["+strings.Join(step.Citations, " ")+"]")
		}
		phrases = append(phrases, phrase)
	}
	return strings.Join(phrases, "; ")
}

// getMeasureInfo returns the description of the measure that parameters name, which is zero if that is unknown.
func getMeasureInfo(parameters map[string]any) engine.MeasureInfo {
	name, _ := parameters["measure"].(string)
	return engine.Measure(name).Info()
}

// describeMeasure describes the measure that the given parameters name.
func (p *methodsText) describeMeasure(parameters map[string]any) string {
	if describe := getMeasureInfo(parameters).Describe; describe != nil {
		format, args := describe(parameters)
		return p.formatPhrase(format, args...)
	}
	return fmt.Sprint("the measure ", parameters["measure"])
}

const whiteningCaveat = "Whitening changes the weight of the principal components, " +
	"so such a value is not the ordinary correlation of two genes' expression, and has no p-value."

// describeValues describes the measure of a network, with any whitening and averaging over studies.
func (p *methodsText) describeValues(d network.Description) string {
	parameters := d.Parameters
	isJoint := d.Input != nil && d.Input.Joint != nil
	if isJoint && d.Input.Joint.Measure != "" {
		parameters = map[string]any{"measure": d.Input.Joint.Measure}
	}
	phrase := p.describeMeasure(parameters)
	if figure.IsWhitened(d.Input) {
		phrase += ", computed on whitened values"
	}
	if isJoint {
		return "the weighted mean over the studies of " + phrase
	}
	return phrase
}

// describeRank describes what orders a built network's edges.
func (p *methodsText) describeRank(d network.Description) string {
	switch {
	case d.Parameters["rank"] == network.HRR:
		return p.formatPhrase("highest reciprocal rank, HRR [mutwil liesecke]")
	case d.Parameters["rank"] == network.MR:
		return p.formatPhrase("mutual rank, MR [obayashi]")
	case d.Parameters["rank"] != "clr":
		return "value"
	case getMeasureInfo(d.Parameters).IsInformation:
		return p.formatPhrase("context likelihood of relatedness, CLR [faith]")
	}
	return p.formatPhrase("context likelihood of relatedness, CLR, in its form for correlations [faith johnson]")
}

// describeNetwork describes how a stored network was made.
func (p *methodsText) describeNetwork(m network.Manifest) {
	d := m.Description
	parameters := m.Parameters
	if d.Input != nil {
		p.addSentence("The network was inferred with corank from %s genes in %s samples.",
			formatCount(m.Counts.Genes-m.Counts.Excluded), formatCount(d.Input.Samples))
		switch steps := p.describeSteps(d.Input.Steps); {
		case d.Input.Joint != nil:
			p.describeStudies(d.Input.Joint)
		case len(d.Input.Steps) == 0:
			p.addSentence("The expression values were used as given.")
		case len(d.Input.Steps) == 1:
			p.addSentence("The expression values were prepared by %s.", steps)
		default:
			p.addSentence("The expression values were prepared by these steps, in order: %s.", steps)
		}
		if version := d.Input.AutoVersion; version != 0 {
			p.addSentence("Version %d of corank's recommended recipe (auto) selected steps from the values.", version)
		}
		if m.Counts.Excluded > 0 || len(d.Input.Dropped) > 0 {
			p.addSentence("Those numbers omit the excluded genes (%s) and samples (%s).",
				formatCount(m.Counts.Excluded), formatCount(len(d.Input.Dropped)))
		}
	}
	if parameters["measure"] != nil {
		p.describeEdges(d)
	}
	p.describeOrigin(d)
	if cutDescription := figure.DescribeCut(d, d.Cut); cutDescription != "" && d.Origin != netfile.Built {
		if d.Origin == netfile.Differential {
			p.addSentence("Edges are %s.", cutDescription)
		} else {
			p.addSentence("It was made from %s of its source.", cutDescription)
		}
	}
	p.addSentence("The result has %s edges among %s %s.", formatCount(m.Counts.Edges), formatCount(m.Counts.Vertices),
		figure.NodeKind(d))
}

func (p *methodsText) describeEdges(d network.Description) {
	p.addSentence("Co-expression was measured by %s.", p.describeValues(d))
	if figure.IsWhitened(d.Input) {
		p.addSentence(whiteningCaveat)
	}
	if overlap := d.Parameters["min_overlap"]; overlap != nil {
		p.addSentence("Each pair of genes was compared over the samples in which both had a value, if there were at least %v.",
			overlap)
	}
	if d.Parameters["probe_map_digest"] != nil {
		p.addSentence("Two genes took the strongest value among their probes [obayashi].")
	}
	sentence := "Pairs were ordered by " + p.describeRank(d)
	if d.Scoring.Absolute {
		sentence += ", using magnitudes"
	}
	if ties, ranked := map[string]string{"max": "largest", "min": "smallest"}[fmt.Sprint(d.Parameters["ties"])]; ranked {
		sentence += ", with tied neighbours sharing their " + ties + " rank"
	}
	p.addSentence("%s.", sentence)
	if cutDescription := figure.DescribeCut(d, d.Cut); cutDescription != "" && d.Origin == netfile.Built {
		p.addSentence("Edges are %s.", cutDescription)
	}
}

// describeOrigin describes how a network that does not come straight from a build was derived.
func (p *methodsText) describeOrigin(d network.Description) {
	parameters := d.Parameters
	sources, _ := parameters["networks"].([]any)
	switch d.Origin {
	case netfile.Built:
	case netfile.Subgraph:
		if hops := parameters["hops"]; hops != nil {
			p.addSentence("A subgraph was then taken of the chosen genes and those within %v edges of them.", hops)
		} else {
			p.addSentence("A subgraph was then taken of the guide genes and the genes linked to at least %v of them [liesecke].",
				parameters["min_guides"])
		}
	case netfile.Overlap:
		p.addSentence("The network holds the edges that at least %v of %d networks share [liesecke], as found by corank.",
			parameters["min_support"], len(sources))
	case "vote":
		if parameters["method"] == "two-step" {
			p.addSentence("The network combines %d networks by corank's implementation of NetMiner's two-step vote [yu].",
				len(sources))
		} else {
			p.addSentence("The network combines %d networks by corank's voting method %v.",
				len(sources), parameters["method"])
		}
	case "ensemble":
		combination := "a two-step vote"
		if parameters["method"] == "rank-fusion" {
			combination = "corank's weighted fusion of reciprocal ranks"
		}
		p.addSentence("As in NetMiner [yu], networks were built from several normalisations by topological "+
			"overlap [zhang], partial correlation [schafer] "+
			"and BC3NET [simoes]. The first two were cut at percentile %v of their scores on permuted data, "+
			"and all were combined by %s.",
			parameters["percentile"], combination)
		if edgesPerGene := parameters["edges_per_gene"]; edgesPerGene != nil {
			p.addSentence("Pearson's correlations of the whitened log counts had half of the weight. "+
				"The best %v edges per gene were scored by the geometric mean of their fused rank and "+
				"their topological overlap in the fused network.", edgesPerGene)
		}
	case netfile.Differential:
		p.addSentence("Pairs of genes were ordered with corank by Fisher's z for the change of their %v correlation from %v (%v samples) "+
			"to %v (%v samples). False discovery rates came from %v permutations of the conditions, after each gene was standardised within each.",
			parameters["correlation"], parameters["condition_a"], parameters["samples_a"],
			parameters["condition_b"], parameters["samples_b"], parameters["permutations"])
	case "conservation":
		p.addSentence("Only the edges whose genes have adjacent orthologues in a second network were kept, as found by corank.")
	case "regulators":
		p.addSentence("As in CeTF [biagi], only the edges found in the condition %v and not in %v were kept.",
			parameters["only_in"], parameters["not_in"])
	case "meta":
		p.addSentence("The nodes are clusters of genes, which corank linked where their connectivity was at least %v [mutwil].",
			parameters["min_connectivity"])
	case "terms":
		p.addSentence("The nodes are terms, which corank linked where they were enriched in the same vicinities "+
			"of a gene network with p ≤ %v [mutwil].",
			parameters["max_p"])
	case "import":
		p.addSentence("The network was imported from a list of edges, so corank does not know how it was inferred.")
	default:
		p.addSentence("The network was made by corank %s.", d.Origin)
	}
}
