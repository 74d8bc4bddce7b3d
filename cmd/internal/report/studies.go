package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
)

// describeStudies describes how the studies of a joint network were prepared and combined.
func (p *methodsText) describeStudies(joint *network.Joint) {
	if joint.Within == "" {
		p.addSentence("The samples came from %d studies, each of which was prepared by itself.", len(joint.Studies))
	} else {
		p.addSentence("The samples were divided by %s into %d studies, each of which was prepared by itself.",
			joint.Within, len(joint.Studies))
	}
	var recipes []string
	namesByRecipe := map[string][]string{}
	for _, study := range joint.Studies {
		recipe := p.describeSteps(study.Steps)
		if namesByRecipe[recipe] == nil {
			recipes = append(recipes, recipe)
		}
		namesByRecipe[recipe] = append(namesByRecipe[recipe], study.Name)
	}
	for _, recipe := range recipes {
		subject := "each study"
		if len(recipes) > 1 {
			subject = joinWithAnd(namesByRecipe[recipe])
		}
		if recipe == "" {
			p.addSentence("The values of %s were used as given.", subject)
		} else {
			p.addSentence("The values of %s were prepared by %s.", subject, recipe)
		}
	}
	weights := "weights that were estimated from the reproducibility of each study's neighbours between halves of its samples"
	if joint.HasProvidedWeights {
		weights = "given weights"
	}
	var fractions []string
	for _, study := range joint.Studies {
		fractions = append(fractions, fmt.Sprintf("%s %.1f%%", study.Name, 100*study.Weight))
	}
	p.addSentence("The value of a pair was the mean of its values in the studies, with %s: %s.", weights, joinWithAnd(fractions))
	if joint.Join == "outer" {
		p.addSentence("A study that lacked either gene contributed a value of 0.")
	} else {
		p.addSentence("The network was narrowed to the genes that all studies share.")
	}
}

// addStudies adds the table of the studies of a joint network to p.
func addStudies(p *page, joint *network.Joint) {
	var records []table.Record
	for _, study := range joint.Studies {
		records = append(records, table.Record{
			"study":   study.Name,
			"weight":  fmt.Sprintf("%.1f%%", 100*study.Weight),
			"samples": formatCount(study.SampleCount),
			"genes":   formatCount(study.GeneCount),
			"steps":   cmp.Or(strings.Join(study.Steps, ", "), "none"),
		})
	}
	p.addSection("Studies").addTable("", records, textColumn("Study", "study"), textColumn("Weight", "weight"),
		textColumn("Samples", "samples"), textColumn("Genes", "genes"), textColumn("Steps", "steps"))
}
