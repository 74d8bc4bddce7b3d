package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/corank/corank/cmd/internal/shell"
	"github.com/corank/corank/engine"
	"github.com/corank/corank/format/matrix"
	"github.com/corank/corank/internal/disk"
	"github.com/corank/corank/internal/format/comparisondir"
	"github.com/corank/corank/internal/format/netfile"
	"github.com/corank/corank/query"
	"github.com/corank/corank/query/compare"
	"github.com/corank/corank/query/geneset"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
)

func init() { register(evaluateGroup, (*app).compareCommand) }

const compareHelp = `Build a network for every combination of matrix, normalisation, measure and rank,
score each at eight cuts, and name the best for predicting function (--annotation)
and for recovering pathways (--guides). All have the genes that the matrices share,
and the same numbers of edges. Run it again to resume, or to add recipes.

A preset fills in whatever is not listed:
  quick   default and auto, by pearson and spearman, by hrr, mr and none.
          Without --normalize, several matrices are also joined, as by build.
  paper   Liesecke et al. (2018). For counts: tpm and tpm,log2, each also with
          scale-samples, none, vst and tpm,round,vst. For arrays: scale-samples.
          By pearson and spearman, each also with hrr, partial and mi.

It prints a winner for each goal:
  network, matrix, normalize, measure, rank   its name and recipe
  edges           the cut at which it won
  score, se       its neighbour-voting AUROC, or its mean chi2 over the pathways,
                  and the standard error
  coverage        the share of the genes with an edge, or of the guides recovered
  runner_up, lead, lead_se   the next best, and by how much it trails
  tied            how many others trail by no more than two standard errors
  build           the command that builds it, on all the genes of its matrix

DIR holds the networks, and these tables:
  winners, networks   the above, and each network's scores or why it failed
  metrics         every metric of 'corank evaluate', at every cut
  pathways        the same for each guide set, at equal numbers of vertices
  cooccurrence    the edges that each two networks share
  intersections   the scores of what networks of different matrices share
  anova           how much of each score data set, measure and rank explain
  settings        the version, seed and annotation, from which corank report writes the methods`

// comparisonJob is the command compare.
type comparisonJob struct {
	*app
	options                                 compare.Options
	normalizations, measures, ranks, guides []string
	stepInputs                              *recipeFlags
	annotation                              *annotationLoader
	open                                    func(paths ...string) (*matrix.Reader, error)
	// buildFlags are the flags that mean the same to build.
	buildFlags []*pflag.Flag
}

func (a *app) compareCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "compare MATRIX... -o DIR",
		Short: "Build networks from a matrix by many recipes, evaluate each, and name the best",
		Long:  compareHelp,
		Example: `  corank compare arrays.tsv counts.tsv --annotation go.tsv --guides flavonoids.tsv -o trial
  corank compare arrays.tsv counts.tsv --preset paper --lengths lengths.tsv --annotation go.tsv -o paper
  corank compare counts.tsv --normalize tmm,log2 --normalize vst --measure pearson,bicor --rank mr --annotation go.tsv -o mine`,
		Args: requireArgs(1, -1),
	}
	c := &comparisonJob{app: a, stepInputs: a.addStepInputFlags(command)}
	flags := command.Flags()
	o := &c.options
	c.buildFlags = collectAddedFlags(command, func() {
		c.open = a.addMatrixFlags(command)
		flags.StringVar((*string)(&o.Ties), "ties", "max", "give tied partners this `RANK`: max or min")
		flags.BoolVar(&o.Absolute, "absolute", false, "rank, order and cut by magnitude, so that negative correlations count")
	})
	termFlags := collectAddedFlags(command, func() { c.annotation = a.addAnnotationFlags(command, evaluationTerms) })
	guideFlags := collectAddedFlags(command, func() {
		flags.StringArrayVar(&c.guides, "guides", nil,
			"score the pathway whose genes and sub-pathways are listed in `FILE`; repeat for more")
		flags.IntSliceVar(&o.Vertices, "vertices", nil,
			"score pathways at these `SIZES` (default: once and twice their guides)")
		flags.Var(newCountFlag(&o.MinGuides, 1), "min-guides", "let genes linked to N guides join a pathway (default: 2)")
	})
	flags.StringVarP(&o.Output.Path, "output", "o", "", "write the networks and tables into `DIR`")
	flags.StringVar(&o.Preset, "preset", "quick", "fill in the lists from this `GRID`: quick or paper")
	flags.StringArrayVar(&c.normalizations, "normalize", nil,
		"try these `STEPS` of 'corank normalize', or default; repeat for more, and write MATRIX:STEPS for one matrix")
	flags.StringSliceVar(&c.measures, "measure", nil,
		"try these `MEASURES`: "+strings.Join(listMeasureNames(), ", "))
	flags.StringSliceVar(&c.ranks, "rank", nil,
		"try these `SCORES`: hrr, mr, clr, none")
	flags.Var(parsedFlag{"N", func(text string) (err error) {
		o.Top, err = netfile.ParseAmount(text)
		return err
	}}, "top", "make the widest cut N edges: 1000000, 10M, or 5% of all pairs (default: 30 a gene)")
	markInputs(command, "guides")
	bindField(flags, "annotation", "LoadTerms")
	bindField(flags, "normalize", "Normalizations")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		switch {
		case o.Output.Path == "" || o.Output.Path == "-":
			return asUsageError(errors.New("name the comparison's directory with -o"))
		case !c.annotation.isSet():
			err = rejectChangedFlags(termFlags, "needs --annotation")
		case len(c.guides) == 0:
			err = rejectChangedFlags(guideFlags, "needs --guides")
		}
		if err != nil {
			return err
		}
		c.buildFlags = append(c.buildFlags, flags.Lookup("seed"))
		return c.run(command, args)
	}
	return command
}

func convertStrings[To, From ~string](list []From) (converted []To) {
	for _, text := range list {
		converted = append(converted, To(text))
	}
	return converted
}

func (c *comparisonJob) run(command *cobra.Command, paths []string) (err error) {
	ctx := command.Context()
	o := c.options
	o.Measures = convertStrings[engine.Measure](c.measures)
	o.Ranks = convertStrings[engine.Rank](c.ranks)
	o.Output = disk.Target{
		Path:   o.Output.Path,
		Force:  c.force,
		Inputs: slices.Concat(paths, c.guides, c.annotation.getInputPaths(), c.stepInputs.paths()),
	}
	o.Limits = c.limits
	o.Seed = c.seed
	o.FormatCommand = c.formatBuildCommand
	o.Listener = c.listener()
	if o.Matrices, err = c.listMatrices(paths); err != nil {
		return asUsageError(err)
	}
	if o.StepInputs, err = c.stepInputs.readFiles(ctx); err != nil {
		return err
	}
	if c.annotation.isSet() {
		o.LoadTerms = func(genes []string, owner string) (*geneset.Sets, error) {
			return c.annotation.load(ctx, genes, owner)
		}
		o.DescribeTerms = func(terms *geneset.Sets) map[string]string { return c.annotation.listSettings(terms) }
	}
	o.Guides = make([]query.Guides, len(c.guides))
	for i, path := range c.guides {
		if o.Guides[i], err = query.ReadGuides(ctx, path); err != nil {
			return err
		}
	}
	if err := o.Check(); err != nil {
		return asUsageError(err)
	}
	result, err := compare.Run(ctx, o)
	if err != nil {
		return err
	}
	c.status.log("wrote " + o.Output.Path)
	if term.IsTerminal(int(os.Stdout.Fd())) {
		c.status.stop()
		_, err = fmt.Print(formatWinners(result.Winners))
	} else {
		err = (&output{app: c.app}).writeTable(ctx, nil, result.WinnerTable)
	}
	if failed := slices.DeleteFunc(slices.Clone(result.Networks), func(n *compare.Network) bool {
		return n.Err == nil
	}); len(failed) > 0 {
		return fmt.Errorf("%d of %d networks failed, and the table networks says why; the first was %s: %w",
			len(failed), len(result.Networks), failed[0].Name, failed[0].Err)
	}
	return err
}

// listMatrices gives each matrix the normalisations that are for all, or for it alone.
func (c *comparisonJob) listMatrices(paths []string) ([]compare.Matrix, error) {
	matrices := make([]compare.Matrix, len(paths))
	names := comparisondir.DeriveNames(paths)
	for i, path := range paths {
		matrices[i] = compare.Matrix{Path: path, Open: func() (*matrix.Reader, error) { return c.open(path) }}
	}
	for _, text := range c.normalizations {
		selected := matrices
		for i := range matrices {
			for _, prefix := range []string{paths[i] + ":", names[i] + ":"} {
				if rest, found := strings.CutPrefix(text, prefix); found {
					selected = matrices[i : i+1]
					text = rest
				}
			}
		}
		// A step has a colon only in its argument.
		if name, _, found := strings.Cut(text, ":"); found && !strings.Contains(name, "=") {
			return nil, fmt.Errorf("--normalize %s is for the matrix %q, but there are only %q", text, name, names)
		}
		var steps []string
		if text != "default" {
			steps = strings.Split(strings.ReplaceAll(text, " ", ""), ",")
		}
		for i := range selected {
			selected[i].Normalizations = append(selected[i].Normalizations, steps)
		}
	}
	return matrices, nil
}

// formatBuildCommand returns the command that builds a recipe's network.
func (c *comparisonJob) formatBuildCommand(recipe compare.Recipe, edges int64) string {
	words := []string{"corank", "build"}
	paths := recipe.StudyPaths
	if paths == nil {
		paths = []string{recipe.Path}
	}
	for _, path := range paths {
		if len(path) > 1 && path[0] == '-' {
			path = "./" + path
		}
		words = append(words, path)
	}
	used := recipe.Normalize
	add := func(isSet bool, flag, value string) {
		if isSet {
			words = append(words, "--"+flag, value)
		}
	}
	add(len(used.Steps) > 0, "normalize", strings.Join(used.Steps, ","))
	add(used.Lengths != nil, "lengths", c.stepInputs.lengthsPath)
	add(used.Samples != nil, "samples", c.stepInputs.samplesPath)
	add(used.Listed != nil, "gene-list", c.stepInputs.genesPath)
	add(used.Batch != "", "batch", used.Batch)
	for _, column := range slices.Sorted(maps.Keys(used.Where)) {
		for _, value := range used.Where[column] {
			add(true, "where", column+"="+value)
		}
	}
	for _, flag := range c.buildFlags {
		switch value := flag.Value.String(); flag.Value.Type() {
		case "bool":
			if value == "true" {
				words = append(words, "--"+flag.Name)
			}
		case "stringSlice":
			add(flag.Changed, flag.Name, value[1:len(value)-1]) // Between brackets, it is the CSV that the flag takes.
		default:
			add(flag.Changed, flag.Name, value)
		}
	}
	return shell.Join(append(words, "--measure", string(recipe.Measure), "--rank", string(recipe.Rank), "--top",
		fmt.Sprint(edges), "-o", recipe.Name+".net")...)
}

// formatWinners stands in for a table that is too wide for a terminal.
func formatWinners(winners []compare.Winner) string {
	var text strings.Builder
	for _, w := range winners {
		goal := "predicting function"
		score := "AUROC"
		covered := "genes"
		if w.Goal == "pathway" {
			goal = "recovering pathways"
			score = "score"
			covered = "guides"
		}
		fmt.Fprintf(&text, "\nBest for %s: %s\n  %s %.3f ± %.3f with %d edges, covering %.0f%% of the %s\n", goal, w.Name,
			score, w.Score, w.SE, w.Edges, 100*w.Coverage, covered)
		if w.RunnerUp != "" {
			fmt.Fprintf(&text, "  leads %s by %.4f ± %.4f; others within two standard errors: %d\n", w.RunnerUp, w.Lead,
				w.LeadSE, w.Tied)
		}
		fmt.Fprintf(&text, "  %s\n", w.Command)
	}
	return text.String()
}
