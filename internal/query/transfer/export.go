package transfer

import (
	"context"
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/event"
	"github.com/corank/corank/internal/format/lake"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/resource"
	"github.com/corank/corank/query"
)

// ExportOptions configures Export.
type ExportOptions struct {
	resource.Limits
	event.Listener
	// Name is the network's name in the lake. The default is the name of its directory, without ".net".
	Name string
	// Clusters maps the ID of each clustered gene to the name of its cluster.
	Clusters map[string]string
	// Force allows replacing another network called Name. An earlier export from the same path is always replaced.
	Force bool
}

// Export atomically adds the view to the lake in lakeDirectory, which it creates if necessary.
func Export(ctx context.Context, view *query.View, lakeDirectory string, options ExportOptions) error {
	if options.Name == "" {
		path, err := filepath.Abs(view.Path)
		if err != nil {
			return err
		}
		options.Name = strings.TrimSuffix(filepath.Base(path), ".net")
	}
	var geneIDs, clusterNames table.Texts
	for _, id := range view.Genes {
		if name, isClustered := options.Clusters[id]; isClustered {
			geneIDs = append(geneIDs, id)
			clusterNames = append(clusterNames, name)
		}
	}
	saved, err := lake.Add(ctx, lake.Entry{
		Listener: options.Listener, Lake: lakeDirectory, Name: options.Name, Source: view.Path, Force: options.Force,
		Clusters: table.Of(table.Column{Name: "gene", Values: geneIDs}, table.Column{Name: "cluster", Values: clusterNames}),
		Save: func(target disk.Target) (*network.Manifest, error) {
			return Save(ctx, view, target, options.Limits, view.Origin, nil)
		},
		Provenance: func(saved *network.Manifest) table.Batch { return buildProvenance(&view.Manifest, saved) },
	})
	if err != nil {
		return err
	}
	options.Infof("exported %s to %s: %d edges among %d genes", options.Name, lakeDirectory, saved.Counts.Edges, saved.Counts.Vertices)
	return nil
}

// buildProvenance returns the row that describes saved, an exported cut of the network source.
func buildProvenance(source, saved *network.Manifest) (row table.Batch) {
	addText := func(name, text string) { row = append(row, table.Column{Name: name, Values: table.Texts{text}}) }
	addCount := func(name string, count int64) {
		row = append(row, table.Column{Name: name, Values: table.Numbers[int64]{count}})
	}
	addJSON := func(name string, value any) {
		encoded, _ := json.Marshal(value) // The value is part of a manifest, which is JSON.
		addText(name, string(encoded))
	}
	measure, _ := source.Parameters["measure"].(string)
	addText("origin", source.Origin)
	addText("measure", measure)
	addText("score", netfile.GetScoreKind(source.Scoring))
	if source.Scoring.LowerIsBetter {
		addText("better", "lower")
	} else {
		addText("better", "higher")
	}
	addCount("genes", int64(saved.Counts.Genes))
	addCount("vertices", int64(saved.Counts.Vertices))
	addCount("edges", saved.Counts.Edges)
	addJSON("export_cut", saved.Cut)
	addJSON("description", source.Description)
	addText("source_checksum", source.Checksum)
	return row
}
