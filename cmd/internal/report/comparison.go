package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/corank/corank/cmd/internal/figure"
	"github.com/corank/corank/format/network"
	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/comparisondir"
	"github.com/corank/corank/internal/format/netfile"
)

// WriteComparison writes the report on a directory of corank compare. Version is corank's.
func WriteComparison(ctx context.Context, w io.Writer, directory, version string) (err error) {
	tables := map[comparisondir.Table][]table.Record{}
	for _, name := range []comparisondir.Table{
		comparisondir.Winners, comparisondir.Networks, comparisondir.Metrics, comparisondir.Pathways, comparisondir.Cooccurrence,
		comparisondir.Anova,
	} {
		if tables[name], err = comparisondir.Read(ctx, directory, name); err != nil {
			return err
		}
	}
	networks := tables[comparisondir.Networks]
	p := &page{Title: filepath.Base(directory), Methods: &methodsText{}}
	p.Lead = fmt.Sprintf("Reported by corank %s.", version)
	p.Summary = []string{fmt.Sprintf("A comparison of %d recipes for a co-expression network.", len(networks))}
	settings, err := p.readSettings(ctx, directory)
	if err != nil {
		return err
	}
	if err := p.describeRecipes(directory, networks, settings); err != nil {
		return err
	}
	for _, winner := range tables[comparisondir.Winners] {
		p.Summary = append(p.Summary, describeWinner(winner))
	}

	s := p.addSection("Winners")
	s.addParagraph("The score is the neighbour-voting AUROC for function (chance is 0.5), " +
		"and the mean normalised χ² for pathways. " +
		"Tied counts the other recipes that trail by no more than two standard errors.")
	s.addTable("", tables[comparisondir.Winners], textColumn("Goal", "goal"), textColumn("Network", "network"),
		numberColumn("Edges", "edges"), numberColumn("Score", "score"),
		numberColumn("SE", "se"), textColumn("Runner-up", "runner_up"), numberColumn("Lead", "lead"), numberColumn("SE of lead",
			"lead_se"), numberColumn("Tied", "tied"))
	s.addTable("To build them", tables[comparisondir.Winners], textColumn("Goal", "goal"), commandColumn("Command", "build"))

	p.addRecipes(networks)
	p.addFunction(figure.PivotByCut(tables[comparisondir.Metrics]), settings)
	p.addPathways(tables[comparisondir.Pathways], settings)
	if shared := tables[comparisondir.Cooccurrence]; len(shared) > 1 {
		p.addSection("Shared edges").addFigure("Heat map of shared edges")(figure.Cooccurrence(shared))
	}
	if effects := slices.DeleteFunc(tables[comparisondir.Anova], func(effect table.Record) bool {
		return !(effect.Number("df") > 0)
	}); len(effects) > 0 {
		s = p.addSection("What matters")
		s.addParagraph("An analysis of variance, with one observation of each network. " +
			"A data set is a matrix under one normalisation.")
		s.addTable("", effects, textColumn("Score", "metric"), textColumn("Factor", "factor"), numberColumn("df", "df"),
			numberColumn("Share of variance", "share"), numberColumn("F", "f"), numberColumn("p", "p"))
	}
	return p.write(w)
}

// readSettings returns the settings of the comparison in directory by name. It adds a warning if they were not recorded.
func (p *page) readSettings(ctx context.Context, directory string) (table.Record, error) {
	settings := table.Record{}
	rows, err := comparisondir.Read(ctx, directory, comparisondir.Settings)
	if errors.Is(err, fs.ErrNotExist) {
		p.addWarning("This comparison has no record of its annotation and settings, so the methods lack them. " +
			"Run the same corank compare again to add it; the networks are reused.")
		return settings, nil
	}
	for _, row := range rows {
		settings[row["property"]] = row["value"]
	}
	return settings, err
}

// describeWinner returns the sentences that name winner, a row of the table winners, or say that it is tied.
func describeWinner(winner table.Record) string {
	goal := map[string]string{"function": "predicting function", "pathway": "recovering pathways"}[winner["goal"]]
	best := fmt.Sprintf("%s scores %.3f at %s edges", winner["network"], winner.Number("score"), formatNumber(winner.Number("edges")))
	switch tiedCount := winner.Number("tied"); {
	case winner["runner_up"] == "":
		return fmt.Sprintf("For %s, %s, and there is no other recipe to compare it with.", goal, best)
	case tiedCount == 0:
		return fmt.Sprintf("For %s, there is a clear winner: %s, and leads every other recipe by more than two standard errors.",
			goal, best)
	case tiedCount == 1 && !(winner.Number("lead") > 2*winner.Number("lead_se")):
		return fmt.Sprintf("For %s, the result is a tie: %s, but %s is within two standard errors of it, "+
			"so either is as good a choice.", goal, best, winner["runner_up"])
	default:
		return fmt.Sprintf("For %s, the result is a tie among %.0f recipes: %s, but does not lead the rest of those "+
			"by more than two standard errors.", goal, tiedCount+1, best)
	}
}

// describeRecipes starts the methods from the networks' manifests, and adds what those say to the networks' rows.
func (p *page) describeRecipes(directory string, networks []table.Record, settings table.Record) error {
	var dataSets, measures, ranks, matrices []string
	var last network.Manifest
	hasWhitening := false
	add := func(to *[]string, phrase string) {
		if !slices.Contains(*to, phrase) {
			*to = append(*to, phrase)
		}
	}
	for _, row := range networks {
		if row["status"] != "ok" {
			p.addWarning("The recipe %s failed, and is in no score: %s.", row["network"], row["error"])
			continue
		}
		n, err := netfile.Open(comparisondir.NetworkPath(directory, filepath.Base(row["network"])))
		if err != nil {
			return fmt.Errorf("%w; the report describes each network, so run the same corank compare again to restore it",
				err)
		}
		n.Close()
		if n.Input == nil {
			return fmt.Errorf("%s was not built by corank compare", n.Path)
		}
		steps := cmp.Or(p.Methods.describeSteps(n.Input.Steps), "as given")
		if n.Input.Joint != nil {
			var recipes []string
			for _, study := range n.Input.Joint.Studies {
				recipes = append(recipes, study.Name+": "+cmp.Or(p.Methods.describeSteps(study.Steps), "as given"))
			}
			steps = "the weighted mean of the correlations in " + joinWithAnd(recipes)
		}
		add(&dataSets, fmt.Sprintf("%s (%s samples; %s)", row["matrix"], formatCount(n.Input.Samples), steps))
		add(&measures, p.Methods.describeValues(n.Description))
		add(&matrices, row["matrix"])
		last = n.Manifest
		hasWhitening = hasWhitening || figure.IsWhitened(n.Input)
		add(&ranks, p.Methods.describeRank(n.Description))
		maps.Copy(row, table.Record{
			"samples": strconv.Itoa(n.Input.Samples), "dropped": strconv.Itoa(len(n.Input.Dropped)),
			"genes": strconv.Itoa(n.Counts.Genes - n.Counts.Excluded), "left_out": strconv.Itoa(n.Counts.Excluded),
		})
	}
	p.Methods.addSentence("Co-expression networks were built with %s and compared at equal numbers of edges [liesecke].",
		strings.TrimSpace("corank "+settings["version"]))
	p.Methods.addSentence("The data were %s.", joinWithAnd(dataSets))
	if len(matrices) > 1 {
		p.Methods.addSentence("Each matrix was normalised whole, and then narrowed to the %s genes that all the matrices share.",
			formatCount(last.Counts.Genes))
	}
	p.Methods.addSentence("Co-expression was measured by %s.", strings.Join(measures, "; or "))
	if hasWhitening {
		p.Methods.addSentence(whiteningCaveat)
	}
	order := strings.Join(ranks, "; or ")
	if last.Scoring.Absolute {
		order += ", using magnitudes"
	}
	p.Methods.addSentence("Pairs were ordered by %s. Each network was built with %s.",
		order, figure.DescribeCut(last.Description, last.Cut))
	p.Methods.endParagraph()
	if settings["seed"] != "" {
		p.Methods.addSentence("The random seed was %s, and tied neighbours shared their %s rank.",
			settings["seed"], map[string]string{"max": "largest", "min": "smallest"}[settings["ties"]])
	}
	p.Methods.addSentence("Standard errors came from a jackknife over groups of the terms or guides, " +
		"and recipes within two standard errors of the best were counted as tied.")
	return nil
}

func (p *page) addRecipes(networks []table.Record) {
	networks = slices.SortedStableFunc(slices.Values(networks), func(a, b table.Record) int {
		return cmp.Or(cmp.Compare(b.Number("function_score"), a.Number("function_score")),
			cmp.Compare(b.Number("pathway_score"), a.Number("pathway_score")))
	})
	p.addSection("Parameters and scores").addTable("", networks, textColumn("Matrix", "matrix"),
		textColumn("Steps", "normalize"), textColumn("Measure", "measure"), textColumn("Rank", "rank"),
		numberColumn("Edges", "edges"), numberColumn("Function", "function_score"), numberColumn("SE", "function_se"),
		numberColumn("Pathways", "pathway_score"), numberColumn("SE", "pathway_se"))
	p.addSection("Quality control").addTable("", networks, textColumn("Network", "network"),
		numberColumn("Samples", "samples"), numberColumn("Dropped", "dropped"),
		numberColumn("Genes", "genes"), numberColumn("Left out", "left_out"), numberColumn("Share with an edge",
			"coverage"), textColumn("Failure", "error"))
}

func (p *page) addFunction(points []figure.Point, settings table.Record) {
	if !slices.Contains(figure.ListMetrics(points), "nv_auroc") {
		return
	}
	s := p.addSection("Function")
	s.addFigure("AUROC against network size")(figure.Metric(points, "nv_auroc", "edges"))
	s.drawCurves(points)
	if settings["annotation"] == "" {
		p.Methods.addSentence("Prediction of function was scored " + votingMethods + ", averaged over the terms.")
		return
	}
	p.Methods.addSentence("Prediction of function was scored "+votingMethods+" on the best 1%% to 100%% of the edges, "+
		"averaged over %s. Recipes were compared at the cut where any did best.", describeTerms(settings))
	p.Methods.describeAnnotation(settings)
}

// addPathways adds the section on rows, the table pathways.
func (p *page) addPathways(rows []table.Record, settings table.Record) {
	points := figure.PivotByPathway(rows)
	if len(points) == 0 {
		return
	}
	s := p.addSection("Pathways")
	s.addFigure("Agreement with sub-pathways against subgraph size")(figure.Metric(points, "chi2", "size"))
	s.addFigure("Guides recovered against subgraph size")(figure.Metric(points, "guides_recovered", "size"))
	sizesByPathway := map[string][]string{}
	for _, row := range rows {
		if !slices.Contains(sizesByPathway[row["pathway"]], row["vertices"]) {
			sizesByPathway[row["pathway"]] = append(sizesByPathway[row["pathway"]], row["vertices"])
		}
	}
	var sizes []string
	for _, pathway := range slices.Sorted(maps.Keys(sizesByPathway)) {
		sizes = append(sizes, joinWithAnd(sizesByPathway[pathway])+" genes for "+pathway)
	}
	p.Methods.addSentence("Each pathway was the subgraph of its guide genes and the genes linked to at least %s of them, "+
		"among the fewest best edges that gave these sizes: %s. "+pathwayMethods,
		cmp.Or(settings["min_guides"], "a set number"), strings.Join(sizes, "; "))
}
