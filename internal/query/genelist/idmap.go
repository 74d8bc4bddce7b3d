package genelist

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/genefile"
	"github.com/corank/corank/query"
)

// LoadIDMap reads the table at path, whose first column holds IDs, such as
// probes, and whose second holds their replacements. It retains only the genes
// of views, if any are given. An ID with no replacement, or with several, is not mapped.
// It logs the genes of each view that it merges or leaves without a counterpart.
func LoadIDMap(ctx context.Context, path string, views []*query.View, listener event.Listener) (map[string]string, error) {
	replacements, err := loadIDMap(ctx, path, listener, func(id string) bool {
		return len(views) == 0 || slices.ContainsFunc(views, func(view *query.View) bool {
			_, found := slices.BinarySearch(view.Genes, id)
			return found
		})
	})
	if err == nil {
		logIDMapCoverage(path, replacements, views, listener)
	}
	return replacements, err
}

// orthologAdvice ends a message about a map that is not one to one.
const orthologAdvice = "for orthologues, use corank conservation"

// logIDMapCoverage logs what replacements, from the file at path, do to each of views that has a gene to rename.
func logIDMapCoverage(path string, replacements map[string]string, views []*query.View, listener event.Listener) {
	// geneCounts holds, for each view, the number of its genes that end with each ID.
	geneCounts := make([]map[string]int, len(views))
	viewCounts := map[string]int{}
	for i, view := range views {
		geneCounts[i] = map[string]int{}
		for _, id := range view.Genes {
			geneCounts[i][cmp.Or(replacements[id], id)]++
		}
		for id := range geneCounts[i] {
			viewCounts[id]++
		}
	}
	for i, view := range views {
		var unmappedIDs, mergedIDs []string
		renamedCount := 0
		for _, id := range view.Genes {
			newID := cmp.Or(replacements[id], id)
			if replacements[id] != "" {
				renamedCount++
			} else if viewCounts[id] == 1 {
				unmappedIDs = append(unmappedIDs, id)
			}
			if geneCounts[i][newID] > 1 {
				mergedIDs = append(mergedIDs, newID)
			}
		}
		if renamedCount > 0 && len(unmappedIDs) > 0 {
			listener.Infof("%s renames %d of the %d genes of %s; %d others, such as %q, are in no other network",
				path, renamedCount, len(view.Genes), view.Path, len(unmappedIDs), unmappedIDs[0])
		}
		if len(mergedIDs) > 0 {
			distinctIDs := slices.Compact(slices.Sorted(slices.Values(mergedIDs)))
			listener.Warnf("%s merges %d genes of %s into %d, such as %q; %s",
				path, len(mergedIDs), view.Path, len(distinctIDs), distinctIDs[0], orthologAdvice)
		}
	}
}

func loadIDMap(ctx context.Context, path string, listener event.Listener, isGene func(id string) bool) (map[string]string, error) {
	var exampleID, knownReplacement string
	list, err := genefile.ReadList(ctx, path, genefile.ListOptions{
		Kind: "id-map",
		Filter: func(id, replacement string) bool {
			exampleID = id
			if knownReplacement == "" && isGene(replacement) {
				knownReplacement = replacement
			}
			return replacement != "" && isGene(id)
		},
	})
	switch {
	case err != nil:
		return nil, err
	case list.ValueColumn.Number == 0:
		return nil, fmt.Errorf("%s has one column; it needs two: an ID, and the ID to use instead", list.Name)
	case len(list.Rows) == 0 && knownReplacement != "":
		return nil, fmt.Errorf("%s: the networks have genes of its second column, such as %q, but none of its first, such as %q; "+
			"swap the columns, so that the first holds the IDs to replace", list.Name, knownReplacement, exampleID)
	case len(list.Rows) == 0:
		return nil, fmt.Errorf("%s replaces no gene of the networks; its first column has IDs such as %q", list.Name, exampleID)
	}
	replacements := map[string]string{}
	ambiguousIDs := map[string]bool{}
	for _, row := range list.Rows {
		if previous, found := replacements[row.ID]; found && previous != row.Value {
			ambiguousIDs[row.ID] = true
		}
		replacements[row.ID] = row.Value
	}
	maps.DeleteFunc(replacements, func(id, _ string) bool { return ambiguousIDs[id] })
	if len(replacements) == 0 {
		return nil, fmt.Errorf("%s maps no ID to exactly one other; give each ID one replacement or, %s", list.Name, orthologAdvice)
	}
	if len(ambiguousIDs) > 0 {
		listener.Warnf("%s gives %d IDs more than one new ID, such as %q; they stay as they are; %s",
			list.Name, len(ambiguousIDs), slices.Min(slices.Collect(maps.Keys(ambiguousIDs))), orthologAdvice)
	}
	return replacements, nil
}
