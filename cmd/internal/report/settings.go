package report

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/query/geneset"
)

// ListTermSettings returns, by name, the settings that selected sets from source. minSize and
// maxSize are the requested limits on a term's genes, of which a maxSize of 0 is none.
func ListTermSettings(source geneset.Source, sets *geneset.Sets, minSize, maxSize int) table.Record {
	settings := table.Record{
		"annotation":        filepath.Base(source.Annotation),
		"evidence":          strings.Join(source.Evidence, ","),
		"excluded_evidence": strings.Join(source.Excluded(), ","),
		"namespaces":        strings.Join(slices.DeleteFunc(sets.Namespaces(), func(name string) bool { return name == "" }), ","),
		"min_term_size":     strconv.Itoa(minSize),
		"max_term_size":     strconv.Itoa(maxSize),
		"terms":             strconv.Itoa(len(sets.Terms)),
	}
	if source.Ontology != "" {
		settings["ontology"] = filepath.Base(source.Ontology)
	}
	return settings
}

// describeTerms returns a noun phrase for the terms that settings, from ListTermSettings, select.
func describeTerms(settings table.Record) string {
	sizes := fmt.Sprintf("%s to %s genes", settings["min_term_size"], settings["max_term_size"])
	if settings["max_term_size"] == "0" {
		sizes = settings["min_term_size"] + " or more genes"
	}
	namespaces := "no namespaces"
	if names := settings["namespaces"]; strings.Contains(names, ",") {
		namespaces = "namespaces " + joinWithAnd(strings.Split(names, ","))
	} else if names != "" {
		namespaces = "namespace " + names
	}
	return fmt.Sprintf("the %s terms of %s in %s (%s)",
		formatNumber(settings.Number("terms")), sizes, settings["annotation"], namespaces)
}

// describeAnnotation states the ontology and the evidence filters of settings, from ListTermSettings.
func (p *methodsText) describeAnnotation(settings table.Record) {
	if settings["ontology"] != "" {
		p.addSentence("Genes also had the ancestors of their terms in %s.", settings["ontology"])
	} else {
		p.addSentence("No ontology was used, so genes had only their own terms.")
	}
	if codes := settings["evidence"]; codes != "" {
		p.addSentence("Only annotations with the evidence %s were used.", strings.ReplaceAll(codes, ",", " or "))
	}
	if codes := settings["excluded_evidence"]; codes != "" {
		p.addSentence("Any annotations with the evidence %s were left out.", strings.ReplaceAll(codes, ",", " or "))
	}
}
