package functional

import (
	"context"
	"fmt"

	"github.com/corank/corank/format/graphfile"
	"github.com/corank/corank/query/geneid"
)

// LoadLinks returns the pairs of distinct, known genes in the edge list, SIF
// file or adjacency matrix at path. message states how many rows gave a pair.
func LoadLinks(ctx context.Context, path string, resolver *geneid.Resolver) (pairs [][2]int32, message string, err error) {
	var names []string
	nameIndexes := map[string]int32{}
	internName := func(name []byte) int32 {
		index, found := nameIndexes[string(name)]
		if !found {
			index = int32(len(names))
			names = append(names, string(name))
			nameIndexes[names[index]] = index
		}
		return index
	}
	var rows [][2]int32
	file, err := graphfile.ReadEdges(ctx, path, graphfile.Columns{EndpointsOnly: true}, func(edge *graphfile.Edge) error {
		if edge.Target != nil {
			rows = append(rows, [2]int32{internName(edge.Source), internName(edge.Target)})
		}
		return nil
	})
	if err != nil {
		return nil, "", err
	}
	genes, unresolvedMessage, err := resolver.ResolveAll(names, file.Name)
	if err != nil {
		return nil, "", fmt.Errorf("no row links two known genes: %w", err)
	}
	pairs = rows[:0] // Each pair overwrites a row that has been read.
	for _, row := range rows {
		a := genes[row[0]]
		b := genes[row[1]]
		if a != geneid.Missing && b != geneid.Missing && a != b {
			pairs = append(pairs, [2]int32{a, b})
		}
	}
	switch {
	case len(pairs) == 0 && unresolvedMessage != "":
		return nil, "", fmt.Errorf("no row links two known genes: %s", unresolvedMessage)
	case len(pairs) == 0:
		return nil, "", fmt.Errorf("%s links no two genes", file.Name)
	}
	return pairs, fmt.Sprintf("%s: %d of %d rows link two genes of the network", file.Name, len(pairs), len(rows)), nil
}
