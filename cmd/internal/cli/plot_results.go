package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corank/corank/cmd/internal/figure"
	"github.com/corank/corank/format/graphfile"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/comparisondir"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/spf13/cobra"
)

const curveInputs = "DIR is the output of evaluate --sweep, of compare, or of predict --assess."

var resultPlots = []plotKind{
	{"metric DIR", "Draw a metric against the size of the network",
		`DIR is the output of evaluate --sweep, or of compare. A comparison has a curve for
each recipe; its pathway metrics, such as chi2, have a panel for each guide set.`,
		"corank plot metric trial --metric enriched_terms -o enriched.pdf", (*app).plotMetric},
	{"roc DIR", "Draw ROC curves", curveInputs, "corank plot roc scores -o roc.pdf",
		plotCurves(figure.ROC, figure.PredictionROC)},
	{"precision-recall DIR", "Draw precision-recall curves", curveInputs, "corank plot precision-recall assessment -o pr.pdf",
		plotCurves(figure.PrecisionRecall, figure.PredictionPrecisionRecall)},
	{"fold-enrichment DIR", "Draw how known links are enriched among the best edges",
		"DIR is the output of known-links.", "corank plot fold-enrichment gold -o fold.pdf", withoutFlags(plotFoldEnrichment)},
	{"cooccurrence DIR|TABLE", "Draw a heat map of the edges that networks share",
		"It takes the directory of compare, or the table of overlap.",
		"corank overlap leaf.net root.net seed.net | corank plot cooccurrence - -o shared.pdf", withoutFlags(plotCooccurrence)},
	{"dendrogram TREE", "Draw a tree of genes",
		"TREE is in Newick notation, as cluster --tree writes it. Up to 250 leaves are named.",
		"corank plot dendrogram genes.nwk --clusters modules/clusters.tsv -o tree.pdf", (*app).plotDendrogram},
	{"terms TABLE", "Draw the network of terms",
		"TABLE is the output of corank terms. The most significant links are drawn first.",
		"corank terms leaf.net --annotation go.gaf --ontology go.obo | corank plot terms - -o terms.pdf", (*app).plotTerms},
}

// withoutFlags sets up a figure that has no flags of its own.
func withoutFlags(draw func(ctx context.Context, path string) (*figure.Figure, error)) func(*app, *cobra.Command) drawFunc {
	return func(*app, *cobra.Command) drawFunc {
		return func(ctx context.Context, args []string) (*figure.Figure, error) { return draw(ctx, args[0]) }
	}
}

// findResult returns the file of a table in a command's output directory, in any format, or "".
func findResult(dir, name string) string {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if suffix, found := strings.CutPrefix(entry.Name(), name+"."); found {
			if format, err := table.ParseFormat(suffix); err == nil &&
				strings.Count(suffix, ".") == min(1, len(format.Compression)) {
				return filepath.Join(dir, entry.Name())
			}
		}
	}
	return ""
}

// readResult reads a table from the output directory of producer, or from path itself if that is a file.
func readResult(ctx context.Context, path, name, producer string, texts []string, numbers ...string) ([]table.Record, error) {
	file := path
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		file = findResult(path, name)
		if file == "" {
			return nil, fmt.Errorf("%s has no table %s; give what corank %s writes with -o", path, name, producer)
		}
	}
	if format, _ := table.ParseFormat(file); format.Encoding == table.JSON {
		return nil, fmt.Errorf("%s is JSON, which corank writes but does not read; run corank %s again with another --format",
			file, producer)
	}
	return tabulate.ReadRecords(ctx, file, tabulate.ReadOptions{Ragged: true}, texts, numbers)
}

// readCuts returns the points of a sweep, which must have the given metrics, or those of a comparison.
func readCuts(ctx context.Context, path string, metrics ...string) ([]figure.Point, error) {
	if comparisondir.Is(path) {
		rows, err := comparisondir.Read(ctx, path, comparisondir.Metrics)
		return figure.PivotByCut(rows), err
	}
	rows, err := readResult(ctx, path, "cuts", "evaluate --sweep", nil, metrics...)
	return figure.Sweep(rows), err
}

func (a *app) plotMetric(command *cobra.Command) drawFunc {
	metric := command.Flags().String("metric", "nv_auroc", "draw the metric of this `NAME`, as evaluate prints it")
	return func(ctx context.Context, args []string) (*figure.Figure, error) {
		points, err := readCuts(ctx, args[0], "edges", *metric)
		if err != nil {
			return nil, err
		}
		metricNames := figure.ListMetrics(points)
		if !comparisondir.Is(args[0]) || slices.Contains(metricNames, *metric) {
			return figure.Metric(points, *metric, "edges")
		}
		rows, err := comparisondir.Read(ctx, args[0], comparisondir.Pathways)
		if err != nil {
			return nil, err
		}
		points = figure.PivotByPathway(rows)
		metricNames = append(metricNames, figure.ListMetrics(points)...)
		if !slices.Contains(metricNames, *metric) {
			return nil, fmt.Errorf("%s has no metric %s; give --metric one of %s",
				args[0], *metric, strings.Join(metricNames, ", "))
		}
		return figure.Metric(points, *metric, "size")
	}
}

func plotCurves(
	drawCuts func([]figure.Point) (*figure.Figure, error), drawPredictions func([]table.Record) (*figure.Figure, error),
) func(*app, *cobra.Command) drawFunc {
	return withoutFlags(func(ctx context.Context, path string) (*figure.Figure, error) {
		if findResult(path, "cafa") != "" {
			rows, err := readResult(ctx, path, "cafa", "predict --assess", []string{"selection", "weighting"}, "precision",
				"recall", "fpr")
			if err != nil {
				return nil, err
			}
			return drawPredictions(rows)
		}
		points, err := readCuts(ctx, path, "tpr", "fpr", "tp", "fp", "fn", "tn")
		if err != nil {
			return nil, err
		}
		return drawCuts(points)
	})
}

func plotFoldEnrichment(ctx context.Context, path string) (*figure.Figure, error) {
	rows, err := readResult(ctx, path, "fold_enrichment", "known-links", []string{"order"}, "edges", "positive_fold",
		"negative_fold")
	if err != nil {
		return nil, err
	}
	return figure.FoldEnrichment(rows)
}

func plotCooccurrence(ctx context.Context, path string) (_ *figure.Figure, err error) {
	var rows []table.Record
	if comparisondir.Is(path) {
		rows, err = comparisondir.Read(ctx, path, comparisondir.Cooccurrence)
	} else {
		rows, err = readResult(ctx, path, "overlap", "compare or overlap", []string{"network_a", "network_b"}, "edges_a",
			"edges_b", "shared_edges")
		rows = figure.PivotSharedEdges(rows)
	}
	if err != nil {
		return nil, err
	}
	return figure.Cooccurrence(rows)
}

func (a *app) plotDendrogram(command *cobra.Command) drawFunc {
	loadLabels := addFigureLabelsFlag(command)
	clustersPath := command.Flags().String("clusters", "", "mark the leaves by this `FILE` of gene and cluster")
	markInputs(command, "clusters")
	return func(ctx context.Context, args []string) (*figure.Figure, error) {
		tree, err := graphfile.ReadNewick(ctx, args[0])
		if err != nil {
			return nil, err
		}
		var leaves []string
		for _, node := range tree {
			if len(node.Children) == 0 {
				leaves = append(leaves, node.Name)
			}
		}
		slices.Sort(leaves)
		label, err := loadLabels(ctx, leaves, args[0])
		if err != nil {
			return nil, err
		}
		var clusters *clustering.Partition
		if *clustersPath != "" {
			options := clustering.LoadOptions{GeneIDs: leaves, Source: args[0], AllowUnknownGenes: true, Listener: a.listener()}
			if clusters, err = clustering.Load(ctx, *clustersPath, options); err != nil {
				return nil, err
			}
		}
		return figure.Dendrogram(tree, clusters, label)
	}
}

func (a *app) plotTerms(command *cobra.Command) drawFunc {
	maxTermCount := 50
	command.Flags().Var(newCountFlag(&maxTermCount, 2), "vertices", "draw at most N terms (default: 50)")
	nested := command.Flags().Bool("nested", false,
		"also draw links between a term and its ancestors, which share genes by definition")
	return func(ctx context.Context, args []string) (*figure.Figure, error) {
		if netfile.HasManifest(args[0]) {
			return nil, fmt.Errorf("%s is a network, which lacks the terms' names; "+
				"give the table that corank terms prints, or use corank plot network",
				args[0])
		}
		links, err := readResult(ctx, args[0], "terms", "terms", []string{"term_a", "term_b"}, "p")
		if err != nil {
			return nil, err
		}
		if all := len(links); !*nested {
			links = slices.DeleteFunc(links, func(link table.Record) bool { return link.Number("nested") == 1 })
			if len(links) < all {
				a.status.log(fmt.Sprintf("left out %d of %d links, which join a term to its ancestor; --nested draws them",
					all-len(links), all))
			}
		}
		return figure.Terms(ctx, links, maxTermCount, a.seed)
	}
}
