package matrix

import (
	"maps"
	"slices"

	"github.com/corank/corank/format/annotation"
)

// AddLabels makes r call load after its last row, with all gene IDs in ascending order, and
// prefer the result to its own labels. Call it before the first read, and before copying r.Header.
func (r *Reader) AddLabels(load func(geneIDs []string) (annotation.GeneLabels, error)) {
	if r.Labels == nil {
		r.Labels = annotation.GeneLabels{}
	}
	r.retainedIDs = []string{}
	r.finalChecks = append(r.finalChecks, func() error {
		slices.Sort(r.retainedIDs)
		loaded, err := load(r.retainedIDs)
		maps.Copy(r.Labels, annotation.MergeLabels(loaded, r.Labels))
		return err
	})
}

// collectSymbols returns the labels of geneIDs from their parallel symbols, or nil if none differs from its ID.
func (o opener) collectSymbols(geneIDs, symbols []string) annotation.GeneLabels {
	labels := annotation.GeneLabels{}
	for i, symbol := range symbols {
		id := geneIDs[i]
		if symbol == id {
			continue
		}
		if o.StripVersions {
			id = stripVersion(id)
		}
		labels.Add(id, annotation.GeneLabel{Symbol: symbol})
	}
	return annotation.MergeLabels(labels)
}
