package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/corank/corank/cmd/internal/figure"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/internal/query/pathway"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/topology"
	"github.com/spf13/cobra"
)

var networkPlots = []plotKind{
	{"network NET [GENE...]", "Draw a pathway, a vicinity or a whole network",
		`Named genes are drawn with those within --hops edges. --guides draws the pathway
that evaluate scores, with guides coloured by sub-pathway. Given neither, it draws
all of NET: up to 1,500 genes coloured by community, and otherwise a node for each
module, named by its hub.

Communities are outlined, and edges shaded by score. Past 1,500 genes or 3,000
edges it draws a part, and says so. --seed picks another layout.`,
		`corank plot network leaf.net AT5G13930 --labels symbols.tsv -o chs.svg
  corank plot network leaf.net --guides lignin.tsv --vertices 150 -o lignin.pdf`, (*app).plotNetwork},
	{"degrees NET", "Draw the degree distribution, with its fitted laws",
		`The laws are those of corank topology. A cut by HRR caps the degree, so to judge
a law, build with --rank none --min-value X.`,
		"corank plot degrees strong.net --min-value 0.8 -o degrees.pdf", (*app).plotDegrees},
	{"clustering NET|DIR", "Draw a histogram of the genes' clustering coefficients",
		"Given the directory of corank regulators, it draws one for each condition.",
		"corank plot clustering dex -o clustering.pdf", (*app).plotClustering},
}

// addPathwayFlags gives a command the guides of a pathway, and the choice of its size.
func addPathwayFlags(command *cobra.Command, guides *string, options *query.PathwayOptions) {
	flags := command.Flags()
	flags.StringVar(guides, "guides", "", "use the pathway whose genes and sub-pathways are listed in `FILE`")
	markInputs(command, "guides")
	flags.Var(newCountFlag(&options.Vertices, 1), "vertices", "use the fewest edges that give the pathway N vertices")
	flags.Var(newCountFlag(&options.MinGuides, 1), "min-guides", "let genes linked to N guides join the pathway (default: 2)")
}

func (a *app) plotNetwork(command *cobra.Command) drawFunc {
	var (
		guidesPath     string
		pathwayOptions query.PathwayOptions
		hops           = 1
		flags          = command.Flags()
	)
	open := a.addViewFlags(command)
	loadLabels := addFigureLabelsFlag(command)
	pathwayFlags := collectAddedFlags(command, func() { addPathwayFlags(command, &guidesPath, &pathwayOptions) })
	flags.Var(newCountFlag(&hops, 0), "hops", "draw the genes within N edges of a named gene (default: 1), or of a guide")
	title := flags.String("title", "", "put this `TEXT` above the figure")
	command.MarkFlagsMutuallyExclusive("hops", "vertices")
	command.MarkFlagsMutuallyExclusive("hops", "min-guides")
	return func(ctx context.Context, args []string) (*figure.Figure, error) {
		hasGeneArguments := len(args) > 1
		switch {
		case hasGeneArguments && guidesPath != "":
			return nil, asUsageError(errors.New("name the genes as arguments or in a file, not both"))
		case !hasGeneArguments && guidesPath == "" && flags.Changed("hops"):
			return nil, asUsageError(errors.New("--hops needs genes, as arguments or with --guides"))
		case guidesPath == "":
			if err := rejectChangedFlags(pathwayFlags, "needs --guides"); err != nil {
				return nil, err
			}
		}
		view, err := open(args[0])
		if err != nil {
			return nil, err
		}
		defer view.Close()
		s := figure.Subgraph{Title: *title, Seed: a.seed, Limits: a.limits}
		if s.Label, err = loadLabels(ctx, view.Genes, view.Path); err != nil {
			return nil, err
		}
		view.SetLabels(a.labelSources.getByID())
		var genes []int32
		if s.Guides, genes, err = a.readGeneSelection(ctx, view.IDs(), args[1:], guidesPath, query.ReadGuides); err != nil {
			return nil, err
		}
		if guidesPath != "" && !flags.Changed("hops") {
			s.View, err = pathway.Extract(ctx, view, genes, pathwayOptions, a.listener())
		} else {
			s.View, err = view.ForTraversal(ctx, a.listener())
			if err == nil && len(genes) > 0 {
				s.View, err = s.View.ExtractVicinity(ctx, genes, hops)
			}
		}
		if err != nil {
			return nil, err
		}
		if len(genes) == 0 && view.Counts.Vertices > figure.MaxNodes {
			options := clustering.Options{Seed: a.seed, Limits: a.limits, Listener: a.listener()}
			modules, err := clustering.ComputeOverview(ctx, s.View, nil, options)
			if err != nil {
				return nil, err
			}
			if len(modules.Hubs) > figure.MaxNodes {
				a.listener().Infof("%d genes are too many to draw, so each node is a module of 'corank cluster --method %s'; "+
					"name genes or set --guides to draw genes", len(modules.Hubs), modules.Method)
				return figure.NewHubOverview(s, modules).Figure(ctx)
			}
		}
		return s.Figure(ctx)
	}
}

// describeNetwork returns the topology, without path lengths, of the network at path, and the note on its cut.
// allEdges is as in topology.Options.
func (a *app) describeNetwork(
	ctx context.Context, path string, open func(string) (*query.View, error), allEdges bool,
) (shape *topology.Shape, cutNote string, err error) {
	view, err := open(path)
	if err != nil {
		return nil, "", err
	}
	defer view.Close()
	if !allEdges {
		if view, err = view.ForTraversal(ctx, a.listener()); err != nil {
			return nil, "", err
		}
	}
	options := topology.Options{AllEdges: true, SkipPaths: true, Limits: a.limits, Listener: a.listener()}
	if shape, err = topology.Describe(ctx, view, options); err != nil {
		return nil, "", fmt.Errorf("%s: %w", path, err)
	}
	if allEdges && !view.Extent().IsCut {
		return shape, "", nil
	}
	return shape, figure.FormatCutNote(view), nil
}

func (a *app) plotDegrees(command *cobra.Command) drawFunc {
	open := a.addViewFlags(command)
	return func(ctx context.Context, args []string) (*figure.Figure, error) {
		shape, cutNote, err := a.describeNetwork(ctx, args[0], open, false)
		if err != nil {
			return nil, err
		}
		return figure.Degrees(shape, cutNote)
	}
}

func (a *app) plotClustering(command *cobra.Command) drawFunc {
	open := a.addViewFlags(command)
	return func(ctx context.Context, args []string) (_ *figure.Figure, err error) {
		paths := args
		titles := [2]string{}
		allEdges := false
		if isNetwork(args[0]) && !netfile.HasManifest(args[0]) {
			if titles, err = readConditions(ctx, args[0]); err != nil {
				return nil, err
			}
			allEdges = true // PCIT has already chosen the edges.
			paths = []string{
				filepath.Join(args[0], netfile.ConditionNetworkNames[0]), filepath.Join(args[0],
					netfile.ConditionNetworkNames[1]),
			}
		}
		shapes := make([]*topology.Shape, len(paths))
		cutNotes := make([]string, len(paths))
		for i, path := range paths {
			if shapes[i], cutNotes[i], err = a.describeNetwork(ctx, path, open, allEdges); err != nil {
				return nil, err
			}
		}
		return figure.Clustering(shapes, titles[:], strings.Join(slices.Compact(cutNotes), " "))
	}
}
