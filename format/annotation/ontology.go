package annotation

import "slices"

// Term is a term of an ontology, a MapMan bin or a named gene set.
type Term struct {
	ID, Name string
	// Namespace is BP, MF or CC for the Gene Ontology. It may be empty.
	Namespace string
	// Parents are indexes in Ontology.Terms.
	Parents  []int32
	Obsolete bool
	// Unassigned marks the MapMan bins for genes of unknown function.
	Unassigned bool
}

// Ontology is a directed acyclic graph of terms.
type Ontology struct {
	Terms []Term
	// TermIndexes maps each ID and alternative ID to an index in Terms.
	TermIndexes map[string]int32
	// UndefinedParentCount is the number of references to parents that the file does not define.
	UndefinedParentCount int
}

// addTerm appends term unless a term has its ID, and returns the index of that ID.
func (o *Ontology) addTerm(term Term) int32 {
	index, found := o.TermIndexes[term.ID]
	if !found {
		index = int32(len(o.Terms))
		o.TermIndexes[term.ID] = index
		o.Terms = append(o.Terms, term)
	}
	return index
}

// findCycle returns the IDs along a path of parents that ends where it starts, or nil if there is none.
func (o *Ontology) findCycle() []string {
	const (
		unvisited = iota
		onPath
		finished
	)
	states := make([]byte, len(o.Terms))
	var path []string
	var reachesCycle func(term int32) bool
	reachesCycle = func(term int32) bool {
		if states[term] == finished {
			return false
		}
		path = append(path, o.Terms[term].ID)
		if states[term] == onPath {
			return true
		}
		states[term] = onPath
		if slices.ContainsFunc(o.Terms[term].Parents, reachesCycle) {
			return true
		}
		states[term] = finished
		path = path[:len(path)-1]
		return false
	}
	for term := range o.Terms {
		if reachesCycle(int32(term)) {
			return path[slices.Index(path, path[len(path)-1]):]
		}
	}
	return nil
}
