package annotation

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/corank/corank/internal/format/genefile"
)

// ReadOntology reads the terms of the OBO file at path. A term's parents are
// the targets of its is_a and part_of relations within its own namespace. A cycle is an error.
func ReadOntology(ctx context.Context, path string) (*Ontology, error) {
	parser := oboParser{ontology: &Ontology{TermIndexes: map[string]int32{}}}
	if err := genefile.ForEachLine(ctx, path, parser.parseLine); err != nil {
		return nil, err
	}
	if len(parser.ontology.Terms) == 0 {
		return nil, fmt.Errorf("%s has no [Term]; give an ontology in OBO format, such as go-basic.obo", path)
	}
	parser.resolveReferences()
	if cycle := parser.ontology.findCycle(); cycle != nil {
		return nil, fmt.Errorf("%s: the ontology has a cycle, %s; "+
			"remove one of those relations, or use a release without cycles such as go-basic.obo",
			path, strings.Join(cycle, " -> "))
	}
	return parser.ontology, nil
}

type oboParser struct {
	ontology         *Ontology
	defaultNamespace string

	inTermStanza bool
	// currentTerm is the index of the stanza's term, or -1 before its id line.
	currentTerm int32

	parents        []termReference
	alternativeIDs []termReference
}

// termReference is an ID that the stanza of term mentions, possibly before its definition.
type termReference struct {
	term int32
	id   string
}

// parseLine parses a line that is not blank and has no surrounding white space.
func (p *oboParser) parseLine(line []byte) error {
	switch line[0] {
	case '!':
		return nil
	case '[':
		p.inTermStanza = bytes.HasPrefix(line, []byte("[Term]"))
		p.currentTerm = -1
		return nil
	}
	tag, value, hasColon := bytes.Cut(line, []byte(":"))
	word, _ := cutOBOWord(value)
	switch {
	case !p.inTermStanza:
		if string(tag) == "default-namespace" {
			p.defaultNamespace = genefile.NormalizeNamespace(string(word))
		}
	case !hasColon:
		return errors.New(`expected a line such as "is_a: GO:0008150"; is the file truncated?`)
	case string(tag) == "id" && p.currentTerm < 0:
		// OBO allows several stanzas for one term.
		p.currentTerm = p.ontology.addTerm(Term{ID: string(word), Namespace: p.defaultNamespace})
	case string(tag) == "id" || p.currentTerm < 0:
		return errors.New("each [Term] must have one id, on its first line")
	default:
		p.parseTermTag(tag, value)
	}
	return nil
}

var oboUnescaper = strings.NewReplacer(`\n`, " ", `\t`, " ", `\W`, " ", `\\`, `\`, `\`, "")

func (p *oboParser) parseTermTag(tag, value []byte) {
	term := &p.ontology.Terms[p.currentTerm]
	word, rest := cutOBOWord(value)
	switch string(tag) {
	case "name":
		name, _, _ := bytes.Cut(value, []byte(" ! "))
		term.Name = oboUnescaper.Replace(string(bytes.TrimSpace(name)))
	case "namespace":
		term.Namespace = genefile.NormalizeNamespace(string(word))
	case "is_obsolete":
		term.Obsolete = string(word) == "true"
	case "alt_id":
		p.alternativeIDs = append(p.alternativeIDs, termReference{p.currentTerm, string(word)})
	case "is_a":
		p.parents = append(p.parents, termReference{p.currentTerm, string(word)})
	case "relationship":
		if string(word) == "part_of" {
			target, _ := cutOBOWord(rest)
			p.parents = append(p.parents, termReference{p.currentTerm, string(target)})
		}
	}
}

// cutOBOWord splits value after its first word, which ends at white space, a comment or a modifier.
func cutOBOWord(value []byte) (word, rest []byte) {
	value = bytes.TrimSpace(value)
	if end := bytes.IndexAny(value, " \t!{"); end >= 0 {
		return value[:end], value[end:]
	}
	return value, nil
}

// resolveReferences indexes the alternative IDs and sets the parents of each term.
func (p *oboParser) resolveReferences() {
	ontology := p.ontology
	for _, alternative := range p.alternativeIDs {
		// A merged term may also retain an obsolete stanza of its own.
		existing, isDefined := ontology.TermIndexes[alternative.id]
		if !isDefined || ontology.Terms[existing].Obsolete {
			ontology.TermIndexes[alternative.id] = alternative.term
		}
	}
	for _, reference := range p.parents {
		term := &ontology.Terms[reference.term]
		parent, isDefined := ontology.TermIndexes[reference.id]
		if !isDefined {
			ontology.UndefinedParentCount++
		} else if ontology.Terms[parent].Namespace == term.Namespace && !slices.Contains(term.Parents, parent) {
			term.Parents = append(term.Parents, parent)
		}
	}
}
