package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/corank/corank/format/table"
	"github.com/corank/corank/internal/format/tabulate"
	"github.com/corank/corank/internal/query/clustering"
	"github.com/corank/corank/internal/query/inspect"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/evaluate"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func init() { register(evaluateGroup, (*app).evaluateCommand) }

const evaluateHelp = `Score a network against known biology, as rows of metric and value.

With --annotation, on every stored edge unless a cut is given:
  vertices, edges, mean_degree  the network's size
  terms, voted_terms    the terms used, and those with 3 or more linked members
  nv_auroc              how well neighbours predict hidden members; chance is 0.5
  degree_auroc          how well degree alone does, which nv_auroc should beat
  global_auroc          one area over all genes and terms, with nothing hidden
  enriched_terms        terms with more edges than random pairs give, at an FDR of 5%;
                        enriched_terms_calibrated also allows for hubs and cliques
  tpr, fpr              the fraction of annotated pairs with, and without, a common
                        term that are edges; tp, fp, fn and tn count those pairs
  fpr_all_genes         fpr over every pair of genes that was not excluded
--sweep repeats these for the best 1, 5, 10, 20, 40, 60, 80 and 100% of the edges,
under a first column cut, and adds:
  partial_auc, partial_auc_lift  the ROC area up to the cut, and its ratio to chance
  suggested             1 for the smallest cut with 95% of the best nv_auroc's lead

With --guides, on the subgraph around them (a stored subgraph is taken as it is):
  guides, guides_recovered      the guides listed, and those with an edge
  pathway_vertices, pathway_edges, communities, modularity   of fast greedy
  chi2, chi2_p          how well communities follow sub-pathways, from 0 to 1:
                        chi2_raw / chi2_max, or 0 if its p is above 0.05

Several networks are scored side by side, in a column each and with no other table.

Given a MATRIX, it compares value, rank, MR and HRR at predicting terms from the
nearest member. Terms then default to 5 to 19 genes, with IEA. Under a column scope:
  auc_value, auc_rank, auc_mr, auc_hrr   over genes × terms cells, with positives
  mr_gain, mr_gain_sd, ...   the lead over value, and its spread in 100 random halves
  best_value_...        quartiles of each gene's strongest value
  ks_d, ks_p, ks_rank, ks_value   for each --decay gene, how far its related_genes
                        lead the others, and at which cut

-o DIR adds the tables terms, cuts and communities, or for a matrix auc,
differences, resamples, best_partners and decay.`

// evaluation holds the flags with which evaluate and report score a network.
type evaluation struct {
	*app
	annotation *annotationLoader
	openView   func(path string) (*query.View, error)
	sweep      bool
	selfLoops  bool
	weighting  clustering.Weighting
	guidesPath string
	pathway    query.PathwayOptions
}

func (a *app) evaluateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "evaluate NET...|MATRIX",
		Short: "Score a network by how well neighbors predict terms or pathways, and find where to cut it",
		Long:  evaluateHelp,
		Example: `  corank evaluate leaf.net --annotation tair.gaf.gz --ontology go-basic.obo --sweep -o scores
  corank evaluate leaf.net --guides flavonoids.tsv --vertices 200
  corank evaluate leaf.net root.net both.net --guides flavonoids.tsv
  corank evaluate leaf.arrow --annotation tair.gaf.gz --ontology go-basic.obo --decay AT5G13930`,
		Args: requireArgs(1, -1),
	}
	e := &evaluation{app: a, weighting: "none"}
	out := a.addOutputDirFlags(command)
	flags := command.Flags()
	addLabelsFlag(command)
	var scoreMatrix func(context.Context, string) ([]namedTable, error)
	termFlags := collectAddedFlags(command, func() { e.annotation = a.addAnnotationFlags(command, evaluationTerms) })
	matrixFlags := collectAddedFlags(command, func() { scoreMatrix = a.addMatrixEvaluationFlags(command, e.annotation) })
	cutFlags := collectAddedFlags(command, func() { e.openView = a.addViewFlags(command) })
	voteFlags := collectAddedFlags(command, func() {
		flags.BoolVar(&e.sweep, "sweep", false, "score eight cuts in one pass, and suggest one")
		flags.BoolVar(&e.selfLoops, "self-loops", false, "let each gene vote for itself, as EGAD's networks do")
		addWeightsFlag(command, &e.weighting)
		flags.Lookup("weights").Usage = "weigh votes by steps of rank, by score, by value, or none (default: none)"
	})
	guideFlags := collectAddedFlags(command, func() { addPathwayFlags(command, &e.guidesPath, &e.pathway) })
	command.RunE = func(command *cobra.Command, args []string) error {
		_, err := os.Stat(args[0])
		if err != nil && args[0] != "-" {
			return err
		}
		if err := e.checkSideBySide(args); err != nil {
			return err
		}
		run := scoreMatrix
		isNetwork := isNetwork(args[0])
		switch {
		case isNetwork && !e.annotation.isSet() && e.guidesPath == "":
			return asUsageError(errors.New("give --annotation, --guides or both"))
		case isNetwork:
			run = e.buildTables
			err = rejectChangedFlags(matrixFlags, "needs a matrix, and "+args[0]+" is a network")
		default:
			err = rejectChangedFlags(slices.Concat(cutFlags, voteFlags, guideFlags),
				"needs a network from corank build, and "+args[0]+" is none")
			if err == nil && !e.annotation.isSet() {
				err = asUsageError(errors.New("give --annotation"))
			}
		}
		if err == nil && !e.annotation.isSet() {
			err = rejectChangedFlags(slices.Concat(termFlags, voteFlags), "needs --annotation")
		}
		if err == nil && e.guidesPath == "" {
			err = rejectChangedFlags(guideFlags, "needs --guides")
		}
		if err != nil {
			return err
		}
		inputs := append(e.annotation.getInputPaths(), omitEmptyPaths(append([]string{e.guidesPath}, args...)...)...)
		return out.writeTables(command.Context(), inputs, func() ([]namedTable, error) {
			if len(args) > 1 {
				return e.scoreSideBySide(command.Context(), args)
			}
			return run(command.Context(), args[0])
		})
	}
	return command
}

// collectAddedFlags returns the flags that add gives to a command.
func collectAddedFlags(command *cobra.Command, add func()) (added []*pflag.Flag) {
	existing := map[string]bool{}
	command.Flags().VisitAll(func(flag *pflag.Flag) { existing[flag.Name] = true })
	add()
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		if !existing[flag.Name] {
			added = append(added, flag)
		}
	})
	return added
}

// rejectChangedFlags returns a usage error with reason for the first of flags that the user
// set.
func rejectChangedFlags(flags []*pflag.Flag, reason string) error {
	for _, flag := range flags {
		if flag.Changed {
			return asUsageError(fmt.Errorf("--%s %s", flag.Name, reason))
		}
	}
	return nil
}

// scoreNetwork opens the network at path and scores it.
func (e *evaluation) scoreNetwork(ctx context.Context, path string) (*evaluate.Result, error) {
	view, err := e.openView(path)
	if err != nil {
		return nil, err
	}
	defer view.Close()
	options, err := e.loadOptions(ctx, view)
	if err != nil {
		return nil, err
	}
	return evaluate.ScoreNetwork(ctx, view, options)
}

// loadOptions reads the guides and the annotation for view, where their flags are set.
func (e *evaluation) loadOptions(ctx context.Context, view *query.View) (options evaluate.NetworkOptions, err error) {
	options = evaluate.NetworkOptions{
		Sweep: e.sweep, Weighting: string(e.weighting), SelfLoops: e.selfLoops, Pathway: e.pathway,
		Seed: e.seed, Limits: e.limits, Listener: e.listener(),
	}
	if err := inspect.RequireEdges(ctx, view); err != nil {
		return options, err
	}
	if e.annotation.isSet() {
		options.Sets, err = e.annotation.loadForView(ctx, view)
		if err != nil {
			return options, err
		}
	}
	if e.guidesPath != "" {
		guides, err := query.ReadGuides(ctx, e.guidesPath)
		if err != nil {
			return options, err
		}
		options.Guides = &guides
	}
	return options, e.labelSources.labelView(ctx, view)
}

// buildTables returns the tables of the network at path.
func (e *evaluation) buildTables(ctx context.Context, path string) ([]namedTable, error) {
	result, err := e.scoreNetwork(ctx, path)
	if err != nil {
		return nil, err
	}
	for name, rows := range result.Tables {
		result.Tables[name] = e.labelSources.labels.Add(rows)
	}
	if e.sweep {
		return listEvaluationTables(result, "cut"), nil
	}
	return listEvaluationTables(result, ""), nil
}

// listEvaluationTables returns the summary of result, then its other tables.
// scopeColumn names the summary's first column, or is empty to omit it.
func listEvaluationTables(result *evaluate.Result, scopeColumn string) []namedTable {
	tables := []namedTable{{"summary", tabulate.FromMetrics(result.Summary, scopeColumn)}}
	for _, name := range slices.Sorted(maps.Keys(result.Tables)) {
		tables = append(tables, namedTable{name, result.Tables[name]})
	}
	return tables
}

// checkSideBySide returns an error if paths are several and cannot each become a column.
func (e *evaluation) checkSideBySide(paths []string) error {
	if len(paths) == 1 {
		return nil
	}
	if e.sweep {
		return asUsageError(errors.New("--sweep takes one network; corank compare sweeps several recipes alike"))
	}
	for i, path := range paths {
		if _, err := os.Stat(path); err != nil {
			return err
		} else if !isNetwork(path) {
			return asUsageError(fmt.Errorf("only networks are scored side by side, and %s is none", path))
		} else if slices.Contains(paths[:i], path) || path == "metric" {
			return asUsageError(fmt.Errorf("two columns would be named %s", path))
		}
	}
	return nil
}

// scoreSideBySide returns a summary with a column for each network.
func (e *evaluation) scoreSideBySide(ctx context.Context, paths []string) ([]namedTable, error) {
	var all table.Metrics
	for _, path := range paths {
		result, err := e.scoreNetwork(ctx, path)
		if err != nil {
			return nil, err
		}
		tabulate.IncludeMetrics(&all, path, result.Summary)
	}
	return []namedTable{{"summary", tabulate.PivotMetrics(all)}}, nil
}
